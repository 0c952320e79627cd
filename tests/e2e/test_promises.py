"""What a release stored still opens, and what it offered is still there. Never edit its files."""

import json
import re
import shutil

import pytest
from programs import FIXTURES, findings, fleetbw, fleetbw_json
from serving import serving

# The findings that stand in each release's store, and how many records it holds.
RELEASES = {
    "0.1": ({("sim1", (0,), "ecc_off"), ("sim2", (1,), "pcie_width")}, 4),
    # Its wrong data on sim1 was resolved. That on sim3 showed in one pass of a burn-in.
    "0.2": ({("sim2", (), "port_slow"), ("sim2", (1,), "pcie_width"),
             ("sim3", (0,), "data_corruption")}, 6),
}


def fields(value, path=""):
    """The path of every member. What `evidence` holds depends on the finding."""
    if isinstance(value, list):
        return {field for item in value for field in fields(item, path)}
    if isinstance(value, dict) and not path.endswith("evidence"):
        return {field for key in value for field in fields(value[key], f"{path}/{key}")}
    return {path}


def is_within(old, new):
    if isinstance(old, dict):
        return all(key in new and is_within(old[key], new[key]) for key in old)
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


def interface(store):
    commands = re.findall(r"^  ([a-z]+) ", fleetbw("--help").stdout, re.M)
    with serving(store) as server:
        description = server.json("/api/v1/openapi.json")
        metrics = server.get("/metrics").body.decode()
        answers = {path: server.json(f"/api/v1/{path}")
                   for path in ("report", "gpus", "findings", "runs", "tests", "ports",
                                "network", "cards", "diff", "status")}
    (codes,) = (parameter["schema"]["items"]["enum"] for parameter
                in description["paths"]["/api/v1/findings"]["get"]["parameters"]
                if parameter["name"] == "code")
    return {
        "options": {f"{command} {option}" for command in commands for option in
                    re.findall(r"^  (--[a-z-]+)", fleetbw(command, "--help").stdout, re.M)},
        "routes": set(description["paths"]),
        "codes": set(codes),
        "tests": {test["name"] for test in answers["tests"]},
        "metrics": {f"{name} {label}" for name, labels in re.findall(r"^(\w+)(.*)", metrics, re.M)
                    for label in ["", *re.findall(r'(\w+)="', labels)]},
        "fields": fields(answers),
        "columns": set(fleetbw("report", store, "--format=csv", status=2).stdout
                       .splitlines()[0].split(",")),
    }


def store_of(release):
    return shutil.copytree(FIXTURES / f"store-{release}", "store", copy_function=shutil.copyfile)


@pytest.mark.parametrize("release", RELEASES)
def test_every_released_name_is_still_there(release):
    present = interface(store_of(release))
    released = json.loads((FIXTURES / f"interface-{release}.json").read_text())
    assert released.keys() == present.keys() and all(released.values())
    assert {kind: set(released[kind]) - present[kind] for kind in released} == {
        kind: set() for kind in released}


def test_a_policy_with_every_released_key_still_judges():
    report = fleetbw_json("report", store_of("0.1"), "--policy", FIXTURES / "policy-0.1.json")
    assert {(f["code"], f["severity"]) for f in report["findings"]} >= {("pcie_width", "note")}


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_store_opens_whole(release):
    store, (standing, count) = store_of(release), RELEASES[release]
    assert findings(fleetbw_json("report", store, status=2)) == standing
    records = sorted((FIXTURES / f"store-{release}").glob("runs/*/nodes/*.json"))
    assert len(records) == count
    with serving(store) as server:
        for path in records:
            served = server.json(f"/api/v1/nodes/{path.stem}?run={path.parents[1].name}")
            assert is_within(json.loads(path.read_text()), served), path
