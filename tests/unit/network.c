/* The network pass's rounds, the topology that they follow, and the rate of a stream. */
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/launch/topology.h"
#include "coordinator/network/schedule.h"
#include "network/arrivals.h"
#include "tests/unit/unit.h"

enum { PORTS_MAX = 200, LEAVES_MAX = PORTS_MAX + 1, ROUNDS_MAX = 6 };

/* Ports in leaves of random sizes. The last leaf's number stands for ports without one. */
struct fabric {
    struct fbw_port ports[PORTS_MAX];
    struct fbw_rail_port members[PORTS_MAX];
    struct fbw_scheduled_port states[PORTS_MAX];
    size_t leaf_of[PORTS_MAX], leaf_count;
    struct fbw_rail_schedule schedule;
};

static struct fabric *make_fabric(size_t count, uint64_t *seed)
{
    struct fabric *fabric = fbw_alloc(1, sizeof *fabric);
    double new_leaf = unit_random(seed), no_leaf = unit_random(seed) < 0.3 ? unit_random(seed) : 0;
    for (size_t at = 0; at < count; at++) {
        bool has_leaf = unit_random(seed) >= no_leaf;
        fabric->leaf_count += has_leaf && (!fabric->leaf_count || unit_random(seed) < new_leaf);
        fabric->leaf_of[at] = has_leaf ? fabric->leaf_count - 1 : PORTS_MAX;
        fabric->ports[at].leaf = has_leaf ? fbw_format("leaf%zu", fabric->leaf_of[at]) : NULL;
        fabric->members[at].port = &fabric->ports[at];
    }
    fabric->schedule = (struct fbw_rail_schedule){.rail = {"rail", fabric->members, count},
                                                  .ports = fabric->states};
    return fabric;
}

static void destroy_fabric(struct fabric *fabric)
{
    FBW_EACH (port, fabric->ports, PORTS_MAX)
        fbw_port_clear(port);
    free(fabric->schedule.pairs);
    free(fabric);
}

/* The different ports, or leaves, that this one meets. */
static size_t count_partners(const struct fabric *fabric, size_t at, bool of_leaves)
{
    bool has_met[LEAVES_MAX] = {false};
    size_t count = 0;
    FBW_EACH (pair, fabric->schedule.pairs, fabric->schedule.pair_count)
        for (int end = 0; end < 2; end++) {
            size_t own = of_leaves ? fabric->leaf_of[pair->ends[end]] : pair->ends[end];
            size_t other = of_leaves ? fabric->leaf_of[pair->ends[!end]] : pair->ends[!end];
            count += own == at && other != at && other != PORTS_MAX && !has_met[other];
            has_met[other] |= own == at;
        }
    return count;
}

static void check_survey(size_t count, uint64_t *seed, bool is_short)
{
    struct fabric *fabric = make_fabric(count, seed);
    (is_short ? fbw_schedule_short_survey : fbw_schedule_survey)(&fabric->schedule);
    bool has_gap = false;
    for (size_t at = 0; at < count; at++)
        has_gap |= fabric->leaf_count > 0 && !fabric->ports[at].leaf;
    REQUIRE(fabric->schedule.rounds <= (is_short ? 3 : ROUNDS_MAX + has_gap));
    bool is_busy[ROUNDS_MAX + 2][PORTS_MAX] = {{false}};
    FBW_EACH (pair, fabric->schedule.pairs, fabric->schedule.pair_count)
        FBW_EACH (end, pair->ends, 2) {
            REQUIRE(!is_busy[pair->round][*end]);
            is_busy[pair->round][*end] = true;
        }
    for (size_t at = 0; at < count; at++)
        REQUIRE(count_partners(fabric, at, false) >=
                (size_t)(count > 1) + (count > 2 && !is_short));
    for (size_t leaf = 0; !is_short && leaf < fabric->leaf_count; leaf++)
        REQUIRE(count_partners(fabric, leaf, true) >=
                (size_t)(fabric->leaf_count > 1) + (fabric->leaf_count > 2));
    destroy_fabric(fabric);
}

static void every_port_and_leaf_meets_two_others_in_six_rounds(void)
{
    uint64_t seed = 12;
    for (int i = 0; i < 3000; i++)
        check_survey(1 + (size_t)(unit_random(&seed) * (i % 30 ? 12 : PORTS_MAX)), &seed,
                     i % 4 == 3);
}

/* Each host's leaf, or "-"; or the error. */
static void check_topology(const char *text, const char *expected)
{
    struct fbw_site site = {0};
    struct fbw_strings hosts = {0}, lines = {0}, names = {0};
    struct fbw_error err;
    char *leaves[4] = {NULL};
    fbw_strings_split(&hosts, "n1 n2 n3 n10", " ");
    fbw_site_set_hosts(&site, &hosts);
    fbw_strings_split(&lines, text, "\n");
    int status = fbw_read_slurm_topology(&lines, &site, leaves, &err);
    FBW_EACH (leaf, leaves, FBW_COUNT(leaves))
        fbw_strings_take(&names, *leaf ? *leaf : fbw_strdup("-"));
    char *found = fbw_strings_join(&names, " ");
    CHECK_CONTAINS(status < 0 ? err.text : found, expected);
    if (status < 0)
        CHECK_TEXT(found, "- - - -");
    free(found);
    fbw_strings_clear(&names);
    fbw_strings_clear(&lines);
    fbw_strings_clear(&hosts);
    fbw_site_clear(&site);
}

static void leaves_come_from_a_tree_or_from_blocks(void)
{
    check_topology("SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1-10] Switches=s[0-1]\n"
                   "SwitchName=s0 Level=0 LinkSpeed=1 Nodes=n[1-2,7]\n"
                   "SwitchName=s1 Level=0 LinkSpeed=1 Nodes=n[2,10]\n"
                   "SwitchName=s2 Level=0 LinkSpeed=1 Nodes=(null)",
                   "s0 s0 - s1");
    check_topology("AggregatedBlock=b1,b2 BlockIndex=3 Nodes=n[1-10] BlockSize=4\n"
                   "BlockName=b0 BlockIndex=0 BlockSize=2\n"
                   "BlockName=b1 BlockIndex=1 Nodes=n[1-2] BlockSize=2\n"
                   "BlockName=b2 BlockIndex=2 Nodes=n[3,10] BlockSize=2",
                   "b1 b1 b2 b2");
    check_topology("No topology information available", "- - - -");
    check_topology("SwitchName=s0 Level=0 Nodes=n1\nSwitchName=s1 Level=0 Nodes=n[2-", "of s1");
}

/* A megabyte a second comes in 400 messages. The receiver sees none from `away_s` until `back_s`.
 */
static double rate_seen(double away_s, double back_s)
{
    struct fbw_arrivals arrivals = {0};
    for (int message = 0; message <= 400; message++) {
        double at_s = message / 400.0;
        fbw_arrivals_add(&arrivals, at_s >= away_s && at_s < back_s ? back_s : at_s,
                         2500 * message);
    }
    return fbw_arrivals_rate(&arrivals, 0.25);
}

static void a_receiver_that_catches_up_sees_the_links_rate(void)
{
    for (int away = 0; away < 10; away++)
        for (int length = 0; length <= 3; length++)
            CHECK_NEAR(rate_seen(away / 10.0, (away + length) / 10.0), 1e6, 1);
    CU_ASSERT(isnan(rate_seen(0, 2)) && isnan(rate_seen(0, 0.99)));
}

const CU_TestInfo unit_cases[] = {CASE(every_port_and_leaf_meets_two_others_in_six_rounds),
                                  CASE(leaves_come_from_a_tree_or_from_blocks),
                                  CASE(a_receiver_that_catches_up_sees_the_links_rate),
                                  CU_TEST_INFO_NULL};
