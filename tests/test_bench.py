"""The wide benchmark leaves no feature out."""

import re

from harness import ROOT

LINES = [line.split(maxsplit=1) for line in (ROOT / "tests/bench/wide.rows").read_text().splitlines()
         if line and not line.startswith("#")]
ROWS = [text.split() for kind, text in LINES if kind != "none"]
REASONS = {word: text.partition(": ")[2] for kind, text in LINES if kind == "none"
           for word in text.partition(": ")[0].split()}
CURE = "add a row to tests/bench/wide.rows, or a reason to have none"


def commands(tr):
    return re.findall(r"^  (\w+) {2,}[A-Z]", tr("--help").stdout, re.MULTILINE)


def options(tr, command):
    """Each as the set of its spellings."""
    found = re.findall(r"^  (?:(-\w),|   ) (--[\w-]+)", tr("help", command).stdout, re.MULTILINE)
    return [frozenset(filter(None, spellings)) for spellings in found]


def test_each_command_has_a_row(tr):
    assert {"record", "script"} < set(commands(tr))
    assert not set(commands(tr)) - {row[0] for row in ROWS} - set(REASONS), CURE


def test_each_option_has_a_row(tr):
    """One of the readers stands for the others, but an option of record needs a row of record."""
    readers = {"replay", "report", "graph", "info", "dump", "script"} - set(REASONS)
    of_record = set(options(tr, "record"))
    of_readers = {option for command in readers - {"script"} for option in options(tr, command)}
    assert len(of_record) > 40 and len(of_readers) > 40
    for wanted, takers in (of_record, {"record"}), (of_readers, readers):
        covered = {word for row in ROWS if row[0] in takers for word in row} | set(REASONS)
        assert not sorted(max(option, key=len) for option in wanted if not option & covered), CURE


def test_each_export_has_a_row(tr):
    listed = re.search(r"For dump: (.*?)\n  (?:-|    --)", tr("help", "dump").stdout, re.DOTALL)[1]
    formats = set(re.findall(r"[\w-]+", listed))
    assert "pprof" in formats
    assert not formats - {word.lstrip("-") for row in ROWS if row[0] == "dump" for word in row}, CURE


def test_each_exception_has_its_reason():
    assert all(REASONS.values())
