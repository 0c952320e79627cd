"""The coordinator is interrupted or killed, its disk fills, or it has company."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

from launching import (BRIEF_PATIENCE, ENDLESS, has_results, processes_in_folder, require_agent,
                       stalling, stored, wait_until_midway)
from programs import FLEETBW, findings, fleetbw, fleetbw_json, require, wait_for

require_agent()
RUN = ("run", "--store=store", "--simulate=3x1", "--format=json")


@contextlib.contextmanager
def half_done(*options):
    """A run in which sim1 and sim3 have finished, and sim2 has sent a part."""
    with subprocess.Popen([FLEETBW, *RUN, "--simulate=3x2", *stalling("sim2"), *options],
                          stdout=subprocess.PIPE, text=True, env={**os.environ, **ENDLESS}) as run:
        try:
            wait_until_midway("sim2", "sim1", "sim3")
            yield run
        finally:
            run.kill()


def test_ctrl_c_reports_what_has_arrived():
    with half_done() as run:
        run.send_signal(signal.SIGINT)
        report = json.loads(run.communicate(timeout=60)[0])
    assert run.returncode == 3
    assert findings(report) == {("sim2", (), "not_measured")}
    assert report["run"]["state"] == "incomplete" and "interrupted" in stored("sim2")["reason"]
    assert has_results(stored("sim2"))
    wait_for(lambda: not processes_in_folder())


def test_a_killed_coordinator_leaves_a_store_that_can_be_judged():
    with half_done(BRIEF_PATIENCE) as run:
        run.kill()
    wait_for(lambda: not processes_in_folder())

    def report():
        return fleetbw_json("report", next(Path("store/runs").iterdir()), status=3)

    wait_for(lambda: report()["run"]["state"] == "incomplete", interval=0.5)
    assert findings(report()) == {("sim2", (), "not_measured")}


def test_two_runs_share_a_store():
    runs = [subprocess.Popen([FLEETBW, *RUN, "--suite=quick"], stdout=subprocess.DEVNULL)
            for _ in range(2)]
    assert [run.wait(120) for run in runs] == [0, 0]
    assert len(list(Path("store").glob("runs/*/nodes/*.json"))) == 6
    assert fleetbw_json("report", "store")["summary"]["ok"] == 3


def test_a_full_disk_harms_no_older_run():
    in_namespace = ["unshare", "--mount", "--map-root-user", "sh", "-c"]
    require(shutil.which("unshare") and subprocess.run([*in_namespace, "true"]).returncode == 0,
            "mount namespaces")
    fleetbw(*RUN, "--suite=quick")
    old = {path: path.read_bytes() for path in Path("store").glob("runs/*/**/*.json")}
    latest = os.readlink("store/latest")
    # There is room for run.json and little else.
    done = subprocess.run([*in_namespace, f"""
        mkdir small && mount -t tmpfs tmpfs small && cp -a store small &&
        mount -o remount,size=$(($(du -sk small | cut -f1) + 12))k small || exit
        "$0" {' '.join(RUN)} --store=small/store
        status=$?; rm -r store; cp -a small/store .; exit $status""", FLEETBW],
                          capture_output=True, text=True, timeout=120)
    assert done.returncode == 73, done.stderr
    assert done.stderr.count("\n") == 1 and "No space left" in done.stderr
    assert all(path.read_bytes() == content for path, content in old.items())
    assert os.readlink("store/latest") == latest
    assert all(json.loads(path.read_text()) for path in Path("store").glob("runs/*/**/*.json"))
    assert fleetbw_json("report", "store")["summary"]["ok"] == 3
    wait_for(lambda: not processes_in_folder())
