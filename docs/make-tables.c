/* Copies a page of the manual from standard input to standard output, and makes its reference
 * tables anew from the program's own. Each follows a marker that names it:
 *
 *     <!-- generated: tests -->
 *     <!-- generated: facts FIRST LAST -->
 */
#include <stdlib.h>
#include <string.h>

#include "common/facts.h"
#include "common/memory.h"
#include "common/tests.h"
#include "coordinator/judge/rules.h"
#include "coordinator/judge/settings.h"
#include "web/metrics.h"
#include "web/routes.h"

/* For a table that the manual gives in parts: the rows of one part, by their names. */
struct range {
    char first[64], last[64];
    bool has_begun;
};

/* To be asked of each row in turn. */
static bool is_within(struct range *range, const char *name)
{
    bool holds = range->has_begun || strcmp(name, range->first) == 0;
    range->has_begun = holds && strcmp(name, range->last) != 0;
    return holds;
}

static void print_tests(struct range *range)
{
    (void)range;
    puts("| Test | Smallest suite | Unit | Bytes counted | What it shows |\n|---|---|---|---|---|");
    FBW_EACH (test, fbw_tests, FBW_TEST_COUNT)
        printf("| `%s` | %s | %s | %s | %s |\n", test->name, fbw_suite_names[test->suite],
               test->unit, test->bytes, test->explanation);
}

static void print_facts(struct range *range)
{
    puts("| Fact | Meaning and source |\n|---|---|");
    FBW_EACH (fact, fbw_fact_table, FBW_FACT_COUNT)
        if (is_within(range, fact->name))
            printf("| `%s` | %s |\n", fact->name, fact->description);
}

static void print_codes(struct range *range)
{
    static const char *const meanings[] = {
#define CODE(id, name, meaning) (meaning),
#include "common/codes.def"
#undef CODE
    };
    (void)range;
    puts("| Code | Kind, severity | Means | What to do |\n|---|---|---|---|");
    for (enum fbw_code code = 0; code < FBW_CODE_COUNT; code++) {
        const struct fbw_rule *rule = &fbw_rules[code];
        printf("| `%s` | %s, %s | %s | %s |\n", fbw_code_names[code], fbw_kind_names[rule->kind],
               fbw_severity_names[rule->severity], meanings[code], rule->action);
    }
}

static void print_metrics(struct range *range)
{
    (void)range;
    puts("| Metric | About | Further labels | Meaning |\n|---|---|---|---|");
    struct fbw_metric_description metric;
    for (size_t i = 0; fbw_describe_metric(i, &metric); i++)
        printf("| `%s` | %s | %s | %s |\n", metric.name, metric.subject, metric.labels,
               metric.help);
}

static void print_thresholds(struct range *range)
{
    (void)range;
    puts("| Key | Default | Meaning |\n|---|---|---|");
#define THRESHOLD(key, fallback, least, most, meaning)                                             \
    printf("| `%s` | %.10g | %s |\n", #key, (double)(fallback), meaning);
#include "coordinator/judge/thresholds.def"
#undef THRESHOLD
}

static void print_faults(struct range *range)
{
    static const struct {
        const char *name, *change, *finding;
    } faults[] = {
#define FAULT(id, ...) {__VA_ARGS__},
#include "common/faults.def"
#undef FAULT
    };
    FBW_EACH (fault, faults, FBW_COUNT(faults)) {
        if (strcmp(fault->name, range->first) == 0)
            puts(fault->finding ? "| Name | What it changes | Finding |\n|---|---|---|"
                                : "| Name | What it changes |\n|---|---|");
        if (!is_within(range, fault->name))
            continue;
        printf("| `%s` | %s |", fault->name, fault->change);
        if (fault->finding)
            printf(" %s |", fault->finding);
        putchar('\n');
    }
}

static void print_routes(struct range *range)
{
    (void)range;
    puts("| Route | Gives | Parameters |\n|---|---|---|");
    for (const struct fbw_route *route = fbw_routes; route->path; route++) {
        printf("| `%s` | %s | ", route->path, route->summary);
        const char *separator = "";
        for (enum fbw_parameter parameter = 0; parameter < FBW_PARAMETER_COUNT; parameter++)
            if (route->parameters & 1u << parameter) {
                printf("%s`%s`", separator, fbw_parameters[parameter].name);
                separator = ", ";
            }
        puts(" |");
    }
}

static void print_parameters(struct range *range)
{
    (void)range;
    puts("| Parameter | Meaning |\n|---|---|");
    FBW_EACH (parameter, fbw_parameters, FBW_PARAMETER_COUNT)
        printf("| `%s` | %s |\n", parameter->name, parameter->description);
}

static const struct table {
    const char *name;
    void (*print)(struct range *range);
} tables[] = {
    {"tests", print_tests},   {"facts", print_facts},     {"thresholds", print_thresholds},
    {"faults", print_faults}, {"routes", print_routes},   {"parameters", print_parameters},
    {"codes", print_codes},   {"metrics", print_metrics},
};

static bool print_table(const char *name, struct range *range)
{
    FBW_EACH (table, tables, FBW_COUNT(tables))
        if (strcmp(name, table->name) == 0) {
            table->print(range);
            return true;
        }
    fprintf(stderr, "make-tables: there is no table '%s'\n", name);
    return false;
}

int main(void)
{
    char *line = NULL, name[64];
    size_t capacity = 0;
    bool is_old_table = false, is_good = true;
    while (is_good && getline(&line, &capacity, stdin) > 0) {
        if (is_old_table && line[0] == '|')
            continue;
        fputs(line, stdout);
        struct range range = {0};
        is_old_table =
            sscanf(line, "<!-- generated: %63s %63s %63s", name, range.first, range.last) > 0;
        if (is_old_table)
            is_good = print_table(name, &range);
    }
    free(line);
    return !is_good || fflush(stdout) != 0;
}
