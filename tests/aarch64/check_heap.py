"""--heap, whose unwinding and whose hooks at returns differ most between CPUs."""

import pytest

from check_attach import attach_twice
from heaps import CHURNING, OF_C_WITH_THREADS, OF_CPP, assert_has, assert_sizes_spell_paths, heap_report
from machines import PROTECTED, needs_kernel


@pytest.mark.parametrize("options", [[], ["-P", "."]])
def test_each_kind_of_allocation(build, tr, options):
    tr.record("--heap", *options, build("heap.c", "-O2", "-pthread", PROTECTED), 3, "threads")
    assert_has(tr, OF_C_WITH_THREADS)


def test_new_and_delete(build, tr):
    tr.record("--heap", build("heap.cpp", "-O2", "-std=c++17"), "throwing")
    assert_has(tr, OF_CPP)


@pytest.mark.parametrize("flags", [[PROTECTED], ["-fomit-frame-pointer"]])
def test_each_stack_is_the_true_one(build, tr, flags):
    tr.record("--heap", build("heap_stacks.c", "-O2", *flags))
    assert_sizes_spell_paths(tr)


@needs_kernel
def test_attaching(build, tr):
    attach_twice(tr, build(CHURNING, "-O2", "-pthread", PROTECTED), "", "--heap")
    report = heap_report(tr)
    assert report["paths"][0]["path"] == ["churn", "fetch"] and report["total"]["leaked"] <= 2 * 40 and report["is_complete"]
