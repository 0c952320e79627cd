"""What the epilog and the health check keep in the site's store, and what they read there."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest
from launching import require_agent, script
from programs import FLEETBW, SOURCE, findings, fleetbw, fleetbw_json

require_agent()


@pytest.fixture(autouse=True)
def site_file(own_folder, monkeypatch):
    Path("policy.json").write_text("{}")
    Path("site.conf").write_text(f"store = {Path.cwd()}/store\npolicy = {Path.cwd()}/policy.json\n")
    monkeypatch.setenv("FLEETBW_CONFIG", "site.conf")
    script("bin/logger", 'echo "$*" >>syslog')
    script("bin/sinfo", "echo none")
    script("bin/scontrol", 'echo "$*" >>drains')
    script("bin/slurmd", "")


def hook(name, *faults, host="n1", gpus=2):
    """Whether it drained the node."""
    Path("drains").write_text("")
    done = subprocess.run(
        [SOURCE / "slurm" / f"{name}.sh", f"--simulate={gpus}",
         *(f"--fault={host}:{fault}" for fault in faults)], capture_output=True, timeout=120,
        env={"FLEETBW": FLEETBW, "FLEETBW_CONFIG": "site.conf", "SLURMD_NODENAME": host,
             "PATH": f"{Path.cwd()}/bin:/usr/bin:/bin",
             "CUDA_VISIBLE_DEVICES": ",".join(map(str, range(gpus)))})
    reason = Path("drains").read_text()
    assert done.returncode == bool(reason), done.stderr
    return reason


def runs():
    return sorted(os.listdir("store/runs"))


def fleet():
    return findings(fleetbw_json("report", status=None))


def test_a_node_that_the_epilog_drained_is_critical_in_the_fleet():
    assert "data_corruption" in hook("epilog", "1=data_corruption")
    assert not hook("health-check")
    assert fleet() == {("n1", (1,), "data_corruption")}
    assert not Path("syslog").exists()


@pytest.mark.parametrize("other", ["gpu_failed", "ecc_errors"])
def test_wrong_data_leads_the_reason_so_that_no_reset_passes_for_its_repair(other):
    assert "CRITICAL (simulated): data_corruption" in \
        hook("epilog", f"0={other}", "1=data_corruption")


def test_gpus_that_no_job_had_are_still_to_be_measured():
    hook("health-check")
    fleetbw("check", "--simulate=2", "--gpus=/dev/nvidia0", "--store=store", "--node-name=n1")
    (finding,) = fleetbw_json("report", status=3)["findings"]
    assert (finding["gpus"], finding["summary"]) == ([1], "The GPU has no memory figure")


@pytest.mark.parametrize("name", ["health-check", "epilog"])
def test_only_news_is_stored_and_a_sign_of_life_twice_a_day(name):
    def stores(*faults):
        before = runs()
        hook(name, *faults)
        return runs() != before

    hook(name)
    assert [stores(), stores("0=ecc_off"), stores("0=ecc_off")] == [False, True, False]
    assert ("n1", (0,), "ecc_off") in fleet()
    assert [stores(), stores()] == [True, False]
    assert ("n1", (0,), "ecc_off") not in fleet()
    for stamp in Path("store/hooks").iterdir():
        os.utime(stamp, (time.time() - 12 * 3600,) * 2)
    assert [stores(), stores()] == [True, False]


def test_a_hook_leaves_the_store_to_its_users():
    def rights(folder):
        status = os.stat(folder)
        return status.st_uid, status.st_gid, status.st_mode

    os.mkdir("store")
    if os.geteuid() == 0:
        os.chown("store", 123, 456)
    os.chmod("store", 0o2775)
    hook("epilog", "1=data_corruption")
    fleetbw("resolve", "--hosts=n1", "--code=data_corruption", "--reason=a riser")
    folders = [folder for folder, _, _ in os.walk("store")]
    assert {"store/runs", "store/hooks", "store/resolutions"} < set(folders)
    assert set(map(rights, folders)) == {rights("store")}


@pytest.mark.parametrize("of_store, of_files", [(0o775, 0o644), (0o750, 0o640), (0o700, 0o600)])
def test_a_strict_umask_hides_nothing_from_those_who_can_read_the_store(of_store, of_files):
    os.mkdir("store")
    os.chmod("store", of_store)
    usual = os.umask(0o077)
    try:
        hook("epilog", "1=data_corruption")
        fleetbw("resolve", "--hosts=n1", "--code=data_corruption", "--reason=a riser")
        fleetbw("check", "--simulate=2", "--store=store", "--node-name=n1")
        fleetbw("serve", "--listen=127.0.0.1:0", "--token-file=store/token", "--for=0s")
    finally:
        os.umask(usual)
    modes = {str(path): path.stat().st_mode & 0o777
             for path in Path("store").rglob("*") if path.is_file()}
    assert modes.pop("store/token") == 0o600 and set(modes.values()) == {of_files}, modes


def test_every_failure_under_load_is_stored():
    for _ in range(2):
        hook("epilog", "1=data_corruption")
    assert len(runs()) == 2


def test_a_hook_knows_its_own_past():
    fleetbw("check", "--simulate=3", "--store=store", "--node-name=n1")
    assert "gpu_missing" in hook("health-check", gpus=2)


def test_a_hooks_run_is_neither_the_latest_nor_a_side_of_diff():
    for _ in range(2):
        fleetbw("run", "--simulate=1x2", "--suite=quick")
    started = runs()
    hook("epilog")
    (own,) = set(runs()) - set(started)
    assert fleetbw_json("report", own)["run"]["hook"]
    assert Path("store/latest").resolve().name == started[1]
    diff = fleetbw_json("diff")
    assert [diff[side]["run"] for side in ("before", "after")] == started


def test_the_sites_waivers_count():
    fleetbw("waive", "--hosts=n1", "--code=ecc_errors", "--reason=known", "--expires=1d")
    assert not hook("health-check", "0=ecc_errors")
    assert hook("health-check", "0=ecc_errors", host="n2")


def test_a_bad_site_file_is_as_a_bad_policy():
    Path("site.conf").write_text("polcy = /etc/policy.json\n")
    assert not hook("epilog", "0=ecc_errors")
    assert "polcy" in Path("syslog").read_text()
    assert hook("epilog", "0=data_corruption")


def test_a_store_that_does_not_answer_is_left_alone():
    script("bin/stat", "exec sleep 600")
    assert "ecc_errors" in hook("health-check", "0=ecc_errors")
    assert "store gave no answer" in Path("syslog").read_text() and not Path("store").exists()


def test_without_a_site_file_nothing_is_stored():
    Path("site.conf").write_text("")
    assert hook("epilog", "0=data_corruption")
    assert not Path("store").exists() and not Path("fleetbw-store").exists()


@pytest.mark.parametrize("name", ["health-check", "epilog"])
def test_a_port_drains_its_node_only_if_the_policy_asks(name):
    hook(name)
    assert not hook(name, "1=port_down")
    assert ("n1", (), "port_down") in fleet()
    assert "ecc_errors" in hook(name, "1=port_down", "0=ecc_errors")
    Path("policy.json").write_text(json.dumps({"drain_for_ports": True}))
    assert "port_down" in hook(name, "1=port_down")
