/* What the JSON of GPUs, nodes and ports has in common. Each value is a new reference. */
#ifndef FBW_OUTPUT_JSON_PARTS_H
#define FBW_OUTPUT_JSON_PARTS_H

#include "coordinator/query/cohort_figures.h"
#include "coordinator/query/component.h"

/* By severity and then by loss. */
json_t *fbw_findings_to_json(const struct fbw_finding *findings, size_t count);

/* The codes of the findings that are about it. */
json_t *fbw_codes_to_json(const struct fbw_component *component);

/* Further digits are noise, which a large fleet's report would carry uncompressed. */
json_t *fbw_four_digits(double figure);

/* Adds to the object's `expected`, which must be there, and if need be to its `assumed`. */
void fbw_put_expected(json_t *object, const struct fbw_judged_figure *figure);

/* Sets `figures` and `expected`. A figure's date goes into `figures_measured_at` unless it is
 * `implied`, which spares a large report from repeating its nodes' dates. */
void fbw_put_figures(json_t *object, const struct fbw_component *component, time_t implied);

json_t *fbw_spread_to_json(const struct fbw_spread *spread);

/* By the name of the test, each with its dates. */
json_t *fbw_headline_spreads_to_json(const struct fbw_cohort_figures *cohort);

#endif
