"""Counted functions. Only a kernel lets --budget move one down in mid-run."""

import pytest

import test_budget
from check_patching import LIBRARY_CALLS
from machines import HERE, PROTECTED, needs_kernel
from test_patching import record_unchanged
from test_transparency import check

COUNTED = ["--level", "counted"]


def test_fork_and_exec(build, tr):
    test_budget.test_every_view_has_the_counts_of_a_fork_and_an_exec(build, tr)


@pytest.mark.parametrize("flags", [[PROTECTED], ["-fno-plt", "-fPIC"]])
def test_library_calls(build, tr, flags):
    program = build(LIBRARY_CALLS, "-O2", *flags)
    record_unchanged(tr, program, "-P", ".")
    recorded = tr.counts()
    record_unchanged(tr, program, "-P", ".", *COUNTED)
    assert tr.counts() == recorded and "rand" not in tr.shape()


@pytest.mark.parametrize("name, mode", [
    ("timer_storm.c", "dynamic"), ("live_registers.c", "dynamic"), ("tail_calls.c", "pg"), ("vfork_exec.c", "patchable"),
    ("async_cancel.c", "dynamic"), ("exception_destructors.cpp", "pg"),
])
def test_hard_programs(build, tr, name, mode):
    check(build, tr, name, mode, flags=["-DSLOWNESS=40", PROTECTED], options=COUNTED)


@needs_kernel
def test_a_budget_keeps_the_counts(build, tr):
    rounds = 3000000
    tr.record("-P", ".", "--budget", "60%", build(HERE / "hot.c", "-O2", PROTECTED), rounds)
    rows = test_budget.rows_of(tr)
    expected = {"light": 2 * rounds, "heavy": rounds, "forward": rounds, "nap": 1}
    assert any("counted-after" in row or "partial" in row for row in rows.values())
    assert all(rows[name]["call"] == count or rows[name].get("partial") for name, count in expected.items())
