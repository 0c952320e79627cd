#include "coordinator/model/run.h"

#include <stdlib.h>

const char *const fbw_run_state_names[FBW_RUN_STATE_COUNT] = {"measuring", "complete",
                                                              "incomplete"};

static const char *const phase_names[FBW_RUN_PHASE_COUNT] = {"nodes", "retest", "network"};

char *fbw_run_why_unreached(const struct fbw_run *run)
{
    if (run->state == FBW_RUN_MEASURING)
        return fbw_format("run %s is still waiting for it", run->id);
    if (run->reason)
        return fbw_format("run %s ended without it (%s)", run->id, run->reason);
    return fbw_format("run %s has no record of it", run->id);
}

json_t *fbw_run_to_json(const struct fbw_run *run)
{
    json_t *object = json_pack("{ss}", "schema", FBW_RUN_SCHEMA);
    fbw_json_put(object, "id", fbw_json_text(run->id));
    fbw_json_put(object, "state", json_string(fbw_run_state_names[run->state]));
    fbw_json_put(object, "reason", fbw_json_text(run->reason));
    fbw_json_put(object, "suite", json_string(fbw_suite_names[run->suite]));
    fbw_json_put(object, "tests", run->tests.count ? fbw_json_strings(&run->tests) : NULL);
    fbw_json_put(object, "simulated", json_boolean(run->simulated));
    fbw_json_put(object, "sweep", json_boolean(run->sweep));
    fbw_json_put(object, "hook", run->hook ? json_true() : NULL);
    fbw_json_put(object, "coordinator", fbw_json_text(run->coordinator));
    fbw_json_put(object, "job", fbw_json_text(run->job));
    fbw_json_put(object, "partition", fbw_json_text(run->partition));
    fbw_json_put(object, "started_at", fbw_json_time(run->started_at));
    fbw_json_put(object, "finished_at", fbw_json_time(run->finished_at));
    fbw_json_put(object, "alive_until", fbw_json_time(run->alive_until));
    fbw_json_put(object, "hosts_done", json_integer(run->hosts_done));
    if (run->state == FBW_RUN_MEASURING && !run->sweep) {
        fbw_json_put(object, "phase", json_string(phase_names[run->phase]));
        if (run->phase != FBW_RUN_NETWORK) /* Its rounds depend on what they find. */
            fbw_json_put(object, "percent_done", json_integer(run->percent_done));
    }
    fbw_json_put(object, "burn_in", json_deep_copy(run->burn_in));
    fbw_json_put(object, "hosts", fbw_json_strings(&run->hosts));
    fbw_json_put(object, "partition_hosts", fbw_json_strings(&run->partition_hosts));
    return object;
}

int fbw_run_from_json(const json_t *object, struct fbw_run *run, struct fbw_error *err)
{
    int state = FBW_RUN_COMPLETE;
    int suite = FBW_STANDARD;
    int phase = FBW_RUN_NODES;
    json_t *burn_in = NULL;
    if (fbw_json_check_schema(object, FBW_RUN_SCHEMA, err) < 0 ||
        fbw_json_get_text(object, "id", &run->id, err) < 0 ||
        fbw_json_get_choice(object, "state", fbw_run_state_names, FBW_RUN_STATE_COUNT, &state,
                            err) < 0 ||
        fbw_json_get_text(object, "reason", &run->reason, err) < 0 ||
        fbw_json_get_choice(object, "suite", fbw_suite_names, FBW_SUITE_COUNT, &suite, err) < 0 ||
        fbw_json_get_strings(object, "tests", &run->tests, err) < 0 ||
        fbw_json_get_bool(object, "simulated", &run->simulated, err) < 0 ||
        fbw_json_get_bool(object, "sweep", &run->sweep, err) < 0 ||
        fbw_json_get_bool(object, "hook", &run->hook, err) < 0 ||
        fbw_json_get_text(object, "coordinator", &run->coordinator, err) < 0 ||
        fbw_json_get_text(object, "job", &run->job, err) < 0 ||
        fbw_json_get_text(object, "partition", &run->partition, err) < 0 ||
        fbw_json_get_time(object, "started_at", &run->started_at, err) < 0 ||
        fbw_json_get_time(object, "finished_at", &run->finished_at, err) < 0 ||
        fbw_json_get_time(object, "alive_until", &run->alive_until, err) < 0 ||
        fbw_json_get_int(object, "hosts_done", &run->hosts_done, err) < 0 ||
        fbw_json_get_choice(object, "phase", phase_names, FBW_RUN_PHASE_COUNT, &phase, err) < 0 ||
        fbw_json_get_int(object, "percent_done", &run->percent_done, err) < 0 ||
        fbw_json_get(object, "burn_in", JSON_OBJECT, &burn_in, err) < 0 ||
        fbw_json_get_strings(object, "hosts", &run->hosts, err) < 0 ||
        fbw_json_get_strings(object, "partition_hosts", &run->partition_hosts, err) < 0)
        return -1;
    run->state = state;
    run->suite = suite;
    run->phase = phase;
    run->burn_in = json_deep_copy(burn_in);
    return 0;
}

void fbw_run_clear(struct fbw_run *run)
{
    free(run->id);
    free(run->reason);
    free(run->coordinator);
    free(run->job);
    json_decref(run->burn_in);
    free(run->partition);
    fbw_strings_clear(&run->tests);
    fbw_strings_clear(&run->hosts);
    fbw_strings_clear(&run->partition_hosts);
    *run = (struct fbw_run){0};
}
