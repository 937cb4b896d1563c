"""-a and --srcline: types, places and lines from DWARF, and the built-in list."""

import json
import platform
import random
import re
import shutil

import pytest

from harness import MODES, PROGRAMS, ROOT, run
from test_arguments import lines

TYPED, CLASSES = "arguments_typed.c", "arguments_classes.cpp"


def check_promises(tr, source):
    """The "=>" comments of a program are its calls of those functions, in order."""
    promised = re.findall(r"// => (.*)", re.sub(r"\n\t// (?!=>)", " ", source))
    found = lines(tr, *(line.split("(")[0] for line in promised))
    assert len(found) == len(promised), found
    for line, promise in zip(found, promised):
        assert re.fullmatch(re.escape(promise).replace("ADDRESS", "0x[0-9a-f]+"), line), promise


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("mode, flags", [
    ("pg", ["-gdwarf-5"]), ("pg", ["-O2", "-gdwarf-4"]), ("dynamic", ["-O2", "-gz"]),
    ("patchable", ["-O2", "-flto"]), ("fentry", ["-gdwarf-4", "-no-pie"]),
])
def test_c_types(build, tr, cc, mode, flags):
    flags = [flag for flag in flags if (cc, flag) != ("clang", "-flto")]
    program = build(TYPED, *flags, *MODES[mode][0], cc=cc)
    tr.record("-a", *MODES[mode][1], program)
    check_promises(tr, (PROGRAMS / TYPED).read_text())


@pytest.mark.parametrize("cc, flags", [
    ("gcc", []), ("gcc", ["-O2"]), ("gcc", ["-gdwarf-4", "-fdebug-types-section"]),
    ("clang", []), ("clang", ["-O2", "-gdwarf-4"]),
])
def test_cxx_classes(build, tr, cc, flags):
    tr.record("-a", build(CLASSES, "-std=c++17", "-pg", *flags, cc=cc))
    check_promises(tr, (PROGRAMS / CLASSES).read_text())


LIBRARIES = [("gcc", []), ("gcc", ["-D_GLIBCXX_USE_CXX11_ABI=0"]), ("clang", ["-stdlib=libc++"])]


@pytest.mark.parametrize("cc, flags", [*LIBRARIES, ("clang", []), ("gcc", ["-fdebug-types-section"])])
def test_strings_and_vectors_of_each_library(build, tr, cc, flags):
    tr.record("-a", build("arguments_strings.cpp", "-std=c++17", "-pg", *flags, cc=cc))
    check_promises(tr, (PROGRAMS / "arguments_strings.cpp").read_text())


@pytest.mark.parametrize("cc, flags", LIBRARIES)
def test_a_string_that_is_spelled_out_has_its_librarys_layout(build, tr, cc, flags):
    tr.record("-A", "by_value@arg1/S", "-A", "view@arg1/V", "-R", "made@retval/S", "--max-string", "16",
              build("arguments_strings.cpp", "-std=c++17", "-pg", "-g0", *flags, cc=cc))
    assert lines(tr, "by_value", "view", "made") == [
        'by_value("tea"s)', 'view("te"sv)', 'made() = "xxx"s', f'made() = "{"x" * 16}..."s']


def test_wide_strings_in_c(build, tr):
    tr.record("-a", build('#include <wchar.h>\nvoid f(const wchar_t *a) {}\nint main(void) { f(L"tea"); }', "-pg"))
    assert lines(tr, "f") == ['f(L"tea")']


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_split_dwarf(tr, cc, version):
    shutil.copy(PROGRAMS / TYPED, tr.cwd)
    run(cc, "-pg", "-O2", "-g", version, "-gsplit-dwarf", "-c", TYPED, "-o", "t.o", cwd=tr.cwd)
    run(cc, "-pg", "t.o", "-o", "prog", cwd=tr.cwd)
    tr.record("-a", "./prog")
    check_promises(tr, (PROGRAMS / TYPED).read_text())
    assert f"/* {TYPED}:" in tr("replay", "--srcline").stdout
    (tr.cwd / "t.dwo").unlink()
    assert "debug information" in tr.record("-A", "sizes", "./prog").stderr


@pytest.mark.parametrize("cc, flags, packs, cause", [
    ("gcc", ["-gsplit-dwarf"], False, "t.dwo, which is missing"),
    ("gcc", ["-gsplit-dwarf", "-gdwarf-4"], True, "prog.dwp, which libdw"),
    ("clang", ["-gsplit-dwarf=single"], False, "t.o, where libdw cannot read it"),
])
def test_split_dwarf_that_cannot_be_read_is_told_of_once(tr, cc, flags, packs, cause):
    (tr.cwd / "t.c").write_text("int f(int a) { return a + 1; }\nint main(void) { return f(1) - 2; }\n")
    run(cc, "-pg", "-g", *flags, "-c", "t.c", cwd=tr.cwd)
    run(cc, "-pg", "t.o", "-o", "prog", cwd=tr.cwd)
    if packs:
        run("dwp", "-e", "prog", cwd=tr.cwd)
    (tr.cwd / "t.dwo").unlink(missing_ok=True)
    for options in ["-a"], ["-A", "f", "-R", "f"]:
        said = tr.record(*options, "./prog").stderr
        if lines(tr, "f") != ["f(1) = 2"]:  # a later libdw may read it
            assert said.count(cause) == 1 and "-gsplit-dwarf" in said and "with -g," not in said
    said = tr.record("--srcline", "./prog").stderr
    assert "t.c:1" in tr("replay", "--srcline").stdout or re.search(f"some source lines are not recorded: .*{cause}", said)
    assert tr.record("-A", "f@arg1", "./prog").stderr == ""


@pytest.mark.parametrize("is_separate", [False, True])
def test_dwarf_compressed_with_zstd(build, tr, is_separate):
    if "zstd" not in run("objcopy", "--help", cwd=tr.cwd).stdout:
        pytest.skip("binutils has no zstd")
    run("objcopy", "--compress-debug-sections=zstd", build(TYPED, "-pg"), "prog", cwd=tr.cwd)
    packed = tr.cwd / ("prog.dbg" if is_separate else "prog")
    if is_separate:
        shutil.copy(tr.cwd / "prog", packed)
        run("objcopy", "--strip-all", "--add-gnu-debuglink=prog.dbg", "prog", cwd=tr.cwd)
    tr.record("-a", "./prog")
    check_promises(tr, (PROGRAMS / TYPED).read_text())
    packed.write_bytes(packed.read_bytes().replace(b"\x28\xb5\x2f\xfd", b"junk"))
    assert tr.record("-a", "./prog").stderr.count("the debug information of prog is damaged") == 1


def test_separate_debug_file(build, tr):
    shutil.copy(build(TYPED, "-gdwarf-5", "-pg"), tr.cwd / "prog")
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", "prog", "prog.dbg", cwd=tr.cwd)
    run("objcopy", "--strip-all", "--add-gnu-debuglink=prog.dbg", "prog", cwd=tr.cwd)
    tr.record("-a", "./prog")
    check_promises(tr, (PROGRAMS / TYPED).read_text())


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("mode, flags", [("pg", []), ("dynamic", ["-gdwarf-4"]), ("patchable", []),
                                         ("fentry", ["-fcf-protection"])])
def test_optimised_functions_show_the_truth_or_nothing(build, tr, cc, mode, flags):
    program = build("arguments_optimised.c", "-O3", *flags, *MODES[mode][0], cc=cc)
    tr.record("-a", *MODES[mode][1], program)
    text = re.sub(r"\.(isra|constprop)\.\d+", "", tr("replay", "-f", "none").stdout)
    for call in [r"unused_first\((11|\?), 2\) = 3;", r"constant_middle\(3, (7|\?), 4\) = 25;",
                 r"by_pointer\((0x7\w{11}|\?), 5\) = 26;", r"ignored_result\(6\)( = 462)?;",
                 r'untouched\(7, 2.000000, ("a"|\?)\) = 106;',
                 r"exported\((41|\?), 8\) = 8;"]:
        assert re.search(call, text), text


def test_removed_values_are_told_of(build, tr):
    program = build("arguments_optimised.c", "-O3", "-pg", cc="clang")
    said = tr.record("-A", "unused_first", "-R", "ignored_result", program).stderr
    assert "arguments of unused_first " in said and "result of ignored_result " in said


def test_a_class_that_dwarf_leaves_open_is_not_guessed(build, tr):
    source = """
        struct odd { int n; odd(int m) : n(m) {}
                     odd(const odd &o, int more = 0) : n(o.n + more) {} };
        int take(odd o) { return o.n; }
        int main() { return take(0); }"""
    for cc, argument in ("gcc", "?"), ("clang", "odd{n = 0}"):
        tr.record("-a", build(source, "-pg", cc=cc, suffix=".cpp"))
        assert lines(tr, "take") == [f"take({argument}) = 0"]


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_unused_class_parameters_do_not_shift_the_others(build, tr, cc):
    source = """
        namespace n { template <class A, class B> struct owner { A a; ~owner() {} }; }
        using owner = n::owner<int, char>;
        struct till { int take(owner, unsigned long n, owner unused, void (*)(int, int), char c); };
        int till::take(owner, unsigned long n, owner unused, void (*)(int, int), char c)
        { return n + c; }
        int main() { return till().take({ 1 }, 2, { 3 }, 0, 'a') - 99; }"""
    tr.record("-a", build(source, "-pg", cc=cc, suffix=".cpp"))
    (line,) = lines(tr, "till::take")
    assert re.fullmatch(r"till::take\(0x\w+, (\?|owner\{a = 1\}), 2, (\?|owner\{a = 3\}), 0, 'a'\)"
                        r" = 99", line)


ALIGNED = {
    "struct s { _Alignas(16) int x; }": "s{x = 8}",
    "struct s { long __attribute__((aligned(32))) x; }": "s{x = 8}",
    "struct __attribute__((aligned(16))) s { long x; }": "s{x = 8}",
    "typedef long __attribute__((aligned(16))) wide; struct s { wide x; }": "s{x = 8}",
    "struct __attribute__((aligned(16))) in { long x; }; struct s { struct in i; }": "s{i = in{x = 8}}",
}


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_aligned_structs(build, tr, cc):
    source, calls = "", ""
    for number, (definition, shown) in enumerate(ALIGNED.items()):
        source += re.sub(r"\bs\b", f"s{number}", definition) + ";\n"
        for count in 1, 7, 9:
            name, leading = f"f{number}_{count}", ", ".join(map(str, range(count)))
            source += (f"int {name}({''.join(f'long a{i}, ' for i in range(count))}struct s{number} s, int k)"
                       " { return *(int *)&s + k; }\n")
            calls += (f"{name}({leading}, (struct s{number}){{ 8 }}, 9);\n"
                      f"// => {name}({leading}, s{number}{shown[1:]}, 9) = 17\n")
    source += f"int main(void) {{\n{calls}}}\n"
    tr.record("-a", build(source, "-pg", cc=cc))
    check_promises(tr, source)


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_wide_integer_is_exact_or_unknown(build, tr, cc, level):
    counts = range(4, 10)
    source = "".join(f"__attribute__((weak)) long f{n}({''.join(f'long a{i}, ' for i in range(n))}"
                     "__int128 x, long k) { return x + k; }\n" for n in counts)
    source += "int main(void) { " + "".join(f"f{n}({'1, ' * n}6, 7); " for n in counts) + "}\n"
    tr.record("-a", build(source, "-pg", level, cc=cc))
    for n in counts:
        (line,) = lines(tr, f"f{n}")
        endings = ["{low = 0x6, high = 0}, 7) = 13"]
        if cc == "clang" and n % 2:
            endings += ["?, ?) = 13", "?, 7) = 13"]
        assert line.endswith(tuple(endings)), line


@pytest.mark.skipif(platform.machine() != "x86_64", reason="ms_abi is a convention of x86-64")
@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_microsoft_convention(build, tr, cc, level):
    tr.record("-a", "-P", ".", build("""
        #define MS __attribute__((ms_abi, weak))
        struct two { long a, b; };
        MS int three(int a, int b, int c) { return a + b + c; }
        MS double mixed(double a, int b, float c, char d, long e) { return a + b + c + d + e; }
        MS struct two make(int a) { return (struct two){ a, a }; }
        MS long take(struct two t, int k) { return t.b + k; }
        __attribute__((weak)) int usual(register int a) { return 1 << a; }
        int main(void) { three(1, 2, 3); mixed(1, 2, 3, 'a', 5); take(make(4), 5); usual(3); }
    """, level, cc=cc))
    expected = ["three(1, 2, 3) = 6", "mixed(1.000000, 2, 3.000000, 'a', 5) = 108.000000", "make(4)",
                "take(two{a = 4, b = 4}, 5) = 9", "usual(3) = 8"]
    found = lines(tr, "three", "mixed", "make", "take", "usual")
    assert len(found) == len(expected)
    for line, exact in zip(found, expected):
        assert re.fullmatch(re.escape(line).replace(r"\?", ".+") + "( = .+)?", exact), line
    if cc == "gcc":
        assert found[:3] == expected[:3] and found[3].endswith(", 5) = 9")


def test_wide_characters_are_numbers_and_the_format_c_is_a_byte(build, tr):
    program = build("""
        char32_t wide(char32_t a, char16_t b, wchar_t c, char32_t half) { return a; }
        int main() { wide(0x1f600, 0x20ac, 0x20ac, 0xd800); }""", "-pg", suffix=".cpp")
    tr.record("-a", program)
    assert lines(tr, "wide") == ["wide(0x1f600, 8364, 8364, 55296) = 0x1f600"]
    tr.record("-A", "wide@arg1/c32,arg2/c16,arg3/c,arg4/c32", program)
    assert lines(tr, "wide") == [r"wide('\x00', '\xac', '\xac', '\x00')"]


def test_old_style_definitions_get_promoted_floats(build, tr):
    source = "int old(f, c) float f; char c; { return f + c; }\nint main() { old(1.5, 'a'); }\n"
    tr.record("-a", build(source, "-pg", "-std=gnu99"))
    assert lines(tr, "old") == ["old(1.500000, 'a') = 98"]


def test_deref_goes_one_level_deep(build, tr):
    tr.record("-a", "--deref", build(TYPED, "-gdwarf-5", "-pg"))
    check_promises(tr, """
        // => apply(&twice, ADDRESS -> 0) = 1
        // => walk(ADDRESS -> node{value = 5, next = 0}, ADDRESS, ADDRESS -> 0.500000) = 0""")
    tr.record("-a", "--deref", build(CLASSES, "-std=c++17", "-pg"))
    check_promises(tr, """
        // => shop::till::add(ADDRESS -> till{sum = 5}, 2, "tea"s) = 7
        // => refer(ADDRESS -> 1, ADDRESS -> 2, 0, 3) = 6""")


def test_libc_is_known_without_debug_information(build, tr):
    tr.record("-a", build("arguments_libc.c", "-pg", "-g0", "-fno-builtin", "-lm", "-ldl"))
    check_promises(tr, (PROGRAMS / "arguments_libc.c").read_text())


def test_new_and_delete(build, tr):
    tr.record("-a", build("int main()\n{ delete new long; }", "-pg", suffix=".cpp"))
    check_promises(tr, "// => operator new(8) = ADDRESS\n// => operator delete(ADDRESS, 8)")


def test_every_listed_function_has_a_valid_prototype(build, tr):
    table = (ROOT / "utils/plan/values/known_prototype.c").read_text()
    rows = re.findall(r'\{ "(\w*)", "([^"]*)",\s+"([^"]*)" \}', table)
    names = [name for row in rows for name in row[2].split()]
    assert len(names) == len(set(names)) > 150
    # Stand-ins, one for each row, so that the calls do no harm.
    stubs = {row[2].split()[0]: row for row in rows}
    source = "".join(f'void f{i}(void) __asm__("{name}");\nstatic void f{i}(void) {{}}\n'
                     .replace("void f", "static void f", 1) for i, name in enumerate(stubs))
    source += "int main(void) { " + "".join(f"f{i}();" for i in range(len(stubs))) + "}\n"
    tr.record("-a", "-P", ".", "--no-libcall", build(source, "-g0"))
    main = next(call for call in tr.calls("--demangle=no") if call.name == "main")
    assert [call.name for call in main.callees] == list(stubs)
    for call in main.callees:
        result, arguments, _ = stubs[call.name]
        assert (call.result is not None, bool(call.arguments)) == (bool(result), bool(arguments))


def test_library_calls_use_the_dwarf_of_their_library(build, tr):
    library = build("""
        enum size { SMALL, LARGE };
        double price(enum size size, const char *item) { return size + *item; }
        static int chosen(int n) { return n; }
        static void *choose(void) { return chosen; }
        int indirect(int n) __attribute__((ifunc("choose")));
        """, "-shared", "-fPIC", name="libprice.so")
    program = build("double price(int, char *); int indirect(int);\n"
                    'int main() { price(1, "a"); return indirect(0); }', "-pg", library)
    tr.record("-a", program)
    assert lines(tr, "price", "indirect") == ['price(LARGE, "a") = 98.000000', "indirect()"]


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_source_lines_are_relative_to_the_compile_directory(tr, cc):
    (tr.cwd / "src").mkdir()
    (tr.cwd / "src/part.h").write_text("\n\nstatic void part(void) {}\n")
    (tr.cwd / "src/whole.c").write_text('#include "part.h"\nint main(void) { part(); }\n')
    run(cc, "-pg", "-g", "src/whole.c", cwd=tr.cwd)
    tr.record("--srcline", "--no-libcall", "./a.out")
    assert re.findall(r"/\* (\S+:\d+) \*/", tr("replay", "--srcline").stdout) == [
        "src/whole.c:2", "src/part.h:3"]
    assert tr.shape("-L", tr.cwd.resolve() / "src/part.h") == "part"


@pytest.mark.parametrize("name, flags", [(TYPED, ["-gdwarf-5", "-pg"]),
                                         (CLASSES, ["-std=c++17", "-pg", "-O2"])])
def test_damaged_dwarf_does_no_harm(build, tr, name, flags):
    program = build(name, *flags)
    sections = run("readelf", "-SW", program, cwd=tr.cwd).stdout
    start, size = (int(number, 16) for number in
                   re.search(r"\.debug_info +\w+ +\w+ (\w+) (\w+)", sections).groups())
    tr.record(program)
    expected, chance = tr.shape(), random.Random(1)
    shutil.copy(program, tr.cwd / "prog")
    for _ in range(12):
        image = bytearray(program.read_bytes())
        for _ in range(1 + size // 1000):
            image[start + chance.randrange(size)] = chance.randrange(256)
        (tr.cwd / "prog").write_bytes(image)
        tr.record("-a", "--deref", "./prog")
        assert tr("replay", "--srcline").stderr == ""
        assert tr.shape("--no-args") == expected


class Prototypes:
    """Writes a program of random functions, with the "=>" comments that go with it."""

    INTEGERS = ["signed char", "short", "int", "long"]
    FLOATS = ["float", "float", "double", "double", "long double"]

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.structs = {}
        for number in range(30):
            self.structs[f"s{number}"] = [self.type(0.15) for _ in range(self.random.randint(1, 3))]

    def type(self, share_of_structs):
        if self.structs and self.random.random() < share_of_structs:
            return self.random.choice(list(self.structs)[:12 if share_of_structs < 0.3 else None])
        return self.random.choice(self.INTEGERS + self.FLOATS)

    def value(self, type):
        """As C, and as it is shown."""
        if type not in self.structs:
            number = self.random.randint(-99, 99)
            return (f"{number / 4:f}" if type in self.FLOATS else str(number),) * 2
        fields = [self.value(field) for field in self.structs[type]]
        return (f"({type}){{{', '.join(code for code, _ in fields)}}}",
                f"{type}{{{', '.join(f'm{i} = {text}' for i, (_, text) in enumerate(fields))}}}")

    def source(self):
        text, body = "", ""
        for name, fields in self.structs.items():
            members = " ".join(f"{field} m{i};" for i, field in enumerate(fields))
            text += f"typedef struct {name} {{ {members} }} {name};\n"
        for number in range(80):
            result, *types = [self.type(0.4) for _ in range(self.random.randint(2, 15))]
            returned, values = self.value(result), [self.value(type) for type in types]
            parameters = ", ".join(f"{type} a{i}" for i, type in enumerate(types))
            text += (f"__attribute__((weak)) {result} f{number}({parameters})"
                     f"{{ return {returned[0]}; }}\n")
            body += (f"f{number}({', '.join(code for code, _ in values)});\n"
                     f"// => f{number}({', '.join(shown for _, shown in values)}) = {returned[1]}\n")
        return f"{text}int main(void) {{\n{body}}}\n"


@pytest.mark.parametrize("seed, cc, level", [(1, "gcc", "-O0"), (2, "gcc", "-O2"),
                                             (3, "clang", "-O0"), (4, "clang", "-O2")])
def test_random_prototypes(build, tr, seed, cc, level):
    source = Prototypes(seed).source()
    tr.record("-a", build(source, "-pg", "-mfentry", level, cc=cc))
    check_promises(tr, source)


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_an_argument_that_the_prologue_overwrites_before_mcount(build, tr, cc):
    source = ("void nine(" + ", ".join(f"double a{i}" for i in range(9)) + ") {}\n"
              "int main(void) { nine(1, 2, 3, 4, 5, 6, 7, 8, 9); }")
    tr.record("-A", "nine", build(source, "-pg", cc=cc))
    assert lines(tr, "nine") == [f"nine({', '.join(f'{n:f}' for n in range(1, 10))})"]


def test_a_struct_result_that_the_compiler_has_removed_is_not_shown(build, tr):
    program = build("""
        struct large { long a, b, c; };
        volatile long seen;
        static __attribute__((noinline)) struct large make(long x) { seen = x; return (struct large){ x, 2, 3 }; }
        int main(int count, char **words) { make(count); make(count + 4); }
    """, "-O2", "-pg")
    tr.record("-a", program)
    assert re.findall(r"make[\w.]*(\(.*);", tr("replay", "--no-event").stdout) == ["(1)", "(5)"]


def test_copying_a_string_is_charged_to_no_call(build, tr):
    program = build("""
        #include <string.h>
        char *same(char *text) { return text; }
        int main(void) { char *text = strdup("on the heap"); for (int i = 0; i < 50; i++) same(text); }
    """, "-pg")
    tr.record("--no-event", "-R", "same@retval/s", program)
    events = json.loads(tr("dump", "--chrome").stdout)["traceEvents"]
    assert sum(event["name"] == "same" and "paused_ns" in event.get("args", {}) for event in events) == 50
