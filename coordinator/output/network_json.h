/* The network's part of a report. Each value is a new reference. */
#ifndef FBW_OUTPUT_NETWORK_JSON_H
#define FBW_OUTPUT_NETWORK_JSON_H

#include "coordinator/model/report.h"

/* Its findings, rails and switches. The ports are listed apart, so that a page which does not show
 * them need not load them. */
json_t *fbw_network_to_json(const struct fbw_report *report);

json_t *fbw_port_row_to_json(const struct fbw_node_report *node,
                             const struct fbw_port_report *port);

/* Every port's row, in the order of hosts. */
json_t *fbw_ports_to_json(const struct fbw_report *report);

/* Adds to a report's summary, if any port is in use. */
void fbw_put_port_counts(json_t *summary, const struct fbw_report *report);

/* Adds to a node's record the judgement of its ports, their rails, and the network's findings that
 * concern it. */
void fbw_put_network_detail(json_t *record, const struct fbw_report *report,
                            const struct fbw_node_report *node);

#endif
