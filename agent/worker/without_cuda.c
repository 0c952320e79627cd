/* The real side of a build without CUDA. It cannot see a GPU, and says that this is its own lack.
 */
#include "agent/facts/system.h"
#include "agent/worker/backend.h"

static void *create(const struct fbw_assignment *assignment, FILE *channel)
{
    (void)assignment;
    (void)channel;
    return NULL;
}

static void destroy(void *state)
{
    (void)state;
}

static void answer(void *state, const struct fbw_order *order, struct fbw_reply *reply)
{
    (void)state;
    if (order->verb == FBW_DO_SURVEY)
        fbw_system_survey(&reply->node_facts);
    else
        fbw_reply_fail(reply, FBW_STATUS_SKIPPED,
                       "this fleetbw was built without CUDA and cannot measure real GPUs; rebuild "
                       "it with the CUDA Toolkit, or use --simulate");
}

const struct fbw_backend fbw_real_backend = {
    .create = create,
    .destroy = destroy,
    .steps = {[FBW_DO_SURVEY] = answer, [FBW_DO_LIST] = answer},
};
