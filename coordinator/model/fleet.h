/* Everything that the judge is shown. Plain data, which owns what it points to. */
#ifndef FBW_FLEET_H
#define FBW_FLEET_H

#include "common/codes.h"
#include "common/record.h"
#include "coordinator/model/run.h"

/* The store remembers a card's figures from this many runs without a finding. */
enum { FBW_CLEAN_SIGHTINGS_MAX = 6 };

/* A card as one earlier run saw it. */
struct fbw_sighting {
    char *uuid, *host, *pci_bus_id, *run;
    time_t measured_at;
    bool had_finding;           /* Other than a note. */
    struct fbw_results results; /* Headline tests only. */
};

/* A finding that stood before the host's newest measurement. */
struct fbw_past_finding {
    enum fbw_code code;
    char *uuid; /* NULL for one about the node. */
    time_t since;
};

/* What came before a node's newest measurement, from its own source alone. */
struct fbw_past {
    bool known;       /* The store has an earlier record of the host. */
    double gpu_count; /* How many GPUs it used to list, or NAN. */
    /* Oldest first: the cards that were in this host, and its present cards wherever they were. */
    struct fbw_sighting *sightings;
    size_t sighting_count;
    struct fbw_past_finding *findings;
    size_t finding_count;
};

struct fbw_member {
    struct fbw_node *node; /* Never NULL; of an unreadable record it knows only the host. */
    char *unreadable;      /* Why its record, or a duplicate of it, could not be used. */
    bool peer_only;        /* Joins cohorts, but is neither judged nor reported. */
    struct fbw_past past;
};

struct fbw_fleet {
    struct fbw_member *members; /* In any order. A host is judged once; see `peer_only`. */
    size_t member_count;
    struct fbw_run *run; /* When the fleet is one run; else NULL. */
    time_t now;
};

/* Takes the node. Adding may move the other members. */
struct fbw_member *fbw_fleet_add(struct fbw_fleet *fleet, struct fbw_node *node);
void fbw_sighting_clear(struct fbw_sighting *sighting);
void fbw_past_clear(struct fbw_past *past);
void fbw_fleet_clear(struct fbw_fleet *fleet);

#endif
