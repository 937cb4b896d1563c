"""What is slow: percentiles, shares, groups, waits and the formats for programs."""

import csv
import json
import math
import random

import pytest

from features import require_context_switches
from made_up import EVENT, LIBRARY_CALL, Function, Run, columns, report


def test_percentiles_are_within_two_percent(tr):
    chance, run = random.Random(1), Run(ops_per_chunk=200)
    times = {"wide": [int(10 ** chance.uniform(0, 11)) for _ in range(3000)], "once": [123_456_789],
             "close": [chance.randrange(8192, 8700) for _ in range(500)], "tiny": list(range(60)),
             "tail": [1000] * 98 + [10**9] * 2}
    for name, values in times.items():
        run.call(name, *values)
    run.save(tr.cwd / "tr.data")
    for name, found in columns(tr, "p50,p90,p99").items():
        ordered = sorted(times[name])
        assert found == pytest.approx([ordered[math.ceil(len(ordered) * percent / 100) - 1]
                                       for percent in (50, 90, 99)], rel=0.02), name
    assert list(report(tr, "-s", "p99"))[:3] == ["wide", "tail", "once"]
    assert list(report(tr, "-s", "p99,total-max")["once"]) == ["total", "self", "call", "p99"]


@pytest.fixture
def program(tr):
    run, parse = Run(), Function("parse", "parse.c", 3, module=1)
    with run.inside(Function("main", "main.c", 20)):
        run.work(100)
        run.call(Function("helper", "main.c", 5), 100, 100)
        run.call(Function("probe:hit", flags=EVENT), 0)
        with run.inside(parse):
            run.call(Function("helper", "parse.c", 9, module=1), 300)
            with run.inside(parse):
                run.call(Function("strlen", flags=LIBRARY_CALL, library="libc.so.6"), 400)
    run.save(tr.cwd / "tr.data")


def test_waits_do_not_dilute_the_shares_of_self_time(tr):
    run = Run()
    with run.inside("main"):
        run.work(10 * 10 ** 9)
        run.call("work", 30 * 10 ** 9)
        with run.inside("idle"):
            run.off_cpu(70 * 10 ** 9)
        run.off_cpu(90 * 10 ** 9, preempted=True)
    run.save(tr.cwd / "tr.data")
    assert columns(tr, "total-pct,self-pct") == {
        "main": (100, 25), "work": (15, 75), "idle": (35, 0), "linux:schedule": (35, 35),
        "linux:schedule (pre-empted)": (45, 45)}
    assert columns(tr, "self-pct", "--task") == {"prog": (100,)}
    assert "   70.000  s   70.000  s           1  linux:schedule\n" in tr("report").stdout


def test_shares_are_of_the_time_shown(tr, program):
    assert columns(tr, "total-pct,self-pct") == {"main": (100, 10), "parse": (70, 0), "helper": (50, 50),
                                                 "strlen": (40, 40)}
    assert columns(tr, "total-pct,self-pct", "-N", "parse") == {"main": (100, 10), "helper": (20, 20)}
    assert columns(tr, "self-pct", "-F", "helper") == {"helper": (100,)}


def test_groups_count_their_outermost_calls(tr, program):
    assert columns(tr, "total,self,call", "--by", "module") == {
        "prog": (1000, 300, 3), "libplug.so": (700, 300, 3), "libc.so.6": (400, 400, 1)}
    assert set(columns(tr, "size", "--by", "module").values()) == {(0,)} and columns(tr, "size")["main"] == (16,)
    assert columns(tr, "total,self,call", "--by", "file") == {
        "main.c": (1000, 300, 3), "parse.c": (700, 300, 3), "libc.so.6": (400, 400, 1)}


def test_namesakes_are_told_apart_by_source(tr, program):
    rows = json.loads(tr("report", "--srcline", "--format=json").stdout)
    assert [(row["source"], row["total"]) for row in rows if row["name"] == "helper"] == [("parse.c:9", 300),
                                                                                          ("main.c:5", 200)]
    graph = tr("graph", "--srcline", "-f", "none", "helper").stdout
    assert "(2) helper [main.c:5]\n" in graph and "(1) helper [parse.c:9]\n" in graph


def test_namesakes_of_a_real_program(build, tr):
    tr.record("--srcline", "-F", "main", build("names.cpp", "-pg"))
    rows = json.loads(tr("report", "--srcline", "--format=json").stdout)
    assert [row["call"] for row in rows if row["name"] == "over"] == [1, 1]


def test_events_are_no_calls(tr, program):
    assert "probe:hit" in tr("replay").stdout
    assert "probe:hit" not in tr("report").stdout + tr("graph").stdout + tr("report", "--by", "file").stdout
    assert columns(tr, "func", "--task") == {"prog": (7,)}


def test_all_keeps_its_layout(tr, program):
    assert len(report(tr, "-f", "all")["main"]) == 16
    assert list(report(tr, "-f", "p50,all")["main"])[16:] == ["p50"]


def test_names_stay_text(tr):
    names, run = ['=cmd|"a",b', "-1+2", "@x", "q\"\\", "line\nbreak\udcff"], Run()
    for name in names:
        run.call(Function(name.encode(errors="surrogateescape") + b"\0"), 10)
    run.save(tr.cwd / "tr.data")
    assert set(report(tr)) == {*names[:4], r"line\nbreak\xff"}
    assert {row[-1] for row in list(csv.reader(tr("report", "--format=csv").stdout.splitlines()))[1:]} == {
        "'" + name for name in names[:3]} | {names[3], r"line\nbreak\xff"}


def test_nothing_to_show_is_still_json(tr, program):
    assert report(tr, "-t", "1s") == {}


def test_unhooked_functions_are_marked_partial(tr):
    run = Run()
    with run.inside("main"):
        run.call("hot", 1000, 1500)
        run.unhook("hot")
        run.work(5000)
    run.save(tr.cwd / "tr.data")
    for command in ("report", "graph"):
        text = tr(command).stdout
        assert " hot (partial: unhooked after 2.500 us)\n" in text and " main\n" in text
    assert tr("report", "-f", "call", "--format=csv").stdout.splitlines() == [
        "#Calls,Partial (unhooked after),Function", "1,,main", "2,2500,hot"]
    assert report(tr, "-f", "call") == {"main": {"call": 1},
                                        "hot": {"call": 2, "partial": True, "unhooked-after": 2500}}
    assert report(tr, "--by", "module")["prog"]["partial"]
    assert "partial" not in tr("report", "-r", "~2us").stdout


@pytest.fixture(params=[3, 1000], ids=["divided", "whole"])
def waiting(tr, request):
    """A fiber that waits, and is suspended while main waits."""
    run = Run(ops_per_chunk=request.param)
    run.off_cpu(0, cpu=5)
    with run.inside("main"):
        run.call("first", 10)
        run.switch_to(9)
        run.enter("fiber")
        run.off_cpu(200, cpu=5)
        run.work(10)
        run.switch_to(0)
        with run.inside("nested"):
            run.off_cpu(1000, cpu=0)
            with run.inside("nested"):
                run.work(20)
                run.off_cpu(3000, preempted=True, cpu=1)
        run.switch_to(9)
        run.off_cpu(400, preempted=True, cpu=70)
        run.work(30)
        run.leave()
        run.switch_to(0)
        run.work(5)
    run.save(tr.cwd / "tr.data")


@pytest.mark.parametrize("options", ["", "--no-sched", "-t 500ns", "-D 2", "-C nested -C fiber"])
def test_total_time_splits_into_working_and_waiting(tr, waiting, options):
    rows = columns(tr, "total,cpu,blocked,preempted", *options.split())
    assert (rows["main"], rows["nested"], rows["fiber"]) == ((4035, 35, 1000, 3000), (4020, 20, 1000, 3000),
                                                             (640, 40, 200, 400))


def test_waits_in_a_range_of_time(tr, waiting):
    assert columns(tr, "cpu,blocked,preempted", "-r", "720ns~1340ns")["nested"] == (20, 500, 100)


def test_time_off_the_cpu_has_rows_and_is_not_self_time(tr, waiting):
    rows = columns(tr, "self,call")
    assert (rows["linux:schedule"], rows["linux:schedule (pre-empted)"], rows["nested"]) == (
        (1200, 2), (3400, 2), (20, 2))
    assert columns(tr, "total,self,cpu,blocked,preempted", "--task") == {"prog": (4675, 3475, 75, 1200, 3400)}
    assert "    4.675 us    0.075 us  [     70] : prog\n" in tr("graph", "--task").stdout


def test_which_cpus_ran_a_function(tr, waiting):
    rows = columns(tr, "cpu-count,cpu-mask,cpu-list")
    assert (rows["first"], rows["nested"], rows["fiber"]) == (
        (1, "0x20", "5"), (3, "0x23", "0-1,5"), (2, hex(1 << 70 | 1 << 5), "5,70"))
    assert '"0-1,5",nested\n' in tr("report", "-f", "cpu-list", "--format=csv").stdout


def test_a_real_sleep_is_blocked(build, tr):
    require_context_switches()
    tr.record("-F", "main", build("kitchen.c", "-pg", "-fno-builtin", name="kitchen"))
    rows = columns(tr, "total,cpu,blocked,preempted")
    assert all(total == sum(parts) for total, *parts in rows.values())
    assert rows["main"][2] == rows["linux:schedule"][0] >= rows["simmer"][2] > 0


def test_files_of_one_name_are_told_apart(build, tr):
    parts = [build(f"static void work(void) {{}}\nvoid {name}(void) {{ work(); }}", "-pg", "-c", name="part.o")
             for name in "ab"]
    tr.record("--srcline", build("void a(void), b(void);\nint main(void) { a(), b(); }", "-pg", *parts))
    rows = json.loads(tr("report", "--srcline", "--format=json").stdout)
    assert sorted(row["source"] for row in rows if row.get("source", "").endswith(":1")) == sorted(
        f"{part.parent.name}/part.c:1" for part in parts)
    assert "[prog.c:2]" in tr("report", "--srcline").stdout
    tr.record("-d", "fewer", "--srcline", build("void a(void);\nint main(void) { a(); }", "-pg", parts[0]))
    changes = report(tr, "--diff", "fewer", "--by", "file")
    assert [changes[f"{part.parent.name}/part.c"]["call"]["diff"] for part in parts] == [0, -2]
