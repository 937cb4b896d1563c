"""Some clocks tick less often than calls are made, so events share a time."""

import pytest

from made_up import Run


def test_a_call_within_one_tick_has_a_duration(tr):
    run = Run()
    with run.inside("outer"):
        run.call("inner", 0)
    run.save(tr.cwd / "tr.data")
    assert tr("replay", "-f", "duration").stdout.splitlines()[1:] == [
        "            | outer() {", "   0.000 us |   inner();", "   0.000 us | } /* outer */"]


@pytest.mark.parametrize("gap", [0, 10])
def test_a_switch_divides_the_calls_of_one_tick(tr, gap):
    run = Run(ops_per_chunk=100)
    run.work(10)
    for name in "before", "stop", "between", "start", "after", "stop", "start", "stop":
        run.call(name, gap)
    run.work(10)
    run.call("last", 10)
    run.save(tr.cwd / "tr.data")
    assert tr.shape("-T", "stop@trace_off", "-T", "start@trace_on") == "before start after start"
