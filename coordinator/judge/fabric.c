#include "coordinator/judge/fabric.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/judge/fabric_collectives.h"
#include "coordinator/judge/gpudirect.h"
#include "coordinator/judge/margin.h"
#include "coordinator/judge/network_findings.h"
#include "coordinator/judge/rail_cohorts.h"
#include "coordinator/judge/rates.h"

static const char *const from_memory[FBW_MEMORY_COUNT] = {"", " from GPU memory"};

void fbw_note_network_causes(const struct fbw_node_context *context, struct fbw_judged_node *judged)
{
    FBW_EACH (candidate, context->candidates, context->candidate_count) {
        judged->has_fault |= candidate->severity >= FBW_WARNING;
        if (candidate->severity != FBW_NOTE)
            judged->explains |= candidate->explains | (candidate->symptom & FBW_ANY_ALL_REDUCE);
    }
    FBW_EACH (port, judged->ports, judged->node->port_count) {
        const char *name = port->port->name;
        FBW_EACH (candidate, context->candidates, context->candidate_count)
            port->is_at_fault[FBW_HOST_MEMORY] |= fbw_same_text(candidate->port, name) &&
                                                  candidate->code != FBW_CODE_GPUDIRECT_OFF &&
                                                  fbw_code_is_about_network(candidate->code);
        port->is_at_fault[FBW_GPU_MEMORY] =
            port->is_at_fault[FBW_HOST_MEMORY] || fbw_nearest_gpu_is_at_fault(context, port) ||
            fbw_find_port_candidate(context, FBW_CODE_GPUDIRECT_OFF, name);
    }
}

static void add_port(struct fbw_network_candidate *candidate, const struct fbw_rail *rail,
                     size_t at, enum fbw_memory memory)
{
    const struct fbw_rail_port *member = &rail->ports[at];
    time_t measured_at = fbw_transfers_at(member->node, member->port, memory);
    *FBW_APPEND(candidate->nodes.items, candidate->nodes.count) = member->node_at;
    if (measured_at > candidate->measured_at)
        candidate->measured_at = measured_at;
}

/* Those that have a transfer from that memory. */
static struct fbw_network_candidate
about_whole_rail(enum fbw_code code, const struct fbw_rail *rail, enum fbw_memory memory)
{
    struct fbw_network_candidate candidate = {
        .code = code, .severity = FBW_WARNING, .rail = rail->name, .tests = "net.*"};
    for (size_t at = 0; at < rail->count; at++)
        if (fbw_transfers_at(rail->ports[at].node, rail->ports[at].port, memory))
            add_port(&candidate, rail, at, memory);
    return candidate;
}

static void raise_slow_leaves(struct fbw_network_context *context,
                              const struct fbw_judged_rail *rail)
{
    const struct fbw_leaves *leaves = &rail->blame[FBW_HOST_MEMORY].leaves;
    FBW_EACH (leaf, leaves->items, leaves->count) {
        if (!leaf->is_slow)
            continue;
        struct fbw_network_candidate candidate = {.code = FBW_CODE_SWITCH_SLOW,
                                                  .severity = FBW_WARNING,
                                                  .rail = rail->rail->name,
                                                  .leaf = leaf->name};
        FBW_EACH (at, leaf->ports, leaf->port_count)
            add_port(&candidate, rail->rail, *at, FBW_HOST_MEMORY);
        fbw_set_network_loss(&candidate, leaf->throughput, leaves->throughput, "other_leaves");
        int decimals = fbw_decimals_for(leaves->throughput);
        candidate.summary =
            leaf->throughput > 0
                ? fbw_format("The switch's nodes are fast with each other and slow outward: it "
                             "carries %.*f GB/s, %.0f%% under the %.*f GB/s of other leaves",
                             decimals, leaf->throughput, candidate.loss_percent, decimals,
                             leaves->throughput)
                : fbw_strdup("The switch's nodes reach each other, and no node of another leaf");
        fbw_add_network_finding(context, candidate);
    }
}

/* A like rail whose leaves carry more shows that the fabric is not built to be this slow. */
static size_t find_faster_rail(const struct fbw_network_context *context, size_t at)
{
    const struct fbw_rail_report *rails = context->report->network.rails;
    const struct fbw_judged_rail *judged = context->cohorts->network.rails;
    const struct fbw_leaves *own = &judged[at].blame[FBW_HOST_MEMORY].leaves;
    for (size_t other = 0; other < context->report->network.rail_count; other++) {
        const struct fbw_leaves *its = &judged[other].blame[FBW_HOST_MEMORY].leaves;
        if (its->count == own->count && !its->are_oversubscribed && !its->vary_widely &&
            fbw_same_text(rails[other].platform, rails[at].platform) &&
            fbw_same_text(rails[other].link_layer, rails[at].link_layer) &&
            !islessgreater(rails[other].rate_gbit_per_s, rails[at].rate_gbit_per_s) &&
            fbw_under_by(own->throughput, its->throughput,
                         context->cohorts->policy->thresholds.port_loss_percent))
            return other;
    }
    return SIZE_MAX;
}

static void raise_if_all_leaves_are_slow(struct fbw_network_context *context,
                                         const struct fbw_judged_rail *rail)
{
    const struct fbw_rail_blame *blame = &rail->blame[FBW_HOST_MEMORY];
    if (!blame->leaves.are_oversubscribed)
        return;
    double pair_rate = blame->leaves.throughput / blame->leaves.sharing;
    size_t faster = find_faster_rail(context, (size_t)(rail - context->cohorts->network.rails));
    struct fbw_network_candidate candidate =
        about_whole_rail(FBW_CODE_SWITCH_SLOW, rail->rail, FBW_HOST_MEMORY);
    fbw_set_network_loss(&candidate, pair_rate, blame->reference.send, "within_a_leaf");
    candidate.action =
        blame->leaves.count > 2
            ? "Check the rail's spine, and the uplinks of its leaves."
            : "Check the uplinks of both leaves; it takes a third to tell which is slow.";
    if (!(pair_rate > 0)) {
        candidate.summary = fbw_strdup("Nodes reach those of their own leaf, and no other");
    } else if (faster != SIZE_MAX) {
        candidate.summary =
            fbw_format("Across leaves a port gets %.0f%% of its rate when all send at once, though "
                       "on %.80s it gets all of it",
                       100 - candidate.loss_percent, context->report->network.rails[faster].name);
    } else {
        candidate.severity = FBW_NOTE;
        candidate.summary =
            fbw_format("All leaves are alike, and are oversubscribed or let routes collide: across "
                       "them a port gets %.0f%% of its rate when all send at once",
                       100 - candidate.loss_percent);
        candidate.action =
            "Nothing, if the fabric is built that way; else check the leaves' uplinks.";
    }
    fbw_add_network_finding(context, candidate);
}

/* Other links, such as EFA and plain Ethernet, fall far short of their line rate when healthy. */
static bool raise_if_under_line_rate(struct fbw_network_context *context,
                                     const struct fbw_judged_rail *rail,
                                     const struct fbw_rail_report *reported)
{
    const struct fbw_rail_blame *blame = &rail->blame[FBW_HOST_MEMORY];
    double line_rate = reported->rate_gbit_per_s / 8;
    if (blame->is_processor_bound || fbw_same_text(reported->link_layer, "efa") ||
        !fbw_under_share(blame->reference.send, line_rate,
                         context->cohorts->policy->thresholds.rail_floor_percent))
        return false;
    size_t unexplained = 0, measured = 0;
    for (size_t at = 0; at < rail->rail->count; at++) {
        const struct fbw_judged_port *port = fbw_port_in_rail(context->cohorts, rail->rail, at);
        bool is_measured = port->verdicts[FBW_HOST_MEMORY]->partners > 0;
        measured += is_measured;
        unexplained += is_measured && fbw_fact(port->facts, FBW_FACT_RDMA) == 1 &&
                       !port->is_at_fault[FBW_HOST_MEMORY];
    }
    if (2 * unexplained <= measured)
        return false;
    struct fbw_network_candidate candidate =
        about_whole_rail(FBW_CODE_PORT_SLOW, rail->rail, FBW_HOST_MEMORY);
    fbw_set_network_loss(&candidate, blame->reference.send, line_rate, "line_rate");
    candidate.summary =
        fbw_format("The whole rail is slow: its ports give %.*f GB/s, %.0f%% of their %g Gb/s",
                   fbw_decimals_for(line_rate), blame->reference.send, 100 - candidate.loss_percent,
                   reported->rate_gbit_per_s);
    candidate.action = "Check that the adapters' PCIe slots can carry the line rate; then the MTU, "
                       "flow control and MPI's transports.";
    fbw_add_network_finding(context, candidate);
    return true;
}

/* The median of the earlier levels of those ports that are under theirs, if they are most of the
 * ports that have a past and no fault of their own; else NAN. */
static double level_lost_by_most(const struct fbw_cohorts *cohorts,
                                 const struct fbw_judged_rail *rail,
                                 const struct fbw_port_test *row)
{
    double *levels = fbw_alloc(rail->rail->count, sizeof *levels);
    size_t slower = 0, compared = 0;
    for (size_t at = 0; at < rail->rail->count; at++) {
        const struct fbw_judged_port *port = fbw_port_in_rail(cohorts, rail->rail, at);
        const struct fbw_port_verdict *verdict = port->verdicts[row->memory];
        if (!fbw_level_of(port->past, row->test) || verdict->partners == 0 ||
            port->is_at_fault[row->memory])
            continue;
        levels[slower] = fbw_against_past(cohorts, port->past, row->test,
                                          fbw_port_figure(verdict->best, row->figure))
                             .expected;
        slower += !isnan(levels[slower]);
        compared++;
    }
    double level = 2 * slower > compared ? fbw_median(levels, slower) : NAN;
    free(levels);
    return level;
}

static void raise_if_rail_has_slowed(struct fbw_network_context *context,
                                     const struct fbw_judged_rail *rail)
{
    FBW_EACH (row, fbw_port_tests, FBW_PORT_TEST_COUNT) {
        double level =
            row->figure == FBW_LATENCY ? NAN : level_lost_by_most(context->cohorts, rail, row);
        double rate = fbw_port_figure(rail->blame[row->memory].reference, row->figure);
        if (!fbw_under_by(rate, level, context->cohorts->policy->thresholds.port_loss_percent / 2))
            continue;
        struct fbw_network_candidate candidate =
            about_whole_rail(FBW_CODE_REGRESSION, rail->rail, row->memory);
        fbw_set_network_loss(&candidate, rate, level, "own_past");
        fbw_json_put(candidate.evidence, "test", json_string(fbw_tests[row->test].name));
        candidate.summary = fbw_format("The whole rail is slower than it was: %s gives %.*f GB/s, "
                                       "%.0f%% under the %.*f GB/s of earlier runs",
                                       fbw_tests[row->test].name, fbw_decimals_for(level), rate,
                                       candidate.loss_percent, fbw_decimals_for(level), level);
        candidate.action =
            "Look for what its ports share: the switches' settings and firmware, other traffic, "
            "MPI or NCCL. fleetbw diff shows what changed on the nodes.";
        fbw_add_network_finding(context, candidate);
        return;
    }
}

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
    struct fbw_network_candidate candidate = about_whole_rail(FBW_CODE_PATH_SLOW, rail, memory);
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

static void raise_paths(struct fbw_network_context *context, const struct fbw_judged_rail *rail,
                        enum fbw_memory memory)
{
    bool is_dead = raise_if_rail_is_dead(context, rail->rail, memory);
    FBW_EACH (path, rail->blame[memory].paths, rail->blame[memory].path_count)
        if (path->fault == FBW_PATH_IS_CORRUPT ||
            (path->is_confirmed && !is_dead &&
             !has_end_at_fault(context->cohorts, rail->rail, path)))
            raise_path(context, rail, path);
}

void fbw_judge_fabric(struct fbw_cohorts *cohorts, struct fbw_report *report)
{
    struct fbw_network_context context = {cohorts, report, json_object()};
    FBW_EACH (rail, cohorts->network.rails, cohorts->network.sorted.count) {
        raise_slow_leaves(&context, rail);
        raise_if_all_leaves_are_slow(&context, rail);
        if (!raise_if_under_line_rate(&context, rail,
                                      &report->network.rails[rail - cohorts->network.rails]))
            raise_if_rail_has_slowed(&context, rail);
        for (enum fbw_memory memory = 0; memory < FBW_MEMORY_COUNT; memory++)
            raise_paths(&context, rail, memory);
    }
    fbw_judge_shared_all_reduces(&context);
    json_decref(context.places);
}
