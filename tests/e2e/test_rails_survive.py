"""Whatever happens in the network's rounds, there is a report, and no process is left."""

import os
import signal
from pathlib import Path

import pytest
from launching import BRIEF_PATIENCE, Job, both_launchers, has_results, require_agent, script
from programs import BUILD, wait_for
from rails import RailCluster, culprits, limits, ports, records

require_agent()
pytestmark = [pytest.mark.slow, pytest.mark.shaped]

# Each rank leaves a mark once its first meeting is over.
MARKS_ITS_ROUNDS = """
exec > >(while read -r line; do
    echo "$line"; [[ $line != *'"partial"'* ]] || touch "met-$SLURMD_NODENAME"; done)
"""


@pytest.fixture(name="rails")
def five_nodes_on_two_rails():
    with RailCluster(nodes=5, rails=2, mbit=20) as cluster:
        yield cluster


def start(cluster, *options, prelude="", before=""):
    """A job whose network program first runs these lines of bash."""
    path = script("bin/fleetbw-network", f'{prelude}\nexec {BUILD}/fleetbw-network "$@"')
    path.write_text(path.read_text().replace("/bin/sh", "/bin/bash"))
    return Job(cluster, "--simulate=2", "--tests=memory.read,net.*", "--ports=net*", BRIEF_PATIENCE,
               *options, before=before)


def start_and_reach_the_second_round(cluster, *options):
    job = start(cluster, *options, prelude=MARKS_ITS_ROUNDS)
    wait_for(Path("met-n2").exists, 120)
    return job


def unmeasured():
    assert all(has_results(record) for record in records().values())
    return {key for key, port in ports().items() if "results" not in port}


@both_launchers
def test_a_node_loses_power_in_a_round(rails, launcher):
    job = start_and_reach_the_second_round(rails, launcher)
    rails.power_off("n2")
    job.finish(2)
    assert culprits(job.report()) == {("node_silent", "n2", "")}
    assert {host for host, _ in unmeasured()} <= {"n2"}


@both_launchers
def test_a_rank_is_killed_in_a_round(rails, launcher):
    job = start_and_reach_the_second_round(rails, launcher)
    for pid, name in rails.processes("n2").items():
        if name == "fleetbw-network":
            os.kill(pid, signal.SIGKILL)
    job.finish(0)
    assert not culprits(job.report()) and not unmeasured()


def test_a_rank_that_is_held_up_is_not_taken_for_a_dead_port(rails):
    job = start(rails, "--patience=30", "--no-retest", prelude="""
        [[ $(hostname) = n2 && $* = *net0* ]] && mkdir held && exec > >(while read -r line; do
            [[ $line != *'"joined"'* ]] || { kill -STOP $$; sleep 2.4; kill -CONT $$; }
            echo "$line"; done)""")
    wait_for(Path("status").exists, 180)
    assert {code for code, _, _ in culprits(job.report())} <= {"not_measured"}
    assert Path("held").exists() and unmeasured() <= {("n2", "net0")}


def test_nor_is_a_rank_that_stalls_in_every_launch(rails):
    """It comes in time for its first meeting, and stalls in the middle of it."""
    job = start(rails, "--patience=30", "--ports=net0", prelude="""
        [[ $(hostname) = n2 && $* = *net0* ]] && exec > >(while read -r line; do
            [[ $line != *'"joined"'* ]] || { sleep 0.3; kill -STOP $$; sleep 2; kill -CONT $$; }
            echo "$line"; done)""")
    wait_for(Path("status").exists, 300)
    assert {code for code, _, _ in culprits(job.report())} <= {"not_measured"}
    assert unmeasured() <= {("n2", "net0")}


def test_a_rank_that_seldom_has_a_processor_is_neither_slow_nor_fast(rails):
    job = start(rails, "--patience=30", "--ports=net0", prelude="""
        [[ $(hostname) = n2 && $* = *net0* ]] && exec > >(while read -r line; do
            [[ $line != *'"joined"'* ]] ||
                while kill -STOP $$; do sleep 0.4; kill -CONT $$; sleep 0.05; done &>/dev/null &
            echo "$line"; done)""")
    wait_for(Path("status").exists, 300)
    assert {code for code, _, _ in culprits(job.report())} <= {"not_measured"}
    for transfer in ports()["n2", "net0"].get("transfers", []):
        rates = transfer.get("send", rails.rate), transfer.get("receive", rails.rate)
        assert max(rates) < 1.5 * rails.rate
        assert min(rates) > 0.8 * rails.rate or transfer["disturbed"]


def test_transfers_of_a_guest_that_its_hypervisor_pauses_are_disturbed(rails):
    job = start(rails, "--ports=net0", prelude=f"""
        if [[ $(hostname) = n2 && $* = *net0* ]]; then
            stolen() {{ echo "cpu  1 1 1 1 1 1 1 $1 0 0" 1<>stat.$$; }}
            stolen 0
            while kill -0 $$ && sleep 0.05; do
                stolen $((ticks += 10 * $(nproc --all)))
            done &>/dev/null &
            exec unshare --mount sh -c 'mount --bind stat.$$ /proc/stat && exec "$@"' \\
                sh {BUILD}/fleetbw-network "$@"
        fi""")
    wait_for(Path("status").exists, 300)
    assert {transfer.get("disturbed") for transfer in ports()["n2", "net0"]["transfers"]} == {True}
    assert {code for code, _, _ in culprits(job.report())} <= {"not_measured"}


def test_a_cancelled_job_keeps_the_rounds_so_far(rails):
    job = start_and_reach_the_second_round(rails)
    rails.run("scancel", "--full", "--signal=TERM", job.id)
    job.finish(3)
    assert not culprits(job.report()) and "cancelled" in job.report()["run"]["reason"]
    assert {("n2", "net0"), ("n2", "net1")} - unmeasured()


@pytest.mark.parametrize("setting", ["OMPI_MCA_btl=self", "OMPI_MCA_pml=absent"])
def test_an_mpi_that_cannot_use_the_rails(rails, setting):
    job = start(rails, before=f"export {setting}")
    job.finish(0)
    assert not culprits(job.report()) and unmeasured() == set(ports())
    assert all("net0" in limits()[node] and "net1" in limits()[node] for node in rails.nodes)


@both_launchers
@pytest.mark.parametrize("fault", ["exit 1", "exec sleep 600"])
def test_an_mpi_that_cannot_start_on_one_port(rails, launcher, fault):
    job = start(rails, launcher, prelude=f"""
        if [[ $(hostname) = n3 && $* = *net1* ]]; then
            echo '{{"event": "started", "host": "n3"}}'; {fault}
        fi""")
    job.finish(0)
    assert not culprits(job.report())
    assert unmeasured() == {("n3", "net1")} and list(limits()) == ["n3"]


def test_an_interface_without_an_address(rails):
    rails.run("ip", "address", "flush", "dev", "net1", host="n3")
    job = start(rails)
    job.finish(2)
    assert culprits(job.report()) == {("port_unreachable", "n3", "net1")}
    assert unmeasured() == {("n3", "net1")}
    assert "no IPv4 address" in ports()["n3", "net1"]["transfers"][0]["reason"]
