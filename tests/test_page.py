"""The data of the HTML page. tests/viewers/check_page.py looks at the page itself."""

import json
import re

import pytest

from features import require_context_switches
from harness import run
from made_up import LIBRARY_CALL, MODULES, Function, Run

KINDS = ["own", "system", "third-party", "off-cpu", "program", "folded", "language"]


def page_data(tr, *options):
    tr("dump", "-o", "profile.html", *options)
    page = (tr.cwd / "profile.html").read_text()
    assert not re.search(r"^(import|export) |(src|href)=\"(?!data:)", page, re.MULTILINE)
    return json.loads(re.search(r'id="data"[^>]*>([^<]*)</script>\n$', page)[1])


def entries(numbers):
    """Parent, frame, calls, total, self and time off the CPU."""
    return [numbers[at:at + 6] for at in range(0, len(numbers), 6)]


def calls(data, profile):
    counts = {data["frames"][row[1]][1]: row[2] for row in entries(profile["rows"])}
    return {name: count for name, count in counts.items() if not name.startswith("linux:")}


def test_each_thread_has_a_profile(tr, build):
    tr.record(build("page.c", "-pg", "-pthread"), "threads")
    data = page_data(tr)
    whole, *threads = data["profiles"]
    assert calls(data, whole) == tr.counts() and len(threads) == 2
    for thread in threads:
        assert calls(data, thread) == tr.counts("--tid", thread["tid"])


def test_pruned_paths_still_add_up(tr, build):
    tr.record(build("page.c", "-pg", "-pthread"), "wide")
    data = page_data(tr)
    [profile] = data["profiles"]
    paths = entries(profile["paths"])
    kept = [path for path in paths if KINDS[data["frames"][path[1]][0]] != "folded"]
    assert len(kept) == 120000 and len(kept) + profile["omittedPaths"] > 2**18
    assert min(path[3] for path in kept) >= profile["longestOmitted"] > 0
    assert sum(path[4] for path in paths) == paths[0][3]
    assert calls(data, profile) == tr.counts()


def test_code_is_own_system_or_third_party(tr, build):
    (tr.cwd / "vendor").mkdir()
    for path, name in ("libours.so", "ours"), ("vendor/libtheirs.so", "theirs"):
        run("cp", build(f"void {name}(void) {{}}\n", "-shared", "-fPIC"), path, cwd=tr.cwd)
    source = "#include <unistd.h>\nvoid ours(void), theirs(void);\nint main(void) { ours(); theirs(); getpid(); }\n"
    tr.record(build(source, "-pg", tr.cwd / "libours.so", tr.cwd / "vendor/libtheirs.so"))
    kinds = {name: KINDS[kind] for kind, name, *_ in page_data(tr)["frames"]}
    assert [kinds[name] for name in ("main", "ours", "theirs", "getpid")] == ["own", "own", "third-party", "system"]


def test_no_argument_can_end_the_data(tr, build):
    tr.record(build("names.cpp", "-pg"), "</script><!--\"\\\n")
    assert "</script><!--" in page_data(tr)["traces"][0]["command"]


def test_two_builds_are_compared_whatever_they_are_called(tr, build):
    tr.record(build("names.cpp", "-pg", name="old"))
    tr.record("-d", "after", build("names.cpp", "-pg", name="new"))
    data = page_data(tr, "--diff", "after", "--no-event")
    paths = data["profiles"][0]["paths"]
    assert len(paths) > 50 and paths[2::10] == paths[6::10]


def test_the_text_of_the_source_is_there_only_when_asked_for(tr, build):
    require_context_switches()
    tr.record(build("#include <time.h>\nint main(void) { while (clock() < CLOCKS_PER_SEC / 10) "
                    "for (volatile int secret = 0; secret < 100000; secret++); }\n"))
    assert page_data(tr)["lines"][0]["rows"][0][3:5] == ["prog.c", 2]
    assert "secret" not in (tr.cwd / "profile.html").read_text()
    assert "volatile int secret" in page_data(tr, "--embed-source")["lines"][0]["rows"][0][6]


def test_namesakes_that_must_share_a_frame_show_no_place(tr):
    """Only one of the traces has sources, so functions are paired by their names alone."""
    for folder, functions in ("tr.data", ["helper", "alone"]), ("after", [
            Function("helper", "a.c", 1), Function("helper", "b.c", 2, module=1), Function("alone", "a.c", 9)]):
        made_up = Run()
        for function in functions:
            made_up.call(function, 100)
        made_up.save(tr.cwd / folder)
    assert sorted((name, module, sources) for _, name, module, _, sources in page_data(tr, "--diff", "after")["frames"][3:]) == [
        ("alone", "prog", ["", "a.c:9"]), ("helper", "", ["", ""])]


@pytest.mark.parametrize("modules, expected", [
    (["/usr/bin/node"], "own"), (["/usr/bin/node", "[node]"], "language"), (["/bin/prog", "[node]"], "own"),
    (["/usr/bin/python3.11"], "own"), (["/usr/bin/python3.11", "[python]"], "language")])
def test_an_engine_is_not_own_code_while_it_runs_a_script(tr, monkeypatch, modules, expected):
    monkeypatch.setattr("made_up.MODULES", modules)
    made_up = Run()
    made_up.call("main", 100)
    made_up.save(tr.cwd / "tr.data")
    assert KINDS[page_data(tr)["frames"][-1][0]] == expected


def test_python_is_own_core_or_third_party(tr, monkeypatch):
    monkeypatch.setattr("made_up.MODULES", [*MODULES, "[python]", "/env/lib/python3.12/site-packages/numpy/_core/umath.so"])
    expected = {
        ("json.dumps", "/usr/lib/python3.12/json/__init__.py"): "language",
        ("os.makedirs", "<frozen os>"): "language",
        ("builtins.print", ""): "language",
        ("num.add", ""): "language",
        ("numpy.array", ""): "third-party",
        ("yaml.load", "/usr/lib/python3/dist-packages/yaml/__init__.py"): "third-party",
        ("tool.run", "/opt/tool.py"): "third-party"}
    made_up = Run()
    with made_up.inside(Function("work", "/usr/lib/app/main.py", 1, module=2)):
        for name, source in expected:
            made_up.call(Function(name, source, 1, module=2, flags=LIBRARY_CALL), 100)
    made_up.save(tr.cwd / "tr.data")
    assert {name: KINDS[kind] for kind, name, *_ in page_data(tr)["frames"][3:]} == {
        "work": "own", **{name: kind for (name, _), kind in expected.items()}}


def test_each_figure_of_the_heap_is_a_measure(tr, build):
    program = build("#include <stdlib.h>\nvoid *volatile kept;\nint main(void) { free(kept = malloc(70)); kept = malloc(50); }\n")
    tr.record("--heap", program)
    data = page_data(tr, "--heap=leaked")
    measures = [data, *data["moreMeasures"]]
    assert {each["weight"]["name"]: entries(each["profiles"][0]["paths"])[0][3] for each in measures} == {
        "allocations": 2, "bytes": 120, "peak": 70, "leaked": 50, "temporary": 1}
    assert measures[data["firstMeasure"]]["weight"]["name"] == "leaked"
    tr.record("-d", "plain", program)
    assert "--heap" in tr("dump", "--format=html", "--heap", "--diff", "plain", status=1).stderr
