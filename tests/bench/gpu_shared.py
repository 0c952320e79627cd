"""Standard runs on a real GPU that another process joins. None of them may blame the card."""

import subprocess
import threading

from card import JOB, Run, print_findings, row, steps_or_skip

# Most lie around the maps, whose single SMs and regions are the easiest to disturb.
MOMENTS_S = [0.1, 0.4, 0.7, 0.85, 1.0, 1.15, 1.3, 1.6, 2.0, 2.5]


def run_joined(moment_s):
    """The run, and whether the other process got to work before it ended."""
    jobs = []
    timer = threading.Timer(moment_s, lambda: jobs.append(subprocess.Popen(
        [JOB, "copy", "60"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)))
    timer.start()
    try:
        run = Run("run")
    finally:
        timer.join()
        jobs[0].kill()
    return run, "begun" in jobs[0].communicate()[0]


def main():
    steps_or_skip("memory.read")
    joined, blame = 0, []
    for moment_s in MOMENTS_S:
        run, has_joined = run_joined(moment_s)
        joined += has_joined
        blame += [finding for finding in run.findings if finding["code"] != "gpu_busy"]
        print(f"a job started at {moment_s:.2f} s {'ran' if has_joined else 'found no memory'}; "
              f"{len(run.figures)} figures in {run.wall_s:.1f} s; "
              f"{', '.join(finding['code'] for finding in run.findings) or 'no finding'}")
    row(f"runs of {len(MOMENTS_S)} that the job did join", joined)
    print_findings("findings that blame the card", blame)


if __name__ == "__main__":
    main()
