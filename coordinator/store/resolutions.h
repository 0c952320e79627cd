/* What operators have resolved: STORE/resolutions/ID.json, one file for each command. */
#ifndef FBW_STORE_RESOLUTIONS_H
#define FBW_STORE_RESOLUTIONS_H

#include "coordinator/model/fleet.h"

#define FBW_RESOLUTION_SCHEMA "fleetbw.resolution/1"

struct fbw_stored_resolution {
    char *id; /* Like a run's, so that the two sort together. */
    bool simulated;
    struct fbw_resolution resolution;
};

struct fbw_stored_resolutions {
    struct fbw_stored_resolution *items;
    size_t count;
    struct fbw_strings problems; /* A sentence for each file that cannot be used. */
};

/* Writes them as one file, and gives them their ID and time. They share `by` and `reason`. */
int fbw_store_write_resolutions(const char *store, struct fbw_stored_resolutions *resolutions,
                                struct fbw_error *err);

/* A file that cannot be used resolves nothing. */
void fbw_store_read_resolutions(const char *store, struct fbw_stored_resolutions *resolutions);
void fbw_stored_resolutions_clear(struct fbw_stored_resolutions *resolutions);

#endif
