"""An agent fails before MPI_Init, under each launcher. n1 has rank 0."""

from pathlib import Path

import pytest

from launching import BRIEF_PATIENCE, Job, both_launchers, on_nodes, require_agent, stored

require_agent()


@both_launchers
@pytest.mark.parametrize("faults", [{"n3": "exits_early"}, {"n1": "hangs_early"},
                                    {"n1": "exits_early", "n2": "hangs_early"}], ids=str)
def test_only_the_culprits_are_named(cluster, launcher, faults):
    Job(cluster, launcher, BRIEF_PATIENCE, prelude=on_nodes(**faults)).check_blames(*faults)
    for host in faults:
        assert stored(host)["status"] == "silent" and stored(host)["reason"]


def test_a_node_that_answers_the_second_time_is_not_blamed(cluster):
    once = f'[ "$1$SLURMD_NODENAME" = measuren2 ] && mkdir "{Path.cwd()}/once" && exit 1'
    assert "again" in Job(cluster, "--launcher=mpirun", prelude=once).check_blames()
