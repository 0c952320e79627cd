#include "coordinator/judge/network/network_findings.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#include "common/hostlist.h"
#include "common/memory.h"
#include "coordinator/judge/findings.h"
#include "coordinator/judge/network/rail_cohorts.h"
#include "coordinator/judge/network/retest_offers.h"
#include "coordinator/judge/rules.h"

enum { HOSTS_IN_A_COMMAND_MAX = 2 };

static bool is_resolved(const struct fbw_member *member,
                        const struct fbw_network_candidate *candidate)
{
    FBW_EACH (resolution, member->resolutions, member->resolution_count)
        if (resolution->code == candidate->code && resolution->subject.kind == FBW_SUBJECT_NODE &&
            resolution->at >= candidate->measured_at)
            return true;
    return false;
}

static bool is_to_be_reported(const struct fbw_cohorts *cohorts,
                              const struct fbw_network_candidate *candidate)
{
    bool is_reported = false;
    FBW_EACH (at, candidate->nodes.items, candidate->nodes.count) {
        if (is_resolved(cohorts->nodes[*at].member, candidate))
            return false;
        is_reported |= !cohorts->nodes[*at].member->peer_only;
    }
    return is_reported;
}

/* A path's waiver may name either end. Any other's must cover every host. */
static const struct fbw_waiver *find_waiver(const struct fbw_policy *policy,
                                            const struct fbw_network_candidate *candidate,
                                            const struct fbw_strings *hosts)
{
    const struct fbw_waiver *found = NULL;
    for (size_t i = 0; i < hosts->count; i++) {
        const struct fbw_waiver *waiver =
            fbw_policy_waiver(policy,
                              (struct fbw_waivable){hosts->items[i], .port = candidate->rail,
                                                    .leaf = candidate->leaf},
                              candidate->code);
        if (!waiver && !candidate->is_path)
            return NULL;
        if (waiver && (!found || candidate->is_path == (waiver->expires > found->expires)))
            found = waiver;
    }
    return found;
}

static int compare_names(const void *a, const void *b)
{
    return fbw_compare_hosts(*(char *const *)a, *(char *const *)b);
}

static struct fbw_strings hosts_of(const struct fbw_cohorts *cohorts,
                                   const struct fbw_network_candidate *candidate)
{
    struct fbw_strings hosts = {0};
    FBW_EACH (at, candidate->nodes.items, candidate->nodes.count)
        if (candidate->is_path || !cohorts->nodes[*at].member->peer_only)
            fbw_strings_add(&hosts, cohorts->nodes[*at].node->host);
    if (candidate->absent_host)
        fbw_strings_add(&hosts, candidate->absent_host);
    fbw_sort(hosts.items, hosts.count, sizeof *hosts.items, compare_names);
    return hosts;
}

static struct fbw_finding finding_of(struct fbw_network_context *context,
                                     const struct fbw_network_candidate *candidate)
{
    const struct fbw_policy *policy = context->cohorts->policy;
    const struct fbw_node *node = context->cohorts->nodes[candidate->nodes.items[0]].node;
    struct fbw_finding finding = {
        .code = candidate->code,
        .kind =
            candidate->severity == FBW_NOTE ? FBW_MISCONFIGURED : fbw_rules[candidate->code].kind,
        .severity = fbw_regraded(policy, candidate->code, candidate->severity),
        .leaf = fbw_strdup(candidate->leaf),
        .hosts = hosts_of(context->cohorts, candidate),
        .source = node->source,
        .loss_percent = fmax(candidate->loss_percent, 0),
        .summary = fbw_strdup(candidate->summary),
        .action =
            fbw_strdup(candidate->action ? candidate->action : fbw_rules[candidate->code].action),
        .evidence = json_copy(candidate->evidence),
        .since = candidate->measured_at,
        .measured_at = candidate->measured_at,
    };
    if (candidate->tests && finding.hosts.count <= HOSTS_IN_A_COMMAND_MAX)
        fbw_add_retest_command(&finding, node, &finding.hosts, candidate->tests);
    const struct fbw_waiver *waiver = fbw_waiver_in_force(
        find_waiver(policy, candidate, &finding.hosts), context->report->fleet->now,
        &context->report->changes_at, finding.evidence);
    finding.waiver = waiver ? fbw_strdup(waiver->reason) : NULL;
    finding.waiver_expires = waiver ? waiver->expires : 0;
    return finding;
}

static void add_rail(struct fbw_finding *finding, const char *rail)
{
    if (rail && fbw_finding_names_port(finding, rail))
        return;
    if (rail)
        fbw_strings_add(&finding->ports, rail);
    if (finding->leaf)
        *FBW_APPEND(finding->subjects, finding->subject_count) =
            fbw_subject_of_switch(finding->leaf, rail);
    for (size_t i = 0; !finding->leaf && i < finding->hosts.count; i++)
        *FBW_APPEND(finding->subjects, finding->subject_count) =
            rail ? fbw_subject_of_port(finding->hosts.items[i], rail)
                 : fbw_subject_of_node(finding->hosts.items[i]);
}

/* The sentence and the evidence are the worst rail's. */
static void merge(struct fbw_finding *into, struct fbw_finding *from)
{
    if (from->loss_percent > into->loss_percent) {
        into->loss_percent = from->loss_percent;
        fbw_set_text(&into->summary, from->summary);
        fbw_set_text(&into->action, from->action);
        json_decref(into->evidence);
        into->evidence = json_incref(from->evidence);
    }
    if (from->measured_at > into->measured_at)
        into->measured_at = from->measured_at;
    fbw_finding_clear(from);
}

static void keep(struct fbw_network_context *context, const struct fbw_network_candidate *candidate)
{
    struct fbw_network_report *network = &context->report->network;
    struct fbw_finding finding = finding_of(context, candidate);
    char *hosts = fbw_strings_join(&finding.hosts, ",");
    char *key = fbw_format("%d %d %d %d %s\n%s", finding.code, finding.severity, finding.source,
                           candidate->is_path, finding.leaf ? finding.leaf : hosts,
                           finding.waiver ? finding.waiver : "");
    const json_t *place = json_object_get(context->places, key);
    struct fbw_finding *kept = place ? &network->findings[json_integer_value(place)] : NULL;
    if (kept) {
        merge(kept, &finding);
    } else {
        json_object_set_new_nocheck(context->places, key,
                                    json_integer((json_int_t)network->finding_count));
        kept = FBW_APPEND(network->findings, network->finding_count);
        *kept = finding;
    }
    add_rail(kept, candidate->rail);
    fbw_worsen(&context->report->verdict, fbw_finding_weight(kept));
    free(key);
    free(hosts);
}

void fbw_add_network_finding(struct fbw_network_context *context,
                             struct fbw_network_candidate candidate)
{
    unsigned explains =
        candidate.code == FBW_CODE_DATA_CORRUPTION ? FBW_WRONG_SUMS : FBW_SLOW_ALL_REDUCE;
    if (candidate.loss_percent >= 100 || candidate.code == FBW_CODE_COLLECTIVE_FAILED)
        explains |= FBW_FAILED_ALL_REDUCE;
    FBW_EACH (at, candidate.nodes.items, candidate.nodes.count)
        context->cohorts->nodes[*at].explains |= explains;
    if (is_to_be_reported(context->cohorts, &candidate))
        keep(context, &candidate);
    free(candidate.nodes.items);
    free(candidate.summary);
    json_decref(candidate.evidence);
}

void fbw_set_network_loss(struct fbw_network_candidate *candidate, double measured, double expected,
                          const char *basis)
{
    struct fbw_candidate cited = {.evidence =
                                      candidate->evidence ? candidate->evidence : json_object()};
    candidate->loss_percent = 100 * (1 - measured / expected);
    candidate->evidence = cited.evidence;
    fbw_cite(&cited, "measured", measured);
    fbw_cite(&cited, "expected", expected);
    fbw_cite(&cited, "loss_percent", candidate->loss_percent);
    fbw_cite_text(&cited, "compared_with", basis);
}

struct fbw_network_candidate fbw_candidate_for_path(const struct fbw_rail *rail,
                                                    const struct fbw_path_verdict *path)
{
    const struct fbw_transfer *transfer = path->transfer;
    struct fbw_network_candidate candidate = {
        .severity = FBW_WARNING,
        .is_path = true,
        .absent_host = path->partner == SIZE_MAX ? transfer->partner : NULL,
        .measured_at = transfer->measured_at ? transfer->measured_at
                                             : rail->ports[path->port].node->measured_at,
        .evidence = json_object(),
    };
    *FBW_APPEND(candidate.nodes.items, candidate.nodes.count) = rail->ports[path->port].node_at;
    if (path->partner != SIZE_MAX)
        *FBW_APPEND(candidate.nodes.items, candidate.nodes.count) =
            rail->ports[path->partner].node_at;
    fbw_json_put(candidate.evidence, "reason", fbw_json_text(transfer->reason));
    if (path->fault == FBW_PATH_IS_CORRUPT) {
        candidate.code = FBW_CODE_DATA_CORRUPTION;
        candidate.severity = FBW_CRITICAL;
        candidate.action =
            "Distrust recent jobs that used both nodes. Run the deep suite on each, check the "
            "switches between them, and end this with fleetbw resolve.";
        fbw_json_put(candidate.evidence, "mismatches", fbw_json_number(transfer->mismatches));
    }
    return candidate;
}

void fbw_network_candidate_add(struct fbw_network_candidate *candidate, const struct fbw_rail *rail,
                               size_t at, enum fbw_memory memory)
{
    const struct fbw_rail_port *member = &rail->ports[at];
    time_t measured_at = fbw_transfers_at(member->node, member->port, memory);
    *FBW_APPEND(candidate->nodes.items, candidate->nodes.count) = member->node_at;
    if (measured_at > candidate->measured_at)
        candidate->measured_at = measured_at;
}

struct fbw_network_candidate fbw_candidate_for_rail(enum fbw_code code, const struct fbw_rail *rail,
                                                    enum fbw_memory memory)
{
    struct fbw_network_candidate candidate = {
        .code = code, .severity = FBW_WARNING, .rail = rail->name, .tests = "net.*"};
    for (size_t at = 0; at < rail->count; at++)
        if (fbw_transfers_at(rail->ports[at].node, rail->ports[at].port, memory))
            fbw_network_candidate_add(&candidate, rail, at, memory);
    return candidate;
}
