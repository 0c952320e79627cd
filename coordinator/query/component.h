/* The subjects of a judged node that have figures, seen alike. Rankings, comparisons, CSV and
 * metrics are written over these, so a new kind of subject is added here and shows in all of them.
 */
#ifndef FBW_QUERY_COMPONENT_H
#define FBW_QUERY_COMPONENT_H

#include "coordinator/model/report.h"
#include "coordinator/model/subject.h"

/* A GPU, one direction of a pair, a port, or the node itself. It borrows from the report. */
struct fbw_component {
    enum fbw_subject_kind kind;
    const struct fbw_node_report *node;
    const struct fbw_gpu_report *gpu; /* A GPU itself, or a pair's first GPU; else NULL. */
    const struct fbw_link *link;      /* Of a pair. */
    const struct fbw_port_report *port;
    const struct fbw_results *results;
    const struct fbw_results *expected; /* What a healthy one would give; NULL for a pair. */
    bool usable;                        /* Its figures are its own: undisturbed and possible. */
};

/* The node's GPUs come first, in the order of its record. */
size_t fbw_component_count(const struct fbw_node_report *node);
struct fbw_component fbw_component_at(const struct fbw_node_report *node, size_t at);
struct fbw_component fbw_component_of_gpu(const struct fbw_node_report *node,
                                          const struct fbw_gpu_report *gpu);
struct fbw_component fbw_component_of_link(const struct fbw_node_report *node, size_t at);
struct fbw_component fbw_component_of_port(const struct fbw_node_report *node,
                                           const struct fbw_port_report *port);
struct fbw_component fbw_component_of_node(const struct fbw_node_report *node);

/* Whether the finding, which is one of its node's, names the GPU or the port. For the node itself,
 * whether it names neither. */
bool fbw_finding_is_about(const struct fbw_finding *finding, const struct fbw_component *component);

/* Where a processor set the pace of every transfer, the figures say nothing of the port. */
bool fbw_port_has_own_figures(const struct fbw_port *port);

/* The kind of subject whose figure the test gives. */
enum fbw_subject_kind fbw_test_subject(enum fbw_test test);

/* Text that is the same for this component in every run: its subject's ID, and a pair's direction.
 */
char *fbw_component_key(const struct fbw_component *component);

/* Sets the members that name it in a row: `host`, a GPU's `index` and `uuid`, a `pair`, a `port`.
 */
void fbw_component_put_name(json_t *row, const struct fbw_component *component);

/* When one of its results was measured, which may be before its node last was. */
time_t fbw_component_date(const struct fbw_component *component, const struct fbw_result *result);

struct fbw_judged_figure {
    struct fbw_component of;
    enum fbw_test test;
    const struct fbw_result *result; /* NULL if there is none; the numbers are then NAN. */
    double median, expected;
    double deviation;   /* The robust deviation among its like, in the test's unit. */
    time_t measured_at; /* The figure's own date, which may be older than its node's. */
    bool is_assumed;    /* `expected` rests neither on peers nor on a finding. */
};

/* The GPU's median pair over its nearest path, or NULL. NVLink is thus not hidden among slower
 * paths, and one bad GPU does not lower the figures of its partners. */
const struct fbw_link *fbw_median_pair(const struct fbw_node *node, int index, enum fbw_test test);

/* A GPU's figure for a test of pairs is that of its median pair. */
struct fbw_judged_figure fbw_component_figure(const struct fbw_component *component,
                                              enum fbw_test test);

/* A folded host list, as a new reference. */
json_t *fbw_hosts_to_json(const struct fbw_strings *hosts);

#endif
