#include "coordinator/query/diff_sides.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/hostlist.h"
#include "common/memory.h"
#include "coordinator/store/store.h"

static bool parse_age(const char *text, time_t now, time_t *when)
{
    double age_s = 0;
    struct fbw_error ignored;
    if (!fbw_same_text(text, "now") && fbw_parse_age(text, &age_s, &ignored) < 0)
        return false;
    *when = (time_t)fmax((double)now - age_s, 1);
    return true;
}

int fbw_diff_parse_time(const char *text, time_t now, time_t *when, struct fbw_error *err)
{
    if (parse_age(text, now, when) || fbw_parse_time(text, when, err) == 0)
        return 0;
    return fbw_fail(err, "'%.60s' is neither a date like 2026-12-25T10:00Z nor an age like 7d",
                    text);
}

static bool is_path(const struct fbw_diff_request *request, const char *name)
{
    return request->takes_paths && access(name, F_OK) == 0;
}

static int open_side(const struct fbw_diff_request *request, const char *name,
                     struct fbw_view **view, struct fbw_error *err)
{
    time_t when, now = request->now;
    if (is_path(request, name)) {
        char *path = (char *)name;
        return fbw_view_paths(&(struct fbw_strings){&path, 1}, request->policy, now, view, err);
    }
    if (fbw_diff_parse_time(name, now, &when, err) < 0) {
        if (fbw_view_run(request->store, name, request->policy, now, view, err) == 0)
            return 0;
        return fbw_fail_in(err, "a side is a run, a date like 2026-12-25 or an age like 7d");
    }
    if (when >= now)
        return fbw_view_fleet(request->store, request->policy, now, view, err);
    return fbw_view_date(request->store, when, FBW_BEFORE, request->policy, now, view, err);
}

static bool holds_a_host(const struct fbw_diff_request *request, const char *id)
{
    bool found = request->hosts.count == 0;
    for (size_t i = 0; !found && i < request->hosts.count; i++) {
        char *name = fbw_format("nodes/%s.json", request->hosts.items[i]);
        char *path = fbw_store_run_path(request->store, id, name);
        found = access(path, F_OK) == 0;
        free(path);
        free(name);
    }
    return found;
}

static bool is_passed_over(const char *store, const char *id)
{
    struct fbw_run run;
    struct fbw_error ignored;
    bool passed_over = fbw_store_read_run(store, id, time(NULL), &run, &ignored) == 0 &&
                       (run.hook || (run.state == FBW_RUN_MEASURING && !run.sweep));
    fbw_run_clear(&run);
    return passed_over;
}

/* Appends the newest `count` runs that hold one of the hosts, but no hook's and none under way. */
static int list_newest_runs(const struct fbw_diff_request *request, size_t count,
                            struct fbw_strings *newest, struct fbw_error *err)
{
    struct fbw_strings ids = {0};
    int status = count ? fbw_store_list_runs(request->store, &ids, err) : 0;
    for (size_t at = ids.count; newest->count < count && at-- > 0;)
        if (holds_a_host(request, ids.items[at]) && !is_passed_over(request->store, ids.items[at]))
            fbw_strings_add(newest, ids.items[at]);
    fbw_strings_clear(&ids);
    if (status == 0 && newest->count < count)
        return fbw_fail(err, "too few runs to compare: the store has %s%s",
                        fbw_count(newest->count, "run").text,
                        request->hosts.count ? " of these hosts" : "");
    return status;
}

static int open_around(const struct fbw_diff_request *request, enum fbw_side side,
                       struct fbw_view **view, struct fbw_error *err)
{
    return fbw_view_date(request->store, request->around, side, request->policy, request->now, view,
                         err);
}

int fbw_diff_open_sides(const struct fbw_diff_request *request, struct fbw_view **before,
                        struct fbw_view **after, struct fbw_error *err)
{
    *before = *after = NULL;
    if (request->around)
        return open_around(request, FBW_BEFORE, before, err) < 0
                   ? -1
                   : open_around(request, FBW_AFTER, after, err);

    const char *first = request->before, *second = request->after;
    time_t ignored;
    if (first && !second && !is_path(request, first) && parse_age(first, request->now, &ignored))
        second = "now";
    struct fbw_strings newest = {0};
    int status = list_newest_runs(request, !first ? 2 : !second ? 1 : 0, &newest, err);
    if (status == 0)
        status = open_side(request, first ? first : newest.items[1], before, err);
    if (status == 0)
        status = open_side(request, second ? second : newest.items[0], after, err);
    fbw_strings_clear(&newest);
    return status;
}
