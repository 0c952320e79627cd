#include "coordinator/index/fold_cache.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "common/file.h"
#include "common/hash.h"
#include "common/memory.h"
#include "config.h"
#include "coordinator/judge/settings.h"
#include "coordinator/store/store.h"

/* Raise it with any change to how attempts fold. */
enum { FOLD_VERSION = 10, FILE_BYTES_MAX = 256 << 20 };

/* The effects and the series follow it, all as they lie in memory. */
struct header {
    uint64_t checksum; /* Of the rest of the file. */
    uint64_t steps_hash;
    uint64_t step_count, series_count;
};

static char *path_of(const struct fbw_timeline *timeline, bool is_final)
{
    const struct fbw_thresholds *thresholds = &fbw_policy_or_defaults(timeline->policy)->thresholds;
    uint64_t hash = crc32_z(0, (const unsigned char *)thresholds, sizeof *thresholds);
    hash = fbw_hash_text(fbw_hash_number(hash, timeline->host->simulated), timeline->host->name);
    return fbw_format("%s/" FBW_FOLD_CACHE_FOLDER "/%016" PRIx64 "%s", timeline->index->store, hash,
                      is_final ? "" : ".open");
}

static uint64_t hash_steps(const struct fbw_timeline *timeline, size_t count)
{
    uint64_t hash = fbw_hash_text(FOLD_VERSION, PACKAGE_VERSION);
    hash = fbw_hash_number(hash, FBW_TEST_COUNT << 16 | FBW_FACT_COUNT);
    FBW_EACH (step, timeline->steps, count) {
        hash = fbw_hash_number(fbw_hash_text(hash, step->id), (uint64_t)step->at);
        if (step->resolution) {
            hash = fbw_hash_text(hash + step->resolution->code, step->resolution->subject.id);
            continue;
        }
        hash = fbw_hash_text(hash + step->record->checksum, step->record->duplicate);
        if (&timeline->index->hosts[step->record->host] == timeline->host)
            continue;
        const struct fbw_strings *listed = &fbw_step_cards(timeline->index, step)->uuids;
        for (size_t i = 0; i < listed->count; i++)
            hash = fbw_hash_number(hash, fbw_strings_contain(&timeline->cards, listed->items[i]));
    }
    return hash;
}

static uint64_t checksum_of(const char *file, size_t size)
{
    return crc32_z(0, (const unsigned char *)file + sizeof(uint64_t), size - sizeof(uint64_t));
}

static bool is_valid(const struct fbw_timeline *timeline, const struct header *header,
                     const char *file, size_t size)
{
    return header->step_count <= timeline->count && header->series_count <= size &&
           size == sizeof *header + header->step_count * sizeof(struct fbw_step_effect) +
                       header->series_count * sizeof(struct fbw_series) &&
           header->checksum == checksum_of(file, size) &&
           header->steps_hash == hash_steps(timeline, header->step_count);
}

/* The checksum is only against accidents, and these numbers are used as places. */
static bool is_sound(const struct fbw_levels *levels)
{
    FBW_EACH (series, levels->series, levels->count)
        if (series->test >= FBW_TEST_COUNT || series->sample_count > FBW_SAMPLES_MAX)
            return false;
    return true;
}

/* Returns the count of steps that the timeline then has, which was `count` before. */
static size_t load_file(struct fbw_timeline *timeline, bool is_final, size_t count)
{
    struct fbw_error ignored;
    struct header header = {0};
    char *path = path_of(timeline, is_final), *file = NULL;
    size_t size = 0;
    if (fbw_read_file(path, FILE_BYTES_MAX, &file, &size, &ignored) == 0 && size >= sizeof header)
        memcpy(&header, file, sizeof header);
    if (header.step_count > count && is_valid(timeline, &header, file, size)) {
        size_t effects_size = header.step_count * sizeof *timeline->effects;
        struct fbw_levels levels = {fbw_copy(file + sizeof header + effects_size,
                                             header.series_count, sizeof *levels.series),
                                    header.series_count};
        if (is_sound(&levels)) {
            memcpy(timeline->effects, file + sizeof header, effects_size);
            count = header.step_count;
            struct fbw_levels older = timeline->levels;
            timeline->levels = levels;
            levels = older;
        }
        free(levels.series);
    }
    free(file);
    free(path);
    return count;
}

size_t fbw_fold_cache_load(struct fbw_timeline *timeline, size_t *final_count)
{
    *final_count = load_file(timeline, true, 0);
    return *final_count == timeline->count ? *final_count
                                           : load_file(timeline, false, *final_count);
}

void fbw_fold_cache_save(const struct fbw_timeline *timeline, size_t count, bool is_final)
{
    struct header header = {0, hash_steps(timeline, count), count, timeline->levels.count};
    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);
    fwrite(&header, sizeof header, 1, out);
    fwrite(timeline->effects, sizeof *timeline->effects, count, out);
    if (timeline->levels.count > 0)
        fwrite(timeline->levels.series, sizeof(struct fbw_series), timeline->levels.count, out);
    char *file = fbw_string_end(&stream);
    header.checksum = checksum_of(file, stream.size);
    memcpy(file, &header, sizeof header);

    struct fbw_error ignored;
    char *folder = fbw_format("%s/" FBW_FOLD_CACHE_FOLDER, timeline->index->store);
    char *path = path_of(timeline, is_final), *outdated = path_of(timeline, false);
    if (fbw_store_make_folder(timeline->index->store, folder, &ignored) == 0 &&
        fbw_write_cache_file(path, file, stream.size, &ignored) == 0 && is_final)
        unlink(outdated);
    free(outdated);
    free(path);
    free(folder);
    free(file);
}
