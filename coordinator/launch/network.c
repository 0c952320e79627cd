#include "coordinator/launch/network.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/record_json.h"
#include "coordinator/launch/topology.h"
#include "coordinator/network/evidence.h"
#include "coordinator/network/pass.h"
#include "coordinator/network/simulator.h"

struct state {
    struct fbw_network_survey *survey;
    struct fbw_network_simulator *simulator; /* With simulated GPUs. */
};

double fbw_network_expected_s(const struct fbw_plan *plan, size_t hosts)
{
    enum { HOST_ROUNDS_S = 10, NCCL_LAUNCH_S = 10 };
    if (fbw_plan_simulates_network(plan))
        return 0;
    bool crosses = hosts > 1, is_real = plan->simulated_gpus == 0;
    int launches = fbw_plan_selects(plan, FBW_NCCL_NODE) +
                   crosses * (fbw_plan_selects(plan, FBW_NET_GPU_SEND) +
                              2 * fbw_plan_selects(plan, FBW_NCCL_FLEET));
    return crosses * fbw_plan_selects(plan, FBW_NET_SEND) * HOST_ROUNDS_S +
           is_real * launches * NCCL_LAUNCH_S;
}

static const char *describe(const struct fbw_meetings *meetings)
{
    if (meetings->traffic == FBW_ALL_REDUCE)
        return fbw_tests[meetings->scope == FBW_SCOPE_NODE ? FBW_NCCL_NODE : FBW_NCCL_FLEET].name;
    return fbw_tests[meetings->traffic == FBW_HOST_TRAFFIC ? FBW_NET_SEND : FBW_NET_GPU_SEND].name;
}

static int hold(struct fbw_meetings *meetings, void *context, struct fbw_error *err)
{
    const struct state *state = context;
    struct fbw_traffic_site *traffic = &state->survey->traffic;
    state->survey->doing = describe(meetings);
    if (!state->simulator ||
        (meetings->traffic == FBW_HOST_TRAFFIC && !fbw_plan_simulates_network(traffic->plan)))
        return fbw_hold_meetings(traffic, meetings, err);
    fbw_network_simulator_run(state->simulator, meetings);
    return traffic->on_tick(traffic->context, err);
}

static void note(const struct fbw_network_survey *survey, char *text)
{
    survey->traffic.on_note(text, survey->traffic.context);
    free(text);
}

static bool is_listed(const json_t *list, const char *text)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (fbw_same_text(json_string_value(json_array_get(list, i)), text))
            return true;
    return false;
}

static bool matches_nowhere(const char *glob, const struct fbw_node *const *records, size_t count)
{
    bool was_tried = false;
    for (size_t i = 0; i < count; i++) {
        const struct fbw_facts *facts = &records[i]->facts;
        if (!facts->known[FBW_FACT_PORT_PATTERNS])
            continue;
        if (!facts->known[FBW_FACT_PORT_PATTERNS_UNMATCHED] ||
            !is_listed(facts->values[FBW_FACT_PORT_PATTERNS_UNMATCHED].json, glob))
            return false;
        was_tried = true;
    }
    return was_tried;
}

/* One pattern of several may be meant for other nodes. If all miss, there is nothing to measure. */
static int check_patterns(const struct fbw_network_survey *survey,
                          const struct fbw_node *const *records, struct fbw_error *err)
{
    const struct fbw_strings *globs = &survey->traffic.plan->ports;
    struct fbw_strings missed = {0};
    for (size_t i = 0; i < globs->count; i++)
        if (matches_nowhere(globs->items[i], records, survey->traffic.site->host_count))
            fbw_strings_add(&missed, globs->items[i]);
    char *list = fbw_strings_join(&missed, "' or '");
    fbw_error_set(err,
                  "no node has a port that matches '%.200s'; ports have names such as mlx5_0:1 or "
                  "eth0, as in /sys/class/infiniband and /sys/class/net",
                  list);
    bool is_fatal = missed.count > 0 && missed.count == globs->count;
    if (missed.count > 0)
        note(survey, fbw_strdup(err->text));
    fbw_strings_clear(&missed);
    free(list);
    return is_fatal ? -1 : 0;
}

static int run_pass(struct state *state, const struct fbw_node *const *records, char *const *leaves,
                    struct fbw_node **additions, struct fbw_error *err)
{
    const struct fbw_network_survey *survey = state->survey;
    struct fbw_network_pass pass = {.plan = survey->traffic.plan,
                                    .policy = survey->policy,
                                    .nodes = records,
                                    .leaves = leaves,
                                    .count = survey->traffic.site->host_count,
                                    .retest = survey->retest,
                                    .beside_load = survey->beside_load,
                                    .hold = hold,
                                    .context = state};
    struct fbw_plan simulated = *pass.plan;
    simulated.is_hot = survey->beside_load;
    if (simulated.simulated_gpus > 0)
        state->simulator = fbw_network_simulator_create(&simulated);
    for (size_t i = 0; state->simulator && i < pass.count; i++)
        fbw_network_simulator_add_node(state->simulator, records[i], leaves[i]);
    int status = fbw_measure_network(&pass, additions, err);
    fbw_network_simulator_destroy(state->simulator);
    return status;
}

int fbw_survey_network(struct fbw_network_survey *survey, const struct fbw_node *const *records,
                       struct fbw_node **additions, struct fbw_error *err)
{
    const struct fbw_site *site = survey->traffic.site;
    bool crosses = site->host_count > 1 && !survey->traffic.plan->no_network;
    char **leaves = fbw_alloc(site->host_count, sizeof *leaves);
    struct fbw_error flaw;
    bool has_flaw = crosses && fbw_find_leaves(site, survey->policy, leaves, &flaw) < 0;
    if (has_flaw)
        note(survey, fbw_format("switches are not judged, because %s", flaw.text));
    int status = run_pass(&(struct state){.survey = survey}, records, leaves, additions, err);
    for (size_t i = 0; i < site->host_count; i++) {
        if (has_flaw && additions[i]->port_count > 0)
            fbw_add_network_limit(additions[i], "switches were not judged, because %s.", flaw.text);
        free(leaves[i]);
    }
    free(leaves);
    return status == 0 && crosses ? check_patterns(survey, records, err) : status;
}

static bool says_something(const struct fbw_node *addition)
{
    return addition->port_count > 0 || addition->collective_count > 0 ||
           addition->status != FBW_NODE_OK || addition->facts.known[FBW_FACT_NETWORK_LIMITS];
}

/* The run judges its records without reading them back, and must see what a later reader will. */
static void round_as_stored(struct fbw_node **addition)
{
    struct fbw_node *rounded;
    struct fbw_error ignored;
    char *text = fbw_node_format(*addition);
    if (fbw_node_parse(text, strlen(text), &rounded, &ignored) == 0) {
        fbw_node_destroy(*addition);
        *addition = rounded;
    }
    free(text);
}

int fbw_survey_and_store_network(struct fbw_network_survey *survey, struct fbw_ledger *ledger,
                                 struct fbw_error *err)
{
    const struct fbw_site *site = survey->traffic.site;
    if (!fbw_network_pass_is_due(survey->traffic.plan, site->host_count))
        return 0;
    struct fbw_node **records = fbw_alloc(site->host_count, sizeof(void *));
    struct fbw_node **additions = fbw_alloc(site->host_count, sizeof(void *));
    int status = 0;
    for (size_t i = 0; status == 0 && i < site->host_count; i++)
        status = fbw_ledger_load(ledger, site->hosts[i].name, &records[i], err);
    if (status == 0)
        status =
            fbw_survey_network(survey, (const struct fbw_node *const *)records, additions, err);
    for (size_t i = 0; i < site->host_count; i++) {
        if (additions[i] && says_something(additions[i]) && !ledger->has_failed) {
            round_as_stored(&additions[i]);
            fbw_add_network(records[i], additions[i]);
            status = fbw_ledger_save(ledger, records[i], err) < 0 ? -1 : status;
        }
        fbw_node_destroy(records[i]);
        fbw_node_destroy(additions[i]);
    }
    free(records);
    free(additions);
    return status;
}
