#include "coordinator/fold/slots.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"

enum { REMOVED_MAX = 32 }; /* Cards without wrong data that a host remembers having had. */

/* It stands for a card that the job was not let see. */
static bool is_nameless(const struct fbw_gpu *gpu)
{
    return gpu->status == FBW_STATUS_SKIPPED && !gpu->uuid && !gpu->pci_bus_id;
}

static bool in_same_slot(const struct fbw_gpu *a, const struct fbw_gpu *b)
{
    return a->pci_bus_id && b->pci_bus_id ? fbw_same_text(a->pci_bus_id, b->pci_bus_id)
                                          : a->index == b->index;
}

static size_t count_cards(const struct fbw_fold *fold, enum fbw_whereabouts whereabouts)
{
    size_t count = 0;
    FBW_EACH (card, fold->cards, fold->card_count)
        count += card->whereabouts == whereabouts;
    return count;
}

/* By UUID, or where one is missing by slot; -1 if the card is new. */
static int find_card(const struct fbw_fold *fold, const struct fbw_gpu *gpu)
{
    int found = -1;
    FBW_EACH (card, fold->cards, fold->card_count) {
        if (card->whereabouts == FBW_FORGOTTEN)
            continue;
        if (gpu->uuid && fbw_same_text(gpu->uuid, card->gpu.uuid))
            return (int)(card - fold->cards);
        if (card->whereabouts <= FBW_VANISHED && !(gpu->uuid && card->gpu.uuid) &&
            in_same_slot(gpu, &card->gpu))
            found = (int)(card - fold->cards);
    }
    return found;
}

static int add_card(struct fbw_fold *fold, const struct fbw_gpu *gpu)
{
    *FBW_APPEND(fold->cards, fold->card_count) = (struct fbw_card_state){
        .gpu = {.index = gpu->index}, .whereabouts = FBW_REMOVED, .nvlinks_most = NAN};
    return (int)fold->card_count - 1;
}

static bool is_of_slot(const struct fbw_result *result, const void *context)
{
    (void)context;
    return fbw_test_is_of_slot(result->test);
}

/* The links of one card that had wrong data. Their ends may be indices or places. */
struct wrong_links {
    const struct fbw_link **items;
    size_t count, partner_count;
};

static int partner_in(const struct fbw_link *link, int end)
{
    return link->from == end ? link->to : link->from;
}

static void note_if_wrong(struct wrong_links *wrong, const struct fbw_link *link, int end)
{
    if ((link->from != end && link->to != end) || !fbw_has_wrong_data(&link->results))
        return;
    bool is_new = true;
    FBW_EACH (known, wrong->items, wrong->count)
        is_new &= partner_in(*known, end) != partner_in(link, end);
    wrong->partner_count += is_new;
    *FBW_APPEND(wrong->items, wrong->count) = link;
}

static struct wrong_links wrong_pairs_of(const struct fbw_fold *fold, int place)
{
    struct wrong_links wrong = {0};
    FBW_EACH (pair, fold->pairs, fold->pair_count)
        note_if_wrong(&wrong, &pair->link, place);
    return wrong;
}

/* Wrong data between two cards ends when either leaves. But a card that was wrong with more than
 * `partners` of them is the likely cause, and keeps it as its own. Takes the links. */
static void keep_if_cause(struct wrong_links wrong, size_t partners, time_t at,
                          struct fbw_card_state *card)
{
    for (size_t i = 0; wrong.partner_count > partners && i < wrong.count; i++)
        fbw_add_wrong_data(&wrong.items[i]->results, at, &card->gpu.results);
    free(wrong.items);
}

static void forget_pairs(struct fbw_fold *fold, int place)
{
    struct wrong_links wrong = wrong_pairs_of(fold, place);
    FBW_EACH (link, wrong.items, wrong.count) {
        int partner = partner_in(*link, place);
        keep_if_cause(wrong_pairs_of(fold, partner), wrong.partner_count, 0, &fold->cards[partner]);
    }
    keep_if_cause(wrong, 1, 0, &fold->cards[place]);
    size_t kept = 0;
    FBW_EACH (pair, fold->pairs, fold->pair_count) {
        if (pair->link.from == place || pair->link.to == place)
            fbw_link_clear(&pair->link);
        else
            fold->pairs[kept++] = *pair;
    }
    fold->pair_count = kept;
}

/* A card takes along its own figures and health, and all its wrong data. */
static void leave_slot_behind(struct fbw_fold *fold, int place)
{
    struct fbw_card_state *card = &fold->cards[place];
    for (enum fbw_fact fact = 0; fact < FBW_FACT_COUNT; fact++)
        if (fbw_fact_table[fact].of_slot)
            fbw_set_fact_text(&card->gpu.facts, fact, NULL);
    fbw_drop_figures(&card->gpu.results, is_of_slot, NULL);
    card->nvlinks_most = NAN;
    FBW_EACH (pair, fold->pairs, fold->pair_count) {
        if (pair->link.from == place || pair->link.to == place) {
            fbw_drop_figures(&pair->link.results, NULL, NULL);
            pair->failure.stands = false;
            pair->link.status = FBW_STATUS_OK;
        }
    }
}

static void follow_elsewhere(struct fbw_fold *fold, const struct fbw_attempt *attempt, int *places)
{
    const struct fbw_node *record = attempt->record;
    for (size_t i = 0; i < record->gpu_count; i++) {
        const struct fbw_gpu *gpu = &record->gpus[i];
        if (!gpu->uuid || !fbw_strings_contain(attempt->cards, gpu->uuid))
            continue;
        places[i] = find_card(fold, gpu);
        if (places[i] < 0 || !fold->cards[places[i]].gpu.uuid)
            places[i] = add_card(fold, gpu);
        fbw_set_text(&fold->cards[places[i]].elsewhere, record->host);
        struct wrong_links wrong = {0};
        FBW_EACH (link, record->links, record->link_count)
            note_if_wrong(&wrong, link, gpu->index);
        keep_if_cause(wrong, 1, attempt->at, &fold->cards[places[i]]);
    }
}

static bool hides_cards(const struct fbw_node *record)
{
    FBW_EACH (gpu, record->gpus, record->gpu_count)
        if (is_nameless(gpu))
            return true;
    return fbw_gpus_withheld(record) > 0;
}

/* Whether the record would have listed any card that is still there. A job's cgroup hides cards
 * from the driver, but not from the bus. */
static bool sees_all(const struct fbw_fold *fold, const struct fbw_node *record)
{
    double listed = (double)record->gpu_count;
    double expected = fbw_fact(&record->facts, FBW_FACT_GPUS_EXPECTED);
    if (record->status != FBW_NODE_OK || hides_cards(record) ||
        fbw_fact(&record->facts, FBW_FACT_NVML_ERROR) > 0 ||
        (listed == 0 && fbw_fact(&record->facts, FBW_FACT_CUDA_ERROR) > 0))
        return false;
    if (isnan(expected) || fbw_fact(&record->facts, FBW_FACT_GPUS_ON_BUS) <= listed)
        return true;
    return expected >= (double)count_cards(fold, FBW_IN_SLOT) &&
           !(expected < fold->counts.expected);
}

/* The first of the facts that tell machines apart which both know; FBW_FACT_COUNT if none. */
static enum fbw_fact shared_identifier(const struct fbw_facts *a, const struct fbw_facts *b)
{
    static const enum fbw_fact identifiers[] = {FBW_FACT_MACHINE_ID, FBW_FACT_CHASSIS_SERIAL};
    FBW_EACH (fact, identifiers, FBW_COUNT(identifiers))
        if (a->known[*fact] && b->known[*fact])
            return *fact;
    return FBW_FACT_COUNT;
}

/* A repair changes the board or the cards. Another machine has both of its own, and without an
 * identifier it shows when a whole set of cards that had left comes back. */
static char *detect_clash(const struct fbw_fold *fold, const struct fbw_node *record,
                          const int *places)
{
    size_t returned = 0;
    for (size_t i = 0; i < record->gpu_count; i++) {
        const struct fbw_card_state *card = places[i] < 0 ? NULL : &fold->cards[places[i]];
        if (card && card->whereabouts <= FBW_VANISHED)
            return NULL;
        returned += card && card->seen_at && !card->elsewhere;
    }
    if (record->gpu_count == 0 || count_cards(fold, FBW_IN_SLOT) == 0)
        return NULL;
    enum fbw_fact fact = shared_identifier(&fold->node->facts, &record->facts);
    if (fact == FBW_FACT_COUNT)
        return returned < 2 || returned < record->gpu_count
                   ? NULL
                   : fbw_format("two machines seem to share the name %s: its records take turns "
                                "between two sets of cards",
                                record->host);
    const char *old = fbw_fact_text(&fold->node->facts, fact);
    const char *new = fbw_fact_text(&record->facts, fact);
    return fbw_same_text(old, new)
               ? NULL
               : fbw_format("two machines seem to share the name %s: %s is %.60s in one record and "
                            "%.60s in the next, with no card in common",
                            record->host, fbw_fact_table[fact].name, old, new);
}

static bool is_listed(const int *places, size_t count, size_t place)
{
    for (size_t i = 0; i < count; i++)
        if (places[i] == (int)place)
            return true;
    return false;
}

/* Those that the record does not list, if another card has their slot or it saw all. */
static void take_out_cards(struct fbw_fold *fold, const struct fbw_attempt *attempt,
                           const int *places, bool whole)
{
    const struct fbw_node *record = attempt->record;
    for (size_t place = 0; place < fold->card_count; place++) {
        struct fbw_card_state *card = &fold->cards[place];
        if (card->whereabouts > FBW_VANISHED || is_listed(places, record->gpu_count, place))
            continue;
        if (whole && attempt->join != FBW_NEW_RUN && card->whereabouts == FBW_IN_SLOT) {
            card->gpu.status = FBW_STATUS_LOST;
            card->failure = (struct fbw_failure){true, .load = FBW_QUICK};
            fbw_set_text(&card->gpu.reason, "a later attempt of the run no longer found it");
        } else if (whole) {
            card->whereabouts = FBW_VANISHED;
        }
        for (size_t i = 0; attempt->join == FBW_NEW_RUN && i < record->gpu_count; i++) {
            const struct fbw_gpu *gpu = &record->gpus[i];
            if (places[i] >= 0 && (whole || gpu->pci_bus_id) && in_same_slot(gpu, &card->gpu)) {
                card->whereabouts = FBW_REMOVED;
                card->just_replaced = true;
                forget_pairs(fold, (int)place);
            }
        }
    }
}

/* The slot's past goes to its new card. */
static void inherit_slot(struct fbw_fold *fold, struct fbw_card_state *card, time_t at)
{
    FBW_EACH (old, fold->cards, fold->card_count) {
        if (old->just_replaced && in_same_slot(&old->gpu, &card->gpu)) {
            card->arrived_at = at;
            card->nvlinks_most = old->nvlinks_most;
            card->ended_xids = fbw_xid_set_of(&old->gpu.facts);
        }
    }
}

static bool is_index_taken(const struct fbw_fold *fold, int index)
{
    FBW_EACH (card, fold->cards, fold->card_count)
        if (card->whereabouts == FBW_IN_SLOT && card->gpu.index == index)
            return true;
    return false;
}

/* A job numbers its few cards from 0, so only a listing of all has the true indices. */
static void put_in_slot(struct fbw_fold *fold, const struct fbw_gpu *gpu, int place, bool renumbers,
                        time_t at)
{
    struct fbw_card_state *card = &fold->cards[place];
    bool moved = card->elsewhere || (card->gpu.pci_bus_id && gpu->pci_bus_id &&
                                     !fbw_same_text(card->gpu.pci_bus_id, gpu->pci_bus_id));
    if (moved)
        leave_slot_behind(fold, place);
    if (gpu->pci_bus_id)
        fbw_set_text(&card->gpu.pci_bus_id, gpu->pci_bus_id);
    fbw_set_text(&card->elsewhere, NULL);
    if (renumbers || card->whereabouts != FBW_IN_SLOT) {
        int index = renumbers || !card->seen_at ? gpu->index : card->gpu.index;
        for (int spare = 0; !renumbers && is_index_taken(fold, index); spare++)
            index = spare;
        card->gpu.index = index;
    }
    if (card->whereabouts > FBW_VANISHED)
        inherit_slot(fold, card, at);
    card->whereabouts = FBW_IN_SLOT;
    card->seen_at = at;
}

static void forget_oldest_removed(struct fbw_fold *fold)
{
    while (true) {
        struct fbw_card_state *oldest = NULL;
        size_t count = 0;
        FBW_EACH (card, fold->cards, fold->card_count) {
            if (card->whereabouts != FBW_REMOVED || fbw_has_wrong_data(&card->gpu.results))
                continue;
            count++;
            if (!oldest || card->seen_at < oldest->seen_at)
                oldest = card;
        }
        if (count <= REMOVED_MAX)
            return;
        oldest->whereabouts = FBW_FORGOTTEN;
    }
}

static void count_gpus(struct fbw_expected_gpus *counts, const struct fbw_node *record, bool whole)
{
    double expected = fbw_fact(&record->facts, FBW_FACT_GPUS_EXPECTED);
    double listed = (double)record->gpu_count;
    /* What a job expects of its few cards says nothing of a node that has been seen whole. */
    if (whole || !counts->seen_whole || !isnan(counts->expected))
        counts->expected = whole ? expected : fmax(counts->expected, expected);
    counts->seen_whole |= listed > 0 && !hides_cards(record);
    if (listed > 0)
        counts->total = listed + fbw_fact(&record->facts, FBW_FACT_GPUS_LEFT_OUT);
    if (record->status == FBW_NODE_OK && listed > 0)
        counts->shortfall = whole ? 0 : fmax(expected - listed, 0);
}

static void find_cards(struct fbw_fold *fold, const struct fbw_attempt *attempt, int *places)
{
    const struct fbw_node *record = attempt->record;
    FBW_EACH (card, fold->cards, fold->card_count) {
        card->just_replaced = false;
        if (record->gpu_count > 0 && is_nameless(&card->gpu))
            card->whereabouts = FBW_FORGOTTEN;
    }
    for (size_t i = 0; i < record->gpu_count; i++) {
        int place = is_nameless(&record->gpus[i]) ? -1 : find_card(fold, &record->gpus[i]);
        places[i] = place >= 0 && is_listed(places, i, (size_t)place) ? -1 : place;
    }
    char *clash = detect_clash(fold, record, places);
    if (clash) {
        free(fold->clash);
        fold->clash = clash;
        fold->clash_at = attempt->at;
        FBW_EACH (card, fold->cards, fold->card_count)
            if (card->whereabouts <= FBW_VANISHED)
                card->whereabouts = FBW_OTHER_MACHINE;
    }
    for (size_t i = 0; i < record->gpu_count; i++)
        if (places[i] < 0 && !is_nameless(&record->gpus[i]))
            places[i] = add_card(fold, &record->gpus[i]);
}

void fbw_slots_update(struct fbw_fold *fold, const struct fbw_attempt *attempt, int *places)
{
    const struct fbw_node *record = attempt->record;
    for (size_t i = 0; i < record->gpu_count; i++)
        places[i] = -1;
    if (attempt->cards) {
        follow_elsewhere(fold, attempt, places);
        return;
    }
    find_cards(fold, attempt, places);
    bool whole = sees_all(fold, record);
    take_out_cards(fold, attempt, places, whole);
    bool renumbers = true;
    for (size_t place = 0; place < fold->card_count; place++)
        renumbers &= fold->cards[place].whereabouts != FBW_IN_SLOT ||
                     is_listed(places, record->gpu_count, place);
    for (size_t i = 0; i < record->gpu_count; i++)
        if (places[i] >= 0)
            put_in_slot(fold, &record->gpus[i], places[i], renumbers, attempt->at);
    /* Nameless cards are the ones already known, as far as those go. */
    for (size_t i = 0; i < record->gpu_count; i++) {
        if (places[i] < 0 && count_cards(fold, FBW_IN_SLOT) < record->gpu_count) {
            places[i] = add_card(fold, &record->gpus[i]);
            put_in_slot(fold, &record->gpus[i], places[i], false, attempt->at);
        }
    }
    count_gpus(&fold->counts, record, whole);
    forget_oldest_removed(fold);
}

static void add_slot(const struct fbw_fold *fold, const struct fbw_card_state *card,
                     struct fbw_past *past)
{
    const struct fbw_card_state *before = card;
    FBW_EACH (old, fold->cards, fold->card_count)
        if (old->just_replaced && old->whereabouts == FBW_REMOVED &&
            in_same_slot(&old->gpu, &card->gpu))
            before = old;
    *FBW_APPEND(past->slots, past->slot_count) =
        (struct fbw_slot){.pci_bus_id = fbw_strdup(card->gpu.pci_bus_id),
                          .uuid = fbw_strdup(before->gpu.uuid),
                          .serial = fbw_strdup(fbw_fact_text(&before->gpu.facts, FBW_FACT_SERIAL)),
                          .seen_at = before->seen_at,
                          .card_since = card->arrived_at,
                          .nvlinks_most = card->nvlinks_most,
                          .ended_xids = card->ended_xids};
}

void fbw_slots_finish(struct fbw_fold *fold, struct fbw_past *past)
{
    const struct fbw_expected_gpus *counts = &fold->counts;
    struct fbw_facts *facts = &fold->node->facts;
    double listed = (double)count_cards(fold, FBW_IN_SLOT);
    /* A card missing from the few that a job was given is missing all the same. */
    bool is_short = counts->shortfall > 0 && !(counts->expected > listed);
    fbw_set_fact(facts, FBW_FACT_GPUS_EXPECTED,
                 is_short ? listed + counts->shortfall : counts->expected);
    double left_out =
        counts->seen_whole ? fbw_fact(facts, FBW_FACT_GPUS_FOREIGN) : counts->total - listed;
    fbw_set_fact(facts, FBW_FACT_GPUS_LEFT_OUT, left_out > 0 ? left_out : NAN);

    FBW_EACH (card, fold->cards, fold->card_count)
        if (card->whereabouts <= FBW_VANISHED && card->gpu.pci_bus_id)
            add_slot(fold, card, past);
    size_t vanished = count_cards(fold, FBW_VANISHED);
    past->gpu_count = vanished ? listed + (double)vanished : NAN;
}
