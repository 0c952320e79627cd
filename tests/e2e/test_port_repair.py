"""A node leaves service for a port and returns, with real Slurm, ssh and MPI over a shaped rail."""

import json
import re
from pathlib import Path

import pytest
import slurm_manual
import sshd
from launching import copy_programs, require_agent
from programs import wait_for
from rails import RailCluster, culprits

require_agent()
pytestmark = [pytest.mark.slow, pytest.mark.shaped]


@pytest.fixture
def operator():
    programs = Path("opt/fleetbw/bin")
    programs.mkdir(parents=True)
    copy_programs(programs)
    slurm_manual.give_gpus(programs / "fleetbw-worker")
    Path("opt/fleetbw/etc").mkdir()
    Path("opt/fleetbw/etc/fleetbw.conf").write_text(f"store = {slurm_manual.STORE}")
    mounts = {**slurm_manual.mounts("opt"), **sshd.mounts("ssh")}
    with RailCluster(gpus=4, mounts=mounts) as cluster:
        for node in cluster.nodes:
            sshd.start(cluster, node)
        operator = slurm_manual.Operator(cluster)
        Path("stand-ins/ssh").unlink()
        yield operator


def test_the_action_of_a_ports_finding_brings_its_node_back(operator):
    cluster = operator.cluster
    cluster.slow_port("n2", 0, send=0.4)
    operator.shell("salloc -N4 --exclusive /opt/fleetbw/bin/fleetbw run --tests 'net.*' "
                   "--ports net0 --fail-on never")
    report = operator.report(slurm_manual.STORE)
    assert culprits(report) >= {("port_slow", "n2", "net0")}

    # A sweep's job reads the port's facts, and neither ends the finding nor erases a figure.
    operator.shell("fleetbw sweep --partition gpu --older-than 0s")
    wait_for(lambda: not cluster.queue(), 180, interval=0.2)
    report = operator.report(slurm_manual.STORE)
    assert culprits(report) == {("port_slow", "n2", "net0")}

    operator.shell("fleetbw drain | sh")
    assert cluster.reasons().keys() == {"n2"}
    (finding,) = [f for f in report["findings"] if f["code"] == "port_slow"]
    retest = finding["evidence"]["retest"]
    assert retest in finding["action"]
    partners = ",".join(set(re.search(r"--hosts (\S+)", retest)[1].split(",")) - {"n2"})

    in_a_job = operator.shell(f"salloc -Q -w {partners} --exclusive {retest} --format json "
                              "--fail-on never")
    assert culprits(json.loads(in_a_job)) == {("port_slow", "n2", "net0")}
    assert "n2 stays out: port_slow" in operator.shell("fleetbw resume")

    cluster.mend()
    operator.shell(retest)
    operator.shell("fleetbw resume | sh")
    assert not cluster.reasons() and not culprits(operator.report(slurm_manual.STORE))
