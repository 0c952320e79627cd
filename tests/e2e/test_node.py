"""One node's scheduling and survival, against the simulator."""

import ctypes
import itertools
import os
import re
import shutil
import signal
import time
from collections import namedtuple
from pathlib import Path

import pytest

import nodes
from launching import ENDLESS, processes_in_folder, send
from nodes import IMPATIENT, children_of, links_not_ok, statuses
from programs import BUILD, FLEETBW, SOURCE, fleetbw_json, require, wait_for

require((BUILD / "fleetbw-agent").exists(), "the agent")

Step = namedtuple("Step", "test gpus began ended")
PTRACE_SEIZE = 0x4206


def simulated(gpus, *faults, **plan):
    """The options of `fleetbw check`."""
    plan = plan if {"suite", "tests", "passive"} & set(plan) else {"suite": "standard", **plan}
    options = [f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
               for name, value in plan.items()]
    return [f"--simulate={gpus}", *(f"--fault=n1{fault}" for fault in faults), *options]


def start(options, **how):
    store = nodes.new_store()
    check = nodes.start("check", *options, "--no-retest", "--store", store, "--format=json", **how)
    check.store = store
    return check


def finish(check):
    nodes.finish(check)
    return nodes.record_in(check.store)


def measure(options, **how):
    return finish(start(options, **how))


def traced(plan, delay_ms):
    record = measure(plan, env={"FLEETBW_SIM_TRACE": "trace", "FLEETBW_SIM_DELAY_MS": delay_ms})
    rows = [line.split() for line in Path("trace").read_text().splitlines()]
    return record, [Step(test, (int(a), int(b)), float(began), float(ended))
                    for _, test, a, b, began, ended in rows]


def overlaps(steps):
    return [(a, b) for a, b in itertools.combinations(steps, 2)
            if a.began < b.ended and b.began < a.ended]


def workers_of(check):
    """The workers of the check's agent, by the GPUs that they may see."""
    found = {}
    for pid in [worker for agent in children_of(check.pid) for worker in children_of(agent)]:
        try:
            environment = Path(f"/proc/{pid}/environ").read_bytes()
        except OSError:  # It has just exited.
            continue
        mask = re.search(rb"CUDA_VISIBLE_DEVICES=([^\0]*)", environment)
        found[mask and mask[1].decode()] = pid
    return found


def test_every_test_gives_a_result_to_its_owner():
    record = measure(simulated(3, suite="deep"))
    assert (record["source"], record["status"]) == ("simulated", "ok")
    assert [(link["from"], link["to"], link["path"], link["nvlinks"], link["direct"])
            for link in record["links"]] == [(a, b, "nvlink", 18, True)
                                             for a, b in itertools.permutations(range(3), 2)]
    assert list(record["results"]) == ["numa.read", "nccl.node"]
    every = {test["name"] for test in fleetbw_json("tests")
             if not test["name"].startswith(("net.", "nccl.fleet"))}
    for gpu, link in zip(record["gpus"], record["links"]):
        assert {*gpu["results"], *link["results"], *record["results"]} == every
        heat = gpu["results"]["sustained.temperature"]
        assert heat["axis"] == list(range(5, 181, 5)) and heat["values"][-1] == heat["max"]


def test_passive_reads_nothing_that_needs_load():
    gpu, = measure(simulated(1, passive=True))["gpus"]
    assert gpu["results"] == {} and gpu["facts"]["pcie_gen_idle"] == 5
    assert not {"pcie_gen", "sm_clock_mhz", "throttle_reasons"} & set(gpu["facts"])


def test_cards_are_stable_and_readings_vary_unless_seeded():
    def read(host, **env):
        env["SLURMD_NODENAME"] = host
        gpus = measure(simulated(2, tests="memory.read"), env=env)["gpus"]
        return [gpu["uuid"] for gpu in gpus], [gpu["results"] for gpu in gpus]
    first, second, other = read("a"), read("a"), read("b")
    assert first[0] == second[0] and first[1] != second[1]
    assert len({*first[0], *other[0]}) == 4
    assert read("a", FLEETBW_SIM_SEED="7") == read("a", FLEETBW_SIM_SEED="7")


def test_devices_run_at_once_and_host_tests_in_turns():
    plan = simulated(3, tests="memory.*,host.?2?,host.*_concurrent,numa.read")
    _, steps = traced(plan, "200")
    at_once = {(a.test, b.test) for a, b in overlaps(steps)}
    assert any(a.startswith("memory.") and b.startswith("memory.") for a, b in at_once)
    alone = {"host.h2d", "host.d2h", "numa.read"}
    assert sum(step.test in alone for step in steps) == 7
    assert not alone & set(itertools.chain(*at_once))
    together = {pair for pair in at_once if "concurrent" in "".join(pair)}
    assert together and all(a == b for a, b in together)


def test_nvlink_pairs_run_side_by_side_but_share_no_gpu():
    _, steps = traced(simulated(8, tests="peer.write"), "30")
    pairs = [step for step in steps if step.test == "peer.write"]
    assert sorted(step.gpus for step in pairs) == list(itertools.permutations(range(8), 2))
    assert overlaps(pairs)
    assert all(not set(a.gpus) & set(b.gpus) for a, b in overlaps(pairs))


def test_pcie_pairs_share_no_switch_and_no_socket():
    record, steps = traced(simulated(8, "=acs_redirect", tests="peer.write"), "20")
    paths = {(link["from"], link["to"]): link["path"] for link in record["links"]}
    assert (paths[0, 1], paths[0, 2], paths[0, 4]) == ("switch", "host_bridge", "cross_socket")
    side_by_side = overlaps([step for step in steps if step.test == "peer.write"])
    assert side_by_side
    for a, b in side_by_side:
        assert not {gpu // 2 for gpu in a.gpus} & {gpu // 2 for gpu in b.gpus}
        if "switch" not in (paths[a.gpus], paths[b.gpus]):
            assert not {gpu // 4 for gpu in a.gpus} & {gpu // 4 for gpu in b.gpus}


def test_broken_workers_keep_their_results_and_spare_their_neighbours():
    faults = (":0=crash", ":2=hang", ":3=garbage", ":5=gpu_failed")
    record = measure(simulated(6, *faults), env=IMPATIENT)
    assert statuses(record) == ["failed", "ok", "timeout", "failed", "ok", "failed"]
    for index, cause in ((0, "signal 11"), (2, "no answer in 2 s"), (3, "garbage"), (5, "launch")):
        gpu = record["gpus"][index]
        assert list(gpu["results"]) == ["memory.read", "memory.write"]
        assert gpu["reason"].startswith("memory.copy: ") and cause in gpu["reason"]
    assert all("overlap.efficiency" in record["gpus"][index]["results"] for index in (1, 4))
    assert [(link["from"], link["to"]) for link in record["links"]] == [(1, 4), (4, 1)]
    assert "numa.read" in record["results"]


@pytest.mark.parametrize("sent, oom_kills, status", [
    (signal.SIGSTOP, 0, "timeout"), (signal.SIGKILL, 0, "failed"), (signal.SIGKILL, 1, "skipped"),
    (signal.SIGUSR1, 1, "failed"), (signal.SIGTERM, 0, "skipped")])
def test_a_worker_that_is_signalled_midway(sent, oom_kills, status):
    uuid = measure(simulated(2, passive=True))["gpus"][1]["uuid"]
    counters = Path("proc/vmstat")
    counters.parent.mkdir()
    counters.write_text("pgfault 9\noom_kill 3\n")
    check = start(simulated(2, ":1=hang", suite="quick"),
                  env={"FLEETBW_SYSROOT": ".", **({} if sent == signal.SIGSTOP else ENDLESS)})
    worker = wait_for(lambda: workers_of(check).get(uuid))
    counters.write_text(f"pgfault 99\noom_kill {3 + oom_kills}\n")
    os.kill(worker, sent)
    assert statuses(finish(check)) == ["ok", status]
    assert not Path(f"/proc/{worker}").exists()


def test_a_worker_that_cannot_be_reaped_is_abandoned():
    """To its parent, a traced process that the tracer ignores is like one stuck in a driver."""
    uuid = measure(simulated(2, passive=True))["gpus"][1]["uuid"]
    check = start(simulated(2, ":1=hang", suite="quick"), env=IMPATIENT)
    worker = wait_for(lambda: workers_of(check).get(uuid))
    is_traced = ctypes.CDLL(None).ptrace(PTRACE_SEIZE, worker, None, None) == 0
    record = finish(check)
    if not is_traced:
        pytest.skip("needs ptrace")
    assert statuses(record) == ["ok", "timeout"]
    assert os.WTERMSIG(os.waitpid(worker, 0)[1]) == signal.SIGKILL


@pytest.mark.parametrize("fault, status", [("pair_hang", "timeout"), ("peer_failed", "failed")])
def test_one_broken_pair_costs_no_other(fault, status):
    record = measure(simulated(4, f":1={fault}"), env=IMPATIENT)
    assert statuses(record) == ["ok"] * 4 and links_not_ok(record) == {(1, 2): status}
    assert sorted(len(link["results"]) for link in record["links"]) == [0] + [4] * 11


def test_pairs_that_fail_together_are_retried_alone_at_bounded_cost():
    record = measure(simulated(16, "=peer_failed", tests="peer.write"))
    failed = {pair for pair, status in links_not_ok(record).items() if status == "failed"}
    assert 0 < len(failed) < 10 and all(b == a + 1 for a, b in failed)
    assert {link["reason"] for link in record["links"] if link["status"] == "skipped"} == {
        "too many other pairs failed"}


def test_running_out_of_time_blames_no_gpu():
    record = measure(simulated(2, timeout=1), env={"FLEETBW_SIM_DELAY_MS": "100"})
    assert record["status"] == "unreached" and "raise --timeout" in record["reason"]
    assert set(statuses(record)) <= {"ok"}


def test_being_suspended_blames_no_gpu():
    check = start(simulated(1, suite="quick"), env={**IMPATIENT, "FLEETBW_SIM_DELAY_MS": "60",
                                                    "FLEETBW_SIM_TRACE": "trace"})
    wait_for(lambda: Path("trace").exists() and Path("trace").read_text())
    job = processes_in_folder()
    send(signal.SIGSTOP, job)
    time.sleep(2.2)
    send(signal.SIGCONT, job)
    assert statuses(finish(check)) == ["ok"]


def test_running_out_of_time_keeps_what_has_come():
    record = measure(simulated(2, "=hang", timeout=5), env=ENDLESS)
    assert record["status"] == "unreached" and statuses(record) == ["ok", "ok"]
    assert [len(gpu["results"]) for gpu in record["gpus"]] == [2, 2]


def test_a_busy_gpu_is_loaded_only_when_asked():
    record = measure(simulated(3, ":1=gpu_busy"))
    assert statuses(record) == ["ok"] * 3 and record["gpus"][1]["results"] == {}
    assert len(record["links"]) == 2
    assert measure(simulated(2, ":1=gpu_busy", load_busy=True))["gpus"][1]["results"]


def test_a_job_answers_for_its_own_gpus():
    record = measure(simulated(4, suite="quick", gpus_expected=1),
                     env={"CUDA_VISIBLE_DEVICES": "2"})
    assert [(gpu["index"], gpu["status"]) for gpu in record["gpus"]] == [(2, "ok")]
    assert (record["facts"]["gpus_expected"], record["facts"]["gpus_left_out"]) == (1, 3)


@pytest.mark.parametrize("worker, message", [(None, "build and install it"),
                                             ("/bin/false", "exited with status 1")])
def test_an_unusable_worker_is_an_error_and_not_a_record(worker, message):
    program = Path(shutil.copy(FLEETBW, ".")).resolve()
    shutil.copy(BUILD / "fleetbw-agent", ".")
    if worker:
        os.symlink(worker, "fleetbw-worker")
    check = start(simulated(1), program=program)
    said = "".join(check.communicate())
    if not worker and check.returncode == 0:
        pytest.skip("a worker is installed")
    assert check.returncode == 69 and message in said


def test_a_bad_setting_or_fault_is_refused_by_name():
    said = "".join(start(simulated(1), env={"FLEETBW_STEP_TIMEOUT_S": "soon"}).communicate())
    assert "FLEETBW_STEP_TIMEOUT_S is 'soon'" in said
    errors = start(simulated(1, "=melting")).communicate()[1]
    offered = re.findall(r"\w+", errors.partition("; use ")[2].replace(" or ", " "))
    manual = (SOURCE / "docs" / "simulator.md").read_text().partition("## Faults")[2]
    assert sorted(offered) == sorted(re.findall(r"^\| `(\w+)` \|", manual, re.M))


def test_a_real_run_never_simulates():
    record = measure(["--passive"])
    assert record["source"] == "measured"
    if "#define HAVE_CUDA" not in (BUILD / "config.h").read_text():
        assert record["status"] == "unreached" and "built without CUDA" in record["reason"]
        assert not {"nvml_error", "cuda_error"} & set(record["facts"])
    elif not record["gpus"]:
        assert record["facts"]["nvml_error"] and record["facts"]["cuda_error"]
        assert "NVML" in record["reason"]
