"""Totals by function and by thread, and the difference between two traces."""

import csv
import re
import statistics

import pytest

from harness import nanoseconds


@pytest.fixture
def kitchen(build, tr):
    program = build("kitchen.c", "-pg", "-fno-builtin", name="kitchen")
    tr.record("--no-event", "-F", "main", program)
    return program


def table(tr, *options):
    """The rows by their last cell, in order."""
    heading, *rows = csv.reader(tr("report", "--format=csv", *options).stdout.lstrip("#").splitlines())
    return {row[-1]: dict(zip(heading, row)) for row in rows}


def test_totals_agree_with_the_calls(tr, kitchen):
    rows = table(tr, "-f", "all")
    assert {name: int(row["Calls"]) for name, row in rows.items()} == {
        "main": 1, "cook": 2, "chop": 3, "strlen": 3, "wash": 8, "heat": 2, "stir": 6, "simmer": 1,
        "usleep": 1, "serve": 1, "plate": 1}
    assert sum(int(row["Self time"]) for row in rows.values()) == int(rows["main"]["Total time"])

    calls = re.findall(r"<== \d+/(\d): ip \(stir\), time \(\d+:(\d+)\)", tr("replay", "--flat").stdout)
    times, stir = [int(time) for _, time in calls], rows["stir"]
    assert int(stir["Total time"]) == sum(int(time) for depth, time in calls if depth == "2")
    assert [int(stir[f"Total {key}"]) for key in ("min", "max", "avg")] == [min(times), max(times),
                                                                            sum(times) // 6]
    assert float(stir["Total stdv"][:-1]) == pytest.approx(
        100 * statistics.pstdev(times) / 6 ** 0.5 / statistics.mean(times), abs=0.02)


@pytest.mark.parametrize("options, column", [
    ("-f all", "Total time"), ("-s self", "Self time"), ("-s call", "Calls"), ("-f size -s size", "Size"),
    ("-f all -s total_min", "Total min"), ("--avg-total", "Total avg"), ("--avg-self", "Self avg"),
    ("--avg-self -s max", "Self max"),
])
def test_sorting(tr, kitchen, options, column):
    values = [int(row[column]) for row in table(tr, *options.split()).values()]
    assert values == sorted(values, reverse=True) and len(set(values)) > 2


def test_sort_keys_add_up(tr, kitchen):
    assert list(table(tr, "-s", "call", "-s", "func"))[:6] == ["wash", "stir", "chop", "strlen", "cook",
                                                               "heat"]


@pytest.mark.parametrize("option", ["--task", "--threads"])
def test_threads(build, tr, option):
    tr.record("--no-event", build("maze.cpp", "-O2", "-pg", "-pthread"), 1, 3, "together")
    rows = [row.split(",")
            for row in tr("report", option, "--format=csv", "-s", "tid").stdout.splitlines()[1:]]
    assert len(rows) == 3
    for _, _, tid, count, name in rows:
        assert (int(count), name) == (sum(tr.counts("--tid", tid).values()), "prog")


def test_csv_and_html_keep_names_as_text(build, tr):
    tr.record("--no-event", "-F", "main", build("names.cpp", "-pg"))
    names = set(table(tr, "--demangle=full"))
    assert names >= {"over(int)", "over(double)", "int first<int, char>(int, char)",
                     "char first<char, int>(char, int)", 'operator"" _km(unsigned long long)'}
    assert table(tr)["over"]["Calls"] == "2"
    assert "first&lt;int, char&gt;" in tr("report", "--demangle=full", "--format=html").stdout


def test_diff(tr, kitchen):
    tr.record("--no-event", "-d", "other", "-F", "serve", "-F", "usleep", kitchen)
    base, other = table(tr), table(tr, "-d", "other")
    rows = table(tr, "--diff", "other")
    assert rows["wash"]["Calls"] == "-6" and rows["plate"]["Calls"] == "+0"
    assert int(rows["chop"]["Total time"]) == int(other["chop"]["Total time"]) - int(
        base["chop"]["Total time"])

    def order(column, *options):
        return [int(row[column]) for row in table(tr, "--diff", "other", "-s", "call", *options).values()]

    assert order("Calls")[:2] == [-6, -6]
    assert order("Calls", "--diff-policy", "no-abs") == sorted(order("Calls"), reverse=True)
    assert order("Calls (base)", "--diff-policy", "full", "--sort-column", 0)[:3] == [8, 6, 3]
    assert order("Calls (other)", "--diff-policy", "full", "--sort-column", 1)[:2] == [2, 1]

    percent = table(tr, "--diff", "other", "--diff-policy", "percent")
    assert percent["main"]["Total time"] == "N/A"
    assert float(percent["chop"]["Total time"][:-1]) == pytest.approx(
        100 * int(rows["chop"]["Total time"]) / int(base["chop"]["Total time"]), abs=0.01, rel=1e-4)
    assert list(table(tr, "--diff", "other", "-F", "plate", "-s", "func")) == ["plate", "wash"]


def test_diff_as_text(tr, kitchen):
    tr.record("--no-event", "-d", "other", "-F", "serve", kitchen)
    text = tr("report", "--diff", "other").stdout
    assert re.match(r"#\n# tracery diff\n#  \[0\] base: tr.data\t\(from .*\n#  \[1\] diff: other\t", text)
    assert nanoseconds(re.search(r"^(.{14}).* simmer$", text, re.M)[1]) <= -3e6
    assert re.search(r" {11}- +-.* simmer$", tr("report", "--diff", "other", "--diff-policy", "full").stdout,
                     re.M)
    for policy in ("compact", "percent", "full", "full,percent"):
        rows = tr("report", "--diff", "other", "--diff-policy", policy).stdout.splitlines()[5:]
        assert len({row.rindex(" ") for row in rows}) == 1, policy


@pytest.mark.parametrize("options, message", [
    ("-f cpu-count", "has no context switches"),
    ("-f speed", "'speed' is unknown here; choose from: total"),
    ("-s speed", "-s: 'speed' is unknown"), ("--avg-total --avg-self", "choose one"),
    ("--diff tr.data --task", "cannot be combined"), ("--diff absent", "absent"),
])
def test_refusals(tr, kitchen, options, message):
    done = tr("report", *options.split(), status=1)
    assert message in done.stderr and not done.stdout
