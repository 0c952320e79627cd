"""Each planted fault leads to its own finding and no other, through real MPI."""

import json
import re
import shutil
from pathlib import Path

import pytest

from nodes import record_in
from programs import BUILD, SOURCE, findings, fleetbw_json, refusal, require

require((BUILD / "fleetbw-agent").exists() and shutil.which("mpirun"), "the agent and mpirun")

FAULTS, NETWORK_FAULTS = (re.findall(r'^FAULT\(\w+, "(\w+)"', part, re.M) for part in
                          (SOURCE / "common/faults.def").read_text().split("/* The network's"))
GPUS, VICTIM = 4, 1
CODES = {"crash": "gpu_failed", "hang": "gpu_failed", "garbage": "gpu_failed",
         "pair_hang": "peer_failed", "busy_during_load": "gpu_busy", "xid_under_load": "xid_error",
         "sram_errors": "memory_worn", "power_capped_outside": "power_limit_low",
         "old_vbios": "config_drift", "tensor_slow": "compute_slow",
         "tensor_sm_slow": "pattern_slow", "tensor_errors": "data_corruption"}
NEED_THE_DEEP_SUITE = {"sustained_slow": "sustained_slow", "stuck_bit": "data_corruption",
                       "errors_when_hot": "data_corruption", "weak_supply": "gpu_failed",
                       "throttle_when_hot": "thermal_throttle", "overheating": "thermal_throttle"}
NAMED_GPUS = {"node_silent": (), "driver_error": (), "gpu_missing": (), "config_drift": (),
              "host_memory_slow": (), "peer_failed": (1, 2), "pair_hang": (1, 2),
              "acs_redirect": (0, 1, 2, 3)}
NEED_A_PAST = ("regression", "card_swapped")
SLOW_TO_SHOW = {"driver_hang": ("driver_error", ()), "open_hang": ("gpu_failed", (VICTIM,))}
RUN_APART = ("node_silent", "under_floor", "cublas_missing", *NEED_THE_DEEP_SUITE, *SLOW_TO_SHOW,
             *NEED_A_PAST)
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
        (code, NAMED_GPUS.get(fault, (VICTIM,)))]


def test_the_wrong_sm_is_named_though_whole_products_have_more_wrong_words(one_fault_a_host):
    host = f"sim{TOGETHER.index('tensor_errors') + 1}"
    finding, = (finding for finding in one_fault_a_host["findings"] if finding["host"] == host)
    assert "compute.bf16" in finding["summary"] and "SM 17" in finding["summary"]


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


def test_faults_that_need_the_deep_suite():
    hosts = {f"sim{number}": fault for number, fault in enumerate(NEED_THE_DEEP_SUITE, 1)}
    shape = f"{len(hosts) + 1}x2"
    assert run(shape, hosts)["findings"] == []
    assert findings(run(shape, hosts, "--suite", "deep", "--power-steps")) == {
        (host, (VICTIM,), NEED_THE_DEEP_SUITE[fault]) for host, fault in hosts.items()}


def test_a_healthy_gpu_warms_up_at_its_power_cap_and_a_hot_one_loses_its_clock():
    run("1x2", {"sim1": "throttle_when_hot"}, "--suite", "deep", "--no-retest")
    healthy, hot = ({name.split(".")[1]: result["values"] for name, result in gpu["results"].items()
                     if name.startswith("sustained.")}
                    for gpu in record_in("fleetbw-store")["gpus"])
    assert set(healthy["sm_clock"]) == {1515} and 680 < min(healthy["power"]) < 700
    assert healthy["temperature"][1] < healthy["temperature"][-2] < healthy["temperature"][-1]
    assert healthy["memory_temperature"][-2] > healthy["memory_temperature"][-1]
    assert hot["sm_clock"][0] == 1515 and hot["sm_clock"][-1] < 1350
    assert hot["bf16"][-1] < 0.9 * hot["bf16"][0] and hot["power"][-1] < 600


def test_a_deep_run_has_a_figure_for_every_test():
    assert run("2x2", {}, "--suite", "deep")["findings"] == []
    record = json.loads(next(Path("fleetbw-store").glob("runs/*/nodes/sim1.json")).read_text())
    subjects = (record, record["gpus"][0], record["links"][0], record["ports"][0])
    assert {name for subject in subjects for name, result in subject["results"].items()
            if result["median"] > 0} == {test["name"] for test in fleetbw_json("tests")}


def test_a_gpu_under_the_policys_floor(tmp_path):
    (tmp_path / "policy.json").write_text('{"expect": [{"floors": {"host.h2d": 40.2}}]}')
    options = ({"sim1": "under_floor"}, "--suite", "quick")
    assert findings(run("1x4", *options)) == set()
    assert findings(run("1x4", *options, "--policy", "policy.json")) == {
        ("sim1", (VICTIM,), "under_floor")}


def test_a_host_without_cublas_has_a_stated_limit():
    assert run("1x2", {"sim1": "cublas_missing"}, "--suite", "deep")["findings"] == []
    for gpu in record_in("fleetbw-store")["gpus"]:
        assert "cuBLAS" in gpu["facts"]["tensor_limit"] and "map.tensor" in gpu["results"]
        assert not {"compute.bf16", "sustained.bf16", "sustained.power"} & set(gpu["results"])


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
    assert all(fault in message for fault in FAULTS + NETWORK_FAULTS)


@pytest.mark.parametrize("fault", ["hang@0", "hang@", "hang@two"])
def test_a_fault_in_a_pass_that_cannot_be_is_refused(fault):
    assert "pass" in refusal("run", "--simulate", "1x1", "--fault", f"sim1={fault}", status=64)


def test_the_manual_has_a_row_for_every_fault():
    rows = re.findall(r"^\| `([a-z_]+)` \|", (SOURCE / "docs/simulator.md").read_text(), re.M)
    assert sorted(rows) == sorted(FAULTS + NETWORK_FAULTS)
