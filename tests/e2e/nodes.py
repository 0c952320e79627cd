"""Measures one node without MPI, and builds machines for the real worker to find."""

import json
import os
import shutil
import struct
import subprocess
import time
from pathlib import Path

from programs import BUILD

MEASURE = BUILD / "measure-node"
STANDINS = BUILD / "tests" / "agent"
SPEEDS = {1: "2.5", 2: "5.0", 3: "8.0", 4: "16.0", 5: "32.0"}


def start(plan, host="n1", job_holds=-1, cancel_at=None, env=None, program=MEASURE):
    command = [program, json.dumps(plan), host, str(job_holds)]
    ours = {name: value for name, value in os.environ.items() if not name.startswith("CUDA_")}
    return subprocess.Popen(command + ([str(cancel_at)] if cancel_at else []), text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                            env={**ours, **(env or {})})


def finish(process):
    output, errors = process.communicate(timeout=120)
    assert process.returncode == 0 and "Sanitizer" not in errors, errors
    return json.loads(output)


def measure(plan, **options):
    return finish(start(plan, **options))


def statuses(record):
    return [gpu["status"] for gpu in record["gpus"]]


def links_not_ok(record):
    return {(link["from"], link["to"]): link["status"]
            for link in record["links"] if link["status"] != "ok"}


def h100(number, address):
    """What the stand-in for NVML says of a healthy card."""
    return {
        "Handle": 0, "UUID": f"GPU-{number}", "Name": "NVIDIA H100 80GB HBM3",
        "BusId": f"0000{address.upper()}", "PciDeviceId": 0x233010DE, "Serial": f"165{number}",
        "BoardPartNumber": "692-2G520", "VbiosVersion": "96.00.99", "ModuleId": number + 1,
        "MemoryBusWidth": 5120, "MaxMemoryClock": 2619, "MaxSmClock": 1980, "MigMode": [0, 1],
        "PersistenceMode": 1, "Memory": [81559, 1500, 1], "Processes": 0, "Utilization": 0,
        "GpuMaxPcieLinkGeneration": 5, "CurrPcieLinkGeneration": {"idle": 1, "loaded": 5},
        "CurrPcieLinkWidth": 16, "PcieReplayCounter": {"series": [40, 43]}, "C2cModeInfoV": 0,
        "MemoryClock": {"idle": 405, "loaded": 2619}, "SmClock": {"idle": 345, "loaded": 1965},
        "Temperature": {"idle": 30, "loaded": 51}, "Reasons": {"idle": 1, "loaded": 0},
        "EccMode": [1, 0], "DefaultEccMode": 1, "VolatileEcc": 0, "AggregateEcc": 4,
        "RemappedRows": [1, 2, 0, 0], "EnforcedPowerLimit": 699500,
        "PowerManagementDefaultLimit": 700000, "PerformanceState": 0,
    }


class Machine:
    """A sysfs tree, and the scripts of the stand-ins for NVML and CUDA."""

    def __init__(self, virtual=False):
        self.root = Path("root").resolve()
        self.nvml = {"init": 0, "driver": "580.178.04", "gpus": []}
        self.cuda = {"trouble": {}}
        self.write("proc/cpuinfo", f"processor\t: 0\nflags\t\t: fpu{' hypervisor' * virtual} sse")
        self.write("sys/class/dmi/id/product_name", "Server 9 ")
        self.write("dev/nvidiactl", "")
        for socket in (0, 1):
            self.write(f"sys/devices/system/cpu/cpu{socket * 32}/topology/physical_package_id",
                       socket)
        (self.root / "sys/bus/pci/devices").mkdir(parents=True)
        (self.root / "sys/bus/pci/drivers/nvidia").mkdir(parents=True)
        # The agent looks for its worker beside itself.
        self.program = shutil.copy(MEASURE, ".")
        os.symlink(STANDINS / "fleetbw-worker", "fleetbw-worker")

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(f"{text}\n")

    def device(self, address, above=None, top=(5, 16), now=None, **files):
        """Adds a PCI device, by default a bridge, and returns its folder."""
        folder = (above or self.root / "sys/devices/pci0000:00") / address
        files = {"vendor": "0x1000", "class": "0x060400", **files}
        for kind, (gen, width) in (("max", top), ("current", now or top)):
            files[f"{kind}_link_speed"] = f"{SPEEDS[gen]} GT/s PCIe"
            files[f"{kind}_link_width"] = width
        for name, text in files.items():
            self.write(folder / name, text)
        (folder / "config").write_bytes(bytes(64))
        (self.root / "sys/bus/pci/devices" / address).symlink_to(folder)
        return folder

    def card(self, address, above=None, socket=0, numa_node=None, top=(5, 16), listed=True,
             granted=True, **answers):
        """Adds a GPU, and returns NVML's answers about it."""
        folder = self.device(address, above, top, vendor="0x10de", **{"class": "0x030200"},
                             numa_node=socket if numa_node is None else numa_node,
                             local_cpulist=f"{socket * 32}-{socket * 32 + 31}")
        bound = self.root / "sys/bus/pci/drivers/nvidia"
        number = len(list(bound.iterdir()))
        (bound / address).symlink_to(folder)
        if granted:
            self.write(f"dev/nvidia{number}", "")
        gpu = {**h100(number, address), **answers}
        if listed:
            self.nvml["gpus"].append(gpu)
        return gpu

    def cards(self, count, **options):
        """Adds GPUs, each on a root port of its own."""
        first = len(list((self.root / "sys/bus/pci/drivers/nvidia").iterdir()))
        return [self.card(f"0000:{0x1a + n:02x}:00.0", self.device(f"0000:00:{n + 1:02x}.0"),
                          **options) for n in range(first, first + count)]

    def switch(self, bus, **uplink):
        """Adds a root port and a switch, and returns the switch's two downstream ports."""
        root_port = self.device(f"0000:{bus:02x}:01.0", **uplink)
        upstream = self.device(f"0000:{bus + 1:02x}:00.0", root_port,
                               now=uplink.get("now") or uplink.get("top"))
        return [self.device(f"0000:{bus + 2:02x}:{n:02x}.0", upstream) for n in (0, 1)]

    @staticmethod
    def show_acs(port, control):
        """Gives the port the configuration space that root reads: AER, then ACS."""
        config = bytearray(4096)
        struct.pack_into("<I", config, 0x100, 0x0001 | 0x148 << 20)
        struct.pack_into("<IHH", config, 0x148, 0x000D, 0x5F, control)
        (port / "config").write_bytes(config)

    def log(self, *entries):
        """Fills the kernel's log with (age in seconds, text)."""
        self.write("dev/kmsg", "\n".join(f"4,{n},{int((time.monotonic() - age) * 1e6)},-;{text}"
                                         for n, (age, text) in enumerate(entries)))

    def measure(self, plan=None, driver="new", env=None, **options):
        Path("cuda.log").write_text("")
        env = {"FLEETBW_SYSROOT": str(self.root), "LD_LIBRARY_PATH": str(STANDINS / driver),
               "STANDIN_NVML": json.dumps(self.nvml), "STANDIN_CUDA": json.dumps(self.cuda),
               "STANDIN_LOG": "cuda.log", **(env or {})}
        return measure(plan or {"suite": "passive"}, env=env, program=self.program, **options)

    @staticmethod
    def cuda_steps():
        return Path("cuda.log").read_text().splitlines()
