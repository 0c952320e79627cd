#include "cli/fail_safe.h"

#include <stdlib.h>

#include "cli/options.h"
#include "common/clock.h"
#include "common/memory.h"
#include "common/process.h"
#include "coordinator/output/text.h"

enum { STORE_PATIENCE_S = 5 };

/* A file server that is down would block us for good, so a child that we can leave behind asks it.
 * No client's cache can answer for the size of a file system. */
static int wait_for_store(const char *store, struct fbw_error *err)
{
    char *argv[] = {"stat", "-f", "--", (char *)store, NULL};
    struct fbw_spawn spawn = {.argv = argv, .capture_errors = true};
    struct fbw_child child;
    bool is_blocked = fbw_child_start(&child, &spawn, err) == 0 &&
                      !fbw_child_wait(&child, fbw_now_s() + STORE_PATIENCE_S);
    fbw_child_close(&child);
    return is_blocked ? fbw_fail(err, "%s gave no answer in %d s", store, STORE_PATIENCE_S) : 0;
}

const char *fbw_fail_safe_store(const struct fbw_args *args, const char *typed)
{
    const char *store = typed ? typed : fbw_arg(args, &fbw_option_store);
    struct fbw_error cause;
    if (store == fbw_option_store.fallback)
        store = NULL;
    if (store ? wait_for_store(store, &cause) == 0
              : fbw_arg_check_source(args, &fbw_option_store, &cause) == 0)
        return store;
    fprintf(stderr, "fleetbw: this check is not stored: %s\n", cause.text);
    return NULL;
}

static bool is_hard_failure(const char *code)
{
    return fbw_same_text(code, fbw_code_names[FBW_CODE_DATA_CORRUPTION]) ||
           fbw_same_text(code, fbw_code_names[FBW_CODE_GPU_FAILED]);
}

/* A GPU that failed for a known cause is listed under that cause's finding. */
static bool shows_hard_failure(const struct fbw_finding *finding)
{
    const json_t *symptoms = json_object_get(finding->evidence, "explains");
    for (size_t i = 0; i < json_array_size(symptoms); i++)
        if (is_hard_failure(
                json_string_value(json_object_get(json_array_get(symptoms, i), "code"))))
            return true;
    return is_hard_failure(fbw_code_names[finding->code]);
}

static bool may_drain(const struct fbw_run_request *request, const struct fbw_finding *finding)
{
    /* Every node under a dead leaf switch finds its own port down. */
    if (finding->ports.count > 0 || fbw_code_is_about_network(finding->code))
        return !request->policy_error && fbw_policy_drains_for_ports(request->policy);
    return !request->policy_error || shows_hard_failure(finding);
}

int fbw_answer_fail_safe(const struct fbw_run_request *request, const struct fbw_report *report,
                         struct fbw_error *err)
{
    struct fbw_finding *causes = NULL; /* They borrow from the report's. */
    size_t count = 0;
    FBW_EACH (finding, report->findings, report->finding_count)
        if (fbw_finding_weight(finding) == FBW_CRITICAL && may_drain(request, finding))
            *FBW_APPEND(causes, count) = *finding;

    struct fbw_report answer = *report;
    if (causes) {
        answer.findings = causes;
        answer.finding_count = count;
    } else if (answer.verdict == FBW_CRITICAL) {
        answer.verdict = FBW_WARNING;
    }
    if (request->policy_error) {
        fbw_error_set(err, "%s; until it is mended, only wrong data and failed GPUs count",
                      request->policy_error);
        if (!causes)
            return FBW_EXIT_INPUT;
        fprintf(stderr, "fleetbw: %s\n", err->text);
    }
    fbw_write_line(stdout, &answer);
    free(causes);
    return fbw_exit_status(&request->printing, answer.verdict);
}
