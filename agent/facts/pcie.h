/* The PCIe path from a card to its root port, from sysfs. */
#ifndef FBW_AGENT_PCIE_H
#define FBW_AGENT_PCIE_H

#include "agent/topology.h"

struct fbw_pcie_path {
    /* Addresses from the root port to the card. Items 2i and 2i + 1 are the two ends of one hop.
     * Where the path is hidden only the card is listed; without a bus ID, nothing. */
    struct fbw_strings devices;
};

struct fbw_pcie_link {
    double gen, width; /* NAN if unknown. */
};

void fbw_pcie_find_path(const char *bus_id, struct fbw_pcie_path *path);
void fbw_pcie_clear_path(struct fbw_pcie_path *path);

/* What the card and the path can do, ACS, the NUMA node, and the card's place. */
void fbw_pcie_read_path(const struct fbw_pcie_path *path, struct fbw_facts *facts,
                        struct fbw_location *location);

/* Sets the facts of the hop that is slowest now, given what NVML says of the card's own. */
void fbw_pcie_read_link(const struct fbw_pcie_path *path, struct fbw_pcie_link own,
                        struct fbw_facts *facts);

/* Sets the AER counts of both ends of the card's own link. False if the kernel keeps none. */
bool fbw_pcie_read_errors(const struct fbw_pcie_path *path, struct fbw_facts *facts);

#endif
