/* kernels/launch.h without a GPU. Each launcher says how long its kernel takes and what it leaves
 * in memory, so the harness's checks pass only if it launched the right things in the right order.
 */
#include "tests/machines/buffers.h"
#include "tests/machines/contents.h"
#include "tests/machines/work.h"

static double rate(cudaStream_t stream, const char *name)
{
    return standin_number(stream ? stream->gpu : 0, "rates", name);
}

static void finish_write(const struct standin_operation *operation)
{
    standin_contents_write(operation->work.to, operation->work.bytes, operation->work.image);
    standin_flip_output(operation);
}

/* A sum of words stands as their number times a value of the seed. */
static unsigned long long sum_of(uint32_t seed, size_t words)
{
    return (fbw_word(seed, 0) | 1ULL) * words;
}

static void add_up(const struct standin_operation *operation, size_t bytes, size_t words)
{
    const struct fbw_work *work = &operation->work;
    struct fbw_image held = standin_contents_at(work->from);
    work->counters->sums[0].read += sum_of(held.seed, words) + operation->effect.flips +
                                    standin_contents_count_wrong(work->from, bytes, held);
}

static double fma_s(cudaStream_t stream, size_t bytes, uint32_t rounds)
{
    return 2.0 * rounds * (double)bytes / sizeof(float) / rate(stream, "compute.fma") / 1e9;
}

void fbw_launch_fill(const struct fbw_work *work, cudaStream_t stream)
{
    standin_set_multiplying(stream->gpu, false);
    standin_queue((struct standin_work){"fill", .bytes = (double)work->bytes,
                                        rate(stream, "memory.write"), .finish = finish_write},
                  work, stream);
}

static void finish_check(const struct standin_operation *operation)
{
    const struct fbw_work *work = &operation->work;
    work->counters->wrong_words +=
        standin_contents_count_wrong(work->from, work->bytes, work->image) +
        operation->effect.flips;
}

/* To check iterated floats it repeats the arithmetic. */
void fbw_launch_check(const struct fbw_work *work, cudaStream_t stream)
{
    uint32_t rounds = work->image.form == FBW_FORM_ITERATED ? work->image.size : 0;
    double gb_per_s = fmin(rate(stream, "memory.read"),
                           (double)work->bytes / fma_s(stream, work->bytes, rounds + 1) / 1e9);
    standin_queue((struct standin_work){"check", .bytes = (double)work->bytes, gb_per_s,
                                        .finish = finish_check},
                  work, stream);
}

static void finish_expect(const struct standin_operation *operation)
{
    const struct fbw_work *work = &operation->work;
    work->counters->sums[0].expected += sum_of(work->image.seed, work->words.count);
}

void fbw_launch_expect(const struct fbw_work *work, cudaStream_t stream)
{
    enum { ROUNDS_A_HASH = 32 };
    double seconds = fma_s(stream, work->words.count * sizeof(uint32_t), ROUNDS_A_HASH);
    standin_queue((struct standin_work){"expect", .seconds = seconds, .finish = finish_expect},
                  work, stream);
}

static void finish_flip(const struct standin_operation *operation)
{
    standin_contents_erase(operation->work.to, sizeof(uint32_t));
}

void fbw_launch_flip_bit(void *word, cudaStream_t stream)
{
    standin_queue((struct standin_work){"flip_bit", .finish = finish_flip},
                  &(struct fbw_work){.to = word}, stream);
}

void fbw_launch_gate(const volatile uint32_t *gate, uint32_t ticket, cudaStream_t stream)
{
    if (standin_queue((struct standin_work){.step = "gate"}, &(struct fbw_work){0}, stream) == 0)
        standin_enqueue(stream, (struct standin_operation){.gate = gate, .ticket = ticket});
}

static void finish_read(const struct standin_operation *operation)
{
    const struct fbw_work *work = &operation->work;
    add_up(operation, work->bytes, work->bytes / sizeof(uint32_t) * work->repeats);
}

void fbw_launch_read(const struct fbw_work *work, cudaStream_t stream)
{
    double bytes = (double)work->bytes * work->repeats;
    struct standin_work read = {"read", .finish = finish_read};
    if ((double)work->bytes <= standin_number(stream->gpu, "attributes", "l2_bytes")) {
        read.seconds = bytes / rate(stream, "cache.l2") / 1e9;
    } else {
        read.bytes = bytes;
        read.gb_per_s = rate(stream, "memory.read");
    }
    standin_queue(read, work, stream);
}

void fbw_launch_write(const struct fbw_work *work, cudaStream_t stream)
{
    standin_queue(
        (struct standin_work){"write", .bytes = (double)work->bytes, rate(stream, "memory.write"),
                              .finish = finish_write},
        &(struct fbw_work){.to = work->to, .bytes = work->bytes, .image.seed = work->image.seed},
        stream);
}

void fbw_launch_copy(const struct fbw_work *work, cudaStream_t stream)
{
    standin_queue((struct standin_work){"copy", .bytes = 2.0 * (double)work->bytes,
                                        rate(stream, "memory.copy"), .finish = standin_finish_copy},
                  work, stream);
}

static struct fbw_image after_triad(struct fbw_image image, const void *with)
{
    bool fits = image.form == FBW_FORM_FLOATS && standin_contents_at(with).seed == ~image.seed;
    return (struct fbw_image){.form = FBW_FORM_TRIAD, .seed = image.seed + !fits};
}

static void finish_triad(const struct standin_operation *operation)
{
    const struct fbw_work *work = &operation->work;
    standin_contents_copy(work->to, work->from, work->bytes, after_triad, work->with);
    standin_flip_output(operation);
}

void fbw_launch_triad(const struct fbw_work *work, cudaStream_t stream)
{
    standin_queue((struct standin_work){"triad", .bytes = 3.0 * (double)work->bytes,
                                        rate(stream, "memory.triad"), .finish = finish_triad},
                  work, stream);
}

/* The rate rises with the bytes in flight until the memory is the limit. */
void fbw_launch_resident_copy(const struct fbw_work *work, cudaStream_t stream)
{
    const double warps_for_most = 8.5;
    double gb_per_s = rate(stream, "pattern.warps") * (1 - exp(-work->warps / warps_for_most));
    standin_queue((struct standin_work){"resident_copy", .bytes = 2.0 * (double)work->bytes,
                                        gb_per_s, .finish = standin_finish_copy},
                  work, stream);
}

static struct fbw_image after_pattern(struct fbw_image image, const void *context)
{
    const struct fbw_work *work = context;
    return fbw_pattern_image(work->pattern, fbw_pattern_grid(work->pattern, work->bytes),
                             image.seed);
}

static void finish_pattern(const struct standin_operation *operation)
{
    const struct fbw_work *work = &operation->work;
    const struct fbw_pattern *pattern = work->pattern;
    if (pattern->to == FBW_WALK_NONE) {
        size_t words = fbw_pattern_words(pattern, fbw_pattern_grid(pattern, work->bytes)).count;
        add_up(operation, work->bytes, words * fbw_pattern_readers(pattern));
        return;
    }
    if (pattern->from == FBW_WALK_NONE)
        standin_contents_write(work->to, work->bytes, after_pattern(work->image, work));
    else
        standin_contents_copy(work->to, work->from, work->bytes, after_pattern, work);
    standin_flip_output(operation);
}

void fbw_launch_pattern(const struct fbw_work *work, cudaStream_t stream)
{
    const char *name = fbw_tests[work->pattern->test].name;
    double bytes = fbw_pattern_bytes(work->pattern, fbw_pattern_grid(work->pattern, work->bytes));
    standin_queue(
        (struct standin_work){name, .bytes = bytes, rate(stream, name), .finish = finish_pattern},
        work, stream);
}

static struct fbw_image after_fma(struct fbw_image image, const void *context)
{
    const struct fbw_work *work = context;
    bool fits = image.form == FBW_FORM_FLOATS || image.form == FBW_FORM_ITERATED;
    return (struct fbw_image){FBW_FORM_ITERATED, image.seed + !fits,
                              .size = image.size + work->repeats};
}

static void finish_fma(const struct standin_operation *operation)
{
    const struct fbw_work *work = &operation->work;
    standin_contents_copy(work->to, work->from, work->bytes, after_fma, work);
    standin_flip_output(operation);
}

void fbw_launch_fma(const struct fbw_work *work, cudaStream_t stream)
{
    standin_queue((struct standin_work){"fma", .seconds = fma_s(stream, work->bytes, work->repeats),
                                        .finish = finish_fma},
                  work, stream);
}

/* No form of words has a number of columns without a size, so this is no other image. */
static struct fbw_image chain_over(size_t bytes)
{
    return (struct fbw_image){.columns = bytes / FBW_CHASE_NODE_BYTES};
}

void fbw_launch_chain(const struct fbw_work *work, cudaStream_t stream)
{
    standin_queue(
        (struct standin_work){"chain", .finish = finish_write},
        &(struct fbw_work){.to = work->to, .bytes = work->bytes, .image = chain_over(work->bytes)},
        stream);
}

static void finish_chase(const struct standin_operation *operation)
{
    const struct fbw_work *work = &operation->work;
    struct fbw_counters *counters = work->counters;
    for (int step = 0; step < FBW_CHASE_STEPS; step++) {
        counters->node = fbw_next_node(counters->node, work->bytes / FBW_CHASE_NODE_BYTES);
        counters->sums[0].read += counters->node;
    }
    counters->sums[0].read +=
        operation->effect.flips +
        standin_contents_count_wrong(work->from, work->bytes, chain_over(work->bytes));
}

void fbw_launch_chase(const struct fbw_work *work, cudaStream_t stream)
{
    bool is_cached = work->bytes <= (size_t)FBW_CHASE_STEPS * FBW_CHASE_NODE_BYTES;
    double seconds =
        FBW_CHASE_STEPS * rate(stream, is_cached ? "latency.l2" : "latency.memory") / 1e9;
    standin_queue((struct standin_work){"chase", .seconds = seconds, .finish = finish_chase}, work,
                  stream);
}

/* Each SM times itself by the GPU's wall clock, which runs on through a neighbour's time slice. */
static void finish_sm_turns(const struct standin_operation *operation)
{
    const struct fbw_work *work = &operation->work;
    double healthy_s =
        (double)work->bytes / standin_number(operation->gpu, "rates", "map.sm") / 1e9;
    for (int sm = 0; sm < work->sm_count; sm++) {
        if (work->counters->sm_claimed[sm]++)
            continue;
        work->counters->tickets++;
        double speed =
            operation->effect.speed * standin_part_effect(operation->gpu, "sm", sm).speed;
        work->counters->sm_elapsed_ns[sm] =
            (uint32_t)(1e9 * standin_with_time_slices(operation->gpu, healthy_s / speed));
    }
    size_t bytes = work->bytes * work->counters->tickets;
    add_up(operation, bytes, bytes / sizeof(uint32_t));
}

void fbw_launch_sm_turns(const struct fbw_work *work, cudaStream_t stream)
{
    double seconds = (double)work->bytes * work->sm_count / rate(stream, "map.sm") / 1e9;
    standin_queue((struct standin_work){"sm_turns", .seconds = seconds, .finish = finish_sm_turns},
                  work, stream);
}

static void note_wrong(const struct fbw_work *work, uint32_t index, uint32_t bits, size_t count)
{
    struct fbw_counters *counters = work->counters;
    if (count > 0 && counters->wrong_words < FBW_WRONG_WORDS_KEPT)
        counters->first_wrong[counters->wrong_words] =
            (struct fbw_wrong_word){fbw_memtest_address(work->image, index), bits};
    counters->wrong_words += count;
}

/* A cell's stuck bits show in the passes that expect the other value there, and in no other test.
 */
static void finish_march(const struct standin_operation *operation)
{
    const struct fbw_work *work = &operation->work;
    const json_t *cell = standin_answer(operation->gpu, "cuda", "stuck");
    struct standin_buffer buffer = standin_buffer_at(work->to);
    size_t start = buffer.gpu_offset + ((uintptr_t)work->to - buffer.start);
    size_t offset = (size_t)json_integer_value(json_object_get(cell, "address")) - start;
    if (work->from) {
        uint32_t index = offset / sizeof(uint32_t), due = fbw_memtest_word(work->image, index);
        uint32_t bits = (~due & (uint32_t)json_integer_value(json_object_get(cell, "ones"))) |
                        (due & (uint32_t)json_integer_value(json_object_get(cell, "zeros")));
        note_wrong(work, index, bits, bits && offset < work->bytes);
        note_wrong(work, work->bytes / 2 / sizeof(uint32_t), 1,
                   standin_contents_count_wrong(work->from, work->bytes, work->image));
    }
    standin_contents_write(work->to, work->bytes, work->next_image);
    standin_flip_output(operation);
}

void fbw_launch_march(const struct fbw_work *work, cudaStream_t stream)
{
    standin_queue((struct standin_work){"march",
                                        .bytes = (work->from ? 2.0 : 1) * (double)work->bytes,
                                        rate(stream, "memory.copy"), .finish = finish_march},
                  work, stream);
}
