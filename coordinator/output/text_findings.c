#include "coordinator/output/text_findings.h"

#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/hostlist.h"
#include "common/memory.h"
#include "coordinator/output/text.h"

enum { EXAMPLES_MAX = 8, BRIEF_HOSTS_WIDTH = 40 };

/* Neighbours in a report's order that share a code, a severity and whether they are waived. */
struct run {
    const struct fbw_finding *first;
    size_t count;
};

char *fbw_fold_gpus(const struct fbw_finding *finding)
{
    const int *gpus = finding->gpus;
    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);
    for (size_t first = 0, last = 0; first < finding->gpu_count; first = ++last) {
        while (last + 1 < finding->gpu_count && gpus[last + 1] - 1 == gpus[last])
            last++;
        fprintf(out, "%s%d", first ? "," : finding->gpu_count > 1 ? "GPUs " : "GPU ", gpus[first]);
        if (last > first)
            fprintf(out, "-%d", gpus[last]);
    }
    return fbw_string_end(&stream);
}

char *fbw_place_of(const struct fbw_finding *finding)
{
    char *gpus = fbw_fold_gpus(finding);
    char *place = fbw_format("%s%s%s", finding->node->host, *gpus ? " " : "", gpus);
    free(gpus);
    return place;
}

char *fbw_fold_briefly(const struct fbw_strings *hosts, size_t width)
{
    char *folded = fbw_hostlist_fold(hosts);
    const char *cut = width && strlen(folded) > width ? strchr(folded + width, ',') : NULL;
    if (!cut)
        return folded;
    char *brief = fbw_format("%.*s,...", (int)(cut - folded), folded);
    free(folded);
    return brief;
}

static const char *label_of(const struct fbw_finding *finding)
{
    static const char *const labels[FBW_VERDICT_COUNT] = {"note", "UNKNOWN", "WARNING", "CRITICAL"};
    return finding->state == FBW_CLEARED ? "cleared"
           : finding->waiver             ? "waived"
                                         : labels[finding->severity];
}

/* Says "new" only where there is a past to tell it from. */
static char *age_of(const struct fbw_report *report, const struct fbw_finding *finding)
{
    const struct fbw_node_report *node = fbw_report_node(report, finding->node->host);
    if (finding->state == FBW_STILL_THERE && finding->since)
        return fbw_format(" (still there after %s)",
                          fbw_format_age(difftime(report->fleet->now, finding->since)).text);
    if (finding->state == FBW_STILL_THERE)
        return fbw_strdup(" (still there)");
    return fbw_strdup(finding->state == FBW_NEW && node && node->member->past.known ? " (new)"
                                                                                    : "");
}

static void write_explained(FILE *out, const struct fbw_finding *finding)
{
    const json_t *symptoms = json_object_get(finding->evidence, "explains");
    struct fbw_strings codes = {0};
    for (size_t i = 0; i < json_array_size(symptoms); i++) {
        const char *code = json_string_value(json_object_get(json_array_get(symptoms, i), "code"));
        if (code && !fbw_strings_contain(&codes, code))
            fbw_strings_add(&codes, code);
    }
    char *joined = fbw_strings_join(&codes, ", ");
    if (codes.count)
        fbw_write_inert(out, "    Explains: %s", joined);
    free(joined);
    fbw_strings_clear(&codes);
}

static void write_waiver(FILE *out, const struct fbw_finding *finding)
{
    const char *expired = json_string_value(json_object_get(finding->evidence, "waiver_expired"));
    if (finding->waiver)
        fbw_write_inert(out, "    Waived until %.10s: %s",
                        fbw_format_time(finding->waiver_expires).text, finding->waiver);
    else if (expired)
        fbw_write_inert(out, "    Its waiver expired on %.10s.", expired);
}

void fbw_write_finding(FILE *out, const struct fbw_report *report,
                       const struct fbw_finding *finding)
{
    char *place = fbw_place_of(finding);
    char *age = age_of(report, finding);
    fbw_write_inert(out, "%s %s: %s%s", label_of(finding), fbw_code_names[finding->code], place,
                    age);
    fbw_write_inert(out, "    %s", finding->summary);
    if (finding->measured_at && finding->measured_at < finding->node->measured_at)
        fprintf(out, "    Last measured %s ago.\n",
                fbw_format_age(difftime(report->fleet->now, finding->measured_at)).text);
    write_explained(out, finding);
    write_waiver(out, finding);
    fbw_write_inert(out, "    Action: %s", finding->action);
    free(place);
    free(age);
}

/* "n[1-4] (4 nodes, 32 GPUs)", or a lone finding's place. */
static char *extent_of(struct run run, size_t width)
{
    if (run.count == 1)
        return fbw_place_of(run.first);
    struct fbw_strings hosts = {0};
    size_t gpus = 0;
    for (size_t i = 0; i < run.count; i++) {
        if (i == 0 || run.first[i].node != run.first[i - 1].node)
            fbw_strings_add(&hosts, run.first[i].node->host);
        gpus += run.first[i].gpu_count;
    }
    char *folded = fbw_fold_briefly(&hosts, width);
    const char *plural = hosts.count == 1 ? "" : "s";
    char *extent = gpus ? fbw_format("%s (%zu node%s, %zu GPUs)", folded, hosts.count, plural, gpus)
                        : fbw_format("%s (%zu node%s)", folded, hosts.count, plural);
    free(folded);
    fbw_strings_clear(&hosts);
    return extent;
}

static bool all_say_the_same(struct run run)
{
    for (size_t i = 1; i < run.count; i++)
        if (run.first[i].gpu_count || !fbw_same_text(run.first[i].summary, run.first->summary))
            return false;
    return true;
}

static double loss_of(const struct fbw_finding *finding)
{
    return json_number_value(json_object_get(finding->evidence, "loss_percent"));
}

static int compare_losses(const void *left, const void *right)
{
    const struct fbw_finding *a = *(const struct fbw_finding *const *)left;
    const struct fbw_finding *b = *(const struct fbw_finding *const *)right;
    if (loss_of(a) != loss_of(b))
        return loss_of(a) > loss_of(b) ? -1 : 1;
    return (a > b) - (a < b);
}

static void write_examples(FILE *out, const struct fbw_report *report, struct run run)
{
    const struct fbw_finding **ranked = fbw_alloc(run.count, sizeof(struct fbw_finding *));
    for (size_t i = 0; i < run.count; i++)
        ranked[i] = &run.first[i];
    fbw_sort(ranked, run.count, sizeof(struct fbw_finding *), compare_losses);
    for (size_t i = 0; i < run.count && i < EXAMPLES_MAX; i++) {
        char *place = fbw_place_of(ranked[i]);
        char *age = age_of(report, ranked[i]);
        fbw_write_inert(out, "    %s%s: %s", place, age, ranked[i]->summary);
        free(place);
        free(age);
    }
    if (run.count > EXAMPLES_MAX)
        fprintf(out, "    and %zu more; --hosts LIST or --format csv shows them\n",
                run.count - EXAMPLES_MAX);
    free(ranked);
}

static void write_in_full(FILE *out, const struct fbw_report *report, struct run run)
{
    if (run.count == 1) {
        fbw_write_finding(out, report, run.first);
        return;
    }
    char *extent = extent_of(run, 0);
    fbw_write_inert(out, "%s %s: %s", label_of(run.first), fbw_code_names[run.first->code], extent);
    free(extent);
    if (all_say_the_same(run))
        fbw_write_inert(out, "    %s", run.first->summary);
    else
        write_examples(out, report, run);

    struct fbw_strings actions = {0};
    for (size_t i = 0; i < run.count; i++)
        if (!fbw_strings_contain(&actions, run.first[i].action))
            fbw_strings_add(&actions, run.first[i].action);
    for (size_t i = 0; i < actions.count; i++)
        fbw_write_inert(out, "    Action: %s", actions.items[i]);
    fbw_strings_clear(&actions);
}

static void write_in_brief(FILE *out, struct run run)
{
    const struct fbw_finding *first = run.first;
    char *extent = extent_of(run, BRIEF_HOSTS_WIDTH);
    const char *code = fbw_code_names[first->code];
    if (first->state == FBW_CLEARED)
        fbw_write_inert(out, "cleared %s: %s", code, extent);
    else if (first->waiver)
        fbw_write_inert(out, "waived %s: %s, until %.10s: %s", code, extent,
                        fbw_format_time(first->waiver_expires).text, first->waiver);
    else
        fbw_write_inert(out, "note %s: %s%s %s", code, extent, run.count > 1 ? ", such as:" : ":",
                        first->summary);
    free(extent);
}

static bool are_alike(const struct fbw_finding *a, const struct fbw_finding *b)
{
    return a->code == b->code && a->severity == b->severity &&
           fbw_same_text(a->waiver, b->waiver) && a->waiver_expires == b->waiver_expires;
}

/* `in_brief` says whether the last thing written was a one-line entry. */
static void write_list(FILE *out, const struct fbw_report *report,
                       const struct fbw_finding *findings, size_t count, bool *in_brief)
{
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && are_alike(&findings[first], &findings[end]))
            end++;
        struct run run = {&findings[first], end - first};
        bool brief =
            run.first->severity == FBW_NOTE || run.first->waiver || run.first->state == FBW_CLEARED;
        if (!brief || !*in_brief)
            fputc('\n', out);
        if (brief)
            write_in_brief(out, run);
        else
            write_in_full(out, report, run);
        *in_brief = brief;
    }
}

void fbw_write_findings(FILE *out, const struct fbw_report *report)
{
    bool in_brief = false;
    write_list(out, report, report->findings, report->finding_count, &in_brief);
    write_list(out, report, report->cleared, report->cleared_count, &in_brief);
}
