#include "coordinator/judge/pair_cohorts.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/judge/capacity.h"

struct fbw_like_group *fbw_with_host_link(struct fbw_like_groups *groups, const void *parent,
                                          const struct fbw_judged_gpu *card)
{
    if (!card || card->c2c)
        return fbw_like_group_of(groups, parent, FBW_BY_LINK, card ? 0 : NAN, NAN);
    return fbw_like_group_of(groups, parent, FBW_BY_LINK, fbw_fact(card->facts, FBW_FACT_PCIE_GEN),
                             fbw_fact(card->facts, FBW_FACT_PCIE_WIDTH));
}

static double property_of(const struct fbw_link *link, enum fbw_link_property property)
{
    if (property == FBW_LINK_PATH)
        return link->path == FBW_PATH_UNKNOWN ? NAN : -(double)link->path;
    return property == FBW_LINK_DIRECT ? link->direct : link->nvlinks;
}

struct fbw_peer_counts fbw_count_links_in_slot(struct fbw_like_groups *groups,
                                               const struct fbw_judged_link *direction,
                                               enum fbw_link_property property)
{
    return fbw_count_peers(fbw_like_group_of(groups, direction->slot, FBW_BY_WIRING, property, 0),
                           property_of(direction->link, property));
}

static double place_of(const struct fbw_judged_pair *pair, int index)
{
    const struct fbw_judged_gpu *card = pair->cards[pair->ends[1] == index];
    return card ? card->place : NAN;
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

static void place_direction(struct fbw_like_groups *groups, const struct fbw_judged_node *judged,
                            const struct fbw_judged_pair *pair, struct fbw_judged_link *direction)
{
    const struct fbw_link *link = direction->link;
    struct fbw_like_group *path =
        fbw_like_group_of(groups, judged->like, FBW_BY_PATH, link->path, link->direct);
    direction->like = fbw_like_group_of(groups, path, FBW_BY_NVLINKS, link->nvlinks, 0);
    direction->over_pcie =
        link->path == FBW_PATH_UNKNOWN ? !(link->nvlinks > 0) : link->path != FBW_PATH_NVLINK;
    if (direction->over_pcie)
        direction->like = fbw_with_host_link(groups, direction->like, slower_end(pair));

    double from = place_of(pair, link->from), to = place_of(pair, link->to);
    direction->like_slot = fbw_like_group_of(groups, direction->like, FBW_BY_SLOT, from, to);
    direction->slot = fbw_like_group_of(groups, judged->like, FBW_BY_SLOT, from, to);
    for (int property = FBW_LINK_PATH; property <= FBW_LINK_NVLINKS; property++)
        fbw_series_add(fbw_like_group_of(groups, direction->slot, FBW_BY_WIRING, property, 0),
                       link->status == FBW_STATUS_SKIPPED ? NAN : property_of(link, property));
}

static void add_direction(struct fbw_cohorts *cohorts, const struct fbw_judged_pair *pair,
                          const struct fbw_judged_link *direction)
{
    for (size_t i = 0; i < direction->link->results.count; i++) {
        const struct fbw_result *result = &direction->link->results.items[i];
        if (fbw_tests[result->test].family != FBW_FAMILY_PEER)
            continue;
        fbw_add_result(&cohorts->groups, direction->like, result);
        fbw_add_result(&cohorts->groups, direction->like_slot, result);
        fbw_add_result(&cohorts->groups, direction->slot, result);
        for (size_t view = 0; view < FBW_FARTHER_VIEWS && direction->link->path > FBW_PATH_SWITCH;
             view++)
            fbw_add_result(&cohorts->groups, pair->farther[view], result);
    }
}

static void find_ends(const struct fbw_judged_node *judged, struct fbw_judged_pair *pair)
{
    pair->is_usable = true;
    for (size_t i = 0; i < 2; i++) {
        const struct fbw_gpu *gpu = fbw_node_gpu(judged->node, pair->ends[i]);
        if (!gpu)
            continue;
        pair->cards[i] = &judged->cards[gpu - judged->node->gpus];
        pair->is_usable &= pair->cards[i]->is_usable;
        pair->implausible |= pair->cards[i]->implausible;
    }
}

static void add_pair(struct fbw_cohorts *cohorts, const struct fbw_judged_node *judged,
                     struct fbw_judged_pair *pair, bool node_has_switch)
{
    struct fbw_like_groups *groups = &cohorts->groups;
    find_ends(judged, pair);
    if (judged->member->past.subject_count > 0 && !judged->member->peer_only) {
        struct fbw_subject subject =
            fbw_subject_of_pair(judged->node, pair->ends[0], pair->ends[1]);
        pair->past = fbw_past_of(&judged->member->past, &subject);
        fbw_subject_clear(&subject);
    }
    FBW_EACH (direction, pair->directions, pair->direction_count)
        pair->implausible |=
            fbw_link_excess(cohorts->policy, judged->node, direction->link).result != NULL;
    pair->is_usable &= !pair->implausible;
    if (node_has_switch) {
        pair->farther[0] = fbw_with_host_link(groups, judged->node, slower_end(pair));
        for (size_t i = 0; i < 2; i++)
            pair->farther[1 + i] =
                fbw_like_group_of(groups, pair->farther[0], FBW_BY_END, pair->ends[i], 0);
    }
    for (size_t i = 0; i < pair->direction_count; i++) {
        place_direction(groups, judged, pair, &pair->directions[i]);
        if (pair->is_usable)
            add_direction(cohorts, pair, &pair->directions[i]);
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
    return order ? order : a->directions[0].link->from - b->directions[0].link->from;
}

/* Joins the two directions of each pair. */
static void find_pairs(struct fbw_judged_node *judged)
{
    const struct fbw_node *node = judged->node;
    struct fbw_judged_pair *pairs = judged->pairs = fbw_alloc(node->link_count, sizeof *pairs);
    for (size_t i = 0; i < node->link_count; i++) {
        const struct fbw_link *link = &node->links[i];
        pairs[i] = (struct fbw_judged_pair){.directions = {{.link = link}}, .direction_count = 1};
        pairs[i].ends[link->from > link->to] = link->from;
        pairs[i].ends[link->from <= link->to] = link->to;
    }
    fbw_sort(pairs, node->link_count, sizeof *pairs, compare_one_way_pairs);
    for (size_t i = 0; i < node->link_count; i++) {
        struct fbw_judged_pair *pair = &pairs[judged->pair_count++];
        *pair = pairs[i];
        if (i + 1 < node->link_count && compare_ends(pair, &pairs[i + 1]) == 0)
            pair->directions[pair->direction_count++] = pairs[++i].directions[0];
    }
}

void fbw_add_pairs(struct fbw_cohorts *cohorts, struct fbw_judged_node *judged)
{
    bool has_switch = false;
    FBW_EACH (link, judged->node->links, judged->node->link_count)
        has_switch |= link->path == FBW_PATH_SWITCH;
    find_pairs(judged);
    FBW_EACH (pair, judged->pairs, judged->pair_count)
        add_pair(cohorts, judged, pair, has_switch);
}
