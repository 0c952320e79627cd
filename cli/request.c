#include "cli/request.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "cli/options.h"
#include "common/clock.h"
#include "common/record.h"
#include "coordinator/launch/survey.h"

enum {
    SIMULATED_HOSTS_MAX = 1024, /* Each is an MPI rank and its workers on this machine. */
    SECONDS_MAX = 24 * 3600,
    LEAST_PATIENCE_S = 5,
};

const struct fbw_option fbw_option_suite = {
    .name = "suite",
    .value = "quick|standard|deep",
    .help = "How much to measure",
    .fallback = "standard",
};

const struct fbw_option fbw_option_tests = {
    .name = "tests",
    .value = "GLOB",
    .help = "Run the tests that match, such as 'memory.*,host.h2d', in place of a suite",
};

const struct fbw_option fbw_option_gpus = {
    .name = "gpus",
    .value = "UUIDS",
    .help = "Measure only these GPUs, named by UUID or by device file",
};

const struct fbw_option fbw_option_ports = {
    .name = "ports",
    .value = "GLOB",
    .help = "The network ports to use, such as 'mlx5_[0-7]' or eth1, in place of all RDMA ports",
};

const struct fbw_option fbw_option_no_network = {
    .name = "no-network",
    .help = "Leave out the tests that cross nodes",
};

const struct fbw_option fbw_option_load_busy = {
    .name = "load-busy",
    .help = "Load a GPU even if something else is using it",
};

const struct fbw_option fbw_option_load_time = {
    .name = "load-time",
    .value = "TIME",
    .help = "How long the deep suite's sustained load lasts, from 10s to 1h; 3m by default",
};

const struct fbw_option fbw_option_power_steps = {
    .name = "power-steps",
    .help = "Step all of a node's GPUs between idle and full power, which strains its supplies",
};

const struct fbw_option fbw_option_timeout = {
    .name = "timeout",
    .value = "SECONDS",
    .help = "How long one node may measure; by default this follows the suite",
};

const struct fbw_option fbw_option_patience = {
    .name = "patience",
    .value = "SECONDS",
    .help = "How long an agent may take to start, or stay silent; 30, or less with a short timeout",
};

const struct fbw_option fbw_option_no_retest = {
    .name = "no-retest",
    .help = "Let a slow figure stand without measuring it again",
};

const struct fbw_option fbw_option_simulate = {
    .name = "simulate",
    .value = "[NODESx]GPUS",
    .help = "Use simulated GPUs: on real hosts, or with NODES on hosts sim1, sim2, ...",
};

const struct fbw_option fbw_option_fault = {
    .name = "fault",
    .value = "HOST[:GPU]=NAME[@PASS]",
    .help = "Plant a simulated fault: a finding code, crash or hang; may be repeated",
};

const struct fbw_option fbw_option_fail_safe = {
    .name = "fail-safe",
    .help =
        "Act as an epilog must: use the site's store, and answer even if it or the policy is bad",
};

const struct fbw_option fbw_option_node_name = {
    .name = "node-name",
    .value = "NAME",
    .help = "Record this node under that name, as a container with a host name of its own must",
};

static int read_simulation(const char *text, struct fbw_run_request *request, struct fbw_error *err)
{
    size_t length = strcspn(text, "xX");

    char *first = fbw_format("%.*s", (int)length, text);
    long nodes = 1;
    long gpus = 0;
    bool is_valid =
        fbw_parse_integer(text[length] ? text + length + 1 : text, 1, FBW_GPUS_MAX, &gpus, err) ==
            0 &&
        (!text[length] || fbw_parse_integer(first, 1, SIMULATED_HOSTS_MAX, &nodes, err) == 0);
    free(first);
    if (!is_valid)
        return fbw_fail(err,
                        "--simulate takes GPUS or NODESxGPUS, such as 4x8, with at most %d "
                        "nodes of %d GPUs; not '%.60s'",
                        SIMULATED_HOSTS_MAX, FBW_GPUS_MAX, text);
    request->plan.simulated_gpus = (int)gpus;
    if (text[length])
        fbw_site_set_simulated_hosts(&request->site, (size_t)nodes);
    return 0;
}

static int add_fault(struct fbw_run_request *request, const char *text, struct fbw_error *err)
{
    struct fbw_plan *plan = &request->plan;
    if (plan->simulated_gpus == 0)
        return fbw_fail(err, "it needs --simulate, since no real GPU is ever changed");
    if (fbw_plan_add_fault(plan, text, err) < 0)
        return -1;
    struct fbw_fault *fault = &plan->faults[plan->fault_count - 1];
    if (fault->gpu >= plan->simulated_gpus)
        return fbw_fail(err, "there is no GPU %d; each node has GPUs 0 to %d", fault->gpu,
                        plan->simulated_gpus - 1);
    if (!request->site.is_simulated && strcmp(fault->host, "localhost") == 0)
        fbw_set_text(&fault->host, request->site.own_host);
    return 0;
}

static int add_tests(struct fbw_run_request *request, const char *globs, struct fbw_error *err)
{
    return fbw_plan_add_tests(&request->plan, globs, err);
}

static int add_ports(struct fbw_run_request *request, const char *globs, struct fbw_error *err)
{
    return fbw_add_port_globs(&request->plan.ports, globs, err);
}

static bool is_device_file(const char *name)
{
    static const char prefix[] = "/dev/nvidia";
    long minor;
    struct fbw_error ignored;
    return fbw_starts_with(name, prefix) &&
           fbw_parse_integer(name + strlen(prefix), 0, UINT8_MAX, &minor, &ignored) == 0;
}

static int add_gpus(struct fbw_run_request *request, const char *list, struct fbw_error *err)
{
    struct fbw_strings *gpus = &request->plan.gpus;
    size_t first = gpus->count;
    fbw_strings_split(gpus, list, ", \t\r\n");
    if (gpus->count == first)
        return fbw_fail(err, "no GPU is named");
    for (size_t i = first; i < gpus->count; i++)
        if (strncasecmp(gpus->items[i], "GPU-", strlen("GPU-")) != 0 &&
            !is_device_file(gpus->items[i]))
            return fbw_fail(err,
                            "'%.60s' is neither a GPU's UUID nor a device file such as "
                            "/dev/nvidia0; `nvidia-smi -L` lists the UUIDs",
                            gpus->items[i]);
    return 0;
}

/* Options that add up when they are repeated. */
static int read_each(const struct fbw_args *args, const struct fbw_option *option,
                     int (*add)(struct fbw_run_request *, const char *, struct fbw_error *),
                     struct fbw_run_request *request, struct fbw_error *err)
{
    for (size_t i = 0; i < args->given_count; i++)
        if (args->given[i].option == option && add(request, args->given[i].value, err) < 0)
            return fbw_fail_in(err, "--%s", option->name);
    return 0;
}

static int read_load_time(const char *text, struct fbw_plan *plan, struct fbw_error *err)
{
    if (fbw_parse_age(text, &plan->load_s, err) < 0)
        return fbw_fail_in(err, "--load-time");
    if (plan->load_s < FBW_SHORTEST_LOAD_S || plan->load_s > FBW_LONGEST_LOAD_S)
        return fbw_fail(err, "--load-time is from 10s to 1h, not '%.60s'", text);
    if (fbw_plan_load_s(plan) == 0)
        return fbw_fail(err, "--load-time needs the sustained load; add --suite deep");
    return 0;
}

static int read_no_network(const struct fbw_args *args, struct fbw_plan *plan,
                           struct fbw_error *err)
{
    plan->no_network = fbw_arg_given(args, &fbw_option_no_network);
    for (enum fbw_test test = 0; test < FBW_TEST_COUNT; test++)
        if (fbw_plan_selects(plan, test))
            return 0;
    return fbw_fail(err, "--no-network leaves none of the tests that --tests names");
}

static int read_times(const struct fbw_args *args, struct fbw_run_request *request,
                      struct fbw_error *err)
{
    long timeout_s = 0;
    if (fbw_arg_integer(args, &fbw_option_timeout, 1, SECONDS_MAX, &timeout_s, err) < 0)
        return -1;
    long patience_s = FBW_USUAL_PATIENCE_S;
    if (timeout_s > 0 && timeout_s / 4 < patience_s)
        patience_s = timeout_s / 4 > LEAST_PATIENCE_S ? timeout_s / 4 : LEAST_PATIENCE_S;
    if (fbw_arg_integer(args, &fbw_option_patience, 1, SECONDS_MAX, &patience_s, err) < 0)
        return -1;
    request->plan.timeout_s = (double)timeout_s;
    request->patience_s = (int)patience_s;
    return 0;
}

static int load_policy(const struct fbw_args *args, struct fbw_run_request *request,
                       struct fbw_error *err)
{
    if (fbw_arg_check_source(args, &fbw_option_policy, err) == 0 &&
        fbw_policy_load(fbw_arg(args, &fbw_option_policy), &request->policy, err) == 0)
        return 0;
    if (!request->fail_safe)
        return -1;
    request->policy_error = fbw_strdup(err->text);
    return fbw_policy_load(NULL, &request->policy, err);
}

int fbw_run_request_from_args(const struct fbw_args *args, const struct fbw_option *suite,
                              struct fbw_run_request *request, struct fbw_error *err)
{
    *request = (struct fbw_run_request){.retest = !fbw_arg_given(args, &fbw_option_no_retest)};
    if (fbw_site_init(&request->site, fbw_arg(args, &fbw_option_node_name), err) < 0)
        return FBW_EXIT_INPUT;
    const char *simulation = fbw_arg(args, &fbw_option_simulate);
    int suite_from_quick = 0;
    if (fbw_arg_choice(args, suite, &suite_from_quick, err) < 0 ||
        fbw_printing_from_args(args, &request->printing, err) < 0 ||
        read_times(args, request, err) < 0 ||
        (simulation && read_simulation(simulation, request, err) < 0) ||
        read_each(args, &fbw_option_tests, add_tests, request, err) < 0 ||
        read_each(args, &fbw_option_gpus, add_gpus, request, err) < 0 ||
        read_each(args, &fbw_option_ports, add_ports, request, err) < 0 ||
        read_each(args, &fbw_option_fault, add_fault, request, err) < 0)
        return FBW_EXIT_USAGE;
    request->plan.suite = FBW_QUICK + suite_from_quick;
    request->plan.load_busy = fbw_arg_given(args, &fbw_option_load_busy);
    request->plan.power_steps = fbw_arg_given(args, &fbw_option_power_steps);
    const char *load_time = fbw_arg(args, &fbw_option_load_time);
    if (load_time && read_load_time(load_time, &request->plan, err) < 0)
        return FBW_EXIT_USAGE;
    request->fail_safe = fbw_arg_given(args, &fbw_option_fail_safe);
    if (read_no_network(args, &request->plan, err) < 0)
        return FBW_EXIT_USAGE;
    if (load_policy(args, request, err) < 0)
        return FBW_EXIT_INPUT;
    /* Named ports are real ones, which a simulated run uses only when it is told to. */
    if (request->plan.ports.count == 0 && request->plan.simulated_gpus == 0)
        fbw_strings_extend(&request->plan.ports, fbw_policy_ports(request->policy));
    return 0;
}

int fbw_run_request_check_faults(const struct fbw_run_request *request, struct fbw_error *err)
{
    for (size_t i = 0; i < request->plan.fault_count; i++) {
        const char *host = request->plan.faults[i].host;
        if (!fbw_site_host(&request->site, host))
            return fbw_fail(err, "--fault: '%.60s' is not a host of this run, as %s is", host,
                            request->site.hosts[0].name);
    }
    return 0;
}

void fbw_run_request_clear(struct fbw_run_request *request)
{
    fbw_site_clear(&request->site);
    fbw_plan_clear(&request->plan);
    fbw_policy_destroy(request->policy);
    free(request->policy_error);
}
