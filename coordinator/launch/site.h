/* Where a run takes place: its hosts, and the programs that reach them. */
#ifndef FBW_SITE_H
#define FBW_SITE_H

#include "common/text.h"

/* The first three are in the order of --launcher's choices. */
enum fbw_launcher {
    FBW_LAUNCHER_AUTO,
    FBW_LAUNCHER_SRUN,
    FBW_LAUNCHER_MPIRUN,
    FBW_LAUNCHER_NONE, /* One agent, as our own child and without MPI. */
};

enum fbw_reach {
    FBW_REACH_LOCAL, /* This machine, or simulated hosts on it. */
    FBW_REACH_SLURM,
    FBW_REACH_SSH,
};

struct fbw_host {
    char *name;
    char *address; /* What mpirun reaches it by, where that is not its name; or NULL. */
    int gpus;      /* How many it should have; -1 if unknown. */
    bool is_own;   /* Among hosts that are reached over ssh: this machine, under whatever name. */
    bool down;     /* Slurm has taken it out of the job. */
};

/* It owns what it points to. */
struct fbw_site {
    struct fbw_host *hosts; /* In fbw_compare_hosts order. */
    size_t host_count;
    bool is_simulated; /* The hosts are sim1, sim2, ..., all on this machine. */
    enum fbw_reach reach;
    char *own_host;

    char *job, *partition; /* Slurm's; else NULL. */
    struct fbw_strings partition_hosts;
    struct fbw_strings spare_hosts; /* The job has them, and the run leaves them out. */
    bool on_batch_host;

    enum fbw_launcher launcher;
    bool may_use_mpirun; /* In place of an srun that turns out not to work. */
    char *agent, *mpirun;
};

/* Starts a site of this machine alone, under that name, or for NULL as Slurm would name it. */
int fbw_site_init(struct fbw_site *site, const char *name, struct fbw_error *err);

/* Replaces the hosts. */
void fbw_site_set_hosts(struct fbw_site *site, const struct fbw_strings *names);
void fbw_site_set_simulated_hosts(struct fbw_site *site, size_t count);

/* Restores their order after a change of names. */
void fbw_site_sort_hosts(struct fbw_site *site);

struct fbw_host *fbw_site_host(const struct fbw_site *site, const char *name);
void fbw_site_clear(struct fbw_site *site);

#endif
