"""Healthy machines, for described.py.

Names, memory sizes, power limits, the Grace machines' bus IDs and the V100's mesh are as public
output of nvidia-smi shows them. Device IDs, clocks, bus widths and caches follow the data sheets.
The H100's shares of its memory and link are measured; the other cards' shares are assumed.
"""

from dataclasses import replace

from described import Machine, Model, process, under_load

H100 = Model("NVIDIA H100 80GB HBM3", 0x2330, (9, 0), 132, 81559, 5120, 2619, 1980, 50, 700,
             (5, 16), nvlinks=18, pin_share=0.957, link_shares=(0.67, 0.77, 0.885))
B200 = Model("NVIDIA B200", 0x2901, (10, 0), 148, 183359, 7680, 3996, 1965, 126.5, 1000, (5, 16),
             nvlinks=18, nvlink_gb_per_s=50, pin_share=0.9)
A100_PCIE = Model("NVIDIA A100 80GB PCIe", 0x20B5, (8, 0), 108, 81920, 5120, 1512, 1410, 40, 300,
                  (4, 16), nvlinks=12, cores_an_sm=64, pin_share=0.91)
L40S = Model("NVIDIA L40S", 0x26B9, (8, 9), 142, 46068, 384, 9001, 2520, 96, 350, (4, 16),
             pin_share=0.82)
V100 = Model("Tesla V100-SXM2-32GB", 0x1DB5, (7, 0), 80, 32768, 4096, 877, 1530, 6, 300, (3, 16),
             nvlinks=6, cores_an_sm=64, link_shares=(0.78, 0.83, 1.4))
GH200 = Model("NVIDIA GH200 120GB", 0x2342, (9, 0), 132, 97871, 6144, 2619, 1980, 60, 900, (4, 1),
              nvlinks=18, c2c_links=10, link_shares=(0.84, 0.66, 1.1))
GB200 = replace(B200, name="NVIDIA GB200", device_id=0x2941, sm_count=152, memory_mib=189471,
                bus_bits=7936, sm_mhz=2062, power_w=1200, pcie=(4, 1), c2c_links=5,
                link_shares=(0.9, 0.85, 1.4))
RTX_4090 = Model("NVIDIA GeForce RTX 4090", 0x2684, (8, 9), 128, 24564, 384, 10501, 3105, 72, 450,
                 (4, 16), is_geforce=True)


def hgx(model, host, platform, gpus=8):
    """Each GPU has a PCIe switch of its own, whose second port is for its network card."""
    machine = Machine(host, platform)
    for number, bus in enumerate((0x18, 0x2A, 0x3A, 0x5D, 0x9A, 0xAB, 0xBA, 0xDB)[:gpus]):
        port = machine.switch(bus - 3, 2, socket=number // 4)[0]
        machine.gpu(model, f"0000:{bus:02x}:00.0", port).nvlinks = ["switch"] * model.nvlinks
    return machine


def hgx_h100(host="n1", gpus=8):
    machine = hgx(H100, host, "HGX H100 server", gpus)
    for n, port in enumerate(machine.switch(0x02, 4, top=(3, 2))):
        machine.device(f"0000:{5 + n:02x}:00.0", port, top=(3, 2), driver="nvidia-nvswitch",
                       vendor="0x10de", device="0x22a3", **{"class": "0x068000"})
    return machine


def hgx_h100_guest(host="n1", gpus=2):
    """A cloud's share of such a board. It has no NVSwitch, and so no NVLink and no peer access."""
    machine = hgx(H100, host, "Standard PC (Q35 + ICH9, 2009)", gpus)
    machine.is_virtual = machine.hides_tree = True
    machine.has_peer_access = False
    for gpu in machine.gpus:
        gpu.nvlinks = ["down"] * 18
    return machine


def hgx_b200(host="n1", gpus=8):
    """Its NVSwitches are managed through a network adapter, and are not on the bus."""
    return hgx(B200, host, "HGX B200 server", gpus)


def a100_pcie(host="n1", gpus=4):
    """Two cards on each socket, bridged. An odd one has nobody to be bridged to."""
    machine = Machine(host, "A100 PCIe server", cores=32, l3_mib=48, memory_gb_per_s=170)
    for number, bus in enumerate((0x17, 0x65, 0xCA, 0xE3)[:gpus]):
        port = machine.root_port(bus - 1, top=(4, 16), socket=number // 2)
        machine.gpu(A100_PCIE, f"0000:{bus:02x}:00.0", port)
    for first, second in zip(machine.gpus[::2], machine.gpus[1::2]):
        first.nvlinks, second.nvlinks = [second] * 12, [first] * 12
    return machine


def l40s(host="n1", gpus=8):
    """Two cards on each PCIe switch, and two switches on each socket."""
    machine = Machine(host, "L40S server", cores=64, l3_mib=256, memory_gb_per_s=330)
    machine.iommu = "identity"
    for number, bus in enumerate((0x01, 0x41, 0x81, 0xC1)[:(gpus + 1) // 2]):
        ports = machine.switch(bus, 2, top=(4, 16), socket=number // 2)
        for n, port in enumerate(ports[:gpus - 2 * number]):
            machine.gpu(L40S, f"0000:{bus + 3 + n:02x}:00.0", port)
    return machine


def l40s_guest(host="n1", gpus=8):
    """The same cards and wires, of which a guest sees nothing. Nor may it read the kernel log."""
    machine = l40s(host, gpus)
    machine.platform, machine.iommu, machine.log = "Standard PC (Q35 + ICH9, 2009)", None, None
    machine.is_virtual = machine.hides_tree = True
    for gpu in machine.gpus:
        gpu.address = f"0000:00:{7 + gpu.number:02x}.0"
    return machine


def v100_mesh(host="n1"):
    """The hybrid cube mesh. GPUs without an NVLink between them have no peer access."""
    machine = Machine(host, "V100 server", cores=20, l3_mib=50, memory_gb_per_s=65)
    machine.has_peer_access = False
    for number, bus in enumerate((0x03, 0x08, 0x82, 0x87)):
        for n, port in enumerate(machine.switch(bus - 1, 2, top=(3, 16), socket=number // 2)):
            machine.gpu(V100, f"0000:{bus + 2 + n:02x}:00.0", port)
    far_ends = ("123344", "022355", "011336", "001227", "005677", "114667", "245577", "344566")
    for gpu, ends in zip(machine.gpus, far_ends):
        gpu.nvlinks = [machine.gpus[int(end)] for end in ends]
    return machine


def grace(model, host, platform, domains, sockets):
    """Data goes over C2C, beside a PCIe link of one lane. Linux caches files in GPU memory."""
    machine = Machine(host, platform, sockets, cores=72, l3_mib=114, memory_gb_per_s=480)
    machine.files["proc/cpuinfo"] = "processor\t: 0\nFeatures\t: fp asimd sve2"
    machine.iommu, machine.memory["far_share"] = "DMA-FQ", 0.3
    for number, domain in enumerate(domains):
        port = machine.root_port(0, domain, top=model.pcie, socket=number * sockets // len(domains))
        machine.gpu(model, f"{domain:04x}:01:00.0", port).used_mib = 9000
    return machine


def gh200(host="n1", gpus=4):
    """Superchips that are wired to each other have no fabric to join. A lone one has no link up."""
    machine = grace(GH200, host, f"{gpus} x GH200", (0x09, 0x19, 0x29, 0x39)[:gpus], gpus)
    for gpu in machine.gpus:
        wired = [other for other in machine.gpus if other is not gpu] * 6
        gpu.nvlinks[:len(wired)] = wired
        gpu.nvml["Fabric"] = [1, 0]
    return machine


def gb200(host="n1"):
    """One tray of a rack, whose NVSwitches are in other trays."""
    machine = grace(GB200, host, "GB200 NVL tray", (0x08, 0x09, 0x18, 0x19), 2)
    for gpu in machine.gpus:
        gpu.nvlinks = ["switch"] * 18
    return machine


def geforce_desktop(host="n1"):
    """Two cards share sixteen lanes, and CUDA holds them in P2. The first drives the screen."""
    machine = Machine(host, "Desktop", sockets=1, cores=16, l3_mib=64, memory_gb_per_s=70)
    machine.has_peer_access, machine.log = False, None
    for bus in (1, 2):
        port = machine.device(f"0000:00:01.{bus}", top=(5, 8), vendor="0x1022")
        gpu = machine.gpu(RTX_4090, f"0000:{bus:02x}:00.0", port)
        machine.device(f"0000:{bus:02x}:00.1", port, top=(4, 16), driver="snd_hda_intel",
                       vendor="0x10de", device="0x22ba", **{"class": "0x040300"})
        gpu.numa_node, gpu.memory_mhz, gpu.sm_mhz = -1, 10251, 2730
        gpu.nvml.update(PerformanceState=under_load(8, 2), PersistenceMode=0)
        gpu.others = [process("/usr/lib/xorg/Xorg", 4, 0, "graphics", 1810)]
    machine.gpus[0].nvml["DisplayActive"] = 1
    machine.gpus[0].others = [process("/usr/lib/xorg/Xorg", 690, 2, "graphics", 1810),
                              process("/usr/bin/gnome-shell", 180, 1, "graphics", 2044),
                              process("/usr/lib/firefox/firefox", 410, 3, "graphics", 3391)]
    return machine


def in_job(machine, *numbers):
    """Slurm's cgroup gives the job these GPUs, which CUDA and NVML number from 0."""
    for gpu in machine.gpus:
        gpu.is_granted = gpu.number in numbers
    machine.environment["CUDA_VISIBLE_DEVICES"] = ",".join(map(str, range(len(numbers))))
    return machine


def in_container(machine, *numbers):
    """The container has these GPUs' device files, its own process IDs and no kernel log."""
    for gpu in machine.gpus:
        gpu.is_granted = gpu.number in numbers
    machine.pid_offset, machine.log = 5_000_000, None
    return machine


def with_mig(machine, *numbers):
    """MIG mode turns a GPU's NVLinks off."""
    for number in numbers:
        gpu = machine.gpus[number]
        gpu.nvml.update(MigMode=[1, 1], Utilization=None)
        gpu.nvlinks = ["down"] * len(gpu.nvlinks)
    return machine


def in_exclusive_mode(machine):
    for gpu in machine.gpus:
        gpu.nvml["ComputeMode"] = 3
    return machine


def with_nccl(machine):
    """The ranks really check their sums, so a small buffer saves time."""
    machine.cuda["nccl"], machine.environment["FLEETBW_NCCL_MIB"] = True, "10"
    return machine


def with_mps_server(machine):
    """The server stays after its last client has gone."""
    for gpu in machine.gpus:
        gpu.others = [process("nvidia-cuda-mps-server", 30, 0, pid=4120)]
    return machine
