"""The cases of tests/transparency, with and without signed return addresses.

Each runs in two cells, and its calls are ordered in the first. One that makes many calls has no second.
TRACERY_TEST_ALL=1 runs every cell.
"""

import itertools
import zlib

import pytest

from machines import HAS_KERNEL, PROTECTED
from test_transparency import BUILDS, RUNS_ALL, SOURCES, check, directive, makes_many_calls
from test_transparency_options import check_options

MODES = ["pg", "dynamic", "cyg", "patchable"]

# These can fail untraced. The PLT and a patchable entry have no unwind rules here, and clang 14's are
# wrong within a prologue.
SKIPPED = {"exception_from_timer.cpp": ["patchable"], "async_cancel.c": ["clang"]}
FLAGS = {"exception_from_timer.cpp": ["-fno-plt"]}

NEED_KERNEL = {
    "exec_from_thread.c": "qemu-user has no execveat",
    "nothing_extra.c": "qemu-user has threads of its own, and turns the environment round",
    "raw_clone.c": "qemu-user shares memory only among threads",
}


def cells_of(source):
    skipped = directive(source, "skip") + SKIPPED.get(source.name, [])
    modes = [mode for mode in MODES if mode not in skipped]
    builds = [build for build in BUILDS if build[0] not in skipped]
    if RUNS_ALL:
        return [(mode, *build, *rest)
                for mode, build, *rest in itertools.product(modes, builds, [False, True], ["ordered", "auto"])]
    turn = zlib.crc32(source.name.encode()) + 2 * HAS_KERNEL
    first, second = (modes[(turn + i) % len(modes)] for i in range(2))
    if first == "cyg":  # whose calls are always timed
        first, second = second, first
    cells = [(mode, *builds[(turn // 4 + i) % len(builds)], bool((turn // 16 + i) % 2), hooks)
             for i, (mode, hooks) in enumerate([(first, "ordered"), (second, "auto")])]
    return cells[:1 if makes_many_calls(source) else 2]


@pytest.mark.parametrize("name, mode, cc, level, signs, hooks",
                         [(source.name, *cell) for source in SOURCES for cell in cells_of(source)])
def test_case(build, tr, name, mode, cc, level, signs, hooks):
    if name in NEED_KERNEL and not HAS_KERNEL:
        pytest.skip(NEED_KERNEL[name])
    check(build, tr, name, mode, cc, level, flags=["-DSLOWNESS=40", *[PROTECTED] * signs, *FLAGS.get(name, [])],
          options=["--level", hooks])


@pytest.mark.parametrize("name, mode, filters", [("timer_storm.c", "pg", ["-F leaf"]),
                                                 ("sigaltstack.c", "cyg", ["-F interrupted", "-N interrupted", "-D 3"]),
                                                 ("sigaltstack.c", "pg", ["-F interrupted", "-N interrupted", "-D 3"])])
def test_filters_among_signals(build, tr, name, mode, filters):
    check_options(build, tr, name, mode, "gcc", "-O0", filters, flags=["-DSLOWNESS=40"])
