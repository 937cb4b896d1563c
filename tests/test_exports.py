"""The structure and the figures of each format of `dump`. tests/viewers loads them in real viewers."""

import gzip
import json
import os
import pty
import re
import subprocess
import zlib
from collections import defaultdict

import pytest

from exported import (SCENES, SUSPENDED, ZONE, Slice, assert_same, export, inherited_in, no_figures, of_slices, of_stacks,
                      record_marks, record_scene, report, split_track_name)
from harness import TRACERY

FILES = {"chrome": "t.json", "perfetto": "t.pftrace", "flame-graph": "t.folded", "callgrind": "callgrind.out.7",
         "pprof": "t.pb.gz", "cpuprofile": "T.CPUPROFILE", "speedscope": "t.speedscope.json", "graphviz": "t.dot",
         "mermaid": "t.mmd", "normal": "t.txt", "html": "t.html"}


def varints(data):
    value = shift = 0
    for byte in data:
        value, shift = value | (byte & 127) << shift, shift + 7
        if byte < 128:
            yield value
            value = shift = 0


def message(data):
    """The values of each field of a protocol buffer."""
    fields, rest = defaultdict(list), iter(data)
    for tag in varints(rest):
        value = 8 if tag & 7 == 1 else next(varints(rest))
        fields[tag >> 3].append(bytes(next(rest) for _ in range(value)) if tag & 7 else value)
    return fields


def pair_up(moments):
    """Slices from (track name, "B" or "E", time, name, details), which must be in order on each track."""
    slices, stacks, times = [], defaultdict(list), {}
    for track, phase, time, name, details in moments:
        assert time >= times.get(track, 0)
        times[track] = time
        if phase == "B":
            stacks[track].append((time, name))
            assert len(stacks[track]) < 255
            continue
        (start, begun), (stack, first_depth) = stacks[track].pop(), split_track_name(track)
        assert name in (None, begun)
        slices.append(Slice(stack, first_depth + len(stacks[track]), start, time, begun, int(details.get("paused_ns", 0))))
    assert not any(stacks.values())
    return slices


def chrome_slices(path):
    events = json.loads(path.read_bytes())["traceEvents"]
    tracks = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    return pair_up((tracks[event["tid"]], event["ph"], round(event["ts"] * 1000), event["name"], event.get("args", {}))
                   for event in events if event["ph"] in "BE")


def perfetto_moments(path):
    tracks, sequences = {}, {}
    for packed in message(path.read_bytes())[1]:
        assert len(packed) < 512_000
        for packet in map(message, message(zlib.decompress(message(packed)[50][0]))[1]):
            for track in map(message, packet[60]):
                for thread in map(message, track[4]):
                    track[2] = [b"[%d] %s" % (thread[2][0], thread[5][0])]
                tracks[track[1][0]] = b"".join(track[2]).decode()
            for defaults in map(message, packet[59]):
                sequences[packet[10][0]] = {"time": 0, "track": message(defaults[11][0])[11][0], "names": {}}
            for event in map(message, packet[11]):
                sequence = sequences[packet[10][0]]
                for name in (message(name) for interned in packet[12] for name in message(interned)[2]):
                    sequence["names"][name[1][0]] = name[2][0].decode()
                sequence["time"] += 0 if packet[58] else packet[8][0]
                details = {note[10][0].decode(): note[6][0].decode() for note in map(message, event[4])}
                yield (tracks[(event[11] or [sequence["track"]])[0]], " BEiC"[event[9][0]],
                       packet[8][0] if packet[58] else sequence["time"],
                       sequence["names"][event[10][0]] if event[10] else b"".join(event[23]).decode() or None,
                       details | {"value": value for value in event[30]})


def perfetto_slices(path):
    return pair_up(moment for moment in perfetto_moments(path) if moment[1] in "BE")


def folded(path):
    return of_stacks((stack.split(";"), int(count)) for line in path.read_text().splitlines()
                     for stack, count in [line.rsplit(" ", 1)])


def speedscope(path):
    content = json.loads(path.read_bytes())
    assert all(len(profile["samples"]) == len(profile["weights"]) for profile in content["profiles"])
    return of_stacks(([content["shared"]["frames"][frame]["name"] for frame in stack], weight)
                     for profile in content["profiles"]
                     for stack, weight in zip(profile["samples"], profile["weights"]))


def pprof(path):
    profile = message(gzip.decompress(path.read_bytes()))
    names = {function[1][0]: profile[6][function[2][0]].decode() for function in map(message, profile[5])}
    records = [(list(varints(sample[1][0])), *varints(sample[2][0])) for sample in map(message, profile[2])]
    samples = [([names[id] for id in ids[::-1]], calls, time) for ids, calls, time, *_ in records if calls or time]
    figures = of_stacks((stack, time) for stack, _, time in samples)
    for stack, calls, _ in samples:
        figures.calls[stack[-1]] += calls
    return figures


def callgrind(path):
    figures, names, calls = no_figures(), {}, 0
    for line in path.read_text().splitlines():
        if found := re.fullmatch(r"c?fn=\((\d+)\) ?(.*)", line):
            name = names.setdefault(found[1], found[2])
        elif found := re.match(r"calls=(\d+)", line):
            calls = int(found[1])
        elif found := re.fullmatch(r"\d+ (\d+)", line):
            (figures.total if calls else figures.self)[name] += int(found[1])
            figures.calls[name], calls = figures.calls[name] + calls, 0
    return figures


TIMELINES = [("t.json", chrome_slices), ("t.pftrace", perfetto_slices)]


@pytest.mark.parametrize("scene", SCENES)
def test_every_format_agrees_with_report(build, tr, scene):
    options = record_scene(build, tr, scene)
    expected = report(tr, *options)

    def written(name, *more):
        return export(tr, name, *options, *more)[0]

    for name, read in TIMELINES:
        assert_same(of_slices(read(written(name))), expected, inherited=inherited_in(scene))
    assert_same(folded(written("t.folded", "--sample-time=1ns")), expected, ["total", "self"])
    assert_same(speedscope(written("t.speedscope.json")), expected, ["total", "self"])
    assert_same(pprof(written("t.pprof")), expected)
    assert_same(callgrind(written("t.callgrind")), expected)
    assert sum(map(int, re.findall(r'xlabel = "(\d+)"', written("t.dot").read_text()))) == sum(expected.calls.values())
    assert sum(map(int, re.findall(r"-->\|(\d+)\|", written("t.mmd").read_text()))) == sum(expected.calls.values())

    profile = json.loads(written("t.cpuprofile").read_bytes())
    assert {node["callFrame"]["functionName"] for node in profile["nodes"]} == {"(root)", *expected.calls}
    assert len(profile["samples"]) == len(profile["timeDeltas"])
    assert sum(profile["timeDeltas"]) == sum(node["hitCount"] for node in profile["nodes"]) == sum(expected.self.values()) // 1000


@pytest.mark.parametrize("name, read", TIMELINES)
@pytest.mark.parametrize("scene", ["threads", "fibers", "deep"])
def test_the_longest_calls_are_kept_with_their_callers(build, tr, scene, name, read):
    record_scene(build, tr, scene, None, "--no-event")
    everything = read(export(tr, name, "--max-calls=0")[0])
    for most in (1, 7, 100, len(everything) - 1):
        path, notes = export(tr, name, "--max-calls", most)
        shortest = int(re.search(r"those of (\d+)ns or more\n.* -r .* -F ", notes)[1])
        kept = read(path)
        assert sorted(kept) == sorted(call for call in everything if call.end - call.start >= shortest)
        assert len(kept) <= most < sum(call.end - call.start >= shortest - 1 for call in everything)
        assert f"kept the {len(kept):,} longest" in notes
    assert "kept" not in export(tr, name, "--max-calls", len(everything))[1]


def test_the_longest_calls_of_many_chunks_keep_their_values(build, tr):
    record_scene(build, tr, "threads", 22, "-A", "fib@arg1", "--no-event")
    path, notes = export(tr, "t.json", "--max-calls=3000")
    open_calls = defaultdict(list)
    for event in json.loads(path.read_bytes())["traceEvents"]:
        stack = open_calls[event["tid"]]
        if event["name"] == "fib" and event["ph"] == "E":
            stack.pop()
        elif event["name"] == "fib":
            stack.append(int(event["args"]["arguments"].strip("()")))
            assert stack == [22] or stack[-2] - stack[-1] in (1, 2)
    assert f"kept the {len(chrome_slices(path)):,} longest" in notes


@pytest.mark.parametrize("name, read", TIMELINES)
def test_a_fiber_has_one_track_and_whole_calls(build, tr, name, read):
    record_scene(build, tr, "fibers")
    slices = read(export(tr, name)[0])
    fibers = [call for call in slices if call.name == "fiber"]
    assert len({call.track for call in fibers}) == len(fibers) == 3
    for fiber in fibers:
        waits = [call.end - call.start for call in slices if call.track == fiber.track and call.name == SUSPENDED]
        assert len(waits) >= 4 and sum(waits) == fiber.paused


@pytest.mark.parametrize("options", ["-t 1us", "-F fib", "-N yield", "-D 2", "-C spin", "-H fiber"])
def test_filtered_fibers(build, tr, options):
    record_scene(build, tr, "fibers", None, "--no-event")
    expected = report(tr, *options.split())
    assert_same(of_slices(chrome_slices(export(tr, "t.json", *options.split())[0])), expected, ["calls"])
    assert_same(folded(export(tr, "t.folded", "--sample-time=1ns", *options.split())[0]), expected, ["total"])


def test_any_range_of_fibers_nests(build, tr):
    record_scene(build, tr, "fibers")
    times = sorted(call.start for call in chrome_slices(export(tr, "t.json")[0]) if call.name == "yield")
    for start, end in zip(times[1::2], times[6:]):
        slices = chrome_slices(export(tr, "t.json", "-r", f"{start}ns~{end}ns")[0])
        assert all(start <= call.start <= call.end <= end for call in slices)
        assert of_slices(slices).calls["fib"] == report(tr, "-r", f"{start}ns~{end}ns").calls["fib"]


def test_zones_marks_counters_and_events(build, tr):
    record_marks(build, tr, 4)
    events = json.loads(export(tr, "t.json")[0].read_bytes())["traceEvents"]
    in_chrome = [(event["ph"], event["name"], event.get("args", {})) for event in events]
    in_perfetto = [(phase, name or track, details)
                   for track, phase, _, name, details in perfetto_moments(export(tr, "t.pftrace")[0])]
    for moments in (in_chrome, in_perfetto):
        assert [(name, details["value"] % 2**64) for phase, name, details in moments if phase == "C"] == [
            ("left", 2), ("left", 1), ("left", 0), ("left", 2**64 - 1)]
        assert ("B", ZONE, {}) in moments and ("i", "done", {}) in moments
        assert sum(name == "read:page-fault" and "minor=" in details["data"] for _, name, details in moments) == 4
    assert 'main;a:b "zone"_1 ' in tr("dump", "--flame-graph", "--sample-time=1ns").stdout


def test_a_rare_mark_outlasts_a_busy_counter(build, tr):
    record_marks(build, tr, 1000)
    path, notes = export(tr, "t.json", "--max-calls=200")
    names = [event["name"] for event in json.loads(path.read_bytes())["traceEvents"] if event["ph"] in "BiC"]
    assert len(names) <= 200 and {"main", ZONE, "done"} < set(names) and names.count("left") >= 5
    assert "evenly spread" in notes


def test_depth_limits_are_told(build, tr):
    record_scene(build, tr, "deep", None, "--no-event")
    assert "calls nest 1504 deep" in export(tr, "t.pftrace")[1]
    path, notes = export(tr, "t.folded")
    assert "calls nest 1504 deep" in notes and max(line.count(";") for line in path.read_text().splitlines()) == 900


def test_a_pruned_profile_keeps_all_time(build, tr):
    record_scene(build, tr, "threads")
    path, notes = export(tr, "t.folded", "--max-nodes=10", "--sample-time=1ns")
    assert "--max-nodes" in notes and sum(";" in line for line in path.read_text().splitlines()) <= 10
    assert sum(folded(path).self.values()) == sum(report(tr).self.values())


def test_folded_stacks_count_in_samples(build, tr):
    record_scene(build, tr, "deep", 2)
    total = report(tr).total["main"]
    assert folded(export(tr, "t.folded")[0]).total["main"] == total // 1000
    assert folded(export(tr, "t.folded", "--sample-time=10us")[0]).total["main"] == total // 10000


def test_a_pruned_graph_stays_connected(build, tr):
    record_scene(build, tr, "deep", 3, "--no-event")
    path, notes = export(tr, "t.dot", "--max-nodes=1", "-F", "deep")
    assert re.findall(r'"(\w+)" -> "(\w+)".*(dashed)', path.read_text()) == [("exported", "spin", "dashed")]
    assert "drew 1 of 3 functions" in notes
    assert export(tr, "t.dot", "--max-nodes=0")[1] == ""


def test_a_program_and_its_namesake_are_two_nodes(build, tr):
    tr.record(build("int main(void) { return 0; }\n", "-pg", name="main"))
    assert '"main (program)" -> "main" [xlabel = "1"]' in tr("dump", "--graphviz").stdout


def test_a_file_name_picks_the_format(build, tr):
    record_scene(build, tr, "deep", 2)
    for format, name in FILES.items():
        export(tr, "other.name", "--format", format)
        assert export(tr, name)[0].read_bytes() == (tr.cwd / "other.name").read_bytes() != b""
    for format in ("chrome", "flame-graph", "graphviz", "mermaid"):
        assert tr("dump", f"--{format}").stdout == tr("dump", f"--{format}", "-o-").stdout == (tr.cwd / FILES[format]).read_text()


def test_with_no_calls(build, tr):
    record_scene(build, tr, "deep", 2, "-N", ".")
    for name, read in [("t.folded", folded), ("t.pprof", pprof), ("t.speedscope.json", speedscope), ("t.callgrind", callgrind)]:
        assert read(export(tr, name)[0]) == no_figures()
    assert perfetto_slices(export(tr, "t.pftrace")[0]) == []
    assert len(json.loads(export(tr, "t.cpuprofile")[0].read_bytes())["nodes"]) == 1
    assert "->" not in tr("dump", "--graphviz").stdout + tr("dump", "--mermaid").stdout


@pytest.mark.parametrize("words, message", [
    ("-o kept.xyz", "give --format"), ("--format=svg -o kept.xyz", "choose from .*perfetto"),
    ("--chrome -o kept.xyz --diff tr.data", "the html format can"), ("--chrome -o kept.xyz -d nowhere", "nowhere"),
    ("-o nowhere/t.json", "cannot write nowhere/t.json"), ("--format=pprof -o /dev/full", "No space"),
    ("--max-calls=-1", "0 for no limit")])
def test_refusals(build, tr, words, message):
    record_scene(build, tr, "deep", 2)
    (tr.cwd / "kept.xyz").write_text("kept")
    assert re.search(message, tr("dump", *words.split(), status=1).stderr)
    assert (tr.cwd / "kept.xyz").read_text() == "kept"


@pytest.mark.parametrize("format", ["perfetto", "pprof"])
def test_binary_output_stays_off_a_terminal(build, tr, format):
    record_scene(build, tr, "deep", 2)
    master, slave = pty.openpty()
    for more in ([], ["-o", os.ttyname(slave)]):
        done = subprocess.run([TRACERY, "dump", "--format", format, *more], cwd=tr.cwd, stdout=slave, stderr=subprocess.PIPE)
        assert done.returncode == 1 and b"-o FILE" in done.stderr
    os.write(slave, b"end")
    assert os.read(master, 100) == b"end"
    os.close(master)
    os.close(slave)


TAKING_TURNS = r"""
#include <pthread.h>
void leaf(void) {}
#define TURN(name) void *name(void *unused) { for (int i = 0; i < 50000; i++) leaf(); return unused; }
TURN(turn0) TURN(turn1) TURN(turn2) TURN(turn3) TURN(turn4)
int main(void)
{
    void *(*turns[])(void *) = { turn0, turn1, turn2, turn3 };
    for (int i = 0; i < 4; i++) {
        pthread_t thread;
        pthread_create(&thread, 0, turns[i], 0);
        pthread_join(thread, 0);
    }
    turn4(0);
}
"""


def test_a_trace_gives_the_same_export_however_the_cores_divide_it(build, tr):
    tr.record(build(TAKING_TURNS, "-pg", "-pthread"))
    assert re.findall(r"turn(\d)", tr("dump", "--mermaid").stdout) == list("01234")
    for name in FILES.values():
        assert len({export(tr, name)[0].read_bytes() for _ in range(3)}) == 1, name
