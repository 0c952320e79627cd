"""fleetbw drain and resume, on a private Slurm cluster."""

import json
import time
from pathlib import Path

import pytest
import records
import stores
from cluster import DOMAIN, Cluster
from programs import FLEETBW, fleetbw, fleetbw_json, next_second, refusal, wait_for
from stores import DAY

NODES = ("n1", "n2", "n3", "n4")


def node(host, source="measured", **options):
    return records.node(host, gpus=2, source=source, **options)


def failed(record, reason="it fell off the bus"):
    record["gpus"][1].update(status="failed", reason=reason, results={})
    return record


def corrupt(record):
    record["gpus"][1]["results"]["memory.read"]["mismatches"] = 3
    return record


def store(*fleet, age_s=0):
    records.write_run("fleetbw-store", list(fleet), at=time.time() - age_s)


def store_later(*fleet):
    next_second()
    store(*fleet)


def store_fleet(critical, age_s=60, hosts=NODES, source="measured", **how):
    store(*(failed(node(host, source), **how) if host in critical else node(host, source)
            for host in hosts), age_s=age_s)


def drain(cluster, *options, status=0):
    return cluster.run(FLEETBW, "drain", *options, status=status)


def resume(cluster, *options, status=0):
    return cluster.run(FLEETBW, "resume", *options, status=status, env={"TZ": "XXX-9"})


def named(done):
    return [line.split()[2].removeprefix("nodename=") for line in done.stdout.splitlines()]


def test_drain_commands_are_safe_for_a_shell(cluster):
    hostile = "it's $(touch owned) `touch owned`; \"\ntouch owned"
    store_fleet({"n2", "n3", "n9"}, hosts=(*NODES, "n9"), reason=hostile)
    cluster.drain("n3", "a fan, ticket 12")
    done = drain(cluster)
    assert "n3 is already out for: a fan" in done.stderr and "n9 is critical, but" in done.stderr
    assert done.stdout.count("\n") == 1
    cluster.run("sh", "-e", input=done.stdout)
    assert cluster.reasons().keys() == {"n2", "n3"}
    assert cluster.reasons()["n3"] == "a fan, ticket 12"
    assert cluster.reasons()["n2"].startswith("fleetbw: gpu_failed on GPU 1: ")
    assert "$(touch owned)" in cluster.reasons()["n2"] and not Path("owned").exists()


def test_the_cap_is_a_share_of_the_live_nodes(cluster):
    store_fleet((), age_s=90 * DAY, hosts=[f"gone{n}" for n in range(60)])
    store_fleet({"n1", "n2"})
    done = drain(cluster, status=65)
    assert done.stdout == "" and "2 of 4 nodes" in done.stderr
    assert fleetbw_json("report", status=2)["drain"]["limit"] == 1
    assert named(drain(cluster, "--max-percent=26")) == ["n1", "n2"]
    cluster.drain("n4", "scrapped")
    assert "2 of 3 nodes" in drain(cluster, "--max-percent=26", status=65).stderr


def test_the_cap_counts_nodes_that_we_drained_on_other_evidence(cluster):
    store_fleet({"n1"})
    cluster.drain("n4", "fleetbw: CRITICAL: ecc_errors on n4 GPU 0: by the health check")
    assert "2 of 4 nodes" in drain(cluster, status=65).stderr
    cluster.drain("n1", "fleetbw: CRITICAL: gpu_failed on n1 GPU 1: by the epilog")
    assert named(drain(cluster)) == ["n1"]


def test_a_node_is_found_under_any_of_its_names():
    others = ("n2.a.test", "n2.b.test", "gpu3 NodeHostname=rack1-u3")
    settings = "".join(f"NodeName={name} NodeAddr=10.77.0.{n}\n"
                       for n, name in enumerate(others, 9))
    with Cluster({"n1": 1}, settings, wait=False) as cluster:
        wait_for(lambda: cluster.node_states().get("n1") == "idle", 20)
        everyone = "--max-percent=100"
        hosts = [f"N1.{DOMAIN}", "n1", "rack1-u3"]
        store_fleet(set(hosts) - {"n1"}, hosts=hosts)
        assert named(drain(cluster, everyone)) == ["gpu3", "n1"]
        store_fleet({"n2"}, hosts=["n2", "n1.elsewhere.test"])
        done = drain(cluster, everyone, status=65)
        assert named(done) == ["gpu3"] and f"not draining N1.{DOMAIN},n2" in done.stderr


def test_a_reason_for_wrong_data_is_not_replaced(cluster):
    store_fleet({"n1"})
    cluster.drain("n1", "fleetbw: CRITICAL: data_corruption on n1 GPU 0: found without a store")
    done = drain(cluster)
    assert done.stdout == "" and "n1 is already out for" in done.stderr


def test_drain_refuses_stale_evidence(cluster):
    store_fleet({"n1"}, age_s=2 * DAY)
    done = drain(cluster, status=65)
    assert done.stdout == "" and "stale" in done.stderr
    assert named(drain(cluster, "--max-age", "3d")) == ["n1"]


@pytest.mark.parametrize("command", ["drain", "resume"])
def test_a_store_is_a_bare_path_and_must_be_real(command):
    store_fleet({"n1"}, source="simulated")
    Path("fleetbw-store").rename("my store")
    assert "only simulated" in refusal(command, "my store", status=65)


def test_drain_respects_a_waiver(cluster):
    store_fleet({"n1"})
    waiver = {"hosts": "n1", "reason": "known", "expires": "2099-01-01"}
    Path("policy.json").write_text(json.dumps({"waivers": [waiver]}))
    assert drain(cluster, "--policy", "policy.json").stdout == ""


def test_a_node_returns_once_its_finding_is_measured_away(cluster):
    store_fleet({"n2", "n3"})
    cluster.drain("n3", "a fan, ticket 12")
    assert resume(cluster).stderr == "No node is drained by fleetbw.\n"
    cluster.run("sh", "-e", input=drain(cluster).stdout)
    store(node("n2", suite="passive"))
    done = resume(cluster)
    assert done.stdout == "" and "n2 stays out: gpu_failed still stands" in done.stderr
    assert "After a repair, measure" in done.stderr

    store_later(node("n2"), node("n3"))
    cluster.run("sh", "-e", input=resume(cluster).stdout)
    assert cluster.reasons() == {"n3": "a fan, ticket 12"}


def test_a_waiver_returns_a_node(cluster):
    store_fleet({"n2"})
    cluster.run("sh", "-e", input=drain(cluster).stdout)
    fleetbw("waive", "--policy=policy.json", "--hosts=n2", "--code=gpu_failed", "--expires=1d",
            "--reason=jobs avoid that GPU")
    assert named(resume(cluster, "--policy=policy.json")) == ["n2"]


@pytest.mark.parametrize("gpus, returns", [("GPU 1", True), ("GPUs 0-2,5", True),
                                           ("GPU 0", False), ("GPUs 0,2-11", False)])
def test_a_waiver_returns_a_node_only_for_the_gpu_that_drained_it(cluster, gpus, returns):
    store_fleet({"n2"})
    cluster.drain("n2", f"fleetbw: CRITICAL: gpu_failed on n2 {gpus}: GPU 1 is not meant here")
    fleetbw("waive", "--policy=policy.json", "--gpu=n2:1", "--expires=1d", "--reason=unused")
    assert named(resume(cluster, "--policy=policy.json", status=None)) == ["n2"] * returns


@pytest.mark.parametrize("drained_for, returns", [(1, True), (0, False)])
def test_resolving_returns_a_node_only_for_the_gpu_that_drained_it(cluster, drained_for, returns):
    store(corrupt(node("n2")), age_s=60)
    cluster.drain("n2", f"fleetbw: CRITICAL: data_corruption on n2 GPU {drained_for}: by a hook")
    store_later(node("n2"))
    fleetbw("resolve", "--gpu=n2:1", "--code=data_corruption", "--reason=a bad riser")
    assert named(resume(cluster, status=None)) == ["n2"] * returns


def test_the_check_that_drained_a_node_does_not_vouch_for_it(cluster):
    cluster.drain("n2", "fleetbw: CRITICAL: data_corruption on n2 GPU 1: by the epilog")
    drained_at = cluster.run("sinfo", "--noheader", "--nodes=n2", "--format=%H",
                             env={"SLURM_TIME_FORMAT": "%s"}).stdout.split()[0]
    records.write_run("fleetbw-store", [corrupt(node("n2"))], at=int(drained_at))
    fleetbw("resolve", "--hosts=n2", "--code=data_corruption", "--reason=a bad riser")
    assert "have not been measured since" in resume(cluster, status=65).stderr


@pytest.mark.parametrize("code, later, lack", [
    ("ecc_errors", None, "its GPUs have not been measured since it was drained"),
    ("ecc_errors", lambda: node("n2", suite="passive"), "have not been measured since"),
    ("ecc_errors", lambda: stores.busy(node("n2")), ""),
    ("ecc_errors", lambda: stores.masked(node("n2"), 0), "have not been measured since"),
    ("ecc_errors", lambda: node("n2", "simulated"), "have not been measured since"),
    ("ecc_errors", lambda: records.absent("n2", "unreached", "measured"), ""),
    ("data_corruption", lambda: node("n2"), "nor `fleetbw resolve`"),
    ("data_corruption", lambda: stores.with_card(node("n2"), 0, "spare"), "neither a new card"),
])
def test_a_finding_that_the_store_never_saw_is_not_taken_for_ended(cluster, code, later, lack):
    store_fleet(())
    cluster.drain("n2", f"fleetbw: CRITICAL: {code} on n2 GPU 1: found while the store was full")
    if later:
        store_later(later())
    done = resume(cluster, status=65)
    assert done.stdout == "" and lack in done.stderr and "not resuming n2" in done.stderr


def test_resume_wants_a_fresh_record_and_gives_what_it_can(cluster):
    for host in ("n1", "n2"):
        cluster.drain(host, "fleetbw: node_silent: it did not answer")
    store_later(node(f"n2.{DOMAIN}"))
    done = resume(cluster, status=65)
    assert named(done) == ["n2"] and "n1 stays out: the store has no record of it" in done.stderr
    time.sleep(1)
    assert "n2 stays out: its measurement is stale" in \
        resume(cluster, "--max-age=0s", status=65).stderr


def test_a_milder_form_of_the_same_finding_keeps_a_node_out(cluster):
    cluster.drain("n1", "fleetbw: memory_slow on GPU 0: 40% slower")
    cluster.drain("n2", "fleetbw: gpu_failed on GPU 0: it hung")
    store_later(*(stores.slowed(node(host), 0, "memory.*", 0.92 if host < "n3" else 1)
                  for host in NODES))
    assert fleetbw_json("report", status=1)["summary"]["warning"] == 2
    done = resume(cluster)
    assert named(done) == ["n2"] and "n1 stays out: memory_slow still stands" in done.stderr


def measure_network(*faults):
    """Stores a simulated run of n1 to n4 as if it had been measured."""
    fleetbw("run", "--simulate=4x2", "--tests=net.*,nccl.*", "--store=draft", "--fail-on=never",
            *(f"--fault={fault}" for fault in faults))
    texts = (path.read_text().replace('"sim', '"n').replace('"nulated"', '"measured"')
             for path in Path("draft/latest/nodes").iterdir())
    store(*map(json.loads, texts))


def test_a_port_drains_its_node_until_its_traffic_is_measured_again(cluster):
    measure_network("sim2:1=port_very_slow")
    cluster.run("sh", "-e", input=drain(cluster).stdout)
    assert cluster.reasons()["n2"].startswith("fleetbw: port_slow on port mlx5_1")
    assert "n2 stays out: port_slow still stands" in resume(cluster).stderr
    next_second()
    measure_network()
    assert named(resume(cluster)) == ["n2"]


def test_a_finding_that_blames_no_node_drains_none(cluster):
    measure_network("sim2:1=path_slow")
    Path("policy.json").write_text(json.dumps({"severities": {"path_slow": "critical"}}))
    report = fleetbw_json("report", "--policy=policy.json", status=2)
    assert report["drain"]["count"] == 0
    done = drain(cluster, "--policy=policy.json")
    assert (done.stdout, done.stderr) == ("", "")


@pytest.mark.parametrize("remedy", ["resolve", "new card"])
def test_wrong_data_keeps_a_node_out_until_someone_has_dealt_with_it(cluster, remedy):
    store(node("n1"), corrupt(node("n2")), age_s=60)
    cluster.run("sh", "-e", input=drain(cluster).stdout)
    store_later(node("n2"))
    assert "n2 stays out: data_corruption still stands" in resume(cluster).stderr
    if remedy == "resolve":
        fleetbw("resolve", "--hosts=n2", "--code=data_corruption", "--reason=a bad riser")
    else:
        store(stores.with_card(node("n2"), 1, "spare"))
        store(stores.with_card(node("n2", suite="passive"), 1, "spare"))
    assert named(resume(cluster)) == ["n2"]
