/* fleetbw report */
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/print.h"
#include "cli/report_text.h"
#include "coordinator/output/json.h"
#include "coordinator/output/text.h"
#include "coordinator/query/card.h"
#include "coordinator/query/job.h"
#include "coordinator/query/ranking.h"

static const struct fbw_option option_run = {
    .name = "run",
    .value = "ID",
    .help = "Judge this run of the store, or `latest`, in place of the fleet",
};

static const struct fbw_option option_hosts = {
    .name = "hosts",
    .value = "LIST",
    .help = "Report only these hosts, and rank their slowest GPUs",
};

static const struct fbw_option option_job = {
    .name = "job",
    .value = "ID",
    .help = "The same for the nodes of a Slurm job",
};

static const struct fbw_option option_gpu = {
    .name = "gpu",
    .value = "UUID|SERIAL",
    .help = "Give one card's evidence, also after it has vanished",
};

struct request {
    struct fbw_printing printing;
    struct fbw_strings hosts;
    const char *run, *job, *gpu;
};

static int read_request(const struct fbw_args *args, struct request *request, struct fbw_error *err)
{
    request->run = fbw_arg(args, &option_run);
    request->job = fbw_arg(args, &option_job);
    request->gpu = fbw_arg(args, &option_gpu);
    if (fbw_printing_from_args(args, &request->printing, err) < 0 ||
        fbw_arg_hosts(args, &option_hosts, &request->hosts, err) < 0)
        return -1;
    if ((request->hosts.count > 0) + !!request->job + !!request->gpu > 1)
        return fbw_fail(err, "give only one of --hosts, --job and --gpu");
    if (request->job && !fbw_is_job_id(request->job))
        return fbw_fail(err, "--job: '%.60s' is not a Slurm job's ID", request->job);
    if (request->run && args->operands.count > 1)
        return fbw_fail(err, "--run goes with one store, not with several paths");
    return 0;
}

static int open_view(const struct fbw_args *args, const struct request *request,
                     const struct fbw_policy *policy, struct fbw_view **view, struct fbw_error *err)
{
    const char *store = fbw_arg(args, &fbw_option_store);
    if (!request->run)
        return fbw_view_named(store, &args->operands, policy, time(NULL), view, err);
    return fbw_view_run(args->operands.count ? args->operands.items[0] : store, request->run,
                        policy, time(NULL), view, err);
}

/* What a narrow question adds to the report, in the formats that have room for it. */
struct answer {
    const char *member;
    void (*write_text)(FILE *out, const struct fbw_report *report, const json_t *value);
    json_t *value;
};

static int narrow(struct fbw_view *view, struct request *request, const struct fbw_policy *policy,
                  struct answer *answer, struct fbw_error *err)
{
    if (request->gpu) {
        *answer = (struct answer){.member = "card", .write_text = fbw_write_card};
        return fbw_view_narrow_to_card(view, policy, request->gpu, &answer->value, err);
    }
    if (request->job && fbw_job_hosts(view, request->job, &request->hosts, err) < 0)
        return -1;
    if (request->hosts.count > 0) {
        fbw_view_narrow(view, policy, &request->hosts);
        *answer =
            (struct answer){"slowest", fbw_write_slowest, fbw_rank_slowest(&view->report, policy)};
    }
    return 0;
}

static void print_answer(enum fbw_format format, const struct fbw_report *report,
                         const struct answer *answer)
{
    if (answer->value && format == FBW_FORMAT_TEXT) {
        answer->write_text(stdout, report, answer->value);
    } else if (answer->value && format == FBW_FORMAT_JSON) {
        json_t *object = fbw_report_to_json(report);
        json_object_set(object, answer->member, answer->value);
        fbw_print_json(stdout, object);
    } else {
        fbw_print_report(stdout, format, report);
    }
}

static int run(const struct fbw_args *args, struct fbw_error *err)
{
    struct request request = {0};
    struct answer answer = {0};
    struct fbw_policy *policy = NULL;
    struct fbw_view *view = NULL;
    int status = FBW_EXIT_INPUT;
    if (read_request(args, &request, err) < 0) {
        status = FBW_EXIT_USAGE;
    } else if (fbw_policy_load(fbw_arg(args, &fbw_option_policy), &policy, err) == 0 &&
               open_view(args, &request, policy, &view, err) == 0 &&
               narrow(view, &request, policy, &answer, err) == 0) {
        print_answer(request.printing.format, &view->report, &answer);
        status = fbw_exit_status(&request.printing, view->report.verdict);
    }
    json_decref(answer.value);
    fbw_view_destroy(view);
    fbw_policy_destroy(policy);
    fbw_strings_clear(&request.hosts);
    return status;
}

const struct fbw_command fbw_command_report = {
    .name = "report",
    .operands = "[PATH]...",
    .summary = "Judge a store, a run or records",
    .description =
        "Judges a store, a run, a folder of *.json records or record files; without a PATH, the "
        "store. A run may be named by its folder, by its ID or as `latest`.\n"
        "A store is shown as the fleet: each GPU's newest facts and each test's newest usable "
        "result over all runs. A narrowed report is still judged against all the others, and its "
        "exit status is that of what it shows.",
    .options =
        (const struct fbw_option *const[]){&option_run, &option_hosts, &option_job, &option_gpu,
                                           &fbw_option_format, &fbw_option_fail_on,
                                           &fbw_option_store, &fbw_option_policy, NULL},
    .run = run,
};
