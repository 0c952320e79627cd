"""The facts that the real worker reads on described machines, and what it does without them."""

import re

import pytest

import servers
from described import (HANG, LOST, WORKER, Machine, after, error, process, series, under_load,
                       xid_line)
from nodes import IMPATIENT, statuses
from programs import SOURCE, findings, require

require(WORKER.exists(), "a build with CUDA, and make check")

PAIRS = ("--tests", "memory.read,peer.write")
LINK = ("pcie_gen", "pcie_width", "pcie_path_gen_max", "pcie_path_width_max", "pcie_bottleneck")
OLDER_DRIVERS_LACK = ["nvmlDeviceGet" + name for name in (
    "ModuleId", "MemoryInfo_v2", "ComputeRunningProcesses_v3", "GpuMaxPcieLinkGeneration",
    "CurrentClocksEventReasons", "C2cModeInfoV", "GpuFabricInfo", "SramEccErrorStatus")]


def facts(record, *names):
    return [tuple(gpu["facts"].get(name) for name in names) for gpu in record["gpus"]]


def codes(report):
    return {(gpus, code) for _, gpus, code in findings(report)}


def test_the_facts_of_a_healthy_card_are_the_drivers():
    machine = servers.hgx_h100(gpus=1)
    gpu, = machine.gpus
    machine.iommu, gpu.above.acs_control, gpu.sm_mhz = "DMA-FQ", 0, 1965
    gpu.nvlinks[17] = "down"
    gpu.nvml.update(Serial="1650", MigMode=[0, 1], EccMode=[1, 0], AggregateUncorrected=4,
                    VolatileCorrected=6, RemappedRows=[1, 2, 0, 0], EnforcedPowerLimit=699500,
                    PcieReplayCounter=series(40, 43))
    machine.log = [(90000, xid_line(gpu, 31)), (9, xid_line(gpu, 13)), (9, "usb 1-1: new device"),
                   (8, "NVRM: Xid (PCI:0000:1b:00): 48, pid=1"), (7, xid_line(gpu, 94)),
                   (6, xid_line(gpu, 13))]
    report, record = machine.measure("--gpus-expected", 1, env={"CUDA_CACHE_DISABLE": "1"})
    of_node = {"platform": "HGX H100 server", "driver_version": "580.178.04", "gpus_expected": 1,
               "gpus_on_bus": 1, "virtualized": False, "iommu": "translating",
               "environment": {"CUDA_CACHE_DISABLE": "1"}}
    of_gpu = {
        "pci_device_id": "2330", "serial": "1650", "board_part_number": "692-2G520-0200-000",
        "module_id": 1, "device_minor": 0, "vbios": "96.00.DA.00.0C", "sm_count": 132,
        "memory_total_mib": 81559, "memory_bus_bits": 5120, "memory_clock_max_mhz": 2619,
        "sm_clock_max_mhz": 1980, "mig_enabled": False, "persistence_mode": True,
        "compute_mode": "default", "busy_processes": 0, "busy_util_percent": 0,
        "busy_memory_mib": 0, "busy_during_load": False, "pcie_gen_idle": 1, "pcie_gen": 5,
        "pcie_width": 16, "pcie_bottleneck": gpu.bus_id, "pcie_replays_under_load": 3,
        "memory_clock_mhz": 2619, "sm_clock_mhz": 1965, "temperature_c": 51,
        "performance_state": 0, "throttle_reasons": [], "host_link": "pcie", "pcie_gen_max": 5,
        "pcie_width_max": 16, "pcie_path_gen_max": 5, "pcie_path_width_max": 16,
        "pcie_replays_total": 43, "pcie_acs_redirect": False, "numa_node": 0, "numa_local": True,
        "nvlinks_active": 17, "nvlink_replays": 0, "nvlink_recoveries": 0, "fabric": "ready",
        "ecc_enabled": True, "ecc_default": True, "ecc_corrected_volatile": 6,
        "ecc_uncorrected_volatile": 0, "ecc_uncorrected_lifetime": 4, "rows_remapped": 3,
        "row_remap_pending": False, "row_remap_failed": False, "sram_threshold_exceeded": False,
        "inforom_valid": True, "recovery_action": "none", "power_limit_w": 699.5,
        "power_limit_requested_w": 700, "power_limit_default_w": 700, "xid_codes": [13, 94],
        "xid_codes_under_load": []}
    read, = record["gpus"]
    assert (read["uuid"], read["pci_bus_id"]) == (gpu.uuid, "00000000:18:00.0")
    assert {name: record["facts"].get(name) for name in of_node} == of_node
    assert {name: read["facts"].get(name) for name in of_gpu} == of_gpu
    assert report["verdict"] == "ok"


@pytest.mark.parametrize("build, expected", [
    (servers.gh200, {"host_link": "c2c", "c2c_gb_per_s": 447.12}),
    (servers.v100_mesh, {"pages_retired": 0, "page_retirement_pending": False,
                         "rows_remapped": None}),
    (servers.geforce_desktop, {"display_active": True, "background_memory_mib": 1280,
                               "busy_memory_mib": 0, "ecc_enabled": None}),
    (lambda: servers.with_mps_server(servers.l40s()), {"mps_server": True, "busy_processes": 0})])
def test_the_facts_that_only_some_machines_have(build, expected):
    record = build().measure("--passive")[1]
    assert facts(record, *expected)[0] == tuple(expected.values())


def test_every_fact_is_documented():
    table = re.findall(r'^FACT\(\w+, "(\w+)"', (SOURCE / "common/facts.def").read_text(), re.M)
    assert table == re.findall(r"^\| `(\w+)` \|", (SOURCE / "docs/facts.md").read_text(), re.M)


def test_the_slowest_hop_to_the_root_is_the_link():
    machine = Machine()
    ports = [machine.switch(bus, 1)[0] for bus in (0x10, 0x20, 0x30, 0x40)]
    ports.append(machine.root_port(0x50, top=(5, 8)))
    for n, port in enumerate(ports):
        machine.gpu(servers.L40S, f"0000:{n + 1}3:00.0", port, top=(4, 16) if n == 3 else (5, 16))
    ports[0].above.now, machine.gpus[2].now = (5, 4), (5, 8)
    ports[1].path[0].top, ports[3].path[0].top = (4, 16), (5, 8)
    report, record = machine.measure()
    assert facts(record, *LINK) == [
        (5, 4, 5, 16, "00000000:11:00.0"),  # The switch's uplink has degraded.
        (4, 16, 4, 16, "00000000:21:00.0"),  # The host is older than the card.
        (5, 8, 5, 16, "00000000:33:00.0"),  # The card's own link has degraded.
        (4, 16, 5, 16, "00000000:43:00.0"),  # A narrower but faster uplink costs nothing.
        (5, 8, 5, 8, "00000000:53:00.0")]  # The slot is narrow.
    assert facts(record, "pcie_width_max") == [(16,)] * 5
    assert codes(report) == {((0, 2), "pcie_width")}


def test_a_guests_bridges_are_not_believed():
    machine = servers.l40s(gpus=2)
    machine.is_virtual, machine.iommu = True, None
    for gpu in machine.gpus:
        gpu.numa_node, gpu.nvml["Fabric"] = -1, [2 * gpu.number, 0]
        gpu.above.files.update(max_link_speed="2.5 GT/s PCIe", max_link_width=1)
    report, record = machine.measure(*PAIRS)
    assert record["facts"]["virtualized"] and record["facts"]["iommu"] == "off"
    assert facts(record, *LINK[:4], "numa_node", "numa_local", "nvlinks_active", "fabric",
                 "pcie_acs_redirect") == [(4, 16) + (None,) * 7] * 2
    assert [link.get("path") for link in record["links"]] == [None, None] and not codes(report)


def test_a_socket_is_told_by_its_processors_and_acs_by_its_port():
    machine = servers.l40s(gpus=5)
    machine.gpus[0].above.acs_control, machine.gpus[2].above.acs_control = 0x1D, 0x01
    machine.gpus[2].numa_node = 1
    record = machine.measure(*PAIRS)[1]
    assert [link["path"] for link in record["links"] if link["from"] == 0] == [
        "switch", "host_bridge", "host_bridge", "cross_socket"]
    assert facts(record, "pcie_acs_redirect")[:3] == [(True,), (None,), (False,)]


def test_only_lasting_signs_count():
    machine = servers.hgx_h100(gpus=5)
    blinking, hot, just_ended, in_use, holding = machine.gpus
    blinking.nvml.update(Reasons=series(8, 0), CurrPcieLinkGeneration=under_load(1, series(1, 5)))
    hot.nvml["Reasons"] = 0x2 | 0x4 | 0x8 | 0x20 | 0x40 | 0x80
    just_ended.nvml["Utilization"] = series(100, 100, 40, 0)
    in_use.others = [process(memory_mib=600, utilization=45, pid=pid) for pid in (7001, 7002)]
    holding.used_mib = 2048
    report, record = machine.measure()
    assert facts(record, "throttle_reasons", "pcie_gen")[:2] == [([], 5), ([
        "sw_power_cap", "hw_slowdown", "hw_thermal", "sw_thermal", "hw_power_brake",
        "applications_clocks"], 5)]
    assert facts(record, "busy_processes", "busy_util_percent", "busy_memory_mib")[2:] == [
        (0, 0, 0), (2, 90, 1200), (0, 0, 2048)]
    assert {gpu for gpu, step in machine.steps() if step == "context"} == {0, 1, 2}
    assert codes(report) == {((1,), "power_brake"), ((3, 4), "gpu_busy")}


def test_passive_never_starts_cuda():
    machine = servers.gb200()
    report, record = machine.measure("--passive")
    assert not machine.steps() and not codes(report)
    assert set(facts(record, "host_link", "fabric", "pcie_gen")) == {("c2c", "ready", None)}


@pytest.mark.parametrize("lacks", [[], OLDER_DRIVERS_LACK], ids=["new", "old"])
def test_a_grace_hopper_is_neither_busy_with_cached_files_nor_short_of_a_fabric(lacks):
    machine = servers.gh200()
    machine.nvml_lacks = lacks
    report, record = machine.measure()
    assert set(facts(record, "host_link", "busy_memory_mib", "fabric")) == {("c2c", None, None)}
    assert report["verdict"] == "ok"


def test_an_older_driver_leaves_facts_unknown():
    machine = servers.hgx_h100(gpus=1)
    machine.nvml_lacks = OLDER_DRIVERS_LACK
    machine.gpus[0].nvml.update(Serial=None, Reasons=4)
    report, record = machine.measure()
    assert report["verdict"] == "ok"
    assert facts(record, "module_id", "serial", "busy_memory_mib", "busy_processes",
                 "memory_total_mib", "pcie_gen_max", "throttle_reasons") == [
        (None, None, None, None, 81559, 5, ["sw_power_cap"])]


def test_lost_and_hanging_cards_spare_their_neighbours():
    machine = servers.hgx_h100(gpus=5)
    lost, hangs_listing, hangs_later, lost_later, _ = machine.gpus
    lost.nvml["Handle"] = LOST
    hangs_listing.nvml["Handle"] = hangs_later.nvml["RemappedRows"] = HANG
    lost_later.nvml["VolatileUncorrected"] = series(0, LOST)
    machine.log = [(5, xid_line(lost, 79, "GPU has fallen off the bus."))]
    report, record = machine.measure(env=IMPATIENT)
    assert statuses(record) == ["lost", "timeout", "timeout", "lost", "ok"]
    assert record["gpus"][0]["facts"]["xid_codes"] == [79]
    assert "reading the GPU's facts" in record["gpus"][2]["reason"]
    assert "host.h2d" in record["gpus"][4]["results"]
    assert codes(report) == {((0, 1, 2, 3), "gpu_failed")}


@pytest.mark.parametrize("answer, code", [(error(18), 18), (HANG, 10)])
def test_nvml_that_does_not_start_is_the_nodes_error(answer, code):
    machine = servers.hgx_h100(gpus=1)
    machine.nvml["Init"], machine.cuda["start"] = answer, error(803)
    report, record = machine.measure(env=IMPATIENT)
    assert record["facts"]["nvml_error"] == code and record["facts"]["gpus_on_bus"] == 1
    assert record["gpus"] == [] and record["reason"].startswith("starting NVML: ")
    assert codes(report) == {((), "driver_error")}


def test_cuda_still_measures_without_nvml():
    machine = servers.hgx_h100(gpus=1)
    machine.nvml["Init"] = error(18)
    report, record = machine.measure()
    assert "memory.read" in record["gpus"][0]["results"] and codes(report) == {((), "driver_error")}


def test_no_permission_is_not_the_drivers_fault():
    machine = servers.hgx_h100(gpus=1)
    machine.nvml["Init"] = error(4)
    report, record = machine.measure("--passive")
    assert record["status"] == "unreached" and "nvml_error" not in record["facts"]
    assert codes(report) == {((), "not_measured")}


def test_a_limit_of_ours_costs_one_test_and_a_failure_has_its_counters_read():
    machine = servers.hgx_h100(gpus=2)
    machine.gpus[0].cuda["pin"] = after("fma", series(error(2), 0))
    machine.gpus[1].cuda["write"] = error(214)
    machine.gpus[1].nvml["VolatileUncorrected"] = series(0, 1)
    report, record = machine.measure("--no-retest")
    limited, failed = record["gpus"]
    assert limited["status"] == "skipped" and "host.h2d" in limited["results"]
    assert failed["status"] == "failed" and failed["facts"]["ecc_uncorrected_volatile"] == 1
    assert codes(report) == {((0,), "not_measured"), ((1,), "gpu_failed"), ((1,), "ecc_errors")}


def test_wrong_data_counts_even_in_the_short_load():
    machine = servers.hgx_h100(gpus=1)
    machine.gpus[0].cuda["download"] = {"flip": True}
    report, record = machine.measure("--tests", "memory.read")
    assert record["gpus"][0]["results"]["sustained.bandwidth"]["mismatches"] > 0
    assert codes(report) == {((0,), "data_corruption")}


def test_a_mask_of_mig_instances_misses_no_gpu():
    machine = servers.with_mig(servers.hgx_h100(gpus=1), 0)
    report = machine.check("--gpus-expected", 1, env={"CUDA_VISIBLE_DEVICES": "MIG-a,MIG-b"})
    assert codes(report) == {((0,), "not_measured")} and not machine.steps()


def test_a_cgroup_is_told_from_a_card_that_did_not_start():
    machine = servers.in_container(servers.hgx_h100(gpus=5), 0)
    report, record = machine.measure("--passive")
    assert statuses(record) == ["ok"] and record["facts"]["gpus_expected"] == 1
    assert not codes(report)
    machine.gpus[4].is_granted, machine.gpus[4].is_listed = True, False
    report, record = machine.measure("--passive")
    assert record["facts"]["gpus_expected"] == 2 and codes(report) == {((), "gpu_missing")}


@pytest.mark.parametrize("order, chosen", [("FASTEST_FIRST", 1), ("PCI_BUS_ID", 0)])
def test_cuda_reads_the_mask_where_models_differ(order, chosen):
    machine = Machine()
    machine.gpu(servers.A100_PCIE, "0000:17:00.0", machine.root_port(0x16))
    machine.gpu(servers.L40S, "0000:65:00.0", machine.root_port(0x64))
    report, record = machine.measure(
        "--passive", env={"CUDA_VISIBLE_DEVICES": "0", "CUDA_DEVICE_ORDER": order})
    assert [gpu["uuid"] for gpu in record["gpus"]] == [machine.gpus[chosen].uuid]
    assert report["verdict"] == "ok"
