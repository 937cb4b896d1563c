"""Replay's views. test_differential.py compares the layouts with uftrace's."""

import html
import re

import pytest

from harness import needs_rustc, run, version_of

SAID = r'"=1+1,\"quoted\"\\ </script><b>bold</b>\n\x1b[2J\xff"'


@pytest.fixture
def kitchen(build, tr):
    tr.record("--no-event", "-F", "plate", "-A", "wash@arg1/i32", "-R", "wash@retval/i32",
              build("kitchen.c", "-pg", "-fno-builtin", name="kitchen"))
    return lambda *options: tr("replay", *options).stdout


@pytest.mark.parametrize("option, expected", [
    ("--no-pager", "plate() {\n  wash(-1) = 0;\n} /* plate */\n"),
    ("--no-args", "plate() {\n  wash();\n} /* plate */\n"),
    ("--no-comment", "plate() {\n  wash(-1) = 0;\n}\n"),
    ("--no-merge", "plate() {\n  wash(-1) {\n  } = 0; /* wash */\n} /* plate */\n"),
])
def test_views(kitchen, option, expected):
    assert kitchen("-f", "none", option) == expected


def test_fields_keep_their_order(kitchen):
    header, first = kitchen("-f", "module,task,elapsed,delta,time,addr,tid,duration").splitlines()[:2]
    titles = "# DURATION TID ADDRESS TIMESTAMP TIMEDELTA ELAPSED TASK NAME MODULE NAME FUNCTION"
    assert header.split() == titles.split()
    assert re.fullmatch(r" +\[ *\d+\] [0-9a-f]{12} +\d+\.\d{9} +kitchen +kitchen \| plate\(\) \{", first)
    assert kitchen("-f", "all").startswith(header)
    assert kitchen("-f", "+task").split("\n")[0].split() == "# DURATION TID TASK NAME FUNCTION".split()


def test_flat(kitchen):
    assert re.findall(r"^\[(\d)\] (...) \d+/(\d): ip \((\w+)\), time \(\d+(:?)", kitchen("--flat"), re.M) == [
        ("0", "==>", "0", "plate", ""), ("1", "==>", "1", "wash", ""),
        ("2", "<==", "1", "wash", ":"), ("3", "<==", "0", "plate", ":")]


def test_libname(build, tr):
    tr.record("--no-event", build("kitchen.c", "-pg", "-fno-builtin", name="kitchen"))
    assert tr.shape("--libname", "--no-sched", "-F", "simmer") == "simmer(usleep@libc.so.6)"


def test_views_of_threads(build, tr):
    tr.record("--no-event", "-F", "explore", "-D", 1, build("maze.cpp", "-O2", "-pg", "-pthread"), 1, 1, "in-turn")

    def rows(*options):
        return tr("replay", "-f", "none", *options).stdout.splitlines()

    assert rows("--task-newline") == ["explore();", "", "explore();", "", "explore();"]
    assert rows("--column-view") == [" " * width + "explore();" for width in (0, 16, 32)]
    assert rows("--column-view", "--column-offset", 1) == [" " * width + "explore();" for width in (0, 2, 4)]


def test_calls_that_an_exec_ends_do_not_remain(build, tr):
    tr.record("--no-event", "-F", "main", "-D", 2, build("""
        #include <stdlib.h>
        #include <unistd.h>
        int main(int argc, char **argv) { if (argc > 1) execl(*argv, *argv, NULL); exit(0); }
    """, "-pg"), "again")
    calls, remaining = tr("replay", "-f", "none").stdout.split("=" * 48)
    assert calls.startswith("main() {\n  execl() {\nmain() {\n  exit() {\n")
    assert re.fullmatch(r"\ntask: \d+\n\[1\] exit\n\[0\] main\n\n", remaining)


def test_cxx_names_and_hostile_strings(build, tr):
    tr.record("--no-event", "-F", "main", "-A", "say@arg1/s", build("names.cpp", "-pg"))
    plain = tr("replay", "-f", "none").stdout
    assert f"  say({SAID});\n" in plain and plain.count("  over();\n") == 2
    full = tr("replay", "-f", "none", "--demangle=full").stdout
    assert "  over(int);\n  over(double);\n  int first<int, char>(int, char);\n" in full
    assert "  _Z4overi();\n" in tr("replay", "-f", "none", "--demangle=no").stdout

    page = tr("replay", "-f", "none", "--demangle=full", "--format=html").stdout
    assert set(re.findall(r"</?(\w+)", page)) == {"html", "head", "meta", "body", "pre", "span"}
    assert html.unescape(re.sub("<.*?>", "", page)).strip() == full.strip()


@needs_rustc
@pytest.mark.parametrize("flags", [[], ["-C", "symbol-mangling-version=v0"]])
def test_rust_names(tr, flags):
    if flags and version_of("rustc") < (1, 59):
        pytest.skip("this rustc has only the legacy mangling")
    (tr.cwd / "oven.rs").write_text(
        "mod tray { pub fn bake(n: u32) -> u32 { n + 1 } }\nfn main() { tray::bake(1); }")
    run("rustc", *flags, "oven.rs", cwd=tr.cwd, timeout=300)
    tr.record("--no-event", "-P", "^oven::", "--no-libcall", "./oven")
    assert tr.shape() == "oven::main(oven::tray::bake)"


HOSTILE = r"""
#include <sys/prctl.h>
void odd(void) {}
int main(void) { prctl(PR_SET_NAME, "=t\033[2J<i>\n\"\xff"); odd(); return 0; }
"""


def test_control_bytes_in_names_never_come_out_raw(build, tr):
    run("objcopy", "--redefine-sym", "odd=odd\033[2J<i>\udcff", build(HOSTILE, "-pg", "-g0"), "p\033[2J<i>", cwd=tr.cwd)
    tr.record("--no-event", "./p\033[2J<i>")
    for line in ["replay -f all", "replay --flat", "report", "report --task", "report --task --format=csv",
                 "report --diff tr.data", "graph", "graph --task", "info", "info --task", "info --symbols",
                 "dump", "dump --chrome", "replay -F odd"]:
        done = tr(*line.split())
        assert r"\x1b[2J" in done.stdout and (done.stdout + done.stderr).replace("\t", "").replace(
            "\n", "").isprintable(), line
    for line in ["replay -f all", "replay --flat", "report --task", "report --diff tr.data", "graph",
                 "graph --task"]:
        assert "<i>" not in tr(*line.split(), "--format=html").stdout, line
