"""Network adapters for described machines, laid out as Linux's drivers show them in sysfs."""

import servers

IB_COUNTERS = ("symbol_error", "link_error_recovery", "link_downed", "port_rcv_errors",
               "port_xmit_discards", "local_link_integrity_errors",
               "excessive_buffer_overrun_errors")
ROUTES = ("Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU\tWindow\tIRTT\n"
          "tun0\t00000000\t0100080A\t0003\t0\t0\t0\t00000080\t0\t0\t0\n"
          "{}\t00000000\t0100000A\t0003\t0\t0\t100\t00000000\t0\t0\t0")


class Files:
    """The files under one folder of a dictionary of files. Setting None takes a file away."""

    def __init__(self, files, folder):
        self.files, self.folder = files, folder

    def update(self, files=(), **more):
        for name, text in {**dict(files), **more}.items():
            self.files[f"{self.folder}/{name}"] = text
            if text is None:
                del self.files[f"{self.folder}/{name}"]
        return self


def add_class_entry(machine, device, kind, name):
    folder = f"sys/bus/pci/devices/{device.address}"
    machine.links[f"sys/class/{kind}/{name}"] = f"{folder}/{kind}/{name}"
    machine.links[f"{folder}/{kind}/{name}/device"] = folder
    return Files(device.files, f"{kind}/{name}")


def interface(machine, name, device=None, **files):
    """Without a device it is one of software's, such as a bond."""
    folder = (add_class_entry(machine, device, "net", name) if device
              else Files(machine.files, f"sys/class/net/{name}"))
    return folder.update({"operstate": "up", "carrier": 1, "type": 1, "mtu": 1500, "speed": 25000,
                          "dev_port": 0, "carrier_down_count": 1, "statistics/rx_crc_errors": 0,
                          **files})


def function(machine, address, above=None, kind="0x020000", driver="mlx5_core", **options):
    return machine.device(address, above, driver=driver, vendor="0x15b3", device="0x1021",
                          **{"class": kind}, **options)


def rdma_port(machine, device, name, link_layer, rate, number=1):
    """Returns the port's files, which know their `device`."""
    adapter = Files(device.files, f"infiniband/{name}")
    if number == 1:
        add_class_entry(machine, device, "infiniband", name)
    adapter.update(fw_ver="28.39.1002", board_id="MT_0000000838", hca_type="MT4129")
    port = Files(device.files, f"{adapter.folder}/ports/{number}")
    port.device, port.adapter = device, adapter
    return port.update({f"counters/{counter}": 0 for counter in IB_COUNTERS}, state="4: ACTIVE",
                       phys_state="5: LinkUp", rate=rate, link_layer=link_layer)


def infiniband(machine, number, address, above=None, rate="400 Gb/sec (4X NDR)", **options):
    device = function(machine, address, above, "0x020700", **options)
    port = rdma_port(machine, device, f"mlx5_{number}", "InfiniBand", rate)
    port.interface = interface(machine, f"ib{number}", device, type=32, mtu=4092, speed=400000)
    return port


def roce(machine, name, interface_name, address, above=None, **options):
    device = function(machine, address, above, **options)
    port = rdma_port(machine, device, name, "Ethernet", "200 Gb/sec (4X HDR)")
    port.interface = interface(machine, interface_name, device, mtu=9000, speed=200000)
    return port.update({"gid_attrs/ndevs/0": interface_name, "hw_counters/out_of_sequence": 0,
                        "hw_counters/rx_icrc_encapsulated": 0})


def efa(machine, name, address, **options):
    device = function(machine, address, driver="efa", **options)
    port = rdma_port(machine, device, name, "Unknown", "100 Gb/sec (4X EDR)")
    port.adapter.update(fw_ver="0.0.0.0", board_id=None, hca_type=None)
    return port.update({f"counters/{counter}": None for counter in IB_COUNTERS}).update(
        {"hw_counters/rx_drops": 0, "hw_counters/retrans_timeout_events": 0})


def bond(machine, name, members, **files):
    for member in members.values():
        member.update({"bonding_slave/mii_status": "up"})
    machine.files["sys/class/net/bonding_masters"] = name
    return interface(machine, name, **{"bonding/slaves": " ".join(members), **files})


def unplug(port):
    """A port without a link goes on showing a rate."""
    port.update(state="1: DOWN", phys_state="2: Polling", rate="10 Gb/sec (4X SDR)")
    port.interface.update(operstate="down", carrier=0, speed=-1)


def remove(machine, port):
    """Takes the port's adapter off the bus."""
    machine.devices.remove(port.device)
    machine.links = {path: target for path, target in machine.links.items()
                     if port.device.address not in target}


def add_management_network(machine):
    interface(machine, "lo", operstate="unknown", type=772, mtu=65536, speed=None)
    machine.files["proc/net/route"] = ROUTES.format("eno1")
    device = function(machine, "0000:f3:00.0", machine.root_port(0xF2), driver="ice", top=(4, 8))
    return interface(machine, "eno1", device)


def beside(machine, gpu):
    """The address and the switch port of the adapter's slot next to a GPU of an HGX server."""
    port, = (device for device in machine.devices
             if device.above is gpu.above.above and device is not gpu.above)
    return f"0000:{int(gpu.address[5:7], 16) + 1:02x}:00.0", port


def with_rails(machine):
    """An InfiniBand adapter beside each GPU, as `machine.ports`, and a management network."""
    machine.ports = [infiniband(machine, gpu.number, *beside(machine, gpu)) for gpu in machine.gpus]
    add_management_network(machine)
    return machine


def hgx_with_rails(host="n1", gpus=2):
    return with_rails(servers.hgx_h100(host, gpus))


def hgx_with_roce(host="n1", gpus=2):
    machine = servers.hgx_h100(host, gpus)
    machine.ports = [roce(machine, f"mlx5_{gpu.number}", f"ens{gpu.number}np0",
                          *beside(machine, gpu)) for gpu in machine.gpus]
    add_management_network(machine)
    return machine


def hgx_with_bond(host="n1"):
    """Both ports of one RoCE adapter are one RDMA port, which shows a single member's rate."""
    machine = servers.hgx_h100(host, gpus=1)
    address, above = beside(machine, machine.gpus[0])
    port = roce(machine, "mlx5_bond_0", "ens1f0", address, above)
    second = function(machine, address[:-1] + "1", above)
    machine.members = {"ens1f0": port.interface, "ens1f1": interface(machine, "ens1f1", second)}
    bond(machine, "bond0", machine.members, mtu=4200, speed=400000)
    port.update({"gid_attrs/ndevs/0": "bond0"})
    return machine


def hgx_with_virtual_functions(host="n1"):
    """A container is given two virtual functions, which show no PCIe link of their own."""
    machine = servers.hgx_h100(host, gpus=1)
    address, above = beside(machine, machine.gpus[0])
    machine.physical_function = function(machine, address, above, "0x020700", top=(4, 16))
    for number in (1, 2):
        device = infiniband(machine, number, f"{address[:-1]}{number}", above,
                            rate="200 Gb/sec (4X HDR)").device
        device.files.update(current_link_speed="Unknown", current_link_width=0,
                            max_link_speed="Unknown", max_link_width=255)
        machine.links[f"sys/bus/pci/devices/{device.address}/physfn"] = (
            f"sys/bus/pci/devices/{address}")
    return machine


def guest_with_efa(host="n1"):
    """The guest knows each device's NUMA node, and nothing else of the tree."""
    machine = servers.l40s_guest(host, gpus=4)
    machine.ports = [efa(machine, f"rdmap{16 + n}s0", f"0000:{16 + n:02x}:00.0") for n in range(4)]
    for gpu, port in zip(machine.gpus, machine.ports):
        gpu.files["numa_node"] = gpu.number // 2
        port.device.files["numa_node"] = 1 - gpu.number // 2
    return machine


def with_nvswitch_management(machine, is_root):
    """Only root can read the product data, and only some functions carry the mark."""
    above = machine.root_port(0x04, top=(3, 2))
    for number in range(4):
        port = infiniband(machine, 20 + number, f"0000:05:00.{number}", above, top=(3, 2),
                          rate="100 Gb/sec (2X HDR)")
        if number >= 2:
            unplug(port)
        if is_root:
            port.device.files["vpd"] = "\0ConnectX7\0VA" + "MN=MLNX:SMDL=SW_MNG:" * (number < 2)
    return machine
