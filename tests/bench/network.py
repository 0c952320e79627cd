"""The MPI rounds on shaped rails: against iperf3, their number and their time, and false alarms.

Usage: network.py [--runs N]. With OSU_BW naming that program of OSU 7, built separately, a stream
over shared memory is also set against it, as the fastest link that one machine has.
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from statistics import median

from cluster import can_start
from launching import script
from programs import BUILD, FLEETBW
from rails import RailCluster, culprits, ports

NETWORK = BUILD / "fleetbw-network"
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "2"]

# Stands in for the network's program, and notes when each of its lines came.
TIMED = f"""{NETWORK} "$@" | while read -r line; do
    echo "$line"; echo "$(date +%s.%N) $line" >>"lines-$SLURM_STEP_ID-$SLURMD_NODENAME"; done"""


def verdict(is_met):
    return "met" if is_met else "MISSED"


def iperf3(cluster, sender, receiver):
    server = cluster.command("iperf3", "--server", "--one-off", "--forceflush", host=receiver)
    with subprocess.Popen(server, stdout=subprocess.PIPE) as listening:
        listening.stdout.readline()
        done = cluster.run("iperf3", "--client", cluster.address(receiver, 0), "--time=4",
                           "--omit=1", "--length=16K", "--json", host=sender)
        listening.communicate()
    return json.loads(done.stdout)["end"]["sum_received"]["bits_per_second"] / 8e9


def report_against_iperf3(mbit):
    with RailCluster(2, mbit=mbit) as cluster:
        ours, theirs = [], []
        for _ in range(3):
            cluster.measure("--ports=net0")
            ours.append(ports()["n1", "net0"]["results"]["net.send"]["median"])
            theirs.append(iperf3(cluster, "n1", "n2"))
    ratio = median(ours) / median(theirs)
    print(f"{mbit} Mbit/s: net.send {8000 * median(ours):.1f}, iperf3 {8000 * median(theirs):.1f} "
          f"Mbit/s, ratio {ratio:.3f}; target 0.97: {verdict(ratio >= 0.97)}")


def report_against_osu(program):
    """Ranks that believe in RDMA spin as osu_bw does, and MPI finds shared memory for them."""
    members = [json.dumps({"host": f"n{rank}", "port": "none:1", "rdma": True,
                           "seats": [[0, 1 - rank]] * 3}) for rank in range(2)]
    lines = subprocess.check_output([*MPIRUN, NETWORK, "30", "host", "0", *members], text=True)
    ours = median(message["record"]["ports"][0]["transfers"][0]["send"]
                  for message in map(json.loads, lines.splitlines())
                  if message["event"] == "partial")
    for buffers in "multiple", "single":  # We have one a message, so that each can be checked.
        command = [*MPIRUN, program, "-b", buffers, "-m", f"{4 << 20}:{4 << 20}", "-W", "32"]
        theirs = float(subprocess.check_output(command, text=True).split()[-1]) / 1000
        print(f"shared memory: net.send {ours:.2f} GB/s, osu_bw -b {buffers} at 32 x 4 MiB "
              f"{theirs:.2f}, ratio {ours / theirs:.2f}")


def seconds_in_rounds():
    """For each launch, from the first rank's leaving MPI_Init to the last one's end; summed."""
    times = {}
    for name in [name for name in os.listdir() if name.startswith("lines-")]:
        with open(name) as lines:
            times.setdefault(name.split("-")[1], []).extend(
                float(line.split()[0]) for line in lines if '"started"' not in line)
        os.remove(name)
    return sum(max(launch) - min(launch) for launch in times.values())


def report_rounds(nodes, mbit):
    program = shutil.copy(FLEETBW, script("bin/fleetbw-network", TIMED).parent)
    script("bin/fleetbw-agent", f'exec {BUILD}/fleetbw-agent "$@"')
    shutil.rmtree("store", ignore_errors=True)  # Its hosts had another network.
    with RailCluster(nodes, leaf=min(4, nodes // 2), mbit=mbit) as cluster:
        began = time.monotonic()
        report = cluster.measure("--ports=net0", program=program)
        whole_s = time.monotonic() - began
    rounds = max(transfer["round"] for port in ports().values() for transfer in port["transfers"])
    rounds_s = seconds_in_rounds()
    print(f"{nodes} nodes at {mbit} Mbit/s: {rounds} rounds, target 6: {verdict(rounds <= 6)}; "
          f"{rounds_s:.1f} s beyond their launch, target 10: {verdict(rounds_s <= 10)}; "
          f"the whole job {whole_s:.1f} s; {culprits(report) or 'no finding'}")


def report_false_alarms(runs):
    with RailCluster(6, rails=2, leaf=2) as cluster:
        for what, glob in ("shaped rails", "net*"), ("the unshaped interface", "eth0"):
            shutil.rmtree("store", ignore_errors=True)
            found = Counter(culprit for _ in range(runs)
                            for culprit in culprits(cluster.measure(f"--ports={glob}")))
            print(f"{runs} healthy runs of 6 nodes into one store, on {what}: "
                  f"{dict(found) or 'no finding'}; target none: {verdict(not found)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20, help="healthy runs of each kind")
    runs = parser.parse_args().runs
    if not NETWORK.exists() or not can_start() or not shutil.which("iperf3"):
        print("skipped: it needs a build with MPI, root, Slurm's daemons and iperf3")
        return
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for mbit in 20, 200, 1000:
            report_against_iperf3(mbit)
        if os.environ.get("OSU_BW"):
            report_against_osu(os.environ["OSU_BW"])
        for nodes, mbit in (4, 5), (4, 200), (16, 5), (16, 40):
            report_rounds(nodes, mbit)
        if runs:
            report_false_alarms(runs)


if __name__ == "__main__":
    main()
