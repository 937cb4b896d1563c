"""Moved instructions, landing marks, signed return addresses, the PLT, and large pages."""

import os
import re

import pytest

from harness import run
from machines import CPU_WITH_SVE, DEBIAN, HAS_KERNEL, HERE, PROTECTED, needs_kernel
from test_patching import coverage, record_unchanged
from test_transparency import check


@pytest.mark.parametrize("flags", [[], ["-no-pie"]])
def test_awkward_prologues(build, tr, flags):
    source = HERE / "prologues.c"
    record_unchanged(tr, build(source, "-O1", *flags), "-P", ".")
    names = re.findall(r"^FUNCTION\((\w+)", source.read_text(), re.MULTILINE)
    counts = tr.counts()
    left_alone = {"starts_with_bl": 0, "doubles": 0}  # one is like a thunk; no known code calls the other
    assert {name: counts[name] for name in names} == dict.fromkeys(names, 3) | left_alone
    assert "only_jump(tail_target)" in tr.shape()


LIBRARY_CALLS = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
__attribute__((noinline)) int forward(const char *text) { return puts(text); }
__attribute__((noinline)) int own(const char *text) { return *text; }
int main(int argc, char **argv)
{
    long sum = 0;
    for (int i = 0; i < 3 * argc; i++)
        sum += rand() + forward("line") + (i == 1 ? own : puts)("either");
    printf("%ld %d\n", sum, (void *)puts == (void *)own);
}
"""


@pytest.mark.parametrize("cc, flags", [
    ("gcc", ["-Wl,-z,lazy"]), ("gcc", ["-fno-plt", "-fPIC"]), ("gcc", ["-no-pie", "-fno-pie"]),
    ("clang", ["-fuse-ld=lld", PROTECTED]),
])
def test_library_calls(build, tr, cc, flags):
    record_unchanged(tr, build(LIBRARY_CALLS, "-O2", *flags, cc=cc), "-P", ".")
    counts = tr.counts()
    assert (counts["rand"], counts["printf"], counts["own"]) == (3, 1, 1)
    # A call through a pointer that came from the GOT is no call of the library by name.
    assert 3 <= counts["puts"] <= 5
    assert "forward(puts)" in tr.shape()


GUARDED = r"""
#include <stdlib.h>
static int order(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
int marked(int x) { return x + 1; }
int sort(int (*outside)(int))
{
    int items[] = { 2, 1 }, (*volatile inside)(int) = marked;
    qsort(items, 2, sizeof(int), order);
    return inside(outside(items[0])) + 1;
}
"""
USES_GUARDED = r"""
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
int sort(int (*)(int)), marked(int);
int twice(int x) { return 2 * x; }
static void stopped(int number) { _exit(write(1, "guarded\n", 8) < 0); }
int main(void)
{
    int (*volatile past_the_mark)(int) = (int (*)(int))((char *)marked + 4);
    dprintf(1, "%d\n", sort(twice));
    signal(SIGILL, stopped);
    return past_the_mark(1);
}
"""


@pytest.mark.parametrize("options, expected", [(["-P", ".@libguarded.so"], "sort(qsort(order) twice marked)"),
                                               ([], "sort(qsort twice)")])
def test_guarded_branch_targets_stay_so(build, tr, options, expected):
    library = build(GUARDED, "-O2", PROTECTED, "-shared", "-fPIC", "-nostartfiles", "-Wl,-z,force-bti",
                    name="libguarded.so")
    done = record_unchanged(tr, build(USES_GUARDED, library), "-P", "^(main|twice)$", "-l", *options)
    assert done.stdout == "4\nguarded\n" and expected in tr.shape()


UNWINDERS = {
    "llvm": ["-Wl,--no-as-needed", DEBIAN / "usr/lib/aarch64-linux-gnu/libunwind.so.1"],
    "nongnu": ["-Wl,--no-as-needed,--allow-shlib-undefined", DEBIAN / "usr/lib/aarch64-linux-gnu/libunwind.so.8"],
    "static-libgcc": ["-static-libstdc++", "-static-libgcc", PROTECTED],
}


@pytest.mark.parametrize("unwinder", UNWINDERS)
@pytest.mark.parametrize("name", ["exception_destructors.cpp", "exception_rethrow.cpp"])
def test_unwinders(build, tr, name, unwinder):
    check(build, tr, name, "dynamic", flags=UNWINDERS[unwinder])


def test_scalable_vectors_survive_system_calls(build, tr):
    program = build(HERE / "scalable.c", "-O2", "-march=armv8.2-a+sve")
    env = {**os.environ, "QEMU_CPU": CPU_WITH_SVE, "GLIBC_TUNABLES": "glibc.pthread.rseq=0"}
    assert tr.record("-P", ".", program, env=env).stdout == run(program, cwd=tr.cwd, env=env).stdout
    assert tr.counts()["blend"] == 20000


def test_a_program_with_more_data_than_a_branch_reaches(build, tr):
    record_unchanged(tr, build("char data[300 << 20];\nint last(void) { return data[sizeof data - 1]; }\n"
                               "int main(void) { return last(); }", "-O1", "-fno-inline"), "-P", ".")
    assert "main(last)" in tr.shape()


@pytest.mark.skipif(HAS_KERNEL, reason="Debian 12's kernel has pages of 4 KB")
@pytest.mark.parametrize("size", [16384, 65536])
@pytest.mark.parametrize("name", ["fork_tree.c", "dlopen_tail_call.c"])
def test_large_pages(build, tr, name, size):
    check(build, tr, name, "dynamic", env={**os.environ, "QEMU_PAGESIZE": str(size)})


def test_patching_libc(build, tr):
    record_unchanged(tr, build(LIBRARY_CALLS, "-O2"), "-P", ".@libc.so.6")
    assert tr.counts()["puts"] == 5
    assert tr("info", "--unhooked").stdout.count("cannot be moved") == 0


def test_debians_own_stripped_shell(tr):
    script = 'f() { case $1 in 0) echo ${x#a};; *) x=a$1$x f $(($1 - 1));; esac; }; f 9 | { read y; echo "$y"; }'
    hooked, selected = coverage(record_unchanged(tr, DEBIAN / "bin/dash", "-P", ".", arguments=["-c", script]))
    assert hooked == selected > 200 and tr.counts()["fork"] >= 2


@needs_kernel
@pytest.mark.parametrize("name, mode, flags", [
    ("exception_destructors.cpp", "dynamic", ["-static", PROTECTED]), ("thread_exit_cancel.c", "pg", ["-static"]),
    ("fork_tree.c", "dynamic", ["-static-pie"]), ("timer_storm.c", "dynamic", ["-static", "-DSLOWNESS=40"]),
])
def test_static_programs(build, tr, name, mode, flags):
    check(build, tr, name, mode, flags=flags)
