/* The JSON form of a report and of its parts. Each function returns a new reference. */
#ifndef FBW_OUTPUT_JSON_H
#define FBW_OUTPUT_JSON_H

#include "coordinator/model/report.h"

#define FBW_REPORT_SCHEMA "fleetbw.report/1"

/* Holds headline figures only. */
json_t *fbw_report_to_json(const struct fbw_report *report);

/* The same as one line, a node at a time, since a large fleet's whole tree is a fifth of the memory
 * that judging it takes. It takes the object `more`, and adds its members. */
void fbw_write_report_json(FILE *out, const struct fbw_report *report, json_t *more);

/* A GPU as the report has it, with its node's host, source and time and its findings' codes. */
json_t *fbw_gpu_row_to_json(const struct fbw_report *report, const struct fbw_node_report *node,
                            const struct fbw_gpu_report *gpu);

/* The counts of nodes and GPUs by verdict. */
json_t *fbw_summary_to_json(const struct fbw_report *report);

/* The members of a stored report that come before its findings, such as `verdict` and `summary`,
 * without reading the megabytes that follow. NULL if the file is absent or damaged. */
json_t *fbw_report_head(const char *path);

/* The whole record, with its verdicts, findings, ceilings and its cohorts' medians. */
json_t *fbw_node_detail_to_json(const struct fbw_report *report,
                                const struct fbw_node_report *node);

/* A run with its hosts folded and counted. */
json_t *fbw_run_summary_to_json(const struct fbw_run *run);

/* The table of tests. */
json_t *fbw_tests_to_json(void);

#endif
