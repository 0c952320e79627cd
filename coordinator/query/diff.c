#include "coordinator/query/diff.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/fold/fold.h"
#include "coordinator/fold/mended.h"
#include "coordinator/query/component.h"
#include "coordinator/query/diff_figures.h"
#include "coordinator/query/diff_findings.h"
#include "coordinator/query/freshness.h"
#include "coordinator/query/provenance.h"

static size_t count_shared_hosts(const struct fbw_report *before, const struct fbw_report *after)
{
    size_t count = 0;
    FBW_EACH (node, after->nodes, after->node_count)
        count += fbw_diff_same_host(before, node->member->node) != NULL;
    return count;
}

static json_t *side_to_json(const struct fbw_report *report, const struct fbw_report *other)
{
    struct fbw_strings alone = {0};
    FBW_EACH (node, report->nodes, report->node_count)
        if (!fbw_diff_same_host(other, node->member->node))
            fbw_strings_add(&alone, node->member->node->host);

    const struct fbw_run *run = report->fleet->run;
    struct fbw_date_range dates = fbw_figure_dates(report);
    json_t *side = json_object();
    if (run) {
        fbw_json_put(side, "run", fbw_json_text(run->id));
        fbw_json_put(side, "state", json_string(fbw_run_state_names[run->state]));
        fbw_json_put(side, "suite", json_string(fbw_suite_names[run->suite]));
    }
    char *scope = fbw_report_scope(report);
    fbw_json_put(side, "scope", fbw_json_text(scope));
    free(scope);
    fbw_json_put(side, "verdict", json_string(fbw_verdict_names[report->verdict]));
    fbw_json_put(side, "nodes", json_integer((json_int_t)report->node_count));
    fbw_json_put(side, "gpus", json_integer((json_int_t)report->gpu_count));
    fbw_json_put(side, "oldest_at", fbw_json_time(dates.oldest));
    fbw_json_put(side, "newest_at", fbw_json_time(dates.newest));
    fbw_json_put(side, "hosts_only_here", fbw_hosts_to_json(&alone));
    fbw_strings_clear(&alone);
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
    FBW_EACH (judged, after->nodes, after->node_count) {
        const struct fbw_node *node = judged->member->node;
        const struct fbw_node_report *old = fbw_diff_same_host(before, node);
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
    FBW_EACH (change, changes, count) {
        json_array_append_new(array,
                              json_pack("{ss ss sI so}", "before", change->before, "after",
                                        change->after, "nodes", (json_int_t)change->hosts.count,
                                        "hosts", fbw_hosts_to_json(&change->hosts)));
        fbw_strings_clear(&change->hosts);
    }
    free(changes);
    return array;
}

static bool has_code(const struct fbw_node_report *node, const struct fbw_gpu *gpu,
                     enum fbw_code code)
{
    for (size_t i = 0; i < node->finding_count; i++)
        if (node->findings[i]->code == code && node->findings[i]->severity != FBW_NOTE &&
            fbw_finding_names_gpu(node->findings[i], gpu->index))
            return true;
    return false;
}

/* The codes that the slot's old card had, and that its new card does not have. */
static json_t *repaired_codes(const struct fbw_node_report *old, const struct fbw_gpu *was,
                              const struct fbw_node_report *node, const struct fbw_gpu *gpu)
{
    json_t *codes = json_array();
    for (enum fbw_code code = 0; code < FBW_CODE_COUNT; code++)
        if (has_code(old, was, code) && !has_code(node, gpu, code))
            json_array_append_new(codes, json_string(fbw_code_names[code]));
    return codes;
}

static void add_swaps(json_t *swaps, const struct fbw_node_report *old,
                      const struct fbw_node_report *node)
{
    FBW_EACH (gpu, node->member->node->gpus, node->member->node->gpu_count) {
        FBW_EACH (was, old->member->node->gpus, old->member->node->gpu_count) {
            if (!gpu->pci_bus_id || !fbw_same_text(gpu->pci_bus_id, was->pci_bus_id) ||
                !gpu->uuid || !was->uuid || fbw_same_text(gpu->uuid, was->uuid))
                continue;
            json_t *swap = json_pack(
                "{so si ss ss ss}", "host", fbw_json_text(node->member->node->host), "index",
                gpu->index, "pci_bus_id", gpu->pci_bus_id, "before", was->uuid, "after", gpu->uuid);
            fbw_json_put(swap, "repaired", repaired_codes(old, was, node, gpu));
            json_array_append_new(swaps, swap);
        }
    }
}

static json_t *swaps_to_json(const struct fbw_report *before, const struct fbw_report *folded)
{
    json_t *swaps = json_array();
    FBW_EACH (node, folded->nodes, folded->node_count) {
        const struct fbw_node_report *old = fbw_diff_same_host(before, node->member->node);
        if (old)
            add_swaps(swaps, old, node);
    }
    return swaps;
}

static int compare(const struct fbw_report *before, const struct fbw_report *after,
                   const struct fbw_report *folded, json_t **diff, enum fbw_verdict *verdict,
                   struct fbw_error *err)
{
    size_t shared = count_shared_hosts(before, after);
    if (shared == 0 && before->node_count && after->node_count &&
        before->simulated != after->simulated)
        return fbw_fail(err, "simulated data is not compared with real data");
    if (shared == 0)
        return fbw_fail(err, "the two sides have no host in common; to compare the whole fleet, "
                             "give a date or an age such as 7d");
    *diff = json_pack("{sssb}", "schema", FBW_DIFF_SCHEMA, "simulated",
                      before->simulated || after->simulated);
    fbw_put_provenance(*diff, after);
    fbw_json_put(*diff, "before", side_to_json(before, after));
    fbw_json_put(*diff, "after", side_to_json(after, before));
    fbw_json_put(*diff, "nodes_compared", json_integer((json_int_t)shared));
    fbw_json_put(*diff, "drivers", drivers_to_json(before, after));
    fbw_json_put(*diff, "cards_swapped", swaps_to_json(before, folded));
    fbw_diff_put_figures(*diff, before, after);
    *verdict = fbw_diff_put_findings(*diff, before, after, folded);
    fbw_json_put(*diff, "verdict", json_string(fbw_verdict_names[*verdict]));
    return 0;
}

/* A host that a side lacks is left out of it, and does not count there as unmeasured. */
static void narrow(struct fbw_view *view, const struct fbw_diff_request *request)
{
    struct fbw_strings asked = {0}, present = {0};
    fbw_strings_extend(&asked, &request->hosts);
    fbw_report_respell_hosts(&view->report, &asked);
    for (size_t i = 0; i < asked.count; i++)
        if (fbw_report_node(&view->report, asked.items[i]))
            fbw_strings_add(&present, asked.items[i]);
    fbw_strings_clear(&asked);
    if (request->hosts.count > 0)
        fbw_view_narrow(view, request->policy, &present);
    fbw_strings_clear(&present);
}

static void fold_side(struct fbw_fold *fold, const struct fbw_member *member)
{
    fbw_fold_add(fold,
                 &(struct fbw_attempt){.record = member->node, .at = member->node->measured_at});
}

/* What an operator resolved between the two sides is over, unless the later side shows it. */
static void fold_member(const struct fbw_member *old, const struct fbw_member *new,
                        const struct fbw_policy *policy, struct fbw_member *folded)
{
    struct fbw_fold *fold =
        fbw_fold_create(new->node->host, new->node->source == FBW_SIMULATED, policy);
    if (old)
        fold_side(fold, old);
    for (size_t i = old ? old->resolution_count : 0; old && i < new->resolution_count; i++) {
        fbw_fold_resolve(fold, &new->resolutions[i]);
        *FBW_APPEND(folded->resolutions, folded->resolution_count) =
            fbw_resolution_copy(&new->resolutions[i]);
    }
    fold_side(fold, new);
    fbw_fold_finish(fold, folded);
    folded->peer_only = new->peer_only;
    folded->past.gpu_count = fmax(folded->past.gpu_count, new->past.gpu_count);
}

/* The later side folded over the earlier, as the fleet view would have them. */
static struct fbw_view *overlay(const struct fbw_view *before, const struct fbw_view *after,
                                const struct fbw_policy *policy)
{
    struct fbw_view *view = fbw_alloc(1, sizeof *view);
    view->fleet.now = after->fleet.now;
    FBW_EACH (member, after->fleet.members, after->fleet.member_count) {
        const struct fbw_node_report *old = fbw_diff_same_host(&before->report, member->node);
        fold_member(old ? old->member : NULL, member, policy, fbw_fleet_add(&view->fleet, NULL));
    }
    fbw_view_judge(view, policy);
    if (fbw_drop_mended_rates(&view->fleet, &view->report, policy))
        fbw_view_judge(view, policy);
    return view;
}

int fbw_diff(const struct fbw_diff_request *request, json_t **diff, enum fbw_verdict *verdict,
             struct fbw_error *err)
{
    struct fbw_view *before, *after, *folded = NULL;
    *diff = NULL;
    int status = fbw_diff_open_sides(request, &before, &after, err);
    if (status == 0) {
        folded = overlay(before, after, request->policy);
        narrow(before, request);
        narrow(after, request);
        status = compare(&before->report, &after->report, &folded->report, diff, verdict, err);
    }
    fbw_view_destroy(folded);
    fbw_view_destroy(after);
    fbw_view_destroy(before);
    return status;
}
