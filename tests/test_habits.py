"""Small habits that users bring along from uftrace."""

import os

import pytest

from features import require_context_switches
from harness import needs_uftrace, run

TURNS = """
    #include <stdio.h>
    void leaf(void) {}
    void turn(void) { leaf(); }
    int main(void) { turn(); getchar(); }
"""
RENAMES = """
    #include <sys/prctl.h>
    #include <unistd.h>
    void nap(void) { usleep(1000); }
    int main(void) { nap(); prctl(PR_SET_NAME, "second"); }
"""


@pytest.fixture
def program(build):
    return build(TURNS, "-pg")


def test_plt_may_be_in_capitals(tr, program):
    tr.record("-F", "^get@PLT", program, input="")
    assert tr.shape() == "getchar"


@pytest.mark.parametrize("given, withdrawn", ["NF", "FN", "NN", "FF"])
def test_clear_withdraws_either_kind_of_filter(tr, program, given, withdrawn):
    tr.record("--no-libcall", f"-{given}", "leaf", f"-{withdrawn}", "leaf@clear", program, input="")
    assert tr.shape() == "main(turn(leaf))"


def test_info_shows_a_note_as_text(tr, program):
    tr.record(program, input="")
    (tr.cwd / "tr.data/note.txt").write_bytes(b"before the fix\r\n\x1b[2J")
    assert "# note\n# ====\n# before the fix\n# \\x1b[2J\n" in tr("info").stdout
    tr.record(program, input="")
    tr.record(program, input="")


def test_an_earlier_trace_lends_its_names(tr, program):
    run("cp", program, "copy", cwd=tr.cwd)
    tr.record("-d", "full", "./copy", input="")
    run("strip", "copy", cwd=tr.cwd)
    tr.record("--no-libcall", "./copy", input="")
    assert "leaf" not in tr.shape() and tr.shape("--with-syms", "full") == "main(turn(leaf))"


def test_the_command_line_wins_over_a_scripts_option(tr, program):
    (tr.cwd / "s.py").write_text('# uftrace-option: --nest-libcall\ndef uftrace_entry(c): print(c["name"])\n')
    said = tr("script", "-S", "s.py", "--no-libcall", "--record", program, input="")
    assert said.stdout.split() == ["main", "turn", "leaf"]


@pytest.mark.parametrize("command", ["replay", "report", "dump", "info"])
def test_a_reader_ignores_a_program(tr, program, command):
    tr.record(program, input="")
    said = tr(command, program, "argument")
    assert said.stdout == tr(command).stdout and "ignores the program" in said.stderr


def test_a_reader_reads_the_trace_that_it_is_in(tr, program):
    tr.record(program, input="")
    assert type(tr)(tr.cwd / "tr.data").shape() == tr.shape()


def test_the_machines_limits_on_tracing_are_shown(tr):
    said = tr("info", "--system").stdout
    for name in "perf_event_paranoid", "kptr_restrict":
        assert (name in said) == os.access(f"/proc/sys/kernel/{name}", os.R_OK)


def test_the_root_of_a_graph_has_an_average(tr, program):
    tr.record(program, input="")
    root = next(line for line in tr("graph", "-f", "total,total-avg").stdout.splitlines() if line.endswith("prog"))
    assert root.split()[:2] == root.split()[2:4]


def test_max_stack_limits_the_depth(tr, program):
    tr.record("--no-libcall", "--max-stack", "2", program, input="")
    assert tr.shape() == "main(turn)"


def test_libname_is_in_the_closing_comment(tr, program):
    tr.record(program, input="")
    assert "} /* getchar@libc.so.6 */" in tr("replay", "--libname", "--no-merge").stdout


@pytest.mark.parametrize("name", ["linux:schedule", "linux:task-name"])
def test_an_event_that_replay_prints_can_be_named(build, tr, name):
    require_context_switches()
    assert "matched no" not in tr.record("--no-event", "-E", name, build(RENAMES, "-pg")).stderr
    events = {word for word in tr("replay").stdout.split() if word.startswith("linux:")}
    assert events == {name}


@needs_uftrace
def test_a_library_that_uftrace_saw_before_its_session(build, tr):
    plugin = build("int bump(int n) { return n + 1; }\nint plug(void) { return bump(1); }",
                   "-pg", "-shared", "-fPIC", name="plugin.so")
    host = build(f"""#include <dlfcn.h>
        int main(void) {{ return ((int (*)(void))dlsym(dlopen("{plugin}", RTLD_NOW), "plug"))() - 2; }}""", "-ldl")
    run("uftrace", "record", "--force", "--no-libcall", "--no-event", host, cwd=tr.cwd)
    assert tr.shape() == "plug(bump)" and tr("replay").stderr == ""
