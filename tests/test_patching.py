"""-P: tracing programs that were not built for it."""

import lzma
import os
import re
import shutil

import pytest

from harness import PROGRAMS, ROOT, TRACERY, preloading, run

SHOP = ROOT / "doc/examples/shop.c"
SHOP_SHAPE = "main(order(weigh tax) order(weigh tax) pack)"
OWN_FUNCTIONS = "^(main|order|weigh|tax|pack)$"


def record_unchanged(tr, program, *options, arguments=()):
    untraced = run(program, *arguments, cwd=tr.cwd)
    traced = tr.record(*options, program, *arguments)
    assert traced.stdout == untraced.stdout
    return traced


def coverage(done):
    return tuple(map(int, re.search(r"(\d+) of (\d+) selected", done.stderr).groups()))


def address_of(tr, program, name):
    return int(re.search(rf"(\w+) [tT] {name}$", run("nm", program, cwd=tr.cwd).stdout, re.MULTILINE)[1], 16)


@pytest.mark.parametrize("flags", [[], ["-no-pie"]])
def test_awkward_prologues(build, tr, flags):
    hooked, selected = coverage(record_unchanged(tr, build("prologues.c", *flags), "-P", "."))
    counts = tr.counts()
    for name in ("rip_relative short_branch long_branch counted_branch early_call triple landing_mark "
                 "loop_at_entry loop_from_near loop_from_far table_into_head into_padding needs_island "
                 "gives_island red_zone").split():
        assert counts[name] == 10, name
    assert "__alias" not in counts
    unhooked = tr("info", "--unhooked").stdout.splitlines()[1:]
    assert selected - hooked == len(unhooked)
    # Below glibc 2.34, each program has a function of one byte from there.
    assert [row for row in unhooked if "__libc_csu_fini" not in row] == ["one_byte@prog: it is too short for a jump"]


def test_an_alias_selects_its_function(build, tr):
    tr.record("-P", "__alias", "--no-libcall", build("prologues.c"))
    assert tr.counts() == {"red_zone": 10}


@pytest.mark.parametrize("cc, flags", [
    ("gcc", []),
    ("gcc", ["-fcf-protection"]),
    ("gcc", ["-fpatchable-function-entry=5"]),
    ("gcc", ["-fpatchable-function-entry=7,5"]),
    ("gcc", ["-pg", "-mnop-mcount", "-fno-pie", "-no-pie"]),
    ("gcc", ["-pg", "-mfentry", "-mnop-mcount", "-fno-pie", "-no-pie"]),
    ("gcc", ["-pg"]),
    ("gcc", ["-flto", "-fno-inline"]),
    ("gcc", ["-fsanitize=address"]),
    ("gcc", ["-static"]),
    ("gcc", ["-static-pie"]),
    ("clang", ["-fpatchable-function-entry=12,2"]),
    ("clang", ["-fxray-instrument", "-fxray-instruction-threshold=1"]),
    ("clang", ["-fsanitize=address"]),
])
def test_kinds_of_build(build, tr, cc, flags):
    record_unchanged(tr, build(SHOP, *flags, cc=cc), "-P", OWN_FUNCTIONS, "--no-libcall",
                     "-A", "order@arg1/s,arg2", "-R", "order@retval")
    assert tr.shape() == SHOP_SHAPE
    assert [(call.arguments, call.result) for call in tr.calls()[0].callees[:2]] == [
        ('"tea", 2', "7"), ('"rice", 3', "15")]


THROWER = """
#include <cstdio>
struct Guard { ~Guard() { std::puts("released"); } };
__attribute__((noipa)) void fail(int code) { if (code) throw code; }
__attribute__((noipa)) int guarded(int code) { try { fail(code); } catch (int c) { return c; } return 0; }
__attribute__((noipa)) void cleaned(int code) { Guard guard; fail(code); }
int main() {
    std::printf("%d\\n", guarded(7));
    try { cleaned(8); } catch (int code) { std::printf("%d\\n", code); }
}
"""


@pytest.mark.parametrize("flags", [[], ["-static"], ["-static-pie"]])
def test_an_exception_passes_a_moved_call(build, tr, flags):
    record_unchanged(tr, build(THROWER, "-O2", *flags, suffix=".cpp"),
                     "-P", "^(main|fail|guarded|cleaned)$", "--no-libcall")
    assert tr.shape() == "main(guarded(fail!) cleaned!(fail!))"


def test_cold_parts_are_no_calls(build, tr):
    program = build(THROWER, "-O2", suffix=".cpp")
    assert ".cold" in run("nm", program, cwd=tr.cwd).stdout
    record_unchanged(tr, program, "-P", ".")
    assert not [name for name in tr.counts("--demangle=no") if "cold" in name]


def test_a_whole_static_program(build, tr):
    hooked, selected = coverage(record_unchanged(tr, build(THROWER, "-O2", "-static", suffix=".cpp"), "-P", "."))
    assert hooked >= 0.98 * selected  # up to 15 of glibc's are assembly that is jumped to, or the runtime's
    assert tr.counts()["fail"] == 2


def test_a_signal_just_before_a_static_program_starts(build, tr):
    signaller = build("""
        #include <signal.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        int execve(const char *path, char *const words[], char *const variables[])
        {
            kill(getpid(), SIGWINCH);
            return syscall(SYS_execve, path, words, variables);
        }
    """, "-shared", "-fPIC", name="libsignaller.so")
    tr.record("-P", OWN_FUNCTIONS, build(SHOP, "-static"), env=preloading(signaller))
    assert tr.shape() == SHOP_SHAPE


def test_a_stripped_static_program_gets_exact_exits(build, tr):
    program = build(THROWER, "-O2", "-static", suffix=".cpp")
    guarded, fail = (f"prog+0x{address_of(tr, program, name) - 0x400000:x}" for name in ("_Z7guardedi", "_Z4faili"))
    run("strip", "-o", "prog", program, cwd=tr.cwd)
    record_unchanged(tr, tr.cwd / "prog", "-P", ".")
    assert tr.shape("-F", re.escape(guarded), "-D", "2").startswith(f"{guarded}({fail}! ")
    assert guarded not in tr.fact("estimated ends").split(", ")


def test_a_static_profiled_program_with_threads_and_a_child(build, tr):
    program = build("""
        #include <pthread.h>
        #include <unistd.h>
        int leaf(int x) { return x + 1; }
        void *worker(void *x) { for (int i = 0; i < 100000; i++) leaf(i); return x; }
        int main(int argc, char **argv) {
            pthread_t thread;
            for (int i = 0; i < 3; i++) {
                pthread_create(&thread, 0, worker, 0);
                pthread_join(thread, 0);
            }
            if (argc == 1)
                execl(argv[0], argv[0], "again", (char *)0);
            return 5;
        }
    """, "-pg", "-static", "-pthread")
    tr.record(program, status=5)
    assert tr.counts() == {"main": 2, "worker": 6, "leaf": 600000}
    assert not (tr.cwd / "gmon.out").exists()


def test_unpatch_and_size(build, tr):
    program = build(SHOP)
    tr.record("-P", OWN_FUNCTIONS, "-U", "order", "--no-libcall", program)
    assert tr.shape() == "main(weigh tax weigh tax pack)"
    tr.record("-U", ".", "-P", "tax", "--no-libcall", program)
    assert tr.shape() == "tax tax"
    sizes = {name: int(size, 16) for size, name in re.findall(r" (\w+) [tT] (\w+)", run("nm", "-S", program, cwd=tr.cwd).stdout)}
    tr.record("-P", OWN_FUNCTIONS, "-Z", sizes["order"], "--no-libcall", program)
    assert tr.shape() == "main(order order)"
    tr.record("-U", "weigh", "-F", "main", "--no-libcall", build(SHOP, "-pg"))
    assert tr.shape() == "main(order(tax) order(tax) pack)"


LIBRARY = """
#include <stdlib.h>
int inner(const char *text) { return atoi(text); }
static int ready;
__attribute__((constructor)) static void prepare(void) { ready = inner("4"); }
int outer(void) { return inner("3") + ready; }
"""


def test_libraries_are_patched_before_their_constructors(build, tr):
    library = build(LIBRARY, "-shared", "-fPIC", name="libpart.so")
    linked = build("int outer(void);\nint main(void) { return outer() - 7; }", library)
    loading = build("""
        #include <dlfcn.h>
        int main(int c, char **v) { return ((int (*)(void))dlsym(dlopen(v[1], RTLD_NOW), "outer"))() - 7; }
    """)
    for program in linked, loading:
        tr.record("-P", "^(prepare|inner|outer)$@libpart", "--no-libcall", program, library)
        assert tr.shape() == "prepare(inner) outer(inner)"


def test_calls_between_libraries(build, tr):
    program = build("int outer(void);\nint main(void) { return outer() - 7; }",
                    build(LIBRARY, "-shared", "-fPIC", name="libpart.so"))
    tr.record("--force", program)
    assert tr.shape() == "outer"
    tr.record("--force", "-l", program)
    assert tr.shape() == "inner(atoi) outer(inner(atoi))"


def test_patching_libc(build, tr):
    record_unchanged(tr, build(SHOP), "-P", ".", "-P", ".@libc.so")
    assert tr.counts()["clock_nanosleep"] == 1


@pytest.mark.parametrize("flags", [[], ["-s"]])
def test_a_function_goes_by_its_current_name_and_not_an_obsolete_one(build, tr, flags):
    versions = tr.cwd / "versions"
    versions.write_text("OLD { global: ancient; local: *; }; NEW { global: modern; } OLD;\n")
    library = build("""int modern(int n) { return n + 1; }
                       __asm__(".symver modern, ancient@OLD");""",
                    "-shared", "-fPIC", f"-Wl,--version-script={versions}", *flags, name="libaged.so")
    program = build("int modern(int);\nint main(void) { return modern(-1); }", library)
    tr.record("-P", "^(ancient|modern)$@libaged", "--no-libcall", program)
    assert tr.shape() == "modern"


@pytest.fixture
def stripped(build, tr):
    run("objcopy", "--only-keep-debug", build(SHOP), "prog.debug", cwd=tr.cwd)
    run("strip", "-o", "prog", build(SHOP), cwd=tr.cwd)
    return tr.cwd / "prog"


def names_are_found(tr, *options, **keywords):
    tr.record("-P", OWN_FUNCTIONS, "--no-libcall", *options, "./prog", **keywords)
    return tr.shape() == SHOP_SHAPE


def test_stripped_functions_are_named_by_offset(build, tr, stripped):
    address = re.search(r"0*(\w+) t order", run("nm", build(SHOP), cwd=tr.cwd).stdout)[1]
    record_unchanged(tr, stripped, "-P", ".")
    assert tr.counts()[f"prog+0x{address}"] == 2
    assert not names_are_found(tr)


def test_symbols_by_debug_link(tr, stripped):
    run("objcopy", "--add-gnu-debuglink=prog.debug", stripped, cwd=tr.cwd)
    assert names_are_found(tr)


def build_id(tr, program):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", program, cwd=tr.cwd).stdout)[1]


def test_symbols_from_a_directory_by_name_or_build_id(build, tr, stripped):
    assert names_are_found(tr, "--with-syms", ".")
    identity = build_id(tr, stripped)
    folder = tr.cwd / "store/.build-id" / identity[:2]
    folder.mkdir(parents=True)
    (tr.cwd / "prog.debug").rename(folder / f"{identity[2:]}.debug")
    assert names_are_found(tr, "--with-syms", "store")
    shutil.copy(build(SHOP, "-O1"), tr.cwd / "prog.debug")
    assert not names_are_found(tr, "--with-syms", "."), "another build's symbols are ignored"


def test_mini_debug_info(tr, stripped):
    run("objcopy", "--strip-debug", "prog.debug", cwd=tr.cwd)
    (tr.cwd / "mini.xz").write_bytes(lzma.compress((tr.cwd / "prog.debug").read_bytes()))
    run("objcopy", "--add-section", ".gnu_debugdata=mini.xz", stripped, cwd=tr.cwd)
    assert names_are_found(tr)


def test_a_pattern_that_matches_nothing(build, tr):
    assert "-P 'ordre' matches no function" in (stderr := tr.record("-P", "ordre", build(SHOP)).stderr)
    assert "did you mean order" in stderr


def test_go_and_32_bit_programs_are_refused(build, tr):
    (tr.cwd / "mark").write_bytes(b"\xff Go buildinf:")
    run("objcopy", "--add-section", ".go.buildinfo=mark", build(SHOP), "go", cwd=tr.cwd)
    assert "is a Go program" in tr.record("-P", ".", "./go", status=1).stderr
    small = build("void _start(void)\n{ for (;;); }", "-m32", "-nostdlib", "-static")
    assert "is a 32-bit program" in tr.record("-P", ".", small, status=1).stderr
    assert not (tr.cwd / "tr.data").exists()


def test_a_rust_panic(tr):
    run("rustc", "-O", "-g", PROGRAMS / "panic.rs", cwd=tr.cwd, timeout=300)
    assert tr.record("-P", ".", "./panic").stdout == "caught true\n"
    assert tr.shape("-F", "panic::explode", "-D", "1") == "panic::explode!"


def test_fifty_thousand_functions(build, tr):
    count = 50_000
    text = "".join(f"f{i}: .type f{i}, @function; .cfi_startproc; push %rbx; .cfi_def_cfa_offset 16; "
                   f"lea {i}(%rdi), %eax; pop %rbx; .cfi_def_cfa_offset 8; ret; .cfi_endproc; "
                   f".size f{i}, . - f{i}\n" for i in range(count))
    calls = "".join(f"call f{i}\n" for i in range(count))
    program = build(f'{text}.globl main; .type main, @function; main: push %rax\n{calls}'
                    'pop %rdx; xor %eax, %eax; ret; .section .note.GNU-stack, "", @progbits\n', "-g0", suffix=".s")
    assert coverage(tr.record("-P", "^f[0-9]", "--no-libcall", program)) == (count, count)
    assert tr.counts() == {f"f{i}": 1 for i in range(count)}


@pytest.mark.parametrize("command", [
    ["/usr/bin/python3", "-c", "import json, re; print(json.dumps([re.sub('a+', 'b', 'caab' * i) for i in range(9)]))"],
    ["/usr/bin/perl", "-e", 'my %h; $h{$_ % 7} += $_ for 1..999; eval { die "x\\n" }; print $@, sort values %h'],
    ["/bin/bash", "-c", 'for i in {1..99}; do x=$((x + i)); done; f() { echo $x | rev; return 3; }; f; echo $?'],
    ["/usr/bin/git", "diff", "--no-index", "--stat", "--patience", str(SHOP), str(SHOP)],
], ids=lambda command: os.path.basename(command[0]))
def test_the_distributions_own_programs(tr, command):
    hooked, selected = coverage(record_unchanged(tr, command[0], "-P", ".", arguments=command[1:]))
    assert hooked >= 0.99 * selected > 1000
    assert sum(tr.counts().values()) > 100


def test_a_moved_call_that_never_returns(build, tr):
    program = build("""
        #include <stdlib.h>
        __attribute__((noipa, noreturn)) void real_main(void) { exit(0); }
        int main(void) { real_main(); }
    """, "-O2")
    tr.record("-P", "main$", program)
    assert tr.shape() == "main(real_main(exit))"


def test_the_loader_whose_resolver_starts_with_arguments_pushed(build, tr):
    record_unchanged(tr, build(SHOP), "-P", ".", "-P", ".@ld-")
    assert tr.counts()["order"] == 2


@pytest.fixture
def strict(build, tr):
    """Runs its arguments under a policy that forbids changes to code."""
    program = build("""
        #include <sys/prctl.h>
        #include <unistd.h>
        enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };
        int main(int argc, char **argv)
        {
            return prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0) || execv(argv[1], argv + 1);
        }
    """, name="strict")
    if run(program, "/bin/true", cwd=tr.cwd, status=None).returncode:
        pytest.skip("the kernel cannot forbid changes to code")
    return program


@pytest.mark.parametrize("flags", ["-pg", "-pg -mfentry", "-finstrument-functions"])
def test_compiled_hooks_work_where_code_may_not_be_changed(build, tr, strict, flags):
    program = build(SHOP, *flags.split())
    assert "could not be patched" in run(strict, TRACERY, "record", program, cwd=tr.cwd).stderr
    assert tr.shape() == SHOP_SHAPE
    run(strict, TRACERY, "record", "-F", "order", "-N", "tax", program, cwd=tr.cwd)
    assert tr.shape() == "order(weigh) order(weigh)"


@pytest.mark.usefixtures("strict")
def test_signals_in_a_static_program_that_forbids_changes_to_its_code(build, tr):
    program = build("""
        #include <signal.h>
        #include <stdio.h>
        #include <sys/prctl.h>
        #include <sys/time.h>
        enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };
        volatile int ticks, steps;
        void tick(int number) { ticks++; }
        void step(void) { steps++; }
        int main(void)
        {
            prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0);
            signal(SIGALRM, tick);
            setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 200 }, { 0, 200 } }, NULL);
            while (ticks < 500)
                step();
            signal(SIGALRM, SIG_IGN);
            printf("%d %d", ticks, steps);
        }
    """, "-static")
    ticks, steps = map(int, tr.record("-P", "^(tick|step)$", program).stdout.split())
    assert tr.counts() == {"tick": ticks, "step": steps}


@pytest.mark.parametrize("options", [[], ["-U", "seventh"], ["-F", "main"]], ids=str)
def test_the_first_call_of_mcount_keeps_every_register(build, tr, options):
    """With a realigned stack, the arguments are found through a register that lazy binding overwrites."""
    program = build("""
        #include <stdio.h>
        __attribute__((noipa)) long seventh(long size, long b, long c, long d, long e, long f, long g)
        {
            _Alignas(64) volatile long aligned[8] = { g };
            volatile char varying[size];
            return aligned[0] + (varying[0] = 0);
        }
        int main(void) { printf("%ld\\n", seventh(10, 2, 3, 4, 5, 6, 42)); }
    """, "-O2", "-pg", "-fno-pie", "-no-pie", "-Wl,-z,lazy")
    assert tr.record(*options, program).stdout == "42\n"


def test_a_static_program_with_hooks_that_cannot_be_used_is_patched(build, tr):
    tr.record(build(SHOP, "-finstrument-functions", "-static"))
    assert tr.counts()["order"] == 2


def test_advice_for_programs_without_symbols(build, tr):
    (tr.cwd / "symbols").mkdir()
    assert "has no symbols of this build" in tr.record("--with-syms", "symbols", build(SHOP, "-pg", "-s")).stderr


def test_a_programs_own_mcount_is_still_called(build, tr):
    library = build("void counted(void) {}\n", "-pg", "-shared", "-fPIC", name="libcounted.so")
    program = build("""
        #include <stdio.h>
        void counted(void);
        static int count;
        void mcount(void) { count++; }
        void _mcount(void) { count++; }
        int main(void) { counted(); counted(); printf("%d\\n", count); }
    """, "-rdynamic", str(library))
    assert tr.record(program).stdout == "2\n"


def test_a_program_with_holes_between_its_segments(build, tr):
    done = tr.record("-P", ".", build(SHOP, "-static-pie", "-Wl,-z,max-page-size=0x10000"))
    assert "missing" not in done.stderr and tr.counts()["order"] == 2


def test_constants_after_the_last_code_are_not_taken_for_code(build, tr):
    """_fini has no size, and this linker option puts the constants right behind it."""
    source = r"""
        #include <stdio.h>
        const unsigned char table[64] = { [0 ... 63] = 0xc3 };
        int main(void) { for (int i = 0; i < 64; i++) printf("%x", ((const volatile unsigned char *)table)[i]); }"""
    record_unchanged(tr, build(source, "-O1", "-Wl,-z,noseparate-code"), "-P", ".", "-P", "_fini")
    assert re.search(r"^ *(\d+) +_fini$", tr("report", "-f", "size", "-s", "size").stdout, re.MULTILINE)[1] == "9"
