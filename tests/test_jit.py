"""Recording JIT code: perf maps and jitdump files, --jit, node and java."""

import base64
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from features import require_context_switches
from harness import ROOT, Tracer, needs_root, run, with_small_mount
from made_up import columns, report
from test_ordered_calls import FORBID

MS = 1_000_000
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
needs_java = pytest.mark.skipif(not shutil.which("javac"), reason="javac is not installed")


@pytest.fixture(autouse=True)
def has_samples():
    require_context_switches()


@pytest.fixture
def toy(build):
    return build("toy_jit.c", "-O0", "-fno-omit-frame-pointer", "-fno-stack-protector")


def map_of(done):
    return Path(f"/tmp/perf-{done.stdout.split()[0]}.map")


def edges(tr, *options):
    """Each caller and callee."""
    stacks = [line.rsplit(" ", 1)[0].split(";") for line in tr("dump", "--flame-graph", *options).stdout.splitlines()]
    return {pair for stack in stacks for pair in zip(stack, stack[1:])}


def sources(tr):
    return {name: row["source"] for name, row in report(tr, "--srcline").items() if row.get("source")}


TOY_EDGES = {("main", "outer"), ("outer", "inner"), ("outer", "callback")}


def test_a_perf_map_is_read_as_it_grows_and_outlasts_a_kill(tr, toy):
    done = tr.record("--jit", toy, "map", "kill", status=137)
    assert not map_of(done).exists()
    assert edges(tr) >= TOY_EDGES | {("main", "reborn")}
    selves = {name: self for name, (self,) in columns(tr, "self").items()}
    assert min(selves[name] for name in ("reborn", "callback", "main")) > 15 * MS
    assert columns(tr, "self", "--by", "module")["[jit]"][0] > 30 * MS


def test_a_jitdump_file_is_found_without_any_option(tr, toy):
    done = tr.record(toy, "dump")
    assert ("main", "reborn") in edges(tr)
    assert sources(tr)["reborn"] == "/src/toy.lang:30"
    assert (tr.cwd / f"jit-{done.stdout.strip()}.dump").exists() and "JIT" not in done.stderr


def test_names_may_come_at_the_end(tr, toy):
    tr.record("--jit", toy, "late")
    assert edges(tr) >= TOY_EDGES


def test_frames_stay_in_calls_that_a_filter_has_held_back(tr, toy):
    tr.record("--jit", "-t", "10us", toy, "map")
    assert edges(tr) >= TOY_EDGES


def test_much_nameless_code_is_told_of(tr, toy):
    for done in tr.record(toy, "none"), tr("report"):
        assert re.search(r"\d+% of the time on the CPU was in JIT code that has no names.* --jit ", done.stderr)


@pytest.mark.parametrize("plant, doubt", [
    ("ln -s $PWD/names $map", "it is a link"),
    pytest.param("cp names $map~; chown 54321 $map~; mv $map~ $map", "it belongs to another user", marks=needs_root),
])
def test_a_planted_map_is_neither_read_nor_removed(tr, toy, plant, doubt):
    (tr.cwd / "names").write_text("1000 1000 planted\n")
    done = tr.record("--jit", "sh", "-c", f"map=/tmp/perf-$$.map; {plant}; exec {toy} none")
    map_of(done).unlink()
    assert f"{map_of(done)} are not used: {doubt}" in done.stderr
    assert (tr.cwd / "names").exists()


def test_where_perf_event_is_refused_it_says_so(tr, build, toy):
    done = Tracer(tr.cwd, [build(FORBID)]).record("--jit", toy, "map")
    assert "JIT code is not shown, since it is known only from samples: perf_event is not permitted" in done.stderr
    assert not map_of(done).exists() and "outer" not in report(tr)


def test_without_samples_it_says_so(tr, build):
    done = tr.record("--jit", "--no-event", build("int main() { return 0; }\n"))
    assert "JIT code is not shown, since it is known only from samples: --no-event" in done.stderr


def test_flags_cannot_be_given_to_a_running_process(tr):
    assert "start node with --perf-basic-prof" in tr.record("--jit", "-p", os.getpid(), status=1).stderr


@needs_node
def test_fibo_blocks_the_event_loop(tr):
    shutil.copy(ROOT / "doc/examples/fibo.js", tr.cwd)
    assert tr.record("--jit", "node", "fibo.js", timeout=300).stdout == "14930352\n"
    assert sorted(os.listdir(tr.cwd)) == ["fibo.js", "tr.data"]
    rows = report(tr, "-F", "tick", "-s", "self", "--srcline")
    [hottest, *_] = [name for name in rows if not name.startswith("linux:")]
    assert (hottest, rows["fibo"]["source"], rows["fibo"]["call"]) == ("fibo", "fibo.js:2", None)
    assert re.search(r"^c?fn=\(\d+\) fibo$", tr("dump", "--format=callgrind").stdout, re.MULTILINE)
    assert re.search(r"> tick\b.*\n(.+\n)*?.*%  ran fibo\n", tr("report", "--stalls").stdout)


def vlq(number):
    digits, folded = "", abs(number) << 1 | (number < 0)
    while not digits or folded:
        digit, folded = folded & 31 | 32 * (folded > 31), folded >> 5
        digits += base64.b64encode(bytes([digit << 2])).decode()[0]
    return digits


def spinner(name):
    return f"function {name}(){{const e=process.cpuUsage();while(process.cpuUsage(e).user<4e4)for(let i=0;i<1e5;i++);}}"


def source_map(source, line, name):
    """Of a script whose first line starts with a function."""
    return json.dumps({"version": 3, "sources": [source], "names": [name],
                       "mappings": "".join(map(vlq, [0, 0, line - 1, 0])) + "," + "".join(map(vlq, [9, 0, 0, 9, 0]))})


@needs_node
def test_source_maps_packages_and_children(tr):
    inline = base64.b64encode(source_map("inline.ts", 22, "fromInline").encode()).decode()
    files = {
        "out dir/beside.js": spinner("a") + "a();\n//# sourceMappingURL=maps/beside.map\n",
        "out dir/maps/beside.map": source_map("../../src/beside.ts", 11, "fromBeside"),
        "inline.mjs": spinner("b") + f"b();\n//# sourceMappingURL=data:application/json;base64,{inline}\n",
        "broken.js": spinner("unmapped") + "unmapped();",
        "broken.js.map": '{"mappings": "!"',
        "node_modules/slow/index.js": spinner("packaged") + "packaged();",
        "deep.js": spinner("bottom") + "(function down(n) { n ? down(n - 1) : bottom(); return n; })(500);",
        "main.js": "console.log(process.pid); require('./deep.js'); require('./out dir/beside.js'); require('./broken.js');"
                   "require('slow'); require('child_process').execFileSync(process.execPath, ['--prof', 'inline.mjs']);",
    }
    for name, text in files.items():
        (tr.cwd / name).parent.mkdir(exist_ok=True, parents=True)
        (tr.cwd / name).write_text(text)
    done = tr.record("--jit", "-U", ".", "node", "main.js", timeout=300)
    assert sources(tr).items() >= {"fromBeside": "src/beside.ts:11", "fromInline": "inline.ts:22",
                                   "unmapped": "broken.js:1", "packaged": "node_modules/slow/index.js:1"}.items()
    assert {("down", "down"), ("down", "bottom")} <= edges(tr)
    assert "broken.js is not applied: it is malformed" in done.stderr
    assert set(report(tr, "--by", "module")) >= {"[js]", "[node]", "[node_modules]"}
    [asked_for] = tr.cwd.glob("*.log")
    assert not map_of(done).exists() and f"-{done.stdout.strip()}-" not in asked_for.name


@needs_node
def test_node_prints_no_log_where_it_cannot_create_one(tr):
    (tr.cwd / "locked").mkdir()
    done = with_small_mount(tr, "locked", "4k,ro", 'cd locked; "$0" record -d ../tr.data --jit -U . node -e "$1"',
                            spinner("spin") + "spin(); console.log('done');")
    assert done.stdout == "done\n" and "spin" in report(tr)


@needs_java
def test_java_names_its_methods_at_its_exit(tr):
    (tr.cwd / "Fibo.java").write_text("""
        public class Fibo {
            static long fibo(int n) { return n < 2 ? n : fibo(n - 1) + fibo(n - 2); }
            public static void main(String[] words) { System.out.println(ProcessHandle.current().pid() + " " + fibo(39)); }
        }""")
    run("javac", "-J-XX:TieredStopAtLevel=1", "Fibo.java", cwd=tr.cwd, timeout=300)
    done = tr.record("--jit", "java", "-cp", ".", "Fibo", timeout=300)
    assert done.stdout.split()[1] == "63245986" and "Picked up" not in done.stderr and not map_of(done).exists()
    assert edges(tr, "-F", "^JavaCalls::call_helper$") >= {("java.interpreter", "Fibo.fibo"), ("Fibo.fibo", "Fibo.fibo")}
