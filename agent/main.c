/* fleetbw-agent: measures its node and reports as it goes. common/message.h has its arguments. */
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sysexits.h>
#include <unistd.h>

#include "agent/node.h"
#include "agent/relay.h"
#include "agent/watchdog.h"
#include "common/clock.h"
#include "common/hostlist.h"
#include "common/memory.h"
#include "common/message.h"
#include "common/planted.h"
#include "config.h"

/* How often an agent reports at most, and how often all of a large fleet do together. */
static const double progress_every_s = 0.25, fleets_progress_per_s = 200;
static const double partial_every_s = 1, fleets_partials_per_s = 20;

struct agent {
    bool measures;
    long ranks, patience_s;
    struct fbw_plan plan;
    char *host;
    int gpus_expected;
    struct fbw_relay *relay;
    double progress_due_s, partial_due_s;
    bool has_unsent_phase, has_sent_wrong_data;
};

#ifdef __SANITIZE_ADDRESS__
/* Open MPI leaks from plugins that it has unloaded, which no suppression can name. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "detect_leaks=0";
}
#endif

static int compare_names(const void *a, const void *b)
{
    return fbw_compare_hosts(*(char *const *)a, *(char *const *)b);
}

static int find_own_name(char *const *lists, char **host, struct fbw_error *err)
{
    if (!*lists) {
        *host = fbw_strdup(getenv("SLURMD_NODENAME"));
        return *host ? 0 : fbw_fail(err, "Slurm has not set SLURMD_NODENAME");
    }
    struct fbw_strings hosts = {0};
    int status = 0;
    for (; status == 0 && *lists; lists++)
        status = fbw_hostlist_expand(*lists, &hosts, err);
    fbw_sort(hosts.items, hosts.count, sizeof(char *), compare_names);

    long rank = 0;
    const char *given = hosts.count > 1 ? getenv("OMPI_COMM_WORLD_RANK") : NULL;
    if (status == 0)
        status = fbw_parse_integer(given ? given : "0", 0, (long)hosts.count - 1, &rank, err);
    if (status == 0)
        *host = fbw_strdup(hosts.items[rank]);
    fbw_strings_clear(&hosts);
    return status;
}

static int own_gpu_count(const json_t *counts, const char *host)
{
    for (size_t i = 0; i < json_array_size(counts); i++) {
        const json_t *entry = json_array_get(counts, i);
        const char *list = json_string_value(json_array_get(entry, 1));
        struct fbw_strings hosts = {0};
        struct fbw_error ignored;
        bool is_ours = !list || (fbw_hostlist_expand(list, &hosts, &ignored) == 0 &&
                                 fbw_strings_contain(&hosts, host));
        fbw_strings_clear(&hosts);
        if (is_ours)
            return (int)json_integer_value(json_array_get(entry, 0));
    }
    return 0;
}

static int read_arguments(char *const *argv, struct agent *agent, struct fbw_error *err)
{
    json_t *plan;
    if (fbw_parse_integer(argv[0], 0, FBW_HOSTS_MAX, &agent->ranks, err) < 0 ||
        fbw_parse_integer(argv[1], 1, INT_MAX, &agent->patience_s, err) < 0 ||
        fbw_json_parse(argv[2], strlen(argv[2]), &plan, err) < 0)
        return -1;
    int status = fbw_plan_from_json(plan, &agent->plan, err);
    if (status == 0)
        status = find_own_name(argv + 3, &agent->host, err);
    if (status == 0)
        agent->gpus_expected = own_gpu_count(json_object_get(plan, "gpus_expected"), agent->host);
    json_decref(plan);
    return status;
}

static void announce(const struct agent *agent, enum fbw_event event)
{
    struct fbw_message message = {event, agent->host, .text = getenv("SLURM_STEP_ID")};
    char *line = fbw_message_format(&message);
    puts(line);
    fflush(stdout);
    free(line);
}

static void put_off_partial(struct agent *agent)
{
    agent->partial_due_s =
        fbw_now_s() + fmax(partial_every_s, (double)agent->ranks / fleets_partials_per_s);
}

static bool report_progress(const struct fbw_node_progress *progress, void *context)
{
    struct agent *agent = context;
    double now_s = fbw_now_s();
    agent->has_unsent_phase |= progress->phase_ended;
    if (!fbw_relay_poll(agent->relay) || now_s < agent->progress_due_s)
        return true;

    struct fbw_message message = {.event = FBW_EVENT_PROGRESS,
                                  .host = agent->host,
                                  .done = (int)progress->done,
                                  .total = (int)progress->total,
                                  .text = (char *)progress->doing};
    /* Another node's death may end this launch at any moment, and a second one may read clean. */
    bool is_urgent = !agent->has_sent_wrong_data && fbw_node_has_wrong_data(progress->record);
    if (is_urgent || (agent->has_unsent_phase && now_s >= agent->partial_due_s)) {
        agent->has_sent_wrong_data |= is_urgent;
        message.event = FBW_EVENT_PARTIAL;
        message.record = (struct fbw_node *)progress->record;
        agent->has_unsent_phase = false;
        put_off_partial(agent);
    }
    fbw_relay_send(agent->relay, fbw_message_format(&message));
    double interval_s = fmax(progress_every_s, (double)agent->ranks / fleets_progress_per_s);
    agent->progress_due_s = now_s + fmin(interval_s, (double)agent->patience_s / 4);
    return true;
}

/* Gives the agent's last line. */
static char *measure(struct agent *agent)
{
    struct fbw_node_task task = {.plan = &agent->plan,
                                 .host = agent->host,
                                 .gpus_expected = agent->gpus_expected,
                                 .rank = fbw_relay_rank(agent->relay),
                                 .ranks = (int)agent->ranks,
                                 .on_progress = report_progress,
                                 .context = agent};
    struct fbw_message message = {.event = FBW_EVENT_RECORD, .host = agent->host};
    struct fbw_error err;
    put_off_partial(agent);
    if (fbw_measure_node(&task, &message.record, &err) < 0)
        message = (struct fbw_message){FBW_EVENT_ERROR, agent->host, .text = err.text};
    char *line = fbw_message_format(&message);
    fbw_node_destroy(message.record);
    return line;
}

static bool is_simulated_dead(const struct agent *agent)
{
    struct fbw_plan own = fbw_planted_on_host(&agent->plan, agent->host);
    bool is_dead = agent->measures && fbw_is_planted(&own, FBW_FAULT_NODE_SILENT, FBW_ANY_GPU);
    free(own.faults);
    return is_dead;
}

static int serve(struct agent *agent)
{
    /* The coordinator ends a stalled launch long before this. It is for when that is gone too. */
    alarm((unsigned)fbw_plan_timeout_s(&agent->plan) + 8 * agent->patience_s + agent->ranks);
    announce(agent, FBW_EVENT_STARTED);
    if (is_simulated_dead(agent))
        return EXIT_FAILURE;
    agent->relay = fbw_relay_join((int)agent->ranks, stdout);
    if (!agent->relay) {
        announce(agent, FBW_EVENT_SINGLETON);
        return EXIT_FAILURE;
    }
    if (fbw_relay_rank(agent->relay) == 0)
        announce(agent, FBW_EVENT_JOINED);
    fbw_relay_leave(agent->relay, agent->measures ? measure(agent) : fbw_strdup(""));
    return EXIT_SUCCESS;
}

static int dispatch(int argc, char *const *argv, struct fbw_error *err)
{
    const char *command = argc > 1 ? argv[1] : "";
    struct agent agent = {.measures = strcmp(command, "measure") == 0};
    if (argc == 4 && strcmp(command, "watch") == 0) {
        if (fbw_parse_integer(argv[2], 1, INT_MAX, &agent.patience_s, err) < 0)
            return EX_USAGE;
        return fbw_watch_batch_host(argv[3], (int)agent.patience_s, err) < 0 ? EX_UNAVAILABLE : 0;
    }
    if (argc < 5 || (!agent.measures && strcmp(command, "answer") != 0)) {
        fbw_error_set(err, "`fleetbw run` and `fleetbw check` start this program; use one of them");
        return EX_USAGE;
    }
    int status = read_arguments(argv + 2, &agent, err) < 0 ? EX_USAGE : serve(&agent);
    fbw_plan_clear(&agent.plan);
    free(agent.host);
    return status;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--version") == 0)
        return puts("fleetbw-agent " PACKAGE_VERSION) < 0;
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* A launcher that is killed leaves its ranks running. */
    struct fbw_error err = {""};
    int status = dispatch(argc, argv, &err);
    if (status >= EX_USAGE)
        fprintf(stderr, "fleetbw-agent: %s\n", err.text);
    return status;
}
