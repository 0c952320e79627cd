/* From trails to what the judge is shown of a member's past. */
#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "coordinator/history/trail.h"

static void add_sighting(struct fbw_past *past, struct fbw_trail_sighting *from, const char *host)
{
    *FBW_APPEND(past->sightings, past->sighting_count) =
        (struct fbw_sighting){.uuid = fbw_strdup(from->uuid),
                              .host = fbw_strdup(host),
                              .pci_bus_id = fbw_strdup(from->pci_bus_id),
                              .run = fbw_strdup(from->when.run),
                              .measured_at = from->when.at,
                              .had_finding = from->had_finding,
                              .results = from->results};
    from->results = (struct fbw_results){0};
}

static void add_finding(struct fbw_past *past, const struct fbw_episode *episode)
{
    *FBW_APPEND(past->findings, past->finding_count) =
        (struct fbw_past_finding){episode->code, fbw_strdup(episode->uuid), episode->first_at};
}

static void recall_own(const struct fbw_index *index, const struct fbw_entry *entry,
                       struct fbw_moment when, struct fbw_past *past)
{
    struct fbw_trail trail;
    fbw_trail_read(index, entry, &trail);
    for (size_t i = 0; i < trail.sighting_count; i++) {
        if (fbw_is_before(trail.sightings[i].when, when)) {
            add_sighting(past, &trail.sightings[i], entry->host);
            past->gpu_count = fmax(past->gpu_count, trail.sightings[i].gpu_count);
        }
    }
    for (size_t i = 0; i < trail.episode_count; i++)
        if (fbw_episode_stood_before(&trail.episodes[i], when))
            add_finding(past, &trail.episodes[i]);
    past->known = past->sighting_count > 0 || past->finding_count > 0;
    fbw_trail_clear(&trail);
}

/* Whether the card was last seen in that host, going by the sightings gathered so far. */
static bool came_from(const struct fbw_past *past, const char *uuid, const char *host)
{
    const struct fbw_sighting *last = NULL;
    for (size_t i = 0; i < past->sighting_count; i++)
        if (fbw_same_text(past->sightings[i].uuid, uuid) &&
            (!last || past->sightings[i].measured_at >= last->measured_at))
            last = &past->sightings[i];
    return last && fbw_same_text(last->host, host);
}

static void recall_other(const struct fbw_index *index, const struct fbw_entry *other,
                         struct fbw_moment when, struct fbw_member *member)
{
    struct fbw_past *past = &member->past;
    struct fbw_trail trail;
    fbw_trail_read(index, other, &trail);
    for (size_t i = 0; i < trail.sighting_count; i++)
        if (fbw_is_before(trail.sightings[i].when, when) &&
            fbw_node_gpu_by_uuid(member->node, trail.sightings[i].uuid))
            add_sighting(past, &trail.sightings[i], other->host);
    for (size_t i = 0; i < trail.episode_count; i++)
        if (fbw_episode_stood_before(&trail.episodes[i], when) &&
            came_from(past, trail.episodes[i].uuid, other->host))
            add_finding(past, &trail.episodes[i]);
    fbw_trail_clear(&trail);
}

static int compare_sightings(const void *left, const void *right)
{
    const struct fbw_sighting *a = left, *b = right;
    if (a->measured_at != b->measured_at)
        return a->measured_at < b->measured_at ? -1 : 1;
    int order = strcmp(a->run, b->run);
    return order != 0 ? order : strcmp(a->uuid, b->uuid);
}

static void add_level(const struct fbw_member *member, const struct fbw_gpu *gpu,
                      const struct fbw_result *result, struct fbw_subject_past *subject)
{
    double figures[64];
    size_t count = 0;
    FBW_EACH (seen, member->past.sightings, member->past.sighting_count) {
        const struct fbw_result *then = fbw_results_find(&seen->results, result->test);
        if (then && !isnan(then->median) && !seen->had_finding && count < FBW_COUNT(figures) &&
            fbw_same_text(seen->uuid, gpu->uuid) && then->buffer_mib == result->buffer_mib &&
            then->revision == result->revision &&
            (!result->measured_at || seen->measured_at < result->measured_at ||
             (seen->measured_at == result->measured_at && then->median != result->median)) &&
            (fbw_tests[result->test].family != FBW_FAMILY_HOST ||
             fbw_same_text(seen->host, member->node->host)))
            figures[count++] = then->median;
    }
    if (count > 0)
        *FBW_APPEND(subject->levels, subject->level_count) =
            (struct fbw_level){result->test, count, NAN, (float)fbw_median(figures, count)};
}

static void add_levels_and_slots(struct fbw_member *member)
{
    struct fbw_past *past = &member->past;
    FBW_EACH (gpu, member->node->gpus, past->sighting_count ? member->node->gpu_count : 0) {
        struct fbw_subject_past *subject = FBW_APPEND(past->subjects, past->subject_count);
        subject->subject = fbw_subject_of_gpu(member->node->host, gpu);
        FBW_EACH (result, gpu->results.items, gpu->results.count)
            if (fbw_tests[result->test].headline)
                add_level(member, gpu, result, subject);
        const struct fbw_sighting *last = NULL;
        FBW_EACH (seen, past->sightings, past->sighting_count)
            if (fbw_same_text(seen->pci_bus_id, gpu->pci_bus_id) &&
                fbw_same_text(seen->host, member->node->host))
                last = seen;
        if (last)
            *FBW_APPEND(past->slots, past->slot_count) =
                (struct fbw_slot){fbw_strdup(last->pci_bus_id),
                                  fbw_strdup(last->uuid),
                                  NULL,
                                  last->measured_at,
                                  0,
                                  NAN};
    }
}

void fbw_recall_past(const struct fbw_index *index, const struct fbw_entry *entry,
                     struct fbw_moment when, struct fbw_member *member)
{
    struct fbw_past *past = &member->past;
    recall_own(index, entry, when, past);
    struct fbw_other_hosts others = {0};
    for (size_t i = 0; i < member->node->gpu_count; i++)
        fbw_index_add_holders(index, entry, member->node->gpus[i].uuid, &others);
    for (size_t i = 0; i < others.count; i++)
        recall_other(index, others.items[i], when, member);
    if (others.count > 0)
        fbw_sort(past->sightings, past->sighting_count, sizeof *past->sightings, compare_sightings);
    add_levels_and_slots(member);
}
