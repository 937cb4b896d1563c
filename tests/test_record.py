"""`record`: what it hooks, where the trace goes, and what it says."""

import itertools
import os
import pty
import re
import shutil
import subprocess

import pytest

from harness import MODES, ROOT, TRACERY, run

SHOP = ROOT / "doc/examples/shop.c"
SHOP_SHAPE = "main(order(weigh(strlen) tax) order(weigh(strlen) tax) pack(usleep) printf)"
COMPILED = ["pg", "fentry", "cyg"]


@pytest.mark.parametrize("mode, cc, pie", itertools.product(COMPILED, ["gcc", "clang"], [True, False]))
def test_kinds_of_hook(build, tr, mode, cc, pie):
    done = tr.record(build(SHOP, *MODES[mode][0], *([] if pie else ["-fno-pie", "-no-pie"]), cc=cc))
    assert (done.stdout, done.stderr) == ("total: 22\n", "")
    assert tr.shape("-F", "main") == SHOP_SHAPE
    assert sorted(path.name for path in tr.cwd.iterdir()) == ["tr.data"]


@pytest.mark.parametrize("linker, flags", itertools.product(
    ["bfd", "gold", "lld", "mold"],
    [["-Wl,-z,lazy"], ["-Wl,-z,now"], ["-fno-plt"], ["-fcf-protection", "-Wl,-z,now"], ["-fno-pie", "-no-pie"]]))
def test_library_calls(build, tr, linker, flags):
    if not shutil.which(f"ld.{linker}"):
        pytest.skip(f"{linker} is not installed")
    tr.record(build(SHOP, "-pg", f"-fuse-ld={linker}", *flags))
    assert tr.shape("-F", "main") == SHOP_SHAPE


def test_no_library_calls(build, tr):
    tr.record("--no-libcall", build(SHOP, "-pg"))
    assert tr.shape() == "main(order(weigh tax) order(weigh tax) pack)"


@pytest.mark.parametrize("cc, flags", itertools.product(["gcc", "clang"], [[], ["-fno-plt"]]))
def test_calls_in_a_loop_and_pointers_to_library_functions(build, tr, cc, flags):
    program = build("""
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <unistd.h>
        __attribute__((noinline)) int ask(void) { return getppid(); }
        int main(int argc, char **argv) {
            for (int i = 0; i < 100 * argc; i++)
                getpid();
            ask();
            return (void *)getpid != dlsym(RTLD_DEFAULT, "getpid");
        }
    """, "-O2", "-pg", *flags, cc=cc)
    tr.record(program)
    assert (tr.counts()["getpid"], tr.counts()["getppid"]) == (100, 1)


@pytest.mark.parametrize("mode", COMPILED)
def test_a_call_into_an_instrumented_library_counts_once(build, tr, mode):
    library = build("static int inner(void) { return 0; }\nint outer(void) { return inner(); }",
                    *MODES[mode][0], "-shared", "-fPIC", name="libpart.so")
    main = "int outer(void);\nint main(void) { return outer(); }"
    tr.record(build(main, *MODES[mode][0], library))
    assert tr.shape("-F", "main") == "main(outer(inner))"
    tr.record(build(main, library))
    assert tr.shape() == "outer(inner)"


@pytest.mark.parametrize("flags", [["-pg", "-mfentry"], ["-pg"]])
def test_unusual_prologues(build, tr, flags):
    program = build("""
        int main(int argc, char **argv) {
            int nested(int x) { return x + argc; }
            int realigned(int size) {
                _Alignas(64) volatile char fixed[8];
                volatile char variable[size];
                return nested(fixed[0] = variable[0] = 1);
            }
            return realigned(argc + 9) + nested(2) - 5;
        }
    """, *flags)
    tr.record("--no-libcall", program)
    assert re.sub(r"\.\d+", "", tr.shape()) == "main(realigned(nested) nested)"


@pytest.mark.parametrize("flags", ["-pg", "-pg -mfentry", "-finstrument-functions"])
def test_a_resolver_that_runs_before_the_runtime_is_relocated(build, tr, flags):
    library = build("""
        static int seven(void) { return 7; }
        static int (*choose(void))(void) { return seven; }
        static int chosen(void) __attribute__((ifunc("choose")));
        int answer(void) { return chosen(); }
    """, "-shared", "-fPIC", "-Wl,-z,now", *flags.split(), name="libchosen.so")
    program = build("""
        int answer(void);
        int main(void) { return answer(); }
    """, *flags.split(), str(library))
    run(program, cwd=tr.cwd, status=7)
    tr.record(program, status=7)
    assert tr.shape("-F", "main") == "main(answer(seven))"


def test_the_large_code_model(build, tr):
    tr.record("--no-libcall", build(SHOP, "-pg", "-mcmodel=large"))
    assert tr.shape() == "main(order(weigh tax) order(weigh tax) pack)"


def test_inlined_functions_of_other_modules_are_named(build, tr):
    program = build("#include <string>\nint main(int c, char **v) { return std::string(*v).empty(); }",
                    "-O2", "-finstrument-functions", "-std=c++17", suffix=".cpp")
    tr.record(program)
    counts = tr.counts()
    assert counts["std::__cxx11::basic_string::empty"] == 1
    assert not [name for name in counts if "+0x" in name]


def test_counts_equal_gcov(build, tr):
    source = """
        __attribute__((noipa)) long fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
        __attribute__((noipa)) int is_odd(long n) { return n & 1; }
        int main(void) { int odd = 0; for (int i = 0; i < 25; i++) odd += is_odd(fib(i)); return odd != 16; }
    """
    (tr.cwd / "p.c").write_text(source)
    run("gcc", "-pg", "--coverage", "p.c", "-o", "p", cwd=tr.cwd)
    tr.record("--no-libcall", "./p")
    text = run("gcov", "-b", "-t", "p.c", cwd=tr.cwd).stdout
    expected = {name: int(count) for name, count in re.findall(r"function (\w+) called (\d+)", text)}
    assert expected["fib"] > 300_000
    assert {name: tr.counts()[name] for name in expected} == expected


def test_values_agree_between_the_quick_path_and_the_first_call(build, tr):
    program = build("""
        long six(long a, long b, long c, long d, long e, long f) { return a + b + c + d + e + f; }
        int main(void) { for (long i = 0; i < 9000; i++) six(i, i + 1, -i, 3, 4, i * 2); }
    """, "-pg")
    for spec, expected in [("arg1", "{0}"), ("arg2,arg1", "{1}, {0}"), ("arg3", "{2}"),
                           ("arg1,arg2,arg3,arg4,arg5,arg6", "{0}, {1}, {2}, 3, 4, {3}")]:
        tr.record("-b", "64K", "-A", f"six@{spec}", "-R", "six@retval", program)
        assert [(call.arguments, call.result) for call in tr.calls("-F", "six")] == [
            (expected.format(i, i + 1, -i, 2 * i), str(3 * i + 8)) for i in range(9000)]


def test_standard_streams_and_exit_status(build, tr):
    program = build("""
        #include <signal.h>
        #include <stdio.h>
        int main(int argc, char **argv) {
            for (int c; (c = getchar()) != EOF;) putchar(c + 1);
            fputs(argv[1], stderr);
            return argc > 2 ? raise(SIGTERM) : 42;
        }
    """, "-pg")
    done = tr.record(program, "--no-pager", input="HAL", status=42)
    assert (done.stdout, done.stderr) == ("IBM", "--no-pager")
    tr.record(program, "a", "b", status=128 + 15)


def test_the_size_is_told_on_a_terminal(build, tr):
    reader, terminal = pty.openpty()
    subprocess.run([TRACERY, "record", "-F", "main", build(SHOP, "-pg")], cwd=tr.cwd,
                   stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    os.close(terminal)
    assert re.match(r"tracery: 12 calls on 1 thread, [\d.]+ KB in tr.data\r\n", os.read(reader, 4096).decode())


def test_a_program_with_nothing_to_hook(build, tr):
    tr.record(build(SHOP, "-pg"))
    done = tr.record("-U", ".", build(SHOP), status=1)
    assert done.stdout == "" and "-U leaves out all its functions; --force" in done.stderr
    assert tr.counts()["main"] == 1 and not (tr.cwd / "tr.data.old").exists()


def test_a_shell_may_start_the_program(build, tr):
    assert tr.record("sh", "-c", f"{build(SHOP, '-pg')}; exit 3", status=3).stderr == ""
    assert tr.shape("-F", "main") == SHOP_SHAPE
    assert "-pg" in tr.record("sh", "-c", "true").stderr


def test_a_missing_program(tr):
    assert "cannot find the program './absent'" in tr.record("./absent", status=1).stderr


@pytest.mark.parametrize("name", ["tr.data", "my trace/"])
def test_an_earlier_trace_is_kept_once(build, tr, name):
    for function in "tax", "weigh", "pack":
        tr.record("-d", name, "-F", function, "-D", "1", build(SHOP, "-pg"))
    assert tr.shape("-d", name) == "pack"
    assert tr.shape("-d", name.rstrip("/") + ".old") == "weigh weigh"


def test_external_events_go_with_their_trace(build, tr):
    tr.record(build(SHOP, "-pg"))
    (tr.cwd / "tr.data/extern.dat").write_text("1.0 note\n")
    for expected in ["tr.data.old"], []:
        tr.record(build(SHOP, "-pg"))
        assert [path.parent.name for path in tr.cwd.glob("*/extern.dat")] == expected


@pytest.mark.parametrize("name", ["tr.data", "tr.data.old"])
def test_a_directory_that_is_no_trace_is_never_touched(build, tr, name):
    if name.endswith(".old"):
        tr.record(build(SHOP, "-pg"))
    (tr.cwd / name).mkdir()
    (tr.cwd / name / "meta").write_text("mine")
    done = tr.record(build(SHOP, "-pg"), status=1)
    assert name in done.stderr and done.stdout == ""
    assert [path.read_text() for path in (tr.cwd / name).iterdir()] == ["mine"]


def test_times_agree_with_the_system_clock(build, tr):
    program = build("""
        #include <stdio.h>
        #include <time.h>
        #include <unistd.h>
        void mark(void) {}
        int main(void) {
            struct timespec before, after;
            for (int i = 0; i < 3; i++) {
                usleep(30000);
                clock_gettime(CLOCK_MONOTONIC, &before);
                mark();
                clock_gettime(CLOCK_MONOTONIC, &after);
                printf("%ld.%09ld %ld.%09ld\\n", before.tv_sec, before.tv_nsec, after.tv_sec, after.tv_nsec);
            }
        }
    """, "-pg")
    bounds = [map(float, line.split()) for line in tr.record(program).stdout.splitlines()]
    stamps = re.findall(r"([\d.]+) \| mark", tr("replay", "-F", "mark", "-f", "time").stdout)
    assert len(stamps) == 3
    for (before, after), stamp in zip(bounds, stamps):
        assert before - 50e-6 < float(stamp) < after + 50e-6


def test_a_program_started_through_the_loader(build, tr):
    program = build(SHOP, "-pg")
    loader = re.search(r"interpreter: (.*)\]", run("readelf", "-l", program, cwd=tr.cwd).stdout)[1]
    tr.record(loader, program)
    assert tr.shape("-F", "main") == SHOP_SHAPE
