#include "kernels/harness.h"

#include <pthread.h>

enum { SPOILED_WORD = 64 };

static cudaStream_t main_stream(const struct fbw_card *card)
{
    return card->lanes[0].stream;
}

struct fbw_image fbw_fresh_image(struct fbw_card *card, enum fbw_form form)
{
    card->seed += 0x3C6EF35FU;
    return (struct fbw_image){.form = form, .seed = card->seed};
}

void fbw_fill(struct fbw_card *card, void *buffer, size_t bytes, struct fbw_image image)
{
    fbw_launch_fill(&(struct fbw_work){.to = buffer, .bytes = bytes, .image = image},
                    main_stream(card));
    cudaStreamSynchronize(main_stream(card));
}

void fbw_fill_input(struct fbw_card *card, void *buffer, size_t bytes, struct fbw_image image)
{
    fbw_fill(card, buffer, bytes, image);
    fbw_spoil(card, buffer);
}

void fbw_spoil_word(struct fbw_card *card, void *word)
{
    if (!card->spoils)
        return;
    fbw_launch_spoil(word, main_stream(card));
    cudaStreamSynchronize(main_stream(card));
}

void fbw_spoil(struct fbw_card *card, void *buffer)
{
    fbw_spoil_word(card, (uint32_t *)buffer + SPOILED_WORD);
}

double fbw_elapsed_s(cudaEvent_t start, cudaEvent_t end)
{
    float elapsed_ms = 0;
    cudaEventElapsedTime(&elapsed_ms, start, end);
    return elapsed_ms / 1e3;
}

static void queue_samples(const struct fbw_lane *lane, const struct fbw_work *work, int samples)
{
    cudaEventRecord(lane->marks[0], lane->stream);
    for (int sample = 1; sample <= samples; sample++) {
        work->launch(work, lane->stream);
        cudaEventRecord(lane->marks[sample], lane->stream);
    }
}

static struct fbw_timing collect_samples(const struct fbw_lane *lane, int samples)
{
    struct fbw_timing timing = {.count = samples, .launches = 1 + samples};
    cudaStreamSynchronize(lane->stream);
    for (int i = 0; i < samples; i++)
        timing.seconds[i] = fbw_elapsed_s(lane->marks[i], lane->marks[i + 1]);
    return timing;
}

/* The gate holds the samples back until all are queued, so the host's pace is no part of them. The
 * warm-up comes before it, since loading a kernel on first use may wait for an idle GPU. */
struct fbw_timing fbw_time(struct fbw_card *card, const struct fbw_work *work, int samples)
{
    volatile uint32_t *gate = card->gate;
    uint32_t ticket = *gate + 1;
    fbw_clear_tally(card);
    work->launch(work, main_stream(card));
    fbw_launch_gate(gate, ticket, main_stream(card));
    queue_samples(&card->lanes[0], work, samples);
    *gate = ticket;
    return collect_samples(&card->lanes[0], samples);
}

struct side {
    struct fbw_card *card;
    const struct fbw_lane *lane;
    const struct fbw_work *work;
    int samples;
};

static void queue_side(const struct side *side)
{
    side->work->launch(side->work, side->lane->stream);
    queue_samples(side->lane, side->work, side->samples);
}

static void *queue_side_apart(void *argument)
{
    const struct side *side = argument;
    cudaSetDevice(side->card->ordinal);
    queue_side(side);
    side->card->thread_error = cudaGetLastError();
    return NULL;
}

/* A copy of pageable memory blocks its caller, so each side has a thread of its own. */
void fbw_time_both(struct fbw_card *card, const struct fbw_work works[2], int samples,
                   struct fbw_timing timings[2])
{
    struct side sides[2] = {{card, &card->lanes[0], &works[0], samples},
                            {card, &card->lanes[1], &works[1], samples}};
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, queue_side_apart, &sides[1]) == 0;
    queue_side(&sides[0]);
    if (started)
        pthread_join(thread, NULL);
    else
        queue_side(&sides[1]);
    for (int i = 0; i < 2; i++)
        timings[i] = collect_samples(sides[i].lane, samples);
    for (int i = 0; i < 2; i++) {
        cudaEvent_t other_end = sides[1 - i].lane->marks[samples];
        while (timings[i].count > 1 &&
               fbw_elapsed_s(sides[i].lane->marks[timings[i].count], other_end) < 0)
            timings[i].count--;
    }
}

void fbw_clear_tally(struct fbw_card *card)
{
    cudaMemsetAsync(card->tally, 0, sizeof *card->tally, main_stream(card));
}

const struct fbw_tally *fbw_read_tally(struct fbw_card *card)
{
    cudaMemcpyAsync(card->tally_read, card->tally, sizeof *card->tally, cudaMemcpyDeviceToHost,
                    main_stream(card));
    cudaStreamSynchronize(main_stream(card));
    return card->tally_read;
}

double fbw_count_wrong_words(struct fbw_card *card, const void *buffer, size_t bytes,
                             struct fbw_image image)
{
    struct fbw_work work = {.from = buffer, .bytes = bytes, .image = image, .tally = card->tally};
    fbw_clear_tally(card);
    fbw_launch_check(&work, main_stream(card));
    return (double)fbw_read_tally(card)->wrong_words;
}

double fbw_count_wrong_sums(struct fbw_card *card, uint32_t seed, struct fbw_word_set words,
                            uint64_t times)
{
    struct fbw_work work = {.words = words, .image.seed = seed, .tally = card->tally};
    fbw_launch_expect(&work, main_stream(card));
    const struct fbw_sum *sums = fbw_read_tally(card)->sums;
    uint64_t difference = 0;
    for (int i = 0; i < FBW_SUMS; i++)
        difference += sums[i].read - sums[i].expected * times;
    return difference != 0;
}

struct fbw_word_set fbw_all_words(size_t bytes)
{
    return (struct fbw_word_set){.step = 1, .count = bytes / sizeof(uint32_t)};
}

void fbw_launch_memcpy(const struct fbw_work *work, cudaStream_t stream)
{
    cudaMemcpyAsync(work->to, work->from, work->bytes, cudaMemcpyDefault, stream);
}
