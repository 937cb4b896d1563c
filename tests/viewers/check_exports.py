"""Each export loads in the program that it is for, which then shows the figures of `report`."""

import re
from collections import Counter

import pytest

import consumers
from exported import (ODD_NAME, SCENES, ZONE, assert_same, export, inherited_in, of_slices, of_stacks, record_marks,
                      record_scene, report, viewing)
from harness import ROOT, Tracer, nanoseconds, run

TIMELINES = ["trace.pftrace", "trace.json"]
LUA_SCENES = {"lua": [], "lua-exact": ["--exact"]}


class Trace:
    def __init__(self, tr, scene, options=()):
        self.tr, self.scene, self.options = tr, scene, options
        self.expected = report(tr, *options)

    def export(self, name, *options):
        path, self.notes = export(self.tr, name, *self.options, *options)
        return path


@pytest.fixture(scope="session")
def lua(tmp_path_factory):
    directory = tmp_path_factory.mktemp("lua-build")
    tree = directory / "source"
    run(ROOT / "tests/bench/debian-source", "lua5.4", tree, cwd=directory, timeout=300)
    (tree / "src/lua5.4-deb-multiarch.h").write_text('#define DEB_HOST_MULTIARCH ""\n')
    sources = [path for path in tree.glob("src/*.c") if path.name != "luac.c"]
    run("gcc", "-O2", "-g", "-pg", "-DLUA_USE_LINUX", *sources, "-lm", "-ldl", "-o", "lua", cwd=directory, timeout=300)
    return directory / "lua"


@pytest.fixture(scope="session")
def traces(build, lua, tmp_path_factory):
    """Records each scene once. A scene of Lua is the whole benchmark, of some 17 million calls."""
    made = {}

    def record(tr, scene):
        if scene not in LUA_SCENES:
            return record_scene(build, tr, scene)
        tr.record("--srcline", *LUA_SCENES[scene], lua, ROOT / "tests/bench/work.lua")
        return []

    def trace_of(scene):
        if scene not in made:
            tr = Tracer(tmp_path_factory.mktemp(scene))
            made[scene] = Trace(tr, scene, record(tr, scene))
        return made[scene]

    return trace_of


@pytest.fixture(params=[*SCENES, "lua"])
def trace(request, traces):
    return traces(request.param)


@pytest.mark.parametrize("name", TIMELINES)
@pytest.mark.parametrize("scene", SCENES)
def test_timeline(traces, scene, name):
    trace = traces(scene)
    slices = consumers.perfetto_slices(trace.export(name))
    assert_same(of_slices(slices), trace.expected, inherited=inherited_in(scene))
    assert len({call.track for call in slices if call.track.startswith("fiber")}) == 3 * (scene == "fibers")


@pytest.mark.parametrize("name", TIMELINES)
@pytest.mark.parametrize("scene", LUA_SCENES)
def test_timeline_of_lua(traces, scene, name):
    trace = traces(scene)
    path = trace.export(name)
    kept, shortest = map(int, re.search(r"kept the (\d+) .* (\d+)ns or more", trace.notes.replace(",", "")).groups())
    [rows] = consumers.query(path, f"""
        select name, count(*), min(dur), sum({consumers.TOTAL_TIME} >= {shortest}) from slice {consumers.WITH_PAUSES}
        where dur > 0 group by name""")
    path.unlink()
    assert 1_000_000 < sum(row[1] for row in rows) == kept <= 2_000_000 and min(row[2] for row in rows) >= shortest
    long_slices = +Counter({row[0]: row[3] for row in rows})
    long_calls = report(trace.tr, "-t", f"{shortest}ns").calls
    assert long_calls and not long_calls - long_slices
    # The slice of a short untimed call includes its hooks and has no paused_ns, so it can seem longer than the call.
    assert scene == "lua" or long_slices == long_calls


@pytest.mark.parametrize("name", TIMELINES)
def test_timeline_has_names_values_and_sources(traces, name):
    path = traces("names").export(name, "--srcline")
    rows, [names] = consumers.query(
        path, "select key, display_value from slice join args using (arg_set_id) where name like 'say%'",
        "select process.name, thread.name from thread join process using (upid) where tid > 0")
    details = {key.split(".")[-1]: value for key, value in rows}
    assert details["arguments"] == r'("=1+1,\"quoted\"\\ </script><b>bold</b>\n\x1b[2J\xff")' and details["retval"] == "'='"
    assert re.search(r"names\.cpp:\d+$", details.get("srcline") or f"{details['file_name']}:{details['line_number']}")
    assert [re.sub(r"^\[\d+\] ", "", name) for name in names] == [ODD_NAME, ODD_NAME]


@pytest.mark.parametrize("name", TIMELINES)
def test_timeline_has_arrows_from_wakers(build, tr, name):
    tr.record(build("waits.c", "-pthread"), "threads")
    [rows] = consumers.query(export(tr, name)[0], """
        with ends as (select slice.id, thread.name from slice join thread_track on thread_track.id = track_id
                      join thread using (utid))
        select waker.name, woken.name from flow join ends waker on waker.id = slice_out
        join ends woken on woken.id = slice_in""")
    assert {("archivist", "auditor"), ("auditor", "prog")} <= {tuple(name.split()[-1] for name in row) for row in rows}


@pytest.mark.parametrize("name", TIMELINES)
def test_timeline_has_zones_marks_counters_and_waits(build, tr, name):
    record_marks(build, tr, 4)
    counts, slices = consumers.query(
        export(tr, name)[0], "select value from counter join counter_track as track on track.id = track_id"
        " where name like 'left%' order by ts",
        f"select name, category, sum({consumers.TOTAL_TIME}) from slice {consumers.WITH_PAUSES} group by name")
    expected = report(tr)
    assert counts == [[2], [1], [0], [-1]]
    assert [ZONE, "zone", expected.total[ZONE]] in slices and ["done", "mark", 0] in slices
    assert ["read:page-fault", "event", 0] in slices
    assert sum(time for _, kind, time in slices if kind == "off-cpu") == sum(
        time for name, time in expected.total.items() if name.startswith("linux:schedule"))


def test_speedscope(trace):
    figures = consumers.speedscope(trace.export("trace.speedscope.json"))
    assert len(figures.self) >= min(len(+trace.expected.total), 40)
    for kind in ("total", "self"):
        expected = {name: getattr(trace.expected, kind)[name] for name in figures.self}
        assert getattr(figures, kind) == pytest.approx(expected, rel=0.01)


def test_pprof(trace):
    path = trace.export("trace.pprof")
    assert_same(consumers.pprof_figures(path), trace.expected)
    assert re.search(r" main .*\.c(pp)?:\d+", consumers.pprof(path, "-top", "-lines", "-nodefraction=0"))


def test_pprof_picks_a_thread(traces):
    trace = traces("threads")
    path = trace.export("trace.pprof")
    tid = re.findall(r"\[ *(\d+)\]", trace.tr("info", "--task").stdout)[-1]
    assert_same(consumers.pprof_figures(path, f"-tagfocus=tid=^{tid}$"), report(trace.tr, "--tid", tid))


def test_callgrind(trace):
    path = trace.export("callgrind.out.1")
    figures = consumers.callgrind_figures(path)
    for program in ("exported", ODD_NAME, "lua"):
        del figures.total[program]
    assert_same(figures, trace.expected)
    assert re.search(r"^ *[\d,]+ +(\{|int main)", consumers.callgrind_annotate(path), re.MULTILINE)


def test_lines(build, tr):
    tr.record("--lines", ".", build(ROOT / "doc/examples/words.c"))
    summary = run("genhtml", "--branch-coverage", "-o", "coverage", export(tr, "words.info")[0], cwd=tr.cwd)
    assert "(2 of 2 functions)" in summary.stdout and "(16 of 18 branches)" in summary.stdout and not summary.stderr
    page, = (tr.cwd / "coverage").rglob("words.c.gcov.html")
    assert re.search(r" 5041600 : +count\+\+;", page.read_text())
    assert re.search(r" 5,041,600\s+count\+\+;", consumers.callgrind_annotate(export(tr, "callgrind.out.1")[0]))
    listing = consumers.pprof(export(tr, "words.pprof")[0], "-sample_index=runs", "-list", "count_vowels")
    assert re.search(r" 5041600 +17:\s+count\+\+;", listing)


def test_devtools(trace):
    path = trace.export("trace.cpuprofile")
    rows = consumers.node("devtools.js", path, cwd=path.parent)
    nodes = Counter(names[-1] for names, *_ in rows)
    assert set(nodes) == set(trace.expected.calls)
    for column in (1, 2):
        figures = of_stacks((row[0], row[column] * 1e6) for row in rows)
        for name, count in nodes.items():
            assert figures.self[name] == pytest.approx(trace.expected.self[name], abs=1001 * count)
    assert all(re.search(r"\.c(pp)?$", url) and line > 0 for names, _, _, url, line in rows if names == ["main"])


def test_flame_graph(trace):
    boxes = consumers.flame_graph(trace.export("trace.folded", "--sample-time=1ns"))
    brackets = str.maketrans("<>", "()")  # this flamegraph.pl changes them
    assert {name for name, _ in boxes} == {name.translate(brackets) for name in +trace.expected.total} | {"all"}
    assert dict(boxes)["all"] == trace.expected.self.total()
    assert sum(count for name, count in boxes if name == "main") == trace.expected.total["main"]


def test_flame_graph_of_lua_by_default(traces):
    trace = traces("lua")
    unit = trace.expected.total["main"] / dict(consumers.flame_graph(trace.export("trace.folded")))["main"]
    assert any(unit == pytest.approx(10 ** power, rel=0.001) for power in (3, 4, 5))


def assert_labels(labels, edge_counts, trace):
    """Long names are shortened, and a viewer may break lines anywhere."""
    functions = [found for label in labels
                 if (found := re.fullmatch(r"(.*?)(\d{1,3}\.\d{3})([um]?s)\([\d.]+%\)self[\d.]+%,(\d+)calls?", label))]
    assert len(functions) == min(len(trace.expected.calls), 30) == len(labels) - 1
    for found in functions:
        head, _, tail = (found[1] + found[2]).partition("...")
        assert any(
            calls == int(found[4]) and (text := name.replace(" ", "") + shown).startswith(head) and text.endswith(tail)
            and nanoseconds(f"{shown} {found[3]}") == pytest.approx(trace.expected.total[name], rel=0.001)
            for name, calls in trace.expected.calls.items() for shown in {found[2], found[2][1:], found[2][2:]}
            if shown[0] != "."), found[0]
    assert trace.scene == "lua" or sum(edge_counts) == trace.expected.calls.total()


def test_graphviz(trace):
    nodes, edge_counts, size = consumers.dot(trace.export("trace.dot"))
    assert_labels([re.sub(r"\s", "", "".join(lines)) for lines in nodes], edge_counts, trace)
    assert max(size) < 2500


def test_mermaid(trace):
    path = trace.export("trace.mmd")
    drawn = consumers.node("mermaid.js", path, cwd=path.parent)
    assert_labels([re.sub(r"\s", "", text) for text in drawn["nodes"]], map(int, drawn["edges"]), trace)
    assert drawn["width"] < 4000


def test_view_opens_in_perfettos_ui(traces):
    tr = traces("fibers").tr
    with viewing(tr) as server:
        tracks = consumers.node("perfetto_ui.js", consumers.perfetto_ui(), server.address, cwd=tr.cwd)
    assert sorted(track.split()[0] for track in tracks) == 2 * ["exported"] + 3 * ["fiber"]
