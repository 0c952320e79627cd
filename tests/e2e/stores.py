"""A store that tests of the history grow run by run, and the edits that they make to records."""

import os
import time
from pathlib import Path

import records
from programs import findings, fleetbw_json

HOUR = 3600
DAY = 24 * HOUR


class Store:
    """Runs lie an hour apart, from a year ago, unless they are given a time."""

    def __init__(self, path="store"):
        self.path = Path(path)
        self.clock = int(time.time()) - 365 * DAY

    def add(self, *nodes, at=None, **fields):
        self.clock = at or self.clock + HOUR
        return records.write_run(self.path, list(nodes), at=self.clock, **fields)

    def report(self, *args, status=None):
        return fleetbw_json("report", "--store", self.path, *args, status=status)

    def found(self, *args):
        return findings(self.report(*args))

    def rebuilt(self):
        (self.path / "hosts.index").unlink(missing_ok=True)
        return self.report()

    def runs(self):
        return sorted(os.listdir(self.path / "runs"))

    def record(self, run, host):
        return self.path / "runs" / run / "nodes" / f"{host}.json"


def node(host="n1", suite="standard", gpus=4, **options):
    return records.node(host, gpus=gpus, suite=suite, **options)


def slowed(record, index, glob, factor):
    records.scale(record["gpus"][index], glob, factor)
    return record


def with_facts(record, index, **facts):
    (record if index is None else record["gpus"][index])["facts"].update(facts)
    return record


def narrow_link(record, index=0):
    return slowed(with_facts(record, index, pcie_width=8), index, "host.*", 0.5)


def unloaded(record, **changes):
    """As if no GPU had been loaded; `changes` go into each."""
    for gpu in record["gpus"]:
        gpu.update(changes, results={})
        gpu["facts"] = {k: v for k, v in gpu["facts"].items() if k not in records.UNDER_LOAD}
    record["links"] = []
    return record


def busy(record):
    for gpu in record["gpus"]:
        gpu["facts"]["busy_processes"] = 1
    return record


def without(record, index):
    record["gpus"] = [gpu for gpu in record["gpus"] if gpu["index"] != index]
    record["links"] = [pair for pair in record["links"] if index not in (pair["from"], pair["to"])]
    record["facts"]["gpus_on_bus"] -= 1
    return record


def masked(record, index):
    """As a job sees the node whose cgroup gives it one GPU, renumbered to 0."""
    record["facts"].update(gpus_expected=1, gpus_left_out=len(record["gpus"]) - 1)
    return {**record, "gpus": [{**record["gpus"][index], "index": 0}], "links": []}


def with_card(record, index, name):
    gpu = record["gpus"][index]
    gpu["uuid"], gpu["facts"]["serial"] = records.card(name)
    return record
