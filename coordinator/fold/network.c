#include "coordinator/fold/network.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/fold/fold.h"

enum { INCIDENTS_MAX = 16 }; /* Of a port, or of a node's all-reduces. */

/* Healthy ports repeat their rates more closely than this. */
static const double same_rate_share = 0.05;

/* A transfer or an all-reduce, as far as the fold needs to know it. */
struct exchange {
    const char *partner;
    enum fbw_status status;
    double rate; /* NAN if it has none. */
    bool disturbed;
};

/* What one attempt, or the state, holds of one kind of exchange. */
struct exchanges {
    size_t evidence_count;
    const char *partner; /* The first that it met undisturbed. */
    bool has_two_partners, has_failure;
    bool has_other_leaf;
    double best_rate;
};

/* A lost partner, or a limit of ours, says nothing of this node. */
static bool is_evidence(enum fbw_status status)
{
    return status != FBW_STATUS_LOST && status != FBW_STATUS_SKIPPED;
}

static void count_exchange(struct exchanges *sum, struct exchange exchange)
{
    if (!is_evidence(exchange.status))
        return;
    sum->evidence_count++;
    sum->has_failure |= exchange.status != FBW_STATUS_OK;
    sum->best_rate = fmax(sum->best_rate, exchange.rate);
    if (exchange.disturbed)
        return;
    sum->has_two_partners |= sum->partner && !fbw_same_text(sum->partner, exchange.partner);
    sum->partner = exchange.partner;
}

static struct exchanges sum_transfers(const struct fbw_port *port, enum fbw_memory memory)
{
    struct exchanges sum = {0};
    FBW_EACH (transfer, port->transfers, port->transfer_count)
        sum.has_other_leaf |=
            transfer->memory == memory && transfer->partner_leaf && is_evidence(transfer->status);
    FBW_EACH (transfer, port->transfers, port->transfer_count)
        if (transfer->memory == memory)
            count_exchange(&sum, (struct exchange){
                                     transfer->partner, transfer->status,
                                     fbw_transfer_has_figures(transfer)
                                         ? fmin(transfer->figures.send, transfer->figures.receive)
                                         : NAN,
                                     transfer->disturbed});
    return sum;
}

static struct exchanges sum_collectives(const struct fbw_node *node, enum fbw_scope scope)
{
    struct exchanges sum = {0};
    FBW_EACH (collective, node->collectives, node->collective_count)
        if (collective->scope == scope)
            count_exchange(&sum, (struct exchange){collective->partner, collective->status,
                                                   collective->bus_rate, false});
    /* Only a group has one partner; the others answer for themselves. */
    sum.has_two_partners |= scope != FBW_SCOPE_GROUP && sum.evidence_count > 0;
    return sum;
}

enum outcome {
    KEEP,
    REPLACE,
    ADD, /* The new ones replace only those with the same partner. */
};

/* Blame takes two partners, so it takes two to end it, unless the figures have become better. */
static enum outcome outcome_of(enum fbw_join join, struct exchanges old, struct exchanges new)
{
    if (old.evidence_count == 0)
        return REPLACE;
    if (new.evidence_count == 0)
        return KEEP;
    if (join == FBW_NEXT_PASS)
        return !old.has_failure && (new.has_failure || new.best_rate < old.best_rate) ? REPLACE
                                                                                      : KEEP;
    if (new.has_two_partners || new.best_rate > (1 + same_rate_share) * old.best_rate)
        return REPLACE;
    return new.partner ? ADD : KEEP;
}

static bool meets_again(const struct fbw_port *port, const struct fbw_transfer *old,
                        bool with_wrong_data)
{
    FBW_EACH (transfer, port->transfers, port->transfer_count)
        if (transfer->memory == old->memory && fbw_same_text(transfer->partner, old->partner) &&
            (with_wrong_data ? transfer->mismatches > 0 : is_evidence(transfer->status)))
            return true;
    return false;
}

/* Some transfers tell of the way between two ports, which other partners do not measure: those over
 * an uplink, and a pair that was slow alone. They stay while the port itself is as it was. */
static bool tells_of_a_path(const struct fbw_transfer *old, const struct fbw_port *from,
                            struct exchanges before, struct exchanges new)
{
    if (fabs(new.best_rate / before.best_rate - 1) > same_rate_share || !(new.best_rate > 0) ||
        !is_evidence(old->status) || meets_again(from, old, false))
        return false;
    bool was_slow =
        !(fmin(old->figures.send, old->figures.receive) > (1 - same_rate_share) * before.best_rate);
    return (old->partner_leaf && !new.has_other_leaf) ||
           (old->stage == FBW_ROUND_ALONE && was_slow);
}

static bool was_only_bypassed(const struct fbw_port *port, enum fbw_memory memory)
{
    bool is_bypassed = false;
    FBW_EACH (transfer, port->transfers, port->transfer_count)
        is_bypassed |= transfer->memory == memory && transfer->use == FBW_USE_BYPASSED;
    return is_bypassed && !(sum_transfers(port, memory).best_rate > 0);
}

static bool was_healthy(const struct fbw_transfer *transfer)
{
    struct fbw_port_figures own = transfer->figures, usual = transfer->partner_best;
    return fbw_transfer_has_figures(transfer) &&
           !(fmin(own.send, own.receive) <
             (1 - 2 * same_rate_share) * fmin(usual.send, usual.receive));
}

/* Wrong data is an incident, which only more wrong data with that partner replaces. Returns whether
 * the port's own figures from that memory are now the attempt's. */
static bool retire_transfers(const struct fbw_port *from, enum fbw_memory memory,
                             enum outcome outcome, struct fbw_port *into)
{
    struct exchanges before = sum_transfers(into, memory), new = sum_transfers(from, memory);
    bool is_all_new = outcome != KEEP, is_bypassed = was_only_bypassed(from, memory);
    size_t count = into->transfer_count, incident_count = 0;
    into->transfer_count = 0;
    FBW_EACH (old, into->transfers, count) {
        bool goes = old->memory == memory &&
                    (outcome == REPLACE || (outcome == ADD && meets_again(from, old, false)));
        /* That the port once worked must not hide that the data now goes around it. */
        goes |= old->memory == memory && is_bypassed && was_healthy(old);
        is_all_new &= goes || old->memory != memory || isnan(old->figures.send);
        if (goes && tells_of_a_path(old, from, before, new)) {
            old->figures.latency_us = NAN;
        } else if (goes && old->mismatches > 0 && !meets_again(from, old, true) &&
                   incident_count++ < INCIDENTS_MAX) {
            old->figures = old->partner_best = fbw_no_port_figures;
        } else if (goes) {
            fbw_transfer_clear(old);
            continue;
        }
        into->transfers[into->transfer_count++] = *old;
    }
    return is_all_new;
}

static bool fold_transfers(const struct fbw_attempt *attempt, const struct fbw_port *from,
                           enum fbw_memory memory, struct fbw_port *into)
{
    enum outcome outcome =
        outcome_of(attempt->join, sum_transfers(into, memory), sum_transfers(from, memory));
    if (outcome == KEEP && attempt->join == FBW_NEW_RUN && was_only_bypassed(from, memory))
        outcome = ADD;
    bool is_all_new = retire_transfers(from, memory, outcome, into);
    FBW_EACH (transfer, from->transfers, from->transfer_count) {
        if (transfer->memory != memory || into->transfer_count == FBW_TRANSFERS_MAX ||
            (outcome == KEEP && !(transfer->mismatches > 0)))
            continue;
        struct fbw_transfer *copy = fbw_port_add_transfer(into);
        *copy = fbw_transfer_copy(transfer);
        copy->measured_at = fbw_date_in(attempt, copy->measured_at);
    }
    return is_all_new;
}

static void fold_collectives(const struct fbw_attempt *attempt, enum fbw_scope scope,
                             struct fbw_node *into)
{
    const struct fbw_node *from = attempt->record;
    struct exchanges new = sum_collectives(from, scope);
    enum outcome outcome = outcome_of(attempt->join, sum_collectives(into, scope), new);
    size_t kept = 0, incident_count = 0;
    FBW_EACH (old, into->collectives, into->collective_count) {
        bool goes =
            old->scope == scope &&
            (outcome == REPLACE || (outcome == ADD && fbw_same_text(old->partner, new.partner)));
        bool is_incident = old->mismatches > 0 && incident_count++ < INCIDENTS_MAX;
        if (goes && is_incident)
            old->bus_rate = old->partner_bus_rate = NAN;
        if (goes && !is_incident)
            fbw_collective_clear(old);
        else
            into->collectives[kept++] = *old;
    }
    into->collective_count = kept;
    FBW_EACH (collective, from->collectives, from->collective_count) {
        if (collective->scope != scope || into->collective_count == FBW_COLLECTIVES_MAX ||
            (outcome == KEEP && !(collective->mismatches > 0)))
            continue;
        struct fbw_collective *copy = fbw_node_add_collective(into);
        *copy = fbw_collective_copy(collective);
        copy->measured_at = fbw_date_in(attempt, copy->measured_at);
    }
}

static bool is_listed(const struct fbw_node *record, const struct fbw_port *port)
{
    FBW_EACH (listed, record->ports, record->port_count)
        if (fbw_is_same_port(port, listed->name, listed->pci_bus_id))
            return true;
    return false;
}

static size_t count_named(const struct fbw_fold *fold, const char *name)
{
    size_t count = 0;
    FBW_EACH (state, fold->ports, fold->port_count)
        count += fbw_same_text(state->port.name, name);
    return count;
}

/* A guest's adapters can come back at other addresses, under the same names. When an adapter
 * vanishes, though, its name passes to the next, and the missing one is called was-NAME. */
static struct fbw_port_state *enter_port(struct fbw_fold *fold, const struct fbw_node *record,
                                         const struct fbw_port *port)
{
    struct fbw_port_state *found = NULL, *namesake = NULL;
    FBW_EACH (state, fold->ports, fold->port_count) {
        if (fbw_is_same_port(&state->port, port->name, port->pci_bus_id))
            found = state;
        else if (fbw_same_text(state->port.name, port->name))
            namesake = state;
    }
    if (namesake && !found && !is_listed(record, &namesake->port))
        return namesake;
    for (bool is_taken = namesake; is_taken;
         is_taken = count_named(fold, namesake->port.name) > 1) {
        char *name = fbw_format("was-%s", namesake->port.name);
        free(namesake->port.name);
        namesake->port.name = name;
    }
    found = found ? found : FBW_APPEND(fold->ports, fold->port_count);
    fbw_set_text(&found->port.name, port->name);
    return found;
}

static bool is_from_gpu(enum fbw_test test)
{
    return test == FBW_NET_GPU_SEND || test == FBW_NET_GPU_RECEIVE;
}

/* The context has a flag for each memory. */
static bool is_from_flagged_memory(const struct fbw_result *result, const void *flags)
{
    return ((const bool *)flags)[is_from_gpu(result->test) ? FBW_GPU_MEMORY : FBW_HOST_MEMORY];
}

static void fold_port(struct fbw_fold *fold, const struct fbw_attempt *attempt,
                      const struct fbw_port *from)
{
    struct fbw_port_state *state = enter_port(fold, attempt->record, from);
    struct fbw_port *port = &state->port;
    bool is_loaded = sum_transfers(from, FBW_HOST_MEMORY).evidence_count > 0;
    /* An adapter keeps its PCIe link trained when idle, so its facts count in every suite. */
    struct fbw_observation seen = {.policy = fold->policy,
                                   .attempt = attempt,
                                   .usable = true,
                                   .phases = is_loaded ? 1u << FBW_PHASE_NETWORK : 0,
                                   .conditions = fbw_conditions_of(fold->policy, &from->facts)};
    double rate = fbw_fact(&port->facts, FBW_FACT_RATE_GBIT_PER_S);
    unsigned link_rate = fbw_conditions_of(fold->policy, &port->facts).link_rate;
    /* Transfers over a link that has since been mended would read as a fault of their own. */
    if (attempt->join == FBW_NEW_RUN && (rate < fbw_fact(&from->facts, FBW_FACT_RATE_GBIT_PER_S) ||
                                         (link_rate && link_rate < seen.conditions.link_rate))) {
        FBW_EACH (transfer, port->transfers, port->transfer_count)
            transfer->figures = fbw_no_port_figures;
        fbw_drop_figures(&port->results, NULL, NULL);
    }
    fbw_fold_facts(&seen, &from->facts, &state->provenance, &port->facts);
    state->was_active |= fbw_port_is_active(from);
    if (from->pci_bus_id)
        fbw_set_text(&port->pci_bus_id, from->pci_bus_id);
    if (from->leaf)
        fbw_set_text(&port->leaf, from->leaf);

    bool stays[FBW_MEMORY_COUNT];
    for (enum fbw_memory memory = 0; memory < FBW_MEMORY_COUNT; memory++)
        stays[memory] = !fold_transfers(attempt, from, memory, port);
    if (from->reason || port->transfer_count > 0)
        fbw_set_text(&port->reason, port->transfer_count > 0 ? NULL : from->reason);
    struct fbw_results fresh = {0};
    fbw_results_merge(&fresh, &from->results);
    fbw_drop_figures(&fresh, is_from_flagged_memory, stays);
    fbw_fold_results(&seen, &fresh, &state->provenance, &port->results);
    fbw_results_clear(&fresh);
}

void fbw_network_fold(struct fbw_fold *fold, const struct fbw_attempt *attempt)
{
    const struct fbw_node *record = attempt->record;
    bool lists_ports = record->status == FBW_NODE_OK && !record->facts.known[FBW_FACT_PORTS_ERROR];
    FBW_EACH (state, fold->ports, lists_ports ? fold->port_count : 0)
        if (fbw_node_looked_for_port(record, state->port.name) && !is_listed(record, &state->port))
            fbw_set_fact_text(&state->port.facts, FBW_FACT_PORT_STATE, FBW_PORT_MISSING);
    FBW_EACH (port, record->ports, record->port_count)
        fold_port(fold, attempt, port);
    for (enum fbw_scope scope = 0; scope < FBW_SCOPE_COUNT; scope++)
        fold_collectives(attempt, scope, fold->node);
}

void fbw_network_resolve(struct fbw_fold *fold, const struct fbw_resolution *resolution)
{
    const char *host = fold->node->host;
    enum fbw_subject_kind kind = resolution->subject.kind;
    bool is_corruption = resolution->code == FBW_CODE_DATA_CORRUPTION;
    FBW_EACH (state, fold->ports, fold->port_count) {
        struct fbw_port *port = &state->port;
        bool is_named = kind == FBW_SUBJECT_NODE ||
                        fbw_subject_is(&resolution->subject, fbw_subject_of_port(host, port->name));
        if (is_named && resolution->code == FBW_CODE_PORT_DOWN)
            state->was_active = false;
        if (is_named && is_corruption)
            fbw_forget_wrong_data(&port->results);
        FBW_EACH (transfer, port->transfers, is_corruption ? port->transfer_count : 0)
            if (transfer->mismatches > 0 &&
                (is_named ||
                 fbw_subject_is(&resolution->subject,
                                fbw_subject_of_exchange(host, port->name, transfer->partner))))
                transfer->mismatches = 0;
    }
    /* Wrong data of any part of the node accounts for its wrong sums, so they go with it. */
    FBW_EACH (sum, fold->node->collectives, is_corruption ? fold->node->collective_count : 0)
        if (sum->mismatches > 0 &&
            (kind != FBW_SUBJECT_EXCHANGE ||
             (sum->scope != FBW_SCOPE_NODE &&
              fbw_subject_is(&resolution->subject,
                             fbw_subject_of_exchange(host, NULL, sum->partner)))))
            sum->mismatches = 0;
}

bool fbw_fold_has_suspect_traffic(const struct fbw_fold *fold)
{
    FBW_EACH (state, fold->ports, fold->port_count)
        FBW_EACH (transfer, state->port.transfers, state->port.transfer_count)
            if (transfer->mismatches > 0 ||
                (is_evidence(transfer->status) && !was_healthy(transfer)))
                return true;
    FBW_EACH (sum, fold->node->collectives, fold->node->collective_count)
        if (sum->mismatches > 0 || fbw_collective_has_failed(sum) ||
            sum->bus_rate < (1 - 2 * same_rate_share) * sum->partner_bus_rate)
            return true;
    return false;
}

void fbw_network_finish(struct fbw_fold *fold, struct fbw_past *past)
{
    struct fbw_node *node = fold->node;
    FBW_EACH (state, fold->ports, fold->port_count) {
        struct fbw_port *port = &state->port;
        if (node->port_count == FBW_PORTS_MAX ||
            (!state->was_active &&
             fbw_same_text(fbw_fact_text(&port->facts, FBW_FACT_PORT_STATE), FBW_PORT_MISSING)))
            continue;
        if (state->was_active)
            *FBW_APPEND(past->ports_up, past->port_up_count) =
                (struct fbw_past_port){fbw_strdup(port->name), fbw_strdup(port->pci_bus_id)};
        *FBW_APPEND(node->ports, node->port_count) = *port;
        *port = (struct fbw_port){0};
    }
}
