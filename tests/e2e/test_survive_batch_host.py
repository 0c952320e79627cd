"""The coordinator of a Slurm job is killed, or its host dies or fills, under each launcher."""

import os
import signal
from pathlib import Path

from launching import (BRIEF_PATIENCE, Job, both_launchers, has_results, require_agent, stalling,
                       stored, wait_until_midway)
from programs import findings, fleetbw_json, wait_for

require_agent()


def report():
    return fleetbw_json("report", next(Path("store/runs").iterdir()), status=3)


@both_launchers
def test_the_allocation_ends_when_the_batch_host_dies(fresh_cluster, launcher):
    job = Job(fresh_cluster, launcher, BRIEF_PATIENCE, *stalling("n2"))
    wait_until_midway("n2", "n3")
    watching = ("pgrep", "--full", "fleetbw-agent watch")
    wait_for(lambda: fresh_cluster.run(*watching, host="n4", status=None).stdout, interval=0.2)
    fresh_cluster.power_off("n1")
    fresh_cluster.set_down("n1")
    assert fresh_cluster.wait_for_job(job.id)["JobState"] == "CANCELLED"
    wait_for(lambda: report()["run"]["state"] == "incomplete", interval=0.5)
    assert "n1" in report()["run"]["reason"]
    assert {code for _, _, code in findings(report())} == {"not_measured"}
    assert has_results(stored("n3"))
    wait_for(lambda: not job.leftovers(), interval=0.2)


@both_launchers
def test_a_killed_coordinator_takes_its_agents_along(cluster, launcher):
    job = Job(cluster, launcher, *stalling("n2"))
    wait_until_midway("n2", "n1", "n3", "n4")
    os.kill(*job.pids("fleetbw"), signal.SIGKILL)
    job.finish(128 + signal.SIGKILL)
    assert {node["host"] for node in report()["nodes"] if node["verdict"] == "ok"} == \
        {"n1", "n3", "n4"}


@both_launchers
def test_a_full_disk_ends_the_run_and_its_agents(cluster, launcher):
    job = Job(cluster, launcher, *stalling("n2"),
              before="mkdir store; mount -t tmpfs -o size=8k tmpfs store")
    assert "No space left" in job.finish(73)
