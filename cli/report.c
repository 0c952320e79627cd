/* fleetbw report */
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/print.h"
#include "common/memory.h"
#include "coordinator/index/index.h"
#include "coordinator/output/ranking_text.h"
#include "coordinator/output/ticket_text.h"
#include "coordinator/query/job.h"
#include "coordinator/query/narrow.h"
#include "coordinator/query/ranking.h"
#include "coordinator/query/ticket.h"

static const struct fbw_option option_run = {
    .name = "run",
    .value = "ID",
    .help = "Judge this run of the store, or `latest`, in place of the fleet",
};

static const struct fbw_option option_hosts = {
    .name = "hosts",
    .value = "LIST",
    .help = "Report only these hosts, and rank their slowest GPUs and ports",
};

static const struct fbw_option option_job = {
    .name = "job",
    .value = "ID",
    .help = "The same for the nodes of a Slurm job",
};

static const struct fbw_option option_gpu = {
    .name = "gpu",
    .value = "LIST",
    .help = "Give a ticket for each of these cards: a UUID, a serial or HOST:INDEX",
};

static const struct fbw_option option_tickets = {
    .name = "tickets",
    .help = "Give a ticket for every card with a warning or a critical finding",
};

struct request {
    struct fbw_printing printing;
    struct fbw_strings hosts, gpus;
    const char *run, *job;
    bool tickets;
};

static int read_request(const struct fbw_args *args, struct request *request, struct fbw_error *err)
{
    request->run = fbw_arg(args, &option_run);
    request->job = fbw_arg(args, &option_job);
    request->tickets = fbw_arg_given(args, &option_tickets);
    bool gpus = fbw_arg_given(args, &option_gpu);
    FBW_EACH (given, args->given, args->given_count)
        if (given->option == &option_gpu)
            fbw_cards_split_names(given->value, &request->gpus);
    if (gpus && request->gpus.count == 0)
        return fbw_fail(err, "--gpu names no card");
    if (gpus && request->tickets)
        return fbw_fail(err, "give only one of --gpu and --tickets");
    if (fbw_printing_from_args(args, &request->printing, err) < 0 ||
        fbw_arg_hosts(args, &option_hosts, &request->hosts, err) < 0)
        return -1;
    if ((request->hosts.count > 0) + !!request->job + !!gpus > 1)
        return fbw_fail(err, "give only one of --hosts, --job and --gpu");
    if (request->job && fbw_job_check_id(request->job, err) < 0)
        return fbw_fail_in(err, "--job");
    if (request->run && args->operands.count > 1)
        return fbw_fail(err, "--run goes with one store, not with several paths");
    return 0;
}

static int open_view(const struct fbw_args *args, const struct request *request,
                     const struct fbw_policy *policy, struct fbw_view **view, struct fbw_error *err)
{
    const char *store = fbw_arg(args, &fbw_option_store);
    if (args->operands.count == 0 && fbw_require_store(args, err) < 0)
        return -1;
    if (!request->run)
        return fbw_view_named(store, &args->operands, policy, time(NULL), view, err);
    return fbw_view_run(args->operands.count ? args->operands.items[0] : store, request->run,
                        policy, time(NULL), view, err);
}

static int choose_cards(const struct fbw_cards *all, const struct request *request,
                        struct fbw_cards *chosen, struct fbw_error *err)
{
    FBW_EACH (card, all->items, all->count)
        if (request->tickets && fbw_card_is_flagged(card))
            *FBW_APPEND(chosen->items, chosen->count) = *card;
    for (size_t i = 0; i < request->gpus.count; i++)
        if (fbw_cards_choose(all, request->gpus.items[i], chosen, err) < 0)
            return -1;
    return 0;
}

/* Sets the answer's `cards`, and `card` too if one was asked for. */
static int narrow_to_cards(struct fbw_view *view, const struct request *request,
                           const struct fbw_policy *policy, json_t *answer, struct fbw_error *err)
{
    struct fbw_cards all = fbw_cards_of(view), chosen = {0};
    int status = choose_cards(&all, request, &chosen, err);
    if (status == 0) {
        json_t *tickets = json_array();
        FBW_EACH (card, chosen.items, chosen.count)
            json_array_append_new(tickets, fbw_ticket(view, policy, card));
        if (request->gpus.count == 1)
            json_object_set(answer, "card", json_array_get(tickets, 0));
        json_object_set_new(answer, "cards", tickets);
        enum fbw_verdict of_all = view->report.verdict;
        fbw_view_narrow_to_cards(view, policy, &chosen);
        if (request->tickets) /* A fleet without a flagged card need not be well. */
            view->report.verdict = of_all;
    }
    fbw_cards_clear(&chosen);
    fbw_cards_clear(&all);
    return status;
}

/* `answer` gets what the question adds to the report, in the formats that have room for it. */
static int narrow(struct fbw_view *view, struct request *request, const struct fbw_policy *policy,
                  json_t *answer, struct fbw_error *err)
{
    const char *store = view->index ? view->index->store : NULL;
    if (request->job &&
        fbw_job_hosts(request->job, store, view->fleet.run, &request->hosts, err) < 0)
        return -1;
    if (request->hosts.count > 0) {
        fbw_report_respell_hosts(&view->report, &request->hosts);
        fbw_view_narrow(view, policy, &request->hosts);
    }
    if (request->tickets || request->gpus.count > 0)
        return narrow_to_cards(view, request, policy, answer, err);
    if (request->hosts.count > 0)
        json_object_update_new(answer, fbw_rankings(&view->report));
    return 0;
}

static void print_answer(enum fbw_format format, const struct fbw_view *view,
                         const struct fbw_policy *policy, json_t *answer)
{
    const struct fbw_report *report = &view->report;
    const json_t *tickets = json_object_get(answer, "cards");
    if (format == FBW_FORMAT_JSON) {
        fbw_print_report_json(stdout, report, answer);
    } else if (format == FBW_FORMAT_TEXT && tickets) {
        fbw_write_tickets(stdout, tickets);
    } else {
        fbw_print_report(stdout, format, view, policy);
        if (format == FBW_FORMAT_TEXT)
            fbw_write_rankings(stdout, answer, report->fleet->now);
    }
}

static int run(const struct fbw_args *args, struct fbw_error *err)
{
    struct request request = {0};
    json_t *answer = json_object();
    struct fbw_policy *policy = NULL;
    struct fbw_view *view = NULL;
    int status = FBW_EXIT_INPUT;
    if (read_request(args, &request, err) < 0) {
        status = FBW_EXIT_USAGE;
    } else if (fbw_policy_load(fbw_arg(args, &fbw_option_policy), &policy, err) == 0 &&
               open_view(args, &request, policy, &view, err) == 0 &&
               narrow(view, &request, policy, answer, err) == 0) {
        print_answer(request.printing.format, view, policy, answer);
        status = fbw_exit_status(&request.printing, view->report.verdict);
    }
    json_decref(answer);
    fbw_view_destroy(view);
    fbw_policy_destroy(policy);
    fbw_strings_clear(&request.hosts);
    fbw_strings_clear(&request.gpus);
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
        "exit status is that of what it shows.\n"
        "A ticket is a card's evidence for its vendor, also after the card has vanished.",
    .options =
        (const struct fbw_option *const[]){&option_run, &option_hosts, &option_job, &option_gpu,
                                           &option_tickets, &fbw_option_format, &fbw_option_fail_on,
                                           &fbw_option_store, &fbw_option_policy, NULL},
    .run = run,
};
