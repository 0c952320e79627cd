#include "cli/measure.h"

#include <stdlib.h>

#include "cli/console.h"
#include "cli/fail_safe.h"
#include "common/file.h"
#include "common/memory.h"
#include "coordinator/index/index.h"
#include "coordinator/launch/hook_run.h"
#include "coordinator/output/json.h"
#include "coordinator/output/text.h"
#include "coordinator/store/store.h"
#include "web/page.h"

static int save_json(const struct fbw_ledger *ledger, const struct fbw_report *report,
                     struct fbw_error *err)
{
    char *path = fbw_store_run_path(ledger->store, ledger->run.id, "report.json");
    json_t *object = fbw_report_to_json(report);
    /* A passive check may be stored every few minutes, and its rails have no figures. */
    if (ledger->run.suite == FBW_PASSIVE)
        json_array_clear(json_object_get(json_object_get(object, "network"), "rails"));
    int status = fbw_json_save(path, object, err);
    free(path);
    return status;
}

static int save_page(const struct fbw_ledger *ledger, const struct fbw_policy *policy,
                     const struct fbw_view *view, struct fbw_error *err)
{
    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);
    /* A health check stores one every few minutes, and has no figure to chart. */
    if (ledger->run.suite == FBW_PASSIVE)
        fbw_write_plain_html(out, &view->report);
    else
        fbw_write_html(out, view, policy);
    char *page = fbw_string_end(&stream);
    char *path = fbw_store_run_path(ledger->store, ledger->run.id, "report.html");
    int status = fbw_write_file(path, page, stream.size, 0666, err);
    free(path);
    free(page);
    return status;
}

static int file_report(const struct fbw_ledger *ledger, const struct fbw_policy *policy,
                       const struct fbw_view *view, struct fbw_error *err)
{
    /* A sweep's job has judged only its own part of the run. */
    if (!ledger->is_guest &&
        (save_json(ledger, &view->report, err) < 0 || save_page(ledger, policy, view, err) < 0 ||
         fbw_store_set_latest(ledger->store, ledger->run.id, err) < 0))
        return -1;
    struct fbw_index *index;
    struct fbw_error ignored; /* Readers are right without the index, only slower. */
    fbw_index_open(&(struct fbw_index_request){ledger->store, .now = time(NULL)}, &index, &ignored);
    fbw_index_destroy(index);
    return 0;
}

static enum fbw_verdict worst_finding(const struct fbw_report *report)
{
    return report->finding_count ? fbw_finding_weight(report->findings) : FBW_OK;
}

/* A check that passes must not send a node back into service that an earlier run has faulted.
 * Returns the host's part of the fleet view if that has the worse finding, and else NULL. */
static struct fbw_view *view_stored_fault(const struct fbw_run_request *request,
                                          const struct fbw_ledger *ledger,
                                          const struct fbw_view *own)
{
    struct fbw_view *stored;
    struct fbw_error ignored; /* The check's own view has just read the same store. */
    if (fbw_view_fleet_part(ledger->store, &ledger->run.hosts, ledger->run.simulated,
                            request->policy, own->fleet.now, &stored, &ignored) < 0)
        return NULL;
    enum fbw_verdict worst = worst_finding(&stored->report);
    if (worst < FBW_WARNING || worst <= own->report.verdict) {
        fbw_view_destroy(stored);
        return NULL;
    }
    stored->fleet.run = fbw_alloc(1, sizeof *stored->fleet.run);
    fbw_store_describe_run(ledger->store, ledger->run.id, own->fleet.now, stored->fleet.run);
    return stored;
}

/* The report is printed even if it cannot be filed, as the records then may be all that is left. */
static int deliver(const struct fbw_run_request *request, const struct fbw_delivery *delivery,
                   const struct fbw_ledger *ledger, const struct fbw_view *view,
                   struct fbw_error *err)
{
    if (ledger->past && fbw_hook_run_store(ledger, &view->report, err) < 0)
        fprintf(stderr, "fleetbw: this check is not stored: %s\n", err->text);
    if (request->fail_safe)
        return fbw_answer_fail_safe(request, &view->report, err);

    bool is_filed = !ledger->store || file_report(ledger, request->policy, view, err) == 0;
    struct fbw_view *stored = delivery->answers_for_store && ledger->store
                                  ? view_stored_fault(request, ledger, view)
                                  : NULL;
    const struct fbw_report *report = stored ? &stored->report : &view->report;
    if (delivery->on_one_line && request->printing.format == FBW_FORMAT_TEXT)
        fbw_write_line(stdout, report);
    else
        fbw_print_report(stdout, request->printing.format, stored ? stored : view, request->policy);
    int status = is_filed ? fbw_exit_status(&request->printing, report->verdict) : FBW_EXIT_OUTPUT;
    fbw_view_destroy(stored);
    return status;
}

static int open_ledger(const struct fbw_run_request *request, const struct fbw_delivery *delivery,
                       struct fbw_ledger *ledger, struct fbw_error *err)
{
    *ledger = (struct fbw_ledger){.store = request->fail_safe ? NULL : delivery->store,
                                  .past = request->fail_safe ? delivery->store : NULL,
                                  .silence_s = 2 * request->patience_s};
    if (!delivery->run_id)
        return fbw_ledger_begin(ledger, &request->site, &request->plan, err) < 0 ? FBW_EXIT_OUTPUT
                                                                                 : 0;
    if (fbw_ledger_join(ledger, delivery->run_id, &request->site, &request->plan, err) < 0)
        return FBW_EXIT_INPUT;
    return 0;
}

/* For the pages that watch the run. Without a view, the error says why there is no verdict. */
static json_t *describe_outcome(const struct fbw_ledger *ledger, const struct fbw_view *view,
                                const struct fbw_error *err)
{
    if (!view)
        return json_pack("{ss so}", "state", "failed", "error", fbw_json_text(err->text));
    char *path = fbw_store_run_path(ledger->store, ledger->run.id, "report.html");
    char *filed = realpath(path, NULL);
    json_t *outcome = json_pack("{ss ss ss so?}", "state", "ended", "run", ledger->run.id,
                                "verdict", fbw_verdict_names[view->report.verdict], "report",
                                filed ? fbw_json_text(filed) : NULL);
    free(filed);
    free(path);
    return outcome;
}

int fbw_measure(struct fbw_run_request *request, const struct fbw_delivery *delivery,
                struct fbw_error *err)
{
    struct fbw_console console;
    struct fbw_ledger ledger;
    struct fbw_view *view = NULL;
    struct fbw_survey survey = {.site = &request->site,
                                .plan = &request->plan,
                                .policy = request->policy,
                                .ledger = &ledger,
                                .patience_s = request->patience_s,
                                .retest = request->retest,
                                .length = request->length,
                                .on_progress = fbw_console_progress,
                                .on_note = fbw_console_note,
                                .context = &console};
    fbw_console_open(&console, !delivery->on_one_line);
    int status = open_ledger(request, delivery, &ledger, err);
    if (status == 0 && delivery->server)
        fbw_server_begin_run(delivery->server, ledger.run.id);
    if (status == 0 && fbw_survey(&survey, &view, err) < 0)
        status = ledger.has_failed ? FBW_EXIT_OUTPUT : FBW_EXIT_UNAVAILABLE;
    fbw_console_close(&console);
    if (status == 0)
        status = deliver(request, delivery, &ledger, view, err);
    if (delivery->server) {
        fflush(stdout);
        fbw_server_end_run(delivery->server, describe_outcome(&ledger, view, err));
    }
    fbw_view_destroy(view);
    fbw_ledger_clear(&ledger);
    return status;
}
