#include "coordinator/output/usual.h"

#include <stdlib.h>

#include "common/memory.h"

enum { SAMPLE_SIZE = 256 };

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
    for (size_t n = 0; n < report->node_count; n++) {
        const struct fbw_node_report *node = &report->nodes[n];
        for (size_t g = 0; g < node->member->node->gpu_count; g++)
            if (node->gpus[g].cohort == cohort)
                FBW_APPEND(voters.items, voters.count)->facts = &node->gpus[g].gpu->facts;
    }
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
