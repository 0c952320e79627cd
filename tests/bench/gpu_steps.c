/* Runs tests on the first GPU in one process, for the benchmark and for profilers. It prints a line
 * for each step: name, phase, wall seconds, median, least, most, mismatches, predicted, values.
 *
 * Usage: gpu_steps [GLOB]... Pairs have the one card at both ends. */
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "kernels/tester.h"

static const char *const phase_names[FBW_PHASE_COUNT] = {"device", "host",      "together",
                                                         "node",   "sustained", "peer"};

static bool is_chosen(enum fbw_test test, enum fbw_phase phase, char **globs)
{
    bool matches = !*globs;
    for (; *globs; globs++)
        matches |= fnmatch(*globs, fbw_tests[test].name, 0) == 0;
    return matches && fbw_tests[test].phase == phase;
}

static void print_step(const char *name, const char *phase, double *start_s)
{
    double now_s = fbw_now_s();
    printf("%s %s %.4f", name, phase, now_s - *start_s);
    *start_s = now_s;
}

static void print_setup(const char *name, double *start_s)
{
    print_step(name, "setup", start_s);
    putchar('\n');
}

static void print_result(struct fbw_result *result, double *start_s)
{
    const struct fbw_test_info *test = &fbw_tests[result->test];
    struct fbw_result_detail detail = fbw_detail_of(result);
    print_step(test->name, phase_names[test->phase], start_s);
    printf(" %g %g %g %g %g", result->median, detail.min, detail.max, result->mismatches,
           detail.predicted_percent);
    for (size_t i = 0; i < detail.value_count; i++)
        printf(" %g", detail.values[i]);
    putchar('\n');
    fbw_result_clear(result);
}

static int run_phase(struct fbw_tester *tester, enum fbw_phase phase, char **globs, double *start_s,
                     struct fbw_device_error *err)
{
    bool is_prepared = phase == FBW_PHASE_DEVICE || phase == FBW_PHASE_NODE;
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++) {
        struct fbw_result result;
        if (!is_chosen(test, phase, globs))
            continue;
        if (!is_prepared) {
            if (fbw_tester_prepare(tester, test, err) < 0)
                return -1;
            print_setup("prepare", start_s);
            is_prepared = true;
        }
        int status = phase == FBW_PHASE_NODE
                         ? fbw_tester_run_node(test, (struct fbw_device_options){0}, &result, err)
                         : fbw_tester_run(tester, test, &result, err);
        if (status < 0)
            return -1;
        print_result(&result, start_s);
    }
    return 0;
}

static int run_one_gpu(const char *uuid, char **globs, double *start_s,
                       struct fbw_device_error *err)
{
    struct fbw_tester_setup setup = {.uuid = uuid, .numa_node = -1, .suite = FBW_STANDARD};
    struct fbw_tester *tester = NULL;
    int status = fbw_tester_open(&setup, &tester, err);
    print_setup("open", start_s);
    for (enum fbw_phase phase = 0; phase <= FBW_PHASE_NODE && status == 0; phase++)
        status = run_phase(tester, phase, globs, start_s, err);
    fbw_tester_close(tester);
    print_setup("close", start_s);
    return status;
}

static int run_pair(const char *uuid, char **globs, double *start_s, struct fbw_device_error *err)
{
    struct fbw_tester_setup setup = {.uuid = uuid, .numa_node = -1};
    struct fbw_peers *peers = fbw_peers_create(2);
    bool direct;
    bool ran = fbw_peers_open(peers, 0, &setup, err) == 0 &&
               fbw_peers_open(peers, 1, &setup, err) == 0 &&
               fbw_peers_connect(peers, 0, 1, &direct, err) == 0;
    *start_s = fbw_now_s();
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT && ran; test++) {
        struct fbw_result result;
        if (is_chosen(test, FBW_PHASE_PEER, globs) &&
            (ran = fbw_peers_run(peers, 0, 1, test, &result, err) == 0))
            print_result(&result, start_s);
    }
    fbw_peers_destroy(peers);
    return ran ? 0 : -1;
}

int main(int argc, char **argv)
{
    (void)argc;
    double start_s = fbw_now_s();
    struct fbw_strings uuids = {0};
    struct fbw_device_error err = {.error.text = "CUDA shows no GPU"};
    bool is_listed = fbw_device_list(&uuids, &err) == 0 && uuids.count > 0;
    if (is_listed)
        print_setup("start", &start_s);
    bool ran = is_listed && run_one_gpu(uuids.items[0], argv + 1, &start_s, &err) == 0 &&
               run_pair(uuids.items[0], argv + 1, &start_s, &err) == 0;
    if (!ran)
        fprintf(stderr, "gpu_steps: %s\n", err.error.text);
    int status = ran ? EXIT_SUCCESS : uuids.count ? EXIT_FAILURE : 77;
    fbw_strings_clear(&uuids);
    return status;
}
