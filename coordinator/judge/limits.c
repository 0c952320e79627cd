#include "coordinator/judge/limits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/hostlist.h"
#include "common/memory.h"
#include "coordinator/judge/capacity.h"
#include "coordinator/judge/rates.h"

static bool lacks_load(const struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    const struct fbw_node *node = context->node;
    return (node->suite == FBW_PASSIVE || node->facts.known[FBW_FACT_TESTS]) &&
           card->gpu->results.count == 0 && node->link_count == 0;
}

static bool lacks_peers(const struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    const struct fbw_result *result = fbw_memory_result(card->gpu);
    return result &&
           (double)fbw_result_series(&context->cohorts->groups, card->like, result)->count <
               context->thresholds->outlier_min_figures;
}

static bool lacks_reference(const struct fbw_node_context *context,
                            const struct fbw_judged_gpu *card)
{
    const struct fbw_result *result = fbw_memory_result(card->gpu);
    return result && isnan(fbw_reference(context, card, result).expected);
}

static bool lacks_past(const struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    const struct fbw_subject_past *past =
        fbw_find_past(context, fbw_subject_of_gpu(context->node->host, card->gpu));
    for (size_t i = 0; past && i < past->level_count; i++)
        if (past->levels[i].runs >= context->thresholds->regression_min_runs)
            return false;
    return card->gpu->results.count > 0;
}

static bool lacks_facts(const struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    const bool *known = card->facts->known;
    (void)context;
    return fbw_memory_result(card->gpu) &&
           (isnan(fbw_pin_rate(card->facts)) || !known[FBW_FACT_SM_CLOCK_MHZ] ||
            !known[FBW_FACT_THROTTLE_REASONS] || (!card->c2c && !known[FBW_FACT_PCIE_WIDTH]));
}

static bool lacks_path(const struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    (void)context;
    return card->facts->known[FBW_FACT_PCIE_WIDTH] && fbw_path_is_hidden(card->facts);
}

static bool was_measured(const struct fbw_node *node, const struct fbw_gpu *gpu, enum fbw_test test)
{
    FBW_EACH (port, node->ports, node->port_count)
        if (!isnan(fbw_figure(&port->results, test)))
            return true;
    FBW_EACH (link, node->links, node->link_count)
        if (link->from == gpu->index && !isnan(fbw_figure(&link->results, test)))
            return true;
    return !isnan(fbw_figure(&gpu->results, test)) || !isnan(fbw_figure(&node->results, test));
}

static bool lacks_contract(const struct fbw_node_context *context,
                           const struct fbw_judged_gpu *card)
{
    const struct fbw_expectation *asked = &card->asked;
    const bool *known = card->facts->known;
    (void)context;
    return (asked->model && !card->gpu->model) || (asked->vbios && !known[FBW_FACT_VBIOS]) ||
           (!isnan(asked->pcie_gen) && !known[FBW_FACT_PCIE_GEN]) ||
           (!isnan(asked->pcie_width) && !known[FBW_FACT_PCIE_WIDTH]);
}

static void note_unchecked_floors(const struct fbw_node_context *context, struct fbw_limits *limits)
{
    const struct fbw_policy *policy = context->cohorts->policy;
    const struct fbw_node *node = context->node;
    FBW_EACH (gpu, node->gpus, policy->has_floors ? node->gpu_count : 0) {
        struct fbw_floors floors =
            fbw_policy_floors(policy, node, fbw_fact_text(&gpu->facts, FBW_FACT_PCI_DEVICE_ID));
        bool lacks_any = false;
        for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
            if (floors.of[test] > 0 && !was_measured(node, gpu, test))
                lacks_any = limits->unchecked_floors.has[test] = true;
        limits->gpus_with_unchecked_floors += lacks_any;
    }
}

static void state_unchecked_floors(const struct fbw_limits *limits, struct fbw_report *report)
{
    struct fbw_strings names = {0};
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        if (limits->unchecked_floors.has[test])
            fbw_strings_add(&names, fbw_tests[test].name);
    char *list = fbw_strings_join(&names, ", ");
    if (names.count > 0)
        fbw_strings_take(
            &report->limits,
            fbw_format("A floor of the policy was not checked on %s, for lack of a figure: %s.",
                       fbw_count((double)limits->gpus_with_unchecked_floors, "GPU").text, list));
    free(list);
    fbw_strings_clear(&names);
}

static bool lacks_pairs(const struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    const struct fbw_node *node = context->node;
    for (size_t i = 0; i < node->link_count; i++)
        if (node->links[i].from == card->gpu->index && node->links[i].results.count > 0)
            return false;
    return node->gpu_count > 1 && card->gpu->results.count > 0;
}

static bool lacks_heat(const struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    (void)context;
    return fbw_memory_result(card->gpu) &&
           !fbw_results_find(&card->gpu->results, FBW_SUSTAINED_BANDWIDTH);
}

static bool awaits_measurement(const struct fbw_node_context *context,
                               const struct fbw_judged_gpu *card)
{
    return fbw_awaits_measurement(context, card->gpu->index);
}

static const struct {
    bool (*concerns)(const struct fbw_node_context *context, const struct fbw_judged_gpu *card);
    const char *lack, *meaning;
} limit_table[] = {
    {awaits_measurement, "A finding was resolved on",
     "the verdict is unknown until a run measures the memory"},
    {lacks_load, "No load on", "only idle facts were read"},
    {lacks_peers, "Too few peers for", "there was no comparison with GPUs of the same kind"},
    {lacks_reference, "No reference for", "fleetbw baseline makes one"},
    {lacks_past, "Too few earlier runs for", "a regression would not show"},
    {lacks_facts, "Unknown clocks, link or pin rate on", "those were not checked"},
    {lacks_path, "The PCIe path is hidden for",
     "the host link was compared only with those of peers"},
    {lacks_contract, "Not all that the policy expects was measured on",
     "that part was not checked"},
    {lacks_pairs, "No peer copies from", "links between GPUs were not timed"},
    {lacks_heat, "No sustained load on", "heat may show only in the deep suite"},
};
_Static_assert(FBW_COUNT(limit_table) == FBW_LIMIT_COUNT, "a count for each limit");

/* Sentences that records bring along are said once each, for all the hosts that have them. */
enum { SENTENCES_MAX = 20 };

void fbw_limits_note(struct fbw_limits *limits, const char *host, const char *lead,
                     const char *sentence)
{
    if (!sentence)
        return;
    struct fbw_stated_limit *found = NULL;
    FBW_EACH (stated, limits->stated, limits->stated_count)
        if (stated->lead == lead && fbw_same_text(stated->sentence, sentence))
            found = stated;
    if (!found && limits->stated_count == SENTENCES_MAX) {
        limits->unsaid++;
        return;
    }
    if (!found) {
        found = FBW_APPEND(limits->stated, limits->stated_count);
        *found = (struct fbw_stated_limit){.lead = lead, .sentence = sentence};
    }
    if (found->hosts.count == 0 || !fbw_same_text(found->hosts.items[found->hosts.count - 1], host))
        fbw_strings_add(&found->hosts, host);
}

static void state_noted(struct fbw_limits *limits, struct fbw_report *report)
{
    FBW_EACH (stated, limits->stated, limits->stated_count) {
        char *hosts = fbw_hostlist_fold(&stated->hosts);
        size_t length = strlen(stated->sentence);
        fbw_strings_take(&report->limits,
                         fbw_format("%s on %.200s%s: %.400s%s", stated->lead, hosts,
                                    strlen(hosts) > 200 ? "..." : "", stated->sentence,
                                    length && stated->sentence[length - 1] == '.' ? "" : "."));
        free(hosts);
        fbw_strings_clear(&stated->hosts);
    }
    if (limits->unsaid)
        fbw_strings_take(&report->limits, fbw_format("The records state %zu more such limit%s.",
                                                     limits->unsaid, fbw_plural(limits->unsaid)));
    free(limits->stated);
}

static void note_each(struct fbw_limits *limits, const struct fbw_node *node, const char *lead,
                      enum fbw_fact list)
{
    const json_t *sentences = fbw_fact_json(&node->facts, list);
    for (size_t i = 0; i < json_array_size(sentences); i++)
        fbw_limits_note(limits, node->host, lead, json_string_value(json_array_get(sentences, i)));
}

void fbw_limits_count(const struct fbw_node_context *context, struct fbw_limits *limits)
{
    const struct fbw_node *node = context->node;
    note_each(limits, node, "A fact was ignored", FBW_FACT_IGNORED_FACTS);
    note_each(limits, node, "Network tests", FBW_FACT_NETWORK_LIMITS);
    note_each(limits, node, "No port matches a pattern", FBW_FACT_PORT_PATTERNS_UNMATCHED);
    fbw_limits_note(limits, node->host, "The ports were not read",
                    fbw_fact_text(&node->facts, FBW_FACT_PORTS_ERROR));
    if (fbw_fact(&node->facts, FBW_FACT_PASSES_UNMEASURED) > 0)
        fbw_limits_note(limits, node->host, "The burn-in was shorter than asked",
                        "in some passes a GPU was busy or skipped, or the node was not reached");
    FBW_EACH (gpu, node->gpus, node->gpu_count)
        fbw_limits_note(limits, node->host, "No tensor rates",
                        fbw_fact_text(&gpu->facts, FBW_FACT_TENSOR_LIMIT));
    for (size_t i = 0; i < context->node->gpu_count; i++)
        for (size_t limit = 0; limit < FBW_LIMIT_COUNT; limit++)
            limits->gpus[limit] += limit_table[limit].concerns(context, &context->judged->cards[i]);
    note_unchecked_floors(context, limits);
}

void fbw_limits_state(struct fbw_limits *limits, struct fbw_report *report)
{
    if (report->gpu_count == 0)
        fbw_strings_add(&report->limits, "There was no GPU to judge.");
    for (size_t limit = 0; limit < FBW_LIMIT_COUNT; limit++)
        if (limits->gpus[limit])
            fbw_strings_take(&report->limits,
                             fbw_format("%s %zu GPU%s: %s.", limit_table[limit].lack,
                                        limits->gpus[limit], fbw_plural(limits->gpus[limit]),
                                        limit_table[limit].meaning));
    state_unchecked_floors(limits, report);
    state_noted(limits, report);
}
