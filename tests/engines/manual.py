"""The SQL of doc/fleet.md, and what `report` says that its answers must be."""

import json
import re
from collections import Counter

from fleets import record_at_once, report
from harness import ROOT

DUCKDB_VIEWS, SPARK_VIEWS, QUERIES = (
    [statement.strip() for statement in block.split(";")[:-1]]
    for block in re.findall(r"^```sql\n(.*?)^```$", (ROOT / "doc/fleet.md").read_text(), re.M | re.S))
JOBS = {"monday": [10, 20, 50000, 30], "tuesday": [2000, 5]}


def export_jobs(tr, build):
    """Each job's recorders start at once, and each job has its own three files."""
    for job, rounds in JOBS.items():
        record_at_once(tr, build("fleet.c", "-pg", "-pthread"), rounds, into=job + "/rank%q{RANK}")
        for table in "calls", "functions", "waits":
            tr("dump", "-d", job, "--table", table, "-o", f"{table}-{job}.parquet")


def check_answers(tr, answers):
    """`answers` has the rows of each of QUERIES, as dictionaries."""
    sums, slowest, edges, mains, waits = answers
    traces = [f"{job}/rank{rank}" for job, rounds in JOBS.items() for rank in range(len(rounds))]
    merged = report(tr, *(word for job in JOBS for word in ("-d", job)))
    rounds = sum(map(sum, JOBS.values()))

    assert merged["descend"]["call"] == 4 * rounds
    assert {row["name"]: (row["total"], row["self"], row["calls"]) for row in sums} == {
        name: (row["total"], row["self"], row["call"]) for name, row in merged.items()}

    alone = {trace: report(tr, "-d", trace, "-f", "total,total-max-ts") for trace in traces}
    assert {row["name"]: row["most"] for row in slowest} == {name: row["total-most"] for name, row in merged.items()}
    assert all(alone[row["slowest"]][row["name"]]["total"] == row["most"] for row in slowest)

    calls = {(row["caller"], row["callee"]): row["calls"] for row in edges}
    assert {pair: count for pair, count in calls.items() if pair[1] in ("descend", "leaf")} == {
        ("work", "descend"): rounds, ("descend", "descend"): 3 * rounds, ("descend", "leaf"): 4 * rounds,
        ("helper", "leaf"): len(traces), ("only_in_long_runs", "leaf"): 2}

    assert {row["trace"]: row["duration"] for row in mains} == {trace: alone[trace]["main"]["total"] for trace in traces}
    assert mains[0]["start"] == report(tr, "-d", "monday", "-d", "tuesday", "-f", "total-max-ts")["main"]["total-max-ts"]

    waited = Counter()
    for trace in traces:
        for cause in json.loads(tr("report", "--waits", "--format", "json", "-d", trace).stdout)["causes"]:
            waited[cause["cause"]] += 0 if cause["idle"] else cause["waited_ns"]
    assert {row["cause"]: row["waited"] for row in waits} == +waited and waited["sleep"] >= len(traces) * 20e6
