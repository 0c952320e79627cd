"""The guide, typed from top to bottom on a private cluster."""

from pathlib import Path

import slurm_manual
from cluster import PATH, Cluster
from launching import require_agent
from programs import BUILD, SOURCE, findings, wait_for
from slurm_manual import FAULT, FOUND, STORE, Operator

require_agent()


class Newcomer(Operator):
    """The guide starts with the build on PATH, and that does not read the installed site file."""

    def __init__(self, cluster):
        super().__init__(cluster)
        self.env["PATH"] = f"{Path('stand-ins').resolve()}:{BUILD}:{PATH}"

    def set_path(self, command):
        self.env["PATH"] = self.shell(f"{command}; printf %s \"$PATH\"")

    def shell(self, command):
        return super().shell(command.replace("JOBID", self.job or "JOBID"))

    def serve(self, command):
        return self.shell(f"{command} --for 0.1s")

    def characterize(self, command):
        said = self.submit(command)
        assert findings(self.report(STORE)) == FOUND
        self.shell("scancel --name=fleetbw-serve")
        return said

    def sweep(self, command):
        """It measures the one node that the jobs before it left out."""
        said = self.shell(command)
        wait_for(lambda: not self.cluster.queue(), interval=0.2)
        assert self.report(STORE)["summary"]["gpus"] == 20
        return said

    follow_ups = [
        (r"^PATH=", set_path),
        (r"^fleetbw serve", serve),
        (r"^sbatch", characterize),
        (r"^fleetbw sweep", sweep),
        *Operator.follow_ups,
    ]


def test_every_command_gives_what_the_guide_shows(opt):
    slurm_manual.plant(FAULT)
    with Cluster({f"n{n}": 4 for n in range(1, 6)}, mounts=slurm_manual.mounts(opt)) as cluster:
        Newcomer(cluster).follow(SOURCE / "docs" / "guide.md")
