#include "coordinator/launch/topology.h"

#include <string.h>

#include "common/hostlist.h"
#include "common/memory.h"
#include "coordinator/launch/slurm.h"

enum { SMALL_LEAF = 4, LARGE_LEAF = 16, LARGE_FLEET = 64 }; /* Of simulated hosts. */

static const char *value_of(const struct fbw_strings *words, const char *key)
{
    for (size_t i = 0; i < words->count; i++)
        if (fbw_starts_with(words->items[i], key))
            return words->items[i] + strlen(key);
    return NULL;
}

/* Slurm lets a node be under several leaves, and then the first stands for them all. */
static int read_leaf(const struct fbw_strings *words, const struct fbw_site *site, char **leaves,
                     struct fbw_error *err)
{
    const char *name = fbw_same_text(value_of(words, "Level="), "0")
                           ? value_of(words, "SwitchName=")
                           : value_of(words, "BlockName=");
    const char *list = value_of(words, "Nodes=");
    if (!name || !list || strcmp(list, "(null)") == 0)
        return 0;
    struct fbw_strings hosts = {0};
    int status = fbw_hostlist_expand(list, &hosts, err);
    for (size_t i = 0; i < hosts.count; i++) {
        const struct fbw_host *host = fbw_site_host(site, hosts.items[i]);
        if (host && !leaves[host - site->hosts])
            leaves[host - site->hosts] = fbw_strdup(name);
    }
    fbw_strings_clear(&hosts);
    return status < 0 ? fbw_fail_in(err, "the nodes of %.60s", name) : 0;
}

int fbw_read_slurm_topology(const struct fbw_strings *lines, const struct fbw_site *site,
                            char **leaves, struct fbw_error *err)
{
    int status = 0;
    for (size_t i = 0; status == 0 && i < lines->count; i++) {
        struct fbw_strings words = {0};
        fbw_strings_split(&words, lines->items[i], " \t");
        status = read_leaf(&words, site, leaves, err);
        fbw_strings_clear(&words);
    }
    for (size_t i = 0; status < 0 && i < site->host_count; i++)
        fbw_set_text(&leaves[i], NULL);
    return status;
}

static int ask_slurm(const struct fbw_site *site, char **leaves, struct fbw_error *err)
{
    char *argv[] = {"scontrol", "show", "topology", NULL};
    struct fbw_strings lines = {0};
    int status = fbw_slurm_ask(argv, &lines, err);
    if (status == 0)
        status = fbw_read_slurm_topology(&lines, site, leaves, err);
    fbw_strings_clear(&lines);
    return status < 0 ? fbw_fail_in(err, "Slurm's topology could not be read") : 0;
}

static int ask_policy(const struct fbw_site *site, const struct fbw_policy *policy, char **leaves,
                      struct fbw_error *err)
{
    bool has_any = false;
    for (size_t i = 0; i < site->host_count; i++) {
        leaves[i] = fbw_strdup(fbw_policy_leaf(policy, site->hosts[i].name));
        has_any |= leaves[i] != NULL;
    }
    return has_any
               ? 0
               : fbw_fail(err, "the policy's \"topology\" names no host of this run, such as %s",
                          site->hosts[0].name);
}

int fbw_find_leaves(const struct fbw_site *site, const struct fbw_policy *policy, char **leaves,
                    struct fbw_error *err)
{
    if (fbw_policy_has_topology(policy))
        return ask_policy(site, policy, leaves, err);
    if (site->reach == FBW_REACH_SLURM)
        return ask_slurm(site, leaves, err);
    size_t size = site->host_count < LARGE_FLEET ? SMALL_LEAF : LARGE_LEAF;
    for (size_t i = 0; site->is_simulated && i < site->host_count; i++)
        leaves[i] = fbw_format("leaf%zu", i / size + 1);
    return 0;
}
