"""Whoever starts `record` can treat it as the program: signals, job control, descriptors and ids."""

import contextlib
import ctypes
import os
import select
import shlex
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from harness import TRACERY, run
from services import Service, attached, start_recorder, wait_until
from tmux import Terminal

CALLS = 300000
MARKER = signal.SIGRTMAX
LOGGED = [signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGABRT, signal.SIGUSR1, signal.SIGSEGV,
          signal.SIGUSR2, signal.SIGPIPE, signal.SIGALRM, signal.SIGTERM, signal.SIGURG,
          signal.SIGWINCH, signal.SIGPWR, signal.SIGRTMIN, signal.SIGRTMIN + 5]


@pytest.fixture
def program(build):
    return build("signal_log.c", "-pg")


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


@contextlib.contextmanager
def job(tr, program, *options, logged=(), **keywords):
    """A recording in a process group of its own, as a shell starts one."""
    with Service(TRACERY, "record", *options, program, *map(int, [*logged, MARKER]), cwd=tr.cwd,
                 preexec_fn=os.setpgrp, **keywords) as service:
        family = [service.pid, *children(service.pid)]
        try:
            yield service
        finally:
            if service.process.poll() is None:
                for pid in reversed(family):
                    os.kill(pid, signal.SIGKILL)


def logged_signals(service):
    """Signals for the recorder are passed on in order, so none of the earlier ones comes after the marker."""
    os.kill(service.pid, MARKER)
    lines = iter(service.process.stdout.readline, f"{MARKER} 0\n")
    return sorted(tuple(map(int, line.split())) for line in lines)


def finish(service):
    service.process.stdin.close()
    service.process.stdin = None
    return service.process.wait(timeout=60)


def to_each(order):
    def send(pid, number):
        for member in [pid, *children(pid)][::order]:
            os.kill(member, number)
    return send


@pytest.mark.parametrize("send", [os.kill, os.killpg, to_each(1), to_each(-1)],
                         ids=["recorder", "group", "each", "each-backwards"])
def test_each_signal_comes_once(tr, program, send):
    with job(tr, program, logged=LOGGED) as service:
        for number in LOGGED:
            send(service.pid, number)
            assert service.process.stdout.readline() == f"{number} 0\n"
        assert logged_signals(service) == []
        assert finish(service) == 0


def test_a_signal_for_the_recorder_and_then_for_its_group_comes_once(tr, program):
    with job(tr, program, logged=[signal.SIGTERM]) as service:
        for _ in range(5):
            os.kill(service.pid, signal.SIGTERM)
            os.killpg(service.pid, signal.SIGTERM)
            assert logged_signals(service) == [(signal.SIGTERM, 0)]


def test_queued_signals_keep_their_count_order_and_values(tr, program):
    number = signal.SIGRTMIN + 1
    with job(tr, program, logged=[number]) as service:
        for value in range(1, 301):
            assert ctypes.CDLL(None).sigqueue(service.pid, number, ctypes.c_long(value)) == 0
        assert [service.process.stdout.readline() for _ in range(300)] == [f"{number} {i}\n" for i in range(1, 301)]
        for send in [os.killpg, os.kill] * 20:
            send(service.pid, number)
        assert logged_signals(service) == [(number, 0)] * 40


def test_a_signal_for_the_group_does_not_hide_the_next_one(tr, program):
    with job(tr, program, logged=[signal.SIGTERM]) as service:
        for send in [os.killpg, os.kill, os.killpg, os.kill]:
            send(service.pid, signal.SIGTERM)
            assert service.process.stdout.readline() == "15 0\n"
            assert logged_signals(service) == []


def test_a_program_signals_its_own_group(tr, program):
    with job(tr, program, logged=[signal.SIGUSR1]) as service:
        assert service.say("signal") == "10 0" and service.process.stdout.readline() == "ok\n"
        assert logged_signals(service) == []


def test_a_program_that_leaves_the_group_still_gets_its_signals(tr, program):
    with job(tr, program, logged=[signal.SIGTERM]) as service:
        service.ask("group")
        wait_until(lambda: os.getpgid(children(service.pid)[1]) != service.pid, "the relay to follow")
        os.killpg(service.pid, signal.SIGTERM)
        assert logged_signals(service) == [(signal.SIGTERM, 0)]


def test_the_relay_does_not_go_by_the_recorders_name_and_may_be_killed(tr, program):
    with job(tr, program, logged=[signal.SIGTERM]) as service:
        relay = children(service.pid)[1]
        words = f"signal-relay {program} 15 {MARKER}"
        wait_until(lambda: Path(f"/proc/{relay}/cmdline").read_text().rstrip("\0") == words, "its new name")
        assert Path(f"/proc/{relay}/comm").read_text() == "signal-relay\n"
        os.kill(relay, signal.SIGKILL)
        wait_until(lambda: len(children(service.pid)) == 1, "its end")
        os.kill(service.pid, signal.SIGTERM)
        assert logged_signals(service) == [(signal.SIGTERM, 0)]
        assert finish(service) == 0


def await_stop(service):
    return os.WSTOPSIG(os.waitpid(service.pid, os.WUNTRACED)[1])


@pytest.mark.parametrize("number, stopped, continued", [
    (signal.SIGTSTP, "group", "group"), (signal.SIGTSTP, "recorder", "recorder"), (signal.SIGTTIN, "group", "program"),
    (signal.SIGTTOU, "recorder", "group"), (signal.SIGSTOP, "program", "program"), (signal.SIGSTOP, "group", "group"),
    (signal.SIGSTOP, "group", "recorder")])
def test_stopping_and_continuing(tr, program, number, stopped, continued):
    with job(tr, program, logged=[signal.SIGCONT, signal.SIGTERM]) as service:
        ids = {"group": -service.pid, "recorder": service.pid, "program": service.child()}
        os.kill(ids[stopped], number)
        assert await_stop(service) == number
        wait_until(lambda: state(ids["program"]) == "T", "the program to stop")
        os.killpg(service.pid, signal.SIGTERM)
        os.kill(ids[continued], signal.SIGCONT)
        assert {service.process.stdout.readline() for _ in range(2)} == {"15 0\n", "18 0\n"}
        service.ask("calls")
        assert logged_signals(service) == []
        assert finish(service) == 0
    assert tr.counts()["leaf"] == CALLS


def test_a_stopped_program_may_be_killed(tr, program):
    with job(tr, program) as service:
        os.kill(service.child(), signal.SIGSTOP)
        await_stop(service)
        os.kill(service.child(), signal.SIGKILL)
        assert service.process.wait(timeout=60) == 128 + signal.SIGKILL


def test_the_children_of_a_stopped_program_run_on(tr, program):
    with Service(TRACERY, "record", "sh", "-c", f"{program}; true", cwd=tr.cwd, preexec_fn=os.setpgrp,
                 stderr=subprocess.PIPE) as service:
        os.kill(service.child(), signal.SIGSTOP)
        await_stop(service)
        service.ask("calls", times=2)
        os.kill(service.child(), signal.SIGCONT)
        assert finish(service) == 0
        assert "The recorder was stopped" in service.process.stderr.read()


JOBS = """
#include <signal.h>
#include <stdio.h>
#include <string.h>

void leaf(void) {}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "stop") == 0)
        return raise(SIGTSTP) + 7;
    if (strcmp(argv[1], "ignore") == 0)
        signal(SIGTSTP, SIG_IGN);
    puts("waiting");
    getchar();
    for (int i = 0; i < 300000; i++)
        leaf();
    puts("finished");
}
"""


@pytest.fixture
def shell(tr, build):
    (tr.cwd / "prog").symlink_to(build(JOBS, "-pg"))
    (tr.cwd / "tr").symlink_to(TRACERY)
    with Terminal("exec bash --norc -b -i", tr.cwd, width=120, height=50, PS1="ready> ", HISTFILE="") as terminal:
        terminal.expect("ready>")
        terminal.enter = lambda line: terminal.type(line).press("Enter")
        yield terminal


def test_a_program_stops_itself(shell):
    shell.enter("./tr record ./prog stop; echo status $?").expect("Stopped", "status 148")
    shell.enter("fg; echo status $?").expect("status 7")


def test_ctrl_z_and_fg(shell, tr):
    shell.enter("./tr record ./prog work").expect("waiting")
    shell.press("C-z").expect("Stopped")
    shell.enter("fg; echo status $?").press("Enter").expect("finished", "status 0")
    assert tr.counts()["leaf"] == CALLS


def test_a_program_ignores_ctrl_z(shell):
    shell.enter("./tr record ./prog ignore; echo status $?").expect("waiting")
    shell.press("C-z", "Enter").expect("finished", "status 0", absent="Stopped")


def test_a_background_job_stops_at_the_terminal(shell):
    shell.enter("./tr record --force sh -c 'stty -echo; stty echo' &").expect("Stopped")
    shell.enter("fg; echo status $?").expect("status 0")


@pytest.mark.parametrize("command", ["record", "live --no-pager"])
def test_ctrl_c_ends_a_loop(shell, command):
    loop = f"for i in 1 2; do ./tr {command} ./prog work; echo round $i; done"
    shell.enter(f"bash -c {shlex.quote(loop)}").expect("waiting")
    shell.press("C-c").expect(r"ready>\s*\Z")
    shell.enter("echo status $?").expect("status 130", absent="round 1")


def test_an_exit_with_130_is_no_interrupt(tr):
    tr.record("sh", "-c", "exit 130", status=130)
    tr.record("sh", "-c", "kill -INT $$", status=-signal.SIGINT)


@pytest.mark.parametrize("number", [signal.SIGTSTP, signal.SIGSTOP])
def test_a_stopped_recorder_does_not_hold_what_it_attached_to(build, tr, number):
    with Service(build("signal_log.c")) as service:
        recorder = start_recorder(tr, service.pid, preexec_fn=os.setpgrp)
        recorder.send_signal(number)
        os.waitpid(recorder.pid, os.WUNTRACED)
        service.ask("calls", times=2)
        recorder.send_signal(signal.SIGCONT)
        recorder.send_signal(signal.SIGINT)
        assert "The recorder was stopped" in recorder.communicate(timeout=60)[1]
        assert recorder.returncode == 0
        service.ask("calls")
    assert 0 < tr.counts()["leaf"] < 2 * CALLS


def test_a_stopped_recorder_does_not_hold_up_dlopen_or_exec(build, tr):
    program = build("""
        #include <dlfcn.h>
        #include <stdio.h>
        #include <stdlib.h>
        int main(void)
        {
            for (char line[16]; fgets(line, sizeof(line), stdin); fflush(stdout)) {
                void *library = dlopen("libm.so.6", RTLD_NOW);
                puts(library && !dlclose(library) && !system("true") ? "ok" : "failed");
            }
        }
    """, "-ldl")
    with Service(program) as service, attached(tr, service.pid) as recorder:
        recorder.send_signal(signal.SIGSTOP)
        os.waitpid(recorder.pid, os.WUNTRACED)
        service.ask(times=3)
        recorder.send_signal(signal.SIGCONT)
        service.ask(times=3)
    assert "went unanswered" in recorder.messages


@pytest.mark.parametrize("number, status", [(signal.SIGSEGV, 139), (signal.SIGABRT, 134), (signal.SIGTERM, 0)])
@pytest.mark.parametrize("is_reaped", [False, True])
def test_the_end_of_an_attached_process_is_told(build, tr, number, status, is_reaped):
    if is_reaped and [int(part) for part in os.uname().release.split(".")[:2]] < [6, 15]:
        pytest.skip("this kernel forgets the status with the zombie")
    with Service(build("signal_log.c"), cwd=tr.cwd) as service:
        recorder = start_recorder(tr, service.pid)
        recorder.send_signal(signal.SIGSTOP)
        os.waitpid(recorder.pid, os.WUNTRACED)
        os.kill(service.pid, number)
        os.waitid(os.P_PID, service.pid, os.WEXITED | os.WNOWAIT * (not is_reaped))
        recorder.send_signal(signal.SIGCONT)
        messages = recorder.communicate(timeout=60)[1]
    assert recorder.returncode == status
    assert f"by signal {number}" in messages and ("crashed" in messages) == bool(status)
    assert f"terminated by signal: {number}" in tr("info").stdout


@pytest.mark.parametrize("make", [os.pipe, lambda: [end.detach() for end in socket.socketpair()]], ids=["pipe", "socket"])
@pytest.mark.parametrize("is_stderr", [False, True])
@pytest.mark.parametrize("options", [[], ["--keep-pid"]])
def test_the_other_end_sees_a_descriptor_closed(tr, program, make, is_stderr, options):
    ours, theirs = make()
    with job(tr, program, *options, **{"stderr": theirs} if is_stderr else {"pass_fds": [theirs]}) as service:
        os.close(theirs)
        service.ask(f"close {2 if is_stderr else theirs}")
        assert select.select([ours], [], [], 60)[0] and os.read(ours, 1) == b""
        assert finish(service) == 0
    os.close(ours)


def test_messages_reach_a_pipe_that_the_program_has_closed(tr, program):
    with job(tr, program, "-F", "nonesuch", stderr=subprocess.PIPE) as service:
        service.ask("close 2")
        assert service.process.stderr.read() == ""
        finish(service)
        assert "nonesuch" in service.process.stderr.read()


@pytest.mark.parametrize("flags", [[], ["-static"]])
def test_keep_pid(build, tr, flags):
    program = build("signal_log.c", "-pg", *flags)
    with job(tr, program, "--keep-pid", logged=[signal.SIGTERM]) as service:
        assert Path(f"/proc/{service.pid}/exe").resolve() == program and not children(service.pid)
        os.killpg(service.pid, signal.SIGTERM)
        assert logged_signals(service) == [(signal.SIGTERM, 0)]
        service.ask("calls")
        tr("live", "-p", service.pid, "-N", "leaf")
        service.ask("calls")
        os.kill(service.pid, signal.SIGKILL)
        assert service.process.wait(timeout=60) == -signal.SIGKILL
    assert tr.counts()["leaf"] == CALLS and tr("report").stderr == ""


def test_keep_pid_leaves_a_trace_that_the_next_command_can_use(tr, program):
    script = 'for i in 1 2 3; do echo calls | "$0" record --keep-pid "$1" || exit; done; "$0" report -f call'
    done = run("sh", "-c", script, TRACERY, program, cwd=tr.cwd)
    assert f" {CALLS}  leaf" in done.stdout and "incomplete" not in done.stderr


@pytest.mark.parametrize("flags", [[], ["-static"]])
def test_keep_pid_refuses_before_the_program_runs(build, tr, flags):
    done = tr.record("--keep-pid", "-U", ".", build(JOBS, *flags), "work", status=1)
    assert done.stdout == "" and "has nothing to hook" in done.stderr
    assert "cannot find" in tr.record("--keep-pid", "./nonesuch", status=1).stderr
