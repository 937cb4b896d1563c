"""Functions that stop reading the clock leave the same calls in the trace. TRACERY_TEST_SEEDS=N tries more."""

import json
import os
import random
import re
import signal
from collections import defaultdict

import pytest

from features import require_context_switches
from harness import IS_SANITIZED, MODES, ROOT, TRACERY, Tracer
from made_up import columns
from services import Service, start_recorder
from test_steering import finish
from test_switches import FORBID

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


def check_times(tr):
    """Estimates too add up, and never run backwards."""
    tasks = json.loads(tr("report", "--task", "--format=json").stdout)
    assert sum(own for own, in columns(tr, "self").values()) == sum(task["total"] for task in tasks)
    times = defaultdict(list)
    for time, tid in re.findall(r"^ *([\d.]+) +(\d+):", tr("dump", "--no-event").stdout, re.MULTILINE):
        times[tid].append(int(time.replace(".", "")))
    assert times and all(own == sorted(own) for own in times.values())


def check_same_calls(tr, options, *command):
    exact = tr.record("--exact", *command, status=None)
    expected = threads_of(tr)
    done = tr.record(*options, *command, status=None)
    assert (done.returncode, done.stdout) == (exact.returncode, exact.stdout), done.stderr
    assert tr.fact("untimed calls")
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


@pytest.fixture(params=["perf_event", "refused"])
def either_tr(request, build, tr):
    return tr if request.param == "perf_event" else Tracer(tr.cwd, [build(FORBID)])


@pytest.mark.parametrize("options", ["--num-thread 8 -b 256K", "--num-thread 1 -b 64K"])
def test_levels_change_while_other_threads_are_in_the_calls(build, tr, options):
    check_same_calls(tr, options.split(), *wanderer(build), 7, 50000, "tlcbxjsp", 4)


def test_times_add_up_and_never_run_backwards(build, either_tr):
    check_same_calls(either_tr, ORDERED, *wanderer(build), 8, 20000, "tlcbxjs", 2)
    check_times(either_tr)


@pytest.mark.parametrize("options", ["-F f8", "-N f4 -N take_a_way", "-F f9 -N f2 -H f3", "--flight=16M", "-U f[35]"])
def test_other_options_keep_the_same_calls(build, tr, options):
    check_same_calls(tr, ORDERED, *options.split(), *wanderer(build), 9, 30000, "tlcbxjsuy")


def test_a_flight_recorder_that_drops_calls_keeps_the_rest_in_shape(build, tr):
    tr.record(*ORDERED, "--flight=16M", "-b", "64K", "--no-libcall", *wanderer(build), 3, 100000, "t")
    assert not [call.name for root in tr.calls() for call in root.walk()
                if call.unwound or (call.name == "f1" and call.callees)]


CALLS = r"""
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>
#define TRACED __attribute__((noipa))

static volatile long sum, pid;

/* With no call that a hook could see. */
static inline __attribute__((always_inline)) void die(int by_signal)
{
    if (by_signal) {
        long result = SYS_kill;
#ifdef __x86_64__
        __asm__ volatile("syscall" : "+a"(result) : "D"(pid), "S"(SIGKILL) : "rcx", "r11");
#else
        __asm__ volatile("mov x8, %0; mov x0, %1; mov x1, 9; svc 0" :: "r"(result), "r"(pid) : "x0", "x1", "x8");
#endif
    }
    __builtin_trap();
}

TRACED void leaf(int way) { if (way == 1 || way == 2) die(way == 2); sum++; }
TRACED void middle(int way) { leaf(way); if (way > 2) die(way == 4); sum++; }
TRACED long named(long n) { sum++; leaf(0); return n; }
TRACED void jumping(int way) { sum++; leaf(way); }
TRACED void rare(void) { sum++; middle(0); }
TRACED void lengthy(void) { for (int i = 0; i < 20000; i++) sum++; leaf(0); }

int main(int argc, char **argv)
{
    long count = atol(argv[1]), way = atoi(argv[2]);

    pid = getpid();
    for (long i = 0; i < count; i++) {
        middle(0);
        if (way < 0 && i % 20 == 0)
            named(i), jumping(0);
        if (way < 0 && i % 1000 == 0)
            rare();
        if (way < 0 && i % 100 == 0)
            lengthy();
    }
    middle(way < 0 ? 0 : way);
}
"""


@pytest.mark.parametrize("way, open_calls", [
    (1, ["leaf", "middle", "main"]), (2, ["leaf", "middle", "main"]), (3, ["middle", "main"]), (4, ["middle", "main"]),
], ids=["crash in", "killed in", "crash after", "killed after"])
def test_the_trace_shows_which_calls_were_open_at_the_end(build, tr, way, open_calls):
    tr.record(*ORDERED, "-P", ".", build(CALLS, "-O2"), 100, way, status=None)
    assert re.findall(r"^\[\d+\] (\w+)", tr("replay").stdout, re.MULTILINE) == open_calls
    assert columns(tr, "call,total-est")["leaf"][1] > 0 and tr.counts()["leaf"] == 101


def test_a_short_run_is_timed_throughout(build, tr):
    tr.record("-b", "64K", "-P", ".", build(CALLS, "-O2"), 49900, 0)
    assert tr.counts()["leaf"] == 49901 and not tr.fact("untimed calls")


@pytest.mark.parametrize("options", ["-A named@arg1 -A jumping@arg1", "-R named@retval -R jumping@retval",
                                     "-T named@color=red -T jumping@color=red", "-P named -P jumping"])
def test_rare_long_and_named_calls_keep_exact_times(build, tr, options):
    tr.record("-b", "256K", "-P", ".", *options.split(), build(CALLS, "-O2"), 300000, -1)
    replay = tr("replay", "-f", "timing", "-F", "named|jumping|rare|lengthy", "-D", "1", "--no-event").stdout
    assert len(re.findall(r"(?:measured|adjusted) +\|", replay)) == 15000 + 15000 + 300 + 3000
    assert columns(tr, "total-est")["middle"][0] > 0


def test_the_head_of_a_ring_wraps(build, tr):
    if IS_SANITIZED:
        pytest.skip("a sanitized command takes minutes for so many calls")
    count = (1 << 32) // 32 + 100000
    tr.record("--no-event", "--no-libcall", "-P", "^(main|middle|leaf)$", build(CALLS, "-O2"), count, 0)
    assert tr.fact("number of calls") == str(2 * (count + 1) + 1)


@pytest.mark.parametrize("filters", [[], ["-F", "handle"]])
def test_a_process_is_attached_to_again_and_again(build, tr, filters):
    options = [*ORDERED, *filters, "-P", ".", "--no-libcall", "-b", "64K"]
    with Service(build("service.c", "-O2", "-pthread", name="service"), "s") as service:
        for is_killed in [False, True, False]:
            recorder = start_recorder(tr, service.pid, *options)
            service.ask(times=2000)
            recorder.send_signal(signal.SIGKILL if is_killed else signal.SIGINT)
            recorder.communicate(timeout=60)
            service.ask(times=3)
            if not is_killed:
                assert {call.shape() for call in tr.calls("-F", "handle")} == {"handle(branch(leaf) mix(tiny tiny))"}
                # A call that ends by a tail call may stay timed for as long as it comes from the same place.
                found = columns(tr, "call,total-est")
                assert found["handle"][0] == 2000 and found["tiny"][1] > 0


def test_calls_stay_in_shape_when_live_ends_their_ordering(build, tr):
    program = build("service.c", "-O2", "-pthread", name="service")
    with Service(TRACERY, "record", *ORDERED, "--no-libcall", "-P", ".", program, "", cwd=tr.cwd) as service:
        service.ask(times=99)
        tr("live", "-p", service.pid, "-N", "leaf")
        service.ask(times=100)
        finish(service)
    assert [call.shape() for call in tr.calls("-F", "handle")] == (
        ["handle(branch(leaf) mix(tiny tiny))"] * 100 + ["handle(branch mix(tiny tiny))"] * 100)
    assert tr.fact("untimed calls")


# The stalls are long, so that the busiest machine lets the recorder see them. tests/unit/consumer.c has short ones.
STALL = 300_000


def record_stall(tr, build, how, features):
    """The hooks of waits would time its sleep, and hold up the call that lets the recorder go on."""
    tr.record("-P", ".", "-U", "continue_recorder", *["--no-waits"] * ("sleep" in how or "s" in features),
              build("stall.c", "-O2", "-pthread"), how, STALL, 1, features)
    assert columns(tr, "total-est")["tiny"][0] > 0


def check_stall_is_found(tr, how):
    """Other calls may have been pre-empted for as long."""
    caller, = tr.calls("-F", "caller", "-t", f"{STALL // 2}us", "--no-event")
    assert ("tiny(wcscspn)" if how == "library" else "tiny") in [call.shape() for call in caller.callees]
    assert "tiny" in tr("report", "--slowest", "20", "-F", "caller", "--no-event").stdout


@pytest.mark.parametrize("how, features", [("spin", ""), ("sleep", "i"), ("library", "")])
def test_a_tiny_call_that_is_slow_for_once_is_found(build, either_tr, how, features):
    record_stall(either_tr, build, how, features)
    check_stall_is_found(either_tr, how)


@pytest.mark.parametrize("how, features", [("caller-spin", ""), ("caller-spin", "s"), ("caller-sleep", "s")])
def test_a_callers_stall_stays_its_own(build, either_tr, how, features):
    record_stall(either_tr, build, how, features)
    assert columns(either_tr, "self", "--no-event")["caller"][0] >= STALL * 1000 // 2


def test_a_stall_is_found_in_one_of_several_busy_threads(build, tr):
    record_stall(tr, build, "sleep", "t")
    check_stall_is_found(tr, "sleep")


@pytest.mark.parametrize("how", ["spin", "library"])
def test_samples_find_a_stall_while_the_recorder_is_stopped(build, tr, how):
    require_context_switches()
    record_stall(tr, build, how, "s")
    check_stall_is_found(tr, how)


def test_calls_among_dense_zones_stay_timed(build, tr):
    tr.record(build(ROOT / "tests/bench/calls.c", "-O2", "-pthread", "-DZONES"), "28")
    [row] = [row for row in json.loads(tr("report", "--format=json", "-f", "call,total-est").stdout) if row["name"] == "fib"]
    assert row["call"] >= 10**6 and row["total-est"] < row["call"] / 10
