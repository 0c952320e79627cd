#include "coordinator/launch/launcher.h"

#include <unistd.h>

#include "common/file.h"
#include "common/memory.h"
#include "config.h"
#include "coordinator/launch/slurm.h"

static int choose_in_slurm(struct fbw_site *site, enum fbw_launcher wanted, struct fbw_error *err)
{
    if (fbw_slurm_describe_job(site, err) < 0)
        return -1;
    bool use_srun = wanted != FBW_LAUNCHER_MPIRUN && fbw_slurm_has_pmix();
    if (wanted == FBW_LAUNCHER_SRUN && !use_srun)
        return fbw_fail(err, "`srun --mpi=list` offers no pmix, which Open MPI needs; use "
                             "--launcher mpirun, or install Slurm's PMIx plugin");
    site->launcher = use_srun ? FBW_LAUNCHER_SRUN : FBW_LAUNCHER_MPIRUN;
    site->may_use_mpirun = use_srun && wanted == FBW_LAUNCHER_AUTO;
    return 0;
}

int fbw_launcher_choose(struct fbw_site *site, enum fbw_launcher wanted, const char *mpirun,
                        struct fbw_error *err)
{
    if (fbw_find_program("fleetbw-agent", &site->agent, err) < 0)
        return -1;
    /* A build that was carried to another machine finds that machine's on PATH. */
    const char *built_with = access(FBW_MPIRUN, X_OK) == 0 ? FBW_MPIRUN : "mpirun";
    site->mpirun = fbw_strdup(mpirun ? mpirun : built_with);
    if (site->reach == FBW_REACH_SLURM)
        return choose_in_slurm(site, wanted, err);
    if (wanted == FBW_LAUNCHER_SRUN)
        return fbw_fail(err, "srun can reach only the hosts of a Slurm job; start one with sbatch "
                             "or salloc, or use --launcher mpirun");
    site->launcher = wanted == FBW_LAUNCHER_NONE ? FBW_LAUNCHER_NONE : FBW_LAUNCHER_MPIRUN;
    return 0;
}
