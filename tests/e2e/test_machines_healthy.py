"""Healthy machines of many kinds, from the driver's answers to the verdict."""

from described import WORKER
from programs import findings, require
from servers import hgx_h100

require(WORKER.exists(), "a build with CUDA, and make check")


def test_hgx_h100():
    report = hgx_h100().report("run")
    assert findings(report) == set() and report["verdict"] == "ok"
