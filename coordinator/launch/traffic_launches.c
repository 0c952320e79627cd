#include "coordinator/launch/traffic_launches.h"

#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/launch/traffic_orders.h"

enum { GROUPS_PER_SPLIT = 16 };

static int start(struct fbw_traffic_launcher *launcher, struct fbw_orders *orders,
                 struct fbw_error *err)
{
    const struct fbw_host **hosts = fbw_alloc(orders->count, sizeof(void *));
    for (size_t i = 0; i < orders->count; i++)
        hosts[i] = fbw_site_host(launcher->site, orders->members[i].host);
    orders->patience_s = launcher->patience_s;
    struct fbw_launch_spec spec = {.site = launcher->site,
                                   .plan = launcher->plan,
                                   .patience_s = launcher->patience_s,
                                   .hosts = hosts,
                                   .host_count = orders->count,
                                   .apart = orders->count == 1 && !fbw_orders_need_mpi(orders),
                                   .program = launcher->program,
                                   .orders = orders};
    int status = fbw_pool_start(&launcher->pool, &spec, err);
    free(hosts);
    return status;
}

static void review(const struct fbw_launch *ended, struct fbw_traffic_launch *launch)
{
    launch->has_started = ended->started > 0;
    launch->has_witness = ended->finished > 0;
    if (ended->finished == ended->spec.host_count)
        return;
    launch->failure = fbw_launch_failure(ended);
    launch->was_our_fault = fbw_launch_was_our_fault(ended);
    for (size_t i = 0; i < ended->spec.host_count; i++)
        if (ended->stages[i] == FBW_STAGE_UNHEARD ||
            (ended->stages[i] == FBW_STAGE_STARTED && !fbw_launch_shows_absentees(ended)))
            fbw_strings_add(&launch->doubtful, ended->spec.hosts[i]->name);
}

int fbw_run_traffic_launches(struct fbw_traffic_launcher *launcher,
                             struct fbw_traffic_launch *launches, size_t count,
                             struct fbw_error *err)
{
    struct fbw_pool *pool = &launcher->pool;
    for (size_t started = 0; started < count || pool->count > 0;) {
        while (started < count && pool->count < FBW_LAUNCHES_AT_ONCE)
            if (start(launcher, &launches[started++].orders, err) < 0) {
                fbw_pool_halt(pool);
                return -1;
            }
        struct fbw_launch *ended;
        if (fbw_pool_wait(pool, &ended, err) < 0)
            return -1;
        FBW_EACH (launch, launches, count)
            if (ended->spec.orders == &launch->orders)
                review(ended, launch);
        fbw_launch_destroy(ended);
    }
    return 0;
}

/* The roll calls of one size, each with the launch whose absentees it looks for. */
struct level {
    struct fbw_traffic_launch *calls, **origins;
    size_t count;
};

static void split(const struct fbw_traffic_launch *failed, struct fbw_traffic_launch *origin,
                  struct level *level)
{
    const struct fbw_strings *hosts = &failed->doubtful;
    size_t parts = hosts->count < GROUPS_PER_SPLIT ? hosts->count : GROUPS_PER_SPLIT;
    for (size_t part = 0; part < parts; part++) {
        size_t first = part * hosts->count / parts, count = level->count;
        struct fbw_strings group = {hosts->items + first,
                                    (part + 1) * hosts->count / parts - first};
        level->origins = fbw_grow(level->origins, count, sizeof(void *));
        level->origins[count] = origin;
        fbw_order_roll_call(&origin->orders, &group,
                            &FBW_APPEND(level->calls, level->count)->orders);
    }
}

/* While no host at all has answered, the fault is not any one's, and smaller groups would not help.
 */
static void follow_up(const struct fbw_traffic_launch *call, struct fbw_traffic_launch *origin,
                      struct level *next)
{
    if (call->orders.count > 1 && origin->has_witness) {
        split(call, origin, next);
        return;
    }
    for (size_t i = 0; i < call->doubtful.count; i++)
        *FBW_APPEND(origin->absentees, origin->absentee_count) = (struct fbw_absentee){
            fbw_strdup(call->doubtful.items[i]), fbw_strdup(call->failure),
            origin->has_witness && !call->has_started && !call->was_our_fault};
}

static void clear_level(struct level *level)
{
    FBW_EACH (call, level->calls, level->count)
        fbw_traffic_launch_clear(call);
    free(level->calls);
    free(level->origins);
}

int fbw_find_absentees(struct fbw_traffic_launcher *launcher, struct fbw_traffic_launch *launches,
                       size_t count, struct fbw_error *err)
{
    struct level level = {0};
    FBW_EACH (launch, launches, count) {
        /* Hosts that merely waited for the doubtful ones have shown that the launcher works. */
        launch->has_witness |= launch->doubtful.count < launch->orders.count;
        split(launch, launch, &level);
    }
    int status = 0;
    while (status == 0 && level.count > 0) {
        struct level next = {0};
        status = fbw_run_traffic_launches(launcher, level.calls, level.count, err);
        for (size_t i = 0; i < level.count; i++)
            level.origins[i]->has_witness |= level.calls[i].has_witness;
        for (size_t i = 0; status == 0 && i < level.count; i++)
            follow_up(&level.calls[i], level.origins[i], &next);
        clear_level(&level);
        level = next;
    }
    clear_level(&level);
    return status;
}

void fbw_traffic_launch_clear(struct fbw_traffic_launch *launch)
{
    fbw_orders_clear(&launch->orders);
    free(launch->failure);
    fbw_strings_clear(&launch->doubtful);
    FBW_EACH (absentee, launch->absentees, launch->absentee_count) {
        free(absentee->host);
        free(absentee->reason);
    }
    free(launch->absentees);
}
