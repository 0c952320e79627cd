/* A report in Prometheus's text format, without timestamps, as the textfile collector wants it. */
#ifndef FBW_METRICS_H
#define FBW_METRICS_H

#include "coordinator/model/report.h"
#include "web/status.h"

void fbw_write_metrics(FILE *out, const struct fbw_report *report);

/* What only a server can add: whether its last attempt to read the store failed. */
void fbw_write_server_metrics(FILE *out, const struct fbw_server_status *status);

struct fbw_metric_description {
    const char *name, *subject, *labels, *help; /* The labels are those beyond the subject's. */
};

/* For the manual. False past the last metric. */
bool fbw_describe_metric(size_t index, struct fbw_metric_description *description);

#endif
