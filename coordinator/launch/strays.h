/* A launcher that is stopped may leave helpers behind in process groups of their own, such as
 * mpirun's srun while it waits for a dead node. We adopt such orphans so that we can end them. */
#ifndef FBW_LAUNCH_STRAYS_H
#define FBW_LAUNCH_STRAYS_H

#include <sys/types.h>

#include "common/text.h"

/* Starts adopting, and lists the children that we already have. */
void fbw_strays_adopt(struct fbw_strings *own_children);

/* Kills every other child but `spared`. A long run calls it whenever it has no launch. */
void fbw_strays_kill(const struct fbw_strings *own_children, pid_t spared);

/* Kills every other child, stops adopting, and clears the list. */
void fbw_strays_end(struct fbw_strings *own_children);

#endif
