/* The report's sentences on what was not learned about the network. */
#ifndef FBW_NETWORK_LIMITS_H
#define FBW_NETWORK_LIMITS_H

#include "coordinator/judge/cohorts.h"

/* The nodes must have been judged, and the switches be in the report. */
void fbw_state_network_limits(const struct fbw_cohorts *cohorts, struct fbw_report *report);

#endif
