/* Rules on pairs of ports that neither end accounts for. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/judge/context.h"
#include "coordinator/judge/network/fabric_rules.h"
#include "coordinator/judge/network/rail_cohorts.h"

static const char *const from_memory[FBW_MEMORY_COUNT] = {"", " from GPU memory"};

/* The last failure on a rail where no transfer from that memory came through, else NULL. */
static const struct fbw_transfer *find_failure_of_all(const struct fbw_cohorts *cohorts,
                                                      const struct fbw_rail *rail,
                                                      enum fbw_memory memory)
{
    const struct fbw_transfer *failure = NULL;
    for (size_t at = 0; at < rail->count; at++) {
        const struct fbw_port *port = rail->ports[at].port;
        FBW_EACH (transfer, port->transfers, port->transfer_count) {
            if (transfer->memory == memory && transfer->status == FBW_STATUS_OK)
                return NULL;
            if (transfer->memory == memory && fbw_transfer_has_failed(transfer) &&
                !fbw_port_in_rail(cohorts, rail, at)->is_at_fault[memory])
                failure = transfer;
        }
    }
    return failure;
}

static bool raise_if_rail_is_dead(struct fbw_network_context *context, const struct fbw_rail *rail,
                                  enum fbw_memory memory)
{
    const struct fbw_transfer *failure =
        rail->count > 2 ? find_failure_of_all(context->cohorts, rail, memory) : NULL;
    if (!failure)
        return false;
    struct fbw_network_candidate candidate =
        fbw_candidate_for_rail(FBW_CODE_PATH_SLOW, rail, memory);
    candidate.summary =
        fbw_format("Nothing came through%s between any two nodes of the rail", from_memory[memory]);
    candidate.action =
        memory == FBW_HOST_MEMORY
            ? "Check the rail's switches, its addresses and routes, and the firewall."
            : "Run it again with NCCL_DEBUG=INFO, and check ACS and the IOMMU.";
    candidate.loss_percent = 100;
    candidate.evidence = json_object();
    fbw_json_put(candidate.evidence, "reason", fbw_json_text(failure->reason));
    fbw_add_network_finding(context, candidate);
    return true;
}

static bool has_end_at_fault(const struct fbw_cohorts *cohorts, const struct fbw_rail *rail,
                             const struct fbw_path_verdict *path)
{
    enum fbw_memory memory = path->transfer->memory;
    return fbw_port_in_rail(cohorts, rail, path->port)->is_at_fault[memory] ||
           (path->partner != SIZE_MAX &&
            fbw_port_in_rail(cohorts, rail, path->partner)->is_at_fault[memory]);
}

static void raise_path(struct fbw_network_context *context, const struct fbw_judged_rail *rail,
                       const struct fbw_path_verdict *path)
{
    const struct fbw_transfer *transfer = path->transfer;
    const char *host = rail->rail->ports[path->port].node->host;
    struct fbw_network_candidate candidate = fbw_candidate_for_path(rail->rail, path);
    candidate.rail = rail->rail->name;
    if (path->fault == FBW_PATH_IS_CORRUPT) {
        candidate.summary = fbw_format("%s came through wrong between %.80s and %.80s%s, "
                                       "and neither is shown to be at fault",
                                       fbw_count(transfer->mismatches, "word").text, host,
                                       transfer->partner, from_memory[transfer->memory]);
        fbw_add_network_finding(context, candidate);
        return;
    }
    candidate.code = FBW_CODE_PATH_SLOW;
    candidate.tests = "net.*";
    if (path->fault == FBW_PATH_IS_DEAD) {
        candidate.summary = fbw_format("Nothing comes through between %.80s and %.80s%s", host,
                                       transfer->partner, from_memory[transfer->memory]);
        candidate.loss_percent = 100;
    } else {
        bool is_outward =
            !(transfer->figures.receive < transfer->figures.send) && !isnan(transfer->figures.send);
        double rate = is_outward ? transfer->figures.send : transfer->figures.receive;
        double healthy = rail->blame[transfer->memory].reference.send;
        fbw_set_network_loss(&candidate, rate, healthy, "rail");
        candidate.summary =
            fbw_format("The path from %.80s to %.80s is slow%s, even alone: it gives %.*f GB/s, "
                       "%.0f%% under the %.*f GB/s of its rail",
                       is_outward ? host : transfer->partner, is_outward ? transfer->partner : host,
                       from_memory[transfer->memory], fbw_decimals_for(healthy), rate,
                       candidate.loss_percent, fbw_decimals_for(healthy), healthy);
    }
    if (isnan(transfer->partner_best.send)) {
        candidate.action =
            "It may be either port. Measure each with two other nodes, or check both cables.";
        candidate.tests = NULL;
    }
    fbw_add_network_finding(context, candidate);
}

static bool lacks_good_neighbours(const struct fbw_rail_blame *blame, size_t at)
{
    if (blame->leaves.of_port[at] == SIZE_MAX)
        return false;
    const struct fbw_leaf *leaf = &blame->leaves.items[blame->leaves.of_port[at]];
    FBW_EACH (other, leaf->ports, leaf->port_count)
        if (blame->ports[*other].is_good)
            return false;
    return !leaf->is_slow;
}

/* Where most of a small rail or all of a leaf is slow, too few ports are good to show which are to
 * blame. */
static void raise_if_none_can_be_blamed(struct fbw_network_context *context,
                                        const struct fbw_judged_rail *rail)
{
    const struct fbw_rail_blame *blame = &rail->blame[FBW_HOST_MEMORY];
    double partners_min = context->cohorts->policy->thresholds.blame_min_partners;
    struct fbw_network_candidate candidate = {
        .code = FBW_CODE_PATH_SLOW, .severity = FBW_WARNING, .rail = rail->rail->name};
    double good = 0, slowest = INFINITY;
    FBW_EACH (port, blame->ports, rail->rail->count)
        good += port->is_good;
    for (size_t at = 0; !blame->is_processor_bound && at < rail->rail->count; at++) {
        const struct fbw_port_verdict *port = &blame->ports[at];
        double rate = fmin(port->best.send, port->best.receive);
        if (rate < blame->floor && (double)port->partners >= partners_min &&
            (good < partners_min || lacks_good_neighbours(blame, at)) &&
            !fbw_port_in_rail(context->cohorts, rail->rail, at)->is_at_fault[FBW_HOST_MEMORY]) {
            fbw_network_candidate_add(&candidate, rail->rail, at, FBW_HOST_MEMORY);
            slowest = fmin(slowest, rate);
        }
    }
    /* One such port alone has met only partners that have findings of their own. */
    if (candidate.nodes.count < 2) {
        free(candidate.nodes.items);
        return;
    }
    fbw_set_network_loss(&candidate, slowest, blame->reference.send, "rail");
    candidate.summary = fbw_format("These ports are up to %.0f%% slow with every partner, and too "
                                   "few are good to show which are to blame",
                                   candidate.loss_percent);
    candidate.action = "Measure them again with two more nodes, or check their cables.";
    fbw_add_network_finding(context, candidate);
}

void fbw_judge_paths(struct fbw_network_context *context, const struct fbw_judged_rail *rail,
                     enum fbw_memory memory)
{
    if (memory == FBW_HOST_MEMORY)
        raise_if_none_can_be_blamed(context, rail);
    bool is_dead = raise_if_rail_is_dead(context, rail->rail, memory);
    FBW_EACH (path, rail->blame[memory].paths, rail->blame[memory].path_count)
        if (path->fault == FBW_PATH_IS_CORRUPT ||
            (path->is_confirmed && !is_dead &&
             !has_end_at_fault(context->cohorts, rail->rail, path)))
            raise_path(context, rail, path);
}
