/* Reports for a terminal. No control character of a record gets through any of these. */
#ifndef FBW_OUTPUT_TEXT_H
#define FBW_OUTPUT_TEXT_H

#include "coordinator/model/report.h"

/* The verdict, then the findings, worst first; one screen for a healthy fleet of any size. */
void fbw_write_text(FILE *out, const struct fbw_report *report);

/* The verdict and the worst finding on one line, fit to be a drain reason. */
void fbw_write_line(FILE *out, const struct fbw_report *report);

/* The verdict and counts, and whether the data is simulated, old, incomplete or a part. */
void fbw_write_heading(FILE *out, const struct fbw_report *report);

#endif
