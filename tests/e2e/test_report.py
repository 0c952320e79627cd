"""fleetbw report: what it reads, bad records, and narrow questions."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

import records
from programs import SOURCE, findings, fleetbw, fleetbw_json, refusal
from stores import Store, narrow_link, node, slowed, with_card, with_facts, without

NARROW = {("n1", (0,), "pcie_width")}
UUID, SERIAL = records.card("n1:0")


def quick(host="n1", **options):
    return node(host, "quick", **options)


@pytest.fixture
def store():
    made = Store()
    made.add(narrow_link(quick("n1")), quick("n2"), slowed(quick("n3"), 2, "memory.copy", 0.98),
             job="77")
    return made


@pytest.fixture
def folder():
    records.write_records("records", [narrow_link(quick("n1")), quick("n2")])
    return Path("records")


def test_every_way_to_name_records_gives_the_same_findings(store):
    (run,) = store.runs()
    nodes = store.path / "runs" / run / "nodes"
    shutil.copytree(nodes.parent, "copied")
    for args in ([], [store.path], [nodes.parent], [store.path / "latest"], ["latest"], [run],
                 ["--run", run], ["--run", "latest"], [store.path, "--run", run], [nodes],
                 ["copied"], list(nodes.iterdir()), [nodes, nodes / "n1.json"]):
        report = fleetbw_json("report", *args, env={"FLEETBW_STORE": str(store.path)}, status=2)
        assert (findings(report), report["summary"]["nodes"]) == (NARROW, 3), args
    records.write_records("more", [quick("n4")])
    assert fleetbw_json("report", store.path, "more", status=2)["summary"]["nodes"] == 4
    fleetbw("report", store.path, "--fail-on", "never", status=0)


def edited(**changes):
    return json.dumps({**quick("n3"), **changes})


BAD_RECORDS = {
    "truncated": (lambda path: path.write_text(edited()[:500]), "line 1"),
    "empty": (Path.touch, "empty"),
    "a list": (lambda path: path.write_text("[]"), "not a JSON object"),
    "wrongly typed": (lambda path: path.write_text(edited(gpus="8")), '"gpus" is text'),
    "newer": (lambda path: path.write_text(edited(schema="fleetbw.node/2")), "newer"),
    "too deep": (lambda path: path.write_text('{"a":' + "[" * 100000), "depth"),
    "too large": (lambda path: (path.touch(), os.truncate(path, 1 << 32)), "limit"),
    "UTF-16": (lambda path: path.write_text(edited(), encoding="utf-16"), "UTF-8"),
    "a pipe": (os.mkfifo, "not a regular file"),
    "a folder": (Path.mkdir, "not a regular file"),
    "a broken link": (lambda path: path.symlink_to("gone"), "No such file"),
}


@pytest.mark.parametrize("kind", BAD_RECORDS)
def test_a_bad_record_is_named_and_the_rest_are_judged(folder, kind):
    make, cause = BAD_RECORDS[kind]
    make(folder / "n3.json")
    report = fleetbw_json("report", folder, status=2)
    assert findings(report) == NARROW | {("n3", (), "record_unreadable")}
    summary = report["findings"][1]["summary"]
    assert "records/n3.json" in summary and cause in summary

    for host in "n1", "n2":
        (folder / f"{host}.json").unlink()
    assert cause in refusal("report", folder, status=65)


def test_a_duplicate_is_named_and_the_newer_is_judged(folder):
    older = {**quick("n1"), "measured_at": "2020-01-01T00:00:00Z"}
    records.write_records(folder, [("a", json.dumps(older))])
    report = fleetbw_json("report", folder, status=2)
    assert findings(report) == NARROW | {("a", (), "record_unreadable")}
    assert "records/a.json is a duplicate record of n1" in report["findings"][1]["summary"]
    assert "explains" not in report["findings"][1]["evidence"]


def test_a_duplicate_in_a_store_is_named_too(store):
    (run,) = store.runs()
    shutil.copy(store.record(run, "n2"), store.record(run, "n2 (1)"))
    for _ in "building the index", "reading it":
        assert store.found() == NARROW | {("n2", (), "record_unreadable")}


def test_nothing_to_judge_is_never_ok():
    Path("empty").mkdir()
    Path("new/runs").mkdir(parents=True)
    assert "fleetbw-store" in refusal("report", status=65)
    assert "no *.json" in refusal("report", "empty", status=65)
    assert "gone" in refusal("report", "gone", status=65)
    assert "no run 'x'" in refusal("report", "new", "--run", "x", status=65)
    assert "no run '..'" in refusal("report", "new", "--run", "..", status=65)
    assert fleetbw_json("report", "new", status=3)["verdict"] == "unknown"


def test_hosts_are_ranked_under_the_thresholds_and_set_the_exit_status(store):
    report = store.report("--hosts", "n[2-3]", status=0)
    assert [judged["host"] for judged in report["nodes"]] == ["n2", "n3"]
    slowest = report["slowest"][0]
    assert (slowest["host"], slowest["index"], slowest["test"]) == ("n3", 2, "memory.copy")
    assert slowest["percent"] == pytest.approx(98, abs=0.4) and len(report["slowest"]) == 8
    text = fleetbw("report", store.path, "--hosts", "n[2-3]").stdout
    assert text.split("UNIT\n")[1].split()[:3] == ["n3", "2", "memory.copy"]
    assert findings(store.report("--hosts", "n2,n9", status=3)) == {("n9", (), "not_measured")}


@pytest.mark.parametrize("glob, factor, facts, hosts", [
    ("host.*", 0.5, {"pcie_width": 8}, 1), ("host.*", 0.5, {"pcie_width": 8}, 4),
    ("host.*", 0.7, {}, 2), ("memory.*", 0.9, {}, 2), ("memory.*", 0.85, {}, 4)])
def test_slow_gpus_rank_first_however_many_they_are(glob, factor, facts, hosts):
    fleet = records.fleet(4, gpus=2, suite="quick")
    for gpu in (gpu for record in fleet[:hosts] for gpu in record["gpus"]):
        records.scale(gpu, glob, factor)
        gpu["facts"].update(facts)
    records.write_records("slow", fleet)
    report = fleetbw_json("report", "slow", "--hosts", "n[1-4]", "--fail-on", "never")
    slowest = report["slowest"][:2 * hosts]
    assert {rank["host"] for rank in slowest} == {record["host"] for record in fleet[:hosts]}
    assert [rank["percent"] for rank in slowest] == [pytest.approx(100 * factor, abs=4)] * 2 * hosts


def test_narrowed_hosts_are_judged_against_all(store):
    slow = quick("n4")
    for index in range(4):
        slowed(slow, index, "memory.*", 0.95)
    store.add(slow)
    assert {code for _, _, code in store.found("--hosts", "n4")} == {"memory_slow"}


@pytest.mark.parametrize("form", ["text", "json", "html", "csv", "prometheus"])
@pytest.mark.parametrize("question", [("--hosts", "n1"), ("--gpu", UUID)])
def test_every_format_can_be_narrowed(store, form, question):
    text = fleetbw("report", store.path, *question, "--format", form, status=2).stdout
    assert "pcie_width" in text and records.card("n2:0")[0] not in text
    assert question[0] == "--hosts" or records.card("n1:1")[0] not in text


def slurm(**answers):
    """An environment whose Slurm commands print these answers for job 42, and else fail."""
    Path("bin").mkdir(exist_ok=True)
    for command in "squeue", "sacct", "scontrol":
        answer = f"printf %s {shlex.quote(answers[command])}" if command in answers else "false"
        Path("bin", command).write_text(
            f'#!/bin/sh\ncase "$*" in *" 42") {answer} ;; *) echo Invalid job id; exit 1 ;; esac\n')
        Path("bin", command).chmod(0o755)
    return {"PATH": str(Path("bin").resolve())}


@pytest.mark.parametrize("answers", [
    {"squeue": "n[2-3]\n"}, {"squeue": "\n", "sacct": "n2\nn[2-3]\nNone assigned\n"},
    {"scontrol": "JobId=42\n   ReqNodeList=n1 ExcNodeList=(null)\n   NodeList=n[2-3]\n"}])
def test_a_job_stands_for_its_nodes(store, answers):
    report = fleetbw_json("report", store.path, "--job", "42", env=slurm(**answers))
    assert report == store.report("--hosts", "n[2-3]")


def test_a_job_that_slurm_has_forgotten(store):
    report = fleetbw_json("report", store.path, "--job", "77", env=slurm(), status=2)
    assert report["summary"]["nodes"] == 3
    assert "use --hosts" in refusal("report", store.path, "--job", "5", env=slurm(), status=65)
    assert "--job" in refusal("report", store.path, "--job", "5;ls", status=64)
    assert "only one" in refusal("report", "--job", "5", "--hosts", "n1", status=64)


def test_a_cards_evidence(store):
    store.add(narrow_link(quick()))
    for name in UUID, UUID.lower()[4:], SERIAL:
        report = store.report("--gpu", name, status=2)
        card = report["card"]
        assert (card["serial"], card["board_part_number"], card["pci_bus_id"], card["present"]) == (
            SERIAL, "692-2G520-0200-000", "00000000:18:00.0", True)
    assert report["summary"]["gpus"] == 1
    assert [entry["findings"] for entry in card["history"]] == [["pcie_width"]] * 2
    assert card["command"] == "fleetbw run --hosts n1 --simulate 4 --tests host.h2d,host.d2h"
    text = fleetbw("report", store.path, "--gpu", SERIAL, status=2).stdout
    for part in SERIAL, "692-2G520-0200-000", "SIMULATED", "pcie_width", card["command"]:
        assert part in text
    assert store.report("--gpu", records.card("n1:1")[0], status=0)["card"]["findings"] == []
    assert "no card" in refusal("report", store.path, "--gpu", "123", status=65)


@pytest.mark.parametrize("later, status", [(lambda: without(quick(), 0), 2),
                                           (lambda: with_card(quick(), 0, "spare"), 3)])
def test_evidence_outlasts_the_card(store, later, status):
    for _ in range(12):
        store.add(later())
    card = store.report("--gpu", SERIAL, status=status)["card"]
    assert (card["present"], card["host"], card["pci_bus_id"]) == (False, "n1", "00000000:18:00.0")
    assert [finding["code"] for finding in card["findings"]] == ["pcie_width"]
    assert {f["test"]: f["median"] for f in card["figures"]}["host.h2d"] == pytest.approx(27, 0.01)
    text = fleetbw("report", store.path, "--gpu", SERIAL, status=status).stdout
    assert "no longer in n1" in text and "692-2G520-0200-000" in text and "pcie_width" in text


def test_a_card_is_followed_from_host_to_host(store):
    store.add(with_card(quick("n2"), 3, "n1:0"))
    card = store.report("--gpu", UUID)["card"]
    assert [(entry["host"], entry["index"]) for entry in card["history"]] == [("n1", 0), ("n2", 3)]


def test_the_command_suits_the_finding_and_the_host(store):
    real = node("n4", source="measured")
    real["links"][0].update(status="failed", results={})
    store.add(real)
    store.add(quick("sim2"))
    assert [store.report("--gpu", records.card(name)[0])["card"]["command"]
            for name in ("n4:0", "sim2:0")] == ["fleetbw run --hosts n4 --tests 'peer.*'",
                                                "fleetbw run --simulate 2x4 --suite standard"]


def test_a_boards_shared_serial_is_ambiguous(store):
    store.add(with_facts(quick(), 1, serial=SERIAL))
    assert "2 GPUs have the serial" in refusal("report", store.path, "--gpu", SERIAL, status=65)


def test_a_records_text_stays_text():
    record = {**quick(), "host": "n1; \x1b[2J"}
    records.write_records("records", [("odd", json.dumps(record))])
    assert "\x1b" not in fleetbw("report", "records", "--gpu", UUID).stdout
    command = fleetbw_json("report", "records", "--gpu", UUID)["card"]["command"]
    assert shlex.split(command)[3] == record["host"]


def documented(after):
    """The names in the first column of the manual's first table after that text."""
    text = (SOURCE / "docs" / "formats.md").read_text().split(after)[1]
    rows = re.search(r"(^\|.*\n)+", text, re.M)[0].splitlines()[2:]
    return {name for row in rows for name in re.findall(r"`(\w+)`", row.split("|")[1])}


def test_the_manual_lists_the_members(store):
    store.add(with_facts(with_facts(quick(), 0, xid_codes=[]), None, chassis_serial="C1"),
              tests=["m*"])
    assert documented("the report's `card`") == set(store.report("latest", "--gpu", UUID)["card"])
    assert documented("`--format json` gives") == set(fleetbw_json("diff", "--store", store.path))
