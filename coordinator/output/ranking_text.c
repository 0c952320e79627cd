#include "coordinator/output/ranking_text.h"

#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/output/terminal.h"

static const struct list {
    const char *member, *noun, *column;
    int column_width;
    size_t shown;
} lists[] = {
    {"slowest", "GPU", "GPU", 3, 10},
    {"slowest_ports", "port", "PORT", 10, 5},
    {"slowest_nodes", "node", "", 3, 3},
};

#define ROW "  %-16s %-*s  %-18s %9s %9s %7s %8s  %s"

static void write_row(FILE *out, const struct list *list, const json_t *row, time_t now)
{
    char *test = fbw_row_test(row);
    char *part = json_object_get(row, "index")
                     ? fbw_format("%3.0f", fbw_number_at(row, "index"))
                     : fbw_strdup(json_object_get(row, "port") ? fbw_text_at(row, "port") : "");
    fbw_write_inert(out, ROW, fbw_text_at(row, "host"), list->column_width, part, test,
                    fbw_cell_of(fbw_number_at(row, "median"), "").text,
                    fbw_cell_of(fbw_number_at(row, "expected"), "").text,
                    fbw_cell_of(fbw_number_at(row, "percent"), "%").text,
                    fbw_age_at(row, "measured_at", now).text, fbw_text_at(row, "unit"));
    free(part);
    free(test);
}

void fbw_write_rankings(FILE *out, const json_t *rankings, time_t now)
{
    FBW_EACH (list, lists, FBW_COUNT(lists)) {
        const json_t *rows = json_object_get(rankings, list->member);
        size_t count = json_array_size(rows);
        if (count == 0)
            continue;
        if (count == 1)
            fprintf(out, "\nThe one %s, by its worst figure:\n", list->noun);
        else
            fprintf(out,
                    "\nSlowest of %s, each by its worst figure against the spread of its peers:\n",
                    fbw_count(count, list->noun).text);
        fbw_write_inert(out, ROW, "HOST", list->column_width, list->column, "TEST", "MEASURED",
                        "EXPECTED", "SHARE", "AGE", "UNIT");
        for (size_t i = 0; i < count && i < list->shown; i++)
            write_row(out, list, json_array_get(rows, i), now);
    }
}
