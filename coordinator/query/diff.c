#include "coordinator/query/diff.h"

#include <stdlib.h>

#include "common/hostlist.h"
#include "common/memory.h"

const struct fbw_node_report *fbw_counterpart(const struct fbw_report *other,
                                              const struct fbw_node *node)
{
    const struct fbw_node_report *found = fbw_report_node(other, node->host);
    return found &&
                   (found->member->node->source == FBW_SIMULATED) == (node->source == FBW_SIMULATED)
               ? found
               : NULL;
}

/* Takes the list. */
static json_t *fold(struct fbw_strings *hosts)
{
    char *text = fbw_hostlist_fold(hosts);
    json_t *folded = fbw_json_text(text);
    free(text);
    fbw_strings_clear(hosts);
    return folded;
}

static json_t *side_to_json(const struct fbw_report *report, const struct fbw_report *other,
                            size_t *shared)
{
    struct fbw_strings alone = {0};
    for (size_t i = 0; i < report->node_count; i++)
        if (!fbw_counterpart(other, report->nodes[i].member->node))
            fbw_strings_add(&alone, report->nodes[i].member->node->host);
    *shared = report->node_count - alone.count;

    json_t *side = json_object();
    if (report->fleet->run)
        fbw_json_put(side, "run", fbw_json_text(report->fleet->run->id));
    fbw_json_put(side, "verdict", json_string(fbw_verdict_names[report->verdict]));
    fbw_json_put(side, "nodes", json_integer((json_int_t)report->node_count));
    fbw_json_put(side, "gpus", json_integer((json_int_t)report->gpu_count));
    fbw_json_put(side, "oldest_at", fbw_json_time(report->oldest_at));
    fbw_json_put(side, "newest_at", fbw_json_time(report->newest_at));
    fbw_json_put(side, "hosts_only_here", fold(&alone));
    return side;
}

struct driver_change {
    const char *before, *after;
    struct fbw_strings hosts;
};

static json_t *drivers_to_json(const struct fbw_report *before, const struct fbw_report *after)
{
    struct driver_change *changes = NULL;
    size_t count = 0;
    for (size_t i = 0; i < after->node_count; i++) {
        const struct fbw_node *node = after->nodes[i].member->node;
        const struct fbw_node_report *old = fbw_counterpart(before, node);
        const char *to = fbw_fact_text(&node->facts, FBW_FACT_DRIVER_VERSION);
        const char *from =
            old ? fbw_fact_text(&old->member->node->facts, FBW_FACT_DRIVER_VERSION) : NULL;
        if (!from || !to || fbw_same_text(from, to))
            continue;
        size_t at = 0;
        while (at < count &&
               !(fbw_same_text(changes[at].before, from) && fbw_same_text(changes[at].after, to)))
            at++;
        if (at == count)
            *FBW_APPEND(changes, count) = (struct driver_change){.before = from, .after = to};
        fbw_strings_add(&changes[at].hosts, node->host);
    }
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) {
        json_int_t nodes = (json_int_t)changes[i].hosts.count;
        json_array_append_new(array, json_pack("{ss ss sI so}", "before", changes[i].before,
                                               "after", changes[i].after, "nodes", nodes, "hosts",
                                               fold(&changes[i].hosts)));
    }
    free(changes);
    return array;
}

static void add_swaps(json_t *swaps, const struct fbw_node *old, const struct fbw_node *node)
{
    FBW_EACH (gpu, node->gpus, node->gpu_count)
        FBW_EACH (was, old->gpus, old->gpu_count)
            if (gpu->pci_bus_id && fbw_same_text(gpu->pci_bus_id, was->pci_bus_id) && gpu->uuid &&
                was->uuid && !fbw_same_text(gpu->uuid, was->uuid))
                json_array_append_new(swaps, json_pack("{so si ss ss ss}", "host",
                                                       fbw_json_text(node->host), "index",
                                                       gpu->index, "pci_bus_id", gpu->pci_bus_id,
                                                       "before", was->uuid, "after", gpu->uuid));
}

static json_t *swaps_to_json(const struct fbw_report *before, const struct fbw_report *after)
{
    json_t *swaps = json_array();
    for (size_t i = 0; i < after->node_count; i++) {
        const struct fbw_node_report *old = fbw_counterpart(before, after->nodes[i].member->node);
        if (old)
            add_swaps(swaps, old->member->node, after->nodes[i].member->node);
    }
    return swaps;
}

int fbw_diff(const struct fbw_report *before, const struct fbw_report *after,
             const struct fbw_policy *policy, json_t **diff, enum fbw_verdict *verdict,
             struct fbw_error *err)
{
    size_t shared;
    *diff = json_pack("{sssb}", "schema", FBW_DIFF_SCHEMA, "simulated",
                      before->simulated || after->simulated);
    fbw_json_put(*diff, "before", side_to_json(before, after, &shared));
    fbw_json_put(*diff, "after", side_to_json(after, before, &shared));
    if (shared == 0) {
        json_decref(*diff);
        *diff = NULL;
        return fbw_fail(err, "%s",
                        before->simulated != after->simulated
                            ? "simulated data is not compared with real data"
                            : "the two sides have no host in common");
    }
    fbw_json_put(*diff, "nodes_compared", json_integer((json_int_t)shared));
    fbw_json_put(*diff, "drivers", drivers_to_json(before, after));
    fbw_json_put(*diff, "cards_swapped", swaps_to_json(before, after));
    fbw_json_put(*diff, "cohorts", fbw_diff_figures(before, after, policy));
    fbw_json_put(*diff, "findings", fbw_diff_findings(before, after, policy, verdict));
    fbw_json_put(*diff, "verdict", json_string(fbw_verdict_names[*verdict]));
    return 0;
}
