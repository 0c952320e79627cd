/* The report's rails, ports and switches. */
#ifndef FBW_NETWORK_REPORT_H
#define FBW_NETWORK_REPORT_H

#include "coordinator/judge/context.h"

/* Adds a rail for each of the cohorts', in their order. */
void fbw_report_rails(const struct fbw_cohorts *cohorts, struct fbw_report *report);

/* Fills in the node's ports. Its findings start at `from`. */
void fbw_report_ports(const struct fbw_node_context *context, size_t from,
                      struct fbw_node_report *reported, struct fbw_report *report);

/* Adds the leaves of reported nodes, once the network's findings are in the report. */
void fbw_report_switches(const struct fbw_cohorts *cohorts, struct fbw_report *report);

/* Whether the port was slow or failed, and neither a good transfer nor a blame has settled why. */
bool fbw_port_is_in_doubt(const struct fbw_judged_port *port);

#endif
