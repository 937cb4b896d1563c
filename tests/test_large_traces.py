"""The index, progress, and traces that are read while they grow or where nothing can be written."""

import contextlib
import os
import pty
import re
import shutil
import socket
import subprocess
import time

import pytest

import blocks
from harness import TRACERY, Tracer

PROGRAM = """
#include <stdio.h>
int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
int main(void) { fib(26); return getchar() != EOF; }
"""
FIB_CALLS = 392835


@pytest.fixture(scope="module")
def recorded(build, tmp_path_factory):
    tr = Tracer(tmp_path_factory.mktemp("large"))
    tr.record("--exact", "--no-event", "--no-libcall", build(PROGRAM, "-pg"))
    return tr.cwd / "tr.data"


@pytest.fixture
def calls(recorded, tmp_path):
    return shutil.copytree(recorded, tmp_path / "tr.data") / "calls-000001"


def spoil(path, *offsets):
    data = bytearray(path.read_bytes())
    for offset in offsets:
        data[offset] ^= 0xff
    path.write_bytes(data)


def test_the_index_repeats_the_headers(calls):
    *chunks, index = blocks.read_blocks(calls)
    assert index.kind == blocks.INDEX and len(chunks) > 4
    assert index.body == b"".join(b"\0" + bytes(chunk)[1:blocks.HEADER_SIZE] for chunk in chunks) + len(
        chunks).to_bytes(4, "little")


def test_a_reader_goes_by_the_index(tr, calls):
    spoil(calls, *[chunk.offset + 20 for chunk in blocks.read_blocks(calls)[:-1]])
    assert tr.counts()["fib"] == FIB_CALLS


@pytest.mark.parametrize("place", [0, blocks.HEADER_SIZE + 30, -1])
def test_a_damaged_index_loses_no_call(tr, calls, place):
    spoil(calls, place if place < 0 else blocks.read_blocks(calls)[-1].offset + place)
    assert tr.counts()["fib"] == FIB_CALLS
    assert "lost its calls" not in tr("info").stderr


def test_an_index_that_does_not_fit_its_file_is_ignored(tr, calls):
    calls.write_bytes(b"inserted" + calls.read_bytes())
    assert tr.counts()["fib"] == FIB_CALLS
    assert "bytes 0 to 8" in tr("info").stderr


@pytest.mark.parametrize("options", [[], ["-D", "20"], ["-F", "fib"], ["-t", "1ns"], ["--no-sched"]], ids=str)
def test_a_range_reads_only_its_own_chunks(tr, calls, options):
    chunks = blocks.read_blocks(calls)
    start = chunks[2].first_time + 1000
    words = ["replay", *options, "-r", "~".join(f"{t // 10**9}.{t % 10**9:09}" for t in (start, chunks[2].last_time - 1))]
    before = tr(*words).stdout
    spoil(calls, chunks[1].end - 1, chunks[5].end - 1)
    done = tr(*words)
    assert (done.stdout, done.stderr) == (before, "") and "fib" in before
    assert "lost its calls" in tr("info").stderr


def test_a_trace_that_is_still_being_recorded(tr, build):
    with subprocess.Popen([TRACERY, "record", build(PROGRAM, "-pg")], cwd=tr.cwd, stdin=subprocess.PIPE) as recorder:
        deadline = time.monotonic() + 60
        while " fib" not in (done := tr("report", "-f", "call", status=None)).stdout:
            assert time.monotonic() < deadline
            time.sleep(0.05)
        assert re.fullmatch(r"tracery: tr.data is still being recorded.*\n", done.stderr)
        assert "no, still being recorded" in tr("info").stdout
    assert recorder.returncode == 0 and tr.counts()["fib"] == FIB_CALLS


def test_a_read_only_trace(tr, calls):
    for path in [*calls.parent.iterdir(), calls.parent]:
        path.chmod(0o500)
    assert tr.counts()["fib"] == FIB_CALLS
    calls.parent.chmod(0o700)


def test_progress_shows_on_a_terminal_and_leaves_nothing(tr, calls):
    (ours, theirs), (near, far) = pty.openpty(), socket.socketpair()
    with near, subprocess.Popen([TRACERY, "replay"], cwd=tr.cwd, stdout=far, stderr=theirs):
        far.close()
        os.close(theirs)
        near.recv(1)
        time.sleep(1.1)  # it waits for us meanwhile
        while near.recv(1 << 20):
            pass
    text = b""
    with contextlib.suppress(OSError):  # the other side has closed
        while data := os.read(ours, 65536):
            text += data
    os.close(ours)
    assert re.fullmatch(rb"(\rtracery: reading, +\d+%)+\r +\r", text)
