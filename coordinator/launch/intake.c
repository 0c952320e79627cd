#include "coordinator/launch/intake.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/fold/fold.h"

struct fbw_host_intake {
    bool is_settled;          /* Its record is final, but for a retest. */
    bool has_record;          /* One is in the ledger, if only in part. */
    long launch;              /* That which the record last came from. */
    struct fbw_node *earlier; /* The fold of its attempts before that one, until that one ends. */
    double share_done;
};

void fbw_intake_begin_pass(struct fbw_intake *intake, bool is_retest)
{
    if (!intake->hosts)
        intake->hosts = fbw_alloc(intake->site->host_count, sizeof *intake->hosts);
    for (size_t i = 0; i < intake->site->host_count; i++)
        intake->hosts[i].share_done = 0;
    intake->is_retest = is_retest;
    intake->hosts_done = 0;
    intake->shares_done = 0;
}

static struct fbw_host_intake *state_of(const struct fbw_intake *intake,
                                        const struct fbw_host *host)
{
    return &intake->hosts[host - intake->site->hosts];
}

static void advance(struct fbw_intake *intake, const struct fbw_host *host, double share_done)
{
    struct fbw_host_intake *state = state_of(intake, host);
    intake->shares_done += share_done - state->share_done;
    state->share_done = share_done;
}

static void count_as_done(struct fbw_intake *intake, const struct fbw_host *host)
{
    advance(intake, host, 1);
    intake->hosts_done++;
    intake->hosts_settled += !state_of(intake, host)->is_settled;
    state_of(intake, host)->is_settled = true;
}

static void set_gpus_expected(const struct fbw_intake *intake, const struct fbw_host *host,
                              struct fbw_node *record)
{
    bool has_mig = false; /* Slurm then counts slices and not cards. */
    for (size_t i = 0; i < record->gpu_count; i++)
        has_mig |= fbw_fact(&record->gpus[i].facts, FBW_FACT_MIG_ENABLED) > 0;
    bool lists_all = intake->plan->gpus.count == 0;
    if (host->gpus >= 0 && lists_all && !(has_mig && intake->site->reach == FBW_REACH_SLURM))
        fbw_set_fact(&record->facts, FBW_FACT_GPUS_EXPECTED, host->gpus);
}

static void end_attempt(struct fbw_host_intake *state)
{
    fbw_node_destroy(state->earlier);
    state->earlier = NULL;
    state->launch = 0;
}

/* An attempt's record grows, so each form of it is folded over the earlier attempts anew. */
static int save_attempt(struct fbw_intake *intake, const struct fbw_host *host,
                        const struct fbw_message *message, struct fbw_error *err)
{
    struct fbw_host_intake *state = state_of(intake, host);
    struct fbw_node *record = message->record;
    if (state->launch != message->launch) {
        end_attempt(state);
        if (state->has_record &&
            fbw_ledger_load(intake->ledger, host->name, &state->earlier, err) < 0)
            return -1;
    }
    state->launch = message->launch;
    state->has_record = true;
    record->measured_at =
        time(NULL) + intake->ledger->clock_offset_s; /* Not by the node's clock. */
    set_gpus_expected(intake, host, record);
    fbw_set_fact(&record->facts, FBW_FACT_ATTEMPTS, 1);
    if (!state->earlier)
        return fbw_ledger_save(intake->ledger, record, err);

    const struct fbw_facts *before = &state->earlier->facts;
    /* A retest's choice of tests is not the run's. */
    fbw_set_fact_json(&record->facts, FBW_FACT_TESTS,
                      json_incref((json_t *)fbw_fact_json(before, FBW_FACT_TESTS)));
    struct fbw_node *folded = fbw_fold_records(state->earlier, record, FBW_REPEAT, intake->policy);
    fbw_set_fact(&folded->facts, FBW_FACT_ATTEMPTS,
                 fmax(fbw_fact(before, FBW_FACT_ATTEMPTS), 1) + 1);
    int status = fbw_ledger_save(intake->ledger, folded, err);
    fbw_node_destroy(folded);
    return status;
}

/* The node's loss is then their one explanation. */
static void lose_unmeasured_gpus(struct fbw_node *record)
{
    for (size_t i = 0; i < record->gpu_count; i++) {
        struct fbw_gpu *gpu = &record->gpus[i];
        if (gpu->status == FBW_STATUS_OK && gpu->results.count == 0) {
            gpu->status = FBW_STATUS_LOST;
            fbw_set_text(&gpu->reason, "its node was lost before it gave a result");
        }
    }
}

static int save_loss(struct fbw_intake *intake, const struct fbw_host *host, bool is_to_blame,
                     const char *reason, struct fbw_error *err)
{
    const struct fbw_plan *plan = intake->plan;
    bool has_partial = state_of(intake, host)->has_record;
    struct fbw_node *record = NULL;
    if (has_partial && fbw_ledger_load(intake->ledger, host->name, &record, err) < 0)
        return -1;
    if (!record) {
        record = fbw_node_create(host->name);
        record->source = plan->simulated_gpus > 0 ? FBW_SIMULATED : FBW_MEASURED;
        record->suite = plan->suite;
        record->measured_at = time(NULL) + intake->ledger->clock_offset_s;
    }
    enum fbw_node_status if_to_blame = has_partial ? FBW_NODE_PARTIAL : FBW_NODE_SILENT;
    record->status = is_to_blame ? if_to_blame : FBW_NODE_UNREACHED;
    fbw_set_text(&record->reason, reason);
    if (is_to_blame)
        lose_unmeasured_gpus(record);
    set_gpus_expected(intake, host, record);
    end_attempt(state_of(intake, host));
    int status = fbw_ledger_save(intake->ledger, record, err);
    fbw_node_destroy(record);
    return status;
}

int fbw_intake_loss(struct fbw_intake *intake, const struct fbw_host *host, bool is_to_blame,
                    const char *reason, struct fbw_error *err)
{
    count_as_done(intake, host);
    if (intake->is_retest && !is_to_blame)
        return 0; /* The first reading stands. */
    intake->has_findings |= is_to_blame;
    if (!is_to_blame && !intake->own_failure)
        intake->own_failure = fbw_strdup(reason);
    return save_loss(intake, host, is_to_blame, reason, err);
}

int fbw_intake_message(struct fbw_intake *intake, const struct fbw_host *host,
                       struct fbw_message *message, struct fbw_error *err)
{
    if (message->record && message->event == FBW_EVENT_RECORD) {
        count_as_done(intake, host);
        intake->has_findings = true;
        int status = save_attempt(intake, host, message, err);
        end_attempt(state_of(intake, host));
        return status;
    }
    if (message->event == FBW_EVENT_ERROR)
        return fbw_intake_loss(intake, host, false,
                               message->text ? message->text : "the agent failed", err);
    if (message->total > 0)
        advance(intake, host, (double)message->done / message->total);
    fbw_set_text(&intake->doing, message->text);
    if (!message->record)
        return 0;
    /* Until its end a record stands as `unreached`, which is what it stays if we are killed. */
    message->record->status = FBW_NODE_UNREACHED;
    fbw_set_text(&message->record->reason, "its measurement has not finished");
    return save_attempt(intake, host, message, err);
}

int fbw_intake_cut_off(struct fbw_intake *intake, const char *reason, struct fbw_error *err)
{
    /* Readers take a host without a record for unreached, and Slurm leaves little time to write
     * thousands. But they cannot tell why a sweep's host has none. */
    bool all_need_records = !intake->ledger->store || intake->ledger->is_guest;
    for (size_t i = 0; i < intake->site->host_count; i++) {
        const struct fbw_host_intake *state = &intake->hosts[i];
        if (!state->is_settled && (state->has_record || all_need_records) &&
            save_loss(intake, &intake->site->hosts[i], false, reason, err) < 0)
            return -1;
    }
    return 0;
}

void fbw_intake_clear(struct fbw_intake *intake)
{
    FBW_EACH (state, intake->hosts, intake->site->host_count)
        end_attempt(state);
    free(intake->hosts);
    free(intake->doing);
    free(intake->own_failure);
}
