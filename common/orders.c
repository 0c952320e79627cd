#include "common/orders.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "common/hostlist.h"
#include "common/memory.h"

static const char *const traffic_names[FBW_TRAFFIC_COUNT] = {"host", "gpu", "all-reduce"};

struct fbw_host_order *fbw_orders_add(struct fbw_orders *orders, const char *host)
{
    struct fbw_host_order *order = FBW_APPEND(orders->members, orders->count);
    order->host = fbw_strdup(host);
    order->numa_node = -1;
    for (int round = 0; round < FBW_ROUNDS_MAX; round++)
        order->seats[round].meeting = FBW_NO_MEETING;
    return order;
}

static int compare_name_to_member(const void *name, const void *member)
{
    return fbw_compare_hosts(name, ((const struct fbw_host_order *)member)->host);
}

const struct fbw_host_order *fbw_orders_member(const struct fbw_orders *orders, const char *host)
{
    return bsearch(host, orders->members, orders->count, sizeof *orders->members,
                   compare_name_to_member);
}

bool fbw_orders_need_mpi(const struct fbw_orders *orders)
{
    bool has_follower = orders->rounds == 0 && orders->count > 1;
    FBW_EACH (member, orders->members, orders->count)
        has_follower |= member->seats[0].meeting != FBW_NO_MEETING && !member->seats[0].leads;
    return has_follower || orders->traffic == FBW_HOST_TRAFFIC;
}

bool fbw_orders_need_gpus(const struct fbw_orders *orders)
{
    return orders->traffic != FBW_HOST_TRAFFIC && orders->rounds > 0;
}

static json_t *order_to_json(const struct fbw_host_order *order, int rounds)
{
    json_t *seats = json_array();
    FBW_EACH (seat, order->seats, rounds)
        json_array_append_new(seats, json_pack("[ii]", seat->meeting, seat->leads));
    json_t *object = json_pack("{ss sb si si so}", "host", order->host, "rdma", order->rdma, "numa",
                               order->numa_node, "gpus", order->gpus, "seats", seats);
    fbw_json_put(object, "port", fbw_json_text(order->port));
    fbw_json_put(object, "gpu", fbw_json_text(order->gpu));
    return object;
}

void fbw_orders_to_arguments(const struct fbw_orders *orders, struct fbw_strings *arguments)
{
    fbw_strings_take(arguments, fbw_format("%d", orders->patience_s));
    fbw_strings_add(arguments, traffic_names[orders->traffic]);
    fbw_strings_take(arguments, fbw_format("%d", orders->size_mib));
    FBW_EACH (order, orders->members, orders->count)
        fbw_strings_take(arguments, fbw_json_dump(order_to_json(order, orders->rounds)));
}

static int read_order(const json_t *object, struct fbw_orders *orders, struct fbw_error *err)
{
    struct fbw_host_order *order = fbw_orders_add(orders, NULL);
    const json_t *seats = json_object_get(object, "seats");
    if (json_array_size(seats) > FBW_ROUNDS_MAX)
        return fbw_fail(err, "a launch has at most %d rounds", FBW_ROUNDS_MAX);
    orders->rounds = (int)json_array_size(seats);
    for (int round = 0; round < orders->rounds; round++) {
        int leads;
        if (json_unpack(json_array_get(seats, round), "[ii]", &order->seats[round].meeting, &leads))
            return fbw_fail(err, "a seat is a meeting's number and a flag");
        order->seats[round].leads = leads;
    }
    order->numa_node = (int)json_integer_value(json_object_get(object, "numa"));
    if (fbw_json_get_text(object, "host", &order->host, err) < 0 ||
        fbw_json_get_text(object, "port", &order->port, err) < 0 ||
        fbw_json_get_text(object, "gpu", &order->gpu, err) < 0 ||
        fbw_json_get_bool(object, "rdma", &order->rdma, err) < 0 ||
        fbw_json_get_int(object, "gpus", &order->gpus, err) < 0)
        return -1;
    bool has_port = order->port || orders->traffic == FBW_ALL_REDUCE;
    return order->host && has_port ? 0 : fbw_fail(err, "a member needs a host and a port");
}

int fbw_orders_from_arguments(char *const *arguments, struct fbw_orders *orders,
                              struct fbw_error *err)
{
    long patience_s, size_mib;
    int traffic;
    if (fbw_parse_integer(arguments[0], 1, INT_MAX, &patience_s, err) < 0 ||
        fbw_choose("the traffic", arguments[1], traffic_names, FBW_TRAFFIC_COUNT, &traffic, err) <
            0 ||
        fbw_parse_integer(arguments[2], 0, INT_MAX, &size_mib, err) < 0)
        return -1;
    *orders = (struct fbw_orders){
        .patience_s = (int)patience_s, .traffic = traffic, .size_mib = (int)size_mib};
    int status = 0;
    for (arguments += 3; status == 0 && *arguments; arguments++) {
        json_t *object = NULL;
        status = fbw_json_parse(*arguments, strlen(*arguments), &object, err);
        if (status == 0)
            status = read_order(object, orders, err);
        json_decref(object);
    }
    return status;
}

void fbw_orders_clear(struct fbw_orders *orders)
{
    FBW_EACH (order, orders->members, orders->count) {
        free(order->host);
        free(order->port);
        free(order->gpu);
    }
    free(orders->members);
    *orders = (struct fbw_orders){0};
}
