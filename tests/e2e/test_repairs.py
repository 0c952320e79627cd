"""After a repair, a short visit must not turn the old cause's symptoms into findings."""

import json
import time

import pytest

import records
from programs import fleetbw
from stores import DAY, HOUR, Store, node, slowed, unloaded, with_card, with_facts


@pytest.fixture
def store():
    store = Store()
    store.add(*records.fleet(3, prefix="m", gpus=4))
    return store


def with_pairs(record, index, factor, **description):
    for link in record["links"]:
        if index in (link["from"], link["to"]):
            link.update(description)
            records.scale(link, "peer.*", factor)
    return record


STAGED = {"path": "host_bridge", "nvlinks": 0, "direct": False}


@pytest.mark.parametrize("code, broken, mended, factor, description", [
    ("nvlink_down", {"nvlinks_active": 12}, {}, 0.66, {"nvlinks": 12}),
    ("nvlink_down", {"nvlinks_active": None}, {}, 0.1, STAGED),
    ("fabric_not_ready", {"fabric": "not_ready"}, {}, 0.1, STAGED),
    ("nvlink_errors", {"nvlink_recoveries": 50}, {"nvlink_recoveries": 0}, 0.6, {})])
def test_mended_links_leave_no_slow_pair(store, code, broken, mended, factor, description):
    store.add(node())
    store.add(with_pairs(with_facts(node(), 0, **broken), 0, factor, **description))
    assert store.found() == {("n1", (0,), code)}
    store.add(with_facts(node(suite="quick"), 0, **mended))
    assert store.found() == set()


@pytest.mark.parametrize("failed_before, left", [(False, "not_measured"), (True, "gpu_failed")])
def test_a_ready_fabric_ends_only_the_failures_that_it_caused(store, failed_before, left):
    def failing(record):
        record["gpus"][0].update(status="failed", reason="it did not open", results={})
        return record

    store.add(failing(node()) if failed_before else node())
    store.add(with_pairs(failing(with_facts(node(), 0, fabric="not_ready")), 0, 1,
                         status="failed", results={}))
    assert store.found() == {("n1", (0,), "fabric_not_ready")}
    store.add(node(suite="passive"))
    assert store.found() == {("n1", (0,), left)}
    store.add(node(suite="quick"))
    assert store.found() == set()


def test_a_passive_check_shows_a_gpu_that_has_lost_its_count_of_links(store):
    store.add(node())
    store.add(with_facts(node(suite="passive"), 0, nvlinks_active=None))
    assert store.found() == {("n1", (0,), "nvlink_down")}


@pytest.mark.parametrize("patterns, left", [(0.8, set()), (0.4, {("n1", (0,), "pattern_slow")})])
def test_mended_memory_takes_along_the_patterns_that_it_slowed(store, patterns, left):
    store.add(slowed(slowed(node(), 0, "memory.*", 0.8), 0, "pattern.*", patterns))
    store.add(slowed(node(suite="quick"), 0, "memory.*", 0.8))
    assert store.found() == {("n1", (0,), "memory_slow")}
    store.add(node(suite="quick"))
    assert store.found() == left


@pytest.mark.parametrize("factor, code", [(1, "not_measured"), (0.33, "memory_slow")])
def test_another_ecc_mode_does_not_excuse_slow_memory(store, factor, code):
    store.add(slowed(with_facts(node(), 0, ecc_enabled=False), 0, "memory.*", factor))
    store.add(node(suite="passive"))
    assert store.found() == {("n1", (0,), code)}


def test_any_suite_ends_a_failure_that_came_before_the_first_result(store):
    store.add(unloaded(node(suite="deep", gpus=1), status="failed", reason="it did not open"))
    store.add(node(suite="passive", gpus=1))
    assert store.found() == {("n1", (0,), "gpu_failed")}
    store.add(node(suite="quick", gpus=1))
    assert store.found() == set()


@pytest.mark.parametrize("suite, left", [("quick", set()),
                                         ("standard", {("n1", (0,), "nvlink_errors")})])
def test_errors_end_under_a_load_like_the_one_that_showed_them(store, suite, left):
    store.add(with_facts(node(suite=suite), 0, nvlink_errors_under_load=3))
    assert store.found() == {("n1", (0,), "nvlink_errors")}
    store.add(with_facts(node(suite="quick"), 0, nvlink_errors_under_load=0))
    assert store.found() == left


def test_xids_without_times_end_only_if_they_were_listed_before(store):
    def logged(*xids):
        return with_card(with_facts(node(), 0, xid_codes=list(xids)), 0, "spare")

    found = {("n1", (0,), "xid_error")}
    store.add(with_facts(node(), 0, xid_codes=[119]))
    for xids, expected in ((119,), set()), ((119, 120), found), ((), set()), ((119,), found):
        store.add(logged(*xids))
        assert store.found() == expected, xids
    fleetbw("resolve", "--store", store.path, "--hosts", "n1", "--code", "xid_error",
            "--reason", "reset")
    store.add(logged(119), at=int(time.time()) + 1)
    assert store.found() == set()


@pytest.mark.parametrize("clock_error", [-300 * DAY, 300 * DAY])
def test_a_nodes_clock_neither_hides_an_xid_nor_brings_one_back(store, clock_error):
    def visit(card, xid_at):
        record = with_facts(with_card(node(), 0, card), 0, xid_codes=[119],
                            xid_times={"119": xid_at + clock_error})
        record["measured_at"] = records.timestamp(store.clock + HOUR + clock_error)
        store.add(("n1", json.dumps(record)))
        return store.found()

    first = store.clock
    assert visit("old", first) == {("n1", (0,), "xid_error")}
    assert visit("new", first) == set()
    assert visit("new", store.clock + 600) == {("n1", (0,), "xid_error")}
