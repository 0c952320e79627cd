#include "web/snapshot.h"

#include <stdlib.h>

#include "common/memory.h"

struct fbw_snapshot *fbw_snapshot_create(struct fbw_policy_version *policy)
{
    struct fbw_snapshot *snapshot = fbw_alloc(1, sizeof *snapshot);
    atomic_init(&snapshot->holders, 1);
    snapshot->policy = fbw_policy_version_hold(policy);
    snapshot->replies = fbw_cache_create();
    return snapshot;
}

static void prebuild(struct fbw_snapshot *snapshot, const char *store)
{
    for (const struct fbw_route *route = fbw_routes; route->path; route++) {
        struct fbw_http_request request = {.route = route, .path = route->path, .store = store};
        if (route->prebuilt)
            fbw_http_reply_release(fbw_snapshot_answer(snapshot, request));
        fbw_cache_pin(snapshot->replies);
    }
}

struct fbw_snapshot *fbw_snapshot_load(const char *store, const char *run,
                                       struct fbw_policy_version *policy)
{
    struct fbw_snapshot *snapshot = fbw_snapshot_create(policy);
    struct fbw_view *view = NULL;
    struct fbw_error err;
    if ((run ? fbw_view_run(store, run, policy->policy, time(NULL), &view, &err)
             : fbw_view_fleet(store, policy->policy, time(NULL), &view, &err)) < 0)
        snapshot->failure = fbw_http_reply_error(MHD_HTTP_INTERNAL_SERVER_ERROR, err.text);
    else
        snapshot->view = view;
    if (!run)
        prebuild(snapshot, store);
    return snapshot;
}

struct fbw_snapshot *fbw_snapshot_hold(struct fbw_snapshot *snapshot)
{
    atomic_fetch_add(&snapshot->holders, 1);
    return snapshot;
}

void fbw_snapshot_release(struct fbw_snapshot *snapshot)
{
    if (!snapshot || atomic_fetch_sub(&snapshot->holders, 1) > 1)
        return;
    fbw_cache_destroy(snapshot->replies);
    fbw_http_reply_release(snapshot->failure);
    fbw_view_destroy(snapshot->view);
    fbw_policy_version_release(snapshot->policy);
    free(snapshot);
}

static struct fbw_http_reply *build(const void *request)
{
    return fbw_route_answer(request);
}

struct fbw_http_reply *fbw_snapshot_answer(struct fbw_snapshot *snapshot,
                                           struct fbw_http_request request)
{
    if (snapshot->failure)
        return fbw_http_reply_hold(snapshot->failure);
    request.view = snapshot->view;
    request.policy = snapshot->policy->policy;
    char *asked = fbw_query_key(&request.query, request.path);
    char *key = fbw_format("%s %d %d", asked, request.status.store_unreadable,
                           request.status.policy_refused);
    struct fbw_http_reply *reply = fbw_cache_get(snapshot->replies, key, build, &request);
    free(key);
    free(asked);
    return reply;
}
