/* All of a card's memory, by moving inversions. Each pass checks what the last one wrote and writes
 * the next image in the same step, going up through each region and down in turn. */
#include <stdlib.h>

#include "common/memory.h"
#include "kernels/measure.h"
#include "kernels/regions.h"

#define SCRAP_BYTES_MIN (4 * FBW_MIB)
#define UNTESTED_BYTES (64 * FBW_MIB) /* The driver loads the kernel into this. */

/* Each is written, inverted and inverted again, so that every bit rises and falls. Addresses show
 * two that share a cell, and random words show what depends on the neighbours. */
static const struct fbw_image patterns[] = {
    {.form = FBW_FORM_CONSTANT},
    {.form = FBW_FORM_CONSTANT, .mask = 0x55555555},
    {.form = FBW_FORM_ADDRESS},
    {.form = FBW_FORM_WORDS},
};
enum { PASSES_A_PATTERN = 3, PASSES = PASSES_A_PATTERN * FBW_COUNT(patterns) };

static struct fbw_image image_of(int pass, uint32_t seed, size_t address)
{
    struct fbw_image image = patterns[pass % PASSES / PASSES_A_PATTERN];
    image.size = address / FBW_MIB;
    image.seed = fbw_word(seed, image.size);
    if (pass % PASSES_A_PATTERN == 1)
        image.mask = ~image.mask;
    return image;
}

/* Pass -1 only writes. The regions always come in one order, so that no pass begins with what the
 * L2 cache still holds. */
static void queue_pass(struct fbw_device *device, const struct fbw_binding *binding,
                       const struct fbw_regions *regions, int pass, uint32_t seed)
{
    size_t address = 0;
    FBW_EACH (region, regions->items, regions->count) {
        struct fbw_work work = {.to = region->start,
                                .from = pass < 0 ? NULL : region->start,
                                .bytes = region->bytes,
                                .image = image_of(pass < 0 ? 0 : pass, seed, address),
                                .next_image = image_of(pass + 1, seed, address),
                                .descends = pass % 2 == 1,
                                .counters = device->counters};
        binding->launch(&work, device->streams[0].handle);
        address += region->bytes;
    }
}

static double percent_of_card(const struct fbw_regions *regions)
{
    size_t free_bytes = 0, total_bytes = 0, bytes = 0;
    cudaMemGetInfo(&free_bytes, &total_bytes);
    FBW_EACH (region, regions->items, regions->count)
        bytes += region->bytes;
    return 100.0 * (double)bytes / (double)total_bytes;
}

static struct fbw_result run_passes(struct fbw_device *device, const struct fbw_binding *binding,
                                    const struct fbw_regions *regions)
{
    uint32_t seed = fbw_fresh_image(device, FBW_FORM_WORDS).seed;
    fbw_clear_counters(device);
    queue_pass(device, binding, regions, -1, seed);
    fbw_inject_flip(device, device->buffers[1]);
    for (int pass = 0; pass < PASSES; pass++)
        queue_pass(device, binding, regions, pass, seed);

    const struct fbw_counters *counters = fbw_read_counters(device);
    double percent = percent_of_card(regions);
    struct fbw_checked checked = {fbw_smaller(device->buffer_bytes, FBW_GIB),
                                  (double)counters->wrong_words};
    struct fbw_result result = fbw_figures_result(binding->test, &percent, 1, checked);
    struct fbw_result_detail detail = fbw_detail_of(&result);
    detail.samples = PASSES;
    fbw_result_set_detail(&result, detail);
    FBW_EACH (word, counters->first_wrong, fbw_smaller(counters->wrong_words, FBW_WRONG_WORDS_KEPT))
        fbw_result_add_wrong(&result, (struct fbw_wrong_place){-1, word->bits, word->address});
    return result;
}

void fbw_measure_memtest(struct fbw_tester *tester, const struct fbw_binding *binding)
{
    struct fbw_device *device = &tester->device;
    struct fbw_regions regions = fbw_list_regions(device);
    size_t kept = regions.count;
    for (size_t bytes = FBW_GIB; bytes >= SCRAP_BYTES_MIN && device->may_take_all; bytes /= 2)
        fbw_take_regions(&regions, bytes, UNTESTED_BYTES);
    fbw_results_put(&tester->ready, run_passes(device, binding, &regions));
    for (size_t i = kept; i < regions.count; i++)
        cudaFree(regions.items[i].start);
    free(regions.items);
}
