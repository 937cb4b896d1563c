"""The same command lines through tracery and uftrace. doc/uftrace.md lists where they differ."""

import re
import shlex

import pytest

from harness import TRACERY, needs_uftrace, run

pytestmark = needs_uftrace

FILTERS = """
-F cook
-F cook -F serve
-F 'cook;serve'
-F chop -F wash
-F ^c
-F 'co.k|serve'
-F stir
-F main -N cook
-F cook -N stir
-F wash -N cook
-F '!cook'
-F cook -F heat -D 1
-F cook -D 2
-F cook@depth=2
-F cook@kitchen
-F strlen@plt
-F nothing
-N cook
-N chop -N stir
-N ^s
-N .@plt
-C wash
-C heat
-C chop -F serve
-C stir -D 3
-C heat -C plate
-D 1
-D 2
-D 3
-D 3 -N chop
--match glob -F 'c*'
--match glob -N 's??r'
--match glob -F '[cs]e*'
--match regex -F 'o+k'
--no-libcall
--no-libcall -F chop
-T cook@depth=1
-T cook@depth=2
-T cook@depth=3 -D 2
-T cook@filter
-T cook@filter,depth=2
-T cook@notrace
-T 'cook@filter;stir@notrace'
-T heat@caller
-T heat@trace -C plate
-T cook@time=10s
-T 'cook@time=10s;heat@trace'
-T 'main@time=10s;serve@time=0ns'
-T cook@size=70
-Z 60 --no-libcall
"""

RECORDING = """
-A wash@arg1
-A wash@arg1/i32 -R wash@retval/i32
-A chop@arg1/s
-A chop@arg1/s,arg2/c
-A chop@arg2/c -A chop@arg1/s
-A chop@arg2/x8
-A cook@arg1/s,arg2/u32 -R cook@retval/s
-A heat@fparg1
-A heat@fparg1/64,fparg2/32
-A heat@fparg1%xmm0
-A stir@arg1 -R stir@retval
-A stir@arg1/x -R stir@retval/x
-R stir@retval/i
-A plate@arg1/i32,arg2/i16,arg3,arg4/u32
-A plate@arg3/i,arg4/x16
-A plate@arg3/u
-A plate@arg5/p,arg6/p
-A plate@arg7,arg8
-A plate@arg1%stack+1,arg2%stack+2
-A plate@arg1/i32%rcx
-A strlen@arg1/s -R strlen@retval
-A '^(chop|cook)$@arg1/s'
-A 'cook@arg1/s;wash@arg1/i32'
-A cook@arg1/s -A '^cook@arg1/x'
-A wash@arg1/x32 -A wash@arg1/i32
-T stir@arg1/x,retval
-T cook@filter,arg2/i32
--match glob -A 'c[ho]o*@arg1/s'
-A cook@arg1/s -C heat
-A cook -R cook
-A chop -R stir
-L kitchen.c
-L programs -F serve
-F serve -L kitchen.c@hide
"""

READING = """
replay
replay -H cook
replay -H cook -D 2
replay -H 'chop;stir'
replay -H main -F cook
replay -T cook@hide
replay -T heat@backtrace
replay -F chop -T wash@backtrace
replay -H cook -T heat@backtrace
replay -t 10s -T heat@trace
replay -t 10s -T serve@time=0ns
replay -f none
replay -f tid
replay -f duration
replay -f +addr
replay -f time,delta
replay -f elapsed,tid
replay -f +task
replay -f +module
replay -f all
replay --no-merge
replay --no-comment
replay --no-args
replay --libname
replay --flat
replay --column-view
replay --task-newline
replay --demangle no
report -s func
report -s call,func
report -s func -f call
report -s func -f self,total
report -s func -f +self-max
report -s func -f total-avg,total-min,total-max,self-avg,self-min
report -s func -f none
report -s func -F cook
report -s func -N cook
report -s func -D 3
report -s func -H cook
report -s func -C wash
report -s func --no-libcall
report --task
graph
graph cook
graph heat
graph -f none serve
graph -f none
graph -f total,self
graph -D 3
graph -F cook
graph -N stir
graph -H cook
graph -C wash
graph --no-libcall
graph --task
"""

RECORDED = "-A cook@arg1/s -R stir@retval"
# What starts and stops -pg's own profiler is no part of the program.
NO_PROFILER = ["-N", "__monstartup", "-N", "__cxa_atexit"]

VARYING = [
    (r"[ \d]{3}\.\d{3} (us|ms| s)", "<DURATION>"),
    (r"[ \d]{7}\d\.\d{9}", "<TIMESTAMP>"),
    (r"\[[ \d]{5,}\]", "[TID]"),
    (r"(?<=[=>] )\d+/", "TID/"),
    (r"time \([\d:]+\)", "time (NS)"),
    (r"\b(0x)?[57][0-9a-f]{11}\b", "<ADDRESS>"),
    (r"session: \w+", "session"),
    (r" +TID +", " TID "),
    (r"(?<=  )={6,7}(?=  )| +\d+(?= +\d+  kitchen)", "TID"),  # 0.13's column is narrower
    (r" +$", ""),
]


def lines_of(text):
    return text.strip().splitlines()


def without_what_varies(text):
    for pattern, replacement in VARYING:
        text = re.sub(pattern, replacement, text, flags=re.M)
    # Two events may fall within one step of the clock, and then have no delta.
    return text.replace("<TIMESTAMP> " + " " * 10, "<TIMESTAMP> <DURATION>")


class Tool:
    def __init__(self, program, cwd, *words):
        self.program, self.cwd, self.words = program, cwd, words
        cwd.mkdir()

    def __call__(self, line, *more):
        command, *options = shlex.split(line)
        done = run(self.words[0], command, *self.words[1:], *options, *more, cwd=self.cwd)
        return without_what_varies(done.stdout)

    def record(self, options):
        self(f"record {options}", *NO_PROFILER, self.program)
        return self


def make_tools(build, folder):
    program = build("kitchen.c", "-pg", "-fno-builtin", name="kitchen")
    return Tool(program, folder / "ours", TRACERY, "--no-event"), Tool(program, folder / "theirs", "uftrace", "--no-event")


@pytest.fixture(scope="module")
def recorded(build, tmp_path_factory):
    return [tool.record(RECORDED) for tool in make_tools(build, tmp_path_factory.mktemp("both"))]


@pytest.mark.parametrize("options", lines_of(FILTERS) + lines_of(RECORDING))
def test_recording(build, tmp_path, options):
    ours, theirs = (tool.record(options) for tool in make_tools(build, tmp_path))
    assert ours("replay") == theirs("replay")


@pytest.mark.parametrize("line", [f"replay {options}" for options in lines_of(FILTERS)] + lines_of(READING))
def test_reading(recorded, line):
    ours, theirs = recorded
    # The replay of uftrace 0.17 ignores the trigger that -C stands for.
    assert ours(line) == theirs(line.replace("-T heat@caller", "-C heat"))
