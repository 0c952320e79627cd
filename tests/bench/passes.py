"""Whether a burn-in's memory and store grow with its passes.

One simulated run is watched as it goes. A card gives wrong data in every pass, and a port is slow,
so each pass has findings, a retest and sums that rise.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from programs import FLEETBW
from report import show


def passes_done(store: Path) -> int:
    return max((json.loads(path.read_text()).get("burn_in", {}).get("passes_done", 0)
                for path in store.glob("runs/*/run.json")), default=0)


def peak_mib(pid: int) -> float:
    """Of the coordinator alone, without the agents that it starts."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def stored_kib(store: Path) -> float:
    """A file that is being written is hidden until it is renamed."""
    return sum(path.stat().st_size for path in store.rglob("[!.]*") if path.is_file()) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulate", default="4x2", metavar="NODESxGPUS")
    parser.add_argument("--passes", type=int, nargs="+", default=[10, 100, 200, 1000])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(
            [FLEETBW, "run", "--simulate", args.simulate, "--suite=deep", "--duration=30d",
             "--fault=sim2:1=data_corruption", "--fault=sim3:0=port_slow", "--store", folder],
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        try:
            for passes in sorted(args.passes):
                while passes_done(Path(folder)) < passes:
                    if run.poll() is not None:
                        sys.exit(f"fleetbw ended with {run.returncode}")
                    time.sleep(0.1)
                show(f"after {passes} passes: peak memory", peak_mib(run.pid), unit="MiB")
                show(f"after {passes} passes: the store", stored_kib(Path(folder)), unit="KiB")
                show(f"after {passes} passes: open files", len(os.listdir(f"/proc/{run.pid}/fd")),
                     unit="")
        finally:
            run.terminate()


if __name__ == "__main__":
    main()
