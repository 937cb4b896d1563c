"""One function in the source is one function in the trace, under the name that it has there."""

import re
import shutil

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


def test_a_very_long_name_is_matched(build, tr):
    types = ", ".join(f"struct a_type_with_a_name_of_some_forty_letters_{n}" for n in range(25))
    program = build(f"""
        template <class... T> int handle() {{ return 0; }}
        int main() {{ return handle<int>() + handle<{types}>(); }}
    """, "-pg", suffix=".cpp")
    tr.record("-F", "handle", program)
    assert tr.shape() == "handle handle"
    assert len(tr.counts("--demangle=full")) == 2


SPLIT_STACK = """
#include <pthread.h>
#include <setjmp.h>

static __thread jmp_buf *landing;

__attribute__((noinline)) void leaf(void) { asm volatile(""); }

__attribute__((noinline)) long deep(long n)
{
    volatile char room[500] = { 1 };
    jmp_buf here, *outer = landing;

    if (!n && landing)
        longjmp(*landing, 1);
    if (n == 600) {
        landing = &here;
        if (setjmp(here))
            n = 0;
    }
    n = n ? deep(n - 1) + room[0] : 0;
    landing = outer;
    leaf();
    return n;
}

void *work(void *levels) { return (void *)(deep((long)levels) + deep(200)); }

int main(void)
{
    pthread_t thread;

    pthread_create(&thread, 0, work, (void *)300);
    pthread_join(thread, 0);
    return work((void *)1000) != (void *)600;
}
"""


@pytest.mark.parametrize("flags, options", [(["-pg"], []), ([], []), ([], ["-F", "work"]),
                                            (["-finstrument-functions"], [])])
def test_a_segment_of_a_split_stack_is_no_fiber(build, tr, flags, options):
    tr.record(*options, build(SPLIT_STACK, "-O1", "-fsplit-stack", "-fuse-ld=bfd", "-pthread", *flags))
    calls = re.findall(r"^( *)(deep|leaf)\(", tr("replay", "-F", "work", "-f", "none").stdout, re.MULTILINE)
    expected = []
    for down, up in (300, 300), (200, 200), (1000, 400), (200, 200):
        expected += [(level, "deep") for level in range(1, down + 2)]
        expected += [(level, "leaf") for level in range(up + 2, 1, -1)]
    assert [(len(depth) // 2, name) for depth, name in calls] == expected


SHARED_TYPES = """
#include <string.h>

enum colour { RED, BLUE };
struct point { int x, y; };
struct line { struct point ends[2]; };

__attribute__((noinline)) int weigh(const char *name, struct line at, enum colour colour)
{
    return strlen(name) + at.ends[0].x + colour;
}

int main(void) { return weigh("tea", (struct line){ { { 3, 4 }, { 5, 6 } } }, BLUE) != 7; }
"""
WEIGHED = 'weigh("tea", line{ends = [point{x = 3, y = 4}, point{x = 5, y = 6}]}, BLUE) = 7;\n'


@pytest.mark.skipif(not shutil.which("dwz"), reason="dwz is not installed")
@pytest.mark.parametrize("form", [[], ["-5"]])
def test_types_that_dwz_has_moved_are_found(build, tr, form):
    def weighed(*options):
        return tr("-P", ".", "-a", "-F", "weigh", "--no-libcall", "--no-event", "-f", "none", *options, "bin/prog")

    (tr.cwd / "bin").mkdir()
    for name in "prog", "other":
        shutil.copy(build(SHARED_TYPES), tr.cwd / "bin" / name)
    if run("dwz", *form, "-m", "shared.debug", "-r", "prog", "other", cwd=tr.cwd / "bin", status=None).returncode:
        pytest.skip("this dwz cannot do that")
    assert weighed().stdout == WEIGHED
    assert "BLUE" in weighed("-A", "weigh@arg4/e:colour").stdout

    (tr.cwd / "syms").mkdir()
    (tr.cwd / "bin/shared.debug").rename(tr.cwd / "syms/renamed")
    assert weighed("--with-syms", "syms").stdout == WEIGHED
    done = weighed()
    assert done.stdout == "weigh();\n" and "needs shared.debug" in done.stderr
