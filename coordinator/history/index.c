/* The index in memory. index_file.c reads and writes it. */
#include "coordinator/history/index.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

bool fbw_is_before(struct fbw_moment a, struct fbw_moment b)
{
    int order = strcmp(a.run, b.run);
    if (order == 0 && *a.run)
        return false;
    return a.at != b.at ? a.at < b.at : order < 0;
}

static int compare_to_run(const void *id, const void *run)
{
    return strcmp(id, ((const struct fbw_indexed_run *)run)->id);
}

struct fbw_indexed_run *fbw_index_find_run(const struct fbw_index *index, const char *id)
{
    if (index->run_count == 0)
        return NULL;
    return bsearch(id, index->runs, index->run_count, sizeof *index->runs, compare_to_run);
}

struct fbw_moment fbw_index_moment(const struct fbw_index *index, json_int_t at, const char *run)
{
    const struct fbw_indexed_run *found = fbw_index_find_run(index, run);
    return (struct fbw_moment){(time_t)at, found ? found->id : ""};
}

static struct fbw_entry *entry_at(const struct fbw_index *index, const json_t *place)
{
    return place ? &index->entries[json_integer_value(place)] : NULL;
}

struct fbw_entry *fbw_index_find(const struct fbw_index *index, const char *host, bool simulated)
{
    return entry_at(index, json_object_get(index->places[simulated], host));
}

bool fbw_entry_is_shown(const struct fbw_index *index, const struct fbw_entry *entry)
{
    return !entry->simulated || !fbw_index_find(index, entry->host, false);
}

struct fbw_entry *fbw_index_enter(struct fbw_index *index, const char *host, bool simulated)
{
    struct fbw_entry *entry = fbw_index_find(index, host, simulated);
    if (entry)
        return entry;
    json_object_set_new_nocheck(index->places[simulated], host,
                                json_integer((json_int_t)index->entry_count));
    entry = FBW_APPEND(index->entries, index->entry_count);
    entry->host = fbw_strdup(host);
    entry->simulated = simulated;
    return entry;
}

struct fbw_known_card *fbw_entry_card(const struct fbw_entry *entry, const char *uuid)
{
    for (size_t i = 0; i < entry->card_count; i++)
        if (fbw_same_text(entry->cards[i].uuid, uuid))
            return &entry->cards[i];
    return NULL;
}

void fbw_index_note_card(struct fbw_index *index, struct fbw_entry *entry, const char *uuid,
                         const char *serial, struct fbw_moment when)
{
    struct fbw_known_card *card = fbw_entry_card(entry, uuid);
    if (!card) {
        card = FBW_APPEND(entry->cards, entry->card_count);
        *card = (struct fbw_known_card){.uuid = fbw_strdup(uuid), .last = when};
        if (!json_object_get(index->holders, uuid))
            json_object_set_new(index->holders, uuid, json_array());
        json_array_append_new(json_object_get(index->holders, uuid),
                              json_integer(entry - index->entries));
    }
    if (!fbw_is_before(when, card->last))
        card->last = when;
    if (serial)
        fbw_set_text(&card->serial, serial);
}

void fbw_index_add_holders(const struct fbw_index *index, const struct fbw_entry *entry,
                           const char *uuid, struct fbw_other_hosts *others)
{
    const json_t *places = uuid ? json_object_get(index->holders, uuid) : NULL;
    for (size_t i = 0; i < json_array_size(places) && others->count < FBW_OTHER_HOSTS_MAX; i++) {
        const struct fbw_entry *other = entry_at(index, json_array_get(places, i));
        size_t known = 0;
        while (known < others->count && others->items[known] != other)
            known++;
        if (known == others->count && other != entry && other->simulated == entry->simulated &&
            fbw_entry_card(other, uuid))
            others->items[others->count++] = other;
    }
}

const struct fbw_entry *fbw_index_last_holder(const struct fbw_index *index, const char *uuid,
                                              bool simulated)
{
    struct fbw_other_hosts holders = {0};
    fbw_index_add_holders(index, &(struct fbw_entry){.simulated = simulated}, uuid, &holders);
    const struct fbw_entry *last = NULL;
    for (size_t i = 0; i < holders.count; i++)
        if (!last || fbw_is_before(fbw_entry_card(last, uuid)->last,
                                   fbw_entry_card(holders.items[i], uuid)->last))
            last = holders.items[i];
    return last;
}

void fbw_source_record_clear(struct fbw_source_record *record)
{
    free(record->file);
    free(record->duplicate);
}

void fbw_entry_drop_node(struct fbw_entry *entry)
{
    fbw_node_destroy(entry->node);
    entry->node = NULL;
    fbw_set_text(&entry->unreadable, NULL);
}

void fbw_index_drop_nodes(struct fbw_index *index)
{
    for (size_t i = 0; i < index->entry_count; i++)
        fbw_entry_drop_node(&index->entries[i]);
}

void fbw_entry_clear(struct fbw_entry *entry)
{
    for (size_t i = 0; i < entry->record_count; i++)
        fbw_source_record_clear(&entry->records[i]);
    for (size_t i = 0; i < entry->card_count; i++) {
        free(entry->cards[i].uuid);
        free(entry->cards[i].serial);
    }
    fbw_entry_drop_node(entry);
    free(entry->records);
    free(entry->cards);
    free(entry->trail);
    free(entry->kind);
    free(entry->host);
    *entry = (struct fbw_entry){0};
}

void fbw_index_forget(struct fbw_index *index)
{
    for (size_t i = 0; i < index->entry_count; i++)
        fbw_entry_clear(&index->entries[i]);
    free(index->entries);
    index->entries = NULL;
    index->entry_count = 0;
    for (size_t i = 0; i < index->run_count; i++) {
        json_decref(index->runs[i].sizes);
        index->runs[i] = (struct fbw_indexed_run){.id = index->runs[i].id};
    }
    json_object_clear(index->places[false]);
    json_object_clear(index->places[true]);
    json_object_clear(index->holders);
}

void fbw_index_destroy(struct fbw_index *index)
{
    if (!index)
        return;
    fbw_index_forget(index);
    for (size_t i = 0; i < index->run_count; i++)
        free(index->runs[i].id);
    json_decref(index->places[false]);
    json_decref(index->places[true]);
    json_decref(index->holders);
    free(index->runs);
    free(index->store);
    free(index);
}
