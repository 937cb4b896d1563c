"""Each program in transparency/ behaves the same traced, and its calls are counted exactly.

Comment lines describe a case:
  // calls: NAME=N ...        how often each function is entered, in all threads and processes
  // flags: ...               for the compiler
  // exit: N | signal N       how the program ends, if not with 0
  // plugins: N               it is also built with -DPLUGIN=1..N, as ./plugin1.so and so on
  // skip: WORD ... (reason)  modes or compilers for which the case means nothing

Each case runs in a few cells of mode, compiler and optimisation level, which differ from case to
case. TRACERY_TEST_ALL=1 runs every cell.
"""

import itertools
import os
import re
import resource
import shutil
import zlib

import pytest

from harness import IS_SANITIZED, MODES, NO_PROFILER, ROOT, run, with_coroutines

CASES = ROOT / "tests/transparency"
SOURCES = sorted([*CASES.glob("*.c"), *CASES.glob("*.cpp")])
BUILDS = list(itertools.product(["gcc", "clang"], ["-O2", "-O0"]))
CELLS_PER_CASE = 3
RUNS_ALL = bool(os.environ.get("TRACERY_TEST_ALL"))
MANY_CALLS = 100000


def directive(source, key):
    return " ".join(re.findall(rf"^// {key}:([^(\n]*)", source.read_text(), re.MULTILINE)).split()


def expected_calls(source):
    return {name: int(count) for name, count in (word.split("=") for word in directive(source, "calls"))}


def makes_many_calls(source):
    return sum(expected_calls(source).values()) >= MANY_CALLS


def cells_of(source):
    skipped = directive(source, "skip")
    modes = [mode for mode in MODES if mode not in skipped]
    builds = [build for build in BUILDS if build[0] not in skipped]
    if RUNS_ALL:
        return [(mode, *build) for mode in modes for build in builds]
    turn = zlib.crc32(source.name.encode())
    return [(modes[(turn + 2 * i) % len(modes)], *builds[(turn + i) % len(builds)])
            for i in range(CELLS_PER_CASE)]


def check(build, tr, name, mode, cc="gcc", level="-O2", flags=(), options=(), **keywords):
    source = CASES / name
    mode_flags, mode_options = MODES[mode]
    flags = [level, *mode_flags, *directive(source, "flags"), *flags]
    flags += with_coroutines(cc) if "coroutine" in name else ["-std=c++20"] * (source.suffix == ".cpp")
    for number in range(1, sum(map(int, directive(source, "plugins"))) + 1):
        shutil.copy(build(source, *flags, "-shared", "-fPIC", f"-DPLUGIN={number}", cc=cc,
                          name=f"plugin{number}.so"), tr.cwd)

    ending = directive(source, "exit") or ["0"]
    status = int(ending[-1]) * (-1 if ending[0] == "signal" else 1)
    shutil.copy(build(source, *flags, *NO_PROFILER * ("-pg" in flags), cc=cc), tr.cwd)
    untraced = run(*tr.prefix, "./prog", cwd=tr.cwd, status=status, **keywords)
    assert not (tr.cwd / "gmon.out").exists()

    (tr.cwd / "prog").unlink()  # a child of the first run may still be executing it
    shutil.copy(build(source, *flags, cc=cc), tr.cwd)
    traced = tr.record(*mode_options, *options, "./prog", status=None, **keywords)
    assert traced.stdout == untraced.stdout, traced.stderr
    assert traced.returncode in ([status, 128 - status] if status < 0 else [status]), traced.stderr

    counts, wanted = tr.counts(), expected_calls(source)
    assert {function: counts[function] for function in wanted} == wanted
    return traced


@pytest.mark.parametrize("name, mode, cc, level",
                         [(source.name, *cell) for source in SOURCES for cell in cells_of(source)])
def test_case(build, tr, name, mode, cc, level):
    check(build, tr, name, mode, cc, level)


@pytest.mark.parametrize("name, mode, cc, level", [
    (source.name, *cell) for source in SOURCES
    for cell in [cell for cell in cells_of(source) if cell[0] != "cyg"][:None if RUNS_ALL else 1]])
@pytest.mark.parametrize("hooks", ["ordered", "counted"])
def test_case_without_the_clock(build, tr, name, mode, cc, level, hooks):
    check(build, tr, name, mode, cc, level, options=["--level", hooks])


UNWINDERS = {
    "llvm": ("clang", ["-stdlib=libc++", "-rtlib=compiler-rt", "-unwindlib=libunwind"]),
    "libc++": ("clang", ["-stdlib=libc++"]),
    "nongnu": ("gcc", ["-Wl,--no-as-needed", "-l:libunwind.so.8"]),
    "static-libgcc": ("gcc", ["-static-libstdc++", "-static-libgcc"]),
    "stripped-libgcc": ("gcc", ["-static-libstdc++", "-static-libgcc", "-s", "-rdynamic"]),
    "static": ("gcc", ["-static"]),
}


@pytest.mark.parametrize("unwinder", UNWINDERS)
@pytest.mark.parametrize("name, mode", [("exception_destructors.cpp", "dynamic"),
                                        ("exception_from_fault.cpp", "pg")])
def test_unwinders(build, tr, name, mode, unwinder):
    cc, flags = UNWINDERS[unwinder]
    if unwinder == "llvm" and "/" not in run(cc, "-print-file-name=libunwind.so", cwd=tr.cwd).stdout:
        pytest.skip("LLVM's libunwind is not installed")
    if cc in directive(CASES / name, "skip"):
        name = "exception_rethrow.cpp"
    check(build, tr, name, mode, cc, flags=flags)


SAMPLES = ["timer_storm.c", "vfork_exec.c", "fork_tree.c", "swapcontext.c", "thread_exit_cancel.c",
           "siglongjmp_handler.c", "raw_clone.c", "exception_from_timer.cpp", "dlopen_tail_call.c"]


@pytest.mark.parametrize("option", ["--no-tsc", "--no-libcall"])
@pytest.mark.parametrize("name", SAMPLES)
def test_options(build, tr, name, option):
    check(build, tr, name, "dynamic", options=[option])


@pytest.mark.parametrize("name", ["timer_storm.c", "vfork_exec.c", "raw_clone.c", "exception_rethrow.cpp"])
@pytest.mark.parametrize("hooks", ["ordered", "counted"])
def test_a_static_program_without_the_clock(build, tr, name, hooks):
    check(build, tr, name, "dynamic", flags=["-static"], options=["--level", hooks])


@pytest.mark.parametrize("preload", ["", "libm.so.6", "libm.so.6 libdl.so.2:"])
def test_own_preload(build, tr, preload):
    if IS_SANITIZED and preload:
        pytest.skip("a sanitized command refuses to start behind another preloaded library")
    check(build, tr, "nothing_extra.c", "dynamic", env={**os.environ, "LD_PRELOAD": preload})


@pytest.mark.parametrize("name", ["fork_tree.c", "exec_from_thread.c"])
def test_limited_address_space(build, tr, name):
    if IS_SANITIZED:
        pytest.skip("a sanitized command needs terabytes of address space")
    check(build, tr, name, "pg",
          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20)))


ISLAND = r"""
#include <stdio.h>

/* Its return site has no room for a long jump, and the padding beside the function has. */
extern const signed char spin[];
__asm__(".text; .p2align 5; .type spin, @function; spin: .cfi_startproc\n"
        "push %rbx; .cfi_adjust_cfa_offset 8; mov %rdi, %rbx; nop\n"
        "1: call getpid@PLT; mov %eax, %edi; call main; jmp 1b\n"
        ".cfi_endproc; .size spin, . - spin; .p2align 5");

const void *_Unwind_Find_FDE(const void *, void **);

int main(int argc, char **argv)
{
    volatile int offset = 10;
    const volatile signed char *site = spin + offset;
    void *bases[3];

    if (site[0] == (signed char)0xeb)
        puts(_Unwind_Find_FDE((const void *)(site + 2 + site[1]), bases) ? "known" : "unknown");
}
"""


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="it is written for x86-64")
def test_an_exception_can_start_from_a_jump_between_two_functions(build, tr):
    assert tr.record("-P", ".", build(ISLAND, "-O1", "-shared-libgcc")).stdout == "known\n"
