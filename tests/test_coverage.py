"""What gets hooked with no option, and that whatever is left out is either traced after all or named."""

import re
import shutil

import pytest

from harness import GLIBC, run
from services import Service, attached

PART = """
#include <stdlib.h>
static __attribute__((noinline)) int inner(const char *text) { return (int)strtol(text, NULL, 10); }
int outer(void) { return inner("7"); }
"""
PLUGIN = """
#include <unistd.h>
static __attribute__((noinline)) int helper(void) { return getppid() >= 0; }
int plug(void) { return helper(); }
"""
HOST = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#ifndef OPEN
#define OPEN(path) dlopen(path, RTLD_NOW)
#endif
int outer(void);
int main(int count, char **words)
{
    int sum = outer();
    if (count > 1)
        sum += ((int (*)(void))dlsym(OPEN(words[1]), "plug"))();
    return printf("%d\\n", sum) < 0;
}
"""
PART_SHAPE = "outer(inner(strtol))"
PLUGIN_SHAPE = "plug(helper(getppid))"


def library(build, source, name, *flags):
    return build(source, "-shared", "-fPIC", *flags, name=name)


@pytest.fixture
def host(build):
    return build(HOST, library(build, PART, "libpart.so"))


def test_a_program_is_patched_with_its_libraries(build, tr, host):
    done = tr.record(host, library(build, PLUGIN, "plugin.so"))
    assert done.stdout == "8\n"
    assert re.fullmatch(r"tracery: hooked (\d+) of \1 functions in prog, libpart.so and plugin.so, "
                        r"and their calls into the C and C\+\+ runtimes\n", done.stderr)
    assert tr.shape("-F", "main", "-N", "dlopen") == f"main({PART_SHAPE} dlsym {PLUGIN_SHAPE} printf)"
    assert "libpart.so" in tr.fact("patched")


def test_the_runtime_of_cxx_is_not_patched(build, tr):
    tr.record(build("int main() { int *volatile one = new int; delete one; }\n", suffix=".cpp"))
    assert tr.shape("-F", "main") == "main(operator new operator delete)"


@pytest.mark.parametrize("options, expected", [
    (["-P", "."], "main(outer printf)"),
    (["-P", "^main$", "-P", "inner@*"], "main(outer(inner) printf)"),
    (["-P", ".@^(prog|libp.rt)"], "main(outer(inner) printf)"),
    (["-P", ".@l*part"], "outer(inner) printf"),
    (["-U", ".@libpart"], "main(outer printf)"),
    (["-U", "inner"], "main(outer(strtol) printf)"),
    (["--no-libcall"], "main(outer(inner))"),
    (["--force"], "outer printf"),
])
def test_options_narrow_the_choice(tr, host, options, expected):
    tr.record(*options, host)
    assert tr.shape("-F", "^(main|outer|printf)$") == expected


def test_everything_includes_libc(tr, host):
    assert tr.record("-P", ".@*", host).stdout == "7\n"
    assert re.match(r"main\(outer\(inner\(\w*strto\w+\(", tr.shape("-F", "main", "-N", "_dl_fixup"))


def test_compiler_hooks_in_a_library_leave_the_rest_alone(build, tr):
    assert tr.record(build(HOST, library(build, PART, "libpart.so", "-pg"))).stderr == ""
    assert tr.shape() == "outer(inner) printf"


@pytest.mark.parametrize("launcher", ["env A=1 ./prog", "nice timeout 60 ./prog", "./script", "env ./script", "make -s"])
def test_a_launcher_is_only_followed(tr, host, launcher):
    shutil.copy(host, tr.cwd)
    (tr.cwd / "script").write_text("#!/usr/bin/env sh\nls >/dev/null; ./prog; cat /dev/null\n")
    (tr.cwd / "script").chmod(0o755)
    (tr.cwd / "Makefile").write_text("all:\n\t./script\n")
    done = tr.record(*launcher.split())
    assert done.stdout == "7\n" and " functions in prog and libpart.so, " in done.stderr
    assert tr.shape("-F", "main") == f"main({PART_SHAPE} printf)"


def test_an_installed_program_is_patched_only_if_it_was_named(tr):
    assert " functions in ls" in tr.record("env", "ls").stderr
    assert "-P . patches them all" in tr.record("sh", "-c", "ls").stderr
    assert not tr.counts()


def test_a_library_has_hooks_only_in_the_programs_that_are_patched(build, tr, host):
    compiled = build(HOST, "-pg", library(build, PART, "libpart.so"), name="compiled")
    tr.record("sh", "-c", f"{compiled}; {host}; {compiled}; {host}")
    assert tr.shape("-F", "main") == " ".join(["main(outer printf)", f"main({PART_SHAPE} printf)"] * 2)


def test_attaching_hooks_the_libraries_too(build, tr):
    program = build("""
        #include <stdio.h>
        int outer(void);
        char line[80];
        int main(void) { while (fgets(line, 80, stdin)) puts(outer() == 7 ? "ok" : "no"), fflush(stdout); }
    """, library(build, PART, "libpart.so"))
    with Service(program) as service, attached(tr, service.pid):
        service.ask()
    assert tr.shape("-F", "outer") == PART_SHAPE


def test_an_answer_about_a_library_function_names_the_untraced_callers(build, tr):
    maker = library(build, "#include <stdlib.h>\nvoid *make(void) { return malloc(1); }", "libmaker.so")
    program = build("""
        #include <stdlib.h>
        #include <unistd.h>
        void *make(void);
        int main(void) { return !make() + !malloc(2) + !getpid(); }
    """, "-fno-builtin", maker)
    tr.record("-P", ".", program)
    for question in ["graph", "--callers", "malloc"], ["report", "--histogram", "malloc"]:
        assert re.search(r"lacks the calls of malloc that come from libmaker.so.*-P '.@\*'", tr(*question).stderr)
    assert tr("graph", "--callers", "getpid").stderr == ""
    tr.record(program)
    assert "come from libc.so.6, or" in tr("graph", "malloc").stderr and tr.counts()["malloc"] == 2
    tr.record("-P", ".@*", program)
    assert tr("graph", "--callers", "malloc").stderr == "" and tr.counts("-F", "main")["malloc"] == 2


def test_time_in_a_library_without_hooks_is_pointed_out(build, tr):
    slow = library(build, """
        #include <time.h>
        int outer(void) { while (clock() < CLOCKS_PER_SEC / 30) {} return 7; }
    """, "libslow.so")
    assert "none in libslow.so, which -P '.@*' adds" in tr.record("-P", ".", build(HOST, slow)).stderr
    assert "inside libraries without hooks, such as libslow.so" in tr("report").stderr


@pytest.mark.parametrize("options", [[], ["-P", "."]])
def test_a_stripped_program_without_unwind_tables(build, tr, options):
    flags = ["-s", "-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
    program = build(HOST, *flags, library(build, PART, "libpart.so"))
    cause = "functions of prog are missing: it is stripped and has no unwind tables"
    assert cause in tr.record(*options, program).stderr and cause in tr("report").stderr
    assert tr.counts()["printf"] == 1
    assert "missing" not in tr.record(*options, build(HOST, "-s", library(build, PART, "libpart.so"))).stderr


HOOKS = {"patched": [], "pg": ["-pg"], "cyg": ["-finstrument-functions"],
         "cyg-no-plt": ["-finstrument-functions", "-fno-plt"]}


@pytest.mark.parametrize("hooks", HOOKS)
@pytest.mark.parametrize("opening", ["dlopen(path, RTLD_NOW | RTLD_DEEPBIND)", "dlmopen(LM_ID_NEWLM, path, RTLD_LAZY)"])
def test_a_plugin_that_does_not_see_the_runtime(build, tr, hooks, opening):
    program = build(HOST, f"-DOPEN(path)={opening}", library(build, PART, "libpart.so"))
    done = tr.record(program, library(build, PLUGIN, "plugin.so", *HOOKS[hooks]))
    assert done.stdout == "8\n"
    if "dlmopen" in opening and GLIBC < (2, 35):
        assert "glibc lists them only from version 2.35" in done.stderr
    else:
        assert tr.shape("-F", "plug") == PLUGIN_SHAPE and done.stderr.count("\n") == 1


def test_a_static_program_that_loads_a_library(build, tr):
    program = build('#include <dlfcn.h>\nint main(void) { return !dlopen("libm.so.6", RTLD_NOW); }', "-static")
    assert "static programs have loaded libraries, which are not traced" in tr.record(program).stderr


CALLING = """
#include <unistd.h>
__attribute__((noinline)) int last(void) { return getppid(); }
int main(void) { return !getpid() + (last() < 0); }
"""


@pytest.mark.parametrize("hooks", [[], ["-pg"]])
@pytest.mark.parametrize("cc, flags", [
    ("gcc", "-fuse-ld=lld -Wl,-z,retpolineplt"),
    ("gcc", "-fuse-ld=lld -Wl,-z,retpolineplt,-z,now -O2"),
    ("gcc", "-fno-plt -fcf-protection=none -mindirect-branch=thunk"),
    ("gcc", "-fno-plt -fcf-protection=none -mindirect-branch=thunk -mfunction-return=thunk -O2"),
    ("gcc", "-fno-plt -fcf-protection=none -mindirect-branch=thunk-inline -O2"),
    ("clang", "-fno-plt -mretpoline -O2"),
])
def test_library_calls_through_retpolines(build, tr, hooks, cc, flags):
    tr.record(build(CALLING, *hooks, *flags.split(), cc=cc))
    assert tr.shape("-F", "main") == "main(getpid last(getppid))"


def without_section_headers(path, folder):
    contents = bytearray(path.read_bytes())
    contents[40:48], contents[60:64] = bytes(8), bytes(4)
    (folder / path.name).write_bytes(contents)
    (folder / path.name).chmod(0o755)


def unnamed(shape):
    return re.sub(r"\+0x\w+", "+", shape).replace("main", "prog+")


@pytest.mark.parametrize("flags", ["", "-pg", "-no-pie -fcf-protection -Wl,-z,ibtplt,--hash-style=sysv", "-fuse-ld=lld"])
def test_files_without_section_headers(build, tr, flags):
    part = library(build, PART, "libpart.so", "-Wl,-soname,libpart.so", *["-pg"] * (flags == "-pg"))
    without_section_headers(part, tr.cwd)
    without_section_headers(build(HOST, part, "-Wl,-rpath,$ORIGIN", *flags.split()), tr.cwd)
    done = tr.record("./prog")
    assert done.stdout == "7\n" and "missing" not in done.stderr
    inside = "" if flags == "-pg" else "(strtol)"
    assert f"prog+(outer(libpart.so+{inside}) printf)" in unnamed(tr.shape())
    assert "printf" not in tr.fact("estimated ends")


@pytest.mark.parametrize("flags", ["", "-pg", "-no-pie"])
def test_a_program_with_three_gigabytes_of_data(build, tr, flags):
    program = build("""
        #include <stdio.h>
        char big[3L << 30];
        int small;
        __attribute__((noinline)) int touch(long at) { return small += ++big[at]; }
        int main(void) { touch(0); return printf("%d", touch(sizeof(big) - 1)) < 0; }
    """, "-O2", "-mcmodel=medium", *flags.split())
    done = tr.record(program)
    assert done.stdout == run(program, cwd=tr.cwd).stdout == "2" and "missing" not in done.stderr
    assert tr.shape("-F", "main") == "main(touch touch printf)"
