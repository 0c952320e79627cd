#include "coordinator/judge/blame.h"

#include <stdlib.h>

#include "common/memory.h"

struct end_state {
    bool is_fast, is_cleared;
    size_t good_partners;
};

/* An end that was slow with a partner that is fast with others. */
struct suspicion {
    size_t end, partner;
};

static int compare_suspicions(const void *left, const void *right)
{
    const struct suspicion *a = left, *b = right;
    if (a->end != b->end)
        return a->end < b->end ? -1 : 1;
    return (a->partner > b->partner) - (a->partner < b->partner);
}

/* A partner counts once, however often the two were measured. */
static void count_good_partners(const struct fbw_pairing *pairings, size_t count,
                                struct end_state *states)
{
    struct suspicion *suspicions = NULL;
    size_t suspicion_count = 0;
    FBW_EACH (pairing, pairings, count)
        for (size_t side = 0; pairing->pace == FBW_PACE_SLOW && side < 2; side++)
            if (pairing->fast_elsewhere[!side] || states[pairing->ends[!side]].is_fast)
                *FBW_APPEND(suspicions, suspicion_count) =
                    (struct suspicion){pairing->ends[side], pairing->ends[!side]};
    fbw_sort(suspicions, suspicion_count, sizeof *suspicions, compare_suspicions);
    for (size_t i = 0; i < suspicion_count; i++)
        states[suspicions[i].end].good_partners +=
            i == 0 || compare_suspicions(&suspicions[i - 1], &suspicions[i]) != 0;
    free(suspicions);
}

bool *fbw_blame(const struct fbw_pairing *pairings, size_t count, size_t end_count,
                double partners_min)
{
    struct end_state *states = fbw_alloc(end_count, sizeof *states);
    FBW_EACH (pairing, pairings, count) {
        for (size_t side = 0; pairing->pace == FBW_PACE_FAST && side < 2; side++) {
            states[pairing->ends[side]].is_fast = true;
            states[pairing->ends[side]].is_cleared |= !pairing->other_path[side];
        }
    }
    count_good_partners(pairings, count, states);

    bool *blamed = fbw_alloc(end_count, sizeof *blamed);
    for (size_t end = 0; end < end_count; end++)
        blamed[end] = !states[end].is_cleared && (double)states[end].good_partners >= partners_min;
    free(states);
    return blamed;
}
