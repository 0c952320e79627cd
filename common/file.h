/* Whole files. A failure leaves its cause in errno as well as in the error. */
#ifndef FBW_FILE_H
#define FBW_FILE_H

#include "common/text.h"

/* Reads at most `limit` bytes into a NUL-terminated string for the caller; more is a failure.
 * `size` may be NULL. A pipe without a writer reads as empty. */
int fbw_read_file(const char *path, size_t limit, char **text, size_t *size, struct fbw_error *err);

/* Writes a hidden file beside `path`, syncs it and renames it into place, so that a reader on any
 * host sees the old content or the new, never a part. The umask applies to `mode`, but takes no
 * right to read that the folder gives. */
int fbw_write_file(const char *path, const void *data, size_t size, unsigned mode,
                   struct fbw_error *err);

/* The same without syncing, for a file with a checksum that can be made again. */
int fbw_write_cache_file(const char *path, const void *data, size_t size, struct fbw_error *err);

/* Makes a folder and any missing parents. */
int fbw_make_folders(const char *path, struct fbw_error *err);

/* Appends the names in a folder, in natural order, leaving out hidden ones. */
int fbw_list_folder(const char *path, struct fbw_strings *names, struct fbw_error *err);

bool fbw_is_folder(const char *path);

/* The absolute path of another of our programs: beside this one, else where it was installed. */
int fbw_find_program(const char *name, char **path, struct fbw_error *err);

/* Fills `text` with `digits` hexadecimal digits from the kernel's generator, and a NUL. */
void fbw_random_hex(char *text, size_t digits);

#endif
