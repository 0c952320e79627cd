#include "agent/facts/ports.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "agent/facts/adapters.h"
#include "agent/facts/interface.h"
#include "agent/facts/port_errors.h"
#include "agent/facts/rdma.h"
#include "common/file.h"
#include "common/memory.h"

/* A port that could be listed, and the names by which a glob can choose it. */
struct candidate {
    const char *name;
    char *device;     /* An RDMA port's, or NULL. */
    char *interface;  /* Or NULL. */
    bool is_internal; /* It leads to no other node, so only its full name chooses it. */
};

struct candidates {
    struct fbw_strings rdma_ports, interfaces;
    struct candidate *items;
    size_t count;
};

static bool belongs_to_rdma_port(const struct candidates *all, const char *interface)
{
    FBW_EACH (candidate, all->items, all->count)
        if (candidate->device && fbw_same_text(candidate->interface, interface))
            return true;
    return false;
}

static void list_candidates(struct candidates *all)
{
    fbw_rdma_list(&all->rdma_ports);
    for (size_t i = 0; i < all->rdma_ports.count; i++) {
        const char *name = all->rdma_ports.items[i];
        *FBW_APPEND(all->items, all->count) =
            (struct candidate){name, fbw_format("%.*s", (int)strcspn(name, ":"), name),
                               fbw_rdma_find_interface(name), fbw_rdma_manages_nvswitch(name)};
    }
    struct fbw_error ignored;
    fbw_list_folder(fbw_system_path("/sys/class/net").text, &all->interfaces, &ignored);
    for (size_t i = 0; i < all->interfaces.count; i++) {
        const char *name = all->interfaces.items[i];
        if (!fbw_is_folder(fbw_net_path(name, "").text) || belongs_to_rdma_port(all, name))
            continue;
        bool is_internal =
            strcmp(name, "lo") == 0 || fbw_is_folder(fbw_net_path(name, "bonding_slave").text);
        *FBW_APPEND(all->items, all->count) =
            (struct candidate){name, NULL, fbw_strdup(name), is_internal};
    }
}

static void clear_candidates(struct candidates *all)
{
    FBW_EACH (candidate, all->items, all->count) {
        free(candidate->device);
        free(candidate->interface);
    }
    free(all->items);
    fbw_strings_clear(&all->rdma_ports);
    fbw_strings_clear(&all->interfaces);
}

static void add_port(struct fbw_node *node, const struct candidate *candidate)
{
    if (fbw_node_port(node, candidate->name) || node->port_count == FBW_PORTS_MAX)
        return;
    struct fbw_port *port = fbw_node_add_port(node, candidate->name);
    fbw_set_fact(&port->facts, FBW_FACT_RDMA, candidate->device != NULL);
    if (candidate->device)
        fbw_rdma_read(port->name, &port->facts);
    else
        fbw_interface_read_link(port->name, &port->facts);
    if (candidate->interface)
        fbw_interface_read_settings(candidate->interface, &port->facts);
    fbw_port_read_error_facts(port->name, &port->facts);

    struct fbw_pci_text address =
        fbw_pci_address_at(candidate->device ? fbw_rdma_device_path(port->name, "device").text
                                             : fbw_net_path(port->name, "device").text);
    if (*address.text)
        port->pci_bus_id = fbw_strdup(fbw_pci_bus_id(address.text).text);
}

static void add_usual_ports(struct fbw_node *node, const struct candidates *all)
{
    FBW_EACH (candidate, all->items, all->count)
        if (candidate->device && !candidate->is_internal)
            add_port(node, candidate);
    FBW_EACH (port, node->ports, node->port_count)
        if (fbw_port_is_active(port))
            return;
    char *interface = fbw_interface_find_default();
    FBW_EACH (candidate, all->items, all->count)
        if (interface && fbw_same_text(candidate->interface, interface))
            add_port(node, candidate);
    free(interface);
}

static bool matches(const char *glob, const struct candidate *candidate)
{
    const char *names[] = {candidate->name, candidate->device, candidate->interface};
    for (size_t i = 0; i < FBW_COUNT(names); i++)
        if (names[i] &&
            (candidate->is_internal ? strcmp(glob, names[i]) : fnmatch(glob, names[i], 0)) == 0)
            return true;
    return false;
}

static void add_named_ports(struct fbw_node *node, const struct candidates *all,
                            const struct fbw_strings *globs)
{
    FBW_EACH (candidate, all->items, all->count)
        for (size_t i = 0; i < globs->count; i++)
            if (matches(globs->items[i], candidate))
                add_port(node, candidate);
}

static void note_unmatched_globs(struct fbw_node *node, const struct candidates *all,
                                 const struct fbw_strings *globs)
{
    struct fbw_strings unmatched = {0};
    for (size_t i = 0; i < globs->count; i++) {
        bool has_match = false;
        FBW_EACH (candidate, all->items, all->count)
            has_match |= matches(globs->items[i], candidate);
        if (!has_match)
            fbw_strings_add(&unmatched, globs->items[i]);
    }
    if (unmatched.count > 0)
        fbw_set_fact_json(&node->facts, FBW_FACT_PORT_PATTERNS_UNMATCHED,
                          fbw_json_strings(&unmatched));
    fbw_strings_clear(&unmatched);
}

static void read_rdma_needs(struct fbw_facts *facts)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0)
        fbw_set_fact(facts, FBW_FACT_MEMLOCK_LIMIT_MIB,
                     limit.rlim_cur == RLIM_INFINITY ? -1 : (double)limit.rlim_cur / (1 << 20));
    if (fbw_is_folder(fbw_system_path("/sys/module").text))
        fbw_set_fact(facts, FBW_FACT_PEERMEM_LOADED,
                     fbw_is_folder(fbw_system_path("/sys/module/nvidia_peermem").text) ||
                         fbw_is_folder(fbw_system_path("/sys/module/nv_peer_mem").text));
}

void fbw_ports_read(const struct fbw_strings *globs, struct fbw_node *node)
{
    struct candidates all = {0};
    list_candidates(&all);
    if (globs->count > 0)
        add_named_ports(node, &all, globs);
    else
        add_usual_ports(node, &all);
    note_unmatched_globs(node, &all, globs);
    clear_candidates(&all);
    fbw_adapters_read(node);
    read_rdma_needs(&node->facts);
}
