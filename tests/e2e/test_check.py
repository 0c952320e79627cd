"""`fleetbw check`."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from launching import AGENT, install, processes_in_folder, require_agent, stored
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
                                     ["--gpus-expected=many"], ["--hosts=n1"]])
def test_bad_usage(options):
    refusal(*CHECK, *options, status=64)
