/* Only counters that speak of the port's own link are read. Discards, timeouts and retries also
 * rise on a good port whose partner is dead or whose path is congested. */
#include "agent/facts/port_errors.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/facts/rdma.h"
#include "common/memory.h"

static const char link_downs[] = "link_downs";

struct counter {
    const char *file;
    double top;       /* InfiniBand's counters stop here. 0 for those that do not. */
    const char *name; /* If it is not the file's. */
};

static const struct counter rdma_counters[] = {
    {"counters/link_downed", .top = 255, .name = link_downs},
    {"counters/link_error_recovery", .top = 255},
    {"counters/symbol_error", .top = 65535},
    {"counters/port_rcv_errors", .top = 65535},
    {"counters/local_link_integrity_errors", .top = 15},
    {"counters/excessive_buffer_overrun_errors", .top = 15},
    {.file = "hw_counters/rx_icrc_encapsulated"}, /* RoCE */
    {.file = "hw_counters/rx_drops"},             /* EFA */
};

/* A RoCE port has these too. Its own count of link downs stays at 0, so this one replaces it. */
static const struct counter interface_counters[] = {
    {"carrier_down_count", .name = link_downs},
    {.file = "statistics/rx_crc_errors"},
    {.file = "statistics/rx_frame_errors"},
    {.file = "statistics/tx_carrier_errors"},
};

/* Those at their top go into `saturated` instead, unless that is NULL. */
static void read_counter(const char *path, const struct counter *counter, json_t *counts,
                         json_t *saturated)
{
    const char *name = counter->name ? counter->name : strrchr(counter->file, '/') + 1;
    double count = fbw_read_number(path);
    if (saturated && count > 0 && count == counter->top)
        json_array_append_new(saturated, json_string(name));
    else
        fbw_json_put(counts, name, fbw_json_number(count));
}

/* An interface on InfiniBand loses its carrier whenever the subnet manager changes. */
static char *find_counting_interface(const char *name)
{
    if (!fbw_rdma_is_port(name))
        return fbw_strdup(name);
    char *layer = fbw_read_line(fbw_rdma_port_path(name, "link_layer").text);
    char *interface = fbw_same_text(layer, "Ethernet") ? fbw_rdma_find_interface(name) : NULL;
    free(layer);
    return interface;
}

static json_t *read_counters(const char *name, json_t *saturated)
{
    json_t *counts = json_object();
    FBW_EACH (counter, rdma_counters, FBW_COUNT(rdma_counters))
        if (fbw_rdma_is_port(name))
            read_counter(fbw_rdma_port_path(name, counter->file).text, counter, counts, saturated);
    char *interface = find_counting_interface(name);
    FBW_EACH (counter, interface_counters, FBW_COUNT(interface_counters))
        if (interface)
            read_counter(fbw_net_path(interface, counter->file).text, counter, counts, saturated);
    free(interface);
    return counts;
}

json_t *fbw_port_read_errors(const char *name)
{
    return read_counters(name, NULL);
}

void fbw_port_read_error_facts(const char *name, struct fbw_facts *facts)
{
    json_t *saturated = json_array();
    json_t *counts = read_counters(name, saturated);
    json_t *errors = json_object_size(counts) > 0 ? json_object() : NULL;
    const char *key;
    json_t *count;
    json_object_foreach (counts, key, count) {
        if (strcmp(key, link_downs) == 0)
            fbw_set_fact(facts, FBW_FACT_LINK_DOWNS, json_number_value(count));
        else if (json_number_value(count) > 0)
            json_object_set(errors, key, count);
    }
    fbw_set_fact_json(facts, FBW_FACT_PORT_ERRORS, errors);
    if (json_array_size(saturated) > 0)
        fbw_set_fact_json(facts, FBW_FACT_SATURATED_COUNTERS, json_incref(saturated));
    json_decref(saturated);
    json_decref(counts);
}
