#include "agent/facts/pcie.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/facts/system.h"
#include "agent/sysfs.h"
#include "common/file.h"
#include "common/memory.h"

/* From the PCI Express Base Specification. */
enum { CONFIG_BYTES = 4096, FIRST_EXTENDED_CAPABILITY = 0x100 };
enum { ACS_ID = 0x000d, ACS_CONTROL_AT = 6, ACS_REDIRECTS = 1 << 2 | 1 << 3, WIDTH_MAX = 32 };

/* Generation 5 at x8 and 4 at x16 are equally fast, but for rounding. */
static const double same_rate_share = 0.98;

void fbw_pcie_clear_path(struct fbw_pcie_path *path)
{
    fbw_strings_clear(&path->devices);
}

/* The folder is /sys/devices/pci0000:15/0000:15:01.0/.../0000:18:00.0. */
static void walk(const char *address, struct fbw_pcie_path *path)
{
    char *folder = realpath(fbw_pci_path(address, "").text, NULL);
    struct fbw_strings parts = {0};
    fbw_strings_split(&parts, folder ? folder : "", "/");
    for (size_t i = 0; i < parts.count; i++) {
        if (*fbw_pci_address(parts.items[i]).text)
            fbw_strings_add(&path->devices, parts.items[i]);
        else
            fbw_pcie_clear_path(path);
    }
    fbw_strings_clear(&parts);
    free(folder);
}

void fbw_pcie_find_path(const char *bus_id, struct fbw_pcie_path *path)
{
    struct fbw_pci_text address = fbw_pci_address(bus_id ? bus_id : "");
    if (!*address.text)
        return;
    /* A hypervisor's bridges are made up, and so are their speeds. */
    if (!fbw_system_is_virtual())
        walk(address.text, path);
    if (path->devices.count == 0 || path->devices.count % 2) {
        fbw_pcie_clear_path(path);
        fbw_strings_add(&path->devices, address.text);
    }
}

/* A port with no link reports a speed of "Unknown" and a width of 0 or 255. */
static struct fbw_pcie_link read_port(const char *address, const char *speed, const char *width)
{
    static const double gt_per_s[] = {2.5, 5, 8, 16, 32, 64};
    struct fbw_pcie_link link = {NAN, fbw_read_number(fbw_pci_path(address, width).text)};
    double rate = fbw_read_number(fbw_pci_path(address, speed).text);
    for (size_t i = 0; i < FBW_COUNT(gt_per_s); i++)
        if (rate == gt_per_s[i])
            link.gen = (double)i + 1;
    if (link.width < 1 || link.width > WIDTH_MAX)
        link.width = NAN;
    return link;
}

static struct fbw_pcie_link capability(const char *address)
{
    return read_port(address, "max_link_speed", "max_link_width");
}

static struct fbw_pcie_link state(const char *address)
{
    return read_port(address, "current_link_speed", "current_link_width");
}

static struct fbw_pcie_link lesser(struct fbw_pcie_link a, struct fbw_pcie_link b)
{
    return (struct fbw_pcie_link){fmin(a.gen, b.gen), fmin(a.width, b.width)};
}

static bool is_slower(struct fbw_pcie_link a, struct fbw_pcie_link b)
{
    return fbw_pcie_rate(a.gen, a.width) < same_rate_share * fbw_pcie_rate(b.gen, b.width);
}

/* Of equally slow hops this and fbw_pcie_read_link both take the one nearest the card, so on a
 * healthy path they describe the same hop. */
static struct fbw_pcie_link least_capable(const struct fbw_strings *devices,
                                          struct fbw_pcie_link card)
{
    struct fbw_pcie_link least = capability(devices->items[devices->count - 2]);
    struct fbw_pcie_link usable = lesser(least, card);
    for (size_t end = devices->count - 2; end > 0; end -= 2) {
        struct fbw_pcie_link hop =
            lesser(capability(devices->items[end - 2]), capability(devices->items[end - 1]));
        if (is_slower(hop, usable))
            least = usable = hop;
    }
    return least;
}

static unsigned word_at(const char *config, size_t at)
{
    return (unsigned char)config[at] | (unsigned)(unsigned char)config[at + 1] << 8;
}

/* 1 or 0; NAN without root, to whom alone the kernel shows more than the first 64 bytes. */
static double port_redirects(const char *address)
{
    char *config;
    size_t size;
    struct fbw_error ignored;
    if (fbw_read_file(fbw_pci_path(address, "config").text, CONFIG_BYTES, &config, &size,
                      &ignored) < 0)
        return NAN;
    double redirects = size == CONFIG_BYTES ? 0 : NAN;
    size_t at = FIRST_EXTENDED_CAPABILITY;
    for (size_t left = CONFIG_BYTES / 8; left > 0 && at && at + 8 <= size; left--) {
        if (word_at(config, at) == ACS_ID && word_at(config, at + ACS_CONTROL_AT) & ACS_REDIRECTS)
            redirects = 1;
        at = word_at(config, at + 2) >> 4 & ~3u;
    }
    free(config);
    return redirects;
}

/* Only a switch's downstream ports can turn peer traffic away from a shorter way. */
static double path_redirects(const struct fbw_strings *devices)
{
    bool is_unread = devices->count <= 2;
    for (size_t port = 2; port < devices->count; port += 2) {
        double redirects = port_redirects(devices->items[port]);
        if (redirects > 0)
            return 1;
        is_unread |= isnan(redirects);
    }
    return is_unread ? NAN : 0;
}

/* A socket may hold several NUMA nodes, so ask one of the card's processors. */
static int socket_of(const char *address)
{
    double cpu = fbw_read_number(fbw_pci_path(address, "local_cpulist").text);
    double socket = fbw_read_number(
        fbw_system_path("/sys/devices/system/cpu/cpu%.0f/topology/physical_package_id", cpu).text);
    return socket > 0 ? (int)socket : 0;
}

void fbw_pcie_read_path(const struct fbw_pcie_path *path, struct fbw_facts *facts,
                        struct fbw_location *location)
{
    const struct fbw_strings *devices = &path->devices;
    if (devices->count == 0)
        return;
    const char *address = devices->items[devices->count - 1];
    double numa_node = fbw_read_number(fbw_pci_path(address, "numa_node").text);
    fbw_set_fact(facts, FBW_FACT_NUMA_NODE, numa_node >= 0 ? numa_node : NAN);

    /* A card may advertise less while it idles, so NVML's figure for the card counts too. */
    struct fbw_pcie_link card = capability(address);
    card.gen = fmax(card.gen, fbw_fact(facts, FBW_FACT_PCIE_GEN_MAX));
    fbw_set_fact(facts, FBW_FACT_PCIE_GEN_MAX, card.gen);
    fbw_set_fact(facts, FBW_FACT_PCIE_WIDTH_MAX, card.width);
    if (devices->count == 1)
        return;

    struct fbw_pcie_link least = least_capable(devices, card);
    fbw_set_fact(facts, FBW_FACT_PCIE_PATH_GEN_MAX, least.gen);
    fbw_set_fact(facts, FBW_FACT_PCIE_PATH_WIDTH_MAX, least.width);
    fbw_set_fact(facts, FBW_FACT_PCIE_ACS_REDIRECT, path_redirects(devices));
    location->root_port = fbw_strdup(devices->items[0]);
    location->socket = socket_of(address);
}

void fbw_pcie_read_link(const struct fbw_pcie_path *path, struct fbw_pcie_link own,
                        struct fbw_facts *facts)
{
    const struct fbw_strings *devices = &path->devices;
    const char *address = devices->count ? devices->items[devices->count - 1] : NULL;
    struct fbw_pcie_link slowest = own;
    if (isnan(fbw_pcie_rate(own.gen, own.width)))
        slowest = address ? state(address) : (struct fbw_pcie_link){NAN, NAN};
    for (size_t end = devices->count; end > 2; end -= 2) {
        struct fbw_pcie_link hop = state(devices->items[end - 3]);
        if (is_slower(hop, slowest)) {
            slowest = hop;
            address = devices->items[end - 3];
        }
    }
    fbw_set_fact(facts, FBW_FACT_PCIE_GEN, slowest.gen);
    fbw_set_fact(facts, FBW_FACT_PCIE_WIDTH, slowest.width);
    fbw_set_fact_text(facts, FBW_FACT_PCIE_BOTTLENECK,
                      address && !isnan(slowest.gen) ? fbw_pci_bus_id(address).text : NULL);
}

/* An error is counted by the end of the link that received the bad data. */
static double link_errors(const struct fbw_strings *devices, const char *file, const char *total)
{
    double sum = NAN;
    for (size_t i = devices->count > 2 ? devices->count - 2 : 0; i < devices->count; i++) {
        double count = fbw_read_keyed_number(fbw_pci_path(devices->items[i], file).text, total);
        sum = isnan(sum) ? count : sum + fmax(count, 0);
    }
    return sum;
}

bool fbw_pcie_read_errors(const struct fbw_pcie_path *path, struct fbw_facts *facts)
{
    const struct fbw_strings *devices = &path->devices;
    fbw_set_fact(facts, FBW_FACT_PCIE_AER_CORRECTABLE,
                 link_errors(devices, "aer_dev_correctable", "TOTAL_ERR_COR"));
    fbw_set_fact(facts, FBW_FACT_PCIE_AER_UNCORRECTABLE,
                 link_errors(devices, "aer_dev_nonfatal", "TOTAL_ERR_NONFATAL") +
                     link_errors(devices, "aer_dev_fatal", "TOTAL_ERR_FATAL"));
    return facts->known[FBW_FACT_PCIE_AER_CORRECTABLE];
}
