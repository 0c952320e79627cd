/* Each cohort's headline figures with their dates, those of its pairs among them. */
#ifndef FBW_QUERY_COHORT_FIGURES_H
#define FBW_QUERY_COHORT_FIGURES_H

#include "coordinator/query/freshness.h"

/* By test. For a test of pairs each GPU counts once, with its figure as in component.h. */
struct fbw_cohort_figures {
    struct fbw_spread spreads[FBW_TEST_COUNT];
    struct fbw_date_range dates[FBW_TEST_COUNT];
};

/* One for each of the report's cohorts, in one block for the caller to free. */
struct fbw_cohort_figures *fbw_cohort_figures(const struct fbw_report *report);

/* The same for each of its rails, which are the cohorts of ports. */
struct fbw_cohort_figures *fbw_rail_figures(const struct fbw_report *report);

#endif
