"""Several traces, read as one."""

import json
import os
import re
import resource
import shutil
import time
from collections import Counter

import pytest

from features import require_context_switches
from fleets import record_at_once, report
from harness import ROOT, Tracer, nanoseconds

ROUNDS = [10, 20, 150000, 30]  # the long one has ordered calls, and is long enough for summaries
RANKS = [f"rank{rank}" for rank in range(4)]


@pytest.fixture(scope="module")
def program(build):
    return build("fleet.c", "-pg", "-pthread")


@pytest.fixture(scope="module")
def job(tmp_path_factory, program):
    tr = Tracer(tmp_path_factory.mktemp("job"))
    record_at_once(tr, program, ROUNDS, "--srcline")
    return tr


@pytest.mark.parametrize("options", ["", "-F work", "-N descend", "-D 2", "-t 1ms", "-C only_in_long_runs",
                                     "--by module", "--by file", "--srcline", "--no-sched", "--compensate"])
def test_four_recorders_at_once_give_one_report(job, options):
    fields = "total,self,call,least,most,slowest,excess,self-least,self-most,total-max"
    merged = report(job, "-d", "runs", "-f", fields, *options.split())
    alone = {rank: report(job, "-d", f"runs/{rank}", "-f", fields, *options.split()) for rank in RANKS}
    assert merged and set(merged) == set().union(*alone.values())
    for name, row in merged.items():
        def each(key):
            return [alone[rank].get(name, {}).get(key, 0) for rank in RANKS]

        assert [row[key] for key in ("total", "self", "call")] == [sum(each(key)) for key in ("total", "self", "call")]
        assert (row["total-least"], row["total-most"]) == (min(each("total")), max(each("total")))
        assert (row["self-least"], row["self-most"]) == (min(each("self")), max(each("self")))
        assert row["total-excess"] == row["total-most"] - row["total"] // 4
        assert row["total-max"] == max(each("total-max"))
        assert not row["total"] or row["total-slowest"] == RANKS[each("total").index(row["total-most"])]


def test_the_slow_rank_stands_out(job):
    done = job("report", "-d", "runs")
    assert re.search(r"Least +Most +Slowest +Function", done.stdout)
    assert re.search(r" rank2  only_in_long_runs$", done.stdout, re.MULTILINE)
    assert "these are the sums of 4 traces" in done.stderr
    assert "Self most" in job("report", "-d", "runs", "-s", "self").stdout
    assert job.counts("-d", "runs")["descend"] == 4 * sum(ROUNDS)


def test_each_member_keeps_and_uses_its_summary(job):
    first = job("report", "-d", "runs").stdout, job("graph", "-d", "runs").stdout
    kept = {path: path.stat().st_mtime_ns for path in (job.cwd / "runs/rank2").glob("summary-*")}
    assert {path.name.split("-")[1] for path in kept} >= {"totals", "tree"}
    assert (job("report", "-d", "runs").stdout, job("graph", "-d", "runs").stdout) == first
    assert kept == {path: path.stat().st_mtime_ns for path in kept}


def test_percentiles_are_of_all_calls(job):
    merged, longest = (report(job, "-d", name, "-f", "p50,p99")["leaf"] for name in ("runs", "runs/rank2"))
    assert merged["p50"] == pytest.approx(longest["p50"], rel=0.2, abs=2)


GRAPH_ROW = re.compile(r"  (.{10})  (.{10})  (.{10}) +(\S*) : [ |+-]*\((\d+)\) (.*)")


@pytest.mark.parametrize("words", [[], ["work"], ["--callers", "only_in_long_runs"]])
def test_a_graph_has_one_tree_with_the_spread(job, words):
    text = job("graph", "-d", "runs", *words).stdout
    name = words[-1] if words else "work"
    assert text.count("Graph for") == 1
    total, mean, most, slowest, calls, _ = next(row for row in GRAPH_ROW.findall(text) if row[-1] == name)
    row = report(job, "-d", "runs")[name]
    assert [nanoseconds(time) or 0 for time in (total, mean, most)] == pytest.approx(
        [row["total"], row["total"] / 4, row["total-most"]], rel=0.002, abs=2)
    assert (slowest, int(calls)) == (row["total-slowest"], row["call"])


def test_other_views_show_all_traces(job):
    assert [line.split()[0] for line in job("info", "-d", "runs").stdout.splitlines()[1:]] == RANKS
    assert Counter(call.name for call in job.calls("-d", "runs", "-t", "10ms")) == {"main": 4, "helper": 4}
    assert len(job("report", "-d", "runs", "--task").stdout.splitlines()) == 2 + 8
    assert "rank2: prog" in job("report", "-d", "runs", "--slowest=1", "only_in_long_runs").stdout
    assert report(job, "-d", "runs", "--diff", "runs")["leaf"]["call"]["diff"] == 0
    for command in "report", "graph":
        assert "the sum of 4 traces with that of 1" in job(command, "-d", "runs", "--diff", "runs/rank0").stderr
    job("dump", "-d", "runs", "-o", "page.html")
    assert all(rank in (job.cwd / "page.html").read_text() for rank in RANKS)
    folded = job("dump", "-d", "runs", "--flame-graph", "--sample-time", "1ns").stdout
    assert sum(int(line.split()[-1]) for line in folded.splitlines()) == sum(
        row["self"] for row in report(job, "-d", "runs").values())


@pytest.mark.parametrize("words", ["report --waits", "report --why main", "report --locks", "info --unhooked",
                                   "replay -T work@trace_off", "report --lines work", "report --by line",
                                   "dump --format lcov"])
def test_what_cannot_merge_says_so(job, words):
    done = job(*words.split(), "-d", "runs", status=1)
    assert "is about one trace, and here are 4; name one, as in -d runs/rank0" in done.stderr


@pytest.mark.parametrize("names, count", [
    (["runs/"], 4), (["runs/rank%q{RANK}"], 4), (["runs/rank0", "runs/rank1/"], 2), (["runs/rank1", "runs"], 4),
    (["runs/rank1", "./runs/rank1"], 1), (["."], 4)])
def test_ways_to_name_traces(job, names, count):
    assert job.counts(*(word for name in names for word in ("-d", name)))["main"] == count


def test_a_missing_member_is_an_error(job):
    assert "there is no trace at runs/rank9" in job("report", "-d", "runs", "-d", "runs/rank9", status=1).stderr


def test_placeholders(tr, program):
    record_at_once(tr, program, [1, 1], into="a/%h/%p-100%%-%x")
    names = [path.name for path in (tr.cwd / "a" / os.uname().nodename).iterdir()]
    assert len(names) == 2 and all(re.fullmatch(r"\d+-100%-%x", name) for name in names)
    assert tr.counts("-d", "a")["main"] == tr.counts("-d", "a/%h/%p-100%%-%x")["main"] == 2
    assert "%q{NO_SUCH_NAME} is not set" in tr.record("-d", "%q{NO_SUCH_NAME}", program, status=1).stderr


def test_the_traces_of_the_run_before_do_not_count(tr, program):
    record_at_once(tr, program, [1, 1])
    record_at_once(tr, program, [2, 2])
    assert tr.counts("-d", "runs")["descend"] == 16
    assert tr.counts("-d", "runs/rank%q{RANK}.old")["descend"] == 8


def timeline(tr, *options):
    return json.loads(tr("dump", "--chrome", *options).stdout)["traceEvents"]


def test_timelines_align_by_the_wall_clock(tr, program):
    """The clocks of these traces are decades apart, as those of two hosts may be."""
    (tr.cwd / "runs").mkdir()
    bounds = []
    for name, clock in ("a", "mono"), ("b", "realtime"), ("c", "boot"):
        before = time.time_ns()
        tr.record("-d", f"runs/{name}", "--clock", clock, program)
        bounds.append((before, time.time_ns()))
    events = timeline(tr, "-d", "runs")
    labels = {event["pid"]: event["args"]["name"].split()[1] for event in events if event["name"] == "process_name"}
    mains = sorted((event["ts"], labels[event["pid"]]) for event in events if event["name"] == "main")
    assert [label for _, label in mains] == ["a:", "a:", "b:", "b:", "c:", "c:"]
    origin = report(tr, "-d", "runs/b", "-f", "total-max-ts")["main"]["total-max-ts"] - mains[2][0] * 1000
    for (start, _), (before, after) in zip(mains[::2], bounds):
        assert before < origin + start * 1000 < after
    arrows = [event for event in events if event["ph"] in "sf"]
    alone = [event for name in "abc" for event in timeline(tr, "-d", f"runs/{name}") if event["ph"] in "sf"]
    assert len(arrows) == len(alone) == 2 * len({event["id"] for event in arrows})


def test_threads_of_two_hosts_may_have_one_id(tr, program):
    (tr.cwd / "runs").mkdir()
    tr.record("-d", "runs/a", "-A", "descend@arg1/i32", program)
    shutil.copytree(tr.cwd / "runs/a", tr.cwd / "runs/b")
    calls = [call for call in tr.calls("-d", "runs") if call.name == "main"]
    assert len({call.tid for call in calls}) == 2 and calls[0].shape() == calls[1].shape()
    for main in calls:
        assert [call.arguments for call in main.walk() if call.name == "descend"] == ["3", "2", "1", "0"]
        assert tr.counts("-d", "runs", "--tid", main.tid)["descend"] == 4
    assert len({event["pid"] for event in timeline(tr, "-d", "runs")}) == 2


def test_different_builds_and_recordings_merge_by_name(tr, program, build):
    (tr.cwd / "runs").mkdir()
    tr.record("-d", "runs/a", program, 2)
    tr.record("-d", "runs/b", "-R", "descend@retval/i32",
              build("fleet.c", "-pg", "-fstack-protector-all", "-pthread"), 3)
    shutil.copytree(ROOT / "tests/traces/v1", tr.cwd / "runs/c")
    alone = [tr.counts("-d", f"runs/{name}") for name in "abc"]
    assert tr.counts("-d", "runs") == sum(alone, Counter())
    assert "c is from an older recorder" in tr("dump", "--chrome", "-d", "runs").stderr
    results = [call.result for root in tr.calls("-d", "runs", "-F", "work") for call in root.callees]
    assert results == [None] * 2 + ["3"] * 3


def test_traces_of_nothing_but_the_heap_say_that_they_cannot_merge(tr, build):
    record_at_once(tr, build("fleet.c", "-pthread"), [1, 1], "--heap")
    assert "--heap is about one trace" in tr("report", "-d", "runs", status=1).stderr


def test_a_trace_without_its_date_starts_with_the_others(tr, program):
    record_at_once(tr, program, [1, 1])
    (tr.cwd / "runs/rank1/meta").unlink()
    assert "rank1 does not say when it was recorded" in tr("replay", "-d", "runs").stderr
    assert max(event["ts"] for event in timeline(tr, "-d", "runs")) < 100e6


def test_jit_frames_reach_the_merged_calls(tr, build):
    require_context_switches()
    tr.record("--jit", "-d", "a", build("toy_jit.c", "-O0", "-fno-omit-frame-pointer", "-fno-stack-protector"), "map")
    shutil.copytree(tr.cwd / "a", tr.cwd / "b")
    alone, merged = (Counter(event["name"] for event in timeline(tr, *words) if event.get("cat") == "sampled")
                     for words in (["-d", "a"], ["-d", "a", "-d", "b"]))
    assert alone["reborn"] and merged == alone + alone


def test_losses_name_their_trace(tr, program):
    record_at_once(tr, program, [1, 1])
    calls = next((tr.cwd / "runs/rank1").glob("calls-*"))
    calls.write_bytes(calls.read_bytes()[:100])
    said = tr("report", "-d", "runs").stderr
    assert "runs/rank1/" in said and "runs/rank0" not in said


def test_hundreds_of_traces_need_no_higher_limit_of_files(tr, program):
    tr.record("-d", "one", program)
    for number in range(300):
        shutil.copytree(tr.cwd / "one", tr.cwd / f"runs/{number}", copy_function=os.link)
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    done = tr("report", "-d", "runs", "-f", "call",
              preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard)))
    assert re.search(r"^ +300  main$", done.stdout, re.MULTILINE)
