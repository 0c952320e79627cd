/* The index: which records a store holds of each host, and which cards they list. It is a cache and
 * holds no judgement.
 *
 * It is one file, replaced by rename, that lists the runs it has read. So writers need no lock:
 * when one overwrites another's work, the next reader finds a run missing and reads it again. */
#ifndef FBW_INDEX_H
#define FBW_INDEX_H

#include "coordinator/store/resolutions.h"
#include "coordinator/store/writer.h"

/* Runs that have ended are taken not to change, but this many of the newest are checked. */
enum { FBW_WATCHED_RUNS = 4 };

/* The cards that a record lists. Most of a host's records share one. */
struct fbw_card_list {
    char *kind;                        /* See fbw_kind_of. */
    struct fbw_strings uuids, serials; /* Side by side; an unknown serial is empty. */
};

struct fbw_indexed_record {
    size_t host;     /* Its place among the index's hosts. */
    size_t cards;    /* Its place among that host's lists. */
    char *file;      /* NULL for HOST.json. */
    char *duplicate; /* What was said of a second record of the host in that run. */
    long long size, modified_ns;
    unsigned checksum;
    time_t measured_at;        /* As the record has it. */
    struct fbw_node *unstored; /* In place of a file: see fbw_index_open. */
};

struct fbw_indexed_run {
    char *id;
    bool is_read;
    bool is_open;      /* Its records can still change. */
    bool is_measuring; /* Not saved, since an open run is always read again. */
    bool is_sweep, simulated;
    time_t started_at, ends_at;
    struct fbw_indexed_record *records;
    size_t record_count;
    struct fbw_strings absent; /* The hosts that it expects and has no record of. */
};

/* One step of a host's history: a record, or else a resolution. It borrows from the index. */
struct fbw_step {
    time_t at;      /* Within its run's time, whatever the record says. */
    const char *id; /* The run's or the resolution's, which orders steps of the same second. */
    const struct fbw_indexed_run *run;
    const struct fbw_indexed_record *record;
    const struct fbw_resolution *resolution;
};
int fbw_compare_steps(const void *a, const void *b);

/* One host, real or simulated: the two never share a history. */
struct fbw_indexed_host {
    char *name;
    bool simulated;
    struct fbw_card_list *lists;
    size_t list_count;

    /* The rest follows from the runs. */
    struct fbw_step *steps; /* Its own records, oldest first. */
    size_t step_count;
    const char *kind;                          /* Of its newest record that lists a GPU. */
    const struct fbw_indexed_run *expected_by; /* The newest run that lacks it, or NULL. */
    struct fbw_record_file loaded; /* The record that the index read last, so as to read it once. */
};

/* A card in one of the hosts that have listed it. */
struct fbw_indexed_card {
    const char *uuid, *serial;
    const struct fbw_indexed_host *host;
    const struct fbw_step *last; /* That host's newest record with it. */
};

struct fbw_index {
    char *store;
    struct fbw_indexed_run *runs; /* All that the store has, by ID. */
    size_t run_count;
    struct fbw_indexed_host *hosts;
    size_t host_count;
    json_t *places[2]; /* By `simulated`: each host's place. */
    struct fbw_indexed_card
        *cards; /* By UUID. Of one card, real hosts and the newest come first. */
    size_t card_count;
    struct fbw_stored_resolutions resolutions;
};

enum fbw_index_reading {
    FBW_READ_NEW,     /* The runs that it lacks, and those that can still change. */
    FBW_READ_WATCHED, /* Also the newest FBW_WATCHED_RUNS. */
    FBW_READ_ALL,     /* Every record, for an index that has turned out to be stale. */
};

#define FBW_UNSTORED_RUN "~"

struct fbw_index_request {
    const char *store;
    enum fbw_index_reading reading;
    time_t now;
    /* Records that are not in the store, or NULL. Copies of them make up one more open run,
     * FBW_UNSTORED_RUN, of which nothing is saved. */
    const struct fbw_fleet *unstored;
    struct fbw_record_writer *writer; /* It has records that need not be parsed; or NULL. */
};

/* Brings the index up to date, and saves it if that is worth while and the store can be written.
 * Fails only if the runs cannot be listed. */
int fbw_index_open(const struct fbw_index_request *request, struct fbw_index **index,
                   struct fbw_error *err);
void fbw_index_drop_loaded(struct fbw_index *index);
void fbw_index_destroy(struct fbw_index *index);

/* Look-ups; NULL if there is none. The ID may be `latest`. */
const struct fbw_indexed_run *fbw_index_find_run(const struct fbw_index *index, const char *id);
struct fbw_indexed_host *fbw_index_find_host(const struct fbw_index *index, const char *name,
                                             bool simulated);

/* The card's entries, one for each host that has listed it. Returns how many there are. */
size_t fbw_index_find_card(const struct fbw_index *index, const char *uuid,
                           const struct fbw_indexed_card **first);

/* A host is shown if a run holds or expects it. A real one hides a simulated one of its name.
 * The host may be NULL. */
bool fbw_index_shows(const struct fbw_index *index, const struct fbw_indexed_host *host);

/* A record's path, for the caller, and its cards. */
char *fbw_step_path(const struct fbw_index *index, const struct fbw_step *step);
const struct fbw_card_list *fbw_step_cards(const struct fbw_index *index,
                                           const struct fbw_step *step);

#endif
