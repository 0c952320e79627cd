/* A model of coalescing: the efficiency that a pattern's addresses alone predict. */
#ifndef FBW_PREDICT_H
#define FBW_PREDICT_H

#include "kernels/pattern.h"

/* Useful bytes as a percentage of the bytes moved. */
double fbw_predict_percent(const struct fbw_pattern *pattern, struct fbw_grid grid);

#endif
