"""The page of merged traces, of lines, of the heap and of scripts, in each browser."""

import json

import pytest

from features import require_context_switches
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

    [with_text] = browse(["keys", "5"], LOOK, options=["--embed-source"])
    assert with_text["lines"][0]["Text"] == SPINNER.splitlines()[1] and not with_text["injected"]
