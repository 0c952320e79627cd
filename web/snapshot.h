/* The store at one moment, with the replies made from it. Threads share it by reference. */
#ifndef FBW_SNAPSHOT_H
#define FBW_SNAPSHOT_H

#include <stdatomic.h>

#include "web/cache.h"
#include "web/policy_watch.h"
#include "web/routes.h"

struct fbw_snapshot {
    atomic_uint holders;
    struct fbw_policy_version *policy;
    struct fbw_view *view; /* NULL if it is of the store's files alone, or failed. */
    struct fbw_http_reply *failure;
    struct fbw_cache *replies;
};

/* Each gives the caller a reference. The first holds no view. The second judges a run, or for NULL
 * the fleet; if it cannot, every answer is its `failure`. */
struct fbw_snapshot *fbw_snapshot_create(struct fbw_policy_version *policy);
struct fbw_snapshot *fbw_snapshot_load(const char *store, const char *run,
                                       struct fbw_policy_version *policy);
struct fbw_snapshot *fbw_snapshot_hold(struct fbw_snapshot *snapshot);
void fbw_snapshot_release(struct fbw_snapshot *snapshot);

/* A reference to the reply. The snapshot supplies the request's view and policy. */
struct fbw_http_reply *fbw_snapshot_answer(struct fbw_snapshot *snapshot,
                                           struct fbw_http_request request);

#endif
