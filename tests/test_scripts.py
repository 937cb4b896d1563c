"""Scripts in Python and Lua, over a saved trace and in the recorder."""

import ast
import os
import re
import shutil
import signal
import subprocess

import pytest

from features import require_context_switches
from harness import ROOT, TRACERY, needs_uftrace, run
from stepping import STEPS, go_on, started, stepper

EXAMPLES = ROOT / "doc/examples"
OURS = ["--no-libcall", "--no-event", "-F", "main", "-N", "^std::", "-N", "^_"]

# Both print each callback as a Python literal.
ECHO = {".py": """
def uftrace_begin(context): print(("begin", context))
def uftrace_entry(context): print(("entry", context))
def uftrace_exit(context): print(("exit", context))
def uftrace_event(context): print(("event", context))
def uftrace_end(): print(("end", {}))
""", ".lua": r"""
local function show(value)
    if type(value) == "number" then return string.format("%.17g", value) end
    if type(value) == "boolean" then return value and "True" or "False" end
    if type(value) == "string" then
        return '"' .. value:gsub("\n", "\\n"):gsub("\255", "\\\\xff") .. '"'
    end
    local text = ""
    for key, item in pairs(value) do text = text .. (value.tid and show(key) .. ":" or "") .. show(item) .. "," end
    return value.tid and "{" .. text .. "}" or "(" .. text .. ")"
end
function uftrace_begin(c)
    print(("('begin', {'record': %s, 'version': %s, 'cmds': %s})"):format(show(c.record), show(c.version), show(c.cmds)))
end
function uftrace_entry(context) print(show({"entry", context})) end
function uftrace_exit(context) print(show({"exit", context})) end
function uftrace_event(context) print(show({"event", context})) end
function uftrace_end() print("('end', {})") end
"""}
COMMENT = {".py": "#", ".lua": "--"}


@pytest.fixture
def program(build):
    return build("scripted.cpp", "-pg")


@pytest.fixture(autouse=True)
def leaks_of_python(monkeypatch, tmp_path_factory):
    """The interpreter does not free all that its modules have taken."""
    (path := tmp_path_factory.getbasetemp() / "leaks-of-python").write_text("leak:libpython\n")
    monkeypatch.setenv("LSAN_OPTIONS", f"suppressions={path}:print_suppressions=0")


@pytest.fixture(params=ECHO)
def suffix(request):
    return request.param


def script(tr, text, suffix=".py"):
    (tr.cwd / f"test{suffix}").write_text(text)
    return ["-S", f"test{suffix}"]


def echo(tr, suffix, first=""):
    return script(tr, first + ECHO[suffix], suffix)


def callbacks(done):
    return [ast.literal_eval(line) for line in done.stdout.splitlines() if line.startswith("(")]


def outline(done):
    return " ".join(f"{'>' if kind == 'entry' else '<'}{context['depth']}{context['name']}"
                    for kind, context in callbacks(done) if kind in ("entry", "exit"))


def test_callbacks_get_the_calls_after_the_filters(tr, program, suffix):
    tr.record(*OURS, program)
    done = tr("script", *echo(tr, suffix), "-F", "integers", "one", "--two")
    begin, entry, _, _, leaving, end = callbacks(done)
    assert outline(done) == ">0integers >1shop::twice <1shop::twice <0integers"
    assert begin == ("begin", {"record": False, "version": tr("--version").stdout[8:-1], "cmds": ("one", "--two")})
    [call] = tr.calls("-F", "integers")
    assert leaving[1]["duration"] == leaving[1]["timestamp"] - entry[1]["timestamp"] == pytest.approx(call.duration, 1e-3)
    assert entry[1]["tid"] == call.tid and "args" not in entry[1] and "retval" not in leaving[1]
    assert f"{entry[1]['address']:x}" in tr("replay", "-F", "integers", "-f", "addr").stdout
    assert end == ("end", {})


def test_values_keep_their_types(tr, program, suffix):
    tr.record(*OURS, "-a", program)
    seen = callbacks(tr("script", *echo(tr, suffix)))
    arguments = {context["name"]: context.get("args") for kind, context in seen if kind == "entry"}
    results = {context["name"]: context.get("retval") for kind, context in seen if kind == "exit"}
    assert arguments["integers"] == (-1, 4000000000, -5, 2**64 - (suffix == ".py"), "x", 1)
    assert arguments["floats"] == (0.5, 2.25, 3)
    assert arguments["texts"] == ("hé\n", "NULL", 16, 5)
    assert arguments["objects"] == ("struct: box{}", "name")
    assert [results[name] for name in ("integers", "floats", "texts", "objects")] == [-2, 1.5, "\\xff!", None]
    assert "args" not in tr("script", *echo(tr, suffix), "--no-args").stdout


def test_the_list_of_functions_and_the_option_comments(tr, program, suffix):
    names = '["twice$", "nap"]' if suffix == ".py" else '{"twice$", "nap"}'
    first = f"\ufeff{COMMENT[suffix]} uftrace-option: -A 'twice$@arg1/i32'\r\nUFTRACE_FUNCS = {names}\r\n"
    for command in ["record"], ["script", "--record"], ["live"]:
        done = tr(*command, *echo(tr, suffix, first), *OURS, program, 1, 2, status=2)
        assert outline(done) == ">2shop::twice <2shop::twice >1nap <1nap"
        begin, entry, *_ = callbacks(done)
        assert (begin[1]["record"], begin[1]["cmds"]) == (command[0] != "script", (str(program), "1", "2"))
        assert entry[1]["args"] == (1,)
        assert ("nap();" in done.stdout) == (command == ["live"])


def test_events_are_no_calls(tr, program, suffix):
    tr.record("--no-libcall", "-F", "nap", "-T", "nap@read=page-fault", program)
    require_context_switches()
    done = tr("script", *echo(tr, suffix), "--no-sched-preempt")
    assert outline(done) == ">0nap <0nap"
    events = [context for kind, context in callbacks(done) if kind == "event"]
    first, *switches, last = events
    # On a busy machine it may block more than once.
    assert re.fullmatch("read:page-fault (linux:sched-out linux:sched-in )+diff:page-fault",
                        " ".join(event["name"] for event in events))
    assert re.fullmatch(r"major=\d+ minor=\d+", last["args"]) and first["args"].startswith("major=")
    assert max(back["timestamp"] - out["timestamp"] for out, back in zip(switches[::2], switches[1::2])) > 10e6


@needs_uftrace
def test_a_script_prints_what_it_does_under_uftrace(tr, program):
    words = ["script", "--record", "--no-pager", *script(tr, """
# uftrace-option: -A texts@arg1/s,arg3/p -A floats@fparg1/32,fparg2 -R twice$@retval
def uftrace_entry(c): print(sorted(c), c["depth"], c["name"], c.get("args"))
def uftrace_exit(c): print(sorted(c), c["depth"], c["name"], c.get("retval"))
"""), *OURS, program]
    theirs = run("uftrace", *words, cwd=tr.cwd, env={"PATH": os.defpath, "LC_ALL": "C.UTF-8"}).stdout
    assert "texts" in theirs and tr(*words).stdout == theirs


@pytest.mark.parametrize("source, words", [("faults.c", ["threads", 2, 3, 40000]), ("faults.c", ["pause", 70000])])
def test_the_recorder_gives_a_script_what_the_saved_trace_does(tr, build, source, words):
    checksum = script(tr, """
sums, count = {}, 0
local function add(c)
    count = count + 1
    sums[c.tid] = ((sums[c.tid] or 0) * 31 + c.timestamp % 1e6 + c.duration + c.depth + c.address % 1e6 + #c.name) % 1e9
end
uftrace_entry, uftrace_exit = add, add
function uftrace_end()
    local all = 0
    for _, sum in pairs(sums) do all = all + sum end
    print(count, all)
end
""", ".lua")
    live = tr.record(*checksum, build(source, "-pg", "-pthread"), *words).stdout.splitlines()[-1]
    assert live + "\n" == tr("script", *checksum).stdout and int(live.split()[0]) > 280000


def test_output_appears_while_the_program_runs_and_from_outside_it(tr, build):
    live = script(tr, 'import os\nUFTRACE_FUNCS = ["step"]\ndef uftrace_exit(call): print(call["depth"], os.getpid())')
    with started(tr, "record", *live, stepper(build), "wait", 1, "wait") as recorder:
        assert recorder.stdout.readline() == "waiting\n"
        assert {go_on(recorder), recorder.stdout.readline()} == {"waiting\n", f"2 {recorder.pid}\n"}
        assert go_on(recorder) == "done\n"


def test_entries_and_exits_match_in_a_trace_whose_start_is_gone(tr, build):
    tr.record("--max-size=1M", *STEPS, stepper(build), 10000)
    calls = outline(tr("script", *echo(tr, ".py"))).split()
    assert calls[:2] == [">0main", ">1take_steps"] and calls.count(">2step") == calls.count("<2step")


FAILING = {".py": "def fail():\n    raise ValueError('no good')\ndef uftrace_entry(c): fail()\ndef uftrace_end(): print('end')",
           ".lua": "function fail()\nerror('no good') end uftrace_entry = fail function uftrace_end() print('end') end"}


def test_an_error_shows_its_traceback_and_fails_the_command_but_not_the_program(tr, build, suffix):
    for words, output in [(["record", stepper(build), 1000], "done\n"), (["script"], "")]:
        done = tr(words[0], *script(tr, FAILING[suffix], suffix), *words[1:], status=1)
        assert done.stdout == output and done.stderr.count("no good") in (1, 2)
        assert "traceback" in done.stderr.lower() and ("line 2" in done.stderr or "test.lua:2" in done.stderr)
        assert tr.counts()["step"] == 1000


@pytest.mark.parametrize("name, text, message", [
    ("a.py", b"def (", "SyntaxError"), ("a.lua", b"function (", "a.lua:1"), ("a.rb", b"", ".py or .lua"),
    ("a.py", None, "No such file"), ("a.py", "x = 1".encode("utf-16"), "UTF-8"),
    ("a.py", b"UFTRACE_FUNCS = 'main'", "list of strings"), ("a.lua", b"UFTRACE_FUNCS = {1}", "list of strings"),
    ("a.py", b"# uftrace-option: --nonsense", "a.py: unknown option")])
def test_a_bad_script_keeps_the_program_from_running(tr, build, name, text, message):
    if text is not None:
        (tr.cwd / name).write_bytes(text)
    done = tr.record("-S", name, stepper(build), status=1)
    assert message in done.stderr and done.stdout == "" and not (tr.cwd / "tr.data").exists()


NO_CALLBACK = (" defines no callback; give it a global function named "
               "uftrace_begin, uftrace_entry, uftrace_exit, uftrace_event or uftrace_end")
MISSPELT = ": uftrace_enter is no callback; did you mean uftrace_entry?"
UNMATCHED = ": 'integer' of UFTRACE_FUNCS matches no function of the trace; did you mean integers?"


@pytest.mark.parametrize("suffix, text, warning", [
    (".py", "", NO_CALLBACK), (".lua", "local function uftrace_entry() end", NO_CALLBACK),
    (".py", "def uftrace_enter(c): pass", MISSPELT),
    (".lua", "function uftrace_enter() end function uftrace_end() end", MISSPELT),
    (".py", "UFTRACE_FUNCS = ['integer']\ndef uftrace_entry(c): pass", UNMATCHED),
    (".lua", "UFTRACE_FUNCS = {'integer'} function uftrace_exit() end", UNMATCHED),
    (".py", "UFTRACE_FUNCS = ['absent', 'nap']\ndef uftrace_entry(c): pass", None),
    (".py", "uftrace_env = 1\ndef uftrace_begin(c): pass", None)])
def test_a_script_that_is_not_called_as_meant_gets_a_warning(tr, program, suffix, text, warning):
    for command, *words in ["record", program], ["script"]:
        done = tr(command, *script(tr, text, suffix), *words)
        assert done.stderr == (f"tracery: test{suffix}{warning}\n" if warning else "")


def test_python_has_its_own_standard_library_and_its_exit_status(tr, program):
    (tr.cwd / "other/lib").mkdir(parents=True)
    (tr.cwd / "other/pyvenv.cfg").write_text("home = /nowhere\n")
    (tr.cwd / "other/python3").touch(mode=0o755)
    (tr.cwd / "beside.py").write_text("NUMBER = 16")
    tr.record(program)
    done = tr("script", *script(tr, """
import beside, ctypes, json, math, sys
def uftrace_entry(call):
    print(json.dumps([math.sqrt(beside.NUMBER), "é"], ensure_ascii=False), sys.prefix)
    sys.exit(3)
if __name__ == "__main__":
    print("as a program")
"""), env={**os.environ, "PATH": f"{tr.cwd}/other", "LC_ALL": "C"}, status=3)
    assert (done.stdout, done.stderr) == ('[4.0, "é"] /usr\n', "")
    assert not (tr.cwd / "__pycache__").exists()


def test_a_script_that_exits_leaves_the_recording_whole(tr, build, suffix):
    leaving = {".py": "def uftrace_entry(c): raise SystemExit(3)", ".lua": "function uftrace_entry(c) os.exit(3) end"}
    done = tr.record(*script(tr, leaving[suffix], suffix), stepper(build), 1000, status=3)
    assert (done.stdout, done.stderr) == ("done\n", "")
    assert tr.counts()["step"] == 1000 and tr("report", "-f", "call").stderr == ""


WANDERING = {".py": """
import os
def uftrace_begin(c): os.chdir("a")
def uftrace_entry(c): os.chdir("b")
def uftrace_end(): open("end", "w").close(); os.chdir("..")
UFTRACE_FUNCS = ["main"]
""", ".lua": """
local ffi = require("ffi")
ffi.cdef("int chdir(const char *)")
function uftrace_begin() ffi.C.chdir("a") end
function uftrace_entry() ffi.C.chdir("b") end
function uftrace_end() io.open("end", "w"):close() ffi.C.chdir("..") end
UFTRACE_FUNCS = {"main"}
"""}


@pytest.mark.parametrize("command", ["record", "record --flight", "record --max-size=1M", "live --record", "script --record"])
def test_a_change_of_directory_is_the_scripts_alone(tr, build, suffix, command):
    shutil.copy(build("""#include <stdio.h>
#include <unistd.h>
int main(void) { usleep(300000); return !fopen("ran", "w"); }""", "-pg"), tr.cwd / "prog")
    (tr.cwd / "a/b").mkdir(parents=True)
    done = tr(*command.split(), "-d", "trace", *script(tr, WANDERING[suffix], suffix), "./prog")
    assert sorted(path.name for path in (tr.cwd / "a").rglob("*")) == ["b", "end"] and (tr.cwd / "a/b/end").exists()
    assert (tr.cwd / "ran").exists() and tr.counts("-d", "trace")["main"] == 1
    assert ("main() {" in done.stdout) == command.startswith("live")


def test_ctrl_c_ends_a_script_that_is_stuck(tr, program, suffix):
    tr.record(program)
    stuck = {".py": "import signal\ndef uftrace_entry(c):\n    print(flush=True)\n    while True: pass",
             ".lua": "function uftrace_entry(c) print() io.flush() while true do end end"}
    with started(tr, "script", *script(tr, stuck[suffix], suffix)) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == -signal.SIGINT


def test_a_closed_pipe_ends_it_quietly_and_a_full_disk_does_not(tr, build, suffix):
    tr.record(stepper(build), 20000)
    with started(tr, "script", *echo(tr, suffix)) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait(timeout=60)) == ("", 0)
    with open("/dev/full", "w") as full:
        done = subprocess.run([TRACERY, "script", *echo(tr, suffix)], cwd=tr.cwd, stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and done.stderr


def test_the_example_of_files(tr, program):
    assert tr.record("-S", EXAMPLES / "files.lua", program).stdout == "opened\t/dev/null\nfailed\tabsent\n"


INDIRECT = """#include <fcntl.h>
#include <fstream>
int main()
{
    std::ifstream stream("/dev/zero");
    fclose(freopen("/dev/null", "r", fopen64("lines", "r")));
    openat(AT_FDCWD, "lines", O_RDONLY), openat64(AT_FDCWD, "absent", O_RDONLY), creat("made", 0600);
}
"""


def test_the_example_of_files_sees_the_kin_of_open(tr, build):
    (tr.cwd / "lines").touch()
    done = tr.record("-S", EXAMPLES / "files.lua", build(INDIRECT, "-pg", suffix=".cpp"))
    assert [" ".join(line.split()) for line in done.stdout.splitlines()] == [
        "opened /dev/zero", "opened lines", "opened /dev/null", "opened lines", "failed absent", "opened made"]
    assert tr("script", "-S", EXAMPLES / "files.lua").stdout == done.stdout


def test_the_example_of_files_says_that_it_needs_arguments(tr, program):
    tr.record(program)
    done = tr("script", "-S", EXAMPLES / "files.lua", status=1)
    assert done.stderr == "files.lua: the trace has no arguments; record it with -S files.lua\n"


def test_the_example_of_waits(tr, program):
    tr.record(program)
    require_context_switches()
    waits = dict(row.split(" ms  ")[::-1] for row in tr("script", "-S", EXAMPLES / "waits.py").stdout.splitlines())
    assert float(waits["main > nap > usleep"]) > 10


@pytest.mark.parametrize("source", ["swapcontext.c", "fibers_migrate.c"])
def test_a_call_on_a_fiber_is_entered_once(tr, build, source):
    counting = script(tr, """
from collections import Counter
entries = Counter()
def uftrace_entry(call): entries[call["name"]] += 1
def uftrace_end(): print(dict(entries))
""")
    done = tr.record(*counting, "--no-event", build(ROOT / "tests/transparency" / source, "-pg", "-pthread"))
    assert ast.literal_eval(done.stdout.splitlines()[-1]) == tr.counts()
