#include "network/rank.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/hostlist.h"
#include "common/memory.h"

/* srun numbers its tasks in the order of the step's nodes, which is slurm.conf's and not ours. */
static int identify_under_srun(struct fbw_rank *rank, const char *step_nodes, struct fbw_error *err)
{
    struct fbw_strings hosts = {0};
    int status = fbw_hostlist_expand(step_nodes, &hosts, err);
    for (size_t i = 0; i < hosts.count; i++) {
        const struct fbw_host_order *member = fbw_orders_member(&rank->orders, hosts.items[i]);
        if (member)
            rank->ranks[member - rank->orders.members] = (int)i;
        if (fbw_same_text(hosts.items[i], getenv("SLURMD_NODENAME")))
            rank->own = member;
    }
    fbw_strings_clear(&hosts);
    return status < 0 || rank->own ? status : fbw_fail(err, "this node has no orders");
}

int fbw_rank_identify(struct fbw_rank *rank, struct fbw_error *err)
{
    size_t count = rank->orders.count;
    rank->ranks = fbw_alloc(count, sizeof *rank->ranks);
    const char *given = count > 1 ? getenv("OMPI_COMM_WORLD_RANK") : "0";
    const char *step_nodes = getenv("SLURM_STEP_NODELIST");
    if (!given)
        return identify_under_srun(rank, step_nodes ? step_nodes : "", err);
    long own;
    if (fbw_parse_integer(given, 0, (long)count - 1, &own, err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++)
        rank->ranks[i] = (int)i;
    rank->own = &rank->orders.members[own];
    return 0;
}

int fbw_rank_join(struct fbw_rank *rank, struct fbw_error *err)
{
    int own, size;
    MPI_Init(NULL, NULL);
    rank->joined_s = fbw_now_s();
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &own);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size != (int)rank->orders.count || own != fbw_rank_of(rank, rank->own))
        return fbw_fail(err, "the launcher made this rank %d of %d, and not %d of %zu", own, size,
                        fbw_rank_of(rank, rank->own), rank->orders.count);
    return 0;
}

int fbw_rank_of(const struct fbw_rank *rank, const struct fbw_host_order *member)
{
    return rank->ranks[member - rank->orders.members];
}

const struct fbw_host_order *fbw_rank_partner(const struct fbw_rank *rank, int round)
{
    int meeting = rank->own->seats[round].meeting;
    FBW_EACH (member, rank->orders.members, rank->orders.count)
        if (meeting != FBW_NO_MEETING && member != rank->own &&
            member->seats[round].meeting == meeting)
            return member;
    return NULL;
}

void fbw_rank_say(struct fbw_rank *rank, enum fbw_event event, int meeting, const char *text,
                  struct fbw_node *record)
{
    struct fbw_message message = {.event = event,
                                  .host = rank->own->host,
                                  .done = meeting,
                                  .text = (char *)text,
                                  .record = record};
    char *line = fbw_message_format(&message);
    printf("%s\n", line);
    fflush(stdout);
    free(line);
    fbw_node_destroy(record);
    rank->spoke_s = fbw_now_s();
}

void fbw_rank_beat(struct fbw_rank *rank)
{
    if (fbw_now_s() - rank->spoke_s > rank->orders.patience_s / 4.0)
        fbw_rank_say(rank, FBW_EVENT_PROGRESS, 0, NULL, NULL);
}

void fbw_rank_clear(struct fbw_rank *rank)
{
    fbw_orders_clear(&rank->orders);
    free(rank->ranks);
}
