#include "coordinator/query/card.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"
#include "coordinator/history/assemble.h"

/* Labels and tickets give a UUID in either case, with or without its prefix. */
static const char *bare(const char *uuid)
{
    return strncasecmp(uuid, "GPU-", 4) == 0 ? uuid + 4 : uuid;
}

static void match(const char *name, const char *uuid, const char *serial, struct fbw_strings *uuids)
{
    if (uuid && !fbw_strings_contain(uuids, uuid) &&
        (strcasecmp(bare(name), bare(uuid)) == 0 || (serial && strcasecmp(name, serial) == 0)))
        fbw_strings_add(uuids, uuid);
}

static void list_matches(const struct fbw_view *view, const char *name, struct fbw_strings *uuids)
{
    for (size_t n = 0; n < view->report.node_count; n++) {
        const struct fbw_node *node = view->report.nodes[n].member->node;
        for (size_t g = 0; g < node->gpu_count; g++)
            match(name, node->gpus[g].uuid, fbw_fact_text(&node->gpus[g].facts, FBW_FACT_SERIAL),
                  uuids);
    }
    for (size_t e = 0; view->shows_fleet && e < view->index->entry_count; e++) {
        const struct fbw_entry *entry = &view->index->entries[e];
        for (size_t c = 0; c < entry->card_count; c++)
            match(name, entry->cards[c].uuid, entry->cards[c].serial, uuids);
    }
}

static int find_uuid(const struct fbw_view *view, const char *name, char **uuid,
                     struct fbw_error *err)
{
    struct fbw_strings uuids = {0};
    list_matches(view, name, &uuids);
    *uuid = uuids.count == 1 ? fbw_strdup(uuids.items[0]) : NULL;
    if (uuids.count == 0)
        fbw_error_set(err, "no card here has the UUID or serial '%.60s'", name);
    if (uuids.count > 1)
        fbw_error_set(err, "%zu GPUs have the serial '%.60s'; give a UUID, such as %.60s or %.60s",
                      uuids.count, name, uuids.items[0], uuids.items[1]);
    fbw_strings_clear(&uuids);
    return *uuid ? 0 : -1;
}

/* The node that holds the card, real before simulated; else the one that held it last. */
static struct fbw_node *find_node(const struct fbw_view *view, const char *uuid,
                                  const struct fbw_entry *home)
{
    struct fbw_node *found = NULL;
    for (size_t n = 0; n < view->report.node_count; n++) {
        struct fbw_node *node = view->report.nodes[n].member->node;
        if (fbw_node_gpu_by_uuid(node, uuid) && (!found || found->source == FBW_SIMULATED))
            found = node;
    }
    const struct fbw_node_report *last = home ? fbw_report_node(&view->report, home->host) : NULL;
    if (!found && last && (last->member->node->source == FBW_SIMULATED) == home->simulated)
        found = last->member->node;
    return found;
}

static void narrow_to_host(struct fbw_view *view, const struct fbw_policy *policy, char *host)
{
    fbw_view_narrow(view, policy, &(struct fbw_strings){.items = &host, .count = 1});
}

/* Puts a card that has left back into its host, as it last was, beside the others. */
static void bring_back(const struct fbw_index *index, const struct fbw_entry *home,
                       const char *uuid, struct fbw_node *node)
{
    struct fbw_stack stack;
    fbw_stack_load(index, home, FBW_FOR_DEPARTED, NULL, NULL, &stack);
    const struct fbw_gpu *last = NULL;
    for (size_t i = 0; !last && i < stack.layers.count; i++)
        last = fbw_node_gpu_by_uuid(stack.layers.items[i].node, uuid);
    int spare = last ? last->index : 0;
    while (fbw_node_gpu(node, spare))
        spare++;
    struct fbw_gpu *card = fbw_node_add_gpu(node, spare);
    card->uuid = fbw_strdup(uuid);
    card->pci_bus_id = last ? fbw_strdup(last->pci_bus_id) : NULL;
    if (last)
        fbw_merge_card(&stack.layers, FBW_FOR_DEPARTED, card);
    fbw_set_fact_text(&card->facts, FBW_FACT_SERIAL, fbw_entry_card(home, uuid)->serial);
    fbw_stack_clear(&stack);
}

static json_t *evidence_of_departed(struct fbw_view *view, const struct fbw_policy *policy,
                                    const struct fbw_entry *home, const char *uuid,
                                    struct fbw_node *node)
{
    struct fbw_past *past = (struct fbw_past *)&view->report.nodes->member->past;
    struct fbw_past host_past =
        *past; /* By this, it would seem to have replaced its own successor. */
    *past = (struct fbw_past){.gpu_count = NAN};
    fbw_report_clear(&view->report);
    bring_back(view->index, home, uuid, node);
    fbw_view_judge(view, policy);
    json_t *evidence = fbw_card_evidence(view->report.nodes, &node->gpus[node->gpu_count - 1]);
    json_object_del(evidence, "index");
    json_object_del(evidence, "driver_version");
    fbw_json_put(evidence, "measured_at", fbw_json_time(fbw_entry_card(home, uuid)->last.at));
    fbw_report_clear(&view->report);
    fbw_gpu_clear(&node->gpus[--node->gpu_count]);
    *past = host_past;
    fbw_view_judge(view, policy);
    return evidence;
}

/* Leaves the findings about the node and those that name the GPU, which may be NULL. */
static void keep_findings(struct fbw_finding *findings, size_t *count, const struct fbw_gpu *gpu)
{
    size_t before = *count;
    *count = 0;
    FBW_EACH (finding, findings, before) {
        if (finding->gpu_count == 0 || (gpu && fbw_finding_names_gpu(finding, gpu->index)))
            findings[(*count)++] = *finding;
        else
            fbw_finding_clear(finding);
    }
}

/* Cuts a report of one node, and that node's record, down to one GPU or none. */
static void cut_to_card(struct fbw_report *report, struct fbw_node *node, const char *uuid)
{
    struct fbw_node_report *judged = report->nodes;
    const struct fbw_gpu *card = fbw_node_gpu_by_uuid(node, uuid);
    keep_findings(report->findings, &report->finding_count, card);
    keep_findings(report->cleared, &report->cleared_count, card);
    for (size_t i = 0; i < node->gpu_count; i++) {
        if (&node->gpus[i] != card) {
            fbw_gpu_clear(&node->gpus[i]);
            fbw_results_clear(&judged->gpus[i].expected);
        }
    }
    memset(report->gpus_by_verdict, 0, sizeof report->gpus_by_verdict);
    report->gpu_count = node->gpu_count = card != NULL;
    judged->verdict = FBW_UNKNOWN;
    if (card) {
        judged->gpus[0] = judged->gpus[card - node->gpus];
        node->gpus[0] = *card;
        judged->gpus[0].gpu = node->gpus;
        judged->verdict = judged->gpus[0].verdict;
        report->gpus_by_verdict[judged->verdict]++;
    }
    judged->finding_count = report->finding_count;
    for (size_t i = 0; i < report->finding_count; i++) {
        judged->findings[i] = &report->findings[i];
        if (!report->findings[i].waiver && report->findings[i].severity > judged->verdict)
            judged->verdict = report->findings[i].severity;
    }
    report->verdict = judged->verdict;
    while (node->link_count > 0)
        fbw_link_clear(&node->links[--node->link_count]);
}

static json_t *history_of(const struct fbw_view *view, const char *uuid)
{
    json_t *card = view->index ? fbw_card_history(view->index->store, view, uuid) : NULL;
    json_t *history = card ? json_incref(json_object_get(card, "history")) : json_array();
    json_decref(card);
    return history;
}

int fbw_view_narrow_to_card(struct fbw_view *view, const struct fbw_policy *policy,
                            const char *name, json_t **evidence, struct fbw_error *err)
{
    char *uuid;
    if (find_uuid(view, name, &uuid, err) < 0)
        return -1;
    const struct fbw_entry *home = view->index ? fbw_card_home(view->index, uuid) : NULL;
    struct fbw_node *node = find_node(view, uuid, home);
    const struct fbw_gpu *gpu = node ? fbw_node_gpu_by_uuid(node, uuid) : NULL;
    if (gpu || (node && home)) {
        narrow_to_host(view, policy, node->host);
        *evidence = gpu ? fbw_card_evidence(view->report.nodes, gpu)
                        : evidence_of_departed(view, policy, home, uuid, node);
        fbw_json_put(*evidence, "present", json_boolean(gpu));
        fbw_json_put(*evidence, "history", history_of(view, uuid));
        cut_to_card(&view->report, node, uuid);
    } else {
        fbw_error_set(err, "%.60s is only in simulated runs of a real host; name one with --run",
                      uuid);
        node = NULL;
    }
    free(uuid);
    return node ? 0 : -1;
}
