#include "coordinator/output/diff_text.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/output/terminal.h"

enum { LINES_SHOWN = 20 }; /* Of each list. */

/* Another figure than a headline is worth a line when its median moves this much. */
static const double notable_percent = 5;

static void write_side(FILE *out, const char *name, const json_t *side)
{
    bool is_run = json_object_get(side, "run");
    double nodes = fbw_number_at(side, "nodes"), gpus = fbw_number_at(side, "gpus");
    fbw_write_inert(out, "%-7s %s%s: %s, %.0f node%s, %.0f GPU%s", name,
                    is_run ? "run " : "measured up to ",
                    fbw_text_at(side, is_run ? "run" : "newest_at"), fbw_text_at(side, "verdict"),
                    nodes, fbw_plural(nodes), gpus, fbw_plural(gpus));
    if (is_run && !fbw_same_text(fbw_text_at(side, "state"), "complete"))
        fbw_write_inert(out, "        The run %s.",
                        fbw_same_text(fbw_text_at(side, "state"), "measuring")
                            ? "is still measuring"
                            : "was cut short");
    if (json_object_get(side, "scope"))
        fbw_write_inert(out, "        Scope: %s.", fbw_text_at(side, "scope"));
    if (*fbw_text_at(side, "hosts_only_here"))
        fbw_write_inert(out, "        Only on this side: %s", fbw_text_at(side, "hosts_only_here"));
}

static void write_list(FILE *out, const char *heading, const json_t *list,
                       void (*write_item)(FILE *, const json_t *))
{
    size_t count = json_array_size(list);
    if (count > 0)
        fprintf(out, "\n%s (%zu):\n", heading, count);
    for (size_t i = 0; i < count && i < LINES_SHOWN; i++)
        write_item(out, json_array_get(list, i));
    if (count > LINES_SHOWN)
        fprintf(out, "  and %zu more; --format json has them all\n", count - LINES_SHOWN);
}

static void write_driver(FILE *out, const json_t *change)
{
    fbw_write_inert(out, "  %s -> %s on %s", fbw_text_at(change, "before"),
                    fbw_text_at(change, "after"), fbw_text_at(change, "hosts"));
}

static void write_swap(FILE *out, const json_t *swap)
{
    char *repaired = fbw_list_at(swap, "repaired");
    fbw_write_inert(out, "  %s slot %s: %s -> %s%s%s", fbw_text_at(swap, "host"),
                    fbw_text_at(swap, "pci_bus_id"), fbw_text_at(swap, "before"),
                    fbw_text_at(swap, "after"), *repaired ? ", which repaired " : "", repaired);
    free(repaired);
}

static void write_finding(FILE *out, const json_t *finding)
{
    char *where = fbw_finding_place(finding);
    fbw_write_inert(out, "  %s%s %s %s: %s", fbw_text_at(finding, "severity"),
                    json_object_get(finding, "waiver") ? " (waived)" : "",
                    fbw_text_at(finding, "code"), where, fbw_text_at(finding, "summary"));
    free(where);
}

/* As it is printed, so that no change reads as -0.0%. */
static double change_of(const json_t *row)
{
    double percent = fbw_number_at(row, "change_percent");
    return fabs(percent) < 0.05 ? 0 : percent;
}

static void write_test(FILE *out, const json_t *test, time_t now)
{
    const json_t *worst = json_object_get(test, "worst");
    bool has_path = json_object_get(test, "path");
    char *name = fbw_format("%s%s%s", fbw_text_at(test, "test"), has_path ? " " : "",
                            has_path ? fbw_text_at(test, "path") : "");
    char *subject = fbw_row_subject(worst);
    fbw_write_inert(out, "  %-26s %9s %8s %9s %8s %-8s %+6.1f%%  %+.1f%% %s", name,
                    fbw_cell_of(fbw_number_at(test, "before"), "").text,
                    fbw_age_at(test, "before_measured_at", now).text,
                    fbw_cell_of(fbw_number_at(test, "after"), "").text,
                    fbw_age_at(test, "after_measured_at", now).text, fbw_text_at(test, "unit"),
                    change_of(test), change_of(worst), subject);
    free(subject);
    free(name);
}

static void write_cohort(FILE *out, const json_t *cohort, time_t now)
{
    const char *from = fbw_text_at(cohort, "driver_before"),
               *to = fbw_text_at(cohort, "driver_after");
    bool same = fbw_same_text(from, to);
    double gpus = fbw_number_at(cohort, "gpus");
    fputc('\n', out);
    fbw_write_inert(out, "%s: %.0f GPU%s, driver %s%s%s", fbw_text_at(cohort, "label"), gpus,
                    fbw_plural(gpus), from, same ? "" : " -> ", same ? "" : to);
    const json_t *tests = json_object_get(cohort, "tests");
    if (json_array_size(tests) == 0)
        fputs("  No test was measured again at the same buffer size and revision.\n", out);
    else
        fprintf(out, "  %-26s %9s %8s %9s %8s %-8s %7s  %s\n", "TEST", "BEFORE", "AGE", "AFTER",
                "AGE", "UNIT", "CHANGE", "WORST");
    for (size_t i = 0; i < json_array_size(tests); i++) {
        const json_t *test = json_array_get(tests, i);
        if (json_is_true(json_object_get(test, "headline")) ||
            fabs(fbw_number_at(test, "change_percent")) >= notable_percent)
            write_test(out, test, now);
    }
}

/* The nodes' and then the network's, by state. */
static json_t *all_findings(const json_t *diff)
{
    json_t *lists = json_deep_copy(json_object_get(diff, "findings")), *list;
    const char *state;
    json_object_foreach (lists, state, list)
        json_array_extend(list, json_object_get(json_object_get(diff, "network_findings"), state));
    return lists;
}

void fbw_write_diff(FILE *out, const json_t *diff, time_t now)
{
    static const struct {
        const char *key, *words, *heading;
    } states[] = {
        {"new", "new", "New"},
        {"still_there", "still there", "Still there"},
        {"cleared", "cleared", "Cleared"},
        {"not_measured_again", "not measured again", "Not measured again"},
    };
    json_t *findings = all_findings(diff);
    fputs("Findings:", out);
    for (size_t i = 0; i < FBW_COUNT(states); i++)
        fprintf(out, "%s %zu %s", i ? "," : "",
                json_array_size(json_object_get(findings, states[i].key)), states[i].words);
    fputs(json_is_true(json_object_get(diff, "simulated")) ? " (SIMULATED)\n" : "\n", out);
    write_side(out, "Before:", json_object_get(diff, "before"));
    write_side(out, "After:", json_object_get(diff, "after"));
    write_list(out, "Driver changes", json_object_get(diff, "drivers"), write_driver);
    write_list(out, "Cards swapped", json_object_get(diff, "cards_swapped"), write_swap);
    for (size_t i = 0; i < FBW_COUNT(states); i++)
        write_list(out, states[i].heading, json_object_get(findings, states[i].key), write_finding);
    json_decref(findings);
    const json_t *cohorts = json_object_get(diff, "cohorts");
    for (size_t i = 0; i < json_array_size(cohorts); i++)
        write_cohort(out, json_array_get(cohorts, i), now);
    fputc('\n', out);
    fbw_write_provenance(out, diff);
}
