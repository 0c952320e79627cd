/* What the kernel's counters say of one transfer through an InfiniBand port. */
#include <stdlib.h>

#include "agent/sysfs.h"
#include "common/file.h"
#include "common/memory.h"
#include "network/counters.h"
#include "tests/unit/unit.h"

enum { BYTES = 4000 };
static const struct fbw_host_order own = {.port = "mlx5_0:1", .rdma = true};

static void put(const char *folder, const char *name, int count)
{
    struct fbw_error err;
    char text[16];
    snprintf(text, sizeof text, "%d\n", count);
    setenv("FLEETBW_SYSROOT", ".", 1);
    CU_ASSERT(fbw_make_folders(fbw_system_path("/sys/class/%s", folder).text, &err) == 0);
    CU_ASSERT(fbw_write_file(fbw_system_path("/sys/class/%s/%s", folder, name).text, text,
                             strlen(text), 0644, &err) == 0);
}

static void count_on_port(const char *name, int count)
{
    put("infiniband/mlx5_0/ports/1/counters", name, count);
}

static struct fbw_port concluded(struct fbw_port_counters *before)
{
    struct fbw_port port = {.name = fbw_strdup(own.port)};
    fbw_port_add_transfer(&port);
    fbw_port_counters_conclude(before, &own, BYTES, &port);
    return port;
}

static void errors_count_also_if_they_fill_their_counter(void)
{
    count_on_port("symbol_error", 65535);
    count_on_port("port_rcv_errors", 7);
    count_on_port("local_link_integrity_errors", 2);
    struct fbw_port_counters before = fbw_port_counters_read(&own);
    count_on_port("port_rcv_errors", 10);
    count_on_port("local_link_integrity_errors", 15);
    struct fbw_port port = concluded(&before);
    char *rises = fbw_json_dump(fbw_fact_to_json(&port.facts, FBW_FACT_PORT_ERRORS_UNDER_LOAD));
    CHECK_TEXT(rises, "{\"port_rcv_errors\":3,\"local_link_integrity_errors\":13}");
    free(rises);
    fbw_port_clear(&port);
}

static void check_use(int port_bytes, int ipoib_bytes, enum fbw_port_use use)
{
    put("infiniband/mlx5_0/device/net/ib0", "dev_port", 0);
    count_on_port("port_rcv_data", 0);
    put("net/ib0/statistics", "rx_bytes", 0);
    struct fbw_port_counters before = fbw_port_counters_read(&own);
    count_on_port("port_rcv_data", port_bytes / 4); /* It counts words of four bytes. */
    put("net/ib0/statistics", "rx_bytes", ipoib_bytes);
    struct fbw_port port = concluded(&before);
    CU_ASSERT(port.transfers->use == use);
    CU_ASSERT(fbw_same_text(port.transfers->via, "ib0") == (use == FBW_USE_BYPASSED));
    fbw_port_clear(&port);
}

static void ip_over_the_port_is_no_rdma(void)
{
    check_use(BYTES, 0, FBW_USE_CONFIRMED);
    check_use(BYTES, BYTES, FBW_USE_BYPASSED);
    check_use(0, 0, FBW_USE_UNKNOWN);
}

const CU_TestInfo unit_cases[] = {
    CASE(errors_count_also_if_they_fill_their_counter),
    CASE(ip_over_the_port_is_no_rdma),
    CU_TEST_INFO_NULL,
};
