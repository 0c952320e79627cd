/* Copies a page of the manual from standard input to standard output, and makes its reference
 * tables anew from the program's own. Each follows a marker that names it:
 *
 *     <!-- generated: tests -->
 *     <!-- generated: facts FIRST LAST -->
 *     <!-- generated: patterns H100_RECORD H200_RECORD -->
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "common/facts.h"
#include "common/memory.h"
#include "common/record_json.h"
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

static bool is_pattern(const struct fbw_test_info *test)
{
    return fbw_starts_with(test->name, "pattern.");
}

static void print_tests(struct range *range)
{
    (void)range;
    puts("| Test | Smallest suite | Unit | Bytes counted | What it shows |\n|---|---|---|---|---|");
    FBW_EACH (test, fbw_tests, FBW_TEST_COUNT)
        if (!is_pattern(test))
            printf("| `%s` | %s | %s | %s | %s |\n", test->name, fbw_suite_names[test->suite],
                   test->unit, test->bytes, test->explanation);
}

/* Ends the program if the record lacks it. */
static const struct fbw_result *result_of(const struct fbw_node *record, enum fbw_test test)
{
    const struct fbw_result *result = fbw_results_find(&record->gpus[0].results, test);
    if (!result)
        errx(1, "the record of %s has no %s", record->gpus[0].model, fbw_tests[test].name);
    return result;
}

/* Against the plain test of memory that counts the same bytes. */
static double percent_of_peak(const struct fbw_node *record, enum fbw_test test)
{
    enum fbw_test peak = FBW_MEMORY_READ;
    while (peak < FBW_MEMORY_COPY && !fbw_same_text(fbw_tests[peak].bytes, fbw_tests[test].bytes))
        peak++;
    return 100 * result_of(record, test)->median / result_of(record, peak)->median;
}

static void print_patterns(struct range *paths)
{
    struct fbw_node *h100, *h200;
    struct fbw_error err;
    if (fbw_node_load(paths->first, &h100, &err) < 0 || fbw_node_load(paths->last, &h200, &err) < 0)
        errx(1, "%s", err.text);
    puts("| Test | Predicted | H100 | H200 | What it shows |\n|---|---:|---:|---:|---|");
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        if (is_pattern(&fbw_tests[test]))
            printf("| `%s` | %.1f | %.1f | %.1f | %s |\n", fbw_tests[test].name,
                   fbw_detail_of(result_of(h100, test)).predicted_percent,
                   percent_of_peak(h100, test), percent_of_peak(h200, test),
                   fbw_tests[test].explanation);
    fbw_node_destroy(h100);
    fbw_node_destroy(h200);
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
    {"codes", print_codes},   {"metrics", print_metrics}, {"patterns", print_patterns},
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
