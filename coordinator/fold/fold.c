/* The course of one step, and the state of the node itself. */
#include "coordinator/fold/fold.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/fold/gpus.h"
#include "coordinator/fold/mended_network.h"
#include "coordinator/fold/network.h"
#include "coordinator/fold/slots.h"
#include "coordinator/judge/causes.h"
#include "coordinator/model/pass_findings.h"

/* A machine that stays away this long was replaced. */
enum { CLASH_LASTS_S = 7 * 24 * 3600 };

struct fbw_fold *fbw_fold_create(const char *host, bool simulated, const struct fbw_policy *policy)
{
    struct fbw_fold *fold = fbw_alloc(1, sizeof *fold);
    *fold = (struct fbw_fold){
        .policy = policy, .node = fbw_node_create(host), .counts = {.expected = NAN, .total = NAN}};
    fold->node->source = simulated ? FBW_SIMULATED : FBW_MEASURED;
    return fold;
}

void fbw_fold_destroy(struct fbw_fold *fold)
{
    if (!fold)
        return;
    FBW_EACH (card, fold->cards, fold->card_count) {
        fbw_gpu_clear(&card->gpu);
        free(card->elsewhere);
    }
    FBW_EACH (pair, fold->pairs, fold->pair_count)
        fbw_link_clear(&pair->link);
    FBW_EACH (state, fold->ports, fold->port_count)
        fbw_port_clear(&state->port);
    fbw_node_destroy(fold->node);
    free(fold->cards);
    free(fold->pairs);
    free(fold->ports);
    free(fold->lost_reason);
    free(fold->damage);
    free(fold->clash);
    free(fold);
}

/* Any answer ends a silence, but a node that was lost under load must come through a load. Being
 * cut off says nothing of a node, so it shows only if nothing else is known. */
static void fold_status(struct fbw_fold *fold, const struct fbw_attempt *attempt, bool has_load)
{
    const struct fbw_node *record = attempt->record;
    struct fbw_node *node = fold->node;
    bool same_run = attempt->join != FBW_NEW_RUN;
    if (record->status == FBW_NODE_UNREACHED && fold->reached)
        return;
    bool answered_before = fold->card_count > 0 && same_run;
    if (record->status == FBW_NODE_PARTIAL ||
        (same_run && (node->status == FBW_NODE_SILENT ||
                      (record->status == FBW_NODE_SILENT && answered_before)))) {
        fbw_set_text(&fold->lost_reason,
                     record->status == FBW_NODE_OK ? node->reason : record->reason);
        fold->is_lost = true;
    } else if (record->status == FBW_NODE_OK && has_load && !same_run) {
        fbw_set_text(&fold->lost_reason, NULL);
        fold->is_lost = false;
    }
    bool shows_loss = fold->is_lost && (record->status != FBW_NODE_SILENT || answered_before);
    node->status = shows_loss ? FBW_NODE_PARTIAL : record->status;
    fbw_set_text(&node->reason, shows_loss ? fold->lost_reason : record->reason);
    fold->reached = record->status != FBW_NODE_UNREACHED;
}

static void fold_node(struct fbw_fold *fold, const struct fbw_attempt *attempt)
{
    const struct fbw_node *record = attempt->record;
    struct fbw_node *node = fold->node;
    bool has_load = fbw_record_has_load(fold->policy, record);
    bool was_shared = fbw_host_was_shared(fold->policy, record);
    struct fbw_observation seen = {.policy = fold->policy,
                                   .attempt = attempt,
                                   .usable = has_load,
                                   .phases = fbw_phases_of(&record->results),
                                   .conditions = {.held_percent = 100, .shared_host = was_shared}};
    FBW_EACH (gpu, record->gpus, record->gpu_count)
        seen.phases |= fbw_phases_of(&gpu->results);
    FBW_EACH (port, record->ports, record->port_count)
        seen.phases |= fbw_phases_of(&port->results);
    fold_status(fold, attempt, has_load);
    json_t *standing = attempt->join == FBW_NEW_RUN && (record->status == FBW_NODE_OK || has_load)
                           ? fbw_pass_findings_outdate(&node->facts, record)
                           : NULL;
    fbw_fold_facts(&seen, &record->facts, &fold->provenance, &node->facts);
    fbw_pass_findings_restore(&node->facts, standing);
    fold->provenance.usable |= has_load;

    /* Looking at a node without loading it does not make its figures fresh. */
    if (has_load || !fold->has_load) {
        node->measured_at = attempt->at;
        node->suite = record->suite;
    }
    node->source = record->source;
    fold->has_load |= has_load;
    seen.usable = !was_shared && record->results.count > 0;
    struct fbw_provenance of_results = {0};
    FBW_EACH (result, node->results.items, node->results.count)
        of_results.usable |= !result->conditions.shared_host;
    fbw_fold_results(&seen, &record->results, &of_results, &node->results);
}

/* Only what would have shown the lost record's faults makes up for it. */
static bool replaces_damage(const struct fbw_fold *fold, const struct fbw_node *record)
{
    FBW_EACH (gpu, record->gpus, record->gpu_count)
        if (fbw_gpu_is_usable(fold->policy, gpu) && fbw_has_memory_figure(&gpu->results))
            return true;
    return record->status == FBW_NODE_OK && record->suite != FBW_PASSIVE && fold->card_count == 0;
}

void fbw_fold_add(struct fbw_fold *fold, const struct fbw_attempt *attempt)
{
    const struct fbw_node *record = attempt->record;
    fbw_drop_mended_traffic(fold, attempt);
    if (record && !attempt->cards && fbw_record_has_driver_error(record))
        fbw_gpus_cast_doubt(fold, "its driver has failed", attempt->at);
    if (record) {
        int *places = fbw_alloc(record->gpu_count, sizeof *places);
        fbw_slots_update(fold, attempt, places);
        fbw_gpus_fold(fold, attempt, places);
        free(places);
    }
    if (attempt->cards)
        return;

    if (!record || record->status != FBW_NODE_UNREACHED || record->gpu_count > 0)
        fold->visited_at = attempt->at;
    if (record) {
        fold_node(fold, attempt);
        fbw_network_fold(fold, attempt);
    }
    if (record && (record->status == FBW_NODE_SILENT || record->status == FBW_NODE_PARTIAL))
        fbw_gpus_cast_doubt(fold, "its node has been silent", attempt->at);
    if (!record)
        fbw_gpus_cast_doubt(fold, "a later record of its node is damaged", attempt->at);
    if (attempt->damage || (record && replaces_damage(fold, record)))
        fbw_set_text(&fold->damage, attempt->damage);
}

static void resolve_card(struct fbw_fold *fold, int place, const struct fbw_resolution *resolution)
{
    struct fbw_card_state *card = &fold->cards[place];
    bool is_named =
        fbw_subject_is(&resolution->subject, fbw_subject_of_gpu(fold->node->host, &card->gpu));
    bool of_node = resolution->subject.kind == FBW_SUBJECT_NODE;
    if (is_named)
        card->ended_xids = fbw_xid_set_of(&card->gpu.facts);
    if (is_named && resolution->code == FBW_CODE_DATA_CORRUPTION) {
        fbw_forget_wrong_data(&card->gpu.results);
        FBW_EACH (pair, fold->pairs, fold->pair_count)
            if (pair->link.from == place || pair->link.to == place)
                fbw_forget_wrong_data(&pair->link.results);
    }
    if (of_node && resolution->code == FBW_CODE_GPU_MISSING && card->whereabouts == FBW_VANISHED)
        card->whereabouts = FBW_REMOVED;
    if (of_node && resolution->code == FBW_CODE_RECORD_UNREADABLE &&
        card->whereabouts == FBW_OTHER_MACHINE)
        card->whereabouts = FBW_REMOVED;
}

void fbw_fold_resolve(struct fbw_fold *fold, const struct fbw_resolution *resolution)
{
    bool of_node = resolution->subject.kind == FBW_SUBJECT_NODE;
    for (size_t place = 0; place < fold->card_count; place++)
        resolve_card(fold, (int)place, resolution);
    fbw_network_resolve(fold, resolution);
    if (of_node && resolution->code == FBW_CODE_DATA_CORRUPTION)
        fbw_forget_wrong_data(&fold->node->results);
    if (of_node && resolution->code == FBW_CODE_RECORD_UNREADABLE) {
        fbw_set_text(&fold->clash, NULL);
        fbw_set_text(&fold->damage, NULL);
    }
}

/* In a record, a date is given only where it differs from the node's. */
static void omit_date(time_t *date, time_t of_node)
{
    if (*date == of_node)
        *date = 0;
}

static void omit_dates_of_results(const struct fbw_node *node, struct fbw_results *results)
{
    FBW_EACH (result, results->items, results->count)
        if (result->measured_at == node->measured_at)
            result->measured_at = 0;
}

static void omit_dates(struct fbw_node *node)
{
    fbw_each_results(node, omit_dates_of_results);
    FBW_EACH (collective, node->collectives, node->collective_count)
        omit_date(&collective->measured_at, node->measured_at);
    FBW_EACH (port, node->ports, node->port_count)
        FBW_EACH (transfer, port->transfers, port->transfer_count)
            omit_date(&transfer->measured_at, node->measured_at);
}

void fbw_fold_finish(struct fbw_fold *fold, struct fbw_member *member)
{
    fbw_slots_finish(fold, &member->past);
    bool shows_other_machine = fbw_gpus_finish(fold, member);
    fbw_network_finish(fold, &member->past);
    omit_dates(fold->node);
    member->node = fold->node;
    member->unreadable = fbw_strdup(fold->damage);
    member->visited_at = fold->visited_at;
    if (shows_other_machine || fold->visited_at - fold->clash_at < CLASH_LASTS_S)
        member->clash = fbw_strdup(fold->clash);
    fold->node = NULL;
    fbw_fold_destroy(fold);
}

struct fbw_node *fbw_fold_records(const struct fbw_node *earlier, const struct fbw_node *later,
                                  enum fbw_join join, const struct fbw_policy *policy)
{
    struct fbw_fold *fold = fbw_fold_create(later->host, later->source == FBW_SIMULATED, policy);
    if (earlier)
        fbw_fold_add(fold, &(struct fbw_attempt){.record = earlier, .at = later->measured_at});
    fbw_fold_add(fold, &(struct fbw_attempt){.record = later,
                                             .at = later->measured_at,
                                             .join = earlier ? join : FBW_NEW_RUN});
    struct fbw_member member = {0};
    fbw_fold_finish(fold, &member);
    struct fbw_node *record = member.node;
    member.node = NULL;
    fbw_member_clear(&member);
    return record;
}
