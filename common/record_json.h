/* The JSON form of a node record. Unknown values are left out; unknown keys are ignored. */
#ifndef FBW_RECORD_JSON_H
#define FBW_RECORD_JSON_H

#include "common/record.h"

#define FBW_RECORD_SCHEMA "fleetbw.node/1"
enum { FBW_RECORD_BYTES_MAX = 16 << 20 };

json_t *fbw_node_to_json(const struct fbw_node *node);
char *fbw_node_format(const struct fbw_node *node); /* One line, for the caller. */
json_t *fbw_gpu_to_json(const struct fbw_gpu *gpu);
json_t *fbw_link_to_json(const struct fbw_link *link);

/* The node is the caller's. The error names the place of what is wrong. A fact of the wrong type
 * is no error: it is left unknown, and named in the fact `ignored_facts`. */
int fbw_node_from_json(const json_t *object, struct fbw_node **node, struct fbw_error *err);
int fbw_node_parse(const char *text, size_t size, struct fbw_node **node, struct fbw_error *err);
int fbw_node_load(const char *path, struct fbw_node **node, struct fbw_error *err);

/* Set what `object` knows and leave the rest, so that parts can arrive one by one. */
int fbw_gpu_from_json(const json_t *object, struct fbw_gpu *gpu, struct fbw_error *err);
int fbw_link_from_json(const json_t *object, struct fbw_link *link, struct fbw_error *err);

#endif
