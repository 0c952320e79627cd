/* What the store keeps of an epilog's or a health check's measurement.
 *
 * Thousands of nodes check themselves every few minutes, and nearly always find what they found
 * before. So a check is stored only if it is news, or to show twice a day that the node is still
 * watched. It writes its own run and STORE/hooks/HOST.SUITE, and no file that other hosts write. */
#ifndef FBW_LAUNCH_HOOK_RUN_H
#define FBW_LAUNCH_HOOK_RUN_H

#include "coordinator/launch/ledger.h"

/* The ledger has ended, with its record in memory and the store as its `past`. The report is its.
 */
int fbw_hook_run_store(const struct fbw_ledger *ledger, const struct fbw_report *report,
                       struct fbw_error *err);

#endif
