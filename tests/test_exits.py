"""Where calls end: exactly if the exits can be patched, and else by an estimate that `info` names."""

import re

import pytest

from harness import MODES, PROGRAMS, run


def estimated(tr):
    return set(filter(None, tr.fact("estimated ends").split(", ")))


# A function of exits.S, what it returns for 0, 1 and 2, and what it calls each time.
AWKWARD = {
    "lone_return": ([7, 8, 9], ""),
    "return_after_call": ([110, 111, 112], "add_ten"),
    "returns_in_a_table": ([20, 21, 22], ""),
    "calls_at_once": ([10, 11, 12], "short_wrapper(add_ten)"),
    "table_seems_shorter": ([28, 28, 26], ""),
    "tail_branch": ([30, 11, 9], ["", "add_ten", "lone_return"]),
    "tail_branch_to_library": ([40, 1, 2], ["", "labs", "labs"]),
    "tail_jump_by_register": ([10, 11, 12], "add_ten"),
    "split": ([50, 11, 12], ["", "add_ten", "add_ten"]),
    "split_by_bolt": ([45, 46, 47], ""),
    "split_by_table": ([55, 56, 57], ""),
    "jumps_into_an_instruction": ([176, 177, 178], ""),
    "lends_its_end": ([60, 61, 62], ""),
    "borrows_an_end": ([70, 71, 72], ""),
    "runs_on": ([2000, 2001, 2002], "is_run_into"),
    "prefixed_returns": ([80, 81, 82], ""),
    "pushes_an_argument": ([91, 92, 93], "pops_its_argument"),
    "returns_by_a_jump": ([110, 111, 112], ""),
    "reads_flags": ([119, 120, 121], "compare_with_one"),
    "reads_flags_after_a_jump": ([119, 120, 121], "compare_elsewhere"),
    "reads_flags_of_a_tail_call": ([119, 120, 121], "hands_on(compare_at_last)"),
    "reads_flags_from_deep_down": ([119, 120, 121], "passes_flags_up(compare_deep_down)"),
    "jumps_with_flags": ([119, 120, 121], "takes_flags"),
    "reads_flags_by_pointer": ([119, 120, 121], "compare_unseen"),
    "gives_inline_data": ([1019, 1020, 1021], "takes_inline_data"),
    "calls_past_its_data": ([0x50, 0x50, 0xc3], ""),
    "reads_its_neighbour": ([0x90] * 3, ""),
    "loads_from_its_neighbour": ([0x98] * 3, "nothing"),
    "uses_the_red_zone": ([281, 282, 284], ""),
    "without_rules": ([160, 161, 162], "add_ten"),
    "continues_elsewhere": ([160, 161, 162], ""),
}
MAY_BE_ESTIMATED = {"returns_in_a_table", "runs_on", "returns_by_a_jump", "gives_inline_data", "takes_inline_data",
                    "return_after_call", "calls_past_its_data", "reads_its_neighbour", "loads_from_its_neighbour",
                    "continues_elsewhere", "uses_the_red_zone", "jumps_into_an_instruction"}
DRIVER = "".join(f"long {name}(long) __attribute__((weak));\n" for name in AWKWARD) + r"""
#include <stdio.h>
#include <string.h>
#define TRY(name) for (long i = 0; strcmp(argv[1], #name) == 0 && i < 3; i++) printf("%ld\n", name(i));
int main(int argc, char **argv) { """ + " ".join(f"TRY({name})" for name in AWKWARD) + " }\n"


@pytest.mark.parametrize("name", AWKWARD)
def test_an_awkward_exit(build, tr, name):
    program = build(DRIVER, PROGRAMS / "exits.S", *["-DBY_POINTER"] * name.endswith("by_pointer"))
    results, callees = AWKWARD[name]
    callees = [callees] * 3 if isinstance(callees, str) else callees
    output = "".join(f"{result}\n" for result in results)
    assert run(program, name, cwd=tr.cwd).stdout == output
    assert tr.record("-P", ".", "-N", "strcmp", program, name).stdout == output
    expected = " ".join(f"{name}({inner}) printf" if inner else f"{name} printf" for inner in callees)
    assert tr.shape("-F", "main") == f"main({expected})"
    assert not estimated(tr) - MAY_BE_ESTIMATED

    # Alone it has no other hook to rely on. A result is right, or else missing and said to be so.
    assert tr.record("-P", f"^{name}$", "-R", f"^{name}$@retval", "--no-libcall", program, name).stdout == output
    seen = [call.result for call in tr.calls()]
    assert seen == output.split() or (seen == [None] * 3 and name in estimated(tr) & MAY_BE_ESTIMATED)


def test_info_counts_the_patched_exits_and_names_the_rest(build, tr):
    program = build(DRIVER, PROGRAMS / "exits.S")
    tr.record("-P", "^(main|add_ten|lone_return|returns_by_a_jump)$", "--no-libcall", program, "lone_return")
    assert (tr.fact("exits patched"), estimated(tr)) == ("3 of 4 functions", {"returns_by_a_jump"})
    tr.record("-P", "^(main|add_ten)$", "--no-libcall", program, "lone_return")
    assert (tr.fact("exits patched"), estimated(tr)) == ("2 of 2 functions", set())


COMPILED = r"""
#include <stdio.h>
#include <stdlib.h>
#define APART __attribute__((noinline))
volatile int sink;
APART int one(int x) { return sink = x + 1; }
APART int two(int x) { return sink = x + 2; }
APART __attribute__((cold)) int complain(int x) { return sink = -x; }
APART int choose(int x) {
    switch (x) {
    case 0: return one(x);
    case 1: return two(x) * 3;
    case 2: return sink;
    case 3: return two(one(x));
    case 4: return complain(x) - 1;
    case 5: return rand() < 0;
    default: return 77;
    }
}
APART int perhaps(int x) { return x > 5 ? one(x) : x; }
APART int interpret(const char *code) {
    static void *const steps[] = { &&halt, &&step, &&leave };
    int value = 0;
    goto *steps[*code++ - '0'];
step: value = one(value); goto *steps[*code++ - '0'];
leave: return two(value);
halt: return value;
}
int main(int argc, char **argv) {
    for (int i = 0; i < 6 + argc; i++) choose(i + argc - 1), sink = perhaps(i + argc - 1);
    sink = interpret(&"x110"[argc]);
    sink = interpret(&"x12"[argc]);
}
"""


@pytest.mark.parametrize("cc, level, mode", [
    ("gcc", "-O2", "dynamic"), ("gcc", "-Os", "dynamic"), ("gcc", "-O2", "pg"), ("gcc", "-Os", "fentry"),
    ("clang", "-O2", "dynamic"), ("clang", "-Oz", "dynamic"), ("clang", "-Os", "pg"),
    ("clang", "-O2 -fuse-ld=lld", "dynamic")])
def test_switches_computed_gotos_and_cold_parts(build, tr, cc, level, mode):
    flags, options = MODES[mode]
    names = "^(choose|interpret)$"
    tr.record(*options, "-R", f"{names}@retval/i32", build(COMPILED, *level.split(), *flags, cc=cc))
    calls = tr.calls("-F", names)
    assert [(call.shape(), int(call.result)) for call in calls] == [
        ("choose(one)", 1), ("choose(two)", 9), ("choose", 1), ("choose(one two)", 6), ("choose(complain)", -5),
        ("choose(rand)", 0), ("choose", 77), ("interpret(one one)", 2), ("interpret(one two)", 3)]
    patched, hooked = re.fullmatch(r"(\d+) of (\d+) functions", tr.fact("exits patched")).groups()
    assert patched == hooked and not estimated(tr)


LAST_WORDS = r"""
#include <stdio.h>
void greet(void) { puts("hello"); }
void perhaps(int is_wanted) { if (!is_wanted) return; puts("again"); }
int main(void) { greet(); perhaps(0); perhaps(1); }
"""


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("mode", ["pg", "dynamic"])
def test_a_library_call_just_before_a_short_epilogue(build, tr, cc, mode):
    flags, options = MODES[mode]
    tr.record(*options, "-R", "puts@retval/i32", build(LAST_WORDS, *flags, cc=cc))
    assert [call.result for call in tr.calls("-F", "puts")] == ["6", "6"] and not estimated(tr)


@pytest.mark.parametrize("options", [["-e"], ["--estimate-return"], ["-T", "choose@recover"]])
def test_the_options_for_stack_walkers_are_accepted_and_change_nothing(build, tr, options):
    program = build(COMPILED, "-O2", "-pg")
    tr.record("-R", "choose@retval/i32", program)
    plain = [(call.shape(), call.result) for call in tr.calls("-F", "choose")]
    assert not tr.record(*options, "-R", "choose@retval/i32", program).stderr
    assert [(call.shape(), call.result) for call in tr.calls("-F", "choose")] == plain and len(plain) == 7


RELOCATED = r"""
long counter = 5;
__attribute__((noinline)) long *place(void) { return &counter; }
__attribute__((noinline)) long add(long *cell) { return ++*cell; }
long next(void) { volatile long kept = 0; return add(place()) + kept; }
"""


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_code_that_the_loader_relocates(build, tr, linker):
    library = build(RELOCATED, "-O1", "-shared", "-fno-pic", "-mcmodel=large", f"-fuse-ld={linker}", "-Wl,-z,notext",
                    name="libmoved.so")
    program = build("long next(void);\nint main(void) { return next() != 6; }", library)
    tr.record("-P", "^(next|place|add)$@libmoved", "--no-libcall", program)
    assert tr.shape() == "next(add)"
    assert "place@libmoved.so: its first instructions cannot be moved" in tr("info", "--unhooked").stdout


OPENER = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
void open_plugin(void) {
    void *handle = dlopen("libplugin.so", RTLD_NOW), *missing = dlopen("libmissing.so", RTLD_NOW);
    int (*answer)(void) = handle ? dlsym(handle, "answer") : 0;
    void *next = dlsym(RTLD_NEXT, "puts");
    printf("%#lx %#lx %#lx %#lx %d\n", (long)handle, (long)missing, (long)answer, (long)next, answer() + (next == puts));
}
"""
PLUGIN = "static int value;\n__attribute__((constructor)) void set_up(void) { value = 41; } int answer(void) { return value; }"
CALLER = "void open_plugin(void);\nint main(void) { open_plugin(); }"


@pytest.mark.parametrize("flags", [[], ["-fno-plt"], ["-pg"]], ids=["plain", "no plt", "pg"])
@pytest.mark.parametrize("is_in_library", [False, True], ids=["program", "library"])
def test_dlopen_and_dlsym_know_their_caller_and_have_results(build, tr, is_in_library, flags):
    plugin = build(PLUGIN, "-shared", "-fPIC", name="libplugin.so")
    run_path = f"-Wl,--enable-new-dtags,-rpath,{plugin.parent}"
    if is_in_library:
        program = build(CALLER, build(OPENER, "-shared", "-fPIC", run_path, *flags, name="libopener.so"))
    else:
        program = build(OPENER + CALLER, run_path, *flags)
    done = tr.record("-P", ".", "-P", ".@libopener", "-P", "set_up@libplugin", "-R", "^dl(open|sym)$@retval/x",
                     *["--nest-libcall"] * is_in_library, program)
    *printed, answer = done.stdout.split()
    calls = tr.calls("-F", "^dl(open|sym)$")
    assert answer == "42" and [call.name for call in calls] == ["dlopen", "dlopen", "dlsym", "dlsym"]
    # Below glibc 2.34 they also make library calls of their own.
    assert [sum(inner.name == "set_up" for inner in call.walk()) for call in calls] == [1, 0, 0, 0]
    assert [int(call.result, 16) for call in calls] == [int(word, 16) for word in printed]
    assert not estimated(tr)
