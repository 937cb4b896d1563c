"""`report --lines`, `report --by line`, and lines in the other views."""

import csv
import gzip
import io
import json
import os
import platform
import re
import shutil
from collections import Counter

import pytest

import made_up
from blocks import IN_HOOKS, IN_MODULE, IN_NO_MODULE, SAMPLE_TIME_UNIT, SAMPLES, Block, encode
from features import require_context_switches
from harness import PROGRAMS, Tracer, needs_rustc, run
from made_up import TID, Function, Run
from test_exports import message, varints
from test_tui import tui  # noqa: F401

MS = 1_000_000
SOURCE, HEADER = PROGRAMS / "marked_lines.c", PROGRAMS / "marked_lines.h"


def line_of(text, path=SOURCE):
    return next(number for number, line in enumerate(path.read_text().splitlines(), 1) if text in line)


class Placed(Function):
    """`line` stands for its offset, and `module` for its size."""

    def __bytes__(self):
        return encode(0, self.line, self.module, 0, 0, 0, self.name, "", "")


class MarkedRun(Run):
    """Calls of a real program, with a sample at a chosen instruction for each millisecond."""

    def __init__(self, program):
        super().__init__(samples="yes")
        self.program, self.samples = program, []
        rows = [line.split() for line in run("nm", "-nS", "--defined-only", program, cwd="/").stdout.splitlines()]
        self.symbols = {row[-1]: (int(row[0], 16), int(row[1], 16) if len(row) == 4 else 0) for row in rows}

    def placed(self, name):
        return Placed(name, line=self.symbols[name][0], module=self.symbols[name][1])

    def spend(self, milliseconds, function, mark):
        start, size = self.symbols[function]
        offset, = (at for name, (at, _) in self.symbols.items() if name.startswith(f"mark_{mark}_") and 0 <= at - start < size)
        self.spend_in(milliseconds, IN_MODULE, offset)

    def spend_in(self, milliseconds, *place):
        for _ in range(milliseconds):
            self.samples.append((self.time + MS // 2, place))
            self.work(MS)

    def store(self, tr, path=None):
        first, last = self.samples[0][0], self.samples[-1][0]
        units = [0] + [(time - first) // SAMPLE_TIME_UNIT for time, _ in self.samples]
        body = encode(0, 1, TID, MS, len(self.samples), *(
            encode(after - before, *place) for before, after, (_, place) in zip(units, units[1:], self.samples)))
        build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", self.program, cwd="/").stdout)[1]
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(made_up, "MODULES", [str(path or self.program)])
            self.save(tr.cwd / "tr.data", build_id, [Block(SAMPLES, body, first_time=first, last_time=last)])


def marked(build, *flags, cc="gcc"):
    """100 ms outside the hooks: 60 in work, 30 in other, 6 in main and 4 in no module."""
    made = MarkedRun(build(SOURCE, "-fPIE", "-pie", "-Wl,--build-id", *(flags or ["-O2"]), cc=cc))
    with made.inside(made.placed("main")):
        with made.inside(made.placed("work")):
            for time, mark in ((6, "first"), (9, "outer"), (33, "inner"), (12, "last")):
                made.spend(time, "work", mark)
            made.spend_in(7, IN_HOOKS)
        with made.inside(made.placed("other")):
            made.spend(20, "other", "other")
            made.spend(10, "other", "inner")
        made.call(made.placed("idle"), 1000)
        made.spend(6, "main", "main")
        made.spend_in(4, IN_NO_MODULE)
    return made


def answer(tr, *options):
    return json.loads(tr("report", "--format=json", *options).stdout)


def times(lines):
    return {line["line"]: line["time_ns"] // MS for line in lines if line["samples"]}


def ranking(tr, *options):
    return [(row["function"], row["time_ns"] // MS) for row in answer(tr, "--by", "line", *options)["lines"]]


WORK = {line_of("(first)"): 6, line_of("from work"): 42, line_of("(last)"): 12}
RANKING = [("inner", 43), ("other", 20), ("work", 12), ("outer", 9), ("work", 6), ("main", 6)]


@pytest.mark.parametrize("cc, flags", [("gcc", "-O2"), ("gcc", "-O0"), ("gcc", "-O2 -gdwarf-4 -gz"), ("gcc", "-O2 -gsplit-dwarf"),
                                       ("gcc", "-O2 -flto"), ("clang", "-O2")])
def test_each_line_has_its_time_and_names_what_it_inlines(build, tr, cc, flags):
    marked(build, *flags.split(), cc=cc).store(tr)
    work, = answer(tr, "--lines", "work")["functions"]
    assert (work["file"], work["line"], work["time_ns"]) == (str(SOURCE), line_of("void work"), 60 * MS)
    assert times(work["lines"]) == WORK
    assert [line["text"] for line in work["lines"]] == [
        text.expandtabs() for text in SOURCE.read_text().splitlines()[line_of("void work") - 1:line_of("(last)") + 1]]
    parts, = (line["inlined"] for line in work["lines"] if "inlined" in line)
    assert [(part["callee"], part["function"], part["file"], part["line"], part["samples"]) for part in parts] == [
        ("outer", "inner", str(HEADER), line_of("(inner)", HEADER), 33),
        ("outer", "outer", str(HEADER), line_of("(outer)", HEADER), 9)]
    assert sorted(ranking(tr)) == sorted(RANKING) and ranking(tr)[:4] == RANKING[:4]


def test_the_text(build, tr):
    marked(build).store(tr)
    done = tr("report", "--lines", "work")
    assert done.stdout.splitlines()[:11] == [
        "# work at marked_lines.c:3: 60.000 ms in 60 samples, 60.0% of all",
        "   Share        Time     Line  Source",
        "  ======  ==========  =======  ====================",
        "                            3  __attribute__((noinline)) void work(void)",
        "                            4  {",
        "   10.0%    6.000 ms        5          MARK(first);",
        "                            6",
        '                            7          /* no code, but =SUM(1) "quoted" <b> */',
        "   70.0%   42.000 ms        8          outer(); /* from work */",
        "   55.0%   33.000 ms             ^ inlined outer, in inner at marked_lines.h:7",
        "   15.0%    9.000 ms             ^ inlined outer at marked_lines.h:12"]
    assert "estimates from 60 samples" in done.stderr
    done = tr("report", "--by", "line")
    assert [row.split(None, 3) for row in done.stdout.splitlines()[2:4]] == [
        ["43.0%", "43.000", "ms", "marked_lines.h:7   inner (inlined)  MARK(inner);"],
        ["20.0%", "20.000", "ms", "marked_lines.c:14  other            MARK(other);"]]
    assert "outer (in work)" in done.stdout and "4.0% of the time is in code of no module" in done.stderr
    assert "&lt;b&gt;" in tr("report", "--lines", "work", "--format=html").stdout


def test_csv(build, tr):
    marked(build).store(tr)
    rows = list(csv.DictReader(io.StringIO(tr("report", "--lines", "work", "--format=csv").stdout)))
    assert {int(row["line"]): int(row["samples"]) for row in rows if row["time_ns"] != "0"} == WORK
    assert [row["inlined"] for row in rows if row["inlined"]] == ["outer"]
    assert any(row["text"].endswith('=SUM(1) "quoted" <b> */') for row in rows)
    rows = list(csv.DictReader(io.StringIO(tr("report", "--by", "line", "--format=csv").stdout)))
    assert [(row["function"], row["inlined_in"], row["samples"]) for row in rows[:4]] == [
        ("inner", "(several)", "43"), ("other", "", "20"), ("work", "", "12"), ("outer", "work", "9")]


def test_which_functions_are_shown(build, tr):
    marked(build).store(tr)

    def shown(*options):
        return [(function["function"], function["samples"]) for function in answer(tr, *options)["functions"]]

    outer, = answer(tr, "--lines", "outer")["functions"]
    assert times(outer["lines"]) == {line_of("(outer)", HEADER): 9, line_of("calls inner", HEADER): 43}
    assert shown("--lines", "^o") == [("outer", 52), ("other", 30)]
    assert shown("--lines", "main;inner", "--lines", "work@prog") == [("work", 60), ("inner", 43), ("main", 6)]
    assert shown("--lines", "idle") == [("idle", 0)]
    assert "no sample fell" in tr("report", "--lines", "idle").stderr


@pytest.mark.parametrize("words, reason", [
    ("--lines wrok", "did you mean work"), ("--lines work@libc", "no samples or counts"), ("--lines work other", "'other'"),
    ("--lines work --by line", "one question"), ("--by line --diff tr.data", "--diff"), ("--lines work -s self", "-s"),
    ("--by line --source-dir nowhere", "name a directory")])
def test_refusals(build, tr, words, reason):
    marked(build).store(tr)
    assert reason in tr("report", *words.split(), status=1).stderr


def test_filters_apply(build, tr):
    marked(build).store(tr)
    assert ranking(tr, "-F", "other") == [("other", 20), ("inner", 10)]
    assert ranking(tr, "-N", "work") == [("other", 20), ("inner", 10), ("main", 6)]
    assert ranking(tr, "-r", "~10ms") == [("work", 6), ("outer", 4)]
    assert times(answer(tr, "--lines", "inner", "-F", "work")["functions"][0]["lines"]) == {line_of("(inner)", HEADER): 33}


def test_a_sample_in_the_wrong_call_goes_by_its_address(build, tr):
    """That happens among untimed calls."""
    made = MarkedRun(marked(build).program)
    with made.inside(made.placed("main")):
        with made.inside(made.placed("work")):
            made.spend(3, "other", "other")
        with made.inside(made.placed("other")):
            made.spend(5, "work", "first")
    made.store(tr)
    assert ranking(tr, "-F", "work") == [("work", 5)] and ranking(tr, "-N", "work") == [("other", 3)]
    assert pprof_lines(tr)[1] == {("work", "main"): 5 * MS, ("other", "main"): 3 * MS}


def test_without_dwarf_the_instructions_are_listed(build, tr):
    made = marked(build, "-O2", "-g0")
    made.store(tr)
    work, = answer(tr, "--lines", "work")["functions"]
    listing = run("objdump", "--disassemble=work", "--no-show-raw-insn", made.program, cwd="/").stdout
    assert [line["address"] for line in work["lines"]] == [int(at, 16) for at in re.findall(r"^ +(\w+):", listing, re.M)]
    assert [(line["text"], line["samples"]) for line in work["lines"] if line["samples"]] == [("nop", n) for n in (6, 9, 33, 12)]
    done = tr("report", "--lines", "main")
    assert re.search(r"(call|bl) .* <other>$", done.stdout, re.M) and "build it with -g" in done.stderr
    assert ranking(tr) == [("work", 60), ("other", 30), ("main", 6)]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the programs have assembly for x86-64")
def test_an_instruction_that_the_disassembler_does_not_know(build, tr):
    tr.record(build("""void fresh(void)
                       { __asm__(".byte 0x62, 0xf3, 0x7d, 0x20, 0x3f, 0x07, 0x00, 0xc5, 0xfb, 0x93, 0xc0; cpuid"); }
                       int main(void) { return 0; }""", "-O2", "-g0", "-fcf-protection=none"))
    lines = answer(tr, "--lines", "fresh")["functions"][0]["lines"]
    assert [line["address"] - lines[0]["address"] for line in lines] == [0, 7, 11, 13] and lines[2]["text"] == "cpuid"


def test_a_program_that_has_changed_is_not_read(build, tr):
    made = marked(build)
    made.store(tr, shutil.copy(marked(build, "-O0").program, tr.cwd))
    done = tr("report", "--lines", "work")
    assert "has changed since the recording" in done.stderr and "MARK" not in done.stdout and "nop" not in done.stdout
    assert ranking(tr) == [("work", 60), ("other", 30), ("main", 6)]
    assert times(answer(tr, "--lines", "work", "--with-syms", made.program.parent)["functions"][0]["lines"]) == WORK
    (tr.cwd / "prog").unlink()
    assert "is not on this machine" in tr("report", "--by", "line").stderr


def test_a_debug_file_has_the_lines(build, tr):
    made = marked(build)
    run("objcopy", "--only-keep-debug", made.program, "prog.debug", cwd=tr.cwd)
    run("objcopy", "--strip-all", "--add-gnu-debuglink=prog.debug", made.program, "prog", cwd=tr.cwd)
    made.store(tr, tr.cwd / "prog")
    assert times(answer(tr, "--lines", "work")["functions"][0]["lines"]) == WORK


OWN = "int main(void)\n{\n\treturn 0; /* \x1b[31m as built */\r\n}"


@pytest.fixture
def own_source(tr):
    """Builds and records a source file that the test may change."""
    def record(*flags):
        (tr.cwd / "own.c").write_text(OWN)
        run("gcc", "-g", *flags, "own.c", "-o", "own", cwd=tr.cwd)
        tr.record("./own")
        assert "        return 0; /* \\x1b[31m as built */\n" in tr("report", "--lines", "main").stdout
        return tr.cwd / "own.c"
    return record


def replace_by_older(source):
    source.with_name("old.c").write_text(OWN.replace("built", "edited"))
    os.utime(source.with_name("old.c"), (1e9, 1e9))
    source.with_name("old.c").rename(source)


def edit_and_touch_program(source):
    source.write_text(OWN.replace("built", "edited"))
    source.with_name("own").touch()


@pytest.mark.parametrize("change, reason", [
    (lambda source: source.write_text(OWN.replace("built", "edited")), "was changed after the build"),
    (replace_by_older, "was changed after the build"), (edit_and_touch_program, "was changed after the build"),
    (lambda source: source.unlink(), "cannot be read"), (lambda source: source.unlink() or os.mkfifo(source), "cannot be read")])
def test_a_source_that_has_changed_is_not_shown(tr, own_source, change, reason):
    change(own_source("-Wl,--build-id"))
    done = tr("report", "--lines", "main", "--format=json")
    assert f"own.c {reason}" in done.stderr and '"text"' not in done.stdout
    assert 3 in [line["line"] for line in json.loads(done.stdout)["functions"][0]["lines"]]
    (tr.cwd / "kept").mkdir()
    (tr.cwd / "kept/own.c").write_text(OWN)
    assert "as built" in tr("report", "--lines", "main", "--source-dir", "kept").stdout
    (tr.cwd / "kept/own.c").write_text("too short\n")
    assert "too short" not in tr("report", "--lines", "main", "--source-dir", "kept").stdout


def test_without_a_build_id_the_time_of_the_program_tells(tr, own_source):
    own_source("-Wl,--build-id=none")
    run("gcc", "-g", "-O2", "-Wl,--build-id=none", "own.c", "-o", "own", cwd=tr.cwd)
    assert "has changed since the recording" in tr("report", "--lines", "main").stderr


def test_without_the_source_file_and_line_are_listed(build, tr):
    marked(build, "-O2", f"-fdebug-prefix-map={PROGRAMS}=/nowhere").store(tr)
    done = tr("report", "--lines", "other")
    assert [row.split()[-1] for row in done.stdout.splitlines()[3:]] == [
        "marked_lines.c:14", "marked_lines.c:15", "marked_lines.h:7"]
    assert "/nowhere/marked_lines.c cannot be read" in done.stderr
    assert "MARK(other)" in tr("report", "--lines", "other", "--source-dir", PROGRAMS).stdout


def pprof_lines(tr):
    """The sample type `cpu`, by the innermost line and by the stack."""
    tr("dump", "-o", "t.pprof")
    profile = message(gzip.decompress((tr.cwd / "t.pprof").read_bytes()))
    strings = [text.decode() for text in profile[6]]
    assert [strings[kind[1][0]] for kind in map(message, profile[1])] == ["calls", "wall", "cpu"]
    assert strings[profile[14][0]] == "wall"
    names = {function[1][0]: strings[function[2][0]] for function in map(message, profile[5])}
    places = {location[1][0]: [(names[line[1][0]], line[2][0]) for line in map(message, location[4])]
              for location in map(message, profile[4])}
    lines, stacks = Counter(), Counter()
    for sample in map(message, profile[2]):
        frames, (_, _, cpu) = [frame for id in varints(sample[1][0]) for frame in places[id]], varints(sample[2][0])
        lines[frames[0]] += cpu
        stacks[tuple(name for name, _ in frames)] += cpu
    return +lines, +stacks


def test_pprof_has_the_lines_with_their_stacks(build, tr):
    marked(build).store(tr)
    lines, stacks = pprof_lines(tr)
    assert lines["inner", line_of("(inner)", HEADER)] == 43 * MS and lines["work", line_of("(last)")] == 12 * MS
    assert {" ".join(stack): time // MS for stack, time in stacks.items()} == {
        "inner outer work main": 33, "outer work main": 9, "work main": 18, "inner outer other main": 10, "other main": 20,
        "main": 6, "[no module] main": 4}


def test_callgrind_has_the_lines(build, tr):
    marked(build).store(tr)
    text = tr("dump", "--format=callgrind").stdout
    work = re.search(r"^c?fn=(\(\d+\)) work$", text, re.M)[1]
    costs = re.search(rf"^fn={re.escape(work)}.*\n((?:\d+ \d+\n)+)", text, re.M)[1]
    assert {int(line): int(cost) // MS for line, cost in map(str.split, costs.splitlines())} == WORK | {0: 7}
    assert str(SOURCE) in text


def test_the_tui_steps_into_inlined_code(build, tr, tui):  # noqa: F811
    marked(build).store(tr)
    ui = tui(tr, "--report").press("j")
    ui.expect_selected("work$")
    ui.press("a").expect("lines of work", r"55\.0% .* inlined outer, in inner", r"10\.0% .* 5 +MARK\(first\)")
    ui.expect_selected(r"70\.0% .* 8 +outer\(\)")
    ui.press("Enter").expect("lines of outer")
    ui.expect_selected(r"43\.000 ms +13 +inner\(\)")
    ui.press("Escape").expect("lines of work")
    ui.press("n").expect_selected(r"MARK\(last\)")
    ui.press("l").expect_selected("from work")


SPINNING = r"""
#include <ctime>
namespace shop {
template <class T> inline __attribute__((always_inline)) void spin(T turns)
{
    for (volatile T i = 0; i < turns; i = i + 1) {} // hot
}
__attribute__((noinline)) void work() { spin(1000000); }
}
int main() { while (std::clock() < CLOCKS_PER_SEC / 10) shop::work(); }
"""
SPINNING_RUST = r"""
#[inline(always)]
fn spin(turns: u64) { let mut i = 0; while i < turns { i = unsafe { std::ptr::read_volatile(&i) } + 1; } }
#[inline(never)]
fn work() { spin(100_000_000); }
fn main() { work(); }
"""


@pytest.mark.parametrize("flags", ["-pie -fPIE", "-no-pie -fpatchable-function-entry=5"])
def test_a_default_recording_finds_the_hot_line(build, tr, flags):
    require_context_switches()
    tr.record(build(SPINNING, "-O2", *flags.split(), suffix=".cpp"))
    hottest = answer(tr, "--by", "line")["lines"][0]
    assert (hottest["function"], hottest["inlined_in"]) == ("shop::spin", "shop::work") and hottest["text"].endswith("// hot")
    assert "^ inlined shop::spin at prog.cpp:6" in tr("report", "--lines", "shop::work").stdout


@needs_rustc
def test_rust(tr):
    require_context_switches()
    (tr.cwd / "prog.rs").write_text(SPINNING_RUST)
    run("rustc", "-g", "-O", "prog.rs", cwd=tr.cwd)
    tr.record("./prog")
    assert re.search(r"5  fn work\(\).*\n.* \^ inlined prog::spin", tr("report", "--lines", "prog::work").stdout)


def test_a_trace_without_samples_says_why(build, tr):
    tr.record("--no-event", marked(build).program)
    done = tr("report", "--lines", "work")
    assert "no samples: left out by --no-event" in done.stderr and "MARK(first)" in done.stdout
    assert "record with --lines" in tr("dump", "--format=lcov", status=1).stderr


@pytest.fixture(scope="module")
def counted(build, tmp_path_factory):
    """A line with a loop, one that inlines a loop, and a function that never runs."""
    tracer = Tracer(tmp_path_factory.mktemp("counted"))
    tracer.record("--lines", ".", build(r"""volatile int sum;
static inline __attribute__((always_inline)) int triangle(int n)
{
    for (int i = 0; i < n; i++) sum += i;
    return n;
}
void unused(void) { sum = 0; }
int main(void)
{
    for (int round = 0; round < 7; round++)
        if (triangle(round) % 3 == 0)
            sum++;
    return 0;
}
"""))
    return tracer


def test_counts_stand_beside_the_lines(counted):
    main, = answer(counted, "--lines", "main")["functions"]
    assert {line["line"]: line["count"] for line in main["lines"] if "count" in line} == {
        9: 1, 10: 8, 11: 7, 12: 3, 13: 1, 14: 1}
    assert {line["line"]: [sorted(ways) for ways in line["branches"]] for line in main["lines"] if "branches" in line} == {
        10: [[1, 7]], 11: [[3, 4]]}
    assert re.search(r" 7 +11 +if .*\n(?:.*inlined.*\n)* +\^ branch: [34] not taken; [34] taken\n",
                     counted("report", "--lines", "main").stdout)
    assert {(row["function"], row["line"]): row["count"] for row in answer(counted, "--by", "line")["lines"]
            if row["module"] == "prog" and "count" in row}.items() >= {("triangle", 4): 28, ("main", 12): 3}.items()
    assert "filters do not apply" in counted("report", "--lines", "main", "-F", "main").stderr


def test_counts_in_the_exports(counted):
    records = counted("dump", "--format=lcov").stdout.splitlines()
    assert {"FN:8,main", "FNDA:1,main", "FNDA:0,unused", "FNF:2", "FNH:1", "DA:4,28", "DA:7,0", "DA:11,7",
            "BRF:6", "BRH:6"} <= set(records)
    assert records[1].endswith("/prog.c") and records[-1] == "end_of_record"
    assert re.search(r"^events: ns runs$.*^11 \d+ 7$", counted("dump", "--format=callgrind").stdout, re.M | re.S)
    counted("dump", "-o", "t.pprof")
    profile = message(gzip.decompress((counted.cwd / "t.pprof").read_bytes()))
    assert profile[6][message(profile[1][-1])[1][0]] == b"runs"
    assert sum(list(varints(message(sample)[2][0]))[-1] for sample in profile[2]) == sum(
        int(record.split(",")[1]) for record in records if record.startswith("DA:"))


def test_lcov_leaves_out_a_source_that_has_changed(tr, own_source):
    source = own_source()
    assert "as built" in tr("--lines", "main", "./own").stdout
    tr.record("--lines", "main", "./own")
    assert "DA:3,1" in tr("dump", "--format=lcov").stdout
    source.write_text("\n" + OWN)
    assert "own.c was changed" in tr("dump", "--format=lcov", status=1).stderr
