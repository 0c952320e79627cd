#include "network/counters.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/facts/port_errors.h"
#include "agent/sysfs.h"
#include "common/memory.h"

static const struct counter {
    const char *folder, *pattern, *form; /* The form picks the name's parts from a match. */
    double unit_bytes;
} counters[] = {
    {"/sys/class/net/", "*/statistics/rx_bytes", "%63[^/]", 1},
    {"/sys/class/infiniband/", "*/ports/*/counters/port_rcv_data", "%63[^/]/ports/%7[^/]", 4},
    {"/sys/class/infiniband/", "*/ports/*/hw_counters/rx_bytes", "%63[^/]/ports/%7[^/]", 1},
};

static void read_counters(const struct counter *counter, json_t *bytes)
{
    size_t folder_length = strlen(fbw_system_path("%s", counter->folder).text);
    glob_t found = {0};
    glob(fbw_system_path("%s%s", counter->folder, counter->pattern).text, 0, NULL, &found);
    FBW_EACH (path, found.gl_pathv, found.gl_pathc) {
        char device[64] = "", number[8] = "", name[80];
        int parts = sscanf(*path + folder_length, counter->form, device, number);
        snprintf(name, sizeof name, "%s%s%s", device, parts > 1 ? ":" : "", number);
        fbw_json_put(bytes, name, fbw_json_number(counter->unit_bytes * fbw_read_number(*path)));
    }
    globfree(&found);
}

static json_t *read_byte_counters(void)
{
    json_t *bytes = json_object();
    FBW_EACH (counter, counters, FBW_COUNT(counters))
        read_counters(counter, bytes);
    return bytes;
}

static double rise_of(const json_t *before, const json_t *after, const char *name)
{
    const json_t *start = json_object_get(before, name);
    return start ? json_number_value(json_object_get(after, name)) - json_number_value(start) : 0;
}

/* IP over InfiniBand moves the port's counters too, but RDMA never moves an interface's. */
static const char *interface_on_port(const json_t *before, json_t *after, const char *port,
                                     double least)
{
    const char *name;
    json_t *value;
    json_object_foreach (after, name, value)
        if (!strchr(name, ':') && rise_of(before, after, name) >= least &&
            access(fbw_system_path("/sys/class/infiniband/%.*s/device/net/%s",
                                   (int)strcspn(port, ":"), port, name)
                       .text,
                   F_OK) == 0)
            return name;
    return NULL;
}

static const char *busiest(const json_t *before, json_t *after, double least)
{
    const char *name, *found = NULL;
    json_t *value;
    json_object_foreach (after, name, value)
        if (rise_of(before, after, name) >= least) {
            least = rise_of(before, after, name);
            found = name;
        }
    return found;
}

static void check_port_use(const json_t *before, const char *port, bool rdma, double bytes,
                           struct fbw_transfer *transfer)
{
    json_t *after = read_byte_counters();
    double least = bytes / 2; /* Some drivers bring their counters up to date only now and then. */
    bool has_carried = rise_of(before, after, port) >= least;
    const char *via = rdma ? interface_on_port(before, after, port, least) : NULL;
    /* Other rails are busy at the same time, so their counters matter only if ours stood still. */
    if (!via && json_object_get(after, port) && rise_of(before, after, port) < bytes / 20)
        via = busiest(before, after, least);
    transfer->use = via ? FBW_USE_BYPASSED : has_carried ? FBW_USE_CONFIRMED : FBW_USE_UNKNOWN;
    fbw_set_text(&transfer->via, via);
    json_decref(after);
}

static void note_error_rises(json_t *before, struct fbw_port *port)
{
    if (json_object_size(before) == 0)
        return;
    json_t *after = fbw_port_read_errors(port->name), *rises = json_object(), *count;
    const char *name;
    json_object_foreach (before, name, count)
        if (rise_of(before, after, name) > 0)
            fbw_json_put(rises, name, fbw_json_number(rise_of(before, after, name)));
    json_decref(after);
    fbw_set_fact_json(&port->facts, FBW_FACT_PORT_ERRORS_UNDER_LOAD, rises);
}

struct fbw_port_counters fbw_port_counters_read(const struct fbw_host_order *own)
{
    return (struct fbw_port_counters){read_byte_counters(), fbw_port_read_errors(own->port)};
}

void fbw_port_counters_conclude(struct fbw_port_counters *before, const struct fbw_host_order *own,
                                double bytes, struct fbw_port *port)
{
    if (port->transfers->status == FBW_STATUS_OK)
        check_port_use(before->bytes, own->port, own->rdma, bytes, port->transfers);
    note_error_rises(before->errors, port);
    json_decref(before->bytes);
    json_decref(before->errors);
}
