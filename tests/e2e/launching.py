"""Runs `fleetbw run` with programs that misbehave. Faults are planted from outside the product."""

import json
import os
import shlex
import shutil
from pathlib import Path

from programs import BUILD, FLEETBW, findings, require, wait_for

AGENT = BUILD / "fleetbw-agent"
OURS = ("fleetbw", "mpirun", "orterun", "orted", "prte", "srun")
PATIENCE_S = 3
SLOWLY = "export FLEETBW_SIM_DELAY_MS=400"

# Lines for the script that stands in for the agent, which becomes the agent when they are through.
MIDWAY = SLOWLY + """
(until grep -q median {store}/runs/*/nodes/{host}.json; do sleep 0.1; done
 kill -{signal} $$) >/dev/null 2>&1 &
"""
AGENT_FAULTS = {
    "killed": MIDWAY.replace("{signal}", "KILL"),
    "stopped": MIDWAY.replace("{signal}", "STOP"),
    "exits_early": "exit 1",
    "hangs_early": "exec sleep 600",
    "slow": SLOWLY,
}


def require_agent():
    require(AGENT.exists(), "a build with MPI")


def script(path, body):
    path = Path(path).resolve()
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def install(prelude=""):
    """A copy of fleetbw whose agent first runs these lines of shell."""
    agent = script("bin/fleetbw-agent", f'{prelude}\nexec {shlex.quote(str(AGENT))} "$@"')
    return Path(shutil.copy(FLEETBW, agent.parent))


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


def has_some_result(record):
    return bool(record) and any(gpu.get("results") for gpu in record["gpus"])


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


class Job:
    """`fleetbw run` in a batch job on all nodes. The job outlives it, so that Slurm's clean-up
    cannot hide what it leaves behind. With `held`, the run waits for `release`."""

    def __init__(self, cluster, *options, prelude="", before="", held=False,
                 request=("--exclusive", "--gres=gpu:1")):
        self.cluster = cluster
        run = [install(prelude), "run", "--store=store", "--format=json", "--simulate=4",
               "--suite=quick", "--timeout=60", f"--patience={PATIENCE_S}", *options]
        script("job", f"trap : TERM\n{before}\ntouch started\n"
                      f"until [ -e go ]; do sleep 0.1; done\n"
                      f"{shlex.join(map(str, run))} >report 2>errors\n"
                      f"echo $? >status.new; mv status.new status\nexec tail -f /dev/null")
        if not held:
            self.release()
        self.id = cluster.submit(f"--nodes={len(cluster.gpus)}", "--mem=0", "--no-kill",
                                 "--no-requeue", *request, "job")
        wait_for(Path("started").exists)

    @staticmethod
    def release():
        Path("go").touch()

    def finish(self, status):
        """Waits for the run to end with that status and to leave nothing. Returns its errors."""
        wait_for(Path("status").exists, 180)
        errors = Path("errors").read_text()
        assert int(Path("status").read_text()) == status, (errors, Path("report").read_text())
        wait_for(lambda: not self.leftovers())
        return errors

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
