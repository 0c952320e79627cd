"""Whether blame finds every slow port and leaf of a large simulated fabric, and how quickly."""

import argparse
import subprocess
import sys

from programs import BUILD


def blame(nodes, seed):
    done = subprocess.run([BUILD / "tests/bench/blame_only", str(nodes), str(seed)],
                          stdout=subprocess.PIPE, text=True, check=True)
    seconds, culprits, missed, others = done.stdout.split()
    print(f"{nodes} simulated nodes of 8 ports, seed {seed}: {seconds} s; of {culprits} slow ports "
          f"and uplinks {missed} missed, and {others} others named")
    return float(seconds) < 1 and missed == others == "0"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=2048)
    parser.add_argument("--runs", type=int, default=5, help="each with other faults and noise")
    args = parser.parse_args()
    runs = [blame(args.nodes, seed) for seed in range(args.runs)]
    print("Every culprit and no other, in under 1 s:", "met" if all(runs) else "missed")
    return not all(runs)


if __name__ == "__main__":
    sys.exit(main())
