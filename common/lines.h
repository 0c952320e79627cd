/* Small files of one entry a line, which people edit. */
#ifndef FBW_LINES_H
#define FBW_LINES_H

#include <stddef.h>

#include "common/error.h"

/* The line is trimmed, not empty, and the reader's to change. */
typedef int fbw_line_reader(char *line, void *context, struct fbw_error *err);

/* Leaves out a byte-order mark and comments, which run from a # that starts a word. The error names
 * the file and the line. */
int fbw_read_lines(const char *path, size_t limit, fbw_line_reader *read, void *context,
                   struct fbw_error *err);

#endif
