"""Samples of the CPU: how they are stored, `report --by module`, and the cost of the hooks."""

import shutil

import pytest

import blocks
from blocks import IN_HOOKS, IN_MODULE, IN_NO_MODULE, Block, encode, sample_block
from features import require_context_switches
from made_up import LIBRARY_CALL, START, TID, Function, Run, columns
from services import Service, attached
from test_remote import receiver

MS = 1_000_000
PROG, PLUG = IN_MODULE, IN_MODULE + 1
OTHER_TID = TID + 1
SYSTEM_CALL, ZONE = 8, 16


class SampledRun(Run):
    """Each millisecond of `spend` has a sample in its middle."""

    def __init__(self, **info):
        super().__init__(**info)
        self.runs = {}

    def spend(self, milliseconds, place):
        for _ in range(milliseconds):
            self.runs.setdefault((1, TID, MS), []).append((self.time + MS // 2, place))
            self.work(MS)

    def store(self, tr, *more_blocks, flags=0):
        self.save(tr.cwd / "tr.data", more_blocks=[sample_block(self.runs, flags), *more_blocks])


def selves(tr, *options):
    return {name: self / MS for name, (self,) in columns(tr, "self", "--by", "module", *options).items()}


def remark(tr, *options):
    return tr("report", "--by", "module", *options).stderr


@pytest.fixture
def run():
    """The library has no hooks. A second thread, which has met no hook, runs in it from 20 to 60 ms."""
    run = SampledRun()
    with run.inside("main"):
        run.spend(40, PROG)
        with run.inside("outer"):
            run.spend(40, PLUG)
            run.spend(20, IN_HOOKS)
            with run.inside("inner"):
                run.spend(10, PROG)
                run.spend(30, IN_NO_MODULE)
        run.off_cpu(100 * MS)
    run.runs[0, OTHER_TID, 2 * MS] = [(START + time * MS, PLUG) for time in range(21, 60, 2)]
    return run


WHOLE = {"prog": 50, "libplug.so": 80, "[no module]": 30, "linux:schedule": 100}


def test_time_goes_to_the_module_that_ran(tr, run):
    run.store(tr)
    assert columns(tr, "total,self,call,self-pct", "--by", "module") == {
        "prog": (240 * MS, 50 * MS, 3, 31.25), "libplug.so": (80 * MS, 80 * MS, 0, 50),
        "[no module]": (30 * MS, 30 * MS, 0, 18.75), "linux:schedule": (100 * MS, 100 * MS, 1, 35.71)}
    done = tr("report", "--by", "module", "--format=csv")
    assert done.stdout.splitlines()[3] == f"{80 * MS},{80 * MS},0,libplug.so"
    assert done.stderr.count("\n") == 1 and "come from 140 samples" in done.stderr
    assert tr("report").stderr == remark(tr, "-f", "call") == ""


@pytest.mark.parametrize("options, expected", [
    (f"--tid {TID}", WHOLE | {"libplug.so": 40}),
    ("-r 30ms~120ms", {"prog": 20, "libplug.so": 70, "[no module]": 10}),
    ("-F outer", {"prog": 10, "libplug.so": 40, "[no module]": 30}),
    ("-N inner --no-sched", {"prog": 40, "libplug.so": 40}),
    ("-D 1 --no-sched", {"prog": 40}),
    ("-t 50ms --no-sched", {"prog": 40, "libplug.so": 40}),
    ("-H outer --no-sched", {"prog": 50, "[no module]": 30}),
    ("--no-sched", {"prog": 50, "libplug.so": 80, "[no module]": 30})])
def test_only_the_samples_of_what_is_shown_count(tr, run, options, expected):
    run.store(tr)
    assert selves(tr, *options.split()) == expected


def test_a_filter_of_the_recorder_leaves_out_what_is_in_no_call(tr, run):
    run.store(tr, flags=1)
    assert selves(tr) == WHOLE | {"libplug.so": 40}


def test_a_library_gets_its_calls_and_what_it_ran_outside_them(tr):
    run = SampledRun()
    run.notes.append(Block(blocks.MODULE, encode(2, "[event]", "")))
    with run.inside("main"):
        with run.inside(Function("read", flags=LIBRARY_CALL, library="libplug.so")):
            run.spend(20, PLUG)
            run.call(Function("sys_read", flags=SYSTEM_CALL, module=2), 7 * MS)
        with run.inside(Function("zone", flags=ZONE, module=2)):
            run.spend(30, PLUG)
    run.store(tr)
    assert columns(tr, "total,self,call", "--by", "module") == {
        "prog": (57 * MS, 0, 1), "libplug.so": (57 * MS, 50 * MS, 1), "[event]": (37 * MS, 7 * MS, 2)}


def test_it_says_when_it_cannot_go_by_samples(tr, run):
    run.store(tr)
    assert selves(tr, "-r", "40ms~50ms", "--tid", TID) == {"prog": 10}
    assert "too few samples" in remark(tr, "-r", "40ms~50ms", "--tid", TID)
    assert "not samples" in remark(tr, "--diff", "tr.data")


def test_it_says_when_some_were_lost(tr, run):
    run.info["samples"] = "some are missing, since the recorder was held up"
    run.store(tr)
    assert remark(tr).endswith(f"; {run.info['samples']}\n")


def test_without_samples_the_calls_decide(tr, run):
    run.save(tr.cwd / "tr.data")
    assert selves(tr) == {"prog": 140, "linux:schedule": 100} and remark(tr) == ""


def test_samples_of_a_dropped_stretch_do_not_count(tr, run):
    run.notes.append(Block(blocks.DROPPED, encode(0, START + 40 * MS, "--flight")))
    run.store(tr)
    assert selves(tr) == WHOLE | {"prog": 10, "libplug.so": 60}


def test_a_copied_file_does_not_count_twice(tr, run):
    run.store(tr)
    shutil.copy(tr.cwd / "tr.data/calls-000001", tr.cwd / "tr.data/calls-000002")
    assert selves(tr) == WHOLE


@pytest.mark.parametrize("body", [
    encode(0, 1, TID, MS, 2, 0, PROG, 0),  # it ends too soon
    encode(0, 1, TID, MS, 2, 0, PROG, 0, 99, PROG, 0),  # after its last time
    encode(0, 1, TID, 2000 * MS, 1, 0, PROG, 0),
    encode(0, 1, TID, MS, 1, 0, 1 << 21, 0)])
def test_a_damaged_block_is_left_out_whole(tr, run, body):
    run.store(tr, Block(blocks.SAMPLES, body, sequence=1, first_time=START, last_time=START + 1000))
    assert selves(tr) == WHOLE and remark(tr).count("some samples are lost") == 1


@pytest.fixture
def program(build):
    require_context_switches()

    def library(name, *flags):
        return build("unhooked_work.c", "-shared", "-fPIC", f"-DLIBRARY={name}", *flags, name=f"lib{name}.so")

    return build("unhooked_work.c", "-pthread", library("direct", "-DCALLS_NESTED", library("nested")),
                 library("pointed"))


def assert_equal_shares(tr, *options):
    """Each module spins for the same time on the CPU, however fast or busy the machine is."""
    shares = {name: share for name, (share,) in columns(tr, "self-pct", "--by", "module", *options).items()}
    for name in ("prog", "libdirect.so", "libpointed.so", "libnested.so"):
        assert 15 < shares[name] < 35, shares


@pytest.mark.parametrize("options, where", [
    ("-P .", "main"), ("-P .", "thread"), ("-P .", "child"), ("-P own_work --no-libcall", "main"),
    ("-P . -t 1ms", "main"), ("-P . --flight=1M", "main"), ("-P . --max-size=1M", "main"),
    ("-P . --clock boot", "main"), ("-P . --budget 5%", "main")])
def test_libraries_without_hooks_get_their_time(tr, program, options, where):
    tr.record(*options.split(), program, where)
    assert_equal_shares(tr)


def test_after_an_exec(tr, program):
    tr.record("-P", ".@prog", "sh", "-c", f"exec {program} main")
    assert_equal_shares(tr)


def test_in_a_running_process(tr, program):
    with Service(program, "line") as service, attached(tr, service.pid, "-P", "."):
        service.ask()
    assert_equal_shares(tr)


def test_on_another_host(tr, program):
    with receiver(tr) as server:
        tr.record(*server.address, "-P", ".", program, "main")
    assert_equal_shares(tr, "-d", "inbox/tr.data")


def test_samples_fall_in_the_right_calls(tr, program):
    tr.record("-P", ".", program, "main")
    times = selves(tr, "-F", "direct")
    assert "prog" not in times and "libpointed.so" not in times and times["libnested.so"] > 0


def stored_samples(tr):
    return [block for block in blocks.read_blocks(tr.cwd / "tr.data/calls-000001") if block.kind == blocks.SAMPLES]


def test_no_event_takes_none(tr, program):
    tr.record("-P", ".", "--no-event", program, "main")
    assert not stored_samples(tr) and "--no-event" in tr.fact("samples")
    assert tr.fact("hook cost from") == "timing an empty function"


TINY_CALLS = """
#include <time.h>
void tick(void) { }
int main(void) { while (clock() < CLOCKS_PER_SEC / 4) for (int i = 0; i < 20000; i++) tick(); return 0; }
"""


@pytest.mark.parametrize("options", [[], ["--no-tsc"]])
def test_the_hooks_time_goes_to_no_module_and_gives_their_cost(build, tr, options):
    require_context_switches()
    tr.record("-P", "tick", "--no-libcall", *options, build(TINY_CALLS))
    share = int(tr.fact("time in hooks").split("%")[0]) / 100
    cost = sum(float(tr.fact(f"hook cost {part}").split()[0]) for part in ("inside", "outside"))
    user_time = float(tr.fact("cpu time").split()[2]) * 1e9
    assert tr.fact("hook cost from") == "samples" and share > 0.5
    assert cost * tr.counts()["tick"] == pytest.approx(share * user_time, rel=0.4)
    assert sum(len(block.body) for block in stored_samples(tr)) < 8 * 1100, "8 bytes each, at the quickest rate"
