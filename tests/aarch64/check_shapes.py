"""Calls nest rightly, and filters end where their calls do, though no return address stays in its slot."""

import pytest

import test_filter_property
import test_random_programs
import test_shapes

scene = test_shapes.scene
test_unwound_calls = test_shapes.test_unwound_calls_end_when_they_are_left
test_shared_stack = test_shapes.test_fibers_that_share_one_stack_are_told_apart
test_crash = test_shapes.test_a_crash_shows_its_stack
test_thread_exit = test_shapes.test_a_thread_that_exits_unwinds_its_calls
test_fork_and_exec = test_shapes.test_a_child_is_followed_across_fork_and_exec


def test_main_is_outermost_when_a_library_starts_the_profiler(build, tr):
    """The library's _init calls the program's __gmon_start__, which ends with a jump into libc."""
    tr.record(build("int main(void) {}\n", "-pg", "-Wl,--no-as-needed", "-lm"))
    assert tr.shape() == "__monstartup __cxa_atexit main" and not tr.fact("estimated ends")


@pytest.mark.parametrize("mode", ["pg", "cyg"])
def test_filters(build, tr, mode):
    test_filter_property.test_filtering_early_and_late_agree(build, tr, mode, "-O2")


# These seeds are gcc's. clang has no __builtin_setjmp here.
@pytest.mark.parametrize("seed", [0, 1, 2, 6, 7, 8])
def test_random_program(build, tr, seed):
    test_random_programs.test_shape(build, tr, seed, [])
