/* What happens to one GPU while other processes of ours load it: the Xids that the driver raises,
 * and the processes that come and go. */
#ifndef FBW_AGENT_WATCH_H
#define FBW_AGENT_WATCH_H

#include "agent/facts/nvml.h"
#include "common/facts.h"

struct fbw_gpu_watch;

/* Starts a thread that watches the chosen GPU. NVML must stay open until the watch is destroyed. */
struct fbw_gpu_watch *fbw_gpu_watch_create(const struct fbw_nvml *nvml);
void fbw_gpu_watch_destroy(struct fbw_gpu_watch *watch);

/* Sets the facts of all that it has seen so far, and returns how many processes have begun to use
 * the GPU, our own among them. It answers even if the GPU hangs. */
int fbw_gpu_watch_collect(struct fbw_gpu_watch *watch, struct fbw_facts *facts);

#endif
