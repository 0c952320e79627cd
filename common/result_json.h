/* The JSON form of a set of results: an object keyed by test name. */
#ifndef FBW_RESULT_JSON_H
#define FBW_RESULT_JSON_H

#include "common/json.h"
#include "common/result.h"

/* As fbw_json_get_number, and fails on one below zero. */
int fbw_json_get_figure(const json_t *object, const char *key, double *figure,
                        struct fbw_error *err);

json_t *fbw_results_to_json(const struct fbw_results *results);

/* Adds the results that `object` holds, and of tests that we do not know only the mismatches. */
int fbw_results_from_json(const json_t *object, struct fbw_results *results, struct fbw_error *err);

#endif
