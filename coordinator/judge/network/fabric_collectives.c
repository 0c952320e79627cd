/* Rules on all-reduces across nodes that went wrong with no one node to blame. */
#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/judge/context.h"
#include "coordinator/judge/network/fabric_rules.h"

/* Whether the findings about a host, or about its switches and paths, account for the symptom. */
static bool explains(const struct fbw_cohorts *cohorts, const char *host, enum fbw_symptom symptom)
{
    const struct fbw_judged_node *judged = host ? fbw_cohorts_node(cohorts, host) : NULL;
    return judged && judged->explains & symptom;
}

static void raise_pairs(struct fbw_network_context *context, const struct fbw_judged_groups *groups)
{
    FBW_EACH (path, groups->blame.paths, groups->blame.path_count) {
        const struct fbw_transfer *group = path->transfer;
        const char *host = groups->rail.ports[path->port].node->host;
        enum fbw_symptom symptom =
            path->fault == FBW_PATH_IS_CORRUPT ? FBW_WRONG_SUMS : FBW_SLOW_ALL_REDUCE;
        if (path->fault == FBW_PATH_IS_DEAD || !path->is_confirmed ||
            explains(context->cohorts, host, symptom) ||
            explains(context->cohorts, group->partner, symptom))
            continue;
        struct fbw_network_candidate candidate = fbw_candidate_for_path(&groups->rail, path);
        if (path->fault == FBW_PATH_IS_CORRUPT) {
            candidate.summary =
                fbw_format("%s came out wrong in an all-reduce of %.80s "
                           "and %.80s, and neither is shown to be at fault",
                           fbw_count(group->mismatches, "sum").text, host, group->partner);
        } else {
            double healthy = groups->blame.reference.send;
            candidate.code = FBW_CODE_COLLECTIVE_SLOW;
            candidate.tests = "nccl.*";
            fbw_set_network_loss(&candidate, group->figures.send, healthy, "other_groups");
            candidate.summary =
                fbw_format("The all-reduce of %.80s and %.80s is slow, even alone: it gives %.*f "
                           "GB/s, %.0f%% under the %.*f GB/s of other groups",
                           host, group->partner, fbw_decimals_for(healthy), group->figures.send,
                           candidate.loss_percent, fbw_decimals_for(healthy), healthy);
        }
        fbw_add_network_finding(context, candidate);
    }
}

static bool shows(const struct fbw_collective *collective, enum fbw_symptom symptom)
{
    return symptom == FBW_WRONG_SUMS ? collective->mismatches > 0
                                     : fbw_collective_has_failed(collective);
}

/* Gathers the nodes with such an all-reduce, and gives one of them. One over all nodes is explained
 * by a fault of any node that took part, and a group's by a fault of either of its two. */
static const struct fbw_collective *gather(const struct fbw_cohorts *cohorts, enum fbw_scope scope,
                                           enum fbw_symptom symptom,
                                           struct fbw_network_candidate *candidate)
{
    const struct fbw_collective *example = NULL;
    bool is_explained = false;
    for (size_t at = 0; at < cohorts->node_count; at++) {
        const struct fbw_node *node = cohorts->nodes[at].node;
        const struct fbw_collective *found = NULL;
        FBW_EACH (collective, node->collectives,
                  cohorts->nodes[at].member->peer_only ? 0 : node->collective_count) {
            if (collective->scope != scope)
                continue;
            is_explained |= scope == FBW_SCOPE_FLEET && cohorts->nodes[at].explains & symptom;
            if (shows(collective, symptom) && !(cohorts->nodes[at].explains & symptom) &&
                !explains(cohorts, collective->partner, symptom))
                found = collective;
        }
        if (!found)
            continue;
        time_t measured_at = found->measured_at ? found->measured_at : node->measured_at;
        *FBW_APPEND(candidate->nodes.items, candidate->nodes.count) = at;
        candidate->measured_at =
            measured_at > candidate->measured_at ? measured_at : candidate->measured_at;
        /* The node whose rank failed says more than those that then waited for it. */
        example = example && example->status == FBW_STATUS_FAILED ? example : found;
    }
    return is_explained ? NULL : example;
}

static void raise_if_shown(struct fbw_network_context *context, enum fbw_scope scope,
                           enum fbw_symptom symptom)
{
    struct fbw_network_candidate candidate = {.code = FBW_CODE_COLLECTIVE_FAILED,
                                              .severity = FBW_CRITICAL};
    const struct fbw_collective *example = gather(context->cohorts, scope, symptom, &candidate);
    if (!example) {
        free(candidate.nodes.items);
        return;
    }
    candidate.evidence = json_pack("{ssss}", "test", fbw_tests[FBW_NCCL_FLEET].name, "scope",
                                   fbw_scope_names[scope]);
    fbw_json_put(candidate.evidence, "reason", fbw_json_text(example->reason));
    if (symptom == FBW_WRONG_SUMS) {
        candidate.code = FBW_CODE_DATA_CORRUPTION;
        candidate.summary = fbw_format(
            "Sums came out wrong in the all-reduce over %d nodes, and in no group of two",
            example->nodes);
        candidate.action = "Distrust recent jobs of these nodes. Run --tests 'nccl.*' on each half "
                           "of them to find the part, and end this with fleetbw resolve.";
        fbw_json_put(candidate.evidence, "mismatches", fbw_json_number(example->mismatches));
    } else {
        candidate.tests = "nccl.*";
        candidate.summary =
            fbw_format("%s %s, and no one node is to blame%s%.400s",
                       scope == FBW_SCOPE_FLEET ? "The all-reduce over all nodes"
                                                : "An all-reduce of two nodes",
                       example->status == FBW_STATUS_FAILED ? "failed" : "hung",
                       example->reason ? ": " : "", example->reason ? example->reason : "");
    }
    fbw_add_network_finding(context, candidate);
}

void fbw_judge_shared_all_reduces(struct fbw_network_context *context)
{
    const struct fbw_judged_network *network = &context->cohorts->network;
    FBW_EACH (groups, network->groups, network->group_count)
        raise_pairs(context, groups);
    raise_if_shown(context, FBW_SCOPE_GROUP, FBW_FAILED_ALL_REDUCE);
    raise_if_shown(context, FBW_SCOPE_FLEET, FBW_FAILED_ALL_REDUCE);
    raise_if_shown(context, FBW_SCOPE_FLEET, FBW_WRONG_SUMS);
}
