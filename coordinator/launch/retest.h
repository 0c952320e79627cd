/* Measuring twice: which tests to repeat, and how a second reading joins the first. */
#ifndef FBW_RETEST_H
#define FBW_RETEST_H

#include "coordinator/model/report.h"

/* Whether a second reading could overturn a finding on the node. Adds the tests, each once. */
bool fbw_retest_is_due(const struct fbw_node_report *node, struct fbw_strings *tests);

/* Each repeated result keeps the better median, and the other as `first`. What went wrong in either
 * reading stays: mismatches add up, and a GPU or link that failed the second time has failed. */
void fbw_retest_merge(struct fbw_node *record, const struct fbw_node *second);

#endif
