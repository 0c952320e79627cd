"""Tensor cores, the memory test and the sustained load, from the driver to the verdict."""

from pathlib import Path

import pytest

import servers
from described import FLIP, LOST, WORKER, after, error, series, speed, under_load, under_products
from programs import findings, fleetbw, fleetbw_json, require

require(WORKER.exists(), "a build with CUDA, and make check")

TYPES = {"compute.bf16", "compute.fp16", "compute.tf32", "compute.fp8", "compute.fp64"}
TENSOR = ("--tests", "memory.read,compute.*,map.tensor", "--no-retest")
MEMTEST = ("--tests", "memory.read,memtest.*", "--no-retest")
LOAD = ("--tests", "memory.read,sustained.*", "--load-time", "20s", "--no-retest")
GIB = 2**30


def results_of(record, gpu=0):
    return record["gpus"][gpu]["results"]


def wrong_tests(record, gpu):
    return {name for name, result in results_of(record, gpu).items() if result.get("mismatches")}


@pytest.mark.parametrize("server, lacks", [
    (servers.hgx_h100, ""), (servers.a100_pcie, "fp8"), (servers.l40s, "fp64"),
    (servers.v100_mesh, "bf16 tf32 fp8 fp64")])
def test_a_card_multiplies_the_types_that_it_has(server, lacks):
    report, record = server().measure(*TENSOR)
    assert findings(report) == set()
    assert TYPES - set(results_of(record)) == {f"compute.{name}" for name in lacks.split()}
    assert len(results_of(record)["map.tensor"]["values"]) == record["gpus"][0]["facts"]["sm_count"]


def no_library(machine):
    machine.cuda["cublas"] = None


def failing(step):
    return lambda machine: machine.gpus[0].cuda.update({step: error(13)})


@pytest.mark.parametrize("spoil, says", [
    (no_library, "LD_LIBRARY_PATH"), (failing("cublas start"), "cublasLtCreate"),
    (failing("cublas choose"), "Heuristic"), (failing("cublas launch"), "cublasLtMatmul failed")])
def test_a_library_that_does_not_work_is_a_stated_limit(spoil, says):
    machine = servers.hgx_h100(gpus=1)
    spoil(machine)
    report, record = machine.measure("--tests", "memory.read,compute.*,map.tensor,sustained.*",
                                     "--load-time", "10s")
    assert report["verdict"] == "ok" and findings(report) == set()
    assert says in record["gpus"][0]["facts"]["tensor_limit"]
    results = set(results_of(record))
    assert not results & {*TYPES, "sustained.bf16", "sustained.power"}
    assert {"map.tensor", "sustained.bandwidth", "sustained.temperature"} <= results
    assert machine.steps()[0, "fma"] > 500, "arithmetic takes the products' place in the load"


@pytest.mark.parametrize("name", sorted(TYPES))
def test_a_product_that_is_always_wrong_in_the_same_way_is_found(name):
    machine = servers.hgx_h100(gpus=2)
    machine.gpus[1].cuda[name] = FLIP
    report, record = machine.measure(*TENSOR)
    assert findings(report) == {("n1", (1,), "data_corruption")}
    assert wrong_tests(record, 1) == {name}


def test_an_sm_that_multiplies_wrongly_is_named():
    machine = servers.hgx_h100(gpus=2)
    machine.gpus[1].cuda["tensor 17"] = series(None, FLIP, None)
    report, record = machine.measure(*TENSOR)
    assert findings(report) == {("n1", (1,), "data_corruption")}
    assert results_of(record, 1)["map.tensor"]["wrong_at"] == [{"sm": 17}]
    assert "SM 17" in report["findings"][0]["summary"]


def test_an_sm_that_multiplies_slowly_is_named_and_one_slow_sample_is_not():
    machine = servers.hgx_h100(gpus=2)
    machine.gpus[0].cuda["tensor 40"] = series(speed(0.1), speed(0.1), None)
    machine.gpus[1].cuda["tensor 93"] = speed(0.75)
    report = machine.check(*TENSOR)
    assert [finding["gpus"] for finding in report["findings"]] == [[1]]
    assert "SM 93" in report["findings"][0]["summary"]


def test_a_card_with_slow_tensor_cores_is_found():
    machine = servers.hgx_h100(gpus=4)
    machine.gpus[2].cuda.update(dict.fromkeys(TYPES, speed(0.87)))
    assert findings(machine.check(*TENSOR)) == {("n1", (2,), "compute_slow")}


@pytest.mark.parametrize("step, cublas, share, codes", [
    ("compute.fp8", 130100, 0.83, ["compute_slow"]), ("compute.fp8", 130100, 0.87, []),
    ("compute.fp8", 120001, 0.83, []), ("fma", 120001, 0.83, ["compute_slow"])])
def test_a_lone_card_is_held_to_the_reference_of_its_library(step, cublas, share, codes):
    machine = servers.hgx_h100(gpus=1)
    machine.cuda["cublas"] = cublas
    machine.gpus[0].cuda[step] = speed(share)
    assert findings(machine.check(*TENSOR)) == {("n1", (0,), code) for code in codes}


@pytest.mark.parametrize("server", [servers.hgx_h100, servers.v100_mesh, servers.geforce_desktop])
def test_the_memory_test_covers_the_card_and_leaves_it_usable(server):
    machine = server()
    report, record = machine.measure("--tests", "memory.read,memtest.*,host.h2d")
    assert findings(report) == set()
    memtest = results_of(record, 1)["memtest.coverage"]
    assert 97 <= memtest["median"] < 100 and (memtest["samples"], memtest["mismatches"]) == (12, 0)


@pytest.mark.parametrize("stuck", ["ones", "zeros"])
@pytest.mark.parametrize("address", [41 * GIB + 0x1234, 78 * GIB + 0x800_0004])
def test_a_stuck_bit_is_given_by_its_address(stuck, address):
    """The second address lies in the last part of a GiB, which map.memory leaves out."""
    machine = servers.hgx_h100(gpus=1)
    machine.gpus[0].cuda["stuck"] = {"address": address, stuck: 0x0004_0000}
    report, record = machine.measure(*MEMTEST)
    assert findings(report) == {("n1", (0,), "data_corruption")}
    place, = results_of(record)["memtest.coverage"]["wrong_at"]
    assert place["bits"] == "0x00040000" and 0 <= address - int(place["address"], 16) < 2**20
    assert place["address"] in report["findings"][0]["summary"]


def test_memory_that_is_wrong_all_over_gives_only_the_first_places():
    machine = servers.hgx_h100(gpus=1)
    machine.gpus[0].cuda["march"] = FLIP
    memtest = results_of(machine.measure(*MEMTEST)[1])["memtest.coverage"]
    assert memtest["mismatches"] > 900 and len(memtest["wrong_at"]) == 8


def test_a_card_at_its_power_cap_is_healthy():
    """It runs every test of a GPU, so a sanitized build also shows here whether a worker leaks."""
    report, record = servers.hgx_h100(gpus=2).measure(
        "--suite", "deep", "--load-time", "20s", env={"ASAN_OPTIONS": "log_path=sanitizer"})
    assert report["findings"] == []
    assert [log.read_text() for log in Path().glob("sanitizer.*")] == []
    curves = {name.split(".")[1]: (result["axis"], result["values"])
              for name, result in results_of(record).items() if name.startswith("sustained.")}
    assert curves["power"] == ([10, 20], [693, 693])
    assert curves["sm_clock"] == ([10, 20], [1386, 1386])
    assert curves["temperature"] == ([5, 10, 15, 20], [51, 66, 51, 66])
    assert curves["memory_temperature"] == ([5, 10, 15, 20], [58, 52, 58, 52])
    assert (curves["bandwidth"][0], curves["bf16"][0]) == ([5, 15], [10, 20])
    facts = record["gpus"][0]["facts"]
    assert facts["throttle_reasons"] == ["sw_power_cap"] and "power_steps" not in facts


def test_a_card_that_fails_in_the_last_turn_gives_no_figure_for_it():
    machine = servers.hgx_h100(gpus=1)
    machine.gpus[0].cuda["sustained.bf16"] = after("sustained.bf16", error(719), count=50)
    report, record = machine.measure("--tests=memory.read,sustained.*", "--load-time=10s")
    assert findings(report) == {("n1", (0,), "gpu_failed")}
    assert results_of(record).keys() & {"sustained.bandwidth", "sustained.bf16"} == {
        "sustained.bandwidth"}


def test_the_power_cap_excuses_no_slow_memory():
    machine = servers.hgx_h100(gpus=4)
    machine.gpus[1].cuda["memory"] = speed(0.9)
    found = findings(machine.check("--tests", "memory.*,sustained.*", "--load-time", "10s"))
    assert ("n1", (1,), "memory_slow") in found and {gpus for _, gpus, _ in found} == {(1,)}


def once(count, fault, step):
    return after(step, after(step, None, fault, count + 1), count=count)


@pytest.mark.parametrize("server, step, test", [
    (servers.hgx_h100, "sustained.bf16", "sustained.bf16"),
    (servers.hgx_h100, "copy", "sustained.bandwidth"),
    (servers.v100_mesh, "sustained.bf16", "sustained.bandwidth")])
def test_one_wrong_word_in_the_middle_of_the_load_is_found(server, step, test):
    machine = server()
    machine.gpus[1].cuda[step] = once(100, FLIP, step)
    report, record = machine.measure(*LOAD, "--gpus", machine.gpus[1].uuid)
    assert findings(report) == {("n1", (1,), "data_corruption")}
    assert results_of(record)[test]["mismatches"] == 1


def test_a_card_that_is_slow_only_under_lasting_load_is_found():
    machine = servers.hgx_h100(gpus=4)
    machine.gpus[3].cuda["sustained.bf16"] = speed(0.8)
    assert findings(machine.check(*LOAD)) == {("n1", (3,), "sustained_slow")}


def test_a_card_that_stalls_in_a_few_products_of_the_load_is_found():
    machine = servers.hgx_h100(gpus=4)
    step = "sustained.bf16"
    machine.gpus[3].cuda[step] = after(step, after(step, None, speed(0.1), 400), count=200)
    assert findings(machine.check(*LOAD)) == {("n1", (3,), "sustained_slow")}


def test_heat_is_watched_to_the_end_of_a_turn():
    machine = servers.hgx_h100(gpus=1)
    readings_in_a_turn = 24
    machine.gpus[0].nvml["Temperature"] = under_products(
        series(*[70] * (readings_in_a_turn - 4), 91), 60)
    facts = machine.measure("--tests", "sustained.*", "--load-time", "10s")[1]["gpus"][0]["facts"]
    assert facts["load_stopped_at_c"] == 91


def test_a_card_near_its_shutdown_is_loaded_no_further():
    machine = servers.hgx_h100(gpus=3)
    machine.gpus[1].nvml["Temperature"] = under_load(30, under_products(90, 70))
    report, record = machine.measure(*LOAD, "--tests", "peer.write", "--power-steps")
    assert findings(report) == {("n1", (1,), "thermal_throttle")}
    assert report["verdict"] == "critical" and "90" in report["findings"][0]["summary"]
    cool, hot = record["gpus"][:2]
    assert hot["facts"]["load_stopped_at_c"] == 90 and "power_steps" not in hot["facts"]
    assert hot["results"]["sustained.temperature"]["values"] == [70, 90]
    assert len(cool["results"]["sustained.temperature"]["values"]) == 4
    assert [(link["from"], link["to"]) for link in record["links"]] == [(0, 2), (2, 0)]


def test_one_absurd_temperature_stops_nothing():
    machine = servers.hgx_h100(gpus=1)
    machine.gpus[0].nvml["Temperature"] = under_products(series(60, 60, 255, 60), 55)
    report, record = machine.measure(*LOAD)
    assert report["findings"] == [] and "load_stopped_at_c" not in record["gpus"][0]["facts"]


def test_power_steps_idle_for_half_of_their_time():
    machine = servers.hgx_h100(gpus=2)
    report, record = machine.measure("--tests", "memory.read", "--power-steps")
    assert report["findings"] == []
    assert [gpu["facts"]["power_steps"] for gpu in record["gpus"]] == [39, 39]
    product_s = 2 * 4096 * 4096 * 32768 / machine.gpus[0].rates()["sustained.bf16"] / 1e9
    assert machine.steps()[0, "sustained.bf16"] * product_s == pytest.approx(9, rel=0.1)


@pytest.mark.parametrize("fault, code", [(error(719, xid=79), "gpu_failed"),
                                         (FLIP, "data_corruption")])
def test_a_card_that_does_not_stand_the_power_steps_is_found(fault, code):
    machine = servers.hgx_h100(gpus=2)
    machine.gpus[1].cuda["sustained.bf16"] = once(1500, fault, "sustained.bf16")
    assert findings(machine.check("--tests", "memory.read", "--power-steps", "--no-retest")) == {
        ("n1", (1,), code)}


@pytest.mark.parametrize("args, says", [
    (("--suite", "deep", "--load-time", "5s"), "from 10s to 1h"),
    (("--suite", "deep", "--load-time", "2h"), "from 10s to 1h"),
    (("--suite", "deep", "--load-time", "60"), "not a length of time"),
    (("--load-time", "1m"), "--suite deep"), (("--passive", "--power-steps"), "loads no GPU")])
def test_a_load_that_makes_no_sense_is_refused(args, says):
    assert says in fleetbw("check", "--simulate", "1", *args, status=64).stderr


def test_a_ticket_for_wrong_data_under_power_steps_asks_for_them():
    machine = servers.hgx_h100(gpus=1)
    machine.gpus[0].cuda["sustained.bf16"] = once(1500, FLIP, "sustained.bf16")
    machine.check("--tests", "memory.read", "--power-steps", "--store", "store")
    printed = fleetbw("report", "store", "--tickets", status=2).stdout
    assert "--tests sustained.bf16 --power-steps" in printed


def test_a_card_that_stays_off_the_bus_fails_every_later_pass():
    machine = servers.hgx_h100(gpus=1)
    machine.gpus[0].nvml["*"] = after("context", LOST, count=2)
    finding, = machine.check("--tests", "memory.read", "--passes", 3)["findings"]
    assert (finding["code"], finding["evidence"]["failed_in"]) == ("gpu_failed", [2, 3])


def test_a_tickets_command_shows_what_only_the_cards_neighbours_reveal():
    machine = servers.l40s_guest(gpus=4)
    machine.gpus[1].now = (4, 8)
    machine.check("--store", "store")
    ticket, = fleetbw_json("report", "store", "--tickets", status=2)["cards"]
    options = ticket["command"].removeprefix("fleetbw run --hosts n1").split()
    assert findings(machine.check(*options)) == {("n1", (1,), "pcie_width")}


def test_a_ticket_denies_no_xids_of_a_log_that_was_not_read():
    machine = servers.hgx_h100(gpus=1)
    machine.log = None
    machine.check("--tests", "memory.read", "--store", "store")
    assert "Xids: unknown" in fleetbw("report", "store", "--gpu", "n1:0").stdout


def test_a_contract_that_names_part_of_the_model_is_told_how_to_match_it():
    machine = servers.hgx_h100(gpus=1)
    Path("policy.json").write_text('{"expect": {"model": "h100"}}')
    [finding] = machine.check("--passive", "--policy", "policy.json")["findings"]
    assert finding["code"] == "config_drift" and '"*h100*"' in finding["summary"]
