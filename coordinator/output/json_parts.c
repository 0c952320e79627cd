#include "coordinator/output/json_parts.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/query/finding_order.h"

json_t *fbw_findings_to_json(const struct fbw_finding *findings, size_t count)
{
    json_t *array = json_array();
    const struct fbw_finding **ordered = fbw_findings_by_loss(findings, count);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, fbw_finding_to_json(ordered[i]));
    free(ordered);
    return array;
}

json_t *fbw_four_digits(double figure)
{
    double scale = figure > 0 ? pow(10, 3 - floor(log10(figure))) : 1;
    return fbw_json_number(round(figure * scale) / scale);
}

void fbw_put_expected(json_t *object, const struct fbw_judged_figure *figure)
{
    const char *name = fbw_tests[figure->test].name;
    fbw_json_put(json_object_get(object, "expected"), name, fbw_four_digits(figure->expected));
    if (!figure->is_assumed || !(figure->expected > 0))
        return;
    if (!json_object_get(object, "assumed"))
        fbw_json_put(object, "assumed", json_array());
    json_array_append_new(json_object_get(object, "assumed"), json_string(name));
}

void fbw_put_figures(json_t *object, const struct fbw_component *component, time_t implied)
{
    json_t *figures = json_object(), *dates = json_object();
    fbw_json_put(object, "figures", figures);
    fbw_json_put(object, "expected", json_object());
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++) {
        if (!fbw_tests[test].headline)
            continue;
        struct fbw_judged_figure figure = fbw_component_figure(component, test);
        if (isnan(figure.median))
            continue;
        fbw_json_put(figures, fbw_tests[test].name, fbw_four_digits(figure.median));
        fbw_put_expected(object, &figure);
        if (figure.measured_at != implied)
            fbw_json_put(dates, fbw_tests[test].name, fbw_json_time(figure.measured_at));
    }
    if (json_object_size(dates) > 0)
        json_object_set(object, "figures_measured_at", dates);
    json_decref(dates);
}

json_t *fbw_spread_to_json(const struct fbw_spread *spread)
{
    json_t *object = json_pack("{sI}", "count", (json_int_t)spread->count);
    fbw_json_put(object, "min", fbw_json_number(spread->min));
    fbw_json_put(object, "lower_quartile", fbw_json_number(spread->lower_quartile));
    fbw_json_put(object, "median", fbw_json_number(spread->median));
    fbw_json_put(object, "upper_quartile", fbw_json_number(spread->upper_quartile));
    fbw_json_put(object, "max", fbw_json_number(spread->max));
    return object;
}

json_t *fbw_headline_spreads_to_json(const struct fbw_cohort_figures *cohort)
{
    json_t *figures = json_object();
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++) {
        if (!fbw_tests[test].headline || cohort->spreads[test].count == 0)
            continue;
        json_t *spread = fbw_spread_to_json(&cohort->spreads[test]);
        fbw_json_put(spread, "oldest_at", fbw_json_time(cohort->dates[test].oldest));
        fbw_json_put(spread, "newest_at", fbw_json_time(cohort->dates[test].newest));
        fbw_json_put(figures, fbw_tests[test].name, spread);
    }
    return figures;
}

json_t *fbw_codes_to_json(const struct fbw_component *component)
{
    const struct fbw_node_report *node = component->node;
    json_t *codes = json_array();
    for (size_t i = 0; i < node->finding_count; i++)
        if (fbw_finding_is_about(node->findings[i], component))
            json_array_append_new(codes, json_string(fbw_code_names[node->findings[i]->code]));
    return codes;
}
