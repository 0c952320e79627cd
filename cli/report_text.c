#include "cli/report_text.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/output/text.h"

enum { SLOWEST_SHOWN = 10, HISTORY_SHOWN = 20 };

/* Another figure than a headline is worth a line from this far under what was expected. */
static const double notable_share = 0.9;

const char *fbw_text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "-";
}

double fbw_number_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

struct cell {
    char text[32];
};

static struct cell cell_of(double number, const char *suffix)
{
    struct cell cell = {"-"};
    if (isfinite(number))
        snprintf(cell.text, sizeof cell.text, "%.1f%s", number, suffix);
    return cell;
}

void fbw_write_slowest(FILE *out, const struct fbw_report *report, const json_t *ranking)
{
    fbw_write_text(out, report);
    if (json_array_size(ranking) == 0)
        return;
    fprintf(out,
            "\nSlowest of %zu GPU%s, each by its worst figure against the spread of its peers:\n",
            json_array_size(ranking), json_array_size(ranking) == 1 ? "" : "s");
    fprintf(out, "  %-16s %3s  %-18s %9s %9s %7s  %s\n", "HOST", "GPU", "TEST", "MEASURED",
            "EXPECTED", "SHARE", "UNIT");
    for (size_t i = 0; i < json_array_size(ranking) && i < SLOWEST_SHOWN; i++) {
        const json_t *rank = json_array_get(ranking, i);
        fbw_write_inert(out, "  %-16s %3.0f  %-18s %9.1f %9.1f %6.1f%%  %s",
                        fbw_text_at(rank, "host"), fbw_number_at(rank, "index"),
                        fbw_text_at(rank, "test"), fbw_number_at(rank, "median"),
                        fbw_number_at(rank, "expected"), fbw_number_at(rank, "percent"),
                        fbw_text_at(rank, "unit"));
    }
}

static void write_identity(FILE *out, const json_t *card)
{
    static const struct {
        const char *label, *key;
    } rows[] = {
        {"Model", "model"},
        {"UUID", "uuid"},
        {"Serial", "serial"},
        {"Part number", "board_part_number"},
        {"VBIOS", "vbios"},
        {"Host", "host"},
        {"Platform", "platform"},
        {"Slot", "pci_bus_id"},
        {"Module", "module_id"},
        {"Driver", "driver_version"},
        {"Measured", "measured_at"},
        {"ECC errors", "ecc_uncorrected_lifetime"},
        {"Rows remapped", "rows_remapped"},
    };
    for (size_t i = 0; i < FBW_COUNT(rows); i++) {
        const json_t *value = json_object_get(card, rows[i].key);
        if (!value)
            value = json_object_get(json_object_get(card, "facts"), rows[i].key);
        if (json_is_number(value))
            fprintf(out, "  %-14s %g\n", rows[i].label, json_number_value(value));
        else
            fbw_write_inert(out, "  %-14s %s", rows[i].label,
                            value ? json_string_value(value) : "unknown");
    }
}

static void write_findings(FILE *out, const struct fbw_report *report, const json_t *card)
{
    for (size_t i = 0; i < report->finding_count; i++) {
        fputc('\n', out);
        fbw_write_finding(out, report, &report->findings[i]);
    }
    const json_t *findings = json_object_get(card, "findings");
    if (json_is_true(json_object_get(card, "present")) || json_array_size(findings) == 0)
        return;
    fputs("\nFindings when it was last seen:\n", out);
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        fbw_write_inert(out, "  %s %s: %s", fbw_text_at(finding, "severity"),
                        fbw_text_at(finding, "code"), fbw_text_at(finding, "summary"));
    }
}

static void write_figures(FILE *out, const json_t *figures)
{
    const char *row = "  %-26s %9s %9s %7s  %-8s %s%s\n";
    if (json_array_size(figures) > 0) {
        fputs("\nFigures:\n", out);
        fprintf(out, row, "TEST", "MEASURED", "EXPECTED", "SHARE", "UNIT", "WHEN", "");
    }
    for (size_t i = 0; i < json_array_size(figures); i++) {
        const json_t *figure = json_array_get(figures, i);
        double median = fbw_number_at(figure, "median"),
               expected = fbw_number_at(figure, "expected");
        bool wrong = fbw_number_at(figure, "mismatches") > 0;
        bool low =
            fbw_same_text(fbw_text_at(figure, "unit"), "GB/s") && median < notable_share * expected;
        if (wrong || low || json_is_true(json_object_get(figure, "headline")))
            fprintf(out, row, fbw_text_at(figure, "test"), cell_of(median, "").text,
                    cell_of(expected, "").text, cell_of(100 * median / expected, "%").text,
                    fbw_text_at(figure, "unit"), fbw_text_at(figure, "measured_at"),
                    wrong ? "  wrong data" : "");
    }
}

static void write_history(FILE *out, const json_t *history)
{
    size_t count = json_array_size(history);
    size_t first = count > HISTORY_SHOWN ? count - HISTORY_SHOWN : 0;
    if (count > 0)
        fprintf(out, "\nHistory%s:\n  %-20s %-10s %-16s %-11s %11s %8s  %s\n",
                first ? " (the newest runs; --format json has more)" : "", "WHEN", "HOST", "SLOT",
                "DRIVER", fbw_tests[FBW_MEMORY_READ].name, fbw_tests[FBW_HOST_H2D].name,
                "FINDINGS");
    for (size_t i = first; i < count; i++) {
        const json_t *run = json_array_get(history, i), *figures = json_object_get(run, "figures");
        struct fbw_strings codes = {0};
        struct fbw_error ignored;
        fbw_json_get_strings(run, "findings", &codes, &ignored);
        char *findings = fbw_strings_join(&codes, ", ");
        fbw_write_inert(out, "  %-20s %-10s %-16s %-11s %11s %8s  %s",
                        fbw_text_at(run, "measured_at"), fbw_text_at(run, "host"),
                        fbw_text_at(run, "pci_bus_id"), fbw_text_at(run, "driver_version"),
                        cell_of(fbw_number_at(figures, fbw_tests[FBW_MEMORY_READ].name), "").text,
                        cell_of(fbw_number_at(figures, fbw_tests[FBW_HOST_H2D].name), "").text,
                        *findings ? findings : "-");
        free(findings);
        fbw_strings_clear(&codes);
    }
}

void fbw_write_card(FILE *out, const struct fbw_report *report, const json_t *card)
{
    const char *mark = report->simulated ? " (SIMULATED)" : "";
    if (json_is_true(json_object_get(card, "present")))
        fbw_write_inert(out, "GPU %.0f of %s: %s%s", fbw_number_at(card, "index"),
                        fbw_text_at(card, "host"), fbw_verdict_names[report->verdict], mark);
    else
        fbw_write_inert(out, "This card is no longer in %s, where it was last seen%s",
                        fbw_text_at(card, "host"), mark);
    fputc('\n', out);
    write_identity(out, card);
    write_findings(out, report, card);
    write_figures(out, json_object_get(card, "figures"));
    write_history(out, json_object_get(card, "history"));
    fputs("\nTo reproduce:\n", out);
    fbw_write_inert(out, "  %s", fbw_text_at(card, "command"));
}
