"""The page of merged traces, of lines, of the heap and of scripts, in each browser."""

import json
import sys

import pytest

from features import require_context_switches
from harness import Tracer
from page_steps import LOOK, MS, level, save_tree, search


def rows(seen):
    return {row["Function"]: row for row in seen["table"]}


@pytest.fixture
def ranks(tr):
    """Rank 2 solves for much longer, and only rank 0 writes."""
    (tr.cwd / "ranks").mkdir()
    for rank, time in enumerate([10, 20, 90]):
        save_tree(tr.cwd / f"ranks/rank{rank}", {"main": {"solve": {"multiply": time * MS}, "read": 30 * MS,
                                                          **({} if rank else {"write": 6 * MS})}})
    return ["-d", "ranks"]


def test_the_slow_trace_stands_out(browse, ranks):
    whole, path, rare, inverted, listed = browse(
        LOOK, ["clickAt", 0.1, level(2)], LOOK, *search("write"), ["keys", "Enter"], LOOK,
        ["keys", "Escape", "Escape", "i", "ArrowDown", "ArrowDown"], LOOK, ["keys", "4"], LOOK, options=ranks)
    assert (whole["members"], whole["amounts"]["members"]) == (["rank2", "rank1", "rank0"], [120 * MS, 50 * MS, 46 * MS])
    assert (whole["uneven"], whole["amounts"]["uneven"]) == (["multiply", "write"], [50 * MS, 4 * MS])
    assert whole["labels"] == ["rank2", "rank0"] and "rank2 stands out" in whole["warnings"][0]
    assert path["amounts"]["members"] == inverted["amounts"]["members"] == [90 * MS, 20 * MS, 10 * MS]
    assert (rare["members"][0], rare["amounts"]["members"]) == ("rank0", [6 * MS, 0, 0])
    assert {name: (row["Total"], row["Least"], row["Most"]) for name, row in rows(listed).items() if name != "main"} == {
        "solve": (120 * MS, 10 * MS, 90 * MS), "multiply": (120 * MS, 10 * MS, 90 * MS),
        "read": (90 * MS, 30 * MS, 30 * MS), "write": (6 * MS, 0, 6 * MS)}


def test_one_of_several_traces_can_be_picked(browse, ranks):
    picked, listed = browse(["clickAt", 0.1, level(2)], ["click", "#members >> text=rank1"], ["reload"], LOOK,
                            ["pick", "thread", "trace rank0"], ["keys", "4"], LOOK, options=ranks)
    assert picked["chosen"]["thread"] == "trace rank1"
    assert (picked["selected"]["name"], picked["selected"]["total"]) == ("solve", [20 * MS])
    assert rows(listed)["main"]["Total"] == 46 * MS and "Most" not in rows(listed)["main"]


SPINNER = """\
#include <time.h>
static inline __attribute__((always_inline)) void spin(void) { for (volatile int i = 0; i < 100000; i++); /* </script><b> */ }
__attribute__((noinline)) void work(void) { spin(); }
int main(void) { while (clock() < CLOCKS_PER_SEC / 5) work(); }
"""


def test_the_hot_lines_are_those_of_report(tr, browse, build):
    require_context_switches()
    tr.record(build(SPINNER, "-O1"))
    hottest = json.loads(tr("report", "--by", "line", "--format=json").stdout)["lines"][0]
    function, listed = browse(*search("work"), ["keys", "Enter"], LOOK, ["click", "#own-lines button"], ["reload"], LOOK)
    assert (function["own-lines"][0], function["amounts"]["own-lines"][0]) == ("prog.c:2", hottest["time_ns"])
    assert listed["lines"][0] == {"Line": "prog.c:2", "Time": hottest["time_ns"], "Function": "workspin, inlined"}
    assert "samples" in listed["notes"] and "--embed-source" in listed["notes"]

    [with_text] = browse(["keys", "5"], ["resize", 340, 700], LOOK, options=["--embed-source"])
    assert with_text["lines"][0]["Text"] == SPINNER.splitlines()[1] and not with_text["injected"]
    assert not with_text["overflows"]


SPIN = "const end = process.cpuUsage().user + 1e5; while (process.cpuUsage().user < end) for (let i = 0; i < 1e6; i++);"


@pytest.fixture(scope="module")
def node_trace(tmp_path_factory):
    """Only a few native functions get hooks, since hooking all of node takes seconds."""
    require_context_switches()
    tr = Tracer(tmp_path_factory.mktemp("node"))
    (tr.cwd / "node_modules").mkdir()
    (tr.cwd / "node_modules/package.js").write_text(f"module.exports = function theirs() {{ {SPIN} }};")
    (tr.cwd / "app.js").write_text(f"setTimeout(function ours() {{ require('package')(); {SPIN} }});")
    tr.record("--jit", "-P", "^main$", "--no-libcall", "node", "app.js", timeout=300)
    return tr.cwd / "tr.data"


def test_javascript_is_own_core_or_a_package_and_has_no_count(browse, node_trace):
    own, packages, core, path = browse(
        ["keys", "4"], ["click", "#own"], LOOK, ["click", "#third-party"], LOOK, ["click", "#language"], LOOK,
        ["keys", "Escape"], ["click", "tbody >> text=/^ours$/"], LOOK, options=["-d", node_trace])
    assert "ours" in rows(own) and "theirs" in rows(packages) and {"listOnTimeout", "main"} <= set(rows(core))
    assert not {"theirs", "listOnTimeout", "main"} & set(rows(own))
    assert "Node's core" in own["legend"]["language"] and "node_modules" in own["legend"]["third-party"]
    ours = rows(own)["ours"]
    assert (ours["Calls"], ours["Timing"], ours["Source"]) == ("–", "sampled", "app.js:1") and ours["Total"] > 20 * MS
    assert rows(core)["main"]["Calls"] > 0 and "ours" in own["estimates"]
    assert "calls" not in path["selected"] and "from samples" in path["selected"]["text"]


def test_python_is_own_core_or_a_package(tr, browse):
    (tr.cwd / "site-packages").mkdir()
    (tr.cwd / "site-packages/package.py").write_text("def theirs(): pass\n")
    (tr.cwd / "app.py").write_text("import os, sys\nsys.path.append('site-packages')\nimport package\n"
                                   "def ours(): package.theirs(), os.path.basename(''), len('')\nours(), ours()\n")
    tr.record(sys.executable, "app.py")
    own, packages, core = browse(["keys", "4"], ["click", "#own"], LOOK, ["click", "#third-party"], LOOK,
                                 ["click", "#language"], LOOK, options=["-F", "ours"])
    assert [(row["Function"], row["Calls"], row["Source"]) for row in own["table"]] == [("ours", 2, "app.py:4")]
    assert set(rows(packages)) == {"package.theirs"} and {"posixpath.basename", "builtins.len"} <= set(rows(core))
    assert "Python's core" in own["legend"]["language"]


HEAP = """\
#include <stdlib.h>
void *volatile kept;
void leak(int count) { while (count--) kept = malloc(4096); }
void churn(void) { for (int i = 0; i < 100; i++) free(kept = malloc(10000)); }
int main(int argc, char **argv) { churn(); leak(argc * 3); }
"""


def test_the_pictures_are_weighed_by_each_figure_of_the_heap(tr, browse, build):
    tr.record("--heap", build(HEAP))
    allocated, leaked, counted = browse(
        ["hover", 0.5, level(2)], LOOK, ["pick", "measure", "leaked"], ["reload"], ["hover", 0.5, level(2)], LOOK,
        ["pick", "measure", "allocations"], ["keys", "4"], LOOK)
    assert allocated["chosen"]["measure"] == "bytes" and allocated["tooltip"]["total"] == [1_000_000]
    assert allocated["tooltip"]["name"] == "churn" and "976.6 KB" in allocated["tooltip"]["text"]
    assert (leaked["tooltip"]["name"], leaked["tooltip"]["total"], leaked["facts"][0]) == ("leak", [3 * 4096], "12.0 KB")
    assert "calls" not in leaked["tooltip"] and "Calls" not in rows(counted)["main"]
    assert [rows(counted)[name]["Total"] for name in ("main", "churn", "leak")] == [103, 100, 3]


def test_the_zoom_stays_between_time_and_bytes(tr, browse, build):
    tr.record("--heap", "-P", ".", build(HEAP))
    time, weighed = browse(*search("churn"), ["keys", "Enter"], LOOK, ["pick", "measure", "bytes"], LOOK)
    assert time["chosen"]["measure"] == "time" and time["selected"]["calls"] == [1]
    assert (weighed["stack"], weighed["matched"]) == (["churn", "main", "prog"], 1_000_000)


def test_a_comparison_of_heaps_opens_on_the_leak_that_grew(tr, browse, build):
    tr.record("--heap", build(HEAP))
    tr.record("-d", "after", "--heap", build(HEAP), "more")
    [seen] = browse(LOOK, options=["--diff", "after", "--heap=leaked"])
    assert "leak" in seen["stack"] and seen["amounts"]["ranking"] == [3 * 4096]
