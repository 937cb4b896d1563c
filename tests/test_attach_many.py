"""record -p with several processes, with a tree of them, and across exec."""

import os
import subprocess
import time

import pytest

from harness import NO_PROFILER, TRACERY
from services import Service, attached, changed_files, descendants, mappings, start_recorder, wait_until

JOB = ["-P", "^(main|job|tiny|serve)$", "--no-libcall"]


@pytest.fixture
def family(build):
    return build("family.c", "-O1", "-pthread", name="family")


def workers_of(service, count):
    return wait_until(lambda: len(found := descendants(service.pid)) == count and found, "the workers")


def shapes(tr):
    return sorted(call.shape() for call in tr.calls())


@pytest.mark.parametrize("form", ["{},{}", "{} {}", "{}|-p|{}"])
def test_several_processes(tr, family, form):
    with Service(family, 0) as first, Service(family, 0) as second:
        with attached(tr, *form.format(first.pid, second.pid).split("|"), *JOB):
            first.ask("work")
            second.ask("work", 2)
            tr("live", "-p", second.pid, "-N", "tiny")
            first.ask("work")
        assert not changed_files(first.pid) and not changed_files(second.pid)
    assert tr.shape("--tid", first.pid) == "main(job(tiny) job)"
    assert tr.shape("--tid", second.pid) == "main(job(tiny) job(tiny))"


def test_the_recording_outlasts_one_process_and_names_one_that_is_missing(tr, family):
    missing = 2 ** 22 + 1
    with Service(family, 0) as first, Service(family, 0) as second:
        with attached(tr, f"{missing},{first.pid},{second.pid}", *JOB) as recorder:
            first.process.terminate()
            assert f"process {first.pid} has ended" in recorder.stderr.readline()
            second.ask("work")
    assert f"there is no process {missing}" in recorder.messages and tr.counts()["job"] == 1
    assert "'x' is no process id" in tr.record("-p", "1234,x", status=1).stderr


def test_a_running_tree(tr, family):
    with Service(family, 3) as service:
        workers = workers_of(service, 3)
        with attached(tr, service.pid, *JOB) as recorder:
            assert "3 child processes were already running" in recorder.stderr.readline()
            service.ask("work")
        assert tr.counts()["job"] == 1 and "add --children" in tr("report").stderr
        for _ in range(2):
            with attached(tr, service.pid, "--children", *JOB) as recorder:
                service.ask("work")
            assert "not traced" not in recorder.messages
            assert shapes(tr) == ["main(job(tiny))"] + ["main(serve(job(tiny)))"] * 3
        assert not any(changed_files(pid) for pid in [service.pid, *workers])


@pytest.mark.parametrize("flags", [[], ["-static"], ["-pg", *NO_PROFILER]])
def test_exec_is_followed(build, tr, flags):
    program = build("family.c", "-O1", "-pthread", *flags)
    with Service(program, 0, cwd=tr.cwd) as service:
        with attached(tr, service.pid, *JOB) as recorder:
            assert service.say(f"run {program} brief; echo $?") == "7"
            service.ask("exec")
            service.ask("work")
        assert not changed_files(service.pid) and "not traced" not in recorder.messages
        service.ask("exec")
    assert shapes(tr).count("main(job(tiny))") == 2 and tr.counts()["job"] == 2


def test_a_new_program_sees_nothing(tr, family):
    look = "run echo $(env; ls /proc/self/fd; grep -E '^(Sig[BIC]|TracerPid)' /proc/self/status) | md5sum"
    with Service(family, 0) as service:
        before = service.say(look)
        with attached(tr, service.pid, *JOB):
            assert service.say(look) == before


FORKING_CONSTRUCTOR = r"""
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
static void *doze(void *unused) { for (;;) pause(); }
__attribute__((constructor)) static void start(void) {
    int status = 0;
    if (fork() == 0) return;
    if (wait(&status) < 0 || status != 7 << 8) _exit(1);
    pthread_create(&(pthread_t){ 0 }, 0, doze, 0);
}
"""


def test_a_constructor_that_forks_and_starts_a_thread(build, tr, family):
    library = build(FORKING_CONSTRUCTOR, "-shared", "-fPIC", "-pthread", name="early.so")
    with Service(family, 0) as service, attached(tr, service.pid, *JOB):
        assert service.say(f"run LD_PRELOAD={library} {family} brief; echo $?") == "7"
    assert tr.counts()["job"] == 1


def test_a_tree_that_forks_and_execs_all_the_time(tr, family):
    with Service(family, 2, "churn") as service:
        for delay in (0.005, 0.02, 0.05, 0.1):
            with subprocess.Popen([TRACERY, "record", "-d", "killed", "--children", "-p", str(service.pid), *JOB],
                                  cwd=tr.cwd, stderr=subprocess.DEVNULL) as recorder:
                time.sleep(delay)
                recorder.kill()
        recorder = start_recorder(tr, service.pid, "--children", "--duration", "100ms", *JOB)
        assert "not traced" not in recorder.communicate(timeout=60)[1]
        assert service.say("stop") == "0" and not changed_files(service.pid)
        service.ask("work")


def test_the_calls_of_a_forked_child_become_ordered(tr, family):
    with Service(family, 0) as service, attached(tr, service.pid, "--level", "ordered", "--no-libcall"):
        service.ask("fork")
    assert tr.counts()["tiny"] == 1000000 and tr.fact("ordered functions")


def test_siblings_share_their_plans_and_trampolines(tr, family):
    with Service(family, 6) as service:
        workers = workers_of(service, 6)
        with attached(tr, service.pid, "--children", "-P", ".@*", "-F", "job"):
            service.ask("work")
            shared = [{access for _, access, _, _, _, *name in mappings(pid) if "memfd:tracery" in "".join(name)}
                      for pid in workers]
    assert tr.counts()["job"] == 7 and all("rw-p" in kinds for kinds in shared)
    assert any("r-xp" in kinds for kinds in shared) or len(os.sched_getaffinity(0)) > 2
