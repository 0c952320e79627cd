#include "cli/burn_in.h"

#include <math.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/launch/slurm.h"

enum { PASSES_MAX = 100000, DURATION_MAX_S = 30 * 24 * 3600 };

/* Passes that have to measure suspects again take longer than expected. */
static const double advised_margin = 1.2;

const struct fbw_option fbw_option_passes = {
    .name = "passes",
    .value = "N",
    .help = "Burn in: repeat the tests this many times, and keep a fault of any pass",
};

const struct fbw_option fbw_option_duration = {
    .name = "duration",
    .value = "TIME",
    .help = "Burn in: begin passes for this long, such as 8h or 1h30m",
};

static int read_length(const struct fbw_args *args, struct fbw_burn_in_length *length,
                       struct fbw_error *err)
{
    long passes = 0;
    if (fbw_arg_integer(args, &fbw_option_passes, 1, PASSES_MAX, &passes, err) < 0 ||
        fbw_arg_age(args, &fbw_option_duration, &length->duration_s, err) < 0)
        return -1;
    length->passes = (int)passes;
    if (!fbw_arg_given(args, &fbw_option_duration))
        return 0;
    if (passes)
        return fbw_fail(err, "give --passes or --duration, not both");
    if (length->duration_s < 1 || length->duration_s > DURATION_MAX_S)
        return fbw_fail(err, "--duration is from 1s to 30d, not '%.60s'",
                        fbw_arg(args, &fbw_option_duration));
    return 0;
}

static int check_time_limit(const struct fbw_run_request *request, struct fbw_error *err)
{
    double expected_s = fbw_burn_in_expected_s(request->length, &request->site, &request->plan);
    double left_s = fbw_slurm_time_left_s();
    if (!(expected_s > left_s))
        return 0;
    return fbw_fail(err,
                    "this burn-in would take about %.0f min, and its Slurm job has %.0f min left; "
                    "submit it with `sbatch --time=%.0f`, or shorten it",
                    ceil(expected_s / 60), floor(left_s / 60),
                    ceil(advised_margin * expected_s / 60) + 1);
}

int fbw_burn_in_from_args(const struct fbw_args *args, struct fbw_run_request *request,
                          struct fbw_error *err)
{
    if (read_length(args, &request->length, err) < 0)
        return -1;
    FBW_EACH (fault, request->plan.faults, request->plan.fault_count)
        if (request->length.duration_s == 0 && fault->pass > fmax(request->length.passes, 1))
            return fbw_fail(err, "--fault: there is no pass %d; raise --passes", fault->pass);
    if (!fbw_is_burn_in(request->length))
        return 0;
    if (request->plan.suite == FBW_PASSIVE || request->fail_safe)
        return fbw_fail(err, "--passes and --duration exclude --passive and --fail-safe");
    return check_time_limit(request, err);
}
