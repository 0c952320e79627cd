"""Machines that are broken at the driver's level, from its answers to the one right finding."""

import errno
import json
import re

import pytest

import adapters
import port_breakages  # noqa: F401 It adds to BREAKAGES.
import servers
from breakages import BREAKAGES, HOST, MAPS, PAIRS
from described import FLIP, HANG, WORKER, after, error, install, process, series, speed
from nodes import IMPATIENT, finish, links_not_ok, statuses
from programs import SOURCE, findings, fleetbw_json, require

require(WORKER.exists(), "a build with CUDA, and make check")

NOT_THE_DRIVERS_DOING = {
    "node_silent": "the whole node must stop answering, as in test_survive_nodes.py",
    "record_unreadable": "it is a damaged file in the store",
    "stale": "it is the age of a record",
    **dict.fromkeys(("port_unreachable", "port_slow", "rdma_unused", "gpudirect_off", "switch_slow",
                     "path_slow"),
                    "it takes traffic between nodes, as in test_simulated_network.py"),
    **dict.fromkeys(("collective_failed", "collective_slow"),
                    "it takes a build with NCCL, and is in test_machines_nccl.py"),
}


def start(name, store):
    case = BREAKAGES[name]
    args = (*case.args, "--store", store) if case.like_nodes or case.past_runs else case.args
    for host in [f"like{n}" for n in range(case.like_nodes)] + ["n1"] * case.past_runs:
        assert findings(case.on(host).check(*args)) == set()
    if case.policy:
        store.with_name("policy.json").write_text(json.dumps(case.policy))
        args = (*args, "--policy", store.with_name("policy.json"))
    machine = case.on("n1")
    machine.root = store.with_name(name)
    case.apply(machine, machine.gpus[:2][-1])
    return machine.start("check", *args, "--format", "json", env=IMPATIENT if case.hangs else None)


@pytest.fixture(scope="module")
def hanging(tmp_path_factory):
    """The hangs wait for their deadlines side by side."""
    started = {name: start(name, tmp_path_factory.mktemp("hang") / "store")
               for name, case in BREAKAGES.items() if case.hangs}
    yield started
    for check in started.values():
        check.terminate()
        check.wait()


@pytest.mark.parametrize("name", BREAKAGES)
def test_a_breakage_draws_its_one_finding(name, request, tmp_path):
    case = BREAKAGES[name]
    report = finish(request.getfixturevalue("hanging")[name] if case.hangs
                    else start(name, tmp_path / "store"))
    found = [f for f in report["findings"] if f["severity"] != "note" or f["code"] == case.code]
    text = " ".join(f"{f['summary']}. {f['action']}" for f in found)
    assert [(f["code"], f["severity"], tuple(f["gpus"]), tuple(f.get("ports", ())))
            for f in found] == [(case.code, case.severity, case.gpus, case.ports)], text
    assert report["verdict"] == case.severity.replace("note", "ok")
    assert re.search(case.says, text) and not re.search(case.never_says or "$^", text), text


def test_every_code_has_a_broken_machine_or_a_reason():
    table = (SOURCE / "common/codes.def").read_text()
    codes = set(re.findall(r'^CODE\(\w+, "(\w+)"', table, re.M))
    assert codes - {case.code for case in BREAKAGES.values()} == set(NOT_THE_DRIVERS_DOING)


@pytest.mark.parametrize("step", ["context", "read", "triad", "pattern.gather", "fma", "sm_turns",
                                  "upload", "peer"])
def test_a_process_that_joins_the_run_blames_no_card(step):
    machine = servers.hgx_h100(gpus=2)
    machine.gpus[1].others = after(step, [process()], [])
    assert findings(machine.check("--suite", "standard")) == {("n1", (1,), "gpu_busy")}
    assert machine.steps()[1, step]


@pytest.mark.parametrize("comes, goes", [("write", "triad"), ("sm_turns", "upload")])
@pytest.mark.parametrize("is_contained", [False, True])
def test_a_process_that_comes_and_goes_blames_no_card(comes, goes, is_contained):
    machine = servers.hgx_h100(gpus=1)
    if is_contained:
        servers.in_container(machine, 0)
    machine.gpus[0].others = after(goes, [], after(comes, [process()], []))
    report = machine.check("--suite", "standard", "--no-retest")
    assert findings(report) == {("n1", (0,), "gpu_busy")}


@pytest.mark.parametrize("part", ["sm 77", "gib 41"])
def test_a_part_that_is_slow_in_all_its_first_samples_is_sampled_again(part):
    machine = servers.hgx_h100(gpus=1)
    machine.gpus[0].cuda[part] = series(*[speed(0.05)] * 5, None)
    assert machine.check(*MAPS, "--no-retest")["findings"] == []
    assert machine.steps()[0, f"asked {part}"] > 5


def test_time_slices_of_a_process_that_nvml_cannot_list_condemn_no_sm():
    machine = servers.hgx_h100(gpus=1)
    machine.gpus[0].others = after("sm_turns", [process(memory_mib=500, kind="unlisted")], [])
    assert machine.check("--tests", "memory.*,map.sm", "--no-retest")["findings"] == []


@pytest.mark.parametrize("fault", [error(errno.ENOMEM), {"signal": 10}, HANG],
                         ids=["no_memory", "crash", "hang"])
def test_host_memory_that_cannot_be_read_is_no_gpus_fault(fault):
    machine = servers.hgx_h100(gpus=2)
    machine.cuda["numa.read 1"] = fault
    report, record = machine.measure(*HOST, env=IMPATIENT)
    assert statuses(record) == ["ok", "ok"] and "numa.read" in record["reason"]
    assert not any(finding["gpus"] for finding in report["findings"])
    assert report["verdict"] != "critical"


def test_a_large_last_cache_does_not_hide_host_memory():
    machine = servers.l40s(gpus=1)
    machine.memory["l3_mib"] = 1152
    assert machine.measure(*HOST)[1]["results"]["numa.read"]["median"] == machine.memory["gb_per_s"]


def test_staged_pairs_use_memory_beside_their_gpus():
    machine = servers.a100_pcie()
    machine.has_peer_access, machine.memory["far_share"] = False, 0.5
    for gpu in machine.gpus:
        gpu.nvlinks = ["down"] * 12
    rates = {(link["from"], link["to"]): link["results"]["peer.write"]["median"]
             for link in machine.measure(*PAIRS)[1]["links"]}
    assert rates[2, 3] == pytest.approx(rates[0, 1], rel=0.02) and rates[2, 3] > 1.5 * rates[1, 2]


@pytest.mark.parametrize("fault, status", [(error(2), "skipped"), (error(999), "failed")])
def test_a_gpu_that_does_not_open_for_the_pairs_costs_only_its_own(fault, status):
    machine = servers.hgx_h100()
    machine.gpus[2].cuda["context"] = after("context", fault, count=2)
    record = machine.measure(*PAIRS, "--no-retest")[1]
    assert statuses(record) == ["ok"] * 2 + [status] + ["ok"] * 5
    assert len(record["links"]) == 42 and not links_not_ok(record)


def test_a_pair_that_only_fell_with_another_is_not_blamed():
    """An error in one copy spoils the whole peer worker, and so the other pair of its round."""
    machine = servers.hgx_h100(gpus=4)
    machine.gpus[0].cuda["to 1"] = error(220)
    record = machine.measure("--tests", "peer.write")[1]
    assert links_not_ok(record) == {(0, 1): "failed"} and len(record["links"]) == 12


def test_a_gpu_that_fails_every_pair_is_given_up_on():
    machine = servers.hgx_h100(gpus=4)
    machine.gpus[0].cuda["peer"] = error(220)
    bad = links_not_ok(machine.measure("--tests", "peer.write")[1])
    assert sorted(bad.values()) == ["failed"] * 3 + ["skipped"] * 3
    assert all(0 in pair for pair in bad)


def stored_after(machine, *args):
    machine.check(*args, "--store", "store")
    return {code for _, _, code in findings(fleetbw_json("report", "store", status=None))}


# What the store says once the machine is repaired: after a passive check, and after a like load.
@pytest.mark.parametrize("name, after_passive, after_load", [
    ("a_card_trains_at_half_its_width", {"pcie_width"}, set()),
    ("a_card_falls_off_the_bus_under_load", {"gpu_failed"}, set()),
    ("a_heat_sink_has_come_loose", {"thermal_throttle"}, set()),
    ("an_nvlink_replays_during_the_pairs", {"nvlink_errors"}, set()),
    ("peer_access_fails_once", {"peer_failed"}, set()),
    ("a_job_is_running", {"not_measured"}, set()),
    ("two_nvlinks_are_down", set(), set()),
    ("a_card_sits_on_a_riser_of_one_lane", set(), set()),
    ("a_write_flips_a_bit", {"data_corruption"}, {"data_corruption"})])
def test_a_finding_stands_until_its_own_evidence_ends_it(name, after_passive, after_load):
    case = BREAKAGES[name]
    broken = case.on("n1")
    case.apply(broken, broken.gpus[1])
    assert stored_after(broken, *case.args) == {case.code}
    assert stored_after(case.on("n1"), "--passive") == after_passive
    assert stored_after(case.on("n1"), *case.args) == after_load


def test_a_failure_of_no_single_pair_stands_until_all_pairs_pass():
    def machine(breakage=None):
        made = BREAKAGES["peer_access_fails_once"].on("n1")
        if breakage:
            BREAKAGES[breakage].apply(made, made.gpus[1])
        return made
    assert stored_after(machine(), *PAIRS) == set()
    assert stored_after(machine("peer_access_fails_once"), "--tests=peer.*") == {"peer_failed"}
    assert stored_after(machine("a_job_is_running"), *PAIRS) == {"peer_failed"}
    assert stored_after(machine(), *PAIRS, "--gpus=/dev/nvidia2,/dev/nvidia3") == {"peer_failed"}
    assert stored_after(machine(), "--tests=peer.*") == set()


def test_a_healthy_machine_of_the_same_name_clears_nothing():
    for number, host in enumerate(("n1", "twin")):
        machine = servers.hgx_h100(host, gpus=2)
        machine.host = "n1"
        adapters.add_management_network(machine).update(address=f"3c:ec:ef:00:00:0{number}",
                                                        addr_assign_type=0)
        if host == "n1":
            machine.gpus[1].cuda["write"] = FLIP
        machine.check("--store", "store")
    report = fleetbw_json("report", "store", status=None)
    assert {code for _, _, code in findings(report)} == {"data_corruption", "record_unreadable"}
    assert "machines" in " ".join(finding["summary"] for finding in report["findings"])


def test_a_slurm_job_over_mpi_names_each_nodes_fault(cluster):
    """Slurm knows of 4, 4, 2 and 4 GPUs. Only that tells that the last node has lost one."""
    machines = [servers.l40s("n1", 4), servers.l40s("n2", 4), servers.hgx_h100("n3", 2),
                servers.a100_pcie("n4", 3)]
    machines[1].gpus[2].now = (4, 8)
    done = cluster.run("salloc", "--quiet", "--nodes=4", "--exclusive", "--gres=gpu:1",
                       install(*machines), "run", *PAIRS, "--format", "json", status=2)
    assert findings(json.loads(done.stdout)) == {("n2", (2,), "pcie_width"),
                                                 ("n4", (), "gpu_missing")}
