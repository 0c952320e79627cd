/* The steps of every measurement: lay out fresh input, time the work, verify its output. */
#ifndef FBW_HARNESS_H
#define FBW_HARNESS_H

#include "kernels/card.h"

/* An image with a seed that no buffer holds yet. */
struct fbw_image fbw_fresh_image(struct fbw_card *card, enum fbw_form form);

/* The buffer is device memory or pinned. Both return once it is written. */
void fbw_fill(struct fbw_card *card, void *buffer, size_t bytes, struct fbw_image image);
void fbw_fill_input(struct fbw_card *card, void *buffer, size_t bytes, struct fbw_image image);

/* On a card opened to spoil, flips a bit in one word; in a buffer, in one that all patterns touch.
 * fbw_fill_input does so by itself; a test without input does so to its output. */
void fbw_spoil_word(struct fbw_card *card, void *word);
void fbw_spoil(struct fbw_card *card, void *buffer);

/* Clears the tally, warms up, and times `samples` launches by device events. */
struct fbw_timing fbw_time(struct fbw_card *card, const struct fbw_work *work, int samples);

/* Times two works at once, keeping of each the samples that the other outlasted. */
void fbw_time_both(struct fbw_card *card, const struct fbw_work works[2], int samples,
                   struct fbw_timing timings[2]);

double fbw_elapsed_s(cudaEvent_t start, cudaEvent_t end);

void fbw_clear_tally(struct fbw_card *card);
const struct fbw_tally *fbw_read_tally(struct fbw_card *card); /* Good until the next. */

double fbw_count_wrong_words(struct fbw_card *card, const void *buffer, size_t bytes,
                             struct fbw_image image);

/* 1 unless the kernels since the tally was cleared added up these words `times` over, else 0. */
double fbw_count_wrong_sums(struct fbw_card *card, uint32_t seed, struct fbw_word_set words,
                            uint64_t times);
struct fbw_word_set fbw_all_words(size_t bytes);

/* A launcher for the copy engine, between any two kinds of memory. */
fbw_launcher fbw_launch_memcpy;

#endif
