/* Decides which nodes a report justifies draining. A pure function: it drains nothing itself. */
#ifndef FBW_DRAIN_H
#define FBW_DRAIN_H

#include "coordinator/model/report.h"
#include "coordinator/upkeep/queue.h"

struct fbw_drain_limits {
    double max_age_s;
    long max_percent; /* Of the report's nodes, rounded up. */
};

struct fbw_drains {
    struct fbw_strings commands; /* Each is one line that is safe to hand to a shell. */
    struct fbw_strings remarks;  /* On critical nodes that Slurm lacks or has out already. */
    struct fbw_strings refused;  /* Critical hosts whose evidence is simulated or too old. */
};

/* Fails, with no command, if the report asks for too many nodes. */
int fbw_plan_drains(const struct fbw_report *report, const struct fbw_slurm_nodes *nodes,
                    const struct fbw_drain_limits *limits, struct fbw_drains *drains,
                    struct fbw_error *err);
void fbw_drains_clear(struct fbw_drains *drains);

/* Whether any node of the report was really measured. */
bool fbw_report_is_real(const struct fbw_report *report);

#endif
