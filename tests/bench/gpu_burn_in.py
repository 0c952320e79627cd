"""The memory test and the sustained load on a real GPU, beside a bare cuBLAS loop.

GPU_BURN and CUDA_MEMTEST name those programs, built separately.
"""

import argparse
import json
import re
import subprocess
import time
from pathlib import Path
from statistics import mean

from card import JOB, Run, output_of, peer, print_findings, row, steps_or_skip

# cuda_memtest's own addresses, and its moving inversions of ones and zeros and of random words.
LIKE_MEMTESTS = "--disable_all --enable_test 1 --enable_test 2 --enable_test 4 --num_passes 1"


def loaded_watts(uuid, *command, **options):
    """The command's output, and the GPU's mean draw from 1.5 s into its load to near the end."""
    with subprocess.Popen(["nvidia-smi", "-i", uuid, "--query-gpu=power.draw", "-lms", "100",
                           "--format=csv,noheader,nounits"], stdout=subprocess.PIPE) as sampler:
        try:
            output = output_of(*command, **options)
        finally:
            sampler.terminate()
        watts = [float(line) for line in sampler.stdout]
    # A reading is the mean of a second, so it passes the halfway mark half a second late.
    loaded = [draw for draw in watts if draw > (min(watts) + max(watts)) / 2]
    return output, mean(loaded[10:-7])


def print_memtest(run, ours_s, peer_mib):
    is_h100 = run.gpu["facts"]["pci_device_id"] == "2330"
    row("memtest.coverage", run.figures["memtest.coverage"], "%", least=97)
    row("its twelve passes, with taking the memory", ours_s, " s", most=1.5 if is_h100 else None)
    if program := peer("CUDA_MEMTEST"):
        start = time.monotonic()
        output = output_of(program, *LIKE_MEMTESTS.split(),
                           *(["--max_num_blocks", peer_mib] if peer_mib else []))
        mib = re.search(r"Allocated (\d+) MB", output)[1]
        row(f"cuda_memtest's like patterns over {mib} MiB", time.monotonic() - start, " s")


def print_load(run, peer_s):
    uuid, limit_w = run.gpu["uuid"], run.gpu["facts"]["power_limit_w"]
    if "sustained.bf16" not in run.figures:
        print(f"no BF16 products: {run.gpu['facts'].get('tensor_limit', 'the card has none')}")
        return
    watts, rate = run.figures["sustained.power"], run.figures["sustained.bf16"]
    row(f"sustained.power, of {limit_w:g} W", watts, " W", least=680 if limit_w == 700 else None)
    output, bare_watts = loaded_watts(uuid, JOB, "multiply", peer_s)
    bare = float(output.split()[-1])
    row(f"sustained.bf16 {rate / 1000:.0f} TFLOP/s over a bare loop's {bare / 1000:.0f} "
        f"at {bare_watts:.0f} W", rate / bare, least=0.95)
    if program := peer("GPU_BURN"):
        program = Path(program).resolve()
        _, theirs = loaded_watts(uuid, program, "-tc", "-m", "10%", "-stts", 1, peer_s,
                                 cwd=program.parent)
        row(f"sustained.power over gpu_burn -tc's {theirs:.0f} W", watts / theirs, least=0.99)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--load-time", default="5m", help="of the deep suite")
    parser.add_argument("--peer-seconds", type=int, default=20, help="of each other load")
    parser.add_argument("--peer-mib", type=int, help="that cuda_memtest takes, in place of all")
    parser.add_argument("--keep", type=Path, help="a file for the deep run's record")
    options = parser.parse_args()
    memtest_s = steps_or_skip("memtest.*")["memtest.coverage"]
    run = Run("run", "--suite", "deep", "--load-time", options.load_time)
    if options.keep:
        options.keep.write_text(json.dumps(run.record))
    run.print_card()
    print_load(run, options.peer_seconds)
    row("sustained.bandwidth", run.figures["sustained.bandwidth"], " GB/s")
    for name in "sm_clock", "temperature", "memory_temperature":
        if result := run.gpu["results"].get(f"sustained.{name}"):
            print(f"sustained.{name} from {result['min']:g} to {result['max']:g}")
    print_memtest(run, memtest_s, options.peer_mib)
    print_findings(f"findings in a deep run of {run.wall_s:.0f} s", run.findings)


if __name__ == "__main__":
    main()
