"""The text and CSV reports, the policy file, fleetbw baseline, and their pages of the manual."""

import csv
import fnmatch
import io
import json
import re
import time
from pathlib import Path

import pytest

import records
from programs import FIXTURES, SOURCE, findings, fleetbw, fleetbw_json, refusal, require

try:
    import jsonschema
except ImportError:
    require(False, "Python's jsonschema")

SCHEMA = json.loads((SOURCE / "web/schemas/policy.schema.json").read_text())
CODES = re.findall(r'^CODE\(\w+, "(\w+)"', (SOURCE / "common/codes.def").read_text(), re.M)
HOSTILE = '=1+1 \x1b[2J\x9b1m\r\n"x",y'


def quick(nodes, **options):
    return records.fleet(nodes, suite="quick", **options)


def report(fleet, *args, status=0):
    records.write_records("records", fleet)
    return fleetbw("report", "records", *args, status=status).stdout


def policy(**content):
    Path("policy.json").write_text(json.dumps(content))
    return "--policy", "policy.json"


def narrow(gpu):
    gpu["facts"]["pcie_width"] = 8
    records.scale(gpu, "host.*", 0.5)


@pytest.mark.parametrize("card", ["h100", "h200"])
def test_a_real_healthy_card_has_no_finding(card):
    assert fleetbw_json("report", FIXTURES / f"{card}.json")["findings"] == []


def test_a_healthy_fleet_fits_one_screen():
    fleet = quick(200, gpus=2)
    for number, node in enumerate(fleet):
        for gpu in node["gpus"]:
            gpu["facts"].update(pci_device_id=f"{number % 9:04}", pcie_path_width_max=None)
            if number % 9 == 0:
                narrow(gpu)
    lines = report(fleet).splitlines()
    assert lines[0] == "OK: 400 GPUs on 200 nodes"
    assert lines[1].startswith("SIMULATED")
    assert sum(line.startswith("note link_limited: n[1,10,") for line in lines) == 1
    assert "and 4 more in --format json" in lines
    assert len(lines) <= 24


def test_findings_come_worst_first_with_hosts_folded():
    fleet = quick(40, gpus=4, source="measured")
    for number, node in enumerate(fleet[:10]):
        records.scale(node["gpus"][1], "memory.*", 0.93 - number / 100)
    for index in (0, 1, 3):
        narrow(fleet[20]["gpus"][index])
    fleet[30] = records.absent("n31", "unreached", source="measured")
    text = report(fleet, status=2)
    assert [line for line in text.splitlines() if re.match("[A-Z]{4}", line)][:4] == [
        "CRITICAL: 156 GPUs (3 critical, 10 warning) "
        "on 40 nodes (1 critical, 10 warning, 1 unknown)",
        "CRITICAL pcie_width: n21 GPUs 0-1,3",
        "WARNING memory_slow: n[1-10] (10 nodes, 10 GPUs)",
        "UNKNOWN not_measured: n31"]
    assert "10 GPUs)\n    n10 GPU 1: " in text and "and 2 more" in text
    assert "SIMULATED" not in text


def test_a_run_says_what_it_left_out():
    run = records.write_run("store", quick(2, gpus=1), at=time.time() - 3 * 86400 - 60,
                            state="incomplete", reason="the job was cancelled", partition="gpu",
                            partition_hosts=[f"n{number}" for number in range(1, 9)])
    text = fleetbw("report", f"store/runs/{run}", status=None).stdout
    assert "INCOMPLETE: the job was cancelled\n" in text
    assert "Measured 3 days ago" in text
    assert "Covers 2 of 8 nodes of partition gpu; not n[3-8].\n" in text


def test_new_standing_waived_and_cleared_findings_say_so():
    fleet = quick(4, gpus=1)
    for node in fleet[:2]:
        narrow(node["gpus"][0])
    records.write_run("store", fleet, at=time.time() - 5 * 3600 - 60)
    fleet[1] = quick(2, gpus=1)[1]
    fleet[2]["gpus"][0]["facts"]["row_remap_pending"] = True
    fleet[3]["gpus"][0]["facts"]["ecc_uncorrected_volatile"] = 1
    records.write_run("store", fleet)
    waivers = [{"hosts": "n4", "reason": "ticket 7", "expires": "2099-01-31"},
               {"hosts": "n3", "reason": "ticket 1", "expires": "2001-01-31"}]
    text = fleetbw("report", "store", *policy(waivers=waivers), status=2).stdout
    assert "CRITICAL pcie_width: n1 GPU 0 (still there after 5 h)\n" in text
    assert "WARNING row_remap_pending: n3 GPU 0 (new)\n" in text
    assert "Its waiver expired on 2001-01-31.\n" in text
    assert "waived ecc_errors: n4 GPU 0, until 2099-01-31: ticket 7\n" in text
    assert "cleared pcie_width: n2 GPU 0\n" in text


def test_a_finding_on_older_figures_says_how_old():
    fleet = records.fleet(1, gpus=4)
    records.scale(fleet[0]["gpus"][0], "pattern.*", 0.5)
    records.write_run("store", fleet, at=time.time() - 3 * 86400 - 60)
    records.write_run("store", quick(1, gpus=4))
    assert "    Last measured 3 days ago.\n" in fleetbw("report", "store", status=2).stdout


def test_a_failure_is_as_old_as_its_run_and_not_as_the_figures_before_it():
    failed_at = int(time.time()) - 3600
    fleet = records.fleet(1, gpus=3)
    records.write_run("store", fleet, at=failed_at - 7 * 86400)
    fleet[0]["gpus"][2].update(status="failed", results={})
    fleet[0]["links"][0].update(status="timeout", results={})
    records.write_run("store", fleet, at=failed_at)
    records.write_run("store", records.fleet(1, gpus=3, suite="passive"))
    found = fleetbw_json("report", "store", status=2)["findings"]
    assert {f["code"]: f["measured_at"] for f in found} == dict.fromkeys(
        ("gpu_failed", "peer_failed"), records.timestamp(failed_at))


def hostile_fleet():
    fleet = quick(1, gpus=2)
    fleet[0]["host"] = HOSTILE
    fleet[0]["gpus"][0].update(model=HOSTILE, status="failed", reason=HOSTILE, uuid="\t@SUM(A1)")
    return [("hostile", json.dumps(fleet[0])), records.absent("n2", "silent")]


def test_no_control_character_reaches_the_terminal():
    text = report(hostile_fleet(), status=2)
    assert text.count("=1+1") == 3
    assert all(line.isprintable() for line in text.split("\n"))


def test_csv_has_a_row_a_gpu_and_no_formula():
    rows = list(csv.DictReader(io.StringIO(report(hostile_fleet(), "--format", "csv", status=2))))
    assert [(row["gpu"], row["verdict"], row["findings"]) for row in rows] == [
        ("0", "critical", "gpu_failed"), ("1", "ok", ""), ("", "critical", "node_silent")]
    assert rows[0]["model"] == "'=1+1  [2J  1m  \"x\",y"
    assert float(rows[1]["memory.read"]) == pytest.approx(3238, rel=0.01)
    assert rows[1]["memory.read.expected"] == "3238" and rows[2]["memory.read"] == ""
    assert not [field for row in rows for field in row.values() if re.match(r"\s*[=+@-]", field)]

    manual = (SOURCE / "docs/formats.md").read_text().split("## CSV")[1]
    assert [name for name in rows[0] if "." not in name and f"`{name}`" not in manual] == []


def test_a_policy_with_a_typo_is_refused():
    records.write_records("records", quick(1, gpus=1))
    line = refusal("report", "records", *policy(expect=[{}, {"gpu": 8}]), status=65)
    assert 'policy.json: expect[1]: unknown key "gpu"; the nearest valid one is "gpus"' in line
    assert "nowhere.json" in refusal("report", "records", status=65,
                                     env={"FLEETBW_POLICY": "nowhere.json"})


def unknown_model(nodes, **options):
    fleet = quick(nodes, gpus=2, **options)
    for node in fleet:
        for gpu in node["gpus"]:
            gpu["facts"]["pci_device_id"] = "2324"
    return fleet


def test_a_baseline_finds_out_a_lone_slow_gpu():
    fleet = unknown_model(3, source="measured")
    for node in fleet[:2]:
        for gpu in node["gpus"]:
            gpu["facts"]["ecc_uncorrected_volatile"] = 1
            records.scale(gpu, "memory.*", 0.95)
    records.write_run("store", fleet)
    waivers = [{"code": "ecc_errors", "reason": "ticket 7", "expires": "2099-01-31"}]
    other = {"pci_device_id": "20b2", "results": {"memory.read": 1800}}
    given = policy(waivers=waivers, references=other)
    for _ in range(2):
        done = fleetbw("baseline", "latest", "--store", "store", *given, "--output", "policy.json")
        assert (done.stdout, done.stderr) == ("", "")
    written = json.loads(Path("policy.json").read_text())
    jsonschema.validate(written, SCHEMA)
    assert written["waivers"] == waivers
    kept, made = written["references"]
    assert kept == other and "2 healthy GPUs" in made["comment"]
    assert made["results"]["memory.read"]["median"] == pytest.approx(3238, rel=0.003)

    records.scale(fleet[2]["gpus"][1], "memory.*", 0.88)
    records.write_records("lone", fleet[2:])
    assert findings(fleetbw_json("report", "lone")) == set()
    assert findings(fleetbw_json("report", "lone", *given, status=1)) == {
        ("n3", (1,), "memory_slow")}


def test_a_simulated_baseline_fits_no_real_gpu():
    records.write_records("simulated", unknown_model(1))
    done = fleetbw("baseline", "simulated")
    assert "simulated" in done.stderr
    Path("policy.json").write_text(done.stdout)
    for source, status in ("measured", 0), ("simulated", 1):
        fleet = unknown_model(1, source=source)
        records.scale(fleet[0]["gpus"][0], "memory.*", 0.88)
        report(fleet, "--policy", "policy.json", status=status)


def test_baseline_refuses_what_it_cannot_use():
    records.write_records("silent", [records.absent("n1", "silent")])
    assert "no GPU is healthy" in refusal("baseline", "silent", status=65)
    assert "name a run" in refusal("baseline", status=64)
    records.write_records("records", quick(1, gpus=1))
    policy(max_age="1d")
    assert "exists" in refusal("baseline", "records", "--output", "policy.json", status=64)
    assert json.loads(Path("policy.json").read_text()) == {"max_age": "1d"}
    assert "no/where" in refusal("baseline", "records", "--output", "no/where", status=73)


def test_the_schema_has_every_code():
    assert SCHEMA["$defs"]["code"]["enum"] == CODES


def test_the_schema_has_every_threshold():
    headers = "".join((SOURCE / name).read_text()
                      for name in ("common/facts.h", "coordinator/model/fleet.h"))
    constants = dict(re.findall(r"(FBW_\w+) = (\d+)", headers))
    rows = re.findall(r"^THRESHOLD\((\w+), ([\w.]+), (\d+), (\w+),",
                      (SOURCE / "coordinator/judge/thresholds.def").read_text(), re.M)
    thresholds = {key: {"type": "number", "default": json.loads(constants.get(default, default)),
                        "minimum": int(least), "maximum": int(constants.get(most, most))}
                  for key, default, least, most in rows}
    assert SCHEMA["properties"]["thresholds"]["properties"] == thresholds


def test_the_manual_and_the_schema_have_every_key():
    decoder = (SOURCE / "coordinator/judge/policy_json.c").read_text()
    manual = (SOURCE / "docs/policy.md").read_text()
    for kind in ("expectation", "reference", "figure", "waiver"):
        keys = set(re.findall(rf"FIELD\((?:fbw_)?{kind}, (\w+)", decoder))
        keys |= set(re.findall(rf'key = "(\w+)",[^}}]*struct fbw_{kind},', decoder))
        assert keys == set(SCHEMA["$defs"][kind]["properties"]) - {"comment"}
        assert [key for key in keys if f"`{key}`" not in manual] == []
    top = decoder.split("policy_fields[] = ")[1].split("};")[0]
    assert set(re.findall(r'(?:key = "|fbw_policy, (?=\w+, ))([$\w]+)', top)) == set(
        SCHEMA["properties"])
    jsonschema.validate(json.loads(manual.split("<<'END'")[1].split("END")[0]), SCHEMA)


def test_the_manual_says_why_a_test_is_not_judged():
    section = (SOURCE / "docs/findings.md").read_text().split("measured and not judged")[1]
    first_cells = re.findall(r"^\| (`.*?) \|", section.split("\n#")[0], re.M)
    globs = re.findall(r"`([\w.*]+)`", " ".join(first_cells))
    rows = (SOURCE / "common/tests.def").read_text().split("\nTEST(")[1:]
    unjudged = {row.split('"')[1] for row in rows if not re.search(r"JUDGED\(|\.family", row)}
    names = [row.split('"')[1] for row in rows]
    assert {name for glob in globs for name in fnmatch.filter(names, glob)} == unjudged
