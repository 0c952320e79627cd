"""`fleetbw run` on this machine, through real MPI."""

import contextlib
import json
import os
import pty
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path
from urllib.request import urlopen

import pytest

from launching import (AGENT, ENDLESS, has_results, processes_in_folder, require_agent, script,
                       stalling, stored, stored_run, wait_until_midway)
from programs import FLEETBW, SOURCE, findings, fleetbw, fleetbw_json, refusal, wait_for
from serving import running

require_agent()
MPIRUN = shutil.which("mpirun")
RUN = ("run", "--store=store", "--suite=quick")


def test_a_healthy_fleet_is_stored_whole_from_an_empty_environment():
    done = subprocess.run([FLEETBW, *RUN, "--simulate=3x2", "--format=json"], env={}, text=True,
                          capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    report = json.loads(done.stdout)
    assert report["summary"]["ok"] == 6 and report["run"]["state"] == "complete"
    assert len(report.pop("ports")) == 6  # The stored report only counts them, as the served one.
    assert json.loads(Path("store/latest/report.json").read_text()) == report
    assert not any("pending" in judged for judged in report["nodes"])
    assert "sim3" in Path("store/latest/report.html").read_text()
    run = stored_run()
    assert (run["state"], run["hosts_done"], run["simulated"]) == ("complete", 3, True)
    assert all(has_results(stored(host)) for host in ("sim1", "sim2", "sim3"))


def test_suspects_are_measured_twice():
    report = fleetbw_json(*RUN, "--simulate=3x2", "--fault=sim1:0=memory_slow",
                          "--fault=sim2:1=recovered", "--fail-on=never")
    assert findings(report) == {("sim1", (0,), "memory_slow")}
    assert ("sim2", "recovered") in {(f["host"], f["code"]) for f in report["findings"]}

    def second_readings(host, gpu):
        return [r for r in stored(host)["gpus"][gpu]["results"].values() if "first" in r]

    assert second_readings("sim1", 0) and not second_readings("sim3", 0)
    assert any(r["median"] > 1.03 * r["first"] for r in second_readings("sim2", 1))


def test_no_retest_lets_the_first_reading_stand():
    report = fleetbw_json(*RUN, "--simulate=1x4", "--fault=sim1:1=recovered", "--no-retest",
                          "--fail-on=never")
    assert [gpus for _, gpus, _ in findings(report)] == [(1,)]


def test_one_silent_node_among_many_is_found_in_few_launches():
    mpirun = script("mpirun", f'echo >>launches\nexec {MPIRUN} "$@"')
    report = fleetbw_json(*RUN, "--simulate=18x1", "--fault=sim9=node_silent", "--mpirun", mpirun,
                          status=2)
    assert findings(report) == {("sim9", (), "node_silent")}
    assert report["summary"]["ok"] == 17
    assert len(Path("launches").read_text()) <= 6


def test_progress_shows_on_a_terminal_and_is_erased():
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    shown = bytearray()

    def shows(pattern):
        with contextlib.suppress(BlockingIOError):
            shown.extend(os.read(ours, 1 << 16))
        return re.search(pattern, shown)

    with subprocess.Popen([FLEETBW, *RUN, "--simulate=1x2", *stalling("sim1")],
                          stdout=subprocess.DEVNULL, stderr=theirs,
                          env={**os.environ, **ENDLESS, "TERM": "xterm"}) as run:
        try:
            wait_for(lambda: shows(rb"\rMeasuring \[#+ +\] +\d+%  0 of 1 node  peer.write"))
        finally:
            run.send_signal(signal.SIGINT)
        wait_for(lambda: shows(rb"\r\033\[K\Z"))


def test_a_run_can_be_watched_live_and_blames_nobody_meanwhile():
    with subprocess.Popen([FLEETBW, *RUN, "--simulate=2x2", *stalling("sim1", "sim2"),
                           "--listen=127.0.0.1:0"], stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True, env={**os.environ, **ENDLESS}) as run:
        try:
            url = re.search(r"http://\S+", run.stderr.readline()).group()
            wait_until_midway("sim2")

            def live_report():
                with urlopen(f"{url}api/v1/report?run={stored_run()['id']}") as reply:
                    return json.load(reply)

            wait_for(lambda: live_report()["summary"]["gpus"])
            assert live_report()["verdict"] == "unknown"
            assert live_report()["run"]["state"] == "measuring"
        finally:
            run.terminate()


def test_mpi_is_kept_out_of_the_gpu_driver():
    script("bin/fleetbw-worker", f'env >environment\nexec {AGENT.with_name("fleetbw-worker")} "$@"')
    shutil.copy(AGENT, "bin")
    subprocess.run([shutil.copy(FLEETBW, "bin"), *RUN, "--simulate=1x1"], check=True, timeout=120,
                   env={**os.environ, "OMPI_MCA_pml": "ucx"})
    assert set(Path("environment").read_text().split()) >= {
        "OMPI_MCA_pml=ob1", "OMPI_MCA_opal_cuda_support=0",
        "HWLOC_COMPONENTS=-opencl,-gl,-cuda,-nvml"}


def test_the_command_line_for_16384_hosts_of_any_name_can_be_run():
    """The stand-in for mpirun reaches no host."""
    mpirun = script("mpirun", 'echo "$#" >>words; echo no >&2; exit 1')
    hosts = ",".join(f"r{rack}x[0-127]-of-a-rather-long-name" for rack in range(128))
    assert "mpirun cannot" in refusal(*RUN, "--simulate=8", "--hosts", hosts, "--mpirun", mpirun,
                                      status=69)
    assert len(stored_run()["hosts"]) == 16384 and int(Path("words").read_text().split()[0]) < 100


@pytest.mark.parametrize("options, words", [
    (["--simulate=4x"], "NODESxGPUS"),
    (["--simulate=0x8"], "NODESxGPUS"),
    (["--simulate=9999x8"], "at most"),
    (["--fault=sim1=crash"], "needs --simulate"),
    (["--simulate=2x2", "--fault=sim3=crash"], "not a host of this run"),
    (["--simulate=2x2", "--fault=sim1:2=crash"], "no GPU 2"),
    (["--simulate=2x2", "--fault=sim1=gremlins"], "gremlins"),
    (["--simulate=2x2", "--hosts=n1"], "its own hosts"),
    (["--hosts=../n1"], "--hosts"),
    (["--hosts=n1;id"], "--hosts"),
    (["--hosts=,"], "--hosts"),
    (["--tests=nothing.*"], "matches no test"),
    (["--gpus=0,1"], "UUID"),
    (["--timeout=0"], "--timeout"),
    (["--launcher=ssh"], "--launcher"),
])
def test_bad_usage(options, words):
    assert words in refusal(*RUN, *options, status=64)
    assert not Path("store").exists()


def test_what_is_missing_is_said_in_one_line():
    run = (*RUN, "--simulate=2x1")
    assert "Slurm job" in refusal(*run, "--launcher=srun", status=69)
    assert "cannot run /no/mpirun" in refusal(*run, "--mpirun=/no/mpirun", status=69)
    assert "absent.json" in refusal(*run, "--policy=absent.json", status=65)
    assert "no-such-run" in refusal(*run, "--run-id=no-such-run", status=65)
    Path("file").touch()
    assert "file" in refusal(*run, "--store=file/store", status=73)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refusal(*run, f"--listen=127.0.0.1:{taken.getsockname()[1]}", status=69)


def test_a_broken_mpirun_blames_no_node():
    mpirun = script("mpirun", "echo 'no slots today' >&2; exit 1")
    assert "no slots today" in refusal(*RUN, "--simulate=3x1", "--mpirun", mpirun, status=69)
    assert stored_run()["state"] == "incomplete"
    assert fleetbw("report", "store", status=None).returncode in (3, 65)


def test_the_manual_names_only_options_that_exist():
    manual = (SOURCE / "docs/running.md").read_text()
    helps = fleetbw("run", "--help").stdout + fleetbw("check", "--help").stdout
    slurms = {"--mpi", "--no-kill", "--no-requeue", "--exclusive", "--mem"}
    option = re.compile(r"--[a-z][a-z-]+")
    assert set(option.findall(manual)) - set(option.findall(helps)) == slurms


def test_mpi_that_cannot_cross_between_hosts_is_not_worked_around_host_by_host():
    """The stand-in aborts the first launch and answers a roll call. In the 16 pairs that follow,
    its agents start and then hang."""
    mpirun = script("mpirun", """for hosts; do :; done
        say() { for n in $(echo "$hosts" | tr -c 0-9 ' '); do
            echo '{"event": "'$1'", "host": "sim'$n'"}'; done; }
        case "$*" in *"measure 32"*) exit 1;; *answer*) say joined; exit;; esac
        say started; exec sleep 600""")
    done = fleetbw(*RUN, "--simulate=32x1", "--patience=3", "--mpirun", mpirun, status=None)
    assert done.returncode in (3, 69) and "MPI carries nothing" in stored_run()["reason"]
    assert len(list(Path("store").glob("runs/*/nodes/*"))) < 32
    wait_for(lambda: not processes_in_folder())


def test_whoever_waits_for_a_live_run_gets_its_verdict_and_its_last_report():
    with running("--simulate", "3x2", "--suite", "quick", "--store", "store",
                 "--fault", "sim2:1=data_corruption") as server:
        live = {"state": "running"}
        while live["state"] == "running":
            live = server.json("/api/v1/status?wait=true")["live_run"]
        run = os.listdir("store/runs")[0]
        assert live == {"state": "ended", "run": run, "verdict": "critical",
                        "report": str(Path(f"store/runs/{run}/report.html").resolve())}
        assert server.json("/api/v1/report")["verdict"] == "critical"
        assert server.json("/api/v1/runs")[0]["state"] == "complete"
        assert "CRITICAL" in server.output()
        assert server.process.wait(timeout=60) == 2


@pytest.mark.parametrize("fault", ["pcie_width", "pcie_gen"])
def test_of_two_nodes_a_slow_gpu_link_blames_no_port_of_the_other(fault):
    report = fleetbw_json("run", "--simulate=2x2", f"--fault=sim2:1={fault}", status=2)
    assert findings(report) == {("sim2", (1,), fault)}
