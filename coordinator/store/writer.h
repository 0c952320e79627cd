/* Writes a run's records in batches, on all cores, and keeps them so that the run need not parse
 * what it has just written. */
#ifndef FBW_STORE_WRITER_H
#define FBW_STORE_WRITER_H

#include "coordinator/store/files.h"

/* A zeroed one is empty. */
struct fbw_record_writer {
    struct fbw_record_files files; /* One that is not written yet has a negative size. */
    json_t *places;                /* By path. */
    size_t *pending;
    size_t pending_count;
};

/* Takes the path and the record, which replaces any that it has for that path. */
void fbw_record_writer_put(struct fbw_record_writer *writer, char *path, struct fbw_node *record);

/* Writes what is pending, each by atomic rename. Fails with the first error. */
int fbw_record_writer_flush(struct fbw_record_writer *writer, struct fbw_error *err);

/* NULL if it has none. */
const struct fbw_node *fbw_record_writer_find(const struct fbw_record_writer *writer,
                                              const char *path);

/* Loads from a flushed writer those of the files that are as it wrote them. It gives them away. */
void fbw_record_writer_give(struct fbw_record_writer *writer, struct fbw_record_files *files);
void fbw_record_writer_clear(struct fbw_record_writer *writer);

#endif
