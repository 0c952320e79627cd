"""The standard suite on a described HGX server, where each step takes as long as on a real H100.

Kernels and copies last as the rates in tests/fixtures/h100.json say, and the host's calls as
tests/fixtures/h100-calls.json says. The run on one GPU is there to be held against a real one.
"""

import os
import tempfile
import time
from statistics import median

import nodes
import servers
from card import print_findings, row
from described import WORKER


def run_paced(gpus, count=3):
    """The median seconds of the whole process, and the findings above a note."""
    times_s, found = [], []
    for _ in range(count):
        machine = servers.hgx_h100(gpus=gpus)
        machine.is_paced = True
        process = machine.start("run", "--store", nodes.new_store(), "--format", "json")
        start = time.monotonic()
        report = nodes.finish(process)
        times_s.append(time.monotonic() - start)
        found += [finding for finding in report["findings"] if finding["severity"] != "note"]
    return median(times_s), found


def main():
    if not WORKER.exists():
        print("skipped: built without CUDA")
        return
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        row("standard on one described H100", run_paced(1)[0], " s")
        eight_s, found = run_paced(8)
        row("standard on eight", eight_s, " s", most=12)
        print_findings("findings there", found)


if __name__ == "__main__":
    main()
