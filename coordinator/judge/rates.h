/* What a rate should have been, and by how much it fell short. */
#ifndef FBW_RATES_H
#define FBW_RATES_H

#include "coordinator/judge/context.h"

enum fbw_basis {
    FBW_PEER_MEDIAN,
    FBW_PEER_QUARTILE,
    FBW_SHIPPED_REFERENCE,
    FBW_SITE_REFERENCE,
    FBW_PIN_RATE,
    FBW_LINK_RATE,
    FBW_NVLINK_COUNT,
    FBW_OWN_MAP,
    FBW_FARTHER_PAIRS,
    FBW_OWN_PAST,
};

struct fbw_target {
    double expected; /* NAN if there is none to go by. */
    enum fbw_basis basis;
    size_t count; /* The figures behind it, if it comes from a series. */
};

/* The tests of one rule that fell short. Zeroed, there are none. */
struct fbw_slowness {
    const struct fbw_result *worst;
    double measured;
    struct fbw_target target;
    size_t test_count;
    struct fbw_expected expected;
    struct fbw_test_set unconfirmed; /* They have no second reading. */
};

/* The figure to judge; NAN for no result. */
double fbw_reading(const struct fbw_node_context *context, const struct fbw_result *result);

/* What peers expected of a figure that is an outlier among `group`; else `expected` is NAN. */
struct fbw_target fbw_outlier(const struct fbw_node_context *context,
                              const struct fbw_like_group *group, const struct fbw_result *result,
                              double measured, double loss_percent);

/* The site's reference for a result, else the shipped one. */
struct fbw_target fbw_reference(const struct fbw_node_context *context,
                                const struct fbw_judged_gpu *card, const struct fbw_result *result);

/* What some hardware should give, and the least that it may. */
struct fbw_ceiling {
    struct fbw_target target;
    double floor_rate;
};
struct fbw_ceiling fbw_memory_ceiling(const struct fbw_node_context *context,
                                      const struct fbw_judged_gpu *card);
struct fbw_ceiling fbw_link_ceiling(const struct fbw_node_context *context,
                                    const struct fbw_judged_gpu *card);
struct fbw_ceiling fbw_nvlink_ceiling(const struct fbw_node_context *context,
                                      const struct fbw_link *link);

/* A healthy card's figure, once the rules have been tried: what a candidate expected, else the best
 * evidence at hand; NAN without any. */
double fbw_healthy_figure(const struct fbw_node_context *context, const struct fbw_judged_gpu *card,
                          const struct fbw_result *result);

/* Whether the site's deliberate power cap accounts for a loss against an uncapped figure. */
bool fbw_cap_explains(const struct fbw_node_context *context, const struct fbw_judged_gpu *card,
                      double measured, double expected);

/* Notes a shortfall, unless the target is none. */
void fbw_falls_short(struct fbw_slowness *slowness, const struct fbw_result *result,
                     double measured, struct fbw_target target);

/* Finishes a candidate's sentence with the worst shortfall, and sets its evidence and retests. */
void fbw_describe_slowness(struct fbw_candidate *candidate, const struct fbw_slowness *slowness);

/* The same for a `*_slow` candidate, which a large loss makes critical. */
void fbw_grade_slowness(const struct fbw_node_context *context, struct fbw_candidate *candidate,
                        const struct fbw_slowness *slowness);

#endif
