#include "coordinator/query/reproduce.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/hostlist.h"
#include "common/memory.h"

/* What shows a finding again, where the finding does not name its tests. NULL is the suite. */
static const char *const reproducers[FBW_CODE_COUNT] = {
    [FBW_CODE_PCIE_WIDTH] = "host.h2d,host.d2h",
    [FBW_CODE_PCIE_GEN] = "host.h2d,host.d2h",
    [FBW_CODE_PCIE_REPLAYS] = "host.*",
    [FBW_CODE_NUMA_MISPLACED] = "host.h2d,host.h2d_remote",
    [FBW_CODE_HOST_LINK_SLOW] = "host.h2d,host.d2h",
    [FBW_CODE_OVERLAP_LOST] = "overlap.*",
    [FBW_CODE_POWER_BRAKE] = "memory.*,compute.fma",
    [FBW_CODE_THERMAL_THROTTLE] = "memory.*,sustained.*",
    [FBW_CODE_POWER_LIMIT_LOW] = "memory.*,compute.fma",
    [FBW_CODE_CLOCK_LOW] = "memory.*,compute.fma",
    [FBW_CODE_MEMORY_SLOW] = "memory.*",
    [FBW_CODE_PATTERN_SLOW] = "pattern.*,map.*",
    [FBW_CODE_COMPUTE_SLOW] = "compute.*",
    [FBW_CODE_SUSTAINED_SLOW] = "sustained.*",
    [FBW_CODE_ECC_ERRORS] = "map.memory",
    [FBW_CODE_ROW_REMAP_FAILED] = "map.memory",
    [FBW_CODE_ROW_REMAP_PENDING] = "map.memory",
    [FBW_CODE_PEER_FAILED] = "peer.*",
    [FBW_CODE_NVLINK_DOWN] = "peer.*",
    [FBW_CODE_NVLINK_ERRORS] = "peer.*",
    [FBW_CODE_ACS_REDIRECT] = "peer.*",
    [FBW_CODE_PEER_SLOW] = "peer.*",
};

static void add_once(struct fbw_strings *tests, const char *globs)
{
    struct fbw_strings each = {0};
    fbw_strings_split(&each, globs, ",");
    for (size_t i = 0; i < each.count; i++)
        if (!fbw_strings_contain(tests, each.items[i]))
            fbw_strings_add(tests, each.items[i]);
    fbw_strings_clear(&each);
}

static void add_corrupted(struct fbw_strings *tests, const struct fbw_results *results)
{
    for (size_t i = 0; i < results->count; i++)
        if (results->items[i].mismatches > 0)
            add_once(tests, fbw_tests[results->items[i].test].name);
}

static bool has_finding(const struct fbw_node_report *judged, const struct fbw_gpu *gpu,
                        enum fbw_code code)
{
    for (size_t i = 0; i < judged->finding_count; i++)
        if (judged->findings[i]->code == code &&
            fbw_finding_names_gpu(judged->findings[i], gpu->index))
            return true;
    return false;
}

/* Steps strain a site's supplies, so a command has them only if they may be the cause. */
static bool may_be_of_supply(const struct fbw_node_report *judged, const struct fbw_gpu *gpu)
{
    return gpu->status != FBW_STATUS_OK || has_finding(judged, gpu, FBW_CODE_XID_ERROR) ||
           has_finding(judged, gpu, FBW_CODE_RESET_REQUIRED) ||
           has_finding(judged, gpu, FBW_CODE_POWER_BRAKE);
}

/* Leaves the list empty where the whole suite is needed. */
static void list_tests(const struct fbw_node_report *judged, const struct fbw_gpu *gpu,
                       struct fbw_strings *tests)
{
    const struct fbw_node *node = judged->member->node;
    if (gpu->status != FBW_STATUS_OK || has_finding(judged, gpu, FBW_CODE_XID_ERROR))
        return;
    add_corrupted(tests, &gpu->results);
    for (size_t i = 0; i < node->link_count; i++)
        if (node->links[i].from == gpu->index || node->links[i].to == gpu->index)
            add_corrupted(tests, &node->links[i].results);
    for (size_t i = 0; i < judged->finding_count; i++) {
        const struct fbw_finding *finding = judged->findings[i];
        if (!fbw_finding_names_gpu(finding, gpu->index))
            continue;
        if (reproducers[finding->code])
            add_once(tests, reproducers[finding->code]);
        for (size_t t = 0; !reproducers[finding->code] && t < finding->retest.count; t++)
            add_once(tests, finding->retest.items[t]);
        const char *cited = json_string_value(json_object_get(finding->evidence, "test"));
        if (cited && finding->code == FBW_CODE_UNDER_FLOOR)
            add_once(tests, cited);
    }
}

static void put_option(FILE *out, const char *option, const char *value)
{
    char *quoted = fbw_shell_quote(value);
    fprintf(out, " --%s %s", option, quoted);
    free(quoted);
}

/* Always the whole node: a card's neighbours are its peers and its partners, and heat it. The names
 * sim1, sim2, ... are no hosts that a launcher could reach. */
static void put_target(FILE *out, const struct fbw_node *node)
{
    long number;
    struct fbw_error ignored;
    bool simulated = node->source == FBW_SIMULATED;
    if (simulated && fbw_starts_with(node->host, "sim") &&
        fbw_parse_integer(node->host + strlen("sim"), 1, FBW_HOSTS_MAX, &number, &ignored) == 0) {
        fprintf(out, " --simulate %ldx%zu", number, node->gpu_count);
        return;
    }
    put_option(out, "hosts", node->host);
    if (simulated)
        fprintf(out, " --simulate %zu", node->gpu_count);
}

/* A card that the steps brought down has no count of its own, but its neighbours do. */
static bool had_power_steps(const struct fbw_node *node)
{
    FBW_EACH (gpu, node->gpus, node->gpu_count)
        if (fbw_fact(&gpu->facts, FBW_FACT_POWER_STEPS) > 0)
            return true;
    return false;
}

/* A fault that showed in only some passes of a burn-in may need as many to show again. */
static long passes_needed(const struct fbw_node_report *judged, const struct fbw_gpu *gpu)
{
    double most = 1;
    for (size_t i = 0; i < judged->finding_count; i++) {
        const json_t *evidence = judged->findings[i]->evidence;
        double passes = json_number_value(json_object_get(evidence, "passes"));
        if (fbw_finding_names_gpu(judged->findings[i], gpu->index) && passes > most &&
            json_number_value(json_object_get(evidence, "failed_passes")) < passes)
            most = passes;
    }
    return lround(most);
}

char *fbw_reproduce_command(const struct fbw_node_report *judged, const struct fbw_gpu *gpu)
{
    const struct fbw_node *node = judged->member->node;
    struct fbw_strings tests = {0};
    bool with_steps = had_power_steps(node) && may_be_of_supply(judged, gpu);
    if (!with_steps)
        list_tests(judged, gpu, &tests);
    /* The steps multiply too, and their wrong words count among the sustained load's. */
    const struct fbw_result *products = fbw_results_find(&gpu->results, FBW_SUSTAINED_BF16);
    with_steps |= had_power_steps(node) && products && products->mismatches > 0;

    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);
    char *globs = fbw_strings_join(&tests, ",");
    fputs("fleetbw run", out);
    put_target(out, node);
    if (tests.count > 0)
        put_option(out, "tests", globs);
    else
        put_option(out, "suite",
                   fbw_suite_names[node->suite == FBW_DEEP ? FBW_DEEP : FBW_STANDARD]);
    if (with_steps)
        fputs(" --power-steps", out);
    if (passes_needed(judged, gpu) > 1)
        fprintf(out, " --passes %ld", passes_needed(judged, gpu));
    free(globs);
    fbw_strings_clear(&tests);
    return fbw_string_end(&stream);
}
