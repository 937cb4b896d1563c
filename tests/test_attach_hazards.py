"""record -p at the worst moments: the process must neither hang nor die nor notice."""

import os
import subprocess
import time

import pytest

from harness import IS_SANITIZED, TRACERY
from services import Service, attached, changed_files, footprint


@pytest.mark.parametrize("call", ["write", "writev", "send", "recv"])
def test_a_transfer_that_is_half_done_is_not_cut_short(build, tr, call):
    with Service(build("transfers.c", "-O2"), call) as service:
        sizes = []
        for _ in range(3):
            with attached(tr, service.pid):
                service.ask()
            assert tr.shape() == "main(transfer)"
            sizes.append(footprint(service.pid))
        assert sizes[2] == sizes[1] and not changed_files(service.pid)
        assert service.say("finish") == "whole"


OWN_ALLOCATOR = r"""
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
void *__libc_malloc(size_t), __libc_free(void *);
__attribute__((noipa)) static void *take(size_t size) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    for (volatile int i = 0; i < 20000; i++);
    void *block = __libc_malloc(size);
    pthread_mutex_unlock(&lock);
    return block;
}
__attribute__((noipa)) void *malloc(size_t size) { return take(size); }
int main(void) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    for (char line[64];; __libc_free(malloc(8))) {
        for (volatile int i = 0; i < 2000; i++);
        if (poll(&(struct pollfd){ 0, POLLIN }, 1, 0) > 0 && fgets(line, sizeof(line), stdin) && puts("ok"))
            fflush(stdout);
    }
}
"""


def test_a_stripped_malloc_that_jumps_to_where_it_locks(build, tr):
    with Service(build(OWN_ALLOCATOR, "-O2", "-s")) as service:
        for _ in range(2):
            tr.record("-p", service.pid, "--duration", "1ms")
            service.ask()


RESTLESS = r"""
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>
void *doze(void *unused) { for (;;) pause(); }
int main(int count, char **words) {
    char byte;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    for (int i = 0; i < 8; i++) pthread_create(&(pthread_t){ 0 }, 0, doze, 0);
    if (count == 1 && read(0, &byte, 1)) dprintf(1, "ok\n");
    struct stat pace = { .st_size = 1 };
    stat("pace", &pace);
    for (volatile long i = 0; i < 3000000 * pace.st_size; i++);
    execl(words[0], words[0], "again", NULL);
}
"""


def test_a_process_that_execs_all_the_time(build, tr):
    """It is linked at a fixed address, so only its libraries move.

    The first attaches lose the race with an exec. The size of the file `pace` then slows the process until some win.
    """
    pace = tr.cwd / "pace"
    pace.write_bytes(b".")
    with Service(build(RESTLESS, "-O2", "-no-pie", "-pthread"), cwd=tr.cwd) as service:
        statuses = []
        while len(statuses) < 10 or statuses.count(0) < 3:
            done = tr.record("-p", service.pid, "--duration", "1ms", status=None)
            statuses.append(done.returncode)
            assert done.returncode in (0, 1) and statuses.count(1) < 25, done.stderr
            if done.returncode and len(statuses) >= 10:
                os.truncate(pace, 2 * pace.stat().st_size)
        assert service.process.poll() is None


def test_a_recorder_that_is_killed_while_it_attaches(build, tr):
    with Service(build("service.c", "-O2", "-pthread", name="service"), "sed") as service:
        for delay in range(0, 60, 8):
            with subprocess.Popen([TRACERY, "record", "-d", f"killed-{delay}", "-p", str(service.pid)], cwd=tr.cwd,
                                  stderr=subprocess.DEVNULL) as recorder:
                time.sleep(delay / 1000)
                recorder.kill()
            tr.record("-p", service.pid, "--duration", "1ms")
            service.ask()
            assert not changed_files(service.pid)


BROKEN_SOCKETS = r"""
#include <errno.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
static pid_t recorder;
__attribute__((constructor)) static void start(void) { recorder = getpid(); }
ssize_t write(int descriptor, const void *data, size_t size) {
    struct stat status;
    if (getpid() == recorder && fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode))
        return errno = EPIPE, -1;
    return syscall(SYS_write, descriptor, data, size);
}
"""


@pytest.mark.skipif(IS_SANITIZED, reason="a sanitized command refuses to start behind another preloaded library")
def test_the_attaching_process_is_gone_before_it_gets_its_answer(build, tr):
    preload = build(BROKEN_SOCKETS, "-shared", "-fPIC", name="broken.so")
    with Service(build("service.c", "-O2", "-pthread", name="service"), "e") as service:
        done = subprocess.run([TRACERY, "record", "-p", str(service.pid), "--duration", "1ms"], cwd=tr.cwd, text=True,
                              env={**os.environ, "LD_PRELOAD": str(preload)}, capture_output=True, timeout=60)
        assert done.returncode and f"the process that attaches to {service.pid} was killed" in done.stderr
        service.ask()


MARKER = r"""
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <tracery.h>
int main(void) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    for (char line[64];;) {
        tracery_mark("tick");
        if (poll(&(struct pollfd){ 0, POLLIN }, 1, 1) > 0 && fgets(line, sizeof(line), stdin) && puts("ok"))
            fflush(stdout);
    }
}
"""


def test_marks_that_come_before_the_hooks_are_in(build, tr):
    with Service(build(MARKER, "-O2")) as service, attached(tr, service.pid):
        service.ask(times=2)
    replay = tr("replay").stdout
    assert "mark: tick" in replay and "stack" not in replay


IN_A_HANDLER = r"""
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
void answer(void) { puts("ok"); fflush(stdout); }
void serve(int signal) { for (char line[64]; fgets(line, sizeof(line), stdin);) answer(); }
int main(void) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    signal(SIGUSR1, serve);
    raise(SIGUSR1);
}
"""


def test_a_process_that_never_leaves_a_signal_handler(build, tr):
    with Service(build(IN_A_HANDLER)) as service, attached(tr, service.pid, "--no-libcall"):
        service.ask()
    assert "serve(answer)" in tr.shape()
