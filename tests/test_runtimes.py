"""Language runtimes whose collectors and exceptions walk the stack."""

import os
import re
import shutil

import pytest

from harness import GLIBC, PROGRAMS, run
from services import Service, attached, changed_files

# Some distributions keep V8 in a library.
NODE = ["node", "--expose-gc", PROGRAMS / "caught.js"]
ALL_OF_NODE = ["-P", ".", "-P", ".@libnode"]


def needs(tool):
    return pytest.mark.skipif(not shutil.which(tool), reason=f"{tool} is not installed")


def assert_nearly_all_exits_are_patched(tr):
    patched, hooked = map(int, re.search(r"exits patched +: (\d+) of (\d+)", tr("info").stdout).groups())
    assert patched >= 0.99 * hooked > 10_000


@needs("node")
def test_node_throws_and_collects(tr):
    assert tr.record(*ALL_OF_NODE, *NODE, input="\n\n", timeout=300).stdout == "ok\nok\n"
    assert_nearly_all_exits_are_patched(tr)
    calls = tr.calls("-F", "^v8::internal::Heap::CollectGarbage$", "-D", "1")
    assert len(calls) >= 2 and all(call.duration and not call.unwound for call in calls)


@needs("node")
@pytest.mark.skipif(not os.environ.get("TRACERY_TEST_ALL"), reason="it is slow: make test-runtimes runs it")
def test_node_lives_through_attaching_again_and_again(tr):
    with Service(*NODE, "busy") as node:
        for _ in range(20):
            tr.record("-p", node.pid, "--duration", "30ms", *ALL_OF_NODE, timeout=300)
            node.ask()
        with attached(tr, node.pid, *ALL_OF_NODE):
            node.ask()
        assert tr.counts()["v8::internal::Heap::CollectGarbage"] >= 1
        assert not changed_files(node.pid)
        node.ask()


@needs("javac")
def test_java_throws_collects_and_overflows(tr):
    run("javac", "-J-XX:TieredStopAtLevel=1", "-d", ".", PROGRAMS / "Caught.java", cwd=tr.cwd, timeout=300)
    done = tr.record("-P", ".@libjvm", "java", "-cp", ".", "Caught", timeout=300)
    assert done.stdout.split() == ["5", "3", "5994", "overflow"]
    assert_nearly_all_exits_are_patched(tr)
    [collection] = tr.calls("-F", "^JVM_GC$", "-D", "1")
    assert collection.duration and not collection.unwound


GO = """
package main

import "C"
import "runtime"

func descend(depth int) int {
    var ballast [64]int
    if depth == 0 {
        runtime.GC()
        return 0
    }
    ballast[depth%64] = 1
    return descend(depth-1) + ballast[depth%64]
}

//export Work
func Work() C.int {
    answer := make(chan int)
    go func() {
        depth := descend(1000)
        defer func() { recover(); answer <- depth }()
        var nowhere *int
        depth = *nowhere
    }()
    return C.int(<-answer)
}

func main() { println(Work()) }
"""
GO_CALLER = '#include <stdio.h>\nint Work(void); int main(void) { printf("%d\\n", Work()); }'


@pytest.fixture(scope="module")
def build_go(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    (folder / "work.go").write_text(GO)

    def build(name, *flags):
        run("go", "build", *flags, "-o", name, "work.go", cwd=folder, timeout=600,
            env=os.environ | {"GOCACHE": str(folder / "cache"), "GOPATH": str(folder / "path"), "GOTOOLCHAIN": "local"})
        return folder / name
    return build


@needs("go")
def test_a_go_library_is_left_alone(build, build_go, tr):
    program = build(GO_CALLER, build_go("libwork.so", "-buildmode=c-shared"))
    done = tr.record("-P", "^main$", "-P", ".@libwork", "--nest-libcall", program)
    assert done.stdout == "1000\n" and "libwork.so is not traced: it is written in Go" in done.stderr
    # A separate libpthread makes library calls of its own.
    assert tr.shape(*["-H", ".@libpthread"] * (GLIBC < (2, 34))) == "main(Work printf)"


@needs("go")
def test_a_go_program_is_left_alone(build_go, tr):
    program = build_go("work")
    done = tr.record("-P", ".", "sh", "-c", f"{program} 2>&1; echo $?")
    assert done.stdout == "1000\n0\n" and re.search("a child is not traced: .*work is a Go program", done.stderr)
    assert not any(name.startswith(("main.", "runtime.")) for name in tr.counts())
