"""A program that installs a seccomp filter is not killed for the runtime's system calls."""

import signal

import pytest

from harness import run

STEPS = 300000


@pytest.fixture
def program(build):
    return build("sandboxed.c", "-O1", "-pthread")


@pytest.mark.parametrize("options", ["", "--exact -b 64K", "-A step@arg1/s", "-F work"])
def test_every_call_is_recorded_under_a_filter_that_allows_the_runtime_nothing(tr, program, options):
    assert tr.record(*options.split(), program, "work").stdout == "done\n"
    assert tr.counts("-F", "work")["step"] == STEPS


def test_a_filter_concerns_only_its_own_thread_and_later_ones(tr, program):
    done = tr.record(program, "thread")
    assert done.stdout == "done\n" and "seccomp filter forbids" in done.stderr
    assert tr.counts()["step"] == 1 + 2 * STEPS


def test_a_filter_that_the_kernel_refuses_changes_nothing(tr, program):
    assert "seccomp" not in tr.record(program, "refused").stderr
    assert tr.counts()["step"] == 1 + STEPS


def test_a_program_whose_runtime_would_be_killed_runs_untraced(tr, program):
    done = tr.record(program, "exec")
    assert done.stdout == "done\n" and "1 programs are missing" in done.stderr


def test_waits_are_still_recorded(tr, program):
    assert "seccomp" not in tr.record(program, "sleep").stderr
    assert "slept" in tr("report", "--why", "usleep").stdout


def test_the_strict_mode_ends_the_recording(tr, program):
    if run(program, "strict", cwd=tr.cwd, status=None).returncode:
        pytest.skip("this system cannot forbid it")
    done = tr.record(program, "strict")
    assert done.stdout == "done\n" and "strict mode" in done.stderr and tr.counts()["step"] == 1


def test_the_programs_own_forbidden_call_still_kills_it(tr, program):
    assert tr("record", program, "forbidden", status=128 + signal.SIGSYS).stdout == ""
