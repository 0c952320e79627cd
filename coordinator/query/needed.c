#include "coordinator/query/needed.h"

#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/index/timeline.h"

static void keep_step(const struct fbw_timeline *timeline, size_t step, bool *kept)
{
    if (timeline->steps[step].run)
        kept[timeline->steps[step].run - timeline->index->runs] = true;
}

static bool is_kept(const struct fbw_timeline *timeline, size_t step, const bool *kept)
{
    return !timeline->steps[step].run || kept[timeline->steps[step].run - timeline->index->runs];
}

static uint64_t digest_of(struct fbw_timeline *timeline, const bool *marked)
{
    struct fbw_fold *fold = fbw_timeline_fold(timeline, marked);
    uint64_t digest = fbw_fold_digest(fold, FBW_DIGEST_SHOWN);
    fbw_fold_destroy(fold);
    return digest;
}

/* A card that was replaced leaves the view, so its records go in the end. */
static void keep_state(struct fbw_timeline *timeline, size_t last, bool *kept)
{
    bool *sources = fbw_timeline_sources(timeline, last), has_old = false;
    for (size_t step = 0; step <= last; step++)
        has_old |= sources[step] && !is_kept(timeline, step, kept);
    uint64_t digest = has_old ? digest_of(timeline, sources) : 0;
    for (size_t step = 0; has_old && step <= last; step++) {
        if (!sources[step] || is_kept(timeline, step, kept))
            continue;
        sources[step] = false;
        sources[step] = step == last || digest_of(timeline, sources) != digest;
        if (sources[step])
            keep_step(timeline, step, kept);
    }
    free(sources);
}

static void keep_beginning(struct fbw_timeline *timeline, const struct fbw_finding *finding,
                           bool *kept)
{
    for (size_t step = 0; step < timeline->count; step++)
        if (timeline->steps[step].at == finding->since)
            keep_step(timeline, step, kept);
}

static void keep_findings(const struct fbw_report *report, struct fbw_timeline *timeline,
                          bool *kept)
{
    const struct fbw_node_report *judged = fbw_report_node(report, timeline->host->name);
    if (!judged || !fbw_index_shows(timeline->index, timeline->host))
        return;
    bool has_news = false;
    for (size_t i = 0; i < judged->finding_count; i++) {
        keep_beginning(timeline, judged->findings[i], kept);
        has_news |= judged->findings[i]->code == FBW_CODE_CARD_SWAPPED;
    }
    FBW_EACH (cleared, report->cleared, report->cleared_count) {
        if (cleared->node == judged->member->node) {
            keep_beginning(timeline, cleared, kept);
            has_news = true;
        }
    }
    if (has_news && timeline->count > 1)
        keep_state(timeline, timeline->count - 2, kept);
    FBW_EACH (series, timeline->levels.series, timeline->levels.count)
        if (fbw_series_has_fallen(series, timeline->policy))
            FBW_EACH (sample, series->samples, series->sample_count)
                keep_step(timeline, sample->step < timeline->count ? sample->step : 0, kept);
}

/* A run that stays for another host may hold a fault of this one, whose end must then stay too.
 * Returns whether it kept more. */
static bool keep_ends(struct fbw_timeline *timeline, bool *kept)
{
    size_t end = timeline->count;
    while (end > 0 && is_kept(timeline, end - 1, kept))
        end--;
    if (end == 0)
        return false;
    bool *marked = fbw_timeline_sources(timeline, timeline->count - 1), has_more = false;
    uint64_t digest = digest_of(timeline, marked);
    for (size_t step = 0; step < end; step++)
        marked[step] = is_kept(timeline, step, kept);
    bool differs = digest_of(timeline, marked) != digest;
    for (size_t step = 0; differs && step < end; step++) {
        size_t successor = timeline->effects[step].superseded_by;
        if (marked[step] && successor && !is_kept(timeline, successor, kept)) {
            keep_step(timeline, successor, kept);
            has_more = true;
        }
    }
    for (size_t step = 0; differs && !has_more && step < end; step++)
        keep_step(timeline, step, kept);
    free(marked);
    return differs;
}

static bool matters(const struct fbw_indexed_host *host, const json_t *retired)
{
    return host->step_count > 0 && !json_object_get(retired, host->name);
}

void fbw_keep_needed_runs(const struct fbw_view *view, const json_t *retired, bool *kept)
{
    struct fbw_index *index = view->index;
    struct fbw_timeline timeline;
    FBW_EACH (host, index->hosts, index->host_count) {
        if (host->step_count == 0 && host->expected_by && !json_object_get(retired, host->name))
            kept[host->expected_by - index->runs] = true;
        if (!matters(host, retired))
            continue;
        fbw_timeline_open(index, host, view->policy, &timeline);
        keep_state(&timeline, timeline.count - 1, kept);
        keep_findings(&view->report, &timeline, kept);
        fbw_timeline_close(&timeline);
    }
    for (bool has_more = true; has_more;) {
        has_more = false;
        FBW_EACH (host, index->hosts, index->host_count) {
            if (!matters(host, retired))
                continue;
            fbw_timeline_open(index, host, view->policy, &timeline);
            has_more |= keep_ends(&timeline, kept);
            fbw_timeline_close(&timeline);
        }
    }
}
