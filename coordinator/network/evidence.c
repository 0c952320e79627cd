#include "coordinator/network/evidence.h"

#include <math.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include "common/hostlist.h"
#include "common/memory.h"

void fbw_add_network_limit(struct fbw_node *addition, const char *format, ...)
{
    struct fbw_string_stream stream;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(fbw_string_begin(&stream), format, arguments);
    va_end(arguments);
    char *sentence = fbw_string_end(&stream);

    json_t *known = fbw_fact_to_json(&addition->facts, FBW_FACT_NETWORK_LIMITS);
    json_t *limits = json_array();
    for (size_t i = 0; i < json_array_size(known); i++)
        if (!fbw_same_text(json_string_value(json_array_get(known, i)), sentence))
            json_array_append(limits, json_array_get(known, i));
    json_array_append_new(limits, fbw_json_text(sentence));
    fbw_set_fact_json(&addition->facts, FBW_FACT_NETWORK_LIMITS, limits);
    json_decref(known);
    free(sentence);
}

void fbw_add_error_rises(struct fbw_facts *into, const struct fbw_facts *from)
{
    const enum fbw_fact fact = FBW_FACT_PORT_ERRORS_UNDER_LOAD;
    if (!from->known[fact])
        return;
    json_t *sums = into->known[fact] ? json_copy(into->values[fact].json) : json_object();
    const char *name;
    json_t *rise;
    json_object_foreach (from->values[fact].json, name, rise)
        fbw_json_put(sums, name,
                     fbw_json_number(json_number_value(json_object_get(sums, name)) +
                                     json_number_value(rise)));
    fbw_set_fact_json(into, fact, sums);
}

static const struct fbw_party *partner_of(const struct fbw_meeting *meeting,
                                          const struct fbw_party *party)
{
    return &meeting->parties[party == meeting->parties];
}

/* The first party that vanished, or met a limit of ours. The others then waited for it in vain. */
static const struct fbw_party *find_dropout(const struct fbw_meeting *meeting)
{
    FBW_EACH (party, meeting->parties, meeting->party_count)
        if (fbw_party_status(party) == FBW_STATUS_LOST ||
            fbw_party_status(party) == FBW_STATUS_SKIPPED)
            return party;
    return NULL;
}

static void excuse(enum fbw_status *status, char **reason, const struct fbw_party *dropout)
{
    if (!dropout || *status == FBW_STATUS_OK)
        return;
    *status = FBW_STATUS_LOST;
    free(*reason);
    *reason = fbw_format("%s did not take part to the end", dropout->node->host);
}

static double sum_of_known(double a, double b)
{
    return isnan(a) ? b : isnan(b) ? a : a + b;
}

static void keep_transfer(const struct fbw_meetings *meetings, const struct fbw_meeting *meeting,
                          const struct fbw_party *party, struct fbw_node *addition)
{
    const struct fbw_party *partner = partner_of(meeting, party);
    const struct fbw_transfer *own = fbw_party_transfer(party),
                              *partners = fbw_party_transfer(partner);
    struct fbw_port *port = fbw_node_port(addition, party->port->name);
    if (!own || own->status == FBW_STATUS_SKIPPED)
        return;
    fbw_add_error_rises(&port->facts, &fbw_node_port(party->outcome, port->name)->facts);
    struct fbw_transfer *transfer = fbw_port_add_transfer(port);
    *transfer = fbw_transfer_copy(own);
    fbw_set_text(&transfer->partner, partner->node->host);
    fbw_set_text(&transfer->partner_leaf, meeting->sharing > 0 ? partner->leaf : NULL);
    transfer->memory = meetings->traffic == FBW_GPU_TRAFFIC ? FBW_GPU_MEMORY : FBW_HOST_MEMORY;
    transfer->round = meeting->round;
    transfer->stage = meeting->stage;
    transfer->sharing = meeting->sharing;
    excuse(&transfer->status, &transfer->reason, find_dropout(meeting));
    if (!partners)
        return;
    if (!isnan(partners->figures.receive)) /* Only the receiver knows when data has arrived. */
        transfer->figures.send = partners->figures.receive;
    transfer->mismatches = sum_of_known(own->mismatches, partners->mismatches);
    /* If the other end took another way, the figure is that way's and not this port's. */
    transfer->disturbed |= partners->disturbed || partners->use == FBW_USE_BYPASSED;
    transfer->latency_disturbed |= partners->latency_disturbed || partners->use == FBW_USE_BYPASSED;
}

/* Wrong sums reach every rank, so each node's own count will do. */
static void keep_collectives(const struct fbw_meetings *meetings, const struct fbw_meeting *meeting,
                             struct fbw_node *const *additions)
{
    const struct fbw_party *dropout = find_dropout(meeting);
    int ranks = 0;
    FBW_EACH (party, meeting->parties, meeting->party_count)
        ranks += (int)party->node->gpu_count;
    FBW_EACH (party, meeting->parties, meeting->party_count) {
        if (!fbw_party_collective(party) || fbw_party_status(party) == FBW_STATUS_SKIPPED)
            continue;
        struct fbw_collective *collective = fbw_node_add_collective(additions[party->node_at]);
        *collective = fbw_collective_copy(fbw_party_collective(party));
        collective->scope = meetings->scope;
        if (meetings->scope == FBW_SCOPE_GROUP)
            fbw_set_text(&collective->partner, partner_of(meeting, party)->node->host);
        collective->nodes = (int)meeting->party_count;
        collective->ranks = ranks;
        collective->round = meeting->round;
        collective->stage = meeting->stage;
        excuse(&collective->status, &collective->reason, dropout);
    }
}

static void keep_absence(const struct fbw_meetings *meetings, const struct fbw_party *party,
                         struct fbw_node *addition)
{
    if (party->is_gone) {
        addition->status = FBW_NODE_PARTIAL;
        free(addition->reason);
        addition->reason = fbw_format("it was lost during the network tests: %s", party->absence);
    } else if (meetings->traffic == FBW_HOST_TRAFFIC) {
        fbw_set_text(&fbw_node_port(addition, party->port->name)->reason, party->absence);
        fbw_add_network_limit(addition, "MPI could not run all its rounds over %s: %s.",
                              party->port->name, party->absence);
    } else {
        fbw_add_network_limit(addition, "NCCL's tests were left out: %s.", party->absence);
    }
}

/* What keeps NCCL from loading is a limit too, whatever it is. */
static void keep_limit(const struct fbw_meeting *meeting, const struct fbw_party *party,
                       struct fbw_node *addition)
{
    enum fbw_status status = fbw_party_status(party);
    if (status == FBW_STATUS_OK || status == FBW_STATUS_LOST ||
        (status != FBW_STATUS_SKIPPED && !meeting->only_loads))
        return;
    const char *reason =
        party->port ? fbw_party_transfer(party)->reason : fbw_party_collective(party)->reason;
    fbw_add_network_limit(addition, "NCCL's tests were left out: %s.",
                          reason ? reason : "it failed");
}

void fbw_keep_outcomes(const struct fbw_meetings *meetings, struct fbw_node *const *additions)
{
    FBW_EACH (meeting, meetings->items, meetings->count) {
        FBW_EACH (party, meeting->parties, meeting->party_count) {
            struct fbw_node *addition = additions[party->node_at];
            if (party->outcome)
                fbw_facts_merge(&addition->facts, &party->outcome->facts);
            if (party->absence)
                keep_absence(meetings, party, addition);
            keep_limit(meeting, party, addition);
            if (party->port)
                keep_transfer(meetings, meeting, party, addition);
        }
        if (meetings->traffic == FBW_ALL_REDUCE && !meeting->only_loads)
            keep_collectives(meetings, meeting, additions);
    }
}

void fbw_excuse_idle_rail(const struct fbw_rail *rail, struct fbw_node *const *additions)
{
    const char *reason = NULL;
    FBW_EACH (member, rail->ports, rail->count)
        FBW_EACH (transfer, member->port->transfers, member->port->transfer_count) {
            if (transfer->status == FBW_STATUS_OK)
                return;
            reason = fbw_transfer_has_failed(transfer) ? transfer->reason : reason;
        }
    for (size_t at = 0; reason && at < rail->count; at++) {
        const struct fbw_rail_port *member = &rail->ports[at];
        fbw_add_network_limit(additions[member->node_at],
                              "MPI moved no data between any two nodes over %s: %s.",
                              member->port->name, reason);
        FBW_EACH (transfer, member->port->transfers, member->port->transfer_count)
            if (transfer->status == FBW_STATUS_FAILED)
                transfer->status = FBW_STATUS_SKIPPED;
    }
}

void fbw_note_partners_best(const struct fbw_rail *rail)
{
    FBW_EACH (member, rail->ports, rail->count)
        FBW_EACH (transfer, member->port->transfers, member->port->transfer_count) {
            const struct fbw_rail_port *partner = fbw_rail_port_on(rail, transfer->partner);
            if (!partner)
                continue;
            FBW_EACH (other, partner->port->transfers, partner->port->transfer_count)
                if (other->memory == transfer->memory && fbw_transfer_has_figures(other) &&
                    !fbw_same_text(other->partner, member->node->host))
                    fbw_port_figures_keep_best(&transfer->partner_best, other->figures);
        }
}

static int compare_name_to_node(const void *name, const void *node)
{
    return fbw_compare_hosts(name, (*(struct fbw_node *const *)node)->host);
}

void fbw_note_group_partners_best(struct fbw_node *const *additions, size_t count)
{
    for (size_t i = 0; i < count; i++)
        FBW_EACH (group, additions[i]->collectives, additions[i]->collective_count) {
            struct fbw_node *const *partner = group->partner
                                                  ? bsearch(group->partner, additions, count,
                                                            sizeof(void *), compare_name_to_node)
                                                  : NULL;
            if (!partner)
                continue;
            FBW_EACH (other, (*partner)->collectives, (*partner)->collective_count)
                if (other->partner && other->status == FBW_STATUS_OK &&
                    !fbw_same_text(other->partner, additions[i]->host))
                    group->partner_bus_rate = fmax(group->partner_bus_rate, other->bus_rate);
        }
}

static const struct port_test {
    enum fbw_test test;
    enum fbw_memory memory;
    size_t offset; /* Of its figure. */
} port_tests[] = {
    {FBW_NET_SEND, FBW_HOST_MEMORY, offsetof(struct fbw_port_figures, send)},
    {FBW_NET_RECEIVE, FBW_HOST_MEMORY, offsetof(struct fbw_port_figures, receive)},
    {FBW_NET_LATENCY, FBW_HOST_MEMORY, offsetof(struct fbw_port_figures, latency_us)},
    {FBW_NET_GPU_SEND, FBW_GPU_MEMORY, offsetof(struct fbw_port_figures, send)},
    {FBW_NET_GPU_RECEIVE, FBW_GPU_MEMORY, offsetof(struct fbw_port_figures, receive)},
};

/* A slow partner drags a figure down, so a result's `median` is the best, and `min` the worst. */
static void put_best(struct fbw_results *results, enum fbw_test test, double *figures, size_t count)
{
    if (count == 0)
        return;
    struct fbw_result result = fbw_result_of_samples(test, figures, count);
    struct fbw_result_detail range = fbw_detail_of(&result);
    result.median = fbw_tests[test].lower_is_better ? range.min : range.max;
    fbw_results_put(results, result);
}

static void sum_up_port(struct fbw_port *port, const struct port_test *row)
{
    double *figures = fbw_alloc(port->transfer_count, sizeof *figures);
    size_t count = 0;
    FBW_EACH (transfer, port->transfers, port->transfer_count) {
        double figure = *(const double *)((const char *)&transfer->figures + row->offset);
        if (transfer->memory == row->memory && fbw_transfer_has_figures(transfer) && !isnan(figure))
            figures[count++] = figure;
    }
    put_best(&port->results, row->test, figures, count);
    free(figures);
}

static void sum_up_collectives(struct fbw_node *addition, enum fbw_test test, enum fbw_scope scope)
{
    double *rates = fbw_alloc(addition->collective_count, sizeof *rates);
    size_t count = 0;
    FBW_EACH (collective, addition->collectives, addition->collective_count)
        if (collective->scope == scope && collective->status == FBW_STATUS_OK &&
            !isnan(collective->bus_rate))
            rates[count++] = collective->bus_rate;
    put_best(&addition->results, test, rates, count);
    free(rates);
}

static bool shows_something(const struct fbw_transfer *transfer)
{
    return transfer->status == FBW_STATUS_OK || fbw_transfer_has_failed(transfer) ||
           transfer->mismatches > 0;
}

/* Transfers that show nothing must not take the place of an earlier run's. */
static void drop_empty_transfers(struct fbw_port *port)
{
    bool has_evidence[FBW_MEMORY_COUNT] = {false};
    FBW_EACH (transfer, port->transfers, port->transfer_count)
        has_evidence[transfer->memory] |= shows_something(transfer);
    size_t kept = 0;
    FBW_EACH (transfer, port->transfers, port->transfer_count) {
        if (has_evidence[transfer->memory]) {
            port->transfers[kept++] = *transfer;
            continue;
        }
        if (transfer->memory == FBW_HOST_MEMORY && !port->reason)
            port->reason = fbw_strdup(transfer->reason);
        fbw_transfer_clear(transfer);
    }
    port->transfer_count = kept;
    if (has_evidence[FBW_HOST_MEMORY])
        fbw_set_text(&port->reason, NULL);
}

void fbw_sum_up_network(const struct fbw_plan *plan, struct fbw_node *addition)
{
    FBW_EACH (port, addition->ports, addition->port_count)
        drop_empty_transfers(port);
    FBW_EACH (row, port_tests, FBW_COUNT(port_tests))
        if (fbw_plan_selects(plan, row->test))
            FBW_EACH (port, addition->ports, addition->port_count)
                sum_up_port(port, row);
    sum_up_collectives(addition, FBW_NCCL_NODE, FBW_SCOPE_NODE);
    sum_up_collectives(addition, FBW_NCCL_FLEET, FBW_SCOPE_GROUP);
}
