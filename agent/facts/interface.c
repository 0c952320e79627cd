#include "agent/facts/interface.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <math.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include "agent/sysfs.h"
#include "common/file.h"

static bool has_address(const struct ifaddrs *interface, const struct addrinfo *addresses)
{
    const struct sockaddr_in *own = (const struct sockaddr_in *)interface->ifa_addr;
    if (!own || own->sin_family != AF_INET || interface->ifa_flags & IFF_LOOPBACK)
        return false;
    for (const struct addrinfo *address = addresses; address; address = address->ai_next)
        if (((const struct sockaddr_in *)address->ai_addr)->sin_addr.s_addr == own->sin_addr.s_addr)
            return true;
    return false;
}

/* A second address of an interface has a label such as eth0:1. */
static char *find_by_host_name(void)
{
    char *host = fbw_read_line(fbw_system_path("/proc/sys/kernel/hostname").text);
    struct addrinfo *addresses = NULL;
    struct ifaddrs *interfaces = NULL;
    char *name = NULL;
    if (host &&
        getaddrinfo(host, NULL, &(struct addrinfo){.ai_family = AF_INET}, &addresses) == 0) {
        getifaddrs(&interfaces);
        for (const struct ifaddrs *it = interfaces; it && !name; it = it->ifa_next)
            if (has_address(it, addresses))
                name = fbw_format("%.*s", (int)strcspn(it->ifa_name, ":"), it->ifa_name);
        freeifaddrs(interfaces);
        freeaddrinfo(addresses);
    }
    free(host);
    return name;
}

/* The kernel lists the routes to one destination by their metric, the best first. */
static char *find_by_default_route(void)
{
    enum { NAME, DESTINATION, MASK = 7 };
    FILE *routes = fopen(fbw_system_path("/proc/net/route").text, "re");
    char *name = NULL;
    char line[256];
    while (routes && !name && fgets(line, sizeof line, routes)) {
        struct fbw_strings fields = {0};
        fbw_strings_split(&fields, line, " \t\n");
        if (fields.count > MASK && strcmp(fields.items[DESTINATION], "00000000") == 0 &&
            strcmp(fields.items[MASK], "00000000") == 0)
            name = fbw_strdup(fields.items[NAME]);
        fbw_strings_clear(&fields);
    }
    if (routes)
        fclose(routes);
    return name;
}

char *fbw_interface_find_default(void)
{
    char *name = find_by_host_name();
    if (!name)
        name = find_by_default_route();
    if (name && !fbw_is_folder(fbw_net_path(name, "").text))
        fbw_set_text(&name, NULL);
    return name;
}

static bool file_says(const char *interface, const char *file, const char *word)
{
    char *text = fbw_read_line(fbw_net_path(interface, file).text);
    bool is_same = fbw_same_text(text, word);
    free(text);
    return is_same;
}

static bool is_bond(const char *name)
{
    return fbw_is_folder(fbw_net_path(name, "bonding").text);
}

static int count_members_up(const char *bond)
{
    char *names = fbw_read_line(fbw_net_path(bond, "bonding/slaves").text);
    struct fbw_strings members = {0};
    fbw_strings_split(&members, names ? names : "", " ");
    int count = 0;
    for (size_t i = 0; i < members.count; i++)
        count += file_says(members.items[i], "bonding_slave/mii_status", "up");
    fbw_strings_clear(&members);
    free(names);
    return count;
}

void fbw_interface_read_settings(const char *name, struct fbw_facts *facts)
{
    fbw_set_fact_text(facts, FBW_FACT_INTERFACE, name);
    fbw_set_fact(facts, FBW_FACT_MTU, fbw_read_number(fbw_net_path(name, "mtu").text));
    if (is_bond(name))
        fbw_set_fact(facts, FBW_FACT_BOND_MEMBERS, count_members_up(name));
}

/* Some drivers leave the state "unknown". A software device such as a veth makes up its speed. */
void fbw_interface_read_link(const char *name, struct fbw_facts *facts)
{
    bool is_up = file_says(name, "operstate", "up") ||
                 (file_says(name, "operstate", "unknown") && file_says(name, "carrier", "1"));
    fbw_set_fact_text(facts, FBW_FACT_PORT_STATE, is_up ? "active" : "down");
    bool is_infiniband = fbw_read_number(fbw_net_path(name, "type").text) == ARPHRD_INFINIBAND;
    fbw_set_fact_text(facts, FBW_FACT_LINK_LAYER, is_infiniband ? "infiniband" : "ethernet");

    bool has_speed = is_up && (is_bond(name) || fbw_is_folder(fbw_net_path(name, "device").text));
    double mbit_per_s = has_speed ? fbw_read_number(fbw_net_path(name, "speed").text) : NAN;
    fbw_set_fact(facts, FBW_FACT_RATE_GBIT_PER_S, mbit_per_s > 0 ? mbit_per_s / 1000 : NAN);
}
