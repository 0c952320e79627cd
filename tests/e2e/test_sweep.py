"""fleetbw sweep, on a private Slurm cluster."""

from pathlib import Path

import records
from programs import BUILD, FLEETBW, findings, fleetbw_json, require, wait_for

require((BUILD / "fleetbw-agent").exists(), "the agent")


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


def test_a_node_that_was_measured_under_its_full_name_is_not_due(cluster):
    records.write_run("fleetbw-store", [records.node("n2.example.test", gpus=4)])
    assert "Would submit: n[1,3-4]\n" in sweep(cluster, "--dry-run").stdout
    (node,) = fleetbw_json("report", "--hosts=n2")["nodes"]
    assert node["host"] == "n2.example.test"


def test_a_sweep_says_why_slurm_would_not_have_it(cluster):
    assert "no partition 'absent'" in sweep(cluster, "--partition", "absent", status=65).stderr
    refused = sweep(cluster, "--sbatch-option=--constraint=absent", status=69)
    assert "the job for n1" in refused.stderr and "feature" in refused.stderr
