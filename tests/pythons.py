"""The Python interpreters that tests trace: those in TRACERY_PYTHONS, or else the one that runs the tests."""

import functools
import os
import sys
import textwrap
from pathlib import Path

import pytest

from harness import run

PYTHONS = os.environ.get("TRACERY_PYTHONS", "").split() or [sys.executable]
with_each_python = pytest.mark.parametrize("python", PYTHONS, ids=lambda path: Path(path).resolve().name)


@functools.lru_cache(maxsize=None)
def minor_version(python):
    return int(run(python, "-c", "import sys; print(sys.version_info.minor)", cwd="/").stdout)


def write(tr, text, name="app.py"):
    path = tr.cwd / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"))
    return name


def record_unchanged(tr, python, text, *options, status=0):
    """Records a script, which must print and end as it does untraced."""
    command = [python, write(tr, text), "an argument"]
    plain = run(*command, cwd=tr.cwd, status=status)
    traced = tr.record(*options, *command, status=status)
    assert traced.stdout == plain.stdout
    assert [line for line in traced.stderr.splitlines() if not line.startswith("tracery: ")] == \
        plain.stderr.splitlines()
    return traced


def qualified(python, name):
    """Before 3.11 a function has only its bare name."""
    return name if minor_version(python) >= 11 else name.rpartition(".")[2]


SERVER = """
    import sys, threading

    def step(n):
        return n + 1

    def spin():
        n = 0
        while True:
            n = step(n)

    def numbers():
        while True:
            yield 1

    def handle(line):
        return repr((sys.getprofile(), sys.gettrace())) if line == "hooks" else "ok" * next(source)

    def serve():
        for line in sys.stdin:
            print(handle(line.strip()), flush=True)

    source = numbers()
    if sys.argv[1:]:
        threading.Thread(target=spin, daemon=True).start()
    serve()
"""
