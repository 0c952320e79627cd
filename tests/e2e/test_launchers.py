"""What each launcher gives the agents in a Slurm job, and what happens when it is broken."""

import json
import shutil
from pathlib import Path

import pytest

from cluster import Cluster
from launching import (BRIEF_PATIENCE, Job, both_launchers, install, require_agent, script, stored,
                       stored_run)
from programs import findings

require_agent()
SRUN = shutil.which("srun")


def wrap_srun(lines):
    """Shell that puts an srun on PATH which first runs these lines."""
    srun = script("wrapped/srun", f'{lines}\nexec {SRUN} "$@"')
    return f"PATH={srun.parent}:$PATH"


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
@pytest.mark.parametrize("gpus", ["--gres=gpu:1", "--gpus-per-node=1"])
def test_each_agent_gets_all_gpus_of_its_node_in_one_launch(cluster, launcher, gpus):
    log = f'[ "$1" = watch ] || echo "$CUDA_VISIBLE_DEVICES" >>"{Path.cwd()}/$SLURMD_NODENAME"'
    job = Job(cluster, "--launcher", launcher, prelude=log, request=("--exclusive", gpus),
              before="export SINFO_STATES=down SINFO_PARTITION=absent")
    assert job.check_blames() == ""
    for host, count in cluster.gpus.items():
        assert Path(host).read_text() == ",".join(map(str, range(count))) + "\n"
        assert stored(host)["facts"]["gpus_expected"] == count
    run = stored_run()
    assert (run["job"], run["partition"], run["coordinator"]) == (job.id, "gpu", "n1")
    assert run["hosts"] == run["partition_hosts"] == list(cluster.gpus)


@both_launchers
def test_large_nodes_get_their_gpus_apart_from_the_small_ones_of_the_job(launcher):
    """n1 is left out. n2 and n4 fail at first, and so are launched again without n3."""
    once = 'case $1$2$SLURMD_NODENAME in measure3n[24]) exit 1;; esac'
    with Cluster({"n1": 2, "n2": 4, "n3": 2, "n4": 4}) as cluster:
        job = Job(cluster, launcher, BRIEF_PATIENCE, "--hosts=n[2-4]", prelude=once)
        assert "again" in job.finish(0)
    assert [len(stored(host)["gpus"]) for host in ("n2", "n3", "n4")] == [4, 2, 4]


def test_a_gpu_that_slurm_counts_and_the_node_lacks_is_missed(cluster):
    job = Job(cluster, "--simulate=2", "--hosts=n[3-4]")
    job.finish(2)
    assert findings(job.report()) == {("n4", (), "gpu_missing")}


def test_hosts_outside_the_job_are_refused(cluster):
    assert "n9 is not in Slurm job" in Job(cluster, "--hosts=n1,n9").finish(64)


NO_PMIX = '[ "$1" = --mpi=list ] && { printf "none\\npmi2\\n"; exit; }'
# The rank then sees no launcher, and Open MPI makes it a world of its own.
SINGLETONS = '''[ -z "$OMPI_COMM_WORLD_SIZE" ] && [ "$1" != watch ] && {
name=$SLURMD_NODENAME
unset $(env | grep -oE '^(SLURM|PMI)[A-Z0-9_a-z]*'); export SLURMD_NODENAME=$name; }'''
REFUSES_PMIX = 'case "$*" in *--mpi=pmix*) echo "srun: error: pmix is unwell" >&2; exit 1;; esac'


@pytest.mark.parametrize("srun, prelude", [(NO_PMIX, ""), (REFUSES_PMIX, ""), ("", SINGLETONS)],
                         ids=["no_pmix", "broken_pmix", "singletons"])
@pytest.mark.parametrize("launcher", ["auto", "srun"])
def test_srun_without_working_mpi(cluster, srun, prelude, launcher):
    job = Job(cluster, "--launcher", launcher, before=wrap_srun(srun), prelude=prelude)
    if launcher == "auto":
        job.check_blames()
    else:
        errors = job.finish(69)
        assert errors.count("\n") == 1 and "--launcher mpirun" in errors
        assert not any(map(stored, cluster.gpus))


def test_a_launcher_that_breaks_midway_blames_no_node(cluster):
    only_once = (f'case "$*" in *measure*|*answer*) mkdir "{Path.cwd()}/used" 2>/dev/null || '
                 '{ echo "srun: error: Step limit reached" >&2; exit 1; };; esac')
    dies = '[ "$1$SLURMD_NODENAME" = measuren3 ] && exec sleep 600'
    job = Job(cluster, BRIEF_PATIENCE, before=wrap_srun(only_once), prelude=dies)
    assert "Step limit reached" in job.finish(69)
    assert {stored(host)["status"] for host in cluster.gpus} == {"unreached"}


def test_a_node_that_lacks_our_libraries_is_not_blamed(cluster):
    lacks = ('[ "$1$SLURMD_NODENAME" = measuren3 ] && '
             '{ echo "$0: error while loading shared libraries: libmpi.so" >&2; exit 127; }')
    job = Job(cluster, "--launcher=mpirun", prelude=lacks)
    job.finish(3)
    assert findings(job.report()) == {("n3", (), "not_measured")}
    assert "libmpi.so" in stored("n3")["reason"]


def run_over_ssh(cluster, ssh_prelude, status):
    """Outside any job. The stand-in for ssh gets to a node by a job of its own, and hides that."""
    ssh = script("remote-shell", f'{ssh_prelude}\nhost=$1; shift\n'
                 f'export SLURM_CONF={cluster.environment["SLURM_CONF"]}\n'
                 f'exec {SRUN} --quiet --nodelist="$host" env -i PATH="$PATH" HOME=/ sh -c "$*"')
    program = install(f'hostname >>"{Path.cwd()}/ran.$OMPI_COMM_WORLD_RANK"')
    done = cluster.run(program, "run", "--store=store", "--format=json", "--simulate=2",
                       "--suite=quick", "--hosts=n3,n[1-2]", host="n2", status=status,
                       env={"OMPI_MCA_plm_rsh_agent": str(ssh),
                            "OMPI_MCA_plm_rsh_no_tree_spawn": "1",
                            "OMPI_MCA_orte_leave_session_attached": "1",
                            "PRTE_MCA_plm_ssh_agent": str(ssh),
                            "PRTE_MCA_plm_ssh_no_tree_spawn": "1",
                            "PRTE_MCA_prte_leave_session_attached": "1"})
    return findings(json.loads(done.stdout))


def test_over_ssh_each_record_carries_the_name_of_its_own_host(cluster):
    assert not run_over_ssh(cluster, "", status=0)
    assert [Path(f"ran.{rank}").read_text() for rank in range(3)] == ["n1\n", "n2\n", "n3\n"]


def test_over_ssh_a_dead_host_is_blamed(cluster):
    assert run_over_ssh(cluster, '[ "$1" = n1 ] && exit 255', 2) == {("n1", (), "node_silent")}


def test_an_ssh_that_reaches_nobody_blames_nobody(cluster):
    assert run_over_ssh(cluster, "echo Permission denied >&2; exit 255", 3) == \
        {("n1", (), "not_measured"), ("n3", (), "not_measured")}
    assert "Permission denied" in stored("n1")["reason"]


@both_launchers
def test_the_users_defaults_for_srun_do_not_reach_our_steps(cluster, launcher):
    """Slurm reads SRUN_OUTPUT from 23.02 on, so the agents also look for what is left."""
    defaults = ("SRUN_OUTPUT=out SRUN_ERROR=err SRUN_INPUT=in SLURM_STDOUTMODE=out SLURM_LABELIO=1 "
                "SLURM_TASK_PROLOG=/absent SLURM_CONSTRAINT=absent SLURM_TEST_EXEC=1 "
                "SLURM_THREADS_PER_CORE=9 SCANCEL_PARTITION=absent SINFO_PARTITION=absent")
    Job(cluster, launcher, before=f"export {defaults}",
        prelude="env | grep -E '^(SRUN_(OUTPUT|ERROR|INPUT)|SCANCEL_|SINFO_)' >>inherited"
        ).check_blames()
    assert Path("inherited").read_text() == ""
