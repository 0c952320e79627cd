"""Runs the built programs, for tests and benchmarks."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest

SOURCE = Path(os.environ.get("FLEETBW_SOURCE", Path(__file__).resolve().parents[2]))
BUILD = Path(os.environ.get("FLEETBW_BUILD", SOURCE / "build"))
FLEETBW = BUILD / "fleetbw"
FIXTURES = SOURCE / "tests" / "fixtures"


def fleetbw(*args, status=0, env=None, timeout=120):
    """Runs fleetbw with additions to the environment; `status=None` accepts any exit status."""
    done = subprocess.run([FLEETBW, *map(str, args)], capture_output=True, text=True,
                          stdin=subprocess.DEVNULL, env={**os.environ, **(env or {})},
                          timeout=timeout)
    assert status is None or done.returncode == status, (done.returncode, done.stderr, done.stdout)
    return done


def fleetbw_json(*args, **options):
    return json.loads(fleetbw(*args, "--format", "json", **options).stdout)


def refusal(*args, status, **options):
    """The one line with which fleetbw refuses."""
    done = fleetbw(*args, status=status, **options)
    assert done.stdout == "" and done.stderr.count("\n") == 1, (done.stdout, done.stderr)
    return done.stderr


def findings(report):
    """The findings other than notes, as a set of (host, GPU indices, code)."""
    return {(f["host"], tuple(f["gpus"]), f["code"])
            for f in report["findings"] if f["severity"] != "note"}


def wait_for(condition, timeout=60, interval=0.05):
    """Polls until `condition()` is true, and returns its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{condition} did not hold within {timeout} s"
        time.sleep(interval)
    return value


def next_second():
    """Waits until dates, which count whole seconds, are later than any so far."""
    time.sleep(1.05 - time.time() % 1)


def require(present, what):
    """Skips without `what`. With FLEETBW_TEST_ALL set, as in CI, that is a failure."""
    if not present and os.environ.get("FLEETBW_TEST_ALL"):
        pytest.fail(f"needs {what}")
    if not present:
        pytest.skip(f"needs {what}", allow_module_level=True)
