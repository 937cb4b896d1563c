"""A filter gives the same calls whenever it is applied, and whichever command reads them."""

import json
import random
import re
from collections import Counter

import pytest

from harness import MODES, Tracer, shape

ROOMS = ["leaf", "pair", "triple", "tail", "library", "jumper", "catcher", "escape"]
KEYS = ["-A", f"^({'|'.join(ROOMS)})$@arg1/i32"]
CASES = 20


def random_option(rng, has_arguments):
    room = rng.choice(ROOMS)
    name = rng.choice([room] * 6 + ["explore", "strtol", "^t", "er$"])
    comparison = rng.choice(["==", "!=", "<", "<=", ">", ">=", "&"])
    return rng.choice([
        ["-F", name], ["-N", name], ["-C", name], ["-H", name],
        ["-D", rng.randint(1, 6)], ["-Z", rng.choice([20, 80, 130, 200])], ["--no-libcall"],
        ["-F", f"{name}@depth={rng.randint(1, 3)}"],
        ["-T", f"{name}@depth={rng.randint(0, 3)}"],
        ["-T", f"{name}@size={rng.choice([0, 80, 130, 200])}"],
        ["-T", f"{name}@{rng.choice(['hide', 'trace', 'time=100s'])}"],
        ["-T", f"{room}@trace_off", "-T", f"{rng.choice(ROOMS)}@trace_on"],
        ["--trace=off", "-T", f"{room}@trace_on"],
        *[[option, f"{room}@if:arg1/i32{comparison}{rng.randint(1, 8)}"] for option in "-F -N".split()
          if has_arguments],
    ])


def by_thread(calls):
    threads = {}
    for call in calls:
        threads.setdefault(call.tid, []).append(call)
    return sorted(shape(roots) for roots in threads.values())


def every_call(calls):
    return [call for root in calls for call in root.walk()]


@pytest.mark.parametrize("mode, level", [("pg", "-O0"), ("pg", "-O2"), ("cyg", "-O2"), ("dynamic", "-O2")])
def test_filtering_early_and_late_agree(build, tr, mode, level):
    flags, hooks = MODES[mode]
    hooks = hooks + (KEYS if mode != "cyg" else [])
    program = build("maze.cpp", level, *flags, "-pthread")
    rng = random.Random(f"{mode}{level}")
    for threads in ("together", "in-turn"):
        tr.record("--no-event", "-d", threads, *hooks, program, 7, 25, threads)
    assert "escape!" in tr.shape("-d", "together")
    results = set()
    for _ in range(CASES):
        options = [word for _ in range(rng.randint(1, 4)) for word in random_option(rng, mode != "cyg")]
        threads = "together"
        if "trace_on" in str(options):  # it switches all threads, so none may race with another
            threads, options = "in-turn", options + ["-N", "pthread_join"]
        tr.record("--no-event", *hooks, *options, program, 7, 25, threads)
        late = by_thread(tr.calls("-d", threads, *options))
        assert by_thread(tr.calls()) == late, options
        results.add(str(late))
    assert len(results) > CASES / 2


def without_storm(calls):
    for call in calls:
        call.callees = without_storm(call.callees)
    return [call for call in calls if call.name not in ("gust", "rearm")]


@pytest.mark.parametrize("mode", ["pg", "cyg", "dynamic"])
def test_signal_handlers_do_not_disturb_a_filter(build, tr, mode):
    flags, hooks = MODES[mode]
    program = build("maze.cpp", "-O2", *flags, "-pthread", build("storm.c", "-c", *flags, name="storm.o"))
    words = ["--no-event", "--no-libcall", *hooks, program, 7, 150, "in-turn"]
    tr.record("-d", "whole", *words)
    assert tr.counts("-d", "whole")["gust"] > 0
    for options in map(str.split, ["-F pair", "-N catcher", "-F triple@depth=2", "-F explore -N jumper -D 5"]):
        tr.record(*options, *words)
        assert by_thread(without_storm(tr.calls())) == by_thread(without_storm(tr.calls("-d", "whole", *options))), options


def kept_by_time(calls, threshold):
    for call in calls:
        call.callees = kept_by_time(call.callees, threshold)
    return [call for call in calls if call.duration >= threshold or call.callees]


def test_a_call_exactly_at_the_threshold_is_kept(build, tr):
    tr.record("--no-event", build("kitchen.c", "-pg", "-fno-builtin"))
    exact = int(re.search(r"^(\d+),simmer$", tr("report", "--format=csv", "-f", "total").stdout, re.M)[1])
    assert tr.shape("-t", f"{exact}ns", "-F", "simmer") == "simmer"
    assert tr.shape("-t", f"{exact + 1}ns", "-F", "simmer") == ""


def test_the_time_filter_drops_the_shorter_calls(build, tr):
    program = build("maze.cpp", "-O2", "-pg", "-pthread")
    tr.record("--no-event", program, 3, 40, "together")
    durations = sorted(call.duration for call in every_call(tr.calls()))
    for threshold in (durations[len(durations) * tenths // 10] for tenths in (2, 5, 8)):
        assert by_thread(tr.calls("-t", threshold)) == by_thread(kept_by_time(tr.calls(), threshold))
    tr.record("--no-event", "-t", "1us", program, 3, 40, "together")
    assert min(call.duration for call in every_call(tr.calls())) >= 1000


@pytest.fixture(scope="module")
def long_trace(build, tmp_path_factory):
    tr = Tracer(tmp_path_factory.mktemp("long"))
    tr.record("--no-event", *KEYS, build("maze.cpp", "-O2", "-pg", "-pthread"), 11, 5000, "together")
    return tr


@pytest.mark.parametrize("options", [
    "-F pair -D 2", "-F explore -N triple -H tail", "-C escape -D 4", "-t 5us", "-Z 130 -D 3",
    "-F triple@if:arg1/i32==3", "-T tail@trace_off -T jumper@trace_on -D 3", "-T triple@depth=1 -F tail",
])
def test_parallel_readers_agree_with_replay(long_trace, options):
    tr, options = long_trace, options.split()
    rows = tr("replay", "-f", "none", "--no-args", *options).stdout
    replayed = Counter(re.findall(r"^ *(\w+)\(", rows, re.M))
    assert replayed and tr.counts(*options) == replayed

    graphed = Counter()
    for count, name in re.findall(r"\((\d+)\) (\w+)", tr("graph", "-f", "none", *options).stdout)[1:]:
        graphed[name] += int(count)
    assert graphed == replayed

    events = json.loads(tr("dump", "--chrome", "--no-args", *options).stdout)["traceEvents"]
    for phase in "BE":
        assert Counter(event["name"] for event in events if event["ph"] == phase) == replayed


def test_a_backtrace_shows_the_callers_that_a_filter_hides(long_trace):
    tr, wanted = long_trace, ["-T", "leaf@backtrace", "-f", "tid"]

    def backtraces(*options):
        return re.findall(r".*/\* \[.*", tr("replay", *wanted, *options).stdout)

    late = re.findall(r"[\d.]+(?= +\d+: \[entry\] leaf)", tr("dump", "-F", "leaf").stdout)[-50]
    expected = backtraces("-r", f"{late}~")
    assert len(expected) > 50 and backtraces("-r", f"{late}~", "-F", "leaf") == expected


@pytest.mark.parametrize("options", [
    "-F explore", "-N triple", "-F pair -H tail", "-F explore -D 5", "-C escape", "-Z 130 -N library",
    "-F explore -T pair@time=100s", "-T tail@trace -t 100s", "-F explore -T triple@size=200",
])
def test_filtering_early_and_late_agree_over_many_chunks(build, tr, long_trace, options):
    options = options.split()
    tr.record("--no-event", *KEYS, *options, build("maze.cpp", "-O2", "-pg", "-pthread"), 11, 5000, "together")
    assert tr.counts() == long_trace.counts(*options)

    def rows(tracer, *words):
        return Counter(tracer("replay", "-f", "none", "--no-merge", *words).stdout.splitlines())

    assert rows(tr) == rows(long_trace, *options)


@pytest.mark.parametrize("options", ["", "-F explore", "-t 1us"])
def test_self_times_add_up_over_many_chunks(build, tr, options):
    """Each chunk says what its open calls have spent in callees so far."""
    tr.record("--no-event", *options.split(), build("maze.cpp", "-O2", "-pg", "-pthread"), 11, 5000, "together")
    roots = tr("report", "--format=csv", "-f", "total", "-D", 1).stdout
    every = tr("report", "--format=csv", "-f", "self").stdout
    assert sum(map(int, re.findall(r"^\d+", every, re.M))) == sum(map(int, re.findall(r"^\d+", roots, re.M))) > 0


SWITCHED_BY_ANOTHER = """
#include <pthread.h>

static pthread_barrier_t turn;

void step(void) {}
void stop(void) {}
void start(void) {}

static void *steps(void *unused)
{
    for (int i = 1; i <= 3000; i++) {
        step();
        for (int side = 0; side < 2 && i % 1000 == 0; side++)
            pthread_barrier_wait(&turn);
    }
    return unused;
}

int main(void)
{
    pthread_t thread;

    pthread_barrier_init(&turn, NULL, 2);
    pthread_create(&thread, NULL, steps, NULL);
    for (int i = 0; i < 3; i++) {
        pthread_barrier_wait(&turn);
        i == 0 ? stop() : start();
        pthread_barrier_wait(&turn);
    }
    return pthread_join(thread, NULL);
}
"""


@pytest.mark.parametrize("mode", ["pg", "dynamic"])
def test_a_busy_thread_heeds_the_switch_of_another(build, tr, mode):
    flags, hooks = MODES[mode]
    tr.record(*hooks, "--no-libcall", "-T", "stop@trace_off", "-T", "start@trace_on",
              build(SWITCHED_BY_ANOTHER, *flags, "-pthread"))
    assert tr.counts()["step"] == 2000


NESTED = """
void leaf(void) {}
void other(void) {}
void deep(void) { leaf(); other(); }
void deeper(void) { deep(); }
int main(void) { leaf(); deep(); deeper(); other(); }
"""


@pytest.mark.parametrize("options, expected", [
    ("-e -F leaf", "leaf leaf leaf"),
    ("-T leaf@recover -F leaf", "leaf leaf leaf"),
    ("-e -H deep --no-libcall", "main(leaf leaf other deeper(leaf other) other)"),
    ("-e -D 2", "__monstartup __cxa_atexit main(leaf deep deeper other)"),
])
def test_calls_with_estimated_ends_nest_as_they_ran(build, tr, options, expected):
    tr.record(*options.split(), build(NESTED, "-pg"))
    assert tr.shape() == expected


ELSEWHERE = """
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

void leaf(void) {}
void handler(int number) { leaf(); }
void interrupted(void) { raise(SIGUSR1); leaf(); }
void spawn(void) { if (!vfork()) { leaf(); _exit(0); } }

int main(void)
{
    sigaltstack(&(stack_t){ malloc(1 << 16), 0, 1 << 16 }, NULL);
    sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK }, NULL);
    interrupted();
    interrupted();
    spawn();
}
"""


def test_filters_reach_into_a_hidden_handler_and_a_vfork_child(build, tr):
    program = build(ELSEWHERE, "-pg")
    tr.record("--no-libcall", "-F", "interrupted", "-H", "handler", program)
    assert tr.shape() == "interrupted(leaf leaf) interrupted(leaf leaf)"
    tr.record("--no-libcall", "-N", "interrupted", "-N", "spawn", "-H", "handler", program)
    assert tr.counts() == {"main": 1}
