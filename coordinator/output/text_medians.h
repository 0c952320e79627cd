/* The tables of medians in the text report. */
#ifndef FBW_OUTPUT_TEXT_MEDIANS_H
#define FBW_OUTPUT_TEXT_MEDIANS_H

#include "coordinator/model/report.h"

/* A row for each of the largest cohorts. Where the figures differ in age, each has its own. */
void fbw_write_medians(FILE *out, const struct fbw_report *report);

#endif
