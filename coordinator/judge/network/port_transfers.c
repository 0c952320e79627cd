/* Rules on a port's transfers. The rail's blame has said which faults are the port's own. */
#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/judge/margin.h"
#include "coordinator/judge/network/gpudirect.h"
#include "coordinator/judge/network/port_evidence.h"
#include "coordinator/judge/network/rail_cohorts.h"
#include "coordinator/judge/rates.h"
#include "coordinator/judge/rules.h"

static const char *const libraries[FBW_MEMORY_COUNT] = {"MPI", "NCCL"};

/* It takes two good partners to blame a port, and a good transfer to clear it again. */
static bool was_blamed(const struct fbw_node_context *context, const struct fbw_judged_port *port)
{
    const struct fbw_past *past = &context->judged->member->past;
    struct fbw_subject subject = fbw_subject_of_port(context->node->host, port->port->name);
    bool stood = false;
    FBW_EACH (finding, past->findings, past->finding_count)
        stood |=
            finding->code == context->code && fbw_subject_compare(&finding->subject, &subject) == 0;
    fbw_subject_clear(&subject);
    return stood;
}

static bool is_unreachable(const struct fbw_node_context *context,
                           const struct fbw_judged_port *port)
{
    const struct fbw_port_verdict *verdict = port->verdicts[FBW_HOST_MEMORY];
    bool has_failed = false;
    FBW_EACH (transfer, port->port->transfers, port->port->transfer_count)
        has_failed |= transfer->memory == FBW_HOST_MEMORY && fbw_transfer_has_failed(transfer);
    return verdict->unreachable ||
           (has_failed && isnan(verdict->best.send) && was_blamed(context, port));
}

static bool is_slow(const struct fbw_node_context *context, const struct fbw_judged_port *port,
                    const struct fbw_port_test *row)
{
    const struct fbw_port_verdict *verdict = port->verdicts[row->memory];
    return verdict->slow[row->figure] ||
           (fbw_port_figure(verdict->best, row->figure) < port->rail->blame[row->memory].floor &&
            was_blamed(context, port));
}

void fbw_rule_port_unreachable(struct fbw_node_context *context, const struct fbw_judged_port *port)
{
    if (!is_unreachable(context, port) ||
        fbw_find_port_candidate(context, FBW_CODE_PORT_DOWN, port->port->name))
        return;
    struct fbw_candidate *candidate = fbw_raise_for_port(
        context, port, "The port is up, and reaches none of its partners, which reach others");
    fbw_cite_transfers(context->node, candidate, port->port, FBW_HOST_MEMORY);
}

void fbw_rule_rdma_unused(struct fbw_node_context *context, const struct fbw_judged_port *port)
{
    bool by_mpi = port->verdicts[FBW_HOST_MEMORY]->bypassed,
         by_nccl = port->verdicts[FBW_GPU_MEMORY]->bypassed;
    if (fbw_fact(port->facts, FBW_FACT_RDMA) != 1 || (!by_mpi && !by_nccl))
        return;
    enum fbw_memory memory = by_mpi ? FBW_HOST_MEMORY : FBW_GPU_MEMORY;
    const char *via = NULL;
    FBW_EACH (transfer, port->port->transfers, port->port->transfer_count)
        via = transfer->memory == memory && transfer->via ? transfer->via : via;
    struct fbw_candidate *candidate =
        fbw_raise_for_port(context, port, by_mpi && by_nccl ? "MPI and NCCL" : libraries[memory]);
    fbw_say(candidate, " did not use the port for RDMA");
    if (via)
        fbw_say(candidate, ": the data went over %.60s", via);
    fbw_cite_text(candidate, "via", via);
    fbw_cite_transfers(context->node, candidate, port->port, memory);

    const struct fbw_facts *facts = &context->node->facts;
    double memlock_mib = fbw_fact(facts, FBW_FACT_MEMLOCK_LIMIT_MIB);
    fbw_cite_fact(candidate, facts, FBW_FACT_MEMLOCK_LIMIT_MIB);
    if (memlock_mib >= 0 && memlock_mib < context->thresholds->memlock_least_mib) {
        fbw_say(candidate, "; a process may lock only %.0f KiB of memory", 1024 * memlock_mib);
        candidate->action =
            "Lift the memlock limit of jobs, with LimitMEMLOCK=infinity for slurmd and "
            "PropagateResourceLimitsExcept=MEMLOCK.";
    }
}

/* Figures from GPU memory speak of the port only while nothing else accounts for them. */
static bool speaks_of_port(const struct fbw_node_context *context,
                           const struct fbw_judged_port *port, enum fbw_memory memory)
{
    return memory == FBW_HOST_MEMORY || (!fbw_nearest_gpu_is_at_fault(context, port) &&
                                         !fbw_gpudirect_falls_short(context, port));
}

static struct fbw_result result_of(const struct fbw_judged_port *port,
                                   const struct fbw_port_test *row)
{
    struct fbw_result result = fbw_result_unknown(row->test);
    result.median = fbw_port_figure(port->verdicts[row->memory]->best, row->figure);
    return result;
}

static const char *direction_of(const struct fbw_slowness *slowness)
{
    const double *of = slowness->expected.of;
    bool sends = of[FBW_NET_SEND] > 0 || of[FBW_NET_GPU_SEND] > 0;
    bool receives = of[FBW_NET_RECEIVE] > 0 || of[FBW_NET_GPU_RECEIVE] > 0;
    return sends && receives ? "sends and receives" : sends ? "sends" : "receives";
}

static enum fbw_memory memory_of(const struct fbw_result *result)
{
    return result->test == FBW_NET_GPU_SEND || result->test == FBW_NET_GPU_RECEIVE
               ? FBW_GPU_MEMORY
               : FBW_HOST_MEMORY;
}

/* Partners in other leaves, or too few, cannot blame a port for its latency. Nor do they clear it.
 */
static bool is_still_slow_to_answer(const struct fbw_node_context *context,
                                    const struct fbw_judged_port *port)
{
    FBW_EACH (transfer, port->port->transfers, port->port->transfer_count)
        if (transfer->latency_disturbed)
            return false;
    return port->verdicts[FBW_HOST_MEMORY]->best.latency_us >=
               port->rail->blame[FBW_HOST_MEMORY].ceiling_us &&
           was_blamed(context, port);
}

static void raise_if_latency_is_high(struct fbw_node_context *context,
                                     const struct fbw_judged_port *port)
{
    const struct fbw_port_verdict *verdict = port->verdicts[FBW_HOST_MEMORY];
    double usual_us = port->rail->blame[FBW_HOST_MEMORY].reference.latency_us;
    if (!verdict->slow[FBW_LATENCY] && !is_still_slow_to_answer(context, port))
        return;
    struct fbw_candidate *candidate = fbw_raise_for_port(context, port, "The port answers slowly");
    fbw_say(candidate, ": %s gives %.1f us, where its rail has %.1f",
            fbw_tests[FBW_NET_LATENCY].name, verdict->best.latency_us, usual_us);
    candidate->explains = 0;
    fbw_cite_text(candidate, "test", fbw_tests[FBW_NET_LATENCY].name);
    fbw_cite(candidate, "measured", verdict->best.latency_us);
    fbw_cite(candidate, "expected", usual_us);
    fbw_cite_text(candidate, "compared_with", "rail");
    fbw_cite_transfers(context->node, candidate, port->port, FBW_HOST_MEMORY);
}

void fbw_rule_port_slow(struct fbw_node_context *context, const struct fbw_judged_port *port)
{
    struct fbw_result results[FBW_PORT_TEST_COUNT];
    struct fbw_slowness slowness = {0};
    FBW_EACH (row, fbw_port_tests, FBW_PORT_TEST_COUNT) {
        if (row->figure == FBW_LATENCY || !is_slow(context, port, row) ||
            !speaks_of_port(context, port, row->memory))
            continue;
        struct fbw_result *result = &results[row - fbw_port_tests];
        *result = result_of(port, row);
        double healthy = fbw_port_figure(port->rail->blame[row->memory].reference, row->figure);
        fbw_falls_short(
            context, &slowness, result, result->median,
            (struct fbw_target){healthy, .basis = FBW_RAIL,
                                .disturbed = !port->verdicts[row->memory]->slow[row->figure]});
    }
    if (!slowness.worst) {
        raise_if_latency_is_high(context, port);
        return;
    }
    struct fbw_candidate *candidate = fbw_raise_for_port(context, port, "The port ");
    fbw_say(candidate, "%s slowly", direction_of(&slowness));
    fbw_grade_slowness(candidate, &slowness);
    fbw_cite_transfers(context->node, candidate, port->port, memory_of(slowness.worst));
}

/* A port is slower than it was with one partner if that one is, and with all if its whole rail is.
 */
static bool has_slowed_alone(const struct fbw_node_context *context,
                             const struct fbw_judged_port *port, const struct fbw_port_test *row,
                             struct fbw_target past)
{
    double rail_rate = fbw_port_figure(port->rail->blame[row->memory].reference, row->figure);
    return (double)port->verdicts[row->memory]->partners >=
               context->thresholds->blame_min_partners &&
           !fbw_under_by(rail_rate, past.expected, context->thresholds->port_loss_percent / 2);
}

void fbw_rule_port_regression(struct fbw_node_context *context, const struct fbw_judged_port *port)
{
    struct fbw_result results[FBW_PORT_TEST_COUNT];
    struct fbw_slowness slowness = {0};
    FBW_EACH (row, fbw_port_tests, port->past ? FBW_PORT_TEST_COUNT : 0) {
        struct fbw_result *result = &results[row - fbw_port_tests];
        *result = result_of(port, row);
        struct fbw_target past =
            fbw_against_past(context->cohorts, port->past, row->test, result->median);
        if (row->figure != FBW_LATENCY && has_slowed_alone(context, port, row, past) &&
            speaks_of_port(context, port, row->memory))
            fbw_falls_short(context, &slowness, result, result->median, past);
    }
    if (!slowness.worst)
        return;
    struct fbw_candidate *candidate = fbw_raise_for_port(context, port, "The port ");
    fbw_say(candidate, "%s more slowly than it did", direction_of(&slowness));
    candidate->symptom = FBW_SLOW_PORT;
    fbw_describe_slowness(candidate, &slowness);
    fbw_cite_transfers(context->node, candidate, port->port, memory_of(slowness.worst));
}

void fbw_rule_port_corruption(struct fbw_node_context *context, const struct fbw_judged_port *port)
{
    enum fbw_memory memory =
        port->verdicts[FBW_HOST_MEMORY]->corrupt ? FBW_HOST_MEMORY : FBW_GPU_MEMORY;
    if (!port->verdicts[memory]->corrupt)
        return;
    struct fbw_candidate *candidate =
        fbw_raise_for_port(context, port, "Transfers through the port were wrong");
    candidate->action = "Drain the node now and distrust its recent jobs. Replace the adapter, "
                        "test the node's memory, "
                        "and end this with fleetbw resolve.";
    candidate->explains = FBW_WRONG_SUMS;
    candidate->offer.tests = NULL;
    fbw_say_wrong_transfers(context->node, candidate, port->port, memory);
}
