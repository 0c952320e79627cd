/* The facts and curves that peers have, so that a reader can see where one node or GPU differs. */
#ifndef FBW_OUTPUT_USUAL_H
#define FBW_OUTPUT_USUAL_H

#include "coordinator/model/report.h"

/* New references to an object of the facts on which three quarters agree, and at least two: of a
 * cohort's GPUs, or of the nodes with this one's source and platform. Of many, a sample votes. */
json_t *fbw_usual_gpu_facts(const struct fbw_report *report, const struct fbw_cohort *cohort);
json_t *fbw_usual_port_facts(const struct fbw_report *report, size_t rail);
json_t *fbw_usual_node_facts(const struct fbw_report *report, const struct fbw_node *node);

/* Gives each curve in `results`, which is the JSON of the GPU's, the median of like GPUs' curves as
 * `usual_values`. Those are on healthy nodes or, without any, the node's other GPUs. */
void fbw_put_usual_curves(json_t *results, const struct fbw_report *report,
                          const struct fbw_node_report *node, const struct fbw_gpu_report *gpu);

#endif
