#include "coordinator/view/peers.h"

#include <stdlib.h>

#include "common/hostlist.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "coordinator/index/timeline.h"

static void count_kind(json_t *counts, const char *kind)
{
    json_object_set_new_nocheck(
        counts, kind, json_integer(json_integer_value(json_object_get(counts, kind)) + 1));
}

struct fbw_peer_choice fbw_peer_choice_for(const struct fbw_fleet *fleet, int limit)
{
    struct fbw_peer_choice choice = {json_object(), {json_object(), json_object()}, limit};
    FBW_EACH (member, fleet->members, fleet->member_count) {
        char *kind = fbw_kind_of(member->node);
        count_kind(choice.counts[member->node->source == FBW_SIMULATED], kind ? kind : "");
        json_object_set_new_nocheck(choice.hosts, member->node->host, json_true());
        free(kind);
    }
    return choice;
}

/* Cohorts of cards reach across platforms, so kinds that the fleet lacks are wanted too. */
bool fbw_peer_choice_takes(struct fbw_peer_choice *choice, const char *host, bool simulated,
                           const char *kind)
{
    json_t *counts = choice->counts[simulated];
    if (!kind || json_object_size(counts) == 0 || json_object_get(choice->hosts, host) ||
        json_integer_value(json_object_get(counts, kind)) >= choice->limit)
        return false;
    count_kind(counts, kind);
    return true;
}

void fbw_peer_choice_clear(struct fbw_peer_choice *choice)
{
    json_decref(choice->hosts);
    for (size_t i = 0; i < FBW_COUNT(choice->counts); i++)
        json_decref(choice->counts[i]);
}

static int compare_by_age(const void *left, const void *right)
{
    const struct fbw_indexed_host *a = *(struct fbw_indexed_host *const *)left;
    const struct fbw_indexed_host *b = *(struct fbw_indexed_host *const *)right;
    time_t a_at = a->steps[a->step_count - 1].at, b_at = b->steps[b->step_count - 1].at;
    return a_at != b_at ? (a_at > b_at ? -1 : 1) : fbw_compare_hosts(a->name, b->name);
}

struct peers {
    struct fbw_view *view;
    struct fbw_indexed_host **hosts;
    size_t first; /* Among the view's members. */
};

static void read_peer(void *context, size_t at)
{
    const struct peers *peers = context;
    struct fbw_member *member = &peers->view->fleet.members[peers->first + at];
    struct fbw_timeline timeline;
    fbw_timeline_open(peers->view->index, peers->hosts[at], peers->view->policy, &timeline);
    fbw_timeline_state(&timeline, 0, timeline.count - 1, member);
    member->peer_only = true;
    fbw_timeline_close(&timeline);
}

void fbw_view_add_peers(struct fbw_view *view)
{
    struct fbw_index *index = view->index;
    struct peers peers = {view, fbw_alloc(index->host_count, sizeof(struct fbw_indexed_host *)),
                          view->fleet.member_count};
    size_t candidate_count = 0, count = 0;
    FBW_EACH (host, index->hosts, index->host_count)
        if (host->kind)
            peers.hosts[candidate_count++] = host;
    fbw_sort(peers.hosts, candidate_count, sizeof(struct fbw_indexed_host *), compare_by_age);
    struct fbw_peer_choice choice = fbw_peer_choice_for(&view->fleet, FBW_PEERS_MAX);
    FBW_EACH (host, peers.hosts, candidate_count) {
        if (fbw_peer_choice_takes(&choice, (*host)->name, (*host)->simulated, (*host)->kind)) {
            peers.hosts[count++] = *host;
            fbw_fleet_add(&view->fleet, NULL);
        }
    }
    fbw_for_each(count, read_peer, &peers);
    fbw_peer_choice_clear(&choice);
    free(peers.hosts);
}
