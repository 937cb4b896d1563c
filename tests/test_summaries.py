"""The totals and the tree of a long trace are kept, and never stand in for another trace's."""

import os
import random
import resource
import shutil
import time

import pytest

from blocks import encode, read_blocks
from harness import Tracer, needs_root

PROGRAM = """
#include <stdlib.h>
void leaf(void) { }
void branch(void) { for (int i = 0; i < 1000; i++) leaf(); }
int main(int argc, char **argv) { for (int i = atoi(argv[1]); i > 0; i--) branch(); return 0; }
"""
COMMANDS = ["report", "graph"]


def let_the_clock_tick(trace):
    """A summary counts only if it is younger than the trace, by the file system's coarse clock."""
    probe, newest = trace.parent / "probe", max(path.stat().st_ctime_ns for path in trace.iterdir())
    probe.touch()
    while probe.stat().st_mtime_ns <= newest:
        time.sleep(0.002)
        probe.touch()


@pytest.fixture(scope="module")
def original(build, tmp_path_factory):
    tr = Tracer(tmp_path_factory.mktemp("original"))
    tr.record(build(PROGRAM, "-pg"), 1100)
    return tr.cwd / "tr.data"


@pytest.fixture
def trace(original, tmp_path):
    folder = shutil.copytree(original, tmp_path / "tr.data")
    let_the_clock_tick(folder)
    return folder


def summaries(trace):
    return {path: path.stat().st_mtime_ns for path in trace.glob("summary-*")}


def rewrite(path, change):
    block, = read_blocks(path)
    block.body = change(block.body)
    path.write_bytes(bytes(block))


@pytest.mark.parametrize("words", ["report", "report -f all,p99 --srcline", "report --task", "graph -f all",
                                   "report --by module --compensate", "graph --callers leaf"])
def test_the_second_answer_is_the_first(tr, trace, words):
    first = tr(*words.split())
    kept = summaries(trace)
    assert {path.stat().st_mode & 0o777 for path in kept} == {0o600}
    second = tr(*words.split())
    assert (second.stdout, second.stderr, summaries(trace)) == (first.stdout, first.stderr, kept)


@pytest.mark.parametrize("command", COMMANDS)
def test_only_an_unfiltered_answer_comes_from_it(tr, trace, command):
    tr(command)
    rewrite(*summaries(trace), lambda body: body.replace(encode(1_100_000), encode(1_234_567)))
    assert "1234567" in tr(command).stdout
    for options in ("-D 9", "-N atoi", "-r 0us~", "--no-sched", "--no-libcall", "--compensate"):
        assert "1100000" in tr(command, *options.split()).stdout, options


@pytest.mark.parametrize("command", COMMANDS)
def test_damage_is_found_every_time(tr, trace, command):
    whole, calls = tr(command).stdout, trace / "calls-000001"
    before, data = calls.stat(), bytearray(calls.read_bytes())
    data[[block for block in read_blocks(calls) if block.call_count][1].end - 1] ^= 1
    with calls.open("r+b") as file:
        file.write(data)
    os.utime(calls, ns=(before.st_atime_ns, before.st_mtime_ns))
    let_the_clock_tick(trace)
    for done in tr(command), tr(command):
        assert "is damaged" in done.stderr and done.stdout != whole


def test_another_trace_in_its_place(build, tr, trace):
    assert tr.counts()["leaf"] == 1_100_000
    for count in (1001, 1002):
        tr.record(build(PROGRAM, "-pg"), count)
        let_the_clock_tick(trace)
        for path in summaries(tr.cwd / "tr.data.old"):
            shutil.copy(path, trace)
        assert tr.counts()["leaf"] == count * 1000


def test_a_trace_that_may_still_grow_has_none(tr, trace):
    (trace / "meta").write_bytes(b"".join(map(bytes, read_blocks(trace / "meta")[:-1])))
    assert "incomplete" in tr("report").stderr and not summaries(trace)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_bad_summary_is_only_an_input(tr, trace, command):
    whole, chance = tr(command).stdout, random.Random(1)
    path, = summaries(trace)
    sound = path.read_bytes()
    for spoilt in (b"", sound[:-1], sound[:-1] + b"\x7f"):
        path.write_bytes(spoilt)
        assert tr(command).stdout == whole and path.stat().st_size > 72

    def scramble(body):
        body = bytearray(body)
        for position in chance.sample(range(10, len(body)), 8):
            body[position] = body[position] & 0x80 | chance.choice([0, 1, 2, 127])
        return bytes(body)

    for _ in range(15):
        path.write_bytes(sound)
        rewrite(path, scramble)
        tr(command)


def test_a_link_in_its_place_is_not_written_through(tr, trace):
    whole, victim = tr("report").stdout, tr.cwd / "victim"
    path, = summaries(trace)
    victim.write_text("mine")
    path.unlink()
    path.symlink_to(victim)
    assert tr("report").stdout == whole and victim.read_text() == "mine"


def test_where_it_cannot_be_written(tr, trace):
    limited = tr("report", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))
    assert not summaries(trace)
    trace.chmod(0o500)
    try:
        done = tr("report")
    finally:
        trace.chmod(0o700)
    assert (done.stdout, done.stderr) == (limited.stdout, limited.stderr)


@needs_root
def test_what_root_reads_stays_its_owners(tr, trace):
    os.chown(trace, 4242, 4243)
    tr("report")
    assert [(path.stat().st_uid, path.stat().st_gid) for path in summaries(trace)] == [(4242, 4243)]
