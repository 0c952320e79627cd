"""The fleet view: what a later run may clear, and what it may not."""

import os
import random
import time

import pytest

import records
from programs import findings, fleetbw
from stores import (HOUR, Store, busy, masked, narrow_link, node, slowed, unloaded, with_card,
                    with_facts, without)


@pytest.fixture
def store():
    return Store()


def corrupt(record, test):
    record["gpus"][0]["results"][test]["mismatches"] = 7
    return record


def timed_out(record):
    record["gpus"][0].update(status="timeout", reason="it hung in map.memory")
    del record["gpus"][0]["results"]["map.memory"]
    return record


def pair_failed(record):
    record["links"][0].update(status="timeout", reason="it hung", results={})
    return record


def pair_slow(record):
    records.scale(record["links"][0], "peer.*", 0.5)
    return record


def without_cuda(record):
    return with_facts({**record, "gpus": [], "links": []}, None, cuda_error=999)


def hot(record):
    return with_facts(record, 0, throttle_reasons=["sw_thermal"], sm_clock_mhz=1500,
                      temperature_c=88)


# Each: the code, the GPUs that it names, how to plant it, and the smallest suite that clears it.
FAULTS = [
    ("pcie_width", (0,), narrow_link, "quick"),
    ("memory_slow", (0,), lambda r: slowed(r, 0, "memory.*", 0.85), "quick"),
    ("pattern_slow", (0,), lambda r: slowed(r, 0, "pattern.*", 0.8), "standard"),
    ("gpu_failed", (0,), timed_out, "standard"),
    ("thermal_throttle", (0,), hot, "standard"),
    ("pcie_replays", (0,), lambda r: with_facts(r, 0, pcie_replays_under_load=900), "standard"),
    ("peer_failed", (0, 1), pair_failed, "standard"),
    ("peer_slow", (0, 1), pair_slow, "standard"),
    ("node_silent", (), lambda r: {**r, "status": "partial"}, "quick"),
    ("driver_error", (), without_cuda, "quick"),
]


UNMEASURED = ("not_measured", "gpu_busy")


def blind_runs():
    """Records that measure nothing of GPU 0."""
    return [node(suite="passive"), records.absent("n1", "unreached"), busy(unloaded(node())),
            busy(slowed(node(), 0, "*", 0.5)), unloaded(node(), status="skipped", reason="MIG"),
            {**unloaded(node(), status="lost"), "status": "unreached"}]


@pytest.mark.parametrize("code, gpus, plant, clears", FAULTS, ids=[fault[0] for fault in FAULTS])
def test_only_measuring_the_evidence_again_clears_a_finding(store, code, gpus, plant, clears):
    store.add(plant(node()))
    since = records.timestamp(store.clock)
    later = blind_runs()
    if gpus:
        later.append(masked(node(), 3))
    if clears == "standard":
        later.append(node(suite="quick"))
    for record in later:
        run = store.add(record)
        report = store.report()
        assert {found for found in findings(report) if found[2] not in UNMEASURED} == {
            ("n1", gpus, code)}, record
        assert report["summary"]["unknown"] == 0 or not gpus
        assert [(f["state"], f["since"]) for f in report["findings"] if f["code"] == code] == [
            ("still_there", since)]
        cleared = report["cleared"] + store.report("--run", run)["cleared"]
        assert code not in [f["code"] for f in cleared]
    assert store.rebuilt() == report

    run = store.add(node(suite=clears))
    for report in store.report("--run", run, status=0), store.report(status=0):
        assert [f["code"] for f in report["cleared"] if f["code"] not in UNMEASURED] == [code]
    store.add(node())
    assert store.report(status=0)["cleared"] == []


def test_a_mended_cause_leaves_no_symptom_behind(store):
    capped = with_facts(node(), 0, power_limit_w=300, sm_clock_mhz=1000)
    store.add(narrow_link(slowed(slowed(capped, 0, "pattern.*", 0.7), 0, "memory.*", 0.7), 1))
    assert store.found() == {("n1", (0,), "power_limit_low"), ("n1", (1,), "pcie_width")}
    store.add(node(suite="passive"))
    assert store.found() == {("n1", (0,), "not_measured"), ("n1", (1,), "pcie_width")}
    store.add(node(suite="quick"))
    assert store.found() == set()


def test_a_mended_power_brake_leaves_no_slow_link_behind(store):
    braked = slowed(with_facts(node(), 0, throttle_reasons=["hw_power_brake"]), 0, "host.*", 0.3)
    store.add(pair_slow(braked))
    assert store.found() == {("n1", (0,), "power_brake")}
    mended = node(suite="quick")
    del mended["gpus"][0]["results"]["host.d2h"]
    store.add(mended)
    assert store.found() == set()


def test_a_lasting_cause_does_not_inherit_the_symptoms_of_a_mended_one(store):
    hotter = with_facts(node(), 0, power_limit_w=650, sm_clock_mhz=900, temperature_c=88,
                        throttle_reasons=["sw_thermal"])
    store.add(slowed(hotter, 0, "pattern.*", 0.5))
    cooled = with_facts(node(), 0, power_limit_w=650)
    del cooled["gpus"][0]["results"]["pattern.stride.1"]
    del cooled["gpus"][0]["results"]["pattern.stride.2"]
    store.add(cooled)
    assert store.found() == {("n1", (0,), "power_limit_low")}


@pytest.mark.parametrize("facts", [{"throttle_reasons": ["applications_clocks"]},
                                   {"throttle_reasons": ["sw_power_cap"], "sm_clock_mhz": 1000}])
def test_the_end_of_what_was_no_cause_clears_nothing(store, facts):
    store.add(slowed(with_facts(node(), 0, **facts), 0, "pattern.*", 0.8))
    store.add(node(suite="quick"))
    assert store.found() == {("n1", (0,), "pattern_slow")}


def test_only_real_heat_outlasts_the_clocks_of_a_quick_run(store):
    store.add(with_facts(hot(node()), 1, throttle_reasons=["sw_thermal"]))
    quick = with_facts(node(suite="quick"), 0, throttle_reasons=["applications_clocks"])
    store.add(with_facts(quick, 1, memory_clock_mhz=1593))
    assert store.found() == {("n1", (0,), "thermal_throttle"), ("n1", (1,), "clock_low")}


def test_an_old_upload_from_far_memory_is_no_cause_of_a_new_loss(store):
    store.add(slowed(node(), 2, "host.h2d", 0.75))
    quick = slowed(slowed(node(suite="quick"), 1, "host.*", 0.7), 2, "host.h2d", 0.75)
    store.add(narrow_link(quick))
    assert store.found() == {("n1", (0,), "pcie_width"), ("n1", (1,), "host_link_slow"),
                             ("n1", (2,), "numa_misplaced")}


def test_a_busy_run_raises_nothing_but_what_no_neighbour_can_cause(store):
    store.add(node())
    store.add(busy(slowed(node(), 0, "*", 0.5)))
    report = store.report(status=0)
    assert report["nodes"][0]["gpus"][0]["figures"]["memory.read"] > 3200
    assert report["nodes"][0]["measured_at"] == records.timestamp(store.clock - HOUR)
    store.add(busy(narrow_link(corrupt(node(), "memory.copy"), 1)))
    store.add(node(suite="passive"))
    assert store.found() == {("n1", (0,), "data_corruption"), ("n1", (1,), "pcie_width")}
    store.add(busy(node()))
    assert store.found() == {("n1", (0,), "data_corruption")}


def test_the_policy_says_what_is_busy(store, tmp_path):
    (tmp_path / "policy.json").write_text('{"thresholds": {"busy_memory_mib": 4096}}')
    store.add(slowed(with_facts(node(), 0, busy_memory_mib=2000), 0, "pattern.*", 0.8))
    store.add(with_facts(node(suite="quick"), 0, busy_memory_mib=2000))
    assert store.found("--policy", "policy.json") == {("n1", (0,), "pattern_slow")}


def test_each_result_keeps_its_age(store):
    store.add(node())
    store.add(node(suite="quick"))
    card = store.report("--gpu", records.card("n1:0")[0])["card"]
    ages = {figure["test"]: figure["measured_at"] for figure in card["figures"]}
    assert ages["memory.read"] == records.timestamp(store.clock)
    assert ages["pattern.stride.8"] == records.timestamp(store.clock - HOUR)


def test_a_silent_node_keeps_its_findings_and_any_answer_ends_the_silence(store):
    store.add(narrow_link(node()))
    store.add(records.absent("n1", "silent"))
    assert store.found() == {("n1", (), "node_silent"), ("n1", (0,), "pcie_width")}
    store.add(node(suite="passive"))
    assert store.found() == {("n1", (0,), "pcie_width"), ("n1", (0, 1, 2, 3), "not_measured")}


def test_a_card_lost_with_its_node_is_not_blamed_later(store):
    store.add(node())
    store.add({**unloaded(node(), status="lost"), "status": "partial"})
    assert store.found() == {("n1", (), "node_silent")}
    store.add(masked(node(), 2))
    assert store.found() == {("n1", (0, 1, 3), "not_measured")}


def test_a_masked_run_renumbers_nothing(store):
    store.add(node())
    store.add(narrow_link(masked(node(), 2)))
    report = store.report()
    assert findings(report) == {("n1", (2,), "pcie_width")}
    assert [gpu["uuid"] for gpu in report["nodes"][0]["gpus"]] == [
        records.card(f"n1:{index}")[0] for index in range(4)]


def test_nameless_hidden_cards_are_the_ones_already_known(store):
    store.add(narrow_link(node(), 1))
    hidden = masked(node(), 3)
    hidden["facts"] = {"gpus_expected": 4}
    hidden["gpus"] += [{"index": i, "status": "skipped", "reason": "masked"} for i in (1, 2, 3)]
    store.add(hidden)
    report = store.report()
    assert (findings(report), report["summary"]["gpus"]) == ({("n1", (1,), "pcie_width")}, 4)


@pytest.mark.parametrize("expected", [4, None])
def test_a_vanished_card_stays_missing_and_returns_with_its_finding(store, expected):
    def record(**options):
        return with_facts(node(**options), None, gpus_expected=expected)

    store.add(slowed(record(), 1, "pattern.*", 0.8))
    for later in without(record(), 1), without(record(suite="quick"), 1), masked(record(), 0):
        store.add(later)
        report = store.report()
        assert (findings(report), report["cleared"]) == ({("n1", (), "gpu_missing")}, [])
    store.add(record(suite="passive"))
    assert store.found() == {("n1", (1,), "pattern_slow")}


def test_a_replaced_card_takes_its_finding_along(store):
    store.add(slowed(node(), 1, "pattern.*", 0.8))
    store.add(with_card(node(suite="quick"), 1, "spare"))
    report = store.report(status=0)
    assert [(f["code"], f["gpus"]) for f in report["findings"] if f["code"] == "card_swapped"] == [
        ("card_swapped", [1])]
    assert [f["code"] for f in report["cleared"]] == ["pattern_slow"]


def test_a_moved_card_brings_its_own_faults_and_leaves_the_slots(store):
    store.add(narrow_link(slowed(node("n1"), 1, "pattern.*", 0.8), 1), node("n2"))
    since = records.timestamp(store.clock)
    store.add(with_card(node("n2", "quick"), 3, "n1:1"))
    report = store.report()
    assert findings(report) == {("n2", (3,), "pattern_slow"), ("n1", (1,), "not_measured")}
    assert [f["since"] for f in report["findings"] if f["code"] == "pattern_slow"] == [since]
    store.add(with_card(node("n1"), 1, "spare"))
    assert store.found() == {("n2", (3,), "pattern_slow")}
    assert store.report() == store.rebuilt()


def test_a_long_regression_does_not_become_the_norm(store):
    for seed in range(3):
        store.add(node(suite="quick", gpus=1, seed=seed))
    for seed in range(15):
        store.add(slowed(node(suite="quick", gpus=1, seed=seed), 0, "memory.*", 0.95))
    assert store.found() == {("n1", (0,), "regression")}


def test_a_small_run_is_judged_against_the_store(store):
    store.add(*records.fleet(4, gpus=1, suite="quick"))
    run = store.add(slowed(node("n9", "quick", gpus=1), 0, "memory.*", 0.95))
    report = store.report("--run", run)
    assert findings(report) == {("n9", (0,), "memory_slow")}
    assert [judged["host"] for judged in report["nodes"]] == ["n9"]


def test_simulated_data_neither_joins_nor_replaces_real_data(store):
    store.add(slowed(node(source="measured", gpus=1), 0, "memory.*", 0.95))
    real = store.report(status=0)
    run = store.add(narrow_link(node(gpus=1)), *records.fleet(4, prefix="sim", gpus=1))
    report = store.report(status=0)
    assert report["nodes"][0]["source"] == "measured"
    assert report["nodes"][0]["gpus"][0]["figures"] == real["nodes"][0]["gpus"][0]["figures"]
    assert store.found("--run", run) == {("n1", (0,), "pcie_width")}
    history = store.report("--gpu", records.card("n1:0")[0])["card"]["history"]
    assert [entry["source"] for entry in history] == ["measured"]


def test_the_records_say_whether_a_run_is_simulated(store):
    store.add(node("n1"), hosts=["n1", "n2"], simulated=None)
    for report in store.report(), store.report("latest"):
        assert [(judged["source"], judged["status"]) for judged in report["nodes"]] == [
            ("simulated", "ok"), ("simulated", "unreached")]


def test_hosts_that_a_sweep_has_not_measured_show(store):
    now = time.time()
    sweep = store.add(node("n1", "quick"), at=int(now) - HOUR, sweep=True, state="measuring",
                      finished_at=None, alive_until=records.timestamp(now + HOUR),
                      hosts=["n1", "n2"], partition_hosts=["n1", "n2", "n3"])
    assert store.found() == {("n2", (), "not_measured"), ("n3", (), "not_measured")}
    store.add(narrow_link(node("n2", "quick")), at=int(now) - 60)
    assert store.found() == {("n2", (0,), "pcie_width"), ("n3", (), "not_measured")}
    records.write_records(store.path / "runs" / sweep / "nodes", [node("n2", "quick")])
    assert store.found() == {("n3", (), "not_measured")}, "its record is newer than the later run's"


def test_a_growing_record_can_be_replaced_by_a_lesser_one(store):
    store.add(narrow_link(node()))
    now = time.time()
    run = store.add(node(), at=int(now), state="measuring", finished_at=None,
                    alive_until=records.timestamp(now + HOUR))
    assert store.found() == set()
    records.write_records(store.path / "runs" / run / "nodes", [records.absent("n1", "unreached")])
    assert store.found() == {("n1", (0,), "pcie_width")}


@pytest.mark.parametrize("fields, in_fleet, in_run", [
    ({}, True, True), ({"sweep": True}, False, True),
    ({"state": "incomplete"}, False, False), ({"alive_until": records.timestamp(0)}, False, False)])
def test_a_report_says_what_a_run_has_yet_to_measure(store, fields, in_fleet, in_run):
    def pending(*args):
        return {judged["host"]: judged["pending"]
                for judged in store.report(*args)["nodes"] if "pending" in judged}

    earlier = store.add(*(node(f"n{number}") for number in range(1, 6)))
    now = int(time.time())
    run = store.add({**node("n1"), "status": "unreached"}, node("n2"), busy(node("n3")), at=now, **{
        "hosts": ["n1", "n2", "n3", "n4", "new"], "state": "measuring", "finished_at": None,
        "alive_until": records.timestamp(now + HOUR), **fields})
    store.add(node("n4", "passive"), at=now + 1)
    awaited = {"n1": "node", "n2": "network", "n3": "network", "n4": "node", "new": "node"}
    for _ in "first reading", "from the caches":
        assert pending() == (awaited if in_fleet else {})
        assert pending(run) == (awaited if in_run else {})
        assert pending(earlier) == {}


def test_a_simulated_run_leaves_no_real_host_pending(store):
    store.add(node("n1", source="measured"))
    store.add(node("n2"), at=int(time.time()), hosts=["n1", "n2"], state="measuring",
              finished_at=None, alive_until=records.timestamp(time.time() + HOUR))
    assert [judged.get("pending") for judged in store.report()["nodes"]] == [None, "network"]


def test_a_dead_coordinator_is_named(store):
    store.add(node("n1"), state="measuring", finished_at=None, hosts=["n1", "n2"],
              alive_until=records.timestamp(store.clock + 2 * HOUR), coordinator="batch7")
    for report in store.report(status=3), store.report("latest", status=3):
        assert findings(report) == {("n2", (), "not_measured")}
        assert "batch7" in report["findings"][0]["summary"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("FLEETBW_SEEDS", 4))))
def test_any_history_reads_the_same_by_steps_at_once_and_pruned(store, seed):
    chance = random.Random(seed)
    plants = [fault[2] for fault in FAULTS] + [
        lambda r: corrupt(r, "map.memory"),
        busy, unloaded, lambda r: without(r, 3), lambda r: busy(narrow_link(r)),
        lambda r: with_card(r, 2, chance.choice(["spare", "n1:2", "n2:2"]))]
    store.add(node("n1", "passive"))
    for _ in range(14):
        host = chance.choice(["n1", "n2"])
        store.add(chance.choice([
            chance.choice(plants)(node(host)), chance.choice(plants)(node(host)), node(host),
            node(host, "quick"), node(host, "passive"), masked(node(host), 1),
            records.absent(host, chance.choice(["silent", "unreached"]))]))
        stepwise = store.report()
    assert store.rebuilt() == stepwise
    fleetbw("prune", "--store", store.path, "--older-than", "1d")
    assert len(store.runs()) < 15
    assert {**store.report(), "limits": None} == {**stepwise, "limits": None}
    rebuilt = store.rebuilt()
    assert (findings(rebuilt), rebuilt["nodes"]) == (findings(stepwise), stepwise["nodes"])


def test_a_better_riser_takes_the_old_link_and_its_rates_along(store):
    store.add(slowed(with_facts(node(), 0, pcie_width=1, pcie_path_width_max=1), 0, "host.*", 0.06))
    assert store.found() == {("n1", (0,), "link_limited")}
    store.add(node(suite="passive"))
    assert store.found() == set()


def test_pairs_from_before_their_nvlinks_came_are_forgotten(store):
    unbridged = node(gpus=2)
    for index, link in enumerate(unbridged["links"]):
        with_facts(unbridged, index, nvlinks_active=0)
        link.update(path="host_bridge", nvlinks=0)
        records.scale(link, "peer.*", 0.1)
    store.add(unbridged, *records.fleet(3, prefix="m", gpus=2))
    assert store.found() == {("n1", (0, 1), "nvlink_down")}
    store.add(node(suite="passive", gpus=2))
    assert store.found() == set()


def test_a_failure_that_a_passive_check_found_ends_with_one(store):
    store.add(node(gpus=1))
    store.add(unloaded(node(suite="passive", gpus=1), status="failed", reason="no handle"))
    [finding] = store.report()["findings"]
    assert finding["code"] == "gpu_failed"
    assert finding["measured_at"] == records.timestamp(store.clock)
    store.add(node(suite="passive", gpus=1))
    assert store.found() == set()
