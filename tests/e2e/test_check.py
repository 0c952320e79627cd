"""`fleetbw check`."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from launching import AGENT, ENDLESS, install, processes_in_folder, require_agent, send, stored
from programs import FLEETBW, findings, fleetbw, fleetbw_json, refusal, wait_for

require_agent()
CHECK = ("check", "--simulate=2")


def run(program, *options, **settings):
    return subprocess.run([program, *CHECK, *options], capture_output=True, text=True, timeout=120,
                          **settings)


def test_one_line_and_nothing_stored_without_a_home_or_mpirun():
    done = run(FLEETBW, env={"FLEETBW_STORE": "store", "FLEETBW_MPIRUN": "/absent"})
    assert (done.returncode, done.stderr, done.stdout.count("\n")) == (0, "", 1)
    assert "simulated" in done.stdout.lower()
    assert os.listdir() == []


@pytest.mark.parametrize("options, status, words", [
    (["--fault=localhost:1=pcie_width"], 2, "pcie_width"),
    (["--fault=localhost:1=ecc_off"], 1, "ecc_off"),
    (["--fault=localhost:1=ecc_off", "--fail-on=critical"], 0, "ecc_off"),
    (["--fault=localhost:0=gpu_busy"], 3, "gpu_busy"),
    (["--fault=localhost=node_silent"], 2, "node_silent"),
    (["--gpus-expected=3"], 2, "gpu_missing"),
    (["--passive", "--fault=localhost:0=ecc_errors"], 2, "ecc_errors"),
])
def test_the_line_names_the_finding(options, status, words):
    done = fleetbw(*CHECK, *options, status=status)
    assert words in done.stdout and done.stdout.count("\n") == 1 and done.stderr == ""


def test_passive_loads_no_gpu_and_the_host_has_slurms_name():
    fleetbw(*CHECK, "--passive", "--store=store", env={"SLURMD_NODENAME": "gpu07"})
    record = stored("gpu07")
    assert record["suite"] == "passive" and len(record["gpus"]) == 2
    assert not any(gpu.get("results") for gpu in record["gpus"])


def test_chosen_gpus_and_tests():
    uuid = fleetbw_json("check", "--simulate=1x2")["nodes"][0]["gpus"][1]["uuid"]
    fleetbw("check", "--simulate=1x2", "--gpus", uuid, "--tests=memory.read", "--gpus-expected=2",
            "--store=store")
    assert [(gpu["uuid"], list(gpu["results"])) for gpu in stored("sim1")["gpus"]] == \
        [(uuid, ["memory.read"])]


def test_a_suspect_is_measured_twice():
    report = fleetbw_json("check", "--simulate=4", "--fault=localhost:2=recovered")
    assert not findings(report) and "recovered" in {f["code"] for f in report["findings"]}


def test_an_agent_that_hangs_is_ended():
    done = run(install("exec sleep 600"), "--patience=1")
    assert done.returncode == 2 and "node_silent" in done.stdout
    wait_for(lambda: not processes_in_folder())


def start_check(*options, **env):
    """A check that is held midway by a hanging GPU, and the processes that it consists of."""
    check = subprocess.Popen([FLEETBW, *CHECK, "--fault=localhost:0=hang", *options], text=True,
                             stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                             env={**os.environ, **env})
    wait_for(lambda: list(processes_in_folder().values()).count("fleetbw-worker") >= 2)
    return check, processes_in_folder()


def test_a_pause_longer_than_the_patience_is_not_silence():
    check, processes = start_check("--patience=2", FLEETBW_STEP_TIMEOUT_S="3")
    send(signal.SIGSTOP, processes)
    time.sleep(3)
    send(signal.SIGCONT, [check.pid])
    time.sleep(0.3)
    send(signal.SIGCONT, processes)
    said = check.communicate(timeout=60)[0]
    assert "gpu_failed" in said and "node_silent" not in said


@pytest.mark.parametrize("first", ["fleetbw", "fleetbw-agent"])
def test_sigterm_blames_nobody_whichever_process_gets_it_first(first):
    check, processes = start_check(**ENDLESS)
    send(signal.SIGTERM, [pid for pid, name in processes.items() if name == first])
    said = check.communicate(timeout=60)[0]
    assert check.returncode in (3, 69) and "node_silent" not in said


@pytest.mark.parametrize("fault, status, code", [
    ("localhost:1=data_corruption", 2, "data_corruption"),
    ("localhost:1=gpu_failed", 2, "gpu_failed"),
    ("localhost:1=ecc_errors", 65, None),
])
def test_failing_safe_with_a_bad_policy_counts_only_wrong_data_and_failure(fault, status, code):
    Path("policy.json").write_text('{"waviers": []}')
    options = (*CHECK, "--policy=policy.json", "--fault=localhost:0=pcie_width", "--fault", fault)
    assert "waviers" in refusal(*options, status=65)
    done = fleetbw(*options, "--fail-safe", status=status)
    assert "waviers" in done.stderr and done.stderr.count("\n") == 1
    assert done.stdout.startswith(f"CRITICAL (simulated): {code} ") if code else not done.stdout


@pytest.mark.parametrize("blocks", [0, 2], ids=["at once", "at the record"])
def test_failing_safe_an_unwritable_store_changes_no_verdict(blocks):
    """Only the store's past shows that a GPU is missing."""
    fleetbw("check", "--simulate=3", "--store=store")
    shutil.copytree("store", "writable", symlinks=True)
    expected = fleetbw(*CHECK, "--fail-safe", "--store=writable", status=2).stdout
    assert "gpu_missing" in expected

    no_room = ["sh", "-c", f'trap "" XFSZ; ulimit -f {blocks}; exec "$@"', "sh"]
    for options, status in ((["--fail-safe"], 2), ([], 73)):
        done = subprocess.run([*no_room, FLEETBW, *CHECK, "--store=store", *options],
                              capture_output=True, text=True, timeout=120)
        assert done.returncode == status and done.stderr.count("\n") == 1, done.stderr
        assert status == 73 or done.stdout == expected


def test_a_node_lost_before_its_first_result_is_one_finding():
    record = {"schema": "fleetbw.node/1", "host": "sim1", "gpus": [{"uuid": "GPU-a"}]}
    line = json.dumps({"event": "partial", "host": "sim1", "record": record})
    done = run(install(f"echo '{line}'; exit 1"), "--simulate=1x1", "--format=json")
    assert findings(json.loads(done.stdout)) == {("sim1", (), "node_silent")}


@pytest.mark.parametrize("present, absent", [([], "fleetbw-agent"), ([AGENT], "fleetbw-worker")])
def test_a_broken_installation_is_not_the_nodes_fault(present, absent):
    for program in [FLEETBW, *present]:
        shutil.copy(program, ".")
    done = run(Path("fleetbw").resolve())
    if done.returncode == 0:
        pytest.skip("an installed fleetbw supplies it")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (69, "", 1)
    assert absent in done.stderr


@pytest.mark.parametrize("options", [["--simulate=2x2"], ["--passive", "--suite=quick"],
                                     ["--fail-safe", "--format=json"],
                                     ["--gpus-expected=many"], ["--hosts=n1"]])
def test_bad_usage(options):
    refusal(*CHECK, *options, status=64)
