"""Each planted fault leads to its own finding and no other, through real MPI."""

import re
import shutil

import pytest

from programs import BUILD, SOURCE, findings, fleetbw_json, refusal, require

require((BUILD / "fleetbw-agent").exists() and shutil.which("mpirun"), "the agent and mpirun")

FAULTS = re.findall(r'^FAULT\(\w+, "(\w+)"', (SOURCE / "common/faults.def").read_text(), re.M)
GPUS, VICTIM = 4, 1
CODES = {"crash": "gpu_failed", "hang": "gpu_failed", "garbage": "gpu_failed",
         "pair_hang": "peer_failed", "busy_during_load": "gpu_busy", "xid_under_load": "xid_error"}
NAMED_GPUS = {"node_silent": (), "driver_error": (), "gpu_missing": (), "config_drift": (),
              "host_memory_slow": (), "peer_failed": (1, 2), "acs_redirect": (0, 1, 2, 3)}
NEED_A_PAST = ("regression", "card_swapped")
SLOW_TO_SHOW = {"driver_hang": ("driver_error", ()), "open_hang": ("gpu_failed", (VICTIM,))}
RUN_APART = ("node_silent", "sustained_slow", *SLOW_TO_SHOW, *NEED_A_PAST)
TOGETHER = [fault for fault in FAULTS if fault not in RUN_APART]


def run(shape, faults, *options):
    planted = [word for host, fault in faults.items()
               for word in ("--fault", f"{host}:{VICTIM}={fault}")]
    return fleetbw_json("run", "--simulate", shape, *planted, *options, status=None)


def found_on(report, host):
    return [(finding["code"], tuple(finding["gpus"]))
            for finding in report["findings"] if finding["host"] == host]


@pytest.fixture(scope="module")
def one_fault_a_host(tmp_path_factory):
    hosts = {f"sim{number}": fault for number, fault in enumerate(TOGETHER, 1)}
    return run(f"{len(hosts) + 1}x{GPUS}", hosts, "--store", tmp_path_factory.mktemp("store"))


@pytest.mark.parametrize("fault", TOGETHER)
def test_a_fault_leads_to_its_finding_alone(one_fault_a_host, fault):
    code = CODES.get(fault, fault)
    assert found_on(one_fault_a_host, f"sim{TOGETHER.index(fault) + 1}") == [
        (code, NAMED_GPUS.get(code, (VICTIM,)))]


def test_the_healthy_host_among_them_has_no_finding(one_fault_a_host):
    assert found_on(one_fault_a_host, f"sim{len(TOGETHER) + 1}") == []
    assert one_fault_a_host["nodes"][-1]["verdict"] == "ok"


def test_a_vanished_agent():
    report = run("2x2", {"sim2": "node_silent"}, "--suite", "quick", "--patience", "3")
    assert findings(report) == {("sim2", (), "node_silent")}


def test_hangs_before_the_first_test(monkeypatch):
    monkeypatch.setenv("FLEETBW_STEP_TIMEOUT_S", "2")
    hosts = {f"sim{number}": fault for number, fault in enumerate(SLOW_TO_SHOW, 1)}
    report = run("2x2", hosts, "--suite", "quick", "--no-retest")
    assert [found_on(report, host) for host in hosts] == [[it] for it in SLOW_TO_SHOW.values()]


def test_a_fault_that_needs_the_deep_suite():
    assert findings(run("2x4", {"sim2": "sustained_slow"}, "--suite", "deep")) == {
        ("sim2", (VICTIM,), "sustained_slow")}


def test_masked_gpus_are_not_missing(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2")
    check = ("check", "--simulate", "4", "--gpus-expected")
    assert {code for _, _, code in findings(fleetbw_json(*check, "4", status=None))} == {
        "not_measured"}
    assert ("gpu_missing" in
            {code for _, _, code in findings(fleetbw_json(*check, "5", status=None))})


def test_faults_that_need_a_past():
    for _ in range(3):
        assert run("1x2", {}, "--suite", "quick")["findings"] == []
    for fault in NEED_A_PAST:
        run("1x2", {"sim1": fault}, "--suite", "quick")
        report = fleetbw_json("report", "fleetbw-store", status=None)
        assert found_on(report, "sim1") == [(fault, (VICTIM,))]


def test_an_unknown_fault_is_refused_with_every_name():
    message = refusal("run", "--simulate", "1x1", "--fault", "sim1=" + "x" * 99, status=64)
    assert all(fault in message for fault in FAULTS)
