"""record -p: the process notices nothing, and is as it was afterwards."""

import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import TRACERY, needs_root, run
from services import (SERVERS, Service, attached, changed_files, footprint, loaded_server, start_recorder,
                      wait_until)

ANSWER = "handle(strcmp strcmp branch(leaf) strlen mix(tiny tiny))"


@pytest.fixture
def program(build):
    return build("service.c", "-O2", "-pthread", "-fno-builtin", name="service")


def test_open_calls_are_the_roots_and_the_code_is_restored(tr, program):
    with Service(program, "e") as service:
        with attached(tr, service.pid, "--no-libcall", "-A", "handle@arg1/s", "-R", "handle") as recorder:
            assert "service" in changed_files(service.pid)
            service.ask("tea", 2)
        assert not changed_files(service.pid) and "hooked" in recorder.messages
        service.ask()
    answer = "handle(branch(leaf) mix(tiny tiny))"
    assert sorted(call.shape() for call in tr.calls()) == [f"main(serve({answer} {answer}))", "wait_for_events"]
    assert [(call.arguments, call.result) for call in tr.calls("-F", "handle")] == [('"tea\\n"', "16")] * 2


@pytest.mark.parametrize("flags", [["-pg"], ["-pg", "-mfentry"], ["-finstrument-functions"], ["-no-pie"],
                                   ["-fpatchable-function-entry=9"], ["-static"], ["-fcf-protection"]])
def test_any_build(build, tr, flags):
    with Service(build("service.c", "-O2", "-pthread", "-w", *flags), "s", cwd=tr.cwd) as service:
        for _ in range(2):
            tr.record("-p", service.pid, "--duration", "20ms", "-P", "^(spin|mix|tiny)$", "--no-libcall")
            counts = tr.counts()
            assert counts["spin"] == 1 and abs(counts["tiny"] - 2 * counts["mix"]) <= 4
            assert not changed_files(service.pid)
        service.ask()


def test_again_and_again_among_busy_and_blocked_threads(tr, program):
    with Service(program, "ssgerda") as service:
        sizes = []
        for _ in range(25):
            tr.record("-p", service.pid, "--duration", "2ms", "-b", "256K")
            service.ask()
            sizes.append(footprint(service.pid))
        assert not changed_files(service.pid)
        assert sizes[-1][0] <= max(size for size, _ in sizes[:10]) + (1 << 20) and sizes[-1][1] == sizes[0][1]


def test_while_it_loads_libraries_and_starts_threads_and_children(tr, program):
    with Service(program, "lt") as service:
        for _ in range(5):
            with attached(tr, service.pid):
                service.ask()
        with attached(tr, service.pid):
            wait_until(lambda: tr.counts()["brief"] > 3, "new threads")
        assert "brief(mix(tiny tiny))" in tr.shape("-F", "brief", "-N", "check")
        assert not changed_files(service.pid)
        service.ask()


def test_a_thread_that_spins_in_the_replaced_bytes(tr, program):
    with Service(program, "h") as service:
        for _ in range(5):
            with attached(tr, service.pid):
                service.ask()
        assert tr("info", "--unhooked").stdout.count("await_flag") == 0
        assert {service.say("release"), service.process.stdout.readline().strip()} == {"ok", "released"}


THROWER = r"""
#include <cstdio>
#include <stdexcept>
#include <sys/prctl.h>
[[gnu::noipa]] void inner() { if (std::getchar() == 't') throw std::runtime_error("ok"); }
[[gnu::noipa]] void outer() { std::puts("ok"); std::fflush(stdout); std::getchar(); inner(); asm(""); }
int main() {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    for (;;) try { outer(); } catch (std::exception &) { std::getchar(); }
}
"""


def test_calls_in_flight_return_and_throw_after_detaching(build, tr):
    with Service(build(THROWER, "-O2", suffix=".cpp")) as service:
        for _ in range(2):
            with attached(tr, service.pid):
                service.ask("")
            service.process.stdin.write("\n" * 3)
            service.say("t\nt\nt")
            assert service.process.poll() is None


def test_the_next_attach_cleans_up_after_a_killed_recorder(tr, program):
    with Service(program, "sse") as service:
        for _ in range(3):
            recorder = start_recorder(tr, service.pid)
            recorder.kill()
            recorder.communicate()
            service.ask(times=100)
            assert changed_files(service.pid)
        with attached(tr, service.pid, "-F", "handle"):
            service.ask()
        assert tr.shape() == ANSWER and not changed_files(service.pid)


def test_the_recording_ends_with_the_process(tr, program):
    with Service(program) as service:
        recorder = start_recorder(tr, service.pid)
        service.ask()
        service.process.stdin.close()
        assert "has ended" in recorder.communicate(timeout=30)[1] and recorder.returncode == 0
        service.process.stdin = None
    assert tr.counts()["handle"] == 1 and not tr("report").stderr


def test_a_program_that_was_replaced_on_disk(tr, program):
    copy = shutil.copy(program, tr.cwd)
    with Service(copy) as service:
        os.unlink(copy)
        shutil.copy("/bin/sh", copy)
        with attached(tr, service.pid, "-F", "handle"):
            service.ask()
    assert tr.shape() == ANSWER


@needs_root
def test_a_container_of_another_user_without_proc(tr, program):
    root = tr.cwd / "root"
    libraries = [word for word in run("ldd", program, cwd=tr.cwd).stdout.split() if word.startswith("/")]
    for file in libraries:
        (root / file[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, root / file[1:])
    shutil.copy(program, root)
    if run("unshare", "-mpinf", "true", cwd=tr.cwd, status=None).returncode:
        pytest.skip("the kernel gives no namespaces here")
    with Service("unshare", "-mpinf", "--kill-child", f"--root={root}", "-S", 65534, "/service", "t") as service:
        with attached(tr, service.child()):
            service.ask()
            wait_until(lambda: tr.counts()["brief"] > 3, "new threads")
        assert tr.shape("-F", "handle", "--tid", service.child()) == ANSWER
        service.ask()
        os.kill(service.child(), signal.SIGKILL)


SANDBOXED = r"""
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
int main(void) {
    struct sock_filter steps[] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, FORBIDDEN, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW) };
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, steps });
    for (char line[64]; fgets(line, sizeof(line), stdin); fflush(stdout)) puts("ok");
}
"""


@pytest.mark.parametrize("call, flags", [("memfd_create", []), ("rseq", ["-static"])])
def test_a_seccomp_filter_that_would_kill_it(build, tr, call, flags):
    with Service(build(SANDBOXED, f"-DFORBIDDEN=SYS_{call}", *flags)) as service:
        message = tr.record("-p", service.pid, status=1).stderr
        assert "seccomp filter" in message and (call in message or "--force" in message)
        service.ask()
    assert not list(tr.cwd.iterdir())


@pytest.mark.parametrize("call", ["reboot", "rseq"])
def test_a_harmless_seccomp_filter(build, tr, call):
    with Service(build(SANDBOXED, f"-DFORBIDDEN=SYS_{call}")) as service:
        with attached(tr, service.pid, *["--force"] * (os.geteuid() != 0)):
            service.ask()
    assert tr.counts()["puts"] == 1


def test_what_stands_in_the_way_is_named(build, tr, program):
    def refusal(pid, **keywords):
        return tr.record("-d", "refused", "-p", pid, status=1, **keywords).stderr

    assert "there is no process" in refusal(2 ** 22 + 1)
    with Service(program) as service:
        assert "not both" in tr.record("-p", service.pid, program, status=1).stderr
        with attached(tr, service.pid):
            assert "being recorded already" in refusal(service.pid)
        tracer = build("#include <stdio.h>\n#include <stdlib.h>\n#include <sys/ptrace.h>\n"
                       "int main(int n, char **v) { ptrace(PTRACE_SEIZE, atoi(v[1]), 0, 0); puts(\"ok\");"
                       " fflush(stdout); while (getchar() > 0); }", name="debugger")
        with Service(tracer, service.pid) as debugger:
            assert f"already traced by process {debugger.pid} (debugger)" in refusal(service.pid)
        os.kill(service.pid, signal.SIGSTOP)
        wait_until(lambda: ") T " in Path(f"/proc/{service.pid}/stat").read_text(), "the stop")
        assert "kill -CONT" in refusal(service.pid)
    assert not (tr.cwd / "refused").exists()


@needs_root
def test_without_permission(tr, program):
    with Service(program) as service, tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        for name in (TRACERY.resolve().name, "libmcount.so"):
            shutil.copy(TRACERY.resolve().parent / name, folder)
        done = run("./tracery", "record", "-p", service.pid, cwd=folder, status=1, user=65534)
    assert "belongs to user 0; run tracery as that user, or as root" in done.stderr


@pytest.mark.parametrize("name", SERVERS)
def test_a_real_server_under_load_fails_no_request(tr, name):
    if os.geteuid() != 0 and Path("/proc/sys/kernel/yama/ptrace_scope").exists():
        pytest.skip("Yama may keep us from a process that does not ask for it")
    with loaded_server(name, tr.cwd) as server:
        for _ in range(4):
            with attached(tr, server.pid):
                wait_until(lambda before=server.requests: server.requests > before + 20, "answers")
            assert sum(tr.counts().values()) > 200
        assert not changed_files(server.pid)
    assert server.failures == 0
