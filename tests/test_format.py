"""The reader against doc/format.md, and against the traces of earlier releases."""

import json
import random
import re
import struct
from dataclasses import replace

import pytest

import blocks
from blocks import Block, encode, plain_column, write_trace, zigzag
from harness import ROOT

KEPT = sorted(path for path in (ROOT / "tests/traces").iterdir() if path.is_dir())
MAIN, GREET, FIBER = 1, 2, 3
START = 5_000_000_000


@pytest.mark.parametrize("trace", KEPT, ids=lambda path: path.name)
@pytest.mark.parametrize("reader", [["replay", "-f", "time,duration,tid", "--srcline"],
                                    ["report", "-f", "total,self,call"]], ids=lambda words: words[0])
def test_a_kept_trace_reads_as_it_always_did(tr, trace, reader):
    done = tr(*reader, "-d", trace)
    assert [line for line in done.stderr.splitlines() if "JIT code is known from samples" not in line] == []
    assert done.stdout == trace.with_suffix(f".{reader[0]}").read_text()


@pytest.mark.parametrize("answer, question", [
    ("v2-waits.why", "report --why request"), ("v2-lines.dump", "dump"), ("v2-heap.heap", "report --heap --format=csv"),
    ("v2-python.slowest", "report --slowest 2 fetch --format=json")])
def test_a_kept_trace_gives_the_answer_that_it_always_did(tr, answer, question):
    path = ROOT / "tests/traces" / answer
    command_line = re.compile('"replay": ".*?"')  # it names this tracery and this folder
    given = tr(*question.split(), "-d", path.with_suffix("")).stdout
    assert command_line.sub("", given) == command_line.sub("", path.read_text())


def test_the_current_version_has_a_kept_trace(tr, build):
    tr.record(build("int main(void) { return 0; }\n", "-pg"))
    assert (tr.cwd / "tr.data/format").read_text() in [(trace / "format").read_text() for trace in KEPT]
    assert blocks.read_blocks(tr.cwd / "tr.data/meta")[-1] == Block(blocks.END)


def meta(*more):
    functions = [encode(0, 0x100 * i, 16, 0, 0, 0, name, "", "")
                 for i, name in enumerate(["main", "greet", "fiber"])]
    types = encode(0, 1, 1, 4, 0, 0, "") + encode(0, 2, 12, 8, 0, 0, "")
    return [Block(blocks.MODULE, encode(0, "/bin/prog", "")),
            Block(blocks.FUNCTIONS, encode(MAIN, *functions)),
            Block(blocks.SIGNATURES, types + encode(1, GREET, 1, 2, 2, 1, 1, 2)),
            Block(blocks.IMAGE, encode(1, 70, START, "/bin/prog")),
            Block(blocks.TASK, encode(1, 70, 70, 0, 1, 1, START, "prog")),
            *more,
            Block(blocks.END)]


def chunk(ops, times, long_times=b"", wide=b"", keys=(2 * MAIN,), details=encode(0, 0), values=b"",
          weights=(), runs=()):
    columns = [bytes(ops), bytes(times), long_times, wide, encode(*keys), details, values]
    columns += [encode(*weights), encode(*runs)] if runs else []
    return Block(blocks.CHUNK, b"".join(map(plain_column, columns)), task=1, pid=70, tid=70,
                 op_count=len(ops), function_limit=4, first_time=START, last_time=START + 10**6,
                 call_count=sum(op >= 16 for op in ops), untimed_count=max(len(ops) - len(times), 0))


def test_a_trace_written_from_the_specification(tr):
    arguments, result = encode(1 + 2 * 2, b"hi", zigzag(-7)), encode(zigzag(300))
    ops, times = zip((16, 0), (17, 10), (1, 255),  # main, and greet with values
                     (3, 10), (5, 100), (2, 20),  # greet by id, paused, then unwound
                     (6, 10), (208, 5), (0, 40), (7, 5),  # on a fiber
                     (9, 0), (0, 10))
    calls = chunk(ops, times, long_times=encode(2000), wide=encode(2 * GREET, b"\1"),
                  keys=[2 * MAIN, 2 * GREET + 1, *[0] * 191, 2 * FIBER],
                  details=encode(0, 0, 90, 1, 9, 0, 0, 3, b"new"),
                  values=encode(len(arguments), arguments, len(result), result))
    write_trace(tr.cwd / "tr.data", meta(), [calls])
    assert tr("replay").stderr == ""
    assert tr.shape() == "main(greet greet!) fiber"
    main, fiber = tr.calls()
    first, second = main.callees
    assert (first.arguments, first.result, first.duration) == ('"hi", -7', "300", 2000)
    assert (second.duration, fiber.duration, fiber.stack) == (30, 40, 9)
    assert main.duration == sum(times) - 255 + 2000 - 90 - 50


def test_an_untimed_run_written_from_the_specification(tr):
    calls = chunk([16, 10, 17, 18, 0, 0, 17, 0,  # main, a run of five ops, and a timed exit
                   18, 2, 18, 0, 0],  # an untimed exit outside a run, and a timed call
                  [0, 100, 50, 7, 3, 1, 20, 9], keys=[2 * MAIN, 2 * GREET, 2 * FIBER], details=encode(0, 0, 16),
                  weights=[MAIN, 2, GREET, 10, FIBER, 40], runs=[5, 3 << 15, 5 << 7])
    write_trace(tr.cwd / "tr.data", meta(), [calls])
    done = tr("replay", "-f", "time,duration,timing", "--no-merge")
    assert done.stderr == ""
    assert [line.split("|")[0].split() for line in done.stdout.splitlines()[1:]] == [
        ["5.000000000"], ["5.000000105"], ["5.000000123"],
        ["0.060", "us", "5.000000185", "estimated"], ["0.090", "us", "5.000000203", "estimated"],
        ["5.000000208"], ["0.050", "us", "5.000000258", "estimated"],
        ["5.000000265"], ["0.003", "us", "5.000000268", "estimated"],
        ["5.000000269"], ["0.020", "us", "5.000000289", "measured"], ["0.286", "us", "5.000000298", "adjusted"]]


@pytest.mark.parametrize("seed", range(3))
def test_long_and_deep_runs_get_the_times_of_the_specification(tr, seed):
    """They outgrow the decoder's batches and its stack."""
    chance = random.Random(seed)
    weights = {function: chance.randrange(1 << 10) for function in (MAIN, GREET, FIBER)}
    ops, times, runs, stack, expected, time, paused = [16], [0], [], [(MAIN, 0)], [(0, "==>")], 0, 0
    for count in (0, 1, 3000, 700):
        scale, hook_time, weight = chance.randrange(1 << 18), chance.randrange(1 << 10), 0
        ops, times, runs, time = ops + [10], times + [9], runs + [count, scale, hook_time], time + 9
        start, paused_before = time, paused
        for number in range(1, count + 1):
            is_exit = len(stack) > 1 and chance.random() < 0.45
            weight += weights[stack[-1][0]]
            pause = number * hook_time >> 8
            time, paused = start + (weight * scale >> 16) + pause, paused_before + pause
            if is_exit:
                expected.append((time, time - paused - stack.pop()[1]))
            else:
                stack.append((chance.choice(list(weights)), time - paused))
                expected.append((time, "==>"))
            ops.append(0 if is_exit else 15 + stack[-1][0])
    write_trace(tr.cwd / "tr.data", meta(), [
        chunk(ops, times, keys=[2 * function for function in weights], weights=sum(weights.items(), ()), runs=runs)])
    rows = [line.rpartition("(")[2].strip(")").split(":") for line in tr("replay", "--flat").stdout.splitlines()
            if line.startswith("[") and "ip (" in line]
    assert [(int(row[0]) - START, int(row[1]) if row[1:] else "==>") for row in rows] == expected


def test_a_kept_trace_tells_its_version_and_its_untimed_calls(tr):
    assert "format version      : 1" in tr("info", "-d", ROOT / "tests/traces/v1").stdout
    rows = json.loads(tr("report", "-d", ROOT / "tests/traces/v2-ordered", "--format=json", "-f", "total-est").stdout)
    assert {row["name"] for row in rows if row["total-est"]} >= {"fib", "deep::fail"}


def test_an_events_fields_written_from_the_specification(tr):
    signed, unsigned, real, text, numbers = range(3, 8)
    types = b"".join(encode(0, id, format, size, element, 0, "") for id, format, size, element in [
        (signed, 1, 4, 0), (unsigned, 2, 2, 0), (real, 9, 8, 0), (text, 12, 8, 0), (numbers, 16, 0, unsigned)])

    def shaped(data):
        return encode(1 + 2 * len(data), data)

    third, pair = shaped(struct.pack("<d", 100 / 3)), shaped(struct.pack("<2H", 9, 0xabc))
    fields = [  # type, unit, notation, hex from, value, text
        (signed, "KB", 1, 0, encode(zigzag(4)), "+4KB"), (signed, "", 1, 0, encode(zigzag(-4)), "-4"),
        (unsigned, "", 0, 0, encode(zigzag(-1)), "65535"), (unsigned, "", 0, 10, encode(zigzag(10)), "0xa"),
        (real, "", 0, 0, third, "33.3333"), (real, "%", 3, 0, third, "33%"), (real, "", 4, 0, third, "33.33"),
        (text, "", 0, 0, shaped(b'a"\n'), r'"a\"\n"'), (text, "\033", 2, 0, shaped(b'a"\n'), r'a"\n\x1b'),
        (numbers, "", 0, 10, pair, "9,0xabc"), (numbers, "", 2, 0, pair, "0900bc0a"),
        *[(signed, "", 99, 0, encode(zigzag(7)), "7")] * 117]
    event = FIBER + 1
    described = [Block(blocks.FUNCTIONS, encode(event, 0, 0, 0, 128, 0, 0, "my:event", "", "")),
                 Block(blocks.SIGNATURES, types + encode(1, event, 0, 128, *(encode(row[0], 0) for row in fields))),
                 Block(blocks.LABELS, encode(event, 128, *(encode(f"f{i}", *row[1:4]) for i, row in enumerate(fields))))]
    values = b"".join(row[4] for row in fields)
    calls = chunk([16, 17, 0, 0], [0, 1, 0, 1], keys=[2 * MAIN, 2 * event + 1], values=encode(len(values), values))
    write_trace(tr.cwd / "tr.data", meta(*described), [replace(calls, function_limit=event + 1)])
    done = tr("replay")
    assert done.stderr == ""
    assert f"/* my:event ({' '.join(f'f{i}={row[5]}' for i, row in enumerate(fields))}) */" in done.stdout


def test_what_a_later_release_may_add_is_skipped(tr):
    calls = chunk([16, 0], [0, 9])
    calls.body += b"".join(map(plain_column, [b"", b"", b"a tenth column"]))
    write_trace(tr.cwd / "tr.data", meta(Block(99, b"a new kind"), Block(blocks.INFO, encode("new", "key")),
                                         Block(blocks.MODULE, encode(0, "/bin/prog", "", 1, 2))), [calls])
    assert tr("replay").stderr == ""
    assert tr.shape() == "main"


def frame_of_zeros(size):
    """A zstd frame that takes four bytes for each 128 KB."""
    run = 128 << 10
    headers = [run << 3 | 2 | (end == size) for end in range(run, size + 1, run)]
    return struct.pack("<IBI", 0xfd2fb528, 0xa0, size) + b"".join(struct.pack("<I", h) for h in headers)


BOMB = frame_of_zeros(256 << 20)
BOMB_COLUMN = struct.pack("<II", 256 << 20, len(BOMB)) + BOMB
GOOD = chunk([16, 0], [0, 9])


@pytest.mark.parametrize("bad", [
    chunk([0], [0]),
    chunk([11], [0]),
    chunk([17], [0]),
    chunk([16], [0, 0]),
    chunk([16], [0], keys=[2 * 4]),
    chunk([7], [0], details=encode(0, 0, 1)),
    chunk([16], [0], details=encode(0, 1 << 23)),
    replace(GOOD, function_limit=(1 << 21) + 1),
    replace(GOOD, body=GOOD.body[:-8] + BOMB_COLUMN),
], ids=["exit of nothing", "reserved op", "no such key", "uneven columns", "no such function", "no such slot",
        "huge stack", "too many functions", "bomb"])
def test_a_malformed_chunk_with_right_checksums_is_skipped(tr, bad):
    write_trace(tr.cwd / "tr.data", meta(), [bad, replace(GOOD, sequence=1)])
    assert "calls-000001 is damaged" in tr("report").stderr
    assert tr.counts() == {"main": 1}


def run_in_main(ops, run, weights=(MAIN, 1)):
    """The chunk begins inside a call of main."""
    return chunk([10, *ops], [0], details=encode(0, 1, MAIN, 0, 0, 0, 0), weights=weights, runs=run)


@pytest.mark.parametrize("bad", [
    chunk([10, 16], [0], weights=[MAIN, 1], runs=[1, 1, 1]),
    run_in_main([], ()),
    run_in_main([16], [1, 1]),
    run_in_main([16], [2, 1, 1]),
    run_in_main([16, 0, 16], [1, 1, 1]),
    run_in_main([16] * ((1 << 15) + 1), [(1 << 15) + 1, 1, 1]),
    run_in_main([16], [1, 1 << 32, 1]),
    run_in_main([16], [1, 1, 1 << 32]),
    run_in_main([0], [1, 1, 1]),
    run_in_main([10], [1, 1, 1, 0, 1, 1]),
    run_in_main([16, 1], [2, 1, 1]),
    run_in_main([17], [1, 1, 1]),
    run_in_main([16], [1, 1, 1], weights=[4, 1]),
    run_in_main([16], [1, 1, 1], weights=[MAIN, 1 << 16]),
    run_in_main([16], [1, 1, 1], weights=[MAIN]),
], ids=["in no call", "no runs", "half a run", "too few ops", "too few times", "too long", "scale", "hook time",
        "ends the outermost", "run in a run", "result", "no such key", "weight of nothing", "weight", "half a weight"])
def test_a_malformed_run_costs_only_its_chunk(tr, bad):
    write_trace(tr.cwd / "tr.data", meta(), [bad, replace(chunk([16, 0], [0, 9], keys=[2 * GREET]), sequence=1)])
    assert "calls-000001 is damaged" in tr("report").stderr
    assert tr.counts()["greet"] == 1


@pytest.mark.parametrize("bad", [
    Block(blocks.MODULE, encode(1 << 20, "", "")),
    Block(blocks.FUNCTIONS, encode(1 << 21, 0, 0, 0, 0, 0, 0, "f", "", "")),
    Block(blocks.SIGNATURES, encode(0, 3, 11, 8, 3, 0, "itself")),
    Block(blocks.SIGNATURES, encode(0, 3, 15, 8, 0, 1 << 30, "many members")),
    Block(blocks.SIGNATURES, encode(1, MAIN, 0, 65, *[1, 0] * 65)),
    Block(blocks.WARNING, b"no terminator"),
    Block(blocks.INFO, BOMB, unpacked_size=256 << 20),
], ids=["module id", "function id", "cyclic type", "members", "arguments", "string", "bomb"])
def test_a_malformed_meta_block_with_right_checksums_is_skipped(tr, bad):
    write_trace(tr.cwd / "tr.data", meta(bad), [GOOD])
    assert "meta is damaged" in tr("report").stderr
    assert tr.counts() == {"main": 1}


def test_types_that_share_their_parts_do_not_multiply_the_output(tr):
    structs = [encode(0, number, 15, 1, 0, 60, "", *[encode("m", 0, 0, number - 1)] * 60)
               for number in range(4, 12)]
    signature = Block(blocks.SIGNATURES, encode(0, 3, 1, 1, 0, 0, "", *structs, 1, MAIN, 0, 1, 11, 0))
    write_trace(tr.cwd / "tr.data", meta(signature),
                [chunk([16, 0], [0, 9], keys=[2 * MAIN + 1], values=encode(2, 3, b"a"))])
    text = tr("replay").stdout
    assert "m = 97" in text and len(text) < 100_000


def test_a_very_deep_stack_does_not_overflow_the_readers(tr):
    depth = 300_000
    write_trace(tr.cwd / "tr.data", meta(), [chunk([16] * depth + [0] * depth, [1] * 2 * depth)])
    assert tr.counts() == {"main": depth}
    assert tr("graph").stdout.count("(1) main") == depth
