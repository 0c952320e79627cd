"""`fleetbw serve` as a process: its options, its token and HTTP's rules."""

import contextlib
import gzip
import json
import os
import re
import select
import shutil
import signal
import socket
from pathlib import Path

import pytest

import records
from programs import fleetbw, refusal, wait_for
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


def stall(stack, server, source="127.0.0.1"):
    """A client that has begun a request."""
    client = stack.enter_context(socket.create_connection(server.address, 120, (source, 0)))
    with contextlib.suppress(ConnectionError):
        client.sendall(b"GET /metrics HTTP/1.1\r\nX: ")
    return client


def is_closed(client):
    return bool(select.select([client], [], [], 0)[0])


@pytest.mark.parametrize("addresses, most", [(1, 320), (7, 512)])
def test_clients_that_never_finish_a_request_lock_no_one_out(addresses, most):
    with serving("store") as server, contextlib.ExitStack() as stack:
        clients = []
        for number in range(700):
            clients.append(stall(stack, server, f"127.0.0.{1 + number % addresses}"))
            if number % 100 == 99:
                assert server.json("/healthz") == {"status": "ok"}
        wait_for(lambda: sum(not is_closed(client) for client in clients) <= most)
        assert is_closed(clients[0]) and not is_closed(clients[-1])


def test_a_request_that_keeps_arriving_is_cut_off(server):
    with contextlib.ExitStack() as stack:
        client = stall(stack, server)

        def is_cut_off():
            with contextlib.suppress(ConnectionError):
                client.sendall(b"x")
            return bool(select.select([client], [], [], 0.5)[0])

        wait_for(is_cut_off, timeout=60)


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
