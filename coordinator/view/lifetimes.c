#include "coordinator/view/lifetimes.h"

#include <stdlib.h>

#include "common/memory.h"
#include "common/parallel.h"
#include "coordinator/judge/rules.h"
#include "coordinator/view/past_view.h"

enum {
    HOSTS_AT_ONCE = 128, /* Whose earlier states are in memory. */
    EXACT_ROUNDS = 8,    /* After these, the search gallops and then halves its stride. */
};

struct traced_finding {
    struct fbw_past_finding finding;
    time_t measured_at;
    uint32_t causes; /* The kinds of change that could have raised it. */
    bool is_open;    /* Its beginning has not been reached. */
};

/* One host, gone through backwards. */
struct trace {
    struct fbw_member *member;
    const struct fbw_origin *origin;
    struct fbw_timeline timeline;
    size_t step;      /* The next to be judged; FBW_NO_STEP once there is none. */
    size_t confirmed; /* The earliest at which all open findings are known to have stood. */
    size_t stride;    /* How many changes lie between the two. */
    bool has_overshot;
    struct traced_finding *findings;
    size_t count;
};

struct batch {
    struct fbw_view *view;
    const bool *has_changed;
    struct trace *traces, **active;
    size_t count;
    struct fbw_past_view past;
};

/* Staleness comes with the clock, and an event tells of one run. */
static bool has_lifetime(const struct fbw_finding *finding)
{
    return finding->code != FBW_CODE_STALE && !fbw_rules[finding->code].event;
}

static uint32_t causes_of(const struct fbw_finding *finding)
{
    const char *name = json_string_value(json_object_get(finding->evidence, "test"));
    enum fbw_test test = name ? fbw_test_named(name) : FBW_TEST_COUNT;
    if (!fbw_rules[finding->code].on_rates)
        return FBW_CHANGED_STATE;
    return test == FBW_TEST_COUNT ? FBW_ANY_CHANGE
                                  : FBW_CHANGED_STATE | 1U << fbw_tests[test].family;
}

/* An earlier state has the first of the resolutions that the member has now. */
static bool was_resolved(const struct trace *trace, const struct fbw_node_report *then,
                         const struct fbw_finding *finding, const struct fbw_subject *subject)
{
    FBW_EACH (resolution, trace->member->resolutions, then->member->resolution_count)
        if (fbw_resolution_names(resolution, finding->code, subject) &&
            (resolution->hides_finding || resolution->at >= finding->measured_at))
            return true;
    return false;
}

static bool shows(const struct trace *trace, const struct fbw_node_report *judged,
                  const struct fbw_past_finding *past)
{
    for (size_t i = 0; i < judged->finding_count; i++) {
        const struct fbw_finding *finding = judged->findings[i];
        FBW_EACH (subject, finding->subjects, finding->subject_count)
            if (finding->code == past->code && fbw_subject_compare(subject, &past->subject) == 0 &&
                (judged->member == trace->member || !was_resolved(trace, judged, finding, subject)))
                return true;
    }
    return false;
}

static void begin_with(struct trace *trace, const struct fbw_node_report *judged)
{
    for (size_t i = 0; i < judged->finding_count; i++) {
        const struct fbw_finding *finding = judged->findings[i];
        FBW_EACH (subject, finding->subjects, has_lifetime(finding) ? finding->subject_count : 0)
            if (judged->member == trace->member || !was_resolved(trace, judged, finding, subject))
                *FBW_APPEND(trace->findings, trace->count) =
                    (struct traced_finding){{finding->code, fbw_subject_copy(subject), 0},
                                            finding->measured_at,
                                            causes_of(finding),
                                            true};
    }
}

static void end_absent(struct trace *trace, const struct fbw_node_report *judged)
{
    FBW_EACH (traced, trace->findings, trace->count) {
        struct fbw_past_finding *past = &traced->finding;
        if (!traced->is_open || shows(trace, judged, past))
            continue;
        traced->is_open = false;
        /* The card brought it along. */
        if (past->subject.kind == FBW_SUBJECT_GPU && traced->measured_at &&
            traced->measured_at < past->since &&
            !fbw_node_gpu_by_uuid(judged->member->node, past->subject.id))
            past->since = traced->measured_at;
    }
}

static size_t change_before(const struct fbw_timeline *timeline, size_t step, uint32_t causes)
{
    while (step > 0 && !(timeline->effects[step].flags & causes))
        step--;
    return step;
}

/* The open findings stood at the confirmed step, and so since the last change that bears on them.
 */
static void step_back(struct trace *trace)
{
    const struct fbw_timeline *timeline = &trace->timeline;
    uint32_t causes = 0;
    FBW_EACH (traced, trace->findings, trace->count)
        causes |= traced->is_open ? traced->causes : 0;
    size_t step = change_before(timeline, trace->confirmed, causes);
    FBW_EACH (traced, trace->findings, trace->count)
        if (traced->is_open)
            traced->finding.since = timeline->steps[step].at;
    for (size_t passed = 1; passed < trace->stride && step > 1; passed++) {
        size_t earlier = change_before(timeline, step - 1, causes);
        step = earlier > 0 ? earlier : step;
    }
    bool has_earlier = causes && fbw_timeline_last_own(timeline, step) != FBW_NO_STEP;
    trace->step = has_earlier ? step - 1 : FBW_NO_STEP;
}

static void open_trace(void *context, size_t at)
{
    const struct batch *batch = context;
    struct trace *trace = &batch->traces[at];
    fbw_timeline_open(batch->view->index, trace->origin->host, batch->view->policy,
                      &trace->timeline);
}

static void fold_active(void *context, size_t at)
{
    const struct batch *batch = context;
    struct trace *trace = batch->active[at];
    fbw_timeline_state(&trace->timeline, 0, trace->step, &batch->past.fleet.members[at]);
    for (size_t step = trace->step; step < trace->timeline.count; step++)
        if (trace->timeline.files[step].path)
            fbw_timeline_unload(&trace->timeline, step);
}

/* Judges each trace's step, if it has one. Returns how many do; the caller clears `past`. */
static size_t judge_steps(struct batch *batch)
{
    size_t count = 0;
    FBW_EACH (trace, batch->traces, batch->count)
        if (trace->step != FBW_NO_STEP)
            batch->active[count++] = trace;
    batch->past = fbw_past_view_of(count);
    fbw_for_each(count, fold_active, batch);
    if (count > 0)
        fbw_past_view_judge(&batch->past, batch->view, batch->has_changed);
    return count;
}

static const struct fbw_node_report *judged_now(const struct batch *batch,
                                                const struct trace *trace)
{
    return fbw_report_node(&batch->view->report, trace->member->node->host);
}

/* Every host of a platform may have a note, which without a change stood before too. */
static bool stands_as_before(const struct batch *batch, const struct trace *trace)
{
    const struct fbw_node_report *judged = judged_now(batch, trace);
    bool is_same = batch->view->fleet.is_view && !trace->origin->has_changed;
    for (size_t i = 0; i < judged->finding_count; i++)
        is_same &= judged->findings[i]->severity == FBW_NOTE;
    return is_same;
}

static void find_previous(struct batch *batch)
{
    FBW_EACH (trace, batch->traces, batch->count) {
        bool is_same = stands_as_before(batch, trace);
        if (is_same)
            begin_with(trace, judged_now(batch, trace));
        trace->step = is_same ? FBW_NO_STEP : trace->origin->previous;
    }
    for (size_t i = judge_steps(batch); i-- > 0;)
        begin_with(batch->active[i], fbw_past_view_node(&batch->past, i));
    fbw_past_view_clear(&batch->past);
}

/* A run may not show a finding because it did not measure it. The fleet then still has it. */
static void withhold_unmeasured(struct batch *batch)
{
    FBW_EACH (trace, batch->traces, batch->count) {
        trace->step = FBW_NO_STEP;
        FBW_EACH (traced, trace->findings, trace->count)
            if (!shows(trace, judged_now(batch, trace), &traced->finding))
                trace->step = trace->origin->last;
    }
    for (size_t i = judge_steps(batch); i-- > 0;) {
        struct trace *trace = batch->active[i];
        size_t count = trace->count;
        trace->count = 0;
        FBW_EACH (traced, trace->findings, count) {
            if (shows(trace, judged_now(batch, trace), &traced->finding) ||
                !shows(trace, fbw_past_view_node(&batch->past, i), &traced->finding))
                trace->findings[trace->count++] = *traced;
            else
                fbw_subject_clear(&traced->finding.subject);
        }
    }
    fbw_past_view_clear(&batch->past);
}

static bool shows_all_open(const struct trace *trace, const struct fbw_node_report *judged)
{
    FBW_EACH (traced, trace->findings, trace->count)
        if (traced->is_open && !shows(trace, judged, &traced->finding))
            return false;
    return true;
}

static void move_on(struct trace *trace, const struct fbw_node_report *judged, size_t round)
{
    if (trace->stride > 1 && !shows_all_open(trace, judged)) {
        trace->stride /= 2;
        trace->has_overshot = true;
    } else {
        trace->has_overshot &= shows_all_open(trace, judged);
        end_absent(trace, judged);
        trace->confirmed = trace->step;
        trace->stride *= round < EXACT_ROUNDS || trace->has_overshot ? 1 : 2;
    }
    step_back(trace);
}

static void find_beginnings(struct batch *batch)
{
    FBW_EACH (trace, batch->traces, batch->count) {
        trace->confirmed = trace->origin->previous;
        trace->stride = 1;
        step_back(trace);
    }
    for (size_t round = 1, count = 1; count > 0; round++) {
        count = judge_steps(batch);
        for (size_t i = 0; i < count; i++)
            move_on(batch->active[i], fbw_past_view_node(&batch->past, i), round);
        fbw_past_view_clear(&batch->past);
    }
}

static bool recall_batch(struct batch *batch)
{
    bool has_any = false;
    fbw_for_each(batch->count, open_trace, batch);
    find_previous(batch);
    if (!batch->view->fleet.is_view)
        withhold_unmeasured(batch);
    find_beginnings(batch);
    FBW_EACH (trace, batch->traces, batch->count) {
        struct fbw_past *past = &trace->member->past;
        FBW_EACH (traced, trace->findings, trace->count)
            *FBW_APPEND(past->findings, past->finding_count) = traced->finding;
        has_any |= trace->count > 0;
        free(trace->findings);
        fbw_timeline_close(&trace->timeline);
    }
    return has_any;
}

static bool needs_trace(const struct fbw_view *view, const struct fbw_member *member,
                        const struct fbw_origin *origin)
{
    if (origin->previous == FBW_NO_STEP)
        return false;
    const struct fbw_node_report *judged = fbw_report_node(&view->report, member->node->host);
    bool is_needed = origin->has_changed;
    for (size_t i = 0; i < judged->finding_count; i++)
        is_needed |= has_lifetime(judged->findings[i]);
    return is_needed;
}

bool fbw_view_recall_findings(struct fbw_view *view, const struct fbw_origin *origins, size_t count)
{
    struct trace *traces = fbw_alloc(count, sizeof *traces), *active[HOSTS_AT_ONCE];
    bool *has_changed = fbw_alloc(view->fleet.member_count, sizeof *has_changed), has_any = false;
    size_t trace_count = 0;
    for (size_t i = 0; i < count; i++) {
        has_changed[i] = origins[i].has_changed;
        if (needs_trace(view, &view->fleet.members[i], &origins[i]))
            traces[trace_count++] = (struct trace){&view->fleet.members[i], .origin = &origins[i]};
    }
    /* Batches are of one size, so that hosts which changed together are each other's peers. */
    size_t batch_count = (trace_count + HOSTS_AT_ONCE - 1) / HOSTS_AT_ONCE;
    for (size_t i = 0; i < batch_count; i++) {
        size_t first = i * trace_count / batch_count, end = (i + 1) * trace_count / batch_count;
        has_any |= recall_batch(
            &(struct batch){view, has_changed, traces + first, active, .count = end - first});
    }
    free(has_changed);
    free(traces);
    return has_any;
}
