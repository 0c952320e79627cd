#include "cli/print.h"

#include "coordinator/output/csv.h"
#include "coordinator/output/json.h"
#include "coordinator/output/network_json.h"
#include "coordinator/output/text.h"
#include "web/metrics.h"
#include "web/page.h"

const struct fbw_option fbw_option_format = {
    .name = "format",
    .value = "text|json|html|csv|prometheus|ports-csv",
    .help = "The form of the report",
    .fallback = "text",
};

const struct fbw_option fbw_option_fail_on = {
    .name = "fail-on",
    .value = "critical|warning|never",
    .help = "Exit with 0 for any milder verdict",
};

int fbw_printing_from_args(const struct fbw_args *args, struct fbw_printing *printing,
                           struct fbw_error *err)
{
    static const enum fbw_verdict floors[] = {FBW_CRITICAL, FBW_WARNING, FBW_VERDICT_COUNT};
    int format = FBW_FORMAT_TEXT;
    int floor = -1;
    if (fbw_arg_choice(args, &fbw_option_format, &format, err) < 0 ||
        fbw_arg_choice(args, &fbw_option_fail_on, &floor, err) < 0)
        return -1;
    *printing = (struct fbw_printing){format, floor < 0 ? FBW_UNKNOWN : floors[floor]};
    return 0;
}

void fbw_print_json(FILE *out, json_t *value)
{
    json_dumpf(value, out, FBW_JSON_FLAGS);
    fputc('\n', out);
    json_decref(value);
}

void fbw_print_report_json(FILE *out, const struct fbw_report *report, json_t *more)
{
    json_t *members = json_object();
    if (report->network.rail_count > 0)
        fbw_json_put(members, "ports", fbw_ports_to_json(report));
    json_object_update(members, more);
    fbw_write_report_json(out, report, members);
}

static void write_json(FILE *out, const struct fbw_report *report)
{
    fbw_print_report_json(out, report, NULL);
}

void fbw_print_report(FILE *out, enum fbw_format format, const struct fbw_view *view,
                      const struct fbw_policy *policy)
{
    static void (*const writers[])(FILE *, const struct fbw_report *) = {
        [FBW_FORMAT_TEXT] = fbw_write_text,
        [FBW_FORMAT_JSON] = write_json,
        [FBW_FORMAT_CSV] = fbw_write_csv,
        [FBW_FORMAT_PROMETHEUS] = fbw_write_metrics,
        [FBW_FORMAT_PORTS_CSV] = fbw_write_ports_csv,
    };
    if (format == FBW_FORMAT_HTML)
        fbw_write_html(out, view, policy);
    else
        writers[format](out, &view->report);
}

int fbw_exit_status(const struct fbw_printing *printing, enum fbw_verdict verdict)
{
    /* As Nagios plugins give them. */
    static const int statuses[] = {[FBW_WARNING] = 1, [FBW_CRITICAL] = 2, [FBW_UNKNOWN] = 3};
    return verdict >= printing->fail_from ? statuses[verdict] : 0;
}
