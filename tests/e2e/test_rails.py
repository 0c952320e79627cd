"""Real Slurm and MPI over shaped rails: the culprit alone is named."""

import json
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sshd
from launching import BRIEF_PATIENCE, ENDLESS, install, require_agent, script
from programs import BUILD, FLEETBW, SOURCE, fleetbw_json, wait_for
from rails import RailCluster, check_culprits, culprits, limits, ports, records

require_agent()
pytestmark = [pytest.mark.slow, pytest.mark.shaped]


@pytest.fixture(scope="module", name="leaves")
def three_leaves_on_two_rails():
    with RailCluster(nodes=6, rails=2, leaf=2, mbit=20) as cluster:
        yield cluster


@pytest.fixture(scope="module", name="switch")
def one_switch(tmp_path_factory):
    with RailCluster(nodes=5, mounts=sshd.mounts(tmp_path_factory.mktemp("ssh"))) as cluster:
        yield cluster


@pytest.fixture(autouse=True)
def mended(request):
    for name in {"leaves", "switch"} & set(request.fixturenames):
        request.getfixturevalue(name).reset()
        request.getfixturevalue(name).mend()


def partners(port):
    return {transfer["partner"] for transfer in port.get("transfers", [])}


@pytest.mark.parametrize("count, launcher", [(5, "srun"), (3, "mpirun"), (2, "srun"), (1, "srun")])
def test_any_number_of_healthy_nodes(switch, count, launcher):
    report = switch.measure("--ports=net0", f"--launcher={launcher}", nodes=switch.nodes[:count])
    # Only the network's tests were asked for, and a lone node has no one to send to.
    expected = (set(), 0) if count > 1 else ({("not_measured", "n1", "")}, 3)
    assert (culprits(report), report["status"]) == expected and len(ports()) == count
    for port in ports().values():
        assert len(partners(port)) >= min(2, count - 1)
        assert all(transfer["port_use"] == "confirmed" and transfer["mismatches"] == 0
                   for transfer in port.get("transfers", []) if "status" not in transfer)
        if count > 1:
            assert port["results"]["net.send"]["median"] == pytest.approx(switch.rate, rel=0.05)


def test_the_unshaped_interface_draws_no_finding(switch):
    assert not culprits(switch.measure("--ports=eth0"))
    assert all(len(partners(port)) >= 2 for port in ports().values())


@pytest.mark.parametrize("way", ["send", "receive"])
def test_a_port_that_is_slow_in_one_direction(switch, way):
    switch.slow_port("n3", 0, **{way: 0.85})
    report = switch.measure("--ports=net0")
    check_culprits(report, {("port_slow", "n3", "net0")})
    finding, = (f for f in report["findings"] if f["code"] == "port_slow")
    assert finding["severity"] == "warning" and way in finding["summary"]


def test_two_slow_ports_that_the_first_round_pairs(switch):
    for node in "n1", "n2":
        switch.slow_port(node, 0, send=0.7, receive=0.7)
    check_culprits(switch.measure("--ports=net0"),
                   {("port_slow", "n1", "net0"), ("port_slow", "n2", "net0")})
    assert ports()["n1", "net0"]["transfers"][0]["partner"] == "n2"


def test_of_two_nodes_neither_is_blamed(switch):
    switch.slow_port("n2", 0, send=0.5)
    check_culprits(switch.measure("--ports=net0", nodes=["n1", "n2"]),
                   {("path_slow", "n1,n2", "net0")})


@pytest.mark.parametrize("fault, code", [("pull_cable", "port_down"),
                                         ("drop_everything", "port_unreachable")])
def test_a_port_that_carries_nothing(leaves, fault, code):
    getattr(leaves, fault)("n3", 1)
    assert culprits(leaves.measure("--ports=net*", BRIEF_PATIENCE)) == {(code, "n3", "net1")}
    assert [key for key, port in ports().items() if "results" not in port] == [("n3", "net1")]


@pytest.mark.parametrize("rails, names", [((0, 1), "net0,net1"), ((1,), "net1")])
def test_a_slow_uplink_and_a_slow_port_elsewhere(leaves, rails, names):
    leaves.slow_uplink("leaf2", 0.6, rails)
    leaves.slow_port("n6", 0, send=0.7)
    check_culprits(leaves.measure("--ports=net*"),
                   {("switch_slow", "leaf2", names), ("port_slow", "n6", "net0")})
    assert ports()["n3", "net0"]["switch"] == "leaf2"


def test_leaves_that_are_all_alike_are_no_fault(leaves):
    for leaf in leaves.leaves:
        leaves.slow_uplink(leaf, 0.5)
    assert not culprits(leaves.measure("--ports=net0"))


def test_the_batch_script_covers_the_network(leaves):
    leaves.slow_port("n2", 1, receive=0.5)
    job = leaves.submit("--nodes=6", SOURCE / "slurm/characterize.sh", "--store=store",
                        "--no-serve", "--simulate=2", "--ports", "net*",
                        env={"FLEETBW": str(FLEETBW)})
    leaves.wait_for_job(job)
    report = fleetbw_json("report", "--store=store", status=None)
    check_culprits(report, {("port_slow", "n2", "net1")})
    assert report["verdict"] == "critical" and "port_slow" in Path(f"fleetbw-{job}.out").read_text()
    assert all("memory.read" in record["gpus"][0]["results"] for record in records().values())


def test_a_node_that_was_drained_for_its_port_comes_back(switch):
    """Slurm gives a drained node no job, so the finding's own command reaches it over ssh."""
    switch.slow_port("n4", 0, send=0.5)
    report = switch.measure("--ports=net0", "--tests=memory.read")
    check_culprits(report, {("port_slow", "n4", "net0")})
    finding, = (f for f in report["findings"] if f["code"] == "port_slow")
    switch.drain("n4", "fleetbw: port_slow")
    command = finding["evidence"]["retest"]
    assert command in finding["action"]
    for node in switch.nodes:
        sshd.start(switch, node)

    def retest():
        done = switch.run(FLEETBW, *shlex.split(command)[1:], "--simulate=2", "--store=store",
                          "--format=json", status=None)
        assert len(records()) == 3 and not limits(), done.stderr
        return (culprits(json.loads(done.stdout)),
                culprits(fleetbw_json("report", "--store=store", status=None)))

    assert retest() == ({("port_slow", "n4", "net0")},) * 2
    switch.mend()
    assert retest() == (set(), set())


def test_a_burn_in_sends_beside_its_load(switch):
    """The port is mended when the load ends, so only rounds beside the load can find it slow.
    The load disturbs the first of them, and the others must still count."""
    switch.slow_port("n2", 0, send=0.5)
    program = install()
    script("bin/fleetbw-network", f"""
        if pgrep -x fleetbw-agent >/dev/null; then touch beside
        else until [ -e mended ]; do sleep 0.1; done; fi
        if [ "$(hostname)" = n2 ] && mkdir disturbed 2>/dev/null; then
            {BUILD}/fleetbw-network "$@" |
                sed -u '0,/"partner":/{{/"disturbed"/!s/"partner":/"disturbed":true,&/}}'
        else exec {BUILD}/fleetbw-network "$@"; fi""")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(switch.measure, "--ports=net0", "--tests=sustained.bandwidth",
                              "--passes=1", "--load-time=10s", "--patience=60", program=program,
                              nodes=switch.nodes[:4],
                              env={"FLEETBW_SIM_DELAY_MS": "20000", **ENDLESS})
        wait_for(lambda: running.done() or Path("beside").exists(), 120)
        wait_for(lambda: "fleetbw-agent" not in switch.processes("n2").values(), 300)
        switch.mend()
        Path("mended").touch()
        assert culprits(running.result()) == {("port_slow", "n2", "net0")}
    assert Path("beside").exists() and ports()["n2", "net0"]["transfers"][0]["disturbed"]
