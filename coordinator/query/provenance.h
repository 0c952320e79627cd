/* What judged a report: the release and the policy. */
#ifndef FBW_QUERY_PROVENANCE_H
#define FBW_QUERY_PROVENANCE_H

#include "coordinator/model/report.h"

/* Sets `version` and `policy`. The policy is {"file", "crc32"}, or empty for the defaults. */
void fbw_put_provenance(json_t *object, const struct fbw_report *report);

#endif
