"""`fleetbw serve` as a process: its options, its token, HTTP's rules, and a store that changes."""

import concurrent.futures
import contextlib
import gzip
import json
import os
import re
import shutil
import signal
import socket
import time
from pathlib import Path

import pytest

import records
from programs import findings, fleetbw, refusal, wait_for
from serving import serving

REPORT = "/api/v1/report"


def small_fleet():
    return records.fleet(3, gpus=2, suite="quick")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    store = tmp_path_factory.mktemp("store")
    records.write_run(store, small_fleet())
    with serving(store) as started:
        yield started


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def exchange(server, data):
    """All that the server sends for raw bytes, until it closes the connection."""
    with socket.create_connection(server.address, timeout=60) as client:
        try:
            client.sendall(data)
            return client.makefile("rb").read()
        except ConnectionError:
            return b""


def test_an_unchanged_reply_is_304_in_either_encoding(server):
    plain = server.get(REPORT)
    packed = server.get(REPORT, {"Accept-Encoding": "br, gzip;q=0.5"})
    assert "Content-Encoding" not in plain.headers
    assert packed.headers["Content-Encoding"] == "gzip"
    assert gzip.decompress(packed.body) == plain.body
    assert packed.headers["Vary"] == "Accept-Encoding"
    assert server.get(REPORT, {"Accept-Encoding": "gzip;q=0, br"}).body == plain.body

    tag = plain.headers["ETag"]
    for held in (tag, tag.removeprefix("W/"), f'"other", {tag}', "*"):
        again = server.get(REPORT, {"If-None-Match": held, "Accept-Encoding": "gzip"})
        assert (again.status, again.headers["ETag"]) == (304, tag)
    assert server.get("/metrics", {"If-None-Match": tag}).status == 200
    assert server.get("/api/v1/nodes/absent", {"If-None-Match": "*"}).status == 404


@pytest.mark.parametrize("method, header", [("HEAD", ""), ("GET", "If-None-Match: *\r\n")])
def test_head_and_304_have_no_body_and_keep_the_connection(server, method, header):
    sent = exchange(server, f"{method} {REPORT} HTTP/1.1\r\nHost: localhost\r\n{header}\r\n"
                            "GET /healthz HTTP/1.1\r\nHost: localhost\r\n"
                            "Connection: close\r\n\r\n".encode())
    _, second, body = sent.split(b"\r\n\r\n")
    assert second.startswith(b"HTTP/1.1 200") and json.loads(body) == {"status": "ok"}
    head = server.get(REPORT, method="HEAD")
    assert int(head.headers["Content-Length"]) == len(server.get(REPORT).body)


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE"])
def test_it_is_read_only(server, method):
    assert server.get(REPORT, method=method).headers["Allow"] == "GET, HEAD"
    assert "read-only" in server.json(REPORT, 405, method=method)["error"]


def test_the_page_runs_no_script_but_its_own_and_sends_no_referrer(server):
    page = server.get("/?utm_source=mail")
    assert page.status == 200 and page.headers["Content-Type"].startswith("text/html")
    policy = page.headers["Content-Security-Policy"]
    assert re.search(r"script-src 'sha256-[^ ;]*'(;|$)", policy), policy
    assert "frame-ancestors 'none'" in policy and "default-src 'none'" in policy
    assert page.headers["Referrer-Policy"] == "no-referrer"
    assert server.get(REPORT).headers["X-Content-Type-Options"] == "nosniff"


def test_no_request_leaves_the_store():
    run = records.write_run("outside", [records.node("secret", gpus=1, suite="quick")])
    records.write_run("store", small_fleet())
    outside = f"../../outside/runs/{run}"
    with serving("store") as server:
        for path in (f"{REPORT}?run={outside}", f"{REPORT}?run={Path.cwd()}/outside/runs/{run}",
                     f"{REPORT}?run=..", f"/?run={outside.replace('/', '%2F')}",
                     f"/api/v1/nodes/../{outside}/nodes/secret", f"/../outside/runs/{run}/run.json",
                     f"/api/v1/gpus/{outside}/history", "/latest/run.json"):
            assert server.json(path, 404).keys() == {"error"}


def test_oversized_and_malformed_requests_are_refused(server):
    start = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n"
    for request in (start + b"Cookie: " + b"x" * 40000 + b"\r\n\r\n",
                    b"GET /healthz?" + b"x" * 40000 + b" HTTP/1.1\r\n\r\n",
                    start + b"Content-Length: 5\r\n\r\nhello", b"\x16\x03\x01\r\n\r\n"):
        assert not exchange(server, request).startswith(b"HTTP/1.1 200")
    assert server.get("/healthz", {"Cookie": "x" * 8000}).status == 200


def test_stalled_clients_hold_up_no_one_and_are_limited_in_number_and_time():
    def is_served():
        return exchange(server, b"GET /healthz HTTP/1.0\r\n\r\n").startswith(b"HTTP/1.1 200")

    def stall(count):
        for _ in range(count):
            client = stack.enter_context(socket.create_connection(server.address, timeout=120))
            with contextlib.suppress(ConnectionError):
                client.sendall(b"GET /metrics HTT")
        return client

    with serving("store") as server, contextlib.ExitStack() as stack:
        idle_until, first = time.monotonic() + 9, stall(1)
        stall(100)
        assert is_served()
        stall(411)
        # The connection that was served may hold its place for a while, and then free it.
        assert not is_served() or (stall(5) and not is_served()) or time.monotonic() > idle_until
        assert first.recv(1) == b""
        wait_for(is_served)


def test_a_web_site_cannot_reach_a_server_without_a_token_by_a_name_of_its_own(server):
    for host in ("localhost:9000", "LOCALHOST", "127.0.0.1", "[::1]:8080"):
        assert server.get(REPORT, {"Host": host}).status == 200
    for host in ("rebound.example", "localhost.example:8080", "127.0.0.1.example"):
        assert "--no-auth" in server.json(REPORT, 403, headers={"Host": host})["error"]
    with serving("store", "--no-auth") as proxied:
        assert proxied.get(REPORT, {"Host": "proxy.example"}).status == 200


def test_a_new_token_is_private_and_guards_every_route_but_one():
    records.write_run("store", [records.node("hidden1", gpus=1, suite="quick"),
                                records.absent("hidden2", "silent")])
    with serving("store", "--token-file", "new/token") as server:
        token = Path("new/token").read_text().strip()
        assert re.fullmatch("[0-9a-f]{32}", token) and os.listdir("new") == ["token"]
        assert os.stat("new/token").st_mode & 0o777 == 0o600
        paths = server.json("/api/v1/openapi.json", headers=bearer(token))["paths"]
        for path in [*paths, "/nowhere"]:
            reply = server.get(path)
            assert reply.status == (200 if path == "/healthz" else 401), path
            assert b"hidden2" not in reply.body
        assert server.get("/").headers["Content-Type"].startswith("text/html")
        assert server.get(REPORT).headers["WWW-Authenticate"] == "Bearer"
        for wrong in ("", token[:-1], token + "0", "x" + token[1:]):
            assert server.get(f"{REPORT}?token={wrong}").status == 401
            assert server.get(REPORT, bearer(wrong)).status == 401
        assert b"hidden2" in server.get(f"/?token={token}").body
        assert server.get(REPORT, {"authorization": f"bearer {token}"}).status == 200
        assert "new/token" in server.output() and "ssh -J" in server.output()
        assert token not in server.output()
    with serving("store", "--token-file", "new/token") as server:
        assert server.get(REPORT, bearer(token)).status == 200


@pytest.mark.parametrize("saved", [b"a+b/c=", b"\xef\xbb\xbfa+b/c=\r\n", b"\n  a+b/c= \n\n"])
def test_a_token_file_is_read_as_it_was_saved(saved):
    Path("token").write_bytes(saved)
    os.chmod("token", 0o644)
    with serving("store", "--token-file", "token") as server:
        assert server.get(REPORT, bearer("a+b/c=")).status == 200
        assert server.get(f"{REPORT}?token=a+b/c=").status == 200
        assert server.get(f"{REPORT}?token=a%2Bb%2Fc%3D").status == 200
        assert "0600" in server.output()


@pytest.mark.parametrize("saved", [b"", b" \n", b"sesame\nmore\n", "sesame".encode("utf-16")])
def test_an_ambiguous_token_file_is_refused_unquoted(saved):
    Path("token").write_bytes(saved)
    message = refusal("serve", "--listen", "0", "--token-file", "token", status=65)
    assert "one word" in message and "sesame" not in message


def test_off_loopback_it_wants_a_token_unless_told_otherwise():
    isolated = ["unshare", "--user", "--map-root-user", "--net"]
    if not shutil.which("unshare") or os.spawnvp(os.P_WAIT, "unshare", [*isolated, "true"]):
        pytest.skip("needs a network namespace, so as not to listen on this machine's network")
    with serving("store", "--no-auth", listen=":0", wrapper=isolated) as server:
        assert not Path("store/token").exists() and "The token" not in server.output()
    with serving("store", listen="0.0.0.0:0", wrapper=isolated) as server:
        assert "The token is in store/token" in server.output() and Path("store/token").exists()
        assert server.address[0] == socket.gethostname().lower()


@pytest.mark.parametrize("listen, host",
                         [("0", "127.0.0.1"), ("localhost:0", "localhost"), ("[::1]:0", "::1")])
def test_forms_of_a_loopback_address(listen, host):
    try:
        socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else
                             socket.AF_INET).close()
    except OSError:
        pytest.skip(f"needs {host}")
    with serving("store", listen=listen) as server:
        assert server.address[0] == host and server.get(REPORT).status == 200


def test_what_cannot_work_is_one_line(server):
    busy = "{}:{}".format(*server.address)
    assert f"{busy}: Address already in use" in refusal("serve", "--listen", busy, status=69)
    for address in ("localhost", "localhost:", "127.0.0.1:65536", "::1:80", "[::1", "http://a:1"):
        assert "not an address like" in refusal("serve", "--listen", address, status=64)
    assert "not both" in refusal("serve", "--no-auth", "--token-file", "token", status=64)
    assert "--for" in refusal("serve", "--for", "5", status=64)
    Path("file").write_text("{")
    assert "file" in refusal("serve", "--store", "file", status=65)
    assert "file" in refusal("serve", "--policy", "file", status=65)
    assert "file/token" in refusal("serve", "--token-file", "file/token", status=73)


def test_it_ends_cleanly_by_itself_or_on_an_interrupt():
    assert "There is no run" in fleetbw("serve", "--listen", "0", "--for", "0.1s").stderr
    with serving("store") as server, socket.create_connection(server.address):
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(timeout=60) == 0


def test_its_threads_take_no_signal_and_its_descriptors_close_on_exec(server):
    process = Path(f"/proc/{server.process.pid}")
    with contextlib.closing(server.connect()) as held:
        held.request("GET", REPORT)
        held.getresponse().read()
        masks, flags = [], []
        for task in (process / "task").iterdir():
            with contextlib.suppress(OSError):  # One that is ending shows no threads and no mask.
                masks += re.findall(r"(?s)Threads:\s*[1-9].*SigBlk:\s*(\w+)",
                                    (task / "status").read_text())
        for info in (process / "fdinfo").iterdir():
            with contextlib.suppress(OSError):
                flags += re.findall(r"flags:\s*(\w+)", info.read_text()) * (int(info.name) > 2)
    assert len(masks) >= 4 and len(flags) >= 2
    assert sum(not int(mask, 16) >> (signal.SIGHUP - 1) & 1 for mask in masks) == 1
    assert all(int(flag, 8) & os.O_CLOEXEC for flag in flags)


def test_a_run_shows_as_it_arrives():
    fleet = small_fleet()
    with serving("store") as server:
        assert server.json(REPORT)["verdict"] == "unknown" and server.json("/api/v1/runs") == []
        run = records.write_run("store", fleet[:1], state="measuring", hosts=["n1", "n2", "n3"],
                                hosts_done=0, alive_until=records.timestamp(time.time() + 600))
        # A node has a record from its first result on, so only the run can say that it is done.
        wait_for(lambda: [r.get("hosts_done") for r in server.json("/api/v1/runs")] == [0])
        assert server.json(f"{REPORT}?run={run}")["summary"]["gpus"] == 2
        tag = server.get(REPORT).headers["ETag"]

        records.write_records(f"store/runs/{run}/nodes", fleet[1:])
        described = json.loads(Path(f"store/runs/{run}/run.json").read_text())
        records.write_records(f"store/runs/{run}",
                              [("run", json.dumps({**described, "hosts_done": 3}))])
        wait_for(lambda: server.json("/api/v1/runs")[0]["hosts_done"] == 3)
        wait_for(lambda: server.json(f"{REPORT}?run={run}")["summary"]["gpus"] == 6)
        wait_for(lambda: server.json(REPORT)["summary"]["gpus"] == 6)
        assert server.get(REPORT, {"If-None-Match": tag}).status == 200

        shutil.rmtree(f"store/runs/{run}")
        assert "no such run" in server.json(f"{REPORT}?run={run}", 404)["error"]
        wait_for(lambda: server.json("/api/v1/runs") == [])


def test_new_and_damaged_runs_never_interrupt_serving():
    """More runs are browsed than are kept, so one is always waiting to be read."""
    fleet = records.fleet(8, gpus=4, suite="quick")
    runs = [records.write_run("store", fleet, at=time.time() - age) for age in range(12)]
    finished = False

    def browse(run):
        while not finished:
            assert server.json(f"{REPORT}?run={run}")["run"]["id"] == run
            assert server.json("/api/v1/nodes/n1")["verdict"] == "ok"
            assert server.get("/metrics").status == 200 and server.json("/api/v1/runs")

    with serving("store") as server, concurrent.futures.ThreadPoolExecutor(len(runs)) as pool:
        readers = [pool.submit(browse, run) for run in runs]
        try:
            damaged = records.write_run("store", [])
            records.write_records(f"store/runs/{damaged}", [("run", "{")])
            records.write_run("store", [("n9", '{"schema": "fleetbw.no')])
            wait_for(lambda: ("n9", (), "record_unreadable") in findings(server.json(REPORT)))
            wait_for(lambda: {run["id"]: run["state"] for run in
                              server.json("/api/v1/runs")}.get(damaged) == "damaged")
            assert "run.json" in server.json(f"{REPORT}?run={damaged}")["run"]["reason"]
        finally:
            finished = True
        for reader in readers:
            reader.result()


def test_while_the_store_cannot_be_read_its_last_state_is_served_and_marked():
    def point_runs_at(target):
        os.symlink(target, "store/link")
        os.rename("store/link", "store/runs")

    records.write_run("store", small_fleet())
    os.rename("store/runs", "away")
    point_runs_at("../away")
    with serving("store") as server:
        before = server.json(REPORT)
        point_runs_at("runs")
        wait_for(lambda: b"\nfleetbw_store_readable 0\n" in server.get("/metrics").body)
        assert server.json(REPORT) == before
        point_runs_at("../away")
        wait_for(lambda: b"\nfleetbw_store_readable 1\n" in server.get("/metrics").body)


def test_time_alone_makes_data_stale_and_ends_a_waiver():
    fleet = small_fleet()
    fleet[0]["gpus"][0]["facts"]["ecc_enabled"] = False
    records.write_run("store", fleet)
    Path("policy.json").write_text(json.dumps({"max_age": "3s", "waivers": [
        {"code": "ecc_off", "reason": "on purpose", "expires": records.timestamp(time.time() + 2)}]
    }))
    with serving("store", "--policy", "policy.json") as server:
        wait_for(lambda: {finding["code"] for finding in
                          server.json("/api/v1/findings?waived=false")} >= {"stale", "ecc_off"})
