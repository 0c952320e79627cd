#include "coordinator/upkeep/resume.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/query/component.h"
#include "coordinator/query/freshness.h"
#include "coordinator/upkeep/reason.h"

/* What Slurm remembers of the drain. The store may never have seen that finding, so its absence
 * there proves nothing: the node must also have been measured since. */
struct drained {
    const char *reason;
    enum fbw_code code;
    time_t at;
    bool for_port;
};

/* Names one that is critical, or a milder form of the one that drained the node; else NULL. */
static char *standing_finding(const struct fbw_roster_node *node, enum fbw_code code)
{
    for (size_t r = 0; r < node->record_count; r++)
        for (size_t i = 0; i < node->records[r]->finding_count; i++) {
            const struct fbw_finding *finding = node->records[r]->findings[i];
            enum fbw_verdict weight = fbw_finding_weight(finding);
            if (weight == FBW_CRITICAL || (weight != FBW_OK && finding->code == code))
                return fbw_format("%s still stands: %s", fbw_code_names[finding->code],
                                  finding->summary);
        }
    return NULL;
}

static bool is_waived(const struct fbw_node_report *record, const struct drained *drained)
{
    for (size_t i = 0; i < record->finding_count; i++) {
        const struct fbw_finding *finding = record->findings[i];
        bool is_same_part = finding->gpu_count == 0;
        FBW_EACH (index, finding->gpus, finding->gpu_count)
            is_same_part |= fbw_reason_concerns_gpu(drained->reason, *index);
        if (finding->code == drained->code && finding->waiver && is_same_part)
            return true;
    }
    return false;
}

static bool is_of_other_gpu(const struct fbw_resolution *resolution, const struct fbw_node *node,
                            const struct drained *drained)
{
    FBW_EACH (gpu, node->gpus, node->gpu_count)
        if (fbw_subject_is(&resolution->subject, fbw_subject_of_gpu(node->host, gpu)))
            return !fbw_reason_concerns_gpu(drained->reason, gpu->index);
    return false;
}

/* Wrong data outlives clean runs. Only an operator's word or a new card there ends it. */
static bool incident_has_ended(const struct fbw_member *member, const struct drained *drained)
{
    FBW_EACH (resolution, member->resolutions, member->resolution_count)
        if (resolution->code == drained->code && resolution->at >= drained->at &&
            !is_of_other_gpu(resolution, member->node, drained))
            return true;
    FBW_EACH (slot, member->past.slots, member->past.slot_count)
        FBW_EACH (gpu, member->node->gpus, member->node->gpu_count)
            if (slot->card_since >= drained->at &&
                fbw_same_text(slot->pci_bus_id, gpu->pci_bus_id) &&
                fbw_reason_concerns_gpu(drained->reason, gpu->index))
                return true;
    return false;
}

/* When the last of its GPUs got its newest undisturbed memory figure; 0 if one has none. */
static time_t loaded_at(const struct fbw_node_report *record)
{
    struct fbw_date_range of_all = {0};
    for (size_t g = 0; g < record->member->node->gpu_count; g++) {
        struct fbw_component gpu = fbw_component_of_gpu(record, &record->gpus[g]);
        struct fbw_date_range of_gpu = {0};
        FBW_EACH (result, gpu.results->items, gpu.results->count)
            if (gpu.usable && fbw_tests[result->test].family == FBW_FAMILY_MEMORY)
                fbw_date_range_add(&of_gpu, fbw_component_date(&gpu, result));
        if (!of_gpu.newest)
            return 0;
        fbw_date_range_add(&of_all, of_gpu.newest);
    }
    return of_all.oldest;
}

/* Any visit reads the ports' facts, and a finding on their traffic ends only by new traffic. */
static time_t visited_at(const struct fbw_node_report *record)
{
    const struct fbw_member *member = record->member;
    return member->visited_at ? member->visited_at : member->node->measured_at;
}

/* What the record lacks to show that the node is well again, for the caller; NULL if nothing. */
static char *lack_of(const struct fbw_node_report *record, const struct drained *drained,
                     time_t now, double max_age_s)
{
    if (record->member->node->source == FBW_SIMULATED)
        return fbw_strdup("its record is simulated");
    if (is_waived(record, drained))
        return NULL;
    for (size_t i = 0; i < record->finding_count && !drained->for_port; i++)
        if (fbw_finding_weight(record->findings[i]) == FBW_UNKNOWN)
            return fbw_format("%s: %s", fbw_code_names[record->findings[i]->code],
                              record->findings[i]->summary);
    time_t measured_at = drained->for_port ? visited_at(record) : loaded_at(record);
    if (drained->for_port && record->member->node->port_count == 0)
        measured_at = 0;
    /* A hook drains within the second in which it measured the fault. */
    if (!measured_at || measured_at <= drained->at)
        return fbw_format("its %s have not been measured since it was drained",
                          drained->for_port ? "ports" : "GPUs");
    if (difftime(now, measured_at) > max_age_s)
        return fbw_format("its measurement is stale at more than %s old",
                          fbw_format_age(max_age_s).text);
    if (drained->code == FBW_CODE_DATA_CORRUPTION && !incident_has_ended(record->member, drained))
        return fbw_strdup("it gave wrong data, and the store shows neither a new card in that "
                          "slot nor `fleetbw resolve`; if you have mended it, use scontrol");
    return NULL;
}

/* The same of a node, which one sound record clears. Otherwise its newest record is quoted. */
static char *lack_of_node(const struct fbw_roster_node *node, const struct drained *drained,
                          time_t now, double max_age_s)
{
    char *lack = fbw_strdup("the store has no record of it");
    time_t newest = 0;
    for (size_t i = 0; i < node->record_count && lack; i++) {
        char *of_record = lack_of(node->records[i], drained, now, max_age_s);
        if (!of_record || visited_at(node->records[i]) >= newest) {
            newest = visited_at(node->records[i]);
            fbw_set_text(&lack, of_record);
        }
        free(of_record);
    }
    return lack;
}

static void plan_resume(const struct fbw_roster_node *node, time_t now, double max_age_s,
                        struct fbw_node_changes *changes)
{
    const struct fbw_slurm_node *slurm = node->slurm;
    struct drained drained = {.reason = slurm->reason,
                              .code = fbw_reason_code(slurm->reason),
                              .at = slurm->reason_at,
                              .for_port = fbw_reason_is_about_port(slurm->reason)};
    char *obstacle = standing_finding(node, drained.code);
    if (!obstacle && (obstacle = lack_of_node(node, &drained, now, max_age_s)))
        fbw_strings_add(&changes->refused, slurm->host);
    if (!obstacle && !slurm->responds)
        obstacle = fbw_strdup("its slurmd does not respond");
    if (obstacle)
        fbw_node_changes_remark(changes, fbw_format("%s stays out: %s", slurm->host, obstacle));
    else
        fbw_strings_take(&changes->commands,
                         fbw_format("scontrol update nodename=%s state=resume", slurm->host));
    free(obstacle);
}

void fbw_plan_resumes(const struct fbw_roster *roster, double max_age_s,
                      struct fbw_node_changes *changes)
{
    FBW_EACH (node, roster->nodes, roster->count)
        if (fbw_reason_is_ours(node->slurm->reason))
            plan_resume(node, roster->now, max_age_s, changes);
}
