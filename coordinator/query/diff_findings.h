#ifndef FBW_DIFF_FINDINGS_H
#define FBW_DIFF_FINDINGS_H

#include "coordinator/model/report.h"

/* Sets the diff's `findings` and `network_findings`, and returns the verdict of the new ones.
 * `folded` is the later side laid over the earlier: what stands there was not measured again. */
enum fbw_verdict fbw_diff_put_findings(json_t *diff, const struct fbw_report *before,
                                       const struct fbw_report *after,
                                       const struct fbw_report *folded);

#endif
