#include "coordinator/judge/cohorts.h"

#include <math.h>
#include <stdlib.h>

#include "common/hostlist.h"
#include "common/memory.h"

double fbw_cohorts_fact(struct fbw_cohorts *cohorts, const struct fbw_facts *facts,
                        enum fbw_fact fact)
{
    if (fbw_fact_table[fact].type == FBW_TYPE_TEXT)
        return fbw_text_number(&cohorts->groups, fbw_fact_text(facts, fact));
    return fbw_fact(facts, fact);
}

bool fbw_is_partial_view(const struct fbw_node *node)
{
    return fbw_fact(&node->facts, FBW_FACT_GPUS_LEFT_OUT) > 0;
}

static void add_fact(struct fbw_cohorts *cohorts, const struct fbw_like_group *group,
                     const struct fbw_facts *facts, enum fbw_fact fact)
{
    if (group && facts->known[fact])
        fbw_series_add(fbw_fact_series(&cohorts->groups, group, fact),
                       fbw_cohorts_fact(cohorts, facts, fact));
}

static void add_result(struct fbw_cohorts *cohorts, const struct fbw_like_group *group,
                       const struct fbw_result *result)
{
    if (group)
        fbw_series_add(fbw_result_series(&cohorts->groups, group, result), result->median);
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

/* A NULL card stands for an unknown link. */
static struct fbw_like_group *with_link(struct fbw_like_groups *groups, const void *parent,
                                        const struct fbw_judged_gpu *card)
{
    if (!card || card->c2c)
        return fbw_like_group_of(groups, parent, FBW_BY_LINK, card ? 0 : NAN, NAN);
    return fbw_like_group_of(groups, parent, FBW_BY_LINK, fbw_fact(card->facts, FBW_FACT_PCIE_GEN),
                             fbw_fact(card->facts, FBW_FACT_PCIE_WIDTH));
}

/* A later run that could not load the GPU leaves its results as old as they were. */
static time_t last_loaded(const struct fbw_node *node, const struct fbw_gpu *gpu)
{
    time_t newest = 0;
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
    struct fbw_expectation asked = fbw_policy_expects(policy, node, device_id_of(gpu));
    struct fbw_judged_gpu card = {
        .gpu = gpu,
        .facts = &gpu->facts,
        .busy = fbw_policy_gpu_was_busy(policy, &gpu->facts),
        .implausible = fbw_policy_gpu_is_implausible(policy, gpu),
        .c2c = fbw_same_text(fbw_fact_text(&gpu->facts, FBW_FACT_HOST_LINK), "c2c"),
        .loaded_at = last_loaded(node, gpu),
        .nvlinks_asked = asked.nvlinks,
        .power_cap_w = asked.power_limit_w,
        .cap_ratio =
            fmin(1, asked.power_limit_w / fbw_fact(&gpu->facts, FBW_FACT_POWER_LIMIT_DEFAULT_W)),
    };
    card.joins = !card.busy && !card.implausible && gpu->status != FBW_STATUS_SKIPPED;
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
    card->linked = with_link(groups, card->on_like_nodes, card);
    if (!card->gpu->pci_bus_id)
        return;
    double slot = fbw_text_number(groups, card->gpu->pci_bus_id);
    card->linked_slot = fbw_like_group_of(groups, card->linked, FBW_BY_SLOT, slot, 0);
    card->slot = fbw_like_group_of(groups, on_platform(cohorts, model, node), FBW_BY_SLOT, slot, 0);
}

/* Someone else's load changes figures, not wiring: a busy card's facts count. */
static void add_card(struct fbw_cohorts *cohorts, const struct fbw_judged_gpu *card)
{
    static const enum fbw_fact link_facts[] = {FBW_FACT_PCIE_GEN, FBW_FACT_PCIE_WIDTH};
    for (size_t i = 0; i < FBW_COUNT(link_facts) && !card->c2c; i++) {
        add_fact(cohorts, card->on_like_nodes, card->facts, link_facts[i]);
        add_fact(cohorts, card->slot, card->facts, link_facts[i]);
    }
    add_fact(cohorts, card->on_like_nodes, card->facts, FBW_FACT_VBIOS);
    add_fact(cohorts, card->on_like_nodes, card->facts, FBW_FACT_PERSISTENCE_MODE);
    if (fbw_fact(card->facts, FBW_FACT_MIG_ENABLED) != 1) /* MIG turns NVLink off. */
        add_fact(cohorts, card->on_like_nodes, card->facts, FBW_FACT_NVLINKS_ACTIVE);

    for (size_t i = 0; card->joins && i < card->gpu->results.count; i++) {
        const struct fbw_result *result = &card->gpu->results.items[i];
        add_result(cohorts, card->like, result);
        if (fbw_tests[result->test].family == FBW_FAMILY_HOST) {
            add_result(cohorts, card->linked, result);
            add_result(cohorts, card->linked_slot, result);
        }
    }
}

static const struct fbw_judged_gpu *slower_end(const struct fbw_judged_pair *pair)
{
    double rates[2] = {NAN, NAN};
    for (size_t i = 0; i < 2; i++)
        if (pair->cards[i])
            rates[i] = fbw_pcie_rate(fbw_fact(pair->cards[i]->facts, FBW_FACT_PCIE_GEN),
                                     fbw_fact(pair->cards[i]->facts, FBW_FACT_PCIE_WIDTH));
    return isunordered(rates[0], rates[1]) ? NULL : pair->cards[rates[1] < rates[0]];
}

static void place_way(struct fbw_like_groups *groups, const struct fbw_judged_node *judged,
                      const struct fbw_judged_pair *pair, struct fbw_judged_link *way)
{
    const struct fbw_link *link = way->link;
    struct fbw_like_group *path =
        fbw_like_group_of(groups, judged->like, FBW_BY_PATH, link->path, link->direct);
    way->like = fbw_like_group_of(groups, path, FBW_BY_NVLINKS, link->nvlinks, 0);
    way->over_pcie =
        link->path == FBW_PATH_UNKNOWN ? !(link->nvlinks > 0) : link->path != FBW_PATH_NVLINK;
    if (way->over_pcie)
        way->like = with_link(groups, way->like, slower_end(pair));
}

static void add_way(struct fbw_cohorts *cohorts, const struct fbw_judged_pair *pair,
                    const struct fbw_judged_link *way)
{
    for (size_t i = 0; i < way->link->results.count; i++) {
        const struct fbw_result *result = &way->link->results.items[i];
        if (fbw_tests[result->test].family != FBW_FAMILY_PEER)
            continue;
        add_result(cohorts, way->like, result);
        for (size_t view = 0; view < FBW_FARTHER_VIEWS && way->link->path > FBW_PATH_SWITCH; view++)
            add_result(cohorts, pair->farther[view], result);
    }
}

static void find_ends(const struct fbw_judged_node *judged, struct fbw_judged_pair *pair)
{
    pair->joins = true;
    for (size_t i = 0; i < 2; i++) {
        const struct fbw_gpu *gpu = fbw_node_gpu(judged->node, pair->ends[i]);
        if (!gpu)
            continue;
        pair->cards[i] = &judged->cards[gpu - judged->node->gpus];
        pair->joins &= pair->cards[i]->joins;
        pair->implausible |= pair->cards[i]->implausible;
    }
}

static void add_pair(struct fbw_cohorts *cohorts, const struct fbw_judged_node *judged,
                     struct fbw_judged_pair *pair, bool node_has_switch)
{
    struct fbw_like_groups *groups = &cohorts->groups;
    find_ends(judged, pair);
    if (node_has_switch) {
        pair->farther[0] = with_link(groups, judged->node, slower_end(pair));
        for (size_t i = 0; i < 2; i++)
            pair->farther[1 + i] =
                fbw_like_group_of(groups, pair->farther[0], FBW_BY_END, pair->ends[i], 0);
    }
    for (size_t i = 0; i < pair->way_count; i++) {
        place_way(groups, judged, pair, &pair->ways[i]);
        if (pair->joins)
            add_way(cohorts, pair, &pair->ways[i]);
    }
}

static int compare_ends(const struct fbw_judged_pair *a, const struct fbw_judged_pair *b)
{
    return a->ends[0] != b->ends[0] ? a->ends[0] - b->ends[0] : a->ends[1] - b->ends[1];
}

static int compare_one_way_pairs(const void *left, const void *right)
{
    const struct fbw_judged_pair *a = left, *b = right;
    int order = compare_ends(a, b);
    return order ? order : a->ways[0].link->from - b->ways[0].link->from;
}

/* Joins the two directions of each pair. */
static void find_pairs(struct fbw_judged_node *judged)
{
    const struct fbw_node *node = judged->node;
    struct fbw_judged_pair *pairs = judged->pairs = fbw_alloc(node->link_count, sizeof *pairs);
    for (size_t i = 0; i < node->link_count; i++) {
        const struct fbw_link *link = &node->links[i];
        pairs[i] = (struct fbw_judged_pair){.ways = {{.link = link}}, .way_count = 1};
        pairs[i].ends[link->from > link->to] = link->from;
        pairs[i].ends[link->from <= link->to] = link->to;
    }
    fbw_sort(pairs, node->link_count, sizeof *pairs, compare_one_way_pairs);
    for (size_t i = 0; i < node->link_count; i++) {
        struct fbw_judged_pair *pair = &pairs[judged->pair_count++];
        *pair = pairs[i];
        if (i + 1 < node->link_count && compare_ends(pair, &pairs[i + 1]) == 0)
            pair->ways[pair->way_count++] = pairs[++i].ways[0];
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

static void add_node(struct fbw_cohorts *cohorts, struct fbw_judged_node *judged)
{
    const struct fbw_node *node = judged->node;
    const struct fbw_gpu *typical = typical_gpu(node);
    judged->asked = fbw_policy_expects(cohorts->policy, node, device_id_of(typical));
    judged->like = on_platform(cohorts, model_of(&cohorts->groups, node, typical), node);
    add_fact(cohorts, judged->like, &node->facts, FBW_FACT_DRIVER_VERSION);
    if (node->status == FBW_NODE_OK && !fbw_is_partial_view(node))
        fbw_series_add(fbw_like_group_of(&cohorts->groups, judged->like, FBW_BY_GPU_COUNT, 0, 0),
                       (double)node->gpu_count);

    judged->cards = fbw_alloc(node->gpu_count, sizeof *judged->cards);
    for (size_t i = 0; i < node->gpu_count; i++) {
        judged->cards[i] = describe_card(cohorts->policy, node, &node->gpus[i]);
        place_card(cohorts, node, &judged->cards[i]);
        add_card(cohorts, &judged->cards[i]);
    }

    bool has_switch = false;
    for (size_t i = 0; i < node->link_count; i++)
        has_switch |= node->links[i].path == FBW_PATH_SWITCH;
    find_pairs(judged);
    for (size_t i = 0; i < judged->pair_count; i++)
        add_pair(cohorts, judged, &judged->pairs[i], has_switch);
}

static int compare_nodes(const void *left, const void *right)
{
    const struct fbw_judged_node *a = left, *b = right;
    return fbw_compare_hosts(a->node->host, b->node->host);
}

void fbw_cohorts_build(struct fbw_cohorts *cohorts, const struct fbw_fleet *fleet,
                       const struct fbw_policy *policy)
{
    *cohorts = (struct fbw_cohorts){
        .policy = fbw_policy_or_defaults(policy),
        .nodes = fbw_alloc(fleet->member_count, sizeof *cohorts->nodes),
        .node_count = fleet->member_count,
    };
    for (size_t i = 0; i < fleet->member_count; i++)
        cohorts->nodes[i] =
            (struct fbw_judged_node){.member = &fleet->members[i], .node = fleet->members[i].node};
    fbw_sort(cohorts->nodes, cohorts->node_count, sizeof *cohorts->nodes, compare_nodes);
    for (size_t i = 0; i < cohorts->node_count; i++)
        add_node(cohorts, &cohorts->nodes[i]);
    fbw_like_groups_close(&cohorts->groups);
}

void fbw_cohorts_clear(struct fbw_cohorts *cohorts)
{
    for (size_t i = 0; i < cohorts->node_count; i++) {
        free(cohorts->nodes[i].cards);
        free(cohorts->nodes[i].pairs);
    }
    free(cohorts->nodes);
    fbw_like_groups_clear(&cohorts->groups);
}
