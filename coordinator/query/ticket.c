#include "coordinator/query/ticket.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/judge/settings.h"
#include "coordinator/query/component.h"
#include "coordinator/query/freshness.h"
#include "coordinator/query/history.h"
#include "coordinator/query/provenance.h"
#include "coordinator/query/reproduce.h"

/* A card's figures as they are collected. */
struct figures {
    const struct fbw_policy *policy;
    struct fbw_component card;
    json_t *failing, *others;
};

static bool is_cited(const struct fbw_component *card, enum fbw_test test)
{
    for (size_t i = 0; i < card->node->finding_count; i++) {
        const struct fbw_finding *finding = card->node->findings[i];
        const char *cited = json_string_value(json_object_get(finding->evidence, "test"));
        if (finding->severity != FBW_NOTE && finding->gpu_count == 1 &&
            fbw_finding_names_gpu(finding, card->gpu->gpu->index) &&
            fbw_same_text(cited, fbw_tests[test].name))
            return true;
    }
    return false;
}

/* A finding names only its worst test, so the others are held against their own thresholds. */
static bool is_failing(const struct figures *figures, const struct fbw_judged_figure *figure)
{
    const struct fbw_test_info *test = &fbw_tests[figure->test];
    if (figure->of.kind == FBW_SUBJECT_NODE)
        return false;
    if (figure->result->mismatches > 0 ||
        (!figure->of.link && is_cited(&figures->card, figure->test)))
        return true;
    return figures->card.gpu->verdict >= FBW_WARNING && figure->of.usable &&
           test->family != FBW_FAMILY_OVERLAP &&
           100 * (1 - figure->median / figure->expected) >=
               fbw_policy_threshold(figures->policy, figure->test);
}

/* A map's median hides the one SM or GiB that is slow. */
static void put_slowest_part(json_t *row, const struct fbw_result *result)
{
    struct fbw_result_detail map = fbw_detail_of(result);
    if (fbw_tests[result->test].family != FBW_FAMILY_MAP || map.value_count == 0)
        return;
    size_t slowest = fbw_slowest_part(&map);
    fbw_json_put(row, "slowest_part", json_integer((json_int_t)slowest));
    fbw_json_put(row, "slowest", fbw_json_number(map.values[slowest]));
}

static void add_figure(struct figures *figures, struct fbw_judged_figure figure, bool is_typical)
{
    const struct fbw_cohort *cohort = figures->card.gpu->cohort;
    if (!figure.result)
        return;
    if (isnan(figure.expected) && cohort && cohort->figures[figure.test].count > 1)
        figure.expected = cohort->figures[figure.test].median;
    bool failing = is_failing(figures, &figure);
    /* Of its many pairs, the failing ones are listed and the median one stands for the rest. */
    if (figure.of.link && failing == is_typical)
        return;

    const struct fbw_test_info *test = &fbw_tests[figure.test];
    json_t *row = json_pack("{ss ss sb sb ss}", "test", test->name, "unit", test->unit, "headline",
                            test->headline, "failing", failing, "subject",
                            fbw_subject_kind_names[figure.of.kind]);
    if (figure.of.link)
        fbw_json_put(row, "pair", json_pack("[ii]", figure.of.link->from, figure.of.link->to));
    fbw_json_put(row, "median", fbw_json_number(figure.median));
    fbw_json_put(row, "first", fbw_json_number(fbw_detail_of(figure.result).first));
    fbw_json_put(row, "expected", fbw_json_number(figure.expected));
    fbw_json_put(row, "mismatches", fbw_json_number(figure.result->mismatches));
    char *places = fbw_result_describe_wrong(figure.result);
    fbw_json_put(row, "wrong_at", fbw_json_text(places));
    free(places);
    put_slowest_part(row, figure.result);
    fbw_json_put(row, "measured_at", fbw_json_time(figure.measured_at));
    json_array_append_new(failing ? figures->failing : figures->others, row);
}

static json_t *figures_to_json(const struct fbw_policy *policy, struct fbw_component card)
{
    struct figures figures = {policy, card, json_array(), json_array()};
    int index = card.gpu->gpu->index;
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        add_figure(&figures, fbw_component_figure(&card, test), true);
    for (size_t at = 0; at < fbw_component_count(card.node); at++) {
        struct fbw_component other = fbw_component_at(card.node, at);
        bool is_its_pair = other.link && (other.link->from == index || other.link->to == index);
        if (is_its_pair || other.kind == FBW_SUBJECT_NODE)
            FBW_EACH (result, other.results->items, other.results->count)
                add_figure(&figures, fbw_component_figure(&other, result->test), false);
    }
    json_array_extend(figures.failing, figures.others);
    json_decref(figures.others);
    return figures.failing;
}

static void add_xids(json_t *xids, const struct fbw_facts *facts, enum fbw_fact list)
{
    json_t *codes = fbw_fact_to_json(facts, list);
    for (size_t i = 0; i < json_array_size(codes); i++) {
        double code = json_number_value(json_array_get(codes, i));
        char *key = fbw_format("%.0f", code);
        json_t *xid = json_pack("{so sb}", "code", fbw_json_number(code), "under_load",
                                list == FBW_FACT_XID_CODES_UNDER_LOAD);
        fbw_json_put(xid, "logged_at", fbw_json_time(fbw_xid_logged_at(facts, code)));
        json_object_set_new(xids, key, xid);
        free(key);
    }
    json_decref(codes);
}

/* A load without Xids does not show that the card had none before. */
static json_t *xids_to_json(const struct fbw_facts *facts)
{
    if (!facts->known[FBW_FACT_XID_CODES] &&
        json_array_size(fbw_fact_json(facts, FBW_FACT_XID_CODES_UNDER_LOAD)) == 0)
        return NULL;
    json_t *by_code = json_object(), *list = json_array(), *xid;
    add_xids(by_code, facts, FBW_FACT_XID_CODES);
    add_xids(by_code, facts, FBW_FACT_XID_CODES_UNDER_LOAD);
    const char *key;
    json_object_foreach (by_code, key, xid)
        json_array_append(list, xid);
    json_decref(by_code);
    return list;
}

static json_t *findings_to_json(struct fbw_component of)
{
    json_t *findings = json_array();
    for (size_t i = 0; i < of.node->finding_count; i++)
        if (fbw_finding_is_about(of.node->findings[i], &of))
            json_array_append_new(findings, fbw_finding_to_json(of.node->findings[i]));
    return findings;
}

static void put_evidence(json_t *ticket, const struct fbw_policy *policy, struct fbw_component card)
{
    const struct fbw_gpu *gpu = card.gpu->gpu;
    char *command = fbw_reproduce_command(card.node, gpu);
    fbw_json_put(ticket, "model", fbw_json_text(gpu->model));
    fbw_json_put(ticket, "board_part_number",
                 fbw_fact_to_json(&gpu->facts, FBW_FACT_BOARD_PART_NUMBER));
    fbw_json_put(ticket, "pci_bus_id", fbw_json_text(gpu->pci_bus_id));
    fbw_json_put(ticket, "findings", findings_to_json(card));
    fbw_json_put(ticket, "figures", figures_to_json(policy, card));
    fbw_json_put(ticket, "xids", xids_to_json(&gpu->facts));
    fbw_json_put(ticket, "facts", fbw_facts_to_json(&gpu->facts));
    fbw_json_put(ticket, "command", fbw_json_text(command));
    free(command);
}

static void put_last_evidence(json_t *ticket, const struct fbw_view *view,
                              const struct fbw_policy *policy, const struct fbw_card_entry *card)
{
    struct fbw_past_view past = fbw_card_last_view(view, card->uuid);
    const struct fbw_node_report *then = fbw_past_view_node(&past, 0);
    FBW_EACH (judged, then->gpus, then->member->node->gpu_count)
        if (fbw_same_text(judged->gpu->uuid, card->uuid))
            put_evidence(ticket, policy, fbw_component_of_gpu(then, judged));
    fbw_past_view_clear(&past);
}

static json_t *history_of(const struct fbw_view *view, const char *uuid)
{
    json_t *card = uuid ? fbw_card_history(view, uuid) : NULL;
    json_t *history = card ? json_incref(json_object_get(card, "history")) : json_array();
    json_decref(card);
    return history;
}

json_t *fbw_ticket(const struct fbw_view *view, const struct fbw_policy *policy,
                   const struct fbw_card_entry *card)
{
    const struct fbw_facts *host = &card->node->member->node->facts;
    char *scope = fbw_report_scope(&view->report);
    json_t *ticket = fbw_card_to_json(card);
    fbw_json_put(ticket, "scope", fbw_json_text(scope));
    fbw_json_put(ticket, "platform", fbw_fact_to_json(host, FBW_FACT_PLATFORM));
    fbw_json_put(ticket, "chassis_serial", fbw_fact_to_json(host, FBW_FACT_CHASSIS_SERIAL));
    if (card->gpu) {
        fbw_json_put(ticket, "driver_version", fbw_fact_to_json(host, FBW_FACT_DRIVER_VERSION));
        put_evidence(ticket, policy, fbw_component_of_gpu(card->node, card->gpu));
    } else {
        put_last_evidence(ticket, view, policy, card);
    }
    fbw_json_put(ticket, "node_findings", findings_to_json(fbw_component_of_node(card->node)));
    fbw_json_put(ticket, "history", history_of(view, card->uuid));
    fbw_put_provenance(ticket, &view->report);
    free(scope);
    return ticket;
}
