"""Network ports on described machines, from sysfs to the verdict."""

import os
import resource

import pytest

import adapters
import servers
from adapters import hgx_with_rails
from described import WORKER
from nodes import IMPATIENT, statuses
from programs import findings, fleetbw_json, require

require(WORKER.exists(), "a build with CUDA, and make check")


def ports_of(machine, *args):
    """Each port's facts by its name, from a passive check that must find nothing."""
    report, record = machine.measure("--passive", *args)
    assert findings(report) == set()
    return {port["name"]: port["facts"] for port in record.get("ports", [])}


def some(facts, *names):
    return tuple(facts.get(name) for name in names)


def with_uncabled_second_ports(host):
    machine = hgx_with_rails(host)
    for number, first in enumerate(machine.ports):
        port = adapters.rdma_port(machine, first.device, f"mlx5_{number}", "InfiniBand", "", 2)
        port.interface = adapters.interface(machine, f"ib{number}d1", first.device, dev_port=1)
        adapters.unplug(port)
    return machine


def with_old_and_saturated_counters(host):
    machine = hgx_with_rails(host)
    machine.ports[0].update({"counters/link_downed": int(host[1:]) % 3,
                             "counters/port_xmit_discards": 81000, "counters/symbol_error": 2})
    if host == "n4":
        machine.ports[1].update({"counters/symbol_error": 65535, "counters/link_downed": 255})
    return machine


def with_a_slower_storage_network(host):
    machine = hgx_with_rails(host)
    adapters.roce(machine, "mlx5_2", "ens9np0", "0000:e1:00.0",
                  machine.root_port(0xE0, top=(4, 16)), top=(4, 16))
    return machine


def with_names_in_another_order(host):
    """Linux numbers adapters as they answer, so the slow one has another name on this node."""
    machine = servers.hgx_h100(host, gpus=2)
    for gpu, rate in zip(machine.gpus, ("400 Gb/sec (4X NDR)", "200 Gb/sec (4X HDR)")):
        adapters.infiniband(machine, gpu.number ^ (host == "n4"), *adapters.beside(machine, gpu),
                            rate=rate)
    return machine


def with_an_adapter_in_an_older_slot(host):
    """PCIe 4 carries all that a port of 200 Gb/s needs."""
    machine = servers.a100_pcie(host, gpus=2)
    adapters.infiniband(machine, 0, "0000:31:00.0", machine.root_port(0x30, top=(4, 16)),
                        rate="200 Gb/sec (4X HDR)")
    return machine


def with_nvswitch_management(host):
    machine = adapters.with_rails(servers.hgx_b200(host, gpus=2))
    return adapters.with_nvswitch_management(machine, is_root=host == "n4")


def with_ethernet_alone(host):
    machine = servers.l40s(host, gpus=1)
    adapters.add_management_network(machine)
    return machine


# Each kind of node, with the number of its ports that are in use.
HEALTHY = {hgx_with_rails: 2, adapters.hgx_with_roce: 2, adapters.guest_with_efa: 4,
           adapters.hgx_with_bond: 1, adapters.hgx_with_virtual_functions: 2,
           with_uncabled_second_ports: 2, with_old_and_saturated_counters: 2,
           with_a_slower_storage_network: 3, with_names_in_another_order: 2,
           with_an_adapter_in_an_older_slot: 1, with_nvswitch_management: 2, with_ethernet_alone: 1}


@pytest.mark.parametrize("build", HEALTHY, ids=lambda build: build.__name__)
def test_a_healthy_fleet_has_all_its_ports_ok(build):
    for host in ("n1", "n2", "n3", "n4"):
        assert build(host).check("--passive", "--store", "store")["findings"] == []
    report = fleetbw_json("report", "store", status=None)
    assert [finding["summary"] for finding in report["findings"] if "ports" in finding] == []
    assert report["network"]["findings"] == []
    summary = report["summary"]
    assert summary["ports"] == summary["ports_by_verdict"]["ok"] == 4 * HEALTHY[build]


def test_a_fleet_of_two_makes_is_not_held_to_one_rate():
    for number in range(1, 6):
        machine = (hgx_with_rails if number < 5 else with_an_adapter_in_an_older_slot)(f"n{number}")
        assert machine.check("--passive", "--store", "store")["findings"] == []


def test_a_port_stays_down_in_the_store_until_a_check_sees_it_up():
    def port_findings_after(machine, *args):
        machine.check("--passive", "--store", "store", *args)
        return [(finding["code"], finding["ports"]) for finding in
                fleetbw_json("report", "store", status=None)["findings"] if "ports" in finding]
    unplugged = hgx_with_rails()
    adapters.unplug(unplugged.ports[1])
    assert port_findings_after(hgx_with_rails()) == []
    for _ in range(2):
        assert port_findings_after(unplugged) == [("port_down", ["mlx5_1:1"])]
    assert port_findings_after(hgx_with_rails()) == []


def test_the_facts_of_infiniband_ports():
    machine = hgx_with_rails(gpus=8)
    machine.files["sys/module/nvidia_peermem/version"] = "580.178.04"
    machine.ports[5].update({"counters/symbol_error": 3, "counters/port_xmit_discards": 900})
    report, record = machine.measure("--passive")
    assert report["verdict"] == "ok"
    assert [(port["name"], port["facts"]["nearest_gpu"]) for port in record["ports"]] == [
        (f"mlx5_{gpu.number}:1", gpu.bus_id) for gpu in machine.gpus]
    assert record["ports"][5] == {"name": "mlx5_5:1", "pci_bus_id": "00000000:AC:00.0", "facts": {
        "port_state": "active", "port_physical_state": "link_up", "rdma": True,
        "link_layer": "infiniband", "rate_gbit_per_s": 400, "lanes": 4, "mtu": 4092,
        "interface": "ib5", "adapter": "MT_0000000838", "firmware": "28.39.1002", "numa_node": 1,
        "nearest_gpu": "00000000:AB:00.0", "nearest_gpu_path": "switch", "link_downs": 0,
        "port_errors": {"symbol_error": 3}, "pcie_gen": 5, "pcie_width": 16, "pcie_gen_max": 5,
        "pcie_width_max": 16, "pcie_path_gen_max": 5, "pcie_path_width_max": 16,
        "pcie_bottleneck": "00000000:AC:00.0", "pcie_root_port": "0000:a8:01.0"}}
    limit = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0]
    assert some(record["facts"], "port_patterns", "peermem_loaded", "memlock_limit_mib") == (
        [], True, -1 if limit == resource.RLIM_INFINITY else limit / 2**20)


def test_each_port_of_one_function_has_its_own_interface():
    machine = hgx_with_rails(gpus=1)
    device = machine.ports[0].device
    adapters.rdma_port(machine, device, "mlx5_0", "InfiniBand", "2.5 Gb/sec (1X SDR)", number=2)
    adapters.interface(machine, "ib0.8001", device, mtu=2044)
    adapters.interface(machine, "ib1", device, dev_port=1, mtu=65520)
    assert [some(facts, "interface", "mtu", "rate_gbit_per_s", "lanes")
            for facts in ports_of(machine).values()] == [("ib0", 4092, 400, 4),
                                                         ("ib1", 65520, 2.5, 1)]


def test_saturated_and_unreadable_counters_are_unknown():
    machine = hgx_with_rails()
    machine.ports[0].update({"counters/symbol_error": 65535, "counters/link_downed": 255,
                             "counters/port_rcv_errors": 70000})
    machine.ports[1].update({f"counters/{name}": "N/A (no PMA)" for name in adapters.IB_COUNTERS})
    record = machine.measure("--passive")[1]
    assert [some(port["facts"], "link_downs", "port_errors", "saturated_counters")
            for port in record["ports"]] == [
        (None, {"port_rcv_errors": 70000}, ["link_downs", "symbol_error"]), (None, None, None)]


def test_a_roce_bond_is_one_port():
    ports = ports_of(adapters.hgx_with_bond())
    assert list(ports) == ["mlx5_bond_0:1"]
    assert some(ports["mlx5_bond_0:1"], "link_layer", "rdma", "interface", "mtu", "bond_members",
                "link_downs") == ("ethernet", True, "bond0", 4200, 2, 1)


def test_a_virtual_function_has_its_parents_link():
    machine = adapters.hgx_with_virtual_functions()
    assert [some(facts, "virtual_function", "pcie_gen", "pcie_width_max", "nearest_gpu_path")
            for facts in ports_of(machine).values()] == [(True, 4, 16, "switch")] * 2


def test_efa_in_a_guest_finds_its_gpus_by_numa_node_and_in_turn():
    machine = adapters.guest_with_efa()
    for port in machine.ports:
        port.update({"hw_counters/rx_drops": 7, "hw_counters/retrans_timeout_events": 40})
    assert [some(facts, "link_layer", "rate_gbit_per_s", "mtu", "port_errors", "nearest_gpu_path",
                 "nearest_gpu") for facts in ports_of(machine).values()] == [
        ("efa", 100, None, {"rx_drops": 7}, None, machine.gpus[n].bus_id) for n in (2, 3, 0, 1)]


def test_an_adapter_on_a_root_port_goes_by_its_socket():
    machine = servers.a100_pcie(gpus=2)
    for socket in (0, 1):
        above = machine.root_port(0x30 + 0x70 * socket, socket=socket)
        adapters.infiniband(machine, socket, f"0000:{0x31 + 0x70 * socket:02x}:00.0", above)
    assert [facts["nearest_gpu_path"] for facts in ports_of(machine).values()] == [
        "host_bridge", "cross_socket"]


@pytest.mark.parametrize("is_root", [False, True])
def test_the_adapter_that_manages_the_nvswitches_is_no_port(is_root):
    machine = adapters.with_rails(servers.hgx_b200(gpus=2))
    adapters.with_nvswitch_management(machine, is_root)
    assert list(ports_of(machine)) == ["mlx5_0:1", "mlx5_1:1"]


def test_without_an_active_rdma_port_the_default_routes_interface_is_listed():
    machine = hgx_with_rails()
    adapters.unplug(machine.ports[0])
    machine.ports[1].update(state="2: INIT")
    record = machine.measure("--passive")[1]
    assert [(port["name"], *some(port["facts"], "rdma", "port_state", "port_physical_state",
                                 "rate_gbit_per_s")) for port in record["ports"]] == [
        ("mlx5_0:1", True, "down", "polling", None), ("mlx5_1:1", True, "init", "link_up", None),
        ("eno1", False, "active", None, 25)]


def test_ports_that_hang_cost_no_gpu_its_figures(tmp_path):
    machine = servers.hgx_h100(gpus=1)
    os.mkfifo(tmp_path / "never-written")
    machine.links["proc/net/route"] = tmp_path / "never-written"
    report, record = machine.measure(env=IMPATIENT)
    assert statuses(record) == ["ok"] and "memory.read" in record["gpus"][0]["results"]
    assert "no answer" in record["facts"]["ports_error"] and "port_patterns" not in record["facts"]
    assert findings(report) == set()
