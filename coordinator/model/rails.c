#include "coordinator/model/rails.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/hostlist.h"
#include "common/memory.h"
#include "common/stats.h"

static int compare_sizes(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

static int compare_makes(const struct fbw_node *a, const struct fbw_node *b)
{
    int order = (a->source == FBW_SIMULATED) - (b->source == FBW_SIMULATED);
    return order ? order
                 : fbw_compare_text(fbw_fact_text(&a->facts, FBW_FACT_PLATFORM),
                                    fbw_fact_text(&b->facts, FBW_FACT_PLATFORM));
}

/* One PCI function may have several ports, which their names number after a colon. */
static int compare_places(const struct fbw_rail_port *a, const struct fbw_rail_port *b)
{
    int order = compare_makes(a->node, b->node);
    if (order == 0)
        order = fbw_compare_text(a->port->pci_bus_id, b->port->pci_bus_id);
    if (order == 0 && a->port->pci_bus_id)
        return fbw_compare_text(strchr(a->port->name, ':'), strchr(b->port->name, ':'));
    return order ? order : strverscmp(a->port->name, b->port->name);
}

static int compare_by_node(const void *a, const void *b)
{
    return compare_sizes(((const struct fbw_rail_port *)a)->node_at,
                         ((const struct fbw_rail_port *)b)->node_at);
}

static int compare_by_place(const void *a, const void *b)
{
    int order = compare_places(a, b);
    return order ? order : compare_by_node(a, b);
}

static struct fbw_rail *add_rail(struct fbw_rails *rails, const char *name)
{
    struct fbw_rail *rail = FBW_APPEND(rails->items, rails->count);
    rail->name = name;
    return rail;
}

static bool has_node(const struct fbw_rail *rail, size_t node_at)
{
    FBW_EACH (member, rail->ports, rail->count)
        if (member->node_at == node_at)
            return true;
    return false;
}

static void join_by_name(struct fbw_rails *rails, const struct fbw_rail_port *port)
{
    struct fbw_rail *found = NULL;
    FBW_EACH (rail, rails->items, rails->count)
        if (!found && strcmp(rail->name, port->port->name) == 0 &&
            compare_makes(rail->ports->node, port->node) == 0 && !has_node(rail, port->node_at))
            found = rail;
    if (!found)
        found = add_rail(rails, port->port->name);
    *FBW_APPEND(found->ports, found->count) = *port;
}

/* Makes a rail of ports that have one place, unless they are all on one node. The others, such as
 * a second interface of the same PCI function, are appended to `rest`. */
static void join_by_place(struct fbw_rails *rails, const struct fbw_rail_port *ports, size_t count,
                          struct fbw_rail *rest)
{
    struct fbw_rail *rail =
        ports[0].node_at != ports[count - 1].node_at ? add_rail(rails, ports->port->name) : rest;
    for (size_t i = 0; i < count; i++) {
        struct fbw_rail *to = i > 0 && ports[i].node_at == ports[i - 1].node_at ? rest : rail;
        *FBW_APPEND(to->ports, to->count) = ports[i];
    }
}

void fbw_rails_of(const struct fbw_node *const *nodes, size_t count, struct fbw_rails *rails)
{
    struct fbw_rail all = {0};
    struct fbw_rail rest = {0};
    for (size_t i = 0; i < count; i++)
        FBW_EACH (port, nodes[i]->ports, nodes[i]->port_count)
            *FBW_APPEND(all.ports, all.count) = (struct fbw_rail_port){i, nodes[i], port};
    fbw_sort(all.ports, all.count, sizeof *all.ports, compare_by_place);

    *rails = (struct fbw_rails){0};
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        while (end < all.count && compare_places(&all.ports[first], &all.ports[end]) == 0)
            end++;
        join_by_place(rails, &all.ports[first], end - first, &rest);
    }
    FBW_EACH (port, rest.ports, rest.count)
        join_by_name(rails, port);
    for (size_t i = 0; rest.count > 0 && i < rails->count; i++)
        fbw_sort(rails->items[i].ports, rails->items[i].count, sizeof *all.ports, compare_by_node);
    free(all.ports);
    free(rest.ports);
}

void fbw_rails_clear(struct fbw_rails *rails)
{
    FBW_EACH (rail, rails->items, rails->count)
        free(rail->ports);
    free(rails->items);
    *rails = (struct fbw_rails){0};
}

static int compare_name_to_rail_port(const void *name, const void *port)
{
    return fbw_compare_hosts(name, ((const struct fbw_rail_port *)port)->node->host);
}

const struct fbw_rail_port *fbw_rail_port_on(const struct fbw_rail *rail, const char *host)
{
    return bsearch(host, rail->ports, rail->count, sizeof *rail->ports, compare_name_to_rail_port);
}

static void add_known(double *values, size_t *count, double value)
{
    if (!isnan(value))
        values[(*count)++] = value;
}

double fbw_healthy_rate(double *rates, size_t count)
{
    double floor = 0.9 * fbw_spread_of(rates, count).upper_quartile;
    size_t slow = 0;
    while (slow < count && rates[slow] < floor)
        slow++;
    return count ? fbw_median(rates + slow, count - slow) : NAN;
}

struct fbw_port_figures fbw_rail_reference(const struct fbw_rail *rail, enum fbw_memory memory)
{
    double *rates = fbw_alloc(2 * rail->count, sizeof *rates);
    double *latencies = fbw_alloc(rail->count, sizeof *latencies);
    size_t rate_count = 0;
    size_t latency_count = 0;
    FBW_EACH (member, rail->ports, rail->count) {
        struct fbw_port_figures best = fbw_no_port_figures;
        FBW_EACH (transfer, member->port->transfers, member->port->transfer_count)
            if (transfer->memory == memory && transfer->stage == FBW_ROUND_SURVEY &&
                fbw_transfer_has_figures(transfer))
                fbw_port_figures_keep_best(&best, transfer->figures);
        add_known(rates, &rate_count, best.send);
        add_known(rates, &rate_count, best.receive);
        add_known(latencies, &latency_count, best.latency_us);
    }
    double rate = fbw_healthy_rate(rates, rate_count);
    struct fbw_port_figures reference = {rate, rate, fbw_median(latencies, latency_count)};
    free(rates);
    free(latencies);
    return reference;
}
