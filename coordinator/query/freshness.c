#include "coordinator/query/freshness.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/query/component.h"

void fbw_date_range_add(struct fbw_date_range *range, time_t when)
{
    if (when && (!range->oldest || when < range->oldest))
        range->oldest = when;
    if (when > range->newest)
        range->newest = when;
}

struct fbw_date_range fbw_figure_dates(const struct fbw_report *report)
{
    struct fbw_date_range range = {0};
    FBW_EACH (node, report->nodes, report->node_count) {
        for (size_t at = 0; at < fbw_component_count(node); at++) {
            struct fbw_component component = fbw_component_at(node, at);
            FBW_EACH (result, component.results->items, component.results->count)
                if (fbw_tests[result->test].headline && !isnan(result->median))
                    fbw_date_range_add(&range, fbw_component_date(&component, result));
        }
    }
    if (!range.newest)
        range.newest = report->newest_at;
    if (report->oldest_at && (!range.oldest || report->oldest_at < range.oldest))
        range.oldest = report->oldest_at;
    return range;
}

static char *scope_of(enum fbw_suite suite, const struct fbw_strings *tests)
{
    if (tests->count == 0)
        return suite == FBW_PASSIVE ? fbw_strdup("passive check") : NULL;
    char *globs = fbw_strings_join(tests, ",");
    char *scope = fbw_format("only the tests %s", globs);
    free(globs);
    return scope;
}

char *fbw_run_scope(const struct fbw_run *run)
{
    return scope_of(run->suite, &run->tests);
}

static bool is_asked_for(const struct fbw_strings *tests, enum fbw_test test)
{
    for (size_t i = 0; i < tests->count; i++)
        if (fnmatch(tests->items[i], fbw_tests[test].name, 0) == 0)
            return true;
    return false;
}

/* A folded record may also hold the figures of fuller runs, and is then not limited. */
static char *scope_of_node(const struct fbw_node *node)
{
    struct fbw_strings tests = {0};
    json_t *globs = fbw_fact_to_json(&node->facts, FBW_FACT_TESTS);
    for (size_t i = 0; i < json_array_size(globs); i++)
        if (json_is_string(json_array_get(globs, i)))
            fbw_strings_add(&tests, json_string_value(json_array_get(globs, i)));
    bool has_more = false;
    FBW_EACH (gpu, node->gpus, node->gpu_count)
        FBW_EACH (result, gpu->results.items, gpu->results.count)
            has_more = has_more || !is_asked_for(&tests, result->test);
    char *scope = has_more ? NULL : scope_of(node->suite, &tests);
    json_decref(globs);
    fbw_strings_clear(&tests);
    return scope;
}

char *fbw_report_scope(const struct fbw_report *report)
{
    if (report->fleet->run)
        return fbw_run_scope(report->fleet->run);
    char *shared = NULL;
    FBW_EACH (node, report->nodes, report->node_count) {
        if (node->member->node->gpu_count == 0)
            continue;
        char *scope = scope_of_node(node->member->node);
        bool agrees = scope && (!shared || fbw_same_text(scope, shared));
        fbw_set_text(&shared, agrees ? scope : NULL);
        free(scope);
        if (!agrees)
            break;
    }
    return shared;
}
