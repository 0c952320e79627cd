"""What every command shares: options, errors, help and completion."""

import re
import shlex
import subprocess

import pytest
from programs import FLEETBW, SOURCE, fleetbw, fleetbw_json, refusal


@pytest.mark.parametrize("args, cause", [
    ([], "name a command"),
    (["reprot"], "unknown command 'reprot'"),
    (["tests", "--sui", "quick"], "unknown option '--sui'; the nearest valid one is --suite"),
    (["waive", "--host=n1"], "the nearest valid one is --hosts"),
    (["tests", "--colour"], "see `fleetbw tests --help`"),
    (["tests", "--suite"], "--suite needs a value"),
    (["tests", "--suite", "--format", "json"], "--suite needs a value"),
    (["tests", "--suite", "fast"], "use quick, standard or deep"),
    (["tests", "nothing.*"], "matches no test"),
    (["tests", "a\033[2J\x07"], "'a [2J '"),
    (["sweep", "now"], "unexpected 'now'"),
    (["drain", "here", "--store=there"], "name one store"),
    (["drain", "--max-age", "7"], "--max-age: '7' is not a length of time"),
    (["drain", "--max-percent", "101"], "from 0 to 100"),
    (["sweep"], "--partition"),
    (["sweep", "--partition", "p", "--dry-run=no"], "--dry-run takes no value"),
])
def test_bad_usage_is_one_line(args, cause):
    assert cause in refusal(*args, status=64)


@pytest.mark.parametrize("command", ["report", "diff", "drain", "resume"])
def test_a_store_that_is_absent_is_named(command):
    assert "no store at ./fleetbw-store; name one" in refusal(command, status=65)
    assert "no store at /absent\n" in refusal(command, env={"FLEETBW_STORE": "/absent"}, status=65)


def test_a_value_may_follow_an_equals_sign_in_any_case_and_the_last_wins():
    quick = fleetbw_json("tests", "--suite", "deep", "--suite=QUICK")
    assert {test["suite"] for test in quick} == {"quick"}
    assert [test["name"] for test in fleetbw_json("tests", "memory.c*")] == ["memory.copy"]


def test_version():
    assert re.fullmatch(r"fleetbw \d+\.\d+\.\d+\n", fleetbw("--version").stdout)


def test_output_that_is_lost_is_an_error():
    with open("/dev/full", "w") as full:
        done = subprocess.run([FLEETBW, "tests"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 73 and "standard output" in done.stderr


@pytest.mark.parametrize("words, offered", [
    (["dr"], ["drain"]),
    (["drain", "--max"], ["--max-age", "--max-percent"]),
    (["report", "--format", "c"], ["csv"]),
    (["run", "--suite", "="], ["quick", "standard", "deep"]),
    (["run", "--tests", "memory.r"], ["memory.read"]),
    (["report", "--store", ""], []),
])
def test_completion(words, offered):
    words = [str(FLEETBW), *words]
    script = f"""source {shlex.quote(str(SOURCE / "cli/fleetbw.bash"))}
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        _fleetbw {shlex.join([words[0], words[-1], words[-2]])}; echo "${{COMPREPLY[@]}}" """
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == offered
