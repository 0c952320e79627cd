"""The private cluster with a switched network beside Slurm's own, shaped to a known rate.

Rail R is the interface netR of every node. Nodes hang from leaf switches, and on each rail every
leaf has its own uplink to a spine. Slurm's topology names the leaves leaf1, leaf2, ...
"""

import json
import os
import shutil
from pathlib import Path

from cluster import HEAD, PATH, Cluster
from programs import FLEETBW, require

# Two cores carry about 2 Gbit/s in all, and less while other tests run.
MBIT = int(os.environ.get("FLEETBW_TEST_MBIT", 40))
PAYLOAD = 1448 / 1514  # Of a full frame, what TCP carries.

# A host's /sys shows the interfaces of whoever mounted it.
SHOW_OWN_INTERFACES = """
mkdir "$1" && mount -t sysfs sysfs "$1"
for folder in class/net devices/virtual/net; do mount --bind "$1/$folder" "/sys/$folder"; done
"""


class RailCluster(Cluster):
    """`leaf` nodes share a leaf, whose uplinks can carry them all. With `leaf=None` there is one
    switch a rail, and Slurm has no topology."""

    def __init__(self, nodes=4, rails=1, leaf=None, mbit=MBIT, gpus=2, **options):
        require(shutil.which("tc", path=PATH), "tc, of iproute2")
        self.nodes = [f"n{number}" for number in range(1, nodes + 1)]
        self.rails, self.mbit, self._size = range(rails), mbit, leaf or nodes
        self.leaves = {f"leaf{first // self._size + 1}": self.nodes[first:first + self._size]
                       for first in range(0, nodes, self._size)}
        super().__init__(dict.fromkeys(self.nodes, gpus),
                         settings="TopologyPlugin=topology/tree" if leaf else "", **options)
        switches = [f"SwitchName={name} Nodes={','.join(members)}\n"
                    for name, members in self.leaves.items()]
        (self.state / "topology.conf").write_text(
            "".join(switches) + f"SwitchName=spine Switches={','.join(self.leaves)}\n")

    def __enter__(self):
        super().__enter__()
        try:
            self._wire()
        except BaseException:
            self.__exit__()
            raise
        return self

    @property
    def rate(self):
        """What a healthy port should measure, in GB/s."""
        return self.mbit * PAYLOAD / 8000

    def slow_port(self, node, rail, send=1, receive=1):
        """Leaves it those shares of its rate."""
        self._shape(node, {f"net{rail}": send * self.mbit})
        self._shape(HEAD, {f"{node}-{rail}": receive * self.mbit})

    def slow_uplink(self, leaf, share, rails=None):
        """Leaves it that share of what its nodes can send together."""
        self._shape(HEAD, {f"{leaf}-{way}{rail}": share * self._size * self.mbit
                           for rail in rails or self.rails for way in ("up", "down")})

    def pull_cable(self, node, rail):
        self._ip(HEAD, f"link set {node}-{rail} down")

    def drop_everything(self, node, rail):
        """The port stays up, and its switch forwards nothing."""
        self._ip(HEAD, f"link set {node}-{rail} nomaster")

    def mend(self):
        """Plugs in and shapes everything as it should be."""
        self._ip(HEAD, *(f"link set {node}-{rail} master {leaf}-{rail} up" for rail in self.rails
                         for leaf, members in self.leaves.items() for node in members))
        self._shape(HEAD, {f"{node}-{rail}": self.mbit
                           for node in self.nodes for rail in self.rails})
        for node in self.nodes:
            self._shape(node, {f"net{rail}": self.mbit for rail in self.rails})
            self._ip(node, "neighbour flush all")
        for leaf in self.leaves:
            self.slow_uplink(leaf, 1.5)

    def power_off(self, node):
        self._ip(HEAD, *(f"link delete {node}-{rail}" for rail in self.rails))
        super().power_off(node)

    def address(self, node, rail):
        return f"10.{80 + rail}.0.{self.nodes.index(node) + 1}"

    def measure(self, *options, nodes=None, program=FLEETBW, env=None):
        """The report of a job that runs the tests from host memory, beside simulated GPUs."""
        nodes = nodes or self.nodes
        done = self.run("salloc", "--quiet", "--exclusive", "--no-kill", "--mem=0",
                        f"--nodes={len(nodes)}", f"--nodelist={','.join(nodes)}", program, "run",
                        "--store=store", "--format=json", "--simulate=2", "--tests=net.*", *options,
                        status=None, env=env, timeout=600)
        assert done.stdout, done.stderr
        return {**json.loads(done.stdout), "stderr": done.stderr, "status": done.returncode}

    def _wire(self):
        switches = []
        for rail in self.rails:
            switches.append(f"link add spine{rail} up type bridge")
            for leaf in self.leaves:
                switches += [f"link add {leaf}-{rail} up type bridge",
                             f"link add {leaf}-up{rail} type veth peer name {leaf}-down{rail}",
                             f"link set {leaf}-up{rail} master {leaf}-{rail} up",
                             f"link set {leaf}-down{rail} master spine{rail} up"]
        self._ip(HEAD, *switches)
        for node in self.nodes:
            self.run("sh", "-ec", SHOW_OWN_INTERFACES, "sh", self.state / f"sys-{node}", host=node)
            for rail in self.rails:
                self._connect(f"{node}-{rail}", node, f"net{rail}")
                self._ip(node, f"address add {self.address(node, rail)}/24 dev net{rail}",
                         f"link set net{rail} up")
        self.mend()

    def _shape(self, host, rates):
        lines = [f"qdisc replace dev {device} root tbf rate {round(1000 * mbit)}kbit "
                 f"burst {max(16, self.mbit // 2)}k latency 50ms\n"
                 for device, mbit in rates.items()]
        self.run("tc", "-batch", "-", host=host, input="".join(lines))


def records(store="store"):
    """{host: its record} of the newest run."""
    run = max(Path(store).glob("runs/*"))
    return {path.stem: json.loads(path.read_text()) for path in run.glob("nodes/*.json")}


def ports(store="store"):
    """{(host, port's name): the port} of the newest run."""
    return {(host, port["name"]): port for host, record in records(store).items()
            for port in record.get("ports", [])}


def limits(store="store"):
    """{host: why network tests were left out} of the newest run."""
    return {host: " ".join(record["facts"]["network_limits"])
            for host, record in records(store).items() if record["facts"].get("network_limits")}


def culprits(report):
    """The findings other than notes, as a set of (code, host or switch or hosts, ports)."""
    return {(f["code"], f.get("host") or f.get("switch") or ",".join(f["hosts"]),
             ",".join(f.get("ports", [])))
            for f in report["findings"] + report["network"]["findings"] if f["severity"] != "note"}


class HiddenByLoad(AssertionError):
    """A disturbed transfer blames no one, so a busy machine may hide a culprit."""


def check_culprits(report, expected):
    """Asserts that the newest run names just these. conftest.py tries again on HiddenByLoad."""
    found = culprits(report)
    if found < expected and any(transfer.get("disturbed") or transfer.get("status") == "lost"
                                for port in ports().values()
                                for transfer in port.get("transfers", [])):
        raise HiddenByLoad(f"not named: {expected - found}")
    assert found == expected, f"named: {found}"
