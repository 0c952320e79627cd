#include "agent/facts/rdma.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/facts/system.h"
#include "common/file.h"
#include "common/memory.h"

void fbw_rdma_list(struct fbw_strings *names)
{
    struct fbw_strings devices = {0};
    struct fbw_error ignored;
    fbw_list_folder(fbw_system_path("/sys/class/infiniband").text, &devices, &ignored);
    for (size_t d = 0; d < devices.count; d++) {
        struct fbw_strings ports = {0};
        fbw_list_folder(fbw_rdma_device_path(devices.items[d], "ports").text, &ports, &ignored);
        for (size_t p = 0; p < ports.count; p++)
            fbw_strings_take(names, fbw_format("%s:%s", devices.items[d], ports.items[p]));
        fbw_strings_clear(&ports);
    }
    fbw_strings_clear(&devices);
}

bool fbw_rdma_is_port(const char *name)
{
    return strchr(name, ':');
}

static int port_number(const char *name)
{
    return (int)strtol(strchrnul(name, ':') + fbw_rdma_is_port(name), NULL, 10);
}

struct fbw_path_text fbw_rdma_device_path(const char *name, const char *file)
{
    return fbw_system_path("/sys/class/infiniband/%.*s/%s", (int)strcspn(name, ":"), name, file);
}

struct fbw_path_text fbw_rdma_port_path(const char *name, const char *file)
{
    return fbw_system_path("/sys/class/infiniband/%.*s/ports/%d/%s", (int)strcspn(name, ":"), name,
                           port_number(name), file);
}

/* RoCE names its interface beside its first address, and that is the way to find a bond. Otherwise
 * the adapter's interfaces give their ports from 0. Partitions of ib0 sort after it. */
char *fbw_rdma_find_interface(const char *name)
{
    char *interface = fbw_read_line(fbw_rdma_port_path(name, "gid_attrs/ndevs/0").text);
    struct fbw_strings names = {0};
    struct fbw_error ignored;
    fbw_list_folder(fbw_rdma_device_path(name, "device/net").text, &names, &ignored);
    for (size_t i = 0; !interface && i < names.count; i++)
        if (fbw_read_number(fbw_net_path(names.items[i], "dev_port").text) == port_number(name) - 1)
            interface = fbw_strdup(names.items[i]);
    fbw_strings_clear(&names);
    return interface;
}

/* 1 or 0; NAN without root, who alone may read a device's Vital Product Data. */
static double is_marked_for_management(const char *address)
{
    static const char mark[] = "SMDL=SW_MNG";
    char *data;
    size_t size;
    struct fbw_error ignored;
    if (fbw_read_file(fbw_pci_path(address, "vpd").text, 64 << 10, &data, &size, &ignored) < 0)
        return NAN;
    bool is_marked = memmem(data, size, mark, strlen(mark));
    free(data);
    return is_marked;
}

static bool is_physical_infiniband(const char *address)
{
    enum { INFINIBAND_CLASS = 0x020700 };
    return fbw_read_number(fbw_pci_path(address, "class").text) == INFINIBAND_CLASS &&
           !fbw_is_folder(fbw_pci_path(address, "physfn").text);
}

/* HGX B200 and B300 boards manage their NVSwitches through one ConnectX-7 with four InfiniBand
 * functions, of which only some may bear the mark. Without root we go by the count of four, since
 * an adapter for the network has one or two. A guest cannot, as a hypervisor may group any
 * functions. */
bool fbw_rdma_manages_nvswitch(const char *name)
{
    enum { FUNCTIONS_MAX = 8, MANAGING_FUNCTIONS = 4 };
    struct fbw_pci_text address = fbw_pci_address_at(fbw_rdma_device_path(name, "device").text);
    if (!*address.text || !is_physical_infiniband(address.text))
        return false;
    double is_marked = NAN;
    int functions = 0;
    for (int function = 0; function < FUNCTIONS_MAX; function++) {
        address.text[strlen(address.text) - 1] = (char)('0' + function);
        if (is_physical_infiniband(address.text)) {
            functions++;
            is_marked = fmax(is_marked, is_marked_for_management(address.text));
        }
    }
    return isnan(is_marked) ? functions == MANAGING_FUNCTIONS && !fbw_system_is_virtual()
                            : is_marked > 0;
}

struct state_name {
    const char *kernel, *ours;
};

static const struct state_name states[] = {
    {"DOWN", "down"},     {"INIT", "init"},           {"ARMED", "init"},
    {"ACTIVE", "active"}, {"ACTIVE_DEFER", "active"},
};

static const struct state_name physical_states[] = {
    {"Sleep", "sleep"},       {"Polling", "polling"},
    {"Disabled", "disabled"}, {"PortConfigurationTraining", "training"},
    {"LinkUp", "link_up"},    {"LinkErrorRecovery", "recovering"},
    {"Phy Test", "test"},
};

/* The file holds a number and a name, as in "4: ACTIVE". NULL if the name is none of ours. */
static const char *read_state(const char *path, const struct state_name *names, size_t count)
{
    char *text = fbw_read_line(path);
    const char *word = text ? strstr(text, ": ") : NULL;
    const char *state = NULL;
    FBW_EACH (name, names, count)
        if (word && strcmp(word + strlen(": "), name->kernel) == 0)
            state = name->ours;
    free(text);
    return state;
}

static const char *link_layer(const char *name)
{
    char *layer = fbw_read_line(fbw_rdma_port_path(name, "link_layer").text);
    char *driver = fbw_read_link_name(fbw_rdma_device_path(name, "device/driver").text);
    const char *ours = fbw_same_text(driver, "efa")         ? "efa"
                       : fbw_same_text(layer, "InfiniBand") ? "infiniband"
                       : fbw_same_text(layer, "Ethernet")   ? "ethernet"
                                                            : NULL;
    free(layer);
    free(driver);
    return ours;
}

/* "400 Gb/sec (4X NDR)" */
static void read_rate(const char *name, struct fbw_facts *facts)
{
    char *text = fbw_read_line(fbw_rdma_port_path(name, "rate").text);
    const char *width = text ? strchr(text, '(') : NULL;
    double rate = text ? strtod(text, NULL) : 0;
    double lanes = width ? strtod(width + 1, NULL) : 0;
    fbw_set_fact(facts, FBW_FACT_RATE_GBIT_PER_S, rate > 0 ? rate : NAN);
    fbw_set_fact(facts, FBW_FACT_LANES, lanes > 0 ? lanes : NAN);
    free(text);
}

void fbw_rdma_read(const char *name, struct fbw_facts *facts)
{
    const char *state =
        read_state(fbw_rdma_port_path(name, "state").text, states, FBW_COUNT(states));
    fbw_set_fact_text(facts, FBW_FACT_PORT_STATE, state);
    fbw_set_fact_text(facts, FBW_FACT_PORT_PHYSICAL_STATE,
                      read_state(fbw_rdma_port_path(name, "phys_state").text, physical_states,
                                 FBW_COUNT(physical_states)));
    fbw_set_fact_text(facts, FBW_FACT_LINK_LAYER, link_layer(name));
    if (fbw_same_text(state, "active")) /* A port that is down still shows 10 or 40 Gb/s. */
        read_rate(name, facts);

    char *adapter = fbw_read_line(fbw_rdma_device_path(name, "board_id").text);
    if (!adapter)
        adapter = fbw_read_line(fbw_rdma_device_path(name, "hca_type").text);
    char *firmware = fbw_read_line(fbw_rdma_device_path(name, "fw_ver").text);
    fbw_set_fact_text(facts, FBW_FACT_ADAPTER, adapter);
    fbw_set_fact_text(facts, FBW_FACT_FIRMWARE, firmware);
    free(adapter);
    free(firmware);
}
