#include "coordinator/index/timeline.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "coordinator/index/fold_cache.h"
#include "coordinator/index/steps.h"

/* A health check that reads only facts is folded again by each reader, until there are this many.
 */
enum { UNSAVED_STEPS_MAX = 16 };

bool fbw_timeline_is_own(const struct fbw_timeline *timeline, size_t step)
{
    const struct fbw_indexed_record *record = timeline->steps[step].record;
    return record && &timeline->index->hosts[record->host] == timeline->host;
}

size_t fbw_timeline_last_own(const struct fbw_timeline *timeline, size_t count)
{
    while (count != FBW_NO_STEP && count-- > 0)
        if (fbw_timeline_is_own(timeline, count))
            return count;
    return FBW_NO_STEP;
}

struct fbw_record_file *fbw_timeline_file(struct fbw_timeline *timeline, size_t step)
{
    const struct fbw_step *entry = &timeline->steps[step];
    struct fbw_record_file *file = &timeline->files[step];
    if (!file->path && entry->record->unstored) {
        *file = (struct fbw_record_file){.path = fbw_strdup(entry->id),
                                         .node = fbw_node_copy(entry->record->unstored),
                                         .usable = true};
    } else if (!file->path) {
        *file = fbw_record_file_at(fbw_step_path(timeline->index, entry));
        fbw_record_file_load(file);
        timeline->is_stale |= !entry->run->is_open && (file->checksum != entry->record->checksum ||
                                                       file->size != entry->record->size);
    }
    return file;
}

void fbw_timeline_unload(struct fbw_timeline *timeline, size_t step)
{
    fbw_record_file_clear(&timeline->files[step]);
}

static struct fbw_attempt attempt_of(struct fbw_timeline *timeline, size_t step)
{
    const struct fbw_record_file *file = fbw_timeline_file(timeline, step);
    if (file->usable)
        fbw_correct_clock(file->node, timeline->steps[step].at);
    return (struct fbw_attempt){
        .record = file->usable ? file->node : NULL,
        .damage = file->usable ? timeline->steps[step].record->duplicate : file->problem,
        .at = timeline->steps[step].at,
        .cards = fbw_timeline_is_own(timeline, step) ? NULL : &timeline->cards};
}

static void fold_step(struct fbw_timeline *timeline, size_t step, struct fbw_fold *fold)
{
    if (timeline->steps[step].resolution) {
        fbw_fold_resolve(fold, timeline->steps[step].resolution);
    } else {
        struct fbw_attempt attempt = attempt_of(timeline, step);
        fbw_fold_add(fold, &attempt);
    }
}

static struct fbw_fold *fold_listed(struct fbw_timeline *timeline, const size_t *steps,
                                    size_t count, size_t except)
{
    struct fbw_fold *fold =
        fbw_fold_create(timeline->host->name, timeline->host->simulated, timeline->policy);
    FBW_EACH (step, steps, count)
        if (*step != except)
            fold_step(timeline, *step, fold);
    return fold;
}

bool *fbw_timeline_sources(const struct fbw_timeline *timeline, size_t last)
{
    bool *marked = fbw_alloc(timeline->count, sizeof *marked);
    for (size_t step = 0; step <= last; step++) {
        uint32_t superseded_by = timeline->effects[step].superseded_by;
        marked[step] = !superseded_by || superseded_by > last;
    }
    return marked;
}

struct fbw_fold *fbw_timeline_fold(struct fbw_timeline *timeline, const bool *marked)
{
    struct fbw_fold *fold = fold_listed(timeline, NULL, 0, FBW_NO_STEP);
    for (size_t step = 0; step < timeline->count; step++)
        if (marked[step])
            fold_step(timeline, step, fold);
    return fold;
}

/* The steps that are not superseded, while the fold moves on. */
struct sources {
    size_t *steps;
    size_t count;
};

/* The fold is then always that of its sources, so a reader of the cache goes on from the same. */
static void supersede(struct fbw_timeline *timeline, size_t newest, struct sources *sources)
{
    uint64_t whole = fbw_fold_digest(timeline->fold, FBW_DIGEST_WHOLE);
    bool is_load = timeline->effects[newest].flags & FBW_HAD_LOAD;
    for (size_t i = 0; sources->steps[i] != newest; i++) {
        size_t step = sources->steps[i];
        if (timeline->steps[step].resolution ||
            (!is_load && (timeline->effects[step].flags & FBW_HAD_LOAD)))
            continue;
        struct fbw_fold *without = fold_listed(timeline, sources->steps, sources->count, step);
        if (fbw_fold_digest(without, FBW_DIGEST_WHOLE) != whole) {
            fbw_fold_destroy(without);
            continue;
        }
        fbw_fold_destroy(timeline->fold);
        timeline->fold = without;
        timeline->effects[step].superseded_by = (uint32_t)newest;
        fbw_timeline_unload(timeline, step);
        memmove(&sources->steps[i], &sources->steps[i + 1], (--sources->count - i) * sizeof step);
        i--;
    }
}

static uint32_t note_figures(struct fbw_timeline *timeline, size_t step)
{
    if (timeline->steps[step].resolution) {
        fbw_levels_resolve(&timeline->levels, timeline->steps[step].resolution);
        return FBW_ANY_CHANGE;
    }
    struct fbw_attempt attempt = attempt_of(timeline, step);
    bool is_load = attempt.record && fbw_record_has_load(timeline->policy, attempt.record);
    uint32_t moved = timeline->count == 1 ? 0
                                          : fbw_levels_add(&timeline->levels, timeline->policy,
                                                           &attempt, (uint32_t)step);
    bool has_transfers =
        attempt.record && !attempt.cards && fbw_record_has_transfers(attempt.record);
    bool is_unfinished = attempt.record && attempt.record->status == FBW_NODE_UNREACHED;
    return moved | (is_load ? FBW_HAD_LOAD : 0) | (has_transfers ? FBW_HAD_TRANSFERS : 0) |
           (is_unfinished ? FBW_UNFINISHED : 0);
}

static void advance(struct fbw_timeline *timeline, size_t step, struct sources *sources)
{
    if (!timeline->fold)
        timeline->fold = fold_listed(timeline, sources->steps, sources->count, FBW_NO_STEP);
    uint64_t steady = fbw_fold_digest(timeline->fold, FBW_DIGEST_STEADY);
    fold_step(timeline, step, timeline->fold);
    timeline->effects[step].flags = note_figures(timeline, step);
    if (step == 0 || fbw_fold_digest(timeline->fold, FBW_DIGEST_STEADY) != steady)
        timeline->effects[step].flags |= FBW_CHANGED_STATE;
    if (fbw_fold_has_suspect_traffic(timeline->fold))
        timeline->effects[step].flags |= FBW_LEFT_SUSPECT_TRAFFIC;
    *FBW_APPEND(sources->steps, sources->count) = step;
    if (step > 0)
        supersede(timeline, step, sources);
}

/* A sweep stays open for hours, but is done with a host before that host's next step. */
static size_t count_final_steps(const struct fbw_timeline *timeline)
{
    for (size_t step = 0; step < timeline->count; step++) {
        const struct fbw_indexed_run *run = timeline->steps[step].run;
        if (run && run->is_open && (!run->is_sweep || step + 1 == timeline->count))
            return step;
    }
    return timeline->count;
}

static void save_if_due(struct fbw_timeline *timeline, size_t saved, size_t count, bool is_final)
{
    bool is_due = count - saved >= UNSAVED_STEPS_MAX;
    for (size_t step = saved; step < count; step++)
        is_due |= timeline->effects[step].flags & (FBW_HAD_LOAD | FBW_HAD_TRANSFERS);
    for (size_t step = saved; step < count; step++)
        is_due &= !fbw_same_text(timeline->steps[step].id, FBW_UNSTORED_RUN);
    if (is_due && count > 1 && !timeline->is_stale)
        fbw_fold_cache_save(timeline, count, is_final);
}

static void catch_up(struct fbw_timeline *timeline)
{
    size_t final = count_final_steps(timeline), saved_final = 0;
    size_t saved = timeline->count > 1 ? fbw_fold_cache_load(timeline, &saved_final) : 0;
    struct sources sources = {0};
    for (size_t step = 0; step < saved; step++)
        if (!timeline->effects[step].superseded_by)
            *FBW_APPEND(sources.steps, sources.count) = step;
    for (size_t step = saved; step < timeline->count; step++) {
        if (step == final)
            save_if_due(timeline, saved_final, final, true);
        advance(timeline, step, &sources);
    }
    if (saved < timeline->count)
        save_if_due(timeline, final < timeline->count && final > saved ? final : saved,
                    timeline->count, final == timeline->count);
    free(sources.steps);
}

/* Gives the record that the index has just read to its step. */
static void take_loaded(struct fbw_timeline *timeline, struct fbw_record_file *loaded)
{
    for (size_t step = timeline->count; loaded->path && step-- > 0;) {
        if (!fbw_timeline_is_own(timeline, step) ||
            timeline->steps[step].record->checksum != loaded->checksum)
            continue;
        char *path = fbw_step_path(timeline->index, &timeline->steps[step]);
        if (strcmp(path, loaded->path) == 0) {
            timeline->files[step] = *loaded;
            *loaded = (struct fbw_record_file){0};
        }
        free(path);
    }
}

void fbw_timeline_open(const struct fbw_index *index, struct fbw_indexed_host *host,
                       const struct fbw_policy *policy, struct fbw_timeline *timeline)
{
    *timeline = (struct fbw_timeline){.index = index, .host = host, .policy = policy};
    timeline->count = fbw_list_steps(index, host, &timeline->cards, &timeline->steps);
    timeline->effects = fbw_alloc(timeline->count, sizeof *timeline->effects);
    timeline->files = fbw_alloc(timeline->count, sizeof *timeline->files);
    take_loaded(timeline, &host->loaded);
    catch_up(timeline);
}

void fbw_timeline_close(struct fbw_timeline *timeline)
{
    for (size_t step = 0; step < timeline->count; step++)
        if (timeline->files[step].path)
            fbw_timeline_unload(timeline, step);
    fbw_fold_destroy(timeline->fold);
    fbw_strings_clear(&timeline->cards);
    free(timeline->steps);
    free(timeline->effects);
    free(timeline->files);
    free(timeline->levels.series);
    *timeline = (struct fbw_timeline){0};
}

static struct fbw_fold *fold_between(struct fbw_timeline *timeline, size_t first, size_t last)
{
    struct fbw_fold *fold = timeline->fold;
    if (fold && first == 0 && last + 1 == timeline->count) {
        timeline->fold = NULL;
        return fold;
    }
    bool *marked = fbw_timeline_sources(timeline, last);
    memset(marked, 0, first * sizeof *marked);
    fold = fbw_timeline_fold(timeline, marked);
    free(marked);
    return fold;
}

static void add_past(const struct fbw_timeline *timeline, size_t last, struct fbw_member *member)
{
    time_t *times = fbw_alloc(timeline->count, sizeof *times);
    for (size_t step = 0; step <= last; step++) {
        times[step] = timeline->steps[step].at;
        if (!timeline->steps[step].resolution)
            continue;
        struct fbw_resolution *copy = FBW_APPEND(member->resolutions, member->resolution_count);
        *copy = fbw_resolution_copy(timeline->steps[step].resolution);
        copy->raised_again = true;
    }
    member->past.known =
        fbw_timeline_last_own(timeline, fbw_timeline_last_own(timeline, last + 1)) != FBW_NO_STEP;
    fbw_levels_recall(&timeline->levels, times, (uint32_t)last, member);
    free(times);
}

void fbw_timeline_state(struct fbw_timeline *timeline, size_t first, size_t last,
                        struct fbw_member *member)
{
    fbw_fold_finish(fold_between(timeline, first, last), member);
    add_past(timeline, last, member);
}

/* Its own copy of the step's record, or one that knows only the host. */
static struct fbw_node *take_record(struct fbw_timeline *timeline, size_t step, char **unreadable)
{
    fbw_set_text(unreadable, attempt_of(timeline, step).damage);
    struct fbw_record_file *file = &timeline->files[step];
    struct fbw_node *record = file->node;
    if (!file->usable && timeline->host->simulated)
        record->source = FBW_SIMULATED;
    fbw_date_record(record, file->usable ? timeline->steps[step].at : 0);
    file->node = NULL;
    fbw_timeline_unload(timeline, step);
    return record;
}

void fbw_timeline_record(struct fbw_timeline *timeline, size_t last, struct fbw_member *member)
{
    fbw_fold_finish(fold_between(timeline, 0, last), member);
    fbw_node_destroy(member->node);
    member->node = take_record(timeline, last, &member->unreadable);
    member->doubt_count = 0;
    add_past(timeline, last, member);
}
