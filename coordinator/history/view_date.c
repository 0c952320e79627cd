/* The fleet at a date: of each host, the nearest record that measured something. */
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/history/catch_up.h"
#include "coordinator/history/parallel.h"
#include "coordinator/history/view.h"

struct search {
    const struct fbw_index *index;
    time_t when;
    enum fbw_side side;
    const char *run;
    time_t horizon;          /* The run holds nothing nearer to the date than this. */
    struct fbw_node **found; /* For each entry. */
};

/* Whether `a` is nearer to the date than `b`, given that both are on the side sought. */
static bool is_nearer(const struct search *search, time_t a, time_t b)
{
    return search->side == FBW_BEFORE ? a > b : a < b;
}

static void search_one(void *context, size_t at)
{
    const struct search *search = context;
    const struct fbw_entry *entry = &search->index->entries[at];
    struct fbw_node **found = &search->found[at];
    if (entry->record_count == 0 || !fbw_entry_is_shown(search->index, entry) ||
        (*found && !is_nearer(search, search->horizon, (*found)->measured_at)))
        return;
    struct fbw_record_file file = fbw_record_file_at(
        fbw_format("%s/runs/%s/nodes/%s", search->index->store, search->run, entry->records->file));
    if (file.size >= 0)
        fbw_record_file_load(&file);
    if (file.usable && (file.node->source == FBW_SIMULATED) == entry->simulated &&
        (file.node->measured_at < search->when) == (search->side == FBW_BEFORE) &&
        fbw_record_measured(search->index->policy, file.node) &&
        (!*found || is_nearer(search, file.node->measured_at, (*found)->measured_at))) {
        fbw_node_destroy(*found);
        *found = file.node;
        file.node = NULL;
    }
    fbw_record_file_clear(&file);
}

/* Runs overlap, a sweep by hours, so the first record found need not be the nearest. */
static void search_runs(struct search *search, time_t now)
{
    const struct fbw_index *index = search->index;
    for (size_t step = 0; step < index->run_count; step++) {
        struct fbw_run run;
        search->run =
            index->runs[search->side == FBW_BEFORE ? index->run_count - 1 - step : step].id;
        bool described = fbw_describe_run(index->store, search->run, now, &run);
        time_t start = described ? run.started_at : 0;
        time_t end = run.finished_at ? run.finished_at : run.alive_until ? run.alive_until : now;
        search->horizon = search->side == FBW_BEFORE ? end : start;
        if (search->side == FBW_BEFORE ? start < search->when : end >= search->when)
            fbw_for_each(index->entry_count, search_one, search);
        fbw_run_clear(&run);
    }
}

int fbw_view_date(const char *store, time_t when, enum fbw_side side,
                  const struct fbw_policy *policy, time_t now, struct fbw_view **view,
                  struct fbw_error *err)
{
    struct fbw_index *index;
    *view = NULL;
    if (fbw_index_open(store, policy, &index, err) < 0)
        return -1;
    fbw_catch_up(index, NULL, now);
    fbw_index_drop_nodes(index);
    struct search search = {.index = index,
                            .when = when,
                            .side = side,
                            .found = fbw_alloc(index->entry_count, sizeof(struct fbw_node *))};
    search_runs(&search, now);

    *view = fbw_alloc(1, sizeof **view);
    **view = (struct fbw_view){.fleet.now = when, .index = index};
    for (size_t i = 0; i < index->entry_count; i++)
        if (search.found[i])
            fbw_fleet_add(&(*view)->fleet, search.found[i]);
    free(search.found);
    fbw_view_judge(*view, policy);
    if ((*view)->fleet.member_count > 0)
        return 0;
    fbw_view_destroy(*view);
    *view = NULL;
    return fbw_fail(err, "%s has no measurement %s %s", store,
                    side == FBW_BEFORE ? "before" : "since", fbw_format_time(when).text);
}
