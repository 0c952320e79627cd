/* The parts of a launch that need no process: messages, Slurm's text, commands and retests. */
#include <stdlib.h>

#include "common/message.h"
#include "coordinator/fold/fold.h"
#include "coordinator/launch/command.h"
#include "coordinator/launch/slurm.h"
#include "tests/unit/unit.h"

static void a_message_survives_the_trip(void)
{
    struct fbw_message sent = {
        FBW_EVENT_PARTIAL, "n1", 3, 9, "two\nlines", .record = fbw_node_create("n1")};
    fbw_node_add_gpu(sent.record, 5);
    char *line = fbw_message_format(&sent);
    struct fbw_message got;
    struct fbw_error err;
    CU_ASSERT_PTR_NULL(strchr(line, '\n'));
    REQUIRE(fbw_message_parse(line, &got, &err) == 0);
    CU_ASSERT(got.event == FBW_EVENT_PARTIAL && got.done == 3 && got.total == 9);
    CHECK_TEXT(got.text, "two\nlines");
    CU_ASSERT_PTR_NOT_NULL(fbw_node_gpu(got.record, 5));
    fbw_message_clear(&got);
    fbw_node_destroy(sent.record);
    free(line);
}

static void other_lines_are_no_messages(void)
{
    static const char *const lines[] = {
        "",
        "Welcome to the cluster",
        "{\"host\":\"n1\"}",
        "{\"event\":\"started\"}",
        "{\"event\":\"record\",\"host\":\"n1\"}",
        "{\"event\":\"record\",\"host\":\"n1\",\"record\":{\"schema\":\"fleetbw.node/1\",\"ho",
        ("{\"event\":\"record\",\"host\":\"n1\","
         "\"record\":{\"schema\":\"fleetbw.node/1\",\"host\":\"../n2\"}}"),
        NULL};
    struct fbw_message message;
    struct fbw_error err;
    for (const char *const *line = lines; *line; line++)
        CU_ASSERT(fbw_message_parse(*line, &message, &err) < 0);
}

static int read_job(struct fbw_site *site, const char *text)
{
    struct fbw_strings lines = {0};
    struct fbw_error err;
    *site = (struct fbw_site){.own_host = fbw_strdup("n1"), .job = fbw_strdup("7")};
    fbw_site_set_hosts(site, &(struct fbw_strings){(char *[]){"n1", "n2", "n3", "n4", "n10"}, 5});
    fbw_strings_split(&lines, text, "\n");
    int status = fbw_slurm_read_job(&lines, site, &err);
    fbw_strings_clear(&lines);
    return status;
}

static const char mixed_job[] =
    "JobId=7 JobName=Partition=trap\n"
    "   JobState=RUNNING Reason=None\n"
    "   Requeue=0 Restarts=0 BatchFlag=1 Reboot=0\n"
    "   Partition=gpu AllocNode:Sid=head:1\n"
    "   BatchHost=n1\n"
    "   NumNodes=4 NumCPUs=32\n"
    "     Nodes=n[1-2] CPU_IDs=0-7 Mem=0 GRES=gpu:8(IDX:0-7),shard:64(8/8,8/8)\n"
    "     Nodes=n3 CPU_IDs=0-7 Mem=0 GRES=gpu:a100:2(IDX:0,3),gpu:v100:1(IDX:1),gpumem:40\n"
    "     Nodes=n10 CPU_IDs=0-7 Mem=0 GRES=\n";

static void slurm_gives_each_hosts_gpus(void)
{
    struct fbw_site site;
    REQUIRE(read_job(&site, mixed_job) == 0);
    CU_ASSERT(fbw_site_host(&site, "n2")->gpus == 8);
    CU_ASSERT(fbw_site_host(&site, "n3")->gpus == 3);
    CU_ASSERT(fbw_site_host(&site, "n10")->gpus == -1 && !fbw_site_host(&site, "n10")->down);
    CU_ASSERT(fbw_site_host(&site, "n4")->down && site.on_batch_host);
    CHECK_TEXT(site.partition, "gpu");
    fbw_site_clear(&site);
}

static void a_job_that_has_ended_is_not_a_job_of_dead_nodes(void)
{
    struct fbw_site site;
    CU_ASSERT(read_job(&site, "   JobState=COMPLETED Reason=None\n   Partition=gpu\n") < 0);
    fbw_site_clear(&site);
}

static void check_gpu_request(struct fbw_site *site, size_t host_count, const char *request)
{
    const struct fbw_host *hosts[] = {&site->hosts[0], &site->hosts[1], &site->hosts[2]};
    struct fbw_launch_spec spec = {.site = site,
                                   .plan = &(struct fbw_plan){0},
                                   .patience_s = 30,
                                   .hosts = hosts,
                                   .host_count = host_count};
    struct fbw_command_line command;
    struct fbw_error err;
    REQUIRE(fbw_agents_command(&spec, &command, &err) == 0);
    char *text = fbw_strings_join(&command.argv, " ");
    CHECK_CONTAINS(text, request);
    free(text);
    fbw_command_line_clear(&command);
}

static void a_step_asks_for_every_gpu(void)
{
    struct fbw_site site;
    REQUIRE(read_job(&site, mixed_job) == 0);
    site.reach = FBW_REACH_SLURM;
    site.launcher = FBW_LAUNCHER_SRUN;
    site.agent = fbw_strdup("agent");
    check_gpu_request(
        &site, 2,
        "n[1-2] --mpi=pmix --overlap --gres=gpu:8 --exclude=n[3,10] agent measure 2 30 {");
    check_gpu_request(&site, 3, "n[1-3] --mpi=pmix --gpus=19 --exclude=n10 agent");
    fbw_site_clear(&site);
}

static struct fbw_node *node_with(int index, enum fbw_test test, double median, double mismatches)
{
    struct fbw_node *node = fbw_node_create("n1");
    struct fbw_gpu *gpu = fbw_node_add_gpu(node, index);
    gpu->uuid = fbw_strdup("GPU-a");
    struct fbw_result result = fbw_result_unknown(test);
    result.median = median;
    result.mismatches = mismatches;
    fbw_results_put(&gpu->results, result);
    return node;
}

static void repeat(struct fbw_node **record, const struct fbw_node *second)
{
    struct fbw_node *folded = fbw_fold_records(*record, second, FBW_REPEAT, NULL);
    fbw_node_destroy(*record);
    *record = folded;
}

struct figures {
    double median, mismatches, min, first;
};

/* Gives the GPU's only result after the retest, and destroys both records. */
static struct figures merged(struct fbw_node *first, struct fbw_node *second)
{
    repeat(&first, second);
    const struct fbw_result *kept = first->gpus[0].results.items;
    struct figures result = {kept->median, kept->mismatches, fbw_detail_of(kept).min,
                             fbw_detail_of(kept).first};
    fbw_node_destroy(first);
    fbw_node_destroy(second);
    return result;
}

static void the_better_median_is_kept_and_no_mismatch_lost(void)
{
    struct figures result =
        merged(node_with(0, FBW_MEMORY_READ, 2000, 3), node_with(4, FBW_MEMORY_READ, 3000, 0));
    CU_ASSERT(result.median == 3000 && result.first == 2000 && result.mismatches == 3);
    result = merged(node_with(0, FBW_MEMORY_READ, 3000, NAN), node_with(0, FBW_MEMORY_READ, 20, 5));
    CU_ASSERT(result.median == 3000 && result.first == 20 && result.mismatches == 5);
}

static void a_reading_with_other_buffers_is_not_compared(void)
{
    struct fbw_node *second = node_with(0, FBW_MEMORY_READ, 3000, 1);
    second->gpus[0].results.items[0].buffer_mib = 64;
    struct figures result = merged(node_with(0, FBW_MEMORY_READ, 2000, 0), second);
    CU_ASSERT(result.median == 2000 && isnan(result.first) && result.mismatches == 1);
}

static void a_map_keeps_the_reading_with_the_better_worst_part(void)
{
    struct fbw_node *nodes[] = {node_with(0, FBW_MAP_SM, 151, 0), node_with(0, FBW_MAP_SM, 150, 0)};
    for (int i = 0; i < 2; i++) {
        struct fbw_result *map = &nodes[i]->gpus[0].results.items[0];
        struct fbw_result_detail detail = fbw_detail_of(map);
        detail.min = i ? 149 : 70;
        fbw_result_set_detail(map, detail);
        fbw_result_set_values(map, &detail.min, NULL, 1);
    }
    struct figures result = merged(nodes[0], nodes[1]);
    CU_ASSERT(result.min == 149 && result.median == 151);
}

static void a_failure_in_the_retest_counts_and_a_skip_does_not(void)
{
    struct fbw_node *first = node_with(0, FBW_MEMORY_READ, 2000, 0);
    struct fbw_node *second = node_with(0, FBW_MEMORY_READ, 2000, 0);
    second->gpus[0].status = FBW_STATUS_SKIPPED;
    repeat(&first, second);
    CU_ASSERT(first->gpus[0].status == FBW_STATUS_OK);
    second->gpus[0].status = FBW_STATUS_LOST;
    repeat(&first, second);
    CU_ASSERT(first->gpus[0].status == FBW_STATUS_LOST);
    fbw_node_destroy(first);
    fbw_node_destroy(second);
}

const CU_TestInfo unit_cases[] = {
    CASE(a_message_survives_the_trip),
    CASE(other_lines_are_no_messages),
    CASE(slurm_gives_each_hosts_gpus),
    CASE(a_job_that_has_ended_is_not_a_job_of_dead_nodes),
    CASE(a_step_asks_for_every_gpu),
    CASE(the_better_median_is_kept_and_no_mismatch_lost),
    CASE(a_reading_with_other_buffers_is_not_compared),
    CASE(a_map_keeps_the_reading_with_the_better_worst_part),
    CASE(a_failure_in_the_retest_counts_and_a_skip_does_not),
    CU_TEST_INFO_NULL,
};
