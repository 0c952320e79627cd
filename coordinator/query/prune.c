#include "coordinator/query/prune.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/record_json.h"
#include "coordinator/index/fold_cache.h"
#include "coordinator/index/index_file.h"
#include "coordinator/query/needed.h"
#include "coordinator/store/store.h"
#include "coordinator/view/view.h"

enum { OPEN_FOLDERS_MAX = 16 };

static bool is_true_folder(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* STORE/runs/ID/NAME if no link lies on the way there, else NULL. */
static char *inner_folder(const char *store, const char *id, const char *name)
{
    char *run = fbw_format("%s/runs/%s", store, id), *path = fbw_format("%s/%s", run, name);
    if (!is_true_folder(run) || !is_true_folder(path))
        fbw_set_text(&path, NULL);
    free(run);
    return path;
}

static int fail_to_remove(const char *path, struct fbw_error *err)
{
    return fbw_fail(err, "cannot remove %s: %s", path, strerror(errno));
}

static int remove_item(const char *path, const struct stat *status, int kind, struct FTW *where)
{
    (void)status;
    (void)kind;
    (void)where;
    return remove(path) < 0 && errno != ENOENT ? -1 : 0;
}

/* Hidden first and emptied later, so that no reader meets half a run. */
static int hide_run(const char *store, const char *id, struct fbw_error *err)
{
    char *path = fbw_format("%s/runs/%s", store, id);
    char *hidden = fbw_format("%s/runs/.%s.pruned", store, id);
    int status = rename(path, hidden) == 0 || errno == ENOENT ? 0 : fail_to_remove(path, err);
    free(hidden);
    free(path);
    return status;
}

static int is_hidden_run(const struct dirent *item)
{
    return fnmatch(".*.pruned", item->d_name, 0) == 0;
}

/* Also those that an interrupted prune left. */
static int remove_hidden_runs(const char *runs, struct fbw_error *err)
{
    struct dirent **items;
    int count = scandir(runs, &items, is_hidden_run, NULL), status = 0;
    if (count < 0)
        return fail_to_remove(runs, err);
    for (int i = 0; i < count; i++) {
        char *path = fbw_format("%s/%s", runs, items[i]->d_name);
        if (nftw(path, remove_item, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS) != 0 && errno != ENOENT)
            status = fail_to_remove(path, err);
        free(path);
        free(items[i]);
    }
    free(items);
    return status;
}

/* Removes FOLDER/HOST + suffix for each retired host, and counts those that were there. */
static int remove_of_hosts(char *folder, const char *suffix, const struct fbw_pruning *pruning,
                           size_t *count, struct fbw_error *err)
{
    int status = 0;
    for (size_t i = 0; folder && status == 0 && i < pruning->retire.count; i++) {
        char *path = fbw_format("%s/%s%s", folder, pruning->retire.items[i], suffix);
        struct stat found;
        if (lstat(path, &found) == 0) {
            ++*count;
            status = pruning->dry_run || remove(path) == 0 ? 0 : fail_to_remove(path, err);
        }
        free(path);
    }
    free(folder);
    return status;
}

static bool strike_off(json_t *hosts, const json_t *retired)
{
    size_t before = json_array_size(hosts);
    for (size_t i = before; i-- > 0;) {
        const char *host = json_string_value(json_array_get(hosts, i));
        if (host && json_object_get(retired, host))
            json_array_remove(hosts, i);
    }
    return json_array_size(hosts) < before;
}

/* Else the host would come back as one that was never measured. */
static int stop_expecting(const char *store, const char *id, const json_t *retired,
                          struct fbw_error *err)
{
    char *folder = inner_folder(store, id, "."), *path = fbw_store_run_path(store, id, "run.json");
    json_t *run = NULL;
    int status = 0;
    if (folder && fbw_json_load(path, FBW_RECORD_BYTES_MAX, &run, err) == 0) {
        bool expected = strike_off(json_object_get(run, "hosts"), retired);
        if (strike_off(json_object_get(run, "partition_hosts"), retired) || expected)
            status = fbw_json_save(path, json_incref(run), err);
    }
    json_decref(run);
    free(path);
    free(folder);
    return status;
}

static int retire_from_run(const struct fbw_index *index, const struct fbw_indexed_run *run,
                           const json_t *retired, struct fbw_pruning *pruning,
                           struct fbw_error *err)
{
    size_t marks = 0;
    if ((!pruning->dry_run && stop_expecting(index->store, run->id, retired, err) < 0) ||
        remove_of_hosts(inner_folder(index->store, run->id, "nodes"), ".json", pruning,
                        &pruning->retired_records, err) < 0 ||
        remove_of_hosts(inner_folder(index->store, run->id, "done"), "", pruning, &marks, err) < 0)
        return -1;
    return 0;
}

static int check_not_awaited(const struct fbw_index *index, const json_t *retired, time_t now,
                             struct fbw_error *err)
{
    int status = 0;
    for (size_t i = 0; status == 0 && i < index->run_count; i++) {
        struct fbw_run run = {0};
        if (index->runs[i].is_open)
            fbw_store_describe_run(index->store, index->runs[i].id, now, &run);
        if (run.sweep)
            fbw_strings_extend(&run.hosts, &run.partition_hosts);
        for (size_t h = 0; status == 0 && run.state == FBW_RUN_MEASURING && h < run.hosts.count;
             h++)
            if (json_object_get(retired, run.hosts.items[h]))
                status = fbw_fail(err, "run %s is still measuring and expects %s; retire it later",
                                  run.id, run.hosts.items[h]);
        fbw_run_clear(&run);
    }
    return status;
}

static int list_retired(const struct fbw_index *index, const struct fbw_strings *hosts,
                        json_t *retired, struct fbw_error *err)
{
    for (size_t i = 0; i < hosts->count; i++) {
        if (!fbw_index_shows(index, fbw_index_find_host(index, hosts->items[i], false)) &&
            !fbw_index_shows(index, fbw_index_find_host(index, hosts->items[i], true)))
            return fbw_fail(err, "%s has no host %s to retire", index->store, hosts->items[i]);
        json_object_set_new(retired, hosts->items[i], json_true());
    }
    return 0;
}

static const char *retired_witness(const struct fbw_index *index, const json_t *retired,
                                   const char *uuid, time_t at)
{
    const struct fbw_indexed_card *cards;
    size_t count = fbw_index_find_card(index, uuid, &cards);
    FBW_EACH (card, cards, count)
        if (json_object_get(retired, card->host->name) && card->last->at >= at)
            return card->host->name;
    return NULL;
}

/* Wrong data follows a card, so its record must not go while the card serves in another host. */
static int check_no_incident_is_lost(const struct fbw_view *view, const json_t *retired,
                                     struct fbw_error *err)
{
    FBW_EACH (judged, view->report.nodes, view->report.node_count) {
        const struct fbw_node *node = judged->member->node;
        FBW_EACH (gpu, node->gpus, json_object_get(retired, node->host) ? 0 : node->gpu_count) {
            const char *host =
                gpu->uuid && fbw_has_wrong_data(&gpu->results)
                    ? retired_witness(view->index, retired, gpu->uuid, gpu->results.mismatches_at)
                    : NULL;
            if (host)
                return fbw_fail(err,
                                "%s holds the record of wrong data from a card that is now %s:%d; "
                                "replace the card or resolve its data_corruption first",
                                host, node->host, gpu->index);
        }
    }
    return 0;
}

/* A run ends first, then writes its report with the page last, and then sets `latest`. One that
 * has not come that far within the limit was killed. A sweep writes no report. */
static bool is_writing_report(const char *store, const struct fbw_run *run, time_t now)
{
    enum { WRITING_LIMIT_S = 3600 };
    if (run->sweep || now - run->finished_at > WRITING_LIMIT_S)
        return false;
    char *page_path = fbw_store_run_path(store, run->id, "report.html");
    char *link_path = fbw_format("%s/latest", store);
    struct stat page, link;
    bool is_filed = stat(page_path, &page) == 0 && lstat(link_path, &link) == 0 &&
                    link.st_mtime >= page.st_mtime;
    free(link_path);
    free(page_path);
    return !is_filed;
}

static void choose_runs(const struct fbw_view *view, const json_t *retired, time_t now,
                        struct fbw_pruning *pruning)
{
    const struct fbw_index *index = view->index;
    bool *is_old = fbw_alloc(index->run_count, sizeof *is_old);
    bool *kept = fbw_alloc(index->run_count, sizeof *kept);
    const struct fbw_indexed_run *latest = fbw_index_find_run(index, "latest");
    for (size_t i = 0; i < index->run_count; i++) {
        struct fbw_run run;
        fbw_store_describe_run(index->store, index->runs[i].id, now, &run);
        time_t end = run.finished_at ? run.finished_at : run.alive_until;
        is_old[i] = (end ? end : run.started_at) < pruning->before &&
                    run.state != FBW_RUN_MEASURING && !is_writing_report(index->store, &run, now);
        kept[i] = !is_old[i] || &index->runs[i] == latest;
        fbw_run_clear(&run);
    }
    fbw_keep_needed_runs(view, retired, kept);
    for (size_t i = 0; i < index->run_count; i++)
        if (is_old[i])
            fbw_strings_add(kept[i] ? &pruning->kept : &pruning->dropped, index->runs[i].id);
    free(kept);
    free(is_old);
}

/* The index notices by itself that a run is gone, but not that an old run has lost a record. */
static void remove_cache(const char *store, bool with_index)
{
    char *folder = fbw_format("%s/" FBW_FOLD_CACHE_FOLDER, store);
    nftw(folder, remove_item, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS);
    if (with_index)
        fbw_index_remove(store);
    free(folder);
}

static int carry_out(const struct fbw_index *index, const json_t *retired,
                     struct fbw_pruning *pruning, struct fbw_error *err)
{
    for (size_t i = 0; pruning->retire.count > 0 && i < index->run_count; i++)
        if (retire_from_run(index, &index->runs[i], retired, pruning, err) < 0)
            return -1;
    if (pruning->dry_run)
        return 0;
    for (size_t i = 0; i < pruning->dropped.count; i++)
        if (hide_run(index->store, pruning->dropped.items[i], err) < 0)
            return -1;
    char *runs = fbw_format("%s/runs", index->store);
    int status = remove_hidden_runs(runs, err);
    if (pruning->retire.count > 0 || pruning->dropped.count > 0)
        remove_cache(index->store, pruning->retire.count > 0);
    if (pruning->retire.count > 0)
        utimensat(AT_FDCWD, runs, NULL, 0); /* For fbw_store_stamp. */
    free(runs);
    return status;
}

static int check_store(const char *store, struct fbw_error *err)
{
    char *runs = fbw_format("%s/runs", store);
    int status = 0;
    if (access(runs, F_OK) < 0)
        status = fbw_fail(err, "%s is not a store: it has no runs folder", store);
    else if (!is_true_folder(runs))
        status = fbw_fail(err, "%s is a link or a file; prune the store that holds the runs", runs);
    free(runs);
    return status;
}

int fbw_prune(const char *store, const struct fbw_policy *policy, time_t now,
              struct fbw_pruning *pruning, struct fbw_error *err)
{
    /* The whole view, since only reading the records shows that the index is not stale. */
    struct fbw_view *view;
    if (check_store(store, err) < 0 || fbw_view_fleet(store, policy, now, &view, err) < 0)
        return -1;
    json_t *retired = json_object();
    int status = -1;
    pruning->run_count = view->index->run_count;
    if (list_retired(view->index, &pruning->retire, retired, err) == 0 &&
        check_not_awaited(view->index, retired, now, err) == 0 &&
        check_no_incident_is_lost(view, retired, err) == 0) {
        if (pruning->before)
            choose_runs(view, retired, now, pruning);
        status = carry_out(view->index, retired, pruning, err) < 0 ? FBW_PRUNE_UNWRITABLE : 0;
    }
    json_decref(retired);
    fbw_view_destroy(view);
    /* Folding what is left fills the cache again, so that no epilog has to. */
    struct fbw_error ignored;
    if (status == 0 && !pruning->dry_run && pruning->dropped.count + pruning->retire.count > 0 &&
        fbw_view_fleet(store, policy, now, &view, &ignored) == 0)
        fbw_view_destroy(view);
    return status;
}

void fbw_pruning_clear(struct fbw_pruning *pruning)
{
    fbw_strings_clear(&pruning->retire);
    fbw_strings_clear(&pruning->dropped);
    fbw_strings_clear(&pruning->kept);
}
