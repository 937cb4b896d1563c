"""What tracery assumes of glibc's insides, where releases differ."""

import platform

import pytest

from harness import GLIBC, run

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the programs have assembly for x86-64")
has_a_window = pytest.mark.skipif(GLIBC < (2, 41), reason="this glibc cancels a thread wherever it is")


@has_a_window
@pytest.mark.parametrize("flags", [[], ["-s"]])
def test_a_cancellation_is_not_lost(build, tr, flags):
    program = build("cancel_window.c", "-O2", "-static", *flags)
    run(program, cwd=tr.cwd)
    tr.record("-P", ".", program)


@has_a_window
def test_the_place_of_cancellation_is_found_in_the_shared_libc(tr):
    tr.record("-P", ".@libc.so", "true")
    assert tr("info", "--unhooked").stdout.count("glibc cancels threads by their place in it") == 1


@pytest.mark.parametrize("rotation", [0, 17])
def test_a_jump_is_followed_wherever_the_guard_is(build, tr, rotation):
    tr.record("-P", "^(main|outer|inner|after)$", build("moved_guard.c", "-static", f"-DROTATION={rotation}", "-Wl,-z,muldefs"))
    assert tr.shape() == "main(outer!(inner!) after)"
