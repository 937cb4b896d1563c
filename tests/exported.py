"""Traces for the tests of the exports, and the figures that each export must agree with."""

import contextlib
import csv
import fcntl
import io
import os
import re
import signal
import subprocess
from collections import Counter, namedtuple

import pytest

from harness import TRACERY

SCENES = {"threads": 8, "forks": 6, "fibers": 5, "deep": 1500, "names": None}
ODD_NAME = 'a "b" <i>&lt;\\'
SUSPENDED = "(suspended)"
ZONE = 'a;b "zone" 1'

Figures = namedtuple("Figures", "calls total self")  # each a Counter by name
Slice = namedtuple("Slice", "track depth start end name paused")


def record_scene(build, tr, scene, size=None, *options):
    """Returns the options to read it with."""
    if scene == "names":
        tr.record("--srcline", "-A", "say@arg1/s", "-R", "say@retval/c", *options,
                  build("names.cpp", "-pg", name=ODD_NAME))
        return ["--demangle=full"]
    tr.record("--srcline", *options, build("exported.c", "-pg", "-pthread", name="exported"), scene, size or SCENES[scene])
    return []


def no_figures():
    return Figures(Counter(), Counter(), Counter())


def report(tr, *options):
    figures = no_figures()
    rows = csv.reader(io.StringIO(tr("report", "--format=csv", "-f", "total,self,call", *options).stdout))
    for total, own, calls, name in list(rows)[1:]:
        name = name.removeprefix("'")
        figures.calls[name], figures.total[name], figures.self[name] = int(calls), int(total), int(own)
    return figures


def of_stacks(stacks):
    """From pairs of a list of names, outermost first, and its own time."""
    figures = no_figures()
    for names, time in stacks:
        figures.self[names[-1]] += time
        for name in set(names):
            figures.total[name] += time
    return figures


def of_slices(slices):
    """`track` names a whole stack. A slice counts as a call even if a forked child has inherited it."""
    figures, path, open_names = no_figures(), [], Counter()
    for call in sorted(slices, key=lambda call: (call.track, call.start, call.depth)):
        if call.name == SUSPENDED:
            continue
        while len(path) > call.depth:
            open_names[path.pop().name] -= 1
        assert len(path) == call.depth, call
        time = call.end - call.start - call.paused
        figures.calls[call.name] += 1
        figures.total[call.name] += 0 if open_names[call.name] else time
        figures.self[call.name] += time
        if path:
            assert path[-1].start <= call.start <= call.end <= path[-1].end, (path[-1], call)
            figures.self[path[-1].name] -= time
        path.append(call)
        open_names[call.name] += 1
    return figures


def split_track_name(name):
    """The name of the whole stack, and the depth at which this track of it starts."""
    stack, depth = re.fullmatch(r"(.*?)(?:, from depth (\d+))?", name, re.DOTALL).groups()
    return stack, int(depth or 0)


def export(tr, name, *options):
    """The file, and what was said about it."""
    return tr.cwd / name, tr("dump", "-o", name, *options).stderr


def assert_same(figures, expected, kinds=Figures._fields, inherited=()):
    """A timeline also has a slice for each call that a forked child has `inherited`."""
    for kind in kinds:
        found, wanted = +getattr(figures, kind), getattr(expected, kind) + Counter(inherited if kind == "calls" else ())
        assert found == wanted, f"{kind}: too much {found - wanted}, too little {wanted - found}"


def inherited_in(scene):
    return ["main", "forks", "fork"] * 2 if scene == "forks" else []


@contextlib.contextmanager
def viewing(tr, *options, **environment):
    """`tracery view`, once it has printed its address. The port is fixed, so tests take turns."""
    with open(TRACERY) as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        headless = {key: value for key, value in os.environ.items() if key not in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")}
        with subprocess.Popen([TRACERY, "view", *options], cwd=tr.cwd, env=headless | environment, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE) as server:
            try:
                server.address = server.stdout.readline().strip()
                if not server.address:
                    assert "is in use" in server.stderr.read()
                    pytest.skip("another program has port 9001")
                yield server
            finally:
                server.send_signal(signal.SIGINT)
            assert server.wait(30) == 0, server.stderr.read()


def record_marks(build, tr, rounds):
    tr.record("-T", "step@read=page-fault", build("exported_marks.c", "-pg"), rounds)
