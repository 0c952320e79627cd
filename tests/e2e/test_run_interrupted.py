"""The coordinator is interrupted or killed, its disk fills, or it has company."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from launching import SLOWLY, has_results, install, processes_in_folder, require_agent, stored
from programs import FLEETBW, findings, fleetbw, fleetbw_json, require, wait_for

require_agent()
RUN = ("run", "--store=store", "--simulate=3x1", "--format=json")


@pytest.fixture
def half_done():
    """A run in which sim1 and sim3 have finished, and sim2 has sent a part."""
    program = install(f'[ "$OMPI_COMM_WORLD_RANK" = 1 ] && {SLOWLY}')
    with subprocess.Popen([program, *RUN, "--patience=3"], stdout=subprocess.PIPE,
                          text=True) as run:
        try:
            wait_for(lambda: has_results(stored("sim2")) and
                     all((stored(host) or {}).get("status") == "ok" for host in ("sim1", "sim3")))
            yield run
        finally:
            run.kill()


def test_ctrl_c_reports_what_has_arrived(half_done):
    half_done.send_signal(signal.SIGINT)
    report = json.loads(half_done.communicate(timeout=60)[0])
    assert half_done.returncode == 3
    assert findings(report) == {("sim2", (), "not_measured")}
    assert report["run"]["state"] == "incomplete" and "interrupted" in stored("sim2")["reason"]
    assert has_results(stored("sim2"))
    wait_for(lambda: not processes_in_folder())


def test_a_killed_coordinator_leaves_a_store_that_can_be_judged(half_done):
    half_done.kill()
    half_done.wait()
    wait_for(lambda: not processes_in_folder())

    def report():
        return fleetbw_json("report", next(Path("store/runs").iterdir()), status=3)

    wait_for(lambda: report()["run"]["state"] == "incomplete", interval=0.5)
    assert findings(report()) == {("sim2", (), "not_measured")}


def test_ranks_that_wait_do_not_spin(half_done):
    def cpu_ticks():
        agents = [pid for pid, name in processes_in_folder().items() if name == "fleetbw-agent"]
        assert len(agents) == 3
        return sum(int(field) for pid in agents
                   for field in Path(f"/proc/{pid}/stat").read_text().split()[13:15])

    before = cpu_ticks()
    time.sleep(2)  # The span that is sampled.
    assert cpu_ticks() - before < 0.4 * os.sysconf("SC_CLK_TCK")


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
