#include "agent/xid.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/sysfs.h"
#include "common/clock.h"
#include "common/memory.h"

/* A driver in distress can log as fast as we read. The limit is what the kernel's largest log of
 * 32 MiB holds. One on time would drop the newest records of a long log, or on a busy node. */
enum { RECORDS_MAX = 1 << 20 };
enum { RECORD_BYTES_MAX = 8192, CODES_MAX = 32 };

struct logged_xid {
    struct fbw_gpu *gpu;
    long code;
    double age_s;
};

/* A fact's JSON may be shared with other records, so it is changed in a copy. */
static json_t *copy_of(const struct fbw_facts *facts, enum fbw_fact fact, json_t *(*empty)(void))
{
    json_t *shared = fbw_fact_to_json(facts, fact);
    json_t *copy = json_is_null(shared) ? empty() : json_copy(shared);
    json_decref(shared);
    return copy;
}

void fbw_xid_add(struct fbw_facts *facts, enum fbw_fact list, long code)
{
    json_t *codes = copy_of(facts, list, json_array);
    size_t at = 0;
    while (at < json_array_size(codes) && json_integer_value(json_array_get(codes, at)) != code)
        at++;
    if (at == json_array_size(codes) && at < CODES_MAX)
        json_array_append_new(codes, json_integer(code));
    fbw_set_fact_json(facts, list, codes);
}

void fbw_xid_add_recent(struct fbw_facts *facts, long code, time_t when)
{
    fbw_xid_add(facts, FBW_FACT_XID_CODES, code);
    json_t *times = copy_of(facts, FBW_FACT_XID_TIMES, json_object);
    char *key = fbw_format("%ld", code);
    if (json_object_size(times) < CODES_MAX || json_object_get(times, key))
        json_object_set_new(times, key, json_integer(when));
    free(key);
    fbw_set_fact_json(facts, FBW_FACT_XID_TIMES, times);
}

/* "4,1502,86400123456,-;NVRM: Xid (PCI:0000:18:00): 79, pid=...", timed in microseconds since the
 * boot. False if it is no Xid of one of the node's GPUs. */
static bool parse_record(const char *record, struct fbw_node *node, struct logged_xid *xid)
{
    const char *start = strstr(record, "NVRM: Xid (");
    const char *code = start ? strstr(start, "): ") : NULL;
    const char *sequence = strchr(record, ',');
    const char *stamp = sequence ? strchr(sequence + 1, ',') : NULL;
    if (!code || !stamp)
        return false;
    FBW_EACH (gpu, node->gpus, node->gpu_count) {
        struct fbw_pci_text slot = fbw_pci_address(gpu->pci_bus_id ? gpu->pci_bus_id : "");
        size_t length = strcspn(slot.text, ".");
        if (length > 0 && memmem(start, (size_t)(code - start), slot.text, length)) {
            *xid = (struct logged_xid){gpu, strtol(code + strlen("): "), NULL, 10),
                                       fmax(fbw_now_s() - strtod(stamp + 1, NULL) / 1e6, 0)};
            return true;
        }
    }
    return false;
}

static int open_log(void)
{
    return open(fbw_system_path("/dev/kmsg").text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

/* Reads the rest of the log and closes it. Returns its Xids in order, for the caller to free. */
static struct logged_xid *read_log(int fd, struct fbw_node *node, size_t *count)
{
    FILE *log = fbw_allocated(fdopen(fd, "r"));
    char buffer[RECORD_BYTES_MAX]; /* The kernel refuses a read that is smaller than the record. */
    setvbuf(log, buffer, _IOFBF, sizeof buffer);

    struct logged_xid *xids = NULL;
    struct logged_xid xid;
    char record[RECORD_BYTES_MAX];
    for (int records = 0; records < RECORDS_MAX; records++) {
        errno = 0;
        if (fgets(record, sizeof record, log)) {
            if (parse_record(record, node, &xid))
                *FBW_APPEND(xids, *count) = xid;
        } else if (errno == EPIPE) { /* The ring has overtaken us. */
            clearerr(log);
        } else {
            break;
        }
    }
    fclose(log);
    return xids;
}

int fbw_xid_follow_log(void)
{
    int fd = open_log();
    if (fd >= 0)
        lseek(fd, 0, SEEK_END);
    return fd;
}

static void make_known(struct fbw_facts *facts, enum fbw_fact list)
{
    fbw_set_fact_json(facts, list, copy_of(facts, list, json_array));
}

static void read_new(int log_fd, struct fbw_node *node, const int *opens)
{
    FBW_EACH (gpu, node->gpus, node->gpu_count)
        if (opens[gpu->index] > 0 && gpu->pci_bus_id)
            make_known(&gpu->facts, FBW_FACT_XID_CODES_UNDER_LOAD);
    size_t count = 0;
    struct logged_xid *xids = read_log(log_fd, node, &count);
    FBW_EACH (xid, xids, count)
        if (opens[xid->gpu->index] > 0)
            fbw_xid_add(&xid->gpu->facts, FBW_FACT_XID_CODES_UNDER_LOAD, xid->code);
    free(xids);
}

static void read_recent(struct fbw_node *node)
{
    int fd = open_log();
    if (fd < 0)
        return;
    FBW_EACH (gpu, node->gpus, node->gpu_count)
        if (gpu->pci_bus_id)
            make_known(&gpu->facts, FBW_FACT_XID_CODES);
    size_t count = 0;
    struct logged_xid *xids = read_log(fd, node, &count);
    FBW_EACH (xid, xids, count)
        if (xid->age_s <= FBW_XID_RECENT_S)
            fbw_xid_add_recent(&xid->gpu->facts, xid->code, time(NULL) - (time_t)xid->age_s);
    free(xids);
}

/* NVML's events tell of our own load even where the log is closed to us. */
static void include_own(struct fbw_facts *facts)
{
    json_t *codes = fbw_fact_to_json(facts, FBW_FACT_XID_CODES_UNDER_LOAD);
    for (size_t i = 0; i < json_array_size(codes); i++)
        fbw_xid_add_recent(facts, (long)json_integer_value(json_array_get(codes, i)), time(NULL));
    json_decref(codes);
}

void fbw_xid_conclude(struct fbw_node *node, int log_fd, const int *opens)
{
    if (log_fd >= 0) {
        read_new(log_fd, node, opens);
        read_recent(node);
    }
    FBW_EACH (gpu, node->gpus, node->gpu_count)
        include_own(&gpu->facts);
}
