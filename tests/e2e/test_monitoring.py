"""The metrics, and the files that use them, against the real promtool and Prometheus."""

import collections
import contextlib
import json
import os
import re
import shutil
import socket
import string
import subprocess
import time
import urllib.parse
import urllib.request
from pathlib import Path

import pytest

import records
from programs import BUILD, FLEETBW, SOURCE, fleetbw, fleetbw_json, require, wait_for
from serving import serving

MONITORING = SOURCE / "web" / "monitoring"
MANUAL = SOURCE / "docs" / "monitoring.md"
METRICS = SOURCE / "docs" / "metrics.md"
GPU_LABELS = {"UUID", "gpu", "pci_bus_id", "model_name", "hostname", "source"}
NODE_LABELS = {"hostname", "source"}
PORT_LABELS = {"port", "rail", "switch", *NODE_LABELS}
OWNERS = {"GPU": GPU_LABELS, "port": PORT_LABELS, "node": NODE_LABELS,
          "leaf": {"switch", "rail", "platform", "source"}, "fleet": set()}
MEASURED_AT = int(time.time()) - 600


def samples(text):
    """(name, labels, value) of each line, which must be a series of its own without a timestamp."""
    lines = [re.fullmatch(r"(\w+)(?:\{(.*)\})? (\S+)", line)
             for line in text.split("\n") if line and not line.startswith("#")]
    assert len({line.group(1, 2) for line in lines}) == len(lines)
    return [(line[1], {name: json.loads(value, strict=False) for name, value in
                       re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', line[2] or "")}, float(line[3]))
            for line in lines]


def values(text, name, **labels):
    return [value for found, has, value in samples(text)
            if found == name and labels.items() <= has.items()]


def promtool(*args, text=None):
    require(shutil.which("promtool"), "promtool")
    done = subprocess.run(["promtool", *args], input=text, capture_output=True, text=True)
    assert done.returncode == 0, (done.stdout + done.stderr)[:2000]


def metrics_of(*args):
    return fleetbw("report", *args, "--format", "prometheus", status=None).stdout


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    fleet = records.fleet(4, gpus=2, source="measured")
    records.scale(fleet[0]["gpus"][1], "memory.*", 0.7)
    fleet[1]["gpus"][0]["facts"].update(ecc_uncorrected_volatile=3, pcie_replays_under_load=999,
                                        power_limit_w=300, row_remap_pending=True, pcie_width=8)
    fleet[2]["gpus"][1]["results"]["memory.read"]["median"] = 3240.5
    fleet[2]["gpus"][1]["results"]["overlap.efficiency"]["median"] = 95.5
    fleet += [records.absent("n5", "silent", "measured"),
              records.absent("n6", "unreached", "measured")]
    folder = tmp_path_factory.mktemp("store")
    records.write_run(folder, fleet, at=MEASURED_AT)
    records.write_run(folder, [records.node("n4", 2, "quick", "measured")], at=MEASURED_AT + 1)
    return folder


@pytest.fixture(scope="module")
def with_network(store, tmp_path_factory):
    folder = shutil.copytree(store, tmp_path_factory.mktemp("network") / "store", symlinks=True)
    fleet = records.networked("12x1", "sim2:0=port_unreachable", "sim5:0=switch_slow",
                              source="measured")
    records.write_run(folder, fleet, at=MEASURED_AT + 2)
    return folder


def test_metrics_say_what_the_report_does_in_base_units(store):
    text = metrics_of(store)
    assert values(text, "fleetbw_verdict") == [2] and values(text, "fleetbw_simulated") == [0]
    assert values(text, "fleetbw_node_verdict") == [2, 2, 0, 0, 2, 3]
    assert values(text, "fleetbw_gpu_verdict") == [0, 2, 2, 0, 0, 0, 0, 0]
    assert values(text, "fleetbw_gpus", verdict="critical") == [2]
    assert values(text, "fleetbw_nodes", verdict="critical") == [3]
    assert values(text, "fleetbw_coverage_ratio") == [pytest.approx(5 / 6)]
    assert values(text, "fleetbw_findings", code="memory_slow", severity="critical") == [1]
    assert values(text, "fleetbw_node_finding", hostname="n5", code="node_silent") == [1]
    assert values(text, "fleetbw_node_measured_timestamp_seconds") == [
        MEASURED_AT + later for later in (0, 0, 0, 1, 0)]

    card = {"UUID": records.card("n3:1")[0], "gpu": "1", "pci_bus_id": "00000000:28:00.0"}
    rate = "fleetbw_gpu_bandwidth_bytes_per_second"
    assert values(text, rate, test="memory.read", **card) == [3240.5e9]
    assert values(text, "fleetbw_gpu_efficiency_ratio", **card) == [0.955]
    assert values(text, "fleetbw_gpu_compute_flops", test="compute.fma", **card) == [
        pytest.approx(6e13, rel=0.01)]
    assert values(text, "fleetbw_gpu_expected_ratio", hostname="n1", test="memory.copy") == [
        pytest.approx(1, abs=0.01), pytest.approx(0.7, abs=0.01)]
    promtool("check", "metrics", text=text)


def test_a_gpu_has_every_headline_figure_and_its_three_worst_findings(store):
    of_gpus = [sample for sample in samples(metrics_of(store)) if "gpu" in sample[1]]
    assert all(GPU_LABELS <= labels.keys() for _, labels, _ in of_gpus)
    assert max(collections.Counter(labels["UUID"] for _, labels, _ in of_gpus
                                   if "code" in labels).values()) == 3
    worst = [(name, labels) for name, labels, _ in of_gpus
             if labels["UUID"] == records.card("n2:0")[0] and "expected" not in name]
    assert {labels["test"] for _, labels in worst if "test" in labels} == {
        test["name"] for test in fleetbw_json("tests")
        if test["headline"] and test["subject"] in ("gpu", "pair")}
    assert {"ecc_errors", "pcie_width"} <= {labels.get("code") for _, labels in worst}


def test_a_waived_finding_is_only_counted(store):
    Path("policy.json").write_text(json.dumps(
        {"waivers": [{"hosts": "n1", "reason": "returned", "expires": "2999-01-01"}]}))
    text = metrics_of(store, "--policy", "policy.json")
    assert values(text, "fleetbw_waived_findings") == [1] and 'code="memory_slow"' not in text
    assert values(text, "fleetbw_gpu_verdict", hostname="n1") == [0, 0]


def test_odd_records_give_valid_and_distinct_series():
    odd = 'a"b\\c\nd\te} 1 é'
    record = records.node(odd, gpus=3, suite="quick")
    record["gpus"][0]["model"] = odd
    for gpu in record["gpus"][1:]:
        gpu.update(uuid=None, pci_bus_id=None, model=None)
    record["gpus"][1]["results"]["memory.read"]["median"] = 1e308
    records.write_records("in", [("odd", json.dumps(record)), ("twin", json.dumps(
        records.node("n1", gpus=1))), ("n1", json.dumps(records.node("n1", gpus=1))),
        (os.fsdecode(b"bad\xfe"), "{"), (os.fsdecode(b"bad\xff"), "{")])
    text = metrics_of("in")
    assert len(values(text, "fleetbw_gpu_verdict", hostname=odd, source="simulated")) == 3
    assert len(values(text, "fleetbw_gpu_verdict", model_name=odd)) == 1
    assert values(text, "fleetbw_simulated") == [1]
    assert values(text, "fleetbw_findings", code="record_unreadable")[0] >= 2
    promtool("check", "metrics", text=text)


def test_the_servers_samples_have_the_labels_that_their_rows_state(with_network):
    store = with_network
    with serving(store) as server:
        text = server.get("/metrics").body.decode()
    assert text.startswith(metrics_of(store))
    rows = re.findall(r"^\| `(fleetbw_\w+)` \| (\w+) \|(.*?)\|", METRICS.read_text(), re.M)
    stated = {name: OWNERS[owner] | set(re.findall(r"\w+", more)) for name, owner, more in rows}
    assert [name for name, labels, _ in samples(text) if set(labels) != stated[name]] == []
    promtool("check", "metrics", text=text)


def test_the_manual_lists_every_alert():
    assert re.findall(r"^\| `(Fleetbw\w+)`", MANUAL.read_text(), re.M) == re.findall(
        r"alert: (\w+)", (MONITORING / "alerts.yml").read_text())


def test_alert_rules():
    promtool("test", "rules", MONITORING / "alerts.test.yml")


@contextlib.contextmanager
def prometheus(target):
    """Yields a function that asks the API of a Prometheus set up as the manual says."""
    require(shutil.which("prometheus"), "prometheus")
    config = re.search(r"```yaml\n(.*?)```", MANUAL.read_text(), re.S)[1]
    for there, here in {"/opt/fleetbw/share/fleetbw/monitoring": str(MONITORING), " 2m": " 1s",
                        "/etc/prometheus/fleetbw-token": "token", "login1:8080": target}.items():
        assert there in config
        config = config.replace(there, here)
    Path("prometheus.yml").write_text(config + "global: {evaluation_interval: 1s}\n")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = "{}:{}".format(*free.getsockname())
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(route, **parameters):
        url = f"http://{address}/api/v1/{route}?{urllib.parse.urlencode(parameters)}"
        with direct.open(url, timeout=60) as reply:
            return json.load(reply)["data"]

    def has_scraped():
        assert process.poll() is None
        with contextlib.suppress(OSError):
            return ask("query", query="up == 1")["result"]

    process = subprocess.Popen(["prometheus", "--config.file=prometheus.yml",
                                "--storage.tsdb.path=data", f"--web.listen-address={address}"])
    try:
        wait_for(has_scraped, timeout=120)
        yield ask
    finally:
        process.kill()
        process.wait()


def test_prometheus_scrapes_alerts_and_answers_every_query_of_the_dashboard(with_network):
    dashboard = json.loads((MONITORING / "dashboard.json").read_text())
    with serving(with_network, "--token-file", "token") as server, \
            prometheus("{}:{}".format(*server.address)) as ask:
        assert "NVIDIA H100 80GB HBM3" in ask("label/modelName/values")
        chosen = {}
        for variable in dashboard["templating"]["list"][1:]:
            query = string.Template(variable["query"]).substitute(chosen)
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", query).groups()
            offered = ask(f"label/{label}/values", **{"match[]": series})
            assert offered, query
            chosen[variable["name"]] = variable.get("allValue", offered[0])

        def answer(query):
            """After a scrape that ran out of time, the series are absent until the next."""
            print(query)
            return wait_for(lambda: ask("query", query=query)["result"], interval=0.2)

        ages = answer(re.search(r"```text\n(time.*?)```", METRICS.read_text(), re.S)[1])
        of_n4 = {age["metric"]["test"]: float(age["value"][1]) for age in ages
                 if age["metric"]["hostname"] == "n4"}
        assert of_n4["peer.write"] - of_n4["memory.read"] == pytest.approx(1)

        for panel in dashboard["panels"]:
            for target in panel["targets"]:
                found = answer(string.Template(target["expr"]).substitute(chosen))
                shown = re.findall(r"\{\{(\w+)", target.get("legendFormat", ""))
                for step in panel.get("transformations", [])[:1]:
                    shown += step["options"]["include"]["names"]
                assert set(shown) <= {"Value", *found[0]["metric"]}, panel["title"]

        def firing():
            return {(alert["labels"]["alertname"], alert["labels"].get("hostname"))
                    for alert in ask("alerts")["alerts"] if alert["state"] == "firing"}

        wait_for(lambda: firing() == {("FleetbwGpuCritical", "n1"), ("FleetbwGpuCritical", "n2"),
                                      ("FleetbwNodeSilent", "n5"), ("FleetbwPortCritical", None)})


def test_the_systemd_unit_is_valid_and_its_command_serves():
    unit = (BUILD / "web" / "monitoring" / "fleetbw.service").read_text()
    unit = re.sub(r"(?m)^ExecStart=/\S*/fleetbw ", f"ExecStart={FLEETBW} ", unit)
    command = re.search(r"(?m)^ExecStart=(.*)", unit)[1].replace("/var/lib/fleetbw", ".")
    words = string.Template(command).substitute(LISTEN="127.0.0.1:0").split()
    assert "The token is in ./token" in fleetbw(*words[1:], "--for", "0s").stderr

    require(shutil.which("systemd-analyze"), "systemd-analyze")
    Path("fleetbw.service").write_text(unit)
    done = subprocess.run(["systemd-analyze", "verify", "--man=no", "./fleetbw.service"],
                          capture_output=True, text=True)
    assert done.returncode == 0 and "fleetbw.service" not in done.stderr, done.stderr
