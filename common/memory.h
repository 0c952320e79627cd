/* Host allocation. Running out of memory aborts, so none of these returns NULL: every input has a
 * size limit, and what a run has stored survives the loss of any process. Release with free(). */
#ifndef FBW_MEMORY_H
#define FBW_MEMORY_H

#include <stddef.h>

#define FBW_COUNT(array) (sizeof(array) / sizeof(array)[0])

/* Passes on what a library allocated, aborting on NULL. */
void *fbw_allocated(void *memory) __attribute__((returns_nonnull));

/* Zeroed room for `count` items. */
void *fbw_alloc(size_t count, size_t size) __attribute__((returns_nonnull));

/* A copy of `count` items, or NULL when there are none. */
void *fbw_copy(const void *items, size_t count, size_t size);

/* Makes room for a zeroed item at `items[count]` and returns the array, which may have moved.
 * The capacity follows from the count, so the array must have been NULL or grown only this way. */
void *fbw_grow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* Appends a zeroed item to an array kept by fbw_grow, and is a pointer to that item. */
#define FBW_APPEND(items, count)                                                                   \
    ((items) = fbw_grow((items), (count), sizeof(__typeof__(*(items)))), &(items)[(count)++])

/* Loops with `item` pointing at each in turn. An empty array may be NULL, and NULL + 0 is
 * undefined. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is being declared. */
#define FBW_EACH(item, items, count)                                                               \
    for (__typeof__(&*(items)) item = (items); item && item < (items) + (count); item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* qsort that accepts an empty array given as NULL. */
void fbw_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));

#endif
