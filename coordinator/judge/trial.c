#include "coordinator/judge/trial.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/judge/rules.h"

__attribute__((format(printf, 2, 0))) static void append(struct fbw_claim *claim,
                                                         const char *format, va_list args)
{
    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);
    fputs(claim->summary ? claim->summary : "", out);
    vfprintf(out, format, args);
    free(claim->summary);
    claim->summary = fbw_string_end(&stream);
}

struct fbw_claim *fbw_claim(struct fbw_trial *trial, const struct fbw_card *card,
                            const char *format, ...)
{
    const struct fbw_rule *rule = &fbw_rules[trial->code];
    struct fbw_claim *claim = FBW_APPEND(trial->claims, trial->claim_count);
    *claim = (struct fbw_claim){
        .code = trial->code,
        .kind = rule->kind,
        .severity = rule->severity,
        .symptom = rule->symptom,
        .explains = rule->explains,
        .gpus = {card ? card->gpu->index : 0},
        .gpu_count = card != NULL,
        .share = NAN,
        .action = rule->action,
        .evidence = json_object(),
        .measured_at = card && rule->under_load ? card->loaded_at : trial->node->measured_at,
    };
    va_list args;
    va_start(args, format);
    append(claim, format, args);
    va_end(args);
    if (card && card->facts->known[FBW_FACT_XID_CODES] &&
        json_array_size(card->facts->values[FBW_FACT_XID_CODES].json))
        fbw_cite_fact(claim, card->facts, FBW_FACT_XID_CODES);
    return claim;
}

void fbw_claim_is_about(struct fbw_claim *claim, const struct fbw_pair *pair)
{
    claim->gpus[0] = pair->ends[0];
    claim->gpus[1] = pair->ends[1];
    claim->gpu_count = 2;
}

void fbw_claim_append(struct fbw_claim *claim, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    append(claim, format, args);
    va_end(args);
}

void fbw_claim_give_reason(struct fbw_claim *claim, const char *status, const char *reason)
{
    if (reason)
        fbw_claim_append(claim, ": %.400s", reason);
    fbw_cite_text(claim, "status", status);
    fbw_cite_text(claim, "reason", reason);
}

bool fbw_claim_involves(const struct fbw_claim *claim, int index)
{
    return (claim->gpu_count > 0 && claim->gpus[0] == index) ||
           (claim->gpu_count > 1 && claim->gpus[1] == index);
}

void fbw_cite(struct fbw_claim *claim, const char *key, double number)
{
    fbw_json_put(claim->evidence, key, fbw_json_number(round(number * 100) / 100));
}

void fbw_cite_text(struct fbw_claim *claim, const char *key, const char *text)
{
    fbw_json_put(claim->evidence, key, fbw_json_text(text));
}

void fbw_cite_result(struct fbw_claim *claim, const struct fbw_result *result)
{
    fbw_cite_text(claim, "test", fbw_tests[result->test].name);
    fbw_cite(claim, "buffer_mib", result->buffer_mib ? (double)result->buffer_mib : NAN);
    fbw_cite(claim, "first", result->first);
    if (result->measured_at)
        claim->measured_at = result->measured_at;
}

void fbw_cite_fact(struct fbw_claim *claim, const struct fbw_facts *facts, enum fbw_fact fact)
{
    fbw_json_put(claim->evidence, fbw_fact_table[fact].name, fbw_fact_to_json(facts, fact));
}

const struct fbw_claim *fbw_find_claim(const struct fbw_trial *trial, enum fbw_code code, int index)
{
    for (size_t i = 0; i < trial->claim_count; i++) {
        const struct fbw_claim *claim = &trial->claims[i];
        if (claim->code == code &&
            (index < 0 ? claim->gpu_count == 0 : fbw_claim_involves(claim, index)))
            return claim;
    }
    return NULL;
}

bool fbw_are_most(const struct fbw_trial *trial, size_t count, size_t others)
{
    return (double)count >= trial->thresholds->most_min_others &&
           100.0 * (double)count >= trial->thresholds->most_percent * (double)others;
}

struct fbw_tally fbw_tally_fact(const struct fbw_trial *trial, const struct fbw_group *group,
                                const struct fbw_facts *facts, enum fbw_fact fact)
{
    if (!group)
        return (struct fbw_tally){.typical_above = NAN};
    return fbw_tally(fbw_fact_series(&trial->census->groups, group, fact),
                     fbw_census_fact(trial->census, facts, fact));
}

void fbw_expect_change(time_t *changes_at, time_t when)
{
    if (when && (!*changes_at || when < *changes_at))
        *changes_at = when;
}

void fbw_trial_clear(struct fbw_trial *trial)
{
    for (size_t i = 0; i < trial->claim_count; i++) {
        free(trial->claims[i].summary);
        json_decref(trial->claims[i].evidence);
    }
    free(trial->claims);
    trial->claims = NULL;
    trial->claim_count = 0;
}
