"""Traces with untimed calls: every view reads them, and tells the estimates from the measurements."""

import gzip
import json
import re

import pytest

from made_up import Run, columns, report

NOTE = "% of the calls were counted but not timed, so their times are estimates"
COST = {"hook_cost_inside": "20.0 ns", "hook_cost_outside": "10.0 ns"}


@pytest.fixture
def mixed(tr):
    """`tiny` has 8 untimed calls of 10 ns and a timed one. The hooks take 80 ns, and a wait 5000."""
    run = Run(**COST)
    with run.inside("main"):
        run.call("rare", 10_000)
        run.call("tiny", 50)
        for _ in range(2):
            with run.inside("busy"):
                run.work(1000)
                run.untimed_calls("tiny", 4, 10, hook_time=5)
        run.wait_for_recorder(5000)
        run.call("rare", 20_000)
    run.save(tr.cwd / "tr.data")


@pytest.fixture
def timed(tr):
    run = Run(**COST)
    with run.inside("main"):
        run.call("rare", 10_000)
    run.save(tr.cwd / "timed")


def test_fields_count_the_estimates_of_each_function(tr, mixed):
    assert columns(tr, "total,self,call,total-est,self-est") == {
        "main": (32_130, 0, 1, 0, 1), "rare": (30_000, 30_000, 2, 0, 0),
        "busy": (2080, 2000, 2, 0, 2), "tiny": (130, 130, 9, 8, 8)}
    assert re.findall(r"(\d+) +(\d+) :.*\) (\w+)", tr("graph", "-f", "total-est,self-est").stdout)[1:] == [
        ("0", "1", "main"), ("0", "0", "rare"), ("0", "0", "tiny"), ("0", "2", "busy"), ("8", "8", "tiny")]


@pytest.mark.parametrize("command", ["report", "report --task", "report --slowest 1", "report --histogram tiny",
                                     "graph", "graph --task", "replay", "dump", "dump --flame-graph"])
def test_one_line_tells_of_the_estimates(tr, mixed, timed, command):
    done = tr(*command.split())
    assert done.advice.startswith(f"tracery: about 57.1{NOTE}") and done.advice.count("\n") == 1
    assert not re.search("TIMING|est\\.", done.stdout, re.IGNORECASE)
    plain = tr(*command.replace("tiny", "rare").split(), "-d", "timed")
    assert plain.advice == "" and not re.search("estimated|adjusted|measured", plain.stdout)


def test_info_has_the_share_of_untimed_calls(tr, mixed, timed):
    assert tr.fact("untimed calls") == "about 57.1% (their times are estimates)"
    assert "untimed" not in tr("info", "-d", "timed").stdout


@pytest.mark.parametrize("command", ["replay", "graph", "report"])
def test_all_fields_are_those_of_before(tr, mixed, command):
    assert not re.search("TIMING|est\\.", tr(command, "-f", "all").stdout, re.IGNORECASE)


@pytest.mark.parametrize("field, busy", [("p99", "adjusted"), ("total-min", "adjusted"), ("total-stdv", "adjusted"),
                                         ("self-max", "estimated")])
def test_figures_of_single_calls_are_marked(tr, mixed, field, busy):
    expected = {"main": busy, "rare": "measured", "busy": busy, "tiny": "estimated"}
    assert {name: row["timing"] for name, row in report(tr, "-f", field).items()} == expected
    heading, *rows = tr("report", "--format=csv", "-f", field).stdout.splitlines()
    assert heading.endswith(",Timing,Function") and {row.split(",")[2]: row.split(",")[1] for row in rows} == expected
    assert [row[14:] for row in tr("report", "-f", field).stdout.splitlines()[2:]] == [
        f"main ({busy})", "rare", f"busy ({busy})", "tiny (estimated)"]


def test_sums_keep_their_layout(tr, mixed):
    assert tr("report", "--format=csv", "-f", "total,self-avg").stdout.splitlines()[::4] == [
        "#Total time,Self avg,Function", "130,14,tiny"]


def test_a_graph_marks_its_longest_calls(tr, mixed):
    assert re.findall(r"\d\) (.*)", tr("graph", "-f", "total-max").stdout)[2:] == [
        "rare", "tiny", "busy (adjusted)", "tiny (estimated)"]


def test_single_calls_say_how_they_were_timed(tr, mixed):
    assert re.findall(r"(\w+) \|.*?(\w+)", tr("replay", "-f", "timing").stdout)[:7] == [
        ("measured", "rare"), ("measured", "tiny"), *[("estimated", "tiny")] * 4, ("adjusted", "busy")]
    calls = json.loads(tr("report", "--slowest", "7", "--format=json").stdout)["calls"]
    assert [(call["function"], call["remark"]) for call in calls[2:]] == [
        ("rare", None), ("busy", "adjusted"), ("busy", "adjusted"), ("tiny", None), ("tiny", "estimated")]


def test_a_call_of_under_a_nanosecond_still_has_a_duration(tr):
    run = Run()
    with run.inside("main"):
        run.untimed_calls("tiny", 2, 0, hook_time=1)
    run.save(tr.cwd / "tr.data")
    assert tr("replay", "-f", "duration").stdout.splitlines()[2:4] == ["   0.000 us |   tiny();"] * 2


def test_a_histogram_counts_its_estimates(tr, mixed):
    assert "longest 50 ns; 8 of the times are estimated\n" in tr("report", "--histogram", "tiny").stdout
    histogram = json.loads(tr("report", "--histogram", "busy", "--format=json").stdout)
    assert (histogram["estimated"], histogram["adjusted"]) == (0, 2)


@pytest.mark.parametrize("name, text", [
    ("s.py", 'def uftrace_exit(call):\n    print(call["name"], call.get("timing", "-"))\n'),
    ("s.lua", 'function uftrace_exit(call) print(call.name .. " " .. (call.timing or "-")) end\n')])
def test_a_script_is_told(tr, mixed, name, text):
    (tr.cwd / name).write_text(text)
    assert tr("script", "-S", name).stdout.splitlines()[:7] == [
        "rare -", "tiny -", *["tiny estimated"] * 4, "busy adjusted"]


def test_a_timeline_nests_and_marks_its_slices(tr, mixed):
    events = [event for event in json.loads(tr("dump", "--chrome").stdout)["traceEvents"] if event["ph"] in "BE"]
    assert [event["ts"] for event in events] == sorted(event["ts"] for event in events)
    assert not any("args" in event for event in events if event["ph"] == "B")
    assert [event.get("args") for event in events if event["ph"] == "E"][:7] == [
        None, None, *[{"timing": "estimated"}] * 4, {"timing": "adjusted", "paused_ns": "40"}]


@pytest.mark.parametrize("name", ["page.html", "callgrind.out", "profile.pb.gz"])
def test_an_export_carries_the_note(tr, mixed, name):
    tr("dump", "-o", name)
    data = (tr.cwd / name).read_bytes()
    assert NOTE.encode() in (gzip.decompress(data) if name.endswith("gz") else data)


@pytest.mark.parametrize("options, counts", [
    ("-N tiny", {"main": 1, "rare": 2, "busy": 2}), ("-F busy", {"busy": 2, "tiny": 8}),
    ("-t 11ns", {"main": 1, "rare": 2, "busy": 2, "tiny": 1}), ("-H busy", {"main": 1, "rare": 2, "tiny": 9}),
    ("-D 2", {"main": 1, "rare": 2, "busy": 2, "tiny": 1})])
def test_filters_take_untimed_calls_like_any_other(tr, mixed, options, counts):
    assert tr.counts(*options.split()) == counts


@pytest.mark.parametrize("options", ["", "-D 1"])
@pytest.mark.parametrize("cut, first_total", [(11_095, 11_070), (12_500, 12_130), (15_000, 12_130), (20_000, 14_920)])
def test_a_range_leaves_the_hooks_and_the_waits_out_of_the_calls_that_it_cuts(tr, mixed, options, cut, first_total):
    first, second = (columns(tr, "total", "-r", part, *options.split())["main"][0]
                     for part in (f"~{cut}ns", f"{cut}ns~"))
    assert (first, second) == pytest.approx((first_total, 32_130 - first_total), abs=5)


def test_compensate_changes_nothing(tr, mixed):
    for command in ("report", "graph", "dump --flame-graph"):
        done = tr(*command.split(), "--compensate")
        assert (done.stdout, done.stderr) == (tr(*command.split()).stdout, "")


@pytest.mark.parametrize("timed_function, is_told", [("named", True), ("tiny", False)])
def test_the_hooks_cost_is_told_only_of_functions_that_stay_timed(tr, timed_function, is_told):
    run = Run(ops_per_chunk=1000, **COST)
    with run.inside("main"):
        run.call(timed_function, *[40] * 200)
        run.untimed_calls("tiny", 1000, 2, hook_time=1)
    run.save(tr.cwd / "tr.data")
    advice = tr("report").advice
    assert ("the hooks took about 60% of this run (201 timed calls at 30 ns)" in advice) == is_told
    assert ("options: -U named\n" in advice) == is_told
    assert "--compensate" not in advice and "tiny" not in advice


def save_work(folder, time, calls=2000, is_untimed=True):
    """Twenty calls of `work`, each with so many of `tiny`."""
    run = Run(ops_per_chunk=10_000, **COST)
    with run.inside("main"):
        for _ in range(20):
            with run.inside("work"):
                if is_untimed:
                    run.untimed_calls("tiny", calls, time, hook_time=2)
                else:
                    run.call("tiny", *[time] * calls)
    run.save(folder, build_id=folder.name)


def regressions(tr, status):
    done = tr("report", "-d", "aa", "--diff", "bb", "--fail-over", "10%", status=status)
    return dict(re.findall(r"--fail-over 10%: (\w+) grew by [\d.]+%, (.*)", done.stderr))


def test_estimates_that_all_grow_alike_are_no_steady_slowdown(tr):
    save_work(tr.cwd / "aa", 500)
    save_work(tr.cwd / "bb", 750)
    found = regressions(tr, 1)
    assert "tiny" not in found and found["work"] == "from 20.000 ms (adjusted) in aa to 30.000 ms (adjusted) in bb"
    assert report(tr, "-d", "aa", "--diff", "bb")["tiny"]["noise"]


@pytest.mark.parametrize("time, calls", [(2000, 2000), (500, 8000)])
def test_a_large_growth_of_estimates_fails_and_is_named_so(tr, time, calls):
    save_work(tr.cwd / "aa", 500)
    save_work(tr.cwd / "bb", time, calls)
    assert regressions(tr, 1)["tiny"] == "from 20.000 ms (estimated) in aa to 80.000 ms (estimated) in bb"


def test_the_cost_of_timing_every_call_is_no_regression(tr):
    save_work(tr.cwd / "aa", 5, 4000)
    save_work(tr.cwd / "bb", 45, 4000, is_untimed=False)
    assert regressions(tr, 0) == {}
    assert "all calls in bb are timed" in tr("report", "-d", "aa", "--diff", "bb").advice


def test_the_recorder_says_how_it_estimated(tr, build):
    program = build("int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }\n"
                    "int main(void) { return !fib(20); }\n", "-pg")
    tr.record("--level", "ordered", "--no-event", program)
    calls, estimates = columns(tr, "call,total-est")["fib"]
    assert float(re.search(r"[\d.]+", tr.fact("untimed calls"))[0]) == pytest.approx(100 * estimates / calls, abs=1)
    assert tr.fact("estimates from") == "the recorder's polls alone"
    assert float(tr.fact("hook time left out").split()[0]) > 0
    tr.record("--exact", program)
    assert tr.fact("untimed calls") == tr.fact("estimates from") == ""
