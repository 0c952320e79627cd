#include <math.h>

#include "common/memory.h"
#include "coordinator/fold/observation.h"
#include "coordinator/judge/causes.h"

enum outcome {
    KEEP,
    REPLACE, /* Also with nothing, if the attempt lacks the fact. */
    WORSEN,  /* The worse of the two stands. */
};

/* One subject's facts, and the attempt's. */
struct meeting {
    const struct fbw_observation *seen;
    const struct fbw_facts *old, *new;
    const struct fbw_provenance *provenance;
    bool same_run;
};

/* The first known fact that is renewed so, or FBW_FACT_COUNT. */
static enum fbw_fact first_known(const struct fbw_facts *facts, enum fbw_renewal renewal)
{
    enum fbw_fact fact = 0;
    while (fact < FBW_FACT_COUNT &&
           !(facts->known[fact] && fbw_fact_table[fact].renewal == renewal))
        fact++;
    return fact;
}

static double link_rate(const struct fbw_facts *facts)
{
    return fbw_pcie_rate(fbw_fact(facts, FBW_FACT_PCIE_GEN), fbw_fact(facts, FBW_FACT_PCIE_WIDTH));
}

/* Whether the attempt could not read one of these facts, which an earlier one did. */
static bool lacks_any(const struct meeting *m, const enum fbw_fact *facts, size_t count)
{
    FBW_EACH (fact, facts, count)
        if (m->old->known[*fact] && !m->new->known[*fact])
            return true;
    return false;
}

/* No neighbour can narrow a link, so a narrow one counts even on a busy GPU. */
static enum outcome link_outcome(const struct meeting *m)
{
    static const enum fbw_fact judged[] = {FBW_FACT_PCIE_GEN, FBW_FACT_PCIE_WIDTH};
    enum fbw_fact old = first_known(m->old, FBW_WITH_LINK);
    /* A link that was read through a lesser slot or riser says nothing of the present one. */
    if (first_known(m->new, FBW_WITH_LINK) == FBW_FACT_COUNT)
        return !m->same_run && fbw_best_link_rate(m->new) > fbw_best_link_rate(m->old) ? REPLACE
                                                                                       : KEEP;
    if (lacks_any(m, judged, FBW_COUNT(judged)))
        return WORSEN;
    if (old == FBW_FACT_COUNT || link_rate(m->new) < link_rate(m->old))
        return REPLACE;
    return !m->same_run && (m->seen->usable || !m->provenance->loads[old]) ? REPLACE : KEEP;
}

static enum outcome clocks_outcome(const struct meeting *m)
{
    static const enum fbw_fact judged[] = {FBW_FACT_SM_CLOCK_MHZ, FBW_FACT_MEMORY_CLOCK_MHZ,
                                           FBW_FACT_THROTTLE_REASONS};
    const struct fbw_observation *seen = m->seen;
    unsigned before = fbw_restraints(seen->policy, m->old);
    unsigned now = fbw_restraints(seen->policy, m->new);
    enum fbw_fact old = first_known(m->old, FBW_WITH_CLOCKS);
    if (first_known(m->new, FBW_WITH_CLOCKS) == FBW_FACT_COUNT) {
        /* Clocks that a power cap held down would otherwise outlive it as a fault of their own. */
        bool uncapped = (before & ~now & FBW_CAPPED) && m->new->known[FBW_FACT_POWER_LIMIT_W];
        return uncapped && !m->same_run && !(before & (FBW_HOT | FBW_BRAKED)) ? REPLACE : KEEP;
    }
    bool was_disturbed = old == FBW_FACT_COUNT || !m->provenance->loads[old];
    if (was_disturbed && (seen->usable || !m->provenance->usable || (before & FBW_BRAKED)))
        return m->same_run && (before & FBW_BRAKED) ? WORSEN : REPLACE;
    if (!seen->usable)
        return (seen->inflated ? now : now & FBW_BRAKED) ? WORSEN : KEEP;
    /* Copies alone do not raise the clocks. */
    if (!(seen->phases & (1u << FBW_PHASE_DEVICE | 1u << FBW_PHASE_SUSTAINED)))
        return now & (FBW_BRAKED | FBW_HOT) ? WORSEN : KEEP;
    /* Heat takes time to show, so a shorter load that did not see it proves nothing. */
    bool too_short = (before & FBW_HOT) && seen->load + 1 < m->provenance->loads[old];
    bool is_blind = (before & ~FBW_CAPPED) && lacks_any(m, judged, FBW_COUNT(judged));
    return too_short || is_blind ? WORSEN : REPLACE;
}

static bool has_item(const json_t *list, const json_t *item)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_equal(json_array_get(list, i), item))
            return true;
    return false;
}

/* Whether it lists an Xid that came from the log alone, at that time or later. */
static bool has_logged_xid(const struct fbw_facts *facts, time_t since)
{
    const json_t *xids = fbw_fact_json(facts, FBW_FACT_XID_CODES);
    for (size_t i = 0; i < json_array_size(xids); i++) {
        const json_t *xid = json_array_get(xids, i);
        time_t at = fbw_xid_logged_at(facts, json_number_value(xid));
        if (!has_item(fbw_fact_json(facts, FBW_FACT_XID_CODES_UNDER_LOAD), xid) &&
            (!at || at >= since))
            return true;
    }
    return false;
}

/* Often only root can read the log. A load without it lists its own Xids, if any, and says nothing
 * of the others. Those end once the log would no longer give them. */
static enum outcome log_outcome(const struct meeting *m)
{
    bool is_known = m->new->known[FBW_FACT_XID_CODES];
    bool has_read_log =
        is_known && (json_array_size(fbw_fact_json(m->new, FBW_FACT_XID_CODES)) == 0 ||
                     has_logged_xid(m->new, 0));
    if (!has_read_log && has_logged_xid(m->old, m->seen->attempt->at - FBW_XID_RECENT_S))
        return WORSEN;
    return is_known || m->seen->usable ? REPLACE : KEEP;
}

static bool shows_errors(const struct fbw_facts *facts, enum fbw_fact fact)
{
    if (!facts->known[fact] || fbw_fact_table[fact].worse != FBW_MORE)
        return false;
    if (fbw_fact_table[fact].type == FBW_TYPE_NUMBER)
        return facts->values[fact].number > 0;
    return json_array_size(facts->values[fact].json) + json_object_size(facts->values[fact].json);
}

static bool has_phase_of(const struct fbw_observation *seen, enum fbw_fact fact)
{
    return seen->phases & 1u << fbw_fact_table[fact].phase;
}

static enum outcome phase_outcome(const struct meeting *m, enum fbw_fact fact)
{
    const struct fbw_observation *seen = m->seen;
    if (!seen->usable || !(has_phase_of(seen, fact) || m->provenance->unprovoked[fact])) {
        /* Another's traffic adds to a count of errors, but excuses no Xid. */
        bool is_ours = !seen->phases || seen->usable || seen->inflated;
        bool counts =
            !m->provenance->usable ||
            (shows_errors(m->new, fact) && (is_ours || fact == FBW_FACT_XID_CODES_UNDER_LOAD));
        return counts ? WORSEN : KEEP;
    }
    bool too_short = seen->load + 1 < m->provenance->loads[fact];
    return shows_errors(m->old, fact) && (too_short || !m->new->known[fact]) ? WORSEN : REPLACE;
}

static enum outcome outcome_of(const struct meeting *m, enum fbw_fact fact)
{
    const struct fbw_observation *seen = m->seen;
    enum fbw_node_status status = seen->attempt->record->status;
    enum outcome if_known = m->new->known[fact] ? REPLACE : KEEP;
    switch (fbw_fact_table[fact].renewal) {
    case FBW_BY_VALUE_OR_LOAD:
        return seen->usable ? REPLACE : if_known;
    case FBW_BY_ANY_ANSWER:
        return status == FBW_NODE_OK || status == FBW_NODE_PARTIAL ? REPLACE : if_known;
    case FBW_BY_PHASE:
        return phase_outcome(m, fact);
    case FBW_BY_ALL_PAIRS:
        return fbw_record_has_all_pairs(seen->attempt->record) ? if_known : WORSEN;
    case FBW_WITH_FIGURES:
        if (seen->usable)
            return m->same_run && m->provenance->usable ? if_known : REPLACE;
        return m->provenance->usable || (m->provenance->disturbed && !seen->phases) ? KEEP
                                                                                    : REPLACE;
    case FBW_BY_LISTING:
        return KEEP;
    default:
        return if_known;
    }
}

/* Of two lists, or of two objects with the greater number under each key. */
static json_t *union_of(json_t *old, json_t *new)
{
    json_t *both = json_copy(old), *item;
    const char *key;
    size_t i;
    json_array_foreach (new, i, item)
        if (!has_item(both, item))
            json_array_append(both, item);
    json_object_foreach (new, key, item)
        if (json_number_value(item) >= json_number_value(json_object_get(both, key)))
            json_object_set(both, key, item);
    return both;
}

static void replace(enum fbw_fact fact, const struct fbw_facts *from, struct fbw_facts *into)
{
    enum fbw_fact_type type = fbw_fact_table[fact].type;
    if (!from->known[fact] || type == FBW_TYPE_TEXT)
        fbw_set_fact_text(into, fact, fbw_fact_text(from, fact));
    else if (type == FBW_TYPE_LIST || type == FBW_TYPE_OBJECT)
        fbw_set_fact_json(into, fact, fbw_fact_to_json(from, fact));
    else
        fbw_set_fact(into, fact, fbw_fact(from, fact));
}

/* Both know the fact. */
static void worsen(enum fbw_fact fact, const struct fbw_facts *from, struct fbw_facts *into)
{
    const struct fbw_fact_info *info = &fbw_fact_table[fact];
    double old = fbw_fact(into, fact), new = fbw_fact(from, fact);
    if (info->worse == FBW_NEITHER) {
        if (!info->healthy || !fbw_same_text(fbw_fact_text(from, fact), info->healthy))
            replace(fact, from, into);
    } else if (info->type == FBW_TYPE_LIST || info->type == FBW_TYPE_OBJECT) {
        fbw_set_fact_json(into, fact, union_of(into->values[fact].json, from->values[fact].json));
    } else if (info->type == FBW_TYPE_THROTTLE) {
        fbw_set_fact(into, fact, (unsigned)old | (unsigned)new);
    } else {
        fbw_set_fact(into, fact, info->worse == FBW_MORE ? fmax(old, new) : fmin(old, new));
    }
}

void fbw_fold_facts(const struct fbw_observation *seen, const struct fbw_facts *from,
                    struct fbw_provenance *provenance, struct fbw_facts *into)
{
    const struct meeting m = {seen, into, from, provenance, seen->attempt->join != FBW_NEW_RUN};
    const enum outcome link = link_outcome(&m), clocks = clocks_outcome(&m), log = log_outcome(&m);
    for (enum fbw_fact fact = 0; fact < FBW_FACT_COUNT; fact++) {
        enum fbw_renewal renewal = fbw_fact_table[fact].renewal;
        if (!from->known[fact] && !into->known[fact])
            continue;
        enum outcome outcome = renewal == FBW_WITH_LINK     ? link
                               : renewal == FBW_WITH_CLOCKS ? clocks
                               : renewal == FBW_BY_LOG      ? log
                                                            : outcome_of(&m, fact);
        /* What another process did to the facts goes when it does, even within a run. */
        bool was_disturbed = provenance->disturbed && renewal == FBW_WITH_CLOCKS;
        if (outcome == REPLACE && m.same_run && renewal != FBW_WITH_LINK &&
            renewal != FBW_WITH_FIGURES && !was_disturbed)
            outcome = WORSEN;
        if (renewal == FBW_BY_PHASE &&
            (outcome == REPLACE || (outcome == WORSEN && shows_errors(from, fact))))
            provenance->unprovoked[fact] =
                seen->usable && shows_errors(from, fact) && !has_phase_of(seen, fact) &&
                (provenance->unprovoked[fact] || !shows_errors(into, fact));
        if (outcome == REPLACE || (outcome == WORSEN && !into->known[fact])) {
            replace(fact, from, into);
            bool has_load = renewal == FBW_BY_PHASE || renewal >= FBW_WITH_LINK;
            provenance->loads[fact] = has_load && seen->usable ? seen->load + 1 : 0;
        } else if (outcome == WORSEN && from->known[fact]) {
            worsen(fact, from, into);
        }
    }
}
