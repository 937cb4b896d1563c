"""record --lines."""

import resource

import pytest

import test_block_counts as usual
from block_counts import blocks_of
from check_attach import SCRIPT
from harness import run
from machines import CROSS_TRACERY, DEBIAN, PROTECTED, needs_kernel
from test_transparency import check


@pytest.fixture(autouse=True)
def small_arena():
    """qemu-user keeps a record of each page that is mapped, and the arena fills a quarter of this limit."""
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (16 << 30, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_AS, before)


@pytest.mark.parametrize("cc, flags", [("gcc", []), ("gcc", [PROTECTED]), ("clang", [PROTECTED]), ("gcc", ["-pg"])])
def test_lines_and_branches(build, tr, cc, flags):
    usual.test_lines_and_branches(build, tr, cc, flags)


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_optimised_code(build, tr, cc):
    usual.test_optimised_code(build, tr, cc, ["-O2", PROTECTED])


def test_threads_and_a_child(build, tr):
    usual.test_threads_and_a_child_under_any_option(build, tr, ["-P", "main"])


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_exceptions(build, tr, level):
    usual.test_exceptions(build, tr, "gcc", level)


SWAPPER = """
long word;
__attribute__((noinline)) long swap(long expected) {
    __atomic_compare_exchange_n(&word, &expected, expected + 1, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    return expected;
}
int main(void) {
    for (int i = 0; i < 30; i++)
        swap(i / 3);
    return word != 10;
}
"""


def test_a_branch_between_an_exclusive_load_and_its_store(build, tr):
    tr.record("--lines", "swap", build(SWAPPER, "-O2", "-mno-outline-atomics"))
    blocks = blocks_of(tr)["swap"]
    usual.assert_flow_is_kept(blocks)
    assert blocks[0].count == blocks[-1].count == 30 and ("taken", blocks[-1].offset, 20) in blocks[1].edges


@pytest.mark.parametrize("name", ["timer_storm.c", "live_registers.c", "async_cancel.c"])
def test_hard_programs(build, tr, name):
    check(build, tr, name, "dynamic", flags=["-DSLOWNESS=40", PROTECTED], options=["--lines", "."])


@needs_kernel
def test_a_thread_that_never_leaves_its_loop_is_counted_by_a_second_attach(build, tr):
    done = run(DEBIAN / "bin/dash", "-c", SCRIPT, "sh", usual.branches(build, "-O0", PROTECTED), "serve", CROSS_TRACERY,
               "record", "--lines", ".", cwd=tr.cwd)
    assert done.stdout == "ok\n" * 3, done.stderr
    turns = [block.count for block in blocks_of(tr)["spin"]]
    assert turns[0] == turns[-1] == 0 < max(turns)
