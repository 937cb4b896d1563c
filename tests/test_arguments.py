"""Explicit -A and -R: every format and location, bad pointers, and what record warns of."""

import re
import shutil

import pytest

from harness import GLIBC, MODES

SPELLED = "arguments_spelled.c"


def shown(call):
    result = "" if call.result is None else f" = {call.result}"
    return f"{call.name}({call.arguments}){result}"


def lines(tr, *names):
    return [shown(call) for root in tr.calls() for call in root.walk() if call.name in names]


@pytest.mark.parametrize("spec, expected", [
    ("", "0xffffffffedcba061"), ("/d16", "-24479"), ("/i", "-305422239"), ("/i8", "97"),
    ("/i32", "-305422239"), ("/u8", "97"), ("/u16", "41057"), ("/u32", "0xedcba061"),
    ("/x16", "0xa061"), ("/x64", "0xffffffffedcba061"), ("/o8", "0141"), ("/c", "'a'"),
    ("/b", "true"), ("/p", "0xffffffffedcba061"),
])
def test_integer_formats(build, tr, spec, expected):
    tr.record("-A", f"number@arg1{spec}", "-R", f"number@retval{spec}", build(SPELLED, "-pg"))
    assert lines(tr, "number") == [f"number({expected}) = {expected}"]


SPECS = {
    "eight@arg8,arg1,arg7,retval": "eight(8, 1, 7) = 36",
    "mix@arg1/i32,fparg1/32,fparg2,fparg3/80,retval/f32":
        "mix(1, 2.500000, 3.250000, 4.125000) = 10.875000",
    "wide@fparg1/80,retval/f80": "wide(1.500000) = 3.000000",
    "paint@arg1/e:color,arg2/e:open_flags,retval/e:color": "paint(BLUE, O_WRONLY|O_APPEND) = BLUE",
    "callback@arg1/p,retval/p": "callback(&number) = &number",
    "flip@arg1/t8:point,retval/t8:point": "flip(point{x = 1, y = 2}) = point{x = 2, y = 1}",
    "faster@arg1/t16:speed,retval/t16:speed":
        "faster(speed{dx = 0.500000, dy = 1.500000}) = speed{dx = 1.000000, dy = 3.000000}",
    "same@arg1/t24:triple,retval/t24:triple":
        "same(triple{a = 1, b = 2, c = 3}) = triple{a = 1, b = 2, c = 3}",
    "text@arg1/s,retval/s": "text(NULL) = NULL",
    "outermost@arg1,retval/s": 'outermost(0) = "il"',
}
LOCATIONS = {
    "eight@arg1%R9,arg2%rcx,arg3%stack+2,arg4%stack1": "eight(6, 4, 8, 7)",
    "mix@fparg1%xmm1,arg2/f32%xmm0,fparg3/80%stack+1": "mix(3.250000, 2.500000, 4.125000)",
    "faster@arg1/t16:speed%xmm1+xmm0": "faster(speed{dx = 1.500000, dy = 0.500000})",
    "same@arg1/t24:triple%stack+1": "same(triple{a = 1, b = 2, c = 3})",
    "flip@arg1/t8:unheard%rdi,arg2/t0:none": "flip(unheard{...}, none{})",
}


@pytest.mark.parametrize("mode", ["pg", "fentry", "patchable", "dynamic"])
@pytest.mark.parametrize("specs", [SPECS, LOCATIONS], ids=["formats", "locations"])
def test_specs(build, tr, mode, specs):
    flags, options = MODES[mode]
    items = ";".join(specs)
    results = ";".join(spec for spec in specs if "retval" in spec)
    tr.record(*options, "-A", items, *(["-R", results] if results else []), build(SPELLED, *flags))
    assert sorted(lines(tr, *(spec.split("@")[0] for spec in specs))) == sorted(specs.values())


def test_std_strings_without_debug_information(build, tr):
    program = build("arguments_classes.cpp", "-std=c++17", "-pg", "-g0")
    tr.record("-A", "shout@arg2/S;tail@arg2/V", "-R", "shout@retval/S;tail@retval/V", program)
    assert lines(tr, "shout", "tail") == [
        'shout("longer than the small buffer"s) = "longer than the small buffer!!"s',
        'tail("rice"sv) = "ice"sv']


@pytest.mark.parametrize("mode", ["pg", "dynamic"])
def test_each_call_of_a_tail_chain_has_its_own_format(build, tr, mode):
    flags, options = MODES[mode]
    tr.record(*options, "-A", "most$|^middle@arg1", "-R", "outermost@retval/s;innermost@retval/p",
              build(SPELLED, "-O2", *flags))
    outer, middle, inner = lines(tr, "outermost", "middle", "innermost")
    assert (outer, middle) == ('outermost(0) = "il"', "middle(1)")
    assert re.fullmatch(r"innermost\(2\) = 0x\w+", inner)


def test_library_calls_take_specs(build, tr):
    tr.record("-A", "atof@arg1/s", "-R", "atof@retval/f", build(SPELLED, "-pg"), "2.5")
    assert lines(tr, "atof") == ['atof("2.5") = 2.500000']


def test_explicit_specs_suppress_automatic_ones_separately(build, tr):
    tr.record("-a", "-A", "eight@arg2/x", "-R", "paint@retval/i32", build(SPELLED, "-pg"))
    assert lines(tr, "eight", "paint") == ["eight(0x2) = 36", "paint(BLUE, 1025) = 2"]


def test_bare_names_ask_for_one_side_each(build, tr):
    done = tr.record("-A", "paint", "-R", "eight", "-T", "wide@auto-args", build(SPELLED, "-pg"))
    assert done.stderr == ""
    assert lines(tr, "eight", "paint", "wide", "flip") == [
        "eight() = 36", "wide(1.500000) = 3.000000", "paint(BLUE, 1025)", "flip()"]


@pytest.mark.parametrize("options, limit", [([], 256), (["--max-string", "5"], 5),
                                            (["--max-string", "4096"], 4096)])
def test_strings_are_cut_only_past_the_limit(build, tr, options, limit):
    fits = "x" * limit
    tr.record(*options, "-T", "text@arg1/s,retval/s", build(SPELLED, "-pg"), fits, fits + "y")
    assert lines(tr, "text")[:2] == [f'text("{fits}") = "{fits}"',
                                     f'text("{fits}...") = "{fits}..."']


def test_strings_stay_text(build, tr):
    tr.record("-A", "text@arg1/s", build(SPELLED, "-pg"), "NULL", "", "\x1b[2J\a\r\n\"\\\udcffé\x9b")
    assert lines(tr, "text") == ['text("NULL")', 'text("")',
                                 r'text("\x1b[2J\x07\r\n\"\\\xffé\xc2\x9b")', "text(NULL)"]


def test_six_decimals_unless_they_hide_the_value(build, tr):
    texts = {"1e-9": "1e-09", "0": "0.000000", "0.00025": "0.000250", "-1.5e-7": "-1.5e-07",
             "1e300": "1e+300", "inf": "inf", "nan": "nan", "1234567.5": "1234567.500000"}
    tr.record("-A", "real@fparg1", build(SPELLED, "-pg"), *texts)
    assert lines(tr, "real") == [f"real({text})" for text in texts.values()]


@pytest.mark.parametrize("mode", ["pg", "dynamic"])
def test_bad_pointers_show_as_addresses(build, tr, mode):
    flags, options = MODES[mode]
    tr.record(*options, "-a", "--deref", build(SPELLED, *flags), "hostile")
    *bad, last = lines(tr, "text")
    assert len(bad) == 7 and bad[0] == "text(<0x1>) = <0x1>"
    assert all(re.fullmatch(r"text\((<0x\w+>)\) = \1", line) for line in bad), bad
    assert last == 'text("xx") = "xx"'
    pointees = lines(tr, "pointee")
    assert pointees.pop(3).endswith(" -> point{x = ...}) = 0")
    assert all(re.fullmatch(r"pointee\(0x\w+\) = 0", line) for line in pointees), pointees


def test_strings_beside_pages_that_have_gone(build, tr):
    tr.record("-A", "text@arg1/s", build("vanishing.c", "-pg", "-pthread"), "edges")
    seen = [re.sub(r"<0x\w+>", "?", line) for line in lines(tr, "text")]
    assert seen == ['text("abc")', "text(?)", "text(?)", 'text("ab")'] * 3 + ['text("gone")', "text(?)"]


def test_another_thread_may_take_a_string_away_at_any_moment(build, tr):
    tr.record("-A", "text@arg1/s", build("vanishing.c", "-pg", "-pthread"), "race")
    assert tr.counts()["text"] == 100000


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_a_lone_thread_copies_its_own_strings(build, tr):
    tr.prefix = ["strace", "-f", "-o", "calls", "-E", "LSAN_OPTIONS=detect_leaks=0", "-e", "trace=process_vm_readv"]
    tr.record("-A", "text@arg1/s", build("vanishing.c", "-pg", "-pthread"), "steady")
    assert (tr.cwd / "calls").read_text().count("process_vm_readv(") < 100
    assert lines(tr, "text") == ['text("data")', 'text("stack")', 'text("in the heap")'] * 100


@pytest.mark.parametrize("flags, options, words", [
    (["-finstrument-functions"], ["-A", "eight@arg1"], ["of eight ", "-finstrument-functions"]),
    (["-finstrument-functions"], ["-a"], ["some functions", "-finstrument-functions"]),
    (["-pg", "-g0"], ["-A", "eight"], ["of eight ", "-g"]),
    (["-pg", "-g1"], ["-R", "eight"], ["of eight ", "-g"]),
    (["-pg", "-g0"], ["-A", "."], ["some functions", "-g"]),
    (["-pg"], ["-A", "paint@arg1/e:colour"], ["of paint ", "'colour'"]),
    (["-pg"], ["--max-string", "4096", "-A", "eight@arg1/s,arg2/s,arg3/s,arg4/s,arg5/s"],
     ["of eight ", "--max-string"]),
])
def test_what_cannot_be_honoured_is_said_once(build, tr, flags, options, words):
    said = tr.record(*options, build(SPELLED, *flags)).stderr
    assert said.count("\n") == 1 and all(word in said for word in words), said


@pytest.mark.parametrize("flags", [["-pg"], ["-pg", "-g0"], ["-finstrument-functions", "-g0"]])
def test_auto_args_alone_is_quiet(build, tr, flags):
    assert tr.record("-a", build(SPELLED, *flags), "1").stderr == ""
    assert lines(tr, "atof") == ['atof("1") = 1.000000']


FREED = r"""
#include <stdlib.h>
#include <string.h>
__attribute__((noipa)) void text(const char *string) {}
__attribute__((noipa)) void number(const int *pointer) {}
int main(int count, char **words) {
    char *blocks[20];
    for (int i = 0; i < 20; i++) { strcpy(blocks[i] = malloc(atoi(words[1])), "pie"); strdup("apart"); }
    for (int i = 0; i < 20; i++) { text(blocks[i]); free(blocks[i]); text(blocks[i]); number((int *)blocks[i]); }
}
"""


@pytest.mark.parametrize("size", [8, 100, 500, 5000])
@pytest.mark.parametrize("linking", ["-pie", "-no-pie"])
def test_a_pointer_that_was_just_freed_shows_as_its_address(build, tr, size, linking):
    tr.record("-A", "text;number", "--deref", build(FREED, "-pg", "-w", "-fno-builtin", linking), size)
    texts = [call.arguments for call in tr.calls("-F", "text")]
    numbers = [call.arguments for call in tr.calls("-F", "number")]
    assert texts[::2] == ['"pie"'] * 20
    freed = texts[1::2]
    if GLIBC < (2, 32) and size <= 100:  # the first that the cache of 7 has no room for gets a link of 0
        assert freed.pop(7) == '""' and numbers.pop(7)
    assert all(re.fullmatch(r"<0x\w+>", text) for text in freed), texts
    assert all(re.fullmatch(r"0x\w+", number) for number in numbers)


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_cxx_with_only_line_numbers_is_said_to_lack_values(build, tr, cc):
    source = "int half(int n) { return n / 2; }\nvoid idle() {}\nint main() { idle(); return half(1); }"
    assert "of half " in tr.record("-A", "half", build(source, "-pg", "-g1", cc=cc, suffix=".cpp")).stderr
    assert not tr.record("-A", "idle", build(source, "-pg", cc=cc, suffix=".cpp")).stderr


def test_long_strings_take_no_room_on_a_small_stack(build, tr):
    program = build("""
        #include <sys/mman.h>
        #include <ucontext.h>
        enum { GUARD = 1 << 16, SIZE = 2048 };
        ucontext_t fiber, home;
        const char *pick(const char *first, const char *second) { return second; }
        void start(void) { char own[] = "own"; pick("constant", own); }
        int main(void)
        {
            char *stack = mmap(0, GUARD + SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            mprotect(stack, GUARD, PROT_NONE);
            getcontext(&fiber);
            fiber.uc_stack = (stack_t){ stack + GUARD, 0, SIZE };
            fiber.uc_link = &home;
            makecontext(&fiber, start, 0);
            return swapcontext(&home, &fiber);
        }
    """, "-pg", "-Wl,-z,now")
    tr.record("-A", "pick@arg1/s,arg2/s", "-R", "pick@retval/s", "--max-string", 4096, program)
    assert 'pick("constant", "own") = "own";' in tr("replay").stdout


def test_strings_of_more_waiting_threads_than_there_are_buffers(build, tr):
    program = build("""
        #include <pthread.h>
        #include <string.h>
        void say(long number, const char *text) {}
        void *work(void *number)
        {
            char text[3001] = "";
            memset(text, 'A' + (long)number % 26, 3000);
            for (int i = 0; i < 40; i++)
                say((long)number, text);
            return 0;
        }
        int main(void)
        {
            pthread_t threads[200];
            for (long i = 0; i < 200; i++)
                pthread_create(&threads[i], 0, work, (void *)i);
            for (long i = 0; i < 200; i++)
                pthread_join(threads[i], 0);
        }
    """, "-pg", "-pthread")
    tr.record("-b", "64K", "--no-sched", "-A", "say@arg1,arg2/s", "--max-string", 4096, program)
    said = re.findall(r'say\((\d+), "(\w*)"', tr("replay", "-F", "say").stdout)
    assert len(said) == 8000 and all(text == chr(ord("A") + int(number) % 26) * 3000 for number, text in said)
