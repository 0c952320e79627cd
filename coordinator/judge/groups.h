/* Groups of like hardware, as a tree: a group holds those members of its parent that share one more
 * trait. A group that gathers numbers is a series. Finding one costs a single hash. */
#ifndef FBW_GROUPS_H
#define FBW_GROUPS_H

#include "common/facts.h"
#include "common/result.h"
#include "common/stats.h"

enum fbw_trait {
    FBW_BY_MODEL,
    FBW_BY_MEMORY,
    FBW_BY_MODE,
    FBW_BY_PLATFORM,
    FBW_BY_LINK,
    FBW_BY_SLOT,
    FBW_BY_PATH,
    FBW_BY_NVLINKS,
    FBW_BY_END,
    FBW_BY_SIZE,    /* How many GPUs a node lists. */
    FBW_BY_CABLING, /* The same, for guests alone. */
    FBW_BY_RAIL,
    FBW_BY_FACT,
    FBW_BY_GPU_COUNT, /* A series of how many GPUs nodes list. */
    FBW_BY_WIRING,    /* A series of one property of a pair. */
    FBW_BY_TEST,      /* Plus the test. */
};

/* Where a series splits into a slower and a faster group. */
struct fbw_gap {
    bool was_sought;
    double bar;        /* The highest figure that it shows to be slow; 0 if there is no gap. */
    double upper_edge; /* The slowest figure of the faster group. */
    double faster_median;
    size_t faster_count;
};

struct fbw_like_group {
    const void *parent; /* A group, or anything else that has an address; NULL at the top. */
    int trait;
    double a, b;    /* The trait's value. Unknown, here -1, matches only unknown. */
    double *values; /* Rising, once the groups are closed. */
    size_t count;
    struct fbw_spread spread;
    struct fbw_gap gap;
    size_t members;       /* Of like GPUs, of nodes whose ports were read, or of active ports. */
    size_t cohort_number; /* From 1: among the report's cohorts, or of nodes among the groups. */
};

struct fbw_like_groups {
    struct fbw_like_group **slots; /* Open addressing; NULL where free. */
    size_t count, capacity;
    json_t *numbers_by_text;
    struct fbw_strings texts;
};

/* These make the group if it is new. It stays where it is. */
struct fbw_like_group *fbw_like_group_of(struct fbw_like_groups *groups, const void *parent,
                                         int trait, double a, double b);
struct fbw_like_group *fbw_fact_series(struct fbw_like_groups *groups,
                                       const struct fbw_like_group *parent, enum fbw_fact fact);

/* Results are compared at one buffer size and revision, which are the series' `a` and `b`. */
struct fbw_like_group *fbw_result_series(struct fbw_like_groups *groups,
                                         const struct fbw_like_group *parent,
                                         const struct fbw_result *result);

/* Text as a number that can be a trait or join a series, and back. Letter case does not count. */
double fbw_text_number(struct fbw_like_groups *groups, const char *text);
const char *fbw_numbered_text(const struct fbw_like_groups *groups, double number);

/* NAN is left out. */
void fbw_series_add(struct fbw_like_group *series, double value);

/* Adds the median to the group's series for that result. A NULL group takes nothing. */
void fbw_add_result(struct fbw_like_groups *groups, const struct fbw_like_group *group,
                    const struct fbw_result *result);

/* Works out every series' spread. Nothing is added afterwards. */
void fbw_like_groups_close(struct fbw_like_groups *groups);
void fbw_like_groups_clear(struct fbw_like_groups *groups);

size_t fbw_series_count_under(const struct fbw_like_group *series, double value);

/* How many of the others in a series lie above or at one of its values. */
struct fbw_peer_counts {
    size_t others, above, same;
    size_t usual;         /* Those at the median, if the value itself is not. */
    double typical_above; /* The median of those above. */
};
struct fbw_peer_counts fbw_count_peers(const struct fbw_like_group *series, double value);

#endif
