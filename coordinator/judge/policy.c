/* The default policy, and the questions that the rules put to one. */
#include "coordinator/judge/settings.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"

static const struct fbw_policy defaults = {
    .thresholds =
        {
#define THRESHOLD(key, value, ...) .key = (value),
#include "coordinator/judge/thresholds.def"
#undef THRESHOLD
        },
    .max_age_s = NAN,
};

const struct fbw_policy *fbw_policy_or_defaults(const struct fbw_policy *policy)
{
    return policy ? policy : &defaults;
}

static void clear_hosts(struct fbw_host_selector *hosts)
{
    fbw_strings_clear(&hosts->names);
    fbw_host_map_destroy(hosts->map);
}

void fbw_policy_destroy(struct fbw_policy *policy)
{
    if (!policy)
        return;
    FBW_EACH (entry, policy->expectations, policy->expectation_count) {
        clear_hosts(&entry->hosts);
        fbw_results_clear(&entry->floors);
    }
    for (size_t i = 0; i < policy->reference_count; i++)
        fbw_results_clear(&policy->references[i].results);
    for (size_t i = 0; i < policy->waiver_count; i++)
        clear_hosts(&policy->waivers[i].hosts);
    free(policy->expectations);
    free(policy->references);
    free(policy->waivers);
    fbw_strings_clear(&policy->ports);
    fbw_strings_clear(&policy->topology.leaves);
    fbw_strings_clear(&policy->topology.hosts);
    fbw_host_map_destroy(policy->topology.leaf_of_host);
    free(policy->path);
    json_decref(policy->document);
    free(policy);
}

double fbw_policy_threshold(const struct fbw_policy *policy, enum fbw_test test)
{
    const char *wanted = fbw_tests[test].threshold;
    const struct {
        const char *key;
        double value;
    } rows[] = {
#define THRESHOLD(key, ...) {#key, policy->thresholds.key},
#include "coordinator/judge/thresholds.def"
#undef THRESHOLD
    };
    for (size_t i = 0; wanted && i < FBW_COUNT(rows); i++)
        if (strcmp(rows[i].key, wanted) == 0)
            return rows[i].value;
    return NAN;
}

bool fbw_test_takes_reference(enum fbw_test test)
{
    enum fbw_family family = fbw_tests[test].family;
    return family == FBW_FAMILY_MEMORY || family == FBW_FAMILY_PATTERN ||
           family == FBW_FAMILY_COMPUTE;
}

const struct fbw_strings *fbw_policy_ports(const struct fbw_policy *policy)
{
    return &fbw_policy_or_defaults(policy)->ports;
}

bool fbw_policy_has_topology(const struct fbw_policy *policy)
{
    return fbw_policy_or_defaults(policy)->topology.leaves.count > 0;
}

const char *fbw_policy_leaf(const struct fbw_policy *policy, const char *host)
{
    if (!fbw_policy_has_topology(policy))
        return NULL;
    long leaf = fbw_host_map_find(policy->topology.leaf_of_host, host);
    return leaf < 0 ? NULL : policy->topology.leaves.items[leaf];
}

bool fbw_policy_drains_for_ports(const struct fbw_policy *policy)
{
    return fbw_policy_or_defaults(policy)->drain_for_ports == 1;
}

struct fbw_rail_rules fbw_policy_rail_rules(const struct fbw_policy *policy, enum fbw_memory memory)
{
    const struct fbw_thresholds *t = &fbw_policy_or_defaults(policy)->thresholds;
    return (struct fbw_rail_rules){.memory = memory,
                                   .loss_percent = t->port_loss_percent,
                                   .latency_factor = t->port_latency_factor,
                                   .partners_min = t->blame_min_partners,
                                   .deviations = t->outlier_deviations,
                                   .sure_loss_percent = t->critical_loss_percent};
}

struct fbw_rail_rules fbw_policy_group_rules(const struct fbw_policy *policy)
{
    struct fbw_rail_rules rules = fbw_policy_rail_rules(policy, FBW_HOST_MEMORY);
    rules.loss_percent = fbw_policy_or_defaults(policy)->thresholds.collective_loss_percent;
    return rules;
}

bool fbw_policy_gpu_was_busy(const struct fbw_policy *policy, const struct fbw_facts *facts)
{
    const struct fbw_thresholds *thresholds = &fbw_policy_or_defaults(policy)->thresholds;
    return fbw_fact(facts, FBW_FACT_BUSY_DURING_LOAD) == 1 ||
           fbw_fact(facts, FBW_FACT_BUSY_PROCESSES) >= thresholds->busy_processes ||
           fbw_fact(facts, FBW_FACT_BUSY_UTIL_PERCENT) >= thresholds->busy_util_percent ||
           fbw_fact(facts, FBW_FACT_BUSY_MEMORY_MIB) >= thresholds->busy_memory_mib;
}

/* What a policy leaves out fits everything; what it states fits no unknown. */
static bool text_fits(const char *wanted, const char *text)
{
    return !wanted || (text && strcasecmp(wanted, text) == 0);
}

bool fbw_glob_fits(const char *glob, const char *text)
{
    return fnmatch(glob, text, FNM_CASEFOLD) == 0;
}

static bool number_fits(double wanted, double number)
{
    return isnan(wanted) || wanted == number;
}

static bool host_fits(const struct fbw_host_selector *wanted, const char *host)
{
    return !wanted->map || (host && fbw_host_map_find(wanted->map, host) != FBW_NO_HOST);
}

static const char *past_prefix(const char *text, const char *prefix)
{
    return text && strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

bool fbw_is_device_id(const char *text)
{
    const char *digits = past_prefix(text, "0x");
    return digits && strlen(digits) == 4 && strspn(digits, "0123456789abcdefABCDEF") == 4;
}

static bool device_fits(const char *wanted, const char *pci_device_id)
{
    return text_fits(past_prefix(wanted, "0x"), past_prefix(pci_device_id, "0x"));
}

static double stated_or(double stated, double otherwise)
{
    return isnan(stated) ? otherwise : stated;
}

bool fbw_expectation_fits(const struct fbw_expectation *entry, const struct fbw_node *node,
                          const char *pci_device_id)
{
    return device_fits(entry->pci_device_id, pci_device_id) &&
           text_fits(entry->platform, fbw_fact_text(&node->facts, FBW_FACT_PLATFORM)) &&
           host_fits(&entry->hosts, node->host);
}

struct fbw_expectation fbw_no_expectation(void)
{
    return (struct fbw_expectation){.gpus = NAN,
                                    .nvlinks = NAN,
                                    .power_limit_w = NAN,
                                    .pcie_gen = NAN,
                                    .pcie_width = NAN,
                                    .ports = NAN,
                                    .port_rate_gbit_per_s = NAN,
                                    .port_mtu = NAN};
}

struct fbw_expectation fbw_policy_expects(const struct fbw_policy *policy,
                                          const struct fbw_node *node, const char *pci_device_id)
{
    struct fbw_expectation all = fbw_no_expectation();
    FBW_EACH (entry, policy->expectations, policy->expectation_count) {
        if (!fbw_expectation_fits(entry, node, pci_device_id))
            continue;
        all.gpus = stated_or(entry->gpus, all.gpus);
        all.nvlinks = stated_or(entry->nvlinks, all.nvlinks);
        all.power_limit_w = stated_or(entry->power_limit_w, all.power_limit_w);
        all.pcie_gen = stated_or(entry->pcie_gen, all.pcie_gen);
        all.pcie_width = stated_or(entry->pcie_width, all.pcie_width);
        all.ports = stated_or(entry->ports, all.ports);
        all.port_rate_gbit_per_s = stated_or(entry->port_rate_gbit_per_s, all.port_rate_gbit_per_s);
        all.port_mtu = stated_or(entry->port_mtu, all.port_mtu);
        all.driver_version = entry->driver_version ? entry->driver_version : all.driver_version;
        all.model = entry->model ? entry->model : all.model;
        all.vbios = entry->vbios ? entry->vbios : all.vbios;
    }
    return all;
}

struct fbw_floors fbw_policy_floors(const struct fbw_policy *policy, const struct fbw_node *node,
                                    const char *pci_device_id)
{
    struct fbw_floors floors = {0};
    FBW_EACH (entry, policy->expectations, policy->expectation_count)
        if (entry->floors.count > 0 && fbw_expectation_fits(entry, node, pci_device_id))
            FBW_EACH (stated, entry->floors.items, entry->floors.count)
                floors.of[stated->test] = stated->median;
    return floors;
}

bool fbw_reference_fits(const struct fbw_reference *reference, const struct fbw_node *node,
                        const struct fbw_facts *facts)
{
    return (reference->simulated != 1 || node->source == FBW_SIMULATED) &&
           number_fits(reference->memory_total_mib, fbw_fact(facts, FBW_FACT_MEMORY_TOTAL_MIB)) &&
           number_fits(reference->memory_clock_max_mhz,
                       fbw_fact(facts, FBW_FACT_MEMORY_CLOCK_MAX_MHZ)) &&
           number_fits(reference->ecc_enabled, fbw_fact(facts, FBW_FACT_ECC_ENABLED)) &&
           device_fits(reference->pci_device_id, fbw_fact_text(facts, FBW_FACT_PCI_DEVICE_ID));
}

double fbw_policy_reference(const struct fbw_policy *policy, const struct fbw_node *node,
                            const struct fbw_gpu *gpu, const struct fbw_result *result)
{
    for (size_t i = policy->reference_count; i-- > 0;) {
        if (!fbw_reference_fits(&policy->references[i], node, &gpu->facts))
            continue;
        const struct fbw_result *known =
            fbw_results_find(&policy->references[i].results, result->test);
        if (known && (!known->buffer_mib || known->buffer_mib == result->buffer_mib) &&
            (!fbw_detail_of(known).revision ||
             fbw_detail_of(known).revision == fbw_detail_of(result).revision))
            return known->median;
    }
    return NAN;
}

/* An RDMA device's name stands for each of its ports. */
static bool port_fits(const char *wanted, const char *port)
{
    const char *rest = wanted ? past_prefix(port, wanted) : NULL;
    return !wanted || (rest != port && (*rest == '\0' || *rest == ':'));
}

bool fbw_waiver_fits(const struct fbw_waiver *waiver, struct fbw_waivable about)
{
    return text_fits(past_prefix(waiver->uuid, "GPU-"), past_prefix(about.uuid, "GPU-")) &&
           port_fits(waiver->port, about.port) && text_fits(waiver->leaf, about.leaf) &&
           host_fits(&waiver->hosts, about.host);
}

const struct fbw_waiver *fbw_policy_waiver(const struct fbw_policy *policy,
                                           struct fbw_waivable about, enum fbw_code code)
{
    const struct fbw_waiver *longest = NULL;
    for (size_t i = 0; i < policy->waiver_count; i++) {
        const struct fbw_waiver *waiver = &policy->waivers[i];
        if ((!waiver->code.names_any || waiver->code.has[code]) &&
            (!longest || waiver->expires > longest->expires) && fbw_waiver_fits(waiver, about))
            longest = waiver;
    }
    return longest;
}
