"""Whoever looks at a traced thread's stack finds what is there untraced."""

import os
import re
import shutil

import pytest

from harness import MODES, TRACERY, run
from services import Service, attached

WALKABLE = ["-O2", "-fno-omit-frame-pointer", "-w"]
HOOKS = {
    "pg": MODES["pg"],
    "fentry": MODES["fentry"],
    "dynamic": MODES["dynamic"],
    "library calls": ([], ["--force"]),
    "libc": ([], ["-P", ".", "-P", ".@libc", "--nest-libcall"]),
}


def assert_is_a_full_look(answer):
    walks = dict(part.split(": ") for part in answer.split("; "))
    assert len(walks) == 8 and "nowhere" not in answer
    assert walks["builtin"] == walks["frame pointers"] and walks["builtin"] in walks["backtrace directly"]
    assert "@" in walks["unwinder in a callback"]


@pytest.mark.parametrize("cc, hooks", [("gcc", hooks) for hooks in HOOKS] + [("clang", "pg"), ("clang", "dynamic")])
def test_a_program_looks_at_its_own_stack(build, tr, cc, hooks):
    flags, options = HOOKS[hooks]
    program = build("own_stack.c", *WALKABLE, *flags, cc=cc)
    untraced = run(program, cwd=tr.cwd, input="look\n" * 2).stdout
    assert_is_a_full_look(untraced.splitlines()[0])
    assert tr.record(*options, program, input="look\n" * 2).stdout == untraced
    counts = tr.counts()
    assert counts["backtrace"] >= 6 and counts["innermost"] == (0 if hooks == "library calls" else 2)


def test_it_looks_before_during_and_after_an_attach(build, tr):
    with Service(build("own_stack.c", *WALKABLE)) as service:
        untraced = service.say("look")
        assert_is_a_full_look(untraced)
        with attached(tr, service.pid):
            assert service.say("look") == untraced
        assert service.say("look") == untraced
    assert tr.shape("-F", "through_pointer", "-D", "3") == "through_pointer(jumper(innermost))"


OWN_FRAME = r"""
#include <stdint.h>
#include <stdio.h>
#include <unwind.h>
static _Unwind_Reason_Code note(struct _Unwind_Context *context, void *cursor) {
    *(*(uintptr_t **)cursor)++ = _Unwind_GetCFA(context);
    return _URC_NO_REASON;
}
__attribute__((noinline)) long misplacement(void) {
    uintptr_t frames[32], *cursor = frames;
    _Unwind_Backtrace(note, &cursor);
    return frames[1] - (uintptr_t)__builtin_dwarf_cfa();
}
int main(void) { printf("%ld\n", misplacement()); }
"""


@pytest.mark.parametrize("hooks", ["pg", "dynamic"])
def test_a_function_finds_its_frame_among_the_unwinders(build, tr, hooks):
    flags, options = HOOKS[hooks]
    assert tr.record(*options, build(OWN_FRAME, "-O1", *flags)).stdout == "0\n"
    assert tr.counts()["misplacement"] == 1


SINNER = r"""
#include <pthread.h>
#include <stdlib.h>
#define APART __attribute__((noinline))
int shared;
APART char *fill_cache(void) { return malloc(10); }
APART void start_up(void) { for (int i = 0; i < 5; i++) fill_cache(); }
APART void release(char *block) { free(block); }
APART int peek(char *block) { return *block; }
APART void bump(void) { shared++; }
APART void *race(void *done) { bump(); __atomic_store_n((int *)done, 1, __ATOMIC_RELAXED); return 0; }
int main(int argc, char **argv) {
    if (*argv[1] == 'l') start_up();
    if (*argv[1] == 'f') { char *block = fill_cache(); release(block); return peek(block); }
    if (*argv[1] == 'r') {
        pthread_t other;
        int done = 0;
        pthread_create(&other, 0, race, &done);
        while (!__atomic_load_n(&done, __ATOMIC_RELAXED));
        bump();
        pthread_join(other, 0);
    }
}
"""


def sanitized(tr, *command, suppressions=None):
    """The status, and each frame of the report as a module and an offset."""
    report = tr.cwd / "report"
    for old in tr.cwd.glob("report.*"):
        old.unlink()
    # Only the program gets them, since tracery may be a sanitized build too.
    variables = [f"{name}SAN_OPTIONS=log_path={report}:symbolize=0" for name in "AT"]
    variables += [f"LSAN_OPTIONS=symbolize=1:suppressions={suppressions}"] if suppressions else []
    *tracer, program, sin = command
    status = run(*tracer, "env", *variables, program, sin, cwd=tr.cwd, status=None).returncode
    text = "".join(path.read_text() for path in tr.cwd.glob("report.*"))
    if not tracer and re.search("does not work under ptrace|unexpected memory mapping|encountered a fatal error", text):
        pytest.skip("the sanitizer cannot run here")
    return status, re.findall(r"^ *(#\d+) .*\((\S+\+0x\w+)\)", text, re.MULTILINE)


def recorder_for(program, hooks):
    return [TRACERY, "record", "--force", *(["-P", f".@{program.name}"] if hooks == "dynamic" else [])]


@pytest.mark.parametrize("hooks", ["pg", "dynamic"])
def test_a_suppression_of_a_leak_still_matches(build, tr, hooks):
    program = build(SINNER, "-fsanitize=address", *HOOKS[hooks][0])
    (tr.cwd / "known").write_text("leak:start_up\n")
    assert sanitized(tr, program, "leak")[0] != 0
    assert sanitized(tr, *recorder_for(program, hooks), program, "leak", suppressions="known") == (0, [])
    assert tr.counts()["fill_cache"] == 5


@pytest.mark.parametrize("hooks", ["pg", "dynamic"])
@pytest.mark.parametrize("sanitizer, sin", [("address", "leak"), ("address", "free"), ("thread", "race")])
def test_a_sanitizers_report(build, tr, sanitizer, sin, hooks):
    program = build(SINNER, f"-fsanitize={sanitizer}", *HOOKS[hooks][0])
    status, frames = sanitized(tr, program, sin)
    assert status and sum(f"{program.name}+" in place for _, place in frames) >= 3
    assert sanitized(tr, *recorder_for(program, hooks), program, sin) == (status, frames)
    assert tr.counts()["main"] == 1


SPINNER = r"""
#include <time.h>
#define APART __attribute__((noinline))
APART void spin(void) { while (clock() < CLOCKS_PER_SEC / 8) for (volatile int i = 0; i < 1000000; i++); }
APART void middle(void) { spin(); }
APART void outer(void) { middle(); }
int main(void) { outer(); }
"""


@pytest.mark.skipif(not shutil.which("perf"), reason="perf is not installed")
def test_the_call_chains_of_perf(build, tr):
    perf = ["perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-g", "-o", "perf.data"]
    home = os.environ | {"HOME": str(tr.cwd)}
    if run(*perf, "true", cwd=tr.cwd, status=None, env=home).returncode:
        pytest.skip("perf cannot run here")
    run(*perf, TRACERY, "record", "-P", ".", build(SPINNER, name="spinner"), cwd=tr.cwd, env=home)
    samples = run("perf", "script", "-i", "perf.data", "--comms", "spinner", "-F", "ip,sym", cwd=tr.cwd, env=home).stdout
    chains = [tuple(re.findall(r"^\s*\w+ (\S+)", sample, re.MULTILINE)[:4]) for sample in samples.split("\n\n")]
    in_spin = [chain for chain in chains if chain[:1] == ("spin",)]
    # A sample at either end of spin, where the frame pointer is the caller's, lacks that caller.
    assert in_spin.count(("spin", "middle", "outer", "main")) >= max(len(in_spin) - 2, 1)
    assert tr.shape("--no-libcall", "-F", "main") == "main(outer(middle(spin)))"


INTERPRETER = r"""
#include <stdio.h>
#define APART __attribute__((noinline))
APART void add(long *cells, int amount) { cells[0] += amount; }
APART long twice(long value) { return 2 * value; }
long (*volatile finisher)(long) = twice;
APART long finish(long value) { return finisher(value); }
APART long interpret(const char *code) {
    static void *const steps[] = { &&halt, &&small, &&large };
    long cells[2] = { 0 };
#define NEXT goto *steps[*code++ - 'a']
    NEXT;
small: add(cells, 3); NEXT;
large: add(cells, 100); NEXT;
halt: return cells[0];
}
int main(int argc, char **argv) { printf("%ld\n", finish(interpret(argv[1])) + finisher(0)); }
"""
THUNKS = ["-mindirect-branch=thunk", "-fcf-protection=none"]


@pytest.mark.parametrize("is_stripped", [False, True], ids=["named", "stripped"])
@pytest.mark.parametrize("cc, flags", [
    ("gcc", THUNKS), ("gcc", THUNKS + ["-mfunction-return=thunk"]), ("gcc", THUNKS + ["-pg"]),
    ("gcc", ["-mindirect-branch=thunk-inline", "-mfunction-return=thunk-inline", "-fcf-protection=none"]),
    ("clang", ["-mretpoline"]),
], ids=["thunk", "return thunk", "pg", "inline", "clang"])
def test_retpolines(build, tr, cc, flags, is_stripped):
    program = build(INTERPRETER, "-O2", "-fPIE", "-pie", *flags, cc=cc)
    names = {f"prog+{int(address, 16):#x}": name for address, name in
             re.findall(r"(\w+) T (\w+)", run("nm", program, cwd=tr.cwd).stdout)}
    if is_stripped:
        run("strip", "-o", "prog", program, cwd=tr.cwd)
        program = "./prog"
    assert tr.record("-P", ".", "--no-libcall", program, "bcba").stdout == "212\n"
    shape = re.sub(r"prog\+\w+", lambda found: names.get(found[0], found[0]), tr.shape())
    assert "main(interpret(add add add) finish(twice) twice)" in shape
