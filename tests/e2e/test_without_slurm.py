"""Hosts over a real sshd, and the page on running without Slurm."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import slurm_manual
import sshd
import yaml
from cluster import DOMAIN, HEAD, PATH, Cluster
from launching import (AGENT, BRIEF_PATIENCE, copy_programs, install, require_agent, script,
                       stored)
from manual import Reader, Step
from programs import FLEETBW, SOURCE, findings, wait_for

require_agent()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """n1 to n3 let us in. n4 has no sshd, n5 wants another key, and n6's own key is unknown."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "opt/fleetbw/bin").mkdir(parents=True)
    (folder / "srv").mkdir()
    mounts = {"/opt": folder / "opt", "/srv": folder / "srv", **sshd.mounts(folder / "ssh")}
    with Cluster({f"n{n}": 1 for n in range(1, 7)}, wait=False, mounts=mounts) as cluster:
        for host in ("n1", "n2", "n3"):
            sshd.start(cluster, host)
        sshd.start(cluster, "n5", "-o", "AuthorizedKeysFile=/etc/ssh/other.pub")
        sshd.start(cluster, "n6", "-f", "/dev/null", "-h", "/etc/ssh/other")
        cluster.folder = folder
        yield cluster


def run(site, *options, status, prefix=(), **how):
    return site.run(*prefix, FLEETBW, "run", "--store=store", "--format=json", "--simulate=2",
                    "--suite=quick", *options, status=status, **how)


def found(done):
    return findings(json.loads(done.stdout))


def test_a_pbs_job_is_measured_whole_and_each_record_is_its_own_hosts(site):
    Path("nodes").write_text("".join(f"n{n}.{DOMAIN}\n" * 8 for n in (2, 3, 1)))
    done = run(site, "--fault=n3:1=pcie_width", host="n2", env={"PBS_NODEFILE": "nodes"}, status=2)
    assert (done.stderr, found(done)) == ("", {("n3", (1,), "pcie_width")})
    assert [node["host"] for node in json.loads(done.stdout)["nodes"]] == ["n1", "n2", "n3"]


@pytest.mark.parametrize("name", [f"n4.{DOMAIN}", "n4-ib", "10.77.0.5"])
def test_our_own_host_needs_no_ssh_under_any_of_its_names(site, name):
    done = run(site, "--hosts", f"n1,{name}", host="n4", status=0)
    assert done.stderr == "" and stored(name)["status"] == "ok"


@pytest.mark.parametrize("hosts, cause", [
    ("n4", "connect to host n4 port 22: Connection refused"),
    ("n5", "root@n5: Permission denied (publickey); it must log in without asking"),
    ("n6", "Host key verification failed; add"),
    ("n9", "Could not resolve hostname n9"),
])
def test_when_ssh_fails_that_is_said_first(site, hosts, cause):
    errors = run(site, "--hosts", hosts, status=69).stderr
    assert errors.startswith(f"fleetbw: ssh failed: {cause}") and "MPI" not in errors


def test_on_a_terminal_a_question_about_a_host_key_does_not_hang(site):
    command = f"{FLEETBW} run --simulate=2 --hosts=n6"
    done = site.run("script", "--quiet", "--return", "--command", command, "/dev/null", status=69)
    assert "ssh failed: Host key verification failed" in done.stdout


def test_a_missing_ssh_is_named(site):
    done = run(site, "--hosts=n1", status=69, env={"OMPI_MCA_plm_rsh_agent": "absent-ssh",
                                                   "PRTE_MCA_plm_ssh_agent": "absent-ssh"})
    assert done.stderr.startswith("fleetbw: ssh is not installed")


def test_only_a_host_that_does_not_answer_is_blamed(site):
    done = run(site, "--hosts=n1,n4,n5,n6,n9", status=2)
    assert found(done) == {("n4", (), "node_silent"),
                           *((host, (), "not_measured") for host in ("n5", "n6", "n9"))}
    assert all(stored(host)["reason"].startswith("ssh failed: ") for host in ("n4", "n5", "n9"))
    assert stored("n1")["status"] == "ok"


def test_no_record_is_lost_when_the_coordinator_reads_late(site):
    """Every ssh makes mpirun's output non-blocking, and this one leaves it so, as old ones do."""
    ssh = script("old/ssh", f"{sys.executable} -c 'import os; os.set_blocking(1, False)'\n"
                            f'exec /usr/bin/ssh "$@"')
    fleetbw = install(f"""cd {os.getcwd()}; {AGENT} "$@" >lines
                          sed 's/"event":"record"/"event":"partial"/' lines
                          until [ -e go ]; do sleep 0.1; done
                          tail -n 1 lines; touch written; exit""")
    # Without a shell between them, nsenter would stop with the coordinator.
    command = site.command("sh", "-c", '"$@"; exit', "sh", fleetbw, "run", "--store=store",
                           "--hosts=n1", "--simulate=16", "--tests=pattern.*")
    env = {**os.environ, **site.environment, "OMPI_MCA_plm_rsh_agent": str(ssh),
           "PRTE_MCA_plm_ssh_agent": str(ssh)}
    with subprocess.Popen(command, env=env, text=True, stderr=subprocess.PIPE) as running:
        wait_for(lambda: stored("n1"), 120)
        coordinator, = (pid for pid, name in site.processes(HEAD).items() if name == "fleetbw")
        os.kill(coordinator, signal.SIGSTOP)
        try:
            Path("go").touch()
            wait_for(Path("written").exists)
            time.sleep(1)  # For mpirun to exit, if it will.
        finally:
            os.kill(coordinator, signal.SIGCONT)
        assert (running.communicate()[1], running.returncode) == ("", 0)
    assert Path("lines").stat().st_size > 1 << 16, "it must not fit in a pipe"


def test_a_node_is_not_blamed_for_a_record_that_the_launcher_lost(site):
    mpirun = script("lossy/mpirun", """mpirun "$@" | grep -v '"event":"record".*"host":"n2"'""")
    done = run(site, "--hosts=n1,n2", "--mpirun", mpirun, status=3)
    assert {code for _, _, code in found(done)} == {"not_measured"}
    assert stored("n1")["status"] == "ok" and "exited with status 0" in stored("n2")["reason"]


@pytest.mark.slow
def test_a_host_that_swallows_packets_is_blamed(site):
    site.run("ip", "neighbour", "add", "10.77.0.99", "lladdr", "02:00:00:00:00:99", "dev", "switch")
    assert found(run(site, "--hosts=n1,10.77.0.99", BRIEF_PATIENCE, status=2)) == \
        {("10.77.0.99", (), "node_silent")}
    assert stored("10.77.0.99")["reason"].startswith("ssh gave no answer in 5 s")


class Operator(Reader):
    """Each recipe starts with an empty store, and must find the one slow GPU of n2."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.env = {"PATH": f"/opt/fleetbw/bin:{PATH}"}

    def run(self, *argv):
        return self.cluster.run(*argv, env=self.env, status=None)

    def steps_of(self, language, block):
        if language != "yaml":
            return super().steps_of(language, block)
        (container,) = yaml.safe_load(block)["spec"]["template"]["spec"]["containers"]
        pod = " ".join(container["command"]).replace(f"$({container['env'][0]['name']})", "$node")
        return [Step("for node in n1 n2 n3; do "
                     f'NODE=$node unshare --uts sh -c "hostname pod-$RANDOM; {pod}"; done')]

    def measure(self, command, **env):
        self.shell("rm -rf /srv/fleetbw")
        self.shell("".join(f"export {name}='{value}'; " for name, value in env.items()) + command)
        report = json.loads(self.shell("fleetbw report /srv/fleetbw --format json"))
        hosts = ["n1", "n2"] if "--hostfile" in command else ["n1", "n2", "n3"]
        assert [node["host"] for node in report["nodes"]] == hosts
        assert findings(report) == {("n2", (1,), "memory_slow")}, report["findings"]

    def in_a_job(self, command):
        self.measure(command, LSB_HOSTS="n1 n1 n2 n2 n3 n3")

    def serve(self, command):
        assert "Serving at" in self.shell(re.sub(r"--for \w+", "--for 1s", command))

    follow_ups = [(r"^fleetbw run --store", in_a_job), (r"^fleetbw run |^for node", measure),
                  (r"^fleetbw serve", serve)]


def test_the_page_is_true(site):
    programs = site.folder / "opt/fleetbw/bin"
    copy_programs(programs)
    slurm_manual.give_gpus(programs / "fleetbw-worker")
    slurm_manual.plant("n2:1=memory_slow")
    Operator(site).follow(SOURCE / "docs" / "without-slurm.md")
