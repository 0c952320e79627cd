/* What Slurm says of its nodes and of our queued jobs, and how a job joins them. */
#ifndef FBW_QUEUE_H
#define FBW_QUEUE_H

#include <time.h>

#include "common/text.h"

struct fbw_slurm_node {
    char *host;     /* Slurm's NodeName. */
    char *hostname; /* Its NodeHostname, which is usually the same. */
    char *reason;   /* Why it is down or drained, or NULL. */
    time_t reason_at;
    bool has_gpus, responds;
    bool takes_jobs; /* Now, or once its present jobs end. */
};

struct fbw_slurm_nodes {
    struct fbw_slurm_node *items; /* In fbw_compare_hosts order, each once. */
    size_t count;
};

/* The nodes of a partition, or of all for NULL. */
int fbw_slurm_nodes(const char *partition, struct fbw_slurm_nodes *nodes, struct fbw_error *err);
void fbw_slurm_nodes_clear(struct fbw_slurm_nodes *nodes);

/* Appends the host that each waiting or running job of that name asked for. */
int fbw_slurm_queued_hosts(const char *job_name, struct fbw_strings *hosts, struct fbw_error *err);

/* Submits a job that runs `command`, and inherits no request from a job that we run inside. */
int fbw_slurm_submit(const struct fbw_strings *options, const struct fbw_strings *command,
                     struct fbw_error *err);

#endif
