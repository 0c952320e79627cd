"""The all-reduce within a described machine, from NCCL's answers to the verdict."""

import os
import signal

import pytest

import nodes
import servers
from described import FLIP, HANG, NCCL_RANK, error, process, speed
from programs import findings, require, wait_for

require(NCCL_RANK.exists(), "a build with CUDA and NCCL, and make check")

TESTS = ("--tests", "memory.read,nccl.node")


def hgx(host="n1", gpus=2):
    return servers.with_nccl(servers.hgx_h100(host, gpus))


def reducing(machine):
    return {gpu for gpu, step in machine.steps() if step == "all-reduce"}


def masked():
    machine = hgx(gpus=4)
    machine.environment["CUDA_VISIBLE_DEVICES"] = "3,1"
    return machine


@pytest.mark.parametrize("build, gpus", [
    (lambda: hgx(gpus=3), {0, 1, 2}), (masked, {1, 3}),
    (lambda: servers.in_job(hgx(gpus=8), 2, 5), {2, 5}),
    (lambda: servers.in_exclusive_mode(hgx()), {0, 1}),
    (lambda: servers.with_nccl(servers.geforce_desktop()), {0, 1})],
    ids=["three", "masked", "job", "exclusive", "geforce"])
def test_the_gpus_that_were_measured_add_up_their_data(build, gpus):
    machine = build()
    report, record = machine.measure(*TESTS)
    assert report["verdict"] == "ok" and reducing(machine) == gpus
    collective, = record["collectives"]
    assert (collective["ranks"], collective["mismatches"]) == (len(gpus), 0)
    first, second = (machine.gpus[number] for number in sorted(gpus)[:2])
    pair = machine.peer_gb_per_s(first, second) or 0.3 * first.rates()["host.h2d"]
    assert record["results"]["nccl.node"]["median"] == pytest.approx(0.97 * pair, rel=0.01)


def test_no_rank_lands_on_a_gpu_in_mig_mode():
    machine = servers.with_mig(hgx(gpus=4), 0, 1)
    assert findings(machine.check(*TESTS)) == {("n1", (0, 1), "not_measured")}
    assert not reducing(machine) & {0, 1}


def test_a_node_with_a_busy_gpu_is_left_alone():
    machine = hgx(gpus=3)
    machine.gpus[0].others = [process()]
    assert findings(machine.check(*TESTS)) == {("n1", (0,), "gpu_busy")}
    assert reducing(machine) == set()


@pytest.mark.parametrize("step, fault, code", [
    ("all-reduce", error(719), "collective_failed"), ("all-reduce", HANG, "collective_failed"),
    ("all-reduce", {"signal": 10}, "collective_failed"), ("all-reduce", FLIP, "data_corruption"),
    ("nccl start", error(1), "collective_failed")],
    ids=["error", "hang", "crash", "wrong_sum", "no_start"])
def test_a_broken_all_reduce_is_the_nodes_finding(step, fault, code):
    machine = hgx()
    machine.gpus[1].cuda[step] = fault
    report, record = machine.measure(*TESTS, "--patience", 3 if fault is HANG else 30)
    assert findings(report) == {("n1", (), code)} and report["verdict"] == "critical"
    assert all("memory.read" in gpu["results"] for gpu in record["gpus"])


def test_too_little_shared_memory_is_a_limit():
    machine = hgx()
    machine.gpus[1].cuda["nccl start"] = error(2)
    report, record = machine.measure(*TESTS)
    assert report["verdict"] == "ok" and "/dev/shm" in record["facts"]["network_limits"][0]


@pytest.mark.parametrize("fault, says", [({"signal": 15}, "signal 15"), (HANG, "--mem=0")],
                         ids=["told_to_stop", "out_of_memory"])
def test_a_rank_that_is_ended_from_outside_is_a_limit(fault, says):
    machine = hgx()
    machine.gpus[1].cuda["all-reduce"] = fault
    machine.files["proc/vmstat"] = "oom_kill 3"
    check = machine.start("check", *TESTS, "--store=store", "--format=json")
    if fault is HANG:
        wait_for(lambda: (machine.root / "state").exists() and 1 in reducing(machine))
        machine.put("proc/vmstat", "oom_kill 4")
        parent, = filter(nodes.children_of, nodes.children_of(check.pid))
        os.kill(nodes.children_of(parent)[-1], signal.SIGKILL)
    assert nodes.finish(check)["verdict"] == "ok"
    assert says in nodes.record_in("store")["facts"]["network_limits"][0]


def test_a_slow_all_reduce_is_explained_by_nvlinks_or_else_stands_alone():
    for host in ("n2", "n3", "n4"):
        assert findings(hgx(host).check(*TESTS, "--store", "store")) == set()
    machine = hgx()
    machine.gpus[1].cuda["all-reduce"] = speed(0.75)
    assert findings(machine.check(*TESTS, "--store", "store")) == {("n1", (), "collective_slow")}
    machine = hgx("n5")
    machine.gpus[1].nvlinks[:4] = ["down"] * 4
    assert findings(machine.check(*TESTS, "--store", "store")) == {("n5", (1,), "nvlink_down")}
