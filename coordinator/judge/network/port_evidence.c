#include "coordinator/judge/network/port_evidence.h"

#include "common/memory.h"
#include "coordinator/judge/network/rail_cohorts.h"

struct fbw_candidate *fbw_raise_for_port(struct fbw_node_context *context,
                                         const struct fbw_judged_port *port, const char *words)
{
    struct fbw_candidate *candidate = fbw_raise(context, NULL, "%s", words);
    candidate->port = port->port->name;
    fbw_cite_text(candidate, "pci_bus_id", port->port->pci_bus_id);
    fbw_cite_text(candidate, "switch", port->port->leaf);
    fbw_cite_fact(candidate, port->facts, FBW_FACT_INTERFACE);
    candidate->offer = (struct fbw_retest_offer){
        "net.*", port->rail->rail, &port->rail->blame[FBW_HOST_MEMORY], .at = port->at};
    return candidate;
}

void fbw_cite_transfers(const struct fbw_node *node, struct fbw_candidate *candidate,
                        const struct fbw_port *port, enum fbw_memory memory)
{
    struct fbw_strings partners = {0};
    const char *reason = NULL;
    FBW_EACH (transfer, port->transfers, port->transfer_count) {
        if (transfer->memory != memory)
            continue;
        if (!fbw_strings_contain(&partners, transfer->partner))
            fbw_strings_add(&partners, transfer->partner);
        reason = fbw_transfer_has_failed(transfer) ? transfer->reason : reason;
    }
    fbw_json_put(candidate->evidence, "partners", fbw_json_strings(&partners));
    fbw_cite_text(candidate, "reason", reason);
    candidate->measured_at = fbw_transfers_at(node, port, memory);
    fbw_strings_clear(&partners);
}

void fbw_say_wrong_transfers(const struct fbw_node *node, struct fbw_candidate *candidate,
                             const struct fbw_port *port, enum fbw_memory memory)
{
    struct fbw_strings partners = {0};
    double words = 0;
    candidate->measured_at = 0;
    FBW_EACH (transfer, port->transfers, port->transfer_count) {
        if (transfer->memory != memory || !(transfer->mismatches > 0))
            continue;
        time_t at = transfer->measured_at ? transfer->measured_at : node->measured_at;
        candidate->measured_at = at > candidate->measured_at ? at : candidate->measured_at;
        words += transfer->mismatches;
        if (!fbw_strings_contain(&partners, transfer->partner))
            fbw_strings_add(&partners, transfer->partner);
    }
    fbw_say(candidate, " with %s, in %s", fbw_count(partners.count, "partner").text,
            fbw_count(words, "word").text);
    candidate->share = 1 / words;
    fbw_cite(candidate, "mismatches", words);
    fbw_json_put(candidate->evidence, "partners", fbw_json_strings(&partners));
    fbw_strings_clear(&partners);
}
