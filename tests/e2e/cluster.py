"""A private Slurm cluster: real daemons, each host in namespaces of its own, with no route out.

The `cluster` fixture gives one that lasts as long as the test file; or use `Cluster` directly.
Every host ends when this process does. There are no cgroups and the GPUs are empty device files.
"""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from programs import require, wait_for

HEAD = "head"
DOMAIN = "cluster.test"
GPUS = {"n1": 4, "n2": 4, "n3": 2, "n4": 4}
TOOLS = ("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare", "nsenter")
PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"

# Process 1 of a host. It reaps orphans, and ends the host when its standard input closes.
INIT = """
set -e
hostname "$1"
mount --bind "$2/hosts" /etc/hosts
mount --all --fstab "$2/fstab"
mount -t tmpfs tmpfs /dev/shm
ip link set lo up
echo ready
read -r daemons
eval "$daemons" </dev/null >>"$2/$1.out" 2>&1
cat
"""

CONFIGURATION = """
ClusterName=private
SlurmctldHost={head}
SlurmUser=root
AuthInfo=socket={state}/munge.socket
StateSaveLocation={state}/saved
SlurmctldPidFile={state}/{head}.pid
SlurmctldLogFile={state}/{head}.log
SlurmdSpoolDir={state}/spool-%n
SlurmdPidFile={state}/%n.pid
SlurmdLogFile={state}/%n.log
TmpFS={state}/tmp-%n
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
GresTypes=gpu
MailProg=/bin/true
ReturnToService=2
PartitionName=gpu Nodes=ALL Default=YES
PartitionName=service Nodes=ALL
"""


def can_start():
    """Whether Slurm is installed and we may make namespaces."""
    return all(shutil.which(tool, path=PATH) for tool in TOOLS) and os.geteuid() == 0 and \
        subprocess.run(["unshare", "--pid", "--fork", "--net", "--mount", "true"]).returncode == 0


class Cluster:
    """`gpus` maps node names to GPU counts; `settings` are further lines for slurm.conf.

    With `wait`, entering returns once every node is idle. `mounts` maps folders that exist, such as
    /opt, to those that every host sees in their place; "{state}" is the folder of slurm.conf.
    """

    def __init__(self, gpus=GPUS, settings="", wait=True, mounts=None, memory_mb=8000):
        require(can_start(), "root, and Slurm's daemons, munge and iproute2")
        self.gpus = dict(gpus)
        self.state = Path(tempfile.mkdtemp(prefix="fleetbw-slurm-"))
        self.state.chmod(0o755)
        self.environment = {"SLURM_CONF": str(self.state / "slurm.conf"), "PATH": PATH}
        self.addresses = {host: f"10.77.0.{n}" for n, host in enumerate([HEAD, *gpus], 1)}
        self._hosts = {}
        self._settings = settings
        self._wait = wait
        self._memory_mb = memory_mb
        self._mounts = mounts or {}

    def __enter__(self):
        try:
            self._write_configuration()
            self._boot_head()
            for node in self.gpus:
                self._power_on(node)
            if self._wait:
                self.wait_until_idle()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        for host in list(self._hosts):
            self._halt(host)
        shutil.rmtree(self.state)

    def command(self, *argv, host=HEAD, user=None):
        """The words that run `argv` on a host, in the present folder."""
        as_user = ["setpriv", f"--reuid={user}", "--regid=nogroup", "--clear-groups"] * bool(user)
        return ["nsenter", f"--target={self._hosts[host][1]}", "--pid", "--net", "--mount", "--uts",
                "--ipc", "env", f"--chdir={os.getcwd()}", *as_user, *map(str, argv)]

    def run(self, *argv, host=HEAD, user=None, env=None, status=0, timeout=120, input=""):
        """Runs a command to its end; `status=None` accepts any exit status."""
        done = subprocess.run(self.command(*argv, host=host, user=user), text=True, input=input,
                              env={**os.environ, **self.environment, **(env or {})},
                              capture_output=True, timeout=timeout)
        assert status is None or done.returncode == status, (argv, done.stdout, done.stderr)
        return done

    def submit(self, *argv, **options):
        """Runs sbatch and returns the job's ID."""
        return self.run("sbatch", "--parsable", *argv, **options).stdout.strip()

    def job(self, job):
        """The fields of `scontrol show job` that hold no space."""
        words = self.run("scontrol", "show", "job", job).stdout.split()
        return dict(word.split("=", 1) for word in words if "=" in word)

    def queue(self, form="%i", *filters):
        return self.run("squeue", "--noheader", "--format", form, *filters).stdout.splitlines()

    def wait_for_job(self, job, timeout=180):
        """Waits until the job has ended, and returns its fields."""
        going = ("PENDING", "CONFIGURING", "RUNNING", "COMPLETING")
        wait_for(lambda: self.job(job)["JobState"] not in going, timeout, interval=0.2)
        return self.job(job)

    def node_states(self):
        listing = self.run("sinfo", "--noheader", "--Node", "--format=%N %t", status=None).stdout
        return dict(line.split() for line in listing.splitlines())

    def reasons(self):
        """{node: why it is drained or down}"""
        listing = self.run("sinfo", "--noheader", "--Node", "--format=%N %E", status=None).stdout
        pairs = (line.split(" ", 1) for line in listing.splitlines())
        return {node: reason for node, reason in pairs if reason != "none"}

    def drain(self, node, reason):
        self.run("scontrol", "update", f"nodename={node}", "state=drain", f"reason={reason}")

    def wait_until_idle(self):
        wait_for(lambda: self.node_states() == dict.fromkeys(self.gpus, "idle"), interval=0.2)

    def processes(self, host):
        """{PID as we see it: name} for the live processes of a host. Names stop at 15 bytes."""
        if host not in self._hosts:
            return {}
        namespace = os.readlink(f"/proc/{self._hosts[host][1]}/ns/pid")
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            try:
                if os.readlink(entry / "ns/pid") == namespace and os.readlink(entry / "exe"):
                    found[int(entry.name)] = (entry / "comm").read_text().strip()
            except OSError:
                continue
        return found

    def set_down(self, node):
        """What Slurm does by itself after SlurmdTimeout."""
        self.run("scontrol", "update", f"nodename={node}", "state=down", "reason=Not responding")

    def power_off(self, node):
        """As a power loss: the link goes first, so that no peer sees a connection close.

        It is for good. Slurm would put off jobs on a node that came back for minutes, while it
        retries what it had sent there.
        """
        self._ip(HEAD, f"link delete {self._port(node)}")
        self._halt(node)

    def reset(self):
        """Cancels every job and brings every node back to idle."""
        def settled():
            if jobs := self.queue():
                self.run("scancel", *jobs, status=None)
            states = self.node_states()
            for node, state in states.items():
                if state.startswith(("down", "drain")):
                    self.run("scontrol", "update", f"nodename={node}", "state=resume", status=None)
            return not jobs and set(states.values()) == {"idle"}

        wait_for(settled, 120, interval=0.2)

    def _write_configuration(self):
        lines = [CONFIGURATION.format(head=HEAD, state=self.state), self._settings]
        resources = []
        for node, count in self.gpus.items():
            gres = f"Gres=gpu:{count}" if count else ""
            lines.insert(0, f"NodeName={node} CPUs=8 RealMemory={self._memory_mb} {gres}")
            resources += [f"NodeName={node} Name=gpu File={self.state}/nvidia{i}"
                          for i in range(count)]
            (self.state / f"tmp-{node}").mkdir()
        for i in range(max(self.gpus.values())):
            os.mknod(self.state / f"nvidia{i}", 0o20666, os.stat("/dev/null").st_rdev)
        names = [f"{address} {host} {host}.{DOMAIN} {host}-ib"
                 for host, address in self.addresses.items()]
        mounts = [str(source).format(state=self.state).replace(" ", r"\040") +
                  f" {target} none bind" for target, source in self._mounts.items()]
        for name, text in (("slurm.conf", lines), ("gres.conf", resources), ("fstab", mounts),
                           ("hosts", ["127.0.0.1 localhost", *names])):
            (self.state / name).write_text("\n".join(text) + "\n")
        (self.state / "munge.key").touch(0o600)
        (self.state / "munge.key").write_bytes(os.urandom(128))

    def _boot_head(self):
        self._create(HEAD)
        self._ip(HEAD, "link add switch address 02:00:00:00:00:01 type bridge",
                 f"address add {self.addresses[HEAD]}/24 dev switch", "link set switch up")
        munge = self.state / "munge"
        self._start(HEAD, f"munged --force --socket={munge}.socket --key-file={munge}.key "
                          f"--pid-file={munge}.pid --seed-file={munge}.seed --log-file={munge}.log;"
                          "slurmctld -c -i")
        wait_for(munge.with_suffix(".socket").exists)

    def _power_on(self, node):
        self._create(node)
        address = self.addresses[node]
        hardware = f"02:00:00:00:00:{int(address.rsplit('.', 1)[1]):02x}"
        self._connect(self._port(node), node, "eth0", "address", hardware)
        self._ip(HEAD, f"link set {self._port(node)} master switch up")
        self._ip(node, f"address add {address}/24 dev eth0", "link set eth0 up")
        self._start(node, "slurmd -b")

    def _connect(self, port, node, interface, *options):
        """Lays a cable from a new port of the head to a new interface of the node."""
        subprocess.run(["ip", "link", "add", port, "netns", self._hosts[HEAD][1], "type", "veth",
                        "peer", "name", interface, *options, "netns", self._hosts[node][1]],
                       check=True, env=self.environment)

    def _create(self, host):
        outer = subprocess.Popen(
            ["unshare", "--pid", "--net", "--mount", "--uts", "--ipc", "--fork", "--mount-proc",
             "--kill-child", "bash", "-c", INIT, "init", host, self.state],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
            env=self.environment, start_new_session=True, cwd="/")
        greeting = outer.stdout.readline()
        assert greeting == "ready\n", f"{host} did not start: {greeting}"
        init = subprocess.check_output(["pgrep", "--parent", str(outer.pid)], text=True).strip()
        self._hosts[host] = (outer, init)

    def _start(self, host, daemons):
        print("{", daemons, ";}", file=self._hosts[host][0].stdin, flush=True)

    def _halt(self, host):
        outer, init = self._hosts.pop(host)
        os.kill(int(init), signal.SIGKILL)
        outer.communicate()

    def _ip(self, host, *commands):
        self.run("ip", "-batch", "-", host=host, input="\n".join(commands) + "\n")

    def _port(self, node):
        return f"port{list(self.gpus).index(node)}"
