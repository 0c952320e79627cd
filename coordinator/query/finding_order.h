/* The order in which findings are shown. */
#ifndef FBW_QUERY_FINDING_ORDER_H
#define FBW_QUERY_FINDING_ORDER_H

#include "coordinator/model/report.h"

/* The `count` findings by severity and then by loss, with waived ones last, in a block for the
 * caller to free. A critical finding without a loss, such as wrong data or a failed GPU, is worse
 * than any loss. Otherwise the judge's order stays. */
const struct fbw_finding **fbw_findings_by_loss(const struct fbw_finding *findings, size_t count);

/* The same for all that stand: the nodes' and the network's. */
const struct fbw_finding **fbw_standing_findings(const struct fbw_report *report, size_t *count);

#endif
