/* What findings about ports cite. */
#ifndef FBW_PORT_EVIDENCE_H
#define FBW_PORT_EVIDENCE_H

#include "coordinator/judge/context.h"

/* Raises a candidate about the port, with an offer to retest it and its own facts as evidence. The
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
