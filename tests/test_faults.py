"""Faults cost as little as possible, and never the program."""

import contextlib
import os
import pty
import resource
import shutil
import signal
import stat
import subprocess
import time
from pathlib import Path

import pytest

from harness import ROOT, TRACERY, run, with_small_mount
from mishaps import after_request

CALLS = 300000  # more than a ring holds


@pytest.fixture
def program(build):
    return build("faults.c", "-pg", "-pthread")


def ended_by(number):
    return -number, 128 + number


@contextlib.contextmanager
def paused(tr, program, **keywords):
    """Yields the recorder and the program's id, once the program waits for a line."""
    keywords.setdefault("stdin", subprocess.PIPE)
    with subprocess.Popen([TRACERY, "record", program, "pause", str(CALLS)], cwd=tr.cwd, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True,
                          **keywords) as recorder:
        try:
            yield recorder, int(recorder.stdout.readline())
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(recorder.pid, signal.SIGKILL)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def segments_of(pid):
    rows = [line.split() for line in Path("/proc/sysvipc/shm").read_text().splitlines()]
    return [row for row in (dict(zip(rows[0], row)) for row in rows[1:]) if row["cpid"] == str(pid)]


def assert_is_whole(tr):
    assert tr.counts()["leaf"] == CALLS
    assert tr("report").stderr == ""


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGBUS, signal.SIGRTMAX])
def test_a_killed_program_loses_no_call(tr, program, number):
    assert tr.record(program, "raise", CALLS, int(number), status=None).returncode in ended_by(number)
    assert_is_whole(tr)


def test_the_program_outlives_a_killed_recorder(tr, program):
    with paused(tr, program) as (recorder, _):
        wait_until(lambda: f" {CALLS}  leaf" in tr("report", status=None).stdout)
        recorder.kill()
        recorder.wait()
        assert recorder.communicate("\n", timeout=60) == ("done\n", "")
    assert tr.counts()["leaf"] == CALLS
    assert "incomplete" in tr("report").stderr
    wait_until(lambda: not segments_of(recorder.pid))


@pytest.mark.parametrize("request_number", range(7, 15))
def test_the_recorder_may_be_killed_while_the_program_is_being_hooked(build, tr, request_number):
    # Its exceptions pass the hooks only if its unwinder is hooked too.
    program = build(ROOT / "tests/transparency/exception_from_fault.cpp", "-O2", "-fnon-call-exceptions")
    done = tr.record("-P", ".", program, env=after_request(build, request_number, "raise(SIGKILL)"),
                     status=-signal.SIGKILL)
    assert (done.stdout, done.stderr) == (run(program, cwd=tr.cwd).stdout, "")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_to_the_recorder_ends_the_program(tr, program, number):
    with paused(tr, program, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as (recorder, _):
        recorder.send_signal(number)
        assert recorder.wait(timeout=60) in ended_by(number)
    assert_is_whole(tr)


def test_ctrl_c_leaves_a_whole_trace(tr, program):
    keyboard, terminal = pty.openpty()
    path = os.ttyname(terminal)

    def take_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.close(os.open(path, os.O_RDWR))

    with paused(tr, program, stdin=terminal, preexec_fn=take_terminal) as (recorder, _):
        os.write(keyboard, b"\x03")
        assert recorder.wait(timeout=60) in ended_by(signal.SIGINT)
    os.close(keyboard)
    os.close(terminal)
    assert_is_whole(tr)


def assert_ended_early(tr, done, cause, *options):
    assert done.stdout == "done\n"
    assert cause in done.stderr
    assert 0 < tr.counts(*options)["leaf"] < 5000000
    assert "incomplete" in tr("report", *options).stderr


def test_a_limit_on_file_size_ends_only_the_trace(tr, program):
    done = tr.record("--exact", program, "churn", 5000000,
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200000, 200000)))
    assert_ended_early(tr, done, "File too large")


def test_the_trace_ends_before_the_disk_is_full(tr, program):
    (tr.cwd / "small").mkdir()
    done = with_small_mount(tr, "small", "256k",
                            '"$0" record --exact -d small/trace "$1" churn 5000000; cp -a small/trace .; '
                            'head -c 4096 /dev/zero >small/room-is-left', program)
    assert_ended_early(tr, done, "nearly full", "-d", "trace")


def test_dev_shm_is_not_used(tr, program):
    done = with_small_mount(tr, "/dev/shm", "4k", f'"$0" record "$1" churn {CALLS}; ls -A /dev/shm', program)
    assert done.stdout == "done\n"
    assert_is_whole(tr)


def test_a_recording_is_private_and_leaves_nothing_behind(tr, program):
    (scratch := tr.cwd / "scratch").mkdir()
    with paused(tr, program, umask=0, env={**os.environ, "TMPDIR": str(scratch)}) as (recorder, pid):
        assert [int(row["perms"], 8) & 0o777 for row in segments_of(recorder.pid)] == [0o600]
        assert "/dev/shm" not in Path(f"/proc/{pid}/maps").read_text()
        assert recorder.communicate("\n", timeout=60)[0] == "done\n"
    assert not segments_of(recorder.pid) and not list(scratch.iterdir())
    [trace] = tr.cwd.glob("*.data")
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [trace, *trace.iterdir()]} == {0}


@pytest.mark.parametrize("seed", range(9, 9 + int(os.environ.get("TRACERY_TEST_SEEDS", 2))))
@pytest.mark.parametrize("spots, length", [(1, 1 << 30), (1, 600), (50, 4096), (200, 8), (100, 1)])
def test_a_scribble_on_shared_memory_is_told(tr, program, seed, spots, length):
    done = tr.record(program, "scribble", seed, spots, length, timeout=30)
    assert done.stdout == "done\n"
    assert "overwritten" in done.stderr
    assert "overwritten" in tr("report").stderr


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a file to another user")
def test_a_setuid_program_is_refused_with_the_reason(tr, program):
    if os.statvfs(tr.cwd).f_flag & os.ST_NOSUID:
        pytest.skip("the file system ignores setuid")
    copy = shutil.copy(program, tr.cwd)
    os.chown(copy, 65534, -1)
    os.chmod(copy, 0o4755)
    done = tr.record(copy, "churn", 1, status=None)
    assert done.returncode != 0 and done.stdout == "" and "is setuid" in done.stderr
    done = tr.record("sh", "-c", f"{copy} churn 1")
    assert done.stdout == "done\n" and "is setuid" in done.stderr
