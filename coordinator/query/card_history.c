/* A card's past comes from the records themselves; the index tells in which hosts to look. */
#include "coordinator/query/card_history.h"

#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/history/assemble.h"
#include "coordinator/history/catch_up.h"
#include "coordinator/history/trail.h"
#include "coordinator/query/component.h"

struct appearance {
    struct fbw_moment when;
    json_t *json;
};

struct search {
    const char *store;
    const struct fbw_index *index;
    const char *uuid;
    struct appearance *found;
    size_t found_count;
    char *model;
};

static json_t *codes_to_json(const struct fbw_trail *trail, const char *uuid,
                             struct fbw_moment when)
{
    json_t *codes = json_array();
    for (size_t i = 0; i < trail->episode_count; i++)
        if (fbw_same_text(trail->episodes[i].uuid, uuid) &&
            fbw_episode_stood_after(&trail->episodes[i], when))
            json_array_append_new(codes, json_string(fbw_code_names[trail->episodes[i].code]));
    return codes;
}

/* A busy card's figures would show as a dip in its trend. */
static json_t *figures_to_json(const struct fbw_policy *policy, const struct fbw_node *node,
                               const struct fbw_gpu *gpu)
{
    json_t *figures = json_object();
    bool usable = !fbw_policy_gpu_was_busy(policy, &gpu->facts) &&
                  !fbw_policy_gpu_is_implausible(policy, gpu);
    for (enum fbw_test test = 0; usable && test < FBW_TEST_COUNT; test++) {
        if (!fbw_tests[test].headline)
            continue;
        const struct fbw_link *pair = fbw_median_pair(node, gpu->index, test);
        fbw_json_put(figures, fbw_tests[test].name,
                     fbw_json_number(fbw_figure(pair ? &pair->results : &gpu->results, test)));
    }
    return figures;
}

static json_t *appearance_to_json(const struct fbw_index *index, const struct fbw_node *node,
                                  const struct fbw_gpu *gpu, const struct fbw_trail *trail,
                                  struct fbw_moment when)
{
    json_t *object = json_pack("{ss}", "run", when.run);
    fbw_json_put(object, "measured_at", fbw_json_time(node->measured_at));
    fbw_json_put(object, "suite", json_string(fbw_suite_names[node->suite]));
    struct fbw_run run;
    fbw_describe_run(index->store, when.run, when.at, &run);
    fbw_json_put(object, "tests", run.tests.count ? fbw_json_strings(&run.tests) : NULL);
    fbw_run_clear(&run);
    fbw_json_put(object, "source", json_string(fbw_source_names[node->source]));
    fbw_json_put(object, "host", fbw_json_text(node->host));
    fbw_json_put(object, "index", json_integer(gpu->index));
    fbw_json_put(object, "pci_bus_id", fbw_json_text(gpu->pci_bus_id));
    fbw_json_put(object, "driver_version", fbw_fact_to_json(&node->facts, FBW_FACT_DRIVER_VERSION));
    fbw_json_put(object, "findings", codes_to_json(trail, gpu->uuid, when));
    fbw_json_put(object, "figures", figures_to_json(index->policy, node, gpu));
    return object;
}

/* The place after the last run that had started by then. Runs overlap, a sweep by hours. */
static size_t end_of_search(const struct search *search, struct fbw_moment last)
{
    const struct fbw_index *index = search->index;
    size_t end = (size_t)(fbw_index_find_run(index, last.run) - index->runs) + 1;
    for (bool started = true; started && end < index->run_count; end += started) {
        struct fbw_run run;
        fbw_describe_run(search->store, index->runs[end].id, last.at, &run);
        started = run.started_at <= last.at;
        fbw_run_clear(&run);
    }
    return end;
}

/* Goes back from when the host last listed the card, opening a bounded number of records. */
static void search_host(struct search *search, const struct fbw_entry *entry)
{
    const struct fbw_index *index = search->index;
    const struct fbw_moment last = fbw_entry_card(entry, search->uuid)->last;
    struct fbw_trail trail;
    fbw_trail_read(index, entry, &trail);
    for (size_t at = end_of_search(search, last), opened = 0;
         at-- > 0 && opened < FBW_CARD_HISTORY_MAX;) {
        struct fbw_record_file file = fbw_record_file_at(fbw_format(
            "%s/runs/%s/nodes/%s", search->store, index->runs[at].id, entry->records->file));
        if (file.size >= 0)
            fbw_record_file_load(&file);
        struct fbw_moment when = {file.usable ? file.node->measured_at : 0, index->runs[at].id};
        const struct fbw_gpu *gpu =
            file.usable ? fbw_node_gpu_by_uuid(file.node, search->uuid) : NULL;
        opened += file.usable;
        if (gpu && (file.node->source == FBW_SIMULATED) == entry->simulated) {
            *FBW_APPEND(search->found, search->found_count) =
                (struct appearance){when, appearance_to_json(index, file.node, gpu, &trail, when)};
            if (!search->model)
                search->model = fbw_strdup(gpu->model);
        }
        fbw_record_file_clear(&file);
    }
    fbw_trail_clear(&trail);
}

static int compare_appearances(const void *left, const void *right)
{
    const struct appearance *a = left, *b = right;
    return fbw_is_before(b->when, a->when) - fbw_is_before(a->when, b->when);
}

const struct fbw_entry *fbw_card_home(const struct fbw_index *index, const char *uuid)
{
    const struct fbw_entry *real = fbw_index_last_holder(index, uuid, false);
    return real ? real : fbw_index_last_holder(index, uuid, true);
}

json_t *fbw_card_history(const struct fbw_view *view, const char *uuid)
{
    const struct fbw_entry *home = view->index ? fbw_card_home(view->index, uuid) : NULL;
    if (!home)
        return NULL;
    struct search search = {.store = view->index->store, .index = view->index, .uuid = uuid};
    struct fbw_other_hosts hosts = {.items = {home}, .count = 1};
    fbw_index_add_holders(search.index, home, uuid, &hosts);
    for (size_t i = 0; i < hosts.count; i++)
        if (hosts.items[i]->record_count > 0)
            search_host(&search, hosts.items[i]);
    fbw_sort(search.found, search.found_count, sizeof *search.found, compare_appearances);

    json_t *history = json_array();
    for (size_t i = 0; i < search.found_count; i++) {
        if (i + FBW_CARD_HISTORY_MAX >= search.found_count)
            json_array_append(history, search.found[i].json);
        json_decref(search.found[i].json);
    }
    json_t *object = json_pack("{ss}", "uuid", uuid);
    fbw_json_put(object, "model", fbw_json_text(search.model));
    fbw_json_put(object, "serial", fbw_json_text(fbw_entry_card(home, uuid)->serial));
    fbw_json_put(object, "history", history);
    free(search.found);
    free(search.model);
    return object;
}

struct fbw_node *fbw_card_put_back(const struct fbw_view *view, const struct fbw_node *host,
                                   const char *uuid)
{
    const struct fbw_entry *home = fbw_card_home(view->index, uuid);
    struct fbw_node *node = fbw_node_copy(host);
    struct fbw_stack stack;
    fbw_stack_load(view->index, home, FBW_FOR_DEPARTED, NULL, NULL, &stack);
    const struct fbw_gpu *last = NULL;
    for (size_t i = 0; !last && i < stack.layers.count; i++)
        last = fbw_node_gpu_by_uuid(stack.layers.items[i].node, uuid);
    int spare = last ? last->index : 0;
    while (fbw_node_gpu(node, spare))
        spare++;
    struct fbw_gpu *card = fbw_node_add_gpu(node, spare);
    card->uuid = fbw_strdup(uuid);
    card->pci_bus_id = last ? fbw_strdup(last->pci_bus_id) : NULL;
    if (last)
        fbw_merge_card(&stack.layers, FBW_FOR_DEPARTED, card);
    fbw_stack_clear(&stack);
    return node;
}
