#include "coordinator/launch/intake.h"

#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/launch/retest.h"

struct fbw_tally {
    bool is_settled;  /* Its record is final, but for a retest. */
    bool has_partial; /* One is in the ledger, with `results_saved` results. */
    int results_saved;
    double share_done;
};

void fbw_intake_begin_pass(struct fbw_intake *intake, bool is_retest)
{
    if (!intake->tallies)
        intake->tallies = fbw_alloc(intake->site->host_count, sizeof *intake->tallies);
    for (size_t i = 0; i < intake->site->host_count; i++)
        intake->tallies[i].share_done = 0;
    intake->is_retest = is_retest;
    intake->hosts_done = 0;
    intake->shares_done = 0;
}

static struct fbw_tally *tally_of(const struct fbw_intake *intake, const struct fbw_host *host)
{
    return &intake->tallies[host - intake->site->hosts];
}

static void advance(struct fbw_intake *intake, const struct fbw_host *host, double share_done)
{
    struct fbw_tally *tally = tally_of(intake, host);
    intake->shares_done += share_done - tally->share_done;
    tally->share_done = share_done;
}

static void count_as_done(struct fbw_intake *intake, const struct fbw_host *host)
{
    advance(intake, host, 1);
    intake->hosts_done++;
    intake->hosts_settled += !tally_of(intake, host)->is_settled;
    tally_of(intake, host)->is_settled = true;
}

static int save(struct fbw_intake *intake, const struct fbw_host *host, struct fbw_node *record,
                struct fbw_error *err)
{
    bool has_mig = false; /* Slurm then counts slices and not cards. */
    for (size_t i = 0; i < record->gpu_count; i++)
        has_mig |= fbw_fact(&record->gpus[i].facts, FBW_FACT_MIG_ENABLED) > 0;
    bool lists_all = intake->plan->gpus.count == 0;
    if (host->gpus >= 0 && lists_all && !(has_mig && intake->site->reach == FBW_REACH_SLURM))
        fbw_set_fact(&record->facts, FBW_FACT_GPUS_EXPECTED, host->gpus);
    return fbw_ledger_save(intake->ledger, record, err);
}

/* Until its end a record stands as `unreached`, which is what it stays if we are killed. */
static int save_partial(struct fbw_intake *intake, const struct fbw_host *host,
                        struct fbw_message *message, struct fbw_error *err)
{
    struct fbw_tally *tally = tally_of(intake, host);
    if (tally->has_partial && message->done <= tally->results_saved)
        return 0; /* An earlier launch came further. */
    tally->has_partial = true;
    tally->results_saved = message->done;
    message->record->status = FBW_NODE_UNREACHED;
    fbw_set_text(&message->record->reason, "its measurement has not finished");
    return save(intake, host, message->record, err);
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

static int write_off(struct fbw_intake *intake, const struct fbw_host *host, bool is_to_blame,
                     const char *reason, struct fbw_error *err)
{
    const struct fbw_plan *plan = intake->plan;
    bool has_partial = tally_of(intake, host)->has_partial;
    struct fbw_node *record = NULL;
    if (has_partial && fbw_ledger_load(intake->ledger, host->name, &record, err) < 0)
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
    if (is_to_blame)
        lose_unmeasured_gpus(record);
    int status = save(intake, host, record, err);
    fbw_node_destroy(record);
    return status;
}

int fbw_intake_loss(struct fbw_intake *intake, const struct fbw_host *host, bool is_to_blame,
                    const char *reason, struct fbw_error *err)
{
    count_as_done(intake, host);
    if (intake->is_retest)
        return 0; /* The first reading stands. */
    intake->has_findings |= is_to_blame;
    if (!is_to_blame && !intake->own_failure)
        intake->own_failure = fbw_strdup(reason);
    return write_off(intake, host, is_to_blame, reason, err);
}

static int take_record(struct fbw_intake *intake, const struct fbw_host *host,
                       struct fbw_node *record, struct fbw_error *err)
{
    count_as_done(intake, host);
    intake->has_findings = true;
    if (!intake->is_retest)
        return save(intake, host, record, err);
    struct fbw_node *first;
    if (fbw_ledger_load(intake->ledger, host->name, &first, err) < 0)
        return -1;
    fbw_retest_merge(first, record);
    int status = save(intake, host, first, err);
    fbw_node_destroy(first);
    return status;
}

int fbw_intake_message(struct fbw_intake *intake, const struct fbw_host *host,
                       struct fbw_message *message, struct fbw_error *err)
{
    if (message->record) /* Records are ordered by this, and a node's own clock may be wrong. */
        message->record->measured_at = time(NULL);
    if (message->record && message->event == FBW_EVENT_RECORD)
        return take_record(intake, host, message->record, err);
    if (message->event == FBW_EVENT_ERROR)
        return fbw_intake_loss(intake, host, false,
                               message->text ? message->text : "the agent failed", err);
    if (message->total > 0)
        advance(intake, host, (double)message->done / message->total);
    fbw_set_text(&intake->doing, message->text);
    if (message->record && !intake->is_retest)
        return save_partial(intake, host, message, err);
    return 0;
}

int fbw_intake_cut_off(struct fbw_intake *intake, const char *reason, struct fbw_error *err)
{
    /* Readers take a host without a record for unreached, and Slurm leaves little time to write
     * thousands. But they cannot tell why a sweep's host has none. */
    bool all_need_records = !intake->ledger->store || intake->ledger->is_guest;
    for (size_t i = 0; i < intake->site->host_count; i++) {
        const struct fbw_tally *tally = &intake->tallies[i];
        if (!tally->is_settled && (tally->has_partial || all_need_records) &&
            write_off(intake, &intake->site->hosts[i], false, reason, err) < 0)
            return -1;
    }
    return 0;
}

void fbw_intake_clear(struct fbw_intake *intake)
{
    free(intake->tallies);
    free(intake->doing);
    free(intake->own_failure);
}
