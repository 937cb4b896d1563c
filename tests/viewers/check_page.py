"""The HTML page in Chromium, with real clicks and keys. Its figures must be those of `report`."""

import csv
import io
import json

import pytest

from consumers import node
from features import require_context_switches

LOOK = ["look"]


def level(depth):
    """The middle of a row of the flame graph."""
    return 20 * depth + 10


def browse(tr, *steps, options=()):
    tr("dump", "-o", "profile.html", *options)
    return node("page.js", "profile.html", json.dumps(steps), cwd=tr.cwd)


def report(tr, *options):
    """Total, self and calls by name."""
    rows = list(csv.reader(io.StringIO(tr("report", "--format=csv", "-f", "total,self,call", *options).stdout)))
    return {row[3]: tuple(map(int, row[:3])) for row in rows[1:]}


def table(seen):
    return {row["Function"]: (row["Total"], row["Self"], row["Calls"]) for row in seen["table"]}


def figures(card):
    return card["total"][0], card["self"][0], card["calls"][0]


@pytest.fixture
def program(build):
    return build("page.c", "-pg", "-pthread")


def test_pointer_shows_figures_and_zooms_in_each_picture(tr, program):
    tr.record("--srcline", program)
    hovered, zoomed, inside, hub, out, box, reset = browse(
        tr, ["hover", 0.1, level(2)], LOOK, ["clickAt", 0.1, level(2)], LOOK, ["hover", 0.97, level(3)], LOOK,
        ["click", "#show-sunburst"], ["hover", 0.5, 0.5], LOOK, ["clickAt", 0.5, 0.5], LOOK,
        ["click", "#show-treemap"], ["clickAt", 0.1, level(1)], LOOK, ["click", "#reset"], LOOK)
    expected = report(tr)
    assert hovered["tooltip"]["name"] == "heavy" and figures(hovered["tooltip"]) == expected["heavy"]
    assert "page.c:1" in hovered["tooltip"]["text"] and not hovered["isZoomed"]
    assert zoomed["stack"] == ["heavy", "main", "prog"] and zoomed["isZoomed"]
    assert (inside["tooltip"]["name"], inside["tooltip"]["calls"]) == ("nap", [3])
    assert hub["tooltip"]["name"] == "heavy"
    assert out["selected"]["name"] == "main" and figures(out["selected"]) == expected["main"]
    assert box["selected"]["name"] == "heavy"
    assert reset["selected"]["name"] == "prog" and not reset["isZoomed"]


def test_keys_alone_move_zoom_search_and_invert(tr, program):
    tr.record("--no-event", program)
    moved, zoomed, out, found, either, none, inverted, callers = browse(
        tr, ["keys", "ArrowDown", "ArrowDown", "ArrowRight"], LOOK, ["keys", "Enter"], LOOK,
        ["keys", "Backspace"], LOOK, ["keys", "/"], ["type", "NAP"], ["keys", "Enter"], LOOK,
        ["keys", "Control+a"], ["type", "^(main|heavy)$"], LOOK, ["type", "("], LOOK,
        ["keys", "Escape", "i", "ArrowDown"], LOOK, ["keys", "ArrowDown"], LOOK)
    expected = report(tr)
    assert figures(moved["selected"]) == expected["light"] and not moved["isZoomed"]
    assert zoomed["isZoomed"] and out["selected"]["name"] == "main"
    assert found["matched"] == expected["nap"][0] and found["stack"][:2] == ["nap", "heavy"]
    assert either["matched"] == expected["main"][0] and none["matched"] is None
    assert inverted["selected"]["name"] == "usleep"
    assert (*inverted["selected"]["self"], *inverted["selected"]["calls"]) == expected["usleep"][1:]
    assert callers["callees"] == ["heavy", "light"]


def test_table_sorts_and_follows_the_thread_and_the_highlight(tr, program):
    tr.record(program, "threads")
    tid = next(call.tid for call in tr.calls() if call.name == "helper")
    whole, by_calls, by_name, system, thread, jumped = browse(
        tr, ["keys", "4"], LOOK, ["click", "th >> text=Calls"], LOOK, ["click", "th >> text=Function"], LOOK,
        ["click", "#system"], LOOK, ["keys", "Escape"], ["thread", tid], LOOK,
        ["click", "tbody >> text=light"], LOOK)
    assert table(whole) == report(tr)
    assert [row["Calls"] for row in by_calls["table"]] == sorted((row["Calls"] for row in whole["table"]), reverse=True)
    assert list(table(by_name)) == sorted(table(whole))
    assert "usleep" in table(system) and "main" not in table(system)
    assert table(thread) == report(tr, "--tid", tid)
    assert jumped["stack"] == ["light", "helper", "prog"]


def test_time_off_the_cpu_can_be_left_out(tr, program):
    require_context_switches()
    tr.record(program)
    expected = report(tr)
    wall, on_cpu = browse(tr, ["keys", "4"], LOOK, ["click", "#on-cpu"], LOOK)
    off_cpu = next(row["Off CPU"] for row in wall["table"] if row["Function"] == "main")
    assert off_cpu >= 0.39e9 and table(on_cpu)["main"][0] == expected["main"][0] - off_cpu
    assert "linux:schedule" not in table(on_cpu)


def test_comparison_colours_by_change(tr, program):
    tr.record(program)
    tr.record("-d", "after", program, "slower")
    slower, hovered, faster, listed = browse(
        tr, ["color", 0.5, level(2)], ["hover", 0.5, level(2)], LOOK, ["click", "#before"], ["color", 0.9, level(2)],
        ["keys", "4"], LOOK, options=["--diff", "after"])
    before, after = report(tr), report(tr, "-d", "after")
    assert slower[0] > slower[2] + 50 and faster[2] > faster[0] + 50
    assert hovered["tooltip"]["total"] == [before["heavy"][0], after["heavy"][0]]
    assert {row["Function"]: row["Change in total"] for row in listed["table"]} == {
        name: after.get(name, [0])[0] - before.get(name, [0])[0] for name in before | after}


def test_names_stay_text(tr, build):
    program = tr.cwd / "<img src=x><!--<script>"
    program.write_bytes(build("names.cpp", "-pg").read_bytes())
    program.chmod(0o755)
    tr.record("--no-event", program, "</script><b>\xff\"")
    [seen] = browse(tr, ["hover", 0.5, level(0)], ["keys", "4"], LOOK, options=["--demangle=full"])
    assert table(seen) == report(tr, "--demangle=full")
    assert seen["selected"]["name"] == program.name and not seen["injected"]


def test_dark_narrow_and_empty(tr, program):
    tr.record(program, "threads")
    light, dark, narrow = browse(tr, LOOK, ["click", "#theme"], LOOK, ["resize", 340, 700], LOOK)
    assert light["background"] != dark["background"] and not narrow["overflows"]
    [empty] = browse(tr, ["keys", "2", "3", "i", "ArrowDown", "Enter", "4"], LOOK, options=["-t", "100s"])
    assert empty["table"] == []


def test_a_stack_of_100000(tr, program):
    tr.record("--no-event", program, "deep")
    end, inverted = browse(tr, ["keys", "2", "3", "1", "/"], ["type", "bottom"], ["keys", "Enter"], LOOK,
                           ["keys", "Escape", "i"], ["scrollToEnd", "#chart"], ["hover", 0.1, 0.5], LOOK)
    assert end["stack"] == ["bottom", "descend", "main", "prog"] and end["notes"].count("short calls") == 0
    assert inverted["tooltip"]["name"] == "descend"


def test_a_pruned_tree_says_so_and_keeps_the_table_exact(tr, program):
    tr.record(program, "wide")
    [seen] = browse(tr, ["keys", "2", "3", "i", "1", "4"], LOOK)
    assert "(short calls)" in seen["notes"] and table(seen) == report(tr)


def test_a_function_that_no_picture_has_stays_in_the_table(tr, program):
    tr.record(program)
    tr.record("-d", "after", program, "slower")
    [seen] = browse(tr, ["keys", "4"], ["click", "tbody >> text=left"], ["click", "text=(not in the pictures)"], LOOK,
                    options=["--diff", "after"])
    assert not seen["isZoomed"]


def test_the_heading_of_a_thread_whose_table_is_cut(tr, build):
    names = [f"step{number}" for number in range(150)]
    functions = "".join(f"void {name}(void) {{}}\n" for name in names)
    tr.record("--no-libcall", "--no-sched", build("#include <pthread.h>\n" + functions + """
        void *work(void *unused) { %s(); return unused; }
        int main(void)
        {
            for (pthread_t thread, count = 0; count < 999; count++)
                pthread_create(&thread, NULL, work, NULL), pthread_join(thread, NULL);
        }
    """ % "(), ".join(names), "-pg", "-pthread"))
    tid = tr.calls("-F", "work", "-D", "1")[0].tid
    [seen] = browse(tr, ["thread", tid], LOOK)
    assert seen["facts"][1:] == ["≥ 120", "151"]
