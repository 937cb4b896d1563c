"""record --lines: exact counts of blocks and branches, in a program that notices nothing."""

import re
import signal

import pytest

from block_counts import blocks_of, flow_block, lines_of
from harness import PROGRAMS, TRACERY, run
from services import Service, attached, changed_files, start_recorder, wait_until
from test_transparency import check

ROUNDS = 500
NOTED = {number: (int(found[1]), [int(word) for word in found[2].split()])
         for number, line in enumerate((PROGRAMS / "branches.c").read_text().splitlines(), 1)
         if (found := re.search(r"/\* (\d+):?([ \d]*) \*/$", line))}


def branches(build, *flags, **keywords):
    return build("branches.c", "-pthread", "-fwrapv", *flags, **keywords)


def assert_as_noted(tr, rounds=1):
    counts, ways = lines_of(tr)
    found = {number: (counts["branches.c", number], sorted(ways["branches.c", number])) for number in NOTED}
    assert len(NOTED) > 15
    assert found == {number: (count * rounds, [way * rounds for way in noted]) for number, (count, noted) in NOTED.items()}


def assert_flow_is_kept(blocks):
    """Each block is left as often as it is entered, unless its call may not return."""
    for block in blocks:
        if any(kind != "next" for kind, _, _ in block.edges):
            assert sum(count for _, _, count in block.edges) == block.count, block
        assert sum(count for other in blocks for _, target, count in other.edges if target == block.offset) <= block.count


@pytest.mark.parametrize("cc, flags", [
    ("gcc", []), ("clang", []), ("gcc", ["-no-pie", "-fno-pie"]), ("gcc", ["-pg"]), ("gcc", ["-static"]),
])
def test_lines_and_branches(build, tr, cc, flags):
    program = branches(build, "-O0", *flags, cc=cc)
    done = tr.record("--lines", "choose;dispatch", "--lines", "^(leave_if|jump_out|one_round)$", program)
    assert done.stdout == run(program, cwd=tr.cwd).stdout and "not counted" not in done.stderr
    assert_as_noted(tr)
    assert set(blocks_of(tr)) == {"choose", "dispatch", "leave_if", "jump_out", "one_round"}
    assert tr.counts()["choose"] == 100


@pytest.mark.parametrize("cc, flags", [("gcc", ["-O2", "-fcf-protection"]), ("gcc", ["-Os"]), ("clang", ["-O2"])])
def test_optimised_code(build, tr, cc, flags):
    program = branches(build, *flags, cc=cc)
    assert tr.record("--lines", ".", program).stdout == run(program, cwd=tr.cwd).stdout
    functions, calls = blocks_of(tr), tr.counts()
    for name in ["choose", "dispatch", "leave_if", "jump_out", "one_round"]:
        assert_flow_is_kept(functions[name])
        assert calls[name] in [block.count for block in functions[name]]
    assert {30, 70} <= {count for block in functions["choose"] for _, _, count in block.edges}


def test_the_cases_of_a_jump_table(build, tr):
    tr.record("--lines", "dispatch", branches(build, "-O0"))
    cases = [count for block in blocks_of(tr)["dispatch"] for kind, _, count in block.edges if kind == "case"]
    assert cases == [4, 4, 3, 3, 3, 3, 8]


@pytest.mark.parametrize("options", [[], ["--level", "counted"], ["--budget", "1%"], ["-F", "dispatch", "-t", "1s"],
                                     ["--trace", "off"], ["-P", "main"], ["--force"], ["--flight=1M"]])
def test_threads_and_a_child_under_any_option(build, tr, options):
    tr.record("--lines", ".", *options, branches(build, "-O0"), 4)
    assert_as_noted(tr, 5 * ROUNDS)


THROWER = """
#include <stdexcept>
volatile int seen;
struct Guard { ~Guard() { seen++; } };
__attribute__((noinline)) void check(int n) {
    if (n % 5 == 0)
        throw std::runtime_error("five");
}
__attribute__((noinline)) void guarded(int n) {
    Guard guard;
    check(n);
    seen += 2;
}
int main() {
    for (int i = 0; i < 100; i++)
        try {
            guarded(i);
            seen += 3;
        } catch (const std::exception &) {
            seen += 4;
        }
    return seen != 100 + 80 * 5 + 20 * 4;
}
"""


@pytest.mark.parametrize("cc, level", [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O2")])
def test_exceptions(build, tr, cc, level):
    assert "not counted" not in tr.record("--lines", ".", build(THROWER, level, cc=cc, suffix=".cpp")).stderr
    counts, _ = lines_of(tr)
    assert [counts["prog.cpp", line] for line in (6, 11, 12, 17, 18, 20)] == [100, 100, 80, 100, 80, 20]


def test_a_library_that_has_no_hooks(build, tr):
    library = build("int twice(int n) { return n > 5 ? 2 * n : n; }\n", "-shared", "-fPIC", name="libtwice.so")
    program = build("int twice(int);\nint main(void) { for (int i = 0; i < 9; i++) twice(i); }\n", library)
    tr.record("-P", "main", "--lines", "twice@libtwice", program)
    assert sorted(block.count for block in blocks_of(tr)["twice"]) == [3, 6, 9, 9]
    tr.record("--lines", "twice", program)
    assert blocks_of(tr)["twice"][0].count == 9


@pytest.mark.parametrize("name, mode", [
    ("timer_storm.c", "dynamic"), ("live_registers.c", "dynamic"), ("tail_calls.c", "pg"), ("vfork_exec.c", "patchable"),
    ("async_cancel.c", "dynamic"), ("exception_destructors.cpp", "cyg"), ("sigaltstack.c", "dynamic"),
])
def test_hard_programs(build, tr, name, mode):
    check(build, tr, name, mode, options=["--lines", "."])


ASSEMBLY = r"""
#include <stdio.h>
long keeps(long, long), hides(long);
__asm__(".text\n.globl keeps\n.type keeps, @function\nkeeps: .cfi_startproc\n"
        "mov %rdi, -8(%rsp); mov %rsi, -128(%rsp); mov %rdi, %rax; add %rsi, %rax\n"
        "jo 1f; jmp 2f\n"
        "1: js 2f; not %rax\n"
        "2: seto %cl; setc %dl; setz %r8b; add -8(%rsp), %rax; xor -128(%rsp), %rax\n"
        "add %cl, %al; add %dl, %al; add %r8b, %al; ret\n.cfi_endproc\n.size keeps, .-keeps\n"
        ".globl hides\n.type hides, @function\nhides: .cfi_startproc\n"
        "lea 1f(%rip), %rax; lea (%rax, %rdi, 8), %rax; jmp *%rax\n"
        "1: mov $1, %eax; ret; nop; nop; mov $2, %eax; ret\n.cfi_endproc\n.size hides, .-hides\n");
int main(void) {
    long values[] = { 0, 1, -1, 1L << 62, (long)(1UL << 63) };
    for (int i = 0; i < 25; i++)
        printf("%ld %ld\n", keeps(values[i / 5], values[i % 5]), hides(i & 1));
}
"""


def test_flags_and_the_red_zone_are_kept_and_a_function_in_doubt_is_named(build, tr):
    program = build(ASSEMBLY)
    done = tr.record("--lines", "keeps;hides", program)
    assert done.stdout == run(program, cwd=tr.cwd).stdout
    assert "the lines of hides are not counted: not all ways into its code are known" in done.stderr
    assert [block.count for block in blocks_of(tr)["keeps"]] == [25, 21, 4, 3, 25]
    assert "hides" not in blocks_of(tr)


ROW_OF_CALLS = r"""
void row(long);
__asm__(".text\n.type row, @function\nrow: .cfi_startproc\npush %rbx; mov %rdi, %rbx\n"
        ".rept 60\nmov %rbx, %rdi; call step\n.endr\npop %rbx; ret\n.cfi_endproc\n.size row, .-row\n");
long sum;
void step(long n) { sum += n; }
int main(void) { row(1); row(2); return sum != 180; }
"""


def test_calls_with_too_few_bytes_between_them_for_a_jump(build, tr):
    tr.record("--lines", "row", build(ROW_OF_CALLS))
    assert [block.count for block in blocks_of(tr)["row"]] == [2] * 61 and tr.counts()["step"] == 120


def test_patterns_that_are_wrong(build, tr):
    program = branches(build, "-O0")
    assert re.search("--lines 'chose' matches no function.*did you mean choose", tr.record("--lines", "chose", program).stderr)
    assert "--lines '@libc'" in tr.record("--lines", "@libc", program, status=1).stderr


def test_attaching_again_and_again(build, tr):
    with Service(branches(build, "-O0"), "serve") as service:
        for rounds in (3, 1, 2):
            with attached(tr, service.pid, "--lines", "."):
                service.ask(times=rounds)
            assert not changed_files(service.pid)
            assert_as_noted(tr, rounds)
            # The thread never leaves this loop, so the last recorder must have led it back to the module.
            turns = [block.count for block in blocks_of(tr)["spin"]]
            assert turns[0] == turns[-1] == 0 < max(turns)
        service.ask()


def test_the_program_outlives_a_killed_recorder(build, tr):
    with Service(branches(build, "-O0"), "serve") as service:
        recorder = start_recorder(tr, service.pid, "--lines", ".")
        service.ask()
        recorder.send_signal(signal.SIGKILL)
        recorder.communicate()
        service.ask(times=3)
        with attached(tr, service.pid, "--lines", "."):
            service.ask(times=2)
        assert_as_noted(tr, 2)


def test_the_counters_come_out_after_the_duration(build, tr):
    program = branches(build, "-O0")
    with Service(TRACERY, "record", "--lines", "choose", "--duration", "1ms", program, "serve", cwd=tr.cwd) as service:
        wait_until(lambda: "prog" not in changed_files(service.child()), "the code to be restored")
        service.ask()
        service.process.stdin.close()
        service.process.stdin = None
        assert service.process.wait(60) == 0
    assert blocks_of(tr)["choose"][0].count <= 100


def test_records_add_up_and_a_malformed_one_is_lost_alone(build, tr):
    tr.record(branches(build, "-O0"))
    broken = flow_block(100)
    broken.body = broken.body[:-15]
    with open(tr.cwd / "tr.data/meta", "ab") as meta:
        meta.write(bytes(flow_block(1)) + bytes(broken) + bytes(flow_block(4)))
    (blocks,) = blocks_of(tr).values()
    assert [block.count for block in blocks] == [15, 5, 15]
    assert blocks[0].edges == [("next", 4104, 5), ("taken", 4108, 10)]
    done = tr("dump", "-t", "1s")
    assert "some counts of lines are lost" in done.stderr and done.stdout.count(": it is odd\n") == 1
