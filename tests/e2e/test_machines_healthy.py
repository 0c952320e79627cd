"""Healthy machines of many kinds, from the driver's answers to the verdict."""

from collections import Counter

import pytest

import servers
from described import WORKER
from nodes import links_not_ok, record_in, statuses
from programs import findings, fleetbw_json, require

require(WORKER.exists(), "a build with CUDA, and make check")

# Each machine with its GPUs, and its ordered pairs by (path, NVLinks, peer access).
MACHINES = {
    "hgx_b200": (servers.hgx_b200, 8, {("nvlink", 18, True): 56}),
    "guest_with_two_of_eight": (servers.hgx_h100_guest, 2, {(None, 0, False): 2}),
    "four_a100_two_bridges": (
        servers.a100_pcie, 4, {("nvlink", 12, True): 4, ("cross_socket", 0, True): 8}),
    "three_a100_one_bridge": (
        lambda: servers.a100_pcie(gpus=3), 3,
        {("nvlink", 12, True): 2, ("cross_socket", 0, True): 4}),
    "l40s": (servers.l40s, 8, {("switch", 0, True): 8, ("host_bridge", 0, True): 16,
                               ("cross_socket", 0, True): 32}),
    "l40s_guest": (servers.l40s_guest, 8, {(None, 0, True): 56}),
    "v100_mesh": (servers.v100_mesh, 8, {("nvlink", 1, True): 16, ("nvlink", 2, True): 16,
                                         ("cross_socket", 0, False): 24}),
    "one_gh200": (lambda: servers.gh200(gpus=1), 1, {}),
    "four_gh200": (servers.gh200, 4, {("nvlink", 6, True): 12}),
    "gb200": (servers.gb200, 4, {("nvlink", 18, True): 12}),
    "geforce_desktop": (servers.geforce_desktop, 2, {("host_bridge", 0, False): 2}),
    "job_with_two_of_eight": (
        lambda: servers.in_job(servers.hgx_h100(), 2, 5), 2, {("nvlink", 18, True): 2}),
    "container_with_two_of_eight": (
        lambda: servers.in_container(servers.hgx_h100(), 6, 7), 2, {("nvlink", 18, True): 2}),
    "exclusive_mode": (
        lambda: servers.in_exclusive_mode(servers.hgx_h100(gpus=2)), 2, {("nvlink", 18, True): 2}),
    "idle_mps_server": (
        lambda: servers.with_mps_server(servers.hgx_h100(gpus=2)), 2, {("nvlink", 18, True): 2}),
}


def pairs(record):
    return Counter((link.get("path"), link["nvlinks"], link["direct"]) for link in record["links"])


def assert_healthy(report):
    assert [f["summary"] for f in report["findings"] if f["severity"] != "note"] == []
    assert report["verdict"] == "ok" and not report["simulated"]


def test_a_standard_run_of_an_hgx_h100_gives_every_result():
    machine = servers.hgx_h100()
    report = machine.report("run", "--store", "store")
    record = record_in("store")
    assert_healthy(report)
    assert report["findings"] == [] and pairs(record) == {("nvlink", 18, True): 56}
    expected = {test["name"] for test in fleetbw_json("tests")
                if test["suite"] != "deep" and not test["name"].startswith(("net.", "nccl."))}
    for gpu, link in zip(record["gpus"], record["links"]):
        assert {*gpu["results"], *link["results"], *record["results"]} == expected
    assert {machine.steps()[gpu, "enable peer"] for gpu in range(8)} == {7}


@pytest.mark.parametrize("name", MACHINES)
def test_a_healthy_machine_has_no_finding_above_a_note(name):
    build, gpus, expected_pairs = MACHINES[name]
    report, record = build().measure("--suite", "standard")
    assert_healthy(report)
    assert statuses(record) == ["ok"] * gpus and pairs(record) == expected_pairs
    assert all("host.h2d" in gpu["results"] for gpu in record["gpus"])
    assert not links_not_ok(record) and all("peer.read" in it["results"] for it in record["links"])
    assert_healthy(build().check("--passive"))


def test_ten_cards_all_copy_directly_though_cuda_allows_each_only_eight_peers():
    machine = servers.l40s()
    for number, port in enumerate(machine.switch(0xE1, 2, top=(4, 16), socket=1)):
        machine.gpu(servers.L40S, f"0000:{0xE4 + number:02x}:00.0", port)
    report, record = machine.measure("--tests=memory.read,peer.write")
    assert_healthy(report)
    assert [link["direct"] for link in record["links"]] == [True] * 90 and not links_not_ok(record)


def test_like_nodes_with_an_unbridged_card_agree():
    for host in ("n1", "n2", "n3"):
        assert_healthy(servers.a100_pcie(host, gpus=3).check(
            "--store", "store", "--tests", "memory.read,host.?2?,peer.write"))
    assert_healthy(fleetbw_json("report", "--store", "store"))


def test_a_job_that_holds_what_it_expects():
    assert_healthy(servers.in_job(servers.hgx_h100(), 2, 5).check("--gpus-expected", 2))


def test_mig_is_no_fault_of_the_node():
    machine = servers.with_mig(servers.hgx_h100(gpus=4), 0, 1)
    assert_healthy(machine.check("--passive"))
    report, record = machine.measure("--tests", "memory.read,peer.write")
    assert statuses(record) == ["skipped", "skipped", "ok", "ok"] and len(record["links"]) == 2
    assert "nvidia-smi -mig 0" in record["gpus"][0]["reason"]
    assert not any(gpu in (0, 1) for gpu, _ in machine.steps())
    assert findings(report) == {("n1", (0, 1), "not_measured")}  # What was not loaded is not ok.


def test_a_card_of_another_driver_or_model_is_not_missing():
    machine = servers.l40s(gpus=3)
    machine.gpus[2].driver = "vfio-pci"
    machine.device("0000:e1:00.0", machine.root_port(0xE0), vendor="0x10de", device="0x128b",
                   **{"class": "0x030000"})  # A console's card, too old for this driver.
    report, record = machine.measure("--passive")
    assert_healthy(report)
    assert (record["facts"]["gpus_on_bus"], record["facts"]["gpus_left_out"]) == (4, 2)
