#include "coordinator/judge/groups.h"

#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/parallel.h"

static uint64_t mix(uint64_t hash, uint64_t bits)
{
    hash = (hash ^ bits ^ bits >> 32) * 0x9e3779b97f4a7c15u;
    return hash ^ hash >> 32;
}

static uint64_t bits_of(double number)
{
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

/* The slot that holds that group, or the free one where it would go. */
static struct fbw_like_group **slot_of(const struct fbw_like_groups *groups, const void *parent,
                                       int trait, double a, double b)
{
    uint64_t hash = mix(mix(mix(mix(0, (uintptr_t)parent), trait), bits_of(a)), bits_of(b));
    for (;; hash++) {
        struct fbw_like_group **slot = &groups->slots[hash & (groups->capacity - 1)];
        const struct fbw_like_group *group = *slot;
        if (!group ||
            (group->parent == parent && group->trait == trait && group->a == a && group->b == b))
            return slot;
    }
}

static void grow(struct fbw_like_groups *groups)
{
    struct fbw_like_groups old = *groups;
    groups->capacity = old.capacity ? 2 * old.capacity : 256;
    groups->slots = fbw_alloc(groups->capacity, sizeof(struct fbw_like_group *));
    for (size_t i = 0; i < old.capacity; i++) {
        struct fbw_like_group *group = old.slots[i];
        if (group)
            *slot_of(groups, group->parent, group->trait, group->a, group->b) = group;
    }
    free(old.slots);
}

struct fbw_like_group *fbw_like_group_of(struct fbw_like_groups *groups, const void *parent,
                                         int trait, double a, double b)
{
    if (2 * groups->count >= groups->capacity)
        grow(groups);
    /* Adding zero turns -0 into 0, which hashes differently. */
    a = isnan(a) ? -1 : a + 0.0;
    b = isnan(b) ? -1 : b + 0.0;
    struct fbw_like_group **slot = slot_of(groups, parent, trait, a, b);
    if (!*slot) {
        *slot = fbw_alloc(1, sizeof(struct fbw_like_group));
        **slot = (struct fbw_like_group){parent, trait, a, b, .spread = fbw_spread_of(NULL, 0)};
        groups->count++;
    }
    return *slot;
}

struct fbw_like_group *fbw_fact_series(struct fbw_like_groups *groups,
                                       const struct fbw_like_group *parent, enum fbw_fact fact)
{
    return fbw_like_group_of(groups, parent, FBW_BY_FACT, fact, 0);
}

struct fbw_like_group *fbw_result_series(struct fbw_like_groups *groups,
                                         const struct fbw_like_group *parent,
                                         const struct fbw_result *result)
{
    return fbw_like_group_of(groups, parent, FBW_BY_TEST + (int)result->test, result->buffer_mib,
                             fbw_detail_of(result).revision);
}

double fbw_text_number(struct fbw_like_groups *groups, const char *text)
{
    if (!text)
        return NAN;
    if (!groups->numbers_by_text)
        groups->numbers_by_text = json_object();
    char *key = fbw_strdup(text);
    for (char *c = key; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    json_t *number = json_object_get(groups->numbers_by_text, key);
    if (!number) {
        number = json_integer((json_int_t)groups->texts.count);
        json_object_set_new_nocheck(groups->numbers_by_text, key, number);
        fbw_strings_add(&groups->texts, key);
    }
    free(key);
    return json_number_value(number);
}

const char *fbw_numbered_text(const struct fbw_like_groups *groups, double number)
{
    return groups->texts.items[(size_t)number];
}

void fbw_series_add(struct fbw_like_group *series, double value)
{
    if (!isnan(value))
        *FBW_APPEND(series->values, series->count) = value;
}

void fbw_add_result(struct fbw_like_groups *groups, const struct fbw_like_group *group,
                    const struct fbw_result *result)
{
    if (group)
        fbw_series_add(fbw_result_series(groups, group, result), result->median);
}

static void close_group(void *groups, size_t at)
{
    struct fbw_like_group *group = ((struct fbw_like_groups *)groups)->slots[at];
    if (group)
        group->spread = fbw_spread_of(group->values, group->count);
}

void fbw_like_groups_close(struct fbw_like_groups *groups)
{
    fbw_for_each(groups->capacity, close_group, groups);
}

void fbw_like_groups_clear(struct fbw_like_groups *groups)
{
    for (size_t i = 0; i < groups->capacity; i++) {
        if (groups->slots[i])
            free(groups->slots[i]->values);
        free(groups->slots[i]);
    }
    free(groups->slots);
    json_decref(groups->numbers_by_text);
    fbw_strings_clear(&groups->texts);
    *groups = (struct fbw_like_groups){0};
}

size_t fbw_series_count_under(const struct fbw_like_group *series, double value)
{
    size_t low = 0;
    for (size_t high = series->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (series->values[middle] < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t count_at(const struct fbw_like_group *series, double value)
{
    return fbw_series_count_under(series, nextafter(value, INFINITY)) -
           fbw_series_count_under(series, value);
}

struct fbw_peer_counts fbw_count_peers(const struct fbw_like_group *series, double value)
{
    size_t at = isnan(value) ? 0 : count_at(series, value);
    if (at == 0)
        return (struct fbw_peer_counts){.typical_above = NAN};
    size_t above = series->count - fbw_series_count_under(series, value) - at;
    return (struct fbw_peer_counts){
        .others = series->count - 1,
        .above = above,
        .same = at - 1,
        .usual = value == series->spread.median ? 0 : count_at(series, series->spread.median),
        .typical_above = above ? series->values[series->count - (above + 1) / 2] : NAN,
    };
}
