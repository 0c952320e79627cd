/* What a record of a burn-in remembers of its passes: the fact `pass_findings`, which lists
 * {"code", "subject", "severity", "count", "passes"} for each warning or critical finding of any
 * pass. `passes` holds the first numbers only, so the list does not grow with the night. */
#ifndef FBW_PASS_FINDINGS_H
#define FBW_PASS_FINDINGS_H

#include "coordinator/model/report.h"

/* Whether a finding fails its pass. A waived one counts, since its waiver may expire. */
bool fbw_is_pass_finding(const struct fbw_finding *finding);

/* Counts a finding of that pass into the host's list. */
void fbw_pass_findings_add(json_t *list, const char *host, const struct fbw_finding *finding,
                           int pass);

/* Whether each of `some` is in `all` too, and no milder there. Wrong data never is: it adds up. */
bool fbw_pass_findings_are_among(const json_t *some, const json_t *all);

/* Adds `later`, which is of one pass, to the list. */
void fbw_pass_findings_merge(json_t *list, const json_t *later);

/* Gives the findings of such records `passes`, `failed_passes` and `failed_in` as evidence. A
 * finding of a pass that its record no longer shows is named among the report's limits. */
void fbw_cite_passes(struct fbw_report *report);

#endif
