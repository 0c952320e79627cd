"""Runs `fleetbw run` with programs that misbehave. Faults are planted from outside the product."""

import json
import os
import shlex
import shutil
import time
from pathlib import Path

import pytest

from programs import BUILD, FLEETBW, findings, require, wait_for

AGENT = BUILD / "fleetbw-agent"
OURS = ("fleetbw", "mpirun", "orterun", "orted", "prte", "srun")
# For tests that wait it out, some of them twice. The others leave the default.
BRIEF_PATIENCE = "--patience=5"
both_launchers = pytest.mark.parametrize("launcher", ["--launcher=srun", "--launcher=mpirun"])

# With this in the environment, a simulated hang lasts until the test ends it.
ENDLESS = {"FLEETBW_STEP_TIMEOUT_S": "600"}

# Lines for the script that stands in for the agent, which becomes the agent when they are through.
MIDWAY = """
(until grep -q median {store}/runs/*/nodes/{host}.json; do sleep 0.1; done
 kill -{signal} $$) >/dev/null 2>&1 &
"""
AGENT_FAULTS = {
    "killed": MIDWAY.replace("{signal}", "KILL"),
    "stopped": MIDWAY.replace("{signal}", "STOP"),
    "exits_early": "exit 1",
    "hangs_early": "exec sleep 600",
}


def require_agent():
    require(AGENT.exists(), "a build with MPI")


def script(path, body):
    path = Path(path).resolve()
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def copy_programs(folder):
    for program in BUILD.glob("fleetbw*"):
        if program.is_file() and os.access(program, os.X_OK):
            shutil.copy(program, folder)


def install(prelude=""):
    """A copy of fleetbw whose agent first runs these lines of shell."""
    agent = script("bin/fleetbw-agent", f'{prelude}\nexec {shlex.quote(str(AGENT))} "$@"')
    return Path(shutil.copy(FLEETBW, agent.parent))


def stalling(*hosts):
    """Options with which, under ENDLESS, these hosts send some results and then only signs of life.

    That holds a run midway however fast or slow the machine is. They need two GPUs.
    """
    return ["--tests=memory.read,peer.write", "--timeout=600",
            *(f"--fault={host}:0=pair_hang" for host in hosts)]


def on_nodes(**faults):
    """A prelude that plants one of AGENT_FAULTS on each named Slurm node."""
    store = shlex.quote(str(Path("store").resolve()))
    cases = "".join(f"{host})\n{AGENT_FAULTS[fault].format(store=store, host=host)}\n;;\n"
                    for host, fault in faults.items())
    return f'[ "$1" = watch ] || case $SLURMD_NODENAME in\n{cases}esac'


def stored(host, store="store"):
    """A host's record in the store's only run, or None."""
    paths = list(Path(store).glob(f"runs/*/nodes/{host}.json"))
    return json.loads(paths[0].read_text()) if paths else None


def stored_run(store="store"):
    path, = Path(store).glob("runs/*/run.json")
    return json.loads(path.read_text())


def has_results(record):
    return bool(record and record["gpus"]) and all(gpu.get("results") for gpu in record["gpus"])


def wait_until_midway(stalled, *others):
    wait_for(lambda: has_results(stored(stalled)) and
             all((stored(host) or {}).get("status") == "ok" for host in others), 120, interval=0.1)


def cpu_share(pids):
    """The share of one core that these processes use together over two seconds."""
    def used_s():
        fields = [field for pid in pids
                  for field in Path(f"/proc/{pid}/stat").read_text().split()[13:15]]
        return sum(map(int, fields)) / os.sysconf("SC_CLK_TCK")

    before_s, began_s = used_s(), time.monotonic()
    time.sleep(2)
    return (used_s() - before_s) / (time.monotonic() - began_s)


def processes_in_folder():
    """{PID: name} of the processes, other than this one, that were started from this folder."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if os.readlink(entry / "cwd") == os.getcwd() and int(entry.name) != os.getpid():
                found[int(entry.name)] = (entry / "comm").read_text().strip()
        except OSError:
            continue
    return found


def send(number, pids):
    """Signals those of the processes that have not ended meanwhile."""
    for pid in pids:
        try:
            os.kill(pid, number)
        except ProcessLookupError:
            continue


class Job:
    """`fleetbw run` in a batch job on all nodes. The job outlives it, so that Slurm's clean-up
    cannot hide what it leaves behind. With `held`, the run waits for `release`."""

    def __init__(self, cluster, *options, prelude="", before="", held=False,
                 request=("--exclusive", "--gres=gpu:1")):
        self.cluster = cluster
        run = [install(prelude), "run", "--store=store", "--format=json", "--simulate=4",
               "--suite=quick", *options]
        script("job", f"trap : TERM\n{before}\ntouch started\n"
                      f"until [ -e go ]; do sleep 0.1; done\n"
                      f"{shlex.join(map(str, run))} >report 2>errors\n"
                      f"echo $? >status.new; mv status.new status\nexec tail -f /dev/null")
        if not held:
            self.release()
        self.id = cluster.submit(f"--nodes={len(cluster.gpus)}", "--mem=0", "--no-kill",
                                 "--no-requeue", *request, "job", env=ENDLESS)
        wait_for(Path("started").exists)

    @staticmethod
    def release():
        Path("go").touch()

    def finish(self, status):
        """Waits for the run to end with that status and to leave nothing. Returns its errors."""
        wait_for(Path("status").exists, 180)
        errors = Path("errors").read_text()
        assert int(Path("status").read_text()) == status, (errors, Path("report").read_text())
        try:
            wait_for(lambda: not self.leftovers(), interval=0.2)
        except AssertionError:
            steps = self.cluster.queue("%i %j", "--steps")
            raise AssertionError(f"{self.leftovers()} are left, in the steps {steps}") from None
        return errors

    def pids(self, name):
        return [pid for host in self.cluster.gpus
                for pid, its_name in self.cluster.processes(host).items() if its_name == name]

    def leftovers(self):
        return [name for host in self.cluster.gpus for name in self.cluster.processes(host).values()
                if name.startswith((*OURS, "sleep"))]

    def check_blames(self, *culprits):
        """The run ends, names the culprits alone, and keeps everyone else's results."""
        errors = self.finish(2 if culprits else 0)
        assert findings(self.report()) == {(host, (), "node_silent") for host in culprits}, \
            (errors, [(f["host"], f["code"], f["summary"]) for f in self.report()["findings"]])
        assert stored_run()["state"] == "complete"
        for host in self.cluster.gpus.keys() - set(culprits):
            assert stored(host)["status"] == "ok" and has_results(stored(host))
        return errors

    @staticmethod
    def report():
        return json.loads(Path("report").read_text())
