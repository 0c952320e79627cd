/* A report for a spreadsheet: a row a GPU. */
#ifndef FBW_OUTPUT_CSV_H
#define FBW_OUTPUT_CSV_H

#include "coordinator/model/report.h"

void fbw_write_csv(FILE *out, const struct fbw_report *report);

/* A row for each port. */
void fbw_write_ports_csv(FILE *out, const struct fbw_report *report);

#endif
