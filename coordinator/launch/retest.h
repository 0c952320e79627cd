/* Measuring twice: which tests to repeat. */
#ifndef FBW_RETEST_H
#define FBW_RETEST_H

#include "coordinator/model/report.h"

/* Whether a second reading could overturn a finding on the node. Adds the tests, each once. */
bool fbw_retest_is_due(const struct fbw_node_report *node, struct fbw_strings *tests);

#endif
