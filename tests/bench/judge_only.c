/* Usage: judge_only RECORD NODES EVERY
 * Judges NODES noisy copies of a record, of which each EVERY-th has slow GPUs, and prints the CPU
 * seconds and the KiB that judging alone took, and the number of findings. */
#include <stdlib.h>
#include <sys/resource.h>

#include "common/record_json.h"
#include "coordinator/judge/judge.h"

static void jitter(struct fbw_results *results, double factor, unsigned short seed[3])
{
    for (size_t i = 0; i < results->count; i++) {
        fbw_result_clear(&results->items[i]); /* The rules read no curves. */
        results->items[i].median *= factor * (0.995 + 0.01 * erand48(seed));
    }
}

static void add_copies(struct fbw_fleet *fleet, const struct fbw_node *model, long nodes,
                       long every)
{
    unsigned short seed[3] = {1, 2, 3};
    for (long n = 1; n <= nodes; n++) {
        struct fbw_node *node = fbw_fleet_add(fleet, fbw_node_copy(model))->node;
        free(node->host);
        node->host = fbw_format("n%ld", n);
        for (size_t i = 0; i < node->gpu_count; i++)
            jitter(&node->gpus[i].results, n % every == 0 ? 0.8 : 1, seed);
        for (size_t i = 0; i < node->link_count; i++)
            jitter(&node->links[i].results, n % every == 0 ? 0.8 : 1, seed);
    }
}

static long peak_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

int main(int argc, char **argv)
{
    struct fbw_error err = {"usage: judge_only RECORD NODES EVERY"};
    struct fbw_node *model;
    long nodes, every;
    if (argc != 4 || fbw_parse_integer(argv[2], 1, 1000000, &nodes, &err) < 0 ||
        fbw_parse_integer(argv[3], 1, 1000000, &every, &err) < 0 ||
        fbw_node_load(argv[1], &model, &err) < 0) {
        fprintf(stderr, "%s\n", err.text);
        return 1;
    }
    struct fbw_fleet fleet = {0};
    struct fbw_report report;
    add_copies(&fleet, model, nodes, every);
    long before_kib = peak_kib();
    clock_t start = clock();
    fbw_judge(&fleet, NULL, &report);
    printf("%.4f %ld %zu\n", (double)(clock() - start) / CLOCKS_PER_SEC, peak_kib() - before_kib,
           report.finding_count);
    fbw_report_clear(&report);
    fbw_fleet_clear(&fleet);
    fbw_node_destroy(model);
    return 0;
}
