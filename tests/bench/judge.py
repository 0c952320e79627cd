"""What judging alone costs, in CPU time and memory, and how that grows with the fleet."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import records
from programs import BUILD


def judge(record, nodes, every):
    done = subprocess.run([BUILD / "tests/bench/judge_only", record, str(nodes), str(every)],
                          capture_output=True, text=True, check=True)
    seconds, kib, findings = done.stdout.split()
    print(f"{8 * nodes} GPUs, one node in {every} slow: {seconds} s, {int(kib) // 1024} MiB, "
          f"{findings} findings")
    return float(seconds)


def met(what, figure, target):
    outcome = "met" if figure <= target else "missed"
    print(f"{what}: {figure:.2f}, target {target} or less: {outcome}")
    return figure <= target


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=2048, help="eight-GPU nodes")
    nodes = parser.parse_args().nodes
    with tempfile.TemporaryDirectory() as folder:
        records.write_records(folder, [records.node("n")])
        record = Path(folder) / "n.json"
        usual = judge(record, nodes, 100)
        sick = judge(record, nodes, 2)
        tenfold = judge(record, 10 * nodes, 100)
    return not all([met("Seconds", usual, 1), met("Seconds, half the fleet slow", sick, 1),
                    met("Cost of ten times as many", tenfold / usual, 12)])


if __name__ == "__main__":
    sys.exit(main())
