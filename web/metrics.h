/* A report in Prometheus's text format, without timestamps, as the textfile collector wants it. */
#ifndef FBW_METRICS_H
#define FBW_METRICS_H

#include "coordinator/model/report.h"
#include "web/status.h"

void fbw_write_metrics(FILE *out, const struct fbw_report *report);

/* What only a server can add: whether its last attempt to read the store failed. */
void fbw_write_server_metrics(FILE *out, const struct fbw_server_status *status);

#endif
