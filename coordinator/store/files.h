/* Record files. Reading one never fails: a bad file is a host with a problem. */
#ifndef FBW_STORE_FILES_H
#define FBW_STORE_FILES_H

#include "coordinator/model/fleet.h"

struct fbw_record_file {
    char *path;
    long long size, modified_ns;
    bool special; /* Found in a folder, and not a regular file. */
    /* The rest is set by loading. */
    struct fbw_node *node; /* Unless it is `usable`, this knows only the host: the file's name. */
    bool usable;
    unsigned checksum; /* Of its bytes. */
    char *problem;     /* Why it is not usable, or which duplicate of it was set aside. */
};

struct fbw_record_files {
    struct fbw_record_file *items;
    size_t count;
};

unsigned fbw_record_checksum(const char *text, size_t size);

/* A file that need not exist. Takes the path. */
struct fbw_record_file fbw_record_file_at(char *path);
const char *fbw_record_file_name(const struct fbw_record_file *file);
void fbw_record_file_load(struct fbw_record_file *file);
void fbw_record_file_clear(struct fbw_record_file *file);

/* Appends a folder's *.json, unopened. */
int fbw_record_files_list(const char *folder, struct fbw_record_files *files,
                          struct fbw_error *err);

/* The same for a run of a store, which may have none yet. False if they cannot be listed. */
bool fbw_record_files_of_run(const char *store, const char *id, struct fbw_record_files *files);

/* Loads those that are not loaded, then leaves one a host, in the order of hosts. */
void fbw_record_files_load(struct fbw_record_files *files);

/* The same outside a store, where a duplicate goes by its file's name as a damaged record does. */
void fbw_record_files_load_loose(struct fbw_record_files *files);

/* Whether loaded files are of a simulated run: the records know best, if any is usable. */
bool fbw_record_files_simulated(const struct fbw_record_files *files, const struct fbw_run *run);

void fbw_record_files_clear(struct fbw_record_files *files);

#endif
