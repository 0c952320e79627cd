#include "coordinator/index/tables.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"

/* A record cannot be dated after it was written, by more than the file server's clock may err. */
enum { CLOCK_ERROR_S = 300 };

int fbw_compare_steps(const void *a, const void *b)
{
    const struct fbw_step *left = a, *right = b;
    if (left->at != right->at)
        return left->at < right->at ? -1 : 1;
    return strcmp(left->id, right->id);
}

static int compare_to_run(const void *id, const void *run)
{
    return strcmp(id, ((const struct fbw_indexed_run *)run)->id);
}

const struct fbw_indexed_run *fbw_index_find_run(const struct fbw_index *index, const char *id)
{
    char *link = fbw_format("%s/latest", index->store);
    char *target = strcmp(id, "latest") == 0 ? realpath(link, NULL) : NULL;
    const struct fbw_indexed_run *run =
        index->run_count == 0 ? NULL
                              : bsearch(target ? basename(target) : id, index->runs,
                                        index->run_count, sizeof *run, compare_to_run);
    free(target);
    free(link);
    return run;
}

struct fbw_indexed_host *fbw_index_find_host(const struct fbw_index *index, const char *name,
                                             bool simulated)
{
    const json_t *place = json_object_get(index->places[simulated], name);
    return place ? &index->hosts[json_integer_value(place)] : NULL;
}

size_t fbw_index_find_card(const struct fbw_index *index, const char *uuid,
                           const struct fbw_indexed_card **first)
{
    size_t low = 0, count = 0;
    for (size_t high = index->card_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (strcmp(index->cards[middle].uuid, uuid) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    while (low + count < index->card_count && strcmp(index->cards[low + count].uuid, uuid) == 0)
        count++;
    *first = count ? &index->cards[low] : NULL;
    return count;
}

static bool is_in_use(const struct fbw_indexed_host *host)
{
    return host && (host->step_count > 0 || host->expected_by);
}

bool fbw_index_shows(const struct fbw_index *index, const struct fbw_indexed_host *host)
{
    return is_in_use(host) &&
           !(host->simulated && is_in_use(fbw_index_find_host(index, host->name, false)));
}

char *fbw_step_path(const struct fbw_index *index, const struct fbw_step *step)
{
    const struct fbw_indexed_record *record = step->record;
    return fbw_format("%s/runs/%s/nodes/%s%s", index->store, step->run->id,
                      record->file ? record->file : index->hosts[record->host].name,
                      record->file ? "" : ".json");
}

const struct fbw_card_list *fbw_step_cards(const struct fbw_index *index,
                                           const struct fbw_step *step)
{
    return &index->hosts[step->record->host].lists[step->record->cards];
}

size_t fbw_index_enter_host(struct fbw_index *index, const char *name, bool simulated)
{
    const struct fbw_indexed_host *found = fbw_index_find_host(index, name, simulated);
    if (found)
        return (size_t)(found - index->hosts);
    json_object_set_new_nocheck(index->places[simulated], name,
                                json_integer((json_int_t)index->host_count));
    *FBW_APPEND(index->hosts, index->host_count) =
        (struct fbw_indexed_host){.name = fbw_strdup(name), .simulated = simulated};
    return index->host_count - 1;
}

static bool are_same(const struct fbw_strings *a, const struct fbw_strings *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = strcmp(a->items[i], b->items[i]) == 0;
    return same;
}

static void clear_list(struct fbw_card_list *list)
{
    free(list->kind);
    fbw_strings_clear(&list->uuids);
    fbw_strings_clear(&list->serials);
}

size_t fbw_index_enter_cards(struct fbw_indexed_host *host, const struct fbw_node *node)
{
    struct fbw_card_list list = {.kind = fbw_kind_of(node)};
    FBW_EACH (gpu, node->gpus, node->gpu_count) {
        const char *serial = fbw_fact_text(&gpu->facts, FBW_FACT_SERIAL);
        if (gpu->uuid) {
            fbw_strings_add(&list.uuids, gpu->uuid);
            fbw_strings_add(&list.serials, serial ? serial : "");
        }
    }
    FBW_EACH (known, host->lists, host->list_count) {
        if (fbw_same_text(known->kind, list.kind) && are_same(&known->uuids, &list.uuids) &&
            are_same(&known->serials, &list.serials)) {
            clear_list(&list);
            return (size_t)(known - host->lists);
        }
    }
    *FBW_APPEND(host->lists, host->list_count) = list;
    return host->list_count - 1;
}

static time_t time_of(const struct fbw_indexed_run *run, const struct fbw_indexed_record *record)
{
    time_t written_at = (time_t)(record->modified_ns / 1000000000);
    time_t at = run->ends_at ? MIN(record->measured_at, run->ends_at) : record->measured_at;
    at = MAX(at, run->started_at);
    return at == 0 || (written_at && at > written_at + CLOCK_ERROR_S) ? written_at : at;
}

static void add_card(struct fbw_index *index, size_t first, struct fbw_indexed_card card)
{
    for (size_t i = first; i < index->card_count; i++) {
        if (strcmp(index->cards[i].uuid, card.uuid) == 0) {
            index->cards[i].serial = index->cards[i].serial ? index->cards[i].serial : card.serial;
            return;
        }
    }
    *FBW_APPEND(index->cards, index->card_count) = card;
}

static void link_host(struct fbw_index *index, struct fbw_indexed_host *host)
{
    fbw_sort(host->steps, host->step_count, sizeof *host->steps, fbw_compare_steps);
    bool *is_added = fbw_alloc(host->list_count, sizeof *is_added);
    size_t first = index->card_count;
    for (size_t i = host->step_count; i-- > 0;) {
        const struct fbw_step *step = &host->steps[i];
        const struct fbw_card_list *list = fbw_step_cards(index, step);
        host->kind = host->kind ? host->kind : list->kind;
        for (size_t c = 0; !is_added[step->record->cards] && c < list->uuids.count; c++) {
            const char *serial = *list->serials.items[c] ? list->serials.items[c] : NULL;
            add_card(index, first,
                     (struct fbw_indexed_card){list->uuids.items[c], serial, host, step});
        }
        is_added[step->record->cards] = true;
    }
    free(is_added);
}

static int compare_cards(const void *left, const void *right)
{
    const struct fbw_indexed_card *a = left, *b = right;
    int order = strcmp(a->uuid, b->uuid);
    order = order ? order : a->host->simulated - b->host->simulated;
    order = order ? order : fbw_compare_steps(b->last, a->last);
    return order ? order : strcmp(a->host->name, b->host->name);
}

void fbw_index_link(struct fbw_index *index)
{
    FBW_EACH (run, index->runs, index->run_count) {
        for (size_t i = 0; i < run->absent.count; i++) {
            size_t place = fbw_index_enter_host(index, run->absent.items[i], run->simulated);
            index->hosts[place].expected_by = run;
        }
        FBW_EACH (record, run->records, run->record_count) {
            struct fbw_indexed_host *host = &index->hosts[record->host];
            *FBW_APPEND(host->steps, host->step_count) =
                (struct fbw_step){time_of(run, record), run->id, run, record, NULL};
        }
    }
    FBW_EACH (host, index->hosts, index->host_count)
        link_host(index, host);
    fbw_sort(index->cards, index->card_count, sizeof *index->cards, compare_cards);
}

void fbw_indexed_record_clear(struct fbw_indexed_record *record)
{
    free(record->file);
    free(record->duplicate);
    fbw_node_destroy(record->unstored);
    *record = (struct fbw_indexed_record){0};
}

void fbw_indexed_run_forget(struct fbw_indexed_run *run)
{
    FBW_EACH (record, run->records, run->record_count)
        fbw_indexed_record_clear(record);
    free(run->records);
    fbw_strings_clear(&run->absent);
    *run = (struct fbw_indexed_run){.id = run->id};
}

void fbw_index_drop_loaded(struct fbw_index *index)
{
    FBW_EACH (host, index->hosts, index->host_count)
        fbw_record_file_clear(&host->loaded);
}

void fbw_index_forget(struct fbw_index *index)
{
    fbw_index_drop_loaded(index);
    FBW_EACH (run, index->runs, index->run_count)
        fbw_indexed_run_forget(run);
    FBW_EACH (host, index->hosts, index->host_count) {
        FBW_EACH (list, host->lists, host->list_count)
            clear_list(list);
        free(host->lists);
        free(host->steps);
        free(host->name);
    }
    free(index->hosts);
    index->hosts = NULL;
    index->host_count = 0;
    for (size_t i = 0; i < FBW_COUNT(index->places); i++)
        json_object_clear(index->places[i]);
}

void fbw_index_destroy(struct fbw_index *index)
{
    if (!index)
        return;
    fbw_index_forget(index);
    FBW_EACH (run, index->runs, index->run_count)
        free(run->id);
    for (size_t i = 0; i < FBW_COUNT(index->places); i++)
        json_decref(index->places[i]);
    fbw_stored_resolutions_clear(&index->resolutions);
    free(index->runs);
    free(index->cards);
    free(index->store);
    free(index);
}
