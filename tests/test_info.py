"""What a trace says about itself."""

import os
import re


def facts(text):
    return {key.strip(): value for key, value in re.findall(r"^(?:# )?(.{20}): (.*)", text, re.M)}


def test_facts(build, tr):
    program = build("kitchen.c", "-pg", "-fno-builtin", name="kitchen")
    tr.record("-F", "serve", "-A", "wash@arg1", "-R", "wash@retval", "--match", "glob", program, 3, status=3)
    known = facts(tr("info").stdout)
    assert known.items() >= {
        "exe image": str(program), "arguments": "wash@arg1", "return values": "wash@retval",
        "pattern": "glob",
        "exit status": "exited with code: 3", "number of tasks": "1", "number of calls": "6",
        "complete": "yes",
        "task list": f"{tr.calls()[0].tid}(kitchen)", "hostname": os.uname().nodename}.items()
    assert known["cmdline"].endswith(f"--match glob {program} 3")
    assert re.search(r"\] 0x[0-9a-f]+: simmer \(size: [1-9]", tr("info", "--symbols").stdout)


def test_tasks(build, tr):
    tr.record(build("maze.cpp", "-O2", "-pg", "-pthread"), 1, 3, "together")
    rows = re.findall(r"\.\d{9}  (..) +\[ *(\d+)\]  prog", tr("info", "--task").stdout)
    assert [flags for flags, _ in rows] == ["FS", "  ", "  "]
    assert {int(tid) for _, tid in rows} == {call.tid for call in tr.calls()}


def test_system_needs_no_trace(tr):
    assert facts(tr("info", "--system").stdout)["kernel version"] == f"Linux {os.uname().release}"
