/* One cause, one finding. */
#ifndef FBW_EXPLAIN_H
#define FBW_EXPLAIN_H

#include "coordinator/judge/trial.h"

/* Points every claim that another explains at its root cause. No claim is raised afterwards. */
void fbw_explain(struct fbw_trial *trial);

#endif
