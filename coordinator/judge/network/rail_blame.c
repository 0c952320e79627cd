#include "coordinator/judge/network/rail_blame.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/stats.h"
#include "coordinator/judge/blame.h"

/* What a port can be blamed for: each figure, and then reaching its partners at all. */
enum { REACH = FBW_PORT_FIGURE_COUNT };

struct rail_context {
    const struct fbw_rail *rail;
    const struct fbw_rail_rules *rules;
    struct fbw_rail_blame *blame;
    size_t *first_paths; /* For each port, where its paths start among the blame's. */
};

static size_t place_of(const struct rail_context *context, const char *host)
{
    const struct fbw_rail_port *found = fbw_rail_port_on(context->rail, host);
    return found ? (size_t)(found - context->rail->ports) : SIZE_MAX;
}

static const struct fbw_port *port_at(const struct rail_context *context, size_t at)
{
    return context->rail->ports[at].port;
}

static bool is_evidence(const struct rail_context *context, const struct fbw_transfer *transfer)
{
    return transfer->memory == context->rules->memory &&
           (fbw_transfer_has_figures(transfer) || fbw_transfer_has_failed(transfer));
}

static bool is_fast(const struct rail_context *context, struct fbw_port_figures figures, int aspect)
{
    switch (aspect) {
    case FBW_SEND:
        return figures.send >= context->blame->floor;
    case FBW_RECEIVE:
        return figures.receive >= context->blame->floor;
    case FBW_LATENCY:
        return figures.latency_us < context->blame->ceiling_us;
    default:
        return !isnan(figures.send) || !isnan(figures.receive);
    }
}

/* What we send, the partner receives. */
static bool is_partner_fast(const struct rail_context *context, const struct fbw_transfer *transfer,
                            int aspect)
{
    int its_aspect = aspect == FBW_SEND ? FBW_RECEIVE : aspect == FBW_RECEIVE ? FBW_SEND : aspect;
    return is_fast(context, transfer->partner_best, its_aspect);
}

static enum fbw_pace pace_of(const struct rail_context *context,
                             const struct fbw_transfer *transfer, int aspect)
{
    if (fbw_transfer_has_failed(transfer))
        return aspect == REACH ? FBW_PACE_SLOW : FBW_PACE_UNCLEAR;
    struct fbw_port_figures figures = transfer->figures;
    if (is_fast(context, figures, aspect))
        return FBW_PACE_FAST;
    bool is_slow =
        aspect == FBW_LATENCY
            ? figures.latency_us >= context->blame->ceiling_us && !transfer->latency_disturbed
            : (aspect == FBW_SEND ? figures.send : figures.receive) < context->blame->floor &&
                  !transfer->disturbed;
    return is_slow ? FBW_PACE_SLOW : FBW_PACE_UNCLEAR;
}

static bool was_slow_in_its_leaf(const struct rail_context *context, size_t at, int aspect)
{
    const struct fbw_port *port = port_at(context, at);
    FBW_EACH (transfer, port->transfers, port->transfer_count)
        if (!transfer->partner_leaf && is_evidence(context, transfer) &&
            pace_of(context, transfer, aspect) == FBW_PACE_SLOW &&
            (aspect != FBW_LATENCY || is_partner_fast(context, transfer, aspect)))
            return true;
    return false;
}

/* A transfer to another leaf crosses an uplink and more hops, which may be what held it back. If
 * the leaf is slow, or all its ports are so one way, the port must be slow within the leaf too.
 * Its latency only bears out what a neighbour that is quick with others has shown. */
static bool speaks_of_port(const struct rail_context *context, size_t at,
                           const struct fbw_transfer *transfer, int aspect)
{
    const struct fbw_leaves *leaves = &context->blame->leaves;
    if (!transfer->partner_leaf || leaves->of_port[at] == SIZE_MAX)
        return true;
    if (aspect == FBW_LATENCY)
        return was_slow_in_its_leaf(context, at, aspect);
    const struct fbw_leaf *leaf = &leaves->items[leaves->of_port[at]];
    bool has_good_uplink =
        (leaf->has_fast_port && (!leaf->is_slow || aspect == REACH)) ||
        (leaf->has_fast_way && aspect != REACH && was_slow_in_its_leaf(context, at, aspect));
    return leaf->port_count == 1 ||
           (has_good_uplink && (transfer->sharing <= 1 || aspect == REACH));
}

/* The place of the port's first transfer with that one's partner. */
static size_t first_with_partner(const struct fbw_port *port, const struct fbw_transfer *transfer)
{
    size_t first = 0;
    while (strcmp(port->transfers[first].partner, transfer->partner) != 0)
        first++;
    return first;
}

/* The port is end 0, and its partners follow. Each transfer knows how its partner did elsewhere, so
 * the partner's own record is not needed, and may since have been replaced. */
static bool is_to_blame(const struct rail_context *context, size_t at, int aspect,
                        bool *has_been_slow)
{
    const struct fbw_port *port = port_at(context, at);
    struct fbw_pairing *pairings = fbw_alloc(port->transfer_count, sizeof *pairings);
    size_t count = 0;
    FBW_EACH (transfer, port->transfers, port->transfer_count) {
        if (!is_evidence(context, transfer) || !speaks_of_port(context, at, transfer, aspect))
            continue;
        pairings[count] = (struct fbw_pairing){
            .ends = {0, 1 + first_with_partner(port, transfer)},
            .pace = pace_of(context, transfer, aspect),
            .fast_elsewhere = {false, is_partner_fast(context, transfer, aspect)}};
        *has_been_slow |= pairings[count++].pace == FBW_PACE_SLOW;
    }
    bool *blamed =
        fbw_blame(pairings, count, 1 + port->transfer_count, context->rules->partners_min);
    bool is_blamed = blamed[0];
    free(blamed);
    free(pairings);
    return is_blamed;
}

static bool is_wrong(const struct rail_context *context, const struct fbw_transfer *transfer)
{
    return transfer->memory == context->rules->memory && transfer->mismatches > 0;
}

/* The different partners of the transfers that `counts` picks. */
static size_t count_partners(const struct rail_context *context, size_t at,
                             bool (*counts)(const struct rail_context *,
                                            const struct fbw_transfer *))
{
    const struct fbw_port *port = port_at(context, at);
    size_t partners = 0;
    FBW_EACH (transfer, port->transfers, port->transfer_count) {
        bool is_new = counts(context, transfer);
        for (const struct fbw_transfer *earlier = port->transfers; is_new && earlier < transfer;
             earlier++)
            is_new = !counts(context, earlier) || strcmp(earlier->partner, transfer->partner) != 0;
        partners += is_new;
    }
    return partners;
}

static bool is_right(const struct rail_context *context, const struct fbw_transfer *transfer)
{
    return transfer->memory == context->rules->memory && transfer->status == FBW_STATUS_OK &&
           !(transfer->mismatches > 0);
}

/* Wrong data speaks against a port if the partner is right with someone, and wrong with no more
 * ports than this one is. */
static bool is_corrupt(const struct rail_context *context, size_t at)
{
    const struct fbw_port *port = port_at(context, at);
    size_t wrong_partners = count_partners(context, at, is_wrong);
    struct fbw_strings witnesses = {0};
    FBW_EACH (transfer, port->transfers, port->transfer_count) {
        if (!is_wrong(context, transfer) || fbw_strings_contain(&witnesses, transfer->partner))
            continue;
        size_t partner = place_of(context, transfer->partner);
        if (partner == SIZE_MAX || (count_partners(context, partner, is_right) > 0 &&
                                    count_partners(context, partner, is_wrong) <= wrong_partners))
            fbw_strings_add(&witnesses, transfer->partner);
    }
    bool is_blamed = (double)witnesses.count >= context->rules->partners_min;
    fbw_strings_clear(&witnesses);
    return is_blamed;
}

/* Data goes another way if either end cannot use its port. So that is this port's doing only if the
 * partner's port works with others, or if no port of the rail works. */
static bool is_bypassed(const struct rail_context *context, size_t at)
{
    const struct fbw_port *port = port_at(context, at);
    FBW_EACH (transfer, port->transfers, port->transfer_count)
        if (transfer->memory == context->rules->memory && transfer->use == FBW_USE_BYPASSED &&
            (is_fast(context, transfer->partner_best, REACH) ||
             isnan(context->blame->reference.send)))
            return true;
    return false;
}

static void judge_port(const struct rail_context *context, size_t at)
{
    const struct fbw_port *port = port_at(context, at);
    struct fbw_port_verdict *verdict = &context->blame->ports[at];
    verdict->best = fbw_port_best(port, context->rules->memory);
    verdict->partners = fbw_port_undisturbed_partners(port, context->rules->memory);
    bool has_been_slow = false, reaches = is_fast(context, verdict->best, REACH);
    for (int aspect = 0; aspect < REACH; aspect++)
        verdict->slow[aspect] = !is_fast(context, verdict->best, aspect) &&
                                is_to_blame(context, at, aspect, &has_been_slow);
    verdict->bypassed = !reaches && is_bypassed(context, at);
    verdict->unreachable =
        !reaches && !verdict->bypassed && is_to_blame(context, at, REACH, &has_been_slow);
    verdict->corrupt = is_corrupt(context, at);

    bool is_cleared =
        is_fast(context, verdict->best, FBW_SEND) && is_fast(context, verdict->best, FBW_RECEIVE);
    verdict->is_good = is_cleared && !verdict->corrupt && !verdict->slow[FBW_LATENCY];
    verdict->is_suspect =
        has_been_slow || (!is_cleared && !(reaches && context->blame->is_processor_bound));
}

static bool is_slow_pair(const struct rail_context *context, size_t at,
                         const struct fbw_transfer *transfer, int aspect)
{
    const struct fbw_port *port = port_at(context, at);
    if (pace_of(context, transfer, aspect) != FBW_PACE_SLOW)
        return false;
    FBW_EACH (other, port->transfers, port->transfer_count)
        if (is_evidence(context, other) && strcmp(other->partner, transfer->partner) == 0 &&
            pace_of(context, other, aspect) == FBW_PACE_FAST)
            return false;
    bool has_no_third = !is_fast(context, transfer->partner_best, REACH) &&
                        count_partners(context, at, is_evidence) == 1;
    return has_no_third || (is_fast(context, context->blame->ports[at].best, aspect) &&
                            is_partner_fast(context, transfer, aspect));
}

/* Whether the pair's own fault shows in the transfer, and which. */
static bool shows_path_fault(const struct rail_context *context, struct fbw_path_verdict *path)
{
    const struct fbw_port_verdict *ports = context->blame->ports;
    const struct fbw_transfer *transfer = path->transfer;
    if (is_wrong(context, transfer)) {
        path->partner = place_of(context, transfer->partner);
        path->fault = FBW_PATH_IS_CORRUPT;
        path->is_confirmed = true;
        return !ports[path->port].corrupt &&
               (path->partner == SIZE_MAX || !ports[path->partner].corrupt);
    }
    if (!is_evidence(context, transfer))
        return false;
    bool is_dead = is_slow_pair(context, path->port, transfer, REACH);
    if (!is_dead && !is_slow_pair(context, path->port, transfer, FBW_SEND) &&
        !is_slow_pair(context, path->port, transfer, FBW_RECEIVE))
        return false;
    path->partner = place_of(context, transfer->partner);
    path->fault = is_dead ? FBW_PATH_IS_DEAD : FBW_PATH_IS_SLOW;
    path->is_confirmed = transfer->stage == FBW_ROUND_ALONE || context->rail->count == 2;
    return !fbw_leaves_explain(&context->blame->leaves, path->port, transfer);
}

static bool is_same_pair(const struct fbw_path_verdict *a, const struct fbw_path_verdict *b)
{
    bool has_same_ends = a->port == b->port
                             ? strcmp(a->transfer->partner, b->transfer->partner) == 0
                             : a->port == b->partner && a->partner == b->port;
    return has_same_ends && (a->fault == FBW_PATH_IS_CORRUPT) == (b->fault == FBW_PATH_IS_CORRUPT);
}

/* Ports are taken in order, so the pair is among this port's paths or its partner's, if anywhere.
 */
static struct fbw_path_verdict *find_pair(const struct rail_context *context,
                                          const struct fbw_path_verdict *path)
{
    const struct fbw_rail_blame *blame = context->blame;
    const size_t ends[] = {path->port, path->partner};
    FBW_EACH (end, ends, path->partner < path->port ? 2 : 1)
        for (size_t i = context->first_paths[*end];
             i < blame->path_count && blame->paths[i].port == *end; i++)
            if (is_same_pair(&blame->paths[i], path))
                return &blame->paths[i];
    return NULL;
}

static void judge_paths(const struct rail_context *context, size_t at)
{
    const struct fbw_port *port = port_at(context, at);
    struct fbw_rail_blame *blame = context->blame;
    context->first_paths[at] = blame->path_count;
    FBW_EACH (transfer, port->transfers, port->transfer_count) {
        struct fbw_path_verdict path = {.port = at, .transfer = transfer};
        if (!shows_path_fault(context, &path))
            continue;
        struct fbw_path_verdict *known = find_pair(context, &path);
        if (!known)
            *FBW_APPEND(blame->paths, blame->path_count) = path;
        else if (path.is_confirmed && !known->is_confirmed && known->port == at)
            *known = path;
        else
            known->is_confirmed |= path.is_confirmed;
    }
}

static bool is_processor_bound(const struct fbw_rail *rail, enum fbw_memory memory)
{
    size_t count = 0, disturbed = 0;
    FBW_EACH (member, rail->ports, rail->count)
        FBW_EACH (transfer, member->port->transfers, member->port->transfer_count)
            if (transfer->memory == memory && fbw_transfer_has_figures(transfer)) {
                count++;
                disturbed += transfer->disturbed;
            }
    return 10 * disturbed > 9 * count;
}

static double floor_of(const struct fbw_rail *rail, const struct fbw_rail_rules *rules,
                       double reference)
{
    double *rates = fbw_alloc(rail->count, sizeof *rates);
    size_t count = 0;
    FBW_EACH (member, rail->ports, rail->count) {
        struct fbw_port_figures best = fbw_port_best(member->port, rules->memory);
        if (best.send > reference * (1 - rules->loss_percent / 100))
            rates[count++] = best.send;
    }
    double floor = fbw_floor_under(rules, reference, rates, count);
    free(rates);
    return floor;
}

/* One end without GPUDirect slows both, so a few such ports can spoil most of a survey. Any that
 * come near the rail's rate from host memory then show what is healthy. */
static struct fbw_port_figures reference_of(const struct fbw_rail *rail,
                                            const struct fbw_rail_rules *rules)
{
    struct fbw_port_figures reference = fbw_rail_reference(rail, rules->memory);
    double from_host =
        rules->memory == FBW_GPU_MEMORY ? fbw_rail_reference(rail, FBW_HOST_MEMORY).send : NAN;
    double least = from_host * (1 - rules->sure_loss_percent / 100);
    if (!(reference.send < least))
        return reference;
    double *rates = fbw_alloc(rail->count, sizeof *rates);
    size_t count = 0;
    FBW_EACH (member, rail->ports, rail->count) {
        rates[count] = fbw_port_best(member->port, FBW_GPU_MEMORY).send;
        count +=
            rates[count] >= least && rates[count] <= from_host * (1 + rules->loss_percent / 100);
    }
    if (count > 0)
        reference.send = reference.receive = fbw_median(rates, count);
    free(rates);
    return reference;
}

void fbw_blame_rail(const struct fbw_rail *rail, const struct fbw_rail_rules *rules,
                    struct fbw_rail_blame *blame)
{
    *blame = (struct fbw_rail_blame){.reference = reference_of(rail, rules),
                                     .is_processor_bound = is_processor_bound(rail, rules->memory),
                                     .ports = fbw_alloc(rail->count, sizeof *blame->ports)};
    blame->floor = floor_of(rail, rules, blame->reference.send);
    blame->ceiling_us = blame->reference.latency_us * rules->latency_factor;
    struct rail_context context = {.rail = rail,
                                   .rules = rules,
                                   .blame = blame,
                                   .first_paths =
                                       fbw_alloc(rail->count, sizeof *context.first_paths)};
    fbw_blame_leaves(rail, rules, blame->floor, &blame->leaves);
    for (size_t at = 0; at < rail->count; at++)
        judge_port(&context, at);
    for (size_t at = 0; at < rail->count; at++)
        judge_paths(&context, at);
    /* Wrong data with one partner may be either end's, and other partners will tell. */
    FBW_EACH (path, blame->paths, blame->path_count)
        if (path->fault == FBW_PATH_IS_CORRUPT && path->partner != SIZE_MAX) {
            blame->ports[path->port].is_suspect = blame->ports[path->partner].is_suspect = true;
            blame->ports[path->port].is_good = blame->ports[path->partner].is_good = false;
        }
    free(context.first_paths);
}

void fbw_rail_blame_clear(struct fbw_rail_blame *blame)
{
    fbw_leaves_clear(&blame->leaves);
    free(blame->ports);
    free(blame->paths);
    *blame = (struct fbw_rail_blame){0};
}

int fbw_partner_merit(const struct fbw_rail_blame *blame, size_t port, size_t partner)
{
    size_t leaf = blame->leaves.of_port[partner];
    const struct fbw_port_verdict *candidate = &blame->ports[partner];
    if (partner == port)
        return 0;
    /* Whether a port reaches anyone is shown by a slow partner too. */
    if (!candidate->is_good)
        return blame->ports[port].unreachable && !isnan(candidate->best.send) &&
               !candidate->corrupt;
    if (leaf == blame->leaves.of_port[port])
        return FBW_PARTNER_MERIT_MOST;
    return leaf != SIZE_MAX && blame->leaves.items[leaf].is_suspect ? 1 : 2;
}

struct fbw_port fbw_groups_as_port(const struct fbw_node *node)
{
    struct fbw_port port = {.name = fbw_strdup(fbw_tests[FBW_NCCL_FLEET].name)};
    FBW_EACH (group, node->collectives, node->collective_count)
        if (group->scope == FBW_SCOPE_GROUP)
            *fbw_port_add_transfer(&port) = (struct fbw_transfer){
                .partner = fbw_strdup(group->partner),
                .round = group->round,
                .stage = group->stage,
                .status = group->status,
                .reason = fbw_strdup(group->reason),
                .figures = {group->bus_rate, group->bus_rate, NAN},
                .partner_best = {group->partner_bus_rate, group->partner_bus_rate, NAN},
                .mismatches = group->mismatches,
                .measured_at = group->measured_at};
    return port;
}
