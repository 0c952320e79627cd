#include "agent/facts/adapters.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/facts/bus.h"
#include "agent/facts/pcie.h"
#include "agent/sysfs.h"
#include "common/memory.h"

/* How near two devices are. Each bridge that they share counts one more than SAME_NUMA_NODE. */
enum { NOT_KNOWN, OTHER_SOCKET, SAME_SOCKET, SAME_NUMA_NODE };

struct place {
    struct fbw_pcie_path path;
    struct fbw_location location; /* It has no root port where the path is hidden. */
    double numa_node;
};

static void read_place(const char *address, struct place *place, struct fbw_facts *facts)
{
    fbw_pcie_find_path(address, &place->path);
    fbw_pcie_read_path(&place->path, facts, &place->location);
    place->numa_node = fbw_fact(facts, FBW_FACT_NUMA_NODE);
}

static void clear_place(struct place *place)
{
    fbw_pcie_clear_path(&place->path);
    fbw_location_clear(&place->location);
}

static int nearness(const struct place *a, const struct place *b)
{
    bool is_same_node = a->numa_node == b->numa_node;
    if (!a->location.root_port || !b->location.root_port)
        return is_same_node ? SAME_NUMA_NODE : NOT_KNOWN;
    size_t shared = 0;
    while (shared < a->path.devices.count && shared < b->path.devices.count &&
           strcmp(a->path.devices.items[shared], b->path.devices.items[shared]) == 0)
        shared++;
    if (shared > 0)
        return SAME_NUMA_NODE + (int)shared;
    if (a->location.socket != b->location.socket)
        return OTHER_SOCKET;
    return is_same_node ? SAME_NUMA_NODE : SAME_SOCKET;
}

static enum fbw_path path_of(int near)
{
    return near > SAME_NUMA_NODE ? FBW_PATH_SWITCH
           : near > OTHER_SOCKET ? FBW_PATH_HOST_BRIDGE
                                 : FBW_PATH_CROSS_SOCKET;
}

struct gpu_place {
    const char *address;
    struct place place;
    int ports_at[FBW_PATH_COUNT]; /* How many have it as their nearest, by their path to it. */
};

/* Two GPUs and two adapters often share a switch, so equally near GPUs are taken in turn. */
static void choose_nearest_gpu(const struct place *adapter, struct gpu_place *gpus, size_t count,
                               struct fbw_facts *facts)
{
    struct gpu_place *best = NULL;
    int best_near = NOT_KNOWN;
    FBW_EACH (gpu, gpus, count) {
        int near = nearness(adapter, &gpu->place);
        if (near > best_near || (best && near == best_near &&
                                 gpu->ports_at[path_of(near)] < best->ports_at[path_of(near)])) {
            best = gpu;
            best_near = near;
        }
    }
    if (!best)
        return;
    best->ports_at[path_of(best_near)]++;
    fbw_set_fact_text(facts, FBW_FACT_NEAREST_GPU, fbw_pci_bus_id(best->address).text);
    if (adapter->location.root_port && best->place.location.root_port)
        fbw_set_fact_text(facts, FBW_FACT_NEAREST_GPU_PATH, fbw_path_names[path_of(best_near)]);
}

/* A virtual function has no link of its own. Adapters, unlike GPUs, keep theirs up while idle. */
static void read_adapter(struct fbw_port *port, struct place *place)
{
    struct fbw_pci_text own = fbw_pci_address(port->pci_bus_id);
    struct fbw_pci_text parent = fbw_pci_address_at(fbw_pci_path(own.text, "physfn").text);
    if (*parent.text)
        fbw_set_fact(&port->facts, FBW_FACT_VIRTUAL_FUNCTION, true);
    read_place(*parent.text ? parent.text : own.text, place, &port->facts);
    fbw_set_fact_text(&port->facts, FBW_FACT_PCIE_ROOT_PORT, place->location.root_port);
    fbw_pcie_read_link(&place->path, (struct fbw_pcie_link){NAN, NAN}, &port->facts);
    fbw_pcie_read_errors(&place->path, &port->facts);
}

void fbw_adapters_read(struct fbw_node *node)
{
    struct fbw_strings addresses = {0};
    if (node->port_count > 0)
        fbw_bus_list_gpus(true, &addresses);
    struct gpu_place *gpus = fbw_alloc(addresses.count, sizeof *gpus);
    for (size_t i = 0; i < addresses.count; i++) {
        struct fbw_facts unused = {0};
        gpus[i].address = addresses.items[i];
        read_place(gpus[i].address, &gpus[i].place, &unused);
        fbw_facts_clear(&unused);
    }
    FBW_EACH (port, node->ports, node->port_count) {
        if (!port->pci_bus_id)
            continue;
        struct place place = {0};
        read_adapter(port, &place);
        choose_nearest_gpu(&place, gpus, addresses.count, &port->facts);
        clear_place(&place);
    }
    FBW_EACH (gpu, gpus, addresses.count)
        clear_place(&gpu->place);
    free(gpus);
    fbw_strings_clear(&addresses);
}
