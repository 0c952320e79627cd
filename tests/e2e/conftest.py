"""Fixtures; keeps the user's settings out; reports a wholly skipped file as skipped."""

import os
import re
import shutil
from pathlib import Path

import pytest
import slurm_manual
from _pytest.runner import runtestprotocol
from cluster import Cluster
from launching import copy_programs
from programs import SOURCE

AUTOMAKE_SKIP = 77
PAUSE_S = 0.05
# A shaped link stops during a pause. That excuses any failure, a false finding too, so only twice.
RETRIES = {"the machine was paused": 2, "load hid a culprit": 8}
SCHEDULERS = ("SLURM_", "SBATCH_", "PBS_", "LSB_")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def running_cluster():
    with Cluster() as started:
        yield started


@pytest.fixture
def cluster(running_cluster):
    """Nodes n1 to n4 with 4, 4, 2 and 4 GPUs, all idle."""
    running_cluster.reset()
    return running_cluster


@pytest.fixture
def fresh_cluster():
    """The same, for a test that leaves it unfit for another."""
    with Cluster() as started:
        yield started


@pytest.fixture
def opt(monkeypatch):
    """Enters a built tree. Where the pages name the installed files, links lead into that tree."""
    opt, tree = Path("opt").resolve(), Path("my fleetbw tree").resolve()
    shutil.copytree(SOURCE / "slurm", tree / "slurm")
    (tree / "build").mkdir()
    (tree / "etc").mkdir()
    copy_programs(tree / "build")
    (opt / "fleetbw/share/fleetbw").mkdir(parents=True)
    (opt / "fleetbw/etc").symlink_to(tree / "etc")
    (opt / "fleetbw/bin").symlink_to(tree / "build")
    (opt / "fleetbw/share/fleetbw/slurm").symlink_to(tree / "slurm")
    monkeypatch.chdir(tree)
    slurm_manual.give_gpus("build/fleetbw-worker")
    return opt


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not os.environ.get("FLEETBW_TEST_SLOW"):
        pytest.skip("it is slow; set FLEETBW_TEST_SLOW=1")


def stolen_s():
    """How long a hypervisor has withheld the average processor."""
    ticks = int(Path("/proc/stat").read_text().split()[8])
    return ticks / os.sysconf("SC_CLK_TCK") / os.cpu_count()


def excuse_for(reports, paused_s):
    """What about the machine may have made the test fail, or None."""
    failures = [report.longreprtext for report in reports if report.failed]
    if failures and all(re.search(r"^E +rails\.HiddenByLoad", text, re.M) for text in failures):
        return "load hid a culprit"
    return "the machine was paused" if failures and paused_s >= PAUSE_S else None


def pytest_runtest_protocol(item, nextitem):
    """Tries a test on shaped links again while its failure has an excuse, and says so."""
    if not item.get_closest_marker("shaped"):
        return None
    left = dict(RETRIES)
    while True:
        before_s = stolen_s()
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        excuse = excuse_for(reports, stolen_s() - before_s)
        if not left.get(excuse):
            break
        left[excuse] -= 1
        item.warn(pytest.PytestWarning(f"{item.name} failed, and is tried again: {excuse}"))
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    return True


def pytest_configure(config):
    config.addinivalue_line("markers", "shaped: measures links that the kernel shapes")
    config.addinivalue_line("markers", "slow: runs only with FLEETBW_TEST_SLOW, as in CI")
    for name in list(os.environ):
        if name in ("FLEETBW_STORE", "FLEETBW_POLICY") or name.startswith(SCHEDULERS):
            del os.environ[name]
    os.environ["FLEETBW_CONFIG"] = os.devnull


def pytest_sessionfinish(session, exitstatus):
    stats = session.config.pluginmanager.get_plugin("terminalreporter").stats
    ran_nothing = exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
    if ran_nothing and stats.get("skipped") and not stats.get("passed"):
        session.exitstatus = AUTOMAKE_SKIP
