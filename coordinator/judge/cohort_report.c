#include "coordinator/judge/cohort_report.h"

#include <math.h>

#include "common/memory.h"

/* Names what could tell two cohorts of one model apart. */
static char *label_of(const struct fbw_node *node, const struct fbw_judged_gpu *card)
{
    const char *id = fbw_fact_text(card->facts, FBW_FACT_PCI_DEVICE_ID);
    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);
    if (card->gpu->model)
        fputs(card->gpu->model, out);
    else
        fprintf(out, "device %s", id ? id : "unknown");
    if (fbw_fact(card->facts, FBW_FACT_ECC_ENABLED) == 0)
        fputs(", ECC off", out);
    if (card->cap_ratio < 1)
        fprintf(out, ", %g W", card->asked.power_limit_w);
    if (node->source == FBW_SIMULATED)
        fputs(" (simulated)", out);
    return fbw_string_end(&stream);
}

static void count_card(const struct fbw_node *node, const struct fbw_judged_gpu *card,
                       struct fbw_report *report)
{
    if (!card->facts->known[FBW_FACT_PCI_DEVICE_ID] && card->gpu->results.count == 0)
        return;
    if (!card->like->cohort_number) {
        struct fbw_cohort *cohort = FBW_APPEND(report->cohorts, report->cohort_count);
        card->like->cohort_number = report->cohort_count;
        cohort->label = label_of(node, card);
        cohort->pin_rate = NAN;
        for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
            cohort->figures[test] = fbw_spread_of(NULL, 0);
    }
    struct fbw_cohort *cohort = &report->cohorts[card->like->cohort_number - 1];
    cohort->gpu_count++;
    cohort->pin_rate = fmax(cohort->pin_rate, fbw_pin_rate(card->facts));
}

static void offer_figures(const struct fbw_judged_gpu *card, struct fbw_cohorts *cohorts,
                          struct fbw_cohort *cohort)
{
    for (size_t i = 0; i < card->gpu->results.count; i++) {
        const struct fbw_result *result = &card->gpu->results.items[i];
        struct fbw_spread *shown = &cohort->figures[result->test];
        if (2 * shown->count > card->like->members)
            continue; /* No other series can be larger. */
        const struct fbw_like_group *series =
            fbw_result_series(&cohorts->groups, card->like, result);
        if (series->count > shown->count)
            *shown = series->spread;
    }
}

void fbw_report_cohorts(struct fbw_cohorts *cohorts, struct fbw_report *report)
{
    for (size_t m = 0; m < cohorts->node_count; m++) {
        const struct fbw_judged_node *judged = &cohorts->nodes[m];
        for (size_t i = 0; i < judged->node->gpu_count && !judged->member->peer_only; i++) {
            const struct fbw_judged_gpu *card = &judged->cards[i];
            count_card(judged->node, card, report);
            if (card->like->cohort_number)
                offer_figures(card, cohorts, &report->cohorts[card->like->cohort_number - 1]);
        }
    }
}
