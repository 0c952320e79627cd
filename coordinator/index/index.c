/* Brings the index up to date with the store's runs. */
#include "coordinator/index/index.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/hostlist.h"
#include "common/memory.h"
#include "coordinator/index/index_file.h"
#include "coordinator/index/tables.h"
#include "coordinator/store/store.h"

enum {
    /* A heartbeat can seem to have stopped because a clock is wrong or a file server stalled. */
    REVIVAL_S = 3600,
    BIRTH_S = 300, /* A run's folder is made before its run.json. */
    /* Thousands of checks share a store, and need not each rewrite a large index. It is saved once
     * there is news for each so many of its bytes, or so much news that reading it takes long. */
    BYTES_FOR_NEWS = 4096,
    UNSAVED_NEWS_MAX = 128,
};

static bool can_change(const struct fbw_run *run, bool readable, time_t now)
{
    if (!readable)
        return now < run->started_at + BIRTH_S;
    return run->state == FBW_RUN_MEASURING ||
           (run->state == FBW_RUN_INCOMPLETE && !run->finished_at &&
            now < run->alive_until + REVIVAL_S);
}

static bool has_usual_name(const struct fbw_record_file *file)
{
    const char *name = fbw_record_file_name(file);
    return fbw_starts_with(name, file->node->host) &&
           strcmp(name + strlen(file->node->host), ".json") == 0;
}

/* Moves to `run` the records that are as they were, and leaves in `files` those to be read. Sizes,
 * unlike times, survive a copy of the store; but an open run may replace a record by one as long.
 */
static void keep_unchanged(const struct fbw_index *index, const struct fbw_indexed_run *before,
                           struct fbw_record_files *files, struct fbw_indexed_run *run)
{
    json_t *places = json_object();
    FBW_EACH (record, before->records, before->record_count) {
        char *name = fbw_format("%s.json", index->hosts[record->host].name);
        if (!record->file && !record->duplicate)
            json_object_set_new_nocheck(places, name, json_integer(record - before->records));
        free(name);
    }
    size_t count = files->count;
    files->count = 0;
    FBW_EACH (file, files->items, count) {
        const json_t *place = json_object_get(places, fbw_record_file_name(file));
        const struct fbw_indexed_record *known =
            place ? &before->records[json_integer_value(place)] : NULL;
        if (known && known->size == file->size &&
            (!before->is_open || known->modified_ns == file->modified_ns)) {
            *FBW_APPEND(run->records, run->record_count) = *known;
            fbw_record_file_clear(file);
        } else {
            files->items[files->count++] = *file;
        }
    }
    json_decref(places);
}

/* The records that these will supersede need not wait in memory. */
static void make_room(struct fbw_index *index, const struct fbw_run *run, size_t arriving)
{
    for (size_t i = 0; 2 * arriving > run->hosts.count && i < run->hosts.count; i++) {
        struct fbw_indexed_host *host =
            fbw_index_find_host(index, run->hosts.items[i], run->simulated);
        if (host)
            fbw_record_file_clear(&host->loaded);
    }
}

/* A file with another name may be a duplicate of any record of the run, so all are then read. */
static void load_changed(const struct fbw_index *index, struct fbw_record_files *files,
                         struct fbw_indexed_run *run)
{
    bool are_usual = true;
    fbw_record_files_load(files);
    FBW_EACH (file, files->items, files->count)
        are_usual &= has_usual_name(file);
    if (are_usual || run->record_count == 0)
        return;
    run->record_count = 0;
    fbw_record_files_clear(files);
    fbw_record_files_of_run(index->store, run->id, files);
    fbw_record_files_load(files);
}

/* Takes the file. */
static void add_record(struct fbw_index *index, struct fbw_record_file *file,
                       struct fbw_indexed_run *run)
{
    bool simulated = file->usable ? file->node->source == FBW_SIMULATED : run->simulated;
    size_t place = fbw_index_enter_host(index, file->node->host, simulated);
    struct fbw_indexed_host *host = &index->hosts[place];
    *FBW_APPEND(run->records, run->record_count) = (struct fbw_indexed_record){
        .host = place,
        .cards = fbw_index_enter_cards(host, file->node),
        .file = has_usual_name(file) ? NULL : fbw_strdup(fbw_record_file_name(file)),
        .duplicate = file->usable ? fbw_strdup(file->problem) : NULL,
        .size = file->size,
        .modified_ns = file->modified_ns,
        .checksum = file->checksum,
        .measured_at = file->node->measured_at};
    fbw_record_file_clear(&host->loaded);
    host->loaded = *file;
    *file = (struct fbw_record_file){0};
}

static void list_absent(const struct fbw_index *index, const struct fbw_run *described,
                        struct fbw_indexed_run *run)
{
    json_t *listed = json_object();
    FBW_EACH (record, run->records, run->record_count)
        json_object_set_new_nocheck(listed, index->hosts[record->host].name, json_true());
    const struct fbw_strings *lists[] = {&described->hosts, &described->partition_hosts};
    for (size_t l = 0; l < (described->sweep ? 2U : 1U); l++) {
        for (size_t i = 0; i < lists[l]->count; i++) {
            if (!json_object_get(listed, lists[l]->items[i]))
                fbw_strings_add(&run->absent, lists[l]->items[i]);
            json_object_set_new_nocheck(listed, lists[l]->items[i], json_true());
        }
    }
    json_decref(listed);
}

/* Returns how much news it holds for the saved index. */
static size_t read_run(struct fbw_index *index, struct fbw_indexed_run *run,
                       const struct fbw_index_request *request)
{
    time_t now = request->now;
    /* The description first: a run that had ended by then has all its records. */
    struct fbw_run described;
    struct fbw_record_files files = {0};
    bool readable = fbw_store_describe_run(index->store, run->id, now, &described);
    bool listed = fbw_record_files_of_run(index->store, run->id, &files);
    struct fbw_indexed_run before = *run;
    *run = (struct fbw_indexed_run){.id = before.id,
                                    .is_read = true,
                                    .is_open = !listed || can_change(&described, readable, now),
                                    .is_measuring = described.state == FBW_RUN_MEASURING,
                                    .is_sweep = described.sweep,
                                    .started_at = readable ? described.started_at : 0,
                                    .ends_at = described.finished_at ? described.finished_at
                                                                     : described.alive_until};
    keep_unchanged(index, &before, &files, run);
    make_room(index, &described, files.count);
    if (request->writer)
        fbw_record_writer_give(request->writer, &files);
    load_changed(index, &files, run);
    run->simulated =
        run->record_count > 0 ? before.simulated : fbw_record_files_simulated(&files, &described);
    size_t news = files.count + before.record_count - run->record_count;
    FBW_EACH (file, files.items, files.count)
        add_record(index, file, run);
    list_absent(index, &described, run);

    news += before.is_open != run->is_open ||
            (before.is_read && !run->is_open && before.absent.count != run->absent.count);
    /* The store's stamp watches the open runs that the saved index names. */
    if (!before.is_read && run->is_open && (described.sweep || described.hosts.count > 1))
        news += UNSAVED_NEWS_MAX;
    fbw_indexed_run_forget(&before);
    fbw_record_files_clear(&files);
    fbw_run_clear(&described);
    return news;
}

static bool holds(const char *store, const char *id, const char *name)
{
    char *path = fbw_store_run_path(store, id, name);
    bool found = access(path, F_OK) == 0;
    free(path);
    return found;
}

/* Whatever else someone has put among the runs is neither read nor pruned. */
static void leave_out_other_files(struct fbw_index *index)
{
    size_t count = index->run_count;
    index->run_count = 0;
    FBW_EACH (run, index->runs, count) {
        if (run->is_read || holds(index->store, run->id, "nodes") ||
            holds(index->store, run->id, "run.json"))
            index->runs[index->run_count++] = *run;
        else
            free(run->id);
    }
}

static void catch_up(struct fbw_index *index, const struct fbw_index_request *request)
{
    enum fbw_index_reading reading = request->reading;
    size_t gone_count = 0;
    size_t saved_size = reading == FBW_READ_ALL ? 0 : fbw_index_load(index, &gone_count);
    size_t news = gone_count > 0 ? UNSAVED_NEWS_MAX : 0;
    leave_out_other_files(index);
    for (size_t i = 0; i < index->run_count; i++) {
        struct fbw_indexed_run *run = &index->runs[i];
        if (!run->is_read || run->is_open ||
            (reading == FBW_READ_WATCHED && i + FBW_WATCHED_RUNS >= index->run_count))
            news += read_run(index, run, request);
    }
    if (news > 0 && (news >= UNSAVED_NEWS_MAX || news * BYTES_FOR_NEWS >= saved_size))
        fbw_index_save(index);
}

static void add_unstored(struct fbw_index *index, const struct fbw_fleet *unstored, time_t now)
{
    struct fbw_indexed_run *run = FBW_APPEND(index->runs, index->run_count);
    *run = (struct fbw_indexed_run){
        .id = fbw_strdup(FBW_UNSTORED_RUN), .is_open = true, .started_at = now};
    FBW_EACH (member, unstored->members, unstored->member_count) {
        const struct fbw_node *node = member->node;
        size_t place = fbw_index_enter_host(index, node->host, node->source == FBW_SIMULATED);
        *FBW_APPEND(run->records, run->record_count) =
            (struct fbw_indexed_record){.host = place,
                                        .cards = fbw_index_enter_cards(&index->hosts[place], node),
                                        .unstored = fbw_node_copy(node)};
    }
}

int fbw_index_open(const struct fbw_index_request *request, struct fbw_index **index,
                   struct fbw_error *err)
{
    const char *store = request->store;
    struct fbw_strings ids = {0};
    *index = NULL;
    if (fbw_store_list_runs(store, &ids, err) < 0) {
        fbw_strings_clear(&ids);
        return -1;
    }
    *index = fbw_alloc(1, sizeof **index);
    **index =
        (struct fbw_index){.store = fbw_strdup(store), .places = {json_object(), json_object()}};
    for (size_t i = 0; i < ids.count; i++)
        if (fbw_host_is_safe(ids.items[i]))
            FBW_APPEND((*index)->runs, (*index)->run_count)->id = fbw_strdup(ids.items[i]);
    fbw_strings_clear(&ids);
    catch_up(*index, request);
    if (request->unstored)
        add_unstored(*index, request->unstored, request->now);
    fbw_index_link(*index);
    fbw_store_read_resolutions(store, &(*index)->resolutions);
    return 0;
}
