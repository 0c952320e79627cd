"""Many real MPI ranks of eight simulated GPUs: the time beyond MPI's own, and rank 0's memory.

Usage: scale.py [RANKS]
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from launching import AGENT, install
from programs import BUILD, FLEETBW

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n"]
TIME_RATIO_TARGET = 1.5


def seconds(*argv):
    start = time.monotonic()
    subprocess.run(list(map(str, argv)), check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - start


def run_arguments(ranks):
    shutil.rmtree("store", ignore_errors=True)
    return ["run", "--store=store", f"--simulate={ranks}x8", "--patience=120"]


def stored_kib(ranks):
    """The size of the records, all of which must have arrived whole."""
    paths = list(Path("store/latest/nodes").iterdir())
    assert [json.loads(path.read_text())["status"] for path in paths] == ["ok"] * ranks
    return sum(path.stat().st_size for path in paths) // 1024


def peak_memory(ranks):
    """Rank 0's private and resident peaks in KiB, and the records' size.

    The resident figure includes the other ranks' shared-memory buffers, since all are on one host.
    """
    pid = Path("pid")
    pid.unlink(missing_ok=True)
    program = install('[ "$OMPI_COMM_WORLD_RANK" = 0 ] && echo $$ >pid')
    peaks = {"RssAnon:": 0, "VmHWM:": 0}
    with subprocess.Popen([program, *run_arguments(ranks)], stdout=subprocess.DEVNULL) as run:
        while run.poll() is None:
            time.sleep(0.01)
            try:
                words = Path(f"/proc/{int(pid.read_text())}/status").read_text().split()
                peaks = {key: max(peak, int(words[words.index(key) + 1]))
                         for key, peak in peaks.items()}
            except (OSError, ValueError):
                continue
    assert run.returncode == 0
    return *peaks.values(), stored_kib(ranks)


def verdict(is_met):
    return "met" if is_met else "missed"


def report_time(ranks):
    bare = seconds(*MPIRUN, ranks, BUILD / "tests/bench/bare_mpi")
    roll_call = seconds(*MPIRUN, ranks, AGENT, "answer", ranks, 120, "{}", f"sim[1-{ranks}]")
    whole = seconds(FLEETBW, *run_arguments(ranks))
    print(f"{ranks} ranks of 8 GPUs delivered {stored_kib(ranks)} KiB of records")
    print(f"bare mpirun {bare:.2f} s; our agents, only joining and leaving, {roll_call:.2f} s")
    print(f"fleetbw run {whole:.2f} s, of which {whole - bare:.2f} s beyond the bare mpirun: "
          f"{whole / bare:.2f} times as long; target {TIME_RATIO_TARGET}: "
          f"{verdict(whole / bare <= TIME_RATIO_TARGET)}")


def report_memory(ranks):
    figures = {count: peak_memory(count) for count in (max(ranks // 4, 2), ranks)}
    for count, (private, resident, records) in figures.items():
        print(f"rank 0 of {count}: {private} KiB private, {resident} KiB resident, "
              f"for {records} KiB of records")
    (few_private, _, few_records), (private, _, records) = figures.values()
    share = (private - few_private) / (records - few_records)
    print(f"rank 0's private memory grew by {share:.0%} of the added records, MPI's own tables "
          f"included; target 25%: {verdict(share <= 0.25)}")


def main(ranks=128):
    if not AGENT.exists():
        print("skipped: this build has no MPI")
        return
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        report_time(ranks)
        report_memory(ranks)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
