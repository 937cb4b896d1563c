"""Colour and the pager belong to a terminal; a closed pipe is no error."""

import contextlib
import os
import pty
import re
import subprocess

import pytest

from features import require_context_switches
from harness import TRACERY, run

ESCAPE = "\033["


@pytest.fixture
def kitchen(build, tr):
    program = build("kitchen.c", "-pg", "-fno-builtin", name="kitchen")
    tr.record("--no-event", program)
    return program


def on_terminal(tr, *words, status=0, **variables):
    ours, theirs = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if name not in ("NO_COLOR", "LESS")}
    environment |= {"TERM": "xterm", "PAGER": 'sed "s/^/paged $LESS:/"', **variables}
    with subprocess.Popen([TRACERY, *words], cwd=tr.cwd, env=environment, stdin=subprocess.DEVNULL,
                          stdout=theirs, stderr=theirs) as child:
        os.close(theirs)
        text = b""
        with contextlib.suppress(OSError):  # the other side has closed
            while data := os.read(ours, 65536):
                text += data
    os.close(ours)
    assert child.returncode == status, text
    return text.decode()


@pytest.mark.parametrize("command", ["replay", "report", "graph"])
def test_a_terminal_gets_colour_and_a_pager(tr, kitchen, command):
    text = on_terminal(tr, command)
    assert ESCAPE in text and text.startswith("paged FRSX:")
    piped = tr(command, env={**os.environ, "PAGER": "false"}).stdout
    assert ESCAPE not in piped and "main" in piped


def test_colour_can_be_chosen(tr, kitchen):
    assert ESCAPE not in on_terminal(tr, "replay", NO_COLOR="1")
    assert ESCAPE not in on_terminal(tr, "replay", TERM="dumb")
    assert ESCAPE not in on_terminal(tr, "replay", "--color=off")
    assert ESCAPE not in on_terminal(tr, "report", "--format=csv")
    assert ESCAPE in on_terminal(tr, "replay", NO_COLOR="")
    assert ESCAPE in tr("replay", "--color=yes", env={**os.environ, "NO_COLOR": "1"}).stdout


def test_the_pager_can_be_chosen(tr, kitchen):
    assert on_terminal(tr, "replay", "--no-pager").startswith("# DURATION")
    assert on_terminal(tr, "replay", PAGER="").startswith("# DURATION")
    assert on_terminal(tr, "info", LESS="-i").startswith("paged -i:")
    assert on_terminal(tr, "replay", PAGER="true") == ""


def test_a_pager_that_is_not_there_is_an_error(tr, kitchen):
    assert "set PAGER or give --no-pager" in on_terminal(tr, "replay", status=1, PAGER="no-such-pager")


def test_record_ends_with_where_the_time_went(tr, build):
    require_context_switches()
    program = build("""
        #include <pthread.h>
        #include <unistd.h>
        void crunch(void) { for (volatile long i = 0; i < 30000000; i++) continue; }
        void *doze(void *unused) { usleep(200000); return unused; }
        int main(void)
        {
            pthread_t threads[3];
            for (int i = 0; i < 3; i++)
                pthread_create(&threads[i], 0, doze, 0);
            crunch();
            for (int i = 0; i < 3; i++)
                pthread_join(threads[i], 0);
            return 0;
        }""", "-pg", "-pthread")
    text = on_terminal(tr, "record", "-d", "my trace", program).replace("tracery: ", "")
    working, waiting, command = re.fullmatch(
        r"\d+ calls on 4 threads, .*\nworking, .*:\r\n((?:  .*\n){1,5})waiting, .*:\r\n((?:  .*\n){1,3})"
        r"go on with: (.*)\r\n", text).groups()
    _, _, share, name = working.splitlines()[0].split()
    assert name == "crunch" and float(share.rstrip("%")) > 50 and "linux:" not in working
    assert waiting.splitlines()[0].endswith("%  usleep, called by doze")
    assert "crunch" in run("sh", "-c", command, cwd=tr.cwd).stdout
    assert tr.record(program).stderr == ""


def test_record_says_when_it_cannot_tell_work_from_waiting(tr, kitchen):
    text = on_terminal(tr, "record", "--no-event", "-F", "plate", kitchen)
    assert "working or waiting (the trace has no context switches), " in text and "%  plate\r\n" in text


@pytest.mark.parametrize("line", ["replay", "report", "graph", "info", "dump", "dump --chrome", "help"])
def test_output_that_cannot_be_written(tr, kitchen, line):
    def run_into(output):
        return subprocess.run([TRACERY, *line.split()], cwd=tr.cwd, stdout=output, stderr=subprocess.PIPE,
                              text=True)

    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as closed, open("/dev/full", "w") as full:
        quiet, loud = run_into(closed), run_into(full)
    assert (quiet.returncode, quiet.stderr) == (0, "")
    assert loud.returncode == 1 and "No space left" in loud.stderr
