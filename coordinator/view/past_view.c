#include "coordinator/view/past_view.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/fold/mended.h"
#include "coordinator/view/peers.h"

struct fbw_past_view fbw_past_view_of(size_t count)
{
    struct fbw_past_view past = {.fleet.is_view = true, .own_count = count};
    while (past.fleet.member_count < count)
        fbw_fleet_add(&past.fleet, NULL);
    return past;
}

void fbw_past_view_judge(struct fbw_past_view *past, const struct fbw_view *view,
                         const bool *has_changed)
{
    struct fbw_peer_choice choice = fbw_peer_choice_for(&past->fleet, 2 * FBW_PEERS_MAX);
    for (int changed = 0; changed < 2; changed++) {
        for (size_t i = 0; i < view->fleet.member_count; i++) {
            const struct fbw_member *member = &view->fleet.members[i];
            if ((has_changed && has_changed[i]) != changed)
                continue;
            char *kind = fbw_kind_of(member->node);
            if (fbw_peer_choice_takes(&choice, member->node->host,
                                      member->node->source == FBW_SIMULATED, kind)) {
                struct fbw_member *peer = fbw_fleet_add(&past->fleet, NULL);
                *peer = *member;
                peer->peer_only = true;
            }
            free(kind);
        }
    }
    fbw_peer_choice_clear(&choice);
    past->fleet.now = view->fleet.now;
    fbw_judge(&past->fleet, view->policy, &past->report);
    if (fbw_drop_mended_rates(&past->fleet, &past->report, view->policy)) {
        fbw_report_clear(&past->report);
        fbw_judge(&past->fleet, view->policy, &past->report);
    }
}

const struct fbw_node_report *fbw_past_view_node(const struct fbw_past_view *past, size_t place)
{
    return fbw_report_node(&past->report, past->fleet.members[place].node->host);
}

void fbw_past_view_clear(struct fbw_past_view *past)
{
    fbw_report_clear(&past->report);
    past->fleet.member_count = past->own_count;
    fbw_fleet_clear(&past->fleet);
}
