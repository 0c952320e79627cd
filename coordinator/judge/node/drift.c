/* Rules on versions and settings that differ from the policy's, or from those of like hardware. */
#include <math.h>
#include <string.h>

#include "coordinator/judge/rules.h"

/* Whether the policy states a glob, and known text does not fit it. */
static bool breaks(const char *glob, const char *text)
{
    return glob && text && !fbw_glob_fits(glob, text);
}

void fbw_rule_driver_drift(struct fbw_node_context *context)
{
    const struct fbw_facts *facts = &context->node->facts;
    const char *driver = fbw_fact_text(facts, FBW_FACT_DRIVER_VERSION);
    const char *asked = context->judged->asked.driver_version;
    double usual = fbw_usual_value(context, context->judged->like, facts, FBW_FACT_DRIVER_VERSION);
    if (!driver || (asked ? !breaks(asked, driver) : isnan(usual)))
        return;
    const char *expected = asked ? asked : fbw_numbered_text(&context->cohorts->groups, usual);
    struct fbw_candidate *candidate =
        fbw_raise(context, NULL, "The driver is %.60s, where %s %.60s", driver,
                  asked ? "the policy asks for" : "most like nodes run", expected);
    fbw_cite_fact(candidate, facts, FBW_FACT_DRIVER_VERSION);
    fbw_cite_text(candidate, "expected", expected);
    fbw_cite_text(candidate, "compared_with", asked ? "policy" : "like_nodes");
}

static bool raise_if_not_as_asked(struct fbw_node_context *context,
                                  const struct fbw_judged_gpu *card, const char *key,
                                  const char *text, const char *glob)
{
    if (!breaks(glob, text))
        return false;
    struct fbw_candidate *candidate = fbw_raise(
        context, card, "The %s is %.80s, where the policy asks for %.80s", key, text, glob);
    if (strcasestr(text, glob))
        fbw_say(candidate, "; a part of it is matched by \"*%.80s*\"", glob);
    candidate->action = "Have the card flashed or exchanged as agreed, or correct the policy.";
    fbw_cite_text(candidate, key, text);
    fbw_cite_text(candidate, "expected", glob);
    fbw_cite_text(candidate, "compared_with", "policy");
    return true;
}

void fbw_rule_card_drift(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    if (raise_if_not_as_asked(context, card, "model", card->gpu->model, card->asked.model) ||
        raise_if_not_as_asked(context, card, "vbios", fbw_fact_text(card->facts, FBW_FACT_VBIOS),
                              card->asked.vbios))
        return;
    double vbios = card->asked.vbios
                       ? NAN
                       : fbw_usual_value(context, card->on_like_nodes, card->facts, FBW_FACT_VBIOS);
    double persistent =
        fbw_usual_value(context, card->on_like_nodes, card->facts, FBW_FACT_PERSISTENCE_MODE);
    if (isnan(vbios) && isnan(persistent))
        return;
    struct fbw_candidate *candidate = fbw_raise(context, card, "Unlike most like GPUs, it has");
    candidate->severity = FBW_NOTE;
    if (!isnan(vbios)) {
        fbw_say(candidate, " VBIOS %.60s, not %.60s%s", fbw_fact_text(card->facts, FBW_FACT_VBIOS),
                fbw_numbered_text(&context->cohorts->groups, vbios),
                isnan(persistent) ? "" : ", and");
        fbw_cite_fact(candidate, card->facts, FBW_FACT_VBIOS);
    }
    if (!isnan(persistent)) {
        fbw_say(candidate, " persistence mode %s", persistent == 1 ? "off" : "on");
        fbw_cite_fact(candidate, card->facts, FBW_FACT_PERSISTENCE_MODE);
    }
}
