#include "coordinator/launch/survey.h"

#include <signal.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/hostlist.h"
#include "coordinator/launch/command.h"
#include "coordinator/launch/pass.h"
#include "coordinator/launch/strays.h"

static const double watchdog_grace_s = 2;
static const double same_note_every_s = 60;

struct state {
    struct fbw_survey survey; /* The caller's, with our own plan. */
    struct fbw_plan plan;     /* Borrows all but the pass's number. */
    struct fbw_pass pass;
    struct fbw_burn_in burn_in;
    struct fbw_child watchdog;
    struct fbw_strings own_children;
    char *noted_outcome;
    double noted_s;
    size_t dropped_count;
};

/* Fails with the cause for which the pass was cut short, unless the ledger fails after that. */
static int measure_pass(struct state *state, struct fbw_error *err)
{
    if (fbw_pass_measure(&state->pass, err) == 0)
        return 0;
    struct fbw_error cause = *err;
    fbw_intake_cut_off(&state->pass.intake, cause.text, err);
    return -1;
}

static void note(const struct state *state, char *text)
{
    state->survey.on_note(text, state->survey.context);
    free(text);
}

/* A job's output gets every change of outcome, and otherwise a line a minute at most. */
static void note_pass(struct state *state, const char *outcome)
{
    const struct fbw_burn_in *burn_in = &state->burn_in;
    if (fbw_same_text(outcome, state->noted_outcome) &&
        fbw_now_s() - state->noted_s < same_note_every_s)
        return;
    fbw_set_text(&state->noted_outcome, outcome);
    state->noted_s = fbw_now_s();
    char *place =
        fbw_describe_pass(burn_in->pass, burn_in->length.passes, fbw_burn_in_time_left_s(burn_in));
    note(state, fbw_format("%s: %s", place, outcome));
    free(place);
}

/* Fails if no host is left. */
static int note_dropped(struct state *state, struct fbw_error *err)
{
    const struct fbw_site *site = state->survey.site;
    struct fbw_strings dropped = {0};
    for (size_t i = 0; i < site->host_count; i++)
        if (fbw_burn_in_has_dropped(&state->burn_in, i))
            fbw_strings_add(&dropped, site->hosts[i].name);
    char *hosts = fbw_hostlist_fold(&dropped);
    if (dropped.count > state->dropped_count && dropped.count < site->host_count)
        note(state,
             fbw_format("going on without %.200s, after two passes without an answer", hosts));
    state->dropped_count = dropped.count;
    free(hosts);
    fbw_strings_clear(&dropped);
    if (state->dropped_count == site->host_count)
        return fbw_fail(err, "no node has answered for two passes");
    return 0;
}

static int burn_one_pass(struct state *state, struct fbw_error *err)
{
    struct fbw_pass *pass = &state->pass;
    if (note_dropped(state, err) < 0)
        return -1;
    fbw_pass_clear(pass);
    *pass = (struct fbw_pass){.survey = &state->survey, .burn_in = &state->burn_in};
    int status = fbw_burn_in_begin_pass(&state->burn_in, err);
    state->plan.pass = state->burn_in.pass;
    if (status == 0)
        status = measure_pass(state, err);
    fbw_strays_kill(&state->own_children, state->watchdog.pid);

    char *outcome = NULL;
    if (!pass->view) /* In memory, which cannot fail. */
        fbw_ledger_judge(state->survey.ledger, state->survey.policy, &pass->view, err);
    if (fbw_burn_in_end_pass(&state->burn_in, &pass->view->report, status == 0, &outcome, err) < 0)
        status = -1;
    if (status == 0)
        note_pass(state, outcome);
    free(outcome);
    fbw_view_destroy(pass->view);
    pass->view = NULL;
    return status;
}

static int burn_in(struct state *state, struct fbw_error *err)
{
    const struct fbw_survey *survey = &state->survey;
    state->burn_in = (struct fbw_burn_in){.length = survey->length,
                                          .site = survey->site,
                                          .plan = survey->plan,
                                          .policy = survey->policy,
                                          .ledger = survey->ledger};
    int status;
    do
        status = burn_one_pass(state, err);
    while (status == 0 && !fbw_burn_in_is_over(&state->burn_in));
    return status;
}

static int measure_and_end(struct state *state, struct fbw_error *err)
{
    struct fbw_ledger *ledger = state->survey.ledger;
    const struct fbw_pass *pass = &state->pass;
    if ((fbw_is_burn_in(state->survey.length) ? burn_in(state, err) : measure_pass(state, err)) ==
        0)
        return fbw_ledger_end(ledger, pass->intake.hosts_settled + state->dropped_count, NULL, err);
    bool has_report = !ledger->has_failed && (pass->intake.has_findings || pass->was_cancelled ||
                                              state->burn_in.passes_done > 0);
    struct fbw_error cause = *err;
    int status = fbw_ledger_end(ledger, pass->intake.hosts_settled, cause.text, err);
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
    struct state state = {.survey = *survey, .plan = *survey->plan};
    state.survey.plan = &state.plan;
    state.pass.survey = &state.survey;
    fbw_strays_adopt(&state.own_children);
    start_watchdog(survey, &state.watchdog);
    double watching_by_s = fbw_now_s() + survey->patience_s;
    int status = measure_and_end(&state, err);
    stop_watchdog(&state.watchdog, state.pass.was_cancelled ? 0 : watching_by_s);
    *view = state.pass.view;
    state.pass.view = NULL;
    if (status == 0 && *view)
        fbw_ledger_update_view(survey->ledger, survey->policy, *view);
    else if (status == 0)
        status = fbw_ledger_judge(survey->ledger, survey->policy, view, err);
    fbw_child_wait(&state.watchdog, fbw_now_s() + watchdog_grace_s);
    fbw_child_close(&state.watchdog);
    fbw_strays_end(&state.own_children);
    fbw_pass_clear(&state.pass);
    fbw_burn_in_clear(&state.burn_in);
    free(state.noted_outcome);
    return status;
}
