#include "cli/fail_safe.h"

#include "coordinator/output/text.h"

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

int fbw_answer_without_policy(const struct fbw_run_request *request,
                              const struct fbw_report *report, struct fbw_error *err)
{
    fbw_error_set(err, "%s; until it is mended, only wrong data and failed GPUs count",
                  request->policy_error);
    for (size_t i = 0; i < report->finding_count; i++) {
        if (report->findings[i].severity != FBW_CRITICAL ||
            !shows_hard_failure(&report->findings[i]))
            continue;
        struct fbw_report narrowed = *report;
        narrowed.findings += i;
        narrowed.finding_count = 1;
        fbw_write_line(stdout, &narrowed);
        fprintf(stderr, "fleetbw: %s\n", err->text);
        return fbw_exit_status(&request->printing, FBW_CRITICAL);
    }
    return FBW_EXIT_INPUT;
}
