/* The index by host: a cache of what reading every run of a store, oldest first, would leave.
 *
 * For each host it names the few records that the fleet view rests on, and keeps its trail. It is
 * one file, replaced by rename, that also lists the runs it has taken in. So writers need no lock:
 * when one overwrites another's work, the next reader finds a run missing and takes it in again. */
#ifndef FBW_INDEX_H
#define FBW_INDEX_H

#include "coordinator/history/files.h"
#include "coordinator/history/merge.h"
#include "coordinator/judge/judge.h"

/* Orders a host's records. `run` is borrowed from the index, and is "" for a run that is gone. */
struct fbw_moment {
    time_t at;
    const char *run;
};

/* Records of one run are never before one another. */
bool fbw_is_before(struct fbw_moment a, struct fbw_moment b);

struct fbw_source_record {
    struct fbw_moment when;
    char *file;
    bool usable;
    char *duplicate; /* What was said of a second record of the host in that run. */
    enum fbw_use use;
};

struct fbw_known_card {
    char *uuid, *serial;
    struct fbw_moment last; /* When this host last listed it. */
};

/* One host, real or simulated: the two never share an entry. */
struct fbw_entry {
    char *host;
    bool simulated;
    char *kind;                        /* Its platform and device, for choosing peers. */
    const char *expected_by;           /* The newest run that expected it, or NULL. */
    struct fbw_source_record *records; /* Newest first. */
    size_t record_count;
    struct fbw_known_card *cards;
    size_t card_count;
    char *trail; /* Encoded, as few readers need every host's; or NULL. See trail.h. */
    /* Not stored: its merged record, kept so that taking in a run and viewing it read it once. */
    struct fbw_node *node;
    char *unreadable;
};

enum fbw_coverage {
    FBW_NOT_TAKEN_IN,
    FBW_OPEN,    /* Its records can still change; `sizes` has those that were taken in. */
    FBW_SETTLED, /* It had ended when it was taken in. */
};

struct fbw_indexed_run {
    char *id;
    enum fbw_coverage coverage;
    unsigned long mark; /* Of a settled run's file names and sizes. */
    json_t *sizes;
};

struct fbw_index {
    char *store;
    const struct fbw_policy *policy; /* Borrowed. */
    struct fbw_indexed_run *runs;    /* All that the store has, oldest first. */
    size_t run_count;
    struct fbw_entry *entries;
    size_t entry_count;
    json_t *places[2];    /* By `simulated`: a host's place among the entries. */
    json_t *holders;      /* By UUID: the places of the entries that know the card. */
    bool settled_more;    /* Since it was read, it took in a run that had ended. */
    size_t unsaved_count; /* Records of open runs taken in since it was read. */
};

/* Reads the index, or starts an empty one if it is missing, damaged, of another version or rests on
 * a run that is gone. Fails only if the runs cannot be listed. */
int fbw_index_open(const char *store, const struct fbw_policy *policy, struct fbw_index **index,
                   struct fbw_error *err);
int fbw_index_save(const struct fbw_index *index, struct fbw_error *err);
void fbw_index_forget(struct fbw_index *index);
void fbw_index_destroy(struct fbw_index *index);

/* Appends the runs that were open when the index was saved, reading only its first line. */
void fbw_index_open_runs(const char *store, struct fbw_strings *ids);

/* Look-ups; NULL if there is none. */
struct fbw_indexed_run *fbw_index_find_run(const struct fbw_index *index, const char *id);
struct fbw_entry *fbw_index_find(const struct fbw_index *index, const char *host, bool simulated);

/* A real host hides a simulated one of its name. */
bool fbw_entry_is_shown(const struct fbw_index *index, const struct fbw_entry *entry);

/* Finds or adds an entry, which may move the others. */
struct fbw_entry *fbw_index_enter(struct fbw_index *index, const char *host, bool simulated);
void fbw_index_note_card(struct fbw_index *index, struct fbw_entry *entry, const char *uuid,
                         const char *serial, struct fbw_moment when);
struct fbw_known_card *fbw_entry_card(const struct fbw_entry *entry, const char *uuid);

/* The other hosts that a card has been in: a few at most, and each once. */
enum { FBW_OTHER_HOSTS_MAX = 16 };
struct fbw_other_hosts {
    const struct fbw_entry *items[FBW_OTHER_HOSTS_MAX];
    size_t count;
};
void fbw_index_add_holders(const struct fbw_index *index, const struct fbw_entry *entry,
                           const char *uuid, struct fbw_other_hosts *others);

/* The entry, real or simulated as asked, that listed the card last; or NULL. */
const struct fbw_entry *fbw_index_last_holder(const struct fbw_index *index, const char *uuid,
                                              bool simulated);

void fbw_source_record_clear(struct fbw_source_record *record);
void fbw_entry_drop_node(struct fbw_entry *entry);
void fbw_index_drop_nodes(struct fbw_index *index);
void fbw_entry_clear(struct fbw_entry *entry);

/* The stored form of a moment is two items of an array. */
struct fbw_moment fbw_index_moment(const struct fbw_index *index, json_int_t at, const char *run);

#endif
