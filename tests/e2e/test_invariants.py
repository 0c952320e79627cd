"""What must always hold, over seeded random stories, against a short model.

FLEETBW_SEEDS=200 tries more of them. tests/unit/fold.c has the attempts within one run.
"""

import csv
import json
import os
import random
import re
import shutil
import time
from dataclasses import dataclass, field
from pathlib import Path

import pytest

import records
from programs import fleetbw
from serving import serving
from stores import (DAY, HOUR, Store, busy, masked, narrow_link, node, slowed, unloaded,
                    with_card, with_facts)

HOSTS, SLOTS = ("n1", "n2"), (0, 1)
CODES = {"data_corruption", "memory_slow", "ecc_errors", "pcie_width"}
VISITS = ["quick"] * 3 + ["standard", "passive", "passive", "one test", "busy", "silent",
                          "no driver", "damaged", "unreached"]
SEEDS = int(os.environ.get("FLEETBW_SEEDS", 8))


@dataclass(eq=False)
class Part:
    """A card or a slot: what is wrong with it, and what the store should say of it."""
    name: str
    faults: set = field(default_factory=set)
    found: set = field(default_factory=set)
    measured_at: str = None  # Of its memory figure.
    in_doubt: bool = False

    def observe(self, code):
        self.found = self.found - {code} | self.faults & {code}


def observe(visit, card, slot, at):
    """The model: what one visit to its node changes."""
    if visit in ("silent", "no driver", "damaged"):
        card.in_doubt = True
    if visit in ("quick", "standard", "passive", "one test", "busy"):
        card.observe("ecc_errors")
    if visit in ("quick", "standard", "one test"):
        slot.observe("pcie_width")
    if visit in ("quick", "standard"):
        card.observe("memory_slow")
        card.found |= card.faults & {"data_corruption"}
        card.measured_at, card.in_doubt = at, False


def record_of(visit, host, cards, slots):
    if visit in ("silent", "unreached"):
        return records.absent(host, visit)
    record = node(host, visit if visit in ("standard", "passive") else "quick", gpus=len(SLOTS))
    for index, (card, slot) in enumerate(zip(cards, slots)):
        with_card(record, index, card.name)
        with_facts(record, index, ecc_uncorrected_volatile=int("ecc_errors" in card.faults))
        if visit != "passive" and "pcie_width" in slot.faults:
            narrow_link(record, index)
        slowed(record, index, "memory.*", 0.6 if "memory_slow" in card.faults else 1)
        results = record["gpus"][index]["results"]
        if results and "data_corruption" in card.faults:
            results["memory.copy"]["mismatches"] = 3
        if visit == "one test":
            record["facts"]["tests"] = ["host.h2d"]
            record["gpus"][index]["results"] = {"host.h2d": results["host.h2d"]}
    if visit == "no driver":
        return with_facts({**record, "gpus": [], "links": []}, None, nvml_error=18)
    return busy(unloaded(record)) if visit == "busy" else record


class Story:
    def __init__(self, seed):
        self.chance, self.store = random.Random(seed), Store()
        self.slots = {host: [Part(f"{host}:{index}") for index in SLOTS] for host in HOSTS}
        self.cards = {host: [Part(f"{host}:{index}") for index in SLOTS] for host in HOSTS}
        self.run({host: "quick" for host in HOSTS})

    def run(self, visits, clock_error=0):
        at = self.store.clock + HOUR
        texts = []
        for host, visit in visits.items():
            record = record_of(visit, host, self.cards[host], self.slots[host])
            text = json.dumps({**record, "measured_at": records.timestamp(at + clock_error)})
            texts.append((host, text[:200] if visit == "damaged" else text))
            for card, slot in zip(self.cards[host], self.slots[host]):
                observe(visit, card, slot, records.timestamp(at))
        self.store.add(*texts)

    def resolve(self, card):
        fleetbw("resolve", "--store", self.store.path, "--gpu", records.card(card.name)[0],
                "--code", "data_corruption", "--reason", "a cable")
        card.found.remove("data_corruption")
        newest = max((self.store.path / "resolutions").iterdir())
        self.store.clock += HOUR
        newest.write_text(json.dumps({**json.loads(newest.read_text()),
                                      "at": records.timestamp(self.store.clock)}))

    def go_on(self):
        chance = self.chance
        host, index = chance.choice(HOSTS), chance.choice(SLOTS)
        card, event = self.cards[host][index], chance.random()
        if event < 0.5:
            code = chance.choice(sorted(CODES))
            (self.slots[host][index] if code == "pcie_width" else card).faults ^= {code}
        elif event < 0.6:
            self.cards[host][index] = Part(f"spare {self.store.clock}")
            self.run({host: "quick"})
        elif event < 0.7:
            cards = self.cards
            cards["n1"][index], cards["n2"][index] = cards["n2"][index], cards["n1"][index]
            self.run({host: "quick" for host in HOSTS})
        elif "data_corruption" in card.found:
            self.resolve(card)
        card.faults -= {"data_corruption"} if chance.random() < 0.3 else set()
        hosts = chance.sample(HOSTS, chance.choice((1, 2)))
        self.run({host: chance.choice(VISITS) for host in hosts},
                 clock_error=chance.choice((0, 0, -HOUR * 5, 365 * DAY)))


def check_against_model(story, report):
    assert report["summary"]["gpus"] == len(HOSTS) * len(SLOTS), "2: a GPU stays in every count"
    for judged in report["nodes"]:
        host = judged["host"]
        for gpu, card, slot in zip(judged["gpus"], story.cards[host], story.slots[host]):
            assert gpu["uuid"] == records.card(card.name)[0]
            found = {f["code"] for f in report["findings"]
                     if f["host"] == host and gpu["index"] in f["gpus"]}
            assert found & CODES == card.found | slot.found, "1, 3, 4, 5: only evidence ends one"
            assert (gpu["verdict"] == "ok") == (not (card.found or slot.found or card.in_doubt)), \
                "2: ok needs evidence"
            dated = gpu.get("figures_measured_at", {}).get("memory.read", judged["measured_at"])
            assert dated == card.measured_at, "5, 7: a figure has the date of its own run"


def check_other_outputs(story, report):
    printed = fleetbw("report", story.store.path, "--format", "csv", status=None).stdout
    rows = list(csv.DictReader(printed.splitlines()))
    cards = [card for host in HOSTS for card in story.cards[host]]
    assert [row["memory.read.measured_at"] for row in rows] == [
        card.measured_at for card in cards], "7: in every output"


def open_findings(report):
    return [(f["host"], f["gpus"], f["code"], f["severity"]) for f in report["findings"]
            if f["severity"] != "note"]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_any_story_agrees_with_the_model(seed):
    story = Story(seed)
    store = story.store
    for step in range(24):
        story.go_on()
        report = store.report()
        check_against_model(story, report)
        if step % 8 == 7:
            check_other_outputs(story, report)
            shutil.rmtree(store.path / "hosts.cache", ignore_errors=True)
            assert store.rebuilt() == report, "8: the index is a cache"
        if step % 12 == 11:
            count = len(store.runs())
            fleetbw("prune", "--store", store.path, "--older-than", "1d")
            assert len(store.runs()) < count
            pruned = store.report()
            assert (open_findings(pruned), pruned["nodes"]) == (
                open_findings(report), report["nodes"]), "8: pruning changes no open finding"


RATES = {"memory.read": "memory_slow", "host.d2h": "host_link_slow", "peer.write": "peer_slow"}
COMPANY = ["alone"] * 3 + ["busy neighbour", "hidden neighbour", "busy itself"]


def visit_with_slow_rates(chance, host, has_peers, figures):
    """The record of one visit. `figures` gets whether each new one is slow, and whether surely."""
    company, readings = chance.choice(COMPANY), chance.choice((1, 2, 2, None))
    record = with_facts(node(host, gpus=2, source="measured"), None, attempts=readings,
                        platform="usual" if has_peers else host)
    for test in RATES:
        owner = record["links"][0] if test == "peer.write" else record["gpus"][0]
        is_slow = chance.random() < 0.3
        records.scale(owner, test, 0.4 if is_slow else 1)
        if readings == 2:
            owner["results"][test]["first"] = owner["results"][test]["median"]
        is_seen = has_peers or test == "memory.read"
        if company == "alone" or (company != "busy itself" and test != "peer.write"):
            is_undisturbed = company == "alone" or test == "memory.read"
            figures[host, test] = is_slow and (is_seen, is_undisturbed and readings != 1)
    if company.startswith("busy"):
        with_facts(record, int(company == "busy neighbour"), busy_processes=1)
    return masked(record, 0) if company == "hidden neighbour" else record


def store_with_slow_rates(chance):
    """Nodes with and without peers, visited under all conditions. Returns what they should have."""
    store, figures = Store(), {}
    store.clock = int(time.time()) - 8 * HOUR
    has_peers = {f"n{number}": number % 3 > 0 for number in range(1, 19)}
    floored = chance.sample(sorted(has_peers), 6)
    store.add(*(with_facts(node(host, gpus=2, source="measured"), None,
                           platform="usual" if peers else host)
                for host, peers in has_peers.items()))
    for _ in range(2):
        store.add(*(visit_with_slow_rates(chance, host, has_peers[host], figures)
                    for host in chance.sample(sorted(has_peers), 14)))
    expected = {}
    for (host, test), (is_seen, is_sure) in (item for item in figures.items() if item[1]):
        expected[host, RATES[test]] = "critical" if is_seen and is_sure else "warning"
        if host in floored and test == "host.d2h":
            expected[host, "under_floor"] = "critical" if is_sure else "warning"
    return store, {"expect": [{"hosts": floored, "floors": {"host.d2h": 45}}]}, expected


@pytest.mark.parametrize("seed", range(SEEDS // 2))
def test_a_rate_is_critical_if_and_only_if_it_is_sure(seed):
    store, policy, expected = store_with_slow_rates(random.Random(seed))
    Path("policy.json").write_text(json.dumps(policy))
    report = store.report("--policy", "policy.json")
    assert {(f["host"], f["code"]): f["severity"] for f in report["findings"]} == expected, "6"


def named_hosts(hostlist):
    """Those of a folded list of n1 to n18."""
    ranges = re.findall(r"(\d+)(?:-(\d+))?", hostlist)
    return {f"n{n}" for first, last in ranges for n in range(int(first), int(last or first) + 1)}


@pytest.mark.parametrize("seed", range(SEEDS // 4))
def test_every_output_gives_the_judges_verdicts_under_any_policy(seed):
    chance = random.Random(seed)
    store, policy, expected = store_with_slow_rates(chance)
    regraded = {chance.choice(sorted(RATES.values())): chance.choice(("note", "critical"))}
    waived = chance.sample(sorted(expected), 4)
    Path("policy.json").write_text(json.dumps({**policy, "severities": regraded, "waivers": [
        {"hosts": host, "code": code, "reason": "known", "expires": "2099-01-01"}
        for host, code in waived]}))
    order = ["ok", "note", "warning", "critical"]
    verdicts = {(f"n{number}", index): "ok" for number in range(1, 19) for index in SLOTS}
    for (host, code), severity in expected.items():
        for index in SLOTS if code == "peer_slow" else SLOTS[:1]:
            if (host, code) not in waived and regraded.get(code) != "note":
                verdicts[host, index] = max(verdicts[host, index], regraded.get(code, severity),
                                            key=order.index)
    status = max(("ok", "warning", "critical").index(verdict) for verdict in verdicts.values())

    def printed(form):
        return fleetbw("report", store.path, "--policy", "policy.json", "--format", form,
                       status=status).stdout

    page = printed("html")
    reports = [json.loads(printed("json")),
               json.JSONDecoder().raw_decode(page, page.index('{"schema":"fleetbw.report/1"'))[0]]
    with serving(store.path, "--policy", "policy.json") as server:
        reports.append(server.json("/api/v1/report"))
        details = [server.json(f"/api/v1/nodes/{host}") for host, _ in waived]
    for report in reports:
        assert {(n["host"], gpu["index"]): gpu["verdict"]
                for n in report["nodes"] for gpu in n["gpus"]} == verdicts, "9: verdicts"
        assert named_hosts(report["drain"]["hosts"]) == {
            host for (host, _), verdict in verdicts.items() if verdict == "critical"}, "9: hosts"
        assert (report["findings"], report["nodes"], report["cohorts"]) == (
            reports[0]["findings"], reports[0]["nodes"], reports[0]["cohorts"]), "9: comparisons"
    assert all(gpu["verdict"] == verdicts[detail["host"], gpu["index"]]
               for detail in details for gpu in detail["gpus"])
    assert {(row["host"], int(row["gpu"])): row["verdict"]
            for row in csv.DictReader(printed("csv").splitlines())} == verdicts
    samples = re.findall(r'^fleetbw_gpu_verdict{.*\bgpu="(\d)".*hostname="(\w+)".* (\d)$',
                         printed("prometheus"), re.M)
    assert {(host, int(index)): ("ok", "warning", "critical")[int(value)]
            for index, host, value in samples} == verdicts
