/* Everything that the judge is shown. Plain data, which owns what it points to. */
#ifndef FBW_FLEET_H
#define FBW_FLEET_H

#include <stdint.h>

#include "common/codes.h"
#include "common/record.h"
#include "coordinator/model/run.h"
#include "coordinator/model/subject.h"

/* A finding that stood before the host's newest measurement. */
struct fbw_past_finding {
    enum fbw_code code;
    struct fbw_subject subject;
    time_t since;
};

/* A recent level is the median of at most this many clean runs. */
enum { FBW_RECENT_RUNS_MAX = 6 };

/* What one test gave in clean runs before the figure that is judged, at its buffer and revision. */
struct fbw_level {
    unsigned short test; /* An enum fbw_test. */
    unsigned short runs; /* Those behind `recent`. */
    float earliest;      /* The median of the first three; NAN with fewer. */
    float recent;
};

/* A pair's levels are of its slower direction. A card that has moved brings those of its own
 * memory and arithmetic, and none of its old slot's. */
struct fbw_subject_past {
    struct fbw_subject subject;
    struct fbw_level *levels;
    size_t level_count;
};

/* Xid codes, as bits. Those that the set cannot hold are none of the hardware's. */
struct fbw_xid_set {
    uint32_t words[8];
};

/* The GPU's `xid_codes`. */
struct fbw_xid_set fbw_xid_set_of(const struct fbw_facts *facts);
bool fbw_xid_set_has(const struct fbw_xid_set *set, int xid);
void fbw_xid_set_intersect(struct fbw_xid_set *set, struct fbw_xid_set with);

/* A slot as it was before the newest record. The card that it names may have vanished since. */
struct fbw_slot {
    char *pci_bus_id, *uuid, *serial;
    time_t seen_at;      /* When that card was last listed. */
    time_t card_since;   /* When the present card came in place of another; 0 if none did. */
    double nvlinks_most; /* The most that any card had up in this slot, or NAN. */
    struct fbw_xid_set ended_xids; /* In the log ever since before that card, or a resolution. */
};

/* A port that was once active. It is known by its PCI address, or without one by its name. */
struct fbw_past_port {
    char *name, *pci_bus_id;
};

/* What came before a node's newest measurement, from its own source alone. */
struct fbw_past {
    bool known;       /* The store has an earlier record of the host. */
    double gpu_count; /* How many GPUs it used to list, or NAN. */
    struct fbw_past_finding *findings;
    size_t finding_count;
    struct fbw_subject_past *subjects;
    size_t subject_count;
    struct fbw_slot *slots;
    size_t slot_count;
    struct fbw_past_port *ports_up;
    size_t port_up_count;
};

/* Something that has cast doubt on a GPU since its last undisturbed memory figure. */
struct fbw_doubt {
    int gpu;           /* Its index. */
    const char *cause; /* A static clause, such as "its node was silent". */
    time_t at;
};

/* An operator's word that a finding is over. It ends the subject's Xids up to `at` as well. */
struct fbw_resolution {
    struct fbw_subject
        subject; /* The node, a GPU, a port or an exchange. A GPU's covers its pairs. */
    enum fbw_code code;
    time_t at;
    char *by, *reason;
    bool raised_again;  /* Later evidence shows it by itself, so the finding stands. */
    bool hides_finding; /* The fold still holds evidence of it. */
};

/* What a run under way has yet to measure of a host. The network is a run's last phase. */
enum fbw_pending { FBW_NOTHING_PENDING, FBW_NETWORK_PENDING, FBW_NODE_PENDING };

struct fbw_member {
    struct fbw_node *node; /* Never NULL; of an unreadable record it knows only the host. */
    char *unreadable;      /* Why its record, or a duplicate of it, could not be used. */
    bool peer_only;        /* Joins cohorts, but is neither judged nor reported. */
    char *clash;           /* A sentence, if two machines seem to share the host's name. */
    time_t visited_at;     /* Of its newest record, which may have measured nothing; or 0. */
    enum fbw_pending pending;
    struct fbw_past past;
    struct fbw_doubt *doubts;
    size_t doubt_count;
    struct fbw_resolution *resolutions;
    size_t resolution_count;
};

struct fbw_fleet {
    struct fbw_member *members; /* In any order. A host is judged once; see `peer_only`. */
    size_t member_count;
    struct fbw_run *run; /* When the fleet is one run; else NULL. */
    bool is_view;        /* Its records are folded over runs, so each GPU needs a memory figure. */
    struct fbw_past_finding *network_findings; /* Those that blamed no node, and stood before. */
    size_t network_finding_count;
    time_t now;
};

/* Takes the node. Adding may move the other members. */
struct fbw_member *fbw_fleet_add(struct fbw_fleet *fleet, struct fbw_node *node);

void fbw_fleet_add_unreached(struct fbw_fleet *fleet, const char *host, bool simulated,
                             const char *reason);

/* Adds as `unreached` the run's expected hosts that the fleet lacks. */
void fbw_fleet_add_absent(struct fbw_fleet *fleet, const struct fbw_run *run, bool simulated);

/* How many of the node's GPUs the run was not given. Cards that NVIDIA's driver lacks are not
 * among them, since no run has those. */
double fbw_gpus_withheld(const struct fbw_node *node);

/* What makes nodes like, as text for the caller; NULL for a node without GPUs. */
char *fbw_kind_of(const struct fbw_node *node);

/* Look-ups; NULL if there is none. The subject's past may be NULL. */
const struct fbw_subject_past *fbw_past_of(const struct fbw_past *past,
                                           const struct fbw_subject *subject);
const struct fbw_level *fbw_level_of(const struct fbw_subject_past *past, enum fbw_test test);

void fbw_past_clear(struct fbw_past *past);
/* Whether the resolution is of that code on that subject. A node's covers all that is in it. */
bool fbw_resolution_names(const struct fbw_resolution *resolution, enum fbw_code code,
                          const struct fbw_subject *subject);

struct fbw_resolution fbw_resolution_copy(const struct fbw_resolution *resolution);
void fbw_resolution_clear(struct fbw_resolution *resolution);
void fbw_member_clear(struct fbw_member *member);
void fbw_fleet_clear(struct fbw_fleet *fleet);

#endif
