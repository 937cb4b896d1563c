"""What changed: noise marks, --fail-over and graph --diff."""

import json
import random
import re

import pytest

from made_up import TID, Function, Run, report
from test_terminal import on_terminal

US, MS = 1000, 1000_000


def save(tr, name, work, build_id=None, **info):
    run = Run(ops_per_chunk=50, **info)
    run.off_cpu(0)
    with run.inside("main"):
        work(run)
    run.save(tr.cwd / name, build_id or name)


def calls(seed=0, jitter=0.01, **functions):
    """Each function has a number of calls and the time of one."""
    def work(run):
        chance = random.Random(seed)
        for name, (count, time) in functions.items():
            run.call(name, *(int(time * (1 + chance.uniform(0, jitter))) for _ in range(count)))
    return work


def regressed(tr, *options, limit="10%", command="report"):
    done = tr(command, "-d", "before", "--diff", "after", "--fail-over", limit, *options, status=None)
    names = set(re.findall(r"--fail-over \S+: (\S+) grew", done.stderr))
    assert done.returncode == bool(names) and "tracery diff" in done.stdout, done.stderr
    return names - {"main"}


USUAL = {"steady": (100, 200 * US), "parse": (100, 200 * US), "load": (1, 20 * MS), "minor": (100, 1 * US)}


@pytest.mark.parametrize("change, expected", [
    ({}, set()),
    ({"parse": (100, 230 * US)}, {"parse"}),
    ({"parse": (100, 215 * US)}, set()),
    ({"parse": (120, 200 * US)}, {"parse"}),
    ({"parse": (100, 100 * US)}, set()),
    ({"parse": (100, 300 * US), "steady": (100, 100 * US)}, {"parse"}),
    ({"load": (1, 24 * MS)}, set()),
    ({"load": (1, 30 * MS)}, {"load"}),
    ({"minor": (100, 4 * US)}, set()),
    ({"minor": (100, 8 * US)}, {"minor"}),
    ({"extra": (10, 1 * MS)}, {"extra"}),
    ({"parse": (0, 0), "renamed": USUAL["parse"]}, set()),
], ids=str)
def test_fail_over(tr, change, expected):
    save(tr, "before", calls(1, **USUAL))
    save(tr, "after", calls(2, **USUAL | change))
    assert regressed(tr) == regressed(tr, "-f", "call") == regressed(tr, command="graph") == expected


def test_the_limit_and_the_filters_count(tr):
    save(tr, "before", calls(1, **USUAL))
    save(tr, "after", calls(2, **USUAL | {"parse": (100, 230 * US)}))
    assert regressed(tr, limit="20") == regressed(tr, "-N", "parse") == set()
    assert regressed(tr, limit="12,5 %") == {"parse"}


def test_a_machine_that_is_slower_all_over_is_noise(tr):
    save(tr, "before", calls(1, 0.1, **USUAL))
    save(tr, "after", calls(2, 0.3, **{name: (count, time * 1.3) for name, (count, time) in USUAL.items()}))
    assert regressed(tr) == set()


def test_a_few_slow_calls_are_noise(tr):
    def disturbed(run):
        calls(2, **USUAL)(run)
        run.call("parse", 30 * MS, 20 * MS)

    save(tr, "before", calls(1, **USUAL | {"parse": (102, 200 * US)}))
    save(tr, "after", disturbed)
    assert regressed(tr) == set()


def test_one_stall_in_the_base_hides_no_regression(tr):
    def stalled(run):
        calls(1, **USUAL | {"parse": (39, 40 * US)})(run)
        run.call("parse", 22 * MS)

    save(tr, "before", stalled)
    save(tr, "after", calls(2, 0.3, **USUAL | {"parse": (40, 800 * US)}))
    assert regressed(tr) == {"parse"}


@pytest.mark.parametrize("is_preempted", [True, False])
def test_waiting_for_a_cpu_is_noise_and_sleeping_is_not(tr, is_preempted):
    def waiting(time):
        def work(run):
            for _ in range(20):
                with run.inside("fetch"):
                    run.work(100 * US)
                    run.off_cpu(time, is_preempted)
        return work

    save(tr, "before", waiting(1 * MS))
    save(tr, "after", waiting(3 * MS))
    assert regressed(tr) == (set() if is_preempted else {"fetch"})
    assert (" ~ : (20) fetch" in tr("graph", "-d", "before", "--diff", "after").stdout) == is_preempted
    callers = tr("graph", "-d", "before", "--diff", "after", "--callers").stdout
    assert re.findall(r"\+40.000 ms (.) :.* (?:prog|fetch)$", callers, re.M) == ["~" if is_preempted else " "] * 2


@pytest.mark.parametrize("build_id, arguments, expected", [
    ("old", "7", set()), ("new", "7", {"spin"}), ("old", "8", {"spin"})])
def test_the_very_same_program_gets_more_doubt(tr, build_id, arguments, expected):
    save(tr, "before", calls(1, 0.3, spin=(100, 100 * US)), "old", cmdline="tracery record -d a ./prog 7")
    save(tr, "after", calls(2, 0.3, spin=(100, 200 * US)), build_id,
         cmdline=f"tracery record -d b ./prog {arguments}")
    assert regressed(tr) == expected


def test_noise_is_marked_in_each_format(tr):
    save(tr, "before", calls(1, **USUAL))
    save(tr, "after", calls(2, **USUAL | {"parse": (100, 300 * US), "extra": (1, 5 * US)}))
    diff = ("-d", "before", "--diff", "after")
    text, rows = tr("report", *diff).stdout, report(tr, *diff)
    assert "~" not in text and {len(line.split()) for line in text.splitlines()[7:]} == {6}
    text = on_terminal(tr, "report", *diff, "--no-pager", "--color=no")
    assert " ~ steady\r\n" in text and "   parse\r\n" in text and "~ marks" in text
    text = tr("report", *diff, "--diff-policy", "noise").stdout
    assert " ~ steady\n" in text and " ! parse\n" in text
    assert {len(line.split()) for line in text.splitlines()[7:]} == {7}
    assert rows["steady"]["noise"] and not rows["parse"]["noise"]
    assert rows["parse"]["total"]["percent"] == pytest.approx(50, abs=1)
    assert rows["extra"]["call"] == {"base": None, "other": 1, "diff": 1, "percent": None}
    table = tr("report", *diff, "--format=csv", "--diff-policy", "noise").stdout
    assert ",Noise,Function\n" in table and ",yes,steady\n" in table and ",no,parse\n" in table
    graph = tr("graph", *diff).stdout
    assert " ~ :  +-(100) steady\n" in graph and "   :  +-(100) parse\n" in graph


def test_namesakes_are_paired_though_their_lines_move(tr):
    def work(shift, *places):
        return lambda run: [run.call(Function("helper", file, line + shift), time) for file, line, time in places]

    save(tr, "before", work(0, ("a.c", 1, 100), ("b.c", 1, 200), ("b.c", 9, 300)))
    save(tr, "after", work(20, ("b.c", 9, 330), ("b.c", 1, 220)))
    rows = json.loads(tr("report", "-d", "before", "--diff", "after", "--srcline", "--format=json").stdout)
    assert {row["source"]: row["total"]["diff"] for row in rows if "source" in row} == {
        "a.c:1": -100, "b.c:1": 20, "b.c:9": 30}


def test_an_optimisers_copies_are_compared_as_one_function(tr):
    save(tr, "before", calls(1, **{"work.constprop.0": (100, 200 * US), "scan.llvm.12": (100, 200 * US)}))
    save(tr, "after", calls(2, **{"work": (60, 200 * US), "work.isra.0": (40, 200 * US),
                                  "scan.llvm.98": (100, 400 * US)}))
    diff = ("-d", "before", "--diff", "after")
    assert {name for name, row in report(tr, *diff).items() if row["call"]["other"] == 100} == {"work", "scan"}
    assert re.findall(r"\(100\) (\S+)", tr("graph", *diff).stdout) == ["work", "scan"]
    assert regressed(tr) == regressed(tr, command="graph") == {"scan"}


def test_graph_goes_by_call_path(tr):
    def work(**paths):
        def run_paths(run):
            for caller, times in paths.items():
                with run.inside(caller):
                    run.call("copy", *times)
        return run_paths

    save(tr, "before", work(read=[1000], write=[2000], gone=[500]))
    save(tr, "after", work(fresh=[700], write=[2000], read=[1000, 3000]), exe_image="/bin/prog-2")

    def graph(*options):
        text = tr("graph", "-d", "before", "--diff", "after", *options).stdout
        return [" ".join(row) for row in re.findall(r"(\S+)(?: us)? +~? :.*?(\(.*)", text)]

    assert graph() == ["+3.200 (1) prog", "+3.200 (1) main", "+3.000 (1) read", "+3.000 (1 -> 2) copy",
                       "0 (1) write", "0 (1) copy", "-0.500 (1 -> 0) gone", "-0.500 (1 -> 0) copy",
                       "+0.700 (0 -> 1) fresh", "+0.700 (0 -> 1) copy"]
    assert graph("fresh") == ["+0.700 (0 -> 1) fresh", "+0.700 (0 -> 1) copy"]
    assert graph("read", "--diff-policy", "percent") == ["+300.00% (1) read", "+300.00% (1 -> 2) copy"]
    assert graph("--min-pct", 25)[-1] == "+0.200 (1) [2 more under 25%]"
    assert graph("--callers", "copy")[:4] == ["+3.200 (3 -> 4) copy", "0 (1) write", "0 (1) main",
                                              "+3.000 (1 -> 2) read"]
    assert graph("--callers", "--min-pct", 40) == [
        "+3.200 (1) prog", "+3.200 (3 -> 4) copy", "+3.000 (1 -> 2) read", "+3.000 (1 -> 2) main",
        "+0.200 (2) [3 more under 40%]", "0 (4) [5 more under 40%]"]


PLANTED = """
#include <unistd.h>
void compute(long steps) { for (volatile long i = 0; i < steps; i++) continue; }
void parse(void) { for (volatile long i = 0; i < 50000L * SLOWDOWN; i++) continue; }
void fetch(void) { usleep(200); }
int main(void)
{
    for (int i = 0; i < 40; i++) { compute(50000 + i * 1000); parse(); fetch(); }
    return 0;
}
"""


def test_a_rerun_passes_and_a_planted_regression_fails(build, tr):
    tr.record("-d", "before", build(PLANTED, "-pg", "-DSLOWDOWN=1"))
    tr.record("-d", "after", build(PLANTED, "-pg", "-DSLOWDOWN=1"))
    tr("report", "-d", "before", "--diff", "after", "--fail-over", "10%")
    tr.record("-d", "after", build(PLANTED, "-pg", "-DSLOWDOWN=100"))
    assert "parse" in regressed(tr)


def test_a_swapped_pair_is_pointed_out(tr):
    save(tr, "tr.data", calls(**USUAL))
    save(tr, "tr.data.old", calls(**USUAL))
    assert "you may want to swap them" in tr("report", "--diff", "tr.data.old", "--fail-over", "5").stderr
    save(tr, "monday", calls(**USUAL), recorded_on="Mon Mar 30 23:00:00 2026")
    save(tr, "friday", calls(**USUAL), recorded_on="Fri Apr  3 09:00:00 2026")
    assert "you may want to swap them" in tr("report", "-d", "friday", "--diff", "monday", "--fail-over", "5").stderr
    assert not tr("report", "-d", "monday", "--diff", "friday", "--fail-over", "5").stderr


@pytest.mark.parametrize("command", ["report", "graph"])
def test_a_trace_without_calls_does_not_pass(tr, command):
    save(tr, "before", calls(**USUAL))
    save(tr, "after", calls())
    done = tr(command, "-d", "before", "--diff", "after", "-t", "1us", "--fail-over", "5", status=1)
    assert "after shows no call" in done.stderr


@pytest.mark.parametrize("words, message", [
    ("report -o table.csv", "redirect it"), ("dump --flame-graph --compensate", "include the hooks' cost"),
    ("replay --slowest 1", "answered by 'tracery report'"), (f"report --diff tr.data --tid {TID}", "all those of --diff count")])
def test_an_option_that_does_less_than_it_seems_is_pointed_out(tr, words, message):
    save(tr, "tr.data", calls(**USUAL))
    assert tr(*words.split()).stderr.count(message) == 1


@pytest.mark.parametrize("words, message", [
    ("report --fail-over 10%", "give -d BEFORE --diff AFTER"), ("report --fail-over much", "give a percentage"),
    ("report --fail-over=-3", "give a percentage"), ("graph --min-pct 101", "from 0 to 100"),
    ("graph --diff tr.data --task", "cannot be combined"),
    ("report --by file", "record with --srcline"), ("report --by module --task", "choose one"),
])
def test_refusals(tr, words, message):
    save(tr, "tr.data", calls(**USUAL))
    done = tr(*words.split(), status=1)
    assert message in done.stderr and not done.stdout


@pytest.mark.parametrize("before, after", [
    ([1 * MS] * 100, [1 * MS, 3 * MS, 4 * MS, 2 * MS] * 25),
    ([260 * US, 260 * US, 260 * US, 7 * MS] * 25, [1500 * US, 3 * MS, 3 * MS, 10 * MS] * 25)], ids=["some", "all"])
def test_late_wakeups_are_noise(tr, before, after):
    def sleeping(cold_start, *times):
        def work(run):
            for time in times:
                with run.inside("nap"):
                    run.work(cold_start)
                    run.off_cpu(time)
        return work

    save(tr, "before", sleeping(100, *before))
    save(tr, "after", sleeping(1 * US, *after))
    tr("report", "-d", "before", "--diff", "after", "--fail-over", "10%")
    assert all(row["noise"] for row in report(tr, "-d", "before", "--diff", "after").values())
    assert "ms   :" not in tr("graph", "-d", "before", "--diff", "after").stdout


@pytest.mark.parametrize("count, time, expected", [(20, 2 * MS, {"work"}), (1, 40 * MS, set())])
def test_a_base_that_was_preempted(tr, count, time, expected):
    """One long call may be a loop that runs until some time, and so has not grown."""
    def preempted(run):
        for number in range(count):
            with run.inside("work"):
                run.work(time // 2)
                run.off_cpu(20 * MS if number == 0 else 0, preempted=True)

    save(tr, "before", preempted)
    save(tr, "after", calls(work=(count, time)))
    assert regressed(tr) == expected


def test_functions_that_grow_together_do_not_excuse_each_other(tr):
    save(tr, "before", calls(1, 0.1, steady=(100, 100 * US), parse=(100, 200 * US), render=(100, 200 * US)))
    save(tr, "after", calls(2, 0.1, steady=(100, 100 * US), parse=(100, 280 * US), render=(100, 280 * US)))
    assert regressed(tr) == regressed(tr, command="graph") == {"parse", "render"}


def test_a_folded_row_is_noise_only_if_its_largest_change_is(tr):
    save(tr, "before", calls(1, large=(100, 900 * US), gone=(100, 100 * US), minor=(100, 1 * US)))
    save(tr, "after", calls(2, large=(100, 900 * US), gone=(5, 100 * US), minor=(100, 1 * US)))
    graph = tr("graph", "-d", "before", "--diff", "after", "--min-pct", 30).stdout
    assert re.findall(r"ms (.) :.*more under", graph) == [" "]


def test_a_trace_without_context_switches_is_pointed_out(build, tr):
    program = build("int main(void) { return 0; }\n", "-pg")
    tr.record("--no-sched", "-d", "plain", program)
    save(tr, "before", calls(1, **USUAL))
    assert "plain has no context switches" in tr("report", "-d", "before", "--diff", "plain").stderr
    assert "plain has no context switches" in tr("graph", "-d", "plain", "--callers", "linux:schedule",
                                                 status=None).stderr
