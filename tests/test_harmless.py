"""The tracer is not in the way of what a program does with its files, its memory and its rights."""

import os
import re
import resource
import shutil
from pathlib import Path

import pytest

from harness import IS_SANITIZED, TRACERY, run
from services import Service, attached, mappings

PLUGIN = """
#include <stdio.h>
const char pad[PAD] = { 1 };
int entry(int number) { return puts("ran") + number; }
"""

HOST = """
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    for (char line[99]; fgets(line, sizeof(line), stdin); fflush(stdout)) {
        void *plugin = *line == 'c' && !system(line) ? dlopen("./plug.so", RTLD_NOW) : NULL;

        if (plugin) {
            ((int (*)(int))dlsym(plugin, "entry"))(5);
            dlclose(plugin);
        } else {
            puts("ok");
        }
    }
}
"""


@pytest.mark.parametrize("options", [["-l"], ["-P", ".@plug", "-a", "--srcline"]])
def test_a_module_is_rewritten_in_place(build, tr, options):
    big, small = (build(PLUGIN, f"-DPAD={size}", "-shared", "-fPIC", name="plug.so") for size in (9000000, 1))
    with Service(TRACERY, "record", *options, build(HOST, "-pg", "-ldl"), cwd=tr.cwd) as service:
        for plugin in (big, small, big, small):
            assert service.say(f"cp {plugin} plug.so") == "ran"
        service.ask()
        files = {name[0] for _, _, _, _, _, *name in mappings(service.pid) if name}
        files |= {os.readlink(link) for link in Path(f"/proc/{service.pid}/fd").iterdir()}
        assert not [name for name in files if re.search(r"/(plug\.so|prog|cp)\b", name)]
        service.process.communicate(timeout=60)
        assert service.process.returncode == 0
        service.process.stdin = None
    if "-a" in options:
        assert [(call.arguments, call.result) for call in tr.calls("-F", "entry")] == [("5", "9")] * 4
    else:
        assert tr.counts()["puts"] == 6


LARGE = """
const char pad[40 << 20] = { 1 };
int twice(int number) { return 2 * number; }
int main(void) { return twice(0); }
"""


@pytest.mark.skipif(IS_SANITIZED, reason="a sanitized command takes much memory anyway")
def test_the_files_of_programs_that_have_ended_do_not_fill_the_memory(build, tr):
    """The same file with another time is another module."""
    shutil.copy(build(LARGE, "-pg"), tr.cwd / "first")
    script = """cp first other; ./first; for i in $(seq 16); do touch -d @$i other; ./other; sleep 0.03; done
                ./first; grep VmRSS /proc/$PPID/status"""
    assert int(tr.record("-a", "sh", "-c", script).stdout.split()[1]) < 500 << 10
    assert [call.arguments for call in tr.calls("-F", "twice")] == ["0"] * 18


def without_addresses(text):
    return re.sub(r"0x\w+", "", text)


@pytest.mark.parametrize("command", ["ldd {program}", "{loader} --inhibit-cache --library-path . --list {program}",
                                     "env LD_TRACE_LOADED_OBJECTS=1 {program}"])
@pytest.mark.parametrize("shell", [[], ["sh", "-c", '"$@"; true', "sh"]])
def test_a_list_of_libraries_lacks_the_runtime(build, tr, command, shell):
    program = build("signal_log.c", "-pg")
    loader = re.search(r"/\S*ld-linux\S*", run("ldd", program, cwd=tr.cwd).stdout)[0]
    words = [*shell, *command.format(program=program, loader=loader).split()]
    listed = without_addresses(run(*words, cwd=tr.cwd).stdout)
    assert "libc.so" in listed and without_addresses(tr.record("--force", *words).stdout) == listed


LOCKER = """
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static char own[OWN << 20];

void *leaf(void *unused) { return unused; }

int is_locked(void *address)
{
    return madvise((void *)((long)address & -getpagesize()), 1, MADV_COLD) != 0;
}

int main(void)
{
    pthread_attr_t small;
    pthread_t thread;
    int result = mlockall(MCL_CURRENT | MCL_FUTURE);
    char *more = malloc(1 << 20);

    printf("%d %d %d %d\\n", result, is_locked(own + 99999), is_locked(&thread), more ? is_locked(more) : -1);
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    for (int i = 0; i < 3; i++)
        printf("%d\\n", pthread_create(&thread, &small, leaf, NULL) || pthread_join(thread, NULL));
    for (int i = 0; i < 300000; i++)
        leaf(NULL);
}
"""


@pytest.mark.parametrize("megabytes, result", [(1, "0 1 1 1"), (3, "0 1 1 1"), (9, "-1 0 0 0")])
@pytest.mark.parametrize("hooks, options", [("-pg", []), ("-finstrument-functions", []),
                                            ("-O0", ["-P", ".", "-P", ".@libc", "-F", "leaf"])])
def test_a_program_locks_its_memory(build, tr, megabytes, result, hooks, options):
    limit = 8 << 20
    if 0 <= resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] < limit:
        pytest.skip("the limit on locked memory is below 8 MB")
    program = build(LOCKER, hooks, "-pthread", f"-DOWN={megabytes}", "-DMADV_COLD=20")
    limited = ["setpriv", "--bounding-set=-ipc_lock"] * (os.getuid() == 0) + ["prlimit", f"--memlock={limit}"]
    done = run(*limited, TRACERY, "record", *options, program, cwd=tr.cwd)
    assert done.stdout == f"{result}\n0\n0\n0\n"
    assert tr.counts()["leaf"] == 300003


NO_COUNTER = """
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

void *leaf(void *unused) { return unused; }
void nap(void) { usleep(20000); }

int main(void)
{
    pthread_t thread;

    nap();
    if (prctl(PR_SET_TSC, PR_TSC_SIGSEGV))
        return 77;
    for (char line[9]; fgets(line, sizeof(line), stdin); fflush(stdout)) {
        nap();
        pthread_create(&thread, NULL, leaf, NULL);
        pthread_join(thread, NULL);
        if (fork() == 0)
            _exit(leaf(NULL) != NULL);
        wait(NULL);
        puts("ok");
    }
}
"""


@pytest.mark.parametrize("flags, options", [(["-pg"], []), (["-pg"], ["--no-tsc"]), (["-static"], ["-P", "leaf|nap"]),
                                            (["-finstrument-functions"], []), ([], ["-P", ".", "-a"])])
def test_a_program_forbids_the_cycle_counter(build, tr, flags, options):
    program = build(NO_COUNTER, "-pthread", *flags)
    if run(program, cwd=tr.cwd, status=None).returncode == 77:
        pytest.skip("this system cannot forbid it")
    done = tr.record(*options, program, input="\n", status=None)
    assert (done.returncode, done.stdout, tr.counts()["leaf"]) == (0, "ok\n", 2)
    naps = [call.duration for root in tr.calls("-F", "nap") for call in root.walk() if call.name == "nap"]
    assert len(naps) == 2 and all(19.9e6 < duration < 20e9 for duration in naps)


def test_attaching_to_a_program_that_has_forbidden_the_cycle_counter(build, tr):
    program = build(NO_COUNTER, "-pthread")
    if run(program, cwd=tr.cwd, status=None).returncode:
        pytest.skip("this system cannot forbid it")
    with Service(program) as service, attached(tr, service.pid):
        service.ask(times=2)
    assert tr.counts()["leaf"] == 4
