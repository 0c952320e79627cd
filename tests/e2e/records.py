"""Synthetic records, runs and stores, for tests and benchmarks.

A record is a plain dict of a healthy eight-way H100 node, marked simulated unless told otherwise;
a test then edits it:

    fleet = records.fleet(4)
    records.scale(fleet[1]["gpus"][3], "memory.*", 0.9)
    records.write_run("store", fleet)
"""

import fnmatch
import functools
import hashlib
import json
import os
import random
import tempfile
import time
import uuid
from pathlib import Path

from programs import fleetbw, fleetbw_json

GPU_FACTS = {
    "pci_device_id": "2330", "board_part_number": "692-2G520-0200-000", "vbios": "96.00.99.00.01",
    "sm_count": 132, "memory_total_mib": 81559, "memory_bus_bits": 5120,
    "memory_clock_max_mhz": 2619, "sm_clock_max_mhz": 1980, "mig_enabled": False,
    "persistence_mode": True, "busy_processes": 0, "busy_util_percent": 0, "busy_memory_mib": 0,
    "pcie_gen_idle": 1, "host_link": "pcie", "pcie_gen_max": 5, "pcie_width_max": 16,
    "pcie_path_gen_max": 5, "pcie_path_width_max": 16, "pcie_replays_total": 0,
    "nvlinks_active": 18, "fabric": "ready", "ecc_enabled": True, "ecc_default": True,
    "ecc_uncorrected_volatile": 0, "ecc_uncorrected_lifetime": 0, "rows_remapped": 0,
    "row_remap_pending": False, "row_remap_failed": False, "power_limit_w": 700,
    "power_limit_default_w": 700,
}
UNDER_LOAD = {
    "pcie_gen": 5, "pcie_width": 16, "pcie_replays_under_load": 0, "memory_clock_mhz": 2619,
    "sm_clock_mhz": 1980, "temperature_c": 55, "throttle_reasons": [], "numa_local": True,
}
# The first glob that matches gives a test's figure.
FIGURES = {
    "memory.read": 3238, "memory.write": 3303, "memory.copy": 3063, "memory.triad": 3120,
    "pattern.stride*.2": 1609, "pattern.stride*.4": 807, "pattern.stride*.8": 404,
    "pattern.stride*.16": 202, "pattern.stride*.32": 181, "pattern.stride*.64": 134,
    "pattern.*columns": 457, "pattern.*": 3000, "map.memory": 3190, "map.sm": 148,
    "compute.fp8": 1520000, "compute.tf32": 422000, "compute.fp64": 62800, "compute.*16": 852000,
    "compute.fma": 60000, "cache.l2": 7000, "latency.*": 400, "host.*latency": 8,
    "host.*half_size": 512, "host.*pageable": 10, "host.*remote": 50, "host.duplex*": 47,
    "host.*": 54, "overlap.efficiency": 96, "overlap.serial": 18, "overlap.*": 46, "peer.*": 375,
    "sustained.bandwidth": 3050, "sustained.sm_clock": 1980, "sustained.memory_clock": 2619,
    "*": 50,
}
VALUE_COUNTS = {"map.memory": 78, "map.sm": 132, "overlap.timeline": 48}
SUITES = ["passive", "quick", "standard", "deep"]


def timestamp(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


@functools.cache
def suite_tests(suite):
    """The suite's rows of the program's own table, each with a healthy figure."""
    return [{**test, "figure": next(figure for glob, figure in FIGURES.items()
                                    if fnmatch.fnmatch(test["name"], glob))}
            for test in fleetbw_json("tests") if SUITES.index(test["suite"]) <= SUITES.index(suite)]


def result(test, noise):
    median = round(test["figure"] * noise.uniform(0.998, 1.002), 2)
    made = {"median": median, "min": round(median * 0.999, 2), "max": round(median * 1.001, 2),
            "samples": 9, "mismatches": 0, "buffer_mib": 4096, "revision": test["revision"]}
    if test["name"] in VALUE_COUNTS:
        made["values"] = [median] * VALUE_COUNTS[test["name"]]
    elif test.get("axis"):
        made["axis"] = [2 ** step for step in range(8)]
        made["values"] = [round(median * (step + 1) / 8, 2) for step in range(8)]
    return made


def results(suite, owner, noise):
    return {test["name"]: result(test, noise) for test in suite_tests(suite)
            if test["subject"] == owner and not test["name"].startswith("nccl.")}


def card(name):
    """The UUID and the serial number that a card's name stands for."""
    digest = hashlib.sha256(name.encode()).digest()
    return f"GPU-{uuid.UUID(bytes=digest[:16])}", f"165{int.from_bytes(digest[16:20], 'big'):010}"


def gpu(host, index, suite="standard", noise=None):
    card_uuid, serial = card(f"{host}:{index}")
    facts = {**GPU_FACTS, "serial": serial, "module_id": index + 1, "numa_node": index // 4}
    if suite != "passive":
        facts.update(UNDER_LOAD, throttle_reasons=[])
    return {"index": index, "uuid": card_uuid, "model": "NVIDIA H100 80GB HBM3", "status": "ok",
            "pci_bus_id": f"00000000:{0x18 + 0x10 * index:02X}:00.0", "facts": facts,
            "results": results(suite, "gpu", noise or random.Random(card_uuid))}


def node(host, gpus=8, suite="standard", source="simulated", seed=0):
    """One record. The same host has the same cards; another `seed` gives other noise."""
    noise = random.Random(f"{host} {seed}")
    pairs = [(a, b) for a in range(gpus) for b in range(gpus)
             if a != b and suite in ("standard", "deep")]
    return {"schema": "fleetbw.node/1", "host": host, "source": source, "suite": suite,
            "measured_at": timestamp(time.time()), "status": "ok",
            "facts": {"platform": "Synthetic HGX", "driver_version": "580.178.04",
                      "gpus_expected": gpus, "gpus_on_bus": gpus, "virtualized": False},
            "results": results(suite, "node", noise),
            "gpus": [gpu(host, index, suite, noise) for index in range(gpus)],
            "links": [{"from": a, "to": b, "path": "nvlink", "nvlinks": 18, "direct": True,
                       "status": "ok", "results": results(suite, "pair", noise)}
                      for a, b in pairs]}


def absent(host, status, source="simulated"):
    """The record of a node that was `silent` or `unreached`."""
    return {"schema": "fleetbw.node/1", "host": host, "source": source, "status": status,
            "measured_at": timestamp(time.time())}


def fleet(nodes, prefix="n", **options):
    """Records of n1, n2, ..."""
    return [node(f"{prefix}{number}", **options) for number in range(1, nodes + 1)]


def networked(size, *faults, source="simulated"):
    """The records of a simulated run of NODESxGPUS, which have ports and their transfers."""
    with tempfile.TemporaryDirectory() as store:
        fleetbw("run", "--simulate", size, "--store", store,
                *(word for fault in faults for word in ("--fault", fault)), status=None)
        paths = sorted(Path(store).glob("latest/nodes/*.json"), key=lambda path: int(path.stem[3:]))
        return [{**json.loads(path.read_text()), "source": source} for path in paths]


def many(nodes, prefix="n", patterns=8, **options):
    """Yields a large fleet quickly, as (host, JSON text), by renaming a few records."""
    made = [node("@", seed=seed, **options) for seed in range(patterns)]
    texts = [json.dumps(record, separators=(",", ":")) for record in made]
    for number in range(1, nodes + 1):
        host = f"{prefix}{number}"
        text = texts[number % patterns].replace('"@"', f'"{host}"')
        for index in range(len(made[0]["gpus"])):
            for old, new in zip(card(f"@:{index}"), card(f"{host}:{index}")):
                text = text.replace(old, new)
        yield host, text


def scale(owner, glob, factor):
    """Multiplies the figures of a GPU's or a link's tests that match."""
    for name in fnmatch.filter(owner["results"], glob):
        found = owner["results"][name]
        for key in ("median", "min", "max"):
            found[key] = round(found[key] * factor, 2)
        if "values" in found:
            found["values"] = [round(value * factor, 2) for value in found["values"]]


def write_records(folder, records):
    """Writes dicts, or (host, text) pairs, as HOST.json by rename. Returns the hosts."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    hosts = []
    for record in records:
        host, text = record if isinstance(record, tuple) else (record["host"], json.dumps(record))
        (folder / ".draft").write_text(text)
        (folder / ".draft").replace(folder / f"{host}.json")
        hosts.append(host)
    return hosts


def write_run(store, records, at=None, **fields):
    """Adds a complete run, points `latest` at it and returns its ID.

    `at` is its time in seconds since 1970, given to each dict too. `fields` go into run.json.
    """
    at = time.time() if at is None else at
    runs = Path(store) / "runs"
    runs.mkdir(parents=True, exist_ok=True)
    run_id = time.strftime("%Y%m%d-%H%M%S", time.gmtime(at)) + \
        f".{int(at % 1 * 1000):03}-{len(os.listdir(runs)):04x}"
    first = records[0] if isinstance(records, list) and records else None
    first = first if isinstance(first, dict) else {}
    hosts = write_records(runs / run_id / "nodes", (
        record if isinstance(record, tuple) else {**record, "measured_at": timestamp(at)}
        for record in records))
    write_records(runs / run_id, [("run", json.dumps({
        "schema": "fleetbw.run/1", "id": run_id, "state": "complete", "coordinator": "login1",
        "suite": first.get("suite", "standard"),
        "simulated": first.get("source", "simulated") == "simulated",
        "started_at": timestamp(at), "finished_at": timestamp(at), "hosts": hosts,
        "hosts_done": len(hosts), **fields}))])
    (Path(store) / ".latest").symlink_to(f"runs/{run_id}")
    (Path(store) / ".latest").replace(Path(store) / "latest")
    return run_id
