#include "coordinator/upkeep/drain.h"

#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/query/drain.h"
#include "coordinator/upkeep/reason.h"

static char *drain_command(const char *host, const struct fbw_finding *finding)
{
    char *reason = fbw_reason_for(finding);
    char *quoted = fbw_shell_quote(reason);
    char *command = fbw_format("scontrol update nodename=%s state=drain reason=%s", host, quoted);
    free(quoted);
    free(reason);
    return command;
}

/* Whether it gives the node a command. */
static bool plan_drain(const struct fbw_roster_node *node, time_t not_before,
                       struct fbw_node_changes *changes)
{
    const struct fbw_slurm_node *slurm = node->slurm;
    const struct fbw_finding *cause = NULL;
    bool is_critical = false;
    for (size_t i = 0; i < node->record_count && !cause; i++) {
        is_critical |= node->records[i]->verdict == FBW_CRITICAL;
        cause = fbw_drain_cause(node->records[i], not_before);
    }
    if (!is_critical)
        return false;
    /* If the store missed the wrong data, that reason is its only trace. */
    if (slurm->reason && (!fbw_reason_is_ours(slurm->reason) ||
                          fbw_reason_code(slurm->reason) == FBW_CODE_DATA_CORRUPTION)) {
        fbw_node_changes_remark(
            changes, fbw_format("%s is already out for: %s", slurm->host, slurm->reason));
        return false;
    }
    if (cause)
        fbw_strings_take(&changes->commands, drain_command(slurm->host, cause));
    else if (!slurm->reason)
        fbw_strings_add(&changes->refused, slurm->host);
    return cause;
}

static void tell_of_strangers(const struct fbw_roster *roster, struct fbw_node_changes *changes)
{
    FBW_EACH (stranger, roster->strangers, roster->stranger_count) {
        const char *host = stranger->record->member->node->host;
        if (stranger->record->verdict != FBW_CRITICAL)
            continue;
        fbw_node_changes_remark(
            changes, fbw_format("%s is critical, but %s", host,
                                stranger->is_ambiguous
                                    ? "its name does not settle which node of Slurm's it is"
                                    : "Slurm has no such node"));
        if (stranger->is_ambiguous)
            fbw_strings_add(&changes->refused, host);
    }
}

int fbw_plan_drains(const struct fbw_roster *roster, const struct fbw_drain_limits *limits,
                    struct fbw_node_changes *changes, struct fbw_error *err)
{
    /* Nodes that we drained before count too, so that repeated calls cannot empty the fleet. */
    size_t live = 0, out = 0, newly_out = 0;
    FBW_EACH (node, roster->nodes, roster->count) {
        bool was_drained = fbw_reason_is_ours(node->slurm->reason);
        bool is_named = plan_drain(node, roster->now - (time_t)limits->max_age_s, changes);
        out += is_named || was_drained;
        newly_out += is_named && !was_drained;
        live += was_drained || (node->record_count > 0 && !node->slurm->reason);
    }
    tell_of_strangers(roster, changes);
    if (newly_out == 0 || out <= fbw_drain_limit(live, limits->max_percent))
        return 0;
    fbw_node_changes_clear(changes);
    return fbw_fail(err,
                    "%zu of %zu nodes are critical or drained by fleetbw, more than %ld%%; look "
                    "for a common cause, resume the repaired ones, or raise --max-percent",
                    out, live, limits->max_percent);
}
