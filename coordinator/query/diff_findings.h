/* Which findings are new, still there, cleared, or merely not measured again. */
#ifndef FBW_QUERY_DIFF_FINDINGS_H
#define FBW_QUERY_DIFF_FINDINGS_H

#include "coordinator/model/report.h"

/* The four lists, without notes, as a new reference. `folded` is the later side folded over the
 * earlier, so it still has every finding whose own evidence was not measured again. */
json_t *fbw_diff_findings(const struct fbw_report *before, const struct fbw_report *after,
                          const struct fbw_report *folded, enum fbw_verdict *verdict);

#endif
