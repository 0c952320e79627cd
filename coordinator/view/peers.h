/* A few hosts are judged beside like ones from elsewhere. */
#ifndef FBW_VIEW_PEERS_H
#define FBW_VIEW_PEERS_H

#include "coordinator/view/view.h"

/* Of each kind, with the fleet's own: enough for a steady median, whatever the size of the store.
 */
enum { FBW_PEERS_MAX = 32 };

struct fbw_peer_choice {
    json_t *hosts;     /* The fleet's own. */
    json_t *counts[2]; /* By `simulated`: how many hosts each of the fleet's kinds has. */
    int limit;
};

struct fbw_peer_choice fbw_peer_choice_for(const struct fbw_fleet *fleet, int limit);

/* Whether the host is wanted, and if so counts it. Its kind may be NULL. */
bool fbw_peer_choice_takes(struct fbw_peer_choice *choice, const char *host, bool simulated,
                           const char *kind);
void fbw_peer_choice_clear(struct fbw_peer_choice *choice);

/* Adds the store's most recently visited like hosts, as they are now. */
void fbw_view_add_peers(struct fbw_view *view);

#endif
