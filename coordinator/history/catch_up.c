#include "coordinator/history/catch_up.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "common/memory.h"
#include "coordinator/history/view.h"
#include "coordinator/store/store.h"

enum {
    /* A heartbeat can seem to have stopped because a clock is wrong or a file server stalled. */
    REVIVAL_S = 3600,
    BIRTH_S = 300, /* A run's folder is made before its run.json. */
    /* Each of a sweep's thousands of jobs need not rewrite the index for its one record. */
    HOSTS_AN_UNSAVED_RECORD = 64,
};

bool fbw_describe_run(const char *store, const char *id, time_t now, struct fbw_run *run)
{
    struct fbw_error err;
    if (fbw_store_read_run(store, id, now, run, &err) == 0)
        return true;
    struct stat status;
    char *folder = fbw_store_run_path(store, id, "");
    *run = (struct fbw_run){.id = fbw_strdup(id),
                            .state = FBW_RUN_INCOMPLETE,
                            .reason = fbw_strdup(err.text),
                            .suite = FBW_STANDARD,
                            .started_at = stat(folder, &status) == 0 ? status.st_mtime : 0};
    free(folder);
    return false;
}

char *fbw_why_unreached(const struct fbw_run *run)
{
    if (run->state == FBW_RUN_MEASURING)
        return fbw_format("run %s is still waiting for it", run->id);
    if (run->reason)
        return fbw_format("run %s ended without it: %s", run->id, run->reason);
    return fbw_format("run %s has no record of it", run->id);
}

static bool can_change(const struct fbw_run *run, bool readable, time_t now)
{
    if (!readable)
        return now < run->started_at + BIRTH_S;
    return run->state == FBW_RUN_MEASURING ||
           (run->state == FBW_RUN_INCOMPLETE && !run->finished_at &&
            now < run->alive_until + REVIVAL_S);
}

/* Names and sizes, unlike times, survive a copy of the store and look alike from every host. */
static unsigned long mark_of(const struct fbw_record_files *files)
{
    unsigned long mark = 0;
    for (size_t i = 0; i < files->count; i++) {
        const char *name = fbw_record_file_name(&files->items[i]);
        mark = crc32_z(mark + (unsigned long)files->items[i].size, (const unsigned char *)name,
                       strlen(name));
    }
    return mark;
}

unsigned long fbw_run_mark(const char *store, const char *id)
{
    struct fbw_record_files files = {0};
    fbw_record_files_of_run(store, id, &files);
    unsigned long mark = mark_of(&files);
    fbw_record_files_clear(&files);
    return mark;
}

static bool has_changed(const struct fbw_index *index, const struct fbw_indexed_run *run)
{
    return run->coverage == FBW_SETTLED && fbw_run_mark(index->store, run->id) != run->mark;
}

/* Leaves the files that are new, or have been replaced, since the open run was last taken in. */
static void leave_changed(struct fbw_indexed_run *run, struct fbw_record_files *files)
{
    if (!run->sizes)
        run->sizes = json_object();
    size_t kept = 0;
    for (size_t i = 0; i < files->count; i++) {
        struct fbw_record_file *file = &files->items[i];
        const json_t *size = json_object_get(run->sizes, fbw_record_file_name(file));
        if (size && json_integer_value(size) == file->size) {
            fbw_record_file_clear(file);
        } else {
            json_object_set_new(run->sizes, fbw_record_file_name(file), json_integer(file->size));
            files->items[kept++] = *file;
        }
    }
    files->count = kept;
}

static bool take_in_run(struct fbw_index *index, struct fbw_indexed_run *indexed, time_t now)
{
    /* The description first: a run that had ended by then has all its records. */
    struct fbw_run run;
    bool readable = fbw_describe_run(index->store, indexed->id, now, &run);
    struct fbw_record_files files = {0};
    bool listed = fbw_record_files_of_run(index->store, indexed->id, &files);

    index->unsaved_count += indexed->coverage == FBW_NOT_TAKEN_IN;
    indexed->coverage = !listed || can_change(&run, readable, now) ? FBW_OPEN : FBW_SETTLED;
    if (indexed->coverage == FBW_OPEN) {
        leave_changed(indexed, &files);
        index->unsaved_count += files.count;
    } else {
        indexed->mark = mark_of(&files);
        index->settled_more = true;
    }

    bool sound = fbw_take_in(index, &run, &files);
    fbw_run_clear(&run);
    return sound;
}

/* Stops early if the index turns out to be stale, unless it must go through. */
static bool take_in_runs(struct fbw_index *index, const char *except, bool go_through, time_t now)
{
    FBW_EACH (run, index->runs, index->run_count)
        if (run->coverage != FBW_SETTLED && !fbw_same_text(run->id, except) &&
            !take_in_run(index, run, now) && !go_through)
            return false;
    return true;
}

static void refresh(struct fbw_index *index, const char *except, time_t now)
{
    bool sound = true;
    for (size_t age = 1; sound && age <= FBW_WATCHED_RUNS && age <= index->run_count; age++)
        sound = !has_changed(index, &index->runs[index->run_count - age]);
    if (sound && take_in_runs(index, except, false, now))
        return;
    fbw_index_forget(index);
    take_in_runs(index, except, true, now);
}

void fbw_catch_up(struct fbw_index *index, const char *except, time_t now)
{
    struct fbw_error ignored;
    refresh(index, except, now);
    if (index->settled_more)
        fbw_index_save(index, &ignored);
    index->settled_more = false;
}

int fbw_index_run(const char *store, const char *id, const struct fbw_policy *policy, time_t now,
                  struct fbw_error *err)
{
    struct fbw_index *index;
    if (fbw_index_open(store, policy, &index, err) < 0)
        return -1;
    const struct fbw_indexed_run *run = fbw_index_find_run(index, id);
    int status = run ? 0 : fbw_fail(err, "%s has no run '%.60s'", store, id);
    if (run) {
        bool was_unknown = run->coverage == FBW_NOT_TAKEN_IN;
        if (has_changed(index, run))
            fbw_index_forget(index);
        refresh(index, NULL, now);
        if (was_unknown || index->settled_more ||
            index->unsaved_count * HOSTS_AN_UNSAVED_RECORD >= index->entry_count)
            status = fbw_index_save(index, err);
    }
    fbw_index_destroy(index);
    return status;
}
