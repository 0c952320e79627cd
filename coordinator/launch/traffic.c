#include "coordinator/launch/traffic.h"

#include <stdlib.h>

#include "common/file.h"
#include "common/memory.h"
#include "coordinator/launch/traffic_launches.h"
#include "coordinator/launch/traffic_orders.h"

enum { LAUNCHES_MAX = 5, FRUITLESS_LAUNCHES_MAX = 2 };

/* The meetings that can share a launch, and are still to be held. */
struct batch {
    struct fbw_meeting **meetings; /* By round. */
    size_t count;
    int launches, fruitless_launches;
};

struct holding {
    struct fbw_traffic_site *where;
    struct fbw_meetings *all;
    struct fbw_traffic_launcher launcher;
    struct batch *batches;
    size_t batch_count;
};

/* Wrong data of an earlier launch stands. */
static bool has_mismatches(const struct fbw_party *party)
{
    const struct fbw_transfer *transfer = fbw_party_transfer(party);
    const struct fbw_collective *collective = fbw_party_collective(party);
    return (transfer && transfer->mismatches > 0) || (collective && collective->mismatches > 0);
}

static int take_message(const struct fbw_host *host, struct fbw_message *message, void *context,
                        struct fbw_error *err)
{
    (void)err;
    const struct holding *holding = context;
    if (message->event != FBW_EVENT_PARTIAL || (size_t)message->done >= holding->all->count)
        return 0;
    const struct fbw_meeting *meeting = &holding->all->items[message->done];
    FBW_EACH (party, meeting->parties, meeting->party_count)
        if (party->node_at == (size_t)(host - holding->where->site->hosts) &&
            !has_mismatches(party)) {
            fbw_node_destroy(party->outcome);
            party->outcome = message->record;
            message->record = NULL;
        }
    return 0;
}

static int tick(void *context, struct fbw_error *err)
{
    const struct fbw_traffic_site *where = ((struct holding *)context)->where;
    return where->on_tick(where->context, err);
}

static void list_batches(struct holding *holding, struct fbw_meeting **sorted)
{
    bool shares_rounds = holding->all->traffic == FBW_HOST_TRAFFIC;
    for (size_t i = 0; i < holding->all->count; i++) {
        if (i == 0 || sorted[i]->rail != sorted[i - 1]->rail ||
            (!shares_rounds && sorted[i]->round != sorted[i - 1]->round))
            FBW_APPEND(holding->batches, holding->batch_count)->meetings = &sorted[i];
        holding->batches[holding->batch_count - 1].count++;
    }
}

static bool share_fact(const struct fbw_port *a, const struct fbw_port *b, enum fbw_fact fact)
{
    const char *text = fbw_fact_text(&a->facts, fact);
    return text && fbw_same_text(text, fbw_fact_text(&b->facts, fact));
}

/* Slurm gives hosts that differ their GPUs only in a step that overlaps no other. */
static bool takes_gpus_alone(const struct holding *holding, const struct batch *batch)
{
    const struct fbw_host *hosts = holding->where->site->hosts;
    for (size_t i = 0; holding->all->traffic == FBW_GPU_TRAFFIC && i < batch->count; i++)
        FBW_EACH (party, batch->meetings[i]->parties, batch->meetings[i]->party_count)
            if (hosts[party->node_at].gpus != hosts[batch->meetings[0]->parties->node_at].gpus)
                return true;
    return false;
}

/* Ports under one root port share its link to host memory, and would slow each other. */
static bool would_contend(const struct holding *holding, const struct batch *a,
                          const struct batch *b)
{
    const struct fbw_port *first = a->meetings[0]->parties->port;
    const struct fbw_port *second = b->meetings[0]->parties->port;
    if (a->meetings[0]->rail == b->meetings[0]->rail)
        return true;
    if (!first)
        return false;
    return share_fact(first, second, FBW_FACT_PCIE_ROOT_PORT) ||
           (holding->all->traffic == FBW_GPU_TRAFFIC &&
            (share_fact(first, second, FBW_FACT_NEAREST_GPU) || takes_gpus_alone(holding, a) ||
             takes_gpus_alone(holding, b)));
}

static size_t choose_batches(const struct holding *holding, struct batch **chosen)
{
    size_t count = 0;
    FBW_EACH (batch, holding->batches, holding->batch_count) {
        bool fits = batch->count > 0;
        for (size_t i = 0; fits && i < count; i++)
            fits = !would_contend(holding, batch, chosen[i]);
        if (fits)
            chosen[count++] = batch;
    }
    return count;
}

static bool is_due(const struct fbw_meeting *meeting)
{
    FBW_EACH (party, meeting->parties, meeting->party_count)
        if (party->absence)
            return false;
    return !fbw_meeting_was_held(meeting);
}

static void drop_what_is_done(struct batch *batch)
{
    size_t kept = 0;
    for (size_t i = 0; i < batch->count; i++)
        if (is_due(batch->meetings[i]))
            batch->meetings[kept++] = batch->meetings[i];
    batch->count = kept;
}

/* A host that is gone is absent from every rail. A failure of all is no host's. */
static void mark_absentees(const struct holding *holding, size_t rail,
                           const struct fbw_traffic_launch *launch)
{
    const struct fbw_site *site = holding->where->site;
    const struct fbw_absentee **by_host = fbw_alloc(site->host_count, sizeof(void *));
    FBW_EACH (absentee, launch->absentees, launch->absentee_count)
        by_host[fbw_site_host(site, absentee->host) - site->hosts] = absentee;
    FBW_EACH (meeting, holding->all->items, holding->all->count)
        FBW_EACH (party, meeting->parties, meeting->party_count) {
            const struct fbw_absentee *absentee = by_host[party->node_at];
            if (absentee && (absentee->is_gone || meeting->rail == rail)) {
                fbw_set_text(&party->absence, absentee->reason);
                party->is_gone |= absentee->is_gone;
            }
        }
    free(by_host);
}

static void give_up(struct batch *batch, const char *reason)
{
    for (size_t i = 0; i < batch->count; i++)
        FBW_EACH (party, batch->meetings[i]->parties, batch->meetings[i]->party_count)
            if (!party->outcome)
                fbw_set_text(&party->absence, reason);
    batch->count = 0;
}

static void follow_up(const struct holding *holding, struct batch *batch,
                      const struct fbw_traffic_launch *launch)
{
    const struct fbw_meeting *first = batch->meetings[0];
    const struct fbw_port *port = first->parties->port;
    const char *failure = launch->failure ? launch->failure : "its ranks gave no result";
    size_t count = batch->count;
    mark_absentees(holding, first->rail, launch);
    drop_what_is_done(batch);
    batch->fruitless_launches += batch->count == count;
    if (++batch->launches == LAUNCHES_MAX || batch->fruitless_launches == FRUITLESS_LAUNCHES_MAX)
        give_up(batch, failure);
    if (!launch->failure)
        return;
    char *note = fbw_format("measuring %s%s: %s", port ? port->name : "all-reduces",
                            batch->count > 0 ? " again" : " failed in part", failure);
    holding->where->on_note(note, holding->where->context);
    free(note);
}

static int launch_batches(struct holding *holding, struct batch *const *batches, size_t count,
                          struct fbw_error *err)
{
    struct fbw_traffic_launch *launches = fbw_alloc(count, sizeof *launches);
    for (size_t i = 0; i < count; i++) {
        fbw_count_sharing(batches[i]->meetings, batches[i]->count);
        fbw_order_meetings(holding->all, batches[i]->meetings, batches[i]->count,
                           &launches[i].orders);
    }
    int status = fbw_run_traffic_launches(&holding->launcher, launches, count, err);
    if (status == 0)
        status = fbw_find_absentees(&holding->launcher, launches, count, err);
    for (size_t i = 0; i < count; i++) {
        if (status == 0)
            follow_up(holding, batches[i], &launches[i]);
        fbw_traffic_launch_clear(&launches[i]);
    }
    FBW_EACH (batch, holding->batches, holding->batch_count)
        drop_what_is_done(batch);
    free(launches);
    return status;
}

static int find_programs(const struct fbw_meetings *meetings, char **program, struct fbw_error *err)
{
    char *nccl = NULL;
    if (meetings->traffic != FBW_HOST_TRAFFIC && fbw_find_program(FBW_NCCL_PROGRAM, &nccl, err) < 0)
        return fbw_fail(err, "fleetbw was built without nccl.h; configure it with --with-nccl");
    free(nccl);
    return fbw_find_program(FBW_NETWORK_PROGRAM, program, err);
}

int fbw_hold_meetings(struct fbw_traffic_site *where, struct fbw_meetings *meetings,
                      struct fbw_error *err)
{
    struct holding holding = {.where = where, .all = meetings};
    struct fbw_meeting **sorted = fbw_alloc(meetings->count, sizeof(void *));
    for (size_t i = 0; i < meetings->count; i++)
        sorted[i] = &meetings->items[i];
    fbw_count_sharing(sorted, meetings->count);
    list_batches(&holding, sorted);

    char *program = NULL;
    struct fbw_error lack;
    if (find_programs(meetings, &program, &lack) < 0)
        FBW_EACH (batch, holding.batches, holding.batch_count)
            give_up(batch, lack.text);
    holding.launcher = (struct fbw_traffic_launcher){
        .site = where->site,
        .plan = where->plan,
        .program = program,
        .patience_s = where->patience_s,
        .pool = {.listener = {take_message, tick, &holding}, .deadline_s = where->deadline_s}};

    struct batch **chosen = fbw_alloc(holding.batch_count, sizeof(void *));
    int status = 0;
    for (size_t count; status == 0 && (count = choose_batches(&holding, chosen)) > 0;)
        status = launch_batches(&holding, chosen, count, err);
    where->deadline_s = holding.launcher.pool.deadline_s;
    free(chosen);
    free(program);
    free(holding.batches);
    free(sorted);
    return status;
}
