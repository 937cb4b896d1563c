"""How calls nest and when they end, where control does not simply return."""

import re
import signal

import pytest

from harness import MODES, shape

LONG_PAUSE = 300e6


@pytest.fixture(params=["pg", "cyg", "dynamic"])
def scene(request, build, tr):
    flags, options = MODES[request.param]
    if options:
        options = [*options, "-U", "^(main|_.*|prepare_fiber|call_weak_fn|frame_dummy|.*_tm_clones)$"]
    program = build("shapes.c", "-pthread", *flags)
    return lambda name, **keywords: tr.record("--no-libcall", *options, program, name, **keywords)


def test_unwound_calls_end_when_they_are_left(scene, tr):
    scene("jump")
    [jump] = tr.calls()
    assert jump.shape() == "jump(middle!(jumper!) leaf)"
    assert jump.duration - jump.callees[0].duration >= LONG_PAUSE


def test_a_suspended_fiber_is_not_charged(scene, tr):
    scene("suspend")
    suspend, fiber = tr.calls()
    assert shape([suspend, fiber]) == "suspend(resume resume) fiber(leaf yield leaf)"
    assert fiber.stack != suspend.stack
    assert suspend.duration - fiber.duration >= LONG_PAUSE


def test_fibers_that_share_one_stack_are_told_apart(scene, tr):
    scene("copy")
    assert tr.shape() == "copy(resume resume resume resume) fiber(leaf yield leaf) fiber(leaf yield leaf)"


def test_calls_that_never_return_are_counted(scene, tr):
    scene("never_return")
    assert tr.counts() == dict(never_return=1, resume=1, fiber=1, leaf=1, middle=1, quit=1, **{"yield": 1})
    assert tr.shape() == "never_return(resume middle(quit)) fiber(leaf yield)"


def test_a_crash_shows_its_stack(scene, tr):
    done = scene("crash", status=None)
    assert done.returncode in (-signal.SIGSEGV, 128 + signal.SIGSEGV)
    assert "Segmentation fault" in done.stderr
    assert re.findall(r"\[\d+\] (\w+)", done.stderr) == ["fault", "middle", "crash"]
    assert tr.shape() == "crash(leaf middle(fault))"


def test_a_thread_that_exits_unwinds_its_calls(scene, tr):
    scene("thread")
    assert tr.shape() == "thread worker!(middle!(exit_thread!))"


def test_a_child_is_followed_across_fork_and_exec(scene, tr):
    scene("spawn")
    assert tr.counts() == dict(spawn=1, middle=1, replace=1, leaf=1)
    calls = {call.name: call for root in tr.calls() for call in root.walk()}
    assert calls["middle"].shape() == "middle(replace)"
    assert calls["leaf"].tid == calls["replace"].tid != tr.calls()[0].tid


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
def test_a_stale_copy_of_the_return_address_misleads_nobody(build, tr, optimisation):
    program = build("""
        static void *buffer[5];
        __attribute__((noipa)) void litter(void) {
            void *volatile copies[64];
            for (int i = 0; i < 64; i++) copies[i] = __builtin_return_address(0);
            __builtin_longjmp(buffer, 1);
        }
        __attribute__((noipa)) void roomy(void) { volatile char unused[4096]; unused[0] = 0; }
        void (*volatile steps[])(void) = { litter, roomy };
        int main(void) {
            for (volatile int i = 0; i < 2; i++)
                if (!__builtin_setjmp(buffer))
                    steps[i]();
        }
    """, "-finstrument-functions", optimisation)
    tr.record("--no-libcall", program)
    assert tr.shape() == "main(litter! roomy)"
