"""What each route gives: its content, its schema, and its place in the manual."""

import json
import re
import time
from pathlib import Path

import pytest

import records
from programs import BUILD, FIXTURES, SOURCE, fleetbw, fleetbw_json, require
from serving import serving

try:
    import jsonschema
except ImportError:
    require(False, "Python's jsonschema")

SCHEMAS = SOURCE / "web" / "schemas"


def schema(name):
    return json.loads((SCHEMAS / f"{name}.schema.json").read_text())


def uuid(card):
    return records.card(card)[0]


def troubled_fleet():
    fleet = records.fleet(4, gpus=2)
    fleet[1]["gpus"][1]["facts"]["pcie_width"] = 8
    fleet[2]["gpus"][0]["facts"]["ecc_enabled"] = False
    fleet[1]["ports"] = [{"name": "eth0", "facts": {"port_state": "active"}}]
    fleet[3]["gpus"][0].update(status="skipped", reason="MIG is on", results={}, model="Other 9")
    return [*fleet, records.absent("n5", "silent")]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    store = tmp_path_factory.mktemp("store")
    earlier = records.fleet(2, gpus=2)
    earlier[0]["gpus"][0]["facts"]["row_remap_pending"] = True
    first = records.write_run(store, earlier, at=time.time() - 3600)
    second = records.write_run(store, troubled_fleet(), job="17")
    report = fleetbw("report", store / "runs" / second, "--format", "json", status=2).stdout
    (store / "runs" / second / "report.json").write_text(report)
    records.write_records(store / "runs" / "19990101-damaged", [("run", "[]")])
    with serving(store) as started:
        started.store, started.runs = store, [second, first]
        yield started


def undescribed(described, value, components):
    """Yields each key of a value that its schema leaves out, which validation would let pass."""
    pending, parts = [described], []
    while pending:
        parts.append(part := pending.pop())
        pending += part.get("oneOf", [])
        if "$ref" in part:
            pending.append(components[part["$ref"].rpartition("/")[2]])
    if isinstance(value, list):
        for item in value:
            yield from undescribed({"oneOf": [p["items"] for p in parts if "items" in p]}, item,
                                   components)
    elif isinstance(value, dict) and any({"properties", "additionalProperties"} & p.keys()
                                         for p in parts):
        for key, member in value.items():
            found = [p.get("properties", {}).get(key, p.get("additionalProperties")) for p in parts]
            if not any(found):
                yield key
            yield from undescribed({"oneOf": list(filter(None, found))}, member, components)


def check(document, name, value):
    reference = {"$ref": f"#/components/schemas/{name}"}
    jsonschema.Draft202012Validator({**reference, "components": document["components"]}) \
        .validate(value)
    assert set(undescribed(reference, value, document["components"]["schemas"])) == set()


def test_every_route_gives_what_openapi_says(server):
    document = server.json("/api/v1/openapi.json")
    for component in document["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(component)
    for template, item in document["paths"].items():
        names = [parameter["name"] for parameter in item["get"]["parameters"]]
        success = item["get"]["responses"]["200"]
        [(media_type, content)] = success["content"].items()
        path = template.format(host="n2", uuid=uuid("n1:0"))
        for query in ["", f"?run={server.runs[0]}"][:1 + ("run" in names)]:
            reply = server.get(path + query)
            assert (reply.status, reply.headers["Content-Type"]) == (200, media_type), path
            assert all(name in reply.headers for name in success.get("headers", {}))
            if "$ref" in content["schema"]:
                assert json.loads(reply.body)
                check(document, content["schema"]["$ref"].split("/")[-1], json.loads(reply.body))
    check(document, "error", server.json("/nowhere", 404))
    check(document, "node_detail", server.json("/api/v1/nodes/n5"))


def test_the_checks_catch_a_wrong_and_an_undescribed_field(server):
    document, report = server.json("/api/v1/openapi.json"), server.json("/api/v1/report")
    report["nodes"][0]["gpus"][0]["novel"] = 1
    with pytest.raises(AssertionError, match="novel"):
        check(document, "report", report)
    report["nodes"][0]["gpus"][0]["verdict"] = "fine"
    with pytest.raises(jsonschema.ValidationError):
        check(document, "report", report)


def test_real_records_and_reports_fit_the_installed_schemas(server):
    paths = [path for path in FIXTURES.rglob("*.json") if '"fleetbw.node/1"' in path.read_text()]
    if (BUILD / "fleetbw-agent").exists():
        fleetbw("run", "--simulate", "1x2", "--fault", "sim1:1=pcie_width", status=2)
        paths += Path("fleetbw-store/latest/nodes").iterdir()
    require(paths, "a recorded GPU or the agent")
    document = server.json("/api/v1/openapi.json")
    for path in paths:
        record, report = json.loads(path.read_text()), fleetbw_json("report", path, status=None)
        for name, value in (("record", record), ("report", report)):
            jsonschema.Draft202012Validator(schema(name)).validate(value)
            check(document, name, value)


def test_the_record_schema_lists_the_table_of_facts():
    types = {"NUMBER": "number", "FLAG": "boolean", "TEXT": "string", "OBJECT": "object"}
    table = re.findall(r'^FACT\(\w+, "(\w+)", (\w+), (\w+),',
                       (SOURCE / "common" / "facts.def").read_text(), re.M)
    for owner in ("node", "gpu"):
        listed = schema("record")["$defs"][f"{owner}_facts"]["properties"]
        assert {name: fact["type"][0] for name, fact in listed.items()} == {
            name: types.get(kind, "array") for name, of, kind in table if of == owner.upper()}


def test_the_report_is_the_command_s(server):
    assert {**server.json("/api/v1/report"), "ports": server.json("/api/v1/ports")} == \
        fleetbw_json("report", server.store, status=2)
    [row] = server.json("/api/v1/gpus?limit=1")
    read = server.json("/api/v1/nodes/n1")["gpus"][0]["results"]["memory.read"]["median"]
    assert row["figures"]["memory.read"] == round(read) != read
    earlier = server.json(f"/api/v1/report?run={server.runs[1]}")
    assert (earlier["run"]["id"], earlier["verdict"]) == (server.runs[1], "warning")


EVERY_GPU = [f"n{node}:{gpu}" for node in range(1, 5) for gpu in range(2)]


@pytest.mark.parametrize("query, rows, total", [
    ("", EVERY_GPU, 8), ("verdict=&host=", EVERY_GPU, 8),
    ("limit=2&offset=3", EVERY_GPU[3:5], 8), ("limit=0", [], 8), ("offset=99", [], 8),
    ("verdict=critical", ["n2:1"], 1), ("verdict=Warning,unknown", ["n3:0", "n4:0"], 2),
    ("verdict=warning&verdict=critical&offset=1", ["n3:0"], 2),
    ("host=n%5B1,3%5D&verdict=ok", ["n1:0", "n1:1", "n3:1"], 3), ("host=n77", [], 0),
    ("model=other+9", ["n4:0"], 1), ("code=ecc_off", ["n3:0"], 1),
    (f"uuid={uuid('n4:1').lower()},{uuid('n1:0')}", ["n1:0", "n4:1"], 2)])
def test_gpus_are_filtered_and_cut(server, query, rows, total):
    reply = server.get(f"/api/v1/gpus?{query}")
    assert [f"{gpu['host']}:{gpu['index']}" for gpu in json.loads(reply.body)] == rows
    assert reply.headers["X-Total-Count"] == str(total)


@pytest.mark.parametrize("query, codes", [
    ("severity=critical", {"pcie_width", "node_silent"}), ("kind=misconfigured", {"ecc_off"}),
    ("host=n5", {"node_silent"}), ("code=ecc_off,stale", {"ecc_off"}), ("waived=true", set()),
    ("waived=false&host=n4", {"not_measured"}), (f"uuid={uuid('n2:1')}", {"pcie_width"}),
    ("offset=2&limit=1", {"ecc_off"})])
def test_findings_are_filtered_and_cut(server, query, codes):
    assert {finding["code"] for finding in server.json(f"/api/v1/findings?{query}")} == codes


@pytest.mark.parametrize("path, status, words", [
    ("gpus?verdict=bad", 400, "ok, unknown, warning or critical"),
    ("gpus?verdit=ok", 400, "unknown parameter 'verdit'"), ("tests?limit=1", 400, "takes none"),
    ("gpus?limit=-1", 400, "whole number"), ("runs?offset=1e99", 400, "whole number"),
    ("gpus?limit=1&limit=2", 400, "twice"), ("gpus?host=n%5B1-999999999%5D", 400, "more than"),
    ("findings?code=%FF%0A", 400, "code is"), ("report?run=absent", 404, "no such run"),
    ("nodes/n77", 404, "'n77'"), ("nodes/", 404, "route"), ("gpus/GPU-0/history", 404, "'GPU-0'"),
    ("gpus/history", 404, "route")])
def test_errors_name_their_cause(server, path, status, words):
    assert words in server.json(f"/api/v1/{path}", status)["error"]


def test_runs_come_newest_first_with_their_outcome(server):
    newest, earlier, damaged = server.json("/api/v1/runs")
    assert [newest["id"], earlier["id"]] == server.runs
    assert (newest["hosts"], newest["hosts_done"], newest["job"]) == ("n[1-5]", 5, "17")
    assert (newest["verdict"], newest["summary"]["critical"]) == ("critical", 1)
    assert earlier["verdict"] == "warning" and damaged["state"] == "damaged"
    assert server.json("/api/v1/runs?offset=1&limit=1") == [earlier]
    assert server.json("/api/v1/runs?verdicts=false")[0] == \
        {key: value for key, value in newest.items() if key not in ("verdict", "summary")}


def test_a_node_s_detail_shows_what_its_peers_agree_on(server):
    detail = server.json("/api/v1/nodes/n2")
    gpu = detail["gpus"][1]
    [usual] = [c["usual_facts"] for c in detail["cohorts"] if c["id"] == gpu["cohort"]]
    assert (gpu["facts"]["pcie_width"], usual["pcie_width"]) == (8, 16)
    assert "serial" not in usual and "module_id" not in usual
    assert detail["usual_facts"]["driver_version"] == "580.178.04"
    assert gpu["ceilings"] == {"memory": 3352.32, "host_link": 31.504}
    assert server.json(f"/api/v1/nodes/n2?run={server.runs[1]}")["verdict"] == "ok"


def test_a_narrow_link_is_held_against_its_peers_unless_theirs_are_narrow_too():
    fleet = records.fleet(2, gpus=4, suite="quick")
    cards = [gpu for node in fleet for gpu in node["gpus"]]
    for gpu in cards:
        records.scale(gpu, "host.*", 0.78)
    for narrow, expected in (cards[:1], 42.1), (cards[1:], 50.4):
        for gpu in narrow:
            gpu["facts"]["pcie_width"] = 8
            records.scale(gpu, "host.*", 0.5)
        records.write_records("records", fleet)
        gpu = fleetbw_json("report", "records", status=2)["nodes"][0]["gpus"][0]
        assert gpu["expected"]["host.h2d"] == pytest.approx(expected, rel=0.01)
        assert "assumed" not in gpu


def test_a_card_s_history_spans_the_runs(server):
    history = server.json(f"/api/v1/gpus/{uuid('n1:0')}/history")["history"]
    assert [(entry["run"], entry["findings"]) for entry in history] == [
        (server.runs[1], ["row_remap_pending"]), (server.runs[0], [])]


@pytest.mark.parametrize("suite, is_usual", [("standard", True), ("deep", False)])
def test_clocks_under_unlike_loads_have_no_usual_value(suite, is_usual):
    records.write_run("loads", [*records.fleet(4, gpus=2), records.node("n5", gpus=2, suite=suite)])
    with serving("loads") as own:
        [cohort] = own.json("/api/v1/nodes/n5")["cohorts"]
    assert "vbios" in cohort["usual_facts"]
    assert ("sm_clock_mhz" in cohort["usual_facts"]) == is_usual
