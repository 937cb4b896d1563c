"""Symbols from a debuginfod server, which is a mock on 127.0.0.1."""

import http.server
import os
import pty
import re
import socket
import subprocess
import threading

import pytest

from harness import TRACERY, parse_replay, run, shape

PROGRAM = """static int tax(int net) { return net / 4; }
int main(void) { return tax(1); }
"""
RECORD = ["-P", ".", "--no-libcall", "-F", "main|tax|prog\\+"]


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        body = self.server.files.get(self.path)
        if not body:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body[:len(body) // 2])
        self.server.may_finish.wait(60)
        self.wfile.write(body[len(body) // 2:])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(build, tr, monkeypatch):
    """It has the symbols of ./prog, which is stripped."""
    program = build(PROGRAM, "-Wl,--build-id=0x" + "ab" * 20)
    run("strip", "-o", "prog", program, cwd=tr.cwd)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {f"/buildid/{'ab' * 20}/debuginfo": program.read_bytes()}
        server.asked, server.may_finish = [], threading.Event()
        server.may_finish.set()
        for name in "HOME", "XDG_CACHE_HOME":
            monkeypatch.setenv(name, str(tr.cwd))
        monkeypatch.delenv("DEBUGINFOD_CACHE_PATH", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.may_finish.set()
        server.shutdown()


def has_names(replay):
    return "main(tax)" in shape(parse_replay(replay.stdout))


def test_recording_asks_nothing_and_a_reader_asks_once(tr, server):
    tr.record(*RECORD, "-a", "./prog")
    tr("info")
    assert server.asked == []
    first, second = tr("replay"), tr("replay")
    assert has_names(first) and has_names(second) and server.asked == list(server.files)
    assert (first.stderr, second.stderr) == ("tracery: fetching the symbols of prog from DEBUGINFOD_URLS\n", "")


def test_live_fetches_after_the_run(tr, server):
    assert has_names(tr("live", *RECORD, "./prog"))


def test_a_trace_that_has_its_names_asks_nothing(build, tr, server):
    tr.record(build(PROGRAM, "-pg"))
    assert has_names(tr("replay")) and server.asked == []


def test_recording_fetches_when_asked_and_later_uses_the_cache(tr, server, monkeypatch):
    words = ["-P", "main", "-P", "tax", "--no-libcall", "./prog"]
    assert "--fetch-syms" in tr.record(*words).stderr
    assert "fetching the symbols of prog" in tr.record("--fetch-syms", *words).stderr
    server.asked.clear()
    tr.record(*words)
    monkeypatch.setenv("DEBUGINFOD_URLS", "")
    assert server.asked == [] and has_names(tr("replay")) and has_names(tr("replay", "-d", "tr.data.old"))
    assert "--fetch-syms needs a server" in tr.record("--fetch-syms", *words).stderr


@pytest.mark.parametrize("answer", ["nothing", "garbage", "another build"])
def test_a_server_without_the_right_file(build, tr, server, answer):
    body = {"nothing": None, "garbage": b"\x7fELF" + b"x" * 999, "another build": build(PROGRAM).read_bytes()}[answer]
    server.files = dict.fromkeys(server.files, body)
    tr.record(*RECORD, "./prog")
    done = tr("replay")
    assert server.asked and "prog+0x" in done.stdout and not has_names(done) and "cannot" not in done.stderr


def test_a_server_that_is_down(tr, server, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert "fetch" not in tr.record(*RECORD, "./prog").stderr
        done = tr("replay")
    assert "prog+0x" in done.stdout and "cannot fetch symbols: Connection refused" in done.stderr


def test_a_terminal_shows_how_far_a_download_has_come(tr, server):
    tr.record(*RECORD, "./prog")
    server.may_finish.clear()
    reader, terminal = pty.openpty()
    with subprocess.Popen([TRACERY, "report"], cwd=tr.cwd, stdout=subprocess.PIPE, stderr=terminal) as report:
        os.close(terminal)
        shown = b""
        while not re.search(rb"fetching the symbols of prog.*, (49|50)%", shown, re.DOTALL):
            shown += os.read(reader, 4096)
        server.may_finish.set()
        assert b"tax" in report.stdout.read()
    os.close(reader)
