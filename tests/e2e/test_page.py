"""The page's two forms. The browser's tests are in tests/browser/; this sets up what they open."""

import contextlib
import json
import re
import time
from pathlib import Path

import browser
import records
from programs import FIXTURES, SOURCE, fleetbw, require
from serving import serving

DAY_S = 86400
MARKUP = "</script></noscript><!--<img src=x onerror=alert(1)>\"'&amp; {{data}} ?#/%"
TOKEN = "0123456789abcdef0123456789abcdef"


def html_of(*paths):
    return fleetbw("report", *paths, "--format", "html", "--fail-on", "never").stdout


def saved(name, *paths):
    """The URL of the records' report.html."""
    Path(name).write_text(html_of(*paths))
    return Path(name).resolve().as_uri()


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


def store_of_two_runs(store):
    before = records.fleet(5)
    for gpu in before[2]["gpus"][7], before[4]["gpus"][0]:
        gpu["facts"]["row_remap_pending"] = True
    after = records.fleet(5, seed=1) + [records.absent("n6", "silent")]
    after[1]["gpus"][3]["facts"]["pcie_width"] = 8
    records.scale(after[1]["gpus"][3], "host.*", 0.5)
    after[2]["gpus"][7].update(status="failed", reason="an illegal address", results={})
    records.scale(after[3]["gpus"][1], "memory.*", 0.88)
    return {"before": records.write_run(store, before, at=time.time() - DAY_S),
            "after": records.write_run(store, after), "uuid": after[1]["gpus"][3]["uuid"]}


def store_being_measured(store):
    abandoned = records.write_run(store, [records.node("old1")], at=time.time() - 30 * DAY_S,
                                  state="incomplete", reason="the job was cancelled")
    measuring = records.write_run(store, [records.node("n1")], state="measuring", finished_at=None,
                                  hosts=["n1", "n2", "n3"],
                                  alive_until=records.timestamp(time.time() + DAY_S))
    folder = f"{store}/runs/{measuring}"
    progress = {**json.loads(Path(folder, "run.json").read_text()), "hosts_done": 2}
    records.write_records("late", [records.node("n2"), ("run", json.dumps(progress))])
    return {"abandoned": abandoned, "measuring": measuring,
            "arrivals": [["late/n2.json", f"{folder}/nodes/n2.json"],
                         ["late/run.json", f"{folder}/run.json"]]}


def sparse_fleet():
    """Records that say as little as they may, or in which every figure is zero or unknown."""
    zero, blank = records.node("zero", gpus=3, suite="deep"), records.node("blank", gpus=2)
    for owner in zero["gpus"] + zero["links"]:
        records.scale(owner, "*", 0)
    for result in blank["gpus"][0]["results"].values():
        result["values"] = [None] * len(result.get("values", []))
    bare = {"schema": "fleetbw.node/1", "host": "bare", "links": [{"from": 0, "to": 5}],
            "gpus": [{"index": 0, "results": {"memory.read": {"mismatches": 1}}}]}
    return [zero, blank, bare, records.node("passive", gpus=1, suite="passive")]


def report_files():
    hostile = records.node("host" + MARKUP, gpus=2)
    hostile["gpus"][1].update(model="model" + MARKUP, status="failed", reason="reason" + MARKUP)
    Path("hostile.json").write_text(json.dumps(hostile))
    large = records.fleet(20, suite="quick")
    large[6]["gpus"][0]["facts"]["row_remap_pending"] = True
    records.write_records("large", large)
    records.write_records("sparse", sparse_fleet())
    flagged = records.fleet(51, suite="passive")
    for node in flagged:
        for gpu in node["gpus"]:
            gpu["facts"]["row_remap_failed"] = True
    records.write_records("flagged", flagged)
    real = FIXTURES / "h100.json"
    return {"hostile": saved("hostile.html", "hostile.json"), "markup": MARKUP,
            "large": saved("large.html", "large"), "sparse": saved("sparse.html", "sparse"),
            "flagged": saved("flagged.html", "flagged"),
            "real": saved("real.html", real), "realHost": json.loads(real.read_text())["host"]}


def test_in_chromium():
    require(browser.AVAILABLE, browser.NEEDS)
    scene = {**store_of_two_runs("store"), **store_being_measured("live"), **report_files()}
    Path("empty/runs").mkdir(parents=True)
    Path("token").write_text(TOKEN)
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(serving("store"))
        scene.update(
            served=server.url, findings=server.json("/api/v1/report")["findings"], token=TOKEN,
            guarded=stack.enter_context(serving("store", "--token-file", "token")).url,
            live=stack.enter_context(serving("live")).url,
            empty=stack.enter_context(serving("empty")).url)
        print(browser.run_script("all.js", SCENE=json.dumps(scene)))
