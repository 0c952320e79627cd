/* The groups of like GPUs as a report shows them. */
#ifndef FBW_COHORTS_H
#define FBW_COHORTS_H

#include "coordinator/judge/census.h"

/* Makes the report's cohorts, in the order that the judged hosts bring them up, and numbers their
 * groups. Where a test ran at several sizes or revisions, a cohort shows the commonest. */
void fbw_add_cohorts(struct fbw_census *census, struct fbw_report *report);

#endif
