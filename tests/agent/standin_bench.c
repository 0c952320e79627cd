/* A stand-in for kernels/, so that the real side of the worker runs without a GPU.
 * STANDIN_CUDA is JSON: {"order": [UUID], "trouble": {"STEP UUID": TROUBLE}}. A step is "start",
 * "open", "load", "peers" or a test's name; the UUID, or for a pair both, may be left out. Trouble
 * is "hang", "limit", "wrong", "once" or a CUDA error code. Each step is added to the file
 * STANDIN_LOG. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/json.h"
#include "common/memory.h"
#include "kernels/tester.h"

struct fbw_tester {
    char *uuid;
};

struct fbw_peers {
    const char *uuids[16];
};

static json_t *setting(const char *key)
{
    json_t *all = json_loads(getenv("STANDIN_CUDA"), 0, NULL);
    json_t *value = json_incref(json_object_get(all, key));
    json_decref(all);
    return value;
}

/* 0 for success, -1 for failure, 1 for wrong data. */
static int attempt(const char *step, const char *whose, struct fbw_device_error *err)
{
    char *key = fbw_format("%s %s", step, whose);
    const char *path = getenv("STANDIN_LOG");
    char *before = NULL;
    if (!path || fbw_read_file(path, 1 << 20, &before, NULL, &err->error) < 0)
        abort();
    bool is_repeated = strstr(before, key);
    free(before);
    FILE *log = fbw_allocated(fopen(path, "ae"));
    fprintf(log, "%s\n", key);
    fclose(log);

    json_t *troubles = setting("trouble");
    const json_t *trouble = json_object_get(troubles, json_object_get(troubles, key) ? key : step);
    if (is_repeated && fbw_same_text(json_string_value(trouble), "once"))
        trouble = NULL;
    while (fbw_same_text(json_string_value(trouble), "hang"))
        pause();
    *err = (struct fbw_device_error){.error = {"stand-in trouble"},
                                     .cuda_code = (int)json_integer_value(trouble),
                                     .is_our_limit =
                                         fbw_same_text(json_string_value(trouble), "limit")};
    int outcome = fbw_same_text(json_string_value(trouble), "wrong") ? 1 : trouble ? -1 : 0;
    json_decref(troubles);
    free(key);
    return outcome;
}

static int measure(const char *step, const char *whose, enum fbw_test test,
                   struct fbw_result *result, struct fbw_device_error *err)
{
    int outcome = attempt(step, whose, err);
    *result = fbw_result_of_samples(test, (double[]){100}, 1);
    result->mismatches = outcome > 0;
    return outcome < 0 ? -1 : 0;
}

int fbw_device_list(struct fbw_strings *uuids, struct fbw_device_error *err)
{
    const char *mask = getenv("CUDA_VISIBLE_DEVICES");
    if (attempt("start", mask ? mask : "", err) < 0)
        return -1;
    if (mask && fbw_starts_with(mask, "GPU-")) {
        fbw_strings_split(uuids, mask, ",");
        return 0;
    }
    json_t *order = setting("order");
    for (size_t i = 0; i < json_array_size(order); i++)
        if (!mask || strtoul(mask, NULL, 10) == i)
            fbw_strings_add(uuids, json_string_value(json_array_get(order, i)));
    json_decref(order);
    return 0;
}

int fbw_tester_open(const struct fbw_tester_setup *setup, struct fbw_tester **tester,
                    struct fbw_device_error *err)
{
    if (attempt("open", setup->uuid, err) < 0)
        return -1;
    *tester = fbw_alloc(1, sizeof **tester);
    (*tester)->uuid = fbw_strdup(setup->uuid);
    return 0;
}

struct fbw_tester_info fbw_tester_info(const struct fbw_tester *tester)
{
    (void)tester;
    return (struct fbw_tester_info){.sm_count = 132, .memory_bus_bits = NAN, .numa_local = 1};
}

void fbw_tester_close(struct fbw_tester *tester)
{
    free(tester->uuid);
    free(tester);
}

int fbw_tester_prepare(struct fbw_tester *tester, enum fbw_test test, struct fbw_device_error *err)
{
    (void)test;
    return attempt("prepare", tester->uuid, err);
}

int fbw_tester_run(struct fbw_tester *tester, enum fbw_test test, struct fbw_result *result,
                   struct fbw_device_error *err)
{
    return measure(fbw_tests[test].name, tester->uuid, test, result, err);
}

/* The stand-in for NVML reads this variable. */
int fbw_tester_start_load(struct fbw_tester *tester, double duration_s,
                          struct fbw_device_error *err)
{
    (void)tester;
    (void)duration_s;
    (void)err;
    return setenv("STANDIN_LOADED", "1", 1);
}

int fbw_tester_finish_load(struct fbw_tester *tester, struct fbw_result *result,
                           struct fbw_device_error *err)
{
    unsetenv("STANDIN_LOADED");
    return measure("load", tester->uuid, FBW_SUSTAINED_BANDWIDTH, result, err);
}

int fbw_tester_run_node(enum fbw_test test, struct fbw_device_options options,
                        struct fbw_result *result, struct fbw_device_error *err)
{
    (void)options;
    return measure(fbw_tests[test].name, "", test, result, err);
}

struct fbw_peers *fbw_peers_create(size_t count)
{
    (void)count;
    return fbw_alloc(1, sizeof(struct fbw_peers));
}

int fbw_peers_open(struct fbw_peers *peers, size_t at, const struct fbw_tester_setup *setup,
                   struct fbw_device_error *err)
{
    peers->uuids[at] = setup->uuid;
    return attempt("peers", setup->uuid, err);
}

void fbw_peers_destroy(struct fbw_peers *peers)
{
    free(peers);
}

int fbw_peers_connect(struct fbw_peers *peers, size_t from, size_t to, bool *direct,
                      struct fbw_device_error *err)
{
    (void)to;
    *direct = true;
    return attempt("connect", peers->uuids[from], err);
}

int fbw_peers_run(struct fbw_peers *peers, size_t from, size_t to, enum fbw_test test,
                  struct fbw_result *result, struct fbw_device_error *err)
{
    char *pair = fbw_format("%s %s", peers->uuids[from], peers->uuids[to]);
    int status = measure(fbw_tests[test].name, pair, test, result, err);
    free(pair);
    return status;
}
