/* One round over NCCL. Each GPU's rank is a child, which can be killed when it hangs. MPI only
 * carries NCCL's ID from the meeting's leader to the other members. */
#ifndef FBW_NETWORK_NCCL_ROUND_H
#define FBW_NETWORK_NCCL_ROUND_H

#include "network/rank.h"

/* Says the meeting's outcome, and leaves no child. */
void fbw_run_nccl_round(struct fbw_rank *rank);

#endif
