"""Starts `fleetbw serve` on a free loopback port, and talks to it."""

import contextlib
import http.client
import json
import os
import re
import subprocess
import tempfile
import urllib.parse
from collections import namedtuple

from programs import FLEETBW, wait_for

Reply = namedtuple("Reply", "status headers body")


class Server:
    def __init__(self, process, log):
        self.process, self.log = process, log
        pattern = re.compile(r"^Serving at (\S+)\n", re.M)
        wait_for(lambda: pattern.search(self.output()) or process.poll() is not None)
        announced = pattern.search(self.output())
        assert announced, self.output()
        self.url = announced[1]
        parts = urllib.parse.urlsplit(self.url)
        self.address = (parts.hostname, parts.port)

    def output(self):
        """All that the server has printed so far."""
        return os.pread(self.log.fileno(), 1 << 20, 0).decode(errors="replace")

    def connect(self):
        return http.client.HTTPConnection(*self.address, timeout=120)

    def get(self, path, headers=None, method="GET"):
        with contextlib.closing(self.connect()) as connection:
            connection.request(method, path, headers=headers or {})
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read())

    def json(self, path, status=200, **options):
        reply = self.get(path, **options)
        assert reply.status == status, (path, reply.status, reply.body[:300])
        assert reply.headers["Content-Type"] == "application/json"
        return json.loads(reply.body)


@contextlib.contextmanager
def started(command):
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            yield Server(process, log)
        finally:
            process.kill()
            process.wait()


@contextlib.contextmanager
def serving(store, *args, listen="127.0.0.1:0", wrapper=()):
    """Yields a Server, and at the end checks that SIGTERM stops it cleanly."""
    with started([*wrapper, FLEETBW, "serve", "--store", store, "--listen", listen,
                  *map(str, args)]) as server:
        yield server
        server.process.terminate()
        assert server.process.wait(timeout=120) == 0, server.output()


def running(*args):
    """Yields the Server of `fleetbw run --listen`."""
    return started([FLEETBW, "run", "--listen", "127.0.0.1:0", *map(str, args)])
