/* What all text for a terminal is made of. */
#ifndef FBW_OUTPUT_TERMINAL_H
#define FBW_OUTPUT_TERMINAL_H

#include "common/clock.h"
#include "common/json.h"

/* One line and its newline. Control characters are blanked, since records can hold any text. */
void fbw_write_inert(FILE *out, const char *format, ...) FBW_PRINTF(2);

/* "just now", "5 min ago" or "between 3 days and 5 min ago". */
struct fbw_ago_text {
    char text[96];
};
struct fbw_ago_text fbw_ago(time_t oldest, time_t newest, time_t now);

/* A host list, folded, and cut to about `width` characters if that is not 0. */
char *fbw_fold_briefly(const struct fbw_strings *hosts, size_t width);

/* An object's members, for printing. An absent one is "-", or NAN as a number. */
const char *fbw_text_at(const json_t *object, const char *key);
double fbw_number_at(const json_t *object, const char *key);
bool fbw_flag_at(const json_t *object, const char *key);
struct fbw_time_text fbw_age_at(const json_t *object, const char *key, time_t now);

/* A member that is a list of texts, joined by commas; empty if it is absent. */
char *fbw_list_at(const json_t *object, const char *key);

/* A number with one decimal, or three digits if it is small, and then the suffix, or "-" if it is
 * unknown. */
struct fbw_cell {
    char text[32];
};
struct fbw_cell fbw_cell_of(double number, const char *suffix);

/* The subject that a row of a ranking or a comparison names: "n2 GPU 3", "n2 GPU 3 to 5" or "n2".
 */
char *fbw_row_subject(const json_t *row);

/* Where a finding is: "n2 GPUs 0-3", "n2 port ib0", "switch leaf1, rail ib0" or "n[1,5]". */
char *fbw_finding_place(const json_t *finding);

/* A row's test, with its pair if it has one: "peer.write 3 to 5". */
char *fbw_row_test(const json_t *row);

/* For a finding of a burn-in, the line that says in how many passes it showed. */
void fbw_write_passes(FILE *out, int indent, const json_t *evidence);

/* What a finding's evidence adds to its sentence: the passes that failed, and its symptoms. */
void fbw_write_evidence(FILE *out, const json_t *evidence);

/* The line that names an object's `version` and `policy`. */
void fbw_write_provenance(FILE *out, const json_t *object);

#endif
