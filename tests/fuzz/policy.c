/* A policy decodes or is refused; one that decodes can judge a faulty node. */
#include "tests/fuzz/judged.h"

static struct fbw_node *faulty_node(void)
{
    struct fbw_node *node = fbw_node_create("n1");
    node->measured_at = 1790000000;
    for (int index = 0; index < 4; index++) {
        struct fbw_gpu *gpu = fbw_node_add_gpu(node, index);
        double rate = index ? 3200 : 2000;
        gpu->uuid = fbw_format("GPU-%d", index);
        fbw_set_fact_text(&gpu->facts, FBW_FACT_PCI_DEVICE_ID, "2330");
        fbw_set_fact(&gpu->facts, FBW_FACT_POWER_LIMIT_W, 400 + 100 * index);
        fbw_set_fact(&gpu->facts, FBW_FACT_POWER_LIMIT_DEFAULT_W, 700);
        fbw_set_fact(&gpu->facts, FBW_FACT_NVLINKS_ACTIVE, 18 - index);
        fbw_results_put(&gpu->results, fbw_result_of_samples(FBW_MEMORY_READ, &rate, 1));
    }
    return node;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fbw_policy *policy;
    struct fbw_error err;
    if (fbw_policy_decode((const char *)data, size, &policy, &err) < 0)
        return 0;
    struct fbw_fleet fleet = {.now = 1800000000};
    fbw_fleet_add(&fleet, faulty_node());
    judge_and_print(&fleet, policy);
    fbw_fleet_clear(&fleet);
    fbw_policy_destroy(policy);
    return 0;
}
