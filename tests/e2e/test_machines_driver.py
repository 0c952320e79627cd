"""What the driver says before, during and after our load, from its answers to the verdict."""

import time

import pytest

from described import HANG, LOST, RESET_REQUIRED, WORKER, after, error, process, xid_line
from nodes import IMPATIENT
from programs import findings, require
from servers import hgx_h100

require(WORKER.exists(), "a build with CUDA, and make check")

PAIRS = ("--tests", "memory.read,peer.write")
MPS_SERVER = process("nvidia-cuda-mps-server", memory_mib=30, utilization=0, pid=900)
DESKTOP = process("/usr/lib/xorg/Xorg", memory_mib=1400, utilization=0, kind="graphics", pid=901)


def check(machine, *options, env=None):
    """The findings as (GPUs, code), the report and the node's record."""
    report, record = machine.measure("--no-retest", *options, env=env)
    return {(gpus, code) for _, gpus, code in findings(report)}, report, record


def fact(record, name):
    return [gpu["facts"].get(name) for gpu in record["gpus"]]


def test_a_process_that_has_gone_again_before_the_first_figure():
    machine = hgx_h100(gpus=1)
    machine.is_paced = True
    machine.seconds["create_context"] = 1
    visitor = after("kernel", [], before=[process()])
    machine.gpus[0].others = after("context", visitor, before=[])
    assert check(machine, "--tests", "memory.read")[0] == {((0,), "gpu_busy")}


def test_our_load_leaves_a_gpu_to_a_job_unless_told_not_to():
    machine = hgx_h100(gpus=1)
    machine.gpus[0].others = after("read", [process()], before=[])
    for options, goes_on in (((), False), (("--load-busy",), True)):
        gpu, = check(machine, *options)[2]["gpus"]
        assert ("host.h2d" in gpu["results"]) == goes_on


@pytest.mark.parametrize("pid_offset", [0, 50000])
def test_an_idle_mps_server_and_a_desktop_are_no_jobs(pid_offset):
    machine = hgx_h100(gpus=4)
    machine.pid_offset = pid_offset
    for gpu, other in zip(machine.gpus, [MPS_SERVER, DESKTOP] * 2):
        gpu.nvml["DisplayActive"] = int(other is DESKTOP)
        gpu.others = [other] if gpu.number < 2 else after("read", [other], before=[])
    found, _, record = check(machine, *PAIRS)
    assert found == set() and fact(record, "busy_during_load") == [False] * 4
    assert fact(record, "background_memory_mib") == [30, 1400, 0, 0]


@pytest.mark.parametrize("closed", ["log", "events"])
def test_an_xid_during_the_pairs_is_caught_by_either_way(closed):
    machine = hgx_h100(gpus=2)
    machine.gpus[0].cuda["read"] = {"xid": 13}
    machine.gpus[1].cuda["peer"] = {"xid": 119}
    if closed == "log":
        machine.log = None
    for gpu in machine.gpus if closed == "events" else ():
        gpu.nvml["RegisterEvents"] = None
    found, report, record = check(machine, *PAIRS)
    assert fact(record, "xid_codes_under_load") == fact(record, "xid_codes") == [[13], [119]]
    assert found == {((1,), "xid_error")} and report["findings"][0]["severity"] == "critical"


def test_a_run_that_is_cut_short_keeps_what_the_monitor_saw():
    machine = hgx_h100(gpus=1)
    machine.log = None
    machine.gpus[0].others = after("read", [process()], before=[])
    machine.gpus[0].cuda["fma"] = {"xid": 109, **HANG}
    record = check(machine, "--timeout", 6)[2]
    assert record["status"] == "unreached"
    assert fact(record, "busy_during_load") == [True] and fact(record, "xid_codes") == [[109]]


def test_a_logged_xid_has_its_time_and_is_not_of_our_load():
    machine = hgx_h100(gpus=1)
    machine.log = [(age, "NVRM: Xid (PCI:0000:18:00): 119, pid=1") for age in (50, 20)]
    began = time.time()
    found, report, record = check(machine)
    assert fact(record, "xid_codes_under_load") == [[]]
    assert began - 22 < fact(record, "xid_times")[0]["119"] < time.time() - 18
    assert found == {((0,), "xid_error")} and report["findings"][0]["severity"] == "warning"


def test_the_newest_xid_is_found_however_long_the_log_takes_to_read():
    """No clock may end the reading, or a starved agent would miss the end of a short log too."""
    machine = hgx_h100()
    noise = "4,1,0,-;" + xid_line(machine.gpus[7], 13) + "\n"
    machine.files["dev/kmsg"] = (noise * 200_000 + f"4,2,{int(time.monotonic() * 1e6)},-;"
                                 + xid_line(machine.gpus[1], 119))
    assert check(machine, "--passive")[0] == {((1,), "xid_error")}


def test_counters_are_read_after_the_pairs():
    machine = hgx_h100(gpus=4)
    machine.gpus[0].nvml["Field 161"] = after("peer", [3] + [0] * 17, before=[0] * 18)
    machine.gpus[1].nvml["VolatileUncorrected"] = after("peer", 1, before=0)
    machine.gpus[2].nvml["Field 230"] = after("peer", 2, before=0)
    machine.gpus[3].nvml["RemappedRows"] = after("peer", LOST, before=[0, 0, 0, 0])
    assert check(machine, *PAIRS)[0] == {((0,), "nvlink_errors"), ((1,), "ecc_errors"),
                                         ((2,), "reset_required"), ((3,), "gpu_failed")}


def test_aer_counts_come_from_both_ends_of_the_link_or_else_from_the_card():
    machine = hgx_h100(gpus=2)
    for device, count in ((machine.gpus[0], 5), (machine.gpus[0].above, 2)):
        device.files.update(aer_dev_correctable=f"RxErr 1\nTOTAL_ERR_COR {count}",
                            aer_dev_nonfatal="TOTAL_ERR_NONFATAL 1",
                            aer_dev_fatal="TOTAL_ERR_FATAL 0")
    machine.gpus[1].nvml.update({"Field 173": after("upload", 40, before=30), "Field 179": 0,
                                 "Field 180": 0})
    record = check(machine)[2]
    assert fact(record, "pcie_aer_correctable") == [7, 40]
    assert fact(record, "pcie_aer_uncorrectable") == [2, 0]
    assert fact(record, "pcie_aer_under_load") == [0, 10]


@pytest.mark.parametrize("getter", ["*", "Handle", "UUID", "Utilization", "RemappedRows",
                                    "Field 230", "NvLinks"])
def test_reset_required_from_any_call_fails_a_passive_check(getter):
    machine = hgx_h100(gpus=2)
    machine.gpus[1].nvml[getter] = RESET_REQUIRED
    found, report, record = check(machine, "--passive")
    assert fact(record, "recovery_action") == ["none", "reset"]
    assert found == {((1,), "reset_required")} and report["verdict"] == "critical"


def test_a_driver_that_hangs_after_the_load_costs_no_figure_and_no_neighbour():
    machine = hgx_h100(gpus=2)
    machine.gpus[0].nvml["RemappedRows"] = after("read", HANG, before=[0, 0, 0, 0])
    machine.gpus[1].nvml["VolatileCorrected"] = after("read", 9, before=0)
    found, _, record = check(machine, env=IMPATIENT)
    assert found == {((0,), "gpu_failed")} and "memory.read" in record["gpus"][0]["results"]
    assert fact(record, "ecc_corrected_volatile") == [0, 9]


@pytest.mark.parametrize("mode, others, code, words", [
    (0, [], "gpu_failed", "CUDA error 46"),
    (2, [], "not_measured", "prohibits"),
    (3, [], "not_measured", "cannot see"),
    (3, [MPS_SERVER], "not_measured", "MPS server"),
    (3, after("context", [process()], before=[]), "not_measured", "holds the GPU in exclusive")])
def test_an_unavailable_gpu_is_broken_only_if_nothing_holds_it(mode, others, code, words):
    machine = hgx_h100(gpus=2)
    gpu = machine.gpus[1]
    gpu.nvml["ComputeMode"], gpu.others, gpu.cuda["context"] = mode, others, error(46)
    found, _, record = check(machine)
    assert found == {((1,), code)} and words in record["gpus"][1]["reason"]


def test_a_stray_libcuda_beside_a_working_driver_is_the_jobs_fault():
    machine = hgx_h100(gpus=2)
    machine.cuda["start"] = error(803)
    found, _, record = check(machine)
    assert found == {((0, 1), "not_measured")} and "LD_LIBRARY_PATH" in record["gpus"][0]["reason"]


def test_a_card_off_the_driver_is_missing_only_if_it_should_be_on_it():
    machine = hgx_h100(gpus=4)
    machine.gpus[3].driver = "vfio-pci"
    machine.device("0000:f1:00.0", machine.root_port(0xF0), vendor="0x10de", device="0x128b",
                   **{"class": "0x030000"})
    found, _, record = check(machine, "--passive")
    assert found == set() and record["facts"]["gpus_left_out"] == 2

    machine.gpus[2].driver = None
    found, report, _ = check(machine, "--passive")
    assert found == {((), "gpu_missing")}
    assert machine.gpus[2].bus_id in report["findings"][0]["summary"]


def test_device_files_name_gpus_by_their_minor_numbers():
    machine = hgx_h100(gpus=2)
    machine.gpus[0].minor, machine.gpus[1].minor = 1, 0
    record = check(machine, "--passive", "--gpus", "/dev/nvidia0")[2]
    assert [gpu["uuid"] for gpu in record["gpus"]] == [machine.gpus[1].uuid]


@pytest.mark.parametrize("chassis, product, serial", [
    ("C8150LK", "S4711", "C8150LK"), ("To Be Filled By O.E.M.", "S4711", "S4711"),
    ("0123456789", "Default string", None)])
def test_the_chassis_serial_is_never_the_firmwares_filler(chassis, product, serial):
    machine = hgx_h100(gpus=1)
    machine.files.update({"sys/class/dmi/id/chassis_serial": chassis,
                          "sys/class/dmi/id/product_serial": product})
    assert check(machine, "--passive")[2]["facts"].get("chassis_serial") == serial


def test_temperature_limits_come_as_degrees_or_as_margins():
    machine = hgx_h100(gpus=2)
    machine.gpus[1].nvml.update({"Threshold 0": None, "Threshold 1": None, "Temperature": 31,
                                 "MarginTemperature": 56, "Field 193": -8, "Field 194": -2})
    record = check(machine, "--passive")[2]
    assert fact(record, "temperature_shutdown_c") == [92, 95]
    assert fact(record, "temperature_slowdown_c") == [89, 89]
