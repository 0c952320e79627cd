"""Ways to break a described machine's network ports that show in sysfs, without any traffic."""

from functools import partial

import adapters
from breakages import PASSIVE, draws

SECOND = ("mlx5_1:1",)


def port_draws(code, severity, ports=SECOND, on=adapters.hgx_with_rails, like_nodes=3, **options):
    return draws(code, severity, (), ports=ports, on=on, args=PASSIVE, like_nodes=like_nodes,
                 **options)


on_roce = partial(port_draws, on=adapters.hgx_with_roce)


@port_draws("port_down", "critical")
def a_cable_is_pulled(machine, _):
    adapters.unplug(machine.ports[1])


@port_draws("port_down", "critical", like_nodes=0, past_runs=1)
def a_lone_nodes_cable_is_pulled(machine, _):
    adapters.unplug(machine.ports[1])


@port_draws("port_down", "critical", like_nodes=0, policy={"expect": [{"ports": 2}]})
def a_new_node_has_a_cable_fewer_than_the_policy_expects(machine, _):
    adapters.unplug(machine.ports[1])


@port_draws("port_down", "critical", ("mlx5_0:1", "mlx5_1:1"))
def every_cable_is_pulled(machine, _):
    for port in machine.ports:
        adapters.unplug(port)


@port_draws("port_down", "critical", says="subnet manager")
def a_port_waits_for_its_subnet_manager(machine, _):
    machine.ports[1].update(state="2: INIT")


@port_draws("port_down", "critical", ("mlx5_0:1",), says="19:00")
def an_adapter_is_gone_and_the_next_has_taken_its_name(machine, gpu):
    for port in machine.ports:
        adapters.remove(machine, port)
    adapters.infiniband(machine, 0, *adapters.beside(machine, gpu))


@port_draws("port_down", "critical", ("mlx5_0:1", "mlx5_1:1"))
def the_rdma_driver_did_not_load_after_a_kernel_update(machine, _):
    for port in machine.ports:
        adapters.remove(machine, port)


@port_draws("port_down", "critical", ("rdmap17s0:1",), on=adapters.guest_with_efa)
def a_guest_came_up_with_an_efa_device_too_few(machine, _):
    adapters.remove(machine, machine.ports[1])


@port_draws("port_degraded", "critical")
def a_cable_trains_two_of_its_four_lanes(machine, _):
    machine.ports[1].update(rate="200 Gb/sec (2X NDR)")


@port_draws("port_degraded", "critical")
def a_cable_of_the_last_generation_was_fitted(machine, _):
    machine.ports[1].update(rate="200 Gb/sec (4X HDR)")


@port_draws("port_degraded", "critical", ("mlx5_0:1", "mlx5_1:1"), like_nodes=0,
            policy={"expect": [{"port_rate_gbit_per_s": 400}]})
def every_port_is_slower_than_the_policy_expects(machine, _):
    for port in machine.ports:
        port.update(rate="200 Gb/sec (4X HDR)")


@port_draws("port_degraded", "critical", says="x8")
def an_adapter_trains_at_half_its_pcie_width(machine, _):
    machine.ports[1].device.now = (5, 8)


@port_draws("port_degraded", "critical", like_nodes=0)
def a_lone_nodes_adapter_trains_two_pcie_generations_down(machine, _):
    machine.ports[1].device.now = (3, 16)


@port_draws("port_degraded", "critical", ("mlx5_1:1", "mlx5_2:1"),
            on=adapters.hgx_with_virtual_functions)
def the_parent_of_virtual_functions_trains_at_half_its_width(machine, _):
    machine.physical_function.now = (4, 8)


@port_draws("port_degraded", "critical", ("mlx5_bond_0:1",), on=adapters.hgx_with_bond)
def a_bond_loses_a_member_and_its_rdma_port_shows_the_same_rate(machine, _):
    machine.members["ens1f1"].update({"bonding_slave/mii_status": "down"}, operstate="down",
                                     carrier=0, speed=-1)


@port_draws("port_errors", "warning")
def an_infiniband_link_has_been_flapping(machine, _):
    machine.ports[1].update({"counters/link_downed": 41, "counters/link_error_recovery": 7})


@on_roce("port_errors", "warning")
def an_ethernet_link_has_been_flapping(machine, _):
    machine.ports[1].interface.update(carrier_down_count=58)


@on_roce("config_drift", "warning", says="1500")
def a_roce_port_has_the_default_mtu(machine, _):
    machine.ports[1].interface.update(mtu=1500)


@port_draws("config_drift", "warning", says="28.36")
def an_adapter_missed_a_firmware_update(machine, _):
    machine.ports[1].adapter.update(fw_ver="28.36.1010")
