"""Can I trust these times: --compensate, and the note on the cost of the hooks."""

import re
import shlex

import pytest

from features import require_context_switches
from made_up import LIBRARY_CALL, Function, Run, columns

COSTS = {"hook_cost_inside": "10.5 ns", "hook_cost_outside": "20.0 ns"}


@pytest.fixture
def hooked(tr):
    """Untraced, main works for 1000 ns, and calls middle (100 ns) 10 times, and that leaf (2 ns) 100 times."""
    run = Run(**COSTS)
    with run.inside("main"):
        run.work(1000 + 10 + 10 * 20)
        for _ in range(10):
            with run.inside("middle"):
                run.call("leaf", *[10, 10, 10, 20] * 25)  # as a clock with steps of 10 ns shows 12.5
                run.switch_to(3)
                run.work(7777)
                run.switch_to(0)
                run.work(100 + 10 + 100 * 20)
        run.off_cpu(5000)
    run.save(tr.cwd / "tr.data")


def test_the_cost_is_taken_out(tr, hooked):
    rows = columns(tr, "total,self,call", "--compensate")
    assert rows["leaf"] == pytest.approx((2000, 2000, 1000), abs=2)
    assert rows["middle"] == pytest.approx((3000, 1000, 10), abs=6)
    assert rows["main"] == pytest.approx((9000, 1000, 1), abs=6)
    assert rows["linux:schedule"] == (5000, 5000, 1)
    assert sum(self for _, self, _ in rows.values()) == rows["main"][0]
    assert f"{rows['middle'][0] / 1000:.3f} us :  +-(10) middle" in tr("graph", "--compensate").stdout
    assert columns(tr, "total-max", "--compensate")["middle"] == pytest.approx((300,), abs=2)
    assert columns(tr, "total", "--compensate", "--task")["prog"] == rows["main"][:1]


@pytest.mark.parametrize("options", ["-N leaf", "-D 1", "-H middle", "-t 1us", "--no-sched"])
def test_hidden_calls_have_cost_too(tr, hooked, options):
    whole = columns(tr, "total", "--compensate")
    assert columns(tr, "total", "--compensate", *options.split())["main"] == whole["main"]


def test_in_a_range_of_time(tr, hooked):
    rows = columns(tr, "total,self", "--compensate", "-r", "1210ns~1710ns")
    assert rows["main"][0] == sum(self for _, self in rows.values()) < 200


@pytest.mark.parametrize("command", ["report", "graph"])
@pytest.mark.parametrize("cost", [None, "nan ns", "-4 ns", "much"])
def test_a_trace_that_does_not_say(tr, command, cost):
    run = Run(**dict.fromkeys(COSTS, cost) if cost else {})
    run.call("main", 10)
    run.save(tr.cwd / "tr.data")
    done = tr(command, "--compensate", status=1)
    assert "does not say what its hooks cost" in done.stderr and not done.stdout
    assert tr(command).advice == ""


@pytest.mark.parametrize("time, is_told", [(150, True), (156, False)])
def test_the_note_comes_above_a_fifth(tr, time, is_told):
    run = Run(**COSTS)
    run.call("it's", *[time] * 50)
    run.save(tr.cwd / "tr.data")
    assert ("the hooks took about 20% of this run" in tr("report").advice) == is_told
    assert tr("report").advice.endswith("options: -U 'it'\\''s'\n") == is_told
    assert tr("report", "--compensate").advice == ""


@pytest.mark.parametrize("work, advice", [
    (0, "-U tick -U tock --no-libcall"), (20_000, "-U tick -U tock"), (35_000, "-U tick")])
def test_as_many_are_named_as_must_go(tr, work, advice):
    run = Run(**COSTS)
    with run.inside("main"):
        run.work(work)
        for function, count in {"tick": 120, "tock": 110, Function("labs", flags=LIBRARY_CALL): 100}.items():
            run.call(function, *[35] * count)
    run.save(tr.cwd / "tr.data")
    assert tr("report").advice.endswith(f"options: {advice}\n")


BUSY = """
#include <stdlib.h>
long sum;
void tick(void) { }
void tock(void) { }
void rare(void) { }
int main(void) { for (int i = 0; i < 200000; i++) { tick(); tock(); sum += labs(i); } rare(); return 0; }
"""


@pytest.mark.parametrize("flags, options", [(["-pg"], []), (["-finstrument-functions"], []), ([], ["-P", "."])])
def test_the_advice_leaves_the_functions_out(build, tr, flags, options):
    program = build(BUSY, "-fno-builtin", *flags)
    tr.record("--exact", *options, program)
    require_context_switches()  # without them, a busy machine hides the share of the hooks
    names, advice = re.search(r"calls are of (.*); to leave them out, .*options: (.*)", tr("report").advice).groups()
    busy, named = {"tick", "tock", "labs"}, set(names.split(", "))
    assert named <= busy  # fewer need go from a run that the machine has held up
    tr.record(*options, *shlex.split(advice), program)
    assert {"main", "rare"} <= set(tr.counts()) and busy & set(tr.counts()) == busy - named
