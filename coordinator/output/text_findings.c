#include "coordinator/output/text_findings.h"

#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/output/terminal.h"
#include "coordinator/query/finding_order.h"
#include "coordinator/query/freshness.h"

enum { EXAMPLES_MAX = 8, BRIEF_HOSTS_WIDTH = 40, INDENT = 4 };

/* Neighbours in a report's order that share a code, a severity and whether they are waived. */
struct alike {
    const struct fbw_finding *first;
    size_t count;
};

char *fbw_finding_subject_text(const struct fbw_finding *finding)
{
    json_t *object = fbw_finding_to_json(finding);
    char *subject = fbw_finding_place(object);
    json_decref(object);
    return subject;
}

static const char *const labels[FBW_VERDICT_COUNT] = {"note", "UNKNOWN", "WARNING", "CRITICAL"};

/* Says "new" only where there is a past to tell it from. */
static char *age_of(const struct fbw_report *report, const struct fbw_finding *finding)
{
    const struct fbw_node_report *node =
        finding->node ? fbw_report_node(report, finding->node->host) : NULL;
    if (finding->state == FBW_STILL_THERE && finding->since)
        return fbw_format(" (still there after %s)",
                          fbw_format_age(difftime(report->fleet->now, finding->since)).text);
    if (finding->state == FBW_STILL_THERE)
        return fbw_strdup(" (still there)");
    return fbw_strdup(finding->state == FBW_NEW && node && node->member->past.known ? " (new)"
                                                                                    : "");
}

/* "165" or "165 (GPU 0), 166 (GPU 2)"; empty if none is known. */
static char *serials_of(const struct fbw_finding *finding)
{
    struct fbw_strings serials = {0};
    FBW_EACH (index, finding->gpus, finding->gpu_count) {
        const struct fbw_gpu *gpu = fbw_node_gpu(finding->node, *index);
        const char *serial = gpu ? fbw_fact_text(&gpu->facts, FBW_FACT_SERIAL) : NULL;
        if (serial)
            fbw_strings_take(&serials, finding->gpu_count == 1
                                           ? fbw_strdup(serial)
                                           : fbw_format("%s (GPU %d)", serial, *index));
    }
    char *joined = fbw_strings_join(&serials, ", ");
    fbw_strings_clear(&serials);
    return joined;
}

static void write_serials(FILE *out, int indent, const struct fbw_finding *finding)
{
    char *serials = serials_of(finding);
    if (*serials)
        fbw_write_inert(out, "%*sSerial%s: %s", indent, "", fbw_plural(finding->gpu_count),
                        serials);
    free(serials);
}

/* The heading gives the age of the newest figures, so only older evidence needs its own. */
static void write_dates(FILE *out, int indent, const struct fbw_report *report, struct alike alike)
{
    struct fbw_date_range dates = {0};
    FBW_EACH (finding, alike.first, alike.count)
        fbw_date_range_add(&dates, finding->measured_at);
    time_t now = report->fleet->now;
    struct fbw_ago_text ago = fbw_ago(dates.oldest, dates.newest, now);
    if (dates.oldest &&
        strcmp(ago.text, fbw_ago(report->newest_at, report->newest_at, now).text) != 0)
        fprintf(out, "%*sLast measured %s.\n", indent, "", ago.text);
}

static void write_expiry(FILE *out, const struct fbw_finding *finding)
{
    const char *expired = json_string_value(json_object_get(finding->evidence, "waiver_expired"));
    if (expired)
        fbw_write_inert(out, "    Its waiver expired on %.10s.", expired);
}

static void write_finding(FILE *out, const struct fbw_report *report,
                          const struct fbw_finding *finding)
{
    char *subject = fbw_finding_subject_text(finding);
    char *age = age_of(report, finding);
    fbw_write_inert(out, "%s %s: %s%s", labels[finding->severity], fbw_code_names[finding->code],
                    subject, age);
    fbw_write_inert(out, "    %s", finding->summary);
    fbw_write_evidence(out, finding->evidence);
    write_dates(out, INDENT, report, (struct alike){finding, 1});
    write_serials(out, INDENT, finding);
    write_expiry(out, finding);
    fbw_write_inert(out, "    Action: %s", finding->action);
    free(subject);
    free(age);
}

/* "n[1-4] (4 nodes, 32 GPUs)", "3 places in the network", or a lone finding's subject. */
static char *extent_of(struct alike alike, size_t width)
{
    if (alike.count == 1)
        return fbw_finding_subject_text(alike.first);
    if (!alike.first->node)
        return fbw_format("%zu places in the network", alike.count);
    struct fbw_strings hosts = {0};
    size_t gpus = 0, ports = 0;
    for (size_t i = 0; i < alike.count; i++) {
        if (i == 0 || alike.first[i].node != alike.first[i - 1].node)
            fbw_strings_add(&hosts, alike.first[i].node->host);
        gpus += alike.first[i].gpu_count;
        ports += alike.first[i].ports.count;
    }
    char *folded = fbw_fold_briefly(&hosts, width);
    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);
    fprintf(out, "%s (%zu node%s", folded, hosts.count, fbw_plural(hosts.count));
    if (gpus)
        fprintf(out, ", %zu GPU%s", gpus, fbw_plural(gpus));
    if (ports)
        fprintf(out, ", %zu port%s", ports, fbw_plural(ports));
    fputc(')', out);
    free(folded);
    fbw_strings_clear(&hosts);
    return fbw_string_end(&stream);
}

static bool all_say_the_same(struct alike alike)
{
    for (size_t i = 1; i < alike.count; i++)
        if (!alike.first[i].node || alike.first[i].gpu_count || alike.first[i].ports.count ||
            json_object_get(alike.first[i].evidence, "passes") ||
            !fbw_same_text(alike.first[i].summary, alike.first->summary))
            return false;
    return true;
}

static void write_examples(FILE *out, const struct fbw_report *report, struct alike alike)
{
    const struct fbw_finding **ranked = fbw_findings_by_loss(alike.first, alike.count);
    for (size_t i = 0; i < alike.count && i < EXAMPLES_MAX; i++) {
        char *subject = fbw_finding_subject_text(ranked[i]);
        char *age = age_of(report, ranked[i]);
        fbw_write_inert(out, "    %s%s: %s", subject, age, ranked[i]->summary);
        fbw_write_passes(out, 2 * INDENT, ranked[i]->evidence);
        write_dates(out, 2 * INDENT, report, (struct alike){ranked[i], 1});
        write_serials(out, 2 * INDENT, ranked[i]);
        free(subject);
        free(age);
    }
    if (alike.count > EXAMPLES_MAX)
        fprintf(out, "    and %zu more; --hosts LIST or --format csv shows them\n",
                alike.count - EXAMPLES_MAX);
    free(ranked);
}

static void write_in_full(FILE *out, const struct fbw_report *report, struct alike alike)
{
    if (alike.count == 1) {
        write_finding(out, report, alike.first);
        return;
    }
    char *extent = extent_of(alike, 0);
    fbw_write_inert(out, "%s %s: %s", labels[alike.first->severity],
                    fbw_code_names[alike.first->code], extent);
    free(extent);
    if (all_say_the_same(alike)) {
        fbw_write_inert(out, "    %s", alike.first->summary);
        write_dates(out, INDENT, report, alike);
    } else {
        write_examples(out, report, alike);
    }

    /* A port's action names its own retest, so there may be as many as there are findings. */
    const struct fbw_finding **ranked = fbw_findings_by_loss(alike.first, alike.count);
    struct fbw_strings actions = {0};
    for (size_t i = 0; i < alike.count && actions.count < EXAMPLES_MAX; i++)
        if (!fbw_strings_contain(&actions, ranked[i]->action))
            fbw_strings_add(&actions, ranked[i]->action);
    free(ranked);
    for (size_t i = 0; i < actions.count; i++)
        fbw_write_inert(out, "    Action: %s", actions.items[i]);
    fbw_strings_clear(&actions);
}

static void write_in_brief(FILE *out, struct alike alike)
{
    const struct fbw_finding *first = alike.first;
    char *extent = extent_of(alike, BRIEF_HOSTS_WIDTH);
    const char *code = fbw_code_names[first->code];
    if (first->state == FBW_CLEARED)
        fbw_write_inert(out, "cleared %s: %s", code, extent);
    else if (first->waiver)
        fbw_write_inert(out, "waived %s: %s, until %.10s: %s", code, extent,
                        fbw_format_time(first->waiver_expires).text, first->waiver);
    else
        fbw_write_inert(out, "note %s: %s%s %s", code, extent, alike.count > 1 ? ", such as:" : ":",
                        first->summary);
    free(extent);
}

static bool are_alike(const struct fbw_finding *a, const struct fbw_finding *b)
{
    return a->code == b->code && !a->node == !b->node && a->severity == b->severity &&
           fbw_same_text(a->waiver, b->waiver) && a->waiver_expires == b->waiver_expires;
}

static struct alike alike_around(const struct fbw_report *report, const struct fbw_finding *finding)
{
    struct alike list = {report->findings, report->finding_count};
    if (finding->state == FBW_CLEARED && !finding->node)
        list = (struct alike){report->network.cleared, report->network.cleared_count};
    else if (finding->state == FBW_CLEARED)
        list = (struct alike){report->cleared, report->cleared_count};
    else if (!finding->node)
        list = (struct alike){report->network.findings, report->network.finding_count};
    const struct fbw_finding *first = finding, *end = finding + 1;
    while (first > list.first && are_alike(finding, first - 1))
        first--;
    while (end < list.first + list.count && are_alike(finding, end))
        end++;
    return (struct alike){first, (size_t)(end - first)};
}

static bool is_among(const struct fbw_finding *finding, struct alike alike)
{
    return are_alike(finding, alike.first) && finding >= alike.first &&
           finding < alike.first + alike.count;
}

/* Like findings stand where the worst of them would. It frees `ordered`, whose entries it strikes
 * off as it writes them. `in_brief` says whether the last thing written was a one-line entry. */
static void write_list(FILE *out, const struct fbw_report *report,
                       const struct fbw_finding **ordered, size_t count, bool *in_brief)
{
    for (size_t i = 0; i < count; i++) {
        if (!ordered[i])
            continue;
        struct alike alike = alike_around(report, ordered[i]);
        for (size_t later = i; later < count; later++)
            if (ordered[later] && is_among(ordered[later], alike))
                ordered[later] = NULL;
        bool brief = alike.first->severity == FBW_NOTE || alike.first->waiver ||
                     alike.first->state == FBW_CLEARED;
        if (!brief || !*in_brief)
            fputc('\n', out);
        if (brief)
            write_in_brief(out, alike);
        else
            write_in_full(out, report, alike);
        *in_brief = brief;
    }
    free(ordered);
}

void fbw_write_findings(FILE *out, const struct fbw_report *report)
{
    bool in_brief = false;
    size_t count;
    const struct fbw_finding **standing = fbw_standing_findings(report, &count);
    write_list(out, report, standing, count, &in_brief);
    write_list(out, report, fbw_findings_by_loss(report->cleared, report->cleared_count),
               report->cleared_count, &in_brief);
    const struct fbw_network_report *network = &report->network;
    write_list(out, report, fbw_findings_by_loss(network->cleared, network->cleared_count),
               network->cleared_count, &in_brief);
}
