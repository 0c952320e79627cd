/* A card's past comes from the records themselves; the index tells in which to look. */
#include "coordinator/query/card_history.h"

#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/index/timeline.h"
#include "coordinator/query/component.h"
#include "coordinator/store/store.h"

struct appearance {
    struct fbw_step step;
    json_t *json;
};

struct search {
    const struct fbw_view *view;
    const char *uuid;
    struct appearance *found;
    size_t found_count;
    char *model;
};

static struct fbw_past_view view_at(const struct fbw_view *view, struct fbw_timeline *timeline,
                                    size_t step)
{
    struct fbw_past_view past = fbw_past_view_of(1);
    fbw_timeline_state(timeline, 0, step, past.fleet.members);
    fbw_past_view_judge(&past, view, NULL);
    return past;
}

static json_t *codes_to_json(const struct search *search, struct fbw_timeline *timeline,
                             size_t step)
{
    struct fbw_past_view past = view_at(search->view, timeline, step);
    const struct fbw_node_report *judged = fbw_past_view_node(&past, 0);
    const struct fbw_gpu *gpu = fbw_node_gpu_by_uuid(judged->member->node, search->uuid);
    json_t *codes = json_array();
    for (size_t i = 0; gpu && i < judged->finding_count; i++)
        if (judged->findings[i]->code != FBW_CODE_STALE &&
            fbw_finding_names_gpu(judged->findings[i], gpu->index))
            json_array_append_new(codes, json_string(fbw_code_names[judged->findings[i]->code]));
    fbw_past_view_clear(&past);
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

static json_t *appearance_to_json(const struct fbw_view *view, const struct fbw_node *node,
                                  const struct fbw_gpu *gpu, const struct fbw_step *step)
{
    json_t *object = json_pack("{ss}", "run", step->id);
    fbw_json_put(object, "measured_at", fbw_json_time(step->at));
    fbw_json_put(object, "suite", json_string(fbw_suite_names[node->suite]));
    struct fbw_run run;
    fbw_store_describe_run(view->index->store, step->id, step->at, &run);
    fbw_json_put(object, "tests", run.tests.count ? fbw_json_strings(&run.tests) : NULL);
    fbw_run_clear(&run);
    fbw_json_put(object, "source", json_string(fbw_source_names[node->source]));
    fbw_json_put(object, "host", fbw_json_text(node->host));
    fbw_json_put(object, "index", json_integer(gpu->index));
    fbw_json_put(object, "pci_bus_id", fbw_json_text(gpu->pci_bus_id));
    fbw_json_put(object, "driver_version", fbw_fact_to_json(&node->facts, FBW_FACT_DRIVER_VERSION));
    fbw_json_put(object, "figures", figures_to_json(view->policy, node, gpu));
    return object;
}

static bool lists_card(const struct fbw_timeline *timeline, size_t step, const char *uuid)
{
    return fbw_timeline_is_own(timeline, step) &&
           fbw_strings_contain(&fbw_step_cards(timeline->index, &timeline->steps[step])->uuids,
                               uuid);
}

static void open_timeline(const struct fbw_view *view, const struct fbw_indexed_card *card,
                          struct fbw_timeline *timeline)
{
    fbw_timeline_open(view->index, &view->index->hosts[card->host - view->index->hosts],
                      view->policy, timeline);
}

/* Going back, the findings are those of the step after, unless that one changed something. */
static void search_host(struct search *search, const struct fbw_indexed_card *card)
{
    struct fbw_timeline timeline;
    json_t *codes = NULL;
    open_timeline(search->view, card, &timeline);
    for (size_t step = timeline.count, count = 0; step-- > 0 && count < FBW_CARD_HISTORY_MAX;) {
        const struct fbw_record_file *file =
            lists_card(&timeline, step, search->uuid) ? fbw_timeline_file(&timeline, step) : NULL;
        const struct fbw_gpu *gpu = file ? fbw_node_gpu_by_uuid(file->node, search->uuid) : NULL;
        if (gpu) {
            json_t *json = appearance_to_json(search->view, file->node, gpu, &timeline.steps[step]);
            search->model = search->model ? search->model : fbw_strdup(gpu->model);
            codes = codes ? codes : codes_to_json(search, &timeline, step);
            json_object_set(json, "findings", codes);
            *FBW_APPEND(search->found, search->found_count) =
                (struct appearance){timeline.steps[step], json};
            count++;
        }
        fbw_timeline_unload(&timeline, step);
        if (timeline.effects[step].flags & FBW_ANY_CHANGE) {
            json_decref(codes);
            codes = NULL;
        }
    }
    json_decref(codes);
    fbw_timeline_close(&timeline);
}

json_t *fbw_card_history(const struct fbw_view *view, const char *uuid)
{
    enum { HOSTS_MAX = 16 };
    const struct fbw_indexed_card *cards;
    size_t count = view->index ? fbw_index_find_card(view->index, uuid, &cards) : 0;
    if (count == 0)
        return NULL;
    struct search search = {.view = view, .uuid = uuid};
    FBW_EACH (card, cards, count < HOSTS_MAX ? count : HOSTS_MAX)
        if (card->host->simulated == cards->host->simulated)
            search_host(&search, card);
    fbw_sort(search.found, search.found_count, sizeof *search.found, fbw_compare_steps);

    json_t *history = json_array();
    for (size_t i = 0; i < search.found_count; i++) {
        if (i + FBW_CARD_HISTORY_MAX >= search.found_count)
            json_array_append(history, search.found[i].json);
        json_decref(search.found[i].json);
    }
    json_t *object = json_pack("{ss}", "uuid", uuid);
    fbw_json_put(object, "model", fbw_json_text(search.model));
    fbw_json_put(object, "serial", fbw_json_text(cards->serial));
    fbw_json_put(object, "history", history);
    free(search.found);
    free(search.model);
    return object;
}

struct fbw_past_view fbw_card_last_view(const struct fbw_view *view, const char *uuid)
{
    const struct fbw_indexed_card *card;
    struct fbw_timeline timeline;
    fbw_index_find_card(view->index, uuid, &card);
    open_timeline(view, card, &timeline);
    size_t step = timeline.count - 1;
    while (!lists_card(&timeline, step, uuid))
        step--;
    struct fbw_past_view past = view_at(view, &timeline, step);
    fbw_timeline_close(&timeline);
    return past;
}
