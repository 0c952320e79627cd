#include "agent/xid.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/sysfs.h"
#include "common/clock.h"
#include "common/memory.h"

static const double recent_s = 24 * 3600;
static const double read_limit_s = 0.25; /* A driver in distress can log as fast as we read. */
enum { RECORD_BYTES_MAX = 8192, CODES_MAX = 32 };

static void add_once(json_t *codes, long code)
{
    for (size_t i = 0; i < json_array_size(codes); i++)
        if (json_integer_value(json_array_get(codes, i)) == code)
            return;
    if (json_array_size(codes) < CODES_MAX)
        json_array_append_new(codes, json_integer(code));
}

/* "4,1502,86400123456,-;NVRM: Xid (PCI:0000:18:00): 79, pid=...", timed in microseconds. */
static void take_record(const char *record, const struct fbw_node *node, json_t **codes)
{
    const char *xid = strstr(record, "NVRM: Xid (");
    const char *code = xid ? strstr(xid, "): ") : NULL;
    const char *sequence = strchr(record, ',');
    const char *stamp = sequence ? strchr(sequence + 1, ',') : NULL;
    if (!code || !stamp || fbw_now_s() - strtod(stamp + 1, NULL) / 1e6 > recent_s)
        return;
    for (size_t i = 0; i < node->gpu_count; i++) {
        if (!codes[i])
            continue;
        struct fbw_pci_text slot = fbw_pci_address(node->gpus[i].pci_bus_id);
        size_t length = strcspn(slot.text, ".");
        if (length > 0 && memmem(xid, (size_t)(code - xid), slot.text, length))
            add_once(codes[i], strtol(code + strlen("): "), NULL, 10));
    }
}

static void read_log(FILE *log, const struct fbw_node *node, json_t **codes)
{
    char record[RECORD_BYTES_MAX];
    for (double deadline_s = fbw_now_s() + read_limit_s; fbw_now_s() < deadline_s;) {
        errno = 0;
        if (fgets(record, sizeof record, log))
            take_record(record, node, codes);
        else if (errno == EPIPE) /* The ring has overtaken us. */
            clearerr(log);
        else
            break;
    }
}

void fbw_read_xids(struct fbw_node *node)
{
    int fd = open(fbw_system_path("/dev/kmsg").text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return;
    FILE *log = fbw_allocated(fdopen(fd, "r"));
    char buffer[RECORD_BYTES_MAX]; /* The kernel refuses a read that is smaller than the record. */
    setvbuf(log, buffer, _IOFBF, sizeof buffer);

    json_t *codes[FBW_GPUS_MAX] = {0};
    for (size_t i = 0; i < node->gpu_count; i++)
        codes[i] = node->gpus[i].pci_bus_id ? json_array() : NULL;
    read_log(log, node, codes);
    fclose(log);
    for (size_t i = 0; i < node->gpu_count; i++)
        fbw_set_fact_json(&node->gpus[i].facts, FBW_FACT_XID_CODES, codes[i]);
}
