/* What the driver says of a card's health, a burn-in's figures, and a delivery's contract. */
#include "common/memory.h"
#include "tests/unit/fleets.h"

static void log_xid(struct fbw_gpu *gpu, enum fbw_fact list, int xid)
{
    fbw_set_fact_json(&gpu->facts, list, json_pack("[i]", xid));
}

static void only_the_hardwares_xids_count_and_only_once(void)
{
    static const struct {
        int xid;
        enum fbw_fact fact;
        const char *found;
    } cases[] = {
        {13, FBW_FACT_ROWS_REMAPPED, ""},
        {94, FBW_FACT_ROWS_REMAPPED, ""},
        {119, FBW_FACT_ROWS_REMAPPED, "n0:0 xid_error warning"},
        {95, FBW_FACT_ECC_UNCORRECTED_VOLATILE, "n0:0 ecc_errors critical"},
        {119, FBW_FACT_ECC_UNCORRECTED_VOLATILE,
         "n0:0 ecc_errors critical; n0:0 xid_error warning"},
        {64, FBW_FACT_ROW_REMAP_FAILED, "n0:0 row_remap_failed critical"},
        {149, FBW_FACT_NVLINK_ERRORS_UNDER_LOAD, "n0:0 nvlink_errors warning"},
    };
    FBW_EACH (tried, cases, FBW_COUNT(cases)) {
        struct fbw_fleet fleet = healthy(1, 1);
        log_xid(gpu_at(&fleet, 0, 0), FBW_FACT_XID_CODES, tried->xid);
        fbw_set_fact(&gpu_at(&fleet, 0, 0)->facts, tried->fact, 1);
        FINDS(&fleet, tried->found);
        fbw_fleet_clear(&fleet);
    }
}

static void a_new_card_ends_the_xids_before_it(void)
{
    struct fbw_fleet fleet = healthy(1, 1);
    struct fbw_gpu *gpu = gpu_at(&fleet, 0, 0);
    log_xid(gpu, FBW_FACT_XID_CODES, 79);
    fbw_set_fact_json(&gpu->facts, FBW_FACT_XID_TIMES,
                      json_pack("{si}", "79", MEASURED_AT - HOUR_S));
    struct fbw_slot *slot = remember_slot(&fleet, 0, 0);
    slot->card_since = MEASURED_AT - 2 * HOUR_S;
    FINDS(&fleet, "n0:0 xid_error warning");
    slot->card_since = MEASURED_AT;
    FINDS(&fleet, "");
    log_xid(gpu, FBW_FACT_XID_CODES_UNDER_LOAD, 79);
    FINDS(&fleet, "n0:0 xid_error critical");
    SET_TEXT(gpu, RECOVERY_ACTION, "reboot");
    unload(gpu, FBW_STATUS_FAILED);
    FINDS(&fleet, "n0:0 reset_required critical");
    fbw_fleet_clear(&fleet);
}

static void counters_fire_at_their_edges(void)
{
    static const struct {
        enum fbw_fact fact;
        double fine, bad;
        const char *found;
    } edges[] = {
        {FBW_FACT_ECC_CORRECTED_VOLATILE, 2e7, 2e7 + 1, "n0:0 memory_worn warning"},
        {FBW_FACT_ROWS_REMAPPED, 256, 257, "n0:0 memory_worn warning"},
        {FBW_FACT_PAGES_RETIRED, 60, 61, "n0:0 memory_worn warning"},
        {FBW_FACT_SRAM_THRESHOLD_EXCEEDED, 0, 1, "n0:0 memory_worn critical"},
        {FBW_FACT_PAGE_RETIREMENT_PENDING, 0, 1, "n0:0 row_remap_pending warning"},
        {FBW_FACT_INFOROM_VALID, 1, 0, "n0:0 inforom_corrupt warning"},
        {FBW_FACT_NVLINK_RECOVERIES, 9, 10, "n0:0 nvlink_errors warning"},
        {FBW_FACT_LOAD_STOPPED_AT_C, NAN, 90, "n0:0 thermal_throttle critical"},
    };
    FBW_EACH (edge, edges, FBW_COUNT(edges)) {
        struct fbw_fleet fleet = healthy(1, 1);
        fbw_set_fact(&gpu_at(&fleet, 0, 0)->facts, edge->fact, edge->fine);
        FINDS(&fleet, "");
        fbw_set_fact(&gpu_at(&fleet, 0, 0)->facts, edge->fact, edge->bad);
        FINDS(&fleet, edge->found);
        fbw_fleet_clear(&fleet);
    }
}

static void a_whole_board_needs_its_data_sheets_links(void)
{
    struct fbw_fleet fleet = healthy(1, 2);
    struct fbw_node *node = node_at(&fleet, 0);
    FBW_EACH (gpu, node->gpus, node->gpu_count)
        SET(gpu, NVLINKS_ACTIVE, 8);
    SET(node, VIRTUALIZED, 1);
    FINDS(&fleet, "");
    SET(node, VIRTUALIZED, 0);
    FINDS(&fleet, "n0:0,1 nvlink_down critical");
    FBW_EACH (gpu, node->gpus, node->gpu_count)
        SET(gpu, NVLINKS_ACTIVE, NAN);
    FINDS(&fleet, "");
    connect_all(node, FBW_PATH_HOST_BRIDGE, 20);
    FINDS(&fleet, "n0:0,1 nvlink_down critical");
    SET(gpu_at(&fleet, 0, 1), MIG_ENABLED, 1);
    FINDS(&fleet, "");
    fbw_fleet_clear(&fleet);
}

static void links_that_lead_to_no_module_are_not_missed(void)
{
    struct fbw_fleet fleet = healthy(5, 4);
    for (int node = 0; node < 5; node++)
        FBW_EACH (gpu, node_at(&fleet, node)->gpus, 4)
            SET(gpu, NVLINKS_ACTIVE, node ? 18 : 12);
    SET(gpu_at(&fleet, 0, 0), MIG_ENABLED, 1);
    FINDS(&fleet, "");
    SET(gpu_at(&fleet, 0, 1), NVLINKS_ACTIVE, 18);
    SET(gpu_at(&fleet, 0, 2), NVLINKS_ACTIVE, 18);
    FINDS(&fleet, "n0:3 nvlink_down critical");
    fbw_fleet_clear(&fleet);

    fleet = healthy(1, 2);
    SET(node_at(&fleet, 0), VIRTUALIZED, 0);
    SET(gpu_at(&fleet, 0, 0), NVLINKS_ACTIVE, 0);
    SET_TEXT(gpu_at(&fleet, 0, 1), PCI_DEVICE_ID, "27b8");
    FINDS(&fleet, "");
    fbw_fleet_clear(&fleet);
}

static void a_missing_bridge_is_critical_only_where_one_was(void)
{
    struct fbw_fleet fleet = healthy(4, 1);
    for (int node = 0; node < 4; node++)
        SET_TEXT(gpu_at(&fleet, node, 0), PCI_DEVICE_ID, "20b5");
    SET(gpu_at(&fleet, 3, 0), NVLINKS_ACTIVE, 0);
    FINDS(&fleet, "n3:0 nvlink_down warning");
    remember_slot(&fleet, 3, 0)->nvlinks_most = 12;
    FINDS(&fleet, "n3:0 nvlink_down critical");
    fbw_fleet_clear(&fleet);
}

static void a_card_at_its_default_cap_excuses_nothing(void)
{
    struct fbw_fleet fleet = healthy(1, 4);
    FBW_EACH (gpu, node_at(&fleet, 0)->gpus, 4) {
        SET(gpu, SM_CLOCK_MHZ, 1100);
        SET(gpu, THROTTLE_REASONS, FBW_SW_POWER_CAP);
        measure(&gpu->results, FBW_COMPUTE_BF16, 280000);
        measure(&gpu->results, FBW_SUSTAINED_BF16, 240000);
    }
    FINDS(&fleet, "");
    scale(&gpu_at(&fleet, 0, 0)->results, "compute.bf16", 0.9);
    scale(&gpu_at(&fleet, 0, 1)->results, "sustained.bf16", 0.9);
    scale(&gpu_at(&fleet, 0, 2)->results, "compute.fma", 0.9);
    FINDS(&fleet, "n0:0 compute_slow warning; n0:1 sustained_slow warning");
    fbw_fleet_clear(&fleet);
}

static void an_action_fits_its_evidence(void)
{
    struct fbw_fleet fleet = healthy(1, 2);
    SET(gpu_at(&fleet, 0, 0), POWER_LIMIT_W, 250);
    SAYS(&fleet, "nvidia-smi -pl");
    SET(gpu_at(&fleet, 0, 0), POWER_LIMIT_REQUESTED_W, 400);
    SAYS(&fleet, "Look for a power cap in the BMC");
    connect_all(node_at(&fleet, 0), FBW_PATH_HOST_BRIDGE, 20);
    link_at(&fleet, 0, 0, 1)->results.items->mismatches = 3;
    SAYS(&fleet, "Replace the card");
    SET_TEXT(node_at(&fleet, 0), IOMMU, "translating");
    SAYS(&fleet, "iommu=pt");
    fbw_fleet_clear(&fleet);
}

static void a_contract_holds_even_if_all_peers_break_it(void)
{
    static const char *const cases[][2] = {
        {"{'expect': {'model': 'test *', 'vbios': '92.00.01', 'pcie_gen': 4, 'pcie_width': 16, "
         "'floors': {'host.h2d': 25, 'latency.memory': 400}}}",
         ""},
        {"{'expect': {'model': '*H100*'}}", "n0:0,1,2 config_drift warning"},
        {"{'expect': {'vbios': '96.*'}}", "n0:0,1,2 config_drift warning"},
        {"{'expect': {'pcie_gen': 5}}", "n0:0,1,2 pcie_gen critical"},
        {"{'expect': {'floors': {'host.h2d': 30}}}", "n0:0,1,2 under_floor warning"},
        {"{'expect': {'floors': {'host.duplex_h2d': 30}}}", "n0:0,1,2 under_floor critical"},
        {"{'expect': {'floors': {'latency.memory': 399}}}", "n0:0,1,2 under_floor warning"},
        {"{'expect': [{'floors': {'host.h2d': 30}}, {'hosts': 'n0', 'floors': {'host.h2d': 0}}]}",
         ""},
    };
    struct fbw_fleet fleet = healthy(1, 3);
    FBW_EACH (tried, cases, FBW_COUNT(cases))
        FINDS_UNDER(&fleet, (*tried)[0], (*tried)[1]);

    struct fbw_report report;
    judge_under(&fleet, "{'expect': {'floors': {'compute.bf16': 750000, 'host.h2d': 1}}}", &report);
    CU_ASSERT(fbw_strings_contain(
        &report.limits,
        "A floor of the policy was not checked on 3 GPUs, for lack of a figure: compute.bf16."));
    fbw_report_clear(&report);
    fbw_fleet_clear(&fleet);
}

const CU_TestInfo unit_cases[] = {
    CASE(only_the_hardwares_xids_count_and_only_once),
    CASE(a_new_card_ends_the_xids_before_it),
    CASE(counters_fire_at_their_edges),
    CASE(a_whole_board_needs_its_data_sheets_links),
    CASE(links_that_lead_to_no_module_are_not_missed),
    CASE(a_missing_bridge_is_critical_only_where_one_was),
    CASE(a_card_at_its_default_cap_excuses_nothing),
    CASE(an_action_fits_its_evidence),
    CASE(a_contract_holds_even_if_all_peers_break_it),
    CU_TEST_INFO_NULL,
};
