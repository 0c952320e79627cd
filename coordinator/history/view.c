/* What every view shares, and the fleet view. */
#include "coordinator/history/view.h"

#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/history/assemble.h"
#include "coordinator/history/catch_up.h"
#include "coordinator/history/recall.h"

/* A merged record bears the time of its figures; a passive run may have found something since. */
static void date_new_findings(struct fbw_view *view)
{
    for (size_t i = 0; i < view->report.finding_count; i++) {
        struct fbw_finding *finding = &view->report.findings[i];
        const struct fbw_entry *entry = fbw_index_find(view->index, finding->node->host,
                                                       finding->node->source == FBW_SIMULATED);
        if (finding->state == FBW_NEW && finding->code != FBW_CODE_STALE && entry &&
            entry->record_count > 0)
            finding->since = entry->records->when.at;
    }
}

void fbw_view_judge(struct fbw_view *view, const struct fbw_policy *policy)
{
    fbw_report_clear(&view->report);
    fbw_judge(&view->fleet, policy, &view->report);
    if (view->shows_fleet)
        date_new_findings(view);
    for (size_t i = 0; i < view->limits.count; i++)
        fbw_strings_add(&view->report.limits, view->limits.items[i]);
}

void fbw_view_narrow(struct fbw_view *view, const struct fbw_policy *policy,
                     const struct fbw_strings *hosts)
{
    bool simulated = view->report.simulated;
    fbw_report_clear(&view->report);
    json_t *wanted = json_object();
    for (size_t i = 0; i < hosts->count; i++)
        json_object_set_new_nocheck(wanted, hosts->items[i], json_true());
    for (size_t i = 0; i < view->fleet.member_count; i++) {
        struct fbw_member *member = &view->fleet.members[i];
        if (!member->peer_only)
            member->peer_only = json_object_del(wanted, member->node->host) < 0;
    }
    for (size_t i = 0; i < hosts->count; i++)
        if (json_object_del(wanted, hosts->items[i]) == 0)
            fbw_fleet_add(&view->fleet, fbw_unreached_node(hosts->items[i], simulated,
                                                           "there is no record of it here"));
    json_decref(wanted);
    fbw_view_judge(view, policy);
}

void fbw_view_destroy(struct fbw_view *view)
{
    if (!view)
        return;
    fbw_report_clear(&view->report);
    fbw_fleet_clear(&view->fleet);
    fbw_index_destroy(view->index);
    fbw_strings_clear(&view->limits);
    free(view);
}

/* Lists the entries that have records and assembles them. False if the index is stale. */
static bool assemble_fleet(struct fbw_index *index, struct fbw_entry ***entries, size_t *count)
{
    free(*entries);
    *entries = fbw_alloc(index->entry_count, sizeof(struct fbw_entry *));
    *count = 0;
    for (size_t i = 0; i < index->entry_count; i++)
        if (index->entries[i].record_count > 0 && fbw_entry_is_shown(index, &index->entries[i]))
            (*entries)[(*count)++] = &index->entries[i];
    return fbw_assemble(index, *entries, *count);
}

static void remove_links(struct fbw_node *node, int index)
{
    size_t kept = 0;
    for (size_t i = 0; i < node->link_count; i++) {
        if (node->links[i].from == index || node->links[i].to == index)
            fbw_link_clear(&node->links[i]);
        else
            node->links[kept++] = node->links[i];
    }
    node->link_count = kept;
}

/* A card counts once, where it was seen last. What its old slot holds now is not known. */
static void vacate_slots(const struct fbw_index *index, const struct fbw_entry *entry)
{
    struct fbw_node *node = entry->node;
    FBW_EACH (gpu, node->gpus, node->gpu_count) {
        const struct fbw_entry *holder = fbw_index_last_holder(index, gpu->uuid, entry->simulated);
        const struct fbw_known_card *here = fbw_entry_card(entry, gpu->uuid);
        if (!holder || !here || !fbw_is_before(here->last, fbw_entry_card(holder, gpu->uuid)->last))
            continue;
        struct fbw_gpu slot = {
            .index = gpu->index,
            .pci_bus_id = fbw_strdup(gpu->pci_bus_id),
            .status = FBW_STATUS_SKIPPED,
            .reason = fbw_format("its card %s has since been seen in %s; measure this host again",
                                 gpu->uuid, holder->host)};
        fbw_set_fact_text(&slot.facts, FBW_FACT_PCI_DEVICE_ID,
                          fbw_fact_text(&gpu->facts, FBW_FACT_PCI_DEVICE_ID));
        remove_links(node, gpu->index);
        fbw_gpu_clear(gpu);
        *gpu = slot;
    }
}

static void add_never_measured(struct fbw_view *view)
{
    const struct fbw_index *index = view->index;
    json_t *reasons = json_object();
    FBW_EACH (entry, index->entries, index->entry_count) {
        if (entry->record_count > 0 || !entry->expected_by || !fbw_entry_is_shown(index, entry))
            continue;
        if (!json_object_get(reasons, entry->expected_by)) {
            struct fbw_run run;
            fbw_describe_run(index->store, entry->expected_by, view->fleet.now, &run);
            char *reason = fbw_why_unreached(&run);
            fbw_json_put(reasons, entry->expected_by, fbw_json_text(reason));
            free(reason);
            fbw_run_clear(&run);
        }
        const char *reason = json_string_value(json_object_get(reasons, entry->expected_by));
        fbw_fleet_add(&view->fleet, fbw_unreached_node(entry->host, entry->simulated, reason));
    }
    json_decref(reasons);
}

/* Older figures stand in for those that it did not bring, so nothing else would tell. */
static void mention_newest_run(struct fbw_view *view)
{
    const struct fbw_index *index = view->index;
    if (index->run_count == 0)
        return;
    struct fbw_run run;
    fbw_describe_run(index->store, index->runs[index->run_count - 1].id, view->fleet.now, &run);
    if (run.state == FBW_RUN_INCOMPLETE)
        fbw_strings_take(&view->limits, fbw_format("The newest run, %s, is incomplete: %s.", run.id,
                                                   run.reason ? run.reason : "it was cut short"));
    else if (run.state == FBW_RUN_MEASURING)
        fbw_strings_take(&view->limits, fbw_format("Run %s is still measuring.", run.id));
    fbw_run_clear(&run);
}

int fbw_view_fleet(const char *store, const struct fbw_policy *policy, time_t now,
                   struct fbw_view **view, struct fbw_error *err)
{
    struct fbw_index *index;
    *view = NULL;
    if (fbw_index_open(store, policy, &index, err) < 0)
        return -1;
    struct fbw_entry **entries = NULL;
    size_t count;
    fbw_catch_up(index, NULL, now);
    if (!assemble_fleet(index, &entries, &count)) {
        fbw_index_forget(index);
        fbw_catch_up(index, NULL, now);
        assemble_fleet(index, &entries, &count);
    }

    *view = fbw_alloc(1, sizeof **view);
    **view = (struct fbw_view){.fleet.now = now, .index = index, .shows_fleet = true};
    for (size_t i = 0; i < count; i++) {
        vacate_slots(index, entries[i]);
        fbw_entry_lend(entries[i], &(*view)->fleet);
    }
    free(entries);
    fbw_view_recall(*view, NULL);
    add_never_measured(*view);
    mention_newest_run(*view);
    fbw_view_judge(*view, policy);
    fbw_view_confirm_cleared(*view, NULL, policy);
    return 0;
}
