/* Runs every test on a real GPU at small sizes: once as it is, where verification must pass, and
 * once with a bit flipped, where it must not. The pairs have one card at both ends, and then two
 * cards if there are two, both directly and staged through the host. It is small enough to run
 * under compute-sanitizer.
 *
 * Usage: verify [clean|spoiled]. Exits with 77 where there is no GPU. */
#include <stdlib.h>

#include "kernels/measure.h"

enum { SKIPPED = 77 };

static bool is_whole(const struct fbw_result *result)
{
    bool is_pattern = fbw_starts_with(fbw_tests[result->test].name, "pattern.");
    bool is_curve = fbw_tests[result->test].axis && result->test != FBW_SUSTAINED_BANDWIDTH;
    return result->min > 0 && result->min <= result->median && result->median <= result->max &&
           isfinite(result->max) && result->samples > 0 && result->buffer_mib > 0 &&
           result->revision == fbw_tests[result->test].revision &&
           is_pattern == (result->predicted_percent > 0) && is_curve == (result->axis != NULL);
}

/* Returns 1 for a failure, and clears the result. */
static int judge(int status, struct fbw_result *result, bool injects_flips,
                 const struct fbw_device_error *err)
{
    const char *fault = NULL;
    if (status < 0)
        fault = err->error.text;
    else if (!is_whole(result))
        fault = "the result is incomplete";
    else if (injects_flips ? !(result->mismatches > 0) : result->mismatches != 0)
        fault = injects_flips ? "a flipped bit went unnoticed" : "the output is wrong";
    if (fault)
        printf("FAIL %s: %s\n", fbw_tests[result->test].name, fault);
    fbw_result_clear(result);
    return fault != NULL;
}

static int refused(const struct fbw_device_error *err)
{
    printf("FAIL %s\n", err->error.text);
    return 1;
}

static int check_one_gpu(const char *uuid, struct fbw_device_options options)
{
    struct fbw_tester_setup setup = {
        .uuid = uuid, .numa_node = 0, .suite = FBW_QUICK, .options = options};
    struct fbw_tester *tester;
    struct fbw_device_error err;
    struct fbw_result result = fbw_result_unknown(FBW_SUSTAINED_BANDWIDTH);
    if (fbw_tester_open(&setup, &tester, &err) < 0)
        return refused(&err);
    int status = fbw_tester_start_load(tester, 0.02, &err);
    if (status == 0)
        status = fbw_tester_finish_load(tester, &result, &err);
    int failures = judge(status, &result, options.injects_flips, &err);
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++) {
        if (fbw_tests[test].phase > FBW_PHASE_NODE)
            continue;
        status = fbw_tests[test].phase == FBW_PHASE_NODE
                     ? fbw_tester_run_node(test, options, &result, &err)
                     : fbw_tester_run(tester, test, &result, &err);
        if (status == 0 && test == FBW_HOST_H2D_REMOTE && isnan(result.median))
            printf("skip %s: there is no other NUMA node\n", fbw_tests[test].name);
        else
            failures += judge(status, &result, options.injects_flips, &err);
    }
    fbw_tester_close(tester);
    return failures;
}

static int check_pair(struct fbw_peers *peers, size_t from, size_t to, bool injects_flips)
{
    int failures = 0;
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++) {
        if (fbw_tests[test].phase != FBW_PHASE_PEER)
            continue;
        struct fbw_device_error err;
        struct fbw_result result;
        bool direct = false;
        if (fbw_peers_connect(peers, from, to, &direct, &err) < 0)
            return refused(&err);
        int status = fbw_peers_run(peers, from, to, test, &result, &err);
        if (status == 0 && !direct && isnan(result.median))
            printf("skip %s: there is no peer access\n", fbw_tests[test].name);
        else
            failures += judge(status, &result, injects_flips, &err);
    }
    return failures;
}

static int check_ends(const char *first, const char *second, struct fbw_device_options options)
{
    struct fbw_tester_setup setups[] = {{.uuid = first, .options = options},
                                        {.uuid = second, .options = options}};
    struct fbw_peers *peers = fbw_peers_create(2);
    struct fbw_device_error err;
    int failures;
    if (fbw_peers_open(peers, 0, &setups[0], &err) < 0 ||
        fbw_peers_open(peers, 1, &setups[1], &err) < 0)
        failures = refused(&err);
    else
        failures = check_pair(peers, 0, 1, options.injects_flips) +
                   check_pair(peers, 1, 0, options.injects_flips);
    fbw_peers_destroy(peers);
    return failures;
}

/* The GPU both computes and checks the arithmetic, so here the host has a say. */
static int check_arithmetic_on_host(const char *uuid)
{
    enum { WORDS = 1024 };
    struct fbw_device device = {0};
    struct fbw_device_error err;
    uint32_t words[WORDS] = {0};
    int wrong = 0;
    int status = fbw_device_open(
        &device, uuid, (struct fbw_device_options){.buffer_bytes = FBW_BUFFER_BYTES_MIN}, &err);
    if (status == 0) {
        struct fbw_image input = fbw_fresh_image(&device, FBW_FORM_FLOATS);
        struct fbw_work work = fbw_fma_work(&device, device.buffers[1], device.buffers[0]);
        fbw_fill(&device, device.buffers[0], work.bytes, input);
        fbw_time(&device, &work, 1);
        cudaMemcpy(words, work.to, sizeof words, cudaMemcpyDeviceToHost);
        status = fbw_device_check(&device, "arithmetic", &err);
        for (uint32_t i = 0; i < WORDS; i++)
            wrong += words[i] != fbw_image_word(fbw_fma_image(&work, input), i);
    }
    fbw_device_close(&device);
    if (status == 0 && wrong)
        status = fbw_fail(&err.error, "%d results differ from the host's arithmetic", wrong);
    return status < 0 ? refused(&err) : 0;
}

static int check_all(const struct fbw_strings *uuids, bool injects_flips)
{
    struct fbw_device_options options = {.buffer_bytes = FBW_BUFFER_BYTES_MIN,
                                         .injects_flips = injects_flips};
    int failures = check_one_gpu(uuids->items[0], options);
    for (size_t other = 0; other < fbw_smaller(uuids->count, 2); other++) {
        struct fbw_device_options staged = options;
        staged.shuns_peer_access = true;
        failures += check_ends(uuids->items[0], uuids->items[other], options);
        failures += check_ends(uuids->items[0], uuids->items[other], staged);
    }
    printf("%s: %d failures\n", injects_flips ? "spoiled" : "clean", failures);
    return failures;
}

int main(int argc, char **argv)
{
    struct fbw_strings uuids = {0};
    struct fbw_device_error err = {.error.text = "CUDA shows no GPU"};
    if (fbw_device_list(&uuids, &err) < 0 || uuids.count == 0) {
        printf("skipped: %s\n", err.error.text);
        fbw_strings_clear(&uuids);
        return SKIPPED;
    }
    const char *only = argc > 1 ? argv[1] : NULL;
    int failures = check_arithmetic_on_host(uuids.items[0]);
    if (!fbw_same_text(only, "spoiled"))
        failures += check_all(&uuids, false);
    if (!fbw_same_text(only, "clean"))
        failures += check_all(&uuids, true);
    fbw_strings_clear(&uuids);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
