/* What the buffers hold, kept as statements ("these bytes are that image") and not as bytes, so
 * that gigabytes cost nothing. A word that no statement covers is wrong: it was never written, or
 * it was flipped. Call these only from an operation's `finish`, which the streams serialise. */
#ifndef STANDIN_CONTENTS_H
#define STANDIN_CONTENTS_H

#include <stddef.h>

#include "kernels/data.h"

void standin_contents_write(const void *to, size_t bytes, struct fbw_image image);
void standin_contents_erase(const void *to, size_t bytes);

/* `change`, if given, turns each image of the source into that of the result. */
typedef struct fbw_image standin_change(struct fbw_image image, const void *context);
void standin_contents_copy(const void *to, const void *from, size_t bytes, standin_change *change,
                           const void *context);

/* The words that differ from an image that starts at `from`. */
size_t standin_contents_count_wrong(const void *from, size_t bytes, struct fbw_image image);

/* The image at an address; all zero if there is none. */
struct fbw_image standin_contents_at(const void *address);

#endif
