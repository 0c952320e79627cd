"""A burn-in: --passes and --duration, for run, check and the batch script."""

import json
import os
import pty
import signal
import subprocess
import time
from pathlib import Path
from unittest.mock import ANY

import pytest
from launching import require_agent, script, stored, stored_run
from programs import FLEETBW, SOURCE, findings, fleetbw, fleetbw_json, refusal, wait_for

require_agent()

RUN = ("run", "--store=store", "--simulate=3x2")
QUICK = (*RUN, "--suite=quick")


def counts(report):
    """{code: (the passes in which it showed, how many there were)}"""
    found = report["findings"] + report.get("network", {}).get("findings", [])
    return {f["code"]: (f["evidence"]["failed_in"], f["evidence"]["passes"])
            for f in found if f["severity"] != "note"}


def test_a_fault_of_any_pass_stands():
    done = fleetbw(*RUN, "--passes=4", "--fault=sim2:1=data_corruption@2",
                   "--fault=sim3:0=memory_slow@3", "--fault=sim1:1=rdma_unused@2", status=2)
    assert "Burn-in: 2 of 4 passes failed." in done.stdout
    assert "It showed in 1 of 4 passes." in done.stdout
    assert "fleetbw: pass 4 of 4: ok\n" in done.stderr and "memory_slow on sim3" in done.stderr
    for view in (["latest"], []):
        report = fleetbw_json("report", "--store=store", *view, status=2)
        assert counts(report) == {"rdma_unused": ([2], 4), "data_corruption": ([2], 4),
                                  "memory_slow": ([3], 4)}
        assert {f["evidence"].get("failed_passes") for f in report["findings"]} - {None} == {1}
    burn_in = stored_run()["burn_in"]
    assert [(p["number"], p["verdict"], p.get("hosts")) for p in burn_in["passes"]] == \
        [(1, "ok", None), (2, "critical", ANY), (3, "warning", "sim3"), (4, "ok", None)]


@pytest.mark.parametrize("passes", [[1], [2], [2, 3]], ids=str)
def test_a_gpu_that_was_missing_in_a_pass_stays_missed_and_has_a_ticket(passes):
    options = ("check", "--simulate=3", "--passes=3",
               *(f"--fault=localhost:2=gpu_missing@{number}" for number in passes))
    report = fleetbw_json(*options, "--store=store", status=2)
    assert [(f["evidence"]["failed_in"], f["evidence"]["passes"])
            for f in report["findings"] if f["code"] == "gpu_missing"] == [(passes, 3)]
    ticket, = fleetbw_json("report", "store", "--tickets", status=2)["cards"]
    assert ticket["index"] == 2 and ticket["serial"]
    report = fleetbw_json(*options, "--store=other", "--fault=localhost:0=pcie_replays@3", status=2)
    assert {(gpus, code) for _, gpus, code in findings(report)} == \
        {((), "gpu_missing"), ((2,), "gpu_failed"), ((0,), "pcie_replays")}


def test_a_fault_that_another_hides_stands_too():
    report = fleetbw_json("check", "--simulate=2", "--passes=2", "--fault=localhost:0=ecc_off@1",
                          "--fault=localhost:1=pcie_replays@2", "--store=store", status=1)
    assert counts(report) == {"ecc_off": ([1], 2), "pcie_replays": ([2], 2)}
    assert {(gpus, code) for _, gpus, code in findings(report)} == \
        {((0,), "ecc_off"), ((1,), "pcie_replays")}
    Path("other.json").write_text('{"thresholds": {"memory_loss_percent": 4}}')
    report = fleetbw_json("report", "--store=store", "latest", "--policy=other.json", status=1)
    assert any(limit.startswith("ecc_off showed on") for limit in report["limits"])
    fleetbw("check", "--simulate=2", "--store=store", "--passive", status=1)
    assert "ecc_off" not in counts(fleetbw_json("report", "--store=store", status=1))


def test_a_switch_that_was_slow_in_one_pass_stands_and_can_be_waived():
    run = ("run", "--store=store", "--simulate=12x1", "--tests=net.send,net.receive,memory.read")
    report = fleetbw_json(*run, "--passes=2", "--fault=sim6:0=switch_slow@1", status=1)
    for shown in (report, fleetbw_json("report", "--store=store", status=1)):
        assert counts(shown) == {"switch_slow": ([1], 2)}
        assert [(f["switch"], f["ports"], len(f["hosts"])) for f in shown["network"]["findings"]] \
            == [("leaf2", ["mlx5_0:1"], 4)]
    fleetbw("waive", "--store=store", "--policy=policy.json", "--switch=leaf2", "--reason=known",
            "--expires=2d")
    report = fleetbw_json("report", "--store=store", "--policy=policy.json")
    assert report["network"]["findings"][0]["waiver"]["reason"] == "known"
    fleetbw("check", "--store=store", "--simulate=1", "--node-name=sim5")
    assert counts(fleetbw_json("report", "--store=store", status=1)) == {"switch_slow": ([1], 2)}
    fleetbw(*run)
    fleetbw("report", "--store=store")


def test_a_cause_in_one_pass_explains_no_fault_of_another():
    report = fleetbw_json("check", "--simulate=1", "--passes=2", "--fault=localhost=memory_slow@2",
                          "--fault=localhost=power_limit_low@1", "--store=store", status=1)
    for shown in (report, fleetbw_json("report", "--store=store", "latest", status=1)):
        assert counts(shown) == {"power_limit_low": ([1], 2), "memory_slow": ([2], 2)}


def test_a_node_that_sat_out_a_pass_is_named_among_the_limits():
    report = fleetbw_json(*QUICK, "--passes=3", "--fault=sim2:1=gpu_busy@2")
    for limits in report["limits"], fleetbw_json("report", "store")["limits"]:
        assert any("shorter than asked on sim2: " in limit for limit in limits)


def test_a_busy_last_pass_costs_a_faulty_card_no_figure():
    fleetbw("check", "--simulate=1", "--store=store", "--passes=2", "--fault=localhost=ecc_off",
            "--fault=localhost=gpu_busy@2", status=1)
    (record,) = Path("store/latest/nodes").iterdir()
    assert json.loads(record.read_text())["gpus"][0]["results"]["memory.read"]["median"] > 0


def test_a_check_burns_in_without_a_store_and_counts_all_wrong_words():
    options = ("check", "--simulate=2", "--fault=localhost:1=data_corruption")
    once, thrice = (fleetbw_json(*options, *more, status=2) for more in ([], ["--passes=3"]))
    assert counts(thrice) == {"data_corruption": ([1, 2, 3], 3)}
    assert thrice["findings"][0]["evidence"]["mismatches"] == \
        3 * once["findings"][0]["evidence"]["mismatches"]
    assert os.listdir() == []


def test_many_passes_raise_no_alarm_and_leave_records_of_the_same_size():
    def size_after(passes):
        report = fleetbw_json("check", "--simulate=2", f"--store={passes}", f"--passes={passes}",
                              "--fault=localhost:0=ecc_off@1", "--fault=localhost:1=pcie_replays",
                              status=1)
        assert counts(report) == {"ecc_off": ([1], passes),
                                  "pcie_replays": (list(range(1, min(passes, 32) + 1)), passes)}
        return sum(path.stat().st_size for path in Path(f"{passes}/latest/nodes").iterdir())

    assert size_after(40) < 1.1 * size_after(2)


def test_a_duration_is_filled_with_passes():
    began = time.monotonic()
    report = fleetbw_json("check", "--simulate=1", "--store=store", "--duration=0m2s")
    burn_in = report["run"]["burn_in"]
    assert time.monotonic() - began >= 2 and "passes_planned" not in burn_in
    assert burn_in["passes_done"] == burn_in["pass"] >= 1 and report["run"]["state"] == "complete"


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=lambda ending: ending.name)
def test_an_ended_burn_in_keeps_the_passes_before(ending):
    with subprocess.Popen([FLEETBW, *QUICK, "--duration=1h", "--fault=sim2:1=data_corruption@2"],
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        try:
            wait_for(lambda: (stored("sim3") or {"facts": {}})["facts"].get("passes", 0) >= 3, 120)
        finally:
            run.send_signal(ending)
    assert run.returncode == (2 if ending == signal.SIGTERM else -ending)
    report = fleetbw_json("report", "--store=store", status=2)
    assert findings(report) == {("sim2", (1,), "data_corruption")}
    assert counts(report)["data_corruption"][0] == [2]


def test_a_node_that_is_lost_stays_blamed_and_one_that_stays_away_is_dropped():
    done = fleetbw(*QUICK, "--passes=4", "--fault=sim1=node_silent@2", "--fault=sim2=node_silent",
                   "--format=json", status=2)
    report = json.loads(done.stdout)
    assert {f["host"]: (f["code"], f["evidence"]["failed_in"], f["evidence"]["passes"])
            for f in report["findings"]} == {"sim1": ("node_silent", [2], 4),
                                             "sim2": ("node_silent", [1, 2], 2)}
    assert "going on without sim2" in done.stderr and report["run"]["state"] == "complete"


@pytest.mark.parametrize("faults", [["sim2=node_silent@1"], ["sim2=node_silent@2"],
                                    ["sim2=node_silent@2", "sim2:0=ecc_errors@1"],
                                    ["sim2=driver_error@1"]], ids=" ".join)
def test_a_node_that_was_away_for_one_pass_keeps_the_figures_of_the_other(faults):
    report = fleetbw_json(*QUICK, "--passes=2", *(f"--fault={fault}" for fault in faults), status=2)
    assert counts(report) == {code: ([int(number)], 2) for code, number in
                              (fault.split("=")[1].split("@") for fault in faults)}
    assert all(f["summary"].startswith("The node did not answer")
               for f in report["findings"] if f["code"] == "node_silent")
    assert [gpu["results"]["memory.read"]["median"] > 0 for gpu in stored("sim2")["gpus"]] == \
        [True, True]


def test_a_terminal_shows_the_pass_and_the_time_left():
    ours, theirs = pty.openpty()
    subprocess.run([FLEETBW, "check", "--simulate=1", "--passes=2"], stdout=subprocess.DEVNULL,
                   stderr=theirs, env={**os.environ, "TERM": "xterm"}, check=True, timeout=120)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert "\rPass 1 of 2, " in shown and " s left [" in shown


# It keeps back each agent's record for as long as a real load would, and says that it is loading.
SLOW_LOAD = r"""
import json, sys, time
held = []
for message in map(json.loads, sys.stdin):
    if message["event"] == "record":
        held.append(message)
        message = {**message, "event": "partial", "text": "sustained.bf16"}
    print(json.dumps(message), flush=True)
for _ in range(14 if held else 0):
    time.sleep(0.5)
    print(json.dumps({"event": "progress", "host": held[0]["host"], "text": "sustained.bf16"}),
          flush=True)
print(*map(json.dumps, held), sep="\n")
"""


@pytest.mark.slow
def test_a_port_that_fails_only_beside_the_load_is_found():
    Path("slow_load.py").write_text(SLOW_LOAD)
    mpirun = script("mpirun", 'mpirun "$@" | python3 slow_load.py')
    faults = "--fault=sim2:1=port_slow_when_hot", "--fault=sim2:0=port_errors_when_hot"
    report = fleetbw_json(*RUN, "--passes=1", "--suite=deep", "--load-time=10s", "--mpirun", mpirun,
                          *faults, status=1)
    assert counts(report) == {"port_slow": ([1], 1), "port_errors": ([1], 1)}
    assert {finding["host"] for finding in report["findings"]} == {"sim2"}
    fleetbw("run", "--simulate=3x2", *faults)


@pytest.mark.parametrize("options, cause", [
    (["--passes=0"], "--passes: "),
    (["--duration=8"], "is not a length of time"),
    (["--duration=1h30"], "is not a length of time"),
    (["--duration=40d"], "from 1s to 30d"),
    (["--passes=2", "--duration=1h"], "not both"),
    (["--passes=2", "--passive"], "exclude --passive"),
    (["--passes=2", "--fault=localhost:0=ecc_off@3"], "there is no pass 3"),
])
def test_bad_usage(options, cause):
    assert cause in refusal("check", "--simulate=1", *options, status=64)


def test_the_batch_script_burns_in_and_refuses_what_its_job_cannot_hold(cluster):
    def characterize(*options):
        job = cluster.submit("-w", "n[1-2]", "--time=1-0", SOURCE / "slurm" / "characterize.sh",
                             "--simulate=4", "--suite=quick", "--store=store", *options,
                             env={"FLEETBW": str(FLEETBW)})
        return cluster.wait_for_job(job)["ExitCode"], Path(f"fleetbw-{job}.out").read_text()

    status, output = characterize("--duration", "1d 1h")
    assert status == "64:0" and "its Slurm job has 14" in output and "sbatch --time=18" in output
    assert not list(Path("store").glob("runs/*"))

    status, output = characterize("--passes=3", "--fault=n2:1=data_corruption@2")
    assert status == "0:0" and "It showed in 1 of 3 passes" in output, output
    (limit,) = cluster.queue("%l", "--name=fleetbw-serve", "--states=PENDING,RUNNING")
    assert limit.startswith("1-04:"), "the server must outlast the burn-in"
