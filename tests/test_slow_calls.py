"""report --slowest and --histogram, on a program with one slow call planted in a million."""

import csv
import io
import json
import re

import pytest

from features import require_context_switches
from harness import Tracer, parse_replay, run
from made_up import Run

VALUES = ["-A", "handle|serve|travel|descend@arg1/i32", "-R", "handle|serve|travel@retval/i32"]
PLANTED_NS = 400_000_000


@pytest.fixture(scope="module")
def million(build, tmp_path_factory):
    tracer = Tracer(tmp_path_factory.mktemp("million"))
    tracer.record(*VALUES, build("slow_call.c", "-pg", "-pthread"))
    return tracer


def slowest(tracer, *words):
    return json.loads(tracer("report", "--format=json", "--slowest", *words).stdout)["calls"]


def replayed(tracer, command):
    """The first call that a printed command shows."""
    return parse_replay(run("bash", "-c", command + " -f duration,tid", cwd=tracer.cwd).stdout)[0]


def test_the_planted_call_is_found_and_its_command_shows_it(million):
    lines = million("report", "--slowest", "3", "handle").stdout.splitlines()
    assert lines[2].endswith("handle(765432) = 765433")
    assert next(line for line in lines if "stack:" in line).split(":")[1].strip() == "worker > serve > handle"
    commands = [line.split("replay:")[1] for line in lines if "replay:" in line]
    assert len(commands) == 3
    call = replayed(million, commands[0])
    assert (call.name, call.arguments, call.result) == ("handle", "765432", "765433")
    assert call.duration >= PLANTED_NS and f" {call.tid} " in lines[2] and call.callees[0].name == "usleep"


def test_every_command_shows_its_own_call(million):
    calls = slowest(million, "8", "handle")
    assert [call["total_ns"] for call in calls] == sorted((call["total_ns"] for call in calls), reverse=True)
    for call in calls:
        shown = replayed(million, call["replay"])
        assert (shown.arguments, shown.result, shown.tid) == (call["arguments"], call["result"], call["tid"])
        assert shown.duration == pytest.approx(call["total_ns"], rel=1e-3)


def test_a_sleep_is_not_time_on_the_cpu(million):
    require_context_switches()
    done = million("report", "--format=json", "--slowest", "1", "handle")
    call, = json.loads(done.stdout)["calls"]
    assert call["total_ns"] - call["cpu_ns"] > PLANTED_NS * 0.9


def test_calls_that_span_many_chunks_keep_their_values(million):
    assert {(call["arguments"], call["result"], *call["stack"]) for call in slowest(million, "5", "serve")} == {
        ("0", "500000", "main", "serve"), ("500000", "500000", "worker", "serve")}


def test_without_a_function_all_calls_compete(million):
    assert [call["function"] for call in slowest(million, "1")] == ["main"]


def test_filters_apply(million):
    assert slowest(million, "1", "handle", "-H", "serve")[0]["stack"] == ["worker", "handle"]
    assert [call["arguments"] for call in slowest(million, "9", "handle", "-t", "399ms")] == ["765432"]
    assert slowest(million, "1", "handle", "-N", "worker")[0]["stack"] == ["main", "serve", "handle"]
    start = slowest(million, "1", "handle")[0]["start_ns"]
    cut, = slowest(million, "9", "handle", "-r", f"{(start + 10**6) / 1e9:.9f}~{(start + 3 * 10**6) / 1e9:.9f}")
    assert cut["total_ns"] == pytest.approx(2e6, abs=1000) and "range" in cut["remark"]
    assert cut["stack"] == ["worker", "serve", "handle"]
    assert "no call of handle" in million("report", "--slowest", "1", "handle", "-D", "1").stderr


def test_csv_says_what_json_says(million):
    row, = csv.DictReader(io.StringIO(million("report", "--format=csv", "--slowest", "1", "handle").stdout))
    call, = slowest(million, "1", "handle")
    call["stack"] = " > ".join(call["stack"])
    assert row == {key: "" if value is None else str(value) for key, value in call.items()}


def test_a_call_on_a_fiber_that_changes_thread(tr, build):
    tr.record(*VALUES, build("slow_call.c", "-pg", "-pthread"), "fiber")
    call, = slowest(tr, "5", "travel")
    assert (call["arguments"], call["result"], call["stack"]) == ("41", "42", ["on_fiber", "travel"])
    assert call["cpu_ns"] is None or 0 < call["cpu_ns"] < call["total_ns"] - 18e6
    text = run("sh", "-c", call["replay"], cwd=tr.cwd).stdout
    assert "travel(41) {" in text and "} = 42; /* travel */" in text


def test_recursion_is_folded_and_a_deep_stack_is_cut(tr, build):
    program = build("slow_call.c", "-pg", "-pthread")
    tr.record(*VALUES, program, "30")
    assert "main > descend (x31) > handle\n" in tr("report", "--slowest", "1", "handle").stdout
    assert [call["arguments"] for call in slowest(tr, "3", "descend")] == ["30", "29", "28"]
    tr.record(program, "50000")
    assert "(49002 more) > descend (x1000) > handle\n" in tr("report", "--slowest", "1", "handle").stdout


def test_a_long_stack_gets_a_line_for_each_call(tr):
    made, names = Run(), [f"a_function_at_level_{level}" for level in range(5)]
    for name in names:
        made.enter(name)
    made.call("leaf", 5)
    for name in names:
        made.leave()
    made.save(tr.cwd / "tr.data")
    assert "\n            > ".join([f"      stack:  {names[0]}", *names[1:], "leaf\n"]) in tr(
        "report", "--slowest", "1", "leaf").stdout
    assert f"stack:  {names[0]} > {names[1]}\n" in tr("report", "--slowest", "1", names[1]).stdout


@pytest.mark.parametrize("directory", ["it's $(a) `b` *", "-x", "new\nline\x1b\udcff'"])
def test_the_command_is_quoted_for_the_shell(tr, build, directory):
    tr.record("-d", directory, build("#include <unistd.h>\nint main() { return !getpid(); }\n", "-pg"))
    call, = slowest(tr, "1", "main", "-d", directory)
    assert call["replay"].isprintable() and replayed(tr, call["replay"]).name == "main"


def test_overloads_are_named_together_or_one_by_one(tr):
    made = Run()
    for name, time in {"_ZN4shop3putEi": 100, "_ZN4shop3putEPKc": 200, "_ZN4shop3getEv": 50}.items():
        made.call(name, time)
    made.save(tr.cwd / "tr.data")

    def times(*words):
        return [call["total_ns"] for call in slowest(tr, "5", *words)]

    assert times("shop::put") == [200, 100] and times("--demangle=full", "shop::put(int)") == [100]
    assert times("--demangle=full", "shop::get") == times("--demangle=no", "shop::get") == [50]
    assert "(1) shop::get()" in tr("graph", "--demangle=full", "shop::get").stdout
    assert "add --demangle=full" in tr("report", "--histogram", "shop::put(int)", status=1).stderr
    assert "name one of: 'shop::put(int)' 'shop::put(char const*)'" in tr(
        "report", "--demangle=full", "--histogram", "shop::put", status=1).stderr


def test_the_histogram_counts_every_call_once(million):
    whole = json.loads(million("report", "--histogram", "handle", "--format=json").stdout)
    bins = whole["bins"]
    assert whole["calls"] == sum(row["calls"] for row in bins) == 1_000_000
    assert all(left["below_ns"] == right["from_ns"] for left, right in zip(bins, bins[1:]))
    assert bins[0]["from_ns"] <= whole["min_ns"] < bins[0]["below_ns"]
    assert bins[-1]["from_ns"] <= whole["max_ns"] == slowest(million, "1", "handle")[0]["total_ns"]
    middle = len(bins) // 2
    assert sum(row["calls"] for row in bins[middle:]) == million.counts("-t", f"{bins[middle]['from_ns']}ns")["handle"]
    rows = csv.DictReader(io.StringIO(million("report", "--histogram", "handle", "--format=csv").stdout))
    assert [{key: int(value) for key, value in row.items()} for row in rows] == bins


def test_the_histogram_fits_a_small_terminal_and_shows_a_lone_call(million):
    lines = million("report", "--histogram", "handle").stdout.splitlines()
    assert "1,000,000 calls" in lines[0] and len(lines) <= 24 and max(map(len, lines[1:])) <= 80
    assert re.search(r" 100\.0% +[\d.]+%  \.$", lines[-1])
    assert "handle: 500,000 calls" in million("report", "--histogram", "handle", "-N", "worker").stdout
    assert million("report", "--histogram", "handle", "-D", "1").stdout == "# handle: 0 calls\n"


@pytest.mark.parametrize("words, message", [
    ("--slowest 0", "from 1 to 10000"),
    ("--slowest 1 handel", "did you mean handle?"),
    ("--histogram handel", "did you mean handle?"),
    ("--histogram handle serve", "takes one function"),
    ("--histogram handle --slowest 1", "one question at a time"),
    ("--slowest 1 --task", "cannot be combined with --task"),
    ("--histogram handle --compensate", "cannot be combined with --compensate"),
])
def test_mistakes_are_named(million, words, message):
    assert message in million("report", *words.split(), status=1).stderr
