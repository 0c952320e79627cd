#include "agent/facts/system.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/sysfs.h"
#include "common/file.h"
#include "common/memory.h"

enum { VENDOR_NVIDIA = 0x10de, CLASS_DISPLAY = 0x03 };

/* NVSwitches, bridges and a card's audio function have NVIDIA's vendor ID too. */
static bool is_gpu(const char *address)
{
    return fbw_read_number(fbw_pci_path(address, "vendor").text) == VENDOR_NVIDIA &&
           floor(fbw_read_number(fbw_pci_path(address, "class").text) / 0x10000) == CLASS_DISPLAY;
}

static int compare_addresses(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void fbw_gpus_on_bus(bool only_bound, struct fbw_strings *addresses)
{
    struct fbw_strings names = {0};
    struct fbw_error ignored;
    const char *folder = only_bound ? "drivers/nvidia" : "devices";
    fbw_list_folder(fbw_system_path("/sys/bus/pci/%s", folder).text, &names, &ignored);
    /* Natural order is wrong for hexadecimal. */
    fbw_sort(names.items, names.count, sizeof(char *), compare_addresses);
    for (size_t i = 0; i < names.count; i++)
        if (is_gpu(names.items[i]))
            fbw_strings_add(addresses, names.items[i]);
    fbw_strings_clear(&names);
}

/* access() asks the device cgroup too, and unlike open() does not wake the GPU. */
int fbw_count_device_files(void)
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

bool fbw_is_virtual_machine(void)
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

void fbw_survey_system(struct fbw_facts *node_facts)
{
    char *platform = fbw_read_line(fbw_system_path("/sys/class/dmi/id/product_name").text);
    fbw_set_fact_text(node_facts, FBW_FACT_PLATFORM, platform);
    free(platform);
    fbw_set_fact(node_facts, FBW_FACT_VIRTUALIZED, virtualized());
    fbw_set_fact_json(node_facts, FBW_FACT_ENVIRONMENT, cuda_variables());

    struct fbw_strings gpus = {0};
    fbw_gpus_on_bus(false, &gpus);
    if (fbw_is_folder(fbw_system_path("/sys/bus/pci/devices").text))
        fbw_set_fact(node_facts, FBW_FACT_GPUS_ON_BUS, (double)gpus.count);
    if (gpus.count > 0)
        fbw_set_fact_text(node_facts, FBW_FACT_IOMMU, iommu_mode(gpus.items[0]));
    fbw_strings_clear(&gpus);
}
