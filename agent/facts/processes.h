/* Who is using the chosen GPU. NVML gives the process IDs of the host, which in a container are
 * not ours, so nothing here compares them with the IDs that we know. */
#ifndef FBW_AGENT_PROCESSES_H
#define FBW_AGENT_PROCESSES_H

#include "agent/facts/nvml.h"
#include "common/facts.h"

struct fbw_gpu_process {
    unsigned pid;
    double memory_mib; /* NAN if the driver does not say. */
    bool computes, draws;
    bool is_mps_server;
    bool is_background; /* An MPS server or a part of the desktop: it is not a job. */
};

struct fbw_gpu_processes {
    struct fbw_gpu_process *items;
    size_t count;
};

/* Fills a zeroed list, whose items the caller frees. False if the driver does not answer. */
bool fbw_processes_list(struct fbw_nvml *nvml, struct fbw_gpu_processes *list);

/* The memory in use, less the driver's reserve; NAN where that says nothing of processes. */
double fbw_processes_memory_mib(struct fbw_nvml *nvml);

/* Its jobs and their memory, and its desktop or MPS server. */
void fbw_processes_read_users(struct fbw_nvml *nvml, struct fbw_facts *facts);

/* The same and its utilisation, which can take two seconds just after someone has used it. */
void fbw_processes_read_busy(struct fbw_nvml *nvml, struct fbw_facts *facts);

#endif
