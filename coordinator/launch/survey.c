#include "coordinator/launch/survey.h"

#include <signal.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/launch/gather.h"
#include "coordinator/launch/retest.h"
#include "coordinator/launch/strays.h"

/* A round is a launch that starts late, takes all its time and falls silent. */
enum { ROUNDS_TO_GATHER = 4, ROUNDS_TO_RETEST = 1 };
static const double watchdog_grace_s = 0.5;

struct tally {
    bool is_settled;  /* Its record is final, but for a retest. */
    bool has_partial; /* One is in the ledger, with this many results: */
    int results_saved;
    double share_done;
};

struct state {
    const struct fbw_survey *survey;
    struct tally *tallies; /* As the site's hosts. */
    size_t hosts_settled;
    struct fbw_survey_progress progress;
    double shares_done;
    char *doing;
    bool was_cancelled;
    bool has_findings; /* Some host has sent results or is to blame. */
    char *own_failure; /* The first reason for which we could not measure a host. */
};

static struct tally *tally_of(const struct state *state, const struct fbw_host *host)
{
    return &state->tallies[host - state->survey->site->hosts];
}

static void advance(struct state *state, const struct fbw_host *host, double share_done)
{
    struct tally *tally = tally_of(state, host);
    state->shares_done += share_done - tally->share_done;
    tally->share_done = share_done;
}

static void count_as_done(struct state *state, const struct fbw_host *host)
{
    advance(state, host, 1);
    state->progress.hosts_done++;
    state->hosts_settled += !tally_of(state, host)->is_settled;
    tally_of(state, host)->is_settled = true;
}

static int save(struct state *state, const struct fbw_host *host, struct fbw_node *record,
                struct fbw_error *err)
{
    bool has_mig = false; /* Slurm then counts slices and not cards. */
    for (size_t i = 0; i < record->gpu_count; i++)
        has_mig |= fbw_fact(&record->gpus[i].facts, FBW_FACT_MIG_ENABLED) > 0;
    bool lists_all = state->survey->plan->gpus.count == 0;
    if (host->gpus >= 0 && lists_all && !(has_mig && state->survey->site->reach == FBW_REACH_SLURM))
        fbw_set_fact(&record->facts, FBW_FACT_GPUS_EXPECTED, host->gpus);
    return fbw_ledger_save(state->survey->ledger, record, err);
}

/* Until its end a record stands as `unreached`, which is what it stays if we are killed. */
static int save_partial(struct state *state, const struct fbw_host *host,
                        struct fbw_message *message, struct fbw_error *err)
{
    struct tally *tally = tally_of(state, host);
    if (tally->has_partial && message->done <= tally->results_saved)
        return 0; /* An earlier launch came further. */
    tally->has_partial = true;
    tally->results_saved = message->done;
    message->record->status = FBW_NODE_UNREACHED;
    fbw_set_text(&message->record->reason, "its measurement has not finished");
    return save(state, host, message->record, err);
}

static int write_off(struct state *state, const struct fbw_host *host, bool is_to_blame,
                     const char *reason, struct fbw_error *err)
{
    const struct fbw_plan *plan = state->survey->plan;
    bool has_partial = tally_of(state, host)->has_partial;
    struct fbw_node *record = NULL;
    if (has_partial && fbw_ledger_load(state->survey->ledger, host->name, &record, err) < 0)
        return -1;
    if (!record) {
        record = fbw_node_create(host->name);
        record->source = plan->simulated_gpus > 0 ? FBW_SIMULATED : FBW_MEASURED;
        record->suite = plan->suite;
        record->measured_at = time(NULL);
    }
    enum fbw_node_status guilty = has_partial ? FBW_NODE_PARTIAL : FBW_NODE_SILENT;
    record->status = is_to_blame ? guilty : FBW_NODE_UNREACHED;
    fbw_set_text(&record->reason, reason);
    int status = save(state, host, record, err);
    fbw_node_destroy(record);
    return status;
}

static int take_loss(const struct fbw_host *host, bool is_to_blame, const char *reason,
                     void *context, struct fbw_error *err)
{
    struct state *state = context;
    count_as_done(state, host);
    if (state->progress.is_retest)
        return 0; /* The first reading stands. */
    state->has_findings |= is_to_blame;
    if (!is_to_blame && !state->own_failure)
        state->own_failure = fbw_strdup(reason);
    return write_off(state, host, is_to_blame, reason, err);
}

static int take_record(struct state *state, const struct fbw_host *host, struct fbw_node *record,
                       struct fbw_error *err)
{
    count_as_done(state, host);
    state->has_findings = true;
    if (!state->progress.is_retest)
        return save(state, host, record, err);
    struct fbw_node *first;
    if (fbw_ledger_load(state->survey->ledger, host->name, &first, err) < 0)
        return -1;
    fbw_retest_merge(first, record);
    int status = save(state, host, first, err);
    fbw_node_destroy(first);
    return status;
}

static int take_message(const struct fbw_host *host, struct fbw_message *message, void *context,
                        struct fbw_error *err)
{
    struct state *state = context;
    if (message->record) /* Records are ordered by this, and a node's own clock may be wrong. */
        message->record->measured_at = time(NULL);
    if (message->event == FBW_EVENT_RECORD)
        return take_record(state, host, message->record, err);
    if (message->event == FBW_EVENT_ERROR)
        return take_loss(host, false, message->text ? message->text : "the agent failed", state,
                         err);
    if (message->total > 0)
        advance(state, host, (double)message->done / message->total);
    fbw_set_text(&state->doing, message->text);
    if (message->event == FBW_EVENT_PARTIAL && !state->progress.is_retest)
        return save_partial(state, host, message, err);
    return 0;
}

static int tick(void *context, struct fbw_error *err)
{
    struct state *state = context;
    const struct fbw_survey *survey = state->survey;
    state->progress.share_done = state->shares_done / (double)state->progress.hosts;
    state->progress.doing = state->doing;
    state->was_cancelled = survey->on_progress(&state->progress, survey->context, err) < 0;
    if (state->was_cancelled)
        return -1;
    return fbw_ledger_beat(survey->ledger, state->hosts_settled, err);
}

static void pass_note(const char *note, void *context)
{
    const struct fbw_survey *survey = ((struct state *)context)->survey;
    survey->on_note(note, survey->context);
}

static int gather(struct state *state, const struct fbw_plan *plan, const struct fbw_host **hosts,
                  size_t count, int rounds, struct fbw_error *err)
{
    const struct fbw_survey *survey = state->survey;
    for (size_t i = 0; i < count; i++)
        tally_of(state, hosts[i])->share_done = 0;
    state->shares_done = 0;
    state->progress.hosts_done = 0;
    state->progress.hosts = count;
    double round_s = fbw_plan_timeout_s(survey->plan) + 2 * survey->patience_s;
    struct fbw_gather gather = {.site = survey->site,
                                .plan = plan,
                                .hosts = hosts,
                                .host_count = count,
                                .patience_s = survey->patience_s,
                                .deadline_s = fbw_now_s() + rounds * round_s,
                                .listener = {take_message, tick, state},
                                .on_loss = take_loss,
                                .on_note = pass_note};
    return fbw_gather(&gather, err);
}

static int measure_all(struct state *state, struct fbw_error *err)
{
    const struct fbw_site *site = state->survey->site;
    const struct fbw_host **hosts = fbw_alloc(site->host_count, sizeof(void *));
    for (size_t i = 0; i < site->host_count; i++)
        hosts[i] = &site->hosts[i];
    int status = gather(state, state->survey->plan, hosts, site->host_count, ROUNDS_TO_GATHER, err);
    free(hosts);
    if (status == 0 && !state->has_findings)
        return fbw_fail(err, "%s", state->own_failure);
    return status;
}

static int measure_suspects(struct state *state, struct fbw_error *err)
{
    const struct fbw_survey *survey = state->survey;
    struct fbw_view *view;
    if (fbw_ledger_judge(survey->ledger, survey->policy, &view, err) < 0)
        return -1;
    struct fbw_plan plan = *survey->plan; /* Borrows all but the tests. */
    plan.tests = (struct fbw_strings){0};
    const struct fbw_host **hosts = fbw_alloc(survey->site->host_count, sizeof(void *));
    size_t count = 0;
    for (size_t i = 0; i < survey->site->host_count; i++) {
        const struct fbw_host *host = &survey->site->hosts[i];
        const struct fbw_node_report *node = fbw_report_node(&view->report, host->name);
        if (node && node->member->node->status == FBW_NODE_OK &&
            fbw_retest_is_due(node, &plan.tests))
            hosts[count++] = host;
    }
    fbw_view_destroy(view);

    state->progress.is_retest = true;
    int status = count > 0 ? gather(state, &plan, hosts, count, ROUNDS_TO_RETEST, err) : 0;
    fbw_strings_clear(&plan.tests);
    free(hosts);
    return status < 0 && !survey->ledger->has_failed ? fbw_fail_in(err, "while retesting") : status;
}

/* Records why the run was cut short. A host that had sent nothing needs no record: readers take it
 * for unreached, and Slurm leaves little time to write thousands. */
static int end_early(struct state *state, const char *reason, struct fbw_error *err)
{
    const struct fbw_survey *survey = state->survey;
    for (size_t i = 0; i < survey->site->host_count; i++) {
        const struct tally *tally = &state->tallies[i];
        bool needs_record =
            tally->has_partial || !survey->ledger->store || survey->ledger->is_guest;
        if (!tally->is_settled && needs_record && !survey->ledger->has_failed &&
            write_off(state, &survey->site->hosts[i], false, reason, err) < 0)
            return -1;
    }
    return fbw_ledger_end(survey->ledger, state->hosts_settled, reason, err);
}

static int measure_and_end(struct state *state, struct fbw_error *err)
{
    const struct fbw_survey *survey = state->survey;
    if (measure_all(state, err) == 0 && (!survey->retest || measure_suspects(state, err) == 0))
        return fbw_ledger_end(survey->ledger, state->hosts_settled, NULL, err);
    bool has_report = !survey->ledger->has_failed && (state->has_findings || state->was_cancelled);
    struct fbw_error cause = *err;
    int status = end_early(state, cause.text, err);
    if (!has_report)
        *err = cause;
    return has_report ? status : -1;
}

/* It is a safeguard for the cluster, so the run goes on without it if it cannot start. */
static void start_watchdog(const struct fbw_survey *survey, struct fbw_child *watchdog)
{
    const struct fbw_site *site = survey->site;
    const struct fbw_host *elsewhere = NULL;
    for (size_t i = 0; site->on_batch_host && i < site->host_count; i++)
        if (!site->hosts[i].down && !fbw_same_text(site->hosts[i].name, site->own_host))
            elsewhere = &site->hosts[i];
    if (!elsewhere)
        return;
    struct fbw_command_line command;
    struct fbw_error ignored;
    fbw_watchdog_command(site, elsewhere, survey->patience_s, &command);
    struct fbw_spawn spawn = {.argv = command.argv.items,
                              .environment = command.environment.items,
                              .capture_errors = true,
                              .orphan_signal = SIGTERM};
    fbw_child_start(watchdog, &spawn, &ignored);
    fbw_command_line_clear(&command);
}

int fbw_survey(const struct fbw_survey *survey, struct fbw_view **view, struct fbw_error *err)
{
    struct state state = {.survey = survey,
                          .tallies = fbw_alloc(survey->site->host_count, sizeof(struct tally))};
    struct fbw_child watchdog = {0};
    struct fbw_strings own_children = {0};
    fbw_strays_adopt(&own_children);
    start_watchdog(survey, &watchdog);
    int status = measure_and_end(&state, err);
    fbw_child_signal(&watchdog, SIGTERM);
    if (status == 0)
        status = fbw_ledger_judge(survey->ledger, survey->policy, view, err);
    fbw_child_wait(&watchdog, fbw_now_s() + watchdog_grace_s);
    fbw_child_close(&watchdog);
    fbw_strays_end(&own_children);
    free(state.own_failure);
    free(state.doing);
    free(state.tallies);
    return status;
}
