"""Views of a trace with more call paths than a reader holds: exact, and in memory that follows what is shown."""

import json
import os
import random
import re
import shlex
import shutil

import pytest

from blocks import encode
from harness import IS_SANITIZED, TRACERY, Tracer
from made_up import ENTRY_BY_ID, EXIT, Run
from test_page import entries, page_data
from test_summaries import let_the_clock_tick
from tmux import Terminal

FAN, LEVELS = 12, 4
BUSH = sum(FAN ** level for level in range(1, LEVELS + 1))
MS = 1_000_000


def bush_of(run, levels):
    """The ops, times and ids of calls that each have a path of their own, and 1 ns of self time."""
    if not levels:
        return b"", b"", b""
    ops, times, ids = bush_of(run, levels - 1)
    return ((bytes([ENTRY_BY_ID]) + ops + bytes([EXIT])) * FAN, (encode(0) + times + encode(1)) * FAN,
            b"".join(encode(2 * run.id_of(f"f{number}")) + ids for number in range(FAN)))


def save_thicket(folder, bushes):
    """`slow` is long only in sum: a reader that judged it by one part of the trace would drop it."""
    run = Run(ops_per_chunk=0)
    ops, times, ids = bush_of(run, LEVELS)
    with run.inside("main"):
        for number in range(bushes):
            with run.inside(f"bush{number}"):
                run.ops += ops
                run.times += times
                run.wide += ids
                run.work(BUSH)
                run.written_until = run.time
                run.stacks[0][-1].callees += BUSH
                run.end_chunk()
                run.begin_chunk()
                run.off_cpu(3)
            with run.inside("step"):
                run.call("slow", MS)
                run.call("quick", 7)
    run.save(folder / "tr.data")
    let_the_clock_tick(folder / "tr.data")
    return Tracer(folder)


@pytest.fixture(scope="module")
def thicket(tmp_path_factory):
    return save_thicket(tmp_path_factory.mktemp("thicket"), 50)


def graph(tr, *options):
    lines = tr("graph", *options).stdout.splitlines()
    return [" ".join(line.replace("|", "").replace("+-", "").split()) for line in lines if re.search(r": .*\(\d", line)]


def test_the_long_branches(thicket):
    for _ in "built", "kept":
        assert graph(thicket, "--min-pct", 5) == [
            "51.131 ms : (1) prog", "51.131 ms : (1) main", "50.000 ms : (50) step", "50.000 ms : (50) slow",
            "0.350 us : (50) [1 more under 5%]", "1.131 ms : (50) [50 more under 5%]"]
    assert graph(thicket, "--min-pct", 1)[-1] == "1.131 ms : (50) [50 more under 1%]"


def test_the_callers(thicket):
    assert graph(thicket, "--callers")[1:] == [
        "50.000 ms : (50) slow", "50.000 ms : (50) step", "50.000 ms : (50) main",
        f"1.131 ms : ({50 * (BUSH + 4) + 1}) [{FAN + 50 + 4} more under 1%]"]
    assert graph(thicket, "--callers", "quick") == [f"0.350 us : (50) {name}" for name in ("quick", "step", "main")]
    assert "did you mean" in thicket("graph", "--callers", "quack", status=1).stderr


def test_one_function_and_its_backtraces(thicket):
    assert graph(thicket, "step") == ["50.000 ms : (50) step", "50.000 ms : (50) slow", "0.350 us : (50) quick"]
    assert re.search(r"#0: hit 50, time  50.000 ms\n   \[0\] main .*\n   \[1\] step .*\n\n=",
                     thicket("graph", "step").stdout)


def test_the_backtraces_of_a_large_tree_are_counted(thicket):
    """`f3` is outermost on the paths that have no other `f3`."""
    [count] = re.findall(r"=\n \[at least (\d+) more under 5%\]\n", thicket("graph", "f3", "--min-pct", 5).stdout)
    paths = 50 * sum((FAN - 1) ** level for level in range(LEVELS))
    assert 0.98 * paths < int(count) <= paths


def test_a_function_that_a_large_tree_lacks(thicket, tr):
    trace = thicket.cwd / "tr.data"
    for more in [], ["--callers"], ["--diff", trace]:
        done = tr("graph", "-d", trace, "-N", "quick", "quick", *more, status=1)
        assert "the trace shows no call of it" in done.stderr and not done.stdout


def save_random_run(folder, seed, bushes):
    """Its bushes take no time, and lie within one call. They only make the tree too large to hold."""
    chance = random.Random(seed)
    run = Run(ops_per_chunk=700)

    def make_calls(levels):
        for _ in range(chance.randrange(4) if levels else 0):
            with run.inside(chance.choice("abcde")):
                run.work(chance.choice([1, 1, 30, 900]))
                if chance.random() < 0.05:
                    run.off_cpu(chance.randrange(1, 2000))
                make_calls(levels - 1)

    with run.inside("main"):
        for _ in range(40):
            make_calls(8)
        with run.inside("hedge"):
            ops, times, ids = bush_of(run, LEVELS)
            for number in range(bushes):
                with run.inside(f"bush{number}"):
                    run.ops, run.times, run.wide = run.ops + ops, run.times + bytes(len(times)), run.wide + ids
                    run.end_chunk()
                    run.begin_chunk()
    run.save(folder)


@pytest.fixture(scope="module")
def random_runs(tmp_path_factory):
    """Two runs with a small tree, and the same two with a large one."""
    tracers = [Tracer(tmp_path_factory.mktemp("runs")) for _ in range(2)]
    for tr, bushes in zip(tracers, (0, 14)):
        save_random_run(tr.cwd / "tr.data", 1, bushes)
        save_random_run(tr.cwd / "after", 2, bushes)
    return tracers


@pytest.mark.parametrize("diff", ["", "--diff after"])
@pytest.mark.parametrize("options", ["--min-pct 0.3", "c", "c --min-pct 1", "--callers --min-pct 0.3",
                                     "--callers c --min-pct 0", "--callers c --min-pct 2"])
def test_a_part_is_as_in_the_whole_tree(random_runs, options, diff):
    def lines_of(tr):
        text = tr("graph", "-f", "+self", *options.split(), *diff.split()).stdout
        lines = text.replace("at least ", "").replace("~", " ").splitlines()
        # Among all callers, the last branch has the functions of the bushes.
        return sorted(lines[:-2] if options.startswith("--callers --") else lines)

    whole, part = map(lines_of, random_runs)
    assert part == whole and len(whole) > 30


def test_only_a_large_trace_folds_the_callers_of_a_function_unasked(random_runs):
    for tr, share in zip(random_runs, ("0", "0.01")):
        assert tr("graph", "--callers", "c").stdout == tr("graph", "--callers", "c", "--min-pct", share).stdout


def test_the_table_of_a_large_page_is_as_that_of_a_small_one(random_runs):
    def rows_of(tr):
        data = page_data(tr)
        rows = {data["frames"][row[1]][1]: row[2:] for row in entries(data["profiles"][0]["rows"])}
        return [rows[name] for name in [*"abcde", "main", "linux:schedule"]]

    assert rows_of(random_runs[1]) == rows_of(random_runs[0])


def test_a_profile_keeps_the_longest_paths_and_all_the_time(thicket):
    done = thicket("dump", "--format=flame-graph", "--sample-time=1ns", "--max-nodes=100")
    stacks = {stack: int(time) for stack, time in (line.rsplit(" ", 1) for line in done.stdout.splitlines())}
    assert stacks == {"main;step;slow": 50 * MS, "main;step": 350} | {f"main;bush{n}": BUSH + 3 for n in range(50)}
    assert re.search(r"kept 53 call paths; those of less than \d+ns", done.stderr)


def test_a_profile_of_many_threads_keeps_all_their_time(tr, build):
    """Each thread's tree is small, but together they are pruned on the way."""
    tr.record(build("""
        #include <pthread.h>
        void right(int levels);
        void left(int levels) { if (levels) { left(levels - 1); right(levels - 1); } }
        void right(int levels) { if (levels) { left(levels - 1); right(levels - 1); } }
        void *work(void *unused) { left(16); return unused; }
        int main(void)
        {
            for (pthread_t thread, count = 0; count < 5; count++)
                if (pthread_create(&thread, 0, work, 0) || pthread_join(thread, 0))
                    return 1;
            return 0;
        }""", "-pg", "-pthread"))

    def times(most):
        done = tr("dump", "--format=speedscope", f"--max-nodes={most}")
        return [sum(profile["weights"]) for profile in json.loads(done.stdout)["profiles"]], done.stderr

    kept, note = times(1000)
    assert kept == times(0)[0] and re.search(r"kept [\d,]+ call paths", note)


def test_the_page_has_a_whole_table(thicket):
    data = page_data(thicket)
    [profile] = data["profiles"]
    rows = {data["frames"][row[1]][1]: row[2:] for row in entries(profile["rows"])}
    assert {name: row[:3] for name, row in rows.items()} == {
        row["name"]: [row["call"], row["total"], row["self"]]
        for row in json.loads(thicket("report", "--format=json").stdout)}
    paths = entries(profile["paths"])
    assert rows["main"][3] == paths[0][5] == 150 and rows["step"][3] == 0
    assert sum(path[4] for path in paths) == paths[0][3] and profile["omitsMore"]


def test_a_page_that_compares_keeps_what_is_long_on_either_side(thicket, tr):
    run = Run()
    with run.inside("main"), run.inside("bush7"), run.inside("f1"), run.inside("f2"), run.inside("f3"):
        run.call("f4", 9 * MS)
    run.save(tr.cwd / "tr.data")
    numbers = page_data(tr, "--diff", thicket.cwd / "tr.data")["profiles"][0]["paths"]
    sides = [(numbers[at + 2:at + 5], numbers[at + 6:at + 9]) for at in range(0, len(numbers), 10)]
    assert [other for base, other in sides if base == [1, 9 * MS, 9 * MS]] == [[1, 1, 1]]


def test_a_path_is_exact_over_all_runs_of_a_program(tr, build):
    """`twig` is long in one run, and far too short to be kept for its own sake in the other."""
    program = build("""
        #include <unistd.h>
        void right(int levels);
        void left(int levels) { if (levels) { left(levels - 1); right(levels - 1); } }
        void right(int levels) { if (levels) { left(levels - 1); right(levels - 1); } }
        void twig(int is_long) { if (is_long) usleep(100000); }
        int main(int argc, char **argv)
        {
            twig(argc > 1);
            if (argc > 1)
                return execl(argv[0], argv[0], NULL);
            left(18);
            return 0;
        }""", "-pg")
    tr.record(program, "first")
    data = page_data(tr)
    assert [path[2] for path in entries(data["profiles"][0]["paths"]) if data["frames"][path[1]][1] == "twig"] == [2]


def test_the_terminal_ui_says_what_it_folds(thicket):
    if " tui " not in thicket("--version").stdout:
        pytest.skip("built without ncursesw")
    with Terminal(shlex.join([str(TRACERY), "tui"]), thicket.cwd) as ui:
        ui.expect(r"50\.000 ms .* 50 .*slow$")
        ui.press("End", *["Right"] * 8).expect_selected(r"\(short calls\)$")
        ui.press("F", "G", "Home", "/").type("quick").press("Enter").expect_selected("quick$")
        ui.press("g").expect("Callers, in prog", r" 50 .*step$", "Callees, in prog")


@pytest.fixture(scope="module")
def forest(tmp_path_factory):
    tr = save_thicket(tmp_path_factory.mktemp("forest"), 250)
    yield tr
    shutil.rmtree(tr.cwd)


@pytest.mark.skipif(IS_SANITIZED, reason="a sanitized command takes much memory anyway")
@pytest.mark.parametrize("words", ["graph --min-pct 5", "graph --callers", "graph f3 --min-pct 5",
                                   "graph --min-pct 5 --diff tr.data", "graph --callers --diff tr.data",
                                   "dump -o t.html", "dump -o t.pprof",
                                   "dump --format=callgrind"])
def test_memory_and_summaries_do_not_follow_the_paths(forest, words):
    """A node for each of these 5.6 million paths would take over 1,000 MB. Each core has a tree of its own."""
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    Tracer(forest.cwd, ["taskset", "-c", cores, "prlimit", f"--data={400 << 20}"])(*words.split())
    assert 0 < sum(path.stat().st_size for path in forest.cwd.glob("tr.data/summary-*")) <= 20_000_000


def test_old_summaries_make_way(thicket, tr):
    trace = shutil.copytree(thicket.cwd / "tr.data", tr.cwd / "tr.data", ignore=shutil.ignore_patterns("summary-*"))
    tr("report")
    [old] = trace.glob("summary-*")
    os.truncate(old, 20_000_000)
    (trace / "summary-mine.txt").write_bytes(bytes(20_000_000))
    tr("graph", "--min-pct", 5)
    assert not old.exists() and len(list(trace.glob("summary-*"))) == 3


def test_the_names_of_a_deep_tree_stay_on_the_screen(tr):
    run = Run()
    for level in range(60):
        run.call("aside", 1)
        run.enter(f"level{level}")
    for _ in range(60):
        run.leave()
    run.save(tr.cwd / "tr.data")
    with Terminal(f"{shlex.quote(str(TRACERY))} graph --no-pager; read more", tr.cwd, height=200) as terminal:
        lines = terminal.expect("level59$").splitlines()
    assert len([line for line in lines if re.search(r" : .*\+-\(1\) level\d+$", line)]) == 60
    assert any(line.endswith(" : [ 56]           +-(1) level59") for line in lines)
    assert " " * 3 * 59 + " +-(1) level59" in tr("graph").stdout
