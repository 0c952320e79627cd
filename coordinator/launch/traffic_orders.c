#include "coordinator/launch/traffic_orders.h"

#include <math.h>
#include <stdlib.h>

#include "common/hostlist.h"
#include "common/memory.h"

/* NCCL nears its top rate only with large buffers, which a network without RDMA takes too long for.
 */
enum { ALL_REDUCE_MIB = 1024, TRANSFER_MIB = 256, SOCKET_MIB = 16, GPU_MEMORY_PARTS = 8 };

static bool has_rdma(const struct fbw_party *party)
{
    FBW_EACH (port, party->node->ports, party->node->port_count)
        if ((!party->port || port == party->port) && fbw_port_is_active(port) &&
            fbw_fact(&port->facts, FBW_FACT_RDMA) > 0)
            return true;
    return false;
}

static int size_mib_for(const struct fbw_meeting *meeting, const struct fbw_party *party)
{
    long size_mib = party->port ? TRANSFER_MIB : ALL_REDUCE_MIB;
    if (meeting->party_count > 1 && !has_rdma(party))
        size_mib = SOCKET_MIB;
    FBW_EACH (gpu, party->node->gpus, party->node->gpu_count)
        while (size_mib > 1 && (double)size_mib * GPU_MEMORY_PARTS >
                                   fbw_fact(&gpu->facts, FBW_FACT_MEMORY_TOTAL_MIB))
            size_mib /= 2;
    const char *chosen = getenv("FLEETBW_NCCL_MIB");
    struct fbw_error ignored;
    if (chosen)
        fbw_parse_integer(chosen, 1, 16 * ALL_REDUCE_MIB, &size_mib, &ignored);
    return (int)size_mib;
}

static void describe_member(const struct fbw_meeting *meeting, const struct fbw_party *party,
                            struct fbw_host_order *member)
{
    member->gpus = party->port ? 1 : meeting->only_loads ? 0 : (int)party->node->gpu_count;
    if (!party->port)
        return;
    const struct fbw_facts *facts = &party->port->facts;
    double numa_node = fbw_fact(facts, FBW_FACT_NUMA_NODE);
    member->port = fbw_strdup(party->port->name);
    member->rdma = fbw_fact(facts, FBW_FACT_RDMA) > 0;
    member->numa_node = numa_node >= 0 ? (int)numa_node : -1;
    member->gpu = fbw_strdup(fbw_fact_text(facts, FBW_FACT_NEAREST_GPU));
}

static int compare_members(const void *a, const void *b)
{
    return fbw_compare_hosts(((const struct fbw_host_order *)a)->host,
                             ((const struct fbw_host_order *)b)->host);
}

static size_t count_nodes(struct fbw_meeting *const *meetings, size_t count)
{
    size_t nodes = 0;
    for (size_t i = 0; i < count; i++)
        FBW_EACH (party, meetings[i]->parties, meetings[i]->party_count)
            nodes = party->node_at >= nodes ? party->node_at + 1 : nodes;
    return nodes;
}

void fbw_order_meetings(const struct fbw_meetings *all, struct fbw_meeting *const *meetings,
                        size_t count, struct fbw_orders *orders)
{
    *orders = (struct fbw_orders){.traffic = all->traffic};
    size_t *numbers = fbw_alloc(count_nodes(meetings, count), sizeof *numbers); /* From 1. */
    for (size_t i = 0; i < count; i++) {
        const struct fbw_meeting *meeting = meetings[i];
        orders->rounds += i == 0 || meeting->round != meetings[i - 1]->round;
        FBW_EACH (party, meeting->parties, meeting->party_count) {
            if (!numbers[party->node_at]) {
                describe_member(meeting, party, fbw_orders_add(orders, party->node->host));
                numbers[party->node_at] = orders->count;
                int size_mib = all->traffic == FBW_HOST_TRAFFIC ? 0 : size_mib_for(meeting, party);
                if (orders->count == 1 || size_mib < orders->size_mib)
                    orders->size_mib = size_mib;
            }
            orders->members[numbers[party->node_at] - 1].seats[orders->rounds - 1] =
                (struct fbw_seat){(int)(meeting - all->items), party == meeting->parties};
        }
    }
    free(numbers);
    fbw_sort(orders->members, orders->count, sizeof *orders->members, compare_members);
}

void fbw_order_roll_call(const struct fbw_orders *orders, const struct fbw_strings *hosts,
                         struct fbw_orders *roll_call)
{
    *roll_call = (struct fbw_orders){.traffic = orders->traffic};
    for (size_t i = 0; i < hosts->count; i++) {
        const struct fbw_host_order *member = fbw_orders_member(orders, hosts->items[i]);
        struct fbw_host_order *copy = fbw_orders_add(roll_call, member->host);
        copy->port = fbw_strdup(member->port);
        copy->rdma = member->rdma;
    }
}
