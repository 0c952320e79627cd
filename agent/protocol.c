#include "agent/protocol.h"

#include <stdarg.h>
#include <stdlib.h>

#include "common/memory.h"
#include "common/record_json.h"

char *fbw_assignment_encode(const struct fbw_assignment *assignment)
{
    json_t *indices = json_array();
    for (size_t i = 0; i < assignment->uuids.count; i++)
        json_array_append_new(indices, json_integer(assignment->indices[i]));
    return fbw_json_dump(json_pack("{so so so so}", "plan", fbw_plan_to_json(&assignment->plan),
                                   "host", fbw_json_text(assignment->host), "uuids",
                                   fbw_json_strings(&assignment->uuids), "indices", indices));
}

static bool is_index(json_int_t number)
{
    return number >= 0 && number < FBW_GPUS_MAX;
}

static int read_assignment(const json_t *object, struct fbw_assignment *assignment,
                           struct fbw_error *err)
{
    if (fbw_plan_from_json(json_object_get(object, "plan"), &assignment->plan, err) < 0 ||
        fbw_json_get_text(object, "host", &assignment->host, err) < 0 ||
        fbw_json_get_strings(object, "uuids", &assignment->uuids, err) < 0)
        return -1;
    if (!assignment->host || assignment->uuids.count > FBW_GPUS_MAX)
        return fbw_fail(err, "it needs a host, and at most %d GPUs", FBW_GPUS_MAX);
    for (size_t i = 0; i < assignment->uuids.count; i++) {
        const json_t *index = json_array_get(json_object_get(object, "indices"), i);
        if (!json_is_integer(index) || !is_index(json_integer_value(index)))
            return fbw_fail(err, "\"indices\"[%zu] is not a GPU's index", i);
        assignment->indices[i] = (int)json_integer_value(index);
    }
    return 0;
}

int fbw_assignment_decode(const char *bytes, size_t size, struct fbw_assignment *assignment,
                          struct fbw_error *err)
{
    json_t *object;
    if (fbw_json_parse(bytes, size, &object, err) < 0)
        return -1;
    int status = read_assignment(object, assignment, err);
    json_decref(object);
    return status;
}

void fbw_assignment_clear(struct fbw_assignment *assignment)
{
    fbw_plan_clear(&assignment->plan);
    fbw_set_text(&assignment->host, NULL);
    fbw_strings_clear(&assignment->uuids);
}

/* An agent and its workers come from one build, so enumerations travel as numbers. */
char *fbw_order_encode(const struct fbw_order *order)
{
    return fbw_format("[%d,%d,%d,%d,%d,%g,%d,%.6f,%g]", order->id, (int)order->verb, order->gpu,
                      order->peer, (int)order->test, order->duration_s, order->numa_node,
                      order->start_s, order->period_s);
}

int fbw_order_decode(const char *bytes, size_t size, struct fbw_order *order, struct fbw_error *err)
{
    json_t *array = json_loadb(bytes, size, 0, NULL);
    int verb = -1;
    int test = -1;
    int status =
        json_unpack(array, "[iiiiiFiFF!]", &order->id, &verb, &order->gpu, &order->peer, &test,
                    &order->duration_s, &order->numa_node, &order->start_s, &order->period_s);
    json_decref(array);
    if (status < 0 || verb < 0 || verb >= FBW_VERB_COUNT || test < 0 || test >= FBW_TEST_COUNT ||
        !is_index(order->gpu) || !is_index(order->peer))
        return fbw_fail(err, "it is not an order");
    order->verb = verb;
    order->test = test;
    return 0;
}

const char *fbw_order_name(const struct fbw_order *order)
{
    static const char *const names[FBW_VERB_COUNT] = {
        [FBW_DO_SURVEY] = "reading the node's facts",
        [FBW_DO_LIST] = "starting NVML",
        [FBW_DO_IDENTIFY] = "identifying the GPU",
        [FBW_DO_ASK_CUDA] = "starting CUDA",
        [FBW_DO_LIST_PORTS] = "reading the network ports",
        [FBW_DO_WATCH] = "listing the GPU's processes",
        [FBW_DO_COLLECT] = "collecting the GPU's Xids",
        [FBW_DO_READ_COUNTERS] = "reading the error counters",
        [FBW_DO_INSPECT] = "reading the GPU's facts",
        [FBW_DO_OPEN] = "opening the GPU",
        [FBW_DO_PREPARE] = "preparing buffers",
        [FBW_DO_LOAD] = "reading the link and clocks under load",
        [FBW_DO_STEP_POWER] = "stepping between idle and full power",
        [FBW_DO_OPEN_PEER] = "opening the GPU for copies between GPUs",
        [FBW_DO_CONNECT] = "enabling peer access",
    };
    return names[order->verb] ? names[order->verb] : fbw_tests[order->test].name;
}

/* Most replies hold one result and nothing else, so what is empty is left out. */
static void put_count(json_t *object, const char *key, int count)
{
    if (count > 0)
        fbw_json_put(object, key, json_integer(count));
}

static void put_strings(json_t *object, const char *key, const struct fbw_strings *list)
{
    if (list->count > 0)
        fbw_json_put(object, key, fbw_json_strings(list));
}

char *fbw_reply_encode(const struct fbw_reply *reply)
{
    json_t *object = fbw_gpu_to_json(&reply->gpu);
    fbw_json_put(object, "id", json_integer(reply->id));
    fbw_json_put(object, "node", fbw_facts_to_json(&reply->node_facts));
    put_count(object, "listed", reply->counts.listed);
    put_count(object, "bound", reply->counts.bound);
    put_count(object, "granted", reply->counts.granted);
    put_count(object, "foreign", reply->counts.foreign);
    put_strings(object, "uuids", &reply->uuids);
    put_strings(object, "slots", &reply->slots);
    put_count(object, "arrivals", reply->arrivals);
    fbw_json_put(object, "root_port", fbw_json_text(reply->location.root_port));
    put_count(object, "socket", reply->location.socket);
    put_count(object, "switch_nvlinks", reply->location.switch_nvlinks);
    put_strings(object, "nvlink_peers", &reply->location.nvlink_peers);
    fbw_json_put(object, "network", reply->network ? fbw_node_to_json(reply->network) : NULL);
    fbw_json_put(object, "direct", reply->direct ? json_true() : NULL);
    return fbw_json_dump(object);
}

static int read_reply(const json_t *object, struct fbw_reply *reply, struct fbw_error *err)
{
    json_t *node = NULL;
    json_t *network = json_object_get(object, "network");
    if (fbw_json_get_int(object, "id", &reply->id, err) < 0 ||
        fbw_gpu_from_json(object, &reply->gpu, err) < 0 ||
        fbw_json_get(object, "node", JSON_OBJECT, &node, err) < 0 ||
        fbw_facts_from_json(node, FBW_OF_NODE, &reply->node_facts, err) < 0 ||
        fbw_json_get_int(object, "listed", &reply->counts.listed, err) < 0 ||
        fbw_json_get_int(object, "bound", &reply->counts.bound, err) < 0 ||
        fbw_json_get_int(object, "granted", &reply->counts.granted, err) < 0 ||
        fbw_json_get_int(object, "foreign", &reply->counts.foreign, err) < 0 ||
        fbw_json_get_strings(object, "uuids", &reply->uuids, err) < 0 ||
        fbw_json_get_strings(object, "slots", &reply->slots, err) < 0 ||
        fbw_json_get_int(object, "arrivals", &reply->arrivals, err) < 0 ||
        fbw_json_get_text(object, "root_port", &reply->location.root_port, err) < 0 ||
        fbw_json_get_int(object, "socket", &reply->location.socket, err) < 0 ||
        fbw_json_get_int(object, "switch_nvlinks", &reply->location.switch_nvlinks, err) < 0 ||
        fbw_json_get_strings(object, "nvlink_peers", &reply->location.nvlink_peers, err) < 0 ||
        (network && fbw_node_from_json(network, &reply->network, err) < 0) ||
        fbw_json_get_bool(object, "direct", &reply->direct, err) < 0)
        return -1;
    if (reply->counts.listed > FBW_GPUS_MAX || reply->counts.bound > FBW_GPUS_MAX ||
        reply->counts.foreign > FBW_GPUS_MAX || reply->uuids.count > FBW_GPUS_MAX)
        return fbw_fail(err, "it counts more than the limit of %d GPUs", FBW_GPUS_MAX);
    return 0;
}

int fbw_reply_decode(const char *bytes, size_t size, struct fbw_reply *reply, struct fbw_error *err)
{
    json_t *object;
    if (fbw_json_parse(bytes, size, &object, err) < 0)
        return -1;
    int status = read_reply(object, reply, err);
    json_decref(object);
    return status;
}

void fbw_reply_fail(struct fbw_reply *reply, enum fbw_status status, const char *format, ...)
{
    struct fbw_error reason;
    va_list args;
    va_start(args, format);
    vsnprintf(reason.text, sizeof reason.text, format, args);
    va_end(args);
    reply->gpu.status = status;
    fbw_set_text(&reply->gpu.reason, reason.text);
}

void fbw_reply_clear(struct fbw_reply *reply)
{
    fbw_gpu_clear(&reply->gpu);
    fbw_facts_clear(&reply->node_facts);
    fbw_strings_clear(&reply->uuids);
    fbw_strings_clear(&reply->slots);
    fbw_location_clear(&reply->location);
    fbw_node_destroy(reply->network);
    *reply = (struct fbw_reply){0};
}
