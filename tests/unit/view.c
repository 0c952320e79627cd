/* What launch and the server ask of the history; the rest is tested through `fleetbw report`. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "coordinator/index/index.h"
#include "coordinator/index/stamp.h"
#include "coordinator/query/history.h"
#include "coordinator/store/store.h"
#include "coordinator/view/view.h"
#include "tests/unit/unit.h"

enum { NOW = 1700000000 };

static void begin(struct fbw_run *run, bool sweep)
{
    struct fbw_error err;
    *run = (struct fbw_run){.sweep = sweep, .started_at = NOW, .alive_until = NOW + 60};
    fbw_strings_add(&run->hosts, "n1");
    fbw_strings_add(&run->hosts, "n2");
    usleep(2000); /* IDs are in order to the millisecond. */
    REQUIRE(fbw_store_begin_run("store", run, &err) == 0);
}

static void update_index(void)
{
    struct fbw_error err;
    struct fbw_index *index;
    CU_ASSERT(fbw_index_open(&(struct fbw_index_request){"store", .now = NOW}, &index, &err) == 0);
    fbw_index_destroy(index);
}

static void finish(struct fbw_run *run)
{
    struct fbw_error err;
    run->state = FBW_RUN_COMPLETE;
    run->finished_at = NOW;
    CU_ASSERT(fbw_store_write_run("store", run, &err) == 0);
    update_index();
    fbw_run_clear(run);
}

static void record(const struct fbw_run *run, const char *host, double rate)
{
    struct fbw_error err;
    struct fbw_node *node = fbw_node_create(host);
    struct fbw_gpu *gpu = fbw_node_add_gpu(node, 0);
    node->measured_at = NOW;
    gpu->uuid = fbw_format("GPU-%s", host);
    fbw_results_put(&gpu->results, fbw_result_of_samples(FBW_MEMORY_READ, &rate, 1));
    CU_ASSERT(fbw_store_write_node("store", run->id, node, &err) == 0);
    fbw_node_destroy(node);
}

static bool has_changed(unsigned long long *stamp, time_t now)
{
    unsigned long long before = *stamp;
    *stamp = fbw_store_stamp("store", now);
    return *stamp != before;
}

static void the_stamp_follows_what_a_view_shows(void)
{
    struct fbw_run run;
    struct fbw_view *view;
    struct fbw_error err;
    unsigned long long stamp = fbw_store_stamp("store", NOW);
    begin(&run, false);
    CU_ASSERT(has_changed(&stamp, NOW));
    record(&run, "n1", 3000);
    CU_ASSERT(has_changed(&stamp, NOW));
    record(&run, "n1", 3001);
    CU_ASSERT(has_changed(&stamp, NOW));
    CU_ASSERT(!has_changed(&stamp, NOW + 60));
    CU_ASSERT(has_changed(&stamp, NOW + 61));
    finish(&run);
    CU_ASSERT(has_changed(&stamp, NOW + 61));

    CU_ASSERT(unlink("store/hosts.index") == 0);
    REQUIRE(fbw_view_fleet("store", NULL, NOW, &view, &err) == 0);
    CU_ASSERT(!has_changed(&stamp, NOW + 61));
    fbw_view_destroy(view);
}

static void the_stamp_watches_a_sweep_behind_later_runs(void)
{
    struct fbw_run sweep, later;
    begin(&sweep, true);
    for (int i = 0; i < 6; i++) {
        begin(&later, false);
        finish(&later);
    }
    unsigned long long stamp = fbw_store_stamp("store", NOW);
    record(&sweep, "n2", 3000);
    CU_ASSERT(has_changed(&stamp, NOW));
    fbw_run_clear(&sweep);
}

static ino_t index_inode(void)
{
    struct stat status;
    REQUIRE(stat("store/hosts.index", &status) == 0);
    return status.st_ino;
}

static void an_indexed_run_leaves_a_reader_nothing_to_write(void)
{
    struct fbw_run run;
    struct fbw_view *view;
    struct fbw_error err;
    begin(&run, false);
    record(&run, "n1", 3000);
    finish(&run);
    ino_t written = index_inode();
    REQUIRE(fbw_view_fleet("store", NULL, NOW, &view, &err) == 0);
    CU_ASSERT(view->report.node_count == 2 && view->report.gpu_count == 1);
    CU_ASSERT(index_inode() == written);
    fbw_view_destroy(view);
    CU_ASSERT(fbw_view_run("store", "absent", NULL, NOW, &view, &err) < 0);
    CHECK_CONTAINS(err.text, "no run 'absent'");
}

static void a_record_replaced_after_indexing_counts_once(void)
{
    struct fbw_run run;
    struct fbw_view *view;
    struct fbw_error err;
    begin(&run, true);
    record(&run, "n1", 2000);
    update_index();
    record(&run, "n1", 3000.5);
    finish(&run);
    begin(&run, false);
    record(&run, "n1", 3002);
    finish(&run);

    REQUIRE(fbw_view_fleet("store", NULL, NOW, &view, &err) == 0);
    const struct fbw_past *past = &fbw_report_node(&view->report, "n1")->member->past;
    REQUIRE(past->subject_count == 1);
    const struct fbw_level *level = fbw_level_of(past->subjects, FBW_MEMORY_READ);
    CU_ASSERT(level && level->runs == 1 && level->recent == 3000.5F);
    json_t *card = fbw_card_history(view, "GPU-n1");
    CU_ASSERT(json_array_size(json_object_get(card, "history")) == 2);
    CU_ASSERT(!fbw_card_history(view, "GPU-n2"));
    json_decref(card);
    fbw_view_destroy(view);
}

static void a_sweeps_job_sees_its_own_host_beside_the_others(void)
{
    struct fbw_run run;
    struct fbw_view *view;
    struct fbw_error err;
    begin(&run, true);
    record(&run, "n1", 2000);
    record(&run, "n2", 3000);
    record(&run, "n3", 3000);
    const struct fbw_strings own = {.items = run.hosts.items, .count = 1};
    REQUIRE(fbw_view_own_run("store", run.id, &own, NULL, NULL, NOW, &view, &err) == 0);
    CU_ASSERT(view->report.node_count == 1);
    CU_ASSERT(view->report.finding_count == 1 &&
              view->report.findings->code == FBW_CODE_MEMORY_SLOW);
    fbw_view_destroy(view);
    fbw_run_clear(&run);
}

static void a_store_that_is_not_there_yet_is_an_empty_fleet(void)
{
    struct fbw_view *view;
    struct fbw_error err;
    REQUIRE(fbw_view_fleet("store", NULL, NOW, &view, &err) == 0);
    CU_ASSERT(view->report.node_count == 0 && view->report.verdict == FBW_UNKNOWN);
    CU_ASSERT(access("store", F_OK) < 0);
    fbw_view_destroy(view);
}

const CU_TestInfo unit_cases[] = {
    CASE(the_stamp_follows_what_a_view_shows),
    CASE(the_stamp_watches_a_sweep_behind_later_runs),
    CASE(an_indexed_run_leaves_a_reader_nothing_to_write),
    CASE(a_record_replaced_after_indexing_counts_once),
    CASE(a_sweeps_job_sees_its_own_host_beside_the_others),
    CASE(a_store_that_is_not_there_yet_is_an_empty_fleet),
    CU_TEST_INFO_NULL,
};
