"""Ports and the network's findings in every output, from simulated runs."""

import copy
import csv
import functools
import io
import json
import re
import time

import pytest

import records
from programs import fleetbw, fleetbw_json
from serving import serving
from stores import DAY, Store, unloaded
from test_api import check
from test_monitoring import metrics_of, promtool, values

NOW = int(time.time())
FAULTS = "sim2:1=port_slow", "sim11:0=port_down", "sim5:0=switch_slow"
simulated = functools.cache(records.networked)


def fleet(*faults):
    return copy.deepcopy(simulated("12x2", *faults))


def port_name(rail):
    return fleet()[0]["ports"][rail]["name"]


def swept(record):
    """As a job on one node sees it: the ports' facts, and no partner."""
    ports = [{"name": port["name"], "pci_bus_id": port["pci_bus_id"], "facts": port["facts"]}
             for port in record["ports"]]
    return {**record, "ports": ports, "collectives": [], "results": {}}


def printed(store, *args, form="text"):
    return fleetbw("report", store.path, *args, "--format", form, status=None).stdout


def table(store, form):
    return list(csv.DictReader(io.StringIO(printed(store, form=form))))


@pytest.fixture
def store():
    made = Store()
    made.add(*fleet(*FAULTS), at=NOW)
    return made


def test_the_text_names_the_ports_and_the_switch(store):
    text = printed(store)
    assert "Network: 24 ports (1 critical, 1 warning), and 1 finding between the nodes.\n" in text
    assert sorted(re.findall(r"^(?:CRITICAL|WARNING) \w+: .*", text, re.M)) == [
        f"CRITICAL port_down: sim11 port {port_name(0)}",
        f"WARNING port_slow: sim2 port {port_name(1)}",
        f"WARNING switch_slow: switch leaf2, rail {port_name(0)}"]
    assert re.search(rf"^{port_name(1)} +12 +4\d\.\d +4\d\.\d ", text, re.M)
    assert re.search(r"^All-reduce across nodes: \d+\.\d GB/s", text, re.M)


def test_a_slow_switch_alone_sets_the_verdict_and_drains_no_node():
    store = Store()
    store.add(*fleet(FAULTS[2]), at=NOW)
    report = store.report(status=1)
    assert (report["findings"], report["drain"]["count"]) == ([], 0)
    assert report["summary"]["nodes_by_verdict"]["ok"] == 12
    assert [(leaf["switch"], leaf["rail"], leaf["hosts"]) for leaf in report["network"]["switches"]
            if leaf["verdict"] != "ok"] == [("leaf2", 0, "sim[5-8]")]
    assert store.report("--hosts", "sim6", status=1)["network"]["findings"][0]["switch"] == "leaf2"
    assert store.report("--hosts", "sim1", status=0)["network"]["findings"] == []
    assert store.report("--gpu", "sim6:0", status=0)["network"]["findings"] == []


def test_both_tables_have_the_ports(store):
    ports = {(row["host"], row["port"]): row for row in table(store, "ports-csv")}
    slow = ports["sim2", port_name(1)]
    assert (len(ports), slow["verdict"], slow["findings"]) == (24, "warning", "port_slow")
    assert 0.75 < float(slow["net.send"]) / float(slow["net.send.expected"]) < 0.9
    assert ports["sim2", port_name(0)]["findings"] == ""
    assert {place for place, row in ports.items() if row["network_findings"]} == {
        (f"sim{number}", port_name(0)) for number in range(5, 9)}

    gpus = {(row["host"], row["gpu"]): row for row in table(store, "csv")}
    assert [gpus["sim2", "1"][key] for key in ("verdict", "port", "port_verdict", "net.send")] == [
        "ok", port_name(1), "warning", slow["net.send"]]
    assert (len(gpus), gpus["sim5", "1"]["network_findings"]) == (24, "switch_slow")


def test_the_metrics_count_each_finding_once(store):
    text = metrics_of(store.path)
    assert values(text, "fleetbw_ports") == [22, 0, 1, 1]
    assert values(text, "fleetbw_findings") == [1, 1, 1]
    assert values(text, "fleetbw_node_finding") == values(text, "fleetbw_gpu_finding") == []
    assert values(text, "fleetbw_port_finding", hostname="sim2", port=port_name(1)) == [1]
    assert values(text, "fleetbw_network_finding", switch="leaf2", hosts="sim[5-8]") == [1]
    [ratio] = values(text, "fleetbw_switch_expected_ratio", switch="leaf2", rail=port_name(0))
    assert ratio < 0.9
    assert all(1e-7 < latency < 1e-4 for latency in values(text, "fleetbw_port_latency_seconds"))
    promtool("check", "metrics", text=text)


def test_the_ranking_shows_a_port_that_is_too_good_for_a_finding():
    store, nodes = Store(), fleet()
    nodes[2]["ports"][1]["results"]["net.receive"]["median"] *= 0.92
    store.add(*nodes)
    worst = store.report("--hosts", "sim[1-4]", status=0)["slowest_ports"][0]
    assert (worst["host"], worst["port"], worst["test"]) == ("sim3", port_name(1), "net.receive")
    assert re.search(rf"Slowest of 8 ports.*\n.*\n  sim3 +{port_name(1)} +net.receive ",
                     printed(store, "--hosts", "sim[1-4]"))


def test_the_server_lists_ports_and_the_network(store):
    with serving(store.path) as server:
        document = server.json("/api/v1/openapi.json")
        for name, path in {"ports": "ports", "network": "network", "report": "report",
                           "node_detail": "nodes/sim5", "findings": "findings",
                           "diff": "diff?before=latest"}.items():
            check(document, name, server.json(f"/api/v1/{path}"))

        def hosts(query):
            return [row["host"] for row in server.json(f"/api/v1/{query}")]

        assert hosts("ports?verdict=critical,warning") == ["sim2", "sim11"]
        assert hosts("ports?code=port_slow") == hosts(f"findings?port={port_name(1)}") == ["sim2"]
        assert hosts(f"ports?switch=leaf2&port={port_name(0)}&offset=3") == ["sim8"]
        assert hosts("findings") == ["sim11", "sim2"]
        [finding] = server.json("/api/v1/network")["findings"]
        assert finding.pop("position") == 1  # Between the port that is down and the slow one.
        assert server.json("/api/v1/nodes/sim5")["network_findings"] == [finding]
        assert server.json("/api/v1/ports") == store.report()["ports"]


def changes(*args):
    diff = fleetbw_json("diff", "--store", "store", *args, status=None)
    return {state: sorted(each["code"] for each in found + diff["network_findings"][state])
            for state, found in diff["findings"].items() if found + diff["network_findings"][state]}


def test_diff_follows_a_port_and_a_switch_from_fault_to_repair():
    store, codes = Store(), ["port_down", "port_slow", "switch_slow"]
    store.add(*fleet())
    broken = store.add(*fleet(*FAULTS))
    assert changes() == {"new": codes}
    move = next(move for move in fleetbw_json("diff", "--store", "store", status=2)["moves"]
                if move["test"] == "net.send")
    assert (move["host"], move["port"]) == ("sim2", port_name(1))
    assert f"switch_slow switch leaf2, rail {port_name(0)}: " in fleetbw(
        "diff", "--store", "store", status=2).stdout

    store.add(*map(swept, fleet()))
    assert changes() == {"cleared": codes[:1], "not_measured_again": codes[1:]}
    store.add(*fleet())
    assert changes(broken, "latest") == {"cleared": codes}
    assert changes(broken, "latest", "--hosts", "sim6") == {"cleared": ["switch_slow"]}


def test_prune_keeps_the_networks_open_findings():
    store = Store()
    for nodes in fleet(), fleet(*FAULTS), *[[swept(each) for each in fleet(*FAULTS)]] * 3:
        store.add(*nodes)
    before = store.report()
    fleetbw("prune", "--store", store.path, "--older-than", "1d")
    assert len(store.runs()) < 5
    after = store.rebuilt()
    assert (len(after["findings"]), len(after["network"]["findings"])) == (2, 1)
    assert after["findings"] == before["findings"]
    assert after["network"]["findings"] == before["network"]["findings"]


def test_network_figures_keep_their_own_age_after_a_sweep():
    store, then = Store(), NOW - 5 * DAY
    store.add(*fleet(FAULTS[0]), at=then)
    store.add(*map(swept, fleet()), at=NOW)
    report = store.report(status=1)
    old = records.timestamp(then)
    assert report["ports"][0]["figures_measured_at"]["net.send"] == old
    assert report["network"]["rails"][0]["figures"]["net.send"]["newest_at"] == old
    assert table(store, "ports-csv")[0]["net.send.measured_at"] == old
    assert set(values(metrics_of(store.path), "fleetbw_port_figure_timestamp_seconds")) == {then}
    assert re.search(r"port_slow: .*\n.*\n(.*\n)*?    Last measured 5 days ago", printed(store))


def test_a_port_and_a_node_have_a_history_that_health_checks_do_not_crowd_out():
    store = Store()
    runs = [store.add(*fleet(*faults)) for faults in ((), FAULTS[:1], ())]
    check_only = {**unloaded(swept(fleet()[1])), "suite": "passive"}
    runs += [store.add(check_only) for _ in range(4)][-1:]
    with serving(store.path) as server:
        answer = server.json(f"/api/v1/nodes/sim2/history?port={port_name(1)}")
        check(server.json("/api/v1/openapi.json"), "node_history", answer)
        of_node = server.json("/api/v1/nodes/sim2/history")["history"]
        assert "sim2/eth9" in server.json("/api/v1/nodes/sim2/history?port=eth9", 404)["error"]
        server.json("/api/v1/nodes/n7/history", 404)
    _, slow, mended, checked = answer["history"]
    assert [each["run"] for each in of_node] == runs
    assert [each["findings"] for each in answer["history"]] == [[], ["port_slow"], [], []]
    assert slow["figures"]["net.send"] < 0.9 * mended["figures"]["net.send"]
    assert (checked["state"], checked["figures"]) == ("active", {})
    assert set(of_node[1]["figures"]) == {"numa.read", "nccl.node", "nccl.fleet"}


def test_a_ports_odd_name_stays_text():
    store, nodes = Store(), fleet(FAULTS[0])
    odd = '=a"b\\c\x1b[2J'
    store.add(*json.loads(json.dumps(nodes).replace(port_name(1), json.dumps(odd)[1:-1])))
    assert "\x1b" not in printed(store) + printed(store, "--hosts", "sim2")
    assert table(store, "ports-csv")[1]["port"] == "'" + odd.replace("\x1b", " ")
    promtool("check", "metrics", text=metrics_of(store.path))
