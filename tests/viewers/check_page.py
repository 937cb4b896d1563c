"""The HTML page in each browser, with real clicks and keys. Its figures must be those of `report`."""

import csv
import io

import pytest

from features import require_context_switches
from made_up import LIBRARY_CALL, Function, Run
from page_steps import LOOK, MS, level, save_tree, search

DIFF = ["--diff", "after"]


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


def test_pointer_shows_figures_and_zooms_in_each_picture(tr, browse, program):
    tr.record("--srcline", program)
    hovered, zoomed, inside, hub, out, box, reset = browse(
        ["hover", 0.1, level(2)], LOOK, ["clickAt", 0.1, level(2)], LOOK, ["hover", 0.97, level(3)], LOOK,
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


def test_keys_alone_move_zoom_search_and_invert(tr, browse, program):
    tr.record("--no-event", program)
    moved, zoomed, out, found, either, none, inverted, callers = browse(
        ["keys", "ArrowDown", "ArrowDown", "ArrowRight"], LOOK, ["keys", "Enter"], LOOK,
        ["keys", "Backspace"], LOOK, ["keys", "/"], ["type", "NAP"], ["keys", "Enter"], LOOK,
        ["keys", "Control+a"], ["type", "^(main|heavy)$"], LOOK, ["type", "("], LOOK,
        ["keys", "Escape", "Escape", "i", "ArrowDown"], LOOK, ["keys", "ArrowDown"], LOOK)
    expected = report(tr)
    assert figures(moved["selected"]) == expected["light"] and not moved["isZoomed"]
    assert zoomed["isZoomed"] and out["selected"]["name"] == "main"
    assert found["matched"] == expected["nap"][0] and found["stack"][:2] == ["nap", "heavy"]
    assert either["matched"] == expected["main"][0] and none["matched"] is None
    assert inverted["selected"]["name"] == "usleep"
    assert (*inverted["selected"]["self"], *inverted["selected"]["calls"]) == expected["usleep"][1:]
    assert callers["callees"] == ["heavy", "light"]


def test_table_sorts_and_follows_the_thread_and_the_highlight(tr, browse, program):
    tr.record(program, "threads")
    tid = next(call.tid for call in tr.calls() if call.name == "helper")
    whole, by_calls, by_name, system, thread, jumped = browse(
        ["keys", "4"], LOOK, ["click", "th >> text=Calls"], LOOK, ["click", "th >> text=Function"], LOOK,
        ["click", "#system"], LOOK, ["keys", "Escape"], ["pick", "thread", tid], LOOK,
        ["click", "tbody >> text=light"], LOOK)
    assert table(whole) == report(tr)
    assert [row["Calls"] for row in by_calls["table"]] == sorted((row["Calls"] for row in whole["table"]), reverse=True)
    assert list(table(by_name)) == sorted(table(whole))
    assert "usleep" in table(system) and "main" not in table(system)
    assert table(thread) == report(tr, "--tid", tid)
    assert jumped["stack"] == ["light", "helper", "prog"]


def test_time_off_the_cpu_can_be_left_out(tr, browse, program):
    require_context_switches()
    tr.record(program)
    expected = report(tr)
    wall, on_cpu = browse(["keys", "4"], LOOK, ["click", "#on-cpu"], LOOK)
    off_cpu = next(row["Off CPU"] for row in wall["table"] if row["Function"] == "main")
    assert off_cpu >= 0.39e9 and table(on_cpu)["main"][0] == expected["main"][0] - off_cpu
    assert "linux:schedule" not in table(on_cpu)


def test_comparison_colours_by_change(tr, browse, program):
    tr.record(program)
    tr.record("-d", "after", program, "slower")
    slower, hovered, faster, listed = browse(
        ["color", 0.5, level(2)], ["hover", 0.5, level(2)], LOOK, ["click", "#before"], ["color", 0.9, level(2)],
        ["keys", "4"], LOOK, options=DIFF)
    before, after = report(tr), report(tr, "-d", "after")
    assert slower[0] > slower[2] + 50 and faster[2] > faster[0] + 50
    assert hovered["tooltip"]["total"] == [before["heavy"][0], after["heavy"][0]]
    assert {row["Function"]: row["Change in total"] for row in listed["table"]} == {
        name: after.get(name, [0])[0] - before.get(name, [0])[0] for name in before | after}


def test_names_stay_text(tr, browse, build):
    program = tr.cwd / "<img src=x><!--<script>"
    program.write_bytes(build("names.cpp", "-pg").read_bytes())
    program.chmod(0o755)
    tr.record("--no-event", program, "</script><b>\xff\"")
    [seen] = browse(["hover", 0.5, level(0)], ["keys", "4"], LOOK, options=["--demangle=full"])
    assert table(seen) == report(tr, "--demangle=full")
    assert seen["selected"]["name"] == program.name and not seen["injected"]


def test_dark_narrow_and_empty(tr, browse, program):
    tr.record(program, "threads")
    light, dark, narrow = browse(LOOK, ["click", "#theme"], LOOK, ["resize", 340, 700], LOOK)
    assert light["background"] != dark["background"] and not narrow["overflows"]
    [empty] = browse(["keys", "2", "3", "i", "ArrowDown", "Enter", "4"], LOOK, options=["-t", "100s"])
    assert empty["table"] == []


def test_a_stack_of_100000(tr, browse, program):
    tr.record("--no-event", program, "deep")
    end, inverted = browse(["keys", "2", "3", "1", "/"], ["type", "bottom"], ["keys", "Enter"], ["reload"], LOOK,
                           ["keys", "Escape", "Escape", "i"], ["scrollToEnd", "#chart"], ["hover", 0.1, 0.5], LOOK)
    assert end["stack"] == ["bottom", "descend", "main", "prog"] and end["notes"].count("short calls") == 0
    assert inverted["tooltip"]["name"] == "descend"


def test_a_pruned_tree_says_so_and_keeps_the_table_exact(tr, browse, program):
    tr.record(program, "wide")
    [seen] = browse(["keys", "2", "3", "i", "1", "4"], LOOK)
    assert "(short calls)" in seen["notes"] and table(seen) == report(tr)


def test_a_function_that_no_picture_has_stays_in_the_table(tr, browse):
    save_tree(tr.cwd / "tr.data", {"main": {"work": MS, "instant": 0}})
    [seen] = browse(["keys", "4"], ["click", "tbody >> text=instant"], ["click", "text=(not in the pictures)"], LOOK)
    assert "show-table" in seen["pressed"]


def test_the_heading_of_a_thread_whose_table_is_cut(tr, browse, build):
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
    [seen] = browse(["pick", "thread", tid], LOOK)
    assert seen["facts"][1:] == ["≥ 120", "151"]


@pytest.fixture
def parser(tr):
    save_tree(tr.cwd / "tr.data", {"main": {
        "gmatch": {"match": {"single_match": 30 * MS, "match": 20 * MS}, "copy": 10 * MS},
        "load": {"copy": 25 * MS, "match": 5 * MS},
        "quit": 1 * MS}})


def what_is_chosen(seen):
    return {key: seen[key] for key in ("pressed", "chosen", "selected", "stack", "background", "matchText", "facts")}


def test_the_address_keeps_view_zoom_search_thread_and_theme(tr, browse, program):
    tr.record("--no-event", program, "threads")
    tid = next(call.tid for call in tr.calls() if call.name == "helper")
    first, chosen, *again = browse(
        LOOK, ["pick", "thread", tid], ["keys", "t", "2"], *search("ligh"), ["keys", "Enter"], LOOK,
        ["reload"], LOOK, ["leaveAndGoBack"], LOOK, ["send"], LOOK)
    assert chosen["stack"] == ["light", "helper", "prog"] and "show-sunburst" in chosen["pressed"]
    assert (chosen["chosen"]["thread"], chosen["chosen"]["search"]) == (str(tid), "ligh")
    assert chosen["background"] != first["background"]
    assert [what_is_chosen(seen) for seen in again] == [what_is_chosen(chosen)] * 3


def test_back_undoes_one_step_and_the_thread_picker_follows(tr, browse, program):
    tr.record("--no-event", program, "threads")
    tid = next(call.tid for call in tr.calls() if call.name == "helper")
    whole, thread, *undone, redone = browse(
        LOOK, ["pick", "thread", tid], LOOK, *search("nap"), ["history", -1], LOOK, ["history", -1], LOOK,
        ["history", 1], LOOK)
    assert whole["chosen"]["thread"] == "0" and whole["facts"] != thread["facts"]
    assert list(map(what_is_chosen, [*undone, redone])) == list(map(what_is_chosen, [thread, whole, thread]))


def test_the_address_keeps_an_inverted_zoom_and_the_order_of_the_table(browse, parser):
    inverted, sent, ordered, reloaded = browse(
        ["clickAt", 0.1, level(2)], ["keys", "i", "ArrowDown", "ArrowDown", "Enter"], LOOK, ["send"], LOOK,
        ["keys", "4"], ["click", "th >> text=Function"], LOOK, ["reload"], LOOK)
    assert inverted["stack"] == ["match", "single_match", "gmatch"] and what_is_chosen(sent) == what_is_chosen(inverted)
    assert list(table(reloaded)) == list(table(ordered)) == sorted(table(ordered))


def test_an_address_of_another_page_does_no_harm(browse, parser):
    plain, nonsense, moved = browse(
        LOOK, ["open", "#view=constructor&thread=1&side=before&zoom=%@99999&highlight=x&sort=x&theme=x&within=@"], LOOK,
        ["open", "#zoom=load@1"], LOOK)
    assert what_is_chosen(nonsense) == what_is_chosen(plain) and moved["selected"]["name"] == "load"


def test_enter_visits_every_match_and_counts_them(browse, parser):
    *visited, back = browse(*search("  Match "), *[["keys", "Enter"], LOOK] * 6, ["keys", "Shift+Enter"], LOOK)
    assert [(seen["matchText"].split(" · ")[0], seen["selected"]["name"], seen["selected"]["total"][0] // MS)
            for seen in [*visited, back]] == [
        ("1 of 5", "match", 50), ("2 of 5", "match", 5), ("3 of 5", "gmatch", 60), ("4 of 5", "single_match", 30),
        ("5 of 5", "match", 20), ("1 of 5", "match", 50), ("5 of 5", "match", 20)]
    assert back["matched"] == 65 * MS


def test_invert_keeps_the_zoom(browse, parser):
    zoomed, inverted, back, wider, followed = browse(
        *search("load"), ["keys", "Enter", "Escape"], LOOK, ["click", "#invert"], LOOK, ["click", "#invert"], LOOK,
        ["keys", "i", "Backspace"], LOOK, ["click", "#callees >> text=copy"], ["keys", "i"], LOOK)
    assert inverted["isZoomed"] and inverted["selected"]["name"] == "load"
    assert (inverted["callees"], inverted["amounts"]["callees"]) == (["copy", "match"], [25 * MS, 5 * MS])
    assert what_is_chosen(back) == what_is_chosen(zoomed)
    assert (wider["selected"]["name"], wider["amounts"]["callees"][0]) == ("main", 35 * MS)
    assert followed["stack"] == ["copy", "load", "main", "prog"]


def test_a_click_in_the_table_opens_that_function_under_invert(browse, parser):
    leaf, without_self_time = browse(["keys", "i", "4"], ["click", "tbody >> text=/^match$/"], LOOK,
                                     ["keys", "4"], ["click", "tbody >> text=load"], LOOK)
    assert "invert" in leaf["pressed"] and leaf["stack"] == ["match", "prog"]
    assert (leaf["selected"]["self"], leaf["selected"]["calls"]) == ([25 * MS], [3])
    assert without_self_time["selected"]["name"] == "load" and without_self_time["selected"]["total"] == [30 * MS]


def save_namesakes(folder, shift):
    save_tree(folder, {Function("main", "main.c", 1): {
        Function("read", "read.c", 20 + shift): {Function("helper", "read.c", 3 + shift): 60 * MS},
        Function("write", "write.c", 30): {Function("helper", "write.c", 7): 40 * MS}}})


def test_functions_of_one_name_have_their_own_source_lines(tr, browse):
    save_namesakes(tr.cwd / "tr.data", 0)
    left, right, listed = browse(["hover", 0.1, level(3)], LOOK, ["hover", 0.9, level(3)], LOOK, ["keys", "4"], LOOK)
    assert "read.c:3" in left["tooltip"]["text"] and "write.c:7" in right["tooltip"]["text"]
    assert {row["Source"]: row["Total"] for row in listed["table"] if row["Function"] == "helper"} == {
        "read.c:3": 60 * MS, "write.c:7": 40 * MS}


def test_a_comparison_has_the_source_line_of_each_side(tr, browse):
    save_namesakes(tr.cwd / "tr.data", 0)
    save_namesakes(tr.cwd / "after", 100)
    hovered, after, before = browse(["hover", 0.1, level(3)], LOOK, ["keys", "4"], LOOK, ["click", "#before"], LOOK,
                                    options=DIFF)
    assert "Before: read.c:3\n" in hovered["tooltip"]["text"] and "After: read.c:103" in hovered["tooltip"]["text"]
    assert hovered["tooltip"]["total"] == [60 * MS, 60 * MS]
    for seen, line in (before, "read.c:3"), (after, "read.c:103"):
        assert {row["Source"] for row in seen["table"] if row["Function"] == "helper"} == {line, "write.c:7"}


@pytest.fixture
def regression(tr):
    """`copy` grows by 1.7 s on its shorter path, and `tiny` by 110 ns, which is far more in percent."""
    save_tree(tr.cwd / "tr.data", {"main": {"steady": {"copy": 9000 * MS}, "save": {"copy": 1000 * MS}, "tiny": 10,
                                            "dropped": 500 * MS}})
    save_tree(tr.cwd / "after", {"main": {"steady": {"copy": 9000 * MS}, "save": {"copy": 2700 * MS}, "tiny": 120}})


def test_a_comparison_opens_on_what_grew_most_in_time(browse, regression):
    opened, callees, listed = browse(LOOK, ["clickAt", 0.5, level(1)], LOOK, ["keys", "4"], LOOK, options=DIFF)
    assert opened["stack"] == ["copy", "save", "main", "prog"] and not opened["isZoomed"]
    assert (opened["ranking"], opened["amounts"]["ranking"]) == (["copy", "tiny"], [1700 * MS, 110])
    assert (opened["shrank"], opened["amounts"]["shrank"]) == (["dropped"], [-500 * MS])
    assert callees["callees"] == ["save", "tiny", "steady"] and list(table(listed))[:2] == ["copy", "tiny"]


def test_the_links_of_a_comparison_go_to_the_path_that_changed(browse, regression):
    from_panel, from_table, gone = browse(
        ["click", "#ranking >> text=copy"], LOOK, ["keys", "Escape", "4"], ["click", "tbody >> text=copy"], LOOK,
        ["keys", "4"], ["click", "tbody >> text=dropped"], LOOK, options=DIFF)
    assert from_panel["stack"] == from_table["stack"] == ["copy", "save", "main", "prog"] and from_panel["isZoomed"]
    assert gone["selected"]["name"] == "dropped" and "before" in gone["pressed"]


def test_the_keys_work_after_a_click_on_any_control(tr, browse, program):
    tr.record("--no-event", program, "threads")
    controls = [[["click", "#theme"]], [["click", "#show-sunburst"]], [["click", "#own"], ["click", "#own"]],
                [["click", "#invert"], ["click", "#invert"]], [["pick", "thread", tr.calls()[0].tid]], [["click", "h1"]],
                [["click", "#show-help"], ["click", "text=Close"]]]
    seen = browse(*(step for control in controls
                    for step in (*control, ["keys", "ArrowDown", "Enter"], LOOK, ["click", "#reset"])))
    assert [(each["stack"], each["isZoomed"]) for each in seen] == [(["main", "prog"], True)] * len(controls)


@pytest.fixture
def crowd(tr):
    save_tree(tr.cwd / "tr.data", {"main": {Function(f"step{number:03}", "some/deep/folder/steps.c", number + 1):
                                            (300 - number) * MS for number in range(220)}})


def test_the_table_goes_to_its_top_after_a_sort(browse, crowd):
    scrolled, ordered = browse(["keys", "4"], ["scrollToEnd", "#table"], LOOK, ["click", "th >> text=Function"], LOOK)
    assert "main" not in scrolled["namesInSight"] and ordered["namesInSight"][:2] == ["main", "step000"]


def test_the_table_keeps_its_names_in_a_narrow_window(browse, crowd):
    [seen] = browse(["resize", 340, 900], ["keys", "4"], ["scrollToEnd", "#table"], LOOK)
    assert len(seen["namesInSight"]) > 5 and not seen["overflows"]


def test_a_list_that_is_cut_can_be_opened(browse, crowd):
    cut, longer, whole = browse(["keys", "ArrowDown"], LOOK, ["click", "text=and 212 more"], LOOK,
                                ["click", "text=and 12 more"], LOOK)
    assert (len(cut["callees"]), len(longer["callees"])) == (8, 208)
    assert whole["callees"] == [f"step{number:03}" for number in range(220)]


def save_estimates(folder):
    """With much else to warn of: a lost chunk, costly hooks, and a library that has none."""
    run = Run(hook_cost_inside="9000.0 ns", hook_cost_outside="10.0 ns")
    with run.inside("main"):
        run.call(Function("inflate", flags=LIBRARY_CALL, library="libz.so.1"), 50 * MS)
        run.call("tiny", MS)
        with run.inside("busy"):
            run.untimed_calls("tiny", 3, 1000, hook_time=5)
        run.call("rare", *[1000] * 2000)
    del run.chunks[-2]
    run.save(folder)


def test_the_page_has_every_warning_of_report(tr, browse):
    save_estimates(tr.cwd / "tr.data")
    done = tr("report")
    said = (done.stderr + done.advice).replace("tracery: ", "").replace("; -f +total-est,self-est shows which", "")
    assert all(part in said for part in ("lost its calls", "are estimates", "the hooks took", "without hooks")), said
    [seen] = browse(LOOK)
    assert sorted(seen["warnings"]) == sorted(said.splitlines())


def test_only_filters_bring_a_warning_to_a_sound_trace(browse, parser):
    assert browse(LOOK)[0]["warnings"] == []
    assert "filters" in browse(LOOK, options=["-N", "copy"])[0]["warnings"][0]


def test_each_function_says_whether_its_times_are_estimated(tr, browse):
    save_estimates(tr.cwd / "tr.data")
    listed, inverted, path = browse(["keys", "4"], LOOK, ["keys", "1", "i", "4"], ["click", "tbody >> text=tiny"], LOOK,
                                    ["keys", "i"], *search("busy"), ["keys", "Enter", "Escape", "ArrowDown"], LOOK)
    assert {row["Function"]: row["Timing"] for row in listed["table"]} == {
        "main": "adjusted", "busy": "adjusted", "tiny": "estimated (75.0% of calls)", "rare": "measured",
        "inflate": "measured"}
    assert sorted(listed["estimates"]) == ["busy", "main", "tiny"]
    assert "3 of 4 calls were not timed" in inverted["selected"]["text"]
    assert "3 of 3 calls were not timed" in path["selected"]["text"]
