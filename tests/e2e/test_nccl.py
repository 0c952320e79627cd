"""NCCL's tests on described machines, with the real programs and a stand-in for the library."""

import json
import socket
from pathlib import Path

import adapters
import pytest
import servers
from described import install
from launching import BRIEF_PATIENCE, OURS
from programs import BUILD, require, wait_for
from rails import RailCluster, culprits, limits, ports, records

STANDIN = BUILD / "tests/machines/libnccl.so"
require(STANDIN.exists(), "a build with nccl.h")
RATE = 0.01  # Of the stand-in, in GB/s.


def with_nccl(fault="", names=("libcuda.so.1", "libnccl.so.2")):
    folder = Path("lib").resolve()
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(STANDIN)
    return {"LD_LIBRARY_PATH": str(folder), "FLEETBW_NCCL_MIB": "1", "NCCL_STANDIN": fault}


def check(*options, env):
    machine = servers.hgx_h100(gpus=4)
    machine.programs = ["fleetbw-network", "fleetbw-nccl"]
    return machine.measure("--tests=memory.read,nccl.node", *options, env=env)


def test_an_all_reduce_among_a_nodes_gpus():
    report, record = check(env=with_nccl())
    collective, = record["collectives"]
    assert (collective["scope"], collective["ranks"], collective["mismatches"]) == ("node", 4, 0)
    assert 0 < collective["bus_rate"] <= RATE * 2 * 3 / 4
    assert record["results"]["nccl.node"]["median"] == collective["bus_rate"]
    assert record["facts"]["nccl_version"] == "2.28.9" and not culprits(report)


def test_a_rank_that_dies_fails_the_all_reduce():
    report, record = check(env=with_nccl(f"{socket.gethostname()} node crash"))
    assert culprits(report) == {("collective_failed", "n1", "")}
    assert "signal 9" in record["collectives"][0]["reason"]


@pytest.mark.slow
def test_nccl_gets_longer_to_start():
    report, record = check("--patience=2", env=with_nccl(f"{socket.gethostname()} start hang"))
    assert culprits(report) == {("collective_failed", "n1", "")}
    assert record["collectives"][0]["reason"] == "NCCL did not connect its ranks in 6 s"


def test_without_nccl_its_tests_are_a_limit():
    environment = with_nccl(names=["libcuda.so.1"])
    Path("lib/libnccl.so.2").write_text("Not a library.")
    report, record = check(env=environment)
    assert report["verdict"] == "ok" and "collectives" not in record
    assert "LD_LIBRARY_PATH" in record["facts"]["network_limits"][0]


@pytest.fixture(scope="module", name="four_nodes")
def four_nodes_on_one_rail():
    with RailCluster(4) as cluster:
        yield cluster


def run_job(cluster, machines, *options, env=None):
    for machine in machines:
        machine.programs = ["fleetbw-network", "fleetbw-nccl"]
    done = cluster.run("salloc", "--quiet", f"--nodes={len(machines)}", "--exclusive", "--mem=0",
                       install(*machines), "run", "--store=store", "--format=json", *options,
                       env=env, status=None, timeout=600)
    wait_for(lambda: not [name for node in cluster.nodes
                          for name in cluster.processes(node).values() if name.startswith(OURS)])
    return json.loads(done.stdout)


def show_interface(machine, name):
    """The described machine sees the real interface of whichever host looks."""
    machine.links[f"sys/class/net/{name}"] = f"/sys/class/net/{name}"
    return machine


def run_on_the_rail(cluster, *options, fault=""):
    machines = [show_interface(servers.hgx_h100(node, 2), "net0") for node in cluster.nodes]
    return run_job(cluster, machines, "--ports=net0", *options, env=with_nccl(fault))


@pytest.mark.slow
@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_the_whole_path_across_nodes(four_nodes, launcher):
    report = run_on_the_rail(four_nodes, "--tests=net.*,nccl.*", f"--launcher={launcher}")
    assert not culprits(report) and not limits()
    for host, record in records().items():
        assert {(c["scope"], c["ranks"], c["mismatches"]) for c in record["collectives"]} == {
            ("node", 2, 0), ("group", 4, 0), ("fleet", 8, 0)}
        results = ports()[host, "net0"]["results"]
        assert results["net.gpu_send"]["median"] == pytest.approx(RATE, rel=0.2)
        assert results["net.gpu_receive"]["median"] == pytest.approx(RATE, rel=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("fault, code", [("hang", "collective_failed"), ("slow", "collective_slow"),
                                         ("error", "collective_failed"),
                                         ("wrong", "data_corruption")])
def test_the_node_that_spoils_its_groups_is_named(four_nodes, fault, code):
    report = run_on_the_rail(four_nodes, "--tests=nccl.*,memory.read", BRIEF_PATIENCE,
                             fault=f"n2 across {fault}")
    assert culprits(report) == {(code, "n2", "")}
    assert report["run"]["state"] == "complete"
    for host, record in records().items():
        assert "nccl.node" in record["results"] and "memory.read" in record["gpus"][0]["results"]
        assert host == "n2" or any(c["scope"] == "fleet" and "status" not in c
                                   for c in record["collectives"])


@pytest.mark.slow
def test_mpi_that_falls_back_to_the_management_network(four_nodes):
    """The described RDMA port does not exist, so MPI takes TCP, and only the counters tell."""
    machines = [adapters.hgx_with_rails(node) for node in four_nodes.nodes[:3]]
    for machine in machines:
        for port in show_interface(machine, "eth0").ports:
            port.update({"counters/port_rcv_data": 5000})
    report = run_job(four_nodes, machines, "--tests=net.send",
                     env={"OMPI_MCA_btl_tcp_if_include": "eth0"})
    assert {found[:2] for found in culprits(report)} == {("rdma_unused", m.host) for m in machines}
    port = ports()["n1", "mlx5_0:1"]
    assert {t["via"] for t in port["transfers"]} == {"eth0"} and "results" not in port
