"""Recording tests/programs/bounded.c, and telling which of its steps a trace holds."""

import contextlib
import os
import re
import signal
import subprocess
import threading
import time

from harness import TRACERY

STEPS = ["--no-libcall", "-A", "step@arg1/i,arg2/s"]
MB = 1 << 20


def stepper(build):
    return build("bounded.c", "-pg", "-pthread")


def steps_in(tr, *options):
    return [int(number) for number in re.findall(r"\| +step\((\d+),", tr("replay", *options).stdout)]


def size_of(trace):
    """As `du` counts, or as `ls -l` does if that is more."""
    size = 0
    for path in [trace, *trace.iterdir()]:
        with contextlib.suppress(FileNotFoundError):
            status = path.stat()
            size += max(status.st_size, status.st_blocks * 512)
    return size


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextlib.contextmanager
def started(tr, *words, env=None):
    """tracery, in a process group that outlives neither the test nor two minutes."""
    with subprocess.Popen([TRACERY, *map(str, words)], cwd=tr.cwd, env=env, text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True) as process:
        def end():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

        (watchdog := threading.Timer(120, end)).start()
        try:
            yield process
        finally:
            watchdog.cancel()
            end()


def go_on(recorder):
    """Answers the program's "wait", and returns its next line."""
    print(file=recorder.stdin, flush=True)
    return recorder.stdout.readline()
