"""An agent or worker fails midway, under each launcher. n1 has rank 0."""

import pytest

from launching import (BRIEF_PATIENCE, Job, both_launchers, on_nodes, require_agent, stalling,
                       stored)
from programs import findings

require_agent()


@both_launchers
@pytest.mark.parametrize("faults", [{"n3": "killed"}, {"n1": "killed", "n4": "stopped"},
                                    {"n1": "stopped"}], ids=str)
def test_only_the_culprits_are_named(cluster, launcher, faults):
    job = Job(cluster, launcher, BRIEF_PATIENCE, *stalling(*faults), prelude=on_nodes(**faults))
    job.check_blames(*faults)
    for host in faults:
        record = stored(host)
        assert record["status"] == "partial" and record["reason"]
        assert any(gpu.get("results") for gpu in record["gpus"])


@both_launchers
def test_broken_workers_cost_no_neighbour_its_results(cluster, launcher):
    faults = {"n1": "crash", "n2": "hang", "n4": "garbage"}
    job = Job(cluster, launcher, *(f"--fault={host}:1={name}" for host, name in faults.items()),
              before="unset FLEETBW_STEP_TIMEOUT_S")
    job.finish(2)
    assert findings(job.report()) == {(host, (1,), "gpu_failed") for host in faults}
    assert all(gpu["results"] for host in cluster.gpus for gpu in stored(host)["gpus"])
