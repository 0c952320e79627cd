/* The reason that Slurm keeps for a node which we drained, by `drain` or by a hook. */
#ifndef FBW_UPKEEP_REASON_H
#define FBW_UPKEEP_REASON_H

#include "coordinator/model/report.h"

/* As in "fleetbw: pcie_width on GPU 3: SUMMARY", on one line. For the caller. */
char *fbw_reason_for(const struct fbw_finding *finding);

/* False for NULL. */
bool fbw_reason_is_ours(const char *reason);

/* The code of the finding that one of our reasons names; FBW_CODE_COUNT if it names none. */
enum fbw_code fbw_reason_code(const char *reason);
bool fbw_reason_is_about_port(const char *reason);

/* Whether it names that GPU, or no GPU at all. */
bool fbw_reason_concerns_gpu(const char *reason, int index);

#endif
