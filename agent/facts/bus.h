/* NVIDIA's devices on the PCI bus, read without entering their driver. */
#ifndef FBW_AGENT_BUS_H
#define FBW_AGENT_BUS_H

#include "common/text.h"

/* Appends the PCI addresses of NVIDIA's GPUs in order: all, or those bound to its driver. */
void fbw_bus_list_gpus(bool only_bound, struct fbw_strings *addresses);

/* Appends the bus IDs of the GPUs that NVIDIA's driver should list, and returns how many others
 * there are. Those have another driver, such as vfio-pci, or have none and are of another model
 * than the cards that it took: a display card that is too old for it, for example. */
int fbw_bus_list_own_slots(struct fbw_strings *bus_ids);

bool fbw_bus_has_nvswitch(void);

/* How many of /dev/nvidia0, /dev/nvidia1 and so on we may open. */
int fbw_bus_count_device_files(void);

#endif
