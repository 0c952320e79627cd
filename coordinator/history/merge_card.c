/* One card's readings as one. */
#include <math.h>

#include "common/memory.h"
#include "coordinator/history/merge.h"
#include "coordinator/judge/causes.h"

enum {
    BUSY = 1 << 0,    /* Belongs with the figures that were taken beside it. */
    LINK = 1 << 1,    /* Read under load. */
    CLOCKS = 1 << 2,  /* Read under load. */
    REPLAYS = 1 << 3, /* Read under load. */
    SLOT = 1 << 4,    /* Stays behind when the card moves. */
    PASSING = 1 << 5, /* Absent once it is over. */
};

/* Any other fact is the card's own, and the newest known value stands. */
static const unsigned char fact_groups[FBW_FACT_COUNT] = {
    [FBW_FACT_BUSY_PROCESSES] = BUSY,
    [FBW_FACT_BUSY_UTIL_PERCENT] = BUSY,
    [FBW_FACT_BUSY_MEMORY_MIB] = BUSY,
    [FBW_FACT_PCIE_GEN] = LINK,
    [FBW_FACT_PCIE_WIDTH] = LINK,
    [FBW_FACT_PCIE_BOTTLENECK] = LINK,
    [FBW_FACT_MEMORY_CLOCK_MHZ] = CLOCKS,
    [FBW_FACT_SM_CLOCK_MHZ] = CLOCKS,
    [FBW_FACT_TEMPERATURE_C] = CLOCKS,
    [FBW_FACT_PERFORMANCE_STATE] = CLOCKS,
    [FBW_FACT_THROTTLE_REASONS] = CLOCKS,
    [FBW_FACT_PCIE_REPLAYS_UNDER_LOAD] = REPLAYS,
    [FBW_FACT_MODULE_ID] = SLOT,
    [FBW_FACT_PCIE_GEN_IDLE] = SLOT,
    [FBW_FACT_PCIE_PATH_GEN_MAX] = SLOT,
    [FBW_FACT_PCIE_PATH_WIDTH_MAX] = SLOT,
    [FBW_FACT_PCIE_ACS_REDIRECT] = SLOT,
    [FBW_FACT_NUMA_NODE] = SLOT,
    [FBW_FACT_NUMA_LOCAL] = SLOT,
    [FBW_FACT_NVLINKS_ACTIVE] = SLOT,
    [FBW_FACT_FABRIC] = SLOT,
    [FBW_FACT_XID_CODES] = PASSING,
};

/* The card so far, and the older reading that is being laid under it. */
struct merging {
    const struct fbw_policy *policy;
    struct fbw_gpu *card;
    bool loaded;         /* A usable reading has been taken in. */
    bool strained;       /* Some reading was under load, usable or not. */
    enum fbw_suite load; /* The longest load among those. */
    const struct fbw_node *node;
    const struct fbw_gpu *older;
    time_t date; /* For its results. */
    bool moved;  /* The older reading is from another slot. */
};

static enum fbw_suite load_of(const struct fbw_node *node, const struct fbw_gpu *gpu)
{
    return fbw_results_find(&gpu->results, FBW_SUSTAINED_BANDWIDTH) ? FBW_DEEP : node->suite;
}

static double link_rate(const struct fbw_facts *facts)
{
    return fbw_pcie_rate(fbw_fact(facts, FBW_FACT_PCIE_GEN), fbw_fact(facts, FBW_FACT_PCIE_WIDTH));
}

/* An older upload from far memory must not pass for the cause of a loss that came later. */
static bool would_win_unfairly(const struct merging *m)
{
    double far_rate = fbw_figure(&m->older->results, FBW_HOST_H2D_REMOTE);
    return fbw_far_memory_wins(m->policy, fbw_figure(&m->card->results, FBW_HOST_H2D), far_rate) &&
           !fbw_far_memory_wins(m->policy, fbw_figure(&m->older->results, FBW_HOST_H2D), far_rate);
}

/* A rate taken under a cause that has since been mended would now read as a fault of its own. */
static bool is_superseded(const void *context, enum fbw_test test)
{
    const struct merging *m = context;
    const struct fbw_facts *then = &m->older->facts, *now = &m->card->facts;
    unsigned lifted = fbw_lifted_restraints(m->policy, then, now);
    if (test == FBW_MAP_MEMORY || test == FBW_MAP_SM) /* Judged against themselves. */
        return false;
    if (test == FBW_OVERLAP_EFFICIENCY)
        return m->moved;
    if (fbw_tests[test].phase == FBW_PHASE_HOST || fbw_tests[test].phase == FBW_PHASE_TOGETHER)
        return m->moved || link_rate(then) < link_rate(now) || (lifted & FBW_BRAKED) ||
               (test == FBW_HOST_H2D_REMOTE && would_win_unfairly(m));
    return lifted ||
           fabs(fbw_fact(then, FBW_FACT_ECC_ENABLED) - fbw_fact(now, FBW_FACT_ECC_ENABLED)) > 0;
}

static bool knows_any(const struct fbw_facts *facts, unsigned groups)
{
    for (enum fbw_fact fact = 0; fact < FBW_FACT_COUNT; fact++)
        if ((fact_groups[fact] & groups) && facts->known[fact])
            return true;
    return false;
}

static void forget(struct fbw_facts *facts, unsigned groups)
{
    for (enum fbw_fact fact = 0; fact < FBW_FACT_COUNT; fact++)
        if (fact_groups[fact] & groups)
            fbw_set_fact_text(facts, fact, NULL);
}

/* Fills the gaps among the facts of those groups; 0 stands for the card's own facts. */
static bool fill(struct merging *m, unsigned groups)
{
    bool filled = false;
    for (enum fbw_fact fact = 0; fact < FBW_FACT_COUNT; fact++)
        if (groups ? fact_groups[fact] & groups : !fact_groups[fact])
            filled |= fbw_merge_fact(&m->card->facts, &m->older->facts, fact);
    return filled;
}

/* Drops what was read beside someone else's load, but for what no neighbour can cause. */
static void set_aside_unusable(struct merging *m)
{
    struct fbw_facts *now = &m->card->facts;
    const struct fbw_facts *then = &m->older->facts;

    bool narrower = m->strained && link_rate(now) < link_rate(then);
    bool braked = m->strained && (fbw_restraints(m->policy, now) & FBW_BRAKED);
    forget(now, BUSY | REPLAYS | (narrower ? 0 : LINK) | (braked ? 0 : CLOCKS));
    for (size_t i = 0; i < m->card->results.count; i++)
        m->card->results.items[i].median = NAN;
    fbw_remove_void_results(&m->card->results);
}

/* Heat and replays take time to show, so a shorter load that did not see them proves nothing. */
static unsigned outlasting(const struct merging *m)
{
    const struct fbw_facts *then = &m->older->facts, *now = &m->card->facts;
    if (load_of(m->node, m->older) <= m->load)
        return 0;
    bool hot = (fbw_restraints(m->policy, then) & FBW_HOT) &&
               !(fbw_restraints(m->policy, now) & (FBW_HOT | FBW_BRAKED));
    bool replayed = !m->moved && fbw_fact(then, FBW_FACT_PCIE_REPLAYS_UNDER_LOAD) >
                                     fbw_fact(now, FBW_FACT_PCIE_REPLAYS_UNDER_LOAD);
    return (hot ? CLOCKS : 0) | (replayed ? REPLAYS : 0);
}

static bool take_load(struct merging *m)
{
    struct fbw_facts *now = &m->card->facts;
    unsigned groups = m->loaded ? 0 : BUSY;
    if (m->loaded)
        forget(now, outlasting(m));
    else
        set_aside_unusable(m);
    if (!knows_any(now, CLOCKS) &&
        !(fbw_lifted_restraints(m->policy, &m->older->facts, now) & FBW_CAPPED))
        groups |= CLOCKS;
    if (!m->moved)
        groups |= REPLAYS | (knows_any(now, LINK) ? 0 : LINK);

    bool used = (groups && fill(m, groups)) || !m->loaded;
    used |= fbw_merge_results(&m->card->results, &m->older->results, m->date, is_superseded, m);
    if (!m->loaded || load_of(m->node, m->older) > m->load)
        m->load = load_of(m->node, m->older);
    m->loaded = true;
    return used;
}

/* A narrow link or a power brake beside someone else's load stands until the card is loaded again.
 */
static bool take_alarms(struct merging *m)
{
    const struct fbw_facts *then = &m->older->facts;
    bool alarming = (fbw_restraints(m->policy, then) & FBW_BRAKED) ||
                    link_rate(then) < fbw_pcie_rate(fbw_fact(then, FBW_FACT_PCIE_GEN_MAX),
                                                    fbw_fact(then, FBW_FACT_PCIE_WIDTH_MAX));
    if (m->loaded || m->strained || m->moved || m->older->results.count == 0)
        return false;
    m->strained = true;
    return alarming && fill(m, LINK | CLOCKS);
}

/* Wrong data counts even where the rates do not. */
static bool take_mismatches(struct merging *m)
{
    bool used = false;
    for (size_t i = 0; i < m->older->results.count; i++) {
        const struct fbw_result *result = &m->older->results.items[i];
        const struct fbw_result *newer = fbw_results_find(&m->card->results, result->test);
        if (!(result->mismatches > 0) || (newer && (m->loaded || newer->mismatches > 0)))
            continue;
        struct fbw_result wrong = fbw_result_unknown(result->test);
        wrong.mismatches = result->mismatches;
        wrong.measured_at = m->date;
        fbw_results_put(&m->card->results, wrong);
        used = true;
    }
    return used;
}

static void set_status(struct fbw_gpu *card, const struct fbw_gpu *from)
{
    card->status = from->status;
    fbw_set_text(&card->reason, from->reason);
}

/* A failure stands until the card has come through as long a load, and further. */
static bool take_status(struct merging *m, bool *failed)
{
    if (*failed)
        return false;
    bool outdone = m->loaded && m->load >= load_of(m->node, m->older) &&
                   m->card->results.count >= m->older->results.count;
    *failed = fbw_card_failed(m->node, m->older) && !outdone;
    if (*failed) {
        set_status(m->card, m->older);
        fill(m, PASSING);
    } else if (!m->loaded && fbw_reading_is_usable(m->policy, m->older)) {
        set_status(m->card, &(struct fbw_gpu){.status = FBW_STATUS_OK});
    }
    return *failed;
}

/* Returns whether the card has failed. */
static bool take_newest(struct merging *m)
{
    struct fbw_gpu *card = m->card;
    set_status(card, m->older);
    fbw_facts_merge(&card->facts, &m->older->facts);
    fbw_merge_results(&card->results, &m->older->results, m->date, NULL, NULL);
    m->loaded = fbw_reading_is_usable(m->policy, m->older);
    m->strained = m->older->results.count > 0;
    m->load = load_of(m->node, m->older);
    return fbw_card_failed(m->node, m->older);
}

static bool take_older(struct merging *m, bool *failed)
{
    bool used = fill(m, 0);
    used |= !m->moved && fill(m, SLOT);
    used |= take_status(m, failed);
    if (fbw_reading_is_usable(m->policy, m->older))
        return take_load(m) || used;
    used |= take_alarms(m);
    return take_mismatches(m) || used;
}

static bool take_name(char **name, const char *older)
{
    if (*name || !older)
        return false;
    *name = fbw_strdup(older);
    return true;
}

void fbw_merge_card(const struct fbw_layers *layers, enum fbw_use use, struct fbw_gpu *card)
{
    struct merging m = {.policy = layers->policy, .card = card};
    bool seen = false, failed = false;
    FBW_EACH (layer, layers->items, layers->count) {
        m.node = layer->node;
        m.date = fbw_layer_date(layers, layer);
        m.older =
            layer->foreign ? fbw_node_gpu_by_uuid(m.node, card->uuid) : fbw_find_card(m.node, card);
        if (!m.older || (layer->foreign && !seen))
            continue;
        bool used = take_name(&card->uuid, m.older->uuid) || !seen;
        used |= take_name(&card->model, m.older->model);
        used |= !layer->foreign && take_name(&card->pci_bus_id, m.older->pci_bus_id);
        m.moved = layer->foreign ||
                  (m.older->pci_bus_id && !fbw_same_text(m.older->pci_bus_id, card->pci_bus_id));
        if (seen)
            used |= take_older(&m, &failed);
        else
            failed = take_newest(&m);
        seen = true;
        if (used)
            fbw_layer_use(layer, use);
    }
    fbw_remove_void_results(&card->results);
}
