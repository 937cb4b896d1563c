"""Ordered calls: by compare-and-swap under qemu-user, and in restartable sequences on a kernel."""

import os

import pytest

from machines import HERE, PROTECTED, needs_kernel
from test_ordered_calls import ORDERED, check_same_calls, wanderer
from test_transparency import check

ROUNDS = 200000


@pytest.fixture
def coarse_counter(tmp_path, monkeypatch):
    """qemu-user looks for files under this prefix first. Its counter moves in steps of up to a microsecond."""
    folder = tmp_path / "prefix/sys/devices/system/clocksource/clocksource0"
    folder.mkdir(parents=True)
    (folder / "current_clocksource").write_text("arch_sys_counter\n")
    monkeypatch.setitem(os.environ, "QEMU_LD_PREFIX", str(tmp_path / "prefix"))


@pytest.mark.parametrize("mode, features, level, options", [
    ("dynamic", "tlcbxjsuypfm", ORDERED, []),
    ("pg", "tlcbxjsSUhHy", ORDERED, ["-b", "64K"]),
    ("dynamic", "tlcxjs", ORDERED, ["--no-tsc"]),
    ("dynamic", "tlcxj", ORDERED, ["-F", "f8", "-N", "f3"]),
    ("dynamic", "tlcxjspf", ["-b", "256K"], []),
], ids=["every way", "other stacks", "system clock", "filters", "by default"])
def test_the_same_calls_as_with_exact(build, tr, coarse_counter, mode, features, level, options):
    steps = 20000 if level == ORDERED else 150000
    check_same_calls(tr, level, *options, *wanderer(build, mode, "gcc", PROTECTED), 1, steps, features)
    assert tr.fact("untimed calls")


def test_hot_and_tiny_functions_are_ordered(build, tr, coarse_counter):
    tr.record("-P", ".", "-b", "256K", build(HERE / "hot.c", "-O2", PROTECTED), ROUNDS)
    counts = tr.counts()
    assert [counts[name] for name in ["light", "heavy", "forward", "nap"]] == [2 * ROUNDS, ROUNDS, ROUNDS, 1]
    assert tr.fact("clock") == "cycle counter"
    assert sum(path.stat().st_size for path in (tr.cwd / "tr.data").glob("calls-*")) < sum(counts.values()) / 3

    [main] = tr.calls("-F", "main", "-t", "40ms")
    [nap] = [call for call in main.callees if call.name == "nap"]
    assert 50e6 <= nap.duration < main.duration <= float(tr.fact("elapsed time").split()[0]) * 1e9


@needs_kernel
@pytest.mark.parametrize("flags, tunables", [([], ""), (["-static"], ""), ([], "glibc.pthread.rseq=0")])
def test_signals_in_the_middle_of_a_sequence(build, tr, flags, tunables):
    check(build, tr, "timer_storm.c", "dynamic", flags=["-DSLOWNESS=40", *flags], options=ORDERED,
          env={**os.environ, "GLIBC_TUNABLES": tunables})
    assert tr.fact("untimed calls") and "without" not in tr.fact("event path")
