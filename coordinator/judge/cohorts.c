#include "coordinator/judge/cohorts.h"

#include <math.h>
#include <stdlib.h>

#include "common/hostlist.h"
#include "common/memory.h"
#include "coordinator/judge/capacity.h"
#include "coordinator/judge/causes.h"
#include "coordinator/judge/pair_cohorts.h"

double fbw_cohorts_fact(struct fbw_cohorts *cohorts, const struct fbw_facts *facts,
                        enum fbw_fact fact)
{
    if (fbw_fact_table[fact].type == FBW_TYPE_TEXT)
        return fbw_text_number(&cohorts->groups, fbw_fact_text(facts, fact));
    return fbw_fact(facts, fact);
}

const struct fbw_result *fbw_memory_result(const struct fbw_gpu *gpu)
{
    const struct fbw_result *newest = NULL;
    FBW_EACH (result, gpu->results.items, gpu->results.count) {
        if (fbw_tests[result->test].family != FBW_FAMILY_MEMORY || isnan(result->median))
            continue;
        /* A result without a time is as new as its record. */
        if (!newest || (newest->measured_at &&
                        (!result->measured_at || result->measured_at > newest->measured_at)))
            newest = result;
    }
    return newest;
}

bool fbw_was_alone(const struct fbw_judged_node *judged, const struct fbw_result *result)
{
    /* A folded figure may be of another attempt than the facts beside it. */
    return !(result->conditions.held_percent ? result->conditions.shared_host : judged->was_shared);
}

bool fbw_port_stands_in(const struct fbw_node *node, const struct fbw_port *port)
{
    if (fbw_fact(&port->facts, FBW_FACT_RDMA) == 1 ||
        json_array_size(fbw_fact_json(&node->facts, FBW_FACT_PORT_PATTERNS)) > 0)
        return false;
    FBW_EACH (other, node->ports, node->port_count)
        if (fbw_fact(&other->facts, FBW_FACT_RDMA) == 1)
            return true;
    return false;
}

void fbw_cohorts_add_fact(struct fbw_cohorts *cohorts, const struct fbw_like_group *group,
                          const struct fbw_facts *facts, enum fbw_fact fact)
{
    if (group && facts->known[fact])
        fbw_series_add(fbw_fact_series(&cohorts->groups, group, fact),
                       fbw_cohorts_fact(cohorts, facts, fact));
}

static const char *device_id_of(const struct fbw_gpu *gpu)
{
    return gpu ? fbw_fact_text(&gpu->facts, FBW_FACT_PCI_DEVICE_ID) : NULL;
}

/* Without a device ID, cards whose whole names differ are still known to be unlike. */
static struct fbw_like_group *model_of(struct fbw_like_groups *groups, const struct fbw_node *node,
                                       const struct fbw_gpu *gpu)
{
    const char *id = device_id_of(gpu);
    const char *name = gpu && !id ? gpu->model : NULL;
    struct fbw_like_group *world =
        fbw_like_group_of(groups, NULL, FBW_BY_MODE, node->source == FBW_SIMULATED, 0);
    return fbw_like_group_of(groups, world, FBW_BY_MODEL, fbw_text_number(groups, id),
                             fbw_text_number(groups, name));
}

static struct fbw_like_group *on_platform(struct fbw_cohorts *cohorts,
                                          const struct fbw_like_group *parent,
                                          const struct fbw_node *node)
{
    return fbw_like_group_of(&cohorts->groups, parent, FBW_BY_PLATFORM,
                             fbw_cohorts_fact(cohorts, &node->facts, FBW_FACT_PLATFORM), 0);
}

/* A later run that could not load the GPU leaves its results as old as they were. */
static time_t last_loaded(const struct fbw_node *node, const struct fbw_gpu *gpu)
{
    time_t newest = gpu->failed_at;
    for (size_t i = 0; i < gpu->results.count; i++) {
        if (!gpu->results.items[i].measured_at)
            return node->measured_at;
        if (gpu->results.items[i].measured_at > newest)
            newest = gpu->results.items[i].measured_at;
    }
    return newest ? newest : node->measured_at;
}

static struct fbw_judged_gpu describe_card(const struct fbw_policy *policy,
                                           const struct fbw_node *node, const struct fbw_gpu *gpu)
{
    struct fbw_judged_gpu card = {
        .gpu = gpu,
        .facts = &gpu->facts,
        .datasheet = fbw_datasheet_of(gpu),
        .asked = fbw_policy_expects(policy, node, device_id_of(gpu)),
        .busy = fbw_policy_gpu_was_busy(policy, &gpu->facts),
        .implausible = fbw_inflated_phases(policy, gpu) != 0,
        .c2c = fbw_has_c2c(&gpu->facts),
        .loaded_at = last_loaded(node, gpu),
        .nvlinks = fbw_nvlinks_up(node, gpu),
    };
    card.cap_ratio =
        fmin(1, card.asked.power_limit_w / fbw_fact(card.facts, FBW_FACT_POWER_LIMIT_DEFAULT_W));
    card.is_usable = !card.busy && !card.implausible && gpu->status != FBW_STATUS_SKIPPED;
    return card;
}

static void place_card(struct fbw_cohorts *cohorts, const struct fbw_node *node,
                       struct fbw_judged_gpu *card)
{
    struct fbw_like_groups *groups = &cohorts->groups;
    struct fbw_like_group *model = model_of(groups, node, card->gpu);
    struct fbw_like_group *memory = fbw_like_group_of(
        groups, model, FBW_BY_MEMORY, fbw_fact(card->facts, FBW_FACT_MEMORY_TOTAL_MIB),
        fbw_fact(card->facts, FBW_FACT_MEMORY_CLOCK_MAX_MHZ));
    card->like = fbw_like_group_of(groups, memory, FBW_BY_MODE,
                                   fbw_fact(card->facts, FBW_FACT_ECC_ENABLED), card->cap_ratio);
    card->like->members++;
    card->on_like_nodes = on_platform(cohorts, card->like, node);
    card->linked = fbw_with_host_link(groups, card->on_like_nodes, card);
    card->place = -2 - card->gpu->index;
    if (!card->gpu->pci_bus_id)
        return;
    double slot = card->place = fbw_text_number(groups, card->gpu->pci_bus_id);
    card->linked_slot = fbw_like_group_of(groups, card->linked, FBW_BY_SLOT, slot, 0);
    card->slot = fbw_like_group_of(groups, on_platform(cohorts, model, node), FBW_BY_SLOT, slot, 0);
}

static void add_nvlinks(struct fbw_cohorts *cohorts, const struct fbw_like_group *group,
                        const struct fbw_judged_gpu *card)
{
    if (group)
        fbw_series_add(fbw_fact_series(&cohorts->groups, group, FBW_FACT_NVLINKS_ACTIVE),
                       card->nvlinks);
}

/* Someone else's load changes figures, not wiring: a busy card's facts count. */
static void add_card(struct fbw_cohorts *cohorts, const struct fbw_judged_gpu *card)
{
    static const enum fbw_fact link_facts[] = {FBW_FACT_PCIE_GEN, FBW_FACT_PCIE_WIDTH};
    for (size_t i = 0; i < FBW_COUNT(link_facts) && !card->c2c; i++) {
        fbw_cohorts_add_fact(cohorts, card->on_like_nodes, card->facts, link_facts[i]);
        fbw_cohorts_add_fact(cohorts, card->slot, card->facts, link_facts[i]);
    }
    fbw_cohorts_add_fact(cohorts, card->on_like_nodes, card->facts, FBW_FACT_VBIOS);
    fbw_cohorts_add_fact(cohorts, card->on_like_nodes, card->facts, FBW_FACT_PERSISTENCE_MODE);
    add_nvlinks(cohorts, card->on_like_nodes, card);
    add_nvlinks(cohorts, card->slot, card);

    for (size_t i = 0; card->is_usable && i < card->gpu->results.count; i++) {
        const struct fbw_result *result = &card->gpu->results.items[i];
        fbw_add_result(&cohorts->groups, card->like, result);
        if (fbw_tests[result->test].family == FBW_FAMILY_HOST) {
            fbw_add_result(&cohorts->groups, card->linked, result);
            fbw_add_result(&cohorts->groups, card->linked_slot, result);
        }
    }
}

/* A GPU of the node's commonest model, which a display card or a lost one should not decide. */
static const struct fbw_gpu *typical_gpu(const struct fbw_node *node)
{
    const struct fbw_gpu *typical = node->gpu_count ? node->gpus : NULL;
    size_t most = 0;
    for (size_t i = 0; i < node->gpu_count && 2 * most <= node->gpu_count; i++) {
        const char *id = device_id_of(&node->gpus[i]);
        size_t count = 0;
        for (size_t other = 0; id && other < node->gpu_count; other++)
            count += fbw_same_text(id, device_id_of(&node->gpus[other]));
        if (count > most) {
            most = count;
            typical = &node->gpus[i];
        }
    }
    return typical;
}

struct fbw_like_group *fbw_node_cohort(const struct fbw_judged_node *judged, enum fbw_test test)
{
    return fbw_tests[test].family == FBW_FAMILY_COLLECTIVE ? judged->of_same_size : judged->like;
}

static void add_node(struct fbw_cohorts *cohorts, struct fbw_judged_node *judged)
{
    const struct fbw_node *node = judged->node;
    const struct fbw_gpu *typical = typical_gpu(node);
    judged->pci_device_id = device_id_of(typical);
    judged->asked = fbw_policy_expects(cohorts->policy, node, judged->pci_device_id);
    judged->like = on_platform(cohorts, model_of(&cohorts->groups, node, typical), node);
    fbw_cohorts_add_fact(cohorts, judged->like, &node->facts, FBW_FACT_DRIVER_VERSION);
    if (node->status == FBW_NODE_OK && fbw_gpus_withheld(node) == 0)
        fbw_series_add(fbw_like_group_of(&cohorts->groups, judged->like, FBW_BY_GPU_COUNT, 0, 0),
                       (double)node->gpu_count);

    judged->cards = fbw_alloc(node->gpu_count, sizeof *judged->cards);
    for (size_t i = 0; i < node->gpu_count; i++) {
        judged->cards[i] = describe_card(cohorts->policy, node, &node->gpus[i]);
        place_card(cohorts, node, &judged->cards[i]);
        add_card(cohorts, &judged->cards[i]);
    }
    judged->was_shared = fbw_host_was_shared(cohorts->policy, node);
    judged->of_same_size =
        fbw_like_group_of(&cohorts->groups, judged->like, FBW_BY_SIZE, (double)node->gpu_count, 0);
    FBW_EACH (result, node->results.items, node->results.count)
        if (fbw_was_alone(judged, result))
            fbw_add_result(&cohorts->groups, fbw_node_cohort(judged, result->test), result);
    fbw_add_pairs(cohorts, judged);
}

static int compare_nodes(const void *left, const void *right)
{
    const struct fbw_judged_node *a = left, *b = right;
    return fbw_compare_hosts(a->node->host, b->node->host);
}

const struct fbw_judged_node *fbw_cohorts_node(const struct fbw_cohorts *cohorts, const char *host)
{
    const struct fbw_node named = {.host = (char *)host};
    return bsearch(&(struct fbw_judged_node){.node = &named}, cohorts->nodes, cohorts->node_count,
                   sizeof *cohorts->nodes, compare_nodes);
}

void fbw_cohorts_build(struct fbw_cohorts *cohorts, const struct fbw_fleet *fleet,
                       const struct fbw_policy *policy)
{
    *cohorts = (struct fbw_cohorts){
        .policy = fbw_policy_or_defaults(policy),
        .nodes = fbw_alloc(fleet->member_count, sizeof *cohorts->nodes),
        .node_count = fleet->member_count,
    };
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        cohorts->test_thresholds[test] = fbw_policy_threshold(cohorts->policy, test);
    for (size_t i = 0; i < fleet->member_count; i++)
        cohorts->nodes[i] =
            (struct fbw_judged_node){.member = &fleet->members[i], .node = fleet->members[i].node};
    fbw_sort(cohorts->nodes, cohorts->node_count, sizeof *cohorts->nodes, compare_nodes);
    for (size_t i = 0; i < cohorts->node_count; i++)
        add_node(cohorts, &cohorts->nodes[i]);
}

void fbw_cohorts_clear(struct fbw_cohorts *cohorts)
{
    for (size_t i = 0; i < cohorts->node_count; i++) {
        free(cohorts->nodes[i].cards);
        free(cohorts->nodes[i].pairs);
        free(cohorts->nodes[i].ports);
        fbw_port_clear(&cohorts->nodes[i].all_reduces);
    }
    free(cohorts->nodes);
    fbw_like_groups_clear(&cohorts->groups);
}
