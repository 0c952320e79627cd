#include "coordinator/query/cohort_figures.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/parallel.h"
#include "coordinator/query/component.h"

struct rates {
    double *items;
    size_t count;
};

struct survey {
    const struct fbw_report *report;
    struct fbw_cohort_figures *cohorts;
};

static void add_test(void *context, size_t test)
{
    const struct fbw_report *report = ((struct survey *)context)->report;
    struct fbw_cohort_figures *cohorts = ((struct survey *)context)->cohorts;
    if (!fbw_tests[test].headline)
        return;
    struct rates *of_pairs = fbw_alloc(report->cohort_count, sizeof *of_pairs);
    FBW_EACH (node, report->nodes, report->node_count) {
        FBW_EACH (gpu, node->gpus, node->member->node->gpu_count) {
            struct fbw_component component = fbw_component_of_gpu(node, gpu);
            struct fbw_judged_figure figure = fbw_component_figure(&component, test);
            if (!gpu->cohort || isnan(figure.median) || !figure.of.usable)
                continue;
            ptrdiff_t at = gpu->cohort - report->cohorts;
            fbw_date_range_add(&cohorts[at].dates[test], figure.measured_at);
            if (figure.of.link)
                *FBW_APPEND(of_pairs[at].items, of_pairs[at].count) = figure.median;
        }
    }
    for (size_t at = 0; at < report->cohort_count; at++) {
        if (of_pairs[at].count > 0)
            cohorts[at].spreads[test] = fbw_spread_of(of_pairs[at].items, of_pairs[at].count);
        free(of_pairs[at].items);
    }
    free(of_pairs);
}

struct fbw_cohort_figures *fbw_cohort_figures(const struct fbw_report *report)
{
    struct fbw_cohort_figures *cohorts = fbw_alloc(report->cohort_count, sizeof *cohorts);
    for (size_t at = 0; at < report->cohort_count; at++)
        memcpy(cohorts[at].spreads, report->cohorts[at].figures, sizeof cohorts->spreads);
    fbw_for_each(FBW_TEST_COUNT, add_test, &(struct survey){report, cohorts});
    return cohorts;
}

struct fbw_cohort_figures *fbw_rail_figures(const struct fbw_report *report)
{
    const struct fbw_network_report *network = &report->network;
    struct fbw_cohort_figures *rails = fbw_alloc(network->rail_count, sizeof *rails);
    for (size_t at = 0; at < network->rail_count; at++)
        memcpy(rails[at].spreads, network->rails[at].figures, sizeof rails->spreads);
    FBW_EACH (node, report->nodes, report->node_count) {
        FBW_EACH (port, node->ports, node->member->node->port_count) {
            struct fbw_component component = fbw_component_of_port(node, port);
            FBW_EACH (result, component.results->items, component.results->count)
                fbw_date_range_add(&rails[port->rail].dates[result->test],
                                   fbw_component_date(&component, result));
        }
    }
    return rails;
}
