#include "coordinator/launch/pass.h"

#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/launch/gather.h"
#include "coordinator/launch/retest.h"

/* A round is a launch that starts late, takes all its time and falls silent. */
enum { ROUNDS_TO_GATHER = 4, ROUNDS_TO_RETEST = 1 };

static double round_s(const struct fbw_plan *plan, int patience_s)
{
    return fbw_plan_timeout_s(plan) + 2 * patience_s;
}

double fbw_pass_limit_s(const struct fbw_plan *plan, int patience_s)
{
    return (ROUNDS_TO_GATHER + ROUNDS_TO_RETEST) * round_s(plan, patience_s);
}

static int take_message(const struct fbw_host *host, struct fbw_message *message, void *context,
                        struct fbw_error *err)
{
    return fbw_intake_message(&((struct fbw_pass *)context)->intake, host, message, err);
}

static int take_loss(const struct fbw_host *host, bool is_to_blame, const char *reason,
                     void *context, struct fbw_error *err)
{
    return fbw_intake_loss(&((struct fbw_pass *)context)->intake, host, is_to_blame, reason, err);
}

static int tick(void *context, struct fbw_error *err)
{
    struct fbw_pass *pass = context;
    const struct fbw_survey *survey = pass->survey;
    const struct fbw_intake *intake = &pass->intake;
    struct fbw_survey_progress progress = {
        .is_retest = intake->is_retest,
        .hosts_done = intake->hosts_done,
        .hosts = pass->host_count,
        .share_done = intake->shares_done / (double)pass->host_count,
        .doing = pass->network.doing ? pass->network.doing : intake->doing,
        .pass = survey->plan->pass,
        .passes = survey->length.passes,
        .time_left_s = pass->burn_in ? fbw_burn_in_time_left_s(pass->burn_in) : NAN};
    pass->was_cancelled = survey->on_progress(&progress, survey->context, err) < 0;
    if (pass->was_cancelled)
        return -1;
    enum fbw_run_phase phase = intake->is_retest ? FBW_RUN_RETEST : FBW_RUN_NODES;
    return fbw_ledger_beat(survey->ledger, intake->hosts_settled,
                           pass->network.doing ? FBW_RUN_NETWORK : phase, progress.share_done, err);
}

static void pass_note(const char *note, void *context)
{
    const struct fbw_survey *survey = ((struct fbw_pass *)context)->survey;
    survey->on_note(note, survey->context);
}

static struct fbw_network_survey network_survey(struct fbw_pass *pass, double deadline_s)
{
    const struct fbw_survey *survey = pass->survey;
    return (struct fbw_network_survey){.traffic = {.site = survey->site,
                                                   .plan = survey->plan,
                                                   .patience_s = survey->patience_s,
                                                   .deadline_s = deadline_s,
                                                   .on_tick = tick,
                                                   .on_note = pass_note,
                                                   .context = pass},
                                       .policy = survey->policy,
                                       .retest = survey->retest};
}

/* The agents go on with their load meanwhile. The usual rounds follow, so only a cancel is fatal.
 */
static int tick_beside_agents(void *context, struct fbw_error *err)
{
    struct fbw_pass *pass = context;
    const struct fbw_survey *survey = pass->survey;
    if (!pass->burn_in || pass->intake.is_retest ||
        !fbw_hot_network_is_due(&pass->hot, survey->site, survey->plan, pass->intake.doing))
        return tick(pass, err);
    pass->network =
        network_survey(pass, fbw_now_s() + fbw_plan_load_s(survey->plan) / 2 + survey->patience_s);
    int status = fbw_hot_network_measure(&pass->hot, &pass->network, survey->ledger, err);
    pass->network.doing = NULL;
    if (status == 0 || pass->was_cancelled || survey->ledger->has_failed)
        return status;
    fbw_error_prefix(err, "the network was not fully measured beside the load");
    pass_note(err->text, pass);
    return 0;
}

static int gather(struct fbw_pass *pass, const struct fbw_plan *plan, const struct fbw_host **hosts,
                  size_t count, bool is_retest, struct fbw_error *err)
{
    const struct fbw_survey *survey = pass->survey;
    fbw_intake_begin_pass(&pass->intake, is_retest);
    pass->host_count = count;
    int rounds = is_retest ? ROUNDS_TO_RETEST : ROUNDS_TO_GATHER;
    double allowed_s = rounds * round_s(survey->plan, survey->patience_s);
    struct fbw_gather gather = {.site = survey->site,
                                .plan = plan,
                                .hosts = hosts,
                                .host_count = count,
                                .patience_s = survey->patience_s,
                                .deadline_s = fbw_now_s() + allowed_s,
                                .listener = {take_message, tick_beside_agents, pass},
                                .on_loss = take_loss,
                                .on_note = pass_note};
    return fbw_gather(&gather, err);
}

static int measure_all(struct fbw_pass *pass, struct fbw_error *err)
{
    const struct fbw_site *site = pass->survey->site;
    const struct fbw_host **hosts = fbw_alloc(site->host_count, sizeof(void *));
    size_t count = 0;
    for (size_t i = 0; i < site->host_count; i++)
        if (!pass->burn_in || !fbw_burn_in_has_dropped(pass->burn_in, i))
            hosts[count++] = &site->hosts[i];
    int status = gather(pass, pass->survey->plan, hosts, count, false, err);
    free(hosts);
    if (status == 0 && !pass->intake.has_findings)
        return fbw_fail(err, "%s", pass->intake.own_failure);
    return status;
}

/* It may take what time the other passes leave. */
static int measure_network(struct fbw_pass *pass, struct fbw_error *err)
{
    const struct fbw_survey *survey = pass->survey;
    double retest_s = ROUNDS_TO_RETEST * round_s(survey->plan, survey->patience_s);
    pass->network = network_survey(pass, pass->deadline_s - retest_s);
    int status = fbw_survey_and_store_network(&pass->network, survey->ledger, err);
    pass->network.doing = NULL;
    return status < 0 && !survey->ledger->has_failed
               ? fbw_fail_in(err, "while measuring the network")
               : status;
}

static int measure_suspects(struct fbw_pass *pass, struct fbw_error *err)
{
    const struct fbw_survey *survey = pass->survey;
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
        pass->view = view;

    int status = count > 0 ? gather(pass, &plan, hosts, count, true, err) : 0;
    fbw_strings_clear(&plan.tests);
    free(hosts);
    return status < 0 && !survey->ledger->has_failed ? fbw_fail_in(err, "while retesting") : status;
}

int fbw_pass_measure(struct fbw_pass *pass, struct fbw_error *err)
{
    const struct fbw_survey *survey = pass->survey;
    pass->deadline_s = fbw_now_s() + fbw_pass_limit_s(survey->plan, survey->patience_s);
    pass->intake = (struct fbw_intake){.site = survey->site,
                                       .plan = survey->plan,
                                       .ledger = survey->ledger,
                                       .policy = survey->policy};
    int status = measure_all(pass, err) < 0 ? -1 : measure_network(pass, err);
    fbw_hot_network_apply(&pass->hot, survey->policy, survey->ledger);
    return status == 0 && survey->retest ? measure_suspects(pass, err) : status;
}

void fbw_pass_clear(struct fbw_pass *pass)
{
    fbw_intake_clear(&pass->intake);
    fbw_hot_network_clear(&pass->hot);
    fbw_view_destroy(pass->view);
}
