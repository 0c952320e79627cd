#include "coordinator/output/ticket_text.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "common/tests.h"
#include "coordinator/output/terminal.h"

enum { HISTORY_SHOWN = 20 };

/* Another figure than a headline is worth a line from this far under what was expected. */
static const double notable_share = 0.9;

static void write_title(FILE *out, const json_t *ticket)
{
    const char *host = fbw_text_at(ticket, "host");
    const char *mark =
        fbw_same_text(fbw_text_at(ticket, "source"), "simulated") ? " (SIMULATED)" : "";
    if (fbw_flag_at(ticket, "present"))
        fbw_write_inert(out, "GPU %.0f of %s: %s%s", fbw_number_at(ticket, "index"), host,
                        fbw_text_at(ticket, "verdict"), mark);
    else
        fbw_write_inert(out, "This card is no longer in %s, where it was last seen%s", host, mark);
    if (json_object_get(ticket, "scope"))
        fbw_write_inert(out, "Scope: %s.", fbw_text_at(ticket, "scope"));
}

static void write_identity(FILE *out, const json_t *ticket)
{
    static const struct {
        const char *label, *key;
    } rows[] = {
        {"Model", "model"},
        {"Serial", "serial"},
        {"UUID", "uuid"},
        {"Part number", "board_part_number"},
        {"VBIOS", "vbios"},
        {"Host", "host"},
        {"Platform", "platform"},
        {"Chassis serial", "chassis_serial"},
        {"Slot", "pci_bus_id"},
        {"Module", "module_id"},
        {"Driver", "driver_version"},
        {"Last seen", "measured_at"},
        {"ECC errors", "ecc_uncorrected_lifetime"},
        {"Rows remapped", "rows_remapped"},
    };
    fputc('\n', out);
    FBW_EACH (row, rows, FBW_COUNT(rows)) {
        const json_t *value = json_object_get(ticket, row->key);
        if (!value)
            value = json_object_get(json_object_get(ticket, "facts"), row->key);
        if (json_is_number(value))
            fprintf(out, "  %-15s %.0f\n", row->label, json_number_value(value));
        else
            fbw_write_inert(out, "  %-15s %s", row->label,
                            value ? json_string_value(value) : "unknown");
    }
}

static void write_findings(FILE *out, const char *heading, const json_t *findings)
{
    if (json_array_size(findings) > 0)
        fprintf(out, "\n%s:\n", heading);
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        bool has_past = fbw_same_text(fbw_text_at(finding, "state"), "still_there");
        fbw_write_inert(out, "  %s%s %s, measured %s%s%s", fbw_text_at(finding, "severity"),
                        json_object_get(finding, "waiver") ? " (waived)" : "",
                        fbw_text_at(finding, "code"), fbw_text_at(finding, "measured_at"),
                        has_past ? ", first seen " : "",
                        has_past ? fbw_text_at(finding, "since") : "");
        fbw_write_inert(out, "    %s", fbw_text_at(finding, "summary"));
        fbw_write_evidence(out, json_object_get(finding, "evidence"));
        fbw_write_inert(out, "    Action: %s", fbw_text_at(finding, "action"));
    }
}

static bool is_notable(const json_t *figure)
{
    return fbw_flag_at(figure, "headline") ||
           (fbw_same_text(fbw_text_at(figure, "unit"), "GB/s") &&
            fbw_number_at(figure, "median") < notable_share * fbw_number_at(figure, "expected"));
}

/* What a failing figure's median does not show. */
static void write_details(FILE *out, const json_t *figure)
{
    double wrong = fbw_number_at(figure, "mismatches"), slowest = fbw_number_at(figure, "slowest");
    bool has_places = json_object_get(figure, "wrong_at");
    if (wrong > 0)
        fprintf(out, "      %s%s%s\n", fbw_count(wrong, "wrong word").text,
                has_places ? ", at " : "", has_places ? fbw_text_at(figure, "wrong_at") : "");
    else if (!isnan(slowest))
        fprintf(out, "      Its slowest part, number %.0f, gives %s\n",
                fbw_number_at(figure, "slowest_part"), fbw_cell_of(slowest, "").text);
}

static void write_figures(FILE *out, const char *heading, const json_t *figures, bool failing)
{
    const char *row = "  %-26s %9s %9s %7s  %-8s %s\n";
    for (size_t i = 0, shown = 0; i < json_array_size(figures); i++) {
        const json_t *figure = json_array_get(figures, i);
        if (fbw_flag_at(figure, "failing") != failing || !(failing || is_notable(figure)))
            continue;
        if (shown++ == 0) {
            fprintf(out, "\n%s:\n", heading);
            fprintf(out, row, "TEST", "MEASURED", "EXPECTED", "SHARE", "UNIT", "WHEN");
        }
        double median = fbw_number_at(figure, "median");
        double expected = fbw_number_at(figure, "expected");
        char *test = fbw_row_test(figure);
        fprintf(out, row, test, fbw_cell_of(median, "").text, fbw_cell_of(expected, "").text,
                fbw_cell_of(100 * median / expected, "%").text, fbw_text_at(figure, "unit"),
                fbw_text_at(figure, "measured_at"));
        if (failing)
            write_details(out, figure);
        free(test);
    }
}

static void write_xids(FILE *out, const json_t *xids)
{
    fprintf(out, "\nXids:%s\n",
            !xids                   ? " unknown, since the kernel log could not be read"
            : json_array_size(xids) ? ""
                                    : " none");
    for (size_t i = 0; i < json_array_size(xids); i++) {
        const json_t *xid = json_array_get(xids, i);
        bool is_dated = json_object_get(xid, "logged_at");
        fprintf(out, "  Xid %.0f%s%s%s\n", fbw_number_at(xid, "code"),
                fbw_flag_at(xid, "under_load") ? ", raised during the measurement" : "",
                is_dated ? ", last logged " : "", is_dated ? fbw_text_at(xid, "logged_at") : "");
    }
}

static void write_history(FILE *out, const json_t *history)
{
    static const enum fbw_test tests[] = {FBW_MEMORY_READ, FBW_HOST_H2D, FBW_PEER_WRITE};
#define HISTORY_ROW "  %-20s %-8s %-10s %-16s %-11s %11s %8s %10s  %s"
    size_t count = json_array_size(history);
    size_t first = count > HISTORY_SHOWN ? count - HISTORY_SHOWN : 0;
    if (count > 0)
        fprintf(out, "\nHistory%s:\n" HISTORY_ROW "\n",
                first ? " (the newest runs; --format json has more)" : "", "WHEN", "SUITE", "HOST",
                "SLOT", "DRIVER", fbw_tests[tests[0]].name, fbw_tests[tests[1]].name,
                fbw_tests[tests[2]].name, "FINDINGS");
    for (size_t i = first; i < count; i++) {
        const json_t *run = json_array_get(history, i), *figures = json_object_get(run, "figures");
        struct fbw_cell cells[FBW_COUNT(tests)];
        for (size_t t = 0; t < FBW_COUNT(tests); t++)
            cells[t] = fbw_cell_of(fbw_number_at(figures, fbw_tests[tests[t]].name), "");
        char *findings = fbw_list_at(run, "findings");
        fbw_write_inert(out, HISTORY_ROW, fbw_text_at(run, "measured_at"),
                        json_object_get(run, "tests") ? "--tests" : fbw_text_at(run, "suite"),
                        fbw_text_at(run, "host"), fbw_text_at(run, "pci_bus_id"),
                        fbw_text_at(run, "driver_version"), cells[0].text, cells[1].text,
                        cells[2].text, *findings ? findings : "-");
        free(findings);
    }
}

void fbw_write_ticket(FILE *out, const json_t *ticket)
{
    const json_t *figures = json_object_get(ticket, "figures");
    write_title(out, ticket);
    write_identity(out, ticket);
    write_findings(out,
                   fbw_flag_at(ticket, "present") ? "Findings" : "Findings when it was last seen",
                   json_object_get(ticket, "findings"));
    write_findings(out, "Findings about its node", json_object_get(ticket, "node_findings"));
    write_figures(out, "Failing figures", figures, true);
    write_figures(out,
                  json_is_true(json_object_get(json_array_get(figures, 0), "failing"))
                      ? "Other figures"
                      : "Figures",
                  figures, false);
    write_xids(out, json_object_get(ticket, "xids"));
    write_history(out, json_object_get(ticket, "history"));
    fputs("\nTo reproduce:\n", out);
    fbw_write_inert(out, "  %s", fbw_text_at(ticket, "command"));
    fputc('\n', out);
    fbw_write_provenance(out, ticket);
}

void fbw_write_tickets(FILE *out, const json_t *tickets)
{
    size_t count = json_array_size(tickets);
    if (count == 0)
        fputs("No card has a warning or a critical finding.\n", out);
    for (size_t i = 0; i < count; i++) {
        if (count > 1)
            fprintf(out, "%s======== Ticket %zu of %zu ========\n", i ? "\n" : "", i + 1, count);
        fbw_write_ticket(out, json_array_get(tickets, i));
    }
}
