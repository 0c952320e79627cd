/* The policy file: one table of keys for each kind of object in it. */
#include "coordinator/judge/settings.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <zlib.h>

#include "common/clock.h"
#include "common/date.h"
#include "common/file.h"
#include "common/hostlist.h"
#include "common/memory.h"
#include "common/plan.h"
#include "coordinator/judge/form.h"

#define FIELD(type, name, reader)                                                                  \
    .key = #name, .read = (reader), .offset = offsetof(struct type, name)
#define READ_FORM(object, fields, into, err)                                                       \
    fbw_read_form(object, fields, FBW_COUNT(fields), into, err)

enum { HOSTS_IN_A_LIST_MAX = 2 * FBW_HOSTS_MAX, DAY_S = 86400 };

static FBW_READER(read_schema)
{
    const char *schema = NULL;
    (void)place;
    if (fbw_read_text(field, value, &schema, err) < 0)
        return -1;
    if (strcasecmp(schema, FBW_POLICY_SCHEMA) != 0)
        return fbw_fail(err, "this fleetbw reads \"%s\", not \"%.60s\"", FBW_POLICY_SCHEMA, schema);
    return 0;
}

static FBW_READER(read_age)
{
    if (!json_is_string(value))
        return fbw_fail(err, "it must be text with a unit, such as \"12h\" or \"7d\"");
    const char *text = NULL;
    return fbw_read_text(field, value, &text, err) < 0 ? -1 : fbw_parse_age(text, place, err);
}

/* A bare date lasts to the end of that day. */
static FBW_READER(read_expiry)
{
    const char *text = NULL;
    if (fbw_read_text(field, value, &text, err) < 0 || fbw_parse_written_time(text, place, err) < 0)
        return -1;
    if (!strchr(text, ':'))
        *(time_t *)place += DAY_S - 1;
    return 0;
}

static FBW_READER(read_hosts)
{
    struct fbw_host_selector *hosts = place;
    char *list;
    int status = fbw_read_texts(value, &list, err);
    if (status == 0)
        status = fbw_hostlist_expand(list, &hosts->names, err);
    hosts->map = fbw_host_map_create();
    for (size_t i = 0; i < hosts->names.count; i++)
        fbw_host_map_put(hosts->map, hosts->names.items[i], i);
    free(list);
    return status;
}

static FBW_READER(read_codes)
{
    struct fbw_code_selector *codes = place;
    char *list;
    if (fbw_read_texts(value, &list, err) < 0)
        return -1;
    struct fbw_strings words = {0};
    fbw_strings_split(&words, list, ",");
    int status = words.count ? 0 : fbw_fail(err, "it names no code");
    for (size_t i = 0; i < words.count && status == 0; i++) {
        int code = 0;
        status = fbw_find_word("code", words.items[i], fbw_code_names, FBW_CODE_COUNT, &code, err);
        codes->names_any = codes->has[code] = true;
    }
    fbw_strings_clear(&words);
    free(list);
    return status;
}

static FBW_READER(read_globs)
{
    if (json_is_number(value))
        return fbw_fail(err, "here it names ports; a count of ports belongs under \"expect\"");
    char *list;
    if (fbw_read_texts(value, &list, err) < 0)
        return -1;
    int status = fbw_add_port_globs(place, list, err);
    free(list);
    return status;
}

static int add_leaf(struct fbw_site_topology *topology, const char *name, json_t *value,
                    struct fbw_error *err)
{
    struct fbw_strings hosts = {0};
    char *list;
    int status = fbw_read_texts(value, &list, err);
    if (status == 0)
        status = fbw_hostlist_expand(list, &hosts, err);
    if (status == 0 && topology->hosts.count + hosts.count > FBW_HOSTS_MAX)
        status = fbw_fail(err, "the leaves have more than %d hosts in all", FBW_HOSTS_MAX);
    for (size_t i = 0; i < hosts.count && status == 0; i++) {
        long leaf = fbw_host_map_find(topology->leaf_of_host, hosts.items[i]);
        if (leaf >= 0 && (size_t)leaf < topology->leaves.count)
            status = fbw_fail(err, "%s is under %.60s too; name only the leaf switches",
                              hosts.items[i], topology->leaves.items[leaf]);
        fbw_host_map_put(topology->leaf_of_host, hosts.items[i], topology->leaves.count);
    }
    fbw_strings_add(&topology->leaves, name);
    fbw_strings_extend(&topology->hosts, &hosts);
    fbw_strings_clear(&hosts);
    free(list);
    return status;
}

static FBW_READER(read_topology)
{
    struct fbw_site_topology *topology = place;
    if (!json_is_object(value))
        return fbw_fail(err,
                        "it must give each leaf switch's hosts, as in {\"leaf1\": \"n[1-16]\"}");
    topology->leaf_of_host = fbw_host_map_create();
    const char *name;
    json_t *hosts;
    json_object_foreach (value, name, hosts) {
        if (json_is_null(hosts) || strcasecmp(name, "comment") == 0)
            continue;
        if (!fbw_host_is_safe(name))
            return fbw_fail(
                err, "\"%.60s\" is no switch's name, which has only letters, digits and \"._-\"",
                name);
        if (add_leaf(topology, name, hosts, err) < 0)
            return fbw_fail_in(err, "%.60s", name);
    }
    return 0;
}

static FBW_READER(read_device_id)
{
    if (fbw_read_text(field, value, place, err) < 0)
        return -1;
    const char *id = *(const char **)place;
    if (!fbw_is_device_id(id))
        return fbw_fail(err, "'%.60s' is not four hexadecimal digits, such as 2330", id);
    return 0;
}

static const struct fbw_field threshold_fields[] = {
#define THRESHOLD(key, value, from, to, ...)                                                       \
    {FIELD(fbw_thresholds, key, fbw_read_number), .least = (from), .most = (to)},
#include "coordinator/judge/thresholds.def"
#undef THRESHOLD
};

static FBW_READER(read_thresholds)
{
    return READ_FORM(value, threshold_fields, place, err);
}

static FBW_READER(read_severity)
{
    const char *text = NULL;
    int severity = 0;
    if (fbw_read_text(field, value, &text, err) < 0 ||
        fbw_choose("it", text, fbw_severity_names, FBW_VERDICT_COUNT, &severity, err) < 0)
        return -1;
    *(struct fbw_override *)place = (struct fbw_override){true, severity};
    return 0;
}

static FBW_READER(read_severities)
{
    struct fbw_field fields[FBW_CODE_COUNT];
    for (size_t code = 0; code < FBW_CODE_COUNT; code++)
        fields[code] = (struct fbw_field){.key = fbw_code_names[code],
                                          .read = read_severity,
                                          .offset = code * sizeof(struct fbw_override)};
    return READ_FORM(value, fields, place, err);
}

struct figure {
    double median, buffer_mib, revision;
};

/* A number, or an object that also says how it was measured. */
static FBW_READER(read_figure)
{
    static const struct fbw_field fields[] = {
        {FIELD(figure, median, fbw_read_number), .least = FBW_REFERENCE_LEAST, .most = 1e9,
         .required = true},
        {FIELD(figure, buffer_mib, fbw_read_whole), .least = 1, .most = INT_MAX},
        {FIELD(figure, revision, fbw_read_whole), .least = 1, .most = INT_MAX},
    };
    struct figure figure = {0};
    if (json_is_object(value) ? READ_FORM(value, fields, &figure, err) < 0
                              : fbw_read_number(&fields[0], value, &figure.median, err) < 0)
        return -1;
    struct fbw_result result = fbw_result_unknown(fbw_test_named(field->key));
    result.median = figure.median;
    result.buffer_mib = (int)figure.buffer_mib;
    struct fbw_result_detail detail = fbw_detail_of(&result);
    detail.revision = (int)figure.revision;
    fbw_result_set_detail(&result, detail);
    fbw_results_put(place, result);
    return 0;
}

static FBW_READER(read_figures)
{
    struct fbw_field fields[FBW_TEST_COUNT];
    size_t count = 0;
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        if (fbw_test_takes_reference(test))
            fields[count++] = (struct fbw_field){.key = fbw_tests[test].name, .read = read_figure};
    return fbw_read_form(value, fields, count, place, err);
}

/* Datasheets give arithmetic in TFLOP/s, and such a number would be a floor that no card fails. */
static bool looks_like_teraflops(enum fbw_test test, double floor)
{
    bool is_vector = test == FBW_COMPUTE_FMA || test == FBW_COMPUTE_FP64;
    return fbw_same_text(fbw_tests[test].unit, "GFLOP/s") && test != FBW_MAP_TENSOR && floor > 0 &&
           floor < (is_vector ? 100 : 5000);
}

static FBW_READER(read_floor)
{
    struct fbw_result stated = fbw_result_unknown(fbw_test_named(field->key));
    if (fbw_read_number(field, value, &stated.median, err) < 0)
        return -1;
    if (looks_like_teraflops(stated.test, stated.median))
        return fbw_fail(err, "its unit is GFLOP/s, so for %g TFLOP/s write %.0f", stated.median,
                        1000 * stated.median);
    fbw_results_put(place, stated);
    return 0;
}

static FBW_READER(read_floors)
{
    struct fbw_field fields[FBW_TEST_COUNT];
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        fields[test] = (struct fbw_field){.key = fbw_tests[test].name,
                                          .read = read_floor,
                                          .most = 1e9,
                                          .unit = fbw_tests[test].unit};
    return READ_FORM(value, fields, place, err);
}

static const struct fbw_field expectation_fields[] = {
    {FIELD(fbw_expectation, hosts, read_hosts)},
    {FIELD(fbw_expectation, platform, fbw_read_text)},
    {FIELD(fbw_expectation, pci_device_id, read_device_id), .digits_are_text = true},
    {FIELD(fbw_expectation, gpus, fbw_read_whole), .most = FBW_GPUS_MAX},
    {FIELD(fbw_expectation, nvlinks, fbw_read_whole), .most = 1000},
    {FIELD(fbw_expectation, driver_version, fbw_read_text)},
    {FIELD(fbw_expectation, power_limit_w, fbw_read_number), .least = 1, .most = 100000},
    {FIELD(fbw_expectation, model, fbw_read_text)},
    {FIELD(fbw_expectation, vbios, fbw_read_text)},
    {FIELD(fbw_expectation, pcie_gen, fbw_read_whole), .least = 1, .most = 9},
    {FIELD(fbw_expectation, pcie_width, fbw_read_whole), .least = 1, .most = 32},
    {FIELD(fbw_expectation, ports, fbw_read_whole), .most = FBW_PORTS_MAX},
    {FIELD(fbw_expectation, port_rate_gbit_per_s, fbw_read_number), .most = 100000},
    {FIELD(fbw_expectation, port_mtu, fbw_read_whole), .least = 68, .most = 65536},
    {FIELD(fbw_expectation, floors, read_floors)},
    {.key = "comment"},
};

/* Each adder returns how many hosts its entry names, or -1. */
static long add_expectation(json_t *object, struct fbw_policy *policy, struct fbw_error *err)
{
    struct fbw_expectation *entry = FBW_APPEND(policy->expectations, policy->expectation_count);
    *entry = fbw_no_expectation();
    if (READ_FORM(object, expectation_fields, entry, err) < 0)
        return -1;
    policy->has_floors |= entry->floors.count > 0;
    return (long)entry->hosts.names.count;
}

static long add_reference(json_t *object, struct fbw_policy *policy, struct fbw_error *err)
{
    static const struct fbw_field fields[] = {
        {FIELD(fbw_reference, pci_device_id, read_device_id), .required = true,
         .digits_are_text = true},
        {FIELD(fbw_reference, memory_total_mib, fbw_read_number), .most = 1e9},
        {FIELD(fbw_reference, memory_clock_max_mhz, fbw_read_number), .most = 1e9},
        {FIELD(fbw_reference, ecc_enabled, fbw_read_flag)},
        {FIELD(fbw_reference, simulated, fbw_read_flag)},
        {FIELD(fbw_reference, results, read_figures), .required = true},
        {.key = "comment"},
    };
    struct fbw_reference *entry = FBW_APPEND(policy->references, policy->reference_count);
    entry->memory_total_mib = entry->memory_clock_max_mhz = entry->ecc_enabled = NAN;
    return READ_FORM(object, fields, entry, err);
}

static long add_waiver(json_t *object, struct fbw_policy *policy, struct fbw_error *err)
{
    static const struct fbw_field fields[] = {
        {FIELD(fbw_waiver, hosts, read_hosts)},
        {FIELD(fbw_waiver, uuid, fbw_read_text)},
        {FIELD(fbw_waiver, port, fbw_read_text)},
        {.key = "switch",
         .read = fbw_read_text,
         .offset = offsetof(struct fbw_waiver, leaf),
         .digits_are_text = true},
        {FIELD(fbw_waiver, code, read_codes)},
        {FIELD(fbw_waiver, reason, fbw_read_text), .required = true, .digits_are_text = true},
        {FIELD(fbw_waiver, expires, read_expiry), .required = true, .digits_are_text = true},
        {.key = "comment"},
    };
    struct fbw_waiver *entry = FBW_APPEND(policy->waivers, policy->waiver_count);
    if (READ_FORM(object, fields, entry, err) < 0)
        return -1;
    if (!entry->hosts.map && !entry->uuid && !entry->port && !entry->leaf && !entry->code.names_any)
        return fbw_fail(err, "it would waive everything; give \"hosts\", \"uuid\", \"port\", "
                             "\"switch\" or \"code\"");
    return (long)entry->hosts.names.count;
}

/* A lone entry needs no brackets. */
static int add_each(json_t *list, long (*add)(json_t *, struct fbw_policy *, struct fbw_error *),
                    struct fbw_policy *policy, struct fbw_error *err)
{
    if (json_is_object(list))
        return add(list, policy, err) < 0 ? -1 : 0;
    if (!json_is_array(list))
        return fbw_fail(err, "it must be a list of objects");
    long all_hosts = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        long hosts = add(json_array_get(list, i), policy, err);
        if (hosts < 0)
            return fbw_fail_in(err, "[%zu]", i);
        all_hosts += hosts;
        if (all_hosts > HOSTS_IN_A_LIST_MAX)
            return fbw_fail(err, "its entries name more than %d hosts in all", HOSTS_IN_A_LIST_MAX);
    }
    return 0;
}

static FBW_READER(read_expectations)
{
    return add_each(value, add_expectation, place, err);
}

static FBW_READER(read_references)
{
    return add_each(value, add_reference, place, err);
}

static FBW_READER(read_waivers)
{
    return add_each(value, add_waiver, place, err);
}

static const struct fbw_field policy_fields[] = {
    {.key = "schema", .read = read_schema},
    {FIELD(fbw_policy, thresholds, read_thresholds)},
    {FIELD(fbw_policy, severities, read_severities)},
    {.key = "max_age", .read = read_age, .offset = offsetof(struct fbw_policy, max_age_s)},
    {.key = "expect", .read = read_expectations},
    {.key = "references", .read = read_references},
    {.key = "waivers", .read = read_waivers},
    {FIELD(fbw_policy, ports, read_globs)},
    {FIELD(fbw_policy, topology, read_topology)},
    {FIELD(fbw_policy, drain_for_ports, fbw_read_flag)},
    {.key = "comment"},
    {.key = "$schema"},
};

static bool has_key(const struct fbw_field *fields, size_t count, const char *key)
{
    FBW_EACH (field, fields, count)
        if (strcasecmp(field->key, key) == 0)
            return true;
    return false;
}

/* A first policy is often written flat, as {"gpus": 8}. */
static int refuse_misplaced_keys(json_t *document, struct fbw_error *err)
{
    const char *key;
    json_t *value;
    json_object_foreach (document, key, value) {
        const char *home =
            has_key(policy_fields, FBW_COUNT(policy_fields), key)             ? NULL
            : has_key(expectation_fields, FBW_COUNT(expectation_fields), key) ? "expect"
            : has_key(threshold_fields, FBW_COUNT(threshold_fields), key)     ? "thresholds"
                                                                              : NULL;
        if (home)
            return fbw_fail(err, "\"%s\" belongs under \"%s\", as in {\"%s\": {\"%s\": ...}}", key,
                            home, home, key);
    }
    return 0;
}

int fbw_policy_decode(const char *bytes, size_t size, struct fbw_policy **policy,
                      struct fbw_error *err)
{
    *policy = fbw_copy(fbw_policy_or_defaults(NULL), 1, sizeof **policy);
    if (fbw_parse_form(bytes, size, &(*policy)->document, err) == 0 &&
        refuse_misplaced_keys((*policy)->document, err) == 0 &&
        READ_FORM((*policy)->document, policy_fields, *policy, err) == 0)
        return 0;
    fbw_policy_destroy(*policy);
    *policy = NULL;
    return -1;
}

int fbw_policy_load(const char *path, struct fbw_policy **policy, struct fbw_error *err)
{
    if (!path)
        return fbw_policy_decode("{}", 2, policy, err);
    char *bytes;
    size_t size;
    *policy = NULL;
    if (fbw_read_file(path, FBW_POLICY_BYTES_MAX, &bytes, &size, err) < 0)
        return fbw_fail_in(err, "policy");
    int status = fbw_policy_decode(bytes, size, policy, err);
    if (status == 0) {
        (*policy)->path = fbw_strdup(path);
        (*policy)->checksum = (unsigned)crc32_z(0, (unsigned char *)bytes, size);
    }
    free(bytes);
    return status < 0 ? fbw_fail_in(err, "policy %s", path) : 0;
}
