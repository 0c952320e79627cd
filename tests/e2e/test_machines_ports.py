"""Network ports on described machines, from sysfs to the verdict."""

import os
import resource

import pytest

import adapters
import servers
from adapters import hgx_with_rails
from described import WORKER
from nodes import IMPATIENT, statuses
from programs import findings, require

require(WORKER.exists(), "a build with CUDA, and make check")


def ports_of(machine, *args):
    """Each port's facts by its name, from a passive check that must find nothing."""
    report, record = machine.measure("--passive", *args)
    assert findings(report) == set()
    return {port["name"]: port["facts"] for port in record.get("ports", [])}


def some(facts, *names):
    return tuple(facts.get(name) for name in names)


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


def roce_bond(host="n1"):
    machine = servers.hgx_h100(host, gpus=1)
    address, above = adapters.beside(machine, machine.gpus[0])
    port = adapters.roce(machine, "mlx5_bond_0", "ens1f0", address, above)
    second = adapters.function(machine, address[:-1] + "1", above)
    machine.members = {"ens1f0": port.interface,
                       "ens1f1": adapters.interface(machine, "ens1f1", second)}
    adapters.bond(machine, "bond0", machine.members, mtu=4200, speed=400000)
    port.update({"gid_attrs/ndevs/0": "bond0"})
    return machine


def test_a_roce_bond_is_one_port():
    ports = ports_of(roce_bond())
    assert list(ports) == ["mlx5_bond_0:1"]
    assert some(ports["mlx5_bond_0:1"], "link_layer", "rdma", "interface", "mtu", "bond_members",
                "link_downs") == ("ethernet", True, "bond0", 4200, 2, 1)


def test_a_virtual_function_has_its_parents_link():
    machine = servers.hgx_h100(gpus=1)
    address, above = adapters.beside(machine, machine.gpus[0])
    adapters.function(machine, address, above, "0x020700", top=(4, 16))
    for number in range(1, 5):
        device = adapters.infiniband(machine, number, f"{address[:-1]}{number}", above).device
        device.files.update(current_link_speed="Unknown", current_link_width=0,
                            max_link_speed="Unknown", max_link_width=255)
        machine.links[f"sys/bus/pci/devices/{device.address}/physfn"] = (
            f"sys/bus/pci/devices/{address}")
    assert [some(facts, "virtual_function", "pcie_gen", "pcie_width_max", "nearest_gpu_path")
            for facts in ports_of(machine).values()] == [(True, 4, 16, "switch")] * 4


def test_efa_in_a_guest_finds_its_gpus_by_numa_node_and_in_turn():
    machine = servers.l40s_guest(gpus=4)
    for gpu in machine.gpus:
        gpu.files["numa_node"] = gpu.number // 2
    for number in range(4):
        port = adapters.efa(machine, f"rdmap{16 + number}s0", f"0000:{16 + number:02x}:00.0")
        port.device.files["numa_node"] = 1 - number // 2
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
