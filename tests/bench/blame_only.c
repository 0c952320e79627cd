/* Usage: blame_only NODES SEED
 * Runs the network pass over NODES simulated nodes of eight ports, in leaves of 16. One port in a
 * hundred and two leaves are slow. It prints the CPU seconds that judging took, and how many
 * culprits there were, how many were missed, and how many others were named. */
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/judge/judge.h"
#include "tests/unit/networks.h"

enum { PORTS = 8, LEAF_SIZE = 16, SLOW_RAIL = 3 };

/* Each as HOST/PORT or LEAF/RAIL. The first leaf is slow on every rail, and the second on one. */
static char *plant_faults(long nodes, unsigned short seed[3], struct fbw_strings *culprits)
{
    static const char *const kinds[] = {"port_slow", "port_slow_inward", "port_very_slow"};
    struct fbw_strings faults = {0};
    for (long node = 0; node < nodes; node++)
        for (int port = 0; port < PORTS; port++) {
            if (erand48(seed) >= 0.01)
                continue;
            fbw_strings_take(&faults,
                             fbw_format("n%ld:%d=%s", node, port, kinds[nrand48(seed) % 3]));
            fbw_strings_take(culprits, fbw_format("n%ld/mlx5_%d:1", node, port));
        }
    long leaves = nodes / LEAF_SIZE, first = nrand48(seed) % leaves;
    long second = (first + 1 + nrand48(seed) % (leaves - 1)) % leaves;
    fbw_strings_take(&faults, fbw_format("n%ld=switch_slow n%ld:%d=switch_slow", first * LEAF_SIZE,
                                         second * LEAF_SIZE, SLOW_RAIL));
    for (int port = 0; port < PORTS; port++)
        fbw_strings_take(culprits, fbw_format("leaf%ld/mlx5_%d:1", first, port));
    fbw_strings_take(culprits, fbw_format("leaf%ld/mlx5_%d:1", second, SLOW_RAIL));
    char *list = fbw_strings_join(&faults, " ");
    fbw_strings_clear(&faults);
    return list;
}

static void add_subjects(const struct fbw_finding *findings, size_t count,
                         struct fbw_strings *named)
{
    FBW_EACH (finding, findings, count)
        FBW_EACH (subject, finding->subjects, finding->subject_count)
            fbw_strings_add(named, subject->id);
}

static size_t count_absent(const struct fbw_strings *names, const struct fbw_strings *from,
                           const char *what)
{
    size_t count = 0;
    FBW_EACH (name, names->items, names->count)
        if (!fbw_strings_contain(from, *name) && count++ < 10)
            fprintf(stderr, "%s %s\n", what, *name);
    return count;
}

int main(int argc, char **argv)
{
    struct fbw_error err = {"usage: blame_only NODES SEED"};
    long nodes, seed;
    if (argc != 3 || fbw_parse_integer(argv[1], 8L * LEAF_SIZE, 100000, &nodes, &err) < 0 ||
        fbw_parse_integer(argv[2], 0, 65535, &seed, &err) < 0) {
        fprintf(stderr, "%s\n", err.text);
        return 1;
    }
    struct fbw_strings culprits = {0}, named = {0};
    char *faults = plant_faults(nodes, (unsigned short[]){1, 2, (unsigned short)seed}, &culprits);
    struct fbw_fleet fleet = cabled((int)nodes, PORTS);
    run_network(&fleet, (struct fabric){LEAF_SIZE, faults, .seed = (unsigned)seed});

    struct fbw_report report;
    clock_t start = clock();
    fbw_judge(&fleet, NULL, &report);
    double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    add_subjects(report.findings, report.finding_count, &named);
    add_subjects(report.network.findings, report.network.finding_count, &named);
    printf("%.4f %zu %zu %zu\n", seconds, culprits.count, count_absent(&culprits, &named, "missed"),
           count_absent(&named, &culprits, "wrongly named"));
    fbw_report_clear(&report);
    fbw_fleet_clear(&fleet);
    fbw_strings_clear(&named);
    fbw_strings_clear(&culprits);
    free(faults);
    return 0;
}
