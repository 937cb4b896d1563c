"""The shape of replay is the one that a random program says it had. TRACERY_TEST_SEEDS=N tries more."""

import os
import re

import pytest

from harness import MODES, Call
from random_program import FEATURES, Generator

SEEDS = range(int(os.environ.get("TRACERY_TEST_SEEDS", 12)))


def parse_account(text):
    """ "a(b(!)" is a call of b that was unwound, inside a."""
    path = [Call("")]
    for token in re.findall(r"\w+\(|[)!]", text):
        if token.endswith("("):
            path[-1].callees.append(Call(token[:-1], unwound=None))
            path.append(path[-1].callees[-1])
        else:
            path.pop().unwound = token == "!"
    return path[0].callees[0]


def own_calls(calls):
    """Without library calls and helpers, whose callees move up."""
    kept = []
    for call in calls:
        call.callees = own_calls(call.callees)
        kept += [call] if re.fullmatch(r"main|f\d+", call.name) else call.callees
    return kept


def rows(roots):
    """For each function: its caller, the call before it, and whether it was unwound."""
    found = {root.name: ("", "", root.unwound) for root in roots}
    for call in (call for root in roots for call in root.walk()):
        for before, callee in zip([Call(""), *call.callees], call.callees):
            found[callee.name] = (call.name, before.name, callee.unwound)
    return found


@pytest.mark.parametrize("options", [[], ["--no-libcall"]], ids=["libcall", "no-libcall"])
@pytest.mark.parametrize("seed", SEEDS)
def test_shape(build, tr, seed, options):
    flags, mode_options = MODES[["pg", "cyg", "dynamic"][seed % 3]]
    cc, level = ["gcc", "clang"][seed // 3 % 2], ["-O2", "-O0"][seed // 6 % 3 == 1]
    # clang's __builtin_setjmp loses registers in a function that also handles exceptions.
    features = FEATURES - ({["builtin", "throw"][seed // 6 % 2]} if cc == "clang" else set())
    program = build(Generator(seed, features).program(), level, "-g0", "-w", "-pthread", *flags, cc=cc,
                    suffix=".cpp")
    accounts = tr.record(*mode_options, *options, program).stdout.split()
    seen, expected = rows(own_calls(tr.calls())), rows([parse_account(text) for text in accounts])
    # A fiber that is never finished may or may not be found dead.
    seen = {name: (*row[:2], None) if expected.get(name, row)[2] is None else row
            for name, row in seen.items()}
    wrong = [f"{name}: {seen.get(name)}, not {expected.get(name)}" for name in {**expected, **seen}
             if seen.get(name) != expected.get(name)]
    assert not wrong, f"{program}\n" + "\n".join(wrong)
