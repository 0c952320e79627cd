"""Nodes lose power, and jobs are cut short."""

from pathlib import Path

import pytest

from cluster import Cluster
from launching import Job, has_results, on_nodes, require_agent, stored, stored_run
from programs import findings, fleetbw_json, wait_for

require_agent()
both_launchers = pytest.mark.parametrize("launcher", ["--launcher=srun", "--launcher=mpirun"])


@pytest.fixture
def cluster():
    """One for each test: Slurm goes on distrusting a node for minutes after it has come back."""
    with Cluster() as fresh:
        yield fresh


def set_down(cluster, node):
    """What Slurm does by itself after SlurmdTimeout."""
    cluster.run("scontrol", "update", f"nodename={node}", "state=down", "reason=Not responding")


@both_launchers
def test_power_lost_midway(cluster, launcher):
    job = Job(cluster, launcher, prelude=on_nodes(n2="slow"))
    wait_for(lambda: has_results(stored("n2")))
    cluster.power_off("n2")
    job.check_blames("n2")
    assert stored("n2")["status"] == "partial" and has_results(stored("n2"))


@both_launchers
def test_dead_before_the_launch_beside_one_that_is_down(cluster, launcher):
    job = Job(cluster, launcher, held=True)
    cluster.power_off("n2")
    cluster.power_off("n4")
    set_down(cluster, "n4")
    job.release()
    job.check_blames("n2", "n4")
    assert stored("n2")["status"] == stored("n4")["status"] == "silent"
    assert "DOWN" in stored("n4")["reason"]


@both_launchers
def test_scancel_reports_what_has_arrived(cluster, launcher):
    job = Job(cluster, launcher, "--suite=standard", prelude=on_nodes(n2="slow"))
    wait_for(lambda: has_results(stored("n2")) and
             all((stored(host) or {}).get("status") == "ok" for host in ("n1", "n3", "n4")))
    cluster.run("scancel", job.id)
    job.finish(3)
    assert findings(job.report()) == {("n2", (), "not_measured")}
    assert stored("n2")["status"] == "unreached"
    assert stored_run()["state"] == "incomplete" and "cancelled" in stored_run()["reason"]
    assert Path("store/latest/report.html").exists()


def test_the_allocation_ends_when_the_batch_host_dies(cluster):
    job = Job(cluster, "--suite=standard", prelude=on_nodes(n2="slow"))
    wait_for(lambda: (stored("n3") or {}).get("status") == "ok")
    wait_for(lambda: "fleetbw-watchdog" in cluster.queue("%j", "--steps"))
    cluster.power_off("n1")
    set_down(cluster, "n1")
    assert cluster.wait_for_job(job.id)["JobState"] == "CANCELLED"

    def report():
        return fleetbw_json("report", next(Path("store/runs").iterdir()), status=3)

    wait_for(lambda: report()["run"]["state"] == "incomplete", interval=0.5)
    assert "n1" in report()["run"]["reason"]
    assert {code for _, _, code in findings(report())} == {"not_measured"}
    assert has_results(stored("n3"))
