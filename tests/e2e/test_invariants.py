"""What must always hold, over seeded random stories, against a short model.

FLEETBW_SEEDS=200 tries more of them. tests/unit/fold.c has the attempts within one run.
"""

import csv
import json
import os
import random
import shutil
from dataclasses import dataclass, field

import pytest

import records
from programs import fleetbw
from stores import (DAY, HOUR, Store, busy, narrow_link, node, slowed, unloaded, with_card,
                    with_facts)

HOSTS, SLOTS = ("n1", "n2"), (0, 1)
CODES = {"data_corruption", "memory_slow", "ecc_errors", "pcie_width"}
VISITS = ["quick"] * 3 + ["standard", "passive", "passive", "one test", "busy", "silent",
                          "no driver", "damaged", "unreached"]
SEEN_BASES = {"peer_median", "peer_upper_quartile", "faster_group", "own_past", "own_earliest",
              "reference", "pin_rate"}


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
    for finding in report["findings"]:
        if finding["severity"] == "critical" and "test" in finding["evidence"]:
            assert finding["evidence"].get("compared_with", "pin_rate") in SEEN_BASES, "6"


def check_other_outputs(story, report):
    def printed(form):
        return fleetbw("report", story.store.path, "--format", form, status=None).stdout

    rows = list(csv.DictReader(printed("csv").splitlines()))
    cards = [card for host in HOSTS for card in story.cards[host]]
    assert [row["memory.read.measured_at"] for row in rows] == [
        card.measured_at for card in cards], "7: in every output"
    page = printed("html")
    embedded = json.JSONDecoder().raw_decode(page, page.index('{"schema":"fleetbw.report/1"'))[0]
    assert (embedded["findings"], embedded["nodes"]) == (report["findings"], report["nodes"]), "9"


def open_findings(report):
    return [(f["host"], f["gpus"], f["code"], f["severity"]) for f in report["findings"]
            if f["severity"] != "note"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("FLEETBW_SEEDS", 8))))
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
