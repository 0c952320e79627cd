/* Text that is compressed as it is written, and read back in pieces, so that a large one is never
 * in memory whole. */
#ifndef FBW_GZIP_H
#define FBW_GZIP_H

#include <stdint.h>
#include <stdio.h>

struct fbw_gzip {
    char *bytes; /* The caller's to free. */
    size_t size, plain_size;
    uint64_t checksum; /* Of the plain text. */
};

/* Closing the stream completes `gzip`. */
FILE *fbw_gzip_begin(struct fbw_gzip *gzip);

struct fbw_gzip_reader;

/* The bytes must outlive the reader. */
struct fbw_gzip_reader *fbw_gzip_reader_create(const struct fbw_gzip *gzip);
void fbw_gzip_reader_destroy(struct fbw_gzip_reader *reader);

/* Fills the buffer with what comes next. Returns how much that was, which is 0 at the end. */
size_t fbw_gzip_read(struct fbw_gzip_reader *reader, char *buffer, size_t size);

#endif
