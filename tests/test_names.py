"""One function in the source is one function in the trace, under the name that it has there."""

import re

import pytest

from harness import PROGRAMS, run

PATCHED = ["-P", ".", "--no-libcall"]


def symbols(program):
    return run("nm", program, cwd="/").stdout


CLONED = """
__attribute__((noinline)) long scale(long value, int base)
{
	long sum = 0;

	for (; value; value /= base)
		sum += value % base;
	return sum;
}

long (*volatile pointer)(long, int) = scale;
volatile long total;

int main(int argc, char **argv)
{
	for (int i = 0; i < 100; i++)
		total += scale(total + i, 10);
	return pointer(0, argc + 6);
}
"""


@pytest.mark.parametrize("suffix", [".c", ".cpp"])
def test_a_copy_counts_under_the_plain_name(build, tr, suffix):
    program = build(CLONED, "-O3", suffix=suffix)
    assert ".constprop.0" in symbols(program)
    tr.record("-P", "scale", "--no-libcall", program)
    assert tr.counts() == tr.counts("-F", "^scale$") == {"scale": 101}
    assert list(tr.counts("--demangle=full").values()) == [101]
    assert sorted(tr.counts("--demangle=no").values()) == [1, 100]
    tr.record(*PATCHED, "-N", "scale", program)
    assert tr.counts() == {"main": 1}


def test_its_whole_symbol_selects_one_copy(build, tr):
    tr.record("-P", "scale.constprop.0", "--no-libcall", build(CLONED, "-O3"))
    assert tr.counts() == tr.counts("-F", "scale.constprop.0") == {"scale": 100}


def test_a_zone_keeps_what_looks_like_a_suffix(build, tr):
    tr.record(build('#include <tracery.h>\nint main(void) { TRACERY_ZONE("upload.part.1"); }\n', "-pg"))
    assert tr.counts()["upload.part.1"] == 1


@pytest.mark.parametrize("suffix", [".c", ".cpp"])
def test_target_clones_are_one_function(build, tr, suffix):
    program = build("""
        __attribute__((target_clones("avx2", "sse4.2", "default"))) int scale(int x) { return 2 * x; }
        int main(int argc, char **argv) { return scale(argc) + scale(argc) - 4; }
    """, suffix=suffix)
    tr.record("-P", "scale", "--no-libcall", program)
    assert tr.counts() == {"scale": 2}
    tr.record(*PATCHED, program)
    assert tr.counts()["scale"] == 2


def with_split_bodies(build, *flags, suffix=".c"):
    program = build((PROGRAMS / "split_bodies.c").read_text(), "-O2", *flags, suffix=suffix)
    if len(re.findall(r"(jumps|calls|walk)i?\.part\.0", symbols(program))) != 3:
        pytest.skip("this gcc does not split these functions")
    return program


@pytest.mark.parametrize("suffix, flags", [(".c", []), (".cpp", []), (".c", ["-pg"]),
                                           (".c", ["-fno-optimize-sibling-calls"])])
def test_a_split_body_is_no_second_call(build, tr, suffix, flags):
    assert tr.record(*PATCHED, with_split_bodies(build, *flags, suffix=suffix)).stdout == "4 4 6\n"
    walk = "walk(walk(walk))"
    both = "jumps(leaf) calls(leaf)"
    assert tr.shape("-F", "main") == f"main({both} {both} {both} {walk} inlines_heads({both} {walk}))"


@pytest.mark.parametrize("options", [[], ["--exact"], ["--level", "counted"], ["-F", "main", "-D", "9"]])
@pytest.mark.parametrize("flags", [[], ["-fno-optimize-sibling-calls"]])
def test_a_hot_split_body_is_counted_once(build, tr, options, flags):
    tr.record(*PATCHED, *options, with_split_bodies(build, *flags), "often")
    counts = tr.counts()
    assert [counts[name] for name in ("jumps", "calls", "leaf", "walk")] == [200001, 200001, 400002, 6]


def test_a_split_function_has_its_own_result(build, tr):
    tr.record(*PATCHED, "-a", with_split_bodies(build))
    assert [(call.arguments, call.result) for call in tr.calls()[0].callees[4:6]] == [("2", "3"), ("2", "9")]


IFUNC = """
#include <string.h>
#include <sys/time.h>

static int quick(int x) { return 2 * x; }
int slow(int x) { return x + x; }
static volatile int choice;
static void *const table[] = { quick, slow };
static void *pick(void) { return choice ? slow : quick; }
static void *choose(void) { return CHOICE; }
int scale(int) __attribute__((ifunc("choose")));

int main(int argc, char **argv)
{
	struct timeval now;

	return gettimeofday(&now, 0) + scale(!memcmp(argv[0], "ab", argc + 1));
}
"""


@pytest.mark.parametrize("choice, flags", [("quick", []), ("pick()", ["-no-pie", "-fno-pie"]),
                                           ("table[choice]", ["-fuse-ld=lld"]), ("quick", ["-static"])])
def test_an_ifunc_is_selected_by_its_own_name(build, tr, choice, flags):
    tr.record("-P", "scale", "--no-libcall", build(IFUNC, f"-DCHOICE={choice}", *flags))
    assert tr.shape() == "quick"


@pytest.mark.parametrize("options", [[], ["--no-libcall"]])
def test_an_ifunc_of_libc_is_called_once(build, tr, options):
    tr.record("-P", "main", "-P", "memcmp@libc", "-P", "gettimeofday@libc", *options, build(IFUNC, "-DCHOICE=quick"))
    assert re.fullmatch(rf"main\({'' if options else 'gettimeofday '}\w*memcmp\w*\)", tr.shape("-F", "main"))


def test_a_version_without_a_symbol_has_the_name_of_its_ifunc(build, tr):
    tr.record("-P", "scale", "--no-libcall", build(IFUNC, "-DCHOICE=quick", "-s", "-rdynamic"))
    assert tr.shape() == "scale"


SMALL = "#include <unistd.h>\nvoid work(void) {}\nint main(void) { work(); return !getpid(); }\n"


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_glue_is_no_function(build, tr, linker):
    program = build(SMALL, f"-fuse-ld={linker}")
    tr.record(program)
    assert tr.shape() == "main(work getpid)"
    tr.record(*PATCHED, program)
    assert tr.shape() == "main(work)"


def test_glue_is_patched_by_its_exact_name(build, tr):
    tr.record(*PATCHED, "-P", "frame_dummy", build(SMALL, "-fuse-ld=bfd"))
    assert tr.shape() == "frame_dummy main(work)"
    program = build(SMALL, "-fuse-ld=mold")
    if "getpid$plt" in symbols(program):
        tr.record(*PATCHED, "-P", "getpid$plt", program)
        assert tr.shape() == "main(work getpid$plt)"


@pytest.mark.parametrize("flags", ["-pie", "-no-pie", "-static", "-static-pie", "-fuse-ld=lld -Wl,--no-relax",
                                   "-fuse-ld=mold -no-pie"])
def test_main_is_named_in_a_stripped_program(build, tr, flags):
    tr.record(*PATCHED, "-F", "main", "-D", "2", build(SMALL, "-s", *flags.split()))
    assert re.fullmatch(r"main\(prog\+0x\w+( prog\+0x\w+)?\)", tr.shape())
