#include "coordinator/launch/burn_in.h"

#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/hostlist.h"
#include "common/memory.h"
#include "coordinator/fold/fold.h"
#include "coordinator/judge/past_passes.h"
#include "coordinator/launch/network.h"
#include "coordinator/model/pass_findings.h"

enum { LOSSES_MAX = 2, USUAL_GPUS = 8, LAUNCH_S = 2 };
enum { FAILED_LISTED_MAX = 100, NEWEST_LISTED_MAX = 100 };

struct fbw_burn_in_host {
    bool has_record;
    int losses; /* In the newest passes, without an answer between. */
};

bool fbw_is_burn_in(struct fbw_burn_in_length length)
{
    return length.passes > 0 || length.duration_s > 0;
}

static double expected_pass_s(const struct fbw_site *site, const struct fbw_plan *plan)
{
    int gpus = plan->simulated_gpus;
    FBW_EACH (host, site->hosts, site->host_count)
        gpus = host->gpus > gpus ? host->gpus : gpus;
    return LAUNCH_S + fbw_plan_expected_s(plan, gpus ? gpus : USUAL_GPUS) +
           fbw_network_expected_s(plan, site->host_count);
}

double fbw_burn_in_expected_s(struct fbw_burn_in_length length, const struct fbw_site *site,
                              const struct fbw_plan *plan)
{
    return length.duration_s + (length.passes ? length.passes : 1) * expected_pass_s(site, plan);
}

bool fbw_burn_in_is_over(const struct fbw_burn_in *burn_in)
{
    if (burn_in->length.passes)
        return burn_in->passes_done >= burn_in->length.passes;
    return fbw_now_s() - burn_in->began_s >= burn_in->length.duration_s;
}

double fbw_burn_in_time_left_s(const struct fbw_burn_in *burn_in)
{
    double pass_s = burn_in->passes_done ? burn_in->passes_took_s / burn_in->passes_done
                                         : expected_pass_s(burn_in->site, burn_in->plan);
    double now_s = fbw_now_s();
    double of_this_pass_s =
        burn_in->pass > burn_in->passes_done ? fmax(0, burn_in->pass_began_s + pass_s - now_s) : 0;
    if (burn_in->length.passes)
        return of_this_pass_s + pass_s * (burn_in->length.passes - burn_in->pass);
    return fmax(of_this_pass_s, burn_in->began_s + burn_in->length.duration_s - now_s);
}

char *fbw_describe_pass(int pass, int passes, double time_left_s)
{
    struct fbw_string_stream stream;
    FILE *out = fbw_string_begin(&stream);
    fprintf(out, "pass %d", pass);
    if (passes)
        fprintf(out, " of %d", passes);
    if (time_left_s >= 1)
        fprintf(out, ", %s left", fbw_format_age(time_left_s).text);
    return fbw_string_end(&stream);
}

bool fbw_burn_in_has_dropped(const struct fbw_burn_in *burn_in, size_t host_at)
{
    return burn_in->hosts && burn_in->hosts[host_at].losses >= LOSSES_MAX;
}

static time_t now_of(const struct fbw_burn_in *burn_in)
{
    return time(NULL) + burn_in->ledger->clock_offset_s;
}

/* Brings run.json's `burn_in` up to date, but for its list of passes. */
static int write_progress(const struct fbw_burn_in *burn_in, struct fbw_error *err)
{
    json_t *described = burn_in->ledger->run.burn_in;
    time_t ends_at = now_of(burn_in) + lround(fbw_burn_in_time_left_s(burn_in));
    json_object_update_new(described,
                           json_pack("{si si si so}", "pass", burn_in->pass, "passes_done",
                                     burn_in->passes_done, "passes_failed", burn_in->passes_failed,
                                     "ends_at", fbw_json_time(ends_at)));
    return fbw_ledger_write_run(burn_in->ledger, err);
}

static void begin(struct fbw_burn_in *burn_in)
{
    burn_in->hosts = fbw_alloc(burn_in->site->host_count, sizeof *burn_in->hosts);
    burn_in->began_s = fbw_now_s();
    json_t *described = burn_in->ledger->run.burn_in = json_pack("{s[]}", "passes");
    if (burn_in->length.passes)
        fbw_json_put(described, "passes_planned", json_integer(burn_in->length.passes));
}

int fbw_burn_in_begin_pass(struct fbw_burn_in *burn_in, struct fbw_error *err)
{
    if (burn_in->pass++ == 0)
        begin(burn_in);
    burn_in->pass_began_s = fbw_now_s();
    burn_in->pass_began_at = now_of(burn_in);
    fbw_ledger_begin_pass(burn_in->ledger);
    for (size_t i = 0; i < burn_in->site->host_count; i++) {
        if (!fbw_burn_in_has_dropped(burn_in, i))
            continue;
        struct fbw_node *absent = fbw_node_create(burn_in->site->hosts[i].name);
        absent->status = FBW_NODE_UNREACHED;
        absent->source = burn_in->plan->simulated_gpus > 0 ? FBW_SIMULATED : FBW_MEASURED;
        fbw_ledger_save(burn_in->ledger, absent, err); /* Into memory, so it cannot fail. */
        fbw_node_destroy(absent);
    }
    return write_progress(burn_in, err);
}

/* What one pass has found. */
struct tally {
    enum fbw_verdict verdict;
    struct fbw_strings hosts, codes; /* Of the findings that are neither notes nor waived. */
    json_t *by_host;                 /* Each host's `pass_findings`. */
    unsigned rules;
};

static void count_finding(const struct fbw_burn_in *burn_in, const char *host,
                          const struct fbw_finding *finding, struct tally *tally)
{
    const struct fbw_host *ours = fbw_site_host(burn_in->site, host);
    if (!ours || fbw_burn_in_has_dropped(burn_in, (size_t)(ours - burn_in->site->hosts)))
        return;
    if (fbw_is_pass_finding(finding)) {
        if (!json_object_get(tally->by_host, host))
            json_object_set_new(tally->by_host, host, json_array());
        fbw_pass_findings_add(json_object_get(tally->by_host, host), host, finding, burn_in->pass,
                              tally->rules);
    }
    if (fbw_finding_weight(finding) == FBW_OK)
        return;
    fbw_worsen(&tally->verdict, fbw_finding_weight(finding));
    fbw_strings_add(&tally->hosts, host);
    if (!fbw_strings_contain(&tally->codes, fbw_code_names[finding->code]))
        fbw_strings_add(&tally->codes, fbw_code_names[finding->code]);
}

static struct tally tally_of(const struct fbw_burn_in *burn_in, const struct fbw_report *report)
{
    struct tally tally = {.by_host = json_object(), .rules = fbw_rules_checksum(burn_in->policy)};
    FBW_EACH (finding, report->findings, report->finding_count)
        count_finding(burn_in, finding->node->host, finding, &tally);
    FBW_EACH (finding, report->network.findings, report->network.finding_count)
        FBW_EACH (host, finding->hosts.items, finding->hosts.count)
            count_finding(burn_in, *host, finding, &tally);
    return tally;
}

static size_t count_present(const struct fbw_node *record)
{
    size_t count = 0;
    FBW_EACH (gpu, record->gpus, record->gpu_count)
        count += gpu->status != FBW_STATUS_LOST;
    return count;
}

/* The record is that of a pass which shows every fault so far, the newest if there is a choice.
 * Only faults of different passes need the worse of each reading. Taken always, that would end as
 * the least of hundreds of readings, and look like a fault itself. */
static struct fbw_node *join_records(const struct fbw_policy *policy,
                                     const struct fbw_node *earlier, const struct fbw_node *later,
                                     const json_t *found, bool is_whole)
{
    /* A pass that was cut short, or found the GPUs busy, must not cost the earlier figures. */
    bool has_all = is_whole && later->status == FBW_NODE_OK;
    FBW_EACH (gpu, later->gpus, later->gpu_count)
        has_all &= !fbw_policy_gpu_was_busy(policy, &gpu->facts);
    const json_t *known = fbw_fact_json(&earlier->facts, FBW_FACT_PASS_FINDINGS);
    /* A card that one pass lacks stays in the record, as lost, or no ticket could name it. */
    bool was_short = earlier->gpu_count > 0 && earlier->gpu_count < later->gpu_count;
    bool is_short = later->gpu_count > 0 && later->gpu_count < earlier->gpu_count;
    bool loses_card = was_short || (is_short && later->gpu_count < count_present(earlier));
    if (fbw_pass_findings_are_among(known, found) && !was_short && !is_short)
        return found && has_all ? fbw_node_copy(later)
                                : fbw_fold_records(earlier, later, FBW_NEW_RUN, policy);
    bool has_first_figures =
        !fbw_record_has_load(policy, earlier) && fbw_record_has_load(policy, later);
    if (fbw_pass_findings_are_among(found, known) && !has_first_figures && !loses_card)
        return fbw_node_copy(earlier);
    /* The fold sees a GPU go, and takes one that comes for good news. */
    struct fbw_node *record = was_short ? fbw_fold_records(later, earlier, FBW_NEXT_PASS, policy)
                                        : fbw_fold_records(earlier, later, FBW_NEXT_PASS, policy);
    /* To miss a whole pass is not to be lost in the middle of one. */
    if (record->status == FBW_NODE_PARTIAL && earlier->status != FBW_NODE_PARTIAL &&
        later->status != FBW_NODE_PARTIAL)
        record->status = FBW_NODE_SILENT;
    return record;
}

static bool leaves_gpu_out(const struct fbw_policy *policy, const struct fbw_node *record)
{
    FBW_EACH (gpu, record->gpus, record->gpu_count)
        if (gpu->status == FBW_STATUS_SKIPPED || fbw_policy_gpu_was_busy(policy, &gpu->facts))
            return true;
    return record->status == FBW_NODE_UNREACHED;
}

static struct fbw_node *fold_pass(const struct fbw_burn_in *burn_in, const struct fbw_node *earlier,
                                  const struct fbw_node *later, const json_t *found, bool is_whole)
{
    static const struct fbw_facts none;
    const struct fbw_facts *before = earlier ? &earlier->facts : &none;
    const json_t *known = fbw_fact_json(before, FBW_FACT_PASS_FINDINGS);
    struct fbw_node *record = earlier
                                  ? join_records(burn_in->policy, earlier, later, found, is_whole)
                                  : fbw_node_copy(later);
    if (earlier && record->gpu_count < earlier->gpu_count) /* The run's report has no other past. */
        fbw_set_fact(
            &record->facts, FBW_FACT_GPUS_EXPECTED,
            fmax(fbw_fact(&record->facts, FBW_FACT_GPUS_EXPECTED), (double)earlier->gpu_count));
    json_t *list = known ? json_deep_copy(known) : json_array();
    fbw_pass_findings_merge(list, found);
    fbw_set_fact_json(&record->facts, FBW_FACT_PASS_FINDINGS, list);
    bool counts = later->status != FBW_NODE_UNREACHED || found;
    fbw_set_fact(&record->facts, FBW_FACT_PASSES,
                 fmax(fbw_fact(before, FBW_FACT_PASSES), 0) + counts);
    fbw_set_fact(&record->facts, FBW_FACT_PASSES_UNMEASURED,
                 fmax(fbw_fact(before, FBW_FACT_PASSES_UNMEASURED), 0) +
                     (is_whole && leaves_gpu_out(burn_in->policy, later)));
    fbw_set_fact(&record->facts, FBW_FACT_ATTEMPTS,
                 fmax(fbw_fact(before, FBW_FACT_ATTEMPTS), 0) +
                     fmax(fbw_fact(&later->facts, FBW_FACT_ATTEMPTS), 1));
    return record;
}

static int store_host(struct fbw_burn_in *burn_in, const struct fbw_node *later,
                      const struct tally *tally, bool is_whole, struct fbw_error *err)
{
    size_t at = (size_t)(fbw_site_host(burn_in->site, later->host) - burn_in->site->hosts);
    if (fbw_burn_in_has_dropped(burn_in, at))
        return 0;
    struct fbw_burn_in_host *host = &burn_in->hosts[at];
    struct fbw_node *earlier = NULL;
    if (host->has_record && fbw_ledger_load(burn_in->ledger, later->host, &earlier, err) < 0)
        return -1;
    struct fbw_node *record =
        fold_pass(burn_in, earlier, later, json_object_get(tally->by_host, later->host), is_whole);
    int status = fbw_ledger_save(burn_in->ledger, record, err);
    host->has_record = true;
    host->losses = later->status == FBW_NODE_OK ? 0 : host->losses + 1;
    fbw_node_destroy(record);
    fbw_node_destroy(earlier);
    return status;
}

/* The list keeps the newest passes, and before them the first that failed. */
static void list_pass(json_t *passes, json_t *pass)
{
    json_array_append_new(passes, pass);
    if (json_array_size(passes) <= NEWEST_LISTED_MAX)
        return;
    size_t aged = json_array_size(passes) - 1 - NEWEST_LISTED_MAX;
    if (aged >= FAILED_LISTED_MAX || !json_object_get(json_array_get(passes, aged), "codes"))
        json_array_remove(passes, aged);
}

static char *record_pass(const struct fbw_burn_in *burn_in, const struct tally *tally)
{
    json_t *pass =
        json_pack("{si so so ss}", "number", burn_in->pass, "started_at",
                  fbw_json_time(burn_in->pass_began_at), "finished_at",
                  fbw_json_time(now_of(burn_in)), "verdict", fbw_verdict_names[tally->verdict]);
    char *hosts = fbw_hostlist_fold(&tally->hosts), *codes = fbw_strings_join(&tally->codes, ", ");
    char *outcome = fbw_strdup(fbw_verdict_names[FBW_OK]);
    if (tally->verdict != FBW_OK) {
        fbw_json_put(pass, "hosts", json_string(hosts));
        fbw_json_put(pass, "codes", fbw_json_strings(&tally->codes));
        free(outcome);
        outcome = fbw_format("%s on %.200s", codes, hosts);
    }
    list_pass(json_object_get(burn_in->ledger->run.burn_in, "passes"), pass);
    free(codes);
    free(hosts);
    return outcome;
}

int fbw_burn_in_end_pass(struct fbw_burn_in *burn_in, const struct fbw_report *report,
                         bool is_whole, char **outcome, struct fbw_error *err)
{
    struct tally tally = tally_of(burn_in, report);
    struct fbw_fleet records = fbw_ledger_end_pass(burn_in->ledger);
    int status = 0;
    for (size_t i = 0; status == 0 && i < records.member_count; i++)
        status = store_host(burn_in, records.members[i].node, &tally, is_whole, err);
    fbw_fleet_clear(&records);

    bool has_failed = tally.verdict >= FBW_WARNING;
    *outcome = NULL;
    if (is_whole || has_failed) {
        burn_in->passes_done++;
        burn_in->passes_failed += has_failed;
        burn_in->passes_took_s = fbw_now_s() - burn_in->began_s;
        *outcome = record_pass(burn_in, &tally);
    }
    fbw_strings_clear(&tally.hosts);
    fbw_strings_clear(&tally.codes);
    json_decref(tally.by_host);
    return status < 0 || fbw_ledger_flush(burn_in->ledger, err) < 0 ? -1
                                                                    : write_progress(burn_in, err);
}

void fbw_burn_in_clear(struct fbw_burn_in *burn_in)
{
    free(burn_in->hosts);
}
