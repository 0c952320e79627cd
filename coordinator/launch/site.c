#include "coordinator/launch/site.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "common/hostlist.h"
#include "common/memory.h"

static int compare_hosts(const void *a, const void *b)
{
    return fbw_compare_hosts(((const struct fbw_host *)a)->name,
                             ((const struct fbw_host *)b)->name);
}

struct fbw_host *fbw_site_host(const struct fbw_site *site, const char *name)
{
    struct fbw_host key = {.name = (char *)name};
    return bsearch(&key, site->hosts, site->host_count, sizeof key, compare_hosts);
}

static void clear_hosts(struct fbw_site *site)
{
    for (size_t i = 0; i < site->host_count; i++) {
        free(site->hosts[i].name);
        free(site->hosts[i].address);
    }
    free(site->hosts);
}

void fbw_site_sort_hosts(struct fbw_site *site)
{
    fbw_sort(site->hosts, site->host_count, sizeof *site->hosts, compare_hosts);
}

void fbw_site_set_hosts(struct fbw_site *site, const struct fbw_strings *names)
{
    clear_hosts(site);
    site->hosts = fbw_alloc(names->count, sizeof *site->hosts);
    site->host_count = names->count;
    for (size_t i = 0; i < names->count; i++)
        site->hosts[i] = (struct fbw_host){.name = fbw_strdup(names->items[i]), .gpus = -1};
    fbw_site_sort_hosts(site);
}

int fbw_site_init(struct fbw_site *site, const char *name, struct fbw_error *err)
{
    struct utsname machine;
    uname(&machine);
    machine.nodename[strcspn(machine.nodename, ".")] = '\0';
    const char *slurms = getenv("SLURMD_NODENAME");
    if (!name)
        name = slurms && *slurms ? slurms : machine.nodename;
    *site = (struct fbw_site){.own_host = fbw_strdup(name)};
    if (!fbw_host_is_safe(site->own_host))
        return fbw_fail(err, "this machine's name, '%.60s', is not a valid host name",
                        site->own_host);
    fbw_site_set_hosts(site, &(struct fbw_strings){&site->own_host, 1});
    return 0;
}

void fbw_site_set_simulated_hosts(struct fbw_site *site, size_t count)
{
    struct fbw_strings names = {0};
    while (names.count < count)
        fbw_strings_take(&names, fbw_format("sim%zu", names.count + 1));
    site->is_simulated = true;
    fbw_site_set_hosts(site, &names);
    fbw_strings_clear(&names);
}

void fbw_site_clear(struct fbw_site *site)
{
    clear_hosts(site);
    free(site->own_host);
    free(site->job);
    free(site->partition);
    fbw_strings_clear(&site->partition_hosts);
    fbw_strings_clear(&site->spare_hosts);
    free(site->agent);
    free(site->mpirun);
    *site = (struct fbw_site){0};
}
