"""Never ok without evidence, and never critical on a guess: the ways in which 0.1 was wrong."""

import csv
import json
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import records
from launching import require_agent
from programs import FLEETBW, findings, fleetbw, fleetbw_json, refusal
from stores import (DAY, HOUR, Store, masked, narrow_link, node, slowed, with_card, with_facts,
                    without)

require_agent()

LAUNCHER = """#!{python}
import os, sys
number = len(os.listdir("launched"))
open(f"launched/{{number}}", "w").close()
lines = open(f"launch{{number}}").read()
sys.stdout.write(lines)
sys.exit(0 if '"event": "record"' in lines else "an agent died")
"""
CORRUPT = {("n1", (0,), "data_corruption")}


@pytest.fixture
def store():
    return Store()


def corrupt(record):
    record["gpus"][0]["results"]["memory.copy"]["mismatches"] = 7
    return record


def quick(host="n1", **options):
    return node(host, "quick", gpus=2, **options)


def run_with(*launches, hosts=2, options=()):
    """A run in which the agents of each launch say these things: lists of (event, record)."""
    Path("launched").mkdir()
    for number, launch in enumerate(launches):
        lines = [{"event": event, "host": f"sim{n + 1}"}
                 for event in ("started", "joined") for n in range(hosts)]
        lines += [{"event": event, "host": record["host"], "record": record}
                  for event, record in launch]
        Path(f"launch{number}").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    for name in "mpirun", "fleetbw-agent":  # The agent is looked for beside the program.
        Path(name).write_text(LAUNCHER.format(python=sys.executable))
        Path(name).chmod(0o755)
    done = subprocess.run([shutil.copy(FLEETBW, "."), "run", f"--simulate={hosts}x2",
                           "--suite=quick", "--mpirun=./mpirun", "--store=store", "--format=json",
                           *options], capture_output=True, timeout=60)
    return json.loads(done.stdout)


def resolve(store, *args, code="data_corruption"):
    return fleetbw("resolve", "--store", store.path, "--code", code, "--reason", "new riser",
                   *args).stdout


def later(store, *nodes):
    """A run after any resolution so far."""
    return store.add(*nodes, at=max(int(time.time()), store.clock) + 1)


def test_the_gpus_of_silent_and_driverless_nodes_are_not_ok(store):
    store.add(quick("n1"), quick("n2"))
    measured_at = records.timestamp(store.clock)
    store.add(records.absent("n1", "silent"),
              with_facts({**quick("n2"), "gpus": []}, None, nvml_error=18))
    report = store.report(status=2)
    assert (report["summary"]["gpus"], report["summary"]["ok"]) == (4, 0)
    assert report["newest_at"] == measured_at


def test_wrong_data_outlives_a_relaunch_that_reads_clean(store):
    report = run_with([("record", quick("sim1")), ("partial", corrupt(quick("sim2")))],
                      [("record", quick("sim2"))])
    assert findings(report) == store.found() == {("sim2", (0,), "data_corruption")}
    stored = json.loads(Path("store/latest/nodes/sim2.json").read_text())
    assert (stored["status"], stored["facts"]["attempts"]) == ("ok", 2)
    assert stored["gpus"][0]["results"]["memory.copy"]["mismatches"] == 7


@pytest.mark.parametrize("code, facts", [
    ("ecc_errors", {"ecc_uncorrected_volatile": 2}),
    ("row_remap_failed", {"row_remap_failed": True}),
    ("pcie_width", {"pcie_width": 8}), ("power_brake", {"throttle_reasons": ["hw_power_brake"]})])
@pytest.mark.parametrize("second_rate", [1, 0.85])
def test_a_fault_that_only_the_retest_shows_stands(store, code, facts, second_rate):
    retest = with_facts(slowed(quick("sim2"), 0, "memory.*", second_rate), 0, **facts)
    report = run_with([("record", quick("sim1")),
                       ("record", slowed(quick("sim2"), 0, "memory.*", 0.85))],
                      [("record", with_facts(retest, None, tests=["memory.read"]))])
    assert ("sim2", (0,), code) in findings(report) and findings(report) == store.found()
    assert "scope" not in report and "tests" not in json.loads(
        Path("store/latest/nodes/sim2.json").read_text())["facts"]


def test_a_node_that_dies_in_its_retest_is_named():
    first = [("record", quick("sim1")), ("record", slowed(quick("sim2"), 0, "memory.*", 0.85))]
    report = run_with(first, [("partial", corrupt(quick("sim2")))], [])
    assert {("sim2", (), "node_silent"), ("sim2", (0,), "data_corruption")} <= findings(report)


@pytest.mark.parametrize("options, severity", [((), "critical"), (("--no-retest",), "warning")])
def test_a_live_rate_is_critical_only_when_read_twice(store, options, severity):
    slow = [("record", slowed(quick("sim2"), 0, "memory.*", 0.5))]
    report = run_with([("record", quick("sim1")), *slow], slow, options=options)
    for judged in report, store.report(), store.report("latest"):
        assert [(f["code"], f["severity"]) for f in judged["findings"]] == [
            ("memory_slow", severity)]


def test_a_mended_cause_does_not_clear_what_it_never_explained(store):
    store.add(slowed(with_facts(quick(), 0, power_limit_w=650), 0, "memory.*", 0.33))
    run = store.add(node(suite="passive", gpus=2))
    assert store.found() == {("n1", (0,), "memory_slow")}
    for report in store.report(), store.report("--run", run):
        assert [f["code"] for f in report["cleared"]] == ["power_limit_low"]


@pytest.mark.parametrize("first_error, second_error", [(365 * DAY, 0), (0, -2 * HOUR)])
def test_a_nodes_clock_has_no_effect(store, first_error, second_error):
    for record, error in (quick(), first_error), (narrow_link(quick()), second_error):
        record["measured_at"] = records.timestamp(store.clock + HOUR + error)
        store.add(("n1", json.dumps(record)))
    report = store.report()
    assert findings(report) == {("n1", (0,), "pcie_width")}
    assert report["newest_at"] == records.timestamp(store.clock)


def test_a_whole_run_from_a_clock_a_year_ahead_hides_nothing(store):
    store.add(quick(), at=int(time.time()) + 365 * DAY)
    store.add(narrow_link(quick()), at=int(time.time()) + 5)
    assert store.found() == {("n1", (0,), "pcie_width")}


def test_a_check_fails_while_a_stored_finding_stands():
    check = ["check", "--simulate=2", "--store=store"]
    fleetbw(*check, "--suite=deep", "--fault=localhost:1=throttle_when_hot", status=1)
    assert "thermal_throttle" in fleetbw(*check, status=1).stdout
    report = fleetbw_json(*check, "--passive", status=1)
    assert [(f["code"], f["state"]) for f in report["findings"]] == [
        ("thermal_throttle", "still_there")]
    assert report["run"]["suite"] == "passive"
    fleetbw(*check, "--fail-safe")
    fleetbw(*check, "--suite=deep")
    fleetbw(*check)


@pytest.mark.parametrize("identifiers", [("aa:01", "bb:02"), (None, None)])
def test_two_machines_of_one_name_are_named_and_clear_nothing(store, identifiers):
    def machine(letter, identifier):
        record = with_facts(quick(), None, machine_id=identifier)
        return with_card(with_card(record, 0, f"{letter}0"), 1, f"{letter}1")

    healthy, broken = machine("b", identifiers[1]), corrupt(machine("a", identifiers[0]))
    for record in healthy, broken, healthy:
        store.add(record)
    report = store.report(status=2)
    by_code = {f["code"]: f for f in report["findings"]}
    assert "two machines" in by_code["record_unreadable"]["summary"]
    assert "data_corruption" in by_code and report["cleared"] == []


def test_healthy_guests_whose_host_links_vary_have_no_finding(store):
    chance = random.Random(1)
    for _ in range(4):
        guests = records.fleet(16, gpus=1, suite="quick")
        for guest in guests:
            with_facts(guest, None, virtualized=True)
            with_facts(guest, 0, pcie_path_gen_max=None, pcie_path_width_max=None, numa_node=None,
                       numa_local=None)
            slowed(guest, 0, "host.h2d", chance.uniform(34, 53) / 54)
            slowed(guest, 0, "host.d2h", chance.uniform(27, 55) / 54)
        store.add(*guests)
    assert store.found() == set()


def test_nvlink_rates_that_fall_everywhere_show_everywhere(store):
    for seed in range(4):
        fleet = records.fleet(2, gpus=2, seed=seed)
        for link in fleet[0]["links"] + fleet[1]["links"]:
            records.scale(link, "peer.*", 2 / 3 if seed == 3 else 1)
        store.add(*fleet)
    assert store.found() == {(host, (0, 1), "regression") for host in ("n1", "n2")}
    diff = fleetbw_json("diff", "--store", store.path, status=1)
    assert {round(row["change_percent"]) for cohort in diff["cohorts"] for row in cohort["tests"]
            if row["test"] == "peer.write"} == {-33}
    assert store.report("--hosts", "n1")["slowest"][0]["test"].startswith("peer.")
    assert any(figure["test"] == "peer.write" and figure["failing"]
               for figure in store.report("--gpu", "n1:0")["card"]["figures"])

    def printed(form):
        return fleetbw("report", store.path, "--format", form, status=1).stdout

    assert round(float(next(csv.DictReader(printed("csv").splitlines()))["peer.write"]), -1) == 250
    assert 'test="peer.write"' in printed("prometheus")


def test_resolve_ends_wrong_data_until_it_comes_again(store):
    store.add(corrupt(quick()))
    store.add(quick())
    assert store.found() == CORRUPT
    assert resolve(store, "--hosts", "N1").startswith("resolved data_corruption on n1:0 (GPU-")
    [cleared] = store.report(status=0)["cleared"]
    assert cleared["summary"].startswith("Resolved by ") and "new riser" in cleared["summary"]
    kept = json.loads(next((store.path / "resolutions").iterdir()).read_text())
    assert kept["by"] and kept["at"] and kept["reason"] == "new riser"
    later(store, quick())
    fleetbw("prune", "--store", store.path, "--older-than", "1d")
    assert store.rebuilt()["findings"] == []
    later(store, corrupt(quick()))
    assert [(f["code"], f["state"]) for f in store.report()["findings"]] == [
        ("data_corruption", "new")]


def test_wrong_data_follows_the_card_and_so_does_its_resolution(store):
    store.add(corrupt(quick("n1")), quick("n2"))
    store.add(with_card(quick("n1"), 0, "spare"))
    assert store.found() == set()
    store.add(with_card(quick("n2"), 1, "n1:0"))
    assert store.found() == {("n2", (1,), "data_corruption")}
    resolve(store, "--gpu", records.card("n1:0")[1])
    later(store, quick("n1"), quick("n2"))
    assert store.found() == set()


@pytest.mark.parametrize("code, plant", [
    ("pcie_width", narrow_link), ("memory_slow", lambda r: slowed(r, 0, "memory.*", 0.8)),
    ("node_silent", lambda r: {**r, "status": "partial"})])
def test_resolve_ends_any_finding_and_only_new_evidence_raises_it(store, code, plant):
    def codes():
        report = store.report()
        return [[f["code"] for f in report[key] if f["code"] == code]
                for key in ("findings", "cleared")]

    store.add(plant(quick()))
    resolve(store, "--hosts", "n1", code=code)
    assert codes() == [[], [code]]
    later(store, node(suite="passive", gpus=2))
    assert codes() == [[], []]
    later(store, plant(quick()))
    assert codes() == [[code], []]
    later(store, quick())
    assert codes() == [[], [code]]


@pytest.mark.parametrize("code, plant", [
    ("gpu_busy", lambda r: with_facts(r, 0, busy_processes=1)),
    ("implausible_result", lambda r: slowed(r, 0, "memory.*", 1.5)),
    ("gpu_failed", lambda r: {**r, "gpus": [{**r["gpus"][0], "status": "failed"}, r["gpus"][1]]}),
    ("node_silent", lambda r: {**r, "status": "partial"})])
def test_resolving_measures_nothing(store, code, plant):
    store.add(plant(quick()), quick("n2"))
    resolve(store, "--hosts", "n1", code=code)
    report = store.report(status=3)
    assert not findings(report) and report["nodes"][0]["gpus"][0]["verdict"] == "unknown"
    assert any(limit.startswith("A finding was resolved on") for limit in report["limits"])
    later(store, quick())
    store.report(status=0)


@pytest.mark.parametrize("partners, follows", [({1}, False), ({1, 2}, True)])
def test_a_card_that_was_wrong_with_two_partners_takes_that_along(store, partners, follows):
    record = node(gpus=3)
    for link in record["links"]:
        if link["from"] == 0 and link["to"] in partners:
            link["results"]["peer.read"]["mismatches"] = 5
    store.add(record)
    store.add(with_card(node("n1", "quick", gpus=3), 0, "spare"))
    assert store.found() == set()
    store.add(node("n1", "quick", gpus=3))
    assert store.found() == (CORRUPT if follows else set())
    store.add(with_card(node("n1", "quick", gpus=3), 0, "spare"))
    store.add(with_card(quick("n2"), 1, "n1:0"))
    assert store.found() == ({("n2", (1,), "data_corruption")} if follows else set())


def test_replacing_its_partners_does_not_clear_a_card(store):
    record = node(gpus=3)
    for link in record["links"]:
        link["results"]["peer.read"]["mismatches"] = int(link["from"] == 0)
    store.add(record)
    store.add(with_card(with_card(node("n1", "quick", gpus=3), 1, "spare"), 2, "other spare"))
    assert store.found() == CORRUPT


def test_retiring_a_host_does_not_clear_a_card_that_serves_elsewhere(store):
    store.add(corrupt(quick()))
    store.add(with_card(quick("n2"), 1, "n1:0"))
    assert "now n2:1" in refusal("prune", "--store", store.path, "--retire", "n1", status=65)
    resolve(store, "--gpu", "n2:1")
    fleetbw("prune", "--store", store.path, "--retire", "n1")


@pytest.mark.parametrize("code, facts, unread", [
    ("pcie_width", {"pcie_width": 8}, "pcie_width"),
    ("power_brake", {"throttle_reasons": ["hw_power_brake"]}, "throttle_reasons"),
    ("clock_low", {"memory_clock_mhz": 1593}, "memory_clock_mhz"),
    ("xid_error", {"xid_codes": [119]}, "xid_codes")])
def test_a_load_that_cannot_read_the_evidence_ends_nothing(store, code, facts, unread):
    store.add(with_facts(quick(), 0, **facts))
    store.add(with_facts(quick(), 0, **{unread: None}))
    assert store.found() == {("n1", (0,), code)}
    store.add(with_facts(quick(), 0, xid_codes=[]))
    assert store.found() == set()


def test_without_the_log_an_xid_ends_by_age_or_with_a_load_like_its_own(store):
    own = {"xid_codes": [120], "xid_codes_under_load": [120]}
    store.add(with_facts(with_facts(quick(), 1, **own), 0, xid_codes=[119],
                         xid_times={"119": store.clock}))
    store.add(with_facts(with_facts(quick(), 1, xid_codes_under_load=[]), 0, xid_codes=[13],
                         xid_codes_under_load=[13], xid_times={"13": store.clock}))
    assert store.found() == {("n1", (0,), "xid_error")}
    store.add(quick(), at=store.clock + DAY)
    assert store.found() == set()


@pytest.mark.parametrize("factor", [0.6, 0.95])
def test_a_cause_explains_no_rate_from_before_it(store, factor):
    store.add(slowed(quick(), 0, "memory.*", factor), quick("n2"))
    store.add(with_facts(node(suite="passive", gpus=2), 0, power_limit_w=400))
    assert store.found() == {("n1", (0,), "memory_slow"), ("n1", (0,), "power_limit_low")}


def test_an_xid_under_our_load_is_critical_even_on_a_busy_gpu(store):
    store.add(quick())
    store.add(with_facts(quick(), 0, busy_processes=1, xid_codes=[120], xid_codes_under_load=[120]))
    assert findings(store.report(status=2)) == {("n1", (0,), "xid_error")}


@pytest.mark.parametrize("limit_w, found", [(400, set()), (700, {("n1", (0,), "memory_slow")})])
def test_the_policys_cap_excuses_only_a_card_that_has_it(store, limit_w, found):
    Path("policy.json").write_text('{"expect": [{"power_limit_w": 400}]}')
    record = with_facts(node(suite="quick", gpus=1), 0, power_limit_w=limit_w)
    store.add(slowed(record, 0, "memory.*", 0.6))
    assert store.found("--policy", "policy.json") == found


def test_a_fault_of_the_other_machine_of_a_name_is_not_called_cleared(store):
    store.add(with_facts(with_facts(quick(), 0, row_remap_failed=True), None, machine_id="a"))
    store.add(with_facts(with_card(with_card(quick(), 0, "b"), 1, "c"), None, machine_id="b"))
    assert store.report(status=3)["cleared"] == []


def test_host_memory_that_a_job_shared_is_not_compared(store):
    store.add(*records.fleet(4, gpus=2))
    part = masked(node(gpus=2), 0)
    records.scale(part, "numa.read", 0.5)
    store.add(part)
    assert store.found() == set()


def test_resolve_accepts_a_new_level_and_a_card_that_was_taken_out(store):
    def record(factor):
        return slowed(with_facts(quick(), None, gpus_expected=None), 0, "memory.*", factor)

    for _ in range(3):
        store.add(record(1))
    store.add(without(record(0.95), 1))
    assert store.found() == {("n1", (0,), "regression"), ("n1", (), "gpu_missing")}
    resolve(store, "--gpu", "n1:0", code="regression")
    resolve(store, "--hosts", "n1", code="gpu_missing")
    later(store, without(record(0.95), 1))
    assert store.found() == set()


def test_resolve_refuses_what_it_cannot_be_sure_of(store):
    def refused(*args, status):
        return refusal("resolve", "--store", store.path, *args, status=status)

    store.add(narrow_link(quick()))
    whole = ["--code=pcie_width", "--reason=x"]
    assert "--hosts or --gpu" in refused(*whole, status=64)
    assert "--reason" in refused("--hosts=n1", "--code=pcie_width", "--reason= ", status=64)
    assert "pcie_wide" in refused("--hosts=n1", "--code=pcie_wide", "--reason=x", status=64)
    assert "no host 'n2'" in refused("--hosts=n[1-2]", *whole, status=65)
    assert "no card" in refused("--gpu=n1:5", *whole, status=65)
    assert "there is pcie_width" in refused("--hosts=n1", "--code=ecc_errors", "--reason=x",
                                            status=65)
    assert not (store.path / "resolutions").exists()


def test_a_damaged_resolution_resolves_nothing_and_is_named(store):
    store.add(corrupt(quick()))
    resolve(store, "--hosts", "n1")
    file = next((store.path / "resolutions").iterdir())
    file.write_text(file.read_text()[:40])
    report = store.report()
    assert findings(report) == CORRUPT and any(file.name in limit for limit in report["limits"])


def test_a_finding_keeps_its_beginning_through_many_changes(store):
    store.add(quick())
    store.add(narrow_link(quick()))
    since = records.timestamp(store.clock)
    for number in range(40):
        store.add(with_facts(narrow_link(quick()), 1, ecc_corrected_volatile=number))
    assert [f["since"] for f in store.report()["findings"]] == [since]


def test_a_damaged_cache_changes_no_answer(store):
    for seed in range(4):
        store.add(slowed(quick(seed=seed), 0, "memory.*", 0.95 if seed == 3 else 1))
    report = store.report()
    [cache] = (store.path / "hosts.cache").iterdir()
    sound = cache.read_bytes()
    for damaged in sound[:-9], sound[:99] + b"\xff" * 200 + sound[299:], b"":
        cache.write_bytes(damaged)
        assert store.report() == report and cache.read_bytes() == sound
    shutil.rmtree(store.path / "hosts.cache")
    (store.path / "hosts.cache").write_text("in the way")
    assert store.report() == report


def impossible(record, glob):
    return slowed(record, 0, glob, 2)


@pytest.mark.parametrize("glob, code, spoil", [
    ("host.h2d", "memory_slow", lambda record: slowed(record, 0, "memory.*", 0.8)),
    ("host.h2d", "host_link_slow", lambda record: slowed(record, 0, "host.d2h", 0.3)),
    ("memory.copy", "compute_slow", lambda record: slowed(record, 0, "compute.*", 0.7)),
    ("memory.copy", "pcie_replays",
     lambda record: with_facts(record, 0, pcie_replays_under_load=5000)),
    ("memory.copy", "thermal_throttle", lambda record: with_facts(
        record, 0, throttle_reasons=["hw_thermal"], sm_clock_mhz=1400, temperature_c=90))])
def test_an_impossible_rate_hides_no_fault_of_its_visit(store, glob, code, spoil):
    store.add(node(), node("n2"))
    run = store.add(impossible(spoil(node()), glob))
    since = records.timestamp(store.clock)
    assert ("n1", (0,), "implausible_result") in store.found("--run", run)
    store.add(node(suite="passive"))
    assert [(f["code"], f["since"]) for f in store.report()["findings"]] == [(code, since)]
    store.add(node())
    assert store.found() == set()


@pytest.mark.parametrize("slow, glob, left", [
    ("memory.*", "memory.copy", "memory_slow"), ("pattern.*", "memory.copy", "pattern_slow"),
    ("host.*", "host.h2d", "host_link_slow"), ("memory.*", "host.h2d", None)])
def test_rates_that_may_be_too_high_end_no_finding(store, slow, glob, left):
    store.add(slowed(node(), 0, slow, 0.5), node("n2"))
    store.add(impossible(node(), glob))
    assert store.found() == ({("n1", (0,), left)} if left else set())


def test_an_impossible_peer_rate_ends_no_slow_pair(store):
    for factor in 0.5, 2:
        record = node()
        records.scale(record["links"][0], "peer.*", factor)
        store.add(record, node("n2"))
        assert store.found() == {("n1", (0, 1), "peer_slow")}


def test_an_impossible_host_rate_does_not_keep_slow_memory_from_its_peers(store):
    store.add(impossible(slowed(node(), 0, "memory.*", 0.93), "host.h2d"), node("n2"))
    assert store.found() == {("n1", (0,), "implausible_result"), ("n1", (0,), "memory_slow")}
