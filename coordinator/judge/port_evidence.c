#include "coordinator/judge/port_evidence.h"

#include <stdint.h>
#include <stdlib.h>

#include "common/hostlist.h"
#include "common/memory.h"
#include "coordinator/judge/rail_cohorts.h"

char *fbw_network_command(const struct fbw_node *node, const struct fbw_strings *hosts,
                          const char *tests)
{
    for (size_t i = 0; i < hosts->count; i++)
        if (!fbw_host_is_safe(hosts->items[i]))
            return NULL;
    struct fbw_strings globs = {0};
    const json_t *patterns = fbw_fact_json(&node->facts, FBW_FACT_PORT_PATTERNS);
    for (size_t i = 0; i < json_array_size(patterns); i++)
        if (json_is_string(json_array_get(patterns, i)))
            fbw_strings_add(&globs, json_string_value(json_array_get(patterns, i)));
    char *glob_list = fbw_strings_join(&globs, ","), *quoted_globs = fbw_shell_quote(glob_list);
    char *host_list = hosts->count > 3 ? fbw_hostlist_fold(hosts) : fbw_strings_join(hosts, ",");
    char *quoted_hosts = fbw_shell_quote(host_list);
    char *command = fbw_format("fleetbw run --hosts %s --tests '%s'%s%s", quoted_hosts, tests,
                               globs.count ? " --ports " : "", globs.count ? quoted_globs : "");
    free(quoted_hosts);
    free(host_list);
    free(quoted_globs);
    free(glob_list);
    fbw_strings_clear(&globs);
    return command;
}

/* The run measures all of the partners' ports, so the best partners have no doubtful one. */
static bool has_only_good_ports(const struct fbw_judged_node *judged)
{
    FBW_EACH (port, judged->ports, judged->node->port_count)
        if (port->is_active ? !port->verdicts[FBW_HOST_MEMORY]->is_good : port->like->members > 0)
            return false;
    return true;
}

enum {
    MERIT_UNMEASURED = 1,
    MERIT_ALL_GOOD = 4,
    MERIT_MOST = MERIT_ALL_GOOD + FBW_PARTNER_MERIT_MOST + 1
};

static int merit_of(const struct fbw_node_context *context, const struct fbw_rail *rail,
                    const struct fbw_rail_blame *blame, size_t at, size_t partner)
{
    const struct fbw_rail_port *member = &rail->ports[partner];
    if (member->node == context->node || member->node->status != FBW_NODE_OK ||
        !fbw_host_is_safe(member->node->host))
        return 0;
    if (!blame->ports[partner].is_good)
        return fbw_port_is_active(member->port) && member->port->transfer_count == 0
                   ? MERIT_UNMEASURED
                   : 0;
    int merit =
        at == SIZE_MAX ? MERIT_MOST - MERIT_ALL_GOOD : 1 + fbw_partner_merit(blame, at, partner);
    return merit +
           (has_only_good_ports(&context->cohorts->nodes[member->node_at]) ? MERIT_ALL_GOOD : 0);
}

static void add_partners(const struct fbw_node_context *context, const struct fbw_rail *rail,
                         const struct fbw_rail_blame *blame, size_t at, struct fbw_strings *hosts)
{
    static const char *const placeholders[] = {"GOOD1", "GOOD2"};
    struct choice {
        int merit;
        const char *host;
    } best = {0}, second = {0};
    for (size_t partner = 0; rail && partner < rail->count && second.merit < MERIT_MOST;
         partner++) {
        struct choice tried = {merit_of(context, rail, blame, at, partner),
                               rail->ports[partner].node->host};
        if (tried.merit > second.merit)
            second = tried.merit > best.merit ? best : tried;
        if (tried.merit > best.merit)
            best = tried;
    }
    fbw_strings_add(hosts, best.host ? best.host : placeholders[0]);
    fbw_strings_add(hosts, second.host ? second.host : placeholders[1]);
}

void fbw_offer_retest(const struct fbw_node_context *context, struct fbw_candidate *candidate,
                      const struct fbw_rail *rail, const struct fbw_rail_blame *blame, size_t at)
{
    struct fbw_strings hosts = {0};
    fbw_strings_add(&hosts, context->node->host);
    add_partners(context, rail, blame, at, &hosts);
    char *command =
        fbw_network_command(context->node, &hosts, candidate->crosses_nodes ? "nccl.*" : "net.*");
    fbw_cite_text(candidate, "retest", command);
    free(command);
    fbw_strings_clear(&hosts);
}

struct fbw_candidate *fbw_raise_for_port(struct fbw_node_context *context,
                                         const struct fbw_judged_port *port, const char *words)
{
    struct fbw_candidate *candidate = fbw_raise(context, NULL, "%s", words);
    candidate->port = port->port->name;
    fbw_cite_text(candidate, "pci_bus_id", port->port->pci_bus_id);
    fbw_cite_text(candidate, "switch", port->port->leaf);
    fbw_cite_fact(candidate, port->facts, FBW_FACT_INTERFACE);
    fbw_offer_retest(context, candidate, port->rail->rail, &port->rail->blame[FBW_HOST_MEMORY],
                     port->at);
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
    fbw_say(candidate, " with %zu partners, in %.0f words", partners.count, words);
    candidate->share = 1 / words;
    fbw_cite(candidate, "mismatches", words);
    fbw_json_put(candidate->evidence, "partners", fbw_json_strings(&partners));
    fbw_strings_clear(&partners);
}
