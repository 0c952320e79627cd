"""What every output must say alike: each figure's age, a run's scope, pairs, and who judged."""

import csv
import io
import json
import re
import time
import zlib
from pathlib import Path

import pytest

import records
from programs import fleetbw, fleetbw_json
from serving import serving
from stores import DAY, HOUR, Store, narrow_link, node, slowed, with_facts

NOW = int(time.time())
UUID = records.card("n1:0")[0]


def printed(store, *args, form="text"):
    return fleetbw("report", "--store", store.path, *args, "--format", form, status=None).stdout


def rows(store, *args):
    return list(csv.DictReader(io.StringIO(printed(store, *args, form="csv"))))


def metric(store, name, *args, **labels):
    lines = printed(store, *args, form="prometheus").splitlines()
    return [float(line.split()[-1]) for line in lines if line.startswith(name + "{")
            and all(f'{key}="{value}"' in line for key, value in labels.items())]


def test_a_figure_from_an_earlier_run_has_its_own_age_everywhere():
    store, then = Store(), NOW - 9 * DAY
    store.add(node("n1"), node("n2"), at=then)
    store.add(node("n1", "quick"), node("n2", "quick"), at=NOW)
    old, new = records.timestamp(then), records.timestamp(NOW)

    report = store.report()
    judged = report["nodes"][0]
    assert (report["oldest_at"], report["newest_at"], judged["measured_at"]) == (old, new, new)
    dates = judged["gpus"][0]["figures_measured_at"]
    assert dates["peer.write"] == old and "memory.read" not in dates
    assert judged["figures_measured_at"]["numa.read"] == old
    assert report["cohorts"][0]["figures"]["peer.write"]["newest_at"] == old

    row = rows(store)[0]
    assert [row[f"{test}.measured_at"] for test in ("peer.write", "numa.read", "memory.read")] == [
        old, old, new]
    stamps = "fleetbw_gpu_figure_timestamp_seconds"
    assert metric(store, stamps, UUID=UUID, test="peer.write") == [then]
    assert metric(store, stamps, UUID=UUID, test="memory.read") == []
    assert metric(store, "fleetbw_node_figure_timestamp_seconds", test="numa.read") == [then] * 2

    text = printed(store)
    assert "Measured between 9 days" in text
    assert re.search(r"age of the oldest +\d+ (s|min) .* 9 days\n", text)
    assert re.search(rf"peer\.write .* {old}\n", printed(store, "--gpu", UUID))


def test_a_visit_that_measured_nothing_makes_no_figure_look_fresh():
    store = Store()
    store.add(narrow_link(node("n1", "quick")), at=NOW - 3 * DAY)
    store.add(node("n1", "passive"), at=NOW - HOUR)
    store.add(records.absent("n1", "silent"), at=NOW)
    assert "Measured 3 days ago" in printed(store)
    assert store.report()["newest_at"] == records.timestamp(NOW - 3 * DAY)


@pytest.mark.parametrize("option, scope", [(("--passive",), "passive check"),
                                           (("--tests", "host.h2d"), "only the tests host.h2d")])
def test_a_limited_run_says_so_wherever_it_shows(option, scope):
    store = Store("fleetbw-store")
    fleetbw("check", "--simulate", "1", "--suite", "quick", "--store", store.path)
    assert "scope" not in store.report("latest") and "LIMITED" not in printed(store, "latest")
    check = ["check", "--simulate", "1", *option]
    assert fleetbw(*check, "--store", store.path).stdout.endswith(f" ({scope})\n")
    text = printed(store, "latest")
    assert f"LIMITED: {scope};" in text and "standard suite" not in text
    assert store.report("latest")["scope"] == rows(store, "latest")[0]["scope"] == scope
    assert metric(store, "fleetbw_info", "latest", scope=scope) == [1]
    assert f"Scope: {scope}." in printed(store, "latest", "--gpu", rows(store)[0]["uuid"])
    assert f"Scope: {scope}." in fleetbw("diff").stdout
    with serving(store.path) as server:
        assert [run.get("scope") for run in server.json("/api/v1/runs")] == [scope, None]


def test_a_report_names_the_release_and_the_policy():
    store = Store()
    store.add(node(suite="quick"))
    version = fleetbw("--version").stdout.split()[1]
    assert f"Judged by fleetbw {version} with the default policy." in printed(store)
    Path("site.json").write_text("{}\n")
    checksum = format(zlib.crc32(b"{}\n"), "08x")
    for question in (), ("--gpu", UUID):
        assert f"with the policy site.json (CRC-32 {checksum})." in printed(
            store, "--policy", "site.json", *question)
    report = store.report("--policy", "site.json")
    assert (report["version"], report["policy"]) == (
        version, {"file": "site.json", "crc32": checksum})


def test_findings_of_one_severity_come_by_loss_and_carry_serials():
    store = Store()
    fleet = [node(f"n{number}", "quick") for number in range(1, 7)]
    slowed(fleet[0], 0, "memory.*", 0.55)
    narrow_link(fleet[1], 1)
    slowed(fleet[2], 2, "memory.*", 0.24)
    fleet[3]["gpus"][3].update(status="lost", results={})
    store.add(*fleet)
    found = store.report()["findings"]
    assert [(finding["host"], round(finding.get("loss_percent", 0))) for finding in found] == [
        ("n4", 0), ("n3", 76), ("n2", 50), ("n1", 45)]
    assert found[1]["serials"] == {"2": records.card("n3:2")[1]}
    text = printed(store)
    assert re.findall(r"Serial: (\d+)", text) == [
        records.card(name)[1] for name in ("n4:3", "n3:2", "n1:0", "n2:1")]


def test_a_cause_gives_its_symptom_in_words():
    store = Store()
    store.add(with_facts(slowed(node(suite="quick"), 0, "memory.*", 0.4), 0,
                         throttle_reasons=["hw_power_brake"]))
    assert re.search(r"power_brake: .*\n.*\n    As a result: .*memory", printed(store))


def test_one_slow_gpus_pairs_count_against_it_alone():
    store = Store()
    fleet = [node(f"n{number}") for number in range(1, 4)]
    for link in fleet[1]["links"]:
        if 2 in (link["from"], link["to"]):
            records.scale(link, "peer.*", 0.96)
    store.add(*fleet)
    worst, second = store.report("--hosts", "n[1-3]", status=0)["slowest"][:2]
    assert (worst["host"], worst["index"], worst["test"]) == ("n2", 2, "peer.write")
    assert worst["percent"] == pytest.approx(96, abs=0.5) and second["percent"] > 99
    with serving(store.path) as server:
        links = server.json("/api/v1/nodes/n2")["links"]
    assert [link["expected"]["peer.write"] for link in links] == [pytest.approx(375, abs=1)] * 12


def test_the_hosts_to_drain_are_those_with_real_fresh_unwaived_evidence():
    store = Store()

    def real(host):
        return node(host, "quick", source="measured")

    store.add(narrow_link(real("old")), at=NOW - 2 * DAY)
    store.add(narrow_link(real("bad")), narrow_link(real("waived")), real("good"),
              with_facts(real("busy"), 0, busy_processes=1), at=NOW)
    store.add(narrow_link(node("made-up", "quick")), at=NOW)
    Path("policy.json").write_text(json.dumps(
        {"waivers": [{"hosts": "waived", "reason": "known", "expires": "2999-01-01"}]}))
    assert store.report("--policy", "policy.json")["drain"] == {
        "hosts": "bad", "count": 1, "limit": 1, "refused": "made-up,old"}


def test_the_list_of_runs_agrees_with_each_run_under_the_present_policy():
    fleetbw("run", "--simulate", "1x2", "--suite", "quick", "--fault", "sim1:1=pcie_width",
            status=2)
    Path("policy.json").write_text(json.dumps(
        {"waivers": [{"hosts": "sim1", "reason": "known", "expires": "2999-01-01"}]}))
    with serving("fleetbw-store", "--policy", "policy.json") as server:
        [run] = server.json("/api/v1/runs")
        report = server.json(f"/api/v1/report?run={run['id']}")
    assert (run["verdict"], run["summary"]) == ("ok", report["summary"]) and "as_stored" not in run
    assert fleetbw_json("report", "latest", status=2)["verdict"] == "critical"


@pytest.mark.parametrize("form", ["csv", "ports-csv"])
def test_each_row_says_what_judged_it(form):
    record = records.node("n1", gpus=1, suite="quick")
    record["ports"] = [{"name": "eth0", "facts": {"port_state": "active"}}]
    records.write_run("judged", [record])
    Path("site.json").write_text("{}")
    version = fleetbw("--version").stdout.split()[1]
    for options, policy in ([], ""), (["--policy=site.json"], "site.json"):
        text = fleetbw("report", "judged", "--format", form, *options).stdout
        [row] = csv.DictReader(io.StringIO(text))
        assert (row["version"], row["policy"]) == (version, policy)
