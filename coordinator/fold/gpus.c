#include "coordinator/fold/gpus.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/judge/capacity.h"
#include "coordinator/judge/causes.h"

/* A choice of tests is no suite's load, whichever suite the run names. */
static enum fbw_suite load_of(const struct fbw_node *record, const struct fbw_gpu *gpu)
{
    if (fbw_results_find(&gpu->results, FBW_SUSTAINED_BANDWIDTH))
        return FBW_DEEP;
    bool is_choice = record->facts.known[FBW_FACT_TESTS] ||
                     (gpu->status == FBW_STATUS_OK && !fbw_has_memory_figure(&gpu->results));
    return is_choice ? FBW_PASSIVE : record->suite;
}

/* A failure stands until a later run has come through as long a load, and further. Returns whether
 * the attempt's status is now the subject's. */
static bool fold_failure(struct fbw_failure *failure, const struct fbw_observation *seen,
                         bool failed, size_t result_count)
{
    bool without_load = seen->attempt->record->suite == FBW_PASSIVE;
    /* Every suite has the start of a load, so any ends a failure that came before a first result.
     */
    enum fbw_suite load = result_count == 0 && seen->load > FBW_QUICK ? FBW_QUICK : seen->load;
    bool off_fabric = seen->conditions.off_fabric;
    if (failed &&
        (!failure->stands || (failure->off_fabric && !off_fabric && !without_load) ||
         (load >= failure->load && !without_load && (failure->off_fabric || !off_fabric))))
        *failure = (struct fbw_failure){true, load, result_count, without_load, off_fabric};
    else if (!failed && seen->usable && seen->attempt->join == FBW_NEW_RUN &&
             seen->load >= failure->load && result_count >= failure->result_count)
        *failure = (struct fbw_failure){0};
    return failed || !failure->stands;
}

/* An older upload from far memory must not pass for the cause of a loss that came later. */
static bool would_win_unfairly(const struct fbw_policy *policy, const struct fbw_results *old,
                               const struct fbw_results *new)
{
    double far_rate = fbw_figure(old, FBW_HOST_H2D_REMOTE);
    return !fbw_results_find(new, FBW_HOST_H2D_REMOTE) &&
           fbw_far_memory_wins(policy, fbw_figure(new, FBW_HOST_H2D), far_rate) &&
           !fbw_far_memory_wins(policy, fbw_figure(old, FBW_HOST_H2D), far_rate);
}

static bool is_far_upload(const struct fbw_result *result, const void *context)
{
    (void)context;
    return result->test == FBW_HOST_H2D_REMOTE;
}

static bool has_pair_figures(const struct fbw_node *record, int index)
{
    FBW_EACH (link, record->links, record->link_count)
        if ((link->from == index || link->to == index) && link->results.count > 0)
            return true;
    return false;
}

static void take_name(char **name, const char *newer)
{
    if (newer && !fbw_same_text(*name, newer))
        fbw_set_text(name, newer);
}

static void fold_card(struct fbw_fold *fold, const struct fbw_attempt *attempt,
                      const struct fbw_gpu *gpu, int place)
{
    const struct fbw_node *record = attempt->record;
    struct fbw_card_state *card = &fold->cards[place];
    struct fbw_observation seen = {
        .policy = fold->policy,
        .attempt = attempt,
        .usable = fbw_gpu_is_usable(fold->policy, gpu),
        .phases = fbw_phases_of(&gpu->results) |
                  (has_pair_figures(record, gpu->index) ? 1u << FBW_PHASE_PEER : 0),
        .inflated = fbw_policy_gpu_was_busy(fold->policy, &gpu->facts)
                        ? 0
                        : fbw_inflated_phases(fold->policy, gpu),
        .load = load_of(record, gpu),
        .conditions = fbw_conditions_of_gpu(fold->policy, record, gpu)};
    bool had_figures = card->provenance.usable;
    take_name(&card->gpu.uuid, gpu->uuid);
    take_name(&card->gpu.model, gpu->model);
    /* Its pairs' figures were as disturbed as its own, which are about to go. */
    for (size_t i = 0; seen.usable && card->provenance.disturbed && i < fold->pair_count; i++)
        if (fold->pairs[i].link.from == place || fold->pairs[i].link.to == place)
            fbw_drop_figures(&fold->pairs[i].link.results, NULL, NULL);
    if (seen.usable && would_win_unfairly(fold->policy, &card->gpu.results, &gpu->results))
        fbw_drop_figures(&card->gpu.results, is_far_upload, NULL);
    fbw_fold_facts(&seen, &gpu->facts, &card->provenance, &card->gpu.facts);
    if (!gpu->facts.known[FBW_FACT_NVLINKS_ACTIVE] && fbw_nvlinks_up(record, gpu) == 0)
        fbw_set_fact(&card->gpu.facts, FBW_FACT_NVLINKS_ACTIVE, NAN);
    fbw_fold_results(&seen, &gpu->results, &card->provenance, &card->gpu.results);

    /* Being skipped, or cut off with its node, says less of a card than its earlier figures do. */
    bool failed = fbw_gpu_has_failed(record, gpu);
    if (card->failure.without_load && gpu->status == FBW_STATUS_OK &&
        attempt->join == FBW_NEW_RUN) {
        card->failure = (struct fbw_failure){0};
        card->gpu.status = FBW_STATUS_OK;
        card->gpu.failed_at = 0;
        fbw_set_text(&card->gpu.reason, NULL);
    }
    if (card->failure.off_fabric && attempt->join == FBW_NEW_RUN &&
        fbw_same_text(fbw_fact_text(&gpu->facts, FBW_FACT_FABRIC), "ready")) {
        card->failure = (struct fbw_failure){0};
        card->doubt = "its fabric has been down";
        card->doubt_at = card->gpu.failed_at;
    }
    if (fold_failure(&card->failure, &seen, failed, gpu->results.count) &&
        (failed ||
         (seen.usable && (attempt->join == FBW_NEW_RUN || gpu->status == FBW_STATUS_OK)) ||
         !had_figures)) {
        card->gpu.status = gpu->status;
        fbw_set_text(&card->gpu.reason, gpu->reason);
        card->gpu.failed_at = !failed ? 0 : gpu->failed_at ? gpu->failed_at : attempt->at;
    }
    if (seen.usable && fbw_has_memory_figure(&gpu->results)) {
        card->doubt = NULL;
        card->doubt_at = 0;
    }
    if (gpu->facts.known[FBW_FACT_XID_CODES])
        fbw_xid_set_intersect(&card->ended_xids, fbw_xid_set_of(&gpu->facts));
    if (!attempt->cards)
        card->nvlinks_most =
            fmax(card->nvlinks_most, fbw_fact(&gpu->facts, FBW_FACT_NVLINKS_ACTIVE));
}

/* Records list their pairs in one order, so the search starts where the last one ended. */
static struct fbw_pair_state *enter_pair(struct fbw_fold *fold, int from, int to, size_t *next)
{
    for (size_t tried = 0; tried < fold->pair_count; tried++) {
        struct fbw_pair_state *pair = &fold->pairs[(*next)++ % fold->pair_count];
        if (pair->link.from == from && pair->link.to == to)
            return pair;
    }
    struct fbw_pair_state *pair = FBW_APPEND(fold->pairs, fold->pair_count);
    pair->link = (struct fbw_link){.from = from, .to = to, .nvlinks = NAN, .direct = NAN};
    return pair;
}

static unsigned least_known(unsigned a, unsigned b)
{
    return !a || (b && b < a) ? b : a;
}

static struct fbw_conditions worse_conditions(struct fbw_conditions a, struct fbw_conditions b)
{
    return (struct fbw_conditions){.link_rate = least_known(a.link_rate, b.link_rate),
                                   .nvlinks = least_known(a.nvlinks, b.nvlinks),
                                   .restraints = a.restraints | b.restraints,
                                   .held_percent = least_known(a.held_percent, b.held_percent),
                                   .off_fabric = a.off_fabric || b.off_fabric,
                                   .nvlink_errors = a.nvlink_errors || b.nvlink_errors,
                                   .shared_host = a.shared_host || b.shared_host};
}

/* One end of the pairs, as the attempt saw it. */
struct pair_end {
    int place;
    bool busy;
    struct fbw_conditions conditions;
    unsigned inflated;
};

static void fold_pair(struct fbw_fold *fold, const struct fbw_attempt *attempt,
                      const struct fbw_link *link, const struct pair_end *const ends[2],
                      size_t *next)
{
    struct fbw_pair_state *pair = enter_pair(fold, ends[0]->place, ends[1]->place, next);
    struct fbw_observation seen = {
        .policy = fold->policy,
        .attempt = attempt,
        .usable = link->results.count > 0 && !ends[0]->busy && !ends[1]->busy,
        .conditions = worse_conditions(ends[0]->conditions, ends[1]->conditions)};
    if (seen.usable)
        seen.inflated = fbw_link_excess(fold->policy, attempt->record, link).result
                            ? FBW_EVERY_PHASE
                            : ends[0]->inflated | ends[1]->inflated;
    /* A card with figures of its own no longer shows as busy, so nothing would mark these. */
    for (size_t i = 0; i < 2; i++)
        pair->provenance.usable |= ends[i]->busy && fold->cards[ends[i]->place].provenance.usable;
    fbw_fold_results(&seen, &link->results, &pair->provenance, &pair->link.results);

    bool failed = link->status == FBW_STATUS_FAILED || link->status == FBW_STATUS_TIMEOUT;
    if (fold_failure(&pair->failure, &seen, failed, link->results.count + failed) &&
        (failed || seen.usable || pair->link.results.count == 0 || !pair->provenance.usable)) {
        struct fbw_link description = *link;
        description.results = (struct fbw_results){0};
        fbw_link_merge(&pair->link, &description);
    }
}

void fbw_gpus_fold(struct fbw_fold *fold, const struct fbw_attempt *attempt, const int *places)
{
    const struct fbw_node *record = attempt->record;
    struct pair_end *seen = fbw_alloc(record->gpu_count, sizeof *seen);
    for (size_t i = 0; i < record->gpu_count; i++) {
        const struct fbw_facts *facts = &record->gpus[i].facts;
        seen[i] = (struct pair_end){places[i], fbw_policy_gpu_was_busy(fold->policy, facts),
                                    fbw_conditions_of_gpu(fold->policy, record, &record->gpus[i]),
                                    fbw_inflated_phases(fold->policy, &record->gpus[i])};
        if (places[i] >= 0)
            fold_card(fold, attempt, &record->gpus[i], places[i]);
    }
    for (size_t i = 0, next = 0; !attempt->cards && i < record->link_count; i++) {
        const struct fbw_gpu *from = fbw_node_gpu(record, record->links[i].from);
        const struct fbw_gpu *to = fbw_node_gpu(record, record->links[i].to);
        if (!from || !to)
            continue;
        const struct pair_end *const ends[] = {&seen[from - record->gpus],
                                               &seen[to - record->gpus]};
        if (ends[0]->place >= 0 && ends[1]->place >= 0)
            fold_pair(fold, attempt, &record->links[i], ends, &next);
    }
    free(seen);
}

void fbw_gpus_cast_doubt(struct fbw_fold *fold, const char *cause, time_t at)
{
    FBW_EACH (card, fold->cards, fold->card_count) {
        if (card->whereabouts == FBW_IN_SLOT && card->provenance.usable) {
            card->doubt = cause;
            card->doubt_at = at;
        }
    }
}

static bool were_links_mended(const struct fbw_conditions *then, const struct fbw_conditions *now)
{
    return (then->nvlinks && then->nvlinks < now->nvlinks) ||
           (then->off_fabric && !now->off_fabric);
}

/* A cause that can explain any loss takes its rates along when it is mended. See mended.h for the
 * causes that explain only so much. The context is the conditions now. */
static bool went_with_its_cause(const struct fbw_result *result, const void *context)
{
    const struct fbw_conditions *then = &result->conditions, *now = context;
    const struct fbw_test_info *test = &fbw_tests[result->test];
    if (test->family == FBW_FAMILY_MAP || test->family == FBW_FAMILY_OVERLAP)
        return false; /* They are judged against themselves. */
    if (then->restraints & ~now->restraints & FBW_BRAKED)
        return true;
    if (!fbw_test_is_of_slot(result->test))
        return false;
    if (test->phase == FBW_PHASE_PEER &&
        (were_links_mended(then, now) || (then->nvlink_errors && !now->nvlink_errors)))
        return true;
    return then->link_rate && then->link_rate < now->link_rate;
}

static bool has_incident(const struct fbw_fold *fold, int place)
{
    FBW_EACH (pair, fold->pairs, fold->pair_count)
        if ((pair->link.from == place || pair->link.to == place) &&
            fbw_has_wrong_data(&pair->link.results))
            return true;
    return fbw_has_wrong_data(&fold->cards[place].gpu.results);
}

/* A card counts once, where it was seen last. What its old slot holds now is not known. */
static void add_vacated_slot(struct fbw_node *node, const struct fbw_card_state *card)
{
    struct fbw_gpu *slot = fbw_node_add_gpu(node, card->gpu.index);
    slot->pci_bus_id = fbw_strdup(card->gpu.pci_bus_id);
    slot->status = FBW_STATUS_SKIPPED;
    slot->reason = fbw_format("its card %s has since been seen in %s; measure this host again",
                              card->gpu.uuid, card->elsewhere);
    fbw_set_fact_text(&slot->facts, FBW_FACT_PCI_DEVICE_ID,
                      fbw_fact_text(&card->gpu.facts, FBW_FACT_PCI_DEVICE_ID));
}

/* Returns its index. */
static int move_card(struct fbw_fold *fold, struct fbw_card_state *card,
                     const struct fbw_conditions *now, struct fbw_member *member)
{
    struct fbw_node *node = fold->node;
    struct fbw_gpu *gpu = &card->gpu;
    for (int spare = 0; fbw_node_gpu(node, gpu->index); spare++)
        gpu->index = spare;
    bool had_figure = fbw_has_memory_figure(&gpu->results);
    fbw_drop_figures(&gpu->results, went_with_its_cause, now);
    if (had_figure && !fbw_has_memory_figure(&gpu->results)) {
        card->doubt = FBW_DOUBT_OF_MENDED_CAUSE;
        card->doubt_at = fold->visited_at;
    }
    if (card->doubt)
        *FBW_APPEND(member->doubts, member->doubt_count) =
            (struct fbw_doubt){gpu->index, card->doubt, card->doubt_at};
    /* A card that went down with its node is not to blame once the node is back. */
    if (gpu->status != FBW_STATUS_OK && gpu->status != FBW_STATUS_SKIPPED &&
        !card->failure.stands && node->status == FBW_NODE_OK &&
        !fbw_record_has_driver_error(node)) {
        gpu->status = card->provenance.usable ? FBW_STATUS_OK : FBW_STATUS_SKIPPED;
        fbw_set_text(&gpu->reason,
                     card->provenance.usable ? NULL : "its run was cut off; run again");
    }
    int index = gpu->index;
    *fbw_node_add_gpu(node, index) = *gpu;
    *gpu = (struct fbw_gpu){0};
    return index;
}

/* Its path and its count of links, too, are from before the cards got their NVLinks. */
static bool was_rewired(const struct fbw_link *link, struct fbw_conditions now)
{
    if (link->status != FBW_STATUS_OK || link->results.count == 0 ||
        fbw_has_wrong_data(&link->results))
        return false;
    FBW_EACH (result, link->results.items, link->results.count) {
        bool got_links =
            link->path != FBW_PATH_NVLINK && now.nvlinks > 1 && result->conditions.nvlinks <= 1;
        if (!got_links && !were_links_mended(&result->conditions, &now))
            return false;
    }
    return true;
}

static void move_pair(struct fbw_node *node, struct fbw_pair_state *pair,
                      const struct pair_end *ends)
{
    struct fbw_link *link = &pair->link;
    const struct pair_end *from = &ends[link->from], *to = &ends[link->to];
    if (from->place < 0 || to->place < 0)
        return;
    struct fbw_conditions now = worse_conditions(from->conditions, to->conditions);
    if (was_rewired(link, now) ||
        (pair->failure.off_fabric && !now.off_fabric && !fbw_has_wrong_data(&link->results)))
        return;
    if (link->path == FBW_PATH_NVLINK)
        now.link_rate = 0;
    else
        now.nvlink_errors = true; /* They never slowed this pair, so their end takes nothing. */
    fbw_drop_figures(&link->results, went_with_its_cause, &now);
    link->from = from->place;
    link->to = to->place;
    *fbw_node_add_link(node, 0, 0) = *link;
    *link = (struct fbw_link){0};
}

static int compare_indices(const void *a, const void *b)
{
    int left = ((const struct fbw_gpu *)a)->index, right = ((const struct fbw_gpu *)b)->index;
    return (left > right) - (left < right);
}

bool fbw_gpus_finish(struct fbw_fold *fold, struct fbw_member *member)
{
    struct pair_end *ends =
        fbw_alloc(fold->card_count, sizeof *ends); /* A place is an index now. */
    bool has_foreign = false;
    for (size_t i = 0; i < fold->card_count; i++) {
        struct fbw_card_state *card = &fold->cards[i];
        ends[i] = (struct pair_end){
            .place = -1, .conditions = fbw_conditions_of(fold->policy, &card->gpu.facts)};
        if (!ends[i].conditions.link_rate) /* It was forgotten with the path that limited it. */
            ends[i].conditions.link_rate =
                (unsigned short)fmax(10 * fbw_best_link_rate(&card->gpu.facts), 0);
        if (card->whereabouts == FBW_IN_SLOT && card->elsewhere)
            add_vacated_slot(fold->node, card);
        else if (card->whereabouts == FBW_IN_SLOT && fold->node->gpu_count < FBW_GPUS_MAX)
            ends[i].place = move_card(fold, card, &ends[i].conditions, member);
    }
    for (size_t i = 0; i < fold->card_count && fold->node->gpu_count < FBW_GPUS_MAX; i++) {
        if (fold->cards[i].whereabouts == FBW_OTHER_MACHINE && !fold->cards[i].elsewhere &&
            has_incident(fold, (int)i)) {
            ends[i].place = move_card(fold, &fold->cards[i], &ends[i].conditions, member);
            has_foreign = true;
        }
    }
    FBW_EACH (pair, fold->pairs, fold->pair_count)
        move_pair(fold->node, pair, ends);
    fbw_sort(fold->node->gpus, fold->node->gpu_count, sizeof(struct fbw_gpu), compare_indices);
    free(ends);
    return has_foreign;
}
