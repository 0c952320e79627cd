/* The findings of the text report. */
#ifndef FBW_OUTPUT_TEXT_FINDINGS_H
#define FBW_OUTPUT_TEXT_FINDINGS_H

#include "coordinator/model/report.h"

/* Those that stand, then notes, waived and cleared ones. Like findings on several hosts are
 * written once, so the length does not grow with the fleet. */
void fbw_write_findings(FILE *out, const struct fbw_report *report);

/* "n2 GPU 3", "n2 GPUs 0-3,6", or the host alone. */
char *fbw_finding_subject_text(const struct fbw_finding *finding);

#endif
