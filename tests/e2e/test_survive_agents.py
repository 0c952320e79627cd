"""An agent fails in each way that it can, under each launcher. n1 has rank 0."""

from pathlib import Path

import pytest

from launching import Job, has_some_result, on_nodes, require_agent, stored

require_agent()

CASES = [
    {"n3": "killed"},
    {"n3": "exits_early"},
    {"n1": "killed", "n4": "stopped"},
    {"n1": "stopped"},
    {"n1": "exits_early", "n2": "hangs_early"},
    {"n1": "hangs_early"},
]


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
@pytest.mark.parametrize("faults", CASES, ids=lambda case: "+".join(map("-".join, case.items())))
def test_only_the_culprits_are_named(cluster, launcher, faults):
    Job(cluster, "--launcher", launcher, prelude=on_nodes(**faults)).check_blames(*faults)
    if faults == {"n3": "killed"}:
        assert stored("n3")["status"] == "partial" and has_some_result(stored("n3"))
    for host, fault in faults.items():
        assert stored(host)["reason"]
        if fault.endswith("early"):
            assert stored(host)["status"] == "silent"


def test_a_node_that_answers_the_second_time_is_not_blamed(cluster):
    once = f'[ "$1$SLURMD_NODENAME" = measuren2 ] && mkdir "{Path.cwd()}/once" && exit 1'
    assert "again" in Job(cluster, "--launcher=mpirun", prelude=once).check_blames()
