#include "coordinator/judge/network/leaf_blame.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/stats.h"
#include "coordinator/judge/blame.h"

/* One round between two leaves, as the first of them saw it. */
struct fbw_leaf_meeting {
    size_t leaves[2];
    int round, sharing;
    bool is_old; /* Its partners have since been measured without these ports. */
    /* Over the pairs whose ports are both fast elsewhere. */
    double sent, received, squares; /* Sums of their rates, and of the squares of both. */
    int pairs, slow_pairs, disturbed_pairs;
};

struct named_port {
    const char *leaf;
    size_t at;
};

static int compare_named_ports(const void *left, const void *right)
{
    const struct named_port *a = left, *b = right;
    int order = strcmp(a->leaf, b->leaf);
    return order ? order : (a->at > b->at) - (a->at < b->at);
}

static void list_leaves(const struct fbw_rail *rail, struct fbw_leaves *leaves)
{
    struct named_port *ports = fbw_alloc(rail->count, sizeof *ports);
    size_t count = 0;
    leaves->of_port = fbw_alloc(rail->count, sizeof *leaves->of_port);
    for (size_t at = 0; at < rail->count; at++) {
        leaves->of_port[at] = SIZE_MAX;
        if (rail->ports[at].port->leaf)
            ports[count++] = (struct named_port){rail->ports[at].port->leaf, at};
    }
    fbw_sort(ports, count, sizeof *ports, compare_named_ports);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || strcmp(ports[i - 1].leaf, ports[i].leaf) != 0)
            *FBW_APPEND(leaves->items, leaves->count) =
                (struct fbw_leaf){.name = ports[i].leaf, .throughput = NAN};
        struct fbw_leaf *leaf = &leaves->items[leaves->count - 1];
        *FBW_APPEND(leaf->ports, leaf->port_count) = ports[i].at;
        leaves->of_port[ports[i].at] = leaves->count - 1;
    }
    free(ports);
}

static int compare_name_to_leaf(const void *name, const void *leaf)
{
    return strcmp(name, ((const struct fbw_leaf *)leaf)->name);
}

static size_t leaf_named(const struct fbw_leaves *leaves, const char *name)
{
    const struct fbw_leaf *leaf =
        name && leaves->count
            ? bsearch(name, leaves->items, leaves->count, sizeof *leaf, compare_name_to_leaf)
            : NULL;
    return leaf ? (size_t)(leaf - leaves->items) : SIZE_MAX;
}

/* Meetings are in the order of their first leaf, so those being gathered are the last. */
static struct fbw_leaf_meeting *find_meeting(const struct fbw_leaves *leaves, size_t leaf,
                                             const struct fbw_transfer *transfer, bool is_old)
{
    size_t other = leaf_named(leaves, transfer->partner_leaf);
    for (size_t i = leaves->meeting_count; i > 0 && leaves->meetings[i - 1].leaves[0] >= leaf;
         i--) {
        struct fbw_leaf_meeting *meeting = &leaves->meetings[i - 1];
        if (meeting->leaves[0] == leaf && meeting->leaves[1] == other &&
            meeting->round == transfer->round && meeting->sharing == transfer->sharing &&
            meeting->is_old == is_old)
            return meeting;
    }
    return NULL;
}

static void add_pair(struct fbw_leaves *leaves, size_t leaf, const struct fbw_transfer *transfer,
                     bool is_old, double floor)
{
    struct fbw_leaf_meeting *meeting = find_meeting(leaves, leaf, transfer, is_old);
    if (!meeting) {
        meeting = FBW_APPEND(leaves->meetings, leaves->meeting_count);
        *meeting =
            (struct fbw_leaf_meeting){.leaves = {leaf, leaf_named(leaves, transfer->partner_leaf)},
                                      .round = transfer->round,
                                      .sharing = transfer->sharing,
                                      .is_old = is_old};
    }
    double sent = fmax(transfer->figures.send, 0), received = fmax(transfer->figures.receive, 0);
    meeting->sent += sent;
    meeting->received += received;
    meeting->squares += sent * sent + received * received;
    meeting->pairs++;
    meeting->slow_pairs += fmin(sent, received) < floor;
    meeting->disturbed_pairs += transfer->disturbed;
}

static bool is_fast(struct fbw_port_figures figures, double floor)
{
    return figures.send >= floor && figures.receive >= floor;
}

/* Both ends keep a transfer until they are measured again. */
static bool is_kept_by_partner(const struct fbw_rail *rail, size_t at,
                               const struct fbw_transfer *transfer)
{
    const struct fbw_rail_port *partner = fbw_rail_port_on(rail, transfer->partner);
    if (!partner || !fbw_same_text(partner->port->leaf, transfer->partner_leaf))
        return false;
    FBW_EACH (its, partner->port->transfers, partner->port->transfer_count)
        if (its->memory == transfer->memory && its->round == transfer->round &&
            strcmp(its->partner, rail->ports[at].node->host) == 0)
            return true;
    return false;
}

/* Pairs share an uplink unevenly, but their sum is what it carries. */
static double mean_rate(const struct fbw_leaf_meeting *meeting)
{
    return fmin(meeting->sent, meeting->received) / meeting->pairs;
}

static double throughput_of(const struct fbw_leaf_meeting *meeting)
{
    return mean_rate(meeting) * meeting->sharing;
}

/* A node that missed the last run must not speak for its leaf with the transfers of an earlier one.
 * Those stay until later meetings have loaded the leaf about as much, and then if those bear them
 * out. A retest of a few nodes so takes no witness from a slow leaf. */
static void drop_outdated_meetings(struct fbw_leaves *leaves, size_t from, double loss_percent)
{
    int sharing = 0;
    double best = 0;
    for (size_t i = from; i < leaves->meeting_count; i++) {
        const struct fbw_leaf_meeting *meeting = &leaves->meetings[i];
        if (meeting->is_old)
            continue;
        sharing = meeting->sharing > sharing ? meeting->sharing : sharing;
        best = fmax(best, throughput_of(meeting));
    }
    size_t kept = from;
    for (size_t i = from; i < leaves->meeting_count; i++) {
        const struct fbw_leaf_meeting *meeting = &leaves->meetings[i];
        if (!meeting->is_old || 2 * sharing <= meeting->sharing ||
            100 * fabs(throughput_of(meeting) - best) <= loss_percent * best)
            leaves->meetings[kept++] = *meeting;
    }
    leaves->meeting_count = kept;
}

static void gather_meetings(const struct fbw_rail *rail, const struct fbw_rail_rules *rules,
                            double floor, size_t at, struct fbw_leaves *leaves)
{
    enum fbw_memory memory = rules->memory;
    struct fbw_leaf *leaf = &leaves->items[at];
    size_t from = leaves->meeting_count;
    FBW_EACH (place, leaf->ports, leaf->port_count) {
        const struct fbw_port *port = rail->ports[*place].port;
        bool is_port_fast = is_fast(fbw_port_best(port, memory), floor);
        FBW_EACH (transfer, port->transfers, port->transfer_count) {
            bool has_figures = fbw_transfer_has_figures(transfer);
            if (transfer->memory != memory ||
                leaf_named(leaves, transfer->partner_leaf) == SIZE_MAX)
                continue;
            leaf->has_fast_port |= has_figures && is_fast(transfer->figures, floor);
            leaf->has_fast_way |=
                has_figures && fmax(transfer->figures.send, transfer->figures.receive) >= floor;
            if (transfer->sharing > 0 && is_port_fast && is_fast(transfer->partner_best, floor) &&
                (has_figures || fbw_transfer_has_failed(transfer)))
                add_pair(leaves, at, transfer, !is_kept_by_partner(rail, *place, transfer), floor);
        }
    }
    drop_outdated_meetings(leaves, from, rules->loss_percent);
}

static bool held_its_ports_back(const struct fbw_leaf_meeting *meeting)
{
    return 2 * meeting->slow_pairs > meeting->pairs &&
           2 * meeting->disturbed_pairs <= meeting->pairs;
}

/* A meeting of few ports offers the uplinks too little to show what they can carry. */
static bool has_loaded(const struct fbw_leaves *leaves, const struct fbw_leaf_meeting *meeting)
{
    return 2 * meeting->sharing > leaves->sharing;
}

/* Sets what a healthy leaf carries, and gives the least that still counts as that. Routes collide
 * by chance, which spreads the leaves. */
static double find_healthy_throughput(struct fbw_leaves *leaves, const struct fbw_rail_rules *rules)
{
    FBW_EACH (meeting, leaves->meetings, leaves->meeting_count)
        leaves->sharing = meeting->sharing > leaves->sharing ? meeting->sharing : leaves->sharing;
    double *bests = fbw_alloc(leaves->count, sizeof *bests);
    size_t count = 0, last_leaf = SIZE_MAX;
    FBW_EACH (meeting, leaves->meetings, leaves->meeting_count) {
        if (!has_loaded(leaves, meeting))
            continue;
        count += meeting->leaves[0] != last_leaf;
        last_leaf = meeting->leaves[0];
        bests[count - 1] = fmax(bests[count - 1], throughput_of(meeting));
    }
    leaves->throughput = fbw_healthy_rate(bests, count);
    double least = fbw_floor_under(rules, leaves->throughput, bests, count);
    free(bests);
    return least;
}

/* What the other leaves carry one way, and how much their pairs differ within a meeting, as a share
 * of their rate. Routes that collide make them differ widely. */
struct usual_meeting {
    double throughput, variation;
};

static struct usual_meeting find_usual_meeting(const struct fbw_leaves *leaves, size_t but,
                                               const bool *others)
{
    double *throughputs = fbw_alloc(leaves->meeting_count, sizeof *throughputs);
    double squares = 0, freedoms = 0;
    size_t count = 0;
    FBW_EACH (meeting, leaves->meetings, leaves->meeting_count) {
        double rates = 2.0 * meeting->pairs, mean = (meeting->sent + meeting->received) / rates;
        if (meeting->leaves[0] == but || meeting->leaves[1] == but ||
            (others && (others[meeting->leaves[0]] || others[meeting->leaves[1]])) ||
            !has_loaded(leaves, meeting) || !(mean > 0))
            continue;
        throughputs[count++] = mean * meeting->sharing;
        squares += meeting->squares / (mean * mean) - rates;
        freedoms += rates - 1;
    }
    struct usual_meeting usual = {fbw_median(throughputs, count),
                                  count ? sqrt(fmax(squares, 0) / freedoms) : 0};
    free(throughputs);
    return usual;
}

/* Whether the leaf's mean, in each direction and in both, is within so many standard errors of the
 * usual for its size. Other slow leaves would hide it, so they do not count as usual, unless
 * routes collide and they may just have been unlucky. */
static bool may_be_chance(const struct fbw_leaves *leaves, const bool *blamed, size_t leaf,
                          double deviations)
{
    struct usual_meeting usual =
        find_usual_meeting(leaves, leaf, leaves->vary_widely ? NULL : blamed);
    double sent = 0, received = 0, pairs = 0, size = 0;
    FBW_EACH (meeting, leaves->meetings, leaves->meeting_count) {
        if (meeting->leaves[0] != leaf)
            continue;
        sent += meeting->sent * meeting->sharing;
        received += meeting->received * meeting->sharing;
        pairs += meeting->pairs;
        size = fmax(size, meeting->sharing);
    }
    double due = usual.throughput * size / leaves->sharing;
    double margin = deviations * usual.variation / sqrt(pairs);
    return fmin(sent, received) / pairs > due * (1 - margin) &&
           (sent + received) / (2 * pairs) > due * (1 - margin / sqrt(2));
}

static void judge_meetings(struct fbw_leaves *leaves, const struct fbw_rail_rules *rules,
                           double floor)
{
    double least = find_healthy_throughput(leaves, rules);
    /* A small leaf carries less, and is as good as the others if its ports fare as theirs. */
    double port_floor = INFINITY;
    FBW_EACH (meeting, leaves->meetings, leaves->meeting_count)
        if (throughput_of(meeting) >= least)
            port_floor = fmin(port_floor, least / meeting->sharing);
    struct fbw_pairing *pairings = fbw_alloc(leaves->meeting_count, sizeof *pairings);
    size_t full_count = 0, held_back_count = 0;
    for (size_t i = 0; i < leaves->meeting_count; i++) {
        const struct fbw_leaf_meeting *meeting = &leaves->meetings[i];
        struct fbw_leaf *leaf = &leaves->items[meeting->leaves[0]];
        bool is_full = throughput_of(meeting) >= least;
        bool held_back = held_its_ports_back(meeting) && mean_rate(meeting) < floor;
        bool is_slow = held_back && mean_rate(meeting) < port_floor;
        pairings[i] = (struct fbw_pairing){.ends = {meeting->leaves[0], meeting->leaves[1]},
                                           .other_path = {false, meeting->is_old},
                                           .pace = is_full   ? FBW_PACE_FAST
                                                   : is_slow ? FBW_PACE_SLOW
                                                             : FBW_PACE_UNCLEAR};
        leaf->throughput = fmax(leaf->throughput, throughput_of(meeting));
        leaf->is_good |= is_full;
        leaf->is_suspect = (leaf->is_suspect || is_slow) && !leaf->is_good;
        bool is_usual = is_full && has_loaded(leaves, meeting);
        full_count += is_usual;
        held_back_count += is_usual && held_back;
    }
    leaves->vary_widely =
        100 * find_usual_meeting(leaves, SIZE_MAX, NULL).variation > rules->loss_percent;
    bool *blamed = fbw_blame(pairings, leaves->meeting_count, leaves->count, rules->partners_min);
    for (size_t at = 0; at < leaves->count; at++) {
        struct fbw_leaf *leaf = &leaves->items[at];
        leaf->may_be_chance =
            leaf->is_suspect && may_be_chance(leaves, blamed, at, rules->deviations);
        leaf->is_slow = blamed[at] && !leaf->may_be_chance;
    }
    leaves->are_oversubscribed = 2 * held_back_count > full_count;
    free(blamed);
    free(pairings);
}

void fbw_blame_leaves(const struct fbw_rail *rail, const struct fbw_rail_rules *rules, double floor,
                      struct fbw_leaves *leaves)
{
    *leaves = (struct fbw_leaves){0};
    list_leaves(rail, leaves);
    for (size_t at = 0; at < leaves->count; at++)
        gather_meetings(rail, rules, floor, at, leaves);
    judge_meetings(leaves, rules, floor);
}

bool fbw_leaves_explain(const struct fbw_leaves *leaves, size_t port,
                        const struct fbw_transfer *transfer)
{
    size_t leaf = leaves->of_port[port], other = leaf_named(leaves, transfer->partner_leaf);
    if (leaf == SIZE_MAX || other == SIZE_MAX)
        return false;
    const struct fbw_leaf_meeting *meeting = find_meeting(leaves, leaf, transfer, false);
    return leaves->items[leaf].is_slow || leaves->items[other].is_slow ||
           (meeting && meeting->sharing > 1 && meeting->slow_pairs > 1 &&
            2 * meeting->slow_pairs > meeting->pairs);
}

bool fbw_leaves_have_met(const struct fbw_leaves *leaves, size_t leaf, size_t other)
{
    FBW_EACH (meeting, leaves->meetings, leaves->meeting_count)
        if (meeting->leaves[0] == leaf && meeting->leaves[1] == other)
            return true;
    return false;
}

void fbw_leaves_clear(struct fbw_leaves *leaves)
{
    FBW_EACH (leaf, leaves->items, leaves->count)
        free(leaf->ports);
    free(leaves->items);
    free(leaves->of_port);
    free(leaves->meetings);
    *leaves = (struct fbw_leaves){0};
}
