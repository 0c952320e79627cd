/* The answers of `report` and `diff` for a terminal, written from their JSON form. */
#ifndef FBW_REPORT_TEXT_H
#define FBW_REPORT_TEXT_H

#include "coordinator/model/report.h"

/* The report, then the head of the ranking. */
void fbw_write_slowest(FILE *out, const struct fbw_report *report, const json_t *ranking);

/* A page to paste into a vendor's ticket. */
void fbw_write_card(FILE *out, const struct fbw_report *report, const json_t *card);

void fbw_write_diff(FILE *out, const json_t *diff);

/* Members to print: "-" and NAN where there is none. */
const char *fbw_text_at(const json_t *object, const char *key);
double fbw_number_at(const json_t *object, const char *key);

#endif
