"""Ports and switches in the fleet view: what a later run renews, and what it leaves."""

import csv
import json
import time

import pytest

import records
from launching import require_agent
from programs import fleetbw
from stores import HOUR, Store, node, with_facts

RATE = 46


@pytest.fixture
def store():
    return Store()


def port(name="mlx5_0:1", slot=0x19, **facts):
    return {"name": name, "pci_bus_id": f"0000:{slot:02x}:00.0",
            "facts": {"port_state": "active", "rdma": True, "link_layer": "infiniband",
                      "rate_gbit_per_s": 400, **facts}}


def with_ports(record, *ports):
    return {**with_facts(record, None, port_patterns=[]), "ports": list(ports or [port()])}


def measured(numbers, rate=lambda a, b: RATE, far=True):
    """Nodes in leaves of four. Each meets its two neighbours there, and one node of each other."""
    def leaf(number):
        return f"leaf{(number - 1) // 4}"

    def partners(a):
        return [b for b in numbers if a != b and (
            (a - b) % 2 or len(numbers) < 4 if leaf(a) == leaf(b) else far and (a - b) % 4 == 0)]

    def best(a, without=None):
        return max([rate(a, b) for b in partners(a) if b != without] or [0]) or None

    def transfer(a, b):
        across = {} if leaf(a) == leaf(b) else {
            "partner_switch": leaf(b), "sharing": 4, "round": 2 + (a - 1) // 4 + (b - 1) // 4}
        return {"partner": f"n{b}", "round": 1, "send": rate(a, b), "receive": rate(a, b),
                "partner_send": best(b, a), "partner_receive": best(b, a),
                "mismatches": 0, **across}

    return [with_ports(node(f"n{a}", "quick", gpus=1), {
        **port(), "switch": leaf(a), "transfers": [transfer(a, b) for b in partners(a)],
        "results": {test: {"median": best(a)} for test in ("net.send", "net.receive")}})
        for a in numbers]


def found(store, *args):
    report = store.report(*args)
    return {(f.get("host") or f.get("switch"), f["code"], f["state"], f["since"])
            for f in report["findings"] + report["network"]["findings"] if f["severity"] != "note"}


def ports_of(store, *args):
    printed = fleetbw("report", store.path, "--format=ports-csv", *args, status=None).stdout
    return list(csv.DictReader(printed.splitlines()))


def slow_port(number, factor=0.8):
    return lambda a, b: RATE * (factor if number in (a, b) else 1)


def slow_uplink(a, b):
    return RATE / 2 if (5 <= a <= 8) != (5 <= b <= 8) else RATE


ALL = range(1, 17)


def test_a_sweeps_job_erases_no_figure_and_a_retest_clears_the_port(store):
    store.add(*measured(ALL, slow_port(2)))
    since = records.timestamp(store.clock)
    for suite in "quick", "passive":
        store.add(with_ports(node("n2", suite, gpus=1)))
        assert found(store) == {("n2", "port_slow", "still_there", since)}
    [judged], [row] = store.report("--hosts", "n2")["nodes"], ports_of(store, "--hosts", "n2")
    assert judged["measured_at"] == records.timestamp(store.clock - HOUR)
    assert row["net.send.measured_at"] == since
    run = store.add(*measured(range(1, 4)))
    for report in store.report(status=0), store.report("--run", run, status=0):
        assert [(f["code"], f["ports"]) for f in report["cleared"]] == [("port_slow", ["mlx5_0:1"])]


def test_only_a_run_over_the_uplink_ends_a_slow_switch(store):
    store.add(*measured(ALL))
    store.add(*measured(ALL, slow_uplink))
    since = records.timestamp(store.clock)
    assert found(store) == {("leaf1", "switch_slow", "new", since)}
    store.add(*measured(ALL, slow_uplink))
    store.add(*measured(range(5, 9)))
    assert found(store) == {("leaf1", "switch_slow", "still_there", since)}
    store.add(*measured(ALL))
    assert found(store) == set()


def test_old_fast_transfers_do_not_hide_a_port_that_has_become_slow(store):
    store.add(*measured(ALL))
    store.add(*measured(range(1, 5), slow_port(2)))
    assert found(store) == {("n2", "port_slow", "new", records.timestamp(store.clock))}


def test_a_rail_that_slows_everywhere_is_a_regression(store):
    for _ in range(3):
        store.add(*measured(range(1, 5)))
    store.add(*measured(range(1, 5), lambda a, b: 0.85 * RATE))
    assert [code for _, code, _, _ in found(store)] == ["regression"]
    fleetbw("resolve", "--store", store.path, "--hosts=n[1-4]", "--code=regression", "--reason=x")
    store.add(*measured(range(1, 5), lambda a, b: 0.85 * RATE), at=int(time.time()) + 1)
    assert found(store) == set()


def with_wrong_data(fleet, *ends):
    """Wrong words in each transfer that has all of some tuple of hosts as its ends."""
    for record in fleet:
        for transfer in record["ports"][0]["transfers"]:
            pair = {record["host"], transfer["partner"]}
            transfer["mismatches"] = 9 * any(pair.issuperset(hosts) for hosts in ends)
    return fleet


def resolve(store, which, code="data_corruption"):
    return fleetbw("resolve", "--store", store.path, which, f"--code={code}", "--reason=x").stdout


def unsound_ports(store):
    return {row["host"]: row["verdict"] for row in ports_of(store) if row["verdict"] != "ok"}


def cleared(store, *args):
    return [(f.get("switch") or f["hosts"], f["code"], f["since"], f["summary"])
            for f in store.report(*args)["network"]["cleared"]]


def test_wrong_data_on_a_port_outlives_clean_runs_until_it_is_resolved(store):
    store.add(*with_wrong_data(measured(range(1, 5)), ["n2"]))
    since = records.timestamp(store.clock)
    store.add(*measured(range(1, 5)))
    assert found(store) == {("n2", "data_corruption", "still_there", since)}
    assert resolve(store, "--hosts=n2").count("resolved") == 1
    assert (found(store), unsound_ports(store), cleared(store)) == (set(), {}, [])
    store.add(*with_wrong_data(measured(range(1, 5)), ["n2"]), at=int(time.time()) + 1)
    assert unsound_ports(store) == {"n2": "critical"}


def test_resolving_one_port_leaves_the_wrong_data_of_others(store):
    store.add(*with_wrong_data(measured(ALL), ["n2"], ["n3"], ["n6", "n7"]))
    before = found(store)
    assert {finding[0] for finding in before} == {"n2", "n3", None}
    resolve(store, "--hosts=n2")
    assert {finding[0] for finding in found(store)} == {"n3", None}
    resolve(store, "--hosts=n3,n7")
    assert (found(store), unsound_ports(store)) == (set(), {})
    [(hosts, code, _, summary)] = cleared(store)
    assert (hosts, code) == (["n6", "n7"], "data_corruption") and "Resolved by" in summary


def test_resolving_a_card_hides_no_wrong_data_between_nodes(store):
    fleet = with_wrong_data(measured(range(1, 5)), ["n1", "n2"])
    fleet[0]["gpus"][0]["results"]["memory.copy"]["mismatches"] = 7
    store.add(*fleet)
    resolve(store, "--gpu=n1:0")
    assert [finding[:2] for finding in found(store)] == [(None, "data_corruption")]


def test_resolving_a_card_ends_the_wrong_sums_that_it_explained(store):
    fleet = measured(range(1, 5))
    for number, record in enumerate(fleet):
        record["collectives"] = [
            {"scope": "group", "partner": f"n{(number + step) % 4 + 1}", "nodes": 2, "ranks": 2,
             "bus_rate": RATE, "mismatches": int(1 in (number, (number + step) % 4))}
            for step in (1, 3)]
        record["collectives"] += [{"scope": "fleet", "nodes": 4, "ranks": 4, "mismatches": 1}]
    fleet[1]["gpus"][0]["results"]["memory.copy"]["mismatches"] = 7
    store.add(*fleet)
    assert [finding[:2] for finding in found(store)] == [("n2", "data_corruption")]
    resolve(store, "--gpu=n2:0")
    assert found(store) == set()


def test_one_resolution_lists_all_that_it_cleared(store):
    record = node(suite="quick")
    for gpu in record["gpus"]:
        gpu["results"]["memory.copy"]["mismatches"] = 7
    store.add(record)
    resolve(store, "--hosts=n1")
    assert [finding["gpus"] for finding in store.report()["cleared"]] == [[0, 1, 2, 3]]


def test_a_slow_switch_is_cleared_by_a_run_over_its_uplink_or_by_hand(store):
    store.add(*measured(ALL, slow_uplink))
    ended = [("leaf1", "switch_slow", records.timestamp(store.clock),
              "The newest measurement no longer shows it")]
    store.add(*measured(ALL, slow_uplink))
    run = store.add(*measured(range(5, 9)))
    assert cleared(store) == cleared(store, "--run", run) == []
    run = store.add(*measured(ALL))
    assert cleared(store) == cleared(store, "--run", run) == cleared(store, "--hosts=n5") == ended
    assert cleared(store, "--hosts=n1") == []
    assert "cleared switch_slow: switch leaf1" in fleetbw("report", store.path).stdout
    store.add(*measured(ALL))
    assert cleared(store) == []
    store.add(*measured(ALL, slow_uplink))
    resolve(store, "--hosts=n6", "switch_slow")
    [(leaf, _, _, summary)] = cleared(store)
    assert (found(store), leaf) == (set(), "leaf1") and "Resolved by" in summary


def test_wrong_data_that_is_traced_to_a_port_is_not_cleared(store):
    store.add(*with_wrong_data(measured(range(1, 5)), ["n1", "n2"]))
    store.add(*with_wrong_data(measured(range(1, 5)), ["n2"]))
    assert [finding[0] for finding in found(store)] == ["n2"] and cleared(store) == []


def test_a_missing_port_stays_missing_when_its_name_passes_to_the_next(store):
    def record(*ports):
        return with_ports(node(suite="quick", gpus=1), *ports)

    store.add(record(port(), port("mlx5_1:1", 0x29)))
    store.add(record(port("mlx5_0:1", 0x29)))
    store.add(node(suite="quick", gpus=1))
    [finding] = store.report()["findings"]
    assert (finding["code"], finding["ports"]) == ("port_down", ["was-mlx5_0:1"])
    assert "missing" in finding["summary"] and "0000:19:00.0" in json.dumps(finding["evidence"])
    store.add(record(port(), port("mlx5_1:1", 0x29)))
    assert [(row["port"], row["verdict"]) for row in ports_of(store)] == [
        ("mlx5_0:1", "ok"), ("mlx5_1:1", "ok")]


def test_old_fast_transfers_do_not_hide_that_the_data_now_goes_around_a_port(store):
    store.add(*measured(range(1, 5)))
    fleet = measured(range(1, 5))
    bypassed = fleet[1]["ports"][0]
    bypassed.update(results={}, transfers=[
        {**bypassed["transfers"][0], "port_use": "bypassed", "via": "eth0"}])
    store.add(*fleet)
    assert found(store) == {("n2", "rdma_unused", "new", records.timestamp(store.clock))}
    store.add(*measured(range(1, 5)))
    assert found(store) == set()


@pytest.mark.parametrize("fault, retest", [("port_slow", "--tests=net.*"),
                                           ("port_down", "--no-network"),
                                           ("pcie_width", "--no-network")])
def test_a_mended_part_leaves_no_finding_about_the_traffic_that_crossed_it(fault, retest):
    require_agent()
    run = ("run", "--store=store", "--simulate=4x2")
    assert fault in fleetbw(*run, f"--fault=sim2:1={fault}", status=None).stdout
    fleetbw(*run, retest)
    printed = fleetbw("report", "--store=store").stdout
    assert f"cleared {fault}: sim2" in printed and "across nodes" in printed


@pytest.mark.parametrize("fault, code, ports, ended", [
    ("port_corruption", "data_corruption", {}, "sim2 port mlx5_1:1"),
    ("port_unreachable", "port_unreachable", {"sim2": "unknown"}, "sim2 port mlx5_1:1"),
    ("rail_slow", "port_slow", {}, "sim[1-4], rail mlx5_1:1")])
def test_what_a_resolved_fault_of_the_simulated_network_leaves(store, fault, code, ports, ended):
    require_agent()
    fleetbw("run", "--store", store.path, "--simulate=4x2", f"--fault=sim2:1={fault}", status=None)
    resolve(store, "--hosts=sim2", code)
    assert unsound_ports(store) == ports
    assert f"cleared {code}: {ended}\n" in fleetbw("report", store.path).stdout


def test_the_run_that_ends_a_finding_of_the_network_says_so():
    require_agent()
    run = ("run", "--store=store", "--simulate=4x2")
    assert "path_slow" in fleetbw(*run, "--fault=sim2:1=path_slow", status=None).stdout
    assert "cleared path_slow: sim" in fleetbw(*run).stdout


def test_a_small_run_is_not_blamed_for_a_leaf_that_it_did_not_cross():
    require_agent()
    run = ("run", "--store=store", "--tests=net.send,net.receive", "--format=json")
    seeded = {"env": {"FLEETBW_SIM_SEED": "1"}}
    fleetbw(*run, "--simulate=12x2", "--fault=sim6:0=switch_slow", "--fault=sim9:0=port_down",
            status=2, **seeded)
    fleetbw(*run, "--simulate=3x2", status=0, **seeded)
    fleet = json.loads(fleetbw("report", "--store=store", "--format=json", status=2).stdout)
    assert [finding["switch"] for finding in fleet["network"]["findings"]] == ["leaf2"]
