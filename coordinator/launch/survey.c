#include "coordinator/launch/survey.h"

#include <signal.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/launch/gather.h"
#include "coordinator/launch/intake.h"
#include "coordinator/launch/network.h"
#include "coordinator/launch/retest.h"
#include "coordinator/launch/strays.h"

/* A round is a launch that starts late, takes all its time and falls silent. */
enum { ROUNDS_TO_GATHER = 4, ROUNDS_TO_RETEST = 1 };
static const double watchdog_grace_s = 2;

struct state {
    const struct fbw_survey *survey;
    struct fbw_intake intake;
    size_t hosts_in_pass;
    double deadline_s; /* Of the whole survey. */
    struct fbw_network_survey network;
    bool was_cancelled;
    struct fbw_view *view; /* From the search for suspects, if that found none. */
};

static double round_s(const struct fbw_plan *plan, int patience_s)
{
    return fbw_plan_timeout_s(plan) + 2 * patience_s;
}

double fbw_survey_limit_s(const struct fbw_plan *plan, int patience_s)
{
    return (ROUNDS_TO_GATHER + ROUNDS_TO_RETEST) * round_s(plan, patience_s);
}

static int take_message(const struct fbw_host *host, struct fbw_message *message, void *context,
                        struct fbw_error *err)
{
    return fbw_intake_message(&((struct state *)context)->intake, host, message, err);
}

static int take_loss(const struct fbw_host *host, bool is_to_blame, const char *reason,
                     void *context, struct fbw_error *err)
{
    return fbw_intake_loss(&((struct state *)context)->intake, host, is_to_blame, reason, err);
}

static int tick(void *context, struct fbw_error *err)
{
    struct state *state = context;
    const struct fbw_survey *survey = state->survey;
    const struct fbw_intake *intake = &state->intake;
    struct fbw_survey_progress progress = {
        .is_retest = intake->is_retest,
        .hosts_done = intake->hosts_done,
        .hosts = state->hosts_in_pass,
        .share_done = intake->shares_done / (double)state->hosts_in_pass,
        .doing = state->network.doing ? state->network.doing : intake->doing};
    state->was_cancelled = survey->on_progress(&progress, survey->context, err) < 0;
    if (state->was_cancelled)
        return -1;
    enum fbw_run_phase phase = intake->is_retest ? FBW_RUN_RETEST : FBW_RUN_NODES;
    return fbw_ledger_beat(survey->ledger, intake->hosts_settled,
                           state->network.doing ? FBW_RUN_NETWORK : phase, progress.share_done,
                           err);
}

static void pass_note(const char *note, void *context)
{
    const struct fbw_survey *survey = ((struct state *)context)->survey;
    survey->on_note(note, survey->context);
}

static int gather(struct state *state, const struct fbw_plan *plan, const struct fbw_host **hosts,
                  size_t count, bool is_retest, struct fbw_error *err)
{
    const struct fbw_survey *survey = state->survey;
    fbw_intake_begin_pass(&state->intake, is_retest);
    state->hosts_in_pass = count;
    int rounds = is_retest ? ROUNDS_TO_RETEST : ROUNDS_TO_GATHER;
    double allowed_s = rounds * round_s(survey->plan, survey->patience_s);
    struct fbw_gather gather = {.site = survey->site,
                                .plan = plan,
                                .hosts = hosts,
                                .host_count = count,
                                .patience_s = survey->patience_s,
                                .deadline_s = fbw_now_s() + allowed_s,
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
    int status = gather(state, state->survey->plan, hosts, site->host_count, false, err);
    free(hosts);
    if (status == 0 && !state->intake.has_findings)
        return fbw_fail(err, "%s", state->intake.own_failure);
    return status;
}

/* It may take what time the other passes leave. */
static int measure_network(struct state *state, struct fbw_error *err)
{
    const struct fbw_survey *survey = state->survey;
    double retest_s = ROUNDS_TO_RETEST * round_s(survey->plan, survey->patience_s);
    state->network =
        (struct fbw_network_survey){.traffic = {.site = survey->site,
                                                .plan = survey->plan,
                                                .patience_s = survey->patience_s,
                                                .deadline_s = state->deadline_s - retest_s,
                                                .on_tick = tick,
                                                .on_note = pass_note,
                                                .context = state},
                                    .policy = survey->policy,
                                    .retest = survey->retest};
    int status = fbw_survey_and_store_network(&state->network, survey->ledger, err);
    state->network.doing = NULL;
    return status < 0 && !survey->ledger->has_failed
               ? fbw_fail_in(err, "while measuring the network")
               : status;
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
    if (count > 0)
        fbw_view_destroy(view);
    else
        state->view = view;

    int status = count > 0 ? gather(state, &plan, hosts, count, true, err) : 0;
    fbw_strings_clear(&plan.tests);
    free(hosts);
    return status < 0 && !survey->ledger->has_failed ? fbw_fail_in(err, "while retesting") : status;
}

static int measure_and_end(struct state *state, struct fbw_error *err)
{
    const struct fbw_survey *survey = state->survey;
    if (measure_all(state, err) == 0 && measure_network(state, err) == 0 &&
        (!survey->retest || measure_suspects(state, err) == 0))
        return fbw_ledger_end(survey->ledger, state->intake.hosts_settled, NULL, err);
    bool has_report =
        !survey->ledger->has_failed && (state->intake.has_findings || state->was_cancelled);
    struct fbw_error cause = *err;
    int status = fbw_intake_cut_off(&state->intake, cause.text, err);
    if (fbw_ledger_end(survey->ledger, state->intake.hosts_settled, cause.text, err) < 0)
        status = -1;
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

/* An srun that is ended while it launches can leave its step running, so first hear from the step.
 */
static void stop_watchdog(struct fbw_child *watchdog, double start_deadline_s)
{
    bool is_starting = watchdog->pid > 0;
    while (is_starting && fbw_now_s() < start_deadline_s) {
        is_starting = fbw_child_read(watchdog, start_deadline_s);
        for (const char *line; (line = fbw_child_line(watchdog));)
            is_starting &= !fbw_same_text(line, FBW_WATCHING);
    }
    fbw_child_signal(watchdog, SIGTERM);
}

int fbw_survey(const struct fbw_survey *survey, struct fbw_view **view, struct fbw_error *err)
{
    struct state state = {.survey = survey,
                          .deadline_s =
                              fbw_now_s() + fbw_survey_limit_s(survey->plan, survey->patience_s),
                          .intake = {.site = survey->site,
                                     .plan = survey->plan,
                                     .ledger = survey->ledger,
                                     .policy = survey->policy}};
    struct fbw_child watchdog = {0};
    struct fbw_strings own_children = {0};
    fbw_strays_adopt(&own_children);
    start_watchdog(survey, &watchdog);
    double watching_by_s = fbw_now_s() + survey->patience_s;
    int status = measure_and_end(&state, err);
    stop_watchdog(&watchdog, state.was_cancelled ? 0 : watching_by_s);
    if (status == 0 && state.view)
        fbw_ledger_update_view(survey->ledger, survey->policy, state.view);
    else if (status == 0)
        status = fbw_ledger_judge(survey->ledger, survey->policy, &state.view, err);
    *view = state.view;
    fbw_child_wait(&watchdog, fbw_now_s() + watchdog_grace_s);
    fbw_child_close(&watchdog);
    fbw_strays_end(&own_children);
    fbw_intake_clear(&state.intake);
    return status;
}
