"""The health check and the epilog, on a private Slurm cluster."""

import fcntl
import shlex
from pathlib import Path

import pytest
from cluster import PATH, Cluster
from launching import require_agent, script
from programs import FLEETBW, SOURCE, wait_for

require_agent()


def cluster_with_hook(setting, name, *options, **how):
    """One node that runs a site's wrapper around our example, which logs each exit status.

    It holds a lock on the log while it runs.
    """
    path = Path(name).resolve()
    cluster = Cluster({"n1": 4}, f"{setting}={path}\nHealthCheckInterval=1", **how)
    path.write_text(f"""#!/bin/sh
        exec 9>>{path.parent}/calls; flock 9
        export FLEETBW={shlex.quote(str(FLEETBW))} SLURM_CONF={cluster.environment["SLURM_CONF"]}
        {shlex.quote(str(SOURCE / "slurm" / name))} --simulate 4 {shlex.join(options)}
        status=$?; echo $SLURMD_NODENAME $status >&9; exit $status""")
    path.chmod(0o755)
    Path("calls").touch()
    return cluster


def calls():
    return Path("calls").read_text().splitlines()


@pytest.mark.parametrize("fault, drained", [("ecc_errors", True), ("ecc_off", False)])
def test_the_health_check_drains_only_on_a_critical_finding(fault, drained):
    with cluster_with_hook("HealthCheckProgram", "health-check.sh", "--fault", f"n1:2={fault}",
                           wait=False) as cluster:
        assert wait_for(calls)[0] == f"n1 {int(drained)}"
        if drained:
            assert "ecc_errors" in wait_for(cluster.reasons)["n1"]
            with open("calls") as log:
                fcntl.flock(log, fcntl.LOCK_EX)
                cluster.drain("n1", "ticket 12")
                seen = len(calls())
            wait_for(lambda: len(calls()) > seen)
        assert cluster.reasons() == ({"n1": "ticket 12"} if drained else {})


def test_the_epilog_tests_only_the_gpus_of_the_job():
    """The simulator's GPU 1 has the device file nvidia3, which Slurm hands out last."""
    with cluster_with_hook("Epilog", "epilog.sh", "--fault", "n1:1=data_corruption") as cluster:
        for ended, gres in enumerate(("none", "gpu:2", "gpu:4"), 1):
            assert cluster.reasons() == {}
            cluster.submit(f"--gres={gres}", "--wrap", "true")
            wait_for(lambda: len(calls()) == ended and not cluster.queue(), interval=0.2)
        assert calls() == ["n1 0", "n1 0", "n1 1"]
        assert cluster.reasons()["n1"].startswith("fleetbw: ")
        assert "data_corruption" in cluster.reasons()["n1"]


@pytest.fixture(scope="module")
def one_node():
    with Cluster({"n1": 4}) as started:
        yield started


@pytest.fixture
def node(one_node):
    for node in one_node.reasons():
        one_node.run("scontrol", "update", f"nodename={node}", "state=undrain")
    return one_node


def call_hook(cluster, name, *options, fault, **env):
    """Runs a hook as slurmd would, through a link. Gives the drain reason and what syslog got."""
    script("bin/logger", f'echo "$*" >>{shlex.quote(str(Path("syslog").resolve()))}')
    script("bin/fleetbw", f'echo "$*" >arguments\n'
                          f'exec {shlex.quote(str(FLEETBW))} "$@" --simulate=4 --fault={fault}')
    Path("syslog").write_text("")
    link = Path("bin", name).resolve()
    link.symlink_to(SOURCE / "slurm" / name)
    variables = {"SLURM_CONF": cluster.environment["SLURM_CONF"], "SLURMD_NODENAME": "n1",
                 "PATH": f"{link.parent}:{PATH}", "FLEETBW": link.parent / "fleetbw",
                 "CUDA_VISIBLE_DEVICES": "0,1,2,3", **env}
    done = cluster.run("env", "-i", *(f"{key}={value}" for key, value in variables.items()), link,
                       *options, host="n1", status=None)
    link.unlink()
    reason = cluster.reasons().get("n1", "")
    assert done.returncode == bool(reason), done.stderr
    return reason, Path("syslog").read_text()


@pytest.mark.parametrize("option, complaint, code, drains", [
    ("--policy=typo.json", "waviers", "data_corruption", True),
    ("--policy=typo.json", "waviers", "gpu_failed", True),
    ("--policy=typo.json", "waviers", "ecc_errors", False),
    ("--policy=absent.json", "absent.json", "data_corruption", True),
    ("--polcy=typo.json", "--polcy", "data_corruption", True),
    ("--polcy=typo.json", "--polcy", "ecc_errors", False),
    ("--store=/proc/store", "/proc/store", "data_corruption", True),
    ("--store=/proc/store", "/proc/store", "ecc_errors", True),
    ("--store=/proc/store", "/proc/store", "ecc_off", False),
])
def test_the_epilog_fails_safe_and_complains(node, option, complaint, code, drains):
    Path("typo.json").write_text('{"waviers": []}')
    reason, syslog = call_hook(node, "epilog.sh", option, fault=f"n1:1={code}")
    assert (code in reason) if drains else not reason
    assert "--tag fleetbw" in syslog and complaint in syslog


@pytest.mark.parametrize("fault, code", [("n1=driver_hang", "driver_error"),
                                         ("n1:1=open_hang", "gpu_failed")])
def test_the_epilog_waits_until_a_hang_is_a_finding(node, fault, code):
    """The limits are shortened here. The suite's own timeout outlasts the true ones."""
    assert code in call_hook(node, "epilog.sh", fault=fault, FLEETBW_STEP_TIMEOUT_S=1)[0]
    assert "--timeout" not in Path("arguments").read_text()


@pytest.mark.parametrize("files, index, drains", [("0123", 1, True), ("0123", 3, False),
                                                  ("123", 0, True), ("123", 1, False)])
def test_slurms_indices_follow_the_files_of_gres_conf(node, files, index, drains):
    """The faulty GPU is the last in PCI order, and has the file nvidia1."""
    Path("slurm.conf").write_text((node.state / "slurm.conf").read_text()
                                  .replace("gpu:4", f"gpu:{len(files)}"))
    Path("gres.conf").write_text(f"Name=gpu File={node.state}/nvidia[{files[0]}-{files[-1]}]\n")
    reason, _ = call_hook(node, "epilog.sh", fault="n1:3=data_corruption",
                          CUDA_VISIBLE_DEVICES=index, SLURM_CONF=Path("slurm.conf").resolve())
    assert bool(reason) == drains


def test_the_health_check_fails_safe_and_complains(node):
    reason, syslog = call_hook(node, "health-check.sh", "--store=/proc/store",
                               fault="n1:1=ecc_errors")
    assert "ecc_errors" in reason and "/proc/store" in syslog


def test_a_later_finding_does_not_hide_wrong_data(node):
    call_hook(node, "epilog.sh", fault="n1:1=data_corruption")
    assert "data_corruption" in call_hook(node, "health-check.sh", fault="n1:0=ecc_errors")[0]


def test_an_absent_program_drains_nothing_and_is_logged(node):
    reason, syslog = call_hook(node, "health-check.sh", fault="n1:1=ecc_errors", FLEETBW="/absent")
    assert not reason and "/absent" in syslog


@pytest.mark.parametrize("name", ["epilog.sh", "health-check.sh"])
def test_a_stored_finding_alone_drains_nothing(node, name):
    assert call_hook(node, "epilog.sh", "--store=store", fault="n1:1=data_corruption")[0]
    node.run("scontrol", "update", "nodename=n1", "state=undrain")
    assert call_hook(node, name, "--store=store", fault="n1:0=ecc_off") == ("", "")
