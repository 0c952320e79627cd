#include "coordinator/output/usual.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"

enum { SAMPLE_SIZE = 256, CURVE_PEERS_MAX = 64 };

/* Loads of one length end a little apart. */
static const double like_span_share = 0.2;

struct voter {
    const struct fbw_facts *facts;
};

struct voters {
    struct voter *items;
    size_t count;
};

static bool agree(const struct fbw_facts *a, const struct fbw_facts *b, enum fbw_fact fact)
{
    if (!a->known[fact] || !b->known[fact])
        return a->known[fact] == b->known[fact];
    switch (fbw_fact_table[fact].type) {
    case FBW_TYPE_TEXT:
        return fbw_same_text(a->values[fact].text, b->values[fact].text);
    case FBW_TYPE_OBJECT:
    case FBW_TYPE_LIST:
        return json_equal(a->values[fact].json, b->values[fact].json);
    default:
        return a->values[fact].number == b->values[fact].number;
    }
}

/* Boyer and Moore's vote finds the only value that can have a majority; a count then checks it. */
static json_t *usual_value(const struct voters *voters, size_t step, enum fbw_fact fact)
{
    const struct fbw_facts *leader = NULL;
    size_t lead = 0, votes = 0, cast = 0;
    for (size_t i = 0; i < voters->count; i += step) {
        if (lead == 0)
            leader = voters->items[i].facts;
        lead = agree(leader, voters->items[i].facts, fact) ? lead + 1 : lead - 1;
    }
    for (size_t i = 0; i < voters->count; i += step, cast++)
        votes += agree(leader, voters->items[i].facts, fact);
    return votes >= 2 && 4 * votes >= 3 * cast ? fbw_fact_to_json(leader, fact) : NULL;
}

/* Frees the voters. */
static json_t *usual_facts(struct voters *voters)
{
    size_t step = voters->count / SAMPLE_SIZE | 1; /* Odd, so as not to favour one slot of eight. */
    json_t *object = json_object();
    for (enum fbw_fact fact = 0; fact < FBW_FACT_COUNT; fact++)
        fbw_json_put(object, fbw_fact_table[fact].name, usual_value(voters, step, fact));
    free(voters->items);
    return object;
}

json_t *fbw_usual_gpu_facts(const struct fbw_report *report, const struct fbw_cohort *cohort)
{
    struct voters voters = {0};
    size_t sustained = 0;
    FBW_EACH (node, report->nodes, report->node_count)
        FBW_EACH (gpu, node->gpus, node->member->node->gpu_count) {
            if (gpu->cohort != cohort)
                continue;
            FBW_APPEND(voters.items, voters.count)->facts = &gpu->gpu->facts;
            sustained += fbw_results_find(&gpu->gpu->results, FBW_SUSTAINED_BANDWIDTH) != NULL;
        }
    /* A sustained load leaves a healthy card hotter and slower than a short one does. */
    bool loads_differ = sustained > 0 && sustained < voters.count;
    json_t *usual = usual_facts(&voters);
    for (enum fbw_fact fact = 0; loads_differ && fact < FBW_FACT_COUNT; fact++)
        if (fbw_fact_table[fact].renewal == FBW_WITH_CLOCKS)
            json_object_del(usual, fbw_fact_table[fact].name);
    return usual;
}

json_t *fbw_usual_port_facts(const struct fbw_report *report, size_t rail)
{
    struct voters voters = {0};
    FBW_EACH (node, report->nodes, report->node_count)
        FBW_EACH (port, node->ports, node->member->node->port_count)
            if (port->rail == rail)
                FBW_APPEND(voters.items, voters.count)->facts = &port->port->facts;
    return usual_facts(&voters);
}

json_t *fbw_usual_node_facts(const struct fbw_report *report, const struct fbw_node *node)
{
    const char *platform = fbw_fact_text(&node->facts, FBW_FACT_PLATFORM);
    struct voters voters = {0};
    for (size_t i = 0; i < report->fleet->member_count; i++) {
        const struct fbw_node *peer = report->fleet->members[i].node;
        if (peer->source == node->source &&
            fbw_same_text(fbw_fact_text(&peer->facts, FBW_FACT_PLATFORM), platform))
            FBW_APPEND(voters.items, voters.count)->facts = &peer->facts;
    }
    return usual_facts(&voters);
}

struct curve_peers {
    const struct fbw_results *results[CURVE_PEERS_MAX];
    size_t count;
};

static void add_curve_peers(struct curve_peers *peers, const struct fbw_node_report *node,
                            const struct fbw_gpu_report *gpu)
{
    FBW_EACH (peer, node->gpus, node->member->node->gpu_count)
        if (peer != gpu && peer->cohort == gpu->cohort && peer->usable &&
            peer->gpu->results.count > 0 && peers->count < CURVE_PEERS_MAX)
            peers->results[peers->count++] = &peer->gpu->results;
}

static bool has_like_axis(const struct fbw_result_detail *other,
                          const struct fbw_result_detail *curve)
{
    size_t last = curve->value_count - 1;
    return other->axis && other->revision == curve->revision && other->value_count > last &&
           fabs(other->axis[last] - curve->axis[last]) <= like_span_share * curve->axis[last];
}

static json_t *usual_curve(const struct curve_peers *peers, const struct fbw_result *own)
{
    struct fbw_result_detail curve = fbw_detail_of(own);
    const double *curves[CURVE_PEERS_MAX];
    size_t curve_count = 0;
    for (size_t i = 0; i < peers->count; i++) {
        const struct fbw_result *found = fbw_results_find(peers->results[i], own->test);
        struct fbw_result_detail other =
            found ? fbw_detail_of(found) : (struct fbw_result_detail){0};
        if (has_like_axis(&other, &curve))
            curves[curve_count++] = other.values;
    }
    json_t *medians = curve_count ? json_array() : NULL;
    for (size_t point = 0; medians && point < curve.value_count; point++) {
        double values[CURVE_PEERS_MAX];
        size_t count = 0;
        for (size_t i = 0; i < curve_count; i++)
            if (!isnan(curves[i][point]))
                values[count++] = curves[i][point];
        json_array_append_new(medians,
                              count ? fbw_json_number(fbw_median(values, count)) : json_null());
    }
    return medians;
}

void fbw_put_usual_curves(json_t *results, const struct fbw_report *report,
                          const struct fbw_node_report *node, const struct fbw_gpu_report *gpu)
{
    if (!gpu->cohort)
        return;
    struct curve_peers peers = {0};
    for (size_t i = 0; i < report->node_count && peers.count < CURVE_PEERS_MAX; i++)
        if (&report->nodes[i] != node && report->nodes[i].verdict == FBW_OK)
            add_curve_peers(&peers, &report->nodes[i], gpu);
    if (peers.count == 0)
        add_curve_peers(&peers, node, gpu);
    FBW_EACH (result, gpu->gpu->results.items, gpu->gpu->results.count)
        if (fbw_detail_of(result).axis)
            fbw_json_put(json_object_get(results, fbw_tests[result->test].name), "usual_values",
                         usual_curve(&peers, result));
}
