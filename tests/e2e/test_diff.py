"""fleetbw diff."""

import time

import pytest

import records
from programs import fleetbw, fleetbw_json, refusal
from serving import serving
from stores import DAY, Store, busy, narrow_link, node, slowed, with_card, with_facts, without


@pytest.fixture
def store():
    return Store()


def diff(store, *args, status=None):
    return fleetbw_json("diff", "--store", store.path, *args, status=status)


def states(compared):
    return {state: [(f["host"], f["code"]) for f in found]
            for state, found in compared["findings"].items() if found}


def upgraded(host, factor):
    record = with_facts(node(host, "quick"), None, driver_version="590.10")
    for index in range(4):
        slowed(record, index, "memory.copy", factor)
    return record


def changes(compared):
    return {(cohort["driver_after"], cohort["gpus"]): round(test["change_percent"], 1)
            for cohort in compared["cohorts"] for test in cohort["tests"]
            if test["test"] == "memory.copy"}


def test_the_day_after_a_driver_upgrade(store):
    before = store.add(*(node(f"n{i}", "quick") for i in range(1, 5)))
    after = store.add(upgraded("n1", 0.99), slowed(upgraded("n2", 0.99), 1, "memory.copy", 0.995),
                      node("n3", "quick"), node("n5", "quick"))
    compared = diff(store, before, after)
    assert compared == diff(store) == diff(store, before) == diff(store, before, "latest")
    assert compared["drivers"] == [
        {"before": "580.178.04", "after": "590.10", "nodes": 2, "hosts": "n[1-2]"}]
    assert changes(compared) == {("590.10", 8): -1.0, ("580.178.04", 4): 0.0}
    assert [compared[side]["hosts_only_here"] for side in ("before", "after")] == ["n4", "n5"]

    text = fleetbw("diff", "--store", store.path, status=1).stdout  # They drifted from the rest.
    assert "580.178.04 -> 590.10 on n[1-2]" in text and "SIMULATED" in text
    assert "-1.0%  -1.5% n2 GPU 1" in text


def test_around_a_date_takes_each_hosts_nearest_measurements(store):
    store.add(upgraded("n1", 0.5), upgraded("n2", 0.5))
    store.add(node("n1", "quick"))
    store.add(node("n2", "quick"))
    store.add(busy(upgraded("n1", 0.7)))
    date = store.clock + DAY
    store.add(node("n1", "passive"), at=date + DAY)
    store.add(upgraded("n1", 0.99))
    store.add(upgraded("n2", 0.99))
    second_date = store.clock + 1
    store.add(upgraded("n1", 0.6), upgraded("n2", 0.6))
    assert changes(diff(store, "--around", records.timestamp(date))) == {("590.10", 8): -1.0}
    assert changes(diff(store, *map(records.timestamp, (date, second_date)))) == {
        ("590.10", 8): -1.0}
    assert "no measurement before" in refusal("diff", "--store", store.path, "--around",
                                              "2001-01-01", status=65)


def test_findings_are_cleared_only_by_measuring_them_again(store):
    store.add(narrow_link(node("n1")), narrow_link(node("n2")),
              slowed(node("n3"), 0, "pattern.*", 0.8), node("n4"), narrow_link(node("n5")),
              slowed(node("n6"), 0, "pattern.*", 0.8), narrow_link(node("n7")))
    store.add(narrow_link(node("n1", "quick")), node("n2", "quick"), node("n3", "quick"),
              slowed(node("n4", "quick"), 1, "memory.*", 0.9),
              with_card(node("n6", "quick"), 0, "spare"), without(node("n7", "quick"), 0))
    compared = diff(store, status=2)
    assert {state: sorted(found) for state, found in states(compared).items()} == {
        "new": [("n4", "memory_slow"), ("n7", "gpu_missing")],
        "still_there": [("n1", "pcie_width")],
        "cleared": [("n2", "pcie_width"), ("n6", "pattern_slow")],
        "not_measured_again": [("n3", "pattern_slow"), ("n5", "pcie_width"), ("n7", "pcie_width")]}
    assert [(swap["host"], swap["after"]) for swap in compared["cards_swapped"]] == [
        ("n6", records.card("spare")[0])]
    text = fleetbw("diff", "--store", store.path, "--fail-on", "never").stdout
    assert text.startswith("Findings: 2 new, 1 still there, 2 cleared, 3 not measured again")


def test_an_old_finding_fails_no_diff_and_other_buffers_are_not_compared(store):
    store.add(narrow_link(node(suite="quick", gpus=1)))
    later = narrow_link(node(suite="quick", gpus=1))
    later["gpus"][0]["results"]["memory.copy"]["buffer_mib"] = 256
    store.add(later)
    compared = diff(store, status=0)
    assert changes(compared) == {} and compared["cohorts"][0]["tests"]


def test_what_cannot_be_compared(store):
    def refused(*args, status=65):
        return refusal("diff", "--store", store.path, *args, status=status)

    first = store.add(node("n1", "quick"))
    assert "too few runs" in refused()
    store.add(node("n2", "quick"))
    assert "no host in common" in refused()
    assert "simulated" in refused(first, store.add(node("n1", "quick", source="measured")))
    assert "gone" in refused(first, "gone")
    assert "--around" in refused("--around", "01/02/2026", status=64)
    assert "at most two" in refused("a", "b", "c", status=64)
    assert "text or json" in refused("--format", "csv", status=64)


def test_a_run_is_not_chosen_while_it_measures(store):
    ended = [store.add(node("n1", "quick")) for _ in range(2)]
    under_way = store.add(records.absent("n1", "unreached"), state="measuring", finished_at=None,
                          alive_until=records.timestamp(time.time() + DAY))
    assert diff(store, status=0) == diff(store, *ended)
    assert states(diff(store, ended[1], under_way)) == {"new": [("n1", "not_measured")]}


def only_tests(record, prefix):
    for gpu in record["gpus"]:
        gpu["results"] = {name: result for name, result in gpu["results"].items()
                          if name.startswith(prefix)}
    return record


@pytest.mark.parametrize("later, fields", [
    (lambda: only_tests(node("n1", "quick"), "host."), {"tests": ["host.*"]}),
    (lambda: records.absent("n1", "unreached"), {"state": "incomplete", "reason": "cancelled"}),
    (lambda: node("n1", "passive"), {}), (lambda: busy(node("n1", "quick")), {})])
def test_a_run_that_did_not_measure_a_fault_never_clears_it(store, later, fields):
    store.add(slowed(node("n1", "quick"), 0, "memory.*", 0.6), node("n2", "quick"))
    store.add(later(), node("n2", "quick"), **fields)
    found = states(diff(store))
    assert found["not_measured_again"] == [("n1", "memory_slow")] and "cleared" not in found


def test_a_successful_swap_is_called_that(store):
    store.add(slowed(node("n1", "quick"), 0, "memory.*", 0.6))
    store.add(with_card(node("n1", "quick"), 0, "spare"))
    compared = diff(store, status=0)
    assert states(compared) == {"cleared": [("n1", "memory_slow")]}
    assert compared["findings"]["cleared"][0]["state"] == "cleared"
    assert compared["cards_swapped"][0]["repaired"] == ["memory_slow"]
    assert "which repaired memory_slow" in fleetbw("diff", "--store", store.path).stdout


def test_an_age_hosts_and_a_job_and_the_same_from_the_server(store):
    now = time.time()
    store.add(node("n1", "quick"), node("n2", "quick"), at=now - 9 * DAY, job="77")
    store.add(upgraded("n1", 0.99), at=now - 2 * DAY, job="78")
    store.add(node("n2", "quick"), at=now - DAY)
    assert changes(diff(store, "7d")) == {("590.10", 4): -1.0, ("580.178.04", 4): 0.0}
    assert changes(diff(store, "--hosts", "n1")) == {("590.10", 4): -1.0}
    of_job = fleetbw_json("diff", "--store", store.path, "7d", "--job", "78", env={"PATH": "/none"},
                          status=None)
    assert of_job == diff(store, "7d", "--hosts", "n1") and of_job["nodes_compared"] == 1
    with serving(store.path) as server:
        assert server.json("/api/v1/diff?before=7d&host=n1") == of_job
        assert server.json("/api/v1/diff?around=3d") == diff(store, "--around", "3d")
        assert "a side is a run" in server.json(f"/api/v1/diff?before={store.path}", 404)["error"]
        assert "around" in server.json("/api/v1/diff?around=soon", 400)["error"]
