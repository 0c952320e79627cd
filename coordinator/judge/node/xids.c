/* The rule on Xids, the numbered errors in the driver's log. */
#include "common/memory.h"
#include "coordinator/judge/rules.h"

enum { XID_FELL_OFF_THE_BUS = 79 };

/* The Xids after which NVIDIA's catalogue asks for a reset, a reboot or a look at the hardware. */
static const struct xid_range {
    int first, last;
    enum fbw_symptom symptom;
} hardware_xids[] = {
    {46, 46, FBW_XID_OTHER},   {48, 48, FBW_XID_ECC},      {54, 54, FBW_XID_OTHER},
    {62, 62, FBW_XID_OTHER},   {64, 64, FBW_XID_REMAP},    {74, 74, FBW_XID_NVLINK},
    {79, 79, FBW_XID_OTHER},   {95, 95, FBW_XID_ECC},      {109, 110, FBW_XID_OTHER},
    {119, 120, FBW_XID_OTHER}, {136, 136, FBW_XID_OTHER},  {140, 140, FBW_XID_ECC},
    {143, 143, FBW_XID_OTHER}, {144, 150, FBW_XID_NVLINK}, {151, 151, FBW_XID_OTHER},
    {155, 156, FBW_XID_OTHER}, {158, 158, FBW_XID_OTHER},
};

static bool lists_xid(const struct fbw_facts *facts, enum fbw_fact list, int xid)
{
    const json_t *codes = fbw_fact_json(facts, list);
    for (size_t i = 0; i < json_array_size(codes); i++)
        if (json_number_value(json_array_get(codes, i)) == xid)
            return true;
    return false;
}

/* The log names a slot and keeps its lines until the next boot, so it may hold Xids of an earlier
 * card, or ones that an operator has dealt with. Without its time, an Xid is such a one if every
 * record has listed it since. */
static bool is_over(const struct fbw_node_context *context, const struct fbw_judged_gpu *card,
                    int xid)
{
    time_t at = fbw_xid_logged_at(card->facts, xid);
    const struct fbw_member *member = context->judged->member;
    const struct fbw_slot *slot = fbw_past_slot(context, card);
    if (!at)
        return slot && fbw_xid_set_has(&slot->ended_xids, xid);
    if (slot && at < slot->card_since)
        return true;
    FBW_EACH (resolution, member->resolutions, member->resolution_count)
        if (at <= resolution->at && fbw_resolution_covers(resolution, context->node, card->gpu))
            return true;
    return false;
}

static void raise_if_logged(struct fbw_node_context *context, const struct fbw_judged_gpu *card,
                            int xid, enum fbw_symptom symptom)
{
    bool under_load = lists_xid(card->facts, FBW_FACT_XID_CODES_UNDER_LOAD, xid);
    if (!under_load &&
        (!lists_xid(card->facts, FBW_FACT_XID_CODES, xid) || is_over(context, card, xid)))
        return;
    struct fbw_candidate *candidate = fbw_raise(context, card, "The driver logged Xid %d%s", xid,
                                                under_load ? " under our load" : "");
    candidate->symptom = symptom;
    if (xid == XID_FELL_OFF_THE_BUS)
        candidate->action = "The GPU fell off the bus. Power-cycle the node; if it happens again, "
                            "reseat or replace the card.";
    fbw_cite(candidate, "xid", xid);
    fbw_json_put(candidate->evidence, "logged_at",
                 fbw_json_time(fbw_xid_logged_at(card->facts, xid)));
    if (under_load) {
        candidate->severity = FBW_CRITICAL;
        candidate->measured_at = card->loaded_at;
        fbw_cite_fact(candidate, card->facts, FBW_FACT_XID_CODES_UNDER_LOAD);
    }
}

void fbw_rule_xid_error(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    if (!card->facts->known[FBW_FACT_XID_CODES] &&
        !card->facts->known[FBW_FACT_XID_CODES_UNDER_LOAD])
        return;
    FBW_EACH (range, hardware_xids, FBW_COUNT(hardware_xids))
        for (int xid = range->first; xid <= range->last; xid++)
            raise_if_logged(context, card, xid, range->symptom);
}
