#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/fold/observation.h"

unsigned fbw_phases_of(const struct fbw_results *results)
{
    unsigned phases = 0;
    FBW_EACH (result, results->items, results->count)
        phases |= 1u << fbw_tests[result->test].phase;
    return phases;
}

static bool is_better(enum fbw_test test, double figure, double than)
{
    return fbw_tests[test].lower_is_better ? figure < than : figure > than;
}

/* The attempt's result, with its date and conditions. One from a folded record has them already. */
static struct fbw_result dated_copy(const struct fbw_observation *seen,
                                    const struct fbw_result *result)
{
    const struct fbw_attempt *attempt = seen->attempt;
    struct fbw_result copy = fbw_result_copy(result);
    copy.measured_at = fbw_date_in(attempt, copy.measured_at);
    if (!copy.conditions.held_percent) {
        copy.conditions = seen->conditions;
        copy.read_once = fbw_was_read_once(attempt->record, result);
    }
    return copy;
}

/* Of two readings in one run. `first` is the worst that was bettered. */
static struct fbw_result choose(enum fbw_join join, const struct fbw_result *old,
                                struct fbw_result *newer)
{
    enum fbw_test test = old->test;
    bool improved = is_better(test, fbw_judged_figure(newer), fbw_judged_figure(old));
    bool takes_new = newer->buffer_mib == old->buffer_mib && improved == (join == FBW_REPEAT);
    struct fbw_result kept = fbw_result_copy(takes_new ? newer : old);
    if (join == FBW_REPEAT && newer->buffer_mib == old->buffer_mib) {
        bool is_faster = is_better(test, newer->median, old->median);
        kept.median = is_faster ? newer->median : old->median;
        struct fbw_result_detail detail = fbw_detail_of(&kept);
        detail.first = is_faster ? old->median : newer->median;
        if (is_better(test, detail.first, fbw_detail_of(old).first))
            detail.first = fbw_detail_of(old).first;
        fbw_result_set_detail(&kept, detail);
        kept.read_once = false;
    }
    fbw_result_clear(newer);
    return kept;
}

static void add_wrong_places(struct fbw_result *into, const struct fbw_result *from)
{
    const struct fbw_wrong_places *places = fbw_detail_of(from).wrong_at;
    for (size_t i = 0; places && i < places->count; i++)
        fbw_result_add_wrong(into, places->items[i]);
}

/* A run counts all its wrong words. Over runs, the last count stands. */
static void keep_wrong_data(enum fbw_join join, const struct fbw_result *old,
                            const struct fbw_result *newer, struct fbw_result *kept)
{
    if (newer->mismatches > 0 && old->mismatches > 0)
        kept->mismatches = newer->mismatches + (join == FBW_NEW_RUN ? 0 : old->mismatches);
    else
        kept->mismatches = fmax(old->mismatches, newer->mismatches);
    if (join != FBW_NEW_RUN || !(newer->mismatches > 0))
        add_wrong_places(kept, old);
    add_wrong_places(kept, newer);
}

static void strip_figure(struct fbw_result *result)
{
    struct fbw_result bare = fbw_result_unknown(result->test);
    bare.mismatches = result->mismatches;
    bare.measured_at = result->measured_at;
    add_wrong_places(&bare, result);
    fbw_result_clear(result);
    *result = bare;
}

/* A figure that may be too high counts only where it is the worse, or fills a gap. Patterns fill
 * none, since whatever inflated the memory's rates inflates them more. */
static bool counts_though_inflated(enum fbw_join join, const struct fbw_result *old,
                                   const struct fbw_result *newer)
{
    enum fbw_family family = fbw_tests[newer->test].family;
    if (!old || isnan(old->median))
        return family != FBW_FAMILY_PATTERN;
    return join != FBW_REPEAT && family != FBW_UNJUDGED && newer->buffer_mib == old->buffer_mib &&
           is_better(newer->test, fbw_judged_figure(old), fbw_judged_figure(newer));
}

/* `has_usable` is whether the state has usable figures, now or from before. */
static void fold_result(const struct fbw_observation *seen, bool has_usable,
                        const struct fbw_result *result, struct fbw_results *into)
{
    enum fbw_join join = seen->attempt->join;
    const struct fbw_result *old = fbw_results_find(into, result->test);
    bool has_old_figure = old && !isnan(old->median);
    bool is_inflated = seen->inflated & 1U << fbw_tests[result->test].phase;
    bool counts =
        !isnan(result->median) &&
        (!has_usable || (is_inflated ? counts_though_inflated(join, old, result) : seen->usable));
    if (!counts && !(result->mismatches > 0))
        return;

    struct fbw_result kept = !counts && old ? fbw_result_copy(old) : dated_copy(seen, result);
    if (!counts && !old)
        strip_figure(&kept);
    else if (counts && has_old_figure && join != FBW_NEW_RUN && seen->usable)
        kept = choose(join, old, &kept);
    if (old)
        keep_wrong_data(join, old, result, &kept);
    fbw_results_put(into, kept);
}

void fbw_fold_results(const struct fbw_observation *seen, const struct fbw_results *from,
                      struct fbw_provenance *provenance, struct fbw_results *into)
{
    /* Disturbed figures are shown only while there are no others. */
    if (seen->usable && provenance->disturbed)
        fbw_drop_figures(into, NULL, NULL);
    provenance->usable |= seen->usable;
    provenance->disturbed = !provenance->usable && (provenance->disturbed || from->count > 0);

    FBW_EACH (result, from->items, from->count)
        fold_result(seen, provenance->usable, result, into);
    if (from->other_mismatches > 0)
        into->other_mismatches = from->other_mismatches +
                                 (seen->attempt->join == FBW_NEW_RUN ? 0 : into->other_mismatches);
    if (fbw_has_wrong_data(from))
        into->mismatches_at = from->mismatches_at ? from->mismatches_at : seen->attempt->at;
}

static void remove_empty(struct fbw_results *results)
{
    size_t kept = 0;
    FBW_EACH (result, results->items, results->count) {
        if (!isnan(result->median) || result->mismatches > 0)
            results->items[kept++] = *result;
        else
            fbw_result_clear(result);
    }
    results->count = kept;
}

size_t fbw_drop_figures(struct fbw_results *results, fbw_figure_filter *goes, const void *context)
{
    size_t count = 0;
    FBW_EACH (result, results->items, results->count) {
        if (!isnan(result->median) && (!goes || goes(result, context))) {
            strip_figure(result);
            count++;
        }
    }
    if (count > 0)
        remove_empty(results);
    return count;
}

void fbw_add_wrong_data(const struct fbw_results *from, time_t at, struct fbw_results *into)
{
    if (!fbw_has_wrong_data(from))
        return;
    into->mismatches_at = from->mismatches_at ? from->mismatches_at : at;
    into->other_mismatches = fmax(into->other_mismatches, from->other_mismatches);
    FBW_EACH (result, from->items, from->count) {
        if (!(result->mismatches > 0))
            continue;
        struct fbw_result wrong = fbw_result_copy(result);
        wrong.measured_at = into->mismatches_at;
        strip_figure(&wrong);
        fbw_results_put(into, wrong);
    }
}

void fbw_forget_wrong_data(struct fbw_results *results)
{
    FBW_EACH (result, results->items, results->count) {
        if (result->mismatches > 0)
            result->mismatches = 0;
        struct fbw_result_detail detail = fbw_detail_of(result);
        detail.wrong_at = NULL;
        fbw_result_set_detail(result, detail);
    }
    results->other_mismatches = 0;
    results->mismatches_at = 0;
    remove_empty(results);
}
