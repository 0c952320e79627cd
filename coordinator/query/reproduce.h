/* The command that shows a card's findings again. */
#ifndef FBW_QUERY_REPRODUCE_H
#define FBW_QUERY_REPRODUCE_H

#include "coordinator/model/report.h"

/* A `fleetbw run`, quoted for a shell, for the caller. */
char *fbw_reproduce_command(const struct fbw_node_report *judged, const struct fbw_gpu *gpu);

#endif
