#include "web/run_verdicts.h"

#include <pthread.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/index/stamp.h"
#include "coordinator/judge/settings.h"
#include "coordinator/output/json.h"
#include "coordinator/store/store.h"
#include "coordinator/view/view.h"

enum { KEPT_MAX = 4096 };

/* One request starts no further judgement after this long. */
static const double budget_s = 1;

/* A small run's peers come from the store, so any change to the store can move its verdict. A run
 * that took longer than this to judge first rests for so many times as long. */
static const double cheap_s = 0.05, rest_factor = 500;

struct kept {
    char *id;
    json_t *outcome;
    unsigned policy_checksum;
    unsigned long long stamp;
    time_t changes_at;
    double rest_until_s;
};

struct fbw_run_verdicts {
    pthread_mutex_t lock;
    struct kept *items; /* A ring, once it is full. */
    size_t count, oldest;
};

/* What one request has to go by. */
struct round {
    const char *store;
    const struct fbw_policy *policy;
    unsigned long long stamp;
    double deadline_s;
};

struct fbw_run_verdicts *fbw_run_verdicts_create(void)
{
    struct fbw_run_verdicts *verdicts = fbw_alloc(1, sizeof *verdicts);
    pthread_mutex_init(&verdicts->lock, NULL);
    return verdicts;
}

void fbw_run_verdicts_destroy(struct fbw_run_verdicts *verdicts)
{
    if (!verdicts)
        return;
    FBW_EACH (kept, verdicts->items, verdicts->count) {
        free(kept->id);
        json_decref(kept->outcome);
    }
    pthread_mutex_destroy(&verdicts->lock);
    free(verdicts->items);
    free(verdicts);
}

static struct kept *find_or_add(struct fbw_run_verdicts *verdicts, const struct round *round,
                                const char *id)
{
    struct kept *found = NULL;
    FBW_EACH (kept, verdicts->items, verdicts->count)
        if (fbw_same_text(kept->id, id))
            found = kept;
    unsigned checksum = fbw_policy_or_defaults(round->policy)->checksum;
    if (found && found->policy_checksum == checksum)
        return found;
    if (!found)
        found = verdicts->count < KEPT_MAX ? FBW_APPEND(verdicts->items, verdicts->count)
                                           : &verdicts->items[verdicts->oldest++ % KEPT_MAX];
    free(found->id);
    json_decref(found->outcome);
    *found = (struct kept){.id = fbw_strdup(id), .policy_checksum = checksum};
    return found;
}

static void judge(struct kept *kept, const struct round *round)
{
    struct fbw_view *view = NULL;
    struct fbw_error ignored;
    double start_s = fbw_now_s();
    json_decref(kept->outcome);
    kept->outcome = json_object();
    kept->changes_at = 0;
    if (fbw_view_run(round->store, kept->id, round->policy, time(NULL), &view, &ignored) == 0) {
        fbw_json_put(kept->outcome, "verdict",
                     json_string(fbw_verdict_names[view->report.verdict]));
        fbw_json_put(kept->outcome, "summary", fbw_summary_to_json(&view->report));
        kept->changes_at = view->report.changes_at;
    }
    fbw_view_destroy(view);
    double cost_s = fbw_now_s() - start_s;
    kept->stamp = round->stamp;
    kept->rest_until_s = cost_s > cheap_s ? start_s + rest_factor * cost_s : 0;
}

static bool is_outdated(const struct kept *kept, const struct round *round)
{
    return (kept->changes_at && time(NULL) >= kept->changes_at) ||
           (kept->stamp != round->stamp && fbw_now_s() >= kept->rest_until_s);
}

static void put_stored(json_t *row, const char *store, const char *id)
{
    char *path = fbw_store_run_path(store, id, "report.json");
    json_t *head = fbw_report_head(path);
    fbw_json_put(row, "verdict", json_incref(json_object_get(head, "verdict")));
    fbw_json_put(row, "summary", json_incref(json_object_get(head, "summary")));
    fbw_json_put(row, "as_stored", json_true());
    json_decref(head);
    free(path);
}

/* NULL for a run that is still measuring, or damaged. */
static const char *id_if_ended(const json_t *row)
{
    const char *state = json_string_value(json_object_get(row, "state"));
    bool ended = fbw_same_text(state, fbw_run_state_names[FBW_RUN_COMPLETE]) ||
                 fbw_same_text(state, fbw_run_state_names[FBW_RUN_INCOMPLETE]);
    return ended ? json_string_value(json_object_get(row, "id")) : NULL;
}

void fbw_run_verdicts_put(struct fbw_run_verdicts *verdicts, const char *store,
                          const struct fbw_policy *policy, json_t *rows)
{
    pthread_mutex_lock(&verdicts->lock);
    struct round round = {store, policy, fbw_store_stamp(store, time(NULL)),
                          fbw_now_s() + budget_s};
    /* Runs that were never judged go first, or a busy store would keep them waiting for good. */
    for (size_t i = 0; i < json_array_size(rows) && fbw_now_s() < round.deadline_s; i++) {
        const char *id = id_if_ended(json_array_get(rows, i));
        struct kept *kept = id ? find_or_add(verdicts, &round, id) : NULL;
        if (kept && !kept->outcome)
            judge(kept, &round);
    }
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        const char *id = id_if_ended(row);
        struct kept *kept = id ? find_or_add(verdicts, &round, id) : NULL;
        if (kept && kept->outcome && fbw_now_s() < round.deadline_s && is_outdated(kept, &round))
            judge(kept, &round);
        if (kept && kept->outcome)
            json_object_update_new(row, json_deep_copy(kept->outcome));
        else if (kept)
            put_stored(row, store, id);
    }
    pthread_mutex_unlock(&verdicts->lock);
}
