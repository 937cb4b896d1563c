"""The cases of test_transparency.py behave the same under any option, and a filter keeps what a reader's would.

Each case gets a few options, in one cell. TRACERY_TEST_ALL=1 runs them all, in every cell.
"""

import random

import pytest

from harness import MODES
from test_transparency import CASES, RUNS_ALL, SOURCES, cells_of, check, expected_calls, makes_many_calls

OPTIONS = [
    "-a", "-a --deref", "-A .@arg1/s,arg2/S,fparg1 -R .@retval/s", "-N churn -R .@retval", "--srcline", "-t 1us",
    "-T leaf@filter,if:arg1>5", "-T churn@depth=1 -H leaf", "-T leaf@finish", "-T .@recover", "-e -D 3", "-l",
    "--trace off", "--trace off -T churn@trace_on -T leaf@trace_off", "--budget 1%", "--flight=1M", "--max-size 1M",
    "-b 64K", "-T churn@read=proc/statm", "-T churn@read=page-fault", "-W cpu", "--locks", "-k",
]


def some_of(choices, source):
    count = 1 if makes_many_calls(source) else 3
    return choices if RUNS_ALL else random.Random(source.name).sample(choices, count)


def filters_for(source):
    forms = ["-F {}", "-N {}", "-C {}", "-T {}@depth=1"]
    return [f"-D {depth}" for depth in range(1, 5)] + [form.format(name) for name in expected_calls(source) for form in forms]


def check_options(build, tr, name, mode, cc, level, filters, others=(), **keywords):
    plain = check(build, tr, name, mode, cc, level, **keywords)
    for options in [*filters, *others]:
        done = tr.record("-d", "other", *MODES[mode][1], *options.split(), "./prog", status=plain.returncode)
        assert done.stdout == plain.stdout, options
        early = tr.counts("-d", "other")
        if options in filters:
            late = tr.counts(*options.split())
            assert all(early[function] == late[function] for function in expected_calls(CASES / name)), options


@pytest.mark.parametrize("name, mode, cc, level", [
    (source.name, *cell) for source in SOURCES if source.name != "return_address.c"  # it needs -e
    for cell in cells_of(source)[:None if RUNS_ALL else 1]])
def test_case(build, tr, name, mode, cc, level):
    source = CASES / name
    check_options(build, tr, name, mode, cc, level, some_of(filters_for(source), source), some_of(OPTIONS, source))


def test_a_handler_may_interrupt_the_filter(build, tr):
    check_options(build, tr, "timer_storm.c", "pg", "gcc", "-O2", ["-F leaf", "-N leaf"])


@pytest.mark.parametrize("mode", ["cyg", "pg"])
def test_a_signal_stack_within_the_threads_own(build, tr, mode):
    check_options(build, tr, "sigaltstack.c", mode, "gcc", "-O0", ["-F interrupted", "-N interrupted", "-D 3"])
