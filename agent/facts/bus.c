#include "agent/facts/bus.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/sysfs.h"
#include "common/file.h"
#include "common/memory.h"

enum { VENDOR_NVIDIA = 0x10de };

/* Ranges of PCI classes. Bridges and a card's audio function have NVIDIA's vendor ID too. */
struct class_range {
    int first, last;
};
static const struct class_range display_controllers = {0x030000, 0x03ffff};
static const struct class_range nvswitches = {0x068000, 0x0680ff};

static int compare_addresses(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void list_devices(const char *folder, struct class_range classes,
                         struct fbw_strings *addresses)
{
    struct fbw_strings names = {0};
    struct fbw_error ignored;
    fbw_list_folder(fbw_system_path("/sys/bus/pci/%s", folder).text, &names, &ignored);
    /* Natural order is wrong for hexadecimal. */
    fbw_sort(names.items, names.count, sizeof(char *), compare_addresses);
    for (size_t i = 0; i < names.count; i++) {
        if (fbw_read_number(fbw_pci_path(names.items[i], "vendor").text) != VENDOR_NVIDIA)
            continue;
        double class = fbw_read_number(fbw_pci_path(names.items[i], "class").text);
        if (class >= classes.first && class <= classes.last)
            fbw_strings_add(addresses, names.items[i]);
    }
    fbw_strings_clear(&names);
}

void fbw_bus_list_gpus(bool only_bound, struct fbw_strings *addresses)
{
    list_devices(only_bound ? "drivers/nvidia" : "devices", display_controllers, addresses);
}

static double device_id(const char *address)
{
    return fbw_read_number(fbw_pci_path(address, "device").text);
}

static bool is_foreign(const char *address, const struct fbw_strings *bound)
{
    if (fbw_strings_contain(bound, address))
        return false;
    if (fbw_is_folder(fbw_pci_path(address, "driver").text))
        return true;
    for (size_t i = 0; i < bound->count; i++)
        if (device_id(bound->items[i]) == device_id(address))
            return false;
    return bound->count > 0 && !isnan(device_id(address));
}

int fbw_bus_list_own_slots(struct fbw_strings *bus_ids)
{
    struct fbw_strings all = {0};
    struct fbw_strings bound = {0};
    fbw_bus_list_gpus(false, &all);
    fbw_bus_list_gpus(true, &bound);
    int foreign = 0;
    for (size_t i = 0; i < all.count; i++) {
        if (is_foreign(all.items[i], &bound))
            foreign++;
        else
            fbw_strings_add(bus_ids, fbw_pci_bus_id(all.items[i]).text);
    }
    fbw_strings_clear(&all);
    fbw_strings_clear(&bound);
    return foreign;
}

bool fbw_bus_has_nvswitch(void)
{
    struct fbw_strings switches = {0};
    list_devices("devices", nvswitches, &switches);
    bool has_any = switches.count > 0;
    fbw_strings_clear(&switches);
    return has_any;
}

/* access() asks the device cgroup too, and unlike open() does not wake the GPU. */
int fbw_bus_count_device_files(void)
{
    struct fbw_strings names = {0};
    struct fbw_error ignored;
    fbw_list_folder(fbw_system_path("/dev").text, &names, &ignored);
    int count = 0;
    for (size_t i = 0; i < names.count; i++) {
        long minor;
        count +=
            fbw_starts_with(names.items[i], "nvidia") &&
            fbw_parse_integer(names.items[i] + strlen("nvidia"), 0, 253, &minor, &ignored) == 0 &&
            access(fbw_system_path("/dev/%s", names.items[i]).text, R_OK | W_OK) == 0;
    }
    fbw_strings_clear(&names);
    return count;
}
