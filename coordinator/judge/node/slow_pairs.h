/* From the slow or faulty pairs of a node to candidates that name the right GPUs. */
#ifndef FBW_SLOW_PAIRS_H
#define FBW_SLOW_PAIRS_H

#include "coordinator/judge/rates.h"

/* Something that like nodes have between two slots, and a pair can lack. */
struct fbw_pair_loss {
    enum fbw_link_property property;
    const char *key, *words, *action;
};

/* What a rule found in the two directions of a pair. */
struct fbw_pair_check {
    struct fbw_slowness slowness;
    const struct fbw_judged_link
        *direction;                   /* The worse direction; the first, if neither is slow. */
    bool is_measured;                 /* It has a usable figure. */
    const struct fbw_pair_loss *lost; /* NULL if it lacks nothing. */
    bool spared[2];                   /* The other end is to blame. */
};

/* Notes in `slowness` whether one figure of one direction falls short. */
typedef void fbw_link_check(const struct fbw_node_context *context,
                            const struct fbw_judged_pair *pair,
                            const struct fbw_judged_link *direction,
                            const struct fbw_result *result, struct fbw_slowness *slowness);

struct fbw_pair_check fbw_check_pair(const struct fbw_node_context *context,
                                     const struct fbw_judged_pair *pair, fbw_link_check *check);

/* Sets `spared` in the checks, of which there is one for each of the node's pairs. */
void fbw_blame_pairs(const struct fbw_node_context *context, struct fbw_pair_check *checks);

/* Raises "Copies from GPU 0 to 1 " and the words, about the pair's ends that are not spared. */
struct fbw_candidate *fbw_raise_for_pair(struct fbw_node_context *context,
                                         const struct fbw_judged_pair *pair,
                                         const struct fbw_pair_check *check, const char *words);

/* Makes the candidate about a pair that has a fault in some direction. It spares one end if the
 * other has that fault with further partners, which do without it elsewhere. */
void fbw_candidate_is_about_fault(const struct fbw_node_context *context,
                                  struct fbw_candidate *candidate,
                                  const struct fbw_judged_pair *pair,
                                  bool (*has_fault)(const struct fbw_link *link));

#endif
