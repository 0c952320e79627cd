"""The network pass on one machine: its options, who takes part, and real MPI over loopback."""

import json
from pathlib import Path

import pytest
from launching import require_agent
from programs import fleetbw, fleetbw_json, refusal
from rails import limits, ports, records

require_agent()

ALL = {"net.send", "net.receive", "net.latency", "net.gpu_send", "net.gpu_receive"}


def run(*options, size="3x2", status=0):
    return fleetbw_json("run", "--store=store", f"--simulate={size}", *options, status=status)


def measured():
    """{host: the network's tests of which it has a result}"""
    return {host: {name for owner in [record, *record["ports"]] for name in owner.get("results", {})
                   if name.startswith(("net.", "nccl."))} for host, record in records().items()}


def write_policy(**keys):
    Path("policy.json").write_text(json.dumps({"schema": "fleetbw.policy/1", **keys}))
    return "--policy=policy.json"


@pytest.mark.parametrize("size, options, tests", [
    ("3x2", [], ALL | {"nccl.node", "nccl.fleet"}),
    ("2x1", [], ALL | {"nccl.fleet"}),
    ("1x2", [], {"nccl.node"}),
    ("2x2", ["--suite=quick"], set()),
    ("2x2", ["--no-network"], {"nccl.node"}),
    ("2x2", ["--tests=net.*"], ALL),
    ("2x2", ["--tests=net.latency,nccl.fleet"], {"net.latency", "nccl.fleet"})])
def test_what_is_measured(size, options, tests):
    run(*options, size=size)
    assert all(found == tests for found in measured().values()), measured()
    assert not limits()


def test_a_busy_node_is_left_alone_unless_asked():
    run("--tests=net.*", "--fault=sim2:1=gpu_busy", status=None)
    assert measured() == {"sim1": ALL, "sim2": set(), "sim3": ALL}
    assert list(limits()) == ["sim2"] and "--load-busy" in limits()["sim2"]
    run("--tests=net.*", "--fault=sim2:1=gpu_busy", "--load-busy", status=None)
    assert measured()["sim2"] == ALL


def test_a_run_with_some_gpus_or_one_node_says_why_it_sent_nothing():
    run("--gpus=/dev/nvidia0", status=None)
    assert not any(measured().values()) and "--gpus" in limits()["sim1"]
    run("--tests=net.*", size="1x2", status=None)
    assert "two nodes" in limits()["sim1"]


def test_no_retest_keeps_to_the_survey():
    for options, stages in ([], {"survey", "retest"}), (["--no-retest"], {"survey"}):
        run("--tests=net.send", "--fault=sim2:1=port_slow", *options, size="4x2", status=None)
        assert {transfer.get("stage", "survey")
                for transfer in ports()["sim2", "mlx5_1:1"]["transfers"]} == stages


def test_the_policy_names_the_leaves():
    run("--tests=net.send", write_policy(topology={"a": "sim[1,3]", "b": "sim2"}), size="4x1")
    assert {host: port.get("switch") for (host, _), port in ports().items()} == {
        "sim1": "a", "sim2": "b", "sim3": "a", "sim4": None}


def test_a_topology_of_other_hosts_is_named():
    done = fleetbw("run", "--store=store", "--simulate=2x1", "--tests=net.send",
                   write_policy(topology={"a": "gpu[1-4]"}))
    assert '"topology" names no host' in done.stderr and "sim1" in done.stderr
    assert "topology" in limits()["sim1"] and measured()["sim1"] == {"net.send"}


@pytest.mark.parametrize("pattern",
                         ["mlx5_[0-3", "mlx5_{0,1}", "/sys/class/net/ib0", "^mlx5_2", ","])
def test_a_malformed_pattern_is_refused(pattern):
    message = refusal("run", "--simulate=2x1", "--ports", pattern, status=64)
    assert "--ports" in message and pattern.split(",")[0] in message


def test_nothing_left_to_measure_is_refused():
    assert "--no-network" in refusal("run", "--tests=net.*", "--no-network", status=64)


def test_a_pattern_that_matches_nothing_is_named_and_costs_no_other_result():
    report = run("--tests=memory.read,net.*", "--ports=nosuch[0,1]", size="2x1", status=3)
    assert "'nosuch[0,1]'" in report["run"]["reason"]
    assert all("memory.read" in record["gpus"][0]["results"] for record in records().values())


def test_real_ranks_beside_simulated_gpus():
    done = fleetbw("run", "--store=store", "--simulate=2x2", "--ports=lo, nosuch*", "--no-retest",
                   "--tests=net.*,nccl.*", status=None)
    assert "'nosuch*'" in done.stderr
    assert measured()["sim1"] == {"net.send", "net.receive", "net.latency", "nccl.node"}
    (there,), (back,) = (ports()[host, "lo"]["transfers"] for host in ("sim1", "sim2"))
    assert (there["partner"], there["mismatches"], there["port_use"]) == ("sim2", 0, "confirmed")
    assert (there["send"], there["receive"]) == (back["receive"], back["send"])
    assert there["disturbed"]  # Nothing but the processors limits loopback.
