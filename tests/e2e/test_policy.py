"""`fleetbw policy check`, `fleetbw waive`, and the file in which a site names both."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
import records
from programs import FLEETBW, fleetbw, fleetbw_json, refusal, require

POLICY = Path("policy.json")
WAIVE = ("waive", "--policy", POLICY, "--reason", "Riser ordered", "--expires", "2099-01-31")
LATER = {"reason": "x", "expires": "2099-01-31"}


@pytest.fixture
def fleet():
    """The default store, in which sim2 is critical."""
    nodes = records.fleet(3, "sim", gpus=2, suite="quick")
    nodes[1]["gpus"][1]["facts"]["pcie_width"] = 4
    records.write_run("fleetbw-store", nodes)
    return nodes


def warnings(status=1, **policy):
    POLICY.write_text(json.dumps(policy))
    lines = fleetbw("policy", "check", POLICY, status=status).stdout.splitlines()
    return [line.removeprefix("Warning: ") for line in lines if line.startswith("Warning")]


def test_check_shows_what_a_sound_policy_does(fleet):
    assert not warnings(0, thresholds={"memory_loss_percent": 5, "overlap_floor_percent": 0},
                        expect={"hosts": ["SIM1.example.org"], "pci_device_id": 2330,
                                "platform": "synthetic hgx", "driver_version": "580.*"},
                        references={"pci_device_id": "2330", "results": {"memory.read": 3200}},
                        waivers={"uuid": fleet[1]["gpus"][1]["uuid"], **LATER})
    said = " ".join(fleetbw("policy", "check", "--policy", POLICY).stdout.split())
    assert "under it: 0 critical, 0 warning, 0 unknown, 3 ok; 1 finding is waived (simul" in said
    assert "without a policy: 1 critical, 0 warning, 0 unknown, 2 ok" in said


@pytest.mark.parametrize("policy, warning", [
    ({"waivers": [{"hosts": "smi2", **LATER}]},
     "waivers[0]: the store has no host smi2; the nearest is sim2"),
    ({"expect": [{}, {"hosts": "sim[2-6]"}]}, "expect[1]: the store has no host sim[4-6]"),
    ({"expect": {"platform": "DGX"}}, 'expect[0]: no node has the platform "DGX"'),
    ({"expect": {"pci_device_id": "2335"}}, "expect[0]: no GPU has the pci_device_id 2335"),
    ({"expect": {"driver_version": "580"}}, 'expect[0]: none of its nodes has the driver "580"'),
    ({"waivers": {"hosts": "sim1", "uuid": records.card("sim2:0")[0], **LATER}},
     "waivers[0]: no GPU of its hosts has the UUID"),
    ({"waivers": {"code": "stale", "reason": "x", "expires": "31 Jan 2020"}},
     "waivers[0]: it expired on 2020-01-31"),
    ({"topology": {"leaf1": "sim[1-4]"}}, "topology: the store has no host sim4"),
    ({"ports": "mlx_*"}, 'ports: no port in the store matches "mlx_*"'),
    ({"waivers": {"port": "mlx5_9", **LATER}}, "waivers[0]: no node has the port mlx5_9"),
    ({"waivers": {"switch": "leaf9", **LATER}}, "waivers[0]: no port was measured on the switch"),
    ({"expect": {"model": "H100"}}, 'expect[0]: none of its GPUs has the model "H100"'),
    ({"references": {"pci_device_id": "2330", "memory_total_mib": 80, "results": {}}},
     "references[0]: no GPU fits"),
    ({"thresholds": {"memory_loss_percent": 0.05}},
     "thresholds: memory_loss_percent is 0.05%, and 3% by default; for 5%, write 5"),
    ({"expect": {"floors": {"overlap.efficiency": 0.9, "host.h2d": 10}}},
     "expect[0]: the floor of overlap.efficiency is 0.9 %; for 90 %, write 90"),
    ({"expect": {"floors": {"memory.read": 3.1, "memory.copy": 0}}},
     "expect[0]: the floor of memory.read is 3.1 GB/s; for 3.1 TB/s, write 3100"),
    ({"max_age": "1M"}, "max_age: it is only"),
])
def test_check_warns_of_what_was_not_meant(fleet, policy, warning):
    (said,) = warnings(**policy)
    assert said.startswith(warning)


def test_check_without_a_store_or_with_a_bad_file():
    assert not warnings(0, expect={"hosts": "n1"})
    assert "were not tried" in fleetbw("policy", "check", POLICY).stdout
    POLICY.write_text('{\n  "max_age": "7d",  # Weekly\n}')
    assert "line 2: JSON has no comments" in refusal("policy", "check", POLICY, status=65)
    assert "policy check" in refusal("policy", POLICY, status=64)


OLD = '{"code": "stale", "reason": "a ] } \\" b", "expires": "2099-01-01"}'


@pytest.mark.parametrize("text", [
    None, "", "{}", '{"waivers":null}', '{ "Waivers " : [ ] }', f'{{"waivers": {OLD}}}',
    f'\ufeff{{\r\n\t"waivers": [\r\n\t\t{OLD}\r\n\t],\r\n\t"max_age": "7D"\r\n}}\r\n',
    '{"comment": {"waivers": ["é"]},\n "thresholds": {"memory_loss_percent": 3.000000001}}\n',
])
def test_a_waiver_takes_effect_and_every_old_byte_stays(fleet, text):
    if text is not None:
        POLICY.write_bytes(text.encode())
    said = fleetbw(*WAIVE, "--hosts=sim2", "--code=pcie_width").stdout
    assert "Added" in said and "It covers 1 finding." in said
    (finding,) = fleetbw_json("report", "--policy", POLICY)["findings"]
    assert finding["waiver"] == {"reason": "Riser ordered", "expires": "2099-01-31T23:59:59Z"}
    edited = POLICY.read_bytes().decode()
    rest = iter(edited)
    assert all(character in rest for character in (text or "").replace("null", ""))
    assert "\r" not in edited or edited.count("\r\n") == edited.count("\n")
    assert "already" in fleetbw(*WAIVE, "--hosts=sim2", "--code=pcie_width").stdout
    assert POLICY.read_bytes().decode() == edited
    assert sorted(os.listdir()) == ["fleetbw-store", "policy.json"]


def test_waive_says_when_the_waiver_ends_and_which_option_is_wrong():
    assert "It expires in 3 min" in fleetbw(*WAIVE, "--code=stale", "--expires=3m20s").stdout
    assert "such as 14d" in refusal(*WAIVE, "--code=stale", "--expires=3 months", status=64)
    assert refusal(*WAIVE, "--code=stail", status=64).startswith("fleetbw: --code: unknown")


def test_a_card_is_waived_by_any_name_that_a_report_gives_it(fleet):
    uuid, serial = records.card("sim2:1")
    for name in uuid, serial, "sim2:1":
        assert "covers 1 finding." in fleetbw(*WAIVE, "--gpu", name).stdout
    assert [waiver["uuid"] for waiver in json.loads(POLICY.read_text())["waivers"]] == [uuid]
    assert "covers no finding" in fleetbw(*WAIVE, "--gpu=sim2:0").stdout


@pytest.mark.parametrize("command", [
    ("drain",), ("resume",), ("serve", "--for=1s"), ("prune", "--older-than=1d"),
    ("resolve", "--hosts=sim2", "--code=pcie_width", "--reason=x"),
    ("policy", "check", POLICY, "--store")])
def test_a_wrong_path_does_not_pass_for_an_empty_store(fleet, command):
    POLICY.write_text("{}")
    (run,) = Path("fleetbw-store/runs").iterdir()
    assert "is one run" in refusal(*command, run, status=65)
    if command[0] != "serve":
        assert "typo" in refusal(*command, "typo", status=65)


def test_a_port_and_a_switch_can_be_waived():
    require(shutil.which("mpirun"), "mpirun")
    fleetbw("run", "--simulate", "12x1", "--tests", "memory.read,net.*", "--fault",
            "sim2=port_very_slow", "--fault", "sim9=switch_slow", status=2)
    assert "covers 1 finding." in fleetbw(*WAIVE, "--hosts=sim2", "--port=mlx5_0").stdout
    assert fleetbw_json("report", "--policy", POLICY, status=1)["verdict"] == "warning"
    assert "covers 1 finding." in fleetbw(*WAIVE, "--switch=leaf3").stdout
    assert "2 findings are waived" in fleetbw("policy", "check", POLICY).stdout
    assert fleetbw_json("report", "--policy", POLICY)["verdict"] == "ok"
    assert warnings(ports=["mlx5_[0,2]", "mlx5_0:1", "ib0 ib9"]) == [
        'ports: no port in the store matches "ib9"']


def test_a_reason_stays_text_and_a_length_of_time_becomes_a_date():
    reason = '"}], "expect": "\\ é\n'
    fleetbw(*WAIVE, "--code=stale", "--code=ecc_off", "--reason", reason, "--expires=14d")
    (waiver,) = json.loads(POLICY.read_text())["waivers"]
    assert (waiver["reason"], waiver["code"]) == (reason, ["stale", "ecc_off"])
    fortnight = time.time() + 14 * 86400
    assert records.timestamp(fortnight - 600) < waiver["expires"] <= records.timestamp(fortnight)


@pytest.mark.parametrize("options, status, cause", [
    ([], 64, "say what to waive"),
    (["--code=pcie_widht"], 64, '"pcie_width"'),
    (["--hosts=n[2-"], 64, "not a range"),
    (["--gpu=3"], 65, "no card here"),
    (["--gpu=sim1:0", "--gpu=sim2:0"], 64, "add one for each"),
    (["--hosts=sim2", "--store=typo"], 65, "no store at typo"),
    (["--hosts=sim2", "--expires=01/02/2099"], 64, "could be"),
    (["--hosts=sim2", "--expires=2020-01-31"], 64, "expired"),
    (["--hosts=sim2", "--reason= "], 64, "reason: it is empty"),
    (["--hosts=smi2"], 65, "the nearest is sim2 (--force"),
    (["--hosts=sim2", "--policy=bad.json"], 65, "comma"),
    (["--hosts=sim2", "--policy=no/where"], 73, "no/where"),
    (["--hosts=sim2", "--policy=fleetbw-store"], 73, "not a plain file"),
])
def test_a_mistake_changes_no_file(fleet, options, status, cause):
    Path("bad.json").write_text('{"max_age": "7d",}')
    assert cause in refusal(*WAIVE, *options, status=status)
    assert sorted(os.listdir()) == ["bad.json", "fleetbw-store"]
    assert Path("bad.json").read_text() == '{"max_age": "7d",}'


def test_waivers_that_are_added_at_once_are_all_kept(fleet):
    editors = [subprocess.Popen([FLEETBW, *WAIVE, "--force", f"--hosts=n{n}"]) for n in range(16)]
    assert [editor.wait(60) for editor in editors] == [0] * 16
    assert len({waiver["hosts"] for waiver in json.loads(POLICY.read_text())["waivers"]}) == 16


@pytest.mark.parametrize("command", [
    (*WAIVE, "--code=stale"), ("baseline", "latest", "--policy", POLICY, "--output", POLICY)])
def test_the_file_keeps_its_link_mode_and_owner(fleet, command):
    require(os.geteuid() == 0, "root")
    target = Path("site.json")
    target.write_text("{}")
    os.chown(target, 123, 456)
    target.chmod(0o664)
    POLICY.symlink_to(target)
    fleetbw(*command)
    status = target.stat()
    assert (status.st_mode & 0o7777, status.st_uid, status.st_gid) == (0o664, 123, 456)
    assert POLICY.is_symlink() and json.loads(target.read_text())


def test_a_full_disk_leaves_the_old_policy():
    POLICY.write_text("{}")
    done = subprocess.run(["sh", "-c", 'trap "" XFSZ; ulimit -f 0; exec "$@"', "sh", FLEETBW,
                           *WAIVE, "--code=stale"], capture_output=True)
    assert done.returncode == 73 and POLICY.read_text() == "{}" and os.listdir() == ["policy.json"]


@pytest.mark.parametrize("text", [
    "store = {0}/my store\npolicy={0}/policy.json",
    "\ufeff# Ours\r\n\r\n STORE = '{0}/my store'  # Shared\r\n"
    'export FLEETBW_POLICY="{0}/policy.json"\r\n',
])
def test_a_site_names_its_store_and_policy_once(fleet, text):
    os.rename("fleetbw-store", "my store")
    Path("site.conf").write_bytes(text.format(os.getcwd()).encode())
    env = {"FLEETBW_CONFIG": "site.conf"}
    fleetbw("waive", "--hosts=sim2", "--reason=x", "--expires=1d", env=env)
    fleetbw("report", env=env)
    POLICY.with_name("other.json").write_text("{}")
    fleetbw("report", "--policy=other.json", env=env, status=2)
    assert fleetbw("config", env={**env, "FLEETBW_POLICY": "other.json"}).stdout == \
        f"store   {os.getcwd()}/my store (from site.conf)\n" \
        "policy  other.json (from $FLEETBW_POLICY)\n"
    assert fleetbw("config", "store").stdout == ""


def test_the_sites_file_is_found_in_the_programs_prefix():
    for folder in ("bin", "etc"):
        os.mkdir(folder)
    Path("etc/fleetbw.conf").write_text("store=/srv/a#b\n")
    program = shutil.copy(FLEETBW, "bin")
    assert subprocess.check_output([program, "config", "store"], env={}) == b"/srv/a#b\n"


@pytest.mark.parametrize("text, cause", [
    ("\nstor = /a", "site.conf, line 2: the setting is 'stor'; use store or policy"),
    ("store: /a", "is not like store = "),
    ("store = $HOME/a", "give the whole path"),
    ("store = /a\nstore = /b", "set twice"),
    ("store = /a".encode("utf-16").decode("latin-1"), "not UTF-8"),
])
def test_a_bad_site_file_stops_only_what_needs_it(fleet, text, cause):
    Path("site.conf").write_text(text)
    POLICY.write_text("{}")
    env = {"FLEETBW_CONFIG": "site.conf"}
    assert cause in refusal("report", status=65, env=env)
    fleetbw("report", "--store=fleetbw-store", "--policy", POLICY, status=2, env=env)


@pytest.mark.parametrize("gen, width", [("Gen6", "x4"), ("PCIe Gen 6", "4x"), ("pcie 6.0", "×4")])
def test_a_link_may_be_written_as_on_a_data_sheet(fleet, gen, width):
    POLICY.write_text(json.dumps({"expect": {"pcie_gen": gen, "pcie_width": width}}))
    found = fleetbw_json("report", "--policy", POLICY, status=2)["findings"]
    assert {finding["code"] for finding in found} == {"pcie_gen"}
    POLICY.write_text(json.dumps({"expect": {"pcie_gen": width}}))
    assert "is not a plain number" in refusal("report", "--policy", POLICY, status=65)


@pytest.mark.parametrize("policy, cause", [
    ({"vbios": "96.*"}, '"vbios" belongs under "expect"'),
    ({"host_loss_percent": 15}, '"host_loss_percent" belongs under "thresholds"'),
    ({"ports": 8}, 'a count of ports belongs under "expect"'),
    ({"ports": "mlx5_[0-"}, "has a [ without its ]"),
    ({"expect": {"floors": {"net.send": "400 Gb/s"}}}, "'400 Gb/s' is not a number of GB/s"),
    ({"comment": "a\0b"}, "line 1: text cannot hold"),
])
def test_a_slip_is_named(policy, cause):
    POLICY.write_text(json.dumps(policy))
    assert cause in refusal("policy", "check", POLICY, status=65)


@pytest.mark.parametrize("text, cause", [
    ('{"expect": {"gpus": 4}, {"gpus": 2}}', "several entries must stand in a list"),
    ('{"expect": ["gpus": 4]}', "must stand between { and }"),
    ('{"expect": [{"gpus": 4]}', "a } is missing"),
    ('{"expect": [{"gpus": 4}}', "a ] is missing"),
    ('{"ports": ["ib0, "ib1"]}', "a double quote is missing"),
    ('{"max_age": }', "a value is missing"),
    ('{"max_age": "7d";}', "only a comma or a closing bracket"),
    ('{, "max_age": "7d"}', "a key in double quotes must follow"),
])
def test_a_slip_of_punctuation_is_named(text, cause):
    POLICY.write_text(text)
    assert cause in refusal("policy", "check", POLICY, status=65)


def test_a_floor_may_have_its_unit(fleet):
    POLICY.write_text('{"expect": {"floors": {"memory.read": "3500 GB/s"}}}')
    found = fleetbw_json("report", "--policy", POLICY, status=2)["findings"]
    assert {f["evidence"]["expected"] for f in found if f["code"] == "under_floor"} == {3500}


def test_a_floor_in_teraflops_is_refused(fleet):
    POLICY.write_text('{"expect": {"floors": {"compute.bf16": 750}}}')
    said = fleetbw("report", "--policy", POLICY, status=65).stderr
    assert "compute.bf16" in said and "write 750000" in said
