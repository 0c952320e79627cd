"""A Slurm job is cut short, under each launcher."""

import json
import os
import signal
from pathlib import Path

from launching import (ENDLESS, Job, both_launchers, cpu_share, has_results, require_agent,
                       stalling, stored, stored_run, wait_until_midway)
from programs import FLEETBW, SOURCE, findings

require_agent()


def check_is_cut_short(job, cause):
    job.finish(3)
    assert findings(job.report()) == {("n2", (), "not_measured")}
    assert stored("n2")["status"] == "unreached" and has_results(stored("n2"))
    assert stored_run()["state"] == "incomplete" and cause in stored_run()["reason"]
    assert Path("store/latest/report.html").exists()


@both_launchers
def test_ranks_wait_without_spinning_until_ctrl_c(cluster, launcher):
    job = Job(cluster, launcher, *stalling("n2"))
    wait_until_midway("n2", "n1", "n3", "n4")
    agents = job.pids("fleetbw-agent")
    assert len(agents) >= 4 and cpu_share(agents) < 0.25
    os.kill(*job.pids("fleetbw"), signal.SIGINT)
    check_is_cut_short(job, "interrupted")


def test_two_jobs_on_one_store_reach_their_time_limits(cluster):
    """Slurm looks at limits every 30 s, so one wait serves both launchers."""
    jobs = {}
    for launcher, done, stalled in (("srun", "n1", "n2"), ("mpirun", "n4", "n3")):
        job = cluster.submit(f"--nodelist={done},{stalled}", SOURCE / "slurm/characterize.sh",
                             "--no-serve", "--store=store", "--simulate=4", "--launcher", launcher,
                             *stalling(stalled), env={"FLEETBW": str(FLEETBW), **ENDLESS})
        jobs[job] = (done, stalled)
    for job, (done, stalled) in jobs.items():
        wait_until_midway(stalled, done)
        cluster.run("scontrol", "update", f"jobid={job}", "endtime=now+2")
    for job in jobs:
        assert cluster.wait_for_job(job)["JobState"] == "TIMEOUT"
        assert "report.html" in Path(f"fleetbw-{job}.out").read_text()

    reports = [json.loads(path.read_text()) for path in Path("store").glob("runs/*/report.json")]
    assert {report["run"]["job"]: findings(report) for report in reports} == \
        {job: {(stalled, (), "not_measured")} for job, (_, stalled) in jobs.items()}
    assert all("time limit" in report["run"]["reason"] for report in reports)


@both_launchers
def test_scancel_reports_what_has_arrived(fresh_cluster, launcher):
    job = Job(fresh_cluster, launcher, *stalling("n2"))
    wait_until_midway("n2", "n1", "n3", "n4")
    fresh_cluster.run("scancel", job.id)
    check_is_cut_short(job, "cancelled")
