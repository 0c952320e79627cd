/* What a record of a burn-in remembers of its passes: the fact `pass_findings`, which lists
 * {"code", "subject", "severity", "count", "passes"} for each warning or critical finding of any
 * pass. `passes` holds the first numbers only, so the list does not grow with the night. `finding`
 * keeps the words of the first pass that was as grave. */
#ifndef FBW_PASS_FINDINGS_H
#define FBW_PASS_FINDINGS_H

#include "coordinator/model/report.h"

/* Whether a finding fails its pass. A waived one counts, since its waiver may expire. */
bool fbw_is_pass_finding(const struct fbw_finding *finding);

/* Counts a finding of that pass into the host's list. `rules` is fbw_rules_checksum's. */
void fbw_pass_findings_add(json_t *list, const char *host, const struct fbw_finding *finding,
                           int pass, unsigned rules);

/* An entry's finding. It borrows from the entry. */
struct fbw_pass_finding {
    enum fbw_code code;
    enum fbw_verdict severity;
    unsigned rules;
    time_t measured_at;
    const char *summary, *action;
    const json_t *evidence;
    int gpu; /* Its index, or -1. */
    const char *port;
    const char *hosts, *leaf; /* If it blames no node: a hostlist, and the switch or NULL; */
    const json_t *rails;      /* and a list of names. */
};

/* False if the entry has none. Of the hosts of one that blames no node, only the first has it. */
bool fbw_pass_finding_read(json_t *entry, struct fbw_pass_finding *finding);

/* Takes the words out of the list, now that the node has answered in a later run. Returns a new
 * list of the entries that stand all the same, since they rest on traffic that the record lacks. */
json_t *fbw_pass_findings_outdate(struct fbw_facts *facts, const struct fbw_node *record);

/* Puts those back once the record's facts are folded, and takes the list. */
void fbw_pass_findings_restore(struct fbw_facts *facts, json_t *standing);

/* Whether each of `some` is in `all` too, and no milder there. Wrong data never is: it adds up. */
bool fbw_pass_findings_are_among(const json_t *some, const json_t *all);

/* Adds `later`, which is of one pass, to the list. */
void fbw_pass_findings_merge(json_t *list, const json_t *later);

/* Gives the findings of such records `passes`, `failed_passes` and `failed_in` as evidence. A
 * finding of a pass that its record no longer shows is named among the report's limits. */
void fbw_cite_passes(struct fbw_report *report);

#endif
