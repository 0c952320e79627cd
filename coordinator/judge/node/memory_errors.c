/* Rules on what a card reports about its memory: ECC, spare rows, wear and the infoROM. */
#include "common/memory.h"
#include "coordinator/judge/rules.h"

void fbw_rule_ecc_off(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    if (fbw_fact(card->facts, FBW_FACT_ECC_ENABLED) != 0 ||
        fbw_fact(card->facts, FBW_FACT_ECC_DEFAULT) != 1)
        return;
    struct fbw_candidate *candidate =
        fbw_raise(context, card, "ECC is off, though the card ships with it on");
    fbw_cite_fact(candidate, card->facts, FBW_FACT_ECC_ENABLED);
    fbw_cite_fact(candidate, card->facts, FBW_FACT_ECC_DEFAULT);
}

void fbw_rule_ecc_errors(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    double errors = fbw_fact(card->facts, FBW_FACT_ECC_UNCORRECTED_VOLATILE);
    if (!(errors > context->thresholds->ecc_errors_allowed))
        return;
    struct fbw_candidate *candidate =
        fbw_raise(context, card, "The memory had %s since the driver loaded",
                  fbw_count(errors, "uncorrected error").text);
    candidate->share = 1 / errors;
    fbw_cite_fact(candidate, card->facts, FBW_FACT_ECC_UNCORRECTED_VOLATILE);
    fbw_cite_fact(candidate, card->facts, FBW_FACT_ECC_UNCORRECTED_LIFETIME);
}

static void raise_remap(struct fbw_node_context *context, const struct fbw_judged_gpu *card,
                        enum fbw_fact flag, const char *summary)
{
    if (fbw_fact(card->facts, flag) != 1)
        return;
    struct fbw_candidate *candidate = fbw_raise(context, card, "%s", summary);
    fbw_cite_fact(candidate, card->facts, flag);
    fbw_cite_fact(candidate, card->facts, FBW_FACT_ROWS_REMAPPED);
    fbw_cite_fact(candidate, card->facts, FBW_FACT_PAGES_RETIRED);
}

void fbw_rule_row_remap_failed(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    raise_remap(context, card, FBW_FACT_ROW_REMAP_FAILED,
                "A bad memory row could not be replaced by a spare");
}

void fbw_rule_row_remap_pending(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    raise_remap(context, card, FBW_FACT_ROW_REMAP_PENDING,
                "A bad memory row stays in use until the GPU is reset");
    raise_remap(context, card, FBW_FACT_PAGE_RETIREMENT_PENDING,
                "A bad memory page stays in use until the GPU is reset");
}

void fbw_rule_memory_worn(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    const struct fbw_thresholds *t = context->thresholds;
    const struct {
        enum fbw_fact fact;
        double allowed;
        const char *words;
    } counts[] = {
        {FBW_FACT_ECC_CORRECTED_VOLATILE, t->ecc_corrected_allowed,
         "corrected errors since the driver loaded"},
        {FBW_FACT_ROWS_REMAPPED, t->rows_remapped_allowed, "remapped rows"},
        {FBW_FACT_PAGES_RETIRED, t->pages_retired_allowed, "retired pages"},
    };
    struct fbw_candidate *candidate = NULL;
    if (fbw_fact(card->facts, FBW_FACT_SRAM_THRESHOLD_EXCEEDED) == 1) {
        candidate =
            fbw_raise(context, card, "SRAM errors have passed NVIDIA's limit for a replacement");
        candidate->severity = FBW_CRITICAL;
        candidate->action = "Drain the node and replace the card; fleetbw report --gpu gives the "
                            "evidence for the vendor.";
        fbw_cite_fact(candidate, card->facts, FBW_FACT_SRAM_THRESHOLD_EXCEEDED);
    }
    FBW_EACH (count, counts, FBW_COUNT(counts)) {
        double value = fbw_fact(card->facts, count->fact);
        if (!(value > count->allowed))
            continue;
        const char *separator = candidate ? ";" : ":";
        if (!candidate)
            candidate = fbw_raise(context, card, "The memory is wearing out");
        fbw_say(candidate, "%s %s %s, over the %s allowed", separator, fbw_count(value, NULL).text,
                count->words, fbw_count(count->allowed, NULL).text);
        fbw_cite_fact(candidate, card->facts, count->fact);
    }
}

void fbw_rule_inforom_corrupt(struct fbw_node_context *context, const struct fbw_judged_gpu *card)
{
    if (fbw_fact(card->facts, FBW_FACT_INFOROM_VALID) == 0)
        fbw_cite_fact(fbw_raise(context, card, "The infoROM fails its checksum"), card->facts,
                      FBW_FACT_INFOROM_VALID);
}
