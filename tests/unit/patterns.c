/* Plays each access pattern on the host, through the kernels' own index functions, and holds the
 * outcome against what verification expects on the GPU. Also the model's predictions. */
#include <stdlib.h>

#include "common/memory.h"
#include "kernels/predict.h"
#include "kernels/sizing.h"
#include "tests/unit/unit.h"

enum { SEED = 12345 };

struct play {
    const struct fbw_pattern *pattern;
    struct fbw_grid grid;
    size_t bytes;
    uint32_t *input, *output;
    uint64_t sum;
};

static size_t offset_of(const struct play *play, enum fbw_walk walk, struct fbw_position at)
{
    const struct fbw_pattern *pattern = play->pattern;
    size_t offset =
        (size_t)fbw_walk_index(walk, pattern->shape, play->grid, at) * pattern->width_bytes;
    if (offset >= play->bytes)
        unit_abort(fbw_tests[pattern->test].name, __FILE__, __LINE__);
    return offset;
}

static void play_access(struct play *play, uint32_t block, uint32_t slot)
{
    const struct fbw_pattern *pattern = play->pattern;
    struct fbw_position at = fbw_pattern_position(play->grid, block, slot), loader = at;
    if (pattern->staged)
        loader = fbw_pattern_position(play->grid, block,
                                      fbw_staged_slot(pattern->to, pattern->shape, at));
    size_t from = offset_of(play, pattern->from ? pattern->from : pattern->to, loader);
    if (pattern->to) {
        memcpy((char *)play->output + offset_of(play, pattern->to, at), (char *)play->input + from,
               pattern->width_bytes);
        return;
    }
    for (size_t i = 0; i < pattern->width_bytes / 4; i++)
        play->sum += play->input[from / 4 + i];
}

static bool verifies(const struct play *play)
{
    const struct fbw_pattern *pattern = play->pattern;
    if (pattern->to) {
        struct fbw_image image = fbw_pattern_image(pattern, play->grid, SEED);
        for (uint32_t i = 0; i < play->bytes / 4; i++)
            if (play->output[i] != fbw_image_word(image, i))
                return false;
        return true;
    }
    struct fbw_word_set words = fbw_pattern_words(pattern, play->grid);
    uint64_t sum = 0;
    for (uint32_t k = 0; k < words.count; k++)
        sum += fbw_word(SEED, fbw_word_set_index(words, k));
    return words.count > 0 && play->sum == sum * fbw_pattern_readers(pattern);
}

static bool plays_right(const struct fbw_pattern *pattern)
{
    struct play play = {.pattern = pattern, .bytes = FBW_BUFFER_BYTES_MIN};
    play.grid = fbw_pattern_grid(pattern, play.bytes);
    play.input = fbw_alloc(play.bytes, 1);
    play.output = fbw_alloc(play.bytes, 1);
    for (uint32_t i = 0; i < play.bytes / 4; i++) {
        play.input[i] = fbw_word(SEED, i);
        play.output[i] = fbw_word(~(uint32_t)SEED, i);
    }
    for (uint32_t block = 0; block < play.grid.blocks_x * play.grid.blocks_y; block++)
        for (uint32_t slot = 0; slot < FBW_BLOCK * pattern->shape.accesses; slot++)
            play_access(&play, block, slot);
    bool right = verifies(&play);
    free(play.input);
    free(play.output);
    return right;
}

static void every_pattern_does_what_verification_expects(void)
{
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        if (fbw_pattern_of(test))
            CHECK_TEXT(plays_right(fbw_pattern_of(test)) ? "" : fbw_tests[test].name, "");
}

static bool plays_right_with(enum fbw_test test, enum fbw_walk from, enum fbw_walk to)
{
    struct fbw_pattern pattern = *fbw_pattern_of(test);
    pattern.from = from;
    pattern.to = to;
    return plays_right(&pattern);
}

static void a_wrong_index_does_not_verify(void)
{
    CU_ASSERT(plays_right_with(FBW_PATTERN_STRIDE_4, FBW_WALK_STRIDED, FBW_WALK_NONE));
    CU_ASSERT(!plays_right_with(FBW_PATTERN_STRIDE_4, FBW_WALK_RECORDS, FBW_WALK_NONE));
    CU_ASSERT(!plays_right_with(FBW_PATTERN_OFFSET_4, FBW_WALK_RECORDS, FBW_WALK_NONE));
    CU_ASSERT(!plays_right_with(FBW_PATTERN_STRIDE_WRITE_2, FBW_WALK_NONE, FBW_WALK_RECORDS));
    CU_ASSERT(!plays_right_with(FBW_PATTERN_TRANSPOSE_NAIVE, FBW_WALK_ROWS, FBW_WALK_ROWS));
    CU_ASSERT(!plays_right_with(FBW_PATTERN_REVERSE_STAGED, FBW_WALK_RECORDS, FBW_WALK_BACKWARDS));
}

static void the_largest_buffer_overflows_no_index(void)
{
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++) {
        struct play play = {.pattern = fbw_pattern_of(test), .bytes = FBW_PATTERN_BYTES_MAX};
        if (!play.pattern)
            continue;
        play.grid = fbw_pattern_grid(play.pattern, play.bytes);
        uint64_t blocks = (uint64_t)play.grid.blocks_x * play.grid.blocks_y;
        uint32_t slots = FBW_BLOCK * play.pattern->shape.accesses;
        CU_ASSERT(play.grid.blocks_y <= 65535 && blocks * slots <= UINT32_MAX);
        struct fbw_position last = fbw_pattern_position(play.grid, blocks - 1, slots - 1);
        offset_of(&play, play.pattern->from ? play.pattern->from : play.pattern->to, last);
    }
}

static void a_group_keeps_the_same_bytes_in_flight(void)
{
    for (enum fbw_test test = 1; test < FBW_TEST_COUNT; test++) {
        const struct fbw_pattern *a = fbw_pattern_of(test - 1), *b = fbw_pattern_of(test);
        if (a && b && strcmp(fbw_tests[test - 1].group, fbw_tests[test].group) == 0)
            CU_ASSERT_EQUAL(a->shape.accesses * (a->width_bytes - a->padding_bytes),
                            b->shape.accesses * (b->width_bytes - b->padding_bytes));
    }
}

static void predictions_are_those_worked_out_by_hand(void)
{
    static const struct {
        enum fbw_test test;
        double percent;
    } cases[] = {
        {FBW_PATTERN_STRIDE_1, 100},
        {FBW_PATTERN_STRIDE_8, 100.0 * 4 / 32},
        {FBW_PATTERN_STRIDE_64, 100.0 * 4 / 64},
        {FBW_PATTERN_GATHER, 100.0 * 4 / 64},
        {FBW_PATTERN_STRIDE_WRITE_1, 100},
        {FBW_PATTERN_STRIDE_WRITE_2, 100.0 * 32 / (64 + 64)},
        {FBW_PATTERN_STRIDE_WRITE_16, 100.0 * 4 / (32 + 32)},
        {FBW_PATTERN_BROADCAST, 100.0 * 4 / 16},
        {FBW_PATTERN_OFFSET_4, 100.0 * 128 / 129},
        {FBW_PATTERN_OFFSET_64, 100},
        {FBW_PATTERN_ORDER_COLUMNS, 100.0 * 8 / (16 + 32)},
        {FBW_PATTERN_TRANSPOSE_NAIVE, 100.0 * 8 / (4 + 32)},
        {FBW_PATTERN_TRANSPOSE_TILED, 100},
        {FBW_PATTERN_LAYOUT_AOS_ALL, 100},
        {FBW_PATTERN_FLOAT3_PADDED, 75},
        {FBW_PATTERN_REVERSE_DIRECT, 100},
    };
    for (size_t i = 0; i < FBW_COUNT(cases); i++) {
        const struct fbw_pattern *pattern = fbw_pattern_of(cases[i].test);
        CHECK_NEAR(fbw_predict_percent(pattern, fbw_pattern_grid(pattern, FBW_PATTERN_BYTES_MAX)),
                   cases[i].percent, 1e-9);
    }
}

static void the_data_toggles_every_bit(void)
{
    for (int bit = 0; bit < 32; bit++) {
        double set = 0;
        for (uint32_t i = 0; i < 10000; i++)
            set += fbw_word(SEED, i) >> bit & 1;
        CHECK_NEAR(set, 5000, 300);
    }
}

static void arithmetic_keeps_a_wrong_bit_and_stays_finite(void)
{
    int kept = 0;
    for (uint32_t i = 0; i < 100; i++) {
        float right = fbw_float(SEED, i), wrong = nextafterf(right, 2);
        for (int done = 0; done < 4096; done++) {
            right = fbw_iterate(right);
            wrong = fbw_iterate(wrong);
        }
        CU_ASSERT(fabsf(right) <= 1.9F);
        kept += right != wrong;
    }
    CU_ASSERT(kept > 50); /* Rounding can swallow the very last bit. */
}

const CU_TestInfo unit_cases[] = {
    CASE(every_pattern_does_what_verification_expects),
    CASE(a_wrong_index_does_not_verify),
    CASE(the_largest_buffer_overflows_no_index),
    CASE(a_group_keeps_the_same_bytes_in_flight),
    CASE(predictions_are_those_worked_out_by_hand),
    CASE(the_data_toggles_every_bit),
    CASE(arithmetic_keeps_a_wrong_bit_and_stays_finite),
    CU_TEST_INFO_NULL,
};
