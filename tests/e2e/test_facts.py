"""The real worker against stand-ins for NVML and CUDA, in sysfs trees that the tests build."""

import re

import pytest

from nodes import STANDINS, Machine, links_not_ok, statuses
from programs import SOURCE, require

require((STANDINS / "fleetbw-worker").exists(), "a build with CUDA, and make check")

QUICK = {"suite": "quick"}
PAIRS = {"suite": "quick", "tests": ["peer.write"]}
IMPATIENT = {"FLEETBW_STEP_TIMEOUT_S": "1"}
LOST = {"error": 15}
LINK = ("pcie_gen", "pcie_width", "pcie_path_gen_max", "pcie_path_width_max", "pcie_bottleneck")


def facts(record, *names):
    return [tuple(gpu["facts"].get(name) for name in names) for gpu in record["gpus"]]


def test_every_fact_of_a_healthy_card_is_read_and_documented():
    machine = Machine()
    port = machine.switch(0x15)[0]
    machine.show_acs(port, 0)
    machine.card("0000:1a:00.0", port, socket=1, NvLinks=["switch"] * 17 + ["down"], Fabric=[3, 0])
    machine.write(port / "0000:1a:00.0/iommu_group/type", "DMA-FQ")
    machine.device("0000:05:00.0", vendor="0x10de", **{"class": "0x068000"})  # An NVSwitch.
    machine.log((60, "NVRM: Xid (PCI:0000:1a:00): 13, pid=1"), (9, "usb 1-1: new device"),
                (8, "NVRM: Xid (PCI:0000:1b:00): 48, pid=1"),
                (7, "NVRM: Xid (PCI:0000:1a:00): 94, pid=1"),
                (6, "NVRM: Xid (PCI:0000:1a:00): 13, pid=2"),
                (90000, "NVRM: Xid (PCI:0000:1a:00): 31, pid=1"))
    record = machine.measure(QUICK, job_holds=1, env={"CUDA_LAUNCH_BLOCKING": "1"})
    assert record["facts"] == {
        "platform": "Server 9", "driver_version": "580.178.04", "gpus_expected": 1,
        "gpus_on_bus": 1, "virtualized": False, "iommu": "translating",
        "environment": {"CUDA_LAUNCH_BLOCKING": "1"}}
    gpu, = record["gpus"]
    assert (gpu["uuid"], gpu["pci_bus_id"], gpu["status"]) == ("GPU-0", "00000000:1A:00.0", "ok")
    assert gpu["facts"] == {
        "pci_device_id": "2330", "serial": "1650", "board_part_number": "692-2G520",
        "module_id": 1, "vbios": "96.00.99", "sm_count": 132, "memory_total_mib": 81559,
        "memory_bus_bits": 5120, "memory_clock_max_mhz": 2619, "sm_clock_max_mhz": 1980,
        "mig_enabled": False, "persistence_mode": True, "busy_processes": 0,
        "busy_util_percent": 0, "busy_memory_mib": 1, "pcie_gen_idle": 1, "pcie_gen": 5,
        "pcie_width": 16, "pcie_bottleneck": "00000000:1A:00.0", "pcie_replays_under_load": 3,
        "memory_clock_mhz": 2619, "sm_clock_mhz": 1965, "temperature_c": 51,
        "performance_state": 0,
        "throttle_reasons": [], "host_link": "pcie", "pcie_gen_max": 5, "pcie_width_max": 16,
        "pcie_path_gen_max": 5, "pcie_path_width_max": 16, "pcie_replays_total": 43,
        "pcie_acs_redirect": False, "numa_node": 1, "numa_local": True, "nvlinks_active": 17,
        "fabric": "ready", "ecc_enabled": True, "ecc_default": True,
        "ecc_uncorrected_volatile": 0, "ecc_uncorrected_lifetime": 4, "rows_remapped": 3,
        "row_remap_pending": False, "row_remap_failed": False, "power_limit_w": 699.5,
        "power_limit_default_w": 700, "xid_codes": [13, 94]}
    table = re.findall(r'^FACT\(\w+, "(\w+)"', (SOURCE / "common/facts.def").read_text(), re.M)
    assert set(table) - {*record["facts"], *gpu["facts"]} == {"cuda_error", "nvml_error",
                                                              "gpus_left_out"}
    assert table == re.findall(r"^\| `(\w+)` \|", (SOURCE / "docs/facts.md").read_text(), re.M)


def test_the_slowest_hop_to_the_root_is_the_link():
    machine = Machine()
    machine.card("0000:13:00.0", machine.switch(0x10, now=(5, 4))[0])
    machine.card("0000:23:00.0", machine.switch(0x20, top=(4, 16))[0])
    machine.card("0000:33:00.0", machine.switch(0x30)[0], CurrPcieLinkWidth=8)
    machine.card("0000:43:00.0", machine.switch(0x40, top=(5, 8))[0], top=(4, 16),
                 GpuMaxPcieLinkGeneration=4, CurrPcieLinkGeneration=4)
    machine.card("0000:53:00.0", machine.device("0000:50:01.0", top=(5, 8)), CurrPcieLinkWidth=8)
    record = machine.measure(QUICK)
    assert facts(record, *LINK) == [
        (5, 4, 5, 16, "00000000:11:00.0"),  # The switch's uplink has degraded.
        (4, 16, 4, 16, "00000000:21:00.0"),  # The host is older than the card.
        (5, 8, 5, 16, "00000000:33:00.0"),  # The card's own link has degraded.
        (4, 16, 5, 16, "00000000:43:00.0"),  # A narrower but faster uplink costs nothing.
        (5, 8, 5, 8, "00000000:53:00.0")]  # The slot is narrow.
    assert facts(record, "pcie_width_max") == [(16,)] * 5


def test_a_virtual_machine_hides_the_path():
    machine = Machine(virtual=True)
    machine.card("0000:01:00.0", numa_node=-1, Fabric=[0, 0])
    machine.card("0000:02:00.0", machine.device("0000:00:02.0", top=(1, 1)), numa_node=-1,
                 Fabric=[2, 0])
    record = machine.measure(PAIRS)
    assert record["facts"]["virtualized"] and record["facts"]["iommu"] == "off"
    assert facts(record, *LINK[:4], "numa_node", "numa_local", "nvlinks_active", "fabric",
                 "pcie_acs_redirect") == [(5, 16) + (None,) * 7] * 2
    assert [link.get("path") for link in record["links"]] == [None, None]


def test_pairs_are_traced_through_nvlinks_switches_and_sockets():
    machine = Machine()
    ports = machine.switch(0x10) + machine.switch(0x20)[:1] + machine.switch(0x80)
    machine.show_acs(ports[0], 0x1D)
    machine.show_acs(ports[2], 0x01)
    machine.card("0000:13:00.0", ports[0])
    machine.card("0000:14:00.0", ports[1])
    machine.card("0000:23:00.0", ports[2], numa_node=1)
    machine.card("0000:8a:00.0", ports[3], socket=1, NvLinks=["00000000:8B:00.0"] * 4)
    machine.card("0000:8b:00.0", ports[4], socket=1, NvLinks=["00000000:8A:00.0"] * 4)
    record = machine.measure(PAIRS)
    paths = {(link["from"], link["to"]): (link["path"], link["nvlinks"])
             for link in record["links"]}
    assert [paths[pair] for pair in ((0, 1), (0, 2), (0, 3), (3, 4))] == [
        ("switch", 0), ("host_bridge", 0), ("cross_socket", 0), ("nvlink", 4)]
    assert facts(record, "pcie_acs_redirect")[:3] == [(True,), (None,), (False,)]


def test_only_lasting_signs_count():
    machine = Machine()
    blinking, hot, just_ended, in_use, holding = machine.cards(5)
    blinking["Reasons"] = {"series": [8, 0]}
    blinking["CurrPcieLinkGeneration"] = {"idle": 1, "loaded": {"series": [1, 5]}}
    hot["Reasons"] = 0x2 | 0x4 | 0x8 | 0x20 | 0x40 | 0x80
    just_ended["Utilization"] = {"series": [100, 100, 40, 0]}
    in_use.update(Processes=2, Utilization=90)
    holding["Memory"] = [81559, 500, 2048]
    record = machine.measure(QUICK)
    assert facts(record, "throttle_reasons", "pcie_gen")[:2] == [([], 5), ([
        "sw_power_cap", "hw_slowdown", "hw_thermal", "sw_thermal", "hw_power_brake",
        "applications_clocks"], 5)]
    assert facts(record, "busy_processes", "busy_util_percent", "busy_memory_mib")[2:] == [
        (0, 0, 1), (2, 90, 1), (0, 0, 2048)]
    assert statuses(record) == ["ok"] * 5
    assert {step.split()[1] for step in machine.cuda_steps()} == {"GPU-0", "GPU-1", "GPU-2"}


def test_passive_never_starts_cuda():
    machine = Machine()
    machine.cards(1, C2cModeInfoV=1, NvLinks=["switch"], Fabric=[2, 0], RemappedRows=[0, 1, 1, 1])
    record = machine.measure()
    assert machine.cuda_steps() == []
    assert facts(record, "host_link", "fabric", "row_remap_pending", "row_remap_failed",
                 "pcie_gen") == [("c2c", "not_ready", True, True, None)]


@pytest.mark.parametrize("driver", ["new", "old"])
def test_a_grace_hopper_is_neither_busy_with_cached_files_nor_short_of_a_fabric(driver):
    machine = Machine()
    machine.cards(1, PciDeviceId=0x234210DE, C2cModeInfoV=1, Memory=[97871, 500, 9000],
                  NvLinks=["00000019:01:00.0"] * 6, Fabric=[1, 0])
    record = machine.measure(QUICK, driver=driver)
    assert facts(record, "host_link", "busy_memory_mib", "fabric") == [("c2c", None, None)]
    assert "memory.read" in record["gpus"][0]["results"]


def test_an_older_driver_leaves_facts_unknown():
    machine = Machine()
    machine.cards(1, Serial={"error": 3}, Reasons=4)
    record = machine.measure(QUICK, driver="old")
    assert statuses(record) == ["ok"]
    assert facts(record, "module_id", "serial", "busy_memory_mib", "busy_processes",
                 "memory_total_mib", "pcie_gen_max", "throttle_reasons") == [
        (None, None, None, None, 81559, 5, ["sw_power_cap"])]


def test_lost_and_hanging_cards_spare_their_neighbours():
    machine = Machine()
    lost, hangs_listing, hangs_later, lost_later, _ = machine.cards(5)
    lost["Handle"] = LOST
    hangs_listing["Handle"] = "hang"
    hangs_later["RemappedRows"] = "hang"
    lost_later["VolatileEcc"] = {"series": [0, LOST]}
    machine.log((5, "NVRM: Xid (PCI:0000:1a:00): 79, GPU has fallen off the bus."))
    record = machine.measure(QUICK, env=IMPATIENT)
    assert statuses(record) == ["lost", "timeout", "timeout", "lost", "ok"]
    assert record["gpus"][0]["facts"] == {"xid_codes": [79]}
    assert "reading the GPU's facts" in record["gpus"][2]["reason"]
    assert "host.h2d" in record["gpus"][4]["results"]


@pytest.mark.parametrize("answer, code", [({"error": 18}, 18), ("hang", 10)])
def test_nvml_that_does_not_start_is_the_nodes_error(answer, code):
    machine = Machine()
    machine.cards(1)
    machine.nvml["init"] = answer
    record = machine.measure(QUICK, env=IMPATIENT)
    assert record["facts"]["nvml_error"] == code and record["facts"]["gpus_on_bus"] == 1
    assert record["gpus"] == [] and record["reason"].startswith("starting NVML: ")


def test_cuda_still_measures_without_nvml():
    machine = Machine()
    machine.nvml["init"] = {"error": 18}
    machine.cuda["order"] = ["GPU-0"]
    assert "memory.read" in machine.measure(QUICK)["gpus"][0]["results"]


def test_no_permission_is_not_the_drivers_fault():
    machine = Machine()
    machine.nvml["init"] = {"error": 4}
    record = machine.measure()
    assert record["status"] == "unreached" and "nvml_error" not in record["facts"]


@pytest.mark.parametrize("trouble, expected, cuda_error", [
    ({"start": 802}, ["failed", "failed"], 802),
    ({"start GPU-1": 3}, ["ok", "failed"], None),
    ({"start": "limit"}, ["skipped", "skipped"], None),
    ({"open GPU-0": "limit", "open GPU-1": 999}, ["skipped", "failed"], None)])
def test_whom_a_cuda_error_is_held_against(trouble, expected, cuda_error):
    machine = Machine()
    machine.cards(2)
    machine.cuda["trouble"] = trouble
    record = machine.measure(QUICK)
    assert (statuses(record), record["facts"].get("cuda_error")) == (expected, cuda_error)


def test_trouble_in_one_test():
    machine = Machine()
    machine.cards(3)[1]["VolatileEcc"] = {"series": [0, 1]}
    machine.cuda["trouble"] = {"memory.write GPU-0": "limit", "memory.write GPU-1": 214,
                               "load GPU-2": "wrong"}
    limited, failed, wrong = machine.measure(QUICK)["gpus"]
    assert limited["status"] == "skipped" and "host.h2d" in limited["results"]
    assert failed["status"] == "failed" and failed["facts"]["ecc_uncorrected_volatile"] == 1
    assert wrong["results"]["sustained.bandwidth"]["mismatches"] == 1


def test_mig_is_skipped_with_the_remedy():
    machine = Machine()
    machine.cards(1, MigMode=[1, 1])
    record = machine.measure(QUICK, job_holds=7, env={"CUDA_VISIBLE_DEVICES": "MIG-a,MIG-b"})
    assert statuses(record) == ["skipped"] and "nvidia-smi -mig 0" in record["gpus"][0]["reason"]
    assert record["facts"]["gpus_expected"] == 1 and machine.cuda_steps() == []


def test_a_cgroup_is_told_from_a_card_that_did_not_start():
    machine = Machine()
    machine.cards(1)
    machine.cards(1, granted=False, Handle={"error": 4})
    machine.cards(2, granted=False, listed=False)
    record = machine.measure()
    assert statuses(record) == ["ok"] and record["facts"]["gpus_expected"] == 1
    assert statuses(machine.measure(job_holds=4)) == ["ok"] + ["skipped"] * 3
    machine.cards(1, listed=False)
    assert machine.measure()["facts"]["gpus_expected"] == 2


def test_cuda_reads_the_mask_where_models_differ():
    machine = Machine()
    machine.cards(2)[0]["Name"] = "NVIDIA T400"
    machine.cuda["order"] = ["GPU-1", "GPU-0"]
    for env, uuid in (({}, "GPU-1"), ({"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}, "GPU-0")):
        record = machine.measure(env={"CUDA_VISIBLE_DEVICES": "0", **env})
        assert [gpu["uuid"] for gpu in record["gpus"]] == [uuid]


def test_a_pair_that_only_fell_with_another_is_not_blamed():
    machine = Machine()
    machine.cards(4, NvLinks=["switch"])
    machine.cuda["trouble"] = {"peer.write GPU-0 GPU-1": 220, "peer.write GPU-2 GPU-3": "once"}
    assert links_not_ok(machine.measure(PAIRS)) == {(0, 1): "failed"}
    assert machine.cuda_steps().count("peer.write GPU-2 GPU-3") == 2


def test_a_gpu_that_fails_every_pair_is_given_up_on():
    machine = Machine()
    machine.cards(4, NvLinks=["switch"])
    machine.cuda["trouble"] = {f"peer.write GPU-{a} GPU-{b}": 220
                               for a in range(4) for b in range(4) if 0 in (a, b)}
    bad = links_not_ok(machine.measure(PAIRS))
    assert sorted(bad.values()) == ["failed"] * 3 + ["skipped"] * 3
    assert all(0 in pair for pair in bad)


@pytest.mark.parametrize("trouble, status", [("limit", "skipped"), (999, "failed"),
                                             ("hang", "timeout")])
def test_a_gpu_that_does_not_open_for_pairs_costs_only_itself(trouble, status):
    machine = Machine()
    machine.cards(4)
    machine.cuda["trouble"] = {"peers GPU-2": trouble}
    record = machine.measure(PAIRS, env={"FLEETBW_STEP_TIMEOUT_S": "2"})
    assert [gpu["status"] for gpu in record["gpus"]] == ["ok", "ok", status, "ok"]
    assert len(record["links"]) == 6 and not links_not_ok(record)
