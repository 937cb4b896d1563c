"""The terminal UI leaves the terminal as it found it, and says when it cannot use one."""

import os
import re
import shlex
import signal
from pathlib import Path

import pytest

from harness import TRACERY, Tracer
from tmux import Terminal

COMMAND = shlex.quote(str(TRACERY))
FLAGS = ("alternate_on", "cursor_flag", "mouse_any_flag", "keypad_cursor_flag")
AS_FOUND, IN_USE = "0 1 0 0", "1 0 1 1"


@pytest.fixture(scope="module")
def traced(build, tmp_path_factory):
    tracer = Tracer(tmp_path_factory.mktemp("traced"))
    if " tui " not in tracer("--version").stdout:
        assert "libncurses-dev" in tracer("tui", status=1).stderr
        pytest.skip("built without ncursesw")
    tracer.record(build("int main() { return 0; }\n", "-pg"))
    return tracer


def expect_flags(terminal, flags):
    terminal.until(lambda: terminal.state(*FLAGS) == flags, flags)


def expect_as_found(terminal):
    before, after = re.findall(r"^modes (\d+)", terminal.expect(r"(?s)^modes \d+ \d+$.*^modes \d+ \d+$"), re.MULTILINE)
    assert before == after
    expect_flags(terminal, AS_FOUND)


MODES = "echo modes $(stty -g | cksum)"


@pytest.mark.parametrize("ending", ["q", "C-c", "C-\\", signal.SIGTERM, signal.SIGHUP, signal.SIGABRT, signal.SIGUSR1])
def test_the_terminal_is_restored(traced, tmp_path, ending):
    start = f"ulimit -c 0; trap : INT QUIT; {MODES}; sh -c 'echo $$ > \"$1\"; exec \"$0\" tui' {COMMAND} {tmp_path}/pid"
    with Terminal(f"{start}; echo ended with $?; {MODES}; read more", traced.cwd) as terminal:
        terminal.expect("main")
        expect_flags(terminal, IN_USE)
        if isinstance(ending, str):
            terminal.press(ending)
        else:
            os.kill(int((tmp_path / "pid").read_text()), ending)
        status = {"q": 0, "C-c": 128 + signal.SIGINT, "C-\\": 128 + signal.SIGQUIT}.get(ending)
        terminal.expect(f"ended with {128 + ending if status is None else status}$")
        expect_as_found(terminal)


def heeds_ctrl_z(terminal):
    """Curses ignores it until it has finished drawing."""
    shell = terminal.state("pane_pid")
    [pid] = Path(f"/proc/{shell}/task/{shell}/children").read_text().split()
    caught = int(re.search(r"SigCgt:\s*(\w+)", Path(f"/proc/{pid}/status").read_text())[1], 16)
    return caught & 1 << signal.SIGTSTP - 1


def test_it_can_be_suspended_and_resumed(traced):
    script = f"set -m; {MODES}; {COMMAND} tui; {MODES}; read go; fg; echo ended with $?; read more"
    with Terminal(script, traced.cwd) as terminal:
        terminal.expect("main")
        terminal.until(lambda: heeds_ctrl_z(terminal), "the end of drawing")
        terminal.press("C-z")
        expect_as_found(terminal)
        terminal.press("Enter")
        expect_flags(terminal, IN_USE)
        terminal.press("Down").expect_selected("main|__")
        terminal.press("q").expect("ended with 0")
        expect_flags(terminal, AS_FOUND)


def test_it_ends_when_the_terminal_is_gone_even_if_hangups_are_ignored(traced, tmp_path):
    with Terminal(f"trap '' HUP; {COMMAND} tui; echo $? > {tmp_path}/status", traced.cwd) as terminal:
        terminal.expect("main")
        terminal.tmux("new-window", "cat", ";", "kill-window", "-t", ":0")
        terminal.until((tmp_path / "status").exists, "the end")


def test_without_a_terminal_it_says_so(traced):
    assert "needs a terminal" in traced("tui", status=1).stderr


@pytest.mark.parametrize("line, message", [
    ("TERM=dumb {} tui", "terminal of type 'dumb'"),
    ("TERM=no-such-type {} tui", "terminal of type 'no-such-type'"),
    ("env -u TERM {} tui", "set TERM"),
    ("{} tui < /dev/null", "needs a terminal"),
    ("{} tui -d nowhere", "nowhere"),
    ("{} tui -f colour", "'colour' is unknown"),
    ("{} tui --report -s colour", "'colour' is unknown"),
])
def test_a_refusal_stays_on_the_screen(traced, line, message):
    script = f"{MODES}; {line.format(COMMAND)}; echo ended with $?; {MODES}; read more"
    with Terminal(script, traced.cwd, width=250) as terminal:
        terminal.expect(f"tracery: .*{message}", "ended with 1")
        expect_as_found(terminal)
