/* What decodes must also be safe to judge and to print. */
#ifndef FBW_FUZZ_JUDGED_H
#define FBW_FUZZ_JUDGED_H

#include "cli/print.h"
#include "coordinator/judge/judge.h"
#include "coordinator/output/json.h"
#include "tests/fuzz/fuzz.h"

static inline void judge_and_print(const struct fbw_fleet *fleet, const struct fbw_policy *policy)
{
    struct fbw_view view = {0};
    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);
    fbw_judge(fleet, policy, &view.report);
    for (enum fbw_format format = FBW_FORMAT_TEXT; format <= FBW_FORMAT_PROMETHEUS; format++)
        if (format != FBW_FORMAT_HTML) /* It wraps the text and the JSON in a large constant. */
            fbw_print_report(out, format, &view, policy);
    fbw_print_json(out, fbw_node_detail_to_json(&view.report, &view.report.nodes[0]));
    free(fbw_string_end(&stream));
    fbw_report_clear(&view.report);
}

#endif
