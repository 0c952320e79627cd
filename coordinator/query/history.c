/* A past comes from the records themselves; the index tells in which to look. */
#include "coordinator/query/history.h"

#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/index/timeline.h"
#include "coordinator/judge/capacity.h"
#include "coordinator/query/component.h"
#include "coordinator/store/store.h"

struct appearance {
    struct fbw_step step;
    json_t *json;
};

/* For a card, for a port, or with neither for the node itself. */
struct search {
    const struct fbw_view *view;
    const char *uuid, *port;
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

static bool is_about(const struct search *search, const struct fbw_finding *finding)
{
    if (search->port)
        return fbw_finding_names_port(finding, search->port);
    if (!search->uuid)
        return finding->gpu_count == 0 && finding->ports.count == 0;
    const struct fbw_gpu *gpu = fbw_node_gpu_by_uuid(finding->node, search->uuid);
    return gpu && fbw_finding_names_gpu(finding, gpu->index);
}

static json_t *codes_to_json(const struct search *search, struct fbw_timeline *timeline,
                             size_t step)
{
    struct fbw_past_view past = view_at(search->view, timeline, step);
    const struct fbw_node_report *judged = fbw_past_view_node(&past, 0);
    json_t *codes = json_array();
    for (size_t i = 0; i < judged->finding_count; i++)
        if (judged->findings[i]->code != FBW_CODE_STALE && is_about(search, judged->findings[i]))
            json_array_append_new(codes, json_string(fbw_code_names[judged->findings[i]->code]));
    fbw_past_view_clear(&past);
    return codes;
}

static json_t *headlines_to_json(const struct fbw_results *results)
{
    json_t *figures = json_object();
    FBW_EACH (result, results->items, results->count)
        if (fbw_tests[result->test].headline)
            fbw_json_put(figures, fbw_tests[result->test].name, fbw_json_number(result->median));
    return figures;
}

/* A busy card's figures would show as a dip in its trend, and impossible ones as a peak. */
static json_t *card_figures_to_json(const struct fbw_policy *policy, const struct fbw_node *node,
                                    const struct fbw_gpu *gpu)
{
    if (fbw_policy_gpu_was_busy(policy, &gpu->facts))
        return json_object();
    json_t *figures = headlines_to_json(&gpu->results);
    unsigned inflated = fbw_inflated_phases(policy, gpu);
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++) {
        const struct fbw_link *pair =
            fbw_tests[test].headline ? fbw_median_pair(node, gpu->index, test) : NULL;
        if (pair)
            fbw_json_put(figures, fbw_tests[test].name,
                         fbw_json_number(fbw_figure(&pair->results, test)));
        if (inflated & 1U << fbw_tests[test].phase)
            json_object_del(figures, fbw_tests[test].name);
    }
    return figures;
}

/* NULL if the record does not list the subject. */
static json_t *subject_to_json(struct search *search, const struct fbw_node *node)
{
    const struct fbw_gpu *gpu = search->uuid ? fbw_node_gpu_by_uuid(node, search->uuid) : NULL;
    const struct fbw_port *port = search->port ? fbw_node_port(node, search->port) : NULL;
    if ((search->uuid && !gpu) || (search->port && !port))
        return NULL;
    json_t *object = json_object();
    if (gpu) {
        search->model = search->model ? search->model : fbw_strdup(gpu->model);
        fbw_json_put(object, "index", json_integer(gpu->index));
        fbw_json_put(object, "pci_bus_id", fbw_json_text(gpu->pci_bus_id));
        fbw_json_put(object, "figures", card_figures_to_json(search->view->policy, node, gpu));
    } else if (port) {
        fbw_json_put(object, "state", fbw_fact_to_json(&port->facts, FBW_FACT_PORT_STATE));
        fbw_json_put(object, "figures",
                     fbw_port_has_own_figures(port) ? headlines_to_json(&port->results)
                                                    : json_object());
    } else {
        fbw_json_put(object, "figures", headlines_to_json(&node->results));
    }
    return object;
}

static void put_run(json_t *object, const struct fbw_view *view, const struct fbw_node *node,
                    const struct fbw_step *step)
{
    struct fbw_run run;
    fbw_store_describe_run(view->index->store, step->id, step->at, &run);
    fbw_json_put(object, "run", fbw_json_text(step->id));
    fbw_json_put(object, "measured_at", fbw_json_time(step->at));
    fbw_json_put(object, "suite", json_string(fbw_suite_names[node->suite]));
    fbw_json_put(object, "tests", run.tests.count ? fbw_json_strings(&run.tests) : NULL);
    fbw_json_put(object, "source", json_string(fbw_source_names[node->source]));
    fbw_json_put(object, "host", fbw_json_text(node->host));
    fbw_json_put(object, "driver_version", fbw_fact_to_json(&node->facts, FBW_FACT_DRIVER_VERSION));
    fbw_run_clear(&run);
}

static bool lists_card(const struct fbw_timeline *timeline, size_t step, const char *uuid)
{
    return fbw_timeline_is_own(timeline, step) &&
           fbw_strings_contain(&fbw_step_cards(timeline->index, &timeline->steps[step])->uuids,
                               uuid);
}

static void open_timeline(const struct fbw_view *view, const struct fbw_indexed_host *host,
                          struct fbw_timeline *timeline)
{
    fbw_timeline_open(view->index, &view->index->hosts[host - view->index->hosts], view->policy,
                      timeline);
}

static bool is_passive(const struct fbw_index *index, const struct fbw_step *step)
{
    struct fbw_run run;
    fbw_store_describe_run(index->store, step->id, step->at, &run);
    bool passive = run.suite == FBW_PASSIVE;
    fbw_run_clear(&run);
    return passive;
}

/* Health checks come every few minutes, and would crowd out the runs that have figures. */
static bool is_worth_listing(const struct search *search, const struct fbw_timeline *timeline,
                             size_t step, bool is_newest)
{
    if (search->uuid ? !lists_card(timeline, step, search->uuid)
                     : !fbw_timeline_is_own(timeline, step))
        return false;
    return is_newest || step == 0 || timeline->effects[step].flags ||
           !is_passive(timeline->index, &timeline->steps[step]);
}

/* Going back, the findings are those of the step after, unless that one changed something. */
static void search_host(struct search *search, const struct fbw_indexed_host *host)
{
    struct fbw_timeline timeline;
    json_t *codes = NULL;
    open_timeline(search->view, host, &timeline);
    for (size_t step = timeline.count, opened = 0; step-- > 0 && opened < FBW_HISTORY_MAX;) {
        const struct fbw_record_file *file = is_worth_listing(search, &timeline, step, opened == 0)
                                                 ? fbw_timeline_file(&timeline, step)
                                                 : NULL;
        json_t *json = file ? subject_to_json(search, file->node) : NULL;
        opened += file != NULL;
        if (json) {
            put_run(json, search->view, file->node, &timeline.steps[step]);
            codes = codes ? codes : codes_to_json(search, &timeline, step);
            json_object_set(json, "findings", codes);
            *FBW_APPEND(search->found, search->found_count) =
                (struct appearance){timeline.steps[step], json};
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

static json_t *take_found(struct search *search)
{
    fbw_sort(search->found, search->found_count, sizeof *search->found, fbw_compare_steps);
    json_t *history = json_array();
    for (size_t i = 0; i < search->found_count; i++) {
        if (i + FBW_HISTORY_MAX >= search->found_count)
            json_array_append(history, search->found[i].json);
        json_decref(search->found[i].json);
    }
    free(search->found);
    return history;
}

json_t *fbw_node_history(const struct fbw_view *view, const char *name, const char *port)
{
    const struct fbw_node_report *node = fbw_report_node(&view->report, name);
    const struct fbw_indexed_host *host =
        node && view->index
            ? fbw_index_find_host(view->index, name, node->member->node->source == FBW_SIMULATED)
            : NULL;
    if (!host)
        return NULL;
    struct search search = {.view = view, .port = port};
    search_host(&search, host);
    if (port && search.found_count == 0)
        return NULL;
    json_t *object = json_pack("{so}", "host", fbw_json_text(name));
    fbw_json_put(object, "port", fbw_json_text(port));
    fbw_json_put(object, "history", take_found(&search));
    return object;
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
            search_host(&search, card->host);
    json_t *object = json_pack("{ss}", "uuid", uuid);
    fbw_json_put(object, "model", fbw_json_text(search.model));
    fbw_json_put(object, "serial", fbw_json_text(cards->serial));
    fbw_json_put(object, "history", take_found(&search));
    free(search.model);
    return object;
}

struct fbw_past_view fbw_card_last_view(const struct fbw_view *view, const char *uuid)
{
    const struct fbw_indexed_card *card;
    struct fbw_timeline timeline;
    fbw_index_find_card(view->index, uuid, &card);
    open_timeline(view, card->host, &timeline);
    size_t step = timeline.count - 1;
    while (!lists_card(&timeline, step, uuid))
        step--;
    struct fbw_past_view past = view_at(view, &timeline, step);
    fbw_timeline_close(&timeline);
    return past;
}
