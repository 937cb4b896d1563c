"""Functions that stop reading the clock leave the same calls in the trace. TRACERY_TEST_SEEDS=N tries more."""

import os
import random
import re
from collections import defaultdict

import pytest

from harness import MODES

SEEDS = range(int(os.environ.get("TRACERY_TEST_SEEDS", 10)))
ORDERED = ["--level", "ordered"]


def wanderer(build, mode="dynamic", cc="gcc", *flags):
    return [*MODES[mode][1], build("wander.cpp", "-O2", "-pthread", *MODES[mode][0], *flags, cc=cc)]


def threads_of(tr):
    """Each thread's entries, exits and changes of stack, with nothing that differs from run to run."""
    threads = defaultdict(list)
    replay = tr("replay", "-f", "tid", "--no-event", "--no-merge").stdout
    for row in re.sub(r"stack \d+", "stack", replay).splitlines():
        tid, is_call, text = row.partition(" | ")
        if is_call and not tid.startswith("#"):
            threads[tid].append(text)
    return sorted(threads.values())


def check_same_calls(tr, options, *command):
    exact = tr.record("--exact", *command, status=None)
    expected = threads_of(tr)
    done = tr.record(*options, *command, status=None)
    assert (done.returncode, done.stdout) == (exact.returncode, exact.stdout), done.stderr
    seen = threads_of(tr)
    assert len(seen) == len(expected) and sum(map(len, expected)) > 1000
    for rows, expected_rows in zip(seen, expected):
        if rows != expected_rows:
            at = next(i for i, pair in enumerate(zip([*rows, 0], [*expected_rows, 1])) if pair[0] != pair[1])
            assert rows[max(at - 20, 0):at + 5] == expected_rows[max(at - 20, 0):at + 5], command


@pytest.mark.parametrize("seed", SEEDS)
def test_the_same_calls_as_with_exact(build, tr, seed):
    choices = random.Random(seed)
    features = "".join(letter for letter in "tlcbxjsSuUhHypfm" if choices.random() < 0.8)
    program = wanderer(build, *[("dynamic", "gcc"), ("pg", "gcc"), ("patchable", "clang")][seed % 3])
    options = choices.choice([[], [], ["-b", "64K"], ["--no-tsc"]])
    if seed % 2:
        check_same_calls(tr, [*ORDERED, *options], *program, seed, 30000, features + "k" * (seed % 4 == 1))
    else:
        check_same_calls(tr, ["-b", "256K", *options], *program, seed, 200000, features + "k" * (seed % 4 == 2))


@pytest.mark.parametrize("features", ["tlsS", "tlHy", "tlUy"], ids=["signal stack", "by hand", "context"])
def test_a_stack_in_a_local_array(build, tr, features):
    check_same_calls(tr, ORDERED, *wanderer(build), 1, 20000, features)
