/* What findings about the network cite: the transfers behind them, and the command that measures
 * them again, so that a drained node can come back. */
#ifndef FBW_PORT_EVIDENCE_H
#define FBW_PORT_EVIDENCE_H

#include "coordinator/judge/context.h"

/* `fleetbw run` over the hosts, for the tests of the glob, on the ports that `node` was asked for.
 * The caller frees it. NULL if a host's name could not be typed. */
char *fbw_network_command(const struct fbw_node *node, const struct fbw_strings *hosts,
                          const char *tests);

/* Adds to the candidate's action a run of its node with two good partners on the rail, which may be
 * NULL. `at` is the node's place there, or SIZE_MAX if it has none. */
void fbw_offer_retest(const struct fbw_node_context *context, struct fbw_candidate *candidate,
                      const struct fbw_rail *rail, const struct fbw_rail_blame *blame, size_t at);

/* Raises a candidate about the port, with that offer and with the port's own facts as evidence. The
 * sentence is to be finished with fbw_say. */
struct fbw_candidate *fbw_raise_for_port(struct fbw_node_context *context,
                                         const struct fbw_judged_port *port, const char *words);

/* Cites the partners and the last failure of the transfers from that memory, and takes their date.
 */
void fbw_cite_transfers(const struct fbw_node *node, struct fbw_candidate *candidate,
                        const struct fbw_port *port, enum fbw_memory memory);

/* The same for those with wrong data. It adds " with 2 partners, in 9 words" to the sentence. */
void fbw_say_wrong_transfers(const struct fbw_node *node, struct fbw_candidate *candidate,
                             const struct fbw_port *port, enum fbw_memory memory);

#endif
