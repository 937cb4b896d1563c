"""The recorder's pool of threads: when it grows, and that a trace does not depend on its size."""

import os
import re
import subprocess
from collections import Counter

import pytest

import blocks
from harness import TRACERY, run, with_small_mount
from services import start_recorder
from test_events import WithTracefs
from test_remote import receiver

THREADS, STEPS, CALLS_IN_LOAD = 10, 40, 3193
LOADS = THREADS * STEPS
CPUS = sorted(os.sched_getaffinity(0))


@pytest.fixture
def crowd(build):
    return build("crowd.c", "-pg", "-pthread")


def record(tr, crowd, chore, size, *options):
    done = tr.record("--num-thread", size, *options, crowd, chore, THREADS, size - 1)
    assert int(done.stdout) == size - 1
    return done


def call_graph(tr):
    """Each node with its count and indentation, in no order. What depends on the timing is left out."""
    graph = tr("graph", "-f", "none", "--no-event", "-N", "warm_up", "-N", "main").stdout
    return Counter((node.start(1) - node.start(), node[1]) for node in re.finditer(r"(?m)^[ |+-]*(\(\d+\) .*)", graph))


@pytest.mark.parametrize("chore, options, expected", [
    ("nothing", [], {"fib": LOADS * CALLS_IN_LOAD}),
    ("nothing", ["-b", "64K"], {"fib": LOADS * CALLS_IN_LOAD}),
    ("leaps", ["--level", "ordered"], {"jump": LOADS, "handler": LOADS}),
    ("nothing", ["-H", "load", "-D", "6"], {"fib": LOADS * 15, "load": 0}),
    ("nothing", ["-T", "load@time=1000s"], {"fib": 0, "do_nothing": LOADS}),
    ("zones", ["-C", "leaf"], {"fib": 0, "leaf": LOADS * 50}),
    ("zones", [], {"inner": LOADS * 50, "zone0": 2, "Zone0": 2}),
    ("zones", ["-N", "^zone.*7$"], {"inner": LOADS * 45}),
    ("fork", [], {"fib": (LOADS + LOADS // 8) * CALLS_IN_LOAD}),
    ("thread", [], {"fib": 2 * LOADS * CALLS_IN_LOAD, "short_thread": LOADS}),
    ("leaps", [], {"jump": LOADS, "handler": LOADS}),
    ("toggle", [], {"do_toggle": LOADS}),
    ("fiber", [], {"fiber_main": 1, "leaf": LOADS // 2}),
])
def test_a_trace_has_the_same_calls_with_1_thread_as_with_8(tr, crowd, chore, options, expected):
    traces = []
    for size in 1, 8:
        assert record(tr, crowd, chore, size, *options).stderr == ""
        counts = tr.counts()
        assert {name: counts[name] for name in expected} == expected
        traces.append(call_graph(tr))
    assert len(traces[0]) > 3 and traces[0] == traces[1]


def test_workers_name_the_addresses_among_arguments(tr, crowd):
    record(tr, crowd, "values", 8, "-A", "take@arg1/i32,arg2/s,arg3/p", "-T", "leaf@callsite", "--locks")
    seen = Counter(call.arguments for call in tr.calls("-F", "take"))
    assert seen == Counter(f'{n}, "{("even", "odd")[n % 2]}", &{("load", "leaf")[n // STEPS % 2]}'
                           for n in range(LOADS))


def test_each_busy_thread_gets_a_file_with_an_index(tr, crowd):
    record(tr, crowd, "more", 8)
    files = [blocks.read_blocks(path) for path in (tr.cwd / "tr.data").glob("calls-*")]
    assert 2 <= len(files) <= THREADS + 2
    for *listed, index in files:
        assert index.kind == blocks.INDEX and int.from_bytes(index.body[-4:], "little") == len(listed)
    assert tr.counts()["fib"] == 4 * LOADS * CALLS_IN_LOAD and tr("info").stderr == ""


def test_workers_leave_room_on_a_disk_that_fills(tr, crowd):
    (tr.cwd / "small").mkdir()
    script = '"$0" record -d small/trace --num-thread 8 -A fib@arg1 "$@"; "$0" report -d small/trace'
    done = with_small_mount(tr, "small", "3m", script, crowd, "more", 20, 0)
    assert "is nearly full" in done.stderr and "cannot write" not in done.stderr and " fib" in done.stdout


def test_the_flight_recorder_takes_the_snapshots_that_workers_come_upon(tr, crowd):
    assert "snapshot 1 is in" in record(tr, crowd, "snapshot", 8, "--flight").stderr
    assert tr.counts()["fib"] > 0


def test_workers_keep_to_the_maximum_size(tr, crowd):
    record(tr, crowd, "thread", 8, "--max-size", "1M", "-A", "fib@arg1", "-R", "fib@retval")
    assert sum(path.stat().st_size for path in (tr.cwd / "tr.data").iterdir()) <= 1 << 20
    assert 0 < tr.counts()["fib"] < 2 * LOADS * CALLS_IN_LOAD


def test_a_script_sees_the_calls_of_all_workers(tr, crowd):
    (tr.cwd / "count.py").write_text(
        "UFTRACE_FUNCS = ['load']\nseen = []\n"
        "def uftrace_entry(call): seen.append(call['tid'])\n"
        "def uftrace_end(): print(len(seen), len(set(seen)))\n")
    done = tr.record("--num-thread", 8, "-S", "count.py", crowd, "nothing", THREADS, 7)
    assert done.stdout.split() == ["7", str(LOADS), str(THREADS)]


def test_workers_send_to_a_host(tr, crowd):
    with receiver(tr) as server:
        record(tr, crowd, "zones", 8, *server.address)
        assert tr.counts("-d", "inbox/tr.data")["fib"] == LOADS * CALLS_IN_LOAD


def test_each_system_call_stays_in_its_function(tr, crowd):
    kernel = WithTracefs(tr.cwd, "tracefs")
    assert record(kernel, crowd, "wait", 8, "-k").stderr == ""
    assert tr.paths("-F", "do_wait").count("do_wait/usleep/sys_clock_nanosleep") == LOADS


def test_workers_serve_a_process_that_was_attached_to(tr, build):
    program = [build("crowd.c", "-pthread"), "zones", str(THREADS), "7", "ask"]
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "pid?\n"
        recorder = start_recorder(tr, process.pid, "-P", ".", "--num-thread", 8)
        assert process.communicate(f"{recorder.pid}\n")[0] == "7\n"
    assert "Sanitizer" not in recorder.communicate()[1] and recorder.returncode == 0
    assert tr.counts()["fib"] == LOADS * CALLS_IN_LOAD


def test_a_write_that_fails_in_a_worker_ends_the_trace_and_not_the_program(tr, crowd):
    done = run("sh", "-c", 'ulimit -f 200; exec "$0" "$@"', TRACERY, "record", "--num-thread", 8, crowd, "thread",
               THREADS, 0, cwd=tr.cwd)
    assert "cannot write to" in done.stderr and done.stdout
    assert 0 < tr.counts()["fib"] < 2 * LOADS * CALLS_IN_LOAD


@pytest.mark.parametrize("command", ["report", "report -s max --avg-total", "graph", "replay -D 5", "dump --chrome -D 5",
                                     "dump --format perfetto -D 5", "dump --flame-graph"])
def test_a_reader_gives_the_same_on_one_cpu_as_on_all(tr, crowd, command):
    record(tr, crowd, "zones", 1)
    words = [*command.split(), "-N", "warm_up"]  # a filter also keeps the answer from being saved
    alone = tr(*words, preexec_fn=lambda: os.sched_setaffinity(0, CPUS[:1])).stdout
    assert alone and tr(*words).stdout == alone


@pytest.mark.parametrize("options", [[], ["--num-thread", "8"]])
def test_one_busy_thread_starts_no_worker(tr, crowd, options):
    assert tr.record("-b", "64K", *options, crowd, "nothing", 1, 0).stdout == "0\n"


@pytest.mark.parametrize("cpu_count", [1, 2])
def test_the_pool_grows_up_to_the_cpus_that_the_recorder_may_use(tr, crowd, cpu_count):
    cpus = CPUS[:cpu_count]
    done = tr.record("-b", "64K", crowd, "nothing", THREADS, len(cpus) - 1,
                     preexec_fn=lambda: os.sched_setaffinity(0, cpus))
    assert int(done.stdout) == len(cpus) - 1


@pytest.mark.parametrize("quota, size", [("80000", 1), ("120000", min(len(CPUS), 2))])
def test_the_pool_keeps_to_the_quota_of_the_cgroup(tr, crowd, quota, size):
    script = f'echo {quota} 100000 > /sys/fs/cgroup/cpu.max; "$0" record -b 64K "$@"'
    done = with_small_mount(tr, "/sys/fs/cgroup", "64k", script, crowd, "nothing", THREADS, size - 1)
    assert int(done.stdout) == size - 1
