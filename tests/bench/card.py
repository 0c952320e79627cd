"""What the benchmarks on a real GPU share."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from programs import BUILD, FLEETBW

STEPS, JOB = BUILD / "tests/bench/gpu_steps", BUILD / "tests/bench/gpu_job"
SKIPPED = 77


def output_of(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True,
                          timeout=300, **options).stdout


def steps_or_skip(*globs):
    """Each step's seconds in gpu_steps on the first GPU. Without one, the benchmark ends here."""
    os.environ.setdefault("CUDA_VISIBLE_DEVICES", "0")
    done = STEPS.exists() and subprocess.run([STEPS, *globs], capture_output=True, text=True,
                                             timeout=300)
    if not done or done.returncode == SKIPPED:
        print(f"skipped: needs a GPU ({done.stderr.strip() if done else 'built without CUDA'})")
        sys.exit()
    assert done.returncode == 0, done.stderr
    seconds = Counter()
    for name, _, wall_s, *_ in map(str.split, done.stdout.splitlines()):
        seconds[name] += float(wall_s)
    return seconds


def peer(variable):
    """The program that the user names in this variable, if any."""
    if not os.environ.get(variable):
        print(f"not compared: {variable} is not set")
    return os.environ.get(variable)


class Run:
    """One fresh process of `fleetbw run` or `fleetbw check`, with an empty store."""

    def __init__(self, *arguments, program=FLEETBW):
        with tempfile.TemporaryDirectory() as store:
            start = time.monotonic()
            done = subprocess.run([program, *arguments, "--store", store, "--format", "json"],
                                  capture_output=True, text=True, stdin=subprocess.DEVNULL)
            self.wall_s = time.monotonic() - start
            records = list(Path(store).glob("latest/nodes/*.json"))
            assert records, done.stderr
            self.record = json.loads(records[0].read_text())
        self.findings = [finding for finding in json.loads(done.stdout)["findings"]
                         if finding["severity"] != "note"]
        self.gpu = max(self.record["gpus"], key=lambda gpu: len(gpu.get("results", ())))
        self.figures = {name: result.get("median")
                        for name, result in self.gpu.get("results", {}).items()}

    def print_card(self):
        assert self.figures, f"no GPU was measured: {self.findings}"
        print(f"{self.gpu['model']}, driver {self.record['facts']['driver_version']}")


def row(what, figure, unit="", least=None, most=None):
    """One line of the table, with its target if it has one."""
    target = ""
    if least is not None:
        target = f"{least:g}{unit} or more: {'met' if figure >= least else 'MISSED'}"
    if most is not None:
        target = f"{most:g}{unit} or less: {'met' if figure <= most else 'MISSED'}"
    number = f"{figure:.4g}{unit}"
    print(f"{what:62}{number:>14}  {target}".rstrip(), flush=True)


def print_findings(what, findings):
    row(what, len(findings), most=0)
    for finding in findings:
        print(f"    {finding['code']}: {finding['summary']}")
