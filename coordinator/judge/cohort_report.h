/* The groups of like GPUs as a report shows them. */
#ifndef FBW_COHORT_REPORT_H
#define FBW_COHORT_REPORT_H

#include "coordinator/judge/cohorts.h"

/* Makes the report's cohorts, in the order that the judged hosts bring them up, and numbers their
 * groups. Where a test ran at several sizes or revisions, a cohort shows the commonest. */
void fbw_report_cohorts(struct fbw_cohorts *cohorts, struct fbw_report *report);

#endif
