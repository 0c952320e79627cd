/* A trail as one line: [[SIGHTING], [EPISODE]]. Arrays, since there are some for every GPU. */
#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/history/trail.h"

/* Median, buffer and revision of each headline test; a lone null for one without a figure. */
static json_t *figures_to_json(const struct fbw_results *results)
{
    json_t *array = json_array();
    for (enum fbw_test test = 0; results->count && test < FBW_TEST_COUNT; test++) {
        if (!fbw_tests[test].headline)
            continue;
        const struct fbw_result *result = fbw_results_find(results, test);
        json_array_append_new(array, fbw_json_number(result ? result->median : NAN));
        if (result) {
            json_array_append_new(array, json_integer(result->buffer_mib));
            json_array_append_new(array, json_integer(result->revision));
        }
    }
    return array;
}

static void read_figures(const json_t *array, struct fbw_results *results)
{
    size_t at = 0;
    for (enum fbw_test test = 0; at < json_array_size(array) && test < FBW_TEST_COUNT; test++) {
        const json_t *median = fbw_tests[test].headline ? json_array_get(array, at++) : NULL;
        if (!json_is_number(median))
            continue;
        struct fbw_result result = fbw_result_unknown(test);
        result.median = json_number_value(median);
        result.buffer_mib = (int)json_integer_value(json_array_get(array, at++));
        result.revision = (int)json_integer_value(json_array_get(array, at++));
        fbw_results_put(results, result);
    }
}

static json_t *sighting_to_json(const struct fbw_trail_sighting *sighting)
{
    return json_pack("[Is s s? i b o]", (json_int_t)sighting->when.at, sighting->when.run,
                     sighting->uuid, sighting->pci_bus_id, sighting->gpu_count,
                     sighting->had_finding, figures_to_json(&sighting->results));
}

/* A sighting goes when its run does. */
static void read_sighting(const struct fbw_index *index, json_t *item, struct fbw_trail *trail)
{
    json_int_t at;
    json_t *slot, *figures;
    const char *run, *uuid;
    int gpu_count, had_finding;
    if (json_unpack(item, "[Is s o i b o]", &at, &run, &uuid, &slot, &gpu_count, &had_finding,
                    &figures) < 0)
        return;
    struct fbw_moment when = fbw_index_moment(index, at, run);
    if (!*when.run)
        return;
    struct fbw_trail_sighting *sighting = FBW_APPEND(trail->sightings, trail->sighting_count);
    *sighting = (struct fbw_trail_sighting){.when = when,
                                            .uuid = fbw_strdup(uuid),
                                            .pci_bus_id = fbw_strdup(json_string_value(slot)),
                                            .gpu_count = gpu_count,
                                            .had_finding = had_finding};
    read_figures(figures, &sighting->results);
}

static json_t *episode_to_json(const struct fbw_episode *episode)
{
    return json_pack("[s s? I Is Is?]", fbw_code_names[episode->code], episode->uuid,
                     (json_int_t)episode->first_at, (json_int_t)episode->since.at,
                     episode->since.run, (json_int_t)episode->until.at, episode->until.run);
}

static void read_episode(const struct fbw_index *index, json_t *item, struct fbw_trail *trail)
{
    json_int_t first_at, since_at, until_at;
    json_t *uuid, *until_run;
    const char *name, *since_run;
    struct fbw_error ignored;
    int code;
    if (json_unpack(item, "[s o I Is Io]", &name, &uuid, &first_at, &since_at, &since_run,
                    &until_at, &until_run) < 0 ||
        fbw_choose("code", name, fbw_code_names, FBW_CODE_COUNT, &code, &ignored) < 0)
        return;
    struct fbw_episode *episode = FBW_APPEND(trail->episodes, trail->episode_count);
    *episode = (struct fbw_episode){.code = code,
                                    .uuid = fbw_strdup(json_string_value(uuid)),
                                    .first_at = (time_t)first_at,
                                    .since = fbw_index_moment(index, since_at, since_run)};
    if (json_is_string(until_run))
        episode->until = fbw_index_moment(index, until_at, json_string_value(until_run));
}

void fbw_trail_read(const struct fbw_index *index, const struct fbw_entry *entry,
                    struct fbw_trail *trail)
{
    *trail = (struct fbw_trail){0};
    json_t *both = entry->trail ? json_loads(entry->trail, 0, NULL) : NULL;
    json_t *sightings = json_array_get(both, 0), *episodes = json_array_get(both, 1);
    for (size_t i = 0; i < json_array_size(sightings); i++)
        read_sighting(index, json_array_get(sightings, i), trail);
    for (size_t i = 0; i < json_array_size(episodes); i++)
        read_episode(index, json_array_get(episodes, i), trail);
    json_decref(both);
}

void fbw_trail_write(const struct fbw_trail *trail, struct fbw_entry *entry)
{
    json_t *sightings = json_array(), *episodes = json_array();
    for (size_t i = 0; i < trail->sighting_count; i++)
        json_array_append_new(sightings, sighting_to_json(&trail->sightings[i]));
    for (size_t i = 0; i < trail->episode_count; i++)
        json_array_append_new(episodes, episode_to_json(&trail->episodes[i]));
    free(entry->trail);
    entry->trail = fbw_json_dump(json_pack("[oo]", sightings, episodes));
}
