"""docs/tests.md against the program's table of tests and the real records."""

import json

import pytest

from programs import FIXTURES, SOURCE, fleetbw_json

PEAK_OF = {"read": "memory.read", "written": "memory.write", "read + written": "memory.copy"}


def rows_of_patterns():
    """As lists of cells."""
    table = (SOURCE / "docs" / "tests.md").read_text().split("generated: patterns")[1]
    return [[cell.strip(" `") for cell in line.strip("|").split("|")]
            for line in table.split("\n\n")[0].splitlines() if line.startswith("| `")]


def results_of(card):
    return json.loads((FIXTURES / f"{card}.json").read_text())["gpus"][0]["results"]


def test_prediction_and_measurement_are_the_records():
    counted = {test["name"]: test["bytes"] for test in fleetbw_json("tests")}
    rows = rows_of_patterns()
    assert rows
    for name, predicted, *measured, _ in rows:
        for results, percent in zip(map(results_of, ["h100", "h200"]), measured):
            share = results[name]["median"] / results[PEAK_OF[counted[name]]]["median"]
            assert float(percent) == pytest.approx(100 * share, abs=0.051), name
            assert float(predicted) == pytest.approx(results[name]["predicted_percent"], abs=0.051)


@pytest.mark.parametrize("card", ["h100", "h200"])
def test_a_real_record_is_fresh_and_verified(card):
    results = results_of(card)
    absent = ("peer.", "numa.", "host.h2d_remote", "net.", "nccl.")  # One GPU, one NUMA node.
    due = {test["name"]: test["revision"] for test in fleetbw_json("tests", "--suite", "standard")
           if not test["name"].startswith(absent)}
    assert {name: result["revision"] for name, result in results.items()} == due
    assert {result["mismatches"] for result in results.values()} == {0}
