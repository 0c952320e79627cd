"""The server under a large fleet, on loopback: latency, rate, memory, start-up and refresh.

Usage: serve.py [--nodes 2048] [--runs 1000] [--seconds 5]. Nodes have eight GPUs.
"""

import argparse
import contextlib
import json
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import records
from programs import wait_for
from serving import serving

GZIP = {"Accept-Encoding": "gzip"}
NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
PEAK_MIB = 600
missed = []


def show(what, figure, unit, most=None):
    outcome = "" if most is None else f"target {most:g}: {'met' if figure <= most else 'MISSED'}"
    print(f"{what:<58} {figure:>10.2f} {unit:<10} {outcome}", flush=True)
    if most is not None and figure > most:
        missed.append(what)


def seconds_for(server, path, headers=None):
    start = time.monotonic()
    assert server.get(path, headers).status == 200
    return time.monotonic() - start


def resident_mib(server, field="VmRSS"):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) / 1024


def wrk(url, seconds):
    """Requests a second and errors, at 256 connections."""
    output = subprocess.run(["wrk", "-t1", "-c256", f"-d{seconds}s", "--timeout", "20s", "-H",
                             "Accept-Encoding: gzip", url], check=True, capture_output=True,
                            text=True).stdout
    faults = " ".join(re.findall(r"(?:Socket errors|3xx responses):(.*)", output))
    return (float(re.search(r"Requests/sec:\s*(\S+)", output)[1]),
            sum(map(int, re.findall(r"\d+", faults))))


@contextlib.contextmanager
def stalled_clients(server, count):
    """Half never finish their request, and half never read a large reply."""
    requests = [b"GET /metrics HTT", b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n"]
    with contextlib.ExitStack() as stack:
        for number in range(count):
            stack.enter_context(socket.create_connection(server.address)) \
                .sendall(requests[number % 2])
        yield


@contextlib.contextmanager
def static_server(body):
    """Yields the URL at which nginx serves the bytes."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "body").write_bytes(body)
        scratch = "".join(f"{kind}_temp_path {kind}; "
                          for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        Path(folder, "nginx.conf").write_text(
            "daemon off; worker_processes auto; pid nginx.pid; events { worker_connections 1024; }"
            f"http {{ access_log off; sendfile on; tcp_nopush on; {scratch}"
            f"server {{ listen {address[0]}:{address[1]}; root {folder}; }} }}")
        process = subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"])
        try:
            wait_for(Path(folder, "nginx.pid").exists)
            yield "http://{}:{}/body".format(*address)
        finally:
            process.terminate()
            process.wait()


def measure_latency(server, nodes):
    hosts = range(1, nodes + 1, max(1, nodes // 50))
    firsts = [seconds_for(server, f"/api/v1/nodes/n{host}", GZIP) for host in hosts]
    show("A node's detail, never asked for before: median", statistics.median(firsts) * 1e3, "ms",
         50)
    show("  the slowest", max(firsts) * 1e3, "ms")
    for name, headers in (("gzip", GZIP), ("plain", None)):
        size = int(server.get("/metrics", headers, "HEAD").headers["Content-Length"])
        show(f"The first scrape, {name}, {size / 1e6:.1f} MB",
             seconds_for(server, "/metrics", headers), "s", 0.5)


def measure_load(server, seconds):
    for path in ("/api/v1/nodes/n1", "/api/v1/report"):
        body = server.get(path, GZIP).body
        rate, errors = wrk(server.url + path[1:], seconds)
        show(f"{path}, {len(body) / 1e3:.0f} kB, 256 connections", rate, "requests/s")
        show("  errors", errors, "", 0)
        with stalled_clients(server, 100):
            show("  errors beside 100 stalled clients", wrk(server.url + path[1:], seconds)[1], "",
                 0)
        if NGINX:
            with static_server(body) as url:
                show("  over nginx's rate for the same bytes", rate / wrk(url, seconds)[0], "times")


def measure_memory(server, store, nodes, seconds):
    """Each round overflows the cache, loads the server and makes it judge the fleet again."""
    after = []
    for turn in range(3):
        seconds_for_refresh(server, store, f"new{turn}")
        for number in range(300):
            server.get(f"/api/v1/nodes/n{number % nodes + 1}", GZIP)
            server.get(f"/api/v1/gpus?limit=50&offset={number}", GZIP)
        server.get("/api/v1/gpus", GZIP)
        if shutil.which("wrk"):
            wrk(server.url + "api/v1/report", seconds)
        after.append(resident_mib(server))
    show("Resident after a round of refresh and load", after[0], "MiB")
    show("  after two more rounds, over that", after[-1] / after[0], "times", 1.1)
    show("  the peak, during a refresh", resident_mib(server, "VmHWM"), "MiB", PEAK_MIB)


def measure_whole_runs(store, nodes):
    """No record of the new fleet is then the same as in the old one."""
    waits = []

    def shows(host):
        waits.append(seconds_for(server, "/api/v1/gpus?limit=1&offset=" + str(len(waits))))
        return server.get(f"/api/v1/nodes/{host}").status == 200

    with serving(store) as server:
        for turn in range(2):
            seconds_for(server, "/")
            records.write_run(store, records.many(nodes + turn + 1))
            wait_for(lambda: shows(f"n{nodes + turn + 1}"), timeout=600, interval=0.5)
        show("The peak over two new runs of every node", resident_mib(server, "VmHWM"), "MiB",
             PEAK_MIB)
        show("  the slowest answer meanwhile", max(waits) * 1e3, "ms")


def seconds_for_refresh(server, store, host):
    start = time.monotonic()
    records.write_run(store, [records.node(host)])
    wait_for(lambda: server.get(f"/api/v1/nodes/{host}").status == 200, timeout=600)
    return time.monotonic() - start


def start_and_refresh(store, host):
    """Seconds to the first report; and to a new run's showing."""
    start = time.monotonic()
    with serving(store) as server:
        wait_for(lambda: server.get("/api/v1/report", GZIP).status != 503, timeout=3600)
        start_s = time.monotonic() - start
        return start_s, seconds_for_refresh(server, store, host)


def add_runs(store, count, nodes):
    """Runs of a few nodes each, as sweeps and retests leave them."""
    texts = list(records.many(min(nodes, 64), suite="quick"))
    for number in range(count):
        at = time.time() - count + number
        records.write_run(store, [json.loads(texts[(4 * number + n) % len(texts)][1])
                                  for n in range(4)], at=at)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("nodes", 2048), ("runs", 1000), ("seconds", 5)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as store:
        records.write_run(store, records.many(options.nodes), at=time.time() - 86400)
        print(f"{options.nodes * 8} simulated GPUs with standard records")
        show("The very first start-up, which also writes the index",
             start_and_refresh(store, "first")[0], "s")
        few = start_and_refresh(store, "few")
        with serving(store) as server:
            seconds_for(server, "/")
            measure_latency(server, options.nodes)
            if shutil.which("wrk"):
                measure_load(server, options.seconds)
            else:
                print("Rates are left out: wrk is not installed")
            measure_memory(server, store, options.nodes, options.seconds)
        add_runs(store, options.runs - 1, options.nodes)
        show(f"The start-up that adds {options.runs} unindexed runs to the index",
             start_and_refresh(store, "indexed")[0], "s")
        many = start_and_refresh(store, "many")
        measure_whole_runs(store, options.nodes)
    for what, one, all_runs in zip(("Start-up to the first report", "A new run shows"), few, many):
        show(f"{what}, one stored run", one, "s")
        show(f"  with {options.runs} runs, over that", all_runs / one, "times", 1.5)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
