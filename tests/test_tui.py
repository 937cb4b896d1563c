"""The terminal UI's views, used through tmux."""

import re
import shlex
import shutil
import unicodedata

import pytest

from harness import ROOT, TRACERY, Tracer, nanoseconds
from tmux import Terminal

WIDE = "計算する関数の名前はとても長いので画面に収まらないかもしれません"
ODD_SOURCE = "-it's $(touch ran) \x1b[31m.c"


@pytest.fixture(scope="module")
def small(build, tmp_path_factory):
    tracer = Tracer(tmp_path_factory.mktemp("small"))
    program = build("browsed.c", "-pg")
    tracer.record("--no-event", "--srcline", "-A", "speck|light@arg1/i32", "-R", "speck@retval/i32",
                  "-A", f"{WIDE}@arg1/s", program)
    tracer.program = program
    return tracer


@pytest.fixture(scope="module")
def million(build, tmp_path_factory):
    tracer = Tracer(tmp_path_factory.mktemp("million"))
    tracer.record("--no-event", "-A", "handle@arg1/i32", "-R", "handle|serve@retval/i32",
                  build("slow_call.c", "-pg", "-pthread"))
    return tracer


@pytest.fixture(scope="module")
def large(build, tmp_path_factory):
    tracer = Tracer(tmp_path_factory.mktemp("large"))
    tracer.record("--no-event", build(ROOT / "tests/bench/calls.c", "-O2", "-pg", "-pthread"), "31")
    return tracer


@pytest.fixture
def tui(tmp_path):
    """Starts it on a tracer's trace. In the end it must quit on q, and with success."""
    if " tui " not in Tracer(tmp_path)("--version").stdout:
        pytest.skip("built without ncursesw")
    opened = []

    def start(tracer, *words, **settings):
        command = shlex.join([str(TRACERY), "tui", "-d", str(tracer.cwd / "tr.data"), *words])
        opened.append(Terminal(f"trap : INT; read go; {command}; echo ended with $?; read more", tmp_path, **settings))
        opened[-1].tmux("pipe-pane", f"cat > {shlex.quote(str(tmp_path))}/output")
        opened[-1].press("Enter").expect("G graph")
        return opened[-1]

    yield start
    for ui in opened:
        with ui:
            ui.press("q").expect("ended with 0")


def test_it_opens_with_the_hot_path_unfolded(tui, small):
    screen = tui(small).expect(r"100\.0% █████ .* prog$", r"usleep$", r"▸ light$", "q quit")
    assert re.findall(r"▾ (\w+)$", screen, re.MULTILINE) == ["prog", "main", "heavy", "middle", "rest"]
    assert "speck" not in screen


def test_moving_and_folding_in_the_graph(tui, small):
    ui = tui(small)
    for keys, selected in [("j", "main"), ("l", "heavy"), ("l l", "rest"), ("u Up", "heavy"), ("s p", "light"),
                           ("n n n", "elsewhere"), ("Home", "prog"), ("s j Down", "heavy")]:
        ui.press(*keys.split()).expect_selected(f"{selected}$")
    ui.press("Enter").expect("▸ heavy", absent="middle")
    ui.press("Right").expect("usleep")
    ui.press("Left", "Left").expect_selected("main$")
    ui.press("e").expect(r" 50 .* speck$", "usleep", r"▸ light$")
    ui.press("c").expect("▸ heavy", "▸ elsewhere", absent="speck")
    ui.press("E").expect(r"(?s)speck.*speck.*speck")
    ui.press("C", "l", "Space").expect("▸ middle", absent="speck")


def test_the_report_has_the_numbers_of_the_command(tui, small):
    screen = tui(small, height=30).press("R").expect("SELF TIME", "speck$", "Enter callers")
    for line in small("report").stdout.splitlines()[2:]:
        assert re.search(r" +".join(map(re.escape, line.replace(WIDE, WIDE[:5]).split())), screen), line


def test_sorting_and_fields_of_the_report(tui, small):
    ui = tui(small, "--report", "-f", "total,call", "-s", "call")
    assert "SELF" not in ui.expect(r"↓CALLS.*\n.* 52  speck\n.* 2  light")
    ui.press("s").expect(r"↓FUNCTION\n(.* __.*\n)*.*elsewhere")
    ui.click(5, 1).expect(r"↓TOTAL TIME.*\n.*main")
    ui.press("f").expect(r"\[x\] total ", r"\[ \] total-avg")
    ui.press("/", "p50", "Enter", "Space").expect(r"\[x\] p50")
    ui.press("Enter").expect(r"CALLS +P50", r" 1 +[\d.]+ [m ]s  heavy")
    ui.press("f", "/", "blocked", "Enter", "Space").expect("has no context switches", r"\[ \] blocked")


def test_fields_of_the_graph(tui, small):
    ui = tui(small, "-f", "self,addr")
    assert "TOTAL" not in ui.expect(r"SELF TIME +ADDRESS", r"[0-9a-f]{6}  .*main")
    ui.press("f", "End", "Space", "f").expect(r"ADDRESS +CALLS")


def test_from_the_report_to_callers_and_back(tui, small):
    ui = tui(small).press("R", "/", "speck", "Enter", "Escape")
    ui.expect_selected("speck$")
    ui.press("Enter").expect("Callers, in prog", r" 52 .*speck$", r" 51 .*light$", r" 1 .*計算", "Callees, in prog")
    ui.press("/", "light", "Enter", "g").expect("around light", r" 51 .*speck$")
    ui.press("r").expect_selected(r" 2  light$")
    ui.press("BSpace", "BSpace").expect("around speck")
    ui.press("H").expect("times of light", "light: 2 calls")


def test_search_unfolds_and_goes_round(tui, small):
    ui = tui(small).press("s", "/", "SPECK", "Enter")
    ui.expect("Not found: SPECK")
    ui.press("/", "specx", "BSpace", "k").expect("^ /speck$")
    first = ui.press("Enter").expect_selected(r" 50 .*speck$")
    assert ui.press(">").expect_selected(r" 1 .*speck$") > first
    ui.press("N", "N").expect("went on from the top")
    ui.expect_selected(r" 50 .*speck$")
    ui.press("<").expect("went on from the bottom")
    ui.press("Escape").expect("Enter fold", absent="next match")
    ui.press("/").type("関数").press("Enter").expect_selected("計算")


def test_the_flame_graph_is_to_scale_and_zooms(tui, small):
    ui = tui(small, NO_COLOR="1").press("F")
    ui.expect(r"^\[main {70,}\]", r"^\[heavy {40,}\]", r"^\[usleep", absent="elsewhere")
    ui.press("Down", "Down").expect(r"%, total .* 1 call: heavy")
    ui.press("/", "elsewhere", "Enter").expect("zoomed to elsewhere", r"^\[elsewhere {69}\]$", absent="heavy")
    ui.press("/", "Enter", "Escape").expect(r"^\[heavy", absent="zoomed")
    ui.click(20, 5).expect("1 call: middle")
    ui.click(20, 5).expect("zoomed to middle")


def test_the_replay_shows_values_and_folds(tui, small):
    ui = tui(small, "-F", "main").press("T")
    ui.expect(r"▾ main\(\)", r"▾ light\(50\)", r"us  │ │   speck\(3\) = 6$")
    ui.press("c").expect(r"▸ light\(50\)\n.*[ms]  │ ▸ heavy\(\)\n.*\n.*▸ elsewhere", absent="speck")
    ui.press("l", "Enter").expect_selected(r"▾ heavy")
    ui.press("p").expect_selected(r"▸ light")
    ui.press("/").type("(49) = 98").press("Enter").expect_selected(r"speck\(49\)")
    ui.press("u", "n", "Left", "Left").expect_selected("main")


def test_from_a_report_row_to_its_slowest_call_in_the_replay(tui, million):
    ui = tui(million).press("R", "/", "handle", "Enter", "L")
    ui.expect("worker > serve > handle")
    assert ui.expect_selected(r"handle\(765432\) = 765433$") == 2
    ui.press("Enter").expect(r"handle\(765431\) = 765432\n.*▾ handle\(765432\) = 765433\n.*usleep\(\)\n.*handle\(765433\)")
    ui.expect_selected("765432. =")
    ui.press("u").expect_selected(r"▾ serve\(\) = 500000$")
    ui.expect(r"handle\(500000\)")
    ui.press("l").expect_selected(r"handle\(765432\)")
    ui.press("End").expect_selected(r"handle\(999999\)")
    ui.press("t").expect(r"500,0\d\d .*\n.*500,0\d\d")
    ui.press("Enter").expect(r"▾ main\(\)", r"handle\(0\) = 1")
    ui.press("/", "serve", "Enter", "Enter").expect(r"▸ serve\(\) = 500000\n.*pthread_create")
    ui.press("End", "k", "k").expect_selected("serve")


def test_from_a_slow_call_to_its_explanation(tui, build, tr):
    tr.record(build("waits.c", "-pthread"), "threads")
    ui = tui(tr, width=120).press("R", "/", "request", "Enter", "L")
    ui.expect("main > threads > request")
    ui.press("w").expect("request took", "waited for the lock ledger", "waited for the lock journal", "ran crunch")
    ui.press("BSpace").expect("main > threads > request", absent="ran crunch")
    ui.press("Enter").expect_selected("request")
    ui.press("w").expect("request took", "ran crunch")


def test_the_replay_misses_no_call_where_chunks_meet(tui, million):
    ui = tui(million, height=200).press("T", "/").type("(65400)").press("Enter")
    ui.expect_selected(r"handle\(65400\)")
    for key, selected in [("z", 65400), ("NPage", 65596), ("NPage", 65792), ("PPage", 65596)]:
        # All rows: when the screen scrolls, the first and the last can be right before those between.
        rows = [(str(number), str(number + 1)) for number in range(selected - 98, selected + 98)]
        ui.press(key).until(lambda: re.findall(r"handle\((\d+)\) = (\d+)", ui.screen()) == rows, f"the rows around {selected}")
        ui.expect_selected(rf"handle\({selected}\)")


def test_filters_apply_to_every_view(tui, million):
    ui = tui(million, "-t", "399ms", "-N", "main")
    ui.expect(r" 1  ▾ handle$", absent="main")
    ui.press("T").expect(r"▾ worker\(\)\n.*serve.*\n.*handle\(765432\).*\n.*usleep\(\)\n\n")
    ui.press("j", "j", "L").expect("slowest of handle", "765432")
    ui.press("Enter").expect("thread ")
    ui.expect_selected("765432")


def test_a_range_begins_with_the_calls_that_are_open(tui, million):
    words = million("report", "--slowest", "1", "handle").stdout.split("replay:")[1]
    ui = tui(million, *shlex.split(words)[2:]).press("T")
    ui.expect(r"CALL\n.*worker.*\n.*serve\(\) = 500000.*\n(.*765431.*\n)?.*handle\(765432\).*\n.*usleep\(\)\n(.*765433.*\n)?\n")


def test_fibers_are_shown_piece_by_piece(tui, tr, build):
    tr.record("--no-event", "-A", "travel@arg1/i32", "-R", "travel@retval/i32", build("slow_call.c", "-pg", "-pthread"), "fiber")
    ui = tui(tr).press("T")
    ui.expect(r"on_fiber\(\)  on stack \d+  suspended", r"travel\(41\)  suspended", r"main\(\)  continued")
    ui.press("t", "j", "Enter").expect(r"ms  │ ▾ travel\(\) = 42  continued")


def test_a_large_trace_is_shown_before_it_is_read(tui, large, tmp_path):
    ui = tui(large, "--report")
    ui.expect(r" 4,356,617  fib", absent="reading")
    ui.until(lambda: b"only the first 23% of the calls; reading" in (tmp_path / "output").read_bytes(), "a preview")
    ui.press("G", "j", "j", "C").expect("▸ fib", absent="reading")
    ui.expect_selected("fib")
    ui.press("T", "End").expect_selected("printf|fib")
    ui.press("Home", "/", "fib", "Enter", "C", "j", "n", "n", "u", "n").expect_selected("printf")


def test_calls_that_span_chunks_have_the_times_of_the_command(tui, large):
    wanted = [(call.name, call.duration) for root in large.calls("-D", "8") for call in root.walk()]
    ui = tui(large, "-D", "8", height=len(wanted) + 10).press("T")
    rows = re.findall(r"^ +[\d.]+ (.{10})  [│▾ ]*(\w+)\(", ui.expect(r"printf\("), re.MULTILINE)
    assert len(wanted) > 128 and [(name, nanoseconds(time) or 0) for time, name in rows] == wanted


def test_several_sessions_open_on_their_list(tui, tr, small, build):
    tr.record("--no-event", small.program, build("shapes.c", "-pg", name="second"), status=None)
    ui = tui(tr)
    ui.expect("All sessions", r"  prog  \(", r"  second  \(")
    ui.press("End", "Enter").expect(r"100\.0%.*second$", absent="heavy")
    ui.press("S", "k", "Enter").expect("heavy", absent="second$")
    ui.press("S", "Home", "Enter").expect("heavy", "second$")


def test_info_says_what_is_missing(tui, tr, small):
    tr.record(small.program)
    meta = tr.cwd / "tr.data/meta"
    meta.write_bytes(meta.read_bytes()[:-20])
    ui = tui(tr, height=60)
    ui.expect("This trace lacks something")
    ui.press("I").expect("what is missing", r"exe image +: ")


def test_damage_is_told_when_it_is_found(tui, tr, large):
    calls = max(shutil.copytree(large.cwd / "tr.data", tr.cwd / "tr.data", ignore=shutil.ignore_patterns("summary-*"))
                .glob("calls-*"), key=lambda path: path.stat().st_size)
    data = bytearray(calls.read_bytes())
    data[data.index(b"\x89TRB", len(data) * 3 // 4) + 100] ^= 1
    calls.write_bytes(data)
    ui = tui(tr)
    ui.expect("This trace lacks something")
    ui.press("I").expect("what is missing", "damaged")


def test_a_trace_without_calls(tui, small):
    ui = tui(small, "-t", "1h")
    for key in "GRFT":
        ui.press(key, *"jlcsgLO", "End", "Enter", "/", "a", "Enter").expect("no calls to show", "Not found")
        ui.press("v").expect("drawn in")
        ui.press("v").expect(absent="drawn in")


def test_the_source_opens_in_the_editor(tui, small, tmp_path):
    editor = tmp_path / "my editor"
    # What an earlier run printed comes back with the main screen, so each run names its line.
    editor.write_text('#!/bin/sh\nprintf "%s\\0" "$@" > words\necho "editing $2"\nread line\n')
    editor.chmod(0o755)
    ui = tui(small, EDITOR=f"'{editor}' --wait").press("R", "/", "heavy", "Enter", "O")
    ui.expect(r"editing \+14")
    assert (tmp_path / "words").read_text() == f"--wait\0+14\0{ROOT}/tests/programs/browsed.c\0"
    ui.press("Enter").expect_selected("heavy$")
    ui.press("/", "usleep", "Enter", "O").expect("No source is known")
    ui.press("/", "elsewhere", "Enter").expect(re.escape("-it's $(touch ran) \\x1b[31m.c:7"))
    ui.press("O").expect("not on this machine")
    (tmp_path / ODD_SOURCE).touch()
    ui.press("O").expect(r"editing \+7")
    assert (tmp_path / "words").read_text() == f"--wait\0+7\0./{ODD_SOURCE}\0" and not (tmp_path / "ran").exists()
    ui.press("C-c").expect("The editor failed")


def test_functions_of_one_name_keep_their_own_sources(tui, tr, build):
    other = tr.cwd / "other.c"
    other.write_text("\n\nstatic void twin(void) {}\nvoid other(void) { twin(); twin(); }\n")
    program = build("static void twin(void) {}\nvoid other(void);\nint main() { twin(); other(); }\n", "-pg", other)
    tr.record("--no-event", "--srcline", program)
    ui = tui(tr, "--report", "-s", "call", width=200)
    ui.expect(r" 2 .* twin$", r" 1 .* twin$", r"^ twin .*other\.c:3")
    ui.press("g").expect(r" 2 .*other$")


def columns(line):
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in line)


@pytest.mark.parametrize("width", [80, 81])
def test_wide_characters_are_cut_at_the_edge_and_scroll(tui, small, width):
    ui = tui(small, width=width)
    lines = ui.expect("計算", "elsewhere", "q quit").splitlines()
    wide = next(number for number, line in enumerate(lines) if "計算" in line)
    assert width - 1 <= columns(lines[wide]) <= width and re.match(r" +\d+\.\d%|$", lines[wide + 1])
    ui.press("]", "]").expect("しれません$")
    ui.press("T", "End", *"]]]").expect(re.escape('("\\x1b]0;title\\x07")'))
    assert ui.state("pane_title") != "title"


def test_the_mouse_selects_folds_scrolls_and_changes_view(tui, small):
    ui = tui(small)
    ui.click(50, 4).expect_selected("heavy$")
    ui.click(50, 4).expect("▸ heavy")
    ui.click(32, 0).expect(r"speck\(0\)")
    for _ in range(4):
        ui.click(50, 10, 65)
    ui.expect(r"speck\(25\)", absent=r"speck\(0\)")
    ui.click(50, 10, 64).expect(absent=r"speck\(25\)")


def test_any_size_of_terminal_will_do(tui, small):
    ui = tui(small).press("T", "End")
    for width, height in [(120, 40), (1, 1), (7, 3), (30, 6), (100, 30)]:
        ui.tmux("resize-window", "-x", width, "-y", height)
        ui.press(*"GgFjjRLHItS?T", "NPage")
        if width > 20:
            ui.expect(rf"\A G graph.*\n(.*\n){{{height - 3}}} speck.*\n Enter fold.*\n\Z")
    ui.expect_selected(r"speck\(0\) = 0$")


@pytest.mark.parametrize("variables", [{"TERM": "vt100", "LC_ALL": "C"}, {"NO_COLOR": "1", "LC_ALL": "C"}])
def test_a_monochrome_terminal_without_unicode(tui, small, variables):
    ui = tui(small, **variables).press("j", "j")
    ui.expect_selected(r"\|-- heavy$")
    screen = ui.expect(r"100\.0% #####", r"-\+ light$")
    assert re.sub(f"[{WIDE}]", "", screen).isascii()
    assert not re.search(r"\x1b\[(\d+;)*[34][0-8][;m]", ui.screen("-e"))


def test_the_manual_has_the_keys_of_the_help(tui, small):
    screen = tui(small, height=80).press("h").expect("Mouse")
    keys = re.findall(r"^   (\S.{8}) (\S.*)$", screen.split("Mouse")[0], re.MULTILINE)
    rows = re.findall(r"^\| (`.*`) \| (.*) \|$", (ROOT / "doc/tui.md").read_text(), re.MULTILINE)
    assert len(keys) > 40
    assert [(key.replace("`", ""), text.replace("`", "")) for key, text in rows] == [
        (key.strip(), text) for key, text in keys]
