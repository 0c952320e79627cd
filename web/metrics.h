/* A report in Prometheus's text format. */
#ifndef FBW_METRICS_H
#define FBW_METRICS_H

#include "coordinator/model/report.h"

void fbw_write_metrics(FILE *out, const struct fbw_report *report);

#endif
