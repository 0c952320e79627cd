"""How fast `fleetbw report` reads a fleet, beside Jansson merely parsing the same files."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import namedtuple
from pathlib import Path

import records
from programs import BUILD, FLEETBW

Cost = namedtuple("Cost", "wall_s cpu_s peak_mib")
HOUR = 3600


def cost(*command, stdin=None, repeats=1, status=0):
    """The least of a few runs, since other work on the machine only ever adds."""
    costs = []
    for _ in range(repeats):
        start = time.monotonic()
        with open(stdin or os.devnull) as source:
            child = subprocess.Popen(command, stdin=source, stdout=subprocess.DEVNULL)
            _, fate, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(fate)
        if child.returncode != status:
            sys.exit(f"{command} ended with {child.returncode}")
        costs.append(Cost(time.monotonic() - start, usage.ru_utime + usage.ru_stime,
                          usage.ru_maxrss / 1024))
    return Cost(*map(min, zip(*costs)))


def report(path, **options):
    return cost(FLEETBW, "report", path, "--format", "json", **options)


def show(what, figure, target=None, unit="x"):
    met = "" if target is None else \
        f"  target {target:g} {unit}: {'met' if figure <= target else 'MISSED'}"
    print(f"{what:<58} {figure:8.2f} {unit}{met}", flush=True)


def against_parsing(what, measured, parsing, target=0.6):
    show(f"{what}: time", measured.wall_s, unit="s")
    show(f"{what}: time over parsing", measured.wall_s / parsing.wall_s, target)
    show(f"{what}: CPU time over parsing", measured.cpu_s / parsing.cpu_s)
    show(f"{what}: peak memory", measured.peak_mib, target and 400, "MiB")


def one_run(scratch, nodes, repeats):
    store = scratch / "store"
    run = records.write_run(store, records.many(nodes), at=time.time() - HOUR)
    folder = store / "runs" / run / "nodes"
    files = list(folder.iterdir())
    (scratch / "list").write_text("".join(f"{path}\n" for path in files))
    parsing = cost(BUILD / "tests/bench/parse_only", stdin=scratch / "list", repeats=repeats)
    megabytes = sum(path.stat().st_size for path in files) / 1e6
    show(f"Jansson parses {8 * nodes} GPUs, {megabytes:.0f} MB", parsing.wall_s, unit="s")
    loose = report(folder, repeats=repeats)
    against_parsing("a folder of records", loose, parsing)
    against_parsing("a store, building its index", report(store), parsing)
    against_parsing("a store", report(store, repeats=repeats), parsing)
    records.write_run(store, records.many(nodes), at=time.time() - HOUR / 2)
    against_parsing("a second run, folding it over the first", report(store), parsing, None)
    against_parsing("a store with a past", report(store, repeats=repeats), parsing)
    return loose


def tenfold(scratch, nodes, onefold):
    records.write_records(scratch / "tenfold", records.many(10 * nodes))
    measured = report(scratch / "tenfold")
    show("ten times as many GPUs: time", measured.wall_s / onefold.wall_s, 12)
    show("ten times as many GPUs: CPU time", measured.cpu_s / onefold.cpu_s, 12)
    show("ten times as many GPUs: peak memory", measured.peak_mib / onefold.peak_mib, 12)


def many_runs(scratch, nodes, runs, repeats):
    """Each run measures a sixteenth of the fleet, as nodes come free."""
    store, fleet = scratch / "history", list(records.many(nodes))
    start, costs = time.time() - (runs + 1) * HOUR, []
    for number in range(runs):
        stamp = records.timestamp(start + number * HOUR)
        records.write_run(store, [(host, redated(text, stamp)) for host, text in
                                  fleet[number % 16::16]], at=start + number * HOUR)
        if number + 1 in (16, runs):
            first = report(store)
            costs.append(report(store, repeats=repeats))
    show(f"{runs} runs of {nodes // 16} of {nodes} nodes: building the index", first.wall_s,
         unit="s")
    show(f"{runs} runs over 16: time", costs[1].wall_s / costs[0].wall_s)
    show(f"{runs} runs over 16: peak memory", costs[1].peak_mib / costs[0].peak_mib)


def one_host(scratch, nodes, checks, repeats):
    """What an epilog pays for its host's past, in a large store and in one of its own."""
    def check(store):
        return cost(FLEETBW, "check", "--passive", "--simulate=8", "--fail-safe", "--store", store,
                    repeats=repeats)

    store, fleet = scratch / "shared", list(records.many(nodes, suite="passive"))
    start = time.time() - HOUR - checks
    for number in range(checks):
        records.write_run(store, [fleet[number % nodes]], at=start + number)
    check(store)
    shared, alone = check(store), check(scratch / "own")
    show(f"a hook beside {checks} runs of {nodes} hosts: time added", shared.wall_s - alone.wall_s,
         unit="s")


def passive_check(scratch):
    store, checks = scratch / "checks", 32
    for _ in range(checks):
        cost(FLEETBW, "check", "--passive", "--simulate=8", "--store", store)
    size = sum(path.lstat().st_size for path in store.rglob("*") if path.is_file())
    show("a stored passive check of eight GPUs", size / checks / 1024, 20, "KiB")


def empty_objects(scratch):
    (scratch / "empty.json").write_text('{"gpus":[' + "{}," * ((16 << 20) // 3 - 9) + "{}]}")
    refusal = cost(FLEETBW, "report", scratch / "empty.json", status=65)
    show("refusing 16 MiB of empty objects: time", refusal.wall_s, unit="s")
    show("refusing 16 MiB of empty objects: peak memory", refusal.peak_mib, unit="MiB")


def redated(text, stamp):
    head, key, tail = text.partition('"measured_at":"')
    return head + key + stamp + tail[len(stamp):]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=2048, help="of eight GPUs each")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-tenfold", action="store_true", help="it takes 3 GB of disk")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        passive_check(Path(scratch))
        empty_objects(Path(scratch))
        one_host(Path(scratch), args.nodes, 4 * args.nodes, args.repeats)
        onefold = one_run(Path(scratch), args.nodes, args.repeats)
        if args.runs > 16:
            many_runs(Path(scratch), max(args.nodes // 32, 16), args.runs, args.repeats)
        if not args.no_tenfold:
            tenfold(Path(scratch), args.nodes, onefold)


if __name__ == "__main__":
    main()
