"""The page's two forms. The browser's tests are in tests/browser/; this sets up what they open."""

import contextlib
import json
import re
from pathlib import Path

import browser
import records
from page_scenes import (html_of, report_files, store_being_measured, store_measured_again,
                         store_of_a_burn_in, store_of_a_healthy_fleet, store_of_a_network,
                         store_of_an_old_network, store_of_one_day, store_of_two_runs,
                         store_with_a_past)
from programs import FLEETBW, SOURCE, require
from serving import serving

TOKEN = "0123456789abcdef0123456789abcdef"


def detailed_hosts(fleet):
    records.write_records("records", fleet)
    data = re.search(r'id="data">(.*?)</script>', html_of("records"))[1]
    return [node["host"] for node in json.loads(data)["details"]]


def test_a_small_fleet_is_detailed_whole():
    assert len(detailed_hosts(records.fleet(16, suite="quick"))) == 16


def test_a_large_fleets_detail_is_bounded_and_keeps_the_worst():
    fleet = records.fleet(80, suite="quick")
    for node in fleet[1:]:
        node["gpus"][0]["facts"]["row_remap_pending"] = True
    fleet[-1]["gpus"][0]["facts"]["row_remap_failed"] = True
    assert detailed_hosts(fleet) == ["n80"] + [f"n{number}" for number in range(2, 65)]


def test_the_manual_lists_every_view():
    views = re.findall(r"path: \[(.*?)\]", (SOURCE / "web/page/main.js").read_text())
    listed = re.findall(r"^\| `#/(.*?)`", (SOURCE / "docs/page.md").read_text(), re.M)
    assert [re.sub("[A-Z]+", "*", path) for path in listed] == \
        ["/".join(re.findall("'(.*?)'", view)) for view in views]


def test_in_chromium(monkeypatch):
    require(browser.AVAILABLE, browser.NEEDS)
    monkeypatch.setenv("FLEETBW_SIM_SEED", "page")
    monkeypatch.setenv("FLEETBW_STEP_TIMEOUT_S", "600")  # A busy machine is no hung GPU.
    scene = {**store_of_two_runs("store"), **store_being_measured("live"), **report_files(),
             **store_with_a_past("past"), **store_of_a_network("network"),
             **store_measured_again("again"), "fleetbw": str(FLEETBW), "token": TOKEN}
    store_of_a_burn_in("burn-in")
    store_of_one_day("one-day")
    store_of_a_healthy_fleet("healthy")
    store_of_an_old_network("old-network", "network")
    Path("empty/runs").mkdir(parents=True)
    Path("token").write_text(TOKEN)
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(serving("store"))
        scene.update(
            served=server.url, findings=server.json("/api/v1/report")["findings"],
            guarded=stack.enter_context(serving("store", "--token-file", "token")).url,
            live=stack.enter_context(serving("live")).url,
            past=stack.enter_context(serving("past", "--policy", "policy.json")).url,
            network=stack.enter_context(serving("network")).url,
            burnIn=stack.enter_context(serving("burn-in")).url,
            empty=stack.enter_context(serving("empty")).url)
        print(browser.run_script("all.js", SCENE=json.dumps(scene)))
