#include "coordinator/store/store.h"

#include "common/memory.h"
#include "tests/unit/unit.h"

static struct fbw_run begin(bool sweep)
{
    struct fbw_run run = {.sweep = sweep, .alive_until = 1000, .coordinator = fbw_strdup("n7")};
    struct fbw_error err;
    fbw_strings_split(&run.hosts, "n1 n2", " ");
    REQUIRE(fbw_store_begin_run("store", &run, &err) == 0);
    return run;
}

static void check_state(const char *id, time_t now, enum fbw_run_state state, const char *reason)
{
    struct fbw_run run;
    struct fbw_error err;
    REQUIRE(fbw_store_read_run("store", id, now, &run, &err) == 0);
    CU_ASSERT_EQUAL(run.state, state);
    if (reason)
        CHECK_CONTAINS(run.reason, reason);
    fbw_run_clear(&run);
}

static void a_stopped_heartbeat_names_the_coordinator(void)
{
    struct fbw_run run = begin(false);
    check_state(run.id, 1000, FBW_RUN_MEASURING, NULL);
    check_state(run.id, 1001, FBW_RUN_INCOMPLETE, "on n7");
    fbw_run_clear(&run);
}

static void a_sweep_ends_with_its_last_host_or_its_deadline(void)
{
    struct fbw_run run = begin(true);
    struct fbw_error err;
    CU_ASSERT_EQUAL(fbw_store_mark_done("store", run.id, "n1", &err), 0);
    check_state(run.id, 1000, FBW_RUN_MEASURING, NULL);
    check_state(run.id, 1001, FBW_RUN_INCOMPLETE, "1 of 2 nodes");
    CU_ASSERT_EQUAL(fbw_store_mark_done("store", run.id, "n2", &err), 0);
    check_state(run.id, 1001, FBW_RUN_COMPLETE, NULL);
    fbw_run_clear(&run);
}

static void no_name_leads_out_of_the_store(void)
{
    static const char *const names[] = {"..", "../x", "a/b", "/tmp/x", ".hidden", ""};
    struct fbw_run run = begin(false);
    for (size_t i = 0; i < FBW_COUNT(names); i++) {
        struct fbw_error err = {""};
        struct fbw_run other;
        struct fbw_node *node = fbw_node_create(names[i]);
        CU_ASSERT_EQUAL(fbw_store_write_node("store", run.id, node, &err), -1);
        CHECK_CONTAINS(err.text, "not a valid host name");
        CU_ASSERT_EQUAL(fbw_store_mark_done("store", run.id, names[i], &err), -1);
        CU_ASSERT_EQUAL(fbw_store_read_run("store", names[i], 0, &other, &err), -1);
        CHECK_CONTAINS(err.text, "not a valid run ID");
        fbw_node_destroy(node);
    }
    fbw_run_clear(&run);
}

const CU_TestInfo unit_cases[] = {
    CASE(a_stopped_heartbeat_names_the_coordinator),
    CASE(a_sweep_ends_with_its_last_host_or_its_deadline),
    CASE(no_name_leads_out_of_the_store),
    CU_TEST_INFO_NULL,
};
