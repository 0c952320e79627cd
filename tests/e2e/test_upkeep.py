"""fleetbw sweep and drain, on a private Slurm cluster."""

import json
import time
from pathlib import Path

import records
from programs import BUILD, FLEETBW, findings, fleetbw_json, refusal, require, wait_for

require((BUILD / "fleetbw-agent").exists(), "the agent")

DAY = 86400


def sweep(cluster, *options, status=0, env=None):
    return cluster.run(FLEETBW, "sweep", "--partition", "gpu", "--simulate", "4", "--suite",
                       "quick", *options, status=status, env=env)


def test_a_sweep_covers_a_busy_partition_without_duplicates(cluster):
    busy = cluster.submit("-w", "n2", "--wrap", "sleep 600")
    wait_for(lambda: cluster.job(busy)["JobState"] == "RUNNING")
    cluster.drain("n3", "repair")
    first = sweep(cluster, "--max-pending", "2", env={"SBATCH_GPUS": "99", "SQUEUE_STATES": "CD"})
    assert "Submitted: n[1-2]\n" in first.stdout and "over --max-pending: n4\n" in first.stdout
    assert "drained or reserved: n3\n" in first.stdout
    run = Path("fleetbw-store/runs") / first.stdout.split()[1]
    wait_for(lambda: cluster.queue("%n", "--name=fleetbw-sweep") == ["n2"], interval=0.2)
    waiting = cluster.job(*cluster.queue("%i", "--name=fleetbw-sweep"))
    assert waiting["Deadline"] != "N/A" and waiting["TimeLimit"] == "00:14:00"
    assert findings(fleetbw_json("report", status=3)) == {
        (host, (), "not_measured") for host in ("n2", "n3", "n4")}

    second = sweep(cluster, "--max-pending", "2").stdout
    assert "Submitted: n4\n" in second and "Already in the queue: n2\n" in second
    cluster.run("scancel", busy)
    wait_for(lambda: not cluster.queue(), interval=0.2)
    report = fleetbw_json("report", run)
    assert [node["host"] for node in report["nodes"]] == ["n1", "n2"]
    assert report["run"]["state"] == "complete"

    assert sweep(cluster).stdout.startswith("Nothing to submit")
    assert "Would submit: n[1-2,4]\n" in sweep(cluster, "--older-than", "0s", "--dry-run").stdout
    assert "Would submit: n[1-2,4]\n" in sweep(cluster, "--suite", "standard", "--dry-run").stdout
    assert len(list(run.parent.iterdir())) == 2


def test_a_sweep_says_why_slurm_would_not_have_it(cluster):
    assert "no partition 'absent'" in sweep(cluster, "--partition", "absent", status=65).stderr
    refused = sweep(cluster, "--sbatch-option=--constraint=absent", status=69)
    assert "the job for n1" in refused.stderr and "feature" in refused.stderr


def store_fleet(critical, age_s=60, source="measured", reason="it fell off the bus"):
    """Twenty nodes, of which Slurm knows n1 to n4."""
    fleet = [records.node(f"n{n}", gpus=2) for n in range(1, 21)]
    for record in fleet:
        record["source"] = source
        if record["host"] in critical:
            record["gpus"][1].update(status="failed", reason=reason, results={})
    records.write_run("fleetbw-store", fleet, at=time.time() - age_s)


def drain(cluster, *options, status=0):
    return cluster.run(FLEETBW, "drain", *options, status=status)


def test_drain_commands_are_safe_for_a_shell(cluster):
    hostile = "it's $(touch owned) `touch owned`; \"\ntouch owned"
    store_fleet({"n2", "n3", "n9"}, reason=hostile)
    cluster.drain("n3", "a fan, ticket 12")
    done = drain(cluster)
    assert "n3 is already out for: a fan" in done.stderr and "n9 is critical, but" in done.stderr
    assert done.stdout.count("\n") == 1
    cluster.run("sh", "-e", input=done.stdout)
    assert cluster.reasons().keys() == {"n2", "n3"}
    assert cluster.reasons()["n3"] == "a fan, ticket 12"
    assert cluster.reasons()["n2"].startswith("fleetbw: gpu_failed on GPU 1: ")
    assert "$(touch owned)" in cluster.reasons()["n2"] and not Path("owned").exists()


def test_drain_refuses_too_large_a_share(cluster):
    store_fleet({"n1", "n2", "n3"})
    done = drain(cluster, status=65)
    assert done.stdout == "" and "3 of 20 nodes" in done.stderr
    assert drain(cluster, "--max-percent", "15").stdout.count("\n") == 3


def test_drain_refuses_stale_evidence(cluster):
    store_fleet({"n1"}, age_s=2 * DAY)
    done = drain(cluster, status=65)
    assert done.stdout == "" and "stale" in done.stderr
    assert "nodename=n1 " in drain(cluster, "--max-age", "3d").stdout


def test_drain_refuses_simulated_data():
    store_fleet({"n1"}, source="simulated")
    assert "simulated" in refusal("drain", status=65)


def test_drain_respects_a_waiver(cluster):
    store_fleet({"n1"})
    waiver = {"hosts": "n1", "reason": "known", "expires": "2099-01-01"}
    Path("policy.json").write_text(json.dumps({"waivers": [waiver]}))
    assert drain(cluster, "--policy", "policy.json").stdout == ""
