"""--budget and --level counted. A program spins until the recorder has acted, so its speed does not matter."""

import csv
import json
import os
import re
import signal

import pytest

from features import require_context_switches
from harness import TRACERY, parse_replay, shape
from services import Service, attached, changed_files, wait_until

COUNTED = ["-P", ".", "--level", "counted"]
BUILDS = {"patched": ([], ["-P", "."]), "sleds": (["-fpatchable-function-entry=7"], ["-P", "."]), "pg": (["-pg"], [])}


@pytest.fixture
def program(build):
    return build("budget.c", "-O2", "-pthread")


def rows_of(tr, *options):
    return {row["name"]: row for row in json.loads(tr("report", "--format=json", *options).stdout)}


def wait_for_descent(tr, reason):
    wait_until(lambda: re.search(rf"^hot@.*: {reason}", tr("info", "--unhooked", status=None).stdout, re.MULTILINE),
               "hot() to move down")


def spin_until(tr, service, reason):
    """Returns how often hot() was called."""
    service.ask("spin")
    wait_for_descent(tr, reason)
    service.ask("stop")
    service.ask("tail", times=3)
    return int(service.say("calls"))


def record_until(tr, program, reason, *options):
    with Service(TRACERY, "record", "--no-libcall", *options, program, cwd=tr.cwd) as service:
        calls = spin_until(tr, service, reason)
        service.process.communicate(timeout=60)
    return calls


@pytest.mark.parametrize("mode, levels", [("patched", []), ("patched", ["--exact"]), ("sleds", []), ("pg", [])])
def test_a_hot_function_keeps_its_exact_count(build, tr, mode, levels):
    flags, options = BUILDS[mode]
    calls = record_until(tr, build("budget.c", "-O2", "-pthread", *flags), "it was only counted", *options, *levels,
                         "--budget", "15%")
    rows = rows_of(tr)
    assert (rows["hot"]["call"], rows["rare"]["call"]) == (calls, 3)
    assert [name for name, row in rows.items() if "counted-after" in row or "partial" in row] == ["hot"]
    assert "partial" not in rows["hot"]
    replay = tr("replay", "-F", "wrapper", "-F", "nap").stdout
    assert shape(parse_replay(replay)) == " ".join(["wrapper nap(rare)"] * 3) and "estimated" not in replay


@pytest.mark.parametrize("mode", BUILDS)
def test_a_function_that_is_too_hot_to_count_is_unhooked(build, tr, mode):
    flags, options = BUILDS[mode]
    record_until(tr, build("budget.c", "-O2", "-pthread", "-DTURNS=1", *flags), "it was called too often",
                 *options, "--budget", "1%")
    rows = rows_of(tr)
    assert [name for name, row in rows.items() if row.get("partial")] == ["hot"] and rows["rare"]["call"] == 3
    assert re.search(r"hot.* \(partial: unhooked after ", tr("report").stdout)


def test_a_filter_leaves_no_counters(tr, program):
    record_until(tr, program, "it was called too often", "-P", ".", "-N", "rare", "--budget", "5%")
    assert rows_of(tr)["hot"]["partial"] and "only counted" not in tr("info", "--unhooked").stdout


def test_a_call_that_jumps_to_a_counted_function_ends_where_it_returns(tr, program):
    record_until(tr, program, "it was only counted", *COUNTED, "-T", "wrapper@trace", "-T", "rare@trace")
    assert tr.shape() == " ".join(["wrapper rare"] * 3)
    assert "estimated" not in tr("replay").stdout


def test_counts_outlive_a_killed_program(tr, program):
    with Service(TRACERY, "record", *COUNTED, program, cwd=tr.cwd) as service:
        calls = spin_until(tr, service, "it was only counted")
        os.kill(service.child(), signal.SIGKILL)
        service.process.wait(timeout=60)
    assert tr.counts()["hot"] == calls


def test_each_attach_counts_its_own_calls_and_leaves_the_code_as_it_was(tr, program):
    with Service(program) as service:
        before = 0
        for options in (["--budget", "15%"], ["--level", "counted"], ["--budget", "15%"]):
            with attached(tr, service.pid, "--no-libcall", *options):
                calls = spin_until(tr, service, "it was only counted")
            assert tr.counts()["hot"] == calls - before and not changed_files(service.pid)
            before = calls


FAMILY = r"""
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
__attribute__((noipa)) void hot(void) { static volatile int state; state = 1; }
int main(int count, char **words) {
    hot();
    int is_child = count == 1 && fork() == 0;
    for (int i = 0; i < 3000000; i++) hot();
    for (int i = 0; i < 1000; i++) rand();
    if (is_child) execl(words[0], words[0], "again", NULL);
    wait(NULL);
}
"""


def test_every_view_has_the_counts_of_a_fork_and_an_exec(build, tr):
    tr.record(*COUNTED, build(FAMILY, "-O2"))
    counts = tr.counts()
    assert (counts["hot"], counts["rand"]) == (9_000_002, 3000)
    threads = json.loads(tr("report", "--task", "--format=json").stdout)
    assert sorted(tr.counts("--tid", str(thread["tid"]))["hot"] for thread in threads) == [3_000_001, 6_000_001]
    assert sum(thread["func"] for thread in threads) == sum(counts.values())
    row = next(row for row in csv.DictReader(tr("report", "--format=csv").stdout.splitlines())
               if row["Function"] == "hot")
    assert row["Calls"] == "9000002" and int(row["Only counted after"]) > 0
    assert rows_of(tr, "--diff", "tr.data")["hot"]["call"]["other"] == 9_000_002
    tr("dump", "--format=html", "-o", "page.html")
    page = (tr.cwd / "page.html").read_text()
    assert ",9000002," in page and re.search(r'"hot",.*"only counted, estimated time"', page)


SHARES = r"""
#include <time.h>
#define WORK(turns) for (volatile int i = 0; i < turns; i++) continue
__attribute__((noipa)) void light(void) { WORK(1000); }
__attribute__((noipa)) void heavy(void) { WORK(9000); }
__attribute__((noipa)) void host(void) { for (int i = 0; i < 100; i++) light(), heavy(); __asm__(""); }
int main(void) { while (clock() < CLOCKS_PER_SEC / 2) host(); }
"""


def test_samples_give_counted_functions_the_time_of_the_calls_that_they_ran_in(build, tr):
    require_context_switches()
    tr.record(*COUNTED, "-T", "host@trace", build(SHARES, "-O2"))
    rows = rows_of(tr)
    assert rows["heavy"]["self"] > 2 * rows["light"]["self"] > 0
    assert rows["host"]["self"] <= rows["host"]["total"] - 0.9 * rows["heavy"]["self"]
    assert {rows[name]["timing"] for name in ("light", "heavy", "host")} == {"estimated"}
    assert "estimates from samples" in tr("report").stderr
    module = rows_of(tr, "--by", "module")["prog"]
    assert rows["host"]["total"] <= module["total"] < 1.5 * rows["host"]["total"]
    assert "heavy" not in rows_of(tr, "-F", "host")


def test_without_samples_the_report_says_where_the_time_is(build, tr):
    tr.record(*COUNTED, "--no-event", build(FAMILY, "-O2"))
    assert "counts for their callers, since the trace has no samples: left out by --no-event" in tr("report").stderr
    assert rows_of(tr)["hot"]["self"] == 0
