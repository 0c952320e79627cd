#include "coordinator/history/trail.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

/* Clean sightings are counted apart, so that a long regression never crowds out its baseline. */
enum {
    OTHER_SIGHTINGS_MAX = 2,      /* Of one card. */
    DEPARTED_SIGHTINGS_MAX = 160, /* Of all the cards that have left the host. */
    ENDED_EPISODES_MAX = 256,
};

static void clear_sighting(struct fbw_trail_sighting *sighting)
{
    fbw_set_text(&sighting->uuid, NULL);
    fbw_set_text(&sighting->pci_bus_id, NULL);
    fbw_results_clear(&sighting->results);
}

void fbw_trail_clear(struct fbw_trail *trail)
{
    for (size_t i = 0; i < trail->sighting_count; i++)
        clear_sighting(&trail->sightings[i]);
    for (size_t i = 0; i < trail->episode_count; i++)
        free(trail->episodes[i].uuid);
    free(trail->sightings);
    free(trail->episodes);
    *trail = (struct fbw_trail){0};
}

static void keep_figures(struct fbw_results *figures, const struct fbw_results *results)
{
    FBW_EACH (result, results->items, results->count) {
        if (!fbw_tests[result->test].headline || isnan(result->median))
            continue;
        struct fbw_result figure = fbw_result_unknown(result->test);
        figure.median = result->median;
        figure.buffer_mib = result->buffer_mib;
        figure.revision = result->revision;
        fbw_results_put(figures, figure);
    }
}

void fbw_trail_sight(struct fbw_trail *trail, const struct fbw_policy *policy,
                     const struct fbw_node *record, struct fbw_moment when)
{
    for (size_t i = 0; i < record->gpu_count; i++) {
        const struct fbw_gpu *gpu = &record->gpus[i];
        if (!gpu->uuid)
            continue;
        struct fbw_trail_sighting *sighting = FBW_APPEND(trail->sightings, trail->sighting_count);
        *sighting = (struct fbw_trail_sighting){.when = when,
                                                .uuid = fbw_strdup(gpu->uuid),
                                                .pci_bus_id = fbw_strdup(gpu->pci_bus_id),
                                                .gpu_count = (int)record->gpu_count};
        if (fbw_reading_is_usable(policy, gpu))
            keep_figures(&sighting->results, &gpu->results);
    }
}

static bool has_finding(const struct fbw_node_report *judged, const char *uuid)
{
    const struct fbw_gpu *gpu = fbw_node_gpu_by_uuid(judged->member->node, uuid);
    for (size_t i = 0; gpu && i < judged->finding_count; i++)
        if (judged->findings[i]->severity != FBW_NOTE &&
            judged->findings[i]->code != FBW_CODE_STALE &&
            fbw_finding_names_gpu(judged->findings[i], gpu->index))
            return true;
    return false;
}

static bool is_clean(const struct fbw_trail_sighting *sighting)
{
    return !sighting->had_finding && sighting->results.count > 0;
}

/* Cleared sightings go last. */
static int compare_sightings(const void *left, const void *right)
{
    const struct fbw_trail_sighting *a = left, *b = right;
    if (!a->uuid || !b->uuid)
        return !a->uuid - !b->uuid;
    int order = fbw_is_before(b->when, a->when) - fbw_is_before(a->when, b->when);
    return order != 0 ? order : strcmp(a->uuid, b->uuid);
}

static void sort_sightings(struct fbw_trail *trail)
{
    fbw_sort(trail->sightings, trail->sighting_count, sizeof *trail->sightings, compare_sightings);
    while (trail->sighting_count > 0 && !trail->sightings[trail->sighting_count - 1].uuid)
        trail->sighting_count--;
}

static void thin_sightings(struct fbw_trail *trail, const struct fbw_node *node)
{
    size_t departed = 0;
    for (size_t i = trail->sighting_count; i-- > 0;) {
        struct fbw_trail_sighting *sighting = &trail->sightings[i];
        size_t newer = 0;
        for (size_t j = i + 1; j < trail->sighting_count; j++)
            newer += is_clean(&trail->sightings[j]) == is_clean(sighting) &&
                     fbw_same_text(trail->sightings[j].uuid, sighting->uuid);
        if (newer >= (is_clean(sighting) ? FBW_CLEAN_SIGHTINGS_MAX : OTHER_SIGHTINGS_MAX) ||
            (!fbw_node_gpu_by_uuid(node, sighting->uuid) && ++departed > DEPARTED_SIGHTINGS_MAX))
            clear_sighting(sighting);
    }
    sort_sightings(trail);
}

static void take_sightings(struct fbw_trail *trail, struct fbw_trail *fresh,
                           const struct fbw_node_report *judged)
{
    for (size_t i = 0; fresh->sighting_count > 0 && i < trail->sighting_count; i++)
        if (trail->sightings[i].when.run == fresh->sightings->when.run)
            clear_sighting(&trail->sightings[i]);
    for (size_t i = 0; i < fresh->sighting_count; i++) {
        fresh->sightings[i].had_finding = has_finding(judged, fresh->sightings[i].uuid);
        *FBW_APPEND(trail->sightings, trail->sighting_count) = fresh->sightings[i];
    }
    fresh->sighting_count = 0;
    sort_sightings(trail);
    thin_sightings(trail, judged->member->node);
}

bool fbw_episode_stood_before(const struct fbw_episode *episode, struct fbw_moment when)
{
    return fbw_is_before(episode->since, when) &&
           !(episode->until.run && fbw_is_before(episode->until, when));
}

bool fbw_episode_stood_after(const struct fbw_episode *episode, struct fbw_moment when)
{
    return !fbw_is_before(when, episode->since) &&
           (!episode->until.run || fbw_is_before(when, episode->until));
}

/* Undoes what an earlier form of the newest record did, and ends all that stood before it. */
static void end_episodes(struct fbw_trail *trail, struct fbw_moment newest)
{
    size_t ended = 0, kept = 0;
    for (size_t i = 0; i < trail->episode_count; i++)
        ended += !fbw_episode_stood_before(&trail->episodes[i], newest);
    for (size_t i = 0; i < trail->episode_count; i++) {
        struct fbw_episode episode = trail->episodes[i];
        if (fbw_episode_stood_before(&episode, newest)) {
            episode.until = newest;
        } else if (ended-- > ENDED_EPISODES_MAX || !fbw_is_before(episode.since, newest)) {
            free(episode.uuid);
            continue;
        }
        trail->episodes[kept++] = episode;
    }
    trail->episode_count = kept;
}

static void stand(struct fbw_trail *trail, const struct fbw_finding *finding, const char *uuid,
                  struct fbw_moment newest)
{
    for (size_t i = 0; i < trail->episode_count; i++) {
        struct fbw_episode *episode = &trail->episodes[i];
        if (episode->code == finding->code && fbw_same_text(episode->uuid, uuid) &&
            (!episode->until.run || episode->until.run == newest.run)) {
            episode->until = (struct fbw_moment){0};
            return;
        }
    }
    *FBW_APPEND(trail->episodes, trail->episode_count) = (struct fbw_episode){
        .code = finding->code,
        .uuid = fbw_strdup(uuid),
        .first_at = finding->state == FBW_STILL_THERE ? finding->since : newest.at,
        .since = newest};
}

/* A card that has vanished has not been cured. */
static void keep_vanished(struct fbw_trail *trail, const struct fbw_node *node,
                          struct fbw_moment newest)
{
    for (size_t i = 0; i < trail->episode_count; i++) {
        struct fbw_episode *episode = &trail->episodes[i];
        if (episode->until.run == newest.run && episode->uuid &&
            !fbw_node_gpu_by_uuid(node, episode->uuid))
            episode->until = (struct fbw_moment){0};
    }
}

void fbw_trail_advance(struct fbw_trail *trail, struct fbw_trail *fresh,
                       const struct fbw_node_report *judged, struct fbw_moment newest)
{
    const struct fbw_node *node = judged->member->node;
    take_sightings(trail, fresh, judged);
    end_episodes(trail, newest);
    for (size_t i = 0; i < judged->finding_count; i++) {
        const struct fbw_finding *finding = judged->findings[i];
        if (finding->code == FBW_CODE_STALE) /* It comes with the clock, not with a record. */
            continue;
        if (finding->code == FBW_CODE_GPU_MISSING)
            keep_vanished(trail, node, newest);
        if (finding->gpu_count == 0)
            stand(trail, finding, NULL, newest);
        for (size_t g = 0; g < finding->gpu_count; g++) {
            const struct fbw_gpu *gpu = fbw_node_gpu(node, finding->gpus[g]);
            if (gpu && gpu->uuid)
                stand(trail, finding, gpu->uuid, newest);
        }
    }
}
