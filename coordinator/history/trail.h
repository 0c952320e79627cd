/* What a host's records leave behind once the fleet view no longer rests on them: a bounded number
 * of sightings of each card, and when each finding came and went. */
#ifndef FBW_TRAIL_H
#define FBW_TRAIL_H

#include "coordinator/history/index.h"

struct fbw_trail_sighting {
    struct fbw_moment when;
    char *uuid, *pci_bus_id;
    int gpu_count; /* How many GPUs that record listed. */
    bool had_finding;
    struct fbw_results results;
};

struct fbw_episode {
    enum fbw_code code;
    char *uuid;              /* NULL for a finding about the node. */
    time_t first_at;         /* Earlier than `since` where a card brought it from another host. */
    struct fbw_moment since; /* The first record with it. */
    struct fbw_moment until; /* The first without it; its `run` is NULL while it stands. */
};

struct fbw_trail {
    struct fbw_trail_sighting *sightings; /* Oldest first. */
    size_t sighting_count;
    struct fbw_episode *episodes;
    size_t episode_count;
};

void fbw_trail_read(const struct fbw_index *index, const struct fbw_entry *entry,
                    struct fbw_trail *trail);
void fbw_trail_write(const struct fbw_trail *trail, struct fbw_entry *entry);
void fbw_trail_clear(struct fbw_trail *trail);

/* Appends a sighting of each card of the record. */
void fbw_trail_sight(struct fbw_trail *trail, const struct fbw_policy *policy,
                     const struct fbw_node *record, struct fbw_moment when);

/* Takes over the `fresh` sightings of one run, in place of any that it had of that run, and notes
 * the findings that stand at the host's newest record. Doing so twice changes nothing more. */
void fbw_trail_advance(struct fbw_trail *trail, struct fbw_trail *fresh,
                       const struct fbw_node_report *judged, struct fbw_moment newest);

/* Whether a finding stood just before, or just after, the record of that moment. */
bool fbw_episode_stood_before(const struct fbw_episode *episode, struct fbw_moment when);
bool fbw_episode_stood_after(const struct fbw_episode *episode, struct fbw_moment when);

/* Gives a member what came before the record of that moment, following its cards across hosts. */
void fbw_recall_past(const struct fbw_index *index, const struct fbw_entry *entry,
                     struct fbw_moment when, struct fbw_member *member);

#endif
