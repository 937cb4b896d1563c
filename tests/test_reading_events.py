"""Events, times off the CPU and dropped stretches in the readers, on traces with known times."""

import re

import pytest

import blocks
from blocks import Block, encode, plain_column, write_trace, zigzag

START = 5_000_000_000
SCHEDULE, PREEMPTED = "linux:schedule", "linux:schedule (pre-empted)"
FLAGS = {"main": 0, "serve": 0, "quick": 0, SCHEDULE: 2, PREEMPTED: 4, "sys_read": 8, "ready": 32, "queue": 64,
         "app:tick": 128, "linux:task-new": 128 + 256}
IDS = {name: number for number, name in enumerate(FLAGS, 1)}
TEXT, NUMBER = 1, 2

# Calls as (name, start, end, callees or a value), in microseconds.
RUN = [("linux:task-new", 0, 0), ("sys_read", 1, 4, [(SCHEDULE, 2, 3)]), (SCHEDULE, 5, 6),
       ("main", 10, 1000, [
           ("quick", 11, 13, [("app:tick", 12, 12, "n=1")]),
           ("serve", 20, 520, [("app:tick", 21, 21, "n=2\x1b"), ("queue", 22, 22, -5),
                               ("sys_read", 30, 340, [(SCHEDULE, 35, 335)]), (PREEMPTED, 400, 440),
                               ("quick", 450, 452), ("ready", 500, 500)]),
           ("quick", 600, 602)])]


def steps(calls):
    for name, start, end, *more in calls:
        inner = more[0] if more else []
        value = (b"" if isinstance(inner, list) else encode(zigzag(inner)) if isinstance(inner, int)
                 else encode(1 + 2 * len(inner), inner.encode()))
        yield START + 1000 * start, IDS[name], value
        yield from steps(inner if isinstance(inner, list) else [])
        yield START + 1000 * end, None, b""


def chunks(calls, size, task=1):
    """With so many ops in each."""
    stack, now, ops = [], START, list(steps(calls))
    for sequence, at in enumerate(range(0, len(ops), size)):
        details = encode(0, len(stack), *[encode(function, 0, zigzag(now - start), now - start, children)
                                          for function, start, children in stack])
        first, codes, deltas, keys, values = now, [], [], [], b""
        for time, function, value in ops[at:at + size]:
            codes.append(3 if function else 0)
            deltas.append(time - now)
            now = time
            if function:
                stack.append([function, time, 0])
                keys.append(2 * function + bool(value))
                values += value and encode(len(value), value)
            elif (start := stack.pop()[1]) and stack:
                stack[-1][2] += time - start
        columns = [bytes(codes), b"\xff" * len(codes), encode(*deltas), encode(*keys), b"", details, values]
        yield Block(blocks.CHUNK, b"".join(map(plain_column, columns)), task=task, sequence=sequence, pid=70,
                    tid=69 + task, op_count=len(codes), function_limit=len(IDS) + 1, first_time=first, last_time=now)


def write(tr, calls, *more):
    functions = [encode(0, 0, 0 if flags else 50, flags, 0, 0, name, "", "") for name, flags in FLAGS.items()]
    types = encode(0, TEXT, 12, 8, 0, 0, "", 0, NUMBER, 1, 8, 0, 0, "")
    write_trace(tr.cwd / "tr.data", [
        Block(blocks.FUNCTIONS, encode(1, *functions)),
        Block(blocks.SIGNATURES, types + encode(1, IDS["app:tick"], 0, 1, TEXT, 0, 1, IDS["queue"], 0, 1, NUMBER, 0)),
        *more, Block(blocks.END)], calls)


@pytest.fixture(params=[100, 1], ids=["one chunk", "a chunk for each op"])
def trace(tr, request):
    write(tr, chunks(RUN, request.param))
    return tr.cwd / "tr.data"


def outline(tr, *options):
    """On one line, as "main{ quick /linux:schedule/ }"."""
    text = re.sub(r"\} /\* .* \*/", "}", tr("replay", "-f", "none", *options).stdout)
    return " ".join(re.sub(r"\(\);|\(\) |\* | \*", "", text).split())


def self_times(tr, *options):
    rows = tr("report", "-f", "self", "--format=csv", *options).stdout.splitlines()[1:]
    return {name: int(time) // 1000 for time, name in (row.split(",") for row in rows)}


def test_replay(tr, trace):
    assert tr("replay", "-f", "duration", "-F", "serve").stdout.splitlines()[1:] == """\
            | serve() {
            |   /* app:tick (n=2\\x1b) */
            |   /* counter: queue = -5 */
            |   sys_read() {
 300.000 us |     /* linux:schedule */
 310.000 us |   } /* sys_read */
  40.000 us |   /* linux:schedule (pre-empted) */
   2.000 us |   quick();
            |   /* mark: ready */
 500.000 us | } /* serve */""".splitlines()


def test_flat_and_raw(tr, trace):
    flat, raw = tr("replay", "--flat").stdout, tr("dump").stdout
    assert "[2] !!! 70: app:tick (n=1) time (5000012000)\n[3] <==" in flat
    assert re.findall(r"!!! 70: (linux.*) time", flat) == re.findall(r"\[event\] (linux.*)\(", raw) == [
        "linux:sched-out", "linux:sched-in", "linux:sched-out (pre-empted)", "linux:sched-in"]
    assert "  app:tick: n=1\n" in raw


TICKS = "/app:tick (n=2\\x1b)/ /counter: queue = -5/"


@pytest.mark.parametrize("options, expected", [
    ("-D 2", "main{ quick serve quick }"),
    ("-D 1 --event-full", "/linux:task-new/ /linux:schedule/ /linux:schedule/ main"),
    ("-D 1 --kernel-full", "sys_read main"),
    ("--kernel-only", "sys_read"),
    ("-t 100us", f"main{{ serve{{ {TICKS} sys_read{{ /linux:schedule/ }} /mark: ready/ }} }}"),
    ("-t 400us -H serve", f"main{{ {TICKS} /mark: ready/ }}"),
    ("-t 400us -r 5us~100us", f"main{{ serve{{ {TICKS}"),
    ("-C quick", f"main{{ quick{{ /app:tick (n=1)/ }} serve{{ {TICKS} quick /mark: ready/ }} quick }}"),
    ("-C ready", f"main{{ serve{{ {TICKS} /mark: ready/ }} }}"),
    ("-F sys_read -Z 10 -N sched.", "sys_read{ /linux:schedule/ }"),
    ("-F sys_read -N linux:schedule", "sys_read"),
    ("-F serve --no-event", "serve{ /counter: queue = -5/ sys_read quick /mark: ready/ }"),
])
def test_filters(tr, trace, options, expected):
    assert outline(tr, *options.split()) == expected


@pytest.mark.parametrize("option, expected", [
    ("--no-pager", {"serve": 148, "sys_read": 10, SCHEDULE: 300, PREEMPTED: 40}),
    ("--no-sched-preempt", {"serve": 188, "sys_read": 10, SCHEDULE: 300}),
    ("--no-sched", {"serve": 188, "sys_read": 310}),
    ("--no-event", {"serve": 188, "sys_read": 310}),
])
def test_hidden_time_goes_back_to_the_caller(tr, trace, option, expected):
    assert self_times(tr, option) == {"main": 486, "quick": 6, "ready": 0, "queue": 0} | expected


def test_another_thread_splits_a_time_off_the_cpu(tr):
    write(tr, [*chunks([("main", 0, 9, [(SCHEDULE, 1, 8)])], 9), *chunks([("quick", 2, 3)], 9, task=2)])
    assert outline(tr) == "main{ /linux:sched-out/ quick /linux:sched-in/ }"


@pytest.mark.parametrize("limits", [(12, 25), (100, 200), (345, 601), (515, 2000)])
@pytest.mark.parametrize("threshold", ["1us", "305us", "600us"])
def test_a_range_under_a_threshold_is_a_part_of_the_whole(tr, trace, limits, threshold):
    first, last = (f"5.{time:06}000" for time in limits)
    options = ["replay", "-f", "time", "--no-merge", "-t", threshold]
    whole = tr(*options).stdout.splitlines()[1:]
    assert tr(*options, "-r", f"{first}~{last}").stdout.splitlines()[1:] == [
        row for row in whole if first <= row.split()[0] <= last]


@pytest.mark.parametrize("text", ["5.0003 first one\n5.00055 second\n",
                                  "\ufeff# notes\r\n\r\n  5.000550000\tsecond \r\n5,0003: first one"])
def test_external_events(tr, trace, text):
    (trace / "extern.dat").write_bytes(text.encode())
    assert outline(tr, "-D", "2") == (
        "main{ quick serve{ /external-data: first one/ } /external-data: second/ quick }")
    assert outline(tr, "-D", "1", "-r", "500us~900us") == "/external-data: second/"
    assert tr("dump").stdout.count("[event] external-data") == 2
    assert "external" not in tr("report").stdout + tr("replay", "--no-event").stdout
    assert tr("replay").stderr == ""


@pytest.mark.parametrize("data, message", [(b"5.0003 fine\n\n12:30 lunch\n", "line 3: a line must start with a time"),
                                           ("5.0003 wide".encode("utf-16"), "save it as UTF-8"),
                                           (b"1798200000.5 by date\n", "on the trace's clock")])
def test_mistakes_in_external_events_are_named(tr, trace, data, message):
    (trace / "extern.dat").write_bytes(data)
    assert message in tr("replay").stderr


def test_what_was_dropped_on_purpose_is_no_damage(tr):
    kept = list(chunks(RUN, 5))[4:]
    write(tr, kept, Block(blocks.DROPPED, encode(0, kept[0].first_time, "--max-size")))
    assert tr("replay").stderr == ("tracery: tr.data covers only a part of the run, because of --max-size: "
                                   "from 5.000035000 to 5.001000000\n")
    assert outline(tr).startswith("/earlier calls were not kept/")
    assert self_times(tr).items() >= {"main": 486, "serve": 148, "sys_read": 10}.items()
    assert "covers only         : from 5.000035000" in tr("info").stdout


def test_functions_that_were_unhooked_during_the_run(tr):
    write(tr, chunks(RUN, 100), Block(blocks.UNHOOKED_LATER, encode(START + 7, "too hot", IDS["quick"])))
    assert tr("info", "--unhooked").stdout.endswith("during the run: 1\nquick@[unknown]: too hot, at 5.000000007\n")


def test_times_off_the_cpu_are_looked_up_whatever_the_filters(tr):
    periods = Block(blocks.OFF_CPU, encode(0, 300_000, 0, 65_000, 40_000, 1), task=1, pid=70, tid=70,
                    first_time=START + 35_000, last_time=START + 440_000)
    write(tr, [*chunks(RUN, 100), periods], Block(blocks.INFO, encode("context switches", "yes")))
    rows = tr("report", "-f", "cpu,blocked,preempted", "--format=csv", "-D", "2").stdout.splitlines()
    assert "160000,300000,40000,serve" in rows
