"""Follows the README and the Slurm page on a private cluster.

The caller gives a folder to work in, which has slurm/ in it, and the folder that the hosts are to
see as /opt. STAND_INS supplies what the cluster lacks.
"""

import json
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

from cluster import PATH, Cluster
from launching import script
from manual import Reader, Step, blocks
from programs import SOURCE, findings, next_second, wait_for

README = SOURCE / "README.md"
SLURM_PAGE = SOURCE / "docs" / "slurm.md"
STORE = "/srv/fleetbw"
FAULT = "n2:3=pcie_width"
FOUND = {("n2", (3,), "pcie_width")}

STAND_INS = {
    "sudo": 'exec "$@"',
    # The hosts differ only in name and network, and a check uses no network.
    "ssh": """PATH=/usr/bin:/bin
              exec unshare --uts sh -c 'hostname "$0" && exec sh -c "$*"' "$@" """,
}

# The pages give no --simulate, so the worker's first line is changed to ask for the simulator.
WORKER = """
IFS= read -r first
faults=$(grep "^.${{NODE:-$(hostname)}}:" {faults} | paste -sd,)
{{ printf '%s\\n' "$first" | sed -e 's/"simulated_gpus":0/"simulated_gpus":4/' \\
      -e 's/"faults":\\[/&'"$faults"/; exec cat; }} | {worker}
"""


def plant(*faults):
    Path("faults").write_text("".join(f'"{fault}"\n' for fault in faults))


def give_gpus(worker):
    """Makes this copy of fleetbw-worker find four GPUs, with the faults given to `plant`."""
    real = Path(worker).rename(f"{worker}.real").resolve()
    plant()
    script(worker, WORKER.format(faults=shlex.quote(str(Path("faults").resolve())),
                                 worker=shlex.quote(str(real))))


def is_slurm_conf(block):
    return all(re.fullmatch(r"\w+=\S+", line) for line in block.splitlines())


class Operator(Reader):
    """A reader at the head node's shell."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.job = None
        for name, body in STAND_INS.items():
            script(f"stand-ins/{name}", body)
        self.env = {"PATH": f"{Path('stand-ins').resolve()}:/opt/fleetbw/bin:{PATH}",
                    "FLEETBW_CONFIG": "", "USER": "root"}

    def run(self, *argv):
        return self.cluster.run(*argv, env=self.env, status=None)

    def steps_of(self, language, block):
        if entry := re.fullmatch(r"#SCRON (.*)\n(?:\S+ ){5}(.*)\n", block):
            # scrontab gives such an entry to Slurm as a batch job with those options.
            return [Step(f"sbatch {entry[1]} --wrap {shlex.quote(entry[2])}")]
        return [] if is_slurm_conf(block) else super().steps_of(language, block)

    def submit(self, command):
        said = self.shell(command)
        self.job = said.split()[-1]
        assert self.cluster.wait_for_job(self.job)["JobState"] == "COMPLETED", \
            [path.read_text() for path in Path().glob(f"*-{self.job}.out")]
        return said

    def report(self, store):
        return json.loads(self.shell(f"fleetbw report {store} --format json --fail-on never"))

    def characterize(self, command):
        """It ends in a served report, at the URL that the Slurm page says how to find."""
        self.submit(command)
        (lookup,) = re.findall(r"`(squeue .*?)`", SLURM_PAGE.read_text())
        url = wait_for(lambda: re.search(r"http\S+", self.shell(lookup)), interval=0.2)[0]
        store = STORE if STORE in command else "fleetbw-store"
        assert url in self.shell(f"cat {store}/server.txt")
        report = json.loads(self.shell(
            f'curl --silent --fail --noproxy "*" {url}api/v1/report '
            f'--header "Authorization: Bearer $(cat {store}/token.$UID)"'))
        assert findings(report) == FOUND and report["summary"]["gpus"] == 16, report["findings"]
        self.cluster.reset()

    def tail(self, command):
        words = self.cluster.command("bash", "-c", command.replace("JOBID", self.job))
        with subprocess.Popen(["timeout", "60", *words], stdout=subprocess.PIPE, text=True,
                              start_new_session=True) as tail:
            has_ended = any("scancel" in line for line in tail.stdout)
            os.killpg(tail.pid, signal.SIGTERM)
        assert has_ended

    def sweep(self, command):
        """It measures the one node that the first job left out."""
        self.submit(command)
        wait_for(lambda: not self.cluster.queue(), interval=0.2)
        report = self.report(STORE)
        assert findings(report) == FOUND and report["summary"]["gpus"] == 20, report["findings"]

    def drain(self, command):
        self.shell(command)
        assert self.cluster.reasons().keys() == {"n2"}
        next_second()

    def repair(self, command):
        """A check of the node that is still faulty does not let it back."""
        self.shell(f"! {command}")
        assert "n2 stays out: pcie_width" in self.shell("fleetbw resume")
        plant()
        return self.shell(command)

    def resume(self, command):
        self.shell(command)
        assert not self.cluster.reasons() and not findings(self.report(STORE))

    def quickstart(self, command):
        """It installs packages and runs these tests, so it is run on a system of its own."""
        assert f"{command} </dev/null" in (SOURCE / "tests/install/fresh-debian.sh").read_text()

    follow_ups = [
        (r"^\./quickstart\.sh", quickstart),
        (r"^sbatch .*characterize\.sh", characterize),
        (r"^sbatch .*fleetbw sweep", sweep),
        (r"^tail -f", tail),
        (r"^fleetbw drain \| sudo sh$", drain),
        (r"^ssh n2 .*fleetbw check", repair),
        (r"^fleetbw resume \| sudo sh$", resume),
    ]


def mounts(opt):
    Path("srv").mkdir(exist_ok=True)
    return {"/opt": Path(opt).resolve(), "/srv": Path("srv").resolve(), "/etc/slurm": "{state}"}


def follow_the_pages(opt):
    plant(FAULT)
    with Cluster({f"n{n}": 4 for n in range(1, 6)}, mounts=mounts(opt)) as cluster:
        reader = Operator(cluster)
        reader.follow(README)
        reader.follow(SLURM_PAGE)


def configure_the_hooks(opt):
    """With the page's lines in slurm.conf, each hook drains the node whose fault it can see."""
    settings = "".join(block for _, block in blocks(SLURM_PAGE) if is_slurm_conf(block))
    plant("n1:0=ecc_errors", "n2:1=data_corruption")
    Path(opt, "fleetbw/etc").mkdir(exist_ok=True)
    Path(opt, "fleetbw/etc/fleetbw.conf").write_text(f"store = {STORE}\n")
    with Cluster({"n1": 4, "n2": 4}, settings, wait=False, mounts=mounts(opt)) as cluster:
        wait_for(lambda: cluster.node_states().get("n2") == "idle", interval=0.2)
        assert "ecc_errors" in wait_for(cluster.reasons, interval=0.2)["n1"]
        cluster.submit("--nodelist=n2", "--gres=gpu:4", "--wrap", "true")
        assert "data_corruption" in wait_for(lambda: cluster.reasons().get("n2"), interval=0.2)
        assert findings(Operator(cluster).report(STORE)) >= \
            {("n1", (0,), "ecc_errors"), ("n2", (1,), "data_corruption")}


def begin_a_burn_in(opt):
    """The page's job is accepted for its whole night, and `scancel` keeps its finished pass."""
    def run():
        return next((json.loads(path.read_text())
                     for path in Path("srv").glob("fleetbw/runs/*/run.json")), {})

    def has_passed_once():
        assert job in cluster.queue("%i"), Path(f"fleetbw-{job}.out").read_text()
        return run().get("burn_in", {}).get("passes_done")

    plant(FAULT)
    with Cluster({f"n{n}": 4 for n in range(1, 5)}, mounts=mounts(opt)) as cluster:
        reader = Operator(cluster)
        (step,) = [step for block in blocks(SOURCE / "docs" / "burn-in.md") if "sbatch" in block[1]
                   for step in reader.steps_of(*block)]
        job = reader.shell(step.command).split()[-1]
        wait_for(has_passed_once, 300, interval=0.2)
        reader.shell(f"scancel {job}")
        wait_for(lambda: run()["state"] == "incomplete", interval=0.2)
        report = reader.report(STORE)
        assert findings(report) == FOUND and report["summary"]["gpus"] == 16, report["findings"]
        assert report["findings"][0]["evidence"]["failed_in"][0] == 1 and run()["suite"] == "deep"
