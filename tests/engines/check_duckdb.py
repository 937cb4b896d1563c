"""DuckDB reads the tables, and its sums are those of `report`."""

import json
import os
import time
from pathlib import Path

import pytest

from fleets import report
from harness import ROOT, Tracer, run
from manual import DUCKDB_VIEWS, QUERIES, check_answers, export_jobs

DUCKDB = Path(os.environ["DUCKDB"], "bin/duckdb")
TRANSPARENCY = ROOT / "tests/transparency"
FAULTS = """SELECT
    (SELECT count(*) - count(DISTINCT id) FROM calls) AS twins,
    (SELECT count(*) FROM calls callee LEFT JOIN calls caller ON caller.id = callee.parent
     WHERE callee.depth != coalesce(caller.depth + 1, 0)) AS orphans,
    (SELECT count(*) FROM calls JOIN (SELECT parent, sum(duration) AS below FROM calls GROUP BY parent) callees
     ON id = callees.parent WHERE self + below > duration) AS overfull"""


def ask(tr, query):
    """DuckDB writes a sum as a string, since it may exceed 64 bits."""
    views = [view for view in DUCKDB_VIEWS if any(tr.cwd.glob(view.split("'")[1]))]
    text = run(DUCKDB, "-init", os.devnull, "-bail", "-json", "-c", ";".join([*views, query]), cwd=tr.cwd).stdout
    sums = ("total", "self", "calls", "waited", "waits")
    return [{key: int(value or 0) if key in sums else value for key, value in row.items()}
            for row in json.loads(text)]


def check_against_report(tr, *options):
    tr("dump", "-o", "calls.parquet", *options)
    tr("dump", "--table", "functions", "-o", "functions.parquet", *options)
    expected = {name: (row["total"], row["self"], row["call"]) for name, row in report(tr, *options).items()}
    for query in QUERIES[0], "FROM functions":
        assert {row["name"]: (row["total"], row["self"], row["calls"]) for row in ask(tr, query)} == expected
    assert expected
    assert ask(tr, FAULTS) == [{"twins": 0, "orphans": 0, "overfull": 0}]


@pytest.fixture(scope="module")
def long_run(tmp_path_factory, build):
    """It takes several row groups, and has ordered calls."""
    tr = Tracer(tmp_path_factory.mktemp("long"))
    tr.record(build("fleet.c", "-pg", "-pthread"), 50000)
    return tr


def test_the_manuals_queries_agree_with_report(tr, build):
    export_jobs(tr, build)
    check_answers(tr, [ask(tr, query) for query in QUERIES])


@pytest.mark.parametrize("options", ["", "-F work", "-N descend", "-D 4", "-t 1us", "-H descend", "-r 10ms~21ms",
                                     "-C only_in_long_runs", "--no-sched"])
def test_filters_apply(long_run, options):
    check_against_report(long_run, *options.split())


@pytest.mark.parametrize("case", ["fibers_migrate.c", "fibers_many.c", "swapcontext.c", "fork_tree.c", "longjmp_nested.c",
                                  "exception_rethrow.cpp", "exec_from_thread.c", "deep_recursion.c", "end_abort.c"])
def test_hard_programs(tr, build, case):
    tr.record(build(TRANSPARENCY / case, "-O2", "-pg", "-pthread"), status=None)
    check_against_report(tr)


@pytest.mark.parametrize("name", ["v1", "v1-events", "v2-ordered", "v2-waits"])
def test_old_traces(tr, name):
    check_against_report(tr, "-d", ROOT / "tests/traces" / name)


def test_statistics_are_those_of_each_row_group(long_run):
    long_run("dump", "-o", "calls.parquet")
    chunks = ask(long_run, "FROM parquet_metadata('calls.parquet')")
    sizes = {chunk["row_group_id"]: chunk["row_group_num_rows"] for chunk in chunks}
    columns = {chunk["path_in_schema"] for chunk in chunks}
    assert len(sizes) > 3 and {chunk["compression"] for chunk in chunks} == {"ZSTD"}
    bounds = ", ".join(f"min({name})::TEXT AS min_{name}, max({name})::TEXT AS max_{name}" for name in columns)
    first = 0
    for group, size in sorted(sizes.items()):
        found, = ask(long_run, f"SELECT {bounds} FROM read_parquet('calls.parquet', file_row_number = true) "
                               f"WHERE file_row_number BETWEEN {first} AND {first + size - 1}")
        assert found == {f"{end}_{chunk['path_in_schema']}": chunk[f"stats_{end}_value"]
                         for chunk in chunks if chunk["row_group_id"] == group for end in ("min", "max")}
        first += size


def test_a_row_says_what_replay_does(tr, build):
    source = r"""
    int say(int count, const char *text) { return count < 130000 ? count : say(count - 130000, "\xff\n\"é"); }
    int many(int rounds) { for (int i = 0; i <= rounds; i++) say(i, ""); return -1; }
    int main(void) { return many(130000) + 1; }
    """
    before = time.time_ns()
    tr.record("-A", "say@arg1/i32,arg2/s", "-A", "many@arg1/i32", "-R", "say|many@retval/i32", build(source, "-pg"))
    tr("dump", "-o", "calls.parquet")
    main, = tr.calls("-F", "main")
    rows = ask(tr, "FROM calls WHERE name IN ('say', 'many') ORDER BY id")
    assert [(row["arguments"], row["result"]) for row in rows] == [(call.arguments, call.result)
                                                                   for call in main.walk() if call is not main]
    assert {(row["trace"], row["host"], row["process"], row["thread"], row["module"]) for row in rows} == {
        ("tr.data", os.uname().nodename, main.tid, main.tid, "prog")}
    assert before < rows[0]["start"] < rows[-1]["start"] < time.time_ns()


def test_estimates_are_marked(long_run):
    long_run("dump", "-o", "calls.parquet")
    assert {row["name"]: row["marked"] for row in ask(
        long_run, "SELECT name, count(*) FILTER (WHERE estimated) AS marked FROM calls GROUP BY name")} == {
        name: row["self-est"] for name, row in report(long_run, "-f", "self-est").items()}


def test_a_table_may_be_empty(long_run):
    long_run("dump", "-o", "calls.parquet", "-t", "100s")
    assert ask(long_run, "SELECT count(*) AS calls FROM calls") == [{"calls": 0}]
