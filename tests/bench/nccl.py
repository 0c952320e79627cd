"""NCCL's tests on a real GPU, side by side with nccl-tests at the same ranks and size.

NCCL_TESTS names the folder of all_reduce_perf, built separately with MPI=1. Several
ranks share the first GPU, as hosts of their own that talk over loopback. With two GPUs or more,
nccl.node is measured too.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from launching import script
from programs import BUILD, fleetbw, fleetbw_json
from rails import limits, records

MIB, TURNS = 64, 3
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
# NCCL takes two ranks on one card only if it believes them to be on different hosts.
AS_OWN_HOST = 'export NCCL_HOSTID=rank$OMPI_COMM_WORLD_RANK; exec "$@"'
ON_ONE_CARD = {"CUDA_VISIBLE_DEVICES": "0", "NCCL_SOCKET_IFNAME": "lo", "NCCL_TESTS_DEVICE": "0"}
# Starts every host's rank here. The program follows the options that name the hosts.
LOCAL_MPIRUN = """
while [ "$1" != --hostfile ]; do [ "$1" != -n ] || ranks=$2; shift; done; shift 2
exec {mpirun} -n "$ranks" {as_own_host} "$@"
"""


def run_fleetbw(*options, env=None):
    done = fleetbw("run", "--store=store", "--no-retest", "--format=json", *options, status=None,
                   env={"FLEETBW_NCCL_MIB": str(MIB), **(env or {})})
    report = json.loads(done.stdout)
    assert report["verdict"] == "ok" and not limits(), (report["findings"], limits(), done.stderr)
    return next(iter(records().values()))


def run_on_one_card(ranks, tests):
    mpirun = script("mpirun", LOCAL_MPIRUN.format(mpirun=" ".join(MPIRUN),
                                                  as_own_host=script("own-host", AS_OWN_HOST)))
    return run_fleetbw(f"--hosts=rank[1-{ranks}]", f"--mpirun={mpirun}", "--ports=lo",
                       f"--tests={tests}", env=ON_ONE_CARD)


def bus_rate(record, ranks):
    collective, = (each for each in record["collectives"] if each["ranks"] == ranks)
    assert collective["mismatches"] == 0
    return collective["bus_rate"]


def run_nccl_tests(program, ranks, on_one_card=True):
    """The bus bandwidth out of place."""
    command = [*MPIRUN, "-n", str(ranks), *[script("own-host", AS_OWN_HOST)] * on_one_card,
               Path(os.environ["NCCL_TESTS"], program), "-b", f"{MIB}M", "-e", f"{MIB}M",
               "-n", "10", "-w", "2", "-c", "0"]
    output = subprocess.check_output(command, text=True, timeout=120,
                                     env={**os.environ, **(ON_ONE_CARD if on_one_card else {})})
    row, = (line.split() for line in output.splitlines() if line.split()[:1] == [str(MIB << 20)])
    return float(row[7])


def compare(what, ours, theirs):
    turns = [(ours(), theirs()) for _ in range(TURNS)]
    own, peer = map(median, zip(*turns))
    print(f"{what} at {MIB} MiB: {own:.2f} GB/s, nccl-tests {peer:.2f}, ratio {own / peer:.3f}; "
          f"target 0.97: {'met' if own >= 0.97 * peer else 'MISSED'}  "
          f"({', '.join(f'{a:.2f}/{b:.2f}' for a, b in turns)})", flush=True)


def main():
    if not os.environ.get("NCCL_TESTS") or not (BUILD / "fleetbw-nccl").exists():
        print("skipped: it needs a GPU, a build with nccl.h, and NCCL_TESTS")
        return
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        port, = run_on_one_card(2, "net.gpu_*")["ports"]
        print("from GPU memory:", port["transfers"], flush=True)
        for ranks in 2, 4:
            compare(f"nccl.fleet, {ranks} ranks on one card",
                    lambda: bus_rate(run_on_one_card(ranks, "nccl.fleet"), ranks),
                    lambda: run_nccl_tests("all_reduce_perf", ranks))
        gpus = fleetbw_json("check", "--passive", status=None)["summary"]["gpus"]
        if gpus > 1:
            compare(f"nccl.node, {gpus} GPUs",
                    lambda: bus_rate(run_fleetbw("--tests=nccl.node"), gpus),
                    lambda: run_nccl_tests("all_reduce_perf", gpus, on_one_card=False))


if __name__ == "__main__":
    main()
