/* The test data, for host and device alike. Every word is a function of a seed and its index, so
 * any buffer can be verified without a second copy. Each measurement draws a new seed, so what an
 * earlier one left behind never passes for its output. */
#ifndef FBW_DATA_H
#define FBW_DATA_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define FBW_SHARED static __host__ __device__ __forceinline__
#else
#define FBW_SHARED static inline
#endif

/* One hash serves four words, which keeps a writing kernel far from its arithmetic limit. */
FBW_SHARED uint32_t fbw_word(uint32_t seed, uint32_t index)
{
    uint32_t lane = index % 4, hash = (index / 4 + seed) * 0x9E3779B1U;
    hash = (hash ^ hash >> 15) * 0x85EBCA77U;
    return ((hash ^ hash >> 13) + lane) * (0xC2B2AE3DU + lane * 0x27D4EB2EU);
}

/* In [0.5, 1). */
FBW_SHARED float fbw_float(uint32_t seed, uint32_t index)
{
    uint32_t bits = fbw_word(seed, index) >> 9 | 0x3F000000U;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

FBW_SHARED uint32_t fbw_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

FBW_SHARED float fbw_triad(float b, float c)
{
    return fmaf(3, c, b);
}

/* A chaotic map that stays within +-1.9, so an error in a round nearly always grows. */
FBW_SHARED float fbw_iterate(float x)
{
    return fmaf(-x, x, 1.9F);
}

/* Rounding makes about one pair of orbits in a thousand meet. So the result holds the input too,
 * and a wrong input always shows. */
FBW_SHARED uint32_t fbw_iterated_word(float input, float last)
{
    return fbw_bits(last) ^ fbw_bits(input);
}

/* A full cycle through a power of two of nodes, in an order that no prefetcher follows. */
FBW_SHARED uint32_t fbw_next_node(uint32_t node, uint32_t nodes)
{
    return (node * 1664525U + 1013904223U) & (nodes - 1);
}

enum fbw_form {
    FBW_FORM_WORDS,
    FBW_FORM_FLOATS,
    FBW_FORM_TRIAD,      /* Of the floats of `seed` and of `~seed`. */
    FBW_FORM_ITERATED,   /* The floats after `size` rounds. */
    FBW_FORM_SPACED,     /* Every `size`-th word, over the words of `~seed`. */
    FBW_FORM_REVERSED,   /* Of `size` words. */
    FBW_FORM_TRANSPOSED, /* Of `size` rows of `columns` words. */
    FBW_FORM_CONSTANT,   /* This and the next are the memory test's alone. */
    FBW_FORM_ADDRESS     /* Each pair of words holds its own. */
};

/* What a whole buffer holds. It is stated apart from the kernels' indexing, which it so checks. */
struct fbw_image {
    enum fbw_form form;
    uint32_t seed, size, columns;
    uint32_t mask; /* In the memory test, the bits that are inverted in every word. */
};

FBW_SHARED uint32_t fbw_image_word(struct fbw_image image, uint32_t index)
{
    float x = fbw_float(image.seed, index);
    switch (image.form) {
    case FBW_FORM_FLOATS:
        return fbw_bits(x);
    case FBW_FORM_TRIAD:
        return fbw_bits(fbw_triad(x, fbw_float(~image.seed, index)));
    case FBW_FORM_ITERATED:
        for (uint32_t done = 0; done < image.size; done++)
            x = fbw_iterate(x);
        return fbw_iterated_word(fbw_float(image.seed, index), x);
    case FBW_FORM_SPACED:
        return fbw_word(index % image.size ? ~image.seed : image.seed, index);
    case FBW_FORM_REVERSED:
        return fbw_word(image.seed, image.size - 1 - index);
    case FBW_FORM_TRANSPOSED:
        return fbw_word(image.seed, index % image.size * image.columns + index / image.size);
    default:
        return fbw_word(image.seed, index);
    }
}

/* In the memory test, `size` is the MiB at which the buffer begins. */
FBW_SHARED uint64_t fbw_memtest_address(struct fbw_image image, uint32_t index)
{
    return ((uint64_t)image.size << 20) + (uint64_t)index * sizeof(uint32_t);
}

FBW_SHARED uint32_t fbw_memtest_word(struct fbw_image image, uint32_t index)
{
    if (image.form == FBW_FORM_CONSTANT)
        return image.mask;
    if (image.form == FBW_FORM_ADDRESS)
        return (uint32_t)(fbw_memtest_address(image, index & ~1U) >> index % 2 * 32) ^ image.mask;
    return fbw_word(image.seed, index) ^ image.mask;
}

/* The words that a reading kernel must add up, likewise stated apart from its indexing. */
struct fbw_word_set {
    uint32_t first, step, count;
    uint32_t table_width; /* If not 0, the indices are a multiplication table this wide. */
};

FBW_SHARED uint32_t fbw_word_set_index(struct fbw_word_set set, uint32_t k)
{
    return set.table_width ? k / set.table_width * (k % set.table_width) : set.first + k * set.step;
}

#endif
