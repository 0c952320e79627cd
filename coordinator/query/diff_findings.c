/* Which findings are new, still there, cleared, or merely not measured again. Notes are left out.
 */
#include "coordinator/history/merge.h"
#include "coordinator/query/diff.h"

static bool has_code(const struct fbw_node_report *judged, enum fbw_code code,
                     const struct fbw_gpu *gpu)
{
    for (size_t i = 0; i < judged->finding_count; i++)
        if (judged->findings[i]->code == code && judged->findings[i]->severity != FBW_NOTE &&
            (!gpu || fbw_finding_names_gpu(judged->findings[i], gpu->index)))
            return true;
    return false;
}

/* For how many of its cards the other report has the finding too; for a node's, 1 or 0. */
static size_t count_shared(const struct fbw_finding *finding, const struct fbw_report *other)
{
    const struct fbw_node_report *judged = fbw_counterpart(other, finding->node);
    if (!judged || finding->gpu_count == 0)
        return judged && has_code(judged, finding->code, NULL);
    size_t count = 0;
    for (size_t i = 0; i < finding->gpu_count; i++) {
        const struct fbw_gpu *here = fbw_node_gpu(finding->node, finding->gpus[i]);
        const struct fbw_gpu *there = here ? fbw_find_card(judged->member->node, here) : NULL;
        count += there && has_code(judged, finding->code, there);
    }
    return count;
}

/* The later records laid over the earlier, as the fleet view would have them. */
static void overlay(const struct fbw_report *before, const struct fbw_report *after,
                    const struct fbw_policy *policy, struct fbw_fleet *fleet)
{
    for (size_t i = 0; i < after->fleet->member_count; i++) {
        const struct fbw_member *member = &after->fleet->members[i];
        const struct fbw_node_report *old = fbw_counterpart(before, member->node);
        struct fbw_layer both[] = {{.node = member->node},
                                   {.node = old ? old->member->node : NULL}};
        struct fbw_member *merged =
            fbw_fleet_add(fleet, fbw_merge(&(struct fbw_layers){both, old ? 2 : 1, policy}));
        merged->peer_only = member->peer_only;
        merged->past.known = member->past.known;
        merged->past.gpu_count = member->past.gpu_count;
    }
}

/* What the overlay cannot tell: a card that vanished, or a finding that needs the card's past. */
static bool was_out_of_sight(const struct fbw_finding *finding, const struct fbw_member *later,
                             const struct fbw_policy *policy)
{
    if (later->unreadable && later->node->gpu_count == 0)
        return true;
    for (size_t i = 0; i < finding->gpu_count; i++) {
        const struct fbw_gpu *was = fbw_node_gpu(finding->node, finding->gpus[i]);
        if (!was)
            continue;
        const struct fbw_gpu slot = {.index = was->index, .pci_bus_id = was->pci_bus_id};
        const struct fbw_gpu *gpu = fbw_find_card(later->node, &slot);
        if (!gpu || (finding->code == FBW_CODE_REGRESSION && !fbw_reading_is_usable(policy, gpu)))
            return true;
    }
    return false;
}

static void file_under(json_t *lists, const char *name, const struct fbw_finding *finding)
{
    json_t *object = fbw_finding_to_json(finding);
    json_object_del(object, "state"); /* That is against the store's past, not the other side. */
    json_array_append_new(json_object_get(lists, name), object);
}

static void file_ended(json_t *lists, const struct fbw_report *before,
                       const struct fbw_report *after, const struct fbw_policy *policy)
{
    struct fbw_fleet fleet = {.now = after->fleet->now};
    struct fbw_report overlaid = {0};
    for (size_t i = 0; i < before->finding_count; i++) {
        const struct fbw_finding *finding = &before->findings[i];
        const struct fbw_node_report *later = fbw_counterpart(after, finding->node);
        if (finding->severity == FBW_NOTE || count_shared(finding, after) > 0)
            continue;
        if (later && !overlaid.fleet) {
            overlay(before, after, policy, &fleet);
            fbw_judge(&fleet, policy, &overlaid);
        }
        bool unknown = !later || count_shared(finding, &overlaid) > 0 ||
                       was_out_of_sight(finding, later->member, policy);
        file_under(lists, unknown ? "not_measured_again" : "cleared", finding);
    }
    fbw_report_clear(&overlaid);
    fbw_fleet_clear(&fleet);
}

json_t *fbw_diff_findings(const struct fbw_report *before, const struct fbw_report *after,
                          const struct fbw_policy *policy, enum fbw_verdict *verdict)
{
    json_t *lists =
        json_pack("{s[] s[] s[] s[]}", "new", "still_there", "cleared", "not_measured_again");
    *verdict = FBW_OK;
    for (size_t i = 0; i < after->finding_count; i++) {
        const struct fbw_finding *finding = &after->findings[i];
        if (finding->severity == FBW_NOTE)
            continue;
        size_t shared = count_shared(finding, before);
        bool is_new = shared == 0 || shared < finding->gpu_count;
        file_under(lists, is_new ? "new" : "still_there", finding);
        if (is_new && !finding->waiver && finding->severity > *verdict)
            *verdict = finding->severity;
    }
    file_ended(lists, before, after, policy);
    return lists;
}
