/* Slurm leaves a --no-kill job running when its batch host dies, holding every GPU until the time
 * limit. So the coordinator keeps one agent on another node, to cancel the job if that happens. */
#ifndef FBW_AGENT_WATCHDOG_H
#define FBW_AGENT_WATCHDOG_H

#include "common/error.h"

/* Returns only after cancelling this job, or failing to. It acts on Slurm's word that the host is
 * down and never on mere silence, which a stalled file system would cause too. */
int fbw_watch_batch_host(char *host, int patience_s, struct fbw_error *err);

#endif
