"""Each fault of the simulated network leads to its own finding, and blames nobody else."""

import json
import shutil

import pytest

from programs import BUILD, FLEETBW, fleetbw_json, require
from test_faults import NETWORK_FAULTS

require((BUILD / "fleetbw-agent").exists() and shutil.which("mpirun"), "the agent and mpirun")

PORT, RAILS = ("mlx5_1:1",), ("mlx5_0:1", "mlx5_1:1")

# Each fault, on the second of a node's two ports, with its finding's code, severity and ports.
OF_A_NODE = {
    "port_down": ("port_down", "critical", PORT),
    "port_degraded": ("port_degraded", "critical", PORT),
    "port_pcie_width": ("port_degraded", "critical", PORT),
    "port_mtu": ("config_drift", "warning", PORT),
    "port_errors": ("port_errors", "warning", PORT),
    "port_flapping": ("port_errors", "warning", PORT),
    "port_unreachable": ("port_unreachable", "critical", PORT),
    "port_slow": ("port_slow", "warning", PORT),
    "port_slow_inward": ("port_slow", "warning", PORT),
    "port_very_slow": ("port_slow", "critical", PORT),
    "port_latency": ("port_slow", "warning", PORT),
    "port_corruption": ("data_corruption", "critical", PORT),
    "rdma_unused": ("rdma_unused", "warning", RAILS),
    "gpudirect_off": ("gpudirect_off", "warning", RAILS),
    "collective_failed": ("collective_failed", "critical", ()),
    "collective_hang": ("collective_failed", "critical", ()),
    "collective_slow": ("collective_slow", "warning", ()),
    "network_crash": ("node_silent", "critical", ()),
    "nccl_missing": None,
}
RUN_APART = ("collective_slow_across", "switch_slow", "path_slow", "rail_slow", "oversubscribed",
             "static_routes")


def run(shape, *faults, options=(), seed="1"):
    return fleetbw_json("run", "--simulate", shape, *(f"--fault={fault}" for fault in faults),
                        *options, status=None, env={"FLEETBW_SIM_SEED": seed})


def of_nodes(report):
    return [(finding["host"], finding["code"], finding["severity"], tuple(finding.get("ports", ())))
            for finding in report["findings"]]


def of_the_fabric(report):
    return [(finding["code"], finding["severity"], finding.get("switch"),
             tuple(finding.get("ports", ()))) for finding in report["network"]["findings"]]


def host_of(fault):
    """Every leaf of four has two faulty nodes."""
    return f"sim{2 * list(OF_A_NODE).index(fault) + 1}"


@pytest.fixture(scope="module")
def half_faulty(tmp_path_factory):
    return run(f"{2 * len(OF_A_NODE)}x2", *(f"{host_of(fault)}:1={fault}" for fault in OF_A_NODE),
               options=("--store", tmp_path_factory.mktemp("store")))


def test_every_fault_is_tried():
    in_test_passes = ["port_slow_when_hot", "port_errors_when_hot"]
    assert sorted([*OF_A_NODE, *RUN_APART, *in_test_passes]) == sorted(NETWORK_FAULTS)


@pytest.mark.parametrize("fault", OF_A_NODE)
def test_a_nodes_fault_leads_to_its_finding_alone(half_faulty, fault):
    found = [finding[1:] for finding in of_nodes(half_faulty) if finding[0] == host_of(fault)]
    assert found == ([OF_A_NODE[fault]] if OF_A_NODE[fault] else [])


def test_their_partners_and_switches_are_not_blamed(half_faulty):
    assert {finding[0] for finding in of_nodes(half_faulty)} <= set(map(host_of, OF_A_NODE))
    assert of_the_fabric(half_faulty) == []


def test_a_node_that_is_slow_only_in_all_reduces_with_others():
    """It takes two healthy partners to show, which a half faulty fleet may not give it."""
    report = run("4x2", "sim3=collective_slow_across")
    assert of_nodes(report) == [("sim3", "collective_slow", "warning", ())]
    assert report["findings"][0]["crosses_nodes"]
    assert of_the_fabric(report) == []


def test_a_slow_leaf_on_one_rail_and_a_slow_port_elsewhere():
    report = run("12x2", "sim5:0=switch_slow", "sim11:1=port_slow")
    assert of_the_fabric(report) == [("switch_slow", "warning", "leaf2", ("mlx5_0:1",))]
    assert of_nodes(report) == [("sim11", "port_slow", "warning", PORT)]


def test_two_slow_ports_of_four_that_would_slow_a_whole_ring():
    report = run("4x1", "sim1=port_very_slow", "sim3=port_very_slow", options=["--tests=net.[sr]*"])
    assert sorted(finding[:2] for finding in of_nodes(report)) == [("sim1", "port_slow"),
                                                                   ("sim3", "port_slow")]
    assert of_the_fabric(report) == []


def test_a_port_is_not_blamed_for_its_only_partners_gpu():
    report = run("3x2", "sim2:1=pcie_width", "sim3:0=gpu_failed")
    assert sorted(finding[:2] for finding in of_nodes(report)) == [("sim2", "pcie_width"),
                                                                   ("sim3", "gpu_failed")]


def test_a_slow_route_blames_neither_end():
    report = run("4x2", "sim2:1=path_slow")
    assert of_the_fabric(report) == [("path_slow", "warning", None, PORT)]
    assert "sim2" in report["network"]["findings"][0]["hosts"]
    assert of_nodes(report) == [] and report["verdict"] == "warning"


def test_a_rail_that_is_slow_everywhere_blames_no_node():
    report = run("4x2", "sim1:1=rail_slow")
    assert of_the_fabric(report) == [("port_slow", "warning", None, PORT)]
    assert of_nodes(report) == []


@pytest.mark.parametrize("build, notes", [("oversubscribed", {"switch_slow"}),
                                          ("static_routes", None)])
def test_a_fabric_that_is_slower_by_design_is_healthy(build, notes):
    report = run("12x2", f"sim1={build}")
    assert report["verdict"] == "ok" and of_nodes(report) == []
    assert notes is None or {finding[0] for finding in of_the_fabric(report)} == notes


def test_a_gpus_fault_explains_what_it_does_to_the_network():
    faults = ("nvlink_down", "pcie_width", "peer_slow", "peer_failed")
    report = run("8x4", *(f"sim{2 * n + 1}:1={fault}" for n, fault in enumerate(faults)))
    assert sorted(finding[:2] for finding in of_nodes(report)) == [
        (f"sim{2 * n + 1}", fault) for n, fault in enumerate(faults)]
    assert of_the_fabric(report) == []


def test_simulated_gpus_on_real_hosts_have_a_simulated_network(cluster):
    done = cluster.run("salloc", "--quiet", "--nodes=4", "--exclusive", "--gres=gpu:1", FLEETBW,
                       "run", "--simulate", "4", "--fault", "n2:1=port_slow", "--tests", "net.*",
                       "--format", "json", status=1)
    assert of_nodes(json.loads(done.stdout)) == [("n2", "port_slow", "warning", PORT)]


@pytest.mark.parametrize("other", ["port_slow", "port_slow_inward", "port_very_slow"])
def test_a_leaf_of_two_slow_ports_does_not_pass(other):
    first = other if other == "port_very_slow" else "port_slow"
    report = run("10x1", f"sim9={first}", f"sim10={other}", options=["--tests=net.[sr]*"])
    named = [host for finding in report["network"]["findings"] for host in finding["hosts"]]
    assert sorted(named + [finding[0] for finding in of_nodes(report)]) == ["sim10", "sim9"]
    assert bool(named) == (other == "port_very_slow")  # Slow both ways, it may be the uplink too.
