"""Recording works, and is quick, on systems that have less than this one, or other settings."""

import os
import re
import shutil
import zlib
from pathlib import Path

import pytest

from harness import IS_SANITIZED, Tracer, run
from services import Service, attached
from test_info import facts
from test_transparency import RUNS_ALL, SOURCES, cells_of, check

WITHOUT_GLIBCS_RSEQ = ["env", "GLIBC_TUNABLES=glibc.pthread.rseq=0"]
SYSTEMS = ["no-glibc-rseq", "gvisor", "docker", "linux5.4", "paranoid4"]
STRACE = ["strace", "-f", "-o", "calls", "-E", "LSAN_OPTIONS=detect_leaks=0"]  # that check cannot run under ptrace
CLOCK_SOURCES = "/sys/devices/system/clocksource/clocksource0"


def words_for(build, system):
    return WITHOUT_GLIBCS_RSEQ if system == "no-glibc-rseq" else [build("pretend.c", name="pretend"), system]


def on(build, tr, system):
    return Tracer(tr.cwd, words_for(build, system))


def with_mounts(tr, script):
    """A tracer in a mount namespace of its own, in which this has run."""
    words = ["unshare", "--mount", "--map-root-user", "sh", "-ec", f'{script}; exec "$@"', "sh"]
    if run(*words, "true", cwd=tr.cwd, status=None).returncode:
        pytest.skip("needs the right to mount in a namespace of its own")
    return Tracer(tr.cwd, words)


def with_files(tr, contents):
    for number, text in enumerate(contents.values()):
        (tr.cwd / f"stand-in{number}").write_text(text + "\n")
    return with_mounts(tr, "; ".join(f"mount --bind stand-in{number} {path}" for number, path in enumerate(contents)))


def cells_on(system, source):
    """One of those that test_transparency.py builds anyway."""
    cells = cells_of(source)
    return cells if RUNS_ALL else [cells[zlib.crc32(system.encode()) % len(cells)]]


@pytest.mark.parametrize("system, name, mode, cc, level", [
    (system, source.name, *cell) for system in SYSTEMS for source in SOURCES for cell in cells_on(system, source)])
def test_case(build, tr, system, name, mode, cc, level):
    check(build, on(build, tr, system), name, mode, cc, level)


FORKS = """
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

void in_parent(void) {}
void in_child(void) {}

int main(void)
{
    in_parent();
    pid_t child = fork(), grandchild = child ? 1 : syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);

    for (int i = 0; i < 200000; i++)
        child ? in_parent() : in_child();
    return grandchild && wait(NULL) < 0;
}
"""


def test_children_where_no_page_is_wiped(build, tr):
    done = on(build, tr, "gvisor").record("--no-event", build(FORKS, "-pg"))
    counts = tr.counts()
    assert (done.stderr, counts["in_parent"], counts["in_child"]) == ("", 200001, 400000)


def path_of(tr):
    return facts(tr("info").stdout)["event path"]


OWN_RSEQ = """
#include <linux/rseq.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static __thread struct rseq area = { .cpu_id = -1 };
__thread char storage[STORAGE];

void leaf(void) { storage[0]++; }

void *work(void *registers)
{
    for (int i = 0; i < 2000; i++) {
        if (registers && i == 1000) {
            long result = syscall(SYS_rseq, &area, 32, 0, 0x12345678);
            printf("%ld %d\\n", result, (int)area.cpu_id >= 0);
        }
        leaf();
        sched_yield();
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    work(argv[1]);
    return pthread_create(&thread, NULL, work, argv[1]) || pthread_join(thread, NULL);
}
"""


@pytest.mark.parametrize("flags", [["-DSTORAGE=1"], ["-DSTORAGE=1", "-static"], ["-DSTORAGE=100000", "-static"]])
def test_the_runtime_finds_or_registers_an_area_and_gives_way(build, tr, flags):
    program = build(OWN_RSEQ, "-pg", "-pthread", *flags)
    has_glibc_area = run(program, "own", cwd=tr.cwd).stdout.startswith("-1")
    tr.record(program)
    assert path_of(tr) == "rseq, registered by " + ("glibc" if has_glibc_area else "tracery")
    bare = on(build, tr, "no-glibc-rseq")
    bare.record(program)
    assert path_of(tr) == "rseq, registered by tracery"
    assert bare.record(program, "own").stdout == "0 1\n0 1\n"
    assert tr.counts()["leaf"] == 4000
    assert path_of(tr) == "rseq, registered by tracery; compare-and-swap, without rseq"


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
@pytest.mark.parametrize("options", [[], ["-A", "in_parent@arg1,arg2,arg3", "-R", "in_parent@retval"], ["--no-tsc"]])
def test_without_rseq_a_call_makes_no_system_call(build, tr, options):
    watched = on(build, tr, "no-rseq")
    watched.prefix += [*STRACE, "-e", "trace=rt_sigprocmask"]
    watched.record(*options, build(FORKS, "-pg"))
    assert path_of(tr) == "compare-and-swap, without rseq" and tr.counts()["in_child"] == 400000
    assert (tr.cwd / "calls").read_text().count("rt_sigprocmask(") < 600000 / 50


@pytest.mark.parametrize("count", range(1, 6))
def test_without_rseq_values_are_whole(build, tr, count):
    program = build("""
        long take(long a, long b, long c, long d, long e) { return e; }
        int main(void) { for (long i = 0; i < 9; i++) take(i, i + 1, i + 2, i + 3, i + 4); }
    """, "-pg")
    on(build, tr, "no-rseq").record("-A", "take@" + ",".join(f"arg{i + 1}" for i in range(count)), program)
    assert [call.arguments for call in tr.calls("-F", "take")] == [
        ", ".join(map(str, range(first, first + count))) for first in range(9)]


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="it steps with the trap flag")
@pytest.mark.parametrize("values", [0, 6])
def test_without_rseq_a_handler_may_come_at_any_instruction(build, tr, values):
    tr.record("--force", "true")
    if facts(tr("info").stdout)["clock"] != "cycle counter":
        pytest.skip("stepping through the hooks in C takes minutes")
    arguments = ["-A", "work@" + ",".join(f"arg{i + 1}" for i in range(values)), "-R", "work@retval"] * bool(values)
    done = on(build, tr, "no-rseq").record("-b", "64K", "--no-libcall", "--no-event", "-P", "work|noise", *arguments,
                                           build("interrupted_anywhere.c", "-O1"))
    rounds, noises = map(int, done.stdout.split())
    counts = tr.counts()
    assert rounds > 50 and (counts["work"], counts["noise"]) == (rounds, noises) and "overwritten" not in done.stderr
    if values:
        assert [(call.arguments, call.result) for call in tr.calls("-F", "work", "-D", "1")] == [
            (", ".join(str(number + i) for i in range(values)), str(number + 5)) for number in range(rounds)]


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="it steps with the trap flag")
def test_a_handler_amid_the_return_of_a_dropped_call_does_not_drop_the_next_one(build, tr):
    done = tr.record("--exact", "--no-libcall", "--no-event", "-P", "^(visit|hidden|shown|leaf|noise)$", "-N", "hidden",
                     build("interrupted_anywhere.c", "-O1"), "returns")
    rounds, counts = int(done.stdout), tr.counts()
    assert rounds > 50 and (counts["shown"], counts["leaf"], counts["hidden"]) == (rounds, rounds, 0)


def test_attaching_leaves_no_area_behind(build, tr):
    program = build(OWN_RSEQ.replace("work(argv[1]);", """
        for (char line[9]; fgets(line, sizeof(line), stdin); fflush(stdout))
            *line == 'r' ? work(line) : (leaf(), (void *)(long)puts("ok"));
    """), "-pthread", "-DSTORAGE=1")
    with Service(*WITHOUT_GLIBCS_RSEQ, program) as service:
        with attached(tr, service.pid):
            service.ask(times=3)
        assert service.say("register") == "0 1"
    assert tr.counts()["leaf"] == 3


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="these are clock sources of x86")
@pytest.mark.parametrize("current, available, clock", [
    ("kvm-clock", "kvm-clock tsc acpi_pm", "cycle counter"), ("kvm-clock", "kvm-clock acpi_pm", "clock_gettime"),
    ("hyperv_clocksource_tsc_page", "hyperv_clocksource_tsc_page acpi_pm", "cycle counter"),
    ("hpet", "hpet acpi_pm", "clock_gettime")])
def test_the_cycle_counter_is_used_whenever_it_is_sound(build, tr, current, available, clock):
    guest = with_files(tr, {f"{CLOCK_SOURCES}/current_clocksource": current,
                            f"{CLOCK_SOURCES}/available_clocksource": available})
    guest.record(build(FORKS, "-pg"))
    assert facts(tr("info").stdout)["clock"].split(",")[0] == clock


RIVAL = """
#include <stdio.h>
#include <stdlib.h>

void early(void) {}

__attribute__((constructor)) static void start(int argc, char **argv, char **environment)
{
    early();
    for (; *environment; environment++)
        dprintf(1, "%s\\n", *environment);
}
"""


@pytest.mark.parametrize("flags", [[], ["-Wl,-z,norelro"], ["-nostartfiles"]])
def test_the_runtime_starts_first_though_a_library_asks_to(build, tr, flags):
    """As libpthread does before glibc 2.34."""
    rival = build(RIVAL, "-pg", "-shared", "-fPIC", "-Wl,-z,initfirst", *flags, name="librival.so")
    other = build(RIVAL.replace("early", "later"), "-pg", "-shared", "-fPIC", name="libother.so")
    program = build("int main(void)\n{\n}\n", "-pg", "-Wl,--no-as-needed", other, rival)
    done = tr.record(program, env={"ONLY": "this"})
    assert (done.stdout, done.stderr) == ("ONLY=this\n" * 2, "")
    assert (tr.counts()["early"], tr.counts()["later"]) == (1, 1)


def test_without_overcommit_the_arena_takes_little_of_what_is_left(build, tr):
    strict = with_files(tr, {"/proc/sys/vm/overcommit_memory": "2",
                             "/proc/meminfo": "CommitLimit:     6000000 kB\nCommitted_AS:    2000000 kB"})
    listing = strict.record("sh", "-c", 'echo $PPID; cat /proc/sysvipc/shm').stdout.splitlines()
    rows = [dict(zip(listing[1].split(), row.split())) for row in listing[2:]]
    [size] = [int(row["size"]) for row in rows if row["cpid"] == listing[0]]
    assert 32 << 20 < size < 128 << 20


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_under_yama_each_process_lets_the_recorder_trace_it(build, tr):
    yama = with_mounts(tr, "mount -t tmpfs none /proc/sys/kernel; mkdir /proc/sys/kernel/yama; "
                           "echo 1 >/proc/sys/kernel/yama/ptrace_scope")
    yama.prefix += [*STRACE, "-e", "trace=prctl,shmget"]
    yama.record(build(FORKS, "-pg"))
    calls = (tr.cwd / "calls").read_text()
    [recorder] = re.findall(r"^(\d+) +shmget", calls, re.M)
    assert len(set(re.findall(rf"^(\d+) +prctl\(PR_SET_PTRACER, {recorder}\b", calls, re.M))) == 3


def test_a_loader_of_another_libc_is_refused(build, tr):
    loader = build("void _start(void)\n{\n}\n", "-shared", "-nostdlib", "-Wl,-e,_start", name="ld-other.so.1")
    for program in [loader, *Path("/lib").glob("ld-musl-*")]:
        assert "does not use glibc" in tr.record("--force", program, status=1).stderr


def test_addresses_that_cannot_be_kept_are_told_of(build, tr):
    words = ["--force", "--no-event", "--no-randomize-addr", "true"]
    assert "--no-randomize-addr had no effect" in on(build, tr, "docker").record(*words).stderr


def test_what_the_system_lacks_is_named(build, tr):
    assert "forbids shmget" in on(build, tr, "no-sysvipc").record("--force", "true", status=1).stderr
    if not IS_SANITIZED:
        assert "needs /proc" in with_mounts(tr, "mount -t tmpfs none /proc").record("--force", "true", status=1).stderr


def test_without_pidfds_the_end_of_a_program_is_seen(build, tr):
    on(build, tr, "linux4.19").record("--keep-pid", build(FORKS, "-pg"))
    assert tr.counts()["in_child"] == 400000 and facts(tr("info").stdout)["complete"] == "yes"
