#include "coordinator/network/retests.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#include "common/memory.h"
#include "common/orders.h"

enum { PARTNERS = 2, RETESTS_MAX = 2 * PARTNERS, PAIRS_ALONE_AT_ONCE = 3 };

/* What each of the new rounds has in use, with a bit for each round. */
struct bookings {
    struct fbw_rail_schedule *schedule;
    const struct fbw_rail_blame *blame;
    int first_round;
    unsigned all;     /* Every round that there is. */
    unsigned used;    /* By anything. */
    unsigned *ports;  /* As the rail's. */
    unsigned *leaves; /* Their uplinks. */
};

static unsigned earliest(unsigned rounds)
{
    return rounds & (~rounds + 1);
}

static unsigned *uplink_of(const struct bookings *bookings, size_t port, size_t partner)
{
    const size_t *leaves = bookings->blame->leaves.of_port;
    return leaves[port] != leaves[partner] && leaves[port] != SIZE_MAX
               ? &bookings->leaves[leaves[port]]
               : NULL;
}

/* A pair that crosses between leaves has their uplinks to itself. */
static unsigned free_rounds(const struct bookings *bookings, size_t a, size_t b)
{
    const unsigned *uplinks[] = {uplink_of(bookings, a, b), uplink_of(bookings, b, a)};
    const struct fbw_scheduled_port *ports = bookings->schedule->ports;
    unsigned taken = bookings->ports[a] | bookings->ports[b] | (uplinks[0] ? *uplinks[0] : 0) |
                     (uplinks[1] ? *uplinks[1] : 0);
    return ports[a].is_out || ports[b].is_out ? 0 : bookings->all & ~taken;
}

static void book(struct bookings *bookings, size_t a, size_t b, unsigned round,
                 enum fbw_round_stage stage)
{
    unsigned *in_use[] = {&bookings->used, &bookings->ports[a], &bookings->ports[b],
                          uplink_of(bookings, a, b), uplink_of(bookings, b, a)};
    for (size_t i = 0; i < FBW_COUNT(in_use); i++)
        if (in_use[i])
            *in_use[i] |= round;
    fbw_schedule_pair(bookings->schedule, a, b, bookings->first_round + __builtin_ctz(round),
                      stage);
}

/* The next of the leaf's ports, from `*next` on. First come those that can show what its uplink
 * carries. Then come somewhat slow ones, without whose load a small leaf's would not be full. */
static size_t next_loading_port(const struct bookings *bookings, const struct fbw_leaf *leaf,
                                size_t *next)
{
    while (*next < 2 * leaf->port_count) {
        bool wants_good = *next < leaf->port_count;
        size_t at = leaf->ports[(*next)++ - (wants_good ? 0 : leaf->port_count)];
        const struct fbw_port_verdict *port = &bookings->blame->ports[at];
        bool gives_load = !port->is_good && !port->corrupt &&
                          fmin(port->best.send, port->best.receive) >= bookings->blame->floor / 2;
        if ((wants_good ? port->is_good : gives_load) && !bookings->schedule->ports[at].is_out)
            return at;
    }
    return SIZE_MAX;
}

static void book_leaves(struct bookings *bookings, size_t a, size_t b, unsigned round)
{
    const struct fbw_leaf *leaves = bookings->blame->leaves.items;
    for (size_t next[2] = {0, 0};;) {
        size_t first = next_loading_port(bookings, &leaves[a], &next[0]);
        size_t second = next_loading_port(bookings, &leaves[b], &next[1]);
        if (first == SIZE_MAX || second == SIZE_MAX)
            return;
        book(bookings, first, second, round, FBW_ROUND_RETEST);
    }
}

/* An early round counts most, then a leaf that is new to it, then one large enough to load it. */
static size_t choose_good_leaf(const struct bookings *bookings, size_t suspect, size_t former)
{
    const struct fbw_leaves *leaves = &bookings->blame->leaves;
    size_t best = SIZE_MAX;
    int most = 0;
    for (size_t at = 0; at < leaves->count; at++) {
        unsigned rounds = bookings->all & ~(bookings->leaves[suspect] | bookings->leaves[at]);
        if (at == former || !leaves->items[at].is_good || !rounds)
            continue;
        int merit = 4 * (FBW_ROUNDS_MAX - __builtin_ctz(rounds)) +
                    2 * !fbw_leaves_have_met(leaves, suspect, at) +
                    (leaves->items[at].port_count >= leaves->items[suspect].port_count);
        best = merit > most ? at : best;
        most = merit > most ? merit : most;
    }
    return best;
}

static void retest_leaf(struct bookings *bookings, size_t suspect)
{
    size_t other = SIZE_MAX;
    for (int i = 0; i < PARTNERS; i++) {
        other = choose_good_leaf(bookings, suspect, other);
        if (other == SIZE_MAX)
            return;
        book_leaves(bookings, suspect, other,
                    earliest(~(bookings->leaves[suspect] | bookings->leaves[other])));
        bookings->schedule->ports[bookings->blame->leaves.items[suspect].ports[0]].leaf_retests++;
    }
}

/* A meeting that a processor disturbed settles nothing, so a leaf in doubt gets a second turn. */
static bool is_leaf_due(const struct fbw_rail_schedule *schedule, const struct fbw_leaf *leaf)
{
    return leaf->is_suspect && schedule->ports[leaf->ports[0]].leaf_retests <
                                   (leaf->is_slow || leaf->may_be_chance ? 1 : RETESTS_MAX - 1);
}

static bool has_met(const struct fbw_rail *rail, size_t at, size_t partner)
{
    const struct fbw_port *port = rail->ports[at].port;
    FBW_EACH (transfer, port->transfers, port->transfer_count)
        if (fbw_same_text(transfer->partner, rail->ports[partner].node->host))
            return true;
    return false;
}

/* The judge's merit counts most. Next comes another leaf than the former partner's, since one slow
 * uplink must not speak against the port twice. Then come an early round, and a new partner. */
static size_t choose_good_partner(const struct bookings *bookings, size_t suspect, size_t former)
{
    const struct fbw_rail *rail = &bookings->schedule->rail;
    const size_t *leaves = bookings->blame->leaves.of_port;
    size_t best = SIZE_MAX;
    int most = 0;
    for (size_t at = 0; at < rail->count; at++) {
        int merit = at == former ? 0 : fbw_partner_merit(bookings->blame, suspect, at);
        unsigned rounds = merit > 0 ? free_rounds(bookings, suspect, at) : 0;
        if (!rounds)
            continue;
        merit = 2 * merit + (former != SIZE_MAX && leaves[at] != leaves[former]);
        merit = 2 * ((merit + 1) * FBW_ROUNDS_MAX - __builtin_ctz(rounds));
        merit += merit >= most && !has_met(rail, suspect, at);
        best = merit > most ? at : best;
        most = merit > most ? merit : most;
    }
    return best;
}

static void retest_port(struct bookings *bookings, size_t suspect)
{
    size_t partner = SIZE_MAX;
    for (int i = 0; i < PARTNERS; i++) {
        partner = choose_good_partner(bookings, suspect, partner);
        if (partner == SIZE_MAX)
            return;
        book(bookings, suspect, partner, earliest(free_rounds(bookings, suspect, partner)),
             FBW_ROUND_RETEST);
        bookings->schedule->ports[suspect].retests++;
    }
}

/* Even a port that the survey convicts is measured again, since a busy fabric may have slowed it.
 */
static bool is_port_due(const struct fbw_scheduled_port *port,
                        const struct fbw_port_verdict *verdict)
{
    bool is_convicted = verdict->unreachable || verdict->corrupt;
    for (int figure = 0; figure < FBW_PORT_FIGURE_COUNT; figure++)
        is_convicted |= verdict->slow[figure];
    return verdict->is_suspect && !port->is_out && !port->is_settled &&
           port->retests < (is_convicted || verdict->bypassed ? 1 : RETESTS_MAX - 1);
}

static double slower_rate(const struct fbw_path_verdict *path)
{
    return fmax(0, fmin(path->transfer->figures.send, path->transfer->figures.receive));
}

static int compare_paths(const void *a, const void *b)
{
    return (slower_rate(a) > slower_rate(b)) - (slower_rate(a) < slower_rate(b));
}

static void retest_paths(struct bookings *bookings, bool is_last)
{
    const struct fbw_rail_blame *blame = bookings->blame;
    struct fbw_path_verdict *paths = fbw_alloc(blame->path_count, sizeof *paths);
    size_t count = 0;
    FBW_EACH (path, blame->paths, blame->path_count)
        if (!path->is_confirmed && path->partner != SIZE_MAX)
            paths[count++] = *path;
    fbw_sort(paths, count, sizeof *paths, compare_paths);
    bool is_alone = is_last || count <= PAIRS_ALONE_AT_ONCE;
    FBW_EACH (path, paths, count) {
        unsigned rounds = free_rounds(bookings, path->port, path->partner);
        unsigned round = earliest(is_alone ? rounds & ~bookings->used : rounds);
        if (round)
            book(bookings, path->port, path->partner, round,
                 is_alone ? FBW_ROUND_ALONE : FBW_ROUND_RETEST);
    }
    free(paths);
}

void fbw_schedule_retests(struct fbw_rail_schedule *schedule, const struct fbw_rail_blame *blame,
                          int rounds, bool is_last)
{
    const struct fbw_leaves *leaves = &blame->leaves;
    struct bookings bookings = {.schedule = schedule,
                                .blame = blame,
                                .first_round = schedule->rounds + 1,
                                .all = (1U << rounds) - 1,
                                .ports = fbw_alloc(schedule->rail.count, sizeof(unsigned)),
                                .leaves = fbw_alloc(leaves->count, sizeof(unsigned))};
    for (size_t at = 0; at < leaves->count; at++)
        if (is_leaf_due(schedule, &leaves->items[at]))
            retest_leaf(&bookings, at);
    for (size_t at = 0; at < schedule->rail.count; at++)
        if (is_port_due(&schedule->ports[at], &blame->ports[at]))
            retest_port(&bookings, at);
    retest_paths(&bookings, is_last);
    free(bookings.ports);
    free(bookings.leaves);
}
