"""Recordings that are bounded, or changed while they run: --duration, live -p, --budget and --flight."""

import os
import platform
import re
import signal
from pathlib import Path

import pytest

from harness import TRACERY, preloading, run
from mishaps import after_request
from services import Service, attached, changed_files, mappings, wait_until
from stepping import started

ANSWER = "handle(branch(leaf) mix(tiny tiny))"
JUMP = re.compile(rb"(\xf3\x0f\x1e\xfa)?[\xe9\xeb]" if platform.machine() == "x86_64" else rb"(?s)(....)??...[\x14-\x17]")
BUILDS = {"patched": ([], ["-P", "."]), "sleds": (["-fpatchable-function-entry=7"], ["-P", "."]), "pg": (["-pg"], [])}


@pytest.fixture
def program(build):
    return build("service.c", "-O2", "-pthread", name="service")


def launch(tr, program, *options, threads="", env=None):
    return Service(TRACERY, "record", "--no-libcall", *options, program, threads, cwd=tr.cwd, env=env)


def finish(service):
    service.process.stdin.close()
    service.process.stdin = None
    assert service.process.wait(timeout=60) == 0


def hooks_are_in(pid):
    """Whether the entry of `branch` leads to a trampoline. A call of mcount stays a no-op throughout."""
    symbols = run("nm", f"/proc/{pid}/exe", cwd="/").stdout
    address = int(re.search(r"(\w+) [tT] branch$", symbols, re.MULTILINE)[1], 16)
    start = next(int(span.split("-")[0], 16) for span, *rest in mappings(pid) if rest[-1].endswith("/service"))
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return JUMP.match(os.pread(memory.fileno(), 8, start + address)) is not None


@pytest.mark.parametrize("mode", BUILDS)
def test_the_program_runs_on_unhooked_after_the_duration(build, tr, mode):
    flags, options = BUILDS[mode]
    with launch(tr, build("service.c", "-O2", "-pthread", *flags, name="service"), *options,
                "--duration", "1", threads="se") as service:
        wait_until(lambda: not hooks_are_in(service.child()) and not tr("info").stderr, "the end")
        counts = tr.counts()
        service.ask(times=3)
        finish(service)
    assert tr.counts() == counts and counts["main"] == 1


def test_the_duration_begins_when_the_hooks_are_in(build, tr, program):
    # A large program takes as long to hook.
    with launch(tr, program, "-P", ".", "--duration", "1", env=after_request(build, 7, "usleep(1100000)")) as service:
        finish(service)
    assert tr.counts()["main"] == 1


@pytest.mark.parametrize("request_number", range(9, 20))
def test_the_duration_may_end_while_a_program_is_being_hooked(build, tr, program, request_number):
    # The tenth is about the exec. The next request is already waiting when the recording ends.
    done = tr.record("-P", ".", "--duration", "0.1", "env", program, input="hello\n",
                     env=after_request(build, request_number, "usleep(110000)"))
    assert done.stdout == "ok\n" and tr("info").stderr == ""


def test_a_process_that_is_exiting_is_no_refusal(build, tr):
    # The kernel takes a while to free so many pages, and the process is no zombie until then.
    program = build("""
        #include <sys/mman.h>
        #include <unistd.h>
        void last(void) {}
        int main(void)
        {
            mmap(NULL, 200 << 20, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
            last();
            _exit(0);
        }
    """, "-pg")
    for _ in range(3):
        assert tr.record("--no-libcall", "-T", "last@finish", program).stderr == ""


@pytest.mark.parametrize("mode", BUILDS)
def test_tracing_off_takes_the_hooks_out(build, tr, mode):
    flags, options = BUILDS[mode]
    with launch(tr, build("service.c", "-O2", "-pthread", *flags, name="service"), *options, "--agent",
                "-A", "handle@arg1/s", threads="sg") as service:
        for number in range(3):
            service.ask(f"on {number}")
            tr("live", "-p", service.child(), "--trace", "off")
            assert not hooks_are_in(service.child())
            service.ask("off")
            tr("-p", service.pid, "--trace=on")
            assert hooks_are_in(service.child())
        finish(service)
    calls = tr.calls("-F", "handle")
    assert [call.arguments for call in calls] == ['"hello\\n"', '"on 0\\n"', '"on 1\\n"', '"on 2\\n"']
    assert {call.shape() for call in calls} == {ANSWER}


def test_a_trigger_waits_for_the_hooks_to_come_back(tr, program):
    with launch(tr, program, "-P", ".", "--trace", "off", "-T", "branch@trace_on", "-T", "mix@trace_off") as service:
        for _ in range(3):
            tr("live", "-p", service.pid, "--trace", "off")
            service.ask()
        finish(service)
    assert tr.shape() == " ".join(["branch(leaf)"] * 4)


def test_a_trigger_in_a_vfork_child_does_not_wait_for_ever(build, tr):
    program = build("""
        #include <stdio.h>
        #include <unistd.h>
        void trigger(void) {}
        void loses_its_hooks(void) {} /* unlike main, which is open, and a function with a trigger */
        int main(void)
        {
            for (char line[64]; fgets(line, sizeof(line), stdin); dprintf(1, "ok\\n")) {
                if (*line == 'v' && vfork() == 0) {
                    trigger();
                    _exit(0);
                }
            }
        }
    """)
    with launch(tr, program, "-P", ".", "-T", "trigger@trace_on") as service:
        service.ask("nothing")
        tr("live", "-p", service.pid, "--trace", "off")
        service.ask("vfork")
        finish(service)
    assert tr.counts()["trigger"] == 1 and "after a trace_on are missing" in tr("report").stderr


def test_filters_change_in_mid_run(tr, program):
    steps = [
        ([], ANSWER), (["-N", "mix"], "handle(branch(leaf))"), (["-N", "mix@clear"], ANSWER),
        (["-D", "4"], "handle(branch mix)"), (["-D", "99", "-C", "leaf"], "handle(branch(leaf))"),
        (["-T", "leaf@clear", "-F", "branch"], "branch(leaf)"),
        (["-F", "branch@clear", "-T", "tiny@filter,if:arg1==0"], "tiny"),
        (["-T", "tiny@clear", "-t", "1min"], ""), (["-t", "0", "-H", "branch"], "handle(leaf mix(tiny tiny))"),
    ]
    with launch(tr, program, "-P", ".") as service:
        for options, _ in steps[1:]:
            assert not tr("live", "-p", service.pid, *options).stderr
            service.ask()
        finish(service)
    assert tr.shape("-F", "main") == f"main(serve({' '.join(shape for _, shape in steps if shape)}))"
    changes = re.findall(r"(?::|;) at \d+\.\d{9}: .*? -p \d+ ([^;\n]*)", tr("info").stdout)
    assert changes[:2] == ["-N mix", "-N mix@clear"] and len(changes) == len(steps) - 1


def test_a_filter_from_the_start_can_be_withdrawn(tr, program):
    with launch(tr, program, "-P", ".", "-F", "leaf") as service:
        tr("live", "-p", service.pid, "-F", "leaf@clear")
        service.ask()
        finish(service)
    assert tr.shape() == f"leaf {ANSWER}"


def test_an_attached_recording_can_be_changed(tr, program):
    with Service(program, "e") as service:
        with attached(tr, service.pid, "--no-libcall", "--trace", "off"):
            service.ask()
            tr("live", "-p", service.pid, "--trace", "on", "-N", "branch")
            service.ask()
        assert not changed_files(service.pid)
    assert tr.shape() == "handle(mix(tiny tiny))"


DAEMON = r"""
#include <stdio.h>
#include <unistd.h>
int main(void) {
    if (fork() == 0 && fork() == 0)
        for (char line[64]; fgets(line, sizeof(line), stdin); fflush(stdout))
            *line == '?' ? printf("%d\n", getpid()) : puts("ok");
}
"""


def test_a_daemon_that_has_left_its_parent_can_be_changed(build, tr):
    with launch(tr, build(DAEMON), "-P", "main") as service:
        pid = service.say("?")
        wait_until(lambda: not Path(f"/proc/{service.pid}/task/{service.pid}/children").read_text(), "its parents")
        tr("live", "-p", pid, "-D", "1")
        finish(service)
    assert "-D 1" in tr("info").stdout


def test_mistakes_change_nothing(tr, program):
    with Service(program) as service:
        assert "is not being recorded" in tr("live", "-p", service.pid, "--trace", "on", status=1).stderr
    with launch(tr, program, "-P", ".") as service:
        for options, message in ((["-N", "mix", "-A", "mix@arg1"], "only -F"), (["-T", "mix@arg1"], "are fixed"),
                                 (["-N", "mix", "-T", "mix@depth=x"], "depth"), ([], "say what to change")):
            assert message in tr("live", "-p", service.pid, *options, status=1).stderr
        assert "did you mean branch" in tr("live", "-p", service.pid, "-N", "brunch").stderr
        service.ask()
        finish(service)
    assert tr.shape("-F", "handle") == f"{ANSWER} {ANSWER}"


def test_a_quiet_program_loses_nothing_to_the_budget(tr, program):
    with launch(tr, program, "-P", ".", "--budget", "10") as service:
        service.ask(times=499)
        finish(service)
    assert tr.counts()["tiny"] == 1000 and not tr("info", "--unhooked").stdout.count("budget")


def test_a_snapshot_catches_the_one_slow_request(build, tr):
    tr.record("-P", ".", "-b", "64K", "--flight=1M", "-A", "handle@arg1/i32", "-T", "handle@snapshot=190ms",
              build("requests.c", "-O2"), 200)
    assert "412345" in [call.arguments for call in tr.calls("-t", "190ms", "-F", "handle")]
    assert tr.counts()["handle"] < 1000000


def test_a_signal_takes_a_snapshot_of_all_threads(tr, program):
    with launch(tr, program, "-P", ".", "--flight", threads="e") as service:
        service.ask()
        assert not (tr.cwd / "tr.data").exists()
        service.process.send_signal(signal.SIGUSR2)
        wait_until(lambda: "wait_for_events" in tr("report", status=None).stdout and tr.counts()["handle"] == 2,
                   "the snapshot")
        service.ask()
        finish(service)
    assert tr.counts()["handle"] == 3 and tr.counts()["wait_for_events"] == 1


def test_in_flight_the_program_does_not_wait_for_a_stopped_recorder(tr, program):
    with launch(tr, program, "-P", ".", "--flight", "-b", "64K") as service:
        service.process.send_signal(signal.SIGSTOP)
        service.ask(times=2000)
        service.process.send_signal(signal.SIGCONT)
        tr("live", "-p", service.pid, "-D", 99)
        service.ask()
        finish(service)
    replay = tr("replay")
    lost, = map(int, re.findall(r"LOST (\d+) records", replay.stdout))
    assert f"{lost} events were dropped" in replay.stderr
    events = 11  # for each request; its tail call shares an exit
    assert abs(events * tr.counts()["handle"] + lost - events * 2002) < events
    assert "!" not in tr.shape()
    assert tr.shape("-F", "main").endswith(f" {ANSWER}))")


def test_a_call_that_begins_in_a_gap_is_whole(tr, program):
    with launch(tr, program, "-P", ".", "--flight", "-b", "64K", "-A", "handle@arg1/s") as service:
        service.process.send_signal(signal.SIGSTOP)
        service.ask(times=2000)
        print("wait", file=service.process.stdin, flush=True)
        assert service.process.stdout.readline() == "waiting\n"
        service.process.send_signal(signal.SIGCONT)
        tr("live", "-p", service.pid, "-D", 99)
        service.ask()
        finish(service)
    last = tr.calls("-F", "handle")[-1]
    assert (last.arguments, last.shape()) == ('"wait\\n"', ANSWER)


def test_a_program_that_crashes_in_a_gap_keeps_its_last_calls(tr, program):
    with launch(tr, program, "-P", ".", "--flight", "-b", "64K", "-A", "handle@arg1/s") as service:
        service.process.send_signal(signal.SIGSTOP)
        service.ask(times=2000)
        assert service.say("wait") == "waiting"
        os.kill(service.child(), signal.SIGSEGV)
        service.process.send_signal(signal.SIGCONT)
        service.process.wait(timeout=60)
    calls = tr.calls("-F", "handle")
    assert calls[-1].arguments == '"wait\\n"' and "!" not in "".join(call.shape() for call in calls[:-1])


CROWD = """
#include <pthread.h>
#include <stdio.h>

static volatile int is_done;

__attribute__((noipa)) long leaf(long number) { return number + 1; }

static void *work(void *unused)
{
    for (long number = 0; !is_done;)
        number = leaf(number);
    return unused;
}

int main(void)
{
    pthread_t threads[6];

    for (int i = 0; i < 6; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    dprintf(1, "started\\n");
    getchar();
    is_done = 1;
    for (int i = 0; i < 6; i++)
        pthread_join(threads[i], NULL);
}
"""


@pytest.mark.parametrize("mode", BUILDS)
def test_hooks_go_out_while_many_threads_are_in_the_same_one(build, tr, mode):
    flags, options = BUILDS[mode]
    with started(tr, "record", "--nop", *options, build(CROWD, "-O2", "-pthread", *flags)) as recorder:
        assert recorder.stdout.readline() == "started\n"
        for state in ["off", "on"] * 60:
            tr("live", "-p", recorder.pid, "--trace", state)
        recorder.communicate("\n", timeout=60)
    assert recorder.returncode == 0


def test_a_request_may_come_long_after_its_connection(build, tr, program):
    dawdler = build("""
        #include <sys/socket.h>
        #include <unistd.h>
        ssize_t send(int descriptor, const void *data, size_t size, int flags)
        {
            usleep(500000);
            return sendto(descriptor, data, size, flags, NULL, 0);
        }
    """, "-shared", "-fPIC", name="libdawdler.so")
    with launch(tr, program, "-P", ".") as service:
        tr("live", "-p", service.pid, "--trace", "off", env=preloading(dawdler))
        service.ask()
        finish(service)
    assert tr.counts()["handle"] == 1
