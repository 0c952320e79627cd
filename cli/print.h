/* How a command that judges ends: the report on standard output, the verdict as exit status. */
#ifndef FBW_PRINT_H
#define FBW_PRINT_H

#include "cli/command.h"
#include "coordinator/query/ticket.h"

extern const struct fbw_option fbw_option_format, fbw_option_fail_on;

/* In the order of --format's choices. */
enum fbw_format {
    FBW_FORMAT_TEXT,
    FBW_FORMAT_JSON,
    FBW_FORMAT_HTML,
    FBW_FORMAT_CSV,
    FBW_FORMAT_PROMETHEUS,
    FBW_FORMAT_PORTS_CSV,
};

struct fbw_printing {
    enum fbw_format format;
    enum fbw_verdict fail_from; /* Milder verdicts exit with 0. */
};

int fbw_printing_from_args(const struct fbw_args *args, struct fbw_printing *printing,
                           struct fbw_error *err);
void fbw_print_report(FILE *out, enum fbw_format format, const struct fbw_view *view,
                      const struct fbw_policy *policy);

/* The report as --format json gives it, with the ports that the server lists apart, and with the
 * members of `more`, which may be NULL. */
void fbw_print_report_json(FILE *out, const struct fbw_report *report, json_t *more);

/* One line of JSON. Takes the reference. */
void fbw_print_json(FILE *out, json_t *value);
int fbw_exit_status(const struct fbw_printing *printing, enum fbw_verdict verdict);

#endif
