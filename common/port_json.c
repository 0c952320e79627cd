#include "common/port_json.h"

#include "common/memory.h"
#include "common/result_json.h"

/* The first choice is the usual one, and is left out. */
static void put_choice(json_t *object, const char *key, const char *const *names, int choice)
{
    if (choice)
        fbw_json_put(object, key, json_string(names[choice]));
}

static void put_count(json_t *object, const char *key, int count)
{
    if (count)
        fbw_json_put(object, key, json_integer(count));
}

static void put_flag(json_t *object, const char *key, bool flag)
{
    if (flag)
        fbw_json_put(object, key, json_true());
}

json_t *fbw_transfer_to_json(const struct fbw_transfer *transfer)
{
    json_t *object = json_object();
    fbw_json_put(object, "partner", fbw_json_text(transfer->partner));
    put_choice(object, "memory", fbw_memory_names, transfer->memory);
    put_count(object, "round", transfer->round);
    put_choice(object, "stage", fbw_round_stage_names, transfer->stage);
    fbw_json_put(object, "partner_switch", fbw_json_text(transfer->partner_leaf));
    put_count(object, "sharing", transfer->sharing);
    put_choice(object, "status", fbw_status_names, transfer->status);
    fbw_json_put(object, "reason", fbw_json_text(transfer->reason));
    fbw_json_put(object, "send", fbw_json_number(transfer->figures.send));
    fbw_json_put(object, "receive", fbw_json_number(transfer->figures.receive));
    fbw_json_put(object, "latency_us", fbw_json_number(transfer->figures.latency_us));
    fbw_json_put(object, "partner_send", fbw_json_number(transfer->partner_best.send));
    fbw_json_put(object, "partner_receive", fbw_json_number(transfer->partner_best.receive));
    fbw_json_put(object, "partner_latency_us", fbw_json_number(transfer->partner_best.latency_us));
    fbw_json_put(object, "mismatches", fbw_json_number(transfer->mismatches));
    put_choice(object, "port_use", fbw_port_use_names, transfer->use);
    fbw_json_put(object, "via", fbw_json_text(transfer->via));
    put_flag(object, "disturbed", transfer->disturbed);
    put_flag(object, "latency_disturbed", transfer->latency_disturbed);
    fbw_json_put(object, "measured_at", fbw_json_time(transfer->measured_at));
    return object;
}

json_t *fbw_port_to_json(const struct fbw_port *port)
{
    json_t *object = json_object();
    fbw_json_put(object, "name", fbw_json_text(port->name));
    fbw_json_put(object, "pci_bus_id", fbw_json_text(port->pci_bus_id));
    fbw_json_put(object, "facts", fbw_facts_to_json(&port->facts));
    fbw_json_put(object, "switch", fbw_json_text(port->leaf));
    fbw_json_put(object, "reason", fbw_json_text(port->reason));
    if (port->results.count)
        fbw_json_put(object, "results", fbw_results_to_json(&port->results));
    if (port->transfer_count) {
        json_t *transfers = json_array();
        FBW_EACH (transfer, port->transfers, port->transfer_count)
            json_array_append_new(transfers, fbw_transfer_to_json(transfer));
        fbw_json_put(object, "transfers", transfers);
    }
    return object;
}

json_t *fbw_collective_to_json(const struct fbw_collective *collective)
{
    json_t *object = json_pack("{ss}", "scope", fbw_scope_names[collective->scope]);
    fbw_json_put(object, "partner", fbw_json_text(collective->partner));
    put_count(object, "nodes", collective->nodes);
    put_count(object, "ranks", collective->ranks);
    put_count(object, "round", collective->round);
    put_choice(object, "stage", fbw_round_stage_names, collective->stage);
    put_choice(object, "status", fbw_status_names, collective->status);
    fbw_json_put(object, "reason", fbw_json_text(collective->reason));
    fbw_json_put(object, "bus_rate", fbw_json_number(collective->bus_rate));
    fbw_json_put(object, "partner_bus_rate", fbw_json_number(collective->partner_bus_rate));
    fbw_json_put(object, "size_mib", fbw_json_number(collective->size_mib));
    fbw_json_put(object, "mismatches", fbw_json_number(collective->mismatches));
    fbw_json_put(object, "measured_at", fbw_json_time(collective->measured_at));
    return object;
}

static int get_transfer_choices(const json_t *object, struct fbw_transfer *transfer,
                                struct fbw_error *err)
{
    int memory = (int)transfer->memory;
    int stage = (int)transfer->stage;
    int status = (int)transfer->status;
    int use = (int)transfer->use;
    if (fbw_json_get_choice(object, "memory", fbw_memory_names, FBW_MEMORY_COUNT, &memory, err) <
            0 ||
        fbw_json_get_choice(object, "stage", fbw_round_stage_names, FBW_ROUND_STAGE_COUNT, &stage,
                            err) < 0 ||
        fbw_json_get_choice(object, "status", fbw_status_names, FBW_STATUS_COUNT, &status, err) <
            0 ||
        fbw_json_get_choice(object, "port_use", fbw_port_use_names, FBW_USE_COUNT, &use, err) < 0)
        return -1;
    transfer->memory = memory;
    transfer->stage = stage;
    transfer->status = status;
    transfer->use = use;
    return 0;
}

int fbw_transfer_from_json(const json_t *object, struct fbw_transfer *transfer,
                           struct fbw_error *err)
{
    if (!json_is_object(object))
        return fbw_fail(err, "it is not an object");
    if (get_transfer_choices(object, transfer, err) < 0 ||
        fbw_json_get_text(object, "partner", &transfer->partner, err) < 0 ||
        fbw_json_get_int(object, "round", &transfer->round, err) < 0 ||
        fbw_json_get_text(object, "partner_switch", &transfer->partner_leaf, err) < 0 ||
        fbw_json_get_int(object, "sharing", &transfer->sharing, err) < 0 ||
        fbw_json_get_text(object, "reason", &transfer->reason, err) < 0 ||
        fbw_json_get_figure(object, "send", &transfer->figures.send, err) < 0 ||
        fbw_json_get_figure(object, "receive", &transfer->figures.receive, err) < 0 ||
        fbw_json_get_figure(object, "latency_us", &transfer->figures.latency_us, err) < 0 ||
        fbw_json_get_figure(object, "partner_send", &transfer->partner_best.send, err) < 0 ||
        fbw_json_get_figure(object, "partner_receive", &transfer->partner_best.receive, err) < 0 ||
        fbw_json_get_figure(object, "partner_latency_us", &transfer->partner_best.latency_us, err) <
            0 ||
        fbw_json_get_figure(object, "mismatches", &transfer->mismatches, err) < 0 ||
        fbw_json_get_text(object, "via", &transfer->via, err) < 0 ||
        fbw_json_get_bool(object, "disturbed", &transfer->disturbed, err) < 0 ||
        fbw_json_get_bool(object, "latency_disturbed", &transfer->latency_disturbed, err) < 0)
        return -1;
    return fbw_json_get_time(object, "measured_at", &transfer->measured_at, err);
}

static int add_transfers(const json_t *array, struct fbw_port *port, struct fbw_error *err)
{
    if (json_array_size(array) > FBW_TRANSFERS_MAX)
        return fbw_fail(err, "\"transfers\" has more than the limit of %d entries",
                        FBW_TRANSFERS_MAX);
    for (size_t i = 0; i < json_array_size(array); i++) {
        struct fbw_transfer *transfer = fbw_port_add_transfer(port);
        if (fbw_transfer_from_json(json_array_get(array, i), transfer, err) < 0)
            return fbw_fail_in(err, "transfers[%zu]", i);
        if (!transfer->partner)
            return fbw_fail(err, "transfers[%zu]: it needs a \"partner\"", i);
    }
    return 0;
}

int fbw_port_from_json(const json_t *object, struct fbw_port *port, struct fbw_error *err)
{
    json_t *results = NULL;
    json_t *transfers = NULL;
    if (!json_is_object(object))
        return fbw_fail(err, "it is not an object");
    if (fbw_json_get_text(object, "name", &port->name, err) < 0 ||
        fbw_json_get_text(object, "pci_bus_id", &port->pci_bus_id, err) < 0 ||
        fbw_json_get_text(object, "switch", &port->leaf, err) < 0 ||
        fbw_json_get_text(object, "reason", &port->reason, err) < 0 ||
        fbw_json_get(object, "results", JSON_OBJECT, &results, err) < 0 ||
        fbw_json_get(object, "transfers", JSON_ARRAY, &transfers, err) < 0 ||
        (results && fbw_results_from_json(results, &port->results, err) < 0))
        return -1;
    if (!port->name || !*port->name)
        return fbw_fail(err, "it needs a \"name\"");
    return add_transfers(transfers, port, err);
}

int fbw_collective_from_json(const json_t *object, struct fbw_collective *collective,
                             struct fbw_error *err)
{
    int scope = (int)collective->scope;
    int stage = (int)collective->stage;
    int status = (int)collective->status;
    if (!json_is_object(object))
        return fbw_fail(err, "it is not an object");
    if (fbw_json_get_choice(object, "scope", fbw_scope_names, FBW_SCOPE_COUNT, &scope, err) < 0 ||
        fbw_json_get_choice(object, "stage", fbw_round_stage_names, FBW_ROUND_STAGE_COUNT, &stage,
                            err) < 0 ||
        fbw_json_get_choice(object, "status", fbw_status_names, FBW_STATUS_COUNT, &status, err) <
            0 ||
        fbw_json_get_text(object, "partner", &collective->partner, err) < 0 ||
        fbw_json_get_int(object, "nodes", &collective->nodes, err) < 0 ||
        fbw_json_get_int(object, "ranks", &collective->ranks, err) < 0 ||
        fbw_json_get_int(object, "round", &collective->round, err) < 0 ||
        fbw_json_get_text(object, "reason", &collective->reason, err) < 0 ||
        fbw_json_get_figure(object, "bus_rate", &collective->bus_rate, err) < 0 ||
        fbw_json_get_figure(object, "partner_bus_rate", &collective->partner_bus_rate, err) < 0 ||
        fbw_json_get_figure(object, "size_mib", &collective->size_mib, err) < 0 ||
        fbw_json_get_figure(object, "mismatches", &collective->mismatches, err) < 0)
        return -1;
    collective->scope = scope;
    collective->stage = stage;
    collective->status = status;
    if (scope == FBW_SCOPE_GROUP && !collective->partner)
        return fbw_fail(err, "a group needs a \"partner\"");
    return fbw_json_get_time(object, "measured_at", &collective->measured_at, err);
}
