/* The steps of every measurement: lay out fresh input, time the work, verify its output. */
#ifndef FBW_HARNESS_H
#define FBW_HARNESS_H

#include "kernels/device.h"

/* An image with a seed that no buffer holds yet. */
struct fbw_image fbw_fresh_image(struct fbw_device *device, enum fbw_form form);

/* The buffer is device memory or pinned. Both return once it is written. */
void fbw_fill(struct fbw_device *device, void *buffer, size_t bytes, struct fbw_image image);
void fbw_fill_input(struct fbw_device *device, void *buffer, size_t bytes, struct fbw_image image);

enum { FBW_FLIPPED_WORD = 64, FBW_FLIPPED_SM = 5 };

/* These do nothing unless the device was opened with `injects_flips`. The first flips a bit in the
 * given word, the second in a word of the buffer that every pattern touches. fbw_fill_input calls
 * it on its own; a test that has no input calls it on its output. */
void fbw_inject_flip_at(struct fbw_device *device, void *word);
void fbw_inject_flip(struct fbw_device *device, void *buffer);

/* Clears the counters, warms up, and times `samples` launches by device events. */
struct fbw_timing fbw_time(struct fbw_device *device, const struct fbw_work *work, int samples);

/* Only times them. It is for long work whose kernels have just run, and so need no warm-up. */
struct fbw_timing fbw_time_warm(struct fbw_device *device, const struct fbw_work *work,
                                int samples);

/* As fbw_time, for launches that are alike and stay within the GPU. Where the samples disagree,
 * another process has probably had the GPU for a moment, so they are taken again and the best set
 * counts.
 */
struct fbw_timing fbw_time_steady(struct fbw_device *device, const struct fbw_work *work,
                                  int samples);

/* Times two works at once, keeping of each the samples that the other outlasted. */
void fbw_time_both(struct fbw_device *device, const struct fbw_work works[2], int samples,
                   struct fbw_timing timings[2]);

/* Makes what is queued on `to` from now on wait for what is on `from`, even on another GPU. */
void fbw_hand_over(const struct fbw_stream *from, const struct fbw_stream *to);

double fbw_elapsed_s(cudaEvent_t start, cudaEvent_t end);

void fbw_clear_counters(struct fbw_device *device);
const struct fbw_counters *fbw_read_counters(struct fbw_device *device); /* Good until the next. */

double fbw_count_wrong_words(struct fbw_device *device, const void *buffer, size_t bytes,
                             struct fbw_image image);

/* 1 unless the kernels since the counters were cleared added up these words `times` over, else 0.
 */
double fbw_count_wrong_sums(struct fbw_device *device, uint32_t seed, struct fbw_word_set words,
                            uint64_t times);
struct fbw_word_set fbw_all_words(size_t bytes);

/* A launcher for the copy engine, between any two kinds of memory. */
fbw_launcher fbw_launch_memcpy;

/* Rounds of multiply-adds on the floats of `from`, and what they must leave in `to`. */
struct fbw_work fbw_fma_work(const struct fbw_device *device, void *to, const void *from);
struct fbw_image fbw_fma_image(const struct fbw_work *work, struct fbw_image input);

#endif
