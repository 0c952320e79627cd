#include "coordinator/judge/census.h"

#include <math.h>
#include <stdlib.h>

#include "common/hostlist.h"
#include "common/memory.h"

double fbw_census_fact(struct fbw_census *census, const struct fbw_facts *facts, enum fbw_fact fact)
{
    if (fbw_fact_table[fact].type == FBW_TYPE_TEXT)
        return fbw_text_number(&census->groups, fbw_fact_text(facts, fact));
    return fbw_fact(facts, fact);
}

bool fbw_is_partial_view(const struct fbw_node *node)
{
    return fbw_fact(&node->facts, FBW_FACT_GPUS_LEFT_OUT) > 0;
}

static void enrol_fact(struct fbw_census *census, const struct fbw_group *group,
                       const struct fbw_facts *facts, enum fbw_fact fact)
{
    if (group && facts->known[fact])
        fbw_series_add(fbw_fact_series(&census->groups, group, fact),
                       fbw_census_fact(census, facts, fact));
}

static void enrol_result(struct fbw_census *census, const struct fbw_group *group,
                         const struct fbw_result *result)
{
    if (group)
        fbw_series_add(fbw_result_series(&census->groups, group, result), result->median);
}

static const char *device_id_of(const struct fbw_gpu *gpu)
{
    return gpu ? fbw_fact_text(&gpu->facts, FBW_FACT_PCI_DEVICE_ID) : NULL;
}

/* Without a device ID, cards whose whole names differ are still known to be unlike. */
static struct fbw_group *model_of(struct fbw_groups *groups, const struct fbw_node *node,
                                  const struct fbw_gpu *gpu)
{
    const char *id = device_id_of(gpu);
    const char *name = gpu && !id ? gpu->model : NULL;
    struct fbw_group *world =
        fbw_group(groups, NULL, FBW_BY_MODE, node->source == FBW_SIMULATED, 0);
    return fbw_group(groups, world, FBW_BY_MODEL, fbw_text_number(groups, id),
                     fbw_text_number(groups, name));
}

static struct fbw_group *on_platform(struct fbw_census *census, const struct fbw_group *parent,
                                     const struct fbw_node *node)
{
    return fbw_group(&census->groups, parent, FBW_BY_PLATFORM,
                     fbw_census_fact(census, &node->facts, FBW_FACT_PLATFORM), 0);
}

/* A NULL card stands for an unknown link. */
static struct fbw_group *with_link(struct fbw_groups *groups, const void *parent,
                                   const struct fbw_card *card)
{
    if (!card || card->c2c)
        return fbw_group(groups, parent, FBW_BY_LINK, card ? 0 : NAN, NAN);
    return fbw_group(groups, parent, FBW_BY_LINK, fbw_fact(card->facts, FBW_FACT_PCIE_GEN),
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

static struct fbw_card describe_card(const struct fbw_policy *policy, const struct fbw_node *node,
                                     const struct fbw_gpu *gpu)
{
    struct fbw_expectation asked = fbw_policy_expects(policy, node, device_id_of(gpu));
    struct fbw_card card = {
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

static void place_card(struct fbw_census *census, const struct fbw_node *node,
                       struct fbw_card *card)
{
    struct fbw_groups *groups = &census->groups;
    struct fbw_group *model = model_of(groups, node, card->gpu);
    struct fbw_group *memory =
        fbw_group(groups, model, FBW_BY_MEMORY, fbw_fact(card->facts, FBW_FACT_MEMORY_TOTAL_MIB),
                  fbw_fact(card->facts, FBW_FACT_MEMORY_CLOCK_MAX_MHZ));
    card->like = fbw_group(groups, memory, FBW_BY_MODE, fbw_fact(card->facts, FBW_FACT_ECC_ENABLED),
                           card->cap_ratio);
    card->like->members++;
    card->housed = on_platform(census, card->like, node);
    card->linked = with_link(groups, card->housed, card);
    if (!card->gpu->pci_bus_id)
        return;
    double slot = fbw_text_number(groups, card->gpu->pci_bus_id);
    card->linked_slot = fbw_group(groups, card->linked, FBW_BY_SLOT, slot, 0);
    card->slot = fbw_group(groups, on_platform(census, model, node), FBW_BY_SLOT, slot, 0);
}

/* Someone else's load changes figures, not wiring: a busy card's facts count. */
static void enrol_card(struct fbw_census *census, const struct fbw_card *card)
{
    static const enum fbw_fact link_facts[] = {FBW_FACT_PCIE_GEN, FBW_FACT_PCIE_WIDTH};
    for (size_t i = 0; i < FBW_COUNT(link_facts) && !card->c2c; i++) {
        enrol_fact(census, card->housed, card->facts, link_facts[i]);
        enrol_fact(census, card->slot, card->facts, link_facts[i]);
    }
    enrol_fact(census, card->housed, card->facts, FBW_FACT_VBIOS);
    enrol_fact(census, card->housed, card->facts, FBW_FACT_PERSISTENCE_MODE);
    if (fbw_fact(card->facts, FBW_FACT_MIG_ENABLED) != 1) /* MIG turns NVLink off. */
        enrol_fact(census, card->housed, card->facts, FBW_FACT_NVLINKS_ACTIVE);

    for (size_t i = 0; card->joins && i < card->gpu->results.count; i++) {
        const struct fbw_result *result = &card->gpu->results.items[i];
        enrol_result(census, card->like, result);
        if (census->families[result->test] == FBW_FAMILY_HOST) {
            enrol_result(census, card->linked, result);
            enrol_result(census, card->linked_slot, result);
        }
    }
}

static const struct fbw_card *slower_end(const struct fbw_pair *pair)
{
    double rates[2] = {NAN, NAN};
    for (size_t i = 0; i < 2; i++)
        if (pair->cards[i])
            rates[i] = fbw_pcie_rate(fbw_fact(pair->cards[i]->facts, FBW_FACT_PCIE_GEN),
                                     fbw_fact(pair->cards[i]->facts, FBW_FACT_PCIE_WIDTH));
    return isunordered(rates[0], rates[1]) ? NULL : pair->cards[rates[1] < rates[0]];
}

static void place_way(struct fbw_groups *groups, const struct fbw_machine *machine,
                      const struct fbw_pair *pair, struct fbw_way *way)
{
    const struct fbw_link *link = way->link;
    struct fbw_group *path =
        fbw_group(groups, machine->like, FBW_BY_PATH, link->path, link->direct);
    way->like = fbw_group(groups, path, FBW_BY_NVLINKS, link->nvlinks, 0);
    way->over_pcie =
        link->path == FBW_PATH_UNKNOWN ? !(link->nvlinks > 0) : link->path != FBW_PATH_NVLINK;
    if (way->over_pcie)
        way->like = with_link(groups, way->like, slower_end(pair));
}

static void enrol_way(struct fbw_census *census, const struct fbw_pair *pair,
                      const struct fbw_way *way)
{
    for (size_t i = 0; i < way->link->results.count; i++) {
        const struct fbw_result *result = &way->link->results.items[i];
        if (census->families[result->test] != FBW_FAMILY_PEER)
            continue;
        enrol_result(census, way->like, result);
        for (size_t view = 0; view < FBW_FARTHER_VIEWS && way->link->path > FBW_PATH_SWITCH; view++)
            enrol_result(census, pair->farther[view], result);
    }
}

static void find_ends(const struct fbw_machine *machine, struct fbw_pair *pair)
{
    pair->joins = true;
    for (size_t i = 0; i < 2; i++) {
        const struct fbw_gpu *gpu = fbw_node_gpu(machine->node, pair->ends[i]);
        if (!gpu)
            continue;
        pair->cards[i] = &machine->cards[gpu - machine->node->gpus];
        pair->joins &= pair->cards[i]->joins;
        pair->implausible |= pair->cards[i]->implausible;
    }
}

static void enrol_pair(struct fbw_census *census, const struct fbw_machine *machine,
                       struct fbw_pair *pair, bool node_has_switch)
{
    struct fbw_groups *groups = &census->groups;
    find_ends(machine, pair);
    if (node_has_switch) {
        pair->farther[0] = with_link(groups, machine->node, slower_end(pair));
        for (size_t i = 0; i < 2; i++)
            pair->farther[1 + i] =
                fbw_group(groups, pair->farther[0], FBW_BY_END, pair->ends[i], 0);
    }
    for (size_t i = 0; i < pair->way_count; i++) {
        place_way(groups, machine, pair, &pair->ways[i]);
        if (pair->joins)
            enrol_way(census, pair, &pair->ways[i]);
    }
}

static int compare_ends(const struct fbw_pair *a, const struct fbw_pair *b)
{
    return a->ends[0] != b->ends[0] ? a->ends[0] - b->ends[0] : a->ends[1] - b->ends[1];
}

static int compare_one_way_pairs(const void *left, const void *right)
{
    const struct fbw_pair *a = left, *b = right;
    int order = compare_ends(a, b);
    return order ? order : a->ways[0].link->from - b->ways[0].link->from;
}

/* Joins the two directions of each pair. */
static void find_pairs(struct fbw_machine *machine)
{
    const struct fbw_node *node = machine->node;
    struct fbw_pair *pairs = machine->pairs = fbw_alloc(node->link_count, sizeof *pairs);
    for (size_t i = 0; i < node->link_count; i++) {
        const struct fbw_link *link = &node->links[i];
        pairs[i] = (struct fbw_pair){.ways = {{.link = link}}, .way_count = 1};
        pairs[i].ends[link->from > link->to] = link->from;
        pairs[i].ends[link->from <= link->to] = link->to;
    }
    fbw_sort(pairs, node->link_count, sizeof *pairs, compare_one_way_pairs);
    for (size_t i = 0; i < node->link_count; i++) {
        struct fbw_pair *pair = &pairs[machine->pair_count++];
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

static void enrol_machine(struct fbw_census *census, struct fbw_machine *machine)
{
    const struct fbw_node *node = machine->node;
    const struct fbw_gpu *typical = typical_gpu(node);
    machine->asked = fbw_policy_expects(census->policy, node, device_id_of(typical));
    machine->like = on_platform(census, model_of(&census->groups, node, typical), node);
    enrol_fact(census, machine->like, &node->facts, FBW_FACT_DRIVER_VERSION);
    if (node->status == FBW_NODE_OK && !fbw_is_partial_view(node))
        fbw_series_add(fbw_group(&census->groups, machine->like, FBW_BY_GPU_COUNT, 0, 0),
                       (double)node->gpu_count);

    machine->cards = fbw_alloc(node->gpu_count, sizeof *machine->cards);
    for (size_t i = 0; i < node->gpu_count; i++) {
        machine->cards[i] = describe_card(census->policy, node, &node->gpus[i]);
        place_card(census, node, &machine->cards[i]);
        enrol_card(census, &machine->cards[i]);
    }

    bool has_switch = false;
    for (size_t i = 0; i < node->link_count; i++)
        has_switch |= node->links[i].path == FBW_PATH_SWITCH;
    find_pairs(machine);
    for (size_t i = 0; i < machine->pair_count; i++)
        enrol_pair(census, machine, &machine->pairs[i], has_switch);
}

static int compare_machines(const void *left, const void *right)
{
    const struct fbw_machine *a = left, *b = right;
    return fbw_compare_hosts(a->node->host, b->node->host);
}

void fbw_census_take(struct fbw_census *census, const struct fbw_fleet *fleet,
                     const struct fbw_policy *policy)
{
    *census = (struct fbw_census){
        .policy = fbw_policy_or_defaults(policy),
        .machines = fbw_alloc(fleet->member_count, sizeof *census->machines),
        .machine_count = fleet->member_count,
    };
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        census->families[test] = fbw_family_of(test);
    for (size_t i = 0; i < fleet->member_count; i++)
        census->machines[i] =
            (struct fbw_machine){.member = &fleet->members[i], .node = fleet->members[i].node};
    fbw_sort(census->machines, census->machine_count, sizeof *census->machines, compare_machines);
    for (size_t i = 0; i < census->machine_count; i++)
        enrol_machine(census, &census->machines[i]);
    fbw_groups_close(&census->groups);
}

void fbw_census_clear(struct fbw_census *census)
{
    for (size_t i = 0; i < census->machine_count; i++) {
        free(census->machines[i].cards);
        free(census->machines[i].pairs);
    }
    free(census->machines);
    fbw_groups_clear(&census->groups);
}
