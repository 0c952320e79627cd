"""What `fleetbw run` spends on decoding, storing and judging, beside Jansson's bare parse.

The launcher is a script that prints ready messages, so no time goes to agents.
"""

import argparse
import json
import os
import shutil
import tempfile
from pathlib import Path

import records
from programs import BUILD, FLEETBW
from report import cost, show


def prepare(scratch, nodes):
    fleet = list(records.many(nodes, prefix="sim"))
    records.write_records(scratch / "records", fleet)
    (scratch / "list").write_text("".join(f"{scratch}/records/{host}.json\n" for host, _ in fleet))
    with open(scratch / "messages", "w") as messages:
        for host, _ in fleet:
            print(json.dumps({"event": "started", "host": host}), file=messages)
        print(json.dumps({"event": "joined", "host": "sim1"}), file=messages)
        for host, text in fleet:
            print(f'{{"event":"record","host":"{host}","record":{text}}}', file=messages)
    (scratch / "mpirun").write_text(f"#!/bin/sh\nexec cat '{scratch}/messages'\n")
    (scratch / "mpirun").chmod(0o755)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1024, help="of eight GPUs each")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        prepare(scratch, args.nodes)
        parsing = cost(BUILD / "tests/bench/parse_only", stdin=scratch / "list",
                       repeats=args.repeats)
        show(f"Jansson parses {args.nodes} records, on one thread", parsing.wall_s, unit="s")
        # The records are the same in each. A quick run has no pass over the network.
        for what, suite, target in (("taking in a run", "quick", 2),
                                    ("with a network pass, which stores each again", "standard",
                                     None)):
            costs = []
            for _ in range(args.repeats):
                shutil.rmtree(scratch / "store", ignore_errors=True)
                costs.append(cost(FLEETBW, "run", f"--simulate={args.nodes}x8", "--suite", suite,
                                  "--mpirun", scratch / "mpirun", "--store", scratch / "store"))
            wall_s, cpu_s, peak_mib = map(min, zip(*costs))
            show(f"{what}: time on {len(os.sched_getaffinity(0))} cores", wall_s / parsing.wall_s,
                 target)
            show(f"{what}: CPU time", cpu_s / parsing.cpu_s)
            show(f"{what}: peak memory", peak_mib, unit="MiB")


if __name__ == "__main__":
    main()
