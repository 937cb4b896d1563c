"""The merged call tree."""

import re

import pytest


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
