#include "coordinator/launch/real_hosts.h"

#include <ctype.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "common/host_map.h"
#include "common/hostlist.h"
#include "common/memory.h"
#include "coordinator/launch/hostfile.h"
#include "coordinator/launch/slurm.h"

static int enter_job(struct fbw_site *site, const char *job, const char *node_list,
                     const struct fbw_strings *names, struct fbw_error *err)
{
    struct fbw_strings allocated = {0};
    int status = fbw_hostlist_expand(node_list, &allocated, err);
    if (status < 0)
        fbw_error_prefix(err, "SLURM_JOB_NODELIST");
    fbw_site_set_hosts(site, &allocated);
    fbw_strings_clear(&allocated);
    for (size_t i = 0; status == 0 && i < names->count; i++)
        if (!fbw_site_host(site, names->items[i]))
            status = fbw_fail(
                err, "%s is not in Slurm job %.20s, which has %.200s; type this outside the job",
                names->items[i], job, node_list);
    if (names->count > 0)
        fbw_site_set_hosts(site, names);
    site->reach = FBW_REACH_SLURM;
    site->job = fbw_strdup(job);
    return status;
}

static void set_named_hosts(struct fbw_site *site, const struct fbw_strings *names)
{
    struct fbw_host_map *named = fbw_host_map_create();
    for (size_t i = 0; i < names->count; i++)
        fbw_host_map_put(named, names->items[i], i);
    bool names_own_host = fbw_host_map_find(named, site->own_host) != FBW_NO_HOST;
    fbw_host_map_destroy(named);
    struct fbw_strings proper = {0};
    for (size_t i = 0; i < names->count; i++) {
        bool is_alias = strcmp(names->items[i], "localhost") == 0;
        if (!is_alias || !names_own_host)
            fbw_strings_add(&proper, is_alias ? site->own_host : names->items[i]);
    }
    fbw_site_set_hosts(site, &proper);
    fbw_strings_clear(&proper);
}

/* Two agents on one machine would load its GPUs at once, and spoil each other's figures. */
static int refuse_aliases(const struct fbw_strings *names, struct fbw_error *err)
{
    struct fbw_host_map *seen = fbw_host_map_create();
    int status = 0;
    for (size_t i = 0; status == 0 && i < names->count; i++) {
        long place = fbw_host_map_find(seen, names->items[i]);
        if (place != FBW_NO_HOST)
            status = fbw_fail(err, "%.60s and %.60s may be one host; keep one of them",
                              place < 0 ? "A full name" : names->items[place], names->items[i]);
        fbw_host_map_put(seen, names->items[i], i);
    }
    fbw_host_map_destroy(seen);
    return status;
}

/* PBS and LSF may list full names. A node is recorded by its short one, as `check` records it,
 * unless two of the job's hosts share that. */
static void shorten_names(struct fbw_site *site)
{
    FBW_EACH (host, site->hosts, site->host_count) {
        host->address = host->name;
        host->name = fbw_host_short_name(host->address);
    }
    fbw_site_sort_hosts(site);
    bool has_clash = false;
    for (size_t i = 1; i < site->host_count; i++)
        has_clash |= fbw_same_text(site->hosts[i - 1].name, site->hosts[i].name);
    for (size_t i = 0; has_clash && i < site->host_count; i++)
        fbw_set_text(&site->hosts[i].name, site->hosts[i].address);
    fbw_site_sort_hosts(site);
}

static int set_hosts_of_other_job(struct fbw_site *site, struct fbw_error *err)
{
    struct fbw_strings listed = {0};
    int status = fbw_hostfile_of_job(&listed, err);
    if (status == 0 && listed.count > 0) {
        set_named_hosts(site, &listed);
        shorten_names(site);
    }
    fbw_strings_clear(&listed);
    return status;
}

static bool resolves_to(const char *name, const struct ifaddrs *interfaces)
{
    struct addrinfo *found;
    if (getaddrinfo(name, NULL, &(struct addrinfo){.ai_family = AF_INET}, &found) != 0)
        return false;
    in_addr_t address = ((const struct sockaddr_in *)found->ai_addr)->sin_addr.s_addr;
    freeaddrinfo(found);
    if (ntohl(address) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET) /* Debian's 127.0.1.1. */
        return true;
    for (const struct ifaddrs *at = interfaces; at; at = at->ifa_next)
        if (at->ifa_addr && at->ifa_addr->sa_family == AF_INET &&
            ((const struct sockaddr_in *)at->ifa_addr)->sin_addr.s_addr == address)
            return true;
    return false;
}

/* A list may have this machine as n1.example.org, n1-ib or an address. No other name is looked up,
 * so that a long list costs no time. */
static struct fbw_host *find_own_host(const struct fbw_site *site)
{
    struct fbw_host *own = fbw_site_host(site, site->own_host);
    struct ifaddrs *interfaces = NULL;
    getifaddrs(&interfaces);
    FBW_EACH (host, site->hosts, site->host_count) {
        const char *part = strstr(host->name, site->own_host);
        bool may_be = part ? !isdigit((unsigned char)part[strlen(site->own_host)])
                           : fbw_host_is_address(host->name);
        if (!own && may_be && resolves_to(host->name, interfaces))
            own = host;
    }
    freeifaddrs(interfaces);
    return own;
}

static void reach_over_ssh(struct fbw_site *site)
{
    site->reach = FBW_REACH_SSH;
    struct fbw_host *own = find_own_host(site);
    if (!own)
        return;
    /* mpirun places a rank on its own host only under the name that the kernel has for it. */
    struct utsname machine;
    uname(&machine);
    own->is_own = true;
    fbw_set_text(&own->address, machine.nodename);
}

int fbw_real_hosts_choose(struct fbw_site *site, const struct fbw_strings *names,
                          struct fbw_error *err)
{
    const char *job = getenv("SLURM_JOB_ID");
    const char *node_list = getenv("SLURM_JOB_NODELIST");
    if (job && *job && node_list && *node_list && !fbw_slurm_job_lacks_drained(names))
        return enter_job(site, job, node_list, names, err);

    if (refuse_aliases(names, err) < 0)
        return -1;
    if (names->count > 0)
        set_named_hosts(site, names);
    else if (set_hosts_of_other_job(site, err) < 0)
        return -1;
    if (site->host_count > 1 || !fbw_site_host(site, site->own_host))
        reach_over_ssh(site);
    return 0;
}
