"""The raw records, and the export for Chrome's and Perfetto's viewers."""

import json
import re
from collections import Counter


def chrome(tr, *options):
    def refuse(constant):
        raise ValueError(constant)

    return json.loads(tr("dump", "--chrome", *options).stdout.encode(), parse_constant=refuse)


def test_records(build, tr):
    tr.record("--no-event", "-F", "serve", "-N", "plate", "-D", 2, "-A", "chop@arg1/s,arg2/i32", "-R", "chop@retval/x16",
              build("kitchen.c", "-pg", "-fno-builtin", name="kitchen"))
    text = tr("dump").stdout
    assert re.findall(r"\.\d{9} +\d+: \[(entry|exit )\] (\w+)\([0-9a-f]+\) depth: (\d)", text) == [
        ("entry", "serve", "0"), ("entry", "chop", "1"), ("exit ", "chop", "1"), ("exit ", "serve", "0")]
    assert "  args[0] str: bread\\n\n  args[1] i32: 0x00000079\n" in text and "  retval x16: 0x0080\n" in text
    assert "args" not in tr("dump", "--no-args").stdout


def test_chrome_events_nest_on_each_thread(build, tr):
    tr.record("--no-event", build("maze.cpp", "-O2", "-pg", "-pthread"), 7, 25, "together")
    events, stacks, times = chrome(tr)["traceEvents"], {}, {}
    for event in (event for event in events if event["ph"] != "M"):
        assert event["ts"] >= times.get(event["tid"], 0)
        times[event["tid"]] = event["ts"]
        if event["ph"] == "B":
            stacks.setdefault(event["tid"], []).append(event["name"])
        else:
            assert stacks[event["tid"]].pop() == event["name"]
    assert list(stacks.values()) == [[], [], []]
    assert Counter(event["name"] for event in events if event["ph"] == "B" and "cat" not in event) == tr.counts()
    assert {event["tid"] for event in events if event["name"] == "thread_name"} == set(stacks)


def test_chrome_keeps_names_and_strings_as_text(build, tr):
    tr.record("--no-event", "-F", "main", "-A", "say@arg1/s", "-R", "say@retval/c", build("names.cpp", "-pg"), '"\\\n\033')
    export = chrome(tr, "--demangle=full")
    assert [event["args"] for event in export["traceEvents"] if event["name"] == "say(char const*)"] == [
        {"arguments": r'("=1+1,\"quoted\"\\ </script><b>bold</b>\n\x1b[2J\xff")'}, {"retval": "'='"}]
    assert any(event["name"] == 'operator"" _km(unsigned long long)' for event in export["traceEvents"])
    assert export["metadata"]["command_line"].endswith(r'"\\n\x1b')
    assert tr("dump", "--format=chrome").stdout == tr("dump", "--chrome").stdout


def test_chrome_with_no_calls(build, tr):
    tr.record("--no-event", "-N", ".", build("kitchen.c", "-pg", "-fno-builtin", name="kitchen"))
    assert {event["ph"] for event in chrome(tr)["traceEvents"]} <= {"M"}
