#include "coordinator/query/finding_order.h"

#include <math.h>

#include "common/memory.h"

static double weight_of(const struct fbw_finding *finding)
{
    if (finding->loss_percent > 0)
        return finding->loss_percent;
    return finding->severity == FBW_CRITICAL ? INFINITY : 0;
}

static int compare_findings(const void *left, const void *right)
{
    const struct fbw_finding *a = *(const struct fbw_finding *const *)left;
    const struct fbw_finding *b = *(const struct fbw_finding *const *)right;
    if (!a->waiver != !b->waiver)
        return a->waiver ? 1 : -1;
    if (a->severity != b->severity)
        return (int)b->severity - (int)a->severity;
    /* A drain reason names only the first finding, and may be the only trace of wrong data. */
    if ((a->code == FBW_CODE_DATA_CORRUPTION) != (b->code == FBW_CODE_DATA_CORRUPTION))
        return a->code == FBW_CODE_DATA_CORRUPTION ? -1 : 1;
    if (weight_of(a) != weight_of(b))
        return weight_of(a) > weight_of(b) ? -1 : 1;
    if (!a->node != !b->node)
        return a->node ? -1 : 1;
    return (a > b) - (a < b);
}

const struct fbw_finding **fbw_findings_by_loss(const struct fbw_finding *findings, size_t count)
{
    const struct fbw_finding **ordered = fbw_alloc(count, sizeof(struct fbw_finding *));
    for (size_t i = 0; i < count; i++)
        ordered[i] = &findings[i];
    fbw_sort(ordered, count, sizeof(struct fbw_finding *), compare_findings);
    return ordered;
}

const struct fbw_finding **fbw_standing_findings(const struct fbw_report *report, size_t *count)
{
    const struct fbw_network_report *network = &report->network;
    const struct fbw_finding **ordered =
        fbw_alloc(report->finding_count + network->finding_count, sizeof(struct fbw_finding *));
    *count = 0;
    FBW_EACH (finding, report->findings, report->finding_count)
        ordered[(*count)++] = finding;
    FBW_EACH (finding, network->findings, network->finding_count)
        ordered[(*count)++] = finding;
    fbw_sort(ordered, *count, sizeof(struct fbw_finding *), compare_findings);
    return ordered;
}
