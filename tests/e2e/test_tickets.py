"""Tickets for a vendor, from the command and from the server."""

import shlex

import pytest

import records
from programs import fleetbw, fleetbw_json, refusal
from serving import serving
from stores import Store, narrow_link, node, slowed, with_card, with_facts


def serial(name):
    return records.card(name)[1]


@pytest.fixture
def store():
    made = Store()
    fleet = [node(f"n{number}") for number in range(1, 5)]
    with_facts(slowed(fleet[0], 3, "memory.*", 0.7), 3, xid_codes=[13], xid_times={"13": 86400})
    with_facts(fleet[0], None, chassis_serial="CH-77")
    narrow_link(fleet[1], 1)
    for link in fleet[2]["links"]:
        if 0 in (link["from"], link["to"]):
            records.scale(link, "peer.*", 0.5)
    made.add(*fleet)
    return made


def named(report):
    return [f"{card['host']}:{card.get('index')}" for card in report["cards"]]


def test_one_command_gives_a_ticket_for_every_flagged_card(store):
    report = store.report("--tickets", status=2)
    assert named(report) == ["n1:3", "n2:1", "n3:0"] and report["summary"]["gpus"] == 3
    memory, link, pairs = (
        [figure for figure in card["figures"] if figure["failing"]] for card in report["cards"])
    assert memory == report["cards"][0]["figures"][:4]
    assert {figure["test"] for figure in memory} == {
        "memory.read", "memory.write", "memory.copy", "memory.triad"}
    assert [figure["median"] / figure["expected"] for figure in memory] == [
        pytest.approx(0.7, abs=0.01)] * 4
    assert {figure["test"] for figure in link} == {"host.h2d", "host.d2h"}
    assert len(pairs) == 12 and all(0 in figure["pair"] for figure in pairs)

    text = fleetbw("report", store.path, "--tickets", status=2).stdout
    first = text.split("Ticket 2 of 3")[0]
    parts = [serial("n1:3"), "CH-77", "00000000:48:00.0", "memory_slow", "Failing figures",
             "memory.read", "Other figures", "host.h2d", "Xid 13, last logged 1970-01-02",
             "fleetbw run --hosts n1", "Judged by fleetbw"]
    assert [first.index(part) for part in parts] == sorted(first.index(part) for part in parts)


@pytest.mark.parametrize("fault, options, shown", [
    ("tensor_slow", [], "compute.bf16"),
    ("tensor_sm_slow", [], "Its slowest part, number "),
    ("stuck_bit", ["--suite", "deep"], "wrong words, at 0x"),
    ("weak_supply", ["--suite", "deep", "--power-steps"], "gpu_failed"),
    ("tensor_errors@2", ["--passes", "2"], "It showed in 1 of 2 passes."),
])
def test_a_tickets_command_shows_the_fault_again(fault, options, shown):
    planted = ["--fault", f"sim1:1={fault}", "--fail-on", "never"]
    fleetbw("run", "--simulate", "1x4", *options, *planted)
    [card] = fleetbw_json("report", "--tickets", status=None)["cards"]
    assert shown in fleetbw("report", "--tickets", status=None).stdout.split("Other figures")[0]
    again = fleetbw_json(*shlex.split(card["command"])[1:], *planted, "--store", "elsewhere")
    assert [each["code"] for each in again["findings"]] == [card["findings"][0]["code"]]


def test_tickets_can_be_limited_to_hosts_and_may_be_none(store):
    assert named(store.report("--tickets", "--hosts", "n2,n4", status=2)) == ["n2:1"]
    done = fleetbw("report", store.path, "--tickets", "--hosts", "n4", status=0)
    assert done.stdout == "No card has a warning or a critical finding.\n"
    assert named(store.report("--tickets", "--hosts", "n4,n9", status=3)) == []


def test_cards_are_named_by_a_list_of_any_kind_of_name(store):
    names = f"n4:2, {serial('n1:0')},{records.card('n4:2')[0]}"
    report = store.report("--gpu", names, status=0)
    assert named(report) == ["n4:2", "n1:0"] and "card" not in report
    assert store.report("--gpu", "n2:1", status=2)["card"]["serial"] == serial("n2:1")
    assert "'n2:9'" in refusal("report", store.path, "--gpu", "n2:1,n2:9", status=65)
    assert "names no card" in refusal("report", store.path, "--gpu", ",", status=64)
    assert "only one" in refusal("report", store.path, "--gpu", "n2:1", "--tickets", status=64)


@pytest.mark.parametrize("lists, cards", [
    (["n1:0", "n4:2"], ["n1:0", "n4:2"]),
    (["n1:0,2, n4:1-2"], ["n1:0", "n1:2", "n4:1", "n4:2"]),
    (["n[1,4]:[0,2]"], ["n1:0", "n1:2", "n4:0", "n4:2"])])
def test_cards_are_named_by_ranges_and_by_several_options(store, lists, cards):
    assert named(store.report(*(f"--gpu={names}" for names in lists))) == cards


@pytest.mark.parametrize("names", ["n[1-:0", "n1:0-99999999", "n[1-9999]:[0-9999]", ":", "n1:"])
def test_a_range_that_names_no_card_is_refused(store, names):
    assert "no card here" in refusal("report", store.path, "--gpu", names, status=65)


def test_a_ticket_asks_for_power_steps_only_if_they_may_be_the_cause():
    fleetbw("run", "--simulate=1x2", "--power-steps", "--fault=sim1:1=memory_worn", status=1)
    [card] = fleetbw_json("report", "--tickets", status=1)["cards"]
    assert card["command"] == "fleetbw run --simulate 1x2 --suite standard"


def test_the_server_finds_cards_by_serial_and_gives_the_same_ticket(store):
    store.add(with_card(node("n2"), 1, "spare"))
    with serving(store.path) as server:
        [gone] = server.json(f"/api/v1/cards?serial={serial('n2:1')[3:]}")
        assert (gone["uuid"], gone["host"], gone["present"]) == (
            records.card("n2:1")[0], "n2", False)
        assert server.json("/api/v1/cards?present=false") == [gone]
        assert server.get("/api/v1/cards?host=n2&limit=1").headers["X-Total-Count"] == "5"
        for name in gone["uuid"], serial("n1:3"), "n3:0":
            assert server.get(f"/api/v1/gpus/{name}/ticket").body.decode() == fleetbw(
                "report", store.path, "--gpu", name, status=None).stdout
        assert "no card" in server.json("/api/v1/gpus/123/ticket", 404)["error"]
