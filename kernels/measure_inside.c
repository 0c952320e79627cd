/* The L2 cache, load latency and arithmetic. */
#include "kernels/measure.h"

enum { FMA_ROUNDS = 4096 };

/* A quarter of the cache, since a partitioned one keeps a copy of a line in each half. */
void fbw_measure_l2(struct fbw_bench *bench, const struct fbw_binding *binding)
{
    struct fbw_card *card = &bench->card;
    size_t bytes = fbw_power_of_two_within(fbw_smaller(card->l2_bytes / 4, card->buffer_bytes));
    if (bytes == 0)
        return;
    struct fbw_image image = fbw_fresh_image(card, FBW_FORM_WORDS);
    struct fbw_work work = {.launch = binding->launch,
                            .from = card->buffers[0],
                            .bytes = bytes,
                            .repeats = card->buffer_bytes / bytes,
                            .tuning = binding->tunings[0],
                            .tally = card->tally};
    fbw_fill_input(card, card->buffers[0], bytes, image);
    struct fbw_timing timing = fbw_time(card, &work, FBW_SAMPLES);
    uint64_t passes = (uint64_t)timing.launches * work.repeats;
    struct fbw_checked checked = {
        bytes, fbw_count_wrong_sums(card, image.seed, fbw_all_words(bytes), passes)};
    fbw_results_put(&bench->ready,
                    fbw_rate_result(binding->test, &timing, (double)card->buffer_bytes, checked));
}

static double count_wrong_chases(struct fbw_card *card, size_t bytes, int launches)
{
    const struct fbw_tally *tally = fbw_read_tally(card);
    uint32_t node = 0;
    uint64_t sum = 0;
    for (int step = 0; step < launches * FBW_CHASE_STEPS; step++) {
        node = fbw_next_node(node, bytes / FBW_CHASE_NODE_BYTES);
        sum += node;
    }
    return tally->node != node || tally->sums[0].read != sum;
}

/* Through memory, no node is visited twice. Through the cache, the warm-up visits them all. */
void fbw_measure_latency(struct fbw_bench *bench, const struct fbw_binding *binding)
{
    struct fbw_card *card = &bench->card;
    size_t bytes = binding->cached ? (size_t)FBW_CHASE_STEPS * FBW_CHASE_NODE_BYTES
                                   : fbw_smaller(card->buffer_bytes, 256 * FBW_MIB);
    struct fbw_work work = {.launch = binding->launch,
                            .to = card->buffers[0],
                            .from = card->buffers[0],
                            .bytes = bytes,
                            .tally = card->tally};
    fbw_launch_chain(&work, card->lanes[0].stream);
    fbw_spoil_word(card, work.to);
    /* Pushes the chain out of the cache. */
    fbw_fill(card, card->buffers[1], card->buffer_bytes, fbw_fresh_image(card, FBW_FORM_WORDS));
    struct fbw_timing timing = fbw_time(card, &work, FBW_SAMPLES);
    struct fbw_checked checked = {bytes, count_wrong_chases(card, bytes, timing.launches)};
    fbw_results_put(&bench->ready,
                    fbw_time_result(binding->test, &timing, 1e9 / FBW_CHASE_STEPS, checked));
}

struct fbw_work fbw_fma_work(const struct fbw_card *card, void *to, const void *from)
{
    return (struct fbw_work){.launch = fbw_launch_fma,
                             .to = to,
                             .from = from,
                             .bytes = fbw_smaller(card->buffer_bytes / 8, 64 * FBW_MIB),
                             .repeats = FMA_ROUNDS};
}

struct fbw_image fbw_fma_image(const struct fbw_work *work, struct fbw_image input)
{
    return (struct fbw_image){.form = FBW_FORM_ITERATED, .seed = input.seed, .size = work->repeats};
}

void fbw_measure_fma(struct fbw_bench *bench, const struct fbw_binding *binding)
{
    struct fbw_card *card = &bench->card;
    struct fbw_image input = fbw_fresh_image(card, FBW_FORM_FLOATS);
    struct fbw_work work = fbw_fma_work(card, card->buffers[1], card->buffers[0]);
    fbw_fill_input(card, card->buffers[0], work.bytes, input);
    struct fbw_timing timing = fbw_time(card, &work, fbw_headline_samples(bench));
    struct fbw_checked checked = {
        work.bytes, fbw_count_wrong_words(card, work.to, work.bytes, fbw_fma_image(&work, input))};
    double operations = 2.0 * work.repeats * (double)work.bytes / sizeof(float);
    fbw_results_put(&bench->ready, fbw_rate_result(binding->test, &timing, operations, checked));
}
