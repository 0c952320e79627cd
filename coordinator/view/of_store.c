/* The views of a store: its fleet now or at a date, and one run. */
#include <stdatomic.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "coordinator/fold/mended.h"
#include "coordinator/index/steps.h"
#include "coordinator/store/store.h"
#include "coordinator/view/lifetimes.h"
#include "coordinator/view/network_cleared.h"
#include "coordinator/view/network_lifetimes.h"
#include "coordinator/view/peers.h"
#include "coordinator/view/pending.h"
#include "coordinator/view/resolved.h"

/* What is asked of a store. */
struct question {
    const char *store;
    const struct fbw_policy *policy;
    time_t now;
    const struct fbw_strings *hosts; /* NULL for all. */
    bool simulated;                  /* Of those hosts, where no run says. */
    const char *run;                 /* One run's records; */
    time_t date;                     /* or else the fleet at a date, if it is not 0. */
    enum fbw_side side;
    const struct fbw_fleet *unstored;
    struct fbw_record_writer *writer;
    bool without_peers;
    bool marks_pending;
};

struct reading {
    const struct question *question;
    struct fbw_view *view;
    const struct fbw_indexed_run *run;
    struct fbw_origin *origins; /* Of the view's first members. */
    size_t count;
    atomic_bool is_stale;
};

static size_t step_of_run(const struct fbw_timeline *timeline, const struct fbw_indexed_run *run)
{
    size_t step = timeline->count - 1;
    while (timeline->steps[step].run != run || !fbw_timeline_is_own(timeline, step))
        step--;
    return step;
}

static bool is_own_load(const struct fbw_timeline *timeline, size_t step)
{
    return (timeline->effects[step].flags & FBW_HAD_LOAD) && fbw_timeline_is_own(timeline, step);
}

/* The steps of one side of a date, up to the nearest that measured something. `last` is FBW_NO_STEP
 * if none did. */
static void find_side(const struct fbw_timeline *timeline, const struct question *question,
                      size_t *first, size_t *last)
{
    *last = FBW_NO_STEP;
    for (size_t step = 0; step < timeline->count; step++) {
        bool is_before = timeline->steps[step].at < question->date;
        if (is_before && question->side == FBW_AFTER)
            *first = step + 1;
        else if (is_own_load(timeline, step) &&
                 (is_before || (question->side == FBW_AFTER && *last == FBW_NO_STEP)))
            *last = step;
    }
}

/* A card's record in another host changes this one too, but is not news of its own. */
static void find_previous(const struct fbw_timeline *timeline, struct fbw_origin *origin)
{
    size_t newest = origin->last;
    for (;; newest--) {
        origin->has_changed |= timeline->effects[newest].flags & FBW_ANY_CHANGE;
        if (timeline->steps[newest].resolution || fbw_timeline_is_own(timeline, newest))
            break;
    }
    const struct fbw_step *steps = timeline->steps;
    while (newest > 0 && steps[newest].resolution &&
           fbw_steps_are_of_one_command(&steps[newest - 1], &steps[newest]))
        newest--;
    origin->has_suspect_traffic = timeline->effects[origin->last].flags & FBW_LEFT_SUSPECT_TRAFFIC;
    if (fbw_timeline_last_own(timeline, newest) == FBW_NO_STEP)
        return;
    origin->previous = newest - 1;
    origin->had_suspect_traffic = timeline->effects[newest - 1].flags & FBW_LEFT_SUSPECT_TRAFFIC;
    if (steps[newest].resolution || (timeline->effects[newest].flags & FBW_HAD_TRANSFERS))
        origin->network_news = steps[newest];
}

static void read_member(void *context, size_t at)
{
    struct reading *reading = context;
    const struct question *question = reading->question;
    struct fbw_origin *origin = &reading->origins[at];
    struct fbw_member *member = &reading->view->fleet.members[at];
    struct fbw_timeline timeline;
    fbw_timeline_open(reading->view->index, origin->host, question->policy, &timeline);
    size_t first = 0;
    origin->last = reading->run ? step_of_run(&timeline, reading->run) : timeline.count - 1;
    if (question->date)
        find_side(&timeline, question, &first, &origin->last);
    else
        find_previous(&timeline, origin);
    if (reading->run)
        fbw_timeline_record(&timeline, origin->last, member);
    else if (origin->last != FBW_NO_STEP)
        fbw_timeline_state(&timeline, first, origin->last, member);
    if (question->marks_pending)
        member->pending = fbw_pending_by_records(&timeline, reading->run);
    reading->is_stale |= timeline.is_stale;
    fbw_timeline_close(&timeline);
}

static void add_origin(struct reading *reading, struct fbw_indexed_host *host)
{
    const struct fbw_strings *hosts = reading->question->hosts;
    if (hosts && !fbw_strings_contain(hosts, host->name))
        return;
    *FBW_APPEND(reading->origins, reading->count) =
        (struct fbw_origin){.host = host, .previous = FBW_NO_STEP};
    fbw_fleet_add(&reading->view->fleet, NULL);
}

static void read_members(struct reading *reading)
{
    struct fbw_index *index = reading->view->index;
    struct fbw_fleet *fleet = &reading->view->fleet;
    const struct question *question = reading->question;
    FBW_EACH (record, reading->run ? reading->run->records : NULL, reading->run->record_count)
        add_origin(reading, &index->hosts[record->host]);
    FBW_EACH (host, index->hosts, reading->run ? 0 : index->host_count)
        if (host->step_count > 0 && (question->hosts ? host->simulated == question->simulated
                                                     : fbw_index_shows(index, host)))
            add_origin(reading, host);
    fbw_for_each(reading->count, read_member, reading);

    size_t count = reading->count;
    fleet->member_count = reading->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (fleet->members[i].node) {
            reading->origins[reading->count++] = reading->origins[i];
            fleet->members[fleet->member_count++] = fleet->members[i];
        }
    }
}

static void add_absent_from_run(const struct reading *reading)
{
    struct fbw_fleet *fleet = &reading->view->fleet;
    struct fbw_run part = *fleet->run;
    if (reading->question->hosts)
        part.hosts = *reading->question->hosts;
    fbw_fleet_add_absent(fleet, &part, reading->run->simulated);
}

static void add_never_measured(struct fbw_view *view)
{
    const struct fbw_index *index = view->index;
    char **reasons = fbw_alloc(index->run_count, sizeof(char *));
    FBW_EACH (host, index->hosts, index->host_count) {
        if (host->step_count > 0 || !fbw_index_shows(index, host))
            continue;
        char **reason = &reasons[host->expected_by - index->runs];
        if (!*reason) {
            struct fbw_run run;
            fbw_store_describe_run(index->store, host->expected_by->id, view->fleet.now, &run);
            *reason = fbw_run_why_unreached(&run);
            fbw_run_clear(&run);
        }
        fbw_fleet_add_unreached(&view->fleet, host->name, host->simulated, *reason);
    }
    FBW_EACH (reason, reasons, index->run_count)
        free(*reason);
    free(reasons);
}

/* Older figures stand in for those that it did not bring, so nothing else would tell. */
static void mention_newest_run(struct fbw_view *view)
{
    const struct fbw_index *index = view->index;
    if (index->run_count == 0)
        return;
    struct fbw_run run;
    fbw_store_describe_run(index->store, index->runs[index->run_count - 1].id, view->fleet.now,
                           &run);
    if (run.state == FBW_RUN_INCOMPLETE)
        fbw_strings_take(&view->limits, fbw_format("The newest run, %s, is incomplete: %s.", run.id,
                                                   run.reason ? run.reason : "it was cut short"));
    else if (run.state == FBW_RUN_MEASURING)
        fbw_strings_take(&view->limits, fbw_format("Run %s is still measuring.", run.id));
    fbw_run_clear(&run);
}

static void complete(struct reading *reading)
{
    struct fbw_view *view = reading->view;
    const struct question *question = reading->question;
    if (reading->run && !question->unstored) {
        view->fleet.run = fbw_alloc(1, sizeof(struct fbw_run));
        fbw_store_describe_run(question->store, reading->run->id, question->now, view->fleet.run);
        add_absent_from_run(reading);
    } else if (!reading->run) {
        fbw_strings_extend(&view->limits, &view->index->resolutions.problems);
    }
    if (view->shows_fleet && !question->hosts) {
        add_never_measured(view);
        mention_newest_run(view);
    }
    if (question->marks_pending)
        fbw_view_mark_awaited(view, reading->run);
    if ((reading->run || question->hosts) && !question->without_peers)
        fbw_view_add_peers(view);
    fbw_index_drop_loaded(view->index);

    fbw_view_judge(view, view->policy);
    if (view->fleet.is_view && fbw_drop_mended_rates(&view->fleet, &view->report, view->policy))
        fbw_view_judge(view, view->policy);
    if (view->fleet.is_view && fbw_view_settle_resolutions(view, reading->origins, reading->count))
        fbw_view_judge(view, view->policy);
    bool has_past = fbw_view_recall_findings(view, reading->origins, reading->count);
    has_past |= fbw_view_recall_cleared_network(view, reading->origins, reading->count);
    if (fbw_view_recall_network_findings(view, reading->origins, reading->count) || has_past)
        fbw_view_judge(view, view->policy);
}

static int open_view(const struct question *question, enum fbw_index_reading how,
                     struct fbw_view **view, struct fbw_error *err)
{
    struct fbw_index *index;
    *view = NULL;
    const struct fbw_index_request request = {question->store, how, question->now,
                                              question->unstored, question->writer};
    if (fbw_index_open(&request, &index, err) < 0)
        return -1;
    *view = fbw_alloc(1, sizeof **view);
    **view = (struct fbw_view){.fleet = {.now = question->date ? question->date : question->now,
                                         .is_view = !question->run},
                               .index = index,
                               .policy = question->policy,
                               .shows_fleet = !question->run && !question->date};
    return 0;
}

/* The view is left NULL if the index turns out to be stale, unless it was just rebuilt. */
static int try_to_answer(const struct question *question, enum fbw_index_reading how,
                         struct fbw_view **view, struct fbw_error *err)
{
    if (open_view(question, how, view, err) < 0)
        return -1;
    struct reading reading = {.question = question, .view = *view};
    int status = 0;
    if (question->run && !(reading.run = fbw_index_find_run((*view)->index, question->run)))
        status = fbw_fail(err, "%s has no run '%.60s'", question->store, question->run);
    else
        read_members(&reading);
    if (status < 0 || (reading.is_stale && how != FBW_READ_ALL)) {
        fbw_view_destroy(*view);
        *view = NULL;
    } else {
        complete(&reading);
    }
    free(reading.origins);
    return status;
}

static int answer(const struct question *question, struct fbw_view **view, struct fbw_error *err)
{
    bool is_part = question->hosts || question->unstored;
    if (try_to_answer(question, is_part ? FBW_READ_NEW : FBW_READ_WATCHED, view, err) < 0)
        return -1;
    return *view ? 0 : try_to_answer(question, FBW_READ_ALL, view, err);
}

int fbw_view_fleet(const char *store, const struct fbw_policy *policy, time_t now,
                   struct fbw_view **view, struct fbw_error *err)
{
    return answer(&(struct question){store, policy, now, .marks_pending = true}, view, err);
}

int fbw_view_fleet_part(const char *store, const struct fbw_strings *hosts, bool simulated,
                        const struct fbw_policy *policy, time_t now, struct fbw_view **view,
                        struct fbw_error *err)
{
    return answer(&(struct question){store, policy, now, hosts, .simulated = simulated}, view, err);
}

int fbw_view_own_run(const char *store, const char *id, const struct fbw_strings *hosts,
                     struct fbw_record_writer *writer, const struct fbw_policy *policy, time_t now,
                     struct fbw_view **view, struct fbw_error *err)
{
    return answer(&(struct question){store, policy, now, hosts, .run = id, .writer = writer}, view,
                  err);
}

int fbw_view_run(const char *store, const char *id, const struct fbw_policy *policy, time_t now,
                 struct fbw_view **view, struct fbw_error *err)
{
    return answer(&(struct question){store, policy, now, .run = id, .marks_pending = true}, view,
                  err);
}

int fbw_view_date(const char *store, time_t when, enum fbw_side side,
                  const struct fbw_policy *policy, time_t now, struct fbw_view **view,
                  struct fbw_error *err)
{
    if (answer(&(struct question){store, policy, now, .date = when, .side = side}, view, err) < 0)
        return -1;
    if ((*view)->fleet.member_count > 0)
        return 0;
    fbw_view_destroy(*view);
    *view = NULL;
    return fbw_fail(err, "%s has no measurement %s %s", store,
                    side == FBW_BEFORE ? "before" : "since", fbw_format_time(when).text);
}

void fbw_view_records(const char *store, const struct fbw_fleet *records, bool with_peers,
                      const struct fbw_policy *policy, time_t now, struct fbw_view **view)
{
    struct fbw_error ignored;
    const struct question question = {store,
                                      policy,
                                      now,
                                      .run = FBW_UNSTORED_RUN,
                                      .unstored = records,
                                      .without_peers = !with_peers};
    if (store && answer(&question, view, &ignored) == 0)
        return;
    *view = fbw_alloc(1, sizeof **view);
    (*view)->fleet.now = now;
    FBW_EACH (member, records->members, records->member_count) {
        struct fbw_node *record = fbw_fleet_add(&(*view)->fleet, fbw_node_copy(member->node))->node;
        fbw_date_record(record, record->measured_at);
    }
    fbw_view_judge(*view, policy);
}
