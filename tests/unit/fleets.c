#include "tests/unit/fleets.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "common/hostlist.h"
#include "common/memory.h"

static const struct {
    enum fbw_fact fact;
    double value;
} card_facts[] = {
    {FBW_FACT_MEMORY_TOTAL_MIB, 81920},
    {FBW_FACT_MEMORY_BUS_BITS, 5000},
    {FBW_FACT_MEMORY_CLOCK_MAX_MHZ, 1600},
    {FBW_FACT_MEMORY_CLOCK_MHZ, 1600},
    {FBW_FACT_SM_CLOCK_MAX_MHZ, 2000},
    {FBW_FACT_SM_CLOCK_MHZ, 2000},
    {FBW_FACT_THROTTLE_REASONS, 0},
    {FBW_FACT_PERSISTENCE_MODE, 1},
    {FBW_FACT_PCIE_GEN, 4},
    {FBW_FACT_PCIE_GEN_MAX, 4},
    {FBW_FACT_PCIE_PATH_GEN_MAX, 4},
    {FBW_FACT_PCIE_WIDTH, 16},
    {FBW_FACT_PCIE_WIDTH_MAX, 16},
    {FBW_FACT_PCIE_PATH_WIDTH_MAX, 16},
    {FBW_FACT_NUMA_LOCAL, 1},
    {FBW_FACT_NVLINKS_ACTIVE, 12},
    {FBW_FACT_ECC_ENABLED, 1},
    {FBW_FACT_ECC_DEFAULT, 1},
    {FBW_FACT_POWER_LIMIT_W, 400},
    {FBW_FACT_POWER_LIMIT_DEFAULT_W, 400},
};

static const struct {
    enum fbw_test test;
    double median;
} card_figures[] = {
    {FBW_MEMORY_READ, 1800},      {FBW_MEMORY_COPY, 1800},      {FBW_PATTERN_STRIDE_1, 1800},
    {FBW_PATTERN_STRIDE_2, 1800}, {FBW_PATTERN_GATHER, 1800},   {FBW_COMPUTE_FMA, 20000},
    {FBW_HOST_H2D, 25},           {FBW_HOST_D2H, 25},           {FBW_HOST_DUPLEX_H2D, 22},
    {FBW_LATENCY_MEMORY, 400},    {FBW_OVERLAP_EFFICIENCY, 95},
};

static void add_gpu(struct fbw_node *node, int index)
{
    struct fbw_gpu *gpu = fbw_node_add_gpu(node, index);
    gpu->uuid = fbw_format("GPU-%s-%d", node->host, index);
    gpu->pci_bus_id = fbw_format("00000000:%02X:00.0", 0x1a + index);
    gpu->model = fbw_strdup("Test card");
    SET_TEXT(gpu, PCI_DEVICE_ID, "20b2");
    SET_TEXT(gpu, VBIOS, "92.00.01");
    for (size_t i = 0; i < FBW_COUNT(card_facts); i++)
        fbw_set_fact(&gpu->facts, card_facts[i].fact, card_facts[i].value);
    for (size_t i = 0; i < FBW_COUNT(card_figures); i++)
        measure(&gpu->results, card_figures[i].test, card_figures[i].median);
}

void add_nodes(struct fbw_fleet *fleet, int nodes, int gpus)
{
    for (int n = 0; n < nodes; n++) {
        char host[32];
        snprintf(host, sizeof host, "n%zu", fleet->member_count);
        struct fbw_node *node = fbw_fleet_add(fleet, fbw_node_create(host))->node;
        node->measured_at = MEASURED_AT;
        SET_TEXT(node, PLATFORM, "server");
        SET_TEXT(node, DRIVER_VERSION, "580.1");
        for (int index = 0; index < gpus; index++)
            add_gpu(node, index);
    }
}

struct fbw_fleet healthy(int nodes, int gpus)
{
    struct fbw_fleet fleet = {.now = MEASURED_AT + HOUR_S};
    add_nodes(&fleet, nodes, gpus);
    return fleet;
}

struct fbw_node *node_at(const struct fbw_fleet *fleet, int node)
{
    return fleet->members[node].node;
}

struct fbw_gpu *gpu_at(const struct fbw_fleet *fleet, int node, int gpu)
{
    return &node_at(fleet, node)->gpus[gpu];
}

struct fbw_link *link_at(const struct fbw_fleet *fleet, int node, int from, int to)
{
    return fbw_node_link(node_at(fleet, node), from, to);
}

struct fbw_result *measure(struct fbw_results *results, enum fbw_test test, double median)
{
    struct fbw_result result = fbw_result_unknown(test);
    result.median = median;
    fbw_results_put(results, result);
    return &results->items[fbw_results_find(results, test) - results->items];
}

void scale(struct fbw_results *results, const char *glob, double factor)
{
    for (size_t i = 0; i < results->count; i++)
        if (fnmatch(glob, fbw_tests[results->items[i].test].name, 0) == 0)
            results->items[i].median *= factor;
}

void retrain(struct fbw_gpu *gpu, int gen, int width)
{
    double before = fbw_pcie_rate(fbw_fact(&gpu->facts, FBW_FACT_PCIE_GEN),
                                  fbw_fact(&gpu->facts, FBW_FACT_PCIE_WIDTH));
    scale(&gpu->results, "host.*", fbw_pcie_rate(gen, width) / before);
    SET(gpu, PCIE_GEN, gen);
    SET(gpu, PCIE_WIDTH, width);
}

void unload(struct fbw_gpu *gpu, enum fbw_status status)
{
    gpu->status = status;
    fbw_results_clear(&gpu->results);
    SET(gpu, PCIE_GEN, NAN);
    SET(gpu, PCIE_WIDTH, NAN);
    SET(gpu, SM_CLOCK_MHZ, NAN);
    SET(gpu, MEMORY_CLOCK_MHZ, NAN);
}

void connect_all(struct fbw_node *node, enum fbw_path path, double rate)
{
    for (int from = 0; from < (int)node->gpu_count; from++) {
        for (int to = 0; to < (int)node->gpu_count; to++) {
            if (from == to)
                continue;
            struct fbw_link *link = fbw_node_add_link(node, from, to);
            link->path = path;
            link->direct = 1;
            measure(&link->results, FBW_PEER_WRITE, rate);
            measure(&link->results, FBW_PEER_READ, rate);
        }
    }
}

void scale_pairs(struct fbw_node *node, int gpu, int other, double factor)
{
    for (size_t i = 0; i < node->link_count; i++) {
        struct fbw_link *link = &node->links[i];
        if ((link->from == gpu && (other < 0 || link->to == other)) ||
            (link->to == gpu && (other < 0 || link->from == other)))
            scale(&link->results, "*", factor);
    }
}

static void remember(struct fbw_past *past, struct fbw_subject subject,
                     const struct fbw_results *results, int runs)
{
    struct fbw_subject_past *its = FBW_APPEND(past->subjects, past->subject_count);
    its->subject = subject;
    FBW_EACH (result, results->items, results->count)
        *FBW_APPEND(its->levels, its->level_count) =
            (struct fbw_level){.test = result->test,
                               .runs = runs,
                               .earliest = (float)result->median,
                               .recent = (float)result->median};
}

void remember_levels(struct fbw_fleet *fleet, int runs)
{
    FBW_EACH (member, fleet->members, fleet->member_count) {
        const struct fbw_node *node = member->node;
        FBW_EACH (gpu, node->gpus, node->gpu_count)
            remember(&member->past, fbw_subject_of_gpu(node->host, gpu), &gpu->results, runs);
        FBW_EACH (link, node->links, node->link_count)
            if (link->from < link->to)
                remember(&member->past, fbw_subject_of_pair(node, link->from, link->to),
                         &link->results, runs);
    }
}

struct fbw_slot *remember_slot(struct fbw_fleet *fleet, int node, int gpu)
{
    const struct fbw_gpu *card = gpu_at(fleet, node, gpu);
    struct fbw_past *past = &fleet->members[node].past;
    struct fbw_slot *slot = FBW_APPEND(past->slots, past->slot_count);
    *slot = (struct fbw_slot){.pci_bus_id = fbw_strdup(card->pci_bus_id),
                              .uuid = fbw_strdup(card->uuid),
                              .seen_at = MEASURED_AT - DAY_S,
                              .nvlinks_most = fbw_fact(&card->facts, FBW_FACT_NVLINKS_ACTIVE)};
    return slot;
}

struct fbw_policy *policy_of(const char *text)
{
    char *json = fbw_strdup(text);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    struct fbw_policy *policy = NULL;
    struct fbw_error err = {""};
    fbw_policy_decode(json, strlen(json), &policy, &err);
    free(json);
    CHECK_TEXT(err.text, "");
    return policy;
}

void judge_under(const struct fbw_fleet *fleet, const char *policy, struct fbw_report *report)
{
    struct fbw_policy *decoded = policy_of(policy);
    fbw_judge(fleet, decoded, report);
    fbw_policy_destroy(decoded);
}

char *findings_text(const struct fbw_finding *findings, size_t count)
{
    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);
    for (size_t f = 0; f < count; f++) {
        const struct fbw_finding *finding = &findings[f];
        char *hosts = fbw_hostlist_fold(&finding->hosts),
             *ports = fbw_strings_join(&finding->ports, ",");
        fprintf(out, "%s%s%s%s", f ? "; " : "",
                finding->node   ? finding->node->host
                : finding->leaf ? finding->leaf
                                : hosts,
                *ports ? "/" : "", ports);
        free(ports);
        free(hosts);
        for (size_t i = 0; i < finding->gpu_count; i++)
            fprintf(out, "%c%d", i ? ',' : ':', finding->gpus[i]);
        fprintf(out, " %s %s%s", fbw_code_names[finding->code],
                fbw_severity_names[finding->severity], finding->waiver ? " waived" : "");
    }
    return fbw_string_end(&stream);
}

static void check_wording(const struct fbw_finding *findings, size_t count)
{
    FBW_EACH (finding, findings, count) {
        CU_ASSERT(*finding->summary && *finding->action && json_object_size(finding->evidence) > 0);
        CU_ASSERT(!strstr(finding->summary, "nan") && !strstr(finding->summary, "(null)"));
    }
}

void check_findings(const struct fbw_fleet *fleet, const char *policy, const char *expected,
                    const char *file, unsigned line)
{
    struct fbw_report report;
    judge_under(fleet, policy, &report);
    char *of_nodes = findings_text(report.findings, report.finding_count);
    char *of_none = findings_text(report.network.findings, report.network.finding_count);
    char *found = fbw_format("%s%s%s", of_nodes,
                             !*of_none   ? ""
                             : *of_nodes ? "; network: "
                                         : "network: ",
                             of_none);
    unit_check_text(found, expected, 0, file, line);
    free(found);
    free(of_none);
    free(of_nodes);
    check_wording(report.findings, report.finding_count);
    check_wording(report.network.findings, report.network.finding_count);
    fbw_report_clear(&report);
}

void check_ok(const struct fbw_fleet *fleet, const char *file, unsigned line)
{
    struct fbw_report report;
    judge_under(fleet, "{}", &report);
    if (report.verdict != FBW_OK)
        check_findings(fleet, "{}", "nothing above a note", file, line);
    fbw_report_clear(&report);
}

void check_words(const struct fbw_fleet *fleet, const char *policy, const char *words,
                 const char *file, unsigned line)
{
    struct fbw_report report;
    judge_under(fleet, policy, &report);
    const struct fbw_finding *first =
        report.finding_count ? report.findings : report.network.findings;
    char *text = first ? fbw_json_dump(fbw_finding_to_json(first)) : fbw_strdup("no finding");
    unit_check_text(text, words, 1, file, line);
    free(text);
    fbw_report_clear(&report);
}
