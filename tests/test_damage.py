"""A damaged trace shows all that is left of it, and says what is not."""

import random
import re
import shutil
from collections import Counter

import pytest

from blocks import CHUNK, HEADER_SIZE, read_blocks
from harness import Tracer

# Long strings fill many chunks with few calls.
PROGRAM = """
#include <pthread.h>
#include <string.h>
static char text[4000];
void leaf(const char *argument) { }
void phase(void) { for (int i = 0; i < 70; i++) leaf(text); }
void *work(void *unused) { for (int i = 0; i < 150; i++) phase(); return 0; }
int main(void)
{
    pthread_t thread;
    memset(text, 'x', sizeof(text) - 1);
    pthread_create(&thread, 0, work, 0);
    pthread_join(thread, 0);
    work(0);
    return 0;
}
"""
CALLS = "calls-000001"
READERS = [["report"], ["graph"], ["dump", "--no-args"], ["dump", "--chrome", "--no-args"], ["info"]]
ROW = re.compile(r" (.{10}) \[ *(\d+)\] +(\d+\.\d+) \| ( *leaf\(\);)")
LOSS = re.compile(r"tr\.data/calls-.*thread (\d+) lost its calls from (\d+\.\d+) to (\d+\.\d+)")


def ns(timestamp):
    return int(timestamp.replace(".", ""))


def replay(tr):
    return tr("replay", "--no-args", "-f", "duration,tid,time")


def leaves(text):
    return {(int(tid), ns(time), duration, call) for duration, tid, time, call in ROW.findall(text)}


class Original:
    def __init__(self, tr):
        self.folder = tr.cwd / "tr.data"
        # Without the index, which would make up for damaged headers; test_large_traces.py has that.
        self.chunks = [block for block in read_blocks(self.folder / CALLS) if block.kind == CHUNK]
        (self.folder / CALLS).write_bytes(b"".join(map(bytes, self.chunks)))
        done = replay(tr)
        self.replay, self.leaves, self.counts = done.stdout, leaves(done.stdout), tr.counts()
        rows = tr("replay", "--no-args", "--no-merge", "-f", "tid,time").stdout
        times = sorted((int(tid), ns(time)) for tid, time in re.findall(r"(\d+)\] +(\S+) \|.*leaf", rows))
        self.ends = {entry: exit_time for entry, (_, exit_time) in zip(times[::2], times[1::2])}
        assert done.stderr == "" and self.counts["leaf"] == len(self.leaves) == 2 * 150 * 70
        assert min(Counter(chunk.task for chunk in self.chunks).values()) > 5


@pytest.fixture(scope="module")
def original(build, tmp_path_factory):
    tr = Tracer(tmp_path_factory.mktemp("original"))
    # With one thread, the recorder writes a single calls file.
    tr.record("--num-thread=1", "--no-event", "--no-libcall", "--max-string=4000", "-A", "leaf@arg1/s",
              build(PROGRAM, "-pg", "-pthread"))
    return Original(tr)


@pytest.fixture
def trace(original, tmp_path):
    return shutil.copytree(original.folder, tmp_path / "tr.data")


def flip(path, offset, bit=0):
    data = bytearray(path.read_bytes())
    data[offset] ^= 1 << bit
    path.write_bytes(data)


def graph_counts(text):
    counts = Counter()
    for count, name in re.findall(r"\((\d+)\) (\w+)$", text, re.MULTILINE):
        counts[name] += int(count)
    del counts["prog"]
    return counts


def check_loses_just(tr, original, lost):
    done = replay(tr)
    shown = leaves(done.stdout)
    assert shown <= original.leaves

    # A call that touches a lost chunk may lack an end. Every other one is there, and none from within.
    for call in original.leaves:
        start, end = call[1], original.ends[call[:2]]
        own = [chunk for chunk in lost if chunk.tid == call[0]]
        if any(chunk.first_time < start and end < chunk.last_time for chunk in own):
            assert call not in shown
        elif all(end < chunk.first_time or chunk.last_time < start for chunk in own):
            assert call in shown

    ranges = [(int(tid), ns(start), ns(end)) for tid, start, end in LOSS.findall(done.stderr)]
    for chunk in lost:
        assert any(tid == chunk.tid and start <= chunk.first_time and chunk.last_time <= end
                   for tid, start, end in ranges), done.stderr
    for chunk in original.chunks:
        is_named = any(tid == chunk.tid and start < chunk.last_time and chunk.first_time < end
                       for tid, start, end in ranges)
        assert chunk in lost or not is_named, done.stderr

    others = {" ".join(reader): tr(*reader) for reader in READERS}
    assert {other.stderr for other in others.values()} == {done.stderr}
    counts = tr.counts()
    assert graph_counts(others["graph"].stdout) == counts
    ends = re.findall(r" (\w+)\(\);|\} /\* (\w+) \*/|^\[\d+\] (\w+)", done.stdout, re.MULTILINE)
    assert Counter(map("".join, ends)) == counts


@pytest.mark.parametrize("seed", range(8))
def test_flipped_bits_lose_only_their_chunks(tr, original, trace, seed):
    chance = random.Random(seed)
    lost = chance.sample(original.chunks, chance.choice([1, 1, 2, 6]))
    for chunk in lost:
        end = chance.choice([chunk.offset + HEADER_SIZE, chunk.end])
        flip(trace / CALLS, chance.randrange(chunk.offset, end), chance.randrange(8))
    check_loses_just(tr, original, lost)


@pytest.mark.parametrize("sequence", [0, 3, 4])
def test_damage_where_the_work_is_divided(tr, original, trace, sequence):
    lost = [chunk for chunk in original.chunks if chunk.sequence == sequence]
    flip(trace / CALLS, lost[0].offset)
    flip(trace / CALLS, lost[1].end - 1)
    check_loses_just(tr, original, lost)


@pytest.mark.parametrize("chunk, extra", [(0, 0), (0, 30), (5, 0), (9, HEADER_SIZE), (-1, HEADER_SIZE + 9)])
def test_truncated_calls(tr, original, trace, chunk, extra):
    (trace / CALLS).write_bytes((trace / CALLS).read_bytes()[:original.chunks[chunk].offset + extra])
    check_loses_just(tr, original, original.chunks[chunk:])


def test_missing_calls_file(tr, original, trace):
    (trace / CALLS).unlink()
    check_loses_just(tr, original, original.chunks)


def test_bytes_missing_from_the_middle(tr, original, trace):
    data, lost = (trace / CALLS).read_bytes(), original.chunks[6]
    (trace / CALLS).write_bytes(data[:lost.offset + HEADER_SIZE + 8] + data[lost.end - 8:])
    check_loses_just(tr, original, [lost])


@pytest.mark.parametrize("name", ["calls-000002", "calls-000001.bak"])
def test_a_copied_file_counts_no_call_twice(tr, original, trace, name):
    shutil.copy(trace / CALLS, trace / name)
    assert replay(tr).stdout == original.replay
    assert tr.counts() == original.counts


def check_keeps_every_call(tr, original, warning):
    done = replay(tr)
    assert re.search(warning, done.stderr)
    assert re.findall(r"^.*\d \| *", done.stdout, re.M) == re.findall(r"^.*\d \| *", original.replay, re.M)
    assert sorted(tr.counts().values()) == sorted(original.counts.values())
    for reader in [["graph"], ["info"], ["info", "--task"], ["replay", "-F", "phase", "-t", "1s"]]:
        assert re.search(warning, tr(*reader).stderr)


def test_a_flipped_bit_in_each_meta_block_loses_no_call(tr, original, trace):
    chance, whole = random.Random(1), (trace / "meta").read_bytes()
    for block in {block.kind: block for block in read_blocks(trace / "meta")}.values():
        flip(trace / "meta", chance.randrange(block.offset, block.end), chance.randrange(8))
        check_keeps_every_call(tr, original, f"tr.data/meta is damaged .* {block.offset} to {block.end}")
        (trace / "meta").write_bytes(whole)


@pytest.mark.parametrize("fraction", [0, 0.3, 0.7, 0.999])
def test_truncated_meta_loses_no_call(tr, original, trace, fraction):
    data = (trace / "meta").read_bytes()
    (trace / "meta").write_bytes(data[:int(len(data) * fraction)])
    check_keeps_every_call(tr, original, "tr.data is incomplete")


def test_missing_meta_loses_no_call(tr, original, trace):
    (trace / "meta").unlink()
    check_keeps_every_call(tr, original, "tr.data/meta is missing")


@pytest.mark.parametrize("mark", ["", "tracery trace for", "tracery trace format 0\n", "Tracery",
                                  "tracery trace format -1\n", None])
def test_a_damaged_mark_loses_nothing(tr, original, trace, mark):
    (trace / "format").unlink()
    if mark is not None:
        (trace / "format").write_text(mark)
    done = replay(tr)
    assert done.stdout == original.replay
    assert "tr.data/format is damaged" in done.stderr


@pytest.mark.parametrize("reader", [["replay"], *READERS], ids=" ".join)
def test_a_newer_version_is_refused_by_name(tr, trace, reader):
    (trace / "format").write_text("tracery trace format 27\n")
    done = tr(*reader, status=1)
    assert done.stdout == ""
    assert "format version 27" in done.stderr and "newer tracery" in done.stderr
