"""The stores and report files that the browser's tests open."""

import json
import time
from pathlib import Path

import records
from programs import FIXTURES, fleetbw

DAY_S = 86400
MARKUP = "</script></noscript><!--<img src=x onerror=alert(1)>\"'&amp; {{data}} ?#/%"


def html_of(*paths):
    return fleetbw("report", *paths, "--format", "html", "--fail-on", "never").stdout


def saved(name, *paths):
    """The URL of the records' report.html."""
    Path(name).write_text(html_of(*paths))
    return Path(name).resolve().as_uri()


def store_of_two_runs(store):
    before = records.fleet(5)
    for gpu in before[2]["gpus"][7], before[4]["gpus"][0]:
        gpu["facts"]["row_remap_pending"] = True
    after = records.fleet(5, seed=1) + [records.absent("n6", "silent")]
    after[1]["gpus"][3]["facts"]["pcie_width"] = 8
    records.scale(after[1]["gpus"][3], "host.*", 0.5)
    after[2]["gpus"][7].update(status="failed", reason="an illegal address", results={})
    del after[2]["gpus"][7]["facts"]["row_remap_pending"]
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


def store_measured_again(store):
    """Of five healthy nodes, a run has begun n1, finished n2, found n3 busy and not heard of n4."""
    def fleet():
        nodes = records.fleet(5, gpus=1, suite="quick")
        for node in nodes:
            node["ports"] = [{"name": "eth0", "facts": {"port_state": "active"}}]
        return nodes
    records.write_run(store, fleet(), at=time.time() - 3600)
    begun, finished, busy = fleet()[:3]
    begun.update(status="unreached", reason="its measurement has not finished")
    busy["gpus"][0]["results"] = {}
    busy["gpus"][0]["facts"].update(busy_processes=1, busy_util_percent=97)
    records.write_run(store, [begun, finished, busy], state="measuring", finished_at=None,
                      hosts=["n1", "n2", "n3", "n4"],
                      alive_until=records.timestamp(time.time() + DAY_S))
    return {"savedMidRun": saved("mid-run.html", store)}


def last_weeks_fleet():
    fleet = records.fleet(10, gpus=4, source="measured")
    fleet[2]["gpus"][1]["facts"]["row_remap_failed"] = True
    fleet[7]["gpus"][0]["facts"]["row_remap_pending"] = True
    records.scale(fleet[8]["gpus"][2], "memory.*", 0.85)
    fleet[9]["gpus"][0]["facts"]["row_remap_failed"] = True
    return fleet


def todays_fleet():
    """n10 has not been seen since, and n8 has been mended."""
    fleet = records.fleet(9, gpus=4, suite="quick", source="measured", seed=1)
    fleet[0]["gpus"][0].update(status="failed", reason="an illegal address", results={})
    fleet[1]["gpus"][1]["facts"]["nvlinks_active"] = 12
    swapped = fleet[2]["gpus"][1]
    swapped["uuid"], swapped["facts"]["serial"] = records.card("spare")
    del fleet[3]["gpus"][3]
    fleet[3]["facts"]["gpus_on_bus"] = 3
    fleet[4]["gpus"][0].update(status="skipped", reason="busy", results={})
    fleet[4]["gpus"][0]["facts"].update(busy_processes=1, busy_util_percent=97)
    fleet[5]["gpus"][2]["facts"]["row_remap_failed"] = True
    for gpu, share in (fleet[5]["gpus"][0], 0.55), (fleet[6]["gpus"][3], 0.24):
        records.scale(gpu, "memory.*", share)
    records.scale(fleet[8]["gpus"][2], "memory.*", 0.85)
    return fleet


def store_with_a_past(store):
    """Last week's run, today's quick one, one that was cut short, and one of --tests."""
    now = time.time()
    host_tests = records.node("n9", gpus=4, suite="quick", source="measured")
    host_tests["facts"]["tests"] = ["host.*"]
    for gpu in host_tests["gpus"]:
        gpu["results"] = {name: result for name, result in gpu["results"].items()
                          if name.startswith("host.")}
    Path("policy.json").write_text(json.dumps({"waivers": [
        {"hosts": "n6", "code": "row_remap_failed", "reason": "the part is ordered",
         "expires": "2099-01-31"}]}))
    Path("bin").mkdir(exist_ok=True)
    Path("bin/sinfo").write_text("#!/bin/sh\nfor n in $(seq 10); do\n"
                                 "echo \"n$n|n$n|idle|gpu:4|0|none\"; done\n")
    Path("bin/sinfo").chmod(0o755)
    cards = {"old": "n3:1", "spare": "spare", "missing": "n4:3", "failed": "n1:0"}
    return {
        "lastWeek": records.write_run(store, last_weeks_fleet(), at=now - 7 * DAY_S),
        "today": records.write_run(store, todays_fleet(), at=now - 60),
        "cutShort": records.write_run(store, [records.absent("n9", "unreached", "measured")],
                                      at=now - 40, state="incomplete", reason="it was cancelled"),
        "hostTests": records.write_run(store, [host_tests], at=now - 20, tests=["host.*"]),
        "cards": {name: dict(zip(("uuid", "serial"), records.card(place)))
                  for name, place in cards.items()}}


def store_of_one_day(store):
    """A standard run and, a minute later, a quick one; both three days ago."""
    for suite, minutes in ("standard", 2), ("quick", 1):
        records.write_run(store, [records.node("n1", gpus=2, suite=suite)],
                          at=time.time() - 3 * DAY_S - minutes * 60)


def store_of_a_healthy_fleet(store):
    """Four simulated nodes, as an hour ago."""
    fleetbw("run", "--simulate", "4x4", "--suite", "quick", "--store", "just-now")
    fleet = [json.loads(path.read_text()) for path in Path("just-now").glob("latest/nodes/*.json")]
    records.write_run(store, fleet, at=time.time() - 3600)


def store_of_a_network(store):
    """Three leaves of four nodes, of which the second is slow on one rail."""
    faults = ["sim2:1=port_slow", "sim6:0=switch_slow", "sim9:1=port_down"]
    fleetbw("run", "--simulate", "12x2", "--tests", "net.*,nccl.*", "--store", store,
            *(word for fault in faults for word in ("--fault", fault)), status=2)
    Path("waive-all.json").write_text(json.dumps({"waivers": {
        "code": ["port_slow", "switch_slow", "port_down"], "reason": "x",
        "expires": "2099-01-31"}}))
    return {"networkFile": Path(store, "latest/report.html").resolve().as_uri()}


def store_of_an_old_network(store, network):
    """Last week's run over the network, and today's, which only read the ports' facts."""
    fleet = [json.loads(Path(network, f"latest/nodes/sim{number}.json").read_text())
             for number in (1, 3, 4)]
    for node in fleet:
        for port in node["ports"]:
            port["switch"] = "leaf" + MARKUP
    records.write_run(store, fleet, at=time.time() - 7 * DAY_S)
    for node in fleet:
        node.update(results={}, collectives=[])
        node["facts"]["tests"] = ["host.*"]
        for port in node["ports"]:
            port.update(results={}, transfers=[])
    records.write_run(store, fleet, tests=["host.*"], job="job" + MARKUP)


def store_of_a_burn_in(store):
    fleetbw("run", "--simulate", "2x2", "--tests", "memory.*,sustained.*", "--passes", 3,
            "--fault", "sim1:0=data_corruption@2", "--fault", "sim1:1=throttle_when_hot@3",
            "--store", store, status=2)


def lone_node():
    """Two healthy cards like no other, whose figures lie under what would be assumed."""
    lone = records.node("lone", gpus=2)
    for gpu in lone["gpus"]:
        gpu["model"] = "A rare card"
        gpu["facts"]["pci_device_id"] = "ffff"
        records.scale(gpu, "host.*", 0.8)
    for link in lone["links"]:
        records.scale(link, "peer.*", 0.8)
    return lone


def underclocked_node():
    """Three cards of one more model, all slow alike, and with a gap in their indices."""
    node = records.node("slow", gpus=4, suite="quick")
    del node["gpus"][0]
    node["facts"].update(gpus_expected=3, gpus_on_bus=3)
    for gpu in node["gpus"]:
        gpu["facts"].update(pci_device_id="fffe", memory_clock_mhz=1593)
        records.scale(gpu, "memory.*", 0.6)
    return node


def odd_fleet():
    """Long names, two nodes whose pairs are all slow, and cards without healthy peers."""
    fleet = [records.node(f"gpu-hall2-rack{rack:02}-node{node:02}.cluster.example.org", gpus=2)
             for rack in (1, 2, 3) for node in (1, 2)]
    for link in fleet[0]["links"]:
        records.scale(link, "peer.*", 0.5)
    fleet.append(records.node("pairs", gpus=3))
    for link in fleet[-1]["links"]:
        records.scale(link, "peer.*", 0.5)
    fleet[1]["gpus"][0]["uuid"] = "GPU-1ecc2345-0000-4000-8000-00000000ecc0"
    fleet[2]["gpus"][1]["facts"]["ecc_uncorrected_volatile"] = 2
    return fleet + [lone_node(), underclocked_node()]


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
    records.write_records("odd", odd_fleet())
    records.write_run("aged", [records.node("parked", gpus=1, suite="quick")],
                      at=time.time() - 40 * DAY_S)
    records.write_run("aged", [records.node("n1", gpus=1, suite="quick")])
    records.write_run("partly-aged", [records.node("n1", gpus=3, suite="quick")],
                      at=time.time() - 40 * DAY_S)
    renewed = records.node("n1", gpus=3, suite="quick")
    for gpu in renewed["gpus"][:2]:
        gpu["results"] = {}
    records.write_run("partly-aged", [renewed])
    Path("monthly.json").write_text(json.dumps({"max_age": "30d", "waivers": [
        {"uuid": renewed["gpus"][1]["uuid"], "code": "stale", "reason": "it is lent",
         "expires": "2099-01-31"},
        {"hosts": "parked", "code": "stale", "reason": "it is off", "expires": "2099-01-31"}]}))
    real = FIXTURES / "h100.json"
    return {"hostile": saved("hostile.html", "hostile.json"), "markup": MARKUP,
            "large": saved("large.html", "large"), "sparse": saved("sparse.html", "sparse"),
            "flagged": saved("flagged.html", "flagged"), "odd": saved("odd.html", "odd"),
            "monthly": saved("monthly.html", "aged", "--policy", "monthly.json"),
            "partlyAged": saved("partly-aged.html", "partly-aged", "--policy", "monthly.json"),
            "real": saved("real.html", real), "realHost": json.loads(real.read_text())["host"]}
