"""SDT probes, read=, -W, tracepoints and system calls."""

import json
import os
import re
import shutil
from bisect import bisect
from collections import defaultdict

import pytest

from harness import MODES, TRACERY, Tracer, rows_of, run
from services import free_port
from stories import longest_wait, story_of

PROBED = [
    "shop:first (arg1=1)",
    r'shop:kinds (arg1="a \"b\"" arg2=-2 arg3=-7 arg4=30 arg5=2.5 arg6=5 arg7=0x10000000000)',
    "shop:guarded (arg1=9)",
    "shop:loop (arg1=0)", "shop:twin", "shop:loop (arg1=1)", "shop:twin", "shop:rare",
    "shop:loop (arg1=2)", "shop:twin", "shop:last",
]


def events(tr, prefix, *options):
    return [row[3:-3] for row in rows_of(tr("replay", *options).stdout) if row.startswith(f"/* {prefix}")]


@pytest.mark.parametrize("cc, flags, options", [
    ("gcc", "-O0 -pg", ""), ("gcc", "-O2", ""), ("gcc", "-O2", "-P ."), ("clang", "-O2 -no-pie -fno-pie", "--force"),
    ("gcc", "-O2 -static", ""), ("gcc", "-O2 -pg -mfentry -fcf-protection", "")])
def test_probes_fire_with_their_arguments(build, tr, cc, flags, options):
    program = build("probes.c", *flags.split(), cc=cc)
    done = tr.record(*options.split(), "-E", "shop:*", "-E", "shop:kinds@arg1/s", program)
    assert done.stdout == "6 1\n" and "probe" not in done.stderr
    has_floats = "8f@" in run("readelf", "-n", program, cwd=tr.cwd).stdout  # an older sdt.h does not mark them
    assert sorted(events(tr, "shop:")) == sorted(
        row if has_floats else row.replace("2.5", "0x4004000000000000") for row in PROBED)
    if "-pg" in flags or "-P" in options:
        assert {"main/first/shop:first", "main/loop/shop:rare", "main/shop:last"} <= set(tr.paths())


def test_only_the_chosen_probes_and_semaphores_are_on(build, tr):
    done = tr.record("-E", "shop:^(loop|rare)$;shop:lop", "-N", "first", build("probes.c", "-O0", "-pg"))
    assert done.stdout == "6 0\n" and "-E 'shop:lop' matched no SDT probe" in done.stderr
    assert events(tr, "shop:") == [row for row in PROBED if re.match("shop:(loop|rare)", row)]


def test_a_probe_in_a_library_that_exceptions_pass(build, tr):
    program = build("""
        void fail() { throw 1; }
        int main() { try { fail(); } catch (int) { return 0; } return 1; }
    """, "-pg", suffix=".cpp")
    library = run("g++", "-print-file-name=libstdc++.so.6", cwd=tr.cwd).stdout.strip()
    if "stapsdt" not in run("readelf", "--notes", library, cwd=tr.cwd).stdout:
        pytest.skip("this libstdc++ has no probes")
    assert "[SDT event] libstdcxx:throw" in tr("--list-event", program).stdout
    tr.record("-E", "libstdcxx:.*", program)
    assert {"main/fail/__cxa_throw/libstdcxx:throw", "main/__cxa_begin_catch/libstdcxx:catch"} <= set(tr.paths())


@pytest.mark.parametrize("flags", ["-O0 -pg", "-Os -pg", "-Os"])
def test_probes_in_tiny_functions_and_before_calls(build, tr, flags):
    done = tr.record("--force", "-E", "p:*", build("""
        #include <sys/sdt.h>
        #include <unistd.h>
        volatile long sink;
        __attribute__((noinline)) void tiny(void) { STAP_PROBE(p, tiny); }
        __attribute__((noinline)) void roomy(long a) { sink = a * 12345 + 678901; sink ^= 0x12345678; }
        int main(void) { tiny(); STAP_PROBE(p, call); getppid(); roomy(1); }
    """, *flags.split()))
    assert done.stderr == "" and events(tr, "p:") == ["p:tiny", "p:call"]
    assert "on stack" not in tr("replay").stdout and tr.counts()["getppid"] == 1


@pytest.mark.parametrize("flags", ["-O0 -pg", "-O1", "-Os"])
def test_a_probe_between_a_call_and_a_join(build, tr, flags):
    done = tr.record("-U", ".", "-E", "p:*", build("""
        #include <stdio.h>
        #include <sys/sdt.h>
        #define APART __attribute__((noinline))
        volatile long sink;
        APART void roomy(long a) { sink = a * 12345 + 678901; sink ^= 0x12345678; sink += a; }
        APART void maybe(int a) { if (a) { puts("yes"); STAP_PROBE(p, join); } sink++; }
        APART void last(int a) { if (a) { puts("last"); STAP_PROBE(p, last); } }
        APART void wide(long a) { sink = a * 54321 + 678901; sink ^= 0x7654321; sink -= a; }
        int main(void) { for (int i = 0; i < 5; i++) maybe(i % 2), last(i == 4); printf("%ld", sink); }
    """, *flags.split()))
    assert (done.stdout, done.stderr) == ("yes\nyes\nlast\n5", "")
    assert events(tr, "p:") == ["p:join", "p:join", "p:last"]


CRAMPED = r"""
#include <sys/sdt.h>
int main(int argc, char **argv)
{
    __asm__ volatile("lea after(%%rip), %%rax\n lea before(%%rip), %%rdx\n jmp *%%rax\n ud2\n before:" ::: "rax", "rdx");
    STAP_PROBE(shop, cramped);
    __asm__ volatile("after:");
    return 0;
}
"""


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="elsewhere the no-op has room for a jump")
def test_a_probe_without_room_is_named(build, tr):
    done = tr.record("-E", "shop:cramped", build(CRAMPED, "-O2", "-pg"))
    assert re.search(r"shop:cramped is not recorded in 1 of its 1 place, as at prog\+0x\w+: jumps lead", done.stderr)
    assert tr.shape("-F", "main") == "main"


def test_the_list_names_each_probe_once_and_runs_nothing(build, tr):
    listed = tr("--list-event", build("probes.c", "-O2")).stdout
    assert re.findall(r"^\[SDT event\] shop:(\w+) .*\(prog\)$", listed, re.MULTILINE) == \
        ["first", "guarded", "kinds", "last", "loop", "rare", "twin"]
    assert all(row.startswith("[") for row in listed.splitlines())


GROWING = """
#define _GNU_SOURCE
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#define APART __attribute__((noinline))

short level = 3;
char big[9];

APART int touch(int pages)
{
    char *memory = mmap(0, pages * getpagesize(), PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, pages * getpagesize(), MADV_NOHUGEPAGE);
    for (int i = 0; i < pages; i++)
        memory[i * getpagesize()] = 1;
    return pages;
}

APART int pass_on(int pages) { return touch(pages + 1); }
APART int nested(int depth) { return depth ? nested(depth - 1) + touch(200) : 0; }
APART void set(int value) { level = value; }

APART void move(int cpu)
{
    cpu_set_t one = { 0 };
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof(one), &one);
}

int main(int argc, char **argv)
{
    pass_on(argc + 998);
    nested(argc + 1);
    set(4);
    set(4);
    level = 255;
    set(255);
    optind = 7;
    for (int cpu = 0; cpu < 4; cpu++)
        move(cpu);
    return 0;
}
"""


def grow(build, tr, mode, *options):
    flags, hooks = MODES[mode]
    return tr.record("--no-libcall", *hooks, *options, build(GROWING, "-O1", "-foptimize-sibling-calls", *flags))


@pytest.mark.parametrize("mode", ["pg", "cyg", "dynamic"])
def test_readings_tell_what_a_call_cost(build, tr, mode):
    grow(build, tr, mode, "-T", "pass_on@read=proc/statm,read=page-fault", "-T", "nested@read=page-fault")
    assert [path for path in tr.paths("--no-sched", "-F", "pass_on") if ":" in path] == [
        f"pass_on/{when}:{what}" for when in ("read", "diff") for what in ("proc/statm", "page-fault")]
    assert re.fullmatch(r"read:proc/statm \(vmsize=\d+KB vmrss=\d+KB shared=\d+KB\)", events(tr, "read:")[0])
    assert int(re.search(r"vmsize=\+(\d+)KB", events(tr, "diff:proc")[0])[1]) >= 4000
    faults = [int(re.fullmatch(r"diff:page-fault \(major=\+\d+ minor=\+(\d+)\)", row)[1])
              for row in events(tr, "diff:page")]
    # The tracer's own pages add a few.
    assert [count // 100 for count in faults] == [10, 0, 2, 4]


def test_page_faults_alone_are_the_same(build, tr):
    grow(build, tr, "pg", "-T", "pass_on@read=page-fault", "-T", "nested@read=page-fault")
    faults = [int(re.search(r"major=\+\d+ minor=\+(\d+)", row)[1]) for row in events(tr, "diff:page")]
    assert [count // 100 for count in faults] == [10, 0, 2, 4]


def test_readings_leave_results_whole_and_follow_their_call(build, tr):
    grow(build, tr, "pg", "-T", "touch@read=page-fault", "-R", "touch@retval", "-C", "pass_on", "-C", "touch")
    assert [call.result for call in tr.calls("-F", "touch")] == ["1000", "200", "200"]
    assert len(events(tr, "read:")) == len(events(tr, "diff:")) == 3
    grow(build, tr, "pg", "-T", "touch@read=page-fault", "-C", "set")
    assert events(tr, "read:") == []


@pytest.mark.parametrize("counter, fields", [
    ("pmu-cycle", r"cycles=\+\d+ instructions=\+\d+ IPC=[\d.]+"),
    ("pmu-cache", r"refers=\+\d+ misses=\+\d+ hit=-?\d+%"),
    ("pmu-branch", r"branch=\+\d+ misses=\+\d+ predict=-?\d+%")])
def test_hardware_counters_are_read_or_said_to_be_missing(build, tr, counter, fields):
    done = grow(build, tr, "pg", "-T", f"pass_on@read={counter},read=page-fault")
    assert len(events(tr, "diff:page")) == 1
    if f"read={counter} is missing: " in done.stderr:
        assert events(tr, "diff:pmu") == []
    else:
        assert re.fullmatch(rf"diff:{counter} \({fields}\)", *events(tr, "diff:pmu"))


@pytest.mark.parametrize("mode", ["pg", "cyg"])
def test_a_change_shows_in_the_function_that_made_it(build, tr, mode):
    done = grow(build, tr, mode, "-W", "var:level", "-W", "var:optind;var:big;var:lever;cpu")
    assert events(tr, "watch:var (level") == [f"watch:var (level={value})" for value in ("3", "4", "0xff")]
    assert events(tr, "watch:var", "-F", "set") == ["watch:var (level=4)"]
    assert events(tr, "watch:var (optind") == ["watch:var (optind=1)", "watch:var (optind=7)"]
    assert "var:big: it has 9 bytes" in done.stderr and "var:lever: no module has" in done.stderr
    usable = sorted(os.sched_getaffinity(0) & {0, 1, 2, 3})
    seen = [int(re.search(r"\d+", row)[0]) for row in events(tr, "watch:cpu")]
    assert seen and seen[len(seen) - len(usable):] == usable


HOPPING = """
#define _GNU_SOURCE
#include <sched.h>
#include <stdlib.h>

__attribute__((noipa)) int hop(int cpu)
{
    cpu_set_t one = { 0 };
    CPU_SET(cpu, &one);
    return sched_setaffinity(0, sizeof(one), &one) + cpu;
}

int main(int argc, char **argv)
{
    for (int i = 0; i < 100; i++)
        hop(atoi(argv[1 + i / 10 % 2]));
}
"""


@pytest.mark.parametrize("options", [[], ["-a"], ["-F", "main"]])
@pytest.mark.parametrize("tunables", ["", "glibc.pthread.rseq=0"])
def test_each_change_of_cpu_shows_in_hooks_that_have_settled(build, tr, options, tunables):
    first, *_, last = [*sorted(os.sched_getaffinity(0))] * 2
    tr.prefix = ["taskset", "-c", str(first), "env", f"GLIBC_TUNABLES={tunables}"]
    tr.record("-W", "cpu", "--no-libcall", "--no-sched", *options, build(HOPPING, "-pg"), first, last)
    changes = [last, first] * 4 + [last] if first != last else []
    assert events(tr, "watch:cpu") == [f"watch:cpu (cpu={cpu})" for cpu in [first, *changes]]
    assert tr.paths().count("main/hop/watch:cpu") == len(changes)


@pytest.mark.parametrize("options, message", [
    ("-K 51", "50"),
    ("-E shop", "write PROVIDER:NAME"), ("-E a:b@kernle", "neither kernel nor"), ("-W gpu", "write cpu or var:NAME"),
    ("-T main@read=disk", "use proc/statm"), ("-T main@snapshot=soon", "is no time")])
def test_mistakes_are_refused_before_anything_runs(tr, options, message):
    done = tr.record(*options.split(), "true", status=None)
    assert done.returncode and message in done.stderr and not os.listdir(tr.cwd)


CALLING = """
#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

void quick(void) { getppid(); }
void *nap(void *unused) { usleep(2000); return unused; }

int main(int argc, char **argv)
{
    pthread_t thread;

    if (argc > 1)
        return close(-1) + 1;
    for (int i = 0; i < 2000; i++)
        quick();
    pthread_create(&thread, NULL, nap, NULL);
    pthread_join(thread, NULL);
    if (!fork())
        execl(argv[0], argv[0], "again", NULL);
    wait(NULL);
}
"""


class WithTracefs(Tracer):
    """Records in a mount namespace of its own, with this at tracefs's place."""

    def __init__(self, cwd, kind):
        super().__init__(cwd)
        mount = f"umount -q /sys/kernel/tracing; mount -t {kind} none /sys/kernel/tracing"
        self.prefix = ["unshare", "--mount", "sh", "-c", f'{mount} && exec "$@"', "-"]
        if not shutil.which("unshare") or run(*self.prefix, "true", cwd=cwd, status=None).returncode:
            pytest.skip(f"{kind} cannot be mounted here")

    def record(self, *words):
        return run(*self.prefix, TRACERY, "record", *words, cwd=self.cwd)


@pytest.fixture
def kernel(tmp_path):
    return WithTracefs(tmp_path, "tracefs")


def test_system_calls_nest_in_their_functions(build, kernel):
    assert kernel.record("-k", "-b", "64K", build(CALLING, "-pg", "-pthread")).stderr == ""
    paths = kernel.paths()
    assert paths.count("main/quick/getppid/sys_getppid") == 2000
    assert {"nap/usleep/sys_clock_nanosleep/linux:schedule", "main/execl/sys_execve"} <= set(paths)
    assert kernel.calls("-F", "sys_close")[0].result == "-9"
    # The runtime's own, as when it wakes the recorder, are left out.
    assert not [path for path in paths if "quick" in path and "sys_futex" in path]


READING = """
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

void touch(char *page) { *page = 1; }

int main(void)
{
    char byte;
    int descriptor = open("/proc/version", O_RDONLY);

    read(descriptor, &byte, 1);
    close(descriptor);
    read(descriptor, &byte, 1);
    touch(mmap((void *)0x500000000, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}
"""


def test_system_calls_have_their_arguments_and_faults_their_addresses(build, kernel):
    kernel.record("-k", build(READING, "-pg"))
    calls = [(call.name, re.sub(r"0x7\w+", "BUFFER", call.arguments), call.result)
             for call in kernel.calls("--kernel-only", "-F", "main") if call.name != "sys_mmap"]
    if not calls[0][1]:
        pytest.skip("this system has no tracepoints for single system calls")
    assert calls == [("sys_openat", 'AT_FDCWD, "/proc/version", 0, 0', "3"), ("sys_read", "3</proc/version>, BUFFER, 1", "1"),
                     ("sys_close", "3</proc/version>", "0"), ("sys_read", "3, BUFFER, 1", "-9")]
    assert "/* linux:page-fault (address=0x500000000) */" in kernel("replay", "-F", "touch").stdout


def test_the_kernel_tells_who_woke_a_thread_and_where_it_slept(build, kernel):
    kernel.record("-k", build("waits.c", "-pthread"), "local")
    wait = longest_wait(story_of(kernel, "request"))
    assert "send_word" in wait["waker"]["stack"] and not wait["waker"]["guess"]
    assert "unix_stream" in wait["kernel_place"]


@pytest.mark.skipif(not shutil.which("memcached"), reason="memcached is not installed")
def test_the_inferred_wakers_of_a_server_are_those_of_the_kernel(build, kernel):
    port = free_port()
    kernel.record("-P", ".", "-E", "sched:sched_waking@kernel", "sh", "-c",
                  f"memcached -u root -l 127.0.0.1 -p {port} & {build('cache_load.c', '-pthread')} {port}; kill -9 $!")
    events = json.loads(kernel("dump", "--chrome", "--event-full", "--max-calls", "0").stdout)["traceEvents"]
    wakings = defaultdict(list)
    for event in sorted((event for event in events if event["name"] == "sched:sched_waking"), key=lambda event: event["ts"]):
        wakings[int(re.search(r"\bpid=(\d+)", str(event["args"]))[1])].append((event["ts"], event["tid"]))
    wakers = {event["id"]: event["tid"] for event in events if event["ph"] == "s"}
    agreements = [wakings[end["tid"]][bisect(wakings[end["tid"]], (end["ts"], 0)) - 1][1] == wakers[end["id"]]
                  for end in events if end["ph"] == "f"]
    print(f"{sum(agreements)} of {len(agreements)} agree")
    assert len(agreements) > 100 and sum(agreements) >= 0.95 * len(agreements)


OPENING = """
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/sdt.h>
#include <unistd.h>

void leaf(void) { getppid(); prctl(PR_SET_NAME, "leaf"); }
void op(void) { STAP_PROBE(shop, open); close(open("/dev/null", O_RDONLY)); leaf(); }
void *work(void *unused) { op(); return unused; }

int main(int argc, char **argv)
{
    pthread_t thread;

    op();
    getppid();
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    if (argc > 1)
        system("true");
    op();
    op();
}
"""
STEADY = re.compile(r"(sys_(openat|close|getppid)|task_rename|shop:open|main|work|op|leaf|open|close|getppid)$")


def steady_paths(tr, *options):
    """Without what differs from run to run, such as waits and the calls of malloc."""
    return sorted(path for path in tr.paths(*options) if STEADY.search(path))


@pytest.mark.parametrize("build_flags, always", [
    ("-pg", ""), ("-pg", "--no-libcall"), ("-finstrument-functions", ""), ("-O0", "-P .")])
def test_filters_mean_the_same_early_and_late_for_the_kernel(build, kernel, build_flags, always):
    program = build(OPENING, "-pthread", "-g", build_flags)
    always = ["-k", "--srcline", "-E", "task:task_rename@kernel;shop:open", *always.split()]
    filters = [
        "-F sys_openat", "-C sys_openat", "-F sys_.*", "-F sys_close -F leaf", "-F sys_getppid -N leaf", "-N sys_close",
        "-F sys_close -D 1", "-F sys_close -t 10s", "-F task:task_rename", "-N task:task_rename",
        "-F shop:open", "-C shop:open", "-N shop:open", "-N op", "-N main", "-N leaf -F op", "-N op -F leaf", "-D 1",
        "-D 3", "-F op -D 2", "-H op", "-H main -H work", "-H sys_prctl", "-L nowhere.c@hide", "-L .c$", "-Z 10K"]
    kernel.record(*always, program)
    late = {options: steady_paths(kernel, *options.split()) for options in filters}
    assert late["-F sys_openat"] == ["sys_openat"] * 4 and late["-F shop:open"] == ["shop:open"] * 4
    early = {}
    for options in filters:
        kernel.record(*always, *options.split(), program)
        early[options] = steady_paths(kernel)
    assert early == late


def test_a_filter_on_a_system_call_holds_in_every_view_and_process(build, kernel):
    program = build(OPENING, "-pthread", "-pg")
    assert kernel.record("-k", "-F", "sys_getppid", program, "with a child").stderr == ""
    assert kernel.paths().count("sys_getppid") == kernel.counts()["sys_getppid"] >= 5
    assert set(kernel.counts()) == set(kernel.paths("--kernel-only")) == {"sys_getppid"}
    kernel.record("-k", "-F", "sys_exit_group", program)
    assert not kernel.paths() and kernel.paths("--kernel-full", "--no-event") == ["sys_exit_group"]


def test_the_system_calls_of_a_hidden_library_call_without_a_caller(build, kernel):
    kernel.record("-k", "--force", "-H", "getppid", build(OPENING, "-pthread"))
    assert kernel.paths().count("sys_getppid") == 5


def test_a_tracepoint_below_an_excluded_call_is_dropped(build, kernel):
    kernel.record("-E", "syscalls:sys_enter_getppid@kernel", "-N", "op", build(OPENING, "-pthread", "-pg"))
    assert [path for path in kernel.paths() if "syscalls:" in path] == ["main/getppid/syscalls:sys_enter_getppid"]


def test_filters_take_time_off_the_cpu_by_its_name(build, kernel):
    program = build(CALLING, "-pg", "-pthread")
    kernel.record("-F", "linux:schedule", program)
    assert set(kernel.paths()) == {"linux:schedule"}
    kernel.record("-N", "linux:schedule", program)
    assert "nap/usleep" in kernel.paths() and "nap/usleep/linux:schedule" not in kernel.paths()
    kernel.record("-k", "-N", "usleep", program)
    assert "nap" in kernel.paths() and "nap/linux:schedule" not in kernel.paths()


def test_what_a_filter_cannot_do_with_system_calls_is_said(build, kernel):
    program = build(OPENING, "-pthread", "-pg")
    assert "all calls were left out: -F waited for a system call" in kernel.record("-k", "-F", "sys_mount", program).stderr
    assert "left out" not in kernel.record("-k", "-F", "sys_opnat", program).stderr and kernel.counts()["op"] == 4
    assert "give them to replay" in kernel.record("-k", "-T", "sys_close@trace_off", program).stderr


def test_an_interrupted_system_call_has_the_documented_restart_code(build, kernel):
    kernel.record("-k", build("""
        #include <signal.h>
        #include <unistd.h>
        void ring(int number) {}
        int main(void) { signal(SIGALRM, ring); ualarm(20000, 20000); sigsuspend(&(sigset_t){ 0 }); }
    """, "-pg"))
    assert kernel.calls("-F", "sys_rt_sigsuspend")[0].result == "-514"


def test_tracepoints_show_their_fields(build, kernel):
    program = build(CALLING, "-pg", "-pthread")
    done = kernel.record("-E", "sched:sched_process_fork@kernel;sched:nothing@kernel", program)
    assert "-E 'sched:nothing@kernel' matched no tracepoint" in done.stderr
    assert [path for path in kernel.paths() if "sched:" in path] == [
        f"main/{caller}/sched:sched_process_fork" for caller in ("pthread_create", "fork")]
    # A tracepoint has the id in the first namespace.
    pid = kernel.calls()[0].tid if os.readlink("/proc/self/ns/pid") == "pid:[4026531836]" else r"\d+"
    assert re.search(rf"parent_comm=prog parent_pid={pid} child_comm=prog child_pid=\d+", events(kernel, "sched:")[0])
    assert "[kernel event] sched:sched_wakeup\n" in kernel.record("--list-event").stdout


def test_tracepoints_show_arrays_and_addresses(build, kernel):
    program = build("""
        #include <sys/syscall.h>
        #include <unistd.h>
        int main(void)
        {
            syscall(SYS_getppid, 1L, 0L, 1L << 39, 1L << 40, -1L, 6L);
            syscall(SYS_write, 99L, 0x1234L, 5L);
        }
    """, "-pg")
    kernel.record("-E", "raw_syscalls:sys_enter@kernel;syscalls:sys_e.*_write$@kernel", program)
    shown = "\n".join(events(kernel, ""))
    assert " args=1,0,549755813888,0x10000000000,0xffffffffffffffff,6)" in shown
    assert " fd=99 buf=0x1234 count=5" in shown and " ret=-9)" in shown


def test_without_tracefs_the_rest_is_recorded(build, tmp_path):
    if os.path.exists("/sys/kernel/debug/tracing/events"):
        pytest.skip("tracefs is under debugfs too")
    tr = WithTracefs(tmp_path, "tmpfs")
    done = tr.record("-k", "-E", "sched:sched_wakeup@kernel", build(CALLING, "-pg", "-pthread"))
    assert done.stderr.count("are missing: tracefs is not mounted; run 'mount -t tracefs") == 2
    assert tr.counts()["quick"] == 2000
