"""The Parquet tables, as far as they can be checked without an engine. tests/engines has the rest."""

import struct

import pytest

from fleets import record_at_once, report
from harness import Tracer
from test_exports import varints


def varint(data, at):
    end = next(end for end in range(at, len(data)) if data[end] < 128) + 1
    return next(varints(data[at:end])), end


def read_thrift(data, at, kind=12):
    """A value of Thrift's compact protocol, and where it ends. A struct is a dictionary by field number."""
    if kind == 12:
        fields = {}
        while data[at]:
            assert data[at] < 16, "tracery writes each field's number in full"
            number, after = read_thrift(data, at + 1, 5)
            fields[number], at = read_thrift(data, after, data[at])
        return fields, at + 1
    if kind == 9:
        items, kind = [], data[at] & 15
        count, at = (data[at] >> 4, at + 1) if data[at] < 0xf0 else varint(data, at + 1)
        for _ in range(count):
            item, at = read_thrift(data, at, kind)
            items.append(item)
        return items, at
    number, at = varint(data, at)
    return (data[at:at + number], at + number) if kind == 8 else (number >> 1 ^ -(number & 1), at)


def footer_of(tr, *options):
    tr("dump", "-d", "runs", "-o", "table.parquet", *options)
    data = (tr.cwd / "table.parquet").read_bytes()
    size, = struct.unpack("<I", data[-8:-4])
    footer, end = read_thrift(data, len(data) - 8 - size)
    assert data[:4] == data[-4:] == b"PAR1" and end == len(data) - 8
    at = 4
    for chunk in (chunk[3] for group in footer[4] for chunk in group[1]):
        assert chunk.get(11, chunk[9]) == at
        at += chunk[7]
    assert at == len(data) - 8 - size
    return {"rows": footer[3], "groups": [group[3] for group in footer[4]],
            "columns": [element[4].decode() for element in footer[2][1:]]}


@pytest.fixture(scope="module")
def job(tmp_path_factory, build):
    tr = Tracer(tmp_path_factory.mktemp("job"))
    record_at_once(tr, build("fleet.c", "-pg", "-pthread"), [5, 40000], "-A", "nap@arg1/i32")
    return tr


@pytest.mark.parametrize("options", ["", "-N descend", "-t 100s"])
def test_a_row_for_each_call(job, options):
    footer = footer_of(job, *options.split())
    assert footer["rows"] == sum(footer["groups"]) == sum(
        row["call"] for row in report(job, "-d", "runs", *options.split()).values())
    assert all(rows <= 122880 for rows in footer["groups"])
    assert footer["columns"] == ("trace host process thread id parent depth name module start duration self estimated "
                                 "recursive calls arguments result").split()


def test_the_summaries_have_rows_for_each_trace(job):
    assert footer_of(job, "--table", "functions")["groups"] == [len(report(job, "-d", f"runs/rank{rank}")) for rank in (0, 1)]
    assert footer_of(job, "--table", "waits")["groups"] == [
        len(job("report", "--waits", "--format", "csv", "-d", f"runs/rank{rank}").stdout.splitlines()) - 1 for rank in (0, 1)]


def test_errors(job, tr, build):
    assert "give -o FILE.parquet" in job("dump", "-d", "runs", "--table", "waits", "-o", "x.json", status=1).stderr
    assert "No space left" in job("dump", "-d", "runs", "--format", "parquet", "-o", "/dev/full", status=1).stderr
    tr.record("--no-waits", build("fleet.c", "-pg", "-pthread"))
    assert "has no waits" in tr("dump", "--table", "waits", "-o", "waits.parquet", status=1).stderr
    assert not (tr.cwd / "waits.parquet").exists()
