#include "coordinator/index/steps.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

/* A UUID that more hosts than this have listed is a placeholder, as imported records may have. */
enum { HOLDERS_MAX = 16 };

struct step_list {
    struct fbw_step *items;
    size_t count;
};

static bool has_held(const struct fbw_index *index, const struct fbw_indexed_host *host,
                     const char *uuid)
{
    const struct fbw_indexed_card *cards;
    size_t count = fbw_index_find_card(index, uuid, &cards);
    FBW_EACH (card, cards, count <= HOLDERS_MAX ? count : 0)
        if (card->host == host)
            return true;
    return false;
}

/* Marks the other hosts that have held the card. Returns whether there is one. */
static bool mark_holders(const struct fbw_index *index, const struct fbw_indexed_host *host,
                         const char *uuid, bool **is_holder)
{
    const struct fbw_indexed_card *cards;
    size_t count = fbw_index_find_card(index, uuid, &cards);
    bool is_shared = false;
    if (count < 2 || !has_held(index, host, uuid))
        return false;
    FBW_EACH (card, cards, count) {
        if (card->host == host || card->host->simulated != host->simulated)
            continue;
        *is_holder = *is_holder ? *is_holder : fbw_alloc(index->host_count, sizeof **is_holder);
        is_shared = (*is_holder)[card->host - index->hosts] = true;
    }
    return is_shared;
}

/* `own` is the host's record in the same run, or NULL. A card that is in both has not moved. */
static bool tells_of_any(const struct fbw_index *index, const struct fbw_step *other,
                         const struct fbw_step *own, const struct fbw_strings *uuids)
{
    bool tells = false;
    for (size_t i = 0; i < uuids->count; i++) {
        if (!fbw_strings_contain(&fbw_step_cards(index, other)->uuids, uuids->items[i]))
            continue;
        if (own && fbw_strings_contain(&fbw_step_cards(index, own)->uuids, uuids->items[i]))
            return false;
        tells = true;
    }
    return tells;
}

static void add_foreign(const struct fbw_index *index, const struct fbw_indexed_host *host,
                        struct fbw_strings *shared, struct step_list *steps)
{
    bool *is_holder = NULL;
    FBW_EACH (list, host->lists, host->list_count)
        for (size_t i = 0; i < list->uuids.count; i++)
            if (!fbw_strings_contain(shared, list->uuids.items[i]) &&
                mark_holders(index, host, list->uuids.items[i], &is_holder))
                fbw_strings_add(shared, list->uuids.items[i]);
    if (!is_holder)
        return;
    const struct fbw_step **own = fbw_alloc(index->run_count, sizeof(struct fbw_step *));
    FBW_EACH (step, host->steps, host->step_count)
        own[step->run - index->runs] = step;
    FBW_EACH (other, index->hosts, index->host_count)
        FBW_EACH (step, other->steps, is_holder[other - index->hosts] ? other->step_count : 0)
            if (tells_of_any(index, step, own[step->run - index->runs], shared))
                *FBW_APPEND(steps->items, steps->count) = *step;
    free(own);
    free(is_holder);
}

static bool concerns(const struct fbw_index *index, const struct fbw_indexed_host *host,
                     const struct fbw_stored_resolution *stored)
{
    const struct fbw_subject *subject = &stored->resolution.subject;
    return stored->simulated == host->simulated &&
           (fbw_same_text(subject->parent ? subject->parent : subject->id, host->name) ||
            (subject->kind == FBW_SUBJECT_GPU && has_held(index, host, subject->id)));
}

static int compare_steps(const void *left, const void *right)
{
    const struct fbw_step *a = left, *b = right;
    int order = fbw_compare_steps(a, b);
    /* Two other hosts may be in one run. */
    return order || !a->record || !b->record ? order
                                             : (a->record->checksum > b->record->checksum) -
                                                   (a->record->checksum < b->record->checksum);
}

bool fbw_steps_are_of_one_command(const struct fbw_step *a, const struct fbw_step *b)
{
    /* A resolution's ID is its file's name, a slash, and its place in the file. */
    return a->run == b->run && strncmp(a->id, b->id, strcspn(a->id, "/") + 1) == 0;
}

size_t fbw_list_steps(const struct fbw_index *index, const struct fbw_indexed_host *host,
                      struct fbw_strings *shared, struct fbw_step **steps)
{
    struct step_list list = {0};
    FBW_EACH (step, host->steps, host->step_count)
        *FBW_APPEND(list.items, list.count) = *step;
    add_foreign(index, host, shared, &list);
    FBW_EACH (stored, index->resolutions.items, index->resolutions.count)
        if (concerns(index, host, stored))
            *FBW_APPEND(list.items, list.count) = (struct fbw_step){
                .at = stored->resolution.at, .id = stored->id, .resolution = &stored->resolution};
    if (list.count > host->step_count)
        fbw_sort(list.items, list.count, sizeof *list.items, compare_steps);
    *steps = list.items;
    return list.count;
}
