"""Values by AAPCS64, and traces that go from one CPU to the other."""

import shutil

import pytest

import test_arguments
import test_arguments_automatic
from harness import MODES, ROOT, Compiler, Tracer
from machines import HERE, PROTECTED
from test_arguments import SPELLED, lines
from test_arguments_automatic import check_promises

SOURCE = HERE / "arguments.c"

test_library_calls_take_specs = test_arguments.test_library_calls_take_specs
test_each_call_of_a_tail_chain = test_arguments.test_each_call_of_a_tail_chain_has_its_own_format
test_deref = test_arguments_automatic.test_deref_goes_one_level_deep
test_aligned_structs = test_arguments_automatic.test_aligned_structs
test_wide_integers = test_arguments_automatic.test_a_wide_integer_is_exact_or_unknown
test_libc_is_known = test_arguments_automatic.test_libc_is_known_without_debug_information


@pytest.mark.parametrize("cc, mode", [("gcc", "pg"), ("clang", "dynamic")])
def test_the_convention(build, tr, cc, mode):
    tr.record("-a", *MODES[mode][1], build(SOURCE, PROTECTED, *MODES[mode][0], cc=cc))
    check_promises(tr, SOURCE.read_text())


@pytest.mark.parametrize("cc, mode, flags", [("gcc", "patchable", []), ("clang", "patchable", ["-O2"])])
def test_types(build, tr, cc, mode, flags):
    test_arguments_automatic.test_c_types(build, tr, cc, mode, flags)
    test_arguments_automatic.test_cxx_classes(build, tr, cc, flags)
    test_arguments_automatic.test_optimised_functions_show_the_truth_or_nothing(build, tr, cc, mode, [])


# Unoptimised, clang does not describe an unused struct that is passed by address.
@pytest.mark.parametrize("seed, cc, level", [(1, "gcc", "-O0"), (2, "gcc", "-O2"), (4, "clang", "-O2")])
def test_random_prototypes(build, tr, seed, cc, level):
    test_arguments_automatic.test_random_prototypes(build, tr, seed, cc, level)


def test_formats(build, tr):
    test_arguments.test_specs(build, tr, "pg", test_arguments.SPECS)


def test_register_names(build, tr):
    specs = {
        "eight@arg1%X7,arg2%w3,arg7": "eight(8, 4, 7)",
        "mix@fparg1%d1,arg2/f32%s0,fparg3/128%q2,fparg4%v1": "mix(3.250000, 2.500000, 4.125000, 3.250000)",
        "faster@arg1/t16:speed%d1+d0": "faster(speed{dx = 1.500000, dy = 0.500000})",
    }
    test_arguments.test_specs(build, tr, "pg", specs)
    tr.record("-A", "tint@arg1/t12:rgb%s1+s2+s3;split@arg1/i32%stack+3", build(SOURCE, "-pg"))
    assert lines(tr, "tint", "split") == ["tint(rgb{r = 1.000000, g = 2.000000, b = 3.000000})", "split(10)"]
    assert "x0 to x7" in tr.record("-A", "eight@arg1%rdi", build(SPELLED, "-pg"), status=1).stderr


def test_a_returned_std_string_takes_no_argument(build, tr):
    tr.record("-A", "shout@arg1/S", "-R", "shout@retval/S", build("arguments_classes.cpp", "-std=c++17", "-pg", "-g0"))
    assert lines(tr, "shout") == ['shout("longer than the small buffer"s) = "longer than the small buffer!!"s']


FLOATS = r"""
long double extended(long double x) { return x / 3; }
_Float128 quad(_Float128 x) { return -x; }
int main(void) { extended(1e4000L), extended(7.5L), quad(1e-4000f128), quad(2.25), quad(1.0 / 0); }
"""


@pytest.mark.parametrize("cpu", ["this", "aarch64"])
def test_a_trace_reads_the_same_on_either_cpu(build, tr, cpu):
    if cpu == "this":
        Tracer(tr.cwd).record("-a", Compiler(tr.cwd)(FLOATS, "-pg"))
    else:
        tr.record("-a", build(FLOATS, "-pg"))
    assert lines(tr, "extended", "quad") == [
        "extended(1e+4000) = 3.33333e+3999", "extended(7.500000) = 2.500000",
        "quad(1e-4000) = -1e-4000", "quad(2.250000) = -2.250000", "quad(inf) = -inf"]
    for words in [["replay"], ["report"], ["graph"], ["dump", "--chrome"]]:
        assert tr.there(*words).stdout == tr(*words).stdout


def test_the_released_trace_opens_there(tr):
    shutil.copytree(ROOT / "tests/traces/v1", tr.cwd / "v1")
    assert tr.there("replay", "-d", "v1").stdout == tr("replay", "-d", "v1").stdout != ""
