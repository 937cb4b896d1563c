"""record --heap and its readers, on programs whose allocations are known. tests/heap has the peers."""

import json
import random
import re
from collections import Counter

import pytest

import blocks
import test_exports
from exported import export
from harness import PROGRAMS, needs_rustc, run
from heaps import (ALLOCATED, CHURNING, OF_C, OF_C_WITH_THREADS, OF_CPP, RELEASED, assert_has, assert_sizes_spell_paths,
                   by_function, heap_block, heap_report)
from services import Service, attached, changed_files


@pytest.fixture
def program(build):
    return build("heap.c", "-O2", "-pthread")


@pytest.mark.parametrize("flags, options", [
    ([], []), (["-static"], []), (["-pg"], []), ([], ["--level", "ordered"]), ([], ["-P", "alloc|free@libc.so"]),
    ([], ["-b", "64K", "-F", "tidy"])])
def test_each_kind_of_allocation_with_threads_and_a_fork(build, tr, flags, options):
    tr.record("--heap", *options, build("heap.c", "-O2", "-pthread", *flags), 3, "threads")
    assert_has(tr, OF_C_WITH_THREADS)


@pytest.mark.parametrize("flags", [["-O2"], ["-O0", "-static"]])
def test_new_and_delete(build, tr, flags):
    tr.record("--heap", build("heap.cpp", "-std=c++17", *flags), "throwing")
    assert_has(tr, OF_CPP)
    assert by_function(heap_report(tr))["filling"].leaked == 0


def test_an_operator_new_without_malloc(build, tr):
    tr.record("--heap", build("""#include <cstddef>
        static char arena[4096], *next = arena;
        void *operator new(std::size_t size) { return (next += size) - size; }
        void operator delete(void *) noexcept { next += 16; }
        void operator delete(void *, std::size_t) noexcept { next += 16; }
        int main() { delete new long; new int; }
        """, suffix=".cpp"))
    assert_has(tr, {"main": (2, 12, 4, 1)})


def test_a_function_with_the_prefix_of_an_allocator_is_none(build, tr):
    tr.record("--heap", build("""#include <stdlib.h>
        int mi_strdup(char **to) { return (*to = malloc(5)) != 0; }
        void *tc_malloc(void *pool) { return pool; }
        int main(void) { char *text; mi_strdup(&text); tc_malloc(text); }
        """))
    assert by_function(heap_report(tr)) == {"main": (1, 5, 5, 0)}


@needs_rustc
@pytest.mark.parametrize("flags", [[], ["--cfg", "arena"]])
def test_rust(tr, flags):
    run("rustc", "-g", *flags, PROGRAMS / "heap.rs", cwd=tr.cwd, timeout=300)
    tr.record("--heap", "./heap")
    assert_has(tr, {"heap::leaky": (1, 5000, 5000, 0)})
    filling = by_function(heap_report(tr))["heap::filling"]
    assert filling.allocations > 100 and filling.leaked == 0


@pytest.mark.parametrize("cc, flags", [
    ("gcc", ["-O2"]), ("clang", ["-O2"]), ("gcc", ["-O0"]), ("gcc", ["-O2", "-static"])])
def test_each_stack_is_the_true_one(build, tr, cc, flags):
    tr.record("--heap", build("heap_stacks.c", *flags, cc=cc))
    assert_sizes_spell_paths(tr)


def test_one_command_names_a_leak_behind_wrappers(tr, program):
    text = tr("--heap", program).stdout
    assert re.search(r"# Bytes never freed, by call path\n.*\n +3,000 B +3  leaky \(.*heap.c:\d+\), through grab\n"
                     r" +from main \(", text), text
    assert text.startswith("# 119 allocations of 1.0 MB; 1.0 MB at the peak, after ")
    assert tr("--heap", "-F", "leaky", program).stdout.startswith("# 3 allocations of 3,000 B;")


def test_a_stack_that_is_too_deep_says_so(tr, program):
    tr.record("--heap", program)
    paths = [row["path"] for row in heap_report(tr)["paths"] if row["function"] == "recursive"]
    assert sorted((len(path), path[0]) for path in paths) == [(4, "main"), (102, "main"), (512, "(unknown code)")]


def test_filters(tr, program):
    tr.record("--heap", program, 3, "threads")
    for options, names in [("-F tidy -F leaky", {"tidy", "leaky"}), ("-F xmalloc -N tidy", {"xmalloc"}),
                           ("-C in_child", {"in_child"}), ("-F before_fork -D 1", {"before_fork"}),
                           ("-F before_fork -H in_child", {"before_fork"})]:
        assert set(by_function(heap_report(tr, *options.split()))) == names, options
    assert heap_report(tr, "-F", "xmalloc", "-N", "tidy")["total"]["bytes"] == 3000
    tids = re.findall(r"\[ *(\d+)\]", tr("info", "--task").stdout)
    assert sorted(heap_report(tr, "--tid", tid)["total"]["allocations"] for tid in tids)[::3] == [1, 5000]


def test_two_runs_show_what_grew(tr, program):
    tr.record("--heap", "-d", "before", program, 3)
    tr.record("--heap", "-d", "after", program, 10)
    assert by_function(heap_report(tr, "-d", "before", "--diff", "after")) == {"leaky": (7, 7000, 7000, 0)}
    assert re.search(r"\+7 +\+7,000 B +\+7,000 B +\+7,000 B +0  leaky", tr("report", "-d", "before", "--diff", "after").stdout)
    assert re.search(r"\+7,000 B +: leaky", tr("graph", "--heap=leaked", "-d", "before", "--diff", "after").stdout)


def test_profiles_are_weighed_and_timelines_have_the_curve(tr, program):
    tr.record("--heap", "-P", ".", program)
    assert tr.counts()["xmalloc"] == 103
    assert tr("dump", "--flame-graph", "--heap=leaked").stdout == "main;leaky;xmalloc 3000\n"
    assert re.search(r"3,000 B : leaky\n +3,000 B : xmalloc\n", tr("graph", "--heap=leaked").stdout)
    assert re.search(r"103 : xmalloc\n +100 :  \+-tidy", tr("graph", "--heap=allocations", "--callers", "xmalloc").stdout)
    for name, read in ("t.speedscope.json", test_exports.speedscope), ("t.callgrind", test_exports.callgrind):
        assert read(export(tr, name, "--heap")[0]).total["growing"] == OF_C["growing"][1]
    assert "3,000 B (100.0%)" in tr("dump", "--graphviz", "--heap=leaked").stdout
    curve = [event["args"]["value"] for event in json.loads(tr("dump", "--chrome").stdout)["traceEvents"]
             if event["name"] == "heap (bytes)"]
    assert (max(curve), curve[-1]) == (heap_report(tr)["total"]["peak"], 3000) == (3000 + 2**20, 3000)


@pytest.mark.parametrize("words, message", [
    ("report --heap -d calls", "'tracery record --heap' records them"), ("report --heap=most", "choose from allocations"),
    ("report --heap -t 1us", "cannot be combined with -t"), ("report -s total", "choose one of allocations"),
    ("dump --heap --format=cpuprofile", "cannot show the heap"), ("report --heap --waits", "one question at a time")])
def test_refusals(tr, program, words, message):
    tr.record(*(["-d", "calls"] if "calls" in words else ["--heap"]), program)
    done = tr(*words.split(), status=None)
    assert done.returncode and message in done.stderr


SERVICE = r"""#include <stdio.h>
#include <stdlib.h>
void *early[4], *volatile kept;
void answer(int turn) { free(early[turn % 4]); early[turn % 4] = 0; kept = malloc(100); }
int main(void)
{
    for (int i = 0; i < 4; i++)
        early[i] = malloc(64);
    for (int turn = 0, letter; (letter = getchar()) != EOF; fflush(stdout))
        if (letter == '\n')
            answer(turn++), puts("ok");
}
"""


def test_after_an_attach_the_release_of_an_earlier_block_is_no_error(build, tr):
    with Service(build(SERVICE)) as service:
        for times in 2, 3:
            with attached(tr, service.pid, "--heap"):
                service.ask(times=times)
            assert not changed_files(service.pid)
            report = heap_report(tr)
            assert by_function(report) == {"answer": (times, 100 * times, 100 * times, 0)} and report["is_complete"]
            assert report["paths"][0]["path"] == ["main", "answer"]


def test_attaching_again_and_again_to_threads_that_allocate(build, tr):
    with Service(build(CHURNING, "-O2", "-pthread")) as service:
        for _ in range(3):
            tr.record("--heap", "-p", service.pid, "--duration", "20ms")
            report = heap_report(tr)
            assert all(row["path"] == ["churn", "fetch"] for row in report["paths"])
            assert report["total"]["peak"] <= 2 * 40 or not report["is_complete"]
            service.ask()


def test_a_library_that_takes_the_place_of_another(build, tr):
    libraries = [build(f"#include <stdlib.h>\nvoid *{name}(void) {{ volatile char room[{size}]; return malloc(8); }}\n",
                       "-shared", "-fPIC", "-fomit-frame-pointer", name=f"lib{name}.so")
                 for name, size in [("one", 200), ("two", 400)]]
    tr.record("--heap", build("""#include <dlfcn.h>
        int main(int argc, char **argv)
        {
            for (int i = 1; i < argc; i += 2) {
                void *library = dlopen(argv[i], RTLD_NOW);
                ((void *(*)(void))dlsym(library, argv[i + 1]))();
                dlclose(library);
            }
        }
        """), libraries[0], "one", libraries[1], "two", libraries[0], "one")
    assert {tuple(row["path"]): row["leaked"] for row in heap_report(tr, "-C", "^(one|two)$")["paths"]} == {
        ("main", "one"): 16, ("main", "two"): 8}


def made_up_heap(tr, events_by_task, per_block=7):
    functions = [blocks.encode(0, 0, 999, 0, 0, 0, name, "", "") for name in "abcdef"]
    meta = [blocks.Block(blocks.INFO, blocks.encode("heap", "yes")),
            blocks.Block(blocks.MODULE, blocks.encode(0, "/prog", "")),
            blocks.Block(blocks.FUNCTIONS, blocks.encode(1, *functions)),
            *(blocks.Block(blocks.TASK, blocks.encode(task, 1, task, 0, 1, 0, 1, "prog")) for task in events_by_task),
            blocks.Block(blocks.END)]
    heap = [heap_block(events[start:start + per_block], task=task, pid=1, tid=task, sequence=start // per_block)
            for task, events in events_by_task.items() for start in range(0, len(events), per_block)]
    blocks.write_trace(tr.cwd / "tr.data", meta, heap)
    return heap


@pytest.mark.parametrize("seed", range(4))
def test_random_heaps_agree_with_a_model(tr, seed):
    chance, events, live, last = random.Random(seed), {1: [], 2: [], 3: []}, {}, {}
    figures = {name: Counter() for name in ("allocations", "bytes", "peak", "leaked", "temporary")}

    def live_bytes():
        return sum((Counter({name: size}) for name, size, _ in live.values()), Counter())

    for time in range(1000, 2000):
        task, address = chance.randint(1, 3), 16 * chance.randint(1, 60)
        if address in live:
            name, _, owner = live.pop(address)
            events[task].append((time, RELEASED, address))
            figures["temporary"][name] += owner == task and last[task] == address
            continue
        stack, size = chance.choices(range(1, 7), k=chance.randint(1, 4)), chance.randint(1, 999)
        name, last[task] = "abcdef"[stack[-1] - 1], address
        live[address] = name, size, task
        events[task].append((time, ALLOCATED, address, size, stack))
        figures["allocations"][name] += 1
        figures["bytes"][name] += size
        figures["peak"] = max(figures["peak"], live_bytes(), key=lambda sizes: sum(sizes.values()))
    figures["leaked"] = live_bytes()
    made_up_heap(tr, events)
    rows = heap_report(tr)["functions"]
    for figure, expected in figures.items():
        assert {row["function"]: row[figure] for row in rows if row[figure]} == +expected, figure


@pytest.mark.parametrize("harm", ["missing", "cut short", "too deep"])
def test_damage_is_told_and_the_rest_is_read(tr, harm):
    heap = made_up_heap(tr, {1: [(1000 + i, ALLOCATED, 16 * i, 10, [1]) for i in range(1, 22)]})
    if harm == "missing":
        del heap[1]
    elif harm == "cut short":
        heap[1].body = heap[1].body[:20]
    else:
        heap[1] = heap_block([(1010, ALLOCATED, 8, 10, [1] * 513)], task=1, pid=1, tid=1, sequence=1)
    (tr.cwd / "tr.data/calls-000001").write_bytes(b"".join(map(bytes, heap)))
    assert "missing in 1 place" in tr("report").stderr
    report = heap_report(tr)
    assert report["total"]["allocations"] == 14 and not report["is_complete"]
