"""-a for Rust, whose calling convention is unspecified: a value is exact, or shown as ?."""

import random
import re

import pytest

from harness import needs_rustc, run, version_of
from test_arguments import lines
from test_arguments_automatic import check_promises

pytestmark = needs_rustc


def record(tr, source, *flags):
    (tr.cwd / "p.rs").write_text(source)
    run("rustc", "-g", "--edition=2018", "-Awarnings", *flags, "p.rs", cwd=tr.cwd, timeout=300)
    tr.record("-a", "-P", "^p::", "--no-libcall", "./p")


def test_types(tr):
    source = """
        struct Big { a: u64, b: u64, c: u64 }
        struct Id(u32);
        fn wide(c: char, d: char, all: [char; 2]) -> char { d }
        fn point(c: &char) {}
        fn greet(s: &str, n: i32, empty: &str) -> i32 { n }
        fn rest(s: &str, n: usize) -> Option<&str> { s.get(n..) }
        fn grow(big: Big, id: Id, n: i32) -> Big { big }
        fn maybe(a: Option<usize>, b: Option<&i32>, n: i32) {}
        fn main() {
            wide('€', '😀', ['a', 'é']); // => p::wide('€', '😀', ['a', 'é']) = '😀'
            point(&Box::new('a')); // => p::point(ADDRESS)
            greet(&"thé ou café"[..4], 3, ""); // => p::greet("thé", 3, "") = 3
            rest("tea", 1); // => p::rest("tea", 1)
            grow(Big { a: 1, b: 2, c: 3 }, Id(4), 5); // => p::grow(Big{a = 1, b = 2, c = 3}, Id{__0 = 4}, 5)
            maybe(Some(1), None, 7); // => p::maybe(Option{...}, Option{...}, 7)
        }"""
    record(tr, source)
    check_promises(tr, source)


def test_what_a_closure_captures_shifts_no_argument(tr):
    if version_of("rustc") < (1, 60):
        pytest.skip("this rustc does not say what belongs to which closure")
    record(tr, """
        fn once(f: impl FnOnce(i32, i32) -> i32) { f(1, 2); }
        fn many(f: impl Fn(i32, i32) -> i32) { f(1, 2); }
        fn main() {
            let (k, long, text, list, real) = (7, 8i64, "ab", vec![9], 0.5);
            many(|x, y| x + y + k);
            many(move |x, y| x + y + k + long as i32);
            many(move |x, y| x + y + real as i32);
            once(|x, y| x + y + k);
            once(move |x, y| x + y + k);
            once(|x, y| x + y + k + long as i32);
            once(move |x, y| x + y + text.len() as i32);
            once(move |x, y| x + y + list[0]);
            once(move |x, y| x + y + real as i32);
        }""")
    assert [line.removeprefix("p::main::{{closure}}") for line in lines(tr, "p::main::{{closure}}")] == [
        *(f"(1, 2) = {result}" for result in (10, 18, 3, 10, 10, 18, 5, 12)), "(?, ?) = 3"]


BLACK_BOX = "use std::hint::black_box as b;"
BEFORE_BLACK_BOX = """#[inline(always)] fn b<T>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&*std::mem::ManuallyDrop::new(value)) } }"""
DEFINITIONS = """
    struct Three { a: u32, b: u32, c: u32 }
    struct Big { a: u64, b: u64, c: u64 }
    struct Real(f64);
    #[repr(C)] struct Word { a: u64 }
    struct Wrapped { a: Word, b: u64 }
    #[repr(C, packed)] struct Packed { a: u8, b: u32, c: u8 }
    #[repr(align(32))] struct Aligned { a: u64 }
"""
# A type, a value of it, and how that is shown. None is for what has no fixed text.
SCALARS = [("i32", "-5", "-5"), ("u64", "77", "77"), ("f64", "2.5", "2.500000"), ("char", "'€'", "'€'"),
           ("&'static str", '"tea"', '"tea"')]
OTHERS = [
    ("()", "()", "(){}"), ("u128", "6", "{low = 0x6, high = 0}"), ("[u8; 3]", "[1, 2, 3]", "[1, 2, 3]"),
    ("[u64; 2]", "[1, 2]", "[1, 2]"), ("(i32, i32)", "(1, 2)", "(i32, i32){__0 = 1, __1 = 2}"),
    ("(u64, bool)", "(1, true)", "(u64, bool){__0 = 1, __1 = true}"),
    ("(f64, u64)", "(1.0, 2)", "(f64, u64){__0 = 1.000000, __1 = 2}"),
    ("Three", "Three { a: 1, b: 2, c: 3 }", "Three{a = 1, b = 2, c = 3}"),
    ("Big", "Big { a: 1, b: 2, c: 3 }", "Big{a = 1, b = 2, c = 3}"),
    ("Real", "Real(1.0)", "Real{__0 = 1.000000}"), ("Word", "Word { a: 1 }", "Word{a = 1}"),
    ("Wrapped", "Wrapped { a: Word { a: 1 }, b: 2 }", "Wrapped{a = Word{a = 1}, b = 2}"),
    ("Packed", "Packed { a: 1, b: 2, c: 3 }", "Packed{a = 1, b = 2, c = 3}"),
    ("Aligned", "Aligned { a: 1 }", "Aligned{a = 1}"),
    ("Option<i32>", "Some(1)", None), ("Option<u64>", "Some(1)", None), ("Option<f64>", "Some(1.0)", None),
    ("Option<char>", "None", None), ("Option<&'static str>", 'Some("a")', None), ("Option<Word>", "None", None),
    ("Result<i32, u8>", "Ok(1)", None), ("String", "String::new()", None), ("&'static [i32]", "&[1]", None),
]


@pytest.mark.parametrize("seed, level", [(1, 0), (2, 1), (3, 3)])
def test_random_prototypes(tr, seed, level):
    chance, source, calls, expected = random.Random(seed), DEFINITIONS, "", {}
    source += BLACK_BOX if version_of("rustc") >= (1, 66) else BEFORE_BLACK_BOX
    for number in range(300):
        result, *values = (chance.choice(chance.choice([SCALARS, SCALARS, OTHERS]))
                           for _ in range(chance.randint(2, 9)))
        parameters = ", ".join(f"a{i}: {value[0]}" for i, value in enumerate(values))
        arguments = ", ".join(f"b::<{value[0]}>({value[1]})" for value in values)
        uses = "".join(chance.choice([f"b(a{i}); ", f"b(&a{i}); ", ""]) for i in range(len(values)))
        convention = chance.choice(["Rust", "Rust", "C"])
        if number % 4:
            source += (f'#[inline(never)] extern "{convention}" fn f{number}({parameters}) -> {result[0]} '
                       f"{{ b({number}); {uses} b({result[1]}) }}\n")
            calls += f"b(f{number}({arguments}));\n"
        else:
            captured, caller = chance.choice(SCALARS + OTHERS), chance.choice(["FnOnce", "Fn"])
            types = ", ".join(value[0] for value in values)
            source += (f"#[inline(never)] fn call{number}(f: impl {caller}({types}) -> {result[0]}) "
                       f"{{ b(f({arguments})); }}\n"
                       f"fn f{number}() {{ let k: {captured[0]} = b({captured[1]}); call{number}(#[inline(never)] "
                       f"{chance.choice(['move', ''])} |{parameters}| {{ b(({number}, &k)); {uses} b({result[1]}) }}) }}\n")
            calls += f"f{number}();\n"
        expected[f"p::f{number}" + "::{{closure}}" * (number % 4 == 0)] = values
    record(tr, f"{source}fn main() {{\n{calls}}}\n", f"-Copt-level={level}")
    found = [call for root in tr.calls() for call in root.walk() if call.name in expected]
    assert len(found) > 200
    for call in found:
        patterns = (re.escape(shown) if shown else r"[^{]+\{.*\}" for _, _, shown in expected[call.name])
        environment = r"((\?|0x\w+|\{closure_env.*\}), )?" * call.name.endswith("}")
        assert re.fullmatch(environment + ", ".join(rf"(\?|{pattern})" for pattern in patterns),
                            call.arguments), call.name
    assert sum("?" not in call.arguments for call in found) > 15
