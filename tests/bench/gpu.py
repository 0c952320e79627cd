"""fleetbw on a real GPU against its targets, side by side with nvbandwidth and BabelStream.

NVBANDWIDTH and BABELSTREAM name those programs, built separately. BABELSTREAM may list several
builds with colons between them, and the best counts.
"""

import argparse
import csv
import json
import os
import resource
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median

from programs import BUILD, fleetbw

STEPS = BUILD / "tests" / "bench" / "gpu_steps"
SKIPPED = 77
PEAKS = ["memory.read", "memory.write", "memory.copy", "memory.triad"]
PIN_RATE_TARGETS = {"2330": [95.5, 97.5, 90.5, 92.5], "2335": [95, 97, 88.5, 91]}
NVBANDWIDTH_TESTS = {
    "host_to_device_memcpy_ce": "host.h2d",
    "device_to_host_memcpy_ce": "host.d2h",
    "host_to_device_bidirectional_memcpy_ce": "host.duplex_h2d",
    "device_to_host_bidirectional_memcpy_ce": "host.duplex_d2h",
    "device_local_copy": "memory.copy",
}
BABELSTREAM_TESTS = {"Dot": "memory.read", "Copy": "memory.copy", "Triad": "memory.triad"}


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=300).stdout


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


class Run:
    """One fresh process of `fleetbw run` or `fleetbw check`."""

    def __init__(self, command):
        with tempfile.TemporaryDirectory() as store:
            start = time.monotonic()
            done = fleetbw(command, "--store", store, "--format", "json", status=None)
            self.wall_s = time.monotonic() - start
            records = list(Path(store).glob("latest/nodes/*.json"))
            assert records, done.stderr
            self.record = json.loads(records[0].read_text())
        self.codes = [finding["code"] for finding in json.loads(done.stdout)["findings"]
                      if finding["severity"] != "note"]
        measured = [gpu for gpu in self.record["gpus"] if gpu.get("results")]
        assert measured, f"no GPU was measured: {self.codes}"
        self.gpu = measured[0]
        self.figures = {name: result["median"] for name, result in self.gpu["results"].items()}


def row(what, figure, reach, push=None, unit="", most=False):
    """One line of the table; with `most` the targets are upper limits."""
    def against(target):
        if target is None:
            return ""
        met = figure <= target if most else figure >= target
        return f"{target:g}{unit} {'met' if met else 'MISSED'}"

    print(f"{what:58}{f'{figure:.3f}{unit}':>12}  {against(reach):16}{against(push)}".rstrip())


def eight_gpus_s(one_gpu_s, steps, link_rate):
    """One GPU's run, plus what seven more add. Contexts are taken to be made one at a time, and
    pairs to be no faster than the host link: 14 rounds of four tests of six 256 MiB copies."""
    seconds = Counter()
    for name, phase, wall_s, *_ in map(str.split, steps.splitlines()):
        seconds[name] += float(wall_s)
        seconds[phase] += float(wall_s)
    turn_s = seconds["host"] + seconds["host.h2d"]  # Two sockets add host.h2d_remote.
    round_s = seconds["peer"] + 4 * 6 * 2**28 / (link_rate * 1e9)
    parts = {"one GPU": one_gpu_s, "7 more contexts": 7 * seconds["open"],
             "7 more host turns": 7 * turn_s, "a second NUMA node": seconds["node"],
             "the peer worker's contexts": 8 * seconds["open"], "14 rounds of pairs": 14 * round_s}
    print("eight GPUs: " + " + ".join(f"{value:.1f} s for {key}" for key, value in parts.items()))
    return sum(parts.values())


def print_peaks(gpu, ours):
    facts = gpu["facts"]
    pin_rate = 2 * facts["memory_clock_max_mhz"] * facts["memory_bus_bits"] / 8000
    targets = PIN_RATE_TARGETS.get(facts["pci_device_id"], [None] * len(PEAKS))
    for name, target in zip(PEAKS, targets):
        row(f"{name} {ours[name]:.0f} GB/s, of the pin rate {pin_rate:.0f}",
            100 * ours[name] / pin_rate, target, 93 if name == "memory.copy" else None, "%")


def print_peers(ours, nvbandwidth, babelstreams):
    for name in BABELSTREAM_TESTS.values():
        theirs = max(rates.get(name, 0) for rates in [nvbandwidth, *babelstreams])
        if theirs:
            row(f"{name} over the better peer's {theirs:.0f}", ours[name] / theirs, 1)
    for what, names, reach in [("host.h2d", ["host.h2d"], 0.99), ("host.d2h", ["host.d2h"], 0.99),
                               ("duplex", ["host.duplex_h2d", "host.duplex_d2h"], 0.95)]:
        if nvbandwidth:
            own, theirs = (sum(rates[name] for name in names) for rates in (ours, nvbandwidth))
            row(f"{what} {own:.1f} GB/s over nvbandwidth's {theirs:.1f}", own / theirs, reach, 1)


def print_ranges(runs):
    for prefix, reach, push in [("memory.", 0.5, 0.2), ("pattern.", 2, 1)]:
        series = {name: [run.figures[name] for run in runs]
                  for name in runs[0].figures if name.startswith(prefix)}
        percent, name = max((100 * (max(s) - min(s)) / median(s), n) for n, s in series.items())
        row(f"widest range in {len(runs)} runs: {name}", percent, reach, push, "%", most=True)


def medians(all_figures):
    return {name: median(figures[name] for figures in all_figures)
            for name in (all_figures[0] if all_figures else ())}


def measure(count, steps, keep):
    runs, checks, nvbandwidths = [], [], []
    # Host links drift, so the two programs take turns.
    for number in range(count):
        runs.append(Run("run"))
        if number % 2 == 0:
            checks.append(Run("check"))
        if number % 3 == 1 and os.environ.get("NVBANDWIDTH"):
            nvbandwidths.append(run_nvbandwidth(os.environ["NVBANDWIDTH"]))
        if number == 0:  # Before a peer has run, the largest process so far is a worker.
            worker_gib = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    babelstreams = [run_babelstream(program)
                    for program in os.environ.get("BABELSTREAM", "").split(":") if program]
    if keep:
        keep.write_text(json.dumps([run.record for run in runs]))

    ours, standard_s = medians([run.figures for run in runs]), median(run.wall_s for run in runs)
    print(f"{runs[0].gpu['model']}, driver {runs[0].record['facts']['driver_version']}")
    eight_s = eight_gpus_s(standard_s, steps, ours["host.h2d"])
    print(f"{'':58}{'figure':>12}  {'reach':16}push toward")
    row("fleetbw run, standard, whole process", standard_s, 10, 5, " s", most=True)
    row("fleetbw check, quick", median(run.wall_s for run in checks), 2, 1, " s", most=True)
    row("standard on eight GPUs, by arithmetic", eight_s, 30, 15, " s", most=True)
    print_peaks(runs[0].gpu, ours)
    print_peers(ours, medians(nvbandwidths), babelstreams)
    row("overlap.efficiency, lowest of all runs",
        min(run.figures["overlap.efficiency"] for run in runs + checks), 90, unit="%")
    print_ranges(runs)
    row("host memory of a worker", worker_gib, 1.5, unit=" GiB", most=True)
    codes = Counter(code for run in runs + checks for code in run.codes)
    print(f"findings in {len(runs + checks)} runs: {dict(codes) or 'none'}")
    for variable in "NVBANDWIDTH", "BABELSTREAM":
        if not os.environ.get(variable):
            print(f"not compared: {variable} is not set")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10, help="of the standard suite, 2 or more")
    parser.add_argument("--keep", type=Path, help="a file for those runs' records")
    options = parser.parse_args()
    if not STEPS.exists():
        print("skipped: built without CUDA")
        return
    os.environ.setdefault("CUDA_VISIBLE_DEVICES", "0")
    steps = subprocess.run([STEPS], capture_output=True, text=True, timeout=300)
    if steps.returncode == SKIPPED:
        print(f"skipped: needs a GPU ({steps.stderr.strip()})")
        return
    assert steps.returncode == 0, steps.stderr
    measure(max(options.runs, 2), steps.stdout, options.keep)


if __name__ == "__main__":
    main()
