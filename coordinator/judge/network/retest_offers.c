#include "coordinator/judge/network/retest_offers.h"

#include <fnmatch.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "common/hostlist.h"
#include "common/memory.h"

/* An RDMA port is also matched by its device's name. */
static bool is_matched(const struct fbw_strings *globs, const char *port)
{
    char *device = fbw_format("%.*s", (int)strcspn(port, ":"), port);
    bool matches = false;
    FBW_EACH (glob, globs->items, globs->count)
        matches |= fnmatch(*glob, port, 0) == 0 || fnmatch(*glob, device, 0) == 0;
    free(device);
    return matches;
}

/* The node's patterns are its newest visit's, and a sweep or a hook may have chosen other ports. */
static void add_missed_ports(const struct fbw_finding *finding, const struct fbw_node *node,
                             struct fbw_strings *globs)
{
    bool are_usual = globs->count == 0;
    FBW_EACH (port, node->ports, node->port_count)
        if (fbw_finding_names_port(finding, port->name))
            are_usual &= fbw_fact(&port->facts, FBW_FACT_RDMA) != 0;
    FBW_EACH (port, node->ports, are_usual ? 0 : node->port_count)
        if (fbw_finding_names_port(finding, port->name) && !is_matched(globs, port->name))
            fbw_strings_add(globs, port->name);
}

static char *command_for(const struct fbw_finding *finding, const struct fbw_node *node,
                         const struct fbw_strings *hosts, const char *tests)
{
    for (size_t i = 0; i < hosts->count; i++)
        if (!fbw_host_is_safe(hosts->items[i]))
            return NULL;
    struct fbw_strings globs = {0};
    const json_t *patterns = fbw_fact_json(&node->facts, FBW_FACT_PORT_PATTERNS);
    for (size_t i = 0; i < json_array_size(patterns); i++)
        if (json_is_string(json_array_get(patterns, i)))
            fbw_strings_add(&globs, json_string_value(json_array_get(patterns, i)));
    add_missed_ports(finding, node, &globs);
    char *glob_list = fbw_strings_join(&globs, ","), *quoted_globs = fbw_shell_quote(glob_list);
    char *host_list = fbw_strings_join(hosts, ",");
    char *command = fbw_format("fleetbw run --hosts %s --tests '%s'%s%s", host_list, tests,
                               globs.count ? " --ports " : "", globs.count ? quoted_globs : "");
    free(host_list);
    free(quoted_globs);
    free(glob_list);
    fbw_strings_clear(&globs);
    return command;
}

/* The command comes last and has no full stop, so that it can be copied. */
void fbw_add_retest_command(struct fbw_finding *finding, const struct fbw_node *node,
                            const struct fbw_strings *hosts, const char *tests)
{
    char *command = command_for(finding, node, hosts, tests);
    if (!command)
        return;
    char *action = fbw_format("%s Then test it again: %s", finding->action, command);
    free(finding->action);
    finding->action = action;
    fbw_json_put(finding->evidence, "retest", fbw_json_text(command));
    free(command);
}

/* A partner's merits add up, and each outweighs those before it. */
enum {
    MERIT_UP = 1,
    MERIT_NO_FINDING = FBW_PARTNER_MERIT_MOST + 1,
    MERIT_MOST = MERIT_UP + FBW_PARTNER_MERIT_MOST + MERIT_NO_FINDING,
};

static int merit_of(const struct fbw_cohorts *cohorts, const struct fbw_retest_offer *offer,
                    size_t partner)
{
    const struct fbw_rail_port *member = &offer->rail->ports[partner];
    bool is_good = offer->blame->ports[partner].is_good;
    bool is_untried = fbw_port_is_active(member->port) && member->port->transfer_count == 0;
    if (partner == offer->at || (!is_good && !is_untried) || member->node->status != FBW_NODE_OK ||
        !fbw_host_is_safe(member->node->host))
        return 0;
    int on_rail = offer->at != SIZE_MAX ? fbw_partner_merit(offer->blame, offer->at, partner)
                                        : is_good * FBW_PARTNER_MERIT_MOST;
    return MERIT_UP + on_rail + (cohorts->nodes[member->node_at].has_fault ? 0 : MERIT_NO_FINDING);
}

static void add_partners(const struct fbw_cohorts *cohorts, const struct fbw_retest_offer *offer,
                         struct fbw_strings *hosts)
{
    struct choice {
        int merit;
        const char *host;
    } best = {0}, second = {0};
    for (size_t at = 0; offer->rail && at < offer->rail->count && second.merit < MERIT_MOST; at++) {
        struct choice tried = {merit_of(cohorts, offer, at), offer->rail->ports[at].node->host};
        if (tried.merit > second.merit)
            second = tried.merit > best.merit ? best : tried;
        if (tried.merit > best.merit)
            best = tried;
    }
    fbw_strings_add(hosts, best.host ? best.host : "GOOD1");
    fbw_strings_add(hosts, second.host ? second.host : "GOOD2");
}

void fbw_make_retest_offers(const struct fbw_cohorts *cohorts, struct fbw_report *report)
{
    FBW_EACH (offer, cohorts->network.offers, cohorts->network.offer_count) {
        struct fbw_finding *finding = &report->findings[offer->finding];
        struct fbw_strings hosts = {0};
        fbw_strings_add(&hosts, finding->node->host);
        add_partners(cohorts, offer, &hosts);
        fbw_add_retest_command(finding, finding->node, &hosts, offer->tests);
        fbw_strings_clear(&hosts);
    }
}
