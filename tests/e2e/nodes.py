"""Checks one node through fleetbw, and reads the record that it stored."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from programs import FLEETBW

IMPATIENT = {"FLEETBW_STEP_TIMEOUT_S": "2"}


def start(*args, env=None, program=FLEETBW):
    ours = {name: value for name, value in os.environ.items() if not name.startswith("CUDA_")}
    return subprocess.Popen([program, *map(str, args)], text=True, stdin=subprocess.DEVNULL,
                            stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                            env={**ours, "SLURMD_NODENAME": "n1", **(env or {})})


def finish(process):
    """The report of a fleetbw that was started with `--format json`."""
    output, errors = process.communicate(timeout=120)
    assert process.returncode in range(4) and "Sanitizer" not in errors, errors
    return json.loads(output)


def children_of(pid):
    try:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text()
    except (FileNotFoundError, ProcessLookupError):  # It has just exited.
        return []
    return [int(child) for child in children.split()]


def new_store():
    return Path(tempfile.mkdtemp(prefix="store-", dir="."))


def record_in(store):
    path, = Path(store).glob("runs/*/nodes/*.json")
    return json.loads(path.read_text())


def statuses(record):
    return [gpu["status"] for gpu in record["gpus"]]


def links_not_ok(record):
    return {(link["from"], link["to"]): link["status"]
            for link in record["links"] if link["status"] != "ok"}
