"""--max-size and --flight keep the newest calls, within their size."""

import os
import signal
import time

import pytest

from harness import nanoseconds, preloading
from stepping import MB, STEPS, go_on, size_of, started, stepper, steps_in, wait_until

BOUNDS = ["--max-size=1M", "--flight=1M"]


@pytest.fixture
def program(build):
    return stepper(build)


@pytest.mark.parametrize("bound", BOUNDS)
def test_the_newest_calls_are_kept_with_all_threads(tr, program, bound):
    assert tr.record(bound, "-b", "16M", *STEPS, "--no-sched", program, "sleeper", 30000).stderr == ""
    steps = steps_in(tr)
    assert 3000 < len(steps) < 7000 and steps == list(range(30001 - len(steps), 30001))
    assert size_of(tr.cwd / "tr.data") < (1 if "max" in bound else 1.2) * MB
    report = tr("report", "-f", "total,self")
    [warning] = tr("report", "-f", "call").stderr.splitlines()
    assert "only a part" in warning and bound.split("=")[0] in warning
    times = {row[26:]: (nanoseconds(row[:12]), nanoseconds(row[12:24])) for row in report.stdout.splitlines()[2:]}
    assert "wait_for_ever" in times
    total, own = times["sleeper"]
    assert total - own - times["wait_for_ever"][0] > 19e6, "the time of prepare() is not its caller's own"


@pytest.mark.parametrize("bound", BOUNDS)
def test_a_run_that_fits_is_whole(tr, program, bound):
    tr.record(bound, *STEPS, program, 1000)
    assert steps_in(tr) == list(range(1, 1001))
    assert tr("report", "-f", "call").stderr == ""


@pytest.mark.parametrize("bound", BOUNDS)
def test_many_short_threads_do_not_outgrow_the_bound(tr, program, bound):
    assert tr.record(bound, *STEPS, "--no-event", program, "threads", 8000, 10).stderr == ""
    assert size_of(tr.cwd / "tr.data") < (1 if "max" in bound else 1.2) * MB
    assert 500 < tr.counts()["short_lived"] < 8000
    assert steps_in(tr) == list(range(1, 11))
    assert len(tr("report", "-f", "call").stderr.splitlines()) == 1
    rows = tr("replay", "-f", "task", "-F", "short_lived").stdout.splitlines()[1:]
    assert {row.split()[0] for row in rows if "short_lived" in row} == {"prog"}, "each thread keeps its record"


def test_threads_that_end_while_the_recorder_is_stalled_stay_within_the_flights_size(build, tr, program):
    """Once the file "stall" exists, the recorder does nothing until the program has ended."""
    staller = build("""
        #include <stdio.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        #include <linux/wait.h>
        int waitid(int type, int id, void *info, int flags)
        {
            return syscall(SYS_waitid, type, id, info, rename("stall", "stalled") == 0 ? flags & ~WNOHANG : flags, NULL);
        }
    """, "-shared", "-fPIC", name="libstaller.so")
    with started(tr, "record", "--flight=1M", *STEPS, "--no-event", program, "threads", 5000, "wait", "threads", 2000,
                 env=preloading(staller)) as recorder:
        assert recorder.stdout.readline() == "waiting\n"
        (tr.cwd / "stall").touch()
        wait_until((tr.cwd / "stalled").exists)
        assert go_on(recorder) == "done\n" and recorder.wait(timeout=60) == 0
    assert size_of(tr.cwd / "tr.data") < 1.2 * MB and tr.counts()["short_lived"] > 2000


def test_an_idle_threads_old_chunk_costs_no_newer_threads_their_place(tr, program):
    """Its chunk is written half a second late, amid those of threads that are long over by then."""
    tr.record("--max-size=1M", *STEPS, "--no-event", program, "sleeper", "threads", 3000, "nap", 700, "threads", 700)
    assert tr.counts()["short_lived"] > 900


def test_max_size_holds_at_all_times_and_a_killed_recorder_leaves_a_trace(tr, program):
    with started(tr, "record", "--max-size", "1M", *STEPS, program, "wait", 10**9) as recorder:
        assert recorder.stdout.readline() == "waiting\n"
        print(file=recorder.stdin, flush=True)
        wait_until(lambda: any(int(path.name[6:]) > 20 for path in tr.cwd.glob("tr.data/calls-*")))
        for _ in range(50):
            recorder.send_signal(signal.SIGSTOP)
            os.waitpid(recorder.pid, os.WUNTRACED)
            assert size_of(tr.cwd / "tr.data") <= MB
            recorder.send_signal(signal.SIGCONT)
            time.sleep(0.002)
    steps = steps_in(tr)
    assert steps == list(range(steps[0], steps[-1] + 1))


def test_a_flight_writes_nothing_before_its_snapshot(tr, program):
    with started(tr, "record", "--flight", *STEPS, program, 1000, "wait") as recorder:
        assert recorder.stdout.readline() == "waiting\n"
        assert not list(tr.cwd.iterdir())
        assert go_on(recorder) == "done\n" and recorder.wait(timeout=60) == 0
    assert len(steps_in(tr)) == 1000


def test_snapshots_add_up_in_a_trace_that_is_whole_after_each(tr, program):
    def has_step(number):
        done = tr("replay", status=None)
        return f"step({number}," in done.stdout and "incomplete" not in done.stderr

    with started(tr, "record", "--flight=1M", *STEPS, program, "sleeper", 100, "wait", 8000, "wait", 5) as recorder:
        assert recorder.stdout.readline() == "waiting\n"
        for last in 100, 8100:
            recorder.send_signal(signal.SIGUSR2)
            wait_until(lambda: has_step(last))
            assert "wait_for_ever" in tr("report").stdout
            assert "another recording" in tr.record(program, status=1).stderr
            go_on(recorder)
        assert recorder.wait(timeout=60) == 0
    steps = steps_in(tr)
    assert steps[100] > 101 and steps == [*range(1, 101), *range(steps[100], 8106)]
    assert len(tr("report", "-f", "call").stderr.splitlines()) == 1


@pytest.mark.parametrize("words, message", [(["--max-size", "10K"], "at least 1M"), (["--flight=lots"], "give a size"),
                                            (["--flight", "-d", "absent/trace"], "cannot create")])
def test_what_cannot_work_is_refused_before_the_program_runs(tr, program, words, message):
    done = tr.record(*words, program, status=1)
    assert message in done.stderr and done.stdout == ""
