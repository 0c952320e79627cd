#include "coordinator/upkeep/sweep.h"

#include <math.h>
#include <stdlib.h>

#include "common/hostlist.h"
#include "common/memory.h"
#include "coordinator/store/store.h"
#include "coordinator/upkeep/roster.h"

static const char job_name[] = "fleetbw-sweep";

/* When the node last had a suite as large as the sweep's; 0 for never. A node that was too broken
 * to give any result was measured all the same. */
static time_t last_measured(const struct fbw_sweep *sweep, const struct fbw_node_report *judged)
{
    const struct fbw_node *node = judged->member->node;
    if (node->source == FBW_SIMULATED && !sweep->simulated)
        return 0;
    time_t oldest = 0;
    for (size_t g = 0; g < node->gpu_count; g++) {
        const struct fbw_results *results = &node->gpus[g].results;
        time_t newest = 0;
        for (size_t i = 0; i < results->count; i++) {
            const struct fbw_result *result = &results->items[i];
            time_t at = result->measured_at ? result->measured_at : node->measured_at;
            if (fbw_tests[result->test].suite >= sweep->suite && at > newest)
                newest = at;
        }
        if (newest && (!oldest || newest < oldest))
            oldest = newest;
    }
    return oldest || judged->verdict != FBW_CRITICAL ? oldest : node->measured_at;
}

struct due {
    const char *host;
    time_t measured_at;
};

static int compare_due(const void *a, const void *b)
{
    const struct due *x = a;
    const struct due *y = b;
    if (x->measured_at != y->measured_at)
        return x->measured_at < y->measured_at ? -1 : 1;
    return fbw_compare_hosts(x->host, y->host);
}

static void choose(const struct fbw_sweep *sweep, const struct fbw_report *fleet,
                   const struct fbw_slurm_nodes *nodes, const struct fbw_strings *queued,
                   struct fbw_sweep_choice *choice)
{
    struct due *due = NULL;
    size_t due_count = 0;
    struct fbw_roster roster = fbw_roster_of(fleet, nodes);
    FBW_EACH (known, roster.nodes, roster.count) {
        const struct fbw_slurm_node *node = known->slurm;
        if (!node->has_gpus)
            continue;
        time_t measured_at = 0;
        for (size_t i = 0; i < known->record_count; i++) {
            time_t at = last_measured(sweep, known->records[i]);
            measured_at = at > measured_at ? at : measured_at;
        }
        bool is_due = difftime(sweep->now, measured_at) >= sweep->older_than_s || !measured_at;
        fbw_strings_add(&choice->partition, node->host);
        choice->adds_hosts |= known->record_count == 0;
        if (fbw_strings_contain(queued, node->host))
            fbw_strings_add(&choice->queued, node->host);
        else if (is_due && !node->takes_jobs)
            fbw_strings_add(&choice->unavailable, node->host);
        else if (is_due)
            *FBW_APPEND(due, due_count) = (struct due){node->host, measured_at};
    }
    fbw_sort(due, due_count, sizeof *due, compare_due);
    for (size_t i = 0; i < due_count; i++) {
        bool fits = choice->queued.count + i < sweep->max_pending;
        fbw_strings_add(fits ? &choice->chosen : &choice->deferred, due[i].host);
    }
    free(due);
    fbw_roster_clear(&roster);
}

int fbw_sweep_choose(const struct fbw_sweep *sweep, const struct fbw_report *fleet,
                     struct fbw_sweep_choice *choice, struct fbw_error *err)
{
    struct fbw_slurm_nodes nodes = {0};
    struct fbw_strings queued = {0};
    int status = fbw_slurm_nodes(sweep->partition, &nodes, err);
    if (status == 0)
        status = fbw_slurm_queued_hosts(job_name, &queued, err);
    if (status == 0)
        choose(sweep, fleet, &nodes, &queued, choice);
    fbw_strings_clear(&queued);
    fbw_slurm_nodes_clear(&nodes);
    return status;
}

int fbw_sweep_begin(const struct fbw_sweep *sweep, const struct fbw_sweep_choice *choice,
                    struct fbw_run *run, struct fbw_error *err)
{
    *run = (struct fbw_run){
        .state = FBW_RUN_MEASURING,
        .sweep = true,
        .suite = sweep->suite,
        .simulated = sweep->simulated,
        .partition = fbw_strdup(sweep->partition),
        .started_at = sweep->now,
        .alive_until = sweep->now + (time_t)(sweep->deadline_s + sweep->job_s),
    };
    fbw_strings_extend(&run->hosts, &choice->chosen);
    fbw_strings_extend(&run->partition_hosts, &choice->partition);
    return fbw_store_begin_run(sweep->store, run, err);
}

static int submit_one(const struct fbw_sweep *sweep, const char *id, const char *host,
                      struct fbw_error *err)
{
    struct fbw_strings options = {0};
    fbw_strings_split(&options, "--nodes=1 --exclusive --gres=gpu:1 --mem=0 --no-requeue", " ");
    fbw_strings_take(&options, fbw_format("--partition=%s", sweep->partition));
    fbw_strings_take(&options, fbw_format("--time=%.0f", ceil(sweep->job_s / 60)));
    fbw_strings_take(&options, fbw_format("--deadline=now+%.0f", sweep->deadline_s + sweep->job_s));
    fbw_strings_take(&options, fbw_format("--chdir=%s/runs/%s", sweep->store, id));
    fbw_strings_take(&options, fbw_format("--output=%s.out", host));
    fbw_strings_extend(&options, &sweep->sbatch_options);
    /* Last, so that no option can hide the job from the next sweep. */
    fbw_strings_take(&options, fbw_format("--job-name=%s", job_name));
    fbw_strings_take(&options, fbw_format("--nodelist=%s", host));

    struct fbw_strings command = {0};
    fbw_strings_extend(&command, &sweep->command);
    fbw_strings_take(&command, fbw_format("--run-id=%s", id));
    int status = fbw_slurm_submit(&options, &command, err);
    fbw_strings_clear(&command);
    fbw_strings_clear(&options);
    return status < 0 ? fbw_fail_in(err, "the job for %s", host) : 0;
}

int fbw_sweep_submit(const struct fbw_sweep *sweep, struct fbw_run *run, struct fbw_error *err)
{
    struct fbw_strings chosen = run->hosts;
    run->hosts = (struct fbw_strings){0};
    int status = 0;
    for (size_t i = 0; status == 0 && i < chosen.count; i++) {
        status = submit_one(sweep, run->id, chosen.items[i], err);
        if (status == 0)
            fbw_strings_add(&run->hosts, chosen.items[i]);
    }
    fbw_strings_clear(&chosen);
    /* If this fails too, the run merely waits for its deadline; Slurm's refusal is the news. */
    struct fbw_error unwritten;
    if (status < 0)
        fbw_store_write_run(sweep->store, run, &unwritten);
    return status;
}

void fbw_sweep_choice_clear(struct fbw_sweep_choice *choice)
{
    fbw_strings_clear(&choice->partition);
    fbw_strings_clear(&choice->chosen);
    fbw_strings_clear(&choice->queued);
    fbw_strings_clear(&choice->unavailable);
    fbw_strings_clear(&choice->deferred);
}
