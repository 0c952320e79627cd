/* The JSON form of a node's ports and collectives. What is unknown or usual is left out. */
#ifndef FBW_PORT_JSON_H
#define FBW_PORT_JSON_H

#include "common/port.h"

json_t *fbw_port_to_json(const struct fbw_port *port);
json_t *fbw_transfer_to_json(const struct fbw_transfer *transfer);
json_t *fbw_collective_to_json(const struct fbw_collective *collective);

/* Each sets what `object` knows and leaves the rest. A port's facts are left to the caller. */
int fbw_port_from_json(const json_t *object, struct fbw_port *port, struct fbw_error *err);
int fbw_transfer_from_json(const json_t *object, struct fbw_transfer *transfer,
                           struct fbw_error *err);
int fbw_collective_from_json(const json_t *object, struct fbw_collective *collective,
                             struct fbw_error *err);

#endif
