"""What a server shows while its store, its policy and the time change."""

import concurrent.futures
import json
import os
import shutil
import signal
import time
from pathlib import Path

import pytest

import records
from programs import findings, wait_for
from serving import serving

REPORT = "/api/v1/report"
STATUS = "/api/v1/status"


def small_fleet():
    return records.fleet(3, gpus=2, suite="quick")


def has_metric(server, line):
    return f"\n{line}\n".encode() in server.get("/metrics").body


def test_a_run_shows_as_it_arrives():
    fleet = small_fleet()
    with serving("store") as server:
        assert server.json(REPORT)["verdict"] == "unknown" and server.json("/api/v1/runs") == []
        run = records.write_run("store", fleet[:1], state="measuring", hosts=["n1", "n2", "n3"],
                                hosts_done=0, alive_until=records.timestamp(time.time() + 600))
        # A node has a record from its first result on, so only the run can say that it is done.
        wait_for(lambda: [r.get("hosts_done") for r in server.json("/api/v1/runs")] == [0])
        assert server.json(f"{REPORT}?run={run}")["summary"]["gpus"] == 2
        tag = server.get(REPORT).headers["ETag"]

        records.write_records(f"store/runs/{run}/nodes", fleet[1:])
        described = json.loads(Path(f"store/runs/{run}/run.json").read_text())
        records.write_records(f"store/runs/{run}",
                              [("run", json.dumps({**described, "hosts_done": 3}))])
        wait_for(lambda: server.json("/api/v1/runs")[0]["hosts_done"] == 3)
        wait_for(lambda: server.json(f"{REPORT}?run={run}")["summary"]["gpus"] == 6)
        wait_for(lambda: server.json(REPORT)["summary"]["gpus"] == 6)
        assert server.get(REPORT, {"If-None-Match": tag}).status == 200

        shutil.rmtree(f"store/runs/{run}")
        assert "no such run" in server.json(f"{REPORT}?run={run}", 404)["error"]
        wait_for(lambda: server.json("/api/v1/runs") == [])


def test_new_and_damaged_runs_never_interrupt_serving():
    """More runs are browsed than are kept, so one is always waiting to be read."""
    fleet = records.fleet(8, gpus=4, suite="quick")
    runs = [records.write_run("store", fleet, at=time.time() - age) for age in range(12)]
    finished = False

    def browse(run):
        while not finished:
            assert server.json(f"{REPORT}?run={run}")["run"]["id"] == run
            assert server.json("/api/v1/nodes/n1")["verdict"] == "ok"
            assert server.get("/metrics").status == 200 and server.json("/api/v1/runs")

    with serving("store") as server, concurrent.futures.ThreadPoolExecutor(len(runs)) as pool:
        readers = [pool.submit(browse, run) for run in runs]
        try:
            damaged = records.write_run("store", [])
            records.write_records(f"store/runs/{damaged}", [("run", "{")])
            records.write_run("store", [("n9", '{"schema": "fleetbw.no')])
            wait_for(lambda: ("n9", (), "record_unreadable") in findings(server.json(REPORT)))
            wait_for(lambda: {run["id"]: run["state"] for run in
                              server.json("/api/v1/runs")}.get(damaged) == "damaged")
            assert "run.json" in server.json(f"{REPORT}?run={damaged}")["run"]["reason"]
        finally:
            finished = True
        for reader in readers:
            reader.result()


@pytest.mark.parametrize("target", ["runs", "nowhere"], ids=["unreadable", "vanished"])
def test_while_the_store_cannot_be_read_its_last_state_is_served_and_marked(target):
    def point_runs_at(target):
        os.symlink(target, "store/link")
        os.rename("store/link", "store/runs")

    records.write_run("store", small_fleet())
    os.rename("store/runs", "away")
    point_runs_at("../away")
    with serving("store") as server:
        before = server.json(REPORT)
        point_runs_at(target)
        wait_for(lambda: has_metric(server, "fleetbw_store_readable 0"))
        assert server.json(REPORT) == before and not server.json(STATUS)["store_readable"]
        point_runs_at("../away")
        wait_for(lambda: has_metric(server, "fleetbw_store_readable 1"))


def test_a_changed_policy_is_followed_and_a_bad_one_is_not():
    def verdicts():
        return server.json(REPORT)["verdict"], server.json("/api/v1/runs")[0]["verdict"]

    fleet = small_fleet()
    fleet[0]["gpus"][0]["facts"]["ecc_enabled"] = False
    records.write_run("store", fleet)
    policy = Path("policy.json")
    policy.write_text("{}")
    with serving("store", "--policy", policy) as server:
        assert verdicts() == ("warning", "warning")
        policy.write_text(json.dumps({"waivers": [
            {"code": "ecc_off", "reason": "on purpose", "expires": "2999-01-01"}]}))
        wait_for(lambda: verdicts() == ("ok", "ok"))

        policy.write_text('{"waviers": []}')
        server.process.send_signal(signal.SIGHUP)
        wait_for(lambda: "waviers" in (server.json(STATUS)["policy_error"] or ""))
        assert has_metric(server, "fleetbw_policy_valid 0")
        assert "Keeping the last good policy" in server.output()
        policy.unlink()
        records.write_run("store", [records.node("n4", gpus=2, suite="quick")])
        wait_for(lambda: server.json(REPORT)["summary"]["gpus"] == 8)
        assert server.json(REPORT)["verdict"] == "ok"

        policy.write_text("{}")
        wait_for(lambda: server.json(REPORT)["verdict"] == "warning")
        assert server.json(STATUS + "?wait=true") == {
            "store_readable": True, "policy_error": None, "live_run": None}
        assert has_metric(server, "fleetbw_policy_valid 1")


def test_time_alone_makes_data_stale_and_ends_a_waiver():
    fleet = small_fleet()
    fleet[0]["gpus"][0]["facts"]["ecc_enabled"] = False
    records.write_run("store", fleet)
    Path("policy.json").write_text(json.dumps({"max_age": "3s", "waivers": [
        {"code": "ecc_off", "reason": "on purpose", "expires": records.timestamp(time.time() + 2)}]
    }))
    with serving("store", "--policy", "policy.json") as server:
        wait_for(lambda: {finding["code"] for finding in
                          server.json("/api/v1/findings?waived=false")} >= {"stale", "ecc_off"})
