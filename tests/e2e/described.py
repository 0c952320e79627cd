"""Machines that we do not have, on which the real fleetbw, agent and worker run.

A Machine is written out as a sysfs tree, a kernel log and the machine.json that the stand-ins in
tests/machines/ answer from. docs/machines.md says how to describe one and how to break it.
"""

import json
import shutil
import struct
import time
import uuid
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import nodes
from programs import BUILD, FIXTURES

WORKER = BUILD / "tests" / "machines" / "fleetbw-worker"
NCCL_RANK = WORKER.with_name("fleetbw-nccl")
RECORDED = {name: result["median"] for name, result in
            json.loads((FIXTURES / "h100.json").read_text())["gpus"][0]["results"].items()}
TENSOR_RATES = {f"compute.{name}": RECORDED[f"compute.{name}"]
                for name in ("bf16", "fp16", "tf32", "fp8", "fp64")}
TENSOR_RATES["sustained.bf16"] = 0.88 * TENSOR_RATES["compute.bf16"]  # Under the power cap.
GT_PER_S = {1: 2.5, 2: 5.0, 3: 8.0, 4: 16.0, 5: 32.0}

# What the host's calls take on a paced machine, as tests/bench/gpu_calls timed them on an H100.
# Switching peer access on takes two GPUs, so its time is assumed.
SECONDS = {**json.loads((FIXTURES / "h100-calls.json").read_text()), "peer_access": 0.002}

LOST, RESET_REQUIRED = {"error": 15}, {"error": 16}  # NVML's.
HANG = {"hang": True}
FLIP = {"flip": True}


def error(code, **more):
    return {"error": code, **more}


def speed(share):
    return {"speed": share}


def series(*answers):
    """Each question gets the next answer, and the last one repeats."""
    return {"series": answers}


def under_load(idle, loaded):
    """The second answer holds while a worker has a context on the GPU."""
    return {"idle": idle, "loaded": loaded}


def under_products(then, otherwise):
    """The first answer holds while the GPU multiplies matrices, and the second under other load."""
    return {"multiplying": then, "else": otherwise}


def after(step, then, before=None, count=1):
    """The answer changes once the GPU has taken a step of CUDA's `count` times."""
    return {"step": step, "count": count, "before": before, "after": then}


def process(name="python", memory_mib=2600, utilization=100, kind="compute", pid=7001):
    """Somebody else's process. Its kind is compute, graphics, mps_client or unlisted."""
    return {"name": name, "pid": pid, "memory_mib": memory_mib, "utilization": utilization, kind: 1}


def xid_line(gpu, code, text="pid=7001, name=python"):
    return f"NVRM: Xid (PCI:{gpu.address[:10]}): {code}, {text}"


def link_gb_per_s(generation, width):
    return GT_PER_S[generation] * width / 8 * (0.8 if generation < 3 else 128 / 130)


@dataclass(frozen=True)
class Model:
    name: str
    device_id: int
    capability: tuple
    sm_count: int
    memory_mib: int
    bus_bits: int
    memory_mhz: int
    sm_mhz: int
    l2_mib: float
    power_w: int
    pcie: tuple
    nvlinks: int = 0
    nvlink_gb_per_s: float = 25
    c2c_links: int = 0
    cores_an_sm: int = 128
    pin_share: float = 0.93  # What reads reach of the memory's pin rate.
    link_shares: tuple = (0.83, 0.85, 1.5)  # What copies reach of the link: up, down and both.
    is_geforce: bool = False


class Device:
    """A PCI function. `top` is its fastest link as (generation, width), and `now` its state."""

    def __init__(self, address, above=None, top=(5, 16), now=None, socket=0, driver=None, **files):
        self.address, self.above, self.top, self.now = address, above, top, now
        self.socket = above.socket if above else socket
        self.numa_node = self.socket
        self.driver = driver
        self.acs_control = None  # Only root can read it.
        self.files = {"vendor": "0x1000", "device": "0xc030", "class": "0x060400", **files}

    @property
    def path(self):
        """From the root port down. Its links join the first to the second, and so on in pairs."""
        return [*(self.above.path if self.above else []), self]

    @property
    def link(self):
        """The state of the link that ends here."""
        ends = self.path[-2:] if len(self.path) % 2 == 0 else [self]
        return tuple(map(min, zip(*(end.now or end.top for end in ends))))

    def config(self):
        if self.acs_control is None:
            return bytes(64)
        config = bytearray(4096)  # The extended capabilities are AER and then ACS.
        struct.pack_into("<I", config, 0x100, 0x0001 | 0x148 << 20)
        struct.pack_into("<IHH", config, 0x148, 0x000D, 0x5F, self.acs_control)
        return config


class Gpu(Device):
    """`nvml` and `cuda` hold what the driver answers otherwise than a healthy card's would."""

    def __init__(self, host, number, model, address, above, **options):
        options = {"top": model.pcie, "driver": "nvidia", **options}
        super().__init__(address, above, vendor="0x10de", device=f"0x{model.device_id:04x}",
                         **{"class": "0x030000" if model.is_geforce else "0x030200"}, **options)
        self.number, self.model = number, model
        self.minor, self.module_id = number, number + 1
        self.uuid = f"GPU-{uuid.uuid5(uuid.NAMESPACE_DNS, f'{number}.{host}')}"
        self.memory_mhz, self.sm_mhz = model.memory_mhz, model.sm_mhz  # Under load.
        self.nvlinks = ["down"] * model.nvlinks  # Or "switch", or the Gpu at the other end.
        self.is_listed = self.is_granted = self.has_peer_access = True
        self.used_mib = 0
        self.others = []
        self.nvml, self.cuda = {}, {}

    @property
    def bus_id(self):
        return f"0000{self.address.upper()}"

    @property
    def host_gb_per_s(self):
        if self.model.c2c_links:
            return self.model.c2c_links * 44.712
        return min(link_gb_per_s(*end.link) for end in self.path[::-2])

    def rates(self):
        """The recorded H100's, scaled by this card's memory, arithmetic and link."""
        model = self.model
        memory = self.memory_mhz * model.bus_bits / 4e3 * model.pin_share / RECORDED["memory.read"]
        cores = model.sm_count * self.sm_mhz / (132 * 1980)
        rates = {name: rate * memory for name, rate in RECORDED.items()
                 if name.startswith(("memory.", "pattern."))}
        rates.update({name: RECORDED[name] for name in (
            "latency.memory", "latency.l2", "host.h2d_pageable", "host.d2h_pageable")})
        rates.update({name: rate * cores for name, rate in TENSOR_RATES.items()})
        return {**rates, "map.tensor": RECORDED["map.tensor"] * self.sm_mhz / 1980,
                "cache.l2": RECORDED["cache.l2"] * cores,
                "compute.fma": RECORDED["compute.fma"] * cores * model.cores_an_sm / 128,
                "map.sm": RECORDED["map.sm"] * self.sm_mhz / 1980,
                "host.h2d": self.host_gb_per_s * model.link_shares[0],
                "host.d2h": self.host_gb_per_s * model.link_shares[1]}

    def healthy_answers(self):
        model, (generation, width) = self.model, self.link
        answers = {
            "Handle": 0, "RegisterEvents": 0, "UUID": self.uuid, "Name": model.name,
            "BusId": self.bus_id, "PciDeviceId": model.device_id << 16 | 0x10DE,
            "MinorNumber": self.minor, "VbiosVersion": "96.00.DA.00.0C", "PersistenceMode": 1,
            "ComputeMode": 0, "DisplayActive": 0, "Utilization": 0,
            "MemoryBusWidth": model.bus_bits, "MaxMemoryClock": model.memory_mhz,
            "MaxSmClock": model.sm_mhz, "MemoryClock": under_load(405, self.memory_mhz),
            "SmClock": under_load(345, under_products(self.sm_mhz * 7 // 10, self.sm_mhz)),
            "Temperature": under_load(30, under_products(66, 51)),
            "Reasons": under_load(1, under_products(4, 0)), "PerformanceState": under_load(8, 0),
            "GpuMaxPcieLinkGeneration": self.top[0], "PcieReplayCounter": 0,
            "CurrPcieLinkGeneration": under_load(1, generation), "CurrPcieLinkWidth": width,
            "PowerUsage": under_load(model.power_w * 100,
                                     under_products(model.power_w * 990, model.power_w * 750)),
            "Field 230": 0, "Threshold 0": 92, "Threshold 1": 89,
            **dict.fromkeys(("EnforcedPowerLimit", "PowerManagementLimit",
                             "PowerManagementDefaultLimit"), model.power_w * 1000)}
        if model.nvlinks:
            answers["NvLinks"] = [getattr(end, "bus_id", end) for end in self.nvlinks]
            fields = (213, 214, 215) if model.capability >= (10, 0) else (161, 162, 163)
            answers.update({f"Field {field}": [0] * model.nvlinks for field in fields})
        if model.c2c_links:
            answers.update({"C2cModeInfoV": 1, "Field 170": model.c2c_links,
                            "Field 171": [1] * model.c2c_links,
                            "Field 172": [44712] * model.c2c_links})
        if not model.is_geforce:
            answers.update(self.data_centre_answers())
        return answers

    def data_centre_answers(self):
        answers = {"Serial": str(int(self.uuid[4:12], 16)).rjust(13, "1"), "ValidateInforom": 0,
                   "BoardPartNumber": "692-2G520-0200-000", "ModuleId": self.module_id,
                   "EccMode": [1, 1], "DefaultEccMode": 1, "VolatileUncorrected": 0,
                   "AggregateUncorrected": 0, "VolatileCorrected": 0, "AggregateCorrected": 0}
        if self.model.capability < (8, 0):
            return {**answers, "RetiredPages": [0, 0], "RetiredPagesPendingStatus": 0}
        answers.update({"Field 82": under_load(36, under_products(52, 58)), "Threshold 2": 95})
        answers.update(RemappedRows=[0, 0, 0, 0], SramThresholdExceeded=0)
        if self.model.capability[1] == 0:
            answers["MigMode"] = [0, 0]
        if self.model.capability >= (9, 0):
            answers["Fabric"] = [3, 0] if "switch" in self.nvlinks else [0, 0]
        return answers


class Machine:
    def __init__(self, host="n1", platform="Server 9", sockets=2, cores=56, l3_mib=105,
                 memory_gb_per_s=240):
        self.host, self.platform, self.sockets, self.cores = host, platform, sockets, cores
        self.is_virtual = self.is_paced = False
        self.hides_tree = False  # A guest's GPUs all seem to be on its first bus.
        self.has_peer_access = True
        self.iommu = None  # Or the type of its groups, such as "identity" or "DMA-FQ".
        self.devices, self.gpus = [], []
        self.memory = {"gb_per_s": memory_gb_per_s, "l3_mib": l3_mib, "far_share": 0.9,
                       "staged_share": 0.85}
        self.nvml = {"Init": 0, "DriverVersion": "580.178.04"}
        self.nvml_lacks = []
        self.cuda = {"version": 13000, "cublas": 130100}
        self.seconds = dict(SECONDS)
        self.pid_offset = 0
        self.log = []  # (age in seconds, text), or None if this user may not read it.
        self.files, self.links = {}, {}  # A symbolic link's path, and its target.
        self.environment = {}
        self.programs = []  # Further programs of ours that it has, such as fleetbw-network.
        self.root = Path(f"{host}-root").resolve()

    def device(self, address, above=None, **options):
        self.devices.append(Device(address, above, **options))
        return self.devices[-1]

    def gpu(self, model, address, above=None, **options):
        """GPUs are added in the order of the bus, which is NVML's."""
        self.gpus.append(Gpu(self.host, len(self.gpus), model, address, above, **options))
        self.devices.append(self.gpus[-1])
        return self.gpus[-1]

    def remove(self, gpu):
        self.devices.remove(gpu)
        self.gpus.remove(gpu)
        for number, other in enumerate(self.gpus):
            other.number = other.minor = number

    def root_port(self, bus, domain=0, **options):
        return self.device(f"{domain:04x}:{bus:02x}:01.0", vendor="0x8086", **options)

    def switch(self, bus, ports, top=(5, 16), socket=0):
        """Adds a root port and a switch under it, and returns the switch's downstream ports."""
        upstream = self.device(f"0000:{bus + 1:02x}:00.0",
                               self.root_port(bus, top=top, socket=socket), top=top)
        return [self.device(f"0000:{bus + 2:02x}:{n:02x}.0", upstream, top=top)
                for n in range(ports)]

    def peer_gb_per_s(self, first, second):
        """The rate of a direct copy, or 0 without peer access. PCIe's shares are assumed."""
        nvlinks = first.nvlinks.count(second) + min(first.nvlinks.count("switch"),
                                                    second.nvlinks.count("switch"))
        if nvlinks:
            return nvlinks * first.model.nvlink_gb_per_s * 0.85
        if first is second or not all(it.has_peer_access for it in (self, first, second)):
            return 0
        if first.path[0] is not second.path[0]:
            share = 0.72 if first.socket == second.socket else 0.58
        else:
            share = 0.36 if (first.above.acs_control or 0) & 0xC else 0.83
        return share * min(first.host_gb_per_s, second.host_gb_per_s)

    def shared_links(self, gpu):
        """Its own link, each uplink above it and its socket's memory, with who else uses them."""
        def link(gb_per_s, is_user):
            return {"one_way": gb_per_s * max(gpu.model.link_shares[:2]),
                    "both_ways": gb_per_s * gpu.model.link_shares[2],
                    "gpus": [other.number for other in self.gpus if is_user(other)]}
        uplinks = [link(link_gb_per_s(*end.link), lambda other: end in other.path)
                   for end in gpu.path[1:-1:2]]
        socket = {"one_way": self.memory["gb_per_s"] * 0.8, "both_ways": self.memory["gb_per_s"],
                  "gpus": [other.number for other in self.gpus if other.socket == gpu.socket]}
        return [link(gpu.host_gb_per_s, lambda other: other is gpu), *uplinks, socket]

    def describe_gpu(self, gpu):
        model = gpu.model
        is_usable = gpu.is_listed and gpu.is_granted and gpu.driver == "nvidia"
        return {
            "uuid": gpu.uuid, "address": gpu.address, "numa_node": gpu.socket,
            "in_nvml": is_usable, "in_cuda": is_usable, "others": gpu.others, "cuda": gpu.cuda,
            "nvml": {**gpu.healthy_answers(), **gpu.nvml}, "rates": gpu.rates(),
            "memory": {"total_mib": model.memory_mib, "reserved_mib": 480,
                       "used_mib": gpu.used_mib},
            "attributes": {"sm_count": model.sm_count, "bus_bits": model.bus_bits,
                           "sm_threads": 1536 if model.capability[1] else 2048,
                           "l2_bytes": int(model.l2_mib * 2**20), "major": model.capability[0],
                           "minor": model.capability[1]},
            "links": self.shared_links(gpu),
            "peer_gb_per_s": [self.peer_gb_per_s(gpu, other) for other in self.gpus]}

    def describe(self):
        sockets = 1 if self.hides_tree else self.sockets
        shape = (f"package:{sockets} [numa] l3:1(size={self.memory['l3_mib'] << 20}) "
                 f"core:{self.cores} pu:1")
        return {"paced": self.is_paced, "seconds": self.seconds, "pid_offset": self.pid_offset,
                "host": {"hwloc": shape, **self.memory}, "nvml": self.nvml, "cuda": self.cuda,
                "nvml_lacks": dict.fromkeys(self.nvml_lacks, True),
                "gpus": [self.describe_gpu(gpu) for gpu in self.gpus]}

    def put(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(f"{text}\n")

    def write_device(self, device):
        path = device.path[-1:] if self.hides_tree else device.path
        folder = self.root.joinpath(f"sys/devices/pci{path[0].address[:7]}",
                                    *(part.address for part in path))
        below = [other for other in self.devices if other.above is device]
        state = below[0].link if below and len(device.path) % 2 else device.link
        first_cpu = 0 if self.hides_tree else device.socket * self.cores
        files = {"numa_node": -1 if self.hides_tree else device.numa_node,
                 "local_cpulist": f"{first_cpu}-{first_cpu + self.cores - 1}"}
        for kind, (generation, width) in (("max", device.top), ("current", state)):
            files[f"{kind}_link_speed"] = f"{GT_PER_S[generation]} GT/s PCIe"
            files[f"{kind}_link_width"] = width
        if self.iommu:
            files["iommu_group/type"] = self.iommu
        for name, text in {**files, **device.files}.items():
            self.put(folder / name, text)
        (folder / "config").write_bytes(device.config())
        (self.root / "sys/bus/pci/devices" / device.address).symlink_to(folder)
        if device.driver:
            bound = self.root / "sys/bus/pci/drivers" / device.driver
            bound.mkdir(parents=True, exist_ok=True)
            (bound / device.address).symlink_to(folder)
            (folder / "driver").symlink_to(bound)

    def write(self):
        """Writes the machine out as it is at boot, with the programs beside its worker."""
        shutil.rmtree(self.root, ignore_errors=True)
        (self.root / "sys/bus/pci/devices").mkdir(parents=True)
        for device in self.devices:
            if not self.hides_tree or device.driver:
                self.write_device(device)
        files = {"proc/cpuinfo": f"processor\t: 0\nflags\t\t: fpu{' hypervisor' * self.is_virtual}",
                 "proc/sys/kernel/random/boot_id": uuid.uuid5(uuid.NAMESPACE_DNS, self.host),
                 "sys/class/dmi/id/product_name": self.platform, "dev/nvidiactl": "",
                 "machine.json": json.dumps(self.describe())}
        files.update({f"sys/devices/system/cpu/cpu{n * self.cores}/topology/physical_package_id": n
                      for n in range(self.sockets)})
        files.update({f"dev/nvidia{gpu.minor}": "" for gpu in self.gpus
                      if gpu.is_granted and gpu.driver == "nvidia"})
        if self.log is not None:
            files["dev/kmsg"] = "\n".join(f"4,{n},{int((time.monotonic() - age) * 1e6)},-;{text}"
                                          for n, (age, text) in enumerate(self.log))
        for path, text in {**files, **self.files}.items():
            self.put(path, text)
        for path, target in self.links.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).symlink_to(self.root / target)
        (self.root / "bin").mkdir()
        for program in ("fleetbw", "fleetbw-agent"):
            shutil.copy(BUILD / program, self.root / "bin")
        (self.root / "bin/fleetbw-worker").symlink_to(WORKER)
        if self.cuda.get("nccl"):
            shutil.copy(BUILD / "fleetbw-network", self.root / "bin")
            (self.root / "bin/fleetbw-nccl").symlink_to(NCCL_RANK)
        for program in self.programs:
            (self.root / "bin" / program).symlink_to(BUILD / program)

    def start(self, *args, env=None):
        """Boots the machine, and starts fleetbw on it."""
        self.write()
        return nodes.start(*args, program=self.root / "bin/fleetbw",
                           env={"FLEETBW_SYSROOT": str(self.root), "SLURMD_NODENAME": self.host,
                                **self.environment, **(env or {})})

    def report(self, *args, env=None):
        """Runs a command of fleetbw's that judges, and returns its report."""
        return nodes.finish(self.start(*args, "--format", "json", env=env))

    def check(self, *args, env=None):
        return self.report("check", *args, env=env)

    def measure(self, *args, env=None):
        """Runs `fleetbw check` with an empty store, and returns its report and the record."""
        store = nodes.new_store()
        return self.check(*args, "--store", store, env=env), nodes.record_in(store)

    def steps(self):
        """How often the last run took each step of CUDA's, by (GPU, step). The node is GPU -1."""
        counts = Counter()
        for _, count, name in struct.iter_unpack("=II56s",
                                                 (self.root / "state").read_bytes()[:4096 * 64]):
            gpu, _, step = name.rstrip(b"\0").decode().partition(" ")
            if count:
                counts[int(gpu), step] = count
        return counts


def install(*machines):
    """A fleetbw for a Slurm job, whose agent on each node finds the machine of that name."""
    folder = Path("bin").resolve()
    folder.mkdir()
    for machine in machines:
        machine.write()
        (folder / machine.host).symlink_to(machine.root)
    for program in ["fleetbw-agent", *machines[0].programs]:
        (folder / program).write_text(
            '#!/bin/sh\nexport FLEETBW_SYSROOT="${0%/*}/$SLURMD_NODENAME"\n'
            f'exec "$FLEETBW_SYSROOT/bin/{program}" "$@"\n')
        (folder / program).chmod(0o755)
    return shutil.copy(BUILD / "fleetbw", folder)
