"""The standard and quick suites on a real GPU: their times, their rates and how steady those are.

NVBANDWIDTH and BABELSTREAM name those programs, built separately. BABELSTREAM may list several
builds with colons between them, and the best counts. FLEETBW_0_1 names release 0.1's fleetbw.
"""

import argparse
import csv
import json
import resource
from pathlib import Path
from statistics import median

from card import Run, output_of, peer, print_findings, row, steps_or_skip
from programs import FLEETBW, fleetbw_json, wait_for

PEAKS = ["memory.read", "memory.write", "memory.copy", "memory.triad"]
PIN_RATE_TARGETS = {"2330": [95.5, 97.5, 90.5, 92.5], "2335": [95, 97, 88.5, 91]}
TENSOR_RATES = ["compute.bf16", "compute.fp16", "compute.tf32", "compute.fp8", "compute.fp64"]
TFLOP_TARGETS = {("2330", "compute.bf16"): 750, ("2330", "compute.fp8"): 1350}
NVBANDWIDTH_TESTS = {
    "host_to_device_memcpy_ce": "host.h2d",
    "device_to_host_memcpy_ce": "host.d2h",
    "host_to_device_bidirectional_memcpy_ce": "host.duplex_h2d",
    "device_to_host_bidirectional_memcpy_ce": "host.duplex_d2h",
    "device_local_copy": "memory.copy",
}
BABELSTREAM_TESTS = {"Dot": "memory.read", "Copy": "memory.copy", "Triad": "memory.triad"}


def run_nvbandwidth(program):
    done = json.loads(output_of(program, "--json", "-i", "1", "-t", *NVBANDWIDTH_TESTS))
    rates = {NVBANDWIDTH_TESTS[test["name"]]: float(test["bandwidth_matrix"][0][0])
             for test in done["nvbandwidth"]["testcases"]}
    rates["memory.copy"] *= 2  # It counts the bytes of one direction.
    return rates


def run_babelstream(program):
    lines = output_of(program, "-s", str(2**28), "-n", "20", "--csv").splitlines()
    return {BABELSTREAM_TESTS[row[0]]: float(row[4]) / 1000
            for row in csv.reader(lines) if row and row[0] in BABELSTREAM_TESTS}


def check_when_idle(uuid, program):
    """Else a check would spend up to a second waiting for the last one's utilisation to fade."""
    wait_for(lambda: int(output_of("nvidia-smi", "-i", uuid, "--query-gpu=utilization.gpu",
                                   "--format=csv,noheader,nounits")) == 0)
    return Run("check", program=program)


def medians(all_figures):
    return {name: median(figures[name] for figures in all_figures)
            for name in (all_figures[0] if all_figures else ())}


def median_s(runs):
    return median(run.wall_s for run in runs)


def range_percent(runs, name):
    figures = [run.figures[name] for run in runs]
    return 100 * (max(figures) - min(figures)) / median(figures)


def print_peaks(gpu, ours):
    facts = gpu["facts"]
    pin_rate = 2 * facts["memory_clock_max_mhz"] * facts["memory_bus_bits"] / 8000
    targets = PIN_RATE_TARGETS.get(facts["pci_device_id"], [None] * len(PEAKS))
    for name, target in zip(PEAKS, targets):
        row(f"{name} {ours[name]:.0f} GB/s, of the pin rate {pin_rate:.0f}",
            100 * ours[name] / pin_rate, "%", least=target)


def print_tensor_rates(runs, ours):
    facts = runs[0].gpu["facts"]
    if "tensor_limit" in facts:
        print(f"no tensor rates: {facts['tensor_limit']}")
    for name in filter(ours.get, TENSOR_RATES):
        least = TFLOP_TARGETS.get((facts["pci_device_id"], name))
        row(name, ours[name] / 1000, " TFLOP/s", least=least)
        row(f"    its range in {len(runs)} runs", range_percent(runs, name), "%", most=least and 2)


def print_peers(ours, nvbandwidth, babelstreams):
    for name in BABELSTREAM_TESTS.values():
        theirs = max(rates.get(name, 0) for rates in [nvbandwidth, *babelstreams])
        if theirs:
            row(f"{name} over the better peer's {theirs:.0f}", ours[name] / theirs, least=1)
    for what, names, least in [("host.h2d", ["host.h2d"], 0.99), ("host.d2h", ["host.d2h"], 0.99),
                               ("duplex", ["host.duplex_h2d", "host.duplex_d2h"], 0.95)]:
        if nvbandwidth:
            own, theirs = (sum(rates[name] for name in names) for rates in (ours, nvbandwidth))
            row(f"{what} {own:.1f} GB/s over nvbandwidth's {theirs:.1f}", own / theirs, least=least)


def print_release(ours, checks, old_runs, old_checks):
    row(f"fleetbw check over release 0.1's {median_s(old_checks):.2f} s",
        median_s(checks) / median_s(old_checks), most=1.1)
    row("release 0.1's standard", median_s(old_runs), " s")
    ratio, name = min((ours[name] / rate, name)
                      for name, rate in medians([run.figures for run in old_runs]).items()
                      if name.startswith(("memory.", "pattern.", "compute.", "cache.", "map.")))
    row(f"lowest rate inside the GPU over release 0.1's: {name}", ratio, least=0.98)


def print_ranges(runs):
    for prefix, most in [("memory.", 0.5), ("pattern.", 2)]:
        percent, name = max((range_percent(runs, name), name)
                            for name in runs[0].figures if name.startswith(prefix))
        row(f"widest range in {len(runs)} runs: {name}", percent, "%", most=most)


def measure(count, keep):
    nvbandwidth, babelstream, release = map(peer, ["NVBANDWIDTH", "BABELSTREAM", "FLEETBW_0_1"])
    others = ",".join(test["name"] for test in fleetbw_json("tests", "--suite", "standard")
                      if test["name"] not in [*TENSOR_RATES, "map.tensor"])
    runs, plain_runs, checks, old_runs, old_checks, nvbandwidths = [], [], [], [], [], []
    # Hosts and their links drift, so the programs take turns.
    for number in range(count):
        runs.append(Run("run"))
        if number == 0:  # Before a peer has run, the largest process so far is a worker.
            worker_gib = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
            runs[0].print_card()
        if number % 3 == 1:
            plain_runs.append(Run("run", "--tests", others))
            nvbandwidths += [run_nvbandwidth(nvbandwidth)] if nvbandwidth else []
        if number % 6 == 1 and release:
            old_runs.append(Run("run", program=release))
    for _ in range(count // 2):
        checks.append(check_when_idle(runs[0].gpu["uuid"], FLEETBW))
        old_checks += [check_when_idle(runs[0].gpu["uuid"], release)] if release else []
    babelstreams = [run_babelstream(path) for path in (babelstream or "").split(":") if path]
    if keep:
        keep.write_text(json.dumps([run.record for run in runs]))

    ours = medians([run.figures for run in runs])
    row("fleetbw run, standard, whole process", median_s(runs), " s", most=4.5)
    row("the same without the tensor tests", median_s(plain_runs), " s", most=3.5)
    row("fleetbw check, quick", median_s(checks), " s", most=2)
    if release:
        print_release(ours, checks, old_runs, old_checks)
    print_peaks(runs[0].gpu, ours)
    print_tensor_rates(runs, ours)
    print_peers(ours, medians(nvbandwidths), babelstreams)
    row("overlap.efficiency, lowest of all runs",
        min(run.figures["overlap.efficiency"] for run in runs + checks), "%", least=90)
    print_ranges(runs)
    row("host memory of a worker", worker_gib, " GiB", most=1.5)
    for what, done in ("standard runs", runs + plain_runs), ("checks", checks):
        print_findings(f"findings in {len(done)} {what}",
                       [finding for run in done for finding in run.findings])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10, help="of the standard suite, 2 or more")
    parser.add_argument("--keep", type=Path, help="a file for those runs' records")
    options = parser.parse_args()
    steps_or_skip("compute.*")  # This also brings cuBLAS into the page cache.
    measure(max(options.runs, 2), options.keep)


if __name__ == "__main__":
    main()
