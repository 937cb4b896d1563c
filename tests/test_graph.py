"""The merged call tree."""

import re

import pytest

from made_up import Run


@pytest.fixture
def graph(build, tr):
    tr.record("--no-event", "-F", "main", build("kitchen.c", "-pg", "-fno-builtin", name="kitchen"))
    return lambda *options: tr("graph", *options).stdout


def test_calls_on_one_path_are_merged(graph):
    assert [row.rstrip() for row in graph("-f", "none", "-D", 3, "-N", "heat;stir").splitlines()[2:]] == [
        "(1) kitchen", "(1) main", " +-(2) cook", " |  +-(2) chop", " |  |", " |  +-(1) simmer", " |",
        " +-(1) serve", "    +-(1) plate", "    |", "    +-(1) chop", ""]


def test_one_function_with_its_callers(graph):
    backtraces, tree = graph("chop", "-f", "none").split("FUNCTION CALL GRAPH")
    paths = {hits: re.findall(r"\] (\w+) \(0x", rows) for hits,
             rows in re.findall(r"hit (\d)(.*?)\n\n", backtraces, re.S)}
    assert paths == {"2": ["main", "cook", "chop"], "1": ["main", "serve", "chop"]}
    assert re.findall(r"\((\d)\) (\w+)", tree) == [("3", "chop"), ("3", "strlen"), ("3", "wash")]


def test_times_are_those_of_the_report(tr, graph):
    reported = re.search(r"^(.{24}).* cook$", tr("report").stdout, re.M)[1]
    assert f"\n{reported} :  +-(2) cook\n" in graph("-f", "total,self")


def test_a_function_that_was_not_called(tr, graph):
    assert "cannot find graph for 'coook': the trace shows no call of it; did you mean cook?" in tr(
        "graph", "coook", status=1).stderr


def test_tasks(build, tr):
    tr.record("--no-event", build("maze.cpp", "-O2", "-pg", "-pthread"), 1, 3, "together")
    assert re.findall(r"\] : (.*)", tr("graph", "--task").stdout) == ["prog", " +-prog", " +-prog"]


@pytest.fixture
def allocating(tr):
    run = Run()
    with run.inside("main"):
        run.call("malloc", 10)
        for caller, times in {"parse": [100, 100], "print": [700], "tidy": [20], "exit": [30]}.items():
            with run.inside(caller), run.inside("grow"):
                run.work(35)
                run.call("malloc", *times)
    run.save(tr.cwd / "tr.data")
    return lambda *options: [re.sub(r"\s+", " ", row).strip() for row in tr("graph", *options).stdout.splitlines()
                             if "(" in row and not row.startswith("#") or "more under" in row]


def test_callers_come_slowest_first(allocating):
    assert allocating("--callers", "malloc") == [
        "0.960 us : (6) malloc", "0.950 us : +-(5) grow", "0.700 us : | +-(1) print", "0.700 us : | | (1) main",
        "0.200 us : | +-(2) parse", "0.200 us : | | (2) main", "0.030 us : | +-(1) exit",
        "0.030 us : | | (1) main", "0.020 us : | +-(1) tidy", "0.020 us : | (1) main", "0.010 us : +-(1) main"]
    assert allocating("--callers", "malloc", "-F", "parse", "-f", "none") == ["(2) malloc", "(2) grow", "(2) parse"]


def test_the_callers_of_all_go_by_self_time(allocating):
    assert allocating("--callers", "--min-pct", 70) == [
        "1.100 us : (1) prog", "0.960 us : +-(6) malloc", "0.950 us : | +-(5) grow",
        "0.950 us : | | (5) [4 more under 70%]", "0.010 us : | +-(1) [1 more under 70%]",
        "0.140 us : +-(9) [6 more under 70%]"]


def test_small_branches_are_folded_and_no_time_is_lost(allocating):
    assert allocating("--min-pct", "10%", "-D", 2) == [
        "1.100 us : (1) prog", "1.100 us : (1) main", "0.235 us : +-(1) parse", "0.735 us : +-(1) print",
        "0.130 us : +-(3) [3 more under 10%]"]
    assert "[3 more under 10%]" in allocating("malloc", "--min-pct", 10)


def test_the_callers_of_a_recursive_function_count_it_once(tr):
    run = Run()
    with run.inside("main"), run.inside("walk"), run.inside("visit"):
        run.call("walk", 500)
    run.save(tr.cwd / "tr.data")
    assert re.findall(r"(\S+) us : (.*)", tr("graph", "--callers", "walk").stdout) == [("0.500", "(1) walk"),
                                                                                       ("0.500", "(1) main")]


def test_the_callers_in_a_deep_recursion_are_cut_and_say_so(tr):
    run = Run(ops_per_chunk=10**6)
    for _ in range(3000):
        run.enter("descend")
        run.call("leaf", 0)
    run.save(tr.cwd / "tr.data")
    *rows, last = tr("graph", "--callers", "leaf").stdout.splitlines()
    levels = int(re.fullmatch(r"# .* callers beyond (\d+) levels are left out.", last)[1])
    assert re.findall(r"\((\d+)\) descend", "\n".join(rows)) == [str(3000 - level) for level in range(levels)]


def test_overloads_are_offered_by_their_full_names(build, tr):
    tr.record(build("void put(int) {}\nvoid put(char) {}\nint main() { put(1); put('a'); }", "-pg", suffix=".cpp"))
    refusal = tr("graph", "--demangle=full", "--callers", "put", status=None).stderr
    assert "'put(int)'" in refusal and "'put(char)'" in refusal
