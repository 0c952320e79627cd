/* What a rate should have been, and by how much it fell short. */
#ifndef FBW_RATES_H
#define FBW_RATES_H

#include "coordinator/judge/context.h"
#include "coordinator/judge/target.h"

/* The tests of one rule that fell short. Zeroed, there are none. */
struct fbw_slowness {
    const struct fbw_result *worst;
    double measured;
    struct fbw_target target;
    enum fbw_verdict severity;
    size_t test_count;
    struct fbw_expected expected;
    struct fbw_test_set unconfirmed; /* They have no second reading. */
};

/* The network pass takes its own second readings, with partners of its choice. */
bool fbw_agent_can_retest(enum fbw_test test);

/* The figure to judge; NAN for no result. */
double fbw_reading(const struct fbw_node_context *context, const struct fbw_result *result);

/* The site's reference for a result, else the shipped one. */
struct fbw_target fbw_reference(const struct fbw_node_context *context,
                                const struct fbw_judged_gpu *card, const struct fbw_result *result);

/* The past of one of the node's subjects, or NULL. It takes the subject. */
const struct fbw_subject_past *fbw_find_past(const struct fbw_node_context *context,
                                             struct fbw_subject subject);

/* The subject's recent level, or else its earliest, if the figure is under that by the test's loss;
 * otherwise no target. The past may be NULL. */
struct fbw_target fbw_against_past(const struct fbw_cohorts *cohorts,
                                   const struct fbw_subject_past *past, enum fbw_test test,
                                   double measured);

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

/* A healthy card's figure, once the rules have been tried: what a candidate expected, else its
 * peers' median; NAN without either. */
double fbw_healthy_figure(const struct fbw_node_context *context, const struct fbw_judged_gpu *card,
                          const struct fbw_result *result);

/* What stands in for that: the model's reference, or a share of a ceiling; NAN without any. */
double fbw_assumed_figure(const struct fbw_node_context *context, const struct fbw_judged_gpu *card,
                          const struct fbw_result *result);

/* Whether the site's deliberate power cap accounts for a loss against an uncapped figure. */
bool fbw_cap_explains(const struct fbw_node_context *context, const struct fbw_judged_gpu *card,
                      double measured, double expected);

/* Notes a shortfall, unless the target is none. The worst is the gravest, and then the largest. */
void fbw_falls_short(const struct fbw_node_context *context, struct fbw_slowness *slowness,
                     const struct fbw_result *result, double measured, struct fbw_target target);

/* Finishes a candidate's sentence with the worst shortfall, and sets its evidence and retests. */
void fbw_describe_slowness(struct fbw_candidate *candidate, const struct fbw_slowness *slowness);

/* The same for a `*_slow` candidate, which also takes that shortfall's severity. A large loss is
 * critical only against a figure that was seen, and if it was undisturbed and not read just once.
 */
void fbw_grade_slowness(struct fbw_candidate *candidate, const struct fbw_slowness *slowness);

#endif
