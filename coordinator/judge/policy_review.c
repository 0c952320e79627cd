#include "coordinator/judge/policy_review.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/hostlist.h"
#include "common/memory.h"
#include "coordinator/judge/form.h"
#include "coordinator/judge/judge.h"
#include "coordinator/judge/settings.h"

struct review {
    const struct fbw_report *fleet;
    const char **hosts; /* The fleet's. */
    struct fbw_host_map *host_map;
    char place[40];
    struct fbw_strings *warnings;
};

/* `gpu` is NULL for the node itself. */
typedef bool entry_test(const void *entry, const struct fbw_node *node, const struct fbw_gpu *gpu);

static bool expectation_fits(const void *entry, const struct fbw_node *node,
                             const struct fbw_gpu *gpu)
{
    return fbw_expectation_fits(entry, node,
                                gpu ? fbw_fact_text(&gpu->facts, FBW_FACT_PCI_DEVICE_ID) : NULL);
}

/* An expectation, and one of its globs. */
struct expected_text {
    const struct fbw_expectation *entry;
    const char *glob;
    enum fbw_fact fact; /* FBW_FACT_COUNT for the model's name. */
    const char *words, *example;
};

static bool has_expected_text(const void *entry, const struct fbw_node *node,
                              const struct fbw_gpu *gpu)
{
    const struct expected_text *expected = entry;
    const char *text =
        expected->fact == FBW_FACT_DRIVER_VERSION ? fbw_fact_text(&node->facts, expected->fact)
        : !gpu                                    ? NULL
        : expected->fact == FBW_FACT_COUNT        ? gpu->model
                                                  : fbw_fact_text(&gpu->facts, expected->fact);
    return text && expectation_fits(expected->entry, node, gpu) &&
           fbw_glob_fits(expected->glob, text);
}

static bool reference_fits(const void *entry, const struct fbw_node *node,
                           const struct fbw_gpu *gpu)
{
    return gpu && fbw_reference_fits(entry, node, &gpu->facts);
}

static bool waiver_fits(const void *entry, const struct fbw_node *node, const struct fbw_gpu *gpu)
{
    return fbw_waiver_fits(entry,
                           (struct fbw_waivable){node->host, .uuid = gpu ? gpu->uuid : NULL});
}

/* A port that has gone missing is in no record, so its rail's name will do. */
static bool has_waived_port(const void *entry, const struct fbw_node *node,
                            const struct fbw_gpu *gpu)
{
    FBW_EACH (port, node->ports, gpu ? 0 : node->port_count)
        if (fbw_waiver_fits(entry, (struct fbw_waivable){.port = port->name, .leaf = port->leaf}))
            return true;
    return false;
}

/* As the agent chooses ports: by a port's name, its device's or its interface's. */
static bool has_chosen_port(const void *glob, const struct fbw_node *node,
                            const struct fbw_gpu *gpu)
{
    bool found = false;
    FBW_EACH (port, node->ports, gpu ? 0 : node->port_count) {
        const char *interface = fbw_fact_text(&port->facts, FBW_FACT_INTERFACE);
        found |=
            fbw_port_name_fits(glob, port->name) || (interface && fnmatch(glob, interface, 0) == 0);
    }
    return found;
}

static bool holds_anywhere(const struct review *review, entry_test *test, const void *entry)
{
    FBW_EACH (judged, review->fleet->nodes, review->fleet->node_count) {
        const struct fbw_node *node = judged->member->node;
        if (test(entry, node, NULL))
            return true;
        FBW_EACH (gpu, node->gpus, node->gpu_count)
            if (test(entry, node, gpu))
                return true;
    }
    return false;
}

/* Takes the text. */
static void warn(const struct review *review, char *text)
{
    fbw_blank_controls(text);
    fbw_strings_take(review->warnings, fbw_format("%s: %s", review->place, text));
    free(text);
}

static void review_hosts(const struct review *review, const struct fbw_strings *hosts)
{
    struct fbw_strings absent = {0};
    for (size_t i = 0; i < hosts->count; i++)
        if (fbw_host_map_find(review->host_map, hosts->items[i]) == FBW_NO_HOST)
            fbw_strings_add(&absent, hosts->items[i]);
    char *list = fbw_hostlist_fold(&absent);
    const char *near =
        absent.count == 1 ? fbw_near_name(list, review->hosts, review->fleet->node_count) : NULL;
    if (absent.count)
        warn(review, fbw_format("the store has no host %.200s%s%s", list,
                                near ? "; the nearest is " : "", near ? near : ""));
    free(list);
    fbw_strings_clear(&absent);
}

static void review_globs(const struct review *review, const struct fbw_expectation *entry)
{
    const struct expected_text texts[] = {
        {entry, entry->driver_version, FBW_FACT_DRIVER_VERSION, "nodes has the driver", "580.*"},
        {entry, entry->model, FBW_FACT_COUNT, "GPUs has the model", "*H100*"},
        {entry, entry->vbios, FBW_FACT_VBIOS, "GPUs has the VBIOS", "96.00.*"},
    };
    FBW_EACH (text, texts, FBW_COUNT(texts))
        if (text->glob && !holds_anywhere(review, has_expected_text, text))
            warn(review,
                 fbw_format("none of its %s \"%.60s\"; a part of one takes a star, as in \"%s\"",
                            text->words, text->glob, text->example));
}

static void review_expectation(const struct review *review, const struct fbw_expectation *entry)
{
    const struct fbw_expectation platform = {.platform = entry->platform};
    const struct fbw_expectation model = {.pci_device_id = entry->pci_device_id};
    size_t before = review->warnings->count;
    review_hosts(review, &entry->hosts.names);
    if (!holds_anywhere(review, expectation_fits, &platform))
        warn(review, fbw_format("no node has the platform \"%.100s\"", entry->platform));
    if (!holds_anywhere(review, expectation_fits, &model))
        warn(review, fbw_format("no GPU has the pci_device_id %s", entry->pci_device_id));
    if (review->warnings->count > before)
        return;
    if (!holds_anywhere(review, expectation_fits, entry))
        warn(review, fbw_strdup("no node fits all of its selectors at once"));
    else
        review_globs(review, entry);
}

static void review_waiver(const struct review *review, const struct fbw_waiver *waiver, time_t now)
{
    if (waiver->expires < now) {
        warn(review, fbw_format("it expired on %.10s; remove it, or give it a later date",
                                fbw_format_time(waiver->expires).text));
    } else if (review->fleet) {
        review_hosts(review, &waiver->hosts.names);
        if (waiver->port &&
            !holds_anywhere(review, has_waived_port, &(struct fbw_waiver){.port = waiver->port}))
            warn(review, fbw_format("no node has the port %.60s", waiver->port));
        if (waiver->leaf &&
            !holds_anywhere(review, has_waived_port, &(struct fbw_waiver){.leaf = waiver->leaf}))
            warn(review, fbw_format("no port was measured on the switch %.60s", waiver->leaf));
        if (waiver->uuid && !holds_anywhere(review, waiver_fits, waiver))
            warn(review, fbw_format("no GPU%s has the UUID %.60s",
                                    waiver->hosts.map ? " of its hosts" : "", waiver->uuid));
    }
}

static void review_threshold(const struct review *review, const char *key, double value,
                             double usual)
{
    if (strstr(key, "_percent") && value > 0 && value < 1 && usual >= 1)
        warn(review, fbw_format("%s is %g%%, and %g%% by default; for %g%%, write %g", key, value,
                                usual, 100 * value, 100 * value));
}

/* A floor in the wrong unit is one that no card fails. */
static void review_floors(const struct review *review, const struct fbw_results *floors)
{
    FBW_EACH (floor, floors->items, floors->count) {
        const struct fbw_test_info *test = &fbw_tests[floor->test];
        bool is_percent = fbw_same_text(test->unit, "%");
        bool is_memory =
            test->family == FBW_FAMILY_MEMORY || floor->test == FBW_SUSTAINED_BANDWIDTH;
        double meant = floor->median * (is_percent ? 100 : 1000);
        if (floor->median > 0 && (is_percent ? meant <= 100 : is_memory && floor->median < 20))
            warn(review, fbw_format("the floor of %s is %g %s; for %g %s, write %g", test->name,
                                    floor->median, test->unit, is_percent ? meant : floor->median,
                                    is_percent ? "%" : "TB/s", meant));
    }
}

static const struct review *at(struct review *review, const char *list, size_t index)
{
    snprintf(review->place, sizeof review->place, "%s[%zu]", list, index);
    return review;
}

void fbw_policy_review(const struct fbw_policy *policy, const struct fbw_report *fleet, time_t now,
                       struct fbw_strings *warnings)
{
    size_t host_count = fleet ? fleet->node_count : 0;
    struct review review = {.fleet = host_count ? fleet : NULL,
                            .hosts = fbw_alloc(host_count, sizeof(char *)),
                            .host_map = fbw_host_map_create(),
                            .place = "thresholds",
                            .warnings = warnings};
    for (size_t i = 0; i < host_count; i++) {
        review.hosts[i] = fleet->nodes[i].member->node->host;
        fbw_host_map_put(review.host_map, review.hosts[i], i);
    }
    const struct fbw_thresholds *usual = &fbw_policy_or_defaults(NULL)->thresholds;
#define THRESHOLD(key, ...) review_threshold(&review, #key, policy->thresholds.key, usual->key);
#include "coordinator/judge/thresholds.def"
#undef THRESHOLD
    snprintf(review.place, sizeof review.place, "max_age");
    if (policy->max_age_s < 3600)
        warn(&review, fbw_format("it is only %s; m stands for minutes, so write a month as 30d",
                                 fbw_format_age(policy->max_age_s).text));
    for (size_t i = 0; i < policy->expectation_count; i++)
        review_floors(at(&review, "expect", i), &policy->expectations[i].floors);
    snprintf(review.place, sizeof review.place, "topology");
    if (review.fleet)
        review_hosts(&review, &policy->topology.hosts);
    snprintf(review.place, sizeof review.place, "ports");
    for (size_t i = 0; review.fleet && i < policy->ports.count; i++)
        if (!holds_anywhere(&review, has_chosen_port, policy->ports.items[i]))
            warn(&review,
                 fbw_format("no port in the store matches \"%.60s\"", policy->ports.items[i]));
    for (size_t i = 0; review.fleet && i < policy->expectation_count; i++)
        review_expectation(at(&review, "expect", i), &policy->expectations[i]);
    for (size_t i = 0; review.fleet && i < policy->reference_count; i++)
        if (!holds_anywhere(&review, reference_fits, &policy->references[i]))
            warn(at(&review, "references", i), fbw_strdup("no GPU fits all of its selectors"));
    for (size_t i = 0; i < policy->waiver_count; i++)
        review_waiver(at(&review, "waivers", i), &policy->waivers[i], now);
    fbw_host_map_destroy(review.host_map);
    free(review.hosts);
}

size_t fbw_count_waived(const struct fbw_report *report)
{
    size_t count = 0;
    FBW_EACH (finding, report->findings, report->finding_count)
        count += finding->waiver != NULL;
    FBW_EACH (finding, report->network.findings, report->network.finding_count)
        count += finding->waiver != NULL;
    return count;
}

size_t fbw_count_covered(const struct fbw_fleet *fleet, const struct fbw_policy *policy,
                         const struct fbw_policy *other)
{
    struct fbw_policy borrowed = policy ? *policy : *other;
    borrowed.waivers = other->waivers;
    borrowed.waiver_count = other->waiver_count;
    struct fbw_report report = {0};
    fbw_judge(fleet, &borrowed, &report);
    size_t count = fbw_count_waived(&report);
    fbw_report_clear(&report);
    return count;
}
