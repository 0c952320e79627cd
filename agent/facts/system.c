#include "agent/facts/system.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/facts/bus.h"
#include "agent/sysfs.h"
#include "common/file.h"
#include "common/memory.h"

/* 1 or 0 on x86, else NAN. It stops at the first processor: each costs an interrupt. */
static double hypervisor_flag(void)
{
    FILE *cpuinfo = fopen(fbw_system_path("/proc/cpuinfo").text, "re");
    if (!cpuinfo)
        return NAN;
    double flag = NAN;
    char *line = NULL;
    for (size_t room = 0; isnan(flag) && getline(&line, &room, cpuinfo) > 1;)
        if (fbw_starts_with(line, "flags"))
            flag = strstr(line, " hypervisor") != NULL;
    free(line);
    fclose(cpuinfo);
    return flag;
}

/* Arm has no such flag, and a host that passes a GeForce card through often hides it. */
static double virtualized(void)
{
    char *vendor = fbw_read_line(fbw_system_path("/sys/class/dmi/id/sys_vendor").text);
    bool is_qemu = fbw_same_text(vendor, "QEMU");
    free(vendor);
    return is_qemu ? 1 : hypervisor_flag();
}

bool fbw_system_is_virtual(void)
{
    return virtualized() > 0;
}

static const char *iommu_mode(const char *address)
{
    if (!fbw_is_folder(fbw_pci_path(address, "iommu_group").text))
        return "off";
    char *type = fbw_read_line(fbw_pci_path(address, "iommu_group/type").text);
    const char *mode = !type ? NULL : strcmp(type, "identity") == 0 ? "passthrough" : "translating";
    free(type);
    return mode;
}

static json_t *cuda_variables(void)
{
    json_t *variables = json_object();
    for (char **entry = environ; entry && *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        if (!equals || !fbw_starts_with(*entry, "CUDA_"))
            continue;
        char *name = fbw_format("%.*s", (int)(equals - *entry), *entry);
        fbw_json_put(variables, name, fbw_json_text(equals + 1));
        free(name);
    }
    return variables;
}

/* Firmware fills a serial that nobody set with words such as "To Be Filled By O.E.M.". */
static char *dmi_serial(const char *file)
{
    char *serial = fbw_read_line(fbw_system_path("/sys/class/dmi/id/%s", file).text);
    if (serial && (!strpbrk(serial, "123456789") || strstr(serial, "123456789")))
        fbw_set_text(&serial, NULL);
    return serial;
}

/* A bond gives its members one address, and keeps the factory's beside it. */
static char *factory_address(const char *interface)
{
    enum { FROM_FACTORY = 0 };
    char *address = fbw_read_line(fbw_net_path(interface, "bonding_slave/perm_hwaddr").text);
    if (!address &&
        fbw_read_number(fbw_net_path(interface, "addr_assign_type").text) == FROM_FACTORY)
        address = fbw_read_line(fbw_net_path(interface, "address").text);
    return address;
}

/* The factory address of the first network adapter stands for the machine, because
 * DMI's UUID needs root, and /etc/machine-id is the same in all clones of an image. Adapters are
 * taken in the order of the bus, which does not change when they are renamed. The BMC's USB adapter
 * has one address in all servers of a make. An InfiniBand interface's address ends in its port's
 * GUID, and only that part stays the same. */
static char *machine_id(void)
{
    const size_t guid_length = strlen("00:00:00:00:00:00:00:00");
    struct fbw_strings interfaces = {0};
    struct fbw_error ignored;
    fbw_list_folder(fbw_system_path("/sys/class/net").text, &interfaces, &ignored);
    char *id = NULL;
    char *first_device = NULL;
    for (size_t i = 0; i < interfaces.count; i++) {
        char *device = realpath(fbw_net_path(interfaces.items[i], "device").text, NULL);
        bool is_earlier = device && !strstr(device, "/usb") &&
                          (!first_device || strcmp(device, first_device) < 0);
        char *address = is_earlier ? factory_address(interfaces.items[i]) : NULL;
        if (address) {
            size_t length = strlen(address);
            fbw_set_text(&id, address + (length > guid_length ? length - guid_length : 0));
            fbw_set_text(&first_device, device);
        }
        free(address);
        free(device);
    }
    free(first_device);
    fbw_strings_clear(&interfaces);
    return id;
}

static void take_text(struct fbw_facts *facts, enum fbw_fact fact, char *text)
{
    fbw_set_fact_text(facts, fact, text);
    free(text);
}

void fbw_system_survey(struct fbw_facts *node_facts)
{
    char *serial = dmi_serial("chassis_serial");
    take_text(node_facts, FBW_FACT_CHASSIS_SERIAL, serial ? serial : dmi_serial("product_serial"));
    take_text(node_facts, FBW_FACT_PLATFORM,
              fbw_read_line(fbw_system_path("/sys/class/dmi/id/product_name").text));
    take_text(node_facts, FBW_FACT_MACHINE_ID, machine_id());
    take_text(node_facts, FBW_FACT_BOOT_ID,
              fbw_read_line(fbw_system_path("/proc/sys/kernel/random/boot_id").text));
    fbw_set_fact(node_facts, FBW_FACT_VIRTUALIZED, virtualized());
    fbw_set_fact_json(node_facts, FBW_FACT_ENVIRONMENT, cuda_variables());

    struct fbw_strings gpus = {0};
    fbw_bus_list_gpus(false, &gpus);
    if (fbw_is_folder(fbw_system_path("/sys/bus/pci/devices").text))
        fbw_set_fact(node_facts, FBW_FACT_GPUS_ON_BUS, (double)gpus.count);
    if (gpus.count > 0)
        fbw_set_fact_text(node_facts, FBW_FACT_IOMMU, iommu_mode(gpus.items[0]));
    fbw_strings_clear(&gpus);
}
