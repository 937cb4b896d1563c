"""Context switches, and the creation, renaming and end of tasks."""

import os
import re
import resource

import pytest

from features import require_context_switches
from harness import TRACERY, rows_of, run

PROGRAM = r"""
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include "tracery.h"

static volatile int is_done, work, idler;
static ucontext_t home, away;

void nap(void) { usleep(3000); }
void leaf(void) { work++; }
void *named(void *unused) { pthread_setname_np(pthread_self(), "a \"worker\""); nap(); return unused; }
void *idle(void *unused) { idler = syscall(SYS_gettid); pause(); return unused; }
void *rival(void *unused) { is_done = 1; return unused; }
void spin(void) { while (!is_done); }
void fiber(void) { nap(); }
void busy(void) { for (int i = 0; i < 300000; i++) leaf(); }
void chatter(int count) { while (count--) usleep(1); }

void await_sleep(int task)
{
    char path[32], state = 0;

    for (sprintf(path, "/proc/%d/stat", task); state != 'S'; usleep(1000)) {
        FILE *file = fopen(path, "r");
        fscanf(file, "%*d %*s %c", &state);
        fclose(file);
    }
}

int main(int argc, char **argv)
{
    static char stack[1 << 16];
    pthread_t thread;

    if (!strcmp(argv[1], "family")) {
        pthread_create(&thread, NULL, named, NULL);
        pthread_join(thread, NULL);
        if (!fork()) {
            await_sleep(getppid());
            nap();
            execl(argv[0], argv[0], "nap", NULL);
        }
        wait(NULL);
    } else if (!strcmp(argv[1], "rivals")) {
        cpu_set_t one = { 0 };
        CPU_SET(sched_getcpu(), &one);
        sched_setaffinity(0, sizeof(one), &one);
        pthread_create(&thread, NULL, rival, NULL);
        spin();
    } else if (!strcmp(argv[1], "fiber")) {
        getcontext(&away);
        away.uc_stack = (stack_t){ stack, 0, sizeof(stack) };
        away.uc_link = &home;
        makecontext(&away, fiber, 0);
        swapcontext(&home, &away);
    } else if (!strcmp(argv[1], "idle")) {
        pthread_create(&thread, NULL, idle, NULL);
        while (!idler)
            usleep(1000);
        await_sleep(idler);
    } else if (!strcmp(argv[1], "crowd")) {
        pthread_t crowd[100];
        for (int round = 0; round < 15; round++) {
            for (int i = 0; i < 100; i++)
                pthread_create(&crowd[i], NULL, named, NULL);
            for (int i = 0; i < 100; i++)
                pthread_join(crowd[i], NULL);
        }
    } else if (!strcmp(argv[1], "busy")) {
        busy();
    } else if (!strcmp(argv[1], "off")) {
        tracery_off();
        nap();
        tracery_on();
        usleep(3000);
    } else if (!strcmp(argv[1], "chatter")) {
        if (argc > 2)
            kill(getppid(), SIGSTOP);
        chatter(2000);
        kill(getppid(), SIGCONT);
    } else {
        nap();
    }
    return 0;
}
"""


@pytest.fixture
def program(build, tr):
    require_context_switches()
    path = build(PROGRAM, "-pg", "-pthread")
    tr.record(path, "nap")
    return path


def sleepers(tr, *options):
    """The call paths that end in a time off the CPU for which the thread itself asked."""
    return [path.removesuffix("/linux:schedule") for path in tr.paths("--no-sched-preempt", *options)
            if path.endswith("/linux:schedule")]


def test_threads_children_and_later_images_have_their_sleeps(program, tr):
    tr.record(program, "family")
    paths = sleepers(tr)
    assert "named/nap/usleep" in paths and "main/wait" in paths
    assert paths.count("main/nap/usleep") == 2
    rows = rows_of(tr("replay", "--event-full").stdout)
    assert rows.count("/* linux:task-new */") == 2
    assert rows.count("/* linux:task-exit */") == 3
    assert r'/* linux:task-name (comm="a \"worker\"") */' in rows
    assert "worker" in tr("info", "--task").stdout


def test_a_sleep_comes_out_of_self_time(program, tr):
    report = tr("report", "--format=csv", "-f", "total,self,blocked,preempted", "-F", "usleep").stdout
    total, own, blocked, preempted = map(int, re.findall(r"\d+", next(
        row for row in report.splitlines() if "usleep" in row)))
    assert blocked > 0 and total == own + blocked + preempted


def test_a_thread_that_loses_the_cpu_is_preempted(program, tr):
    tr.record(program, "rivals")
    assert any(path.startswith("main/") and path.endswith("(pre-empted)") for path in tr.paths())
    assert "main/spin" not in sleepers(tr)


def test_a_fiber_has_its_own_sleep(program, tr):
    tr.record(program, "fiber")
    assert "fiber/nap/usleep" in sleepers(tr)


def test_a_thread_that_sleeps_to_the_end(program, tr):
    tr.record(program, "idle")
    assert "idle/pause" in sleepers(tr)


def test_many_short_threads_each_have_their_own(program, tr):
    tr.record(program, "crowd")
    assert sleepers(tr).count("named/nap/usleep") > 1400  # a few may be over before they block


def test_waiting_for_the_recorder_is_not_the_programs(program, tr):
    tr.record("-b", "64K", program, "busy")
    assert tr.counts()["leaf"] == 300000
    # The ring fills up 150 times. A few real waits, as for a page, may remain.
    assert tr("replay", "--no-sched-preempt", "-F", "busy", "-H", "leaf").stdout.count("linux:sched") < 5


def test_no_sleep_shows_while_tracing_is_off(program, tr):
    tr.record(program, "off")
    assert "main/usleep" in sleepers(tr) and "main" not in sleepers(tr)


def test_lost_records_are_said(program, tr):
    done = tr.record("--kernel-buffer=32K", "--no-libcall", program, "chatter", "unheard")
    assert re.search(r"(\d+|some) of the kernel's records .* are missing", done.stderr)
    assert "are missing" in tr("replay").stderr
    assert tr.record("--no-libcall", program, "chatter").stderr == ""
    assert sleepers(tr).count("main/chatter") > 1000


@pytest.mark.parametrize("option", ["--no-sched", "--no-event", "-C nap"])
def test_options_leave_them_out_and_the_trace_says_so(program, tr, option):
    tr.record(*option.split(), program, "nap")
    assert "linux:sched" not in tr("replay").stdout
    assert "--no-sched" in tr("report", "-f", "blocked", status=None).stderr


FORBID = r"""
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, rules });
    return execv(argv[1], argv + 1);
}
"""


def test_without_permission_the_calls_are_recorded_silently(build, tr):
    done = run(build(FORBID), TRACERY, "record", build(PROGRAM, "-pg", "-pthread"), "nap", cwd=tr.cwd)
    assert done.stderr == "" and tr.shape("-F", "nap") == "nap(usleep)"
    assert "perf_event_paranoid" in tr("report", "-f", "blocked", status=None).stderr


def test_they_need_no_privilege_and_little_locked_memory(program, tr):
    if int(open("/proc/sys/kernel/perf_event_paranoid").read()) > 2:
        pytest.skip("this kernel keeps perf_event from ordinary users")
    unprivileged = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.geteuid() == 0)
    run(*unprivileged, TRACERY, "record", program, "nap", cwd=tr.cwd,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (1 << 20, 1 << 20)))
    assert "main/nap/usleep" in sleepers(tr)


def test_a_thread_keeps_its_sleeps_when_tracing_is_switched_later(build, tr):
    program = build("""
        #include <pthread.h>
        #include <unistd.h>
        void stop(void) {}
        void go(void) {}
        void *naps(void *unused) { usleep(3000); usleep(3000); return unused; }
        int main(void)
        {
            pthread_t thread;
            pthread_create(&thread, NULL, naps, NULL);
            pthread_join(thread, NULL);
            stop();
            go();
        }
    """, "-pg", "-pthread")
    tr.record("--no-libcall", "-T", "stop@trace_off", "-T", "go@trace_on", program)
    assert tr("replay", "-F", "naps").stdout.count("linux:sched") >= 2


def test_a_long_talk_with_the_recorder_is_not_the_programs_time_off_the_cpu(build, tr):
    """The plan of a large library comes in hundreds of pieces, and the thread sleeps for each."""
    require_context_switches()
    library = build("".join(
        f'__asm__(".globl g{i}; .type g{i}, @function; g{i}: .cfi_startproc; .rept 8; nop; .endr; ret; .cfi_endproc;'
        f'.size g{i}, . - g{i}");\n' for i in range(60000)), "-shared", "-fPIC", name="libmany.so")
    program = build("""
        #include <dlfcn.h>
        int main(int argc, char **argv) { return !dlopen(argv[1], RTLD_LAZY); }
    """)
    tr.prefix = ["taskset", "-c", min(os.sched_getaffinity(0))]
    tr.record(program, library)
    assert tr("replay", "-F", "dlopen").stdout.count("linux:schedule") < 20
