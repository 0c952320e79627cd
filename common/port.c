#include "common/port.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

const char *const fbw_round_stage_names[FBW_ROUND_STAGE_COUNT] = {"survey", "retest", "alone"};
const char *const fbw_memory_names[FBW_MEMORY_COUNT] = {"host", "gpu"};
const char *const fbw_port_use_names[FBW_USE_COUNT] = {"unknown", "confirmed", "bypassed"};
const char *const fbw_scope_names[FBW_SCOPE_COUNT] = {"node", "group", "fleet"};

const struct fbw_port_figures fbw_no_port_figures = {NAN, NAN, NAN};
const struct fbw_transfer fbw_no_transfer = {
    .figures = {NAN, NAN, NAN}, .partner_best = {NAN, NAN, NAN}, .mismatches = NAN};
const struct fbw_collective fbw_no_collective = {
    .bus_rate = NAN, .partner_bus_rate = NAN, .size_mib = NAN, .mismatches = NAN};

struct fbw_transfer *fbw_port_add_transfer(struct fbw_port *port)
{
    struct fbw_transfer *transfer = FBW_APPEND(port->transfers, port->transfer_count);
    *transfer = fbw_no_transfer;
    return transfer;
}

bool fbw_is_same_port(const struct fbw_port *port, const char *name, const char *pci_bus_id)
{
    if (!port->pci_bus_id || !pci_bus_id)
        return fbw_same_text(port->name, name);
    return fbw_same_text(port->pci_bus_id, pci_bus_id) &&
           fbw_same_text(strchr(port->name, ':'), strchr(name, ':'));
}

bool fbw_port_name_fits(const char *glob, const char *name)
{
    char *device = fbw_format("%.*s", (int)strcspn(name, ":"), name);
    bool fits = fnmatch(glob, name, 0) == 0 || fnmatch(glob, device, 0) == 0;
    free(device);
    return fits;
}

bool fbw_port_is_active(const struct fbw_port *port)
{
    return fbw_same_text(fbw_fact_text(&port->facts, FBW_FACT_PORT_STATE), "active");
}

bool fbw_transfer_has_figures(const struct fbw_transfer *transfer)
{
    return transfer->status == FBW_STATUS_OK && transfer->use != FBW_USE_BYPASSED;
}

bool fbw_transfer_has_failed(const struct fbw_transfer *transfer)
{
    return transfer->status == FBW_STATUS_FAILED || transfer->status == FBW_STATUS_TIMEOUT;
}

bool fbw_collective_has_failed(const struct fbw_collective *collective)
{
    return collective->status == FBW_STATUS_FAILED || collective->status == FBW_STATUS_TIMEOUT;
}

void fbw_port_figures_keep_best(struct fbw_port_figures *best, struct fbw_port_figures other)
{
    best->send = fmax(best->send, other.send);
    best->receive = fmax(best->receive, other.receive);
    best->latency_us = fmin(best->latency_us, other.latency_us);
}

struct fbw_port_figures fbw_port_best(const struct fbw_port *port, enum fbw_memory memory)
{
    struct fbw_port_figures best = fbw_no_port_figures;
    FBW_EACH (transfer, port->transfers, port->transfer_count)
        if (transfer->memory == memory && fbw_transfer_has_figures(transfer))
            fbw_port_figures_keep_best(&best, transfer->figures);
    return best;
}

size_t fbw_port_undisturbed_partners(const struct fbw_port *port, enum fbw_memory memory)
{
    struct fbw_strings partners = {0};
    FBW_EACH (transfer, port->transfers, port->transfer_count)
        if (transfer->memory == memory && fbw_transfer_has_figures(transfer) &&
            !transfer->disturbed && !fbw_strings_contain(&partners, transfer->partner))
            fbw_strings_add(&partners, transfer->partner);
    size_t count = partners.count;
    fbw_strings_clear(&partners);
    return count;
}

struct fbw_transfer fbw_transfer_copy(const struct fbw_transfer *transfer)
{
    struct fbw_transfer copy = *transfer;
    copy.partner = fbw_strdup(transfer->partner);
    copy.partner_leaf = fbw_strdup(transfer->partner_leaf);
    copy.reason = fbw_strdup(transfer->reason);
    copy.via = fbw_strdup(transfer->via);
    return copy;
}

struct fbw_collective fbw_collective_copy(const struct fbw_collective *collective)
{
    struct fbw_collective copy = *collective;
    copy.partner = fbw_strdup(collective->partner);
    copy.reason = fbw_strdup(collective->reason);
    return copy;
}

void fbw_port_merge(struct fbw_port *into, const struct fbw_port *from)
{
    if (from->pci_bus_id)
        fbw_set_text(&into->pci_bus_id, from->pci_bus_id);
    if (from->leaf)
        fbw_set_text(&into->leaf, from->leaf);
    if (from->reason)
        fbw_set_text(&into->reason, from->reason);
    fbw_facts_merge(&into->facts, &from->facts);
    fbw_results_merge(&into->results, &from->results);
    FBW_EACH (transfer, from->transfers, from->transfer_count)
        *fbw_port_add_transfer(into) = fbw_transfer_copy(transfer);
}

void fbw_transfer_clear(struct fbw_transfer *transfer)
{
    fbw_set_text(&transfer->partner, NULL);
    fbw_set_text(&transfer->partner_leaf, NULL);
    fbw_set_text(&transfer->reason, NULL);
    fbw_set_text(&transfer->via, NULL);
}

void fbw_collective_clear(struct fbw_collective *collective)
{
    fbw_set_text(&collective->partner, NULL);
    fbw_set_text(&collective->reason, NULL);
}

void fbw_port_clear(struct fbw_port *port)
{
    FBW_EACH (transfer, port->transfers, port->transfer_count)
        fbw_transfer_clear(transfer);
    fbw_facts_clear(&port->facts);
    fbw_results_clear(&port->results);
    free(port->transfers);
    free(port->name);
    free(port->pci_bus_id);
    free(port->leaf);
    free(port->reason);
    *port = (struct fbw_port){0};
}
