/* The kernel's small files. FLEETBW_SYSROOT names a folder that stands in for the root.
 * The caller frees any `char *` that these functions return. */
#ifndef FBW_AGENT_SYSFS_H
#define FBW_AGENT_SYSFS_H

#include <limits.h>

#include "common/text.h"

struct fbw_path_text {
    char text[PATH_MAX];
};

/* Where to find a file such as /sys/class/dmi/id/product_name. */
struct fbw_path_text fbw_system_path(const char *format, ...) FBW_PRINTF(1);

/* A PCI device's file, by an address such as 0000:18:00.0. */
struct fbw_path_text fbw_pci_path(const char *address, const char *file);

/* A network interface's file, by a name such as eth0. */
struct fbw_path_text fbw_net_path(const char *interface, const char *file);

/* The first line without trailing blanks; NULL if it is unreadable or empty. */
char *fbw_read_line(const char *path);

/* The decimal or 0x number that the file starts with, or NAN. */
double fbw_read_number(const char *path);

/* The number after `key` in a file of lines such as "oom_kill 3", or NAN. */
double fbw_read_keyed_number(const char *path, const char *key);

/* The last part of what a symbolic link points to; NULL if it is no link. */
char *fbw_read_link_name(const char *path);

/* Processes that the kernel has killed for lack of memory, the machine's or a cgroup's; or NAN. */
double fbw_count_oom_kills(void);

/* NVML writes a PCI address as 00000000:1A:00.0, and the kernel as 0000:1a:00.0. Each of these
 * takes either form, and gives empty text for anything else. */
struct fbw_pci_text {
    char text[32];
};
struct fbw_pci_text fbw_pci_address(const char *either);
struct fbw_pci_text fbw_pci_bus_id(const char *either);

/* The address of the PCI device that a link in sysfs leads to, or of the one that a virtio device
 * stands on. It is empty for any other, such as a USB device. */
struct fbw_pci_text fbw_pci_address_at(const char *link);

#endif
