"""The index is only a cache, and prune keeps what the fleet view rests on."""

import os
import shutil
import subprocess
import time

import pytest

import records
from programs import FLEETBW, findings, fleetbw, refusal
from stores import DAY, HOUR, Store, narrow_link, node, slowed, with_card, with_facts, without

NARROW = {("n1", (0,), "pcie_width")}


@pytest.fixture
def store():
    return Store()


def quick(host="n1", **options):
    return node(host, "quick", gpus=2, **options)


def prune(store, *args):
    return fleetbw("prune", "--store", store.path, *args).stdout


def test_the_fleet_is_read_without_the_runs_that_it_does_not_rest_on(store):
    runs = [store.add(quick(seed=seed)) for seed in range(10)]
    report = store.report()
    for run in runs[:-4]:
        for path in store.record(run, "n1"), store.path / "runs" / run / "run.json":
            path.write_text("{")
    before = (store.path / "hosts.index").stat().st_ino
    assert store.report() == report
    assert (store.path / "hosts.index").stat().st_ino == before


def test_the_index_stops_growing(store):
    sizes = []
    for _ in range(2):
        for _ in range(20):
            store.add(quick())
        store.report()
        sizes.append(len((store.path / "hosts.index").read_text().splitlines()[3]))
    assert sizes[0] == sizes[1]


@pytest.mark.parametrize("damage", [
    lambda text: "", lambda text: text[:len(text) // 2], lambda text: text.replace("n1", "n7"),
    lambda text: text.replace("index/1", "index/9"), lambda text: "\0" * 99])
def test_a_damaged_index_is_rebuilt(store, damage):
    store.add(narrow_link(quick()))
    store.add(node(suite="passive", gpus=2))
    report, index = store.report(), store.path / "hosts.index"
    sound = index.read_text()
    index.write_text(damage(sound))
    assert store.report() == report
    assert index.read_text() == sound


def test_an_index_that_cannot_be_written_is_done_without(store):
    store.add(narrow_link(quick()))
    (store.path / "hosts.index" / "in the way").mkdir(parents=True)
    assert store.found() == NARROW
    assert sorted(os.listdir(store.path)) == ["hosts.index", "latest", "runs"]


def test_a_writer_that_lost_a_race_loses_nothing(store):
    store.add(quick("n1"), quick("n2"))
    first = store.add(narrow_link(quick("n1")))
    (store.path / "runs" / first).rename("aside")
    store.add(narrow_link(quick("n2")))
    store.report()
    os.rename("aside", store.path / "runs" / first)
    assert store.found() == NARROW | {("n2", (0,), "pcie_width")}


def test_readers_race_to_write_it(store):
    for seed in range(5):
        store.add(narrow_link(quick(seed=seed)), quick("n2"))
    racers = [subprocess.Popen([FLEETBW, "report", store.path, "--format", "csv"],
                               stdout=subprocess.PIPE) for _ in range(4)]
    assert len({racer.communicate(timeout=60)[0] for racer in racers}) == 1
    assert store.report() == store.rebuilt()


@pytest.mark.parametrize("later_runs", [0, 6])
@pytest.mark.parametrize("remove", [lambda store, run: shutil.rmtree(store.path / "runs" / run),
                                    lambda store, run: store.record(run, "n1").unlink()])
def test_deleting_by_hand_uncovers_the_run_before(store, remove, later_runs):
    store.add(narrow_link(quick()))
    run = store.add(quick())
    for _ in range(later_runs):
        store.add(quick("n2"))
    assert store.found() == set()
    remove(store, run)
    assert store.found() == NARROW


def test_a_damaged_record_hides_no_finding_and_a_later_run_makes_up_for_it(store):
    store.add(narrow_link(quick()))
    run = store.add(quick())
    assert store.found() == set()
    store.record(run, "n1").write_text('{"schema": ')
    assert store.found() == NARROW | {("n1", (), "record_unreadable")}
    assert store.found("--run", run) == {("n1", (), "record_unreadable")}
    store.add(quick())
    assert store.found() == set()


def test_a_run_without_its_description_still_counts(store):
    run = store.add(narrow_link(quick()))
    (store.path / "runs" / run / "run.json").write_text("")
    (store.path / "runs" / "notes.txt").write_text("not a run")
    assert store.found() == store.found("--run", run) == NARROW
    assert "run.json" in store.report("--run", run)["run"]["reason"]


def test_a_copied_store_keeps_its_index(store):
    store.add(narrow_link(quick()))
    report = store.report()
    copy = Store(shutil.copytree(store.path, "copy", symlinks=True, copy_function=shutil.copy))
    before = (copy.path / "hosts.index").stat().st_ino
    assert copy.report() == report
    assert (copy.path / "hosts.index").stat().st_ino == before


def test_prune_keeps_what_the_fleet_view_rests_on(store):
    spare = store.add(node("n2"))
    healthy = store.add(node("n1"))
    first_seen = store.add(slowed(node("n1"), 0, "pattern.*", 0.8))
    between = store.add(slowed(node("n1"), 0, "pattern.*", 0.8))
    evidence = store.add(slowed(node("n1"), 0, "pattern.*", 0.8), node("n2"))
    expecting = store.add(node("n1", "quick"), hosts=["n1", "n3"])
    outdone = store.add(node("n1", "quick"))
    newest = store.add(node("n1", "quick"))
    report = store.report()

    assert prune(store, "--older-than", "400d") == "0 of 8 runs dropped\n"
    plan = prune(store, "--older-than", "30d", "--dry-run")
    assert plan.startswith("".join(f"would drop {run}\n" for run in (spare, between, outdone)))
    assert len(store.runs()) == 8
    assert prune(store, "--older-than", "30d").endswith("3 of 8 runs dropped\n")
    assert store.runs() == [healthy, first_seen, evidence, expecting, newest]
    for pruned in store.report(), store.rebuilt():
        assert {**pruned, "limits": None} == {**report, "limits": None}


def test_prune_keeps_a_regressions_baseline_and_a_missing_cards_last_run(store):
    def pair(seed):
        return [node("n1", "quick", gpus=1, seed=seed),
                with_facts(node("n2", "quick", gpus=1, seed=seed), None, gpus_expected=None)]

    for seed in range(7):
        lone, other = pair(seed)
        store.add(slowed(lone, 0, "memory.*", 0.95) if seed > 2 else lone,
                  without(other, 0) if seed > 4 else other)
    report = store.report()
    assert findings(report) == {("n1", (0,), "regression"), ("n2", (), "gpu_missing")}
    prune(store, "--older-than", "1d")
    assert findings(store.rebuilt()) == findings(report)
    assert store.report("--gpu", records.card("n2:0")[1])["card"]["figures"]


def test_prune_lets_a_replaced_cards_runs_go_in_the_end(store):
    store.add(quick())
    newest = [store.add(with_card(quick(), 0, "spare")) for _ in range(3)][-1]
    store.report()
    prune(store, "--older-than", "1d")
    assert store.runs() == [newest]


def test_prune_spares_a_run_that_is_measuring(store):
    store.add(quick())
    live = store.add(state="measuring", finished_at=None, hosts=["n1"], sweep=True,
                     alive_until=records.timestamp(time.time() + HOUR))
    newest = store.add(quick())
    assert "still measuring" in refusal("prune", "--store", store.path, "--retire", "n1", status=65)
    prune(store, "--older-than", "1d")
    assert store.runs() == [live, newest]


def test_prune_spares_a_run_that_is_writing_its_report(store):
    ended = int(time.time()) - 60
    writing, newest = store.add(quick(), at=ended - 60), store.add(quick(), at=ended)
    prune(store, "--older-than", "1s")
    assert store.runs() == [writing, newest]
    (store.path / "runs" / writing / "report.html").touch()
    (store.path / "latest").unlink(missing_ok=True)
    (store.path / "latest").symlink_to(f"runs/{newest}")
    prune(store, "--older-than", "1s")
    assert store.runs() == [newest]


def test_a_retired_host_does_not_come_back(store):
    store.add(quick("n1"), narrow_link(quick("n2")), hosts=["n1", "n2", "n3"])
    store.add(quick("n1"), narrow_link(quick("n2")), sweep=True, partition_hosts=["n1", "n2", "n3"])
    before = store.report()
    assert prune(store, "--retire", "n[2-3]", "--dry-run") == "would retire n[2-3]: 2 records\n"
    assert "no host n4" in refusal("prune", "--store", store.path, "--retire", "n2,n4", status=65)
    assert store.report() == before
    assert prune(store, "--retire", "n[2-3]") == "retired n[2-3]: 2 records\n"
    for report in store.report(status=0), store.rebuilt(), store.report("latest", status=0):
        assert [judged["host"] for judged in report["nodes"]] == ["n1"]


def test_prune_follows_no_link(store, tmp_path):
    linked, holding, inner = (store.add(quick("n1"), quick("n2")) for _ in range(3))
    store.add(quick("n1"), quick("n2"), at=int(time.time()) - DAY)
    runs, outside = store.path / "runs", tmp_path / "outside"
    outside.mkdir()
    for path in runs / linked, runs / inner / "nodes":
        path.rename(outside / path.name)
        path.symlink_to(outside / path.name)
    (runs / holding / "link").symlink_to(outside)
    before = {path: path.read_text() for path in outside.rglob("*.json")}
    prune(store, "--older-than", "30d", "--retire", "n2")
    assert len(store.runs()) == 1
    assert {path: path.read_text() for path in outside.rglob("*.json")} == before


def test_prune_refuses_what_it_cannot_be_sure_of(store):
    assert "--older-than" in refusal("prune", status=64)
    assert "--older-than" in refusal("prune", "--older-than", "30", status=64)
    assert "not a store" in refusal("prune", "--older-than", "30d", "--store", ".", status=65)


def test_prune_leaves_what_is_not_a_run(store):
    store.add(quick())
    (store.path / "runs" / "0-notes").mkdir()
    os.utime(store.path / "runs" / "0-notes", (0, 1))
    (store.path / "runs" / ".interrupted.pruned" / "nodes").mkdir(parents=True)
    assert prune(store, "--older-than", "1d").endswith("0 of 1 run dropped\n")
    assert store.runs()[0] == "0-notes"
