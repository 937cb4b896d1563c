"""The figures of --heap beside those of valgrind and heaptrack, and with the allocators that replace libc's."""

import re

import pytest

from harness import PROGRAMS, run
from heaps import OF_C_WITH_THREADS, OF_CPP, assert_has, heap_report


def number(pattern, text):
    return int(re.search(pattern, text)[1].replace(",", ""))


@pytest.mark.parametrize("language", ["C", "C++", "Rust", "awk"])
def test_counts_and_leaks_are_valgrinds(build, tr, language):
    if language == "Rust":
        run("rustc", "-O", PROGRAMS / "heap.rs", cwd=tr.cwd, timeout=300)
    command = {"C": lambda: [build("heap.c", "-O2", "-pthread")], "C++": lambda: [build("heap.cpp", "-O2", "-std=c++17")],
               "Rust": lambda: ["./heap"], "awk": lambda: ["mawk", "BEGIN { while (i < 9999) a[i++] = i \"x\" }"]}[language]()
    said = run("valgrind", "--run-libc-freeres=no", "--run-cxx-freeres=no", *command, cwd=tr.cwd).stderr
    tr.record("--heap", *command)
    total = heap_report(tr)["total"]
    assert [total[name] for name in ("allocations", "bytes", "leaked", "leaked_blocks")] == [
        number(rf"([\d,]+) {words}", said) for words in ("allocs", "bytes allocated", "bytes in", "blocks")]


def test_the_peak_is_heaptracks(tr):
    command = ["mawk", "BEGIN { while (i < 300000) a[i++] = i \"x\"; delete a; while (i) b[--i % 999] = i }"]
    run("heaptrack", "-o", "peer", *command, cwd=tr.cwd)
    run("heaptrack_print", *tr.cwd.glob("peer.*"), "--flamegraph-cost-type", "peak", "-F", "stacks", cwd=tr.cwd)
    peak = sum(int(line.split()[-1]) for line in (tr.cwd / "stacks").read_text().splitlines())
    tr.record("--heap", *command)
    assert heap_report(tr)["total"]["peak"] == pytest.approx(peak, rel=0.01)


@pytest.mark.parametrize("library", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2"])
def test_other_allocators(build, tr, library):
    linked = ["-O2", "-Wl,--no-as-needed", f"-l:{library}"]
    tr.record("--heap", build("heap.c", "-pthread", *linked), 3, "threads")
    assert_has(tr, OF_C_WITH_THREADS)
    tr.record("--heap", "env", f"LD_PRELOAD={library}", build("heap.cpp", "-O2", "-std=c++17"))
    assert_has(tr, OF_CPP)


@pytest.mark.parametrize("library, calls", [
    ("libjemalloc.so.2", "dallocx(rallocx(mallocx(10L, 0), 5000L, 0), 0); sdallocx(mallocx(20L, 6), 20L, 6); mallocx(30L, 0);"),
    ("libtcmalloc_minimal.so.4",
     "tc_free(tc_realloc(tc_malloc(10L), 5000L)); tc_free(tc_memalign(64L, 20L)); tc_calloc(3L, 10L);"),
    ("libmimalloc.so.2", "mi_free(mi_realloc(mi_malloc(10L), 5000L)); mi_free(mi_malloc_aligned(20L, 4096L)); mi_zalloc(30L);")])
def test_their_own_functions(build, tr, library, calls):
    declared = ", ".join(f"*{name}()" for name in sorted(set(re.findall(r"(\w+)\(", calls))))
    tr.record("--heap", build(f"void {declared};\nint main(void) {{ {calls} }}\n", "-std=gnu11", f"-l:{library}"))
    assert_has(tr, {"main": (4, 5060, 30, 3)})
