/* What planted faults do to readings. They know nothing of rules or verdicts. */
#ifndef FBW_SIM_FAULTS_H
#define FBW_SIM_FAULTS_H

#include "common/planted.h"
#include "common/record.h"

/* Changes a GPU's facts, or with FBW_ANY_GPU the node's. */
void fbw_plant_facts(const struct fbw_plan *plan, int index, struct fbw_facts *facts);

/* Changes the facts of the port beside that GPU. */
void fbw_plant_port_facts(const struct fbw_plan *plan, int index, struct fbw_facts *facts);

/* Changes those of a GPU's facts that our load moves, such as error counters. */
void fbw_plant_changes_by_load(const struct fbw_plan *plan, int index, struct fbw_facts *facts);

/* The share of a healthy figure that the GPU's faults leave. */
double fbw_planted_share(const struct fbw_plan *plan, int index, enum fbw_test test);

/* Adds the wrong data and the slow parts that the GPU's faults leave in a result. */
void fbw_plant_in_result(const struct fbw_plan *plan, int index, struct fbw_result *result);

#endif
