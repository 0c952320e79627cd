/* The findings of the text report. */
#ifndef FBW_OUTPUT_TEXT_FINDINGS_H
#define FBW_OUTPUT_TEXT_FINDINGS_H

#include "coordinator/model/report.h"

/* Those that stand, then notes, waived and cleared ones. Like findings on several hosts are
 * written once, so the length does not grow with the fleet. */
void fbw_write_findings(FILE *out, const struct fbw_report *report);

/* "n2 GPU 3", or the host alone. */
char *fbw_place_of(const struct fbw_finding *finding);

/* Folded, and cut to about `width` characters if that is not 0. */
char *fbw_fold_briefly(const struct fbw_strings *hosts, size_t width);

#endif
