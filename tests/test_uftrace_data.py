"""Directories that uftrace recorded: the same report as its own, and messages for damaged ones."""

import os
import random
import re

import pytest

from harness import needs_uftrace, run
from uftrace_files import ENTRY, EXIT, MAIN, ORDER, TAX, info, record, sample, write_directory

PROGRAM = """
#include <csetjmp>
#include <cstdlib>
#include <dlfcn.h>
#include <fcntl.h>
#include <map>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
enum size { SMALL, LARGE = 4 };
struct box { long a, b; };
jmp_buf place;
int order(const char *what, int count) { return 3 * count; }
box pack(box b, size s, char c, short h, void *p, long double l) { return b; }
std::string echo(std::string text) { return text; }
void dive(int n) { order("down", n); if (n) dive(n - 1); else longjmp(place, 1); }
void jump() { if (!setjmp(place)) dive(2); }
void fail(int n) { if (n) fail(n - 1); else throw 1; }
void survive() { try { fail(2); } catch (int) { order("caught", 2); } }
void nap() { usleep(2000); }
int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
int main(int argc, char **argv)
{
    std::string mode = argv[1];
    if (mode == "fork") {
        if (!fork())
            return order("child", 1) - 3;
        wait(0);
        execl(argv[0], argv[0], "again", NULL);
    } else if (mode == "many") {
        std::thread other(fib, 24);
        fib(25);
        other.join();
    } else if (mode == "all") {
        order("tea", 2), pack({ 1, 2 }, LARGE, 'x', -3, &place, 3), echo("hi"), jump(), survive();
        std::map<int, int>{ { 1, 2 }, { 3, 4 } };
        std::thread(nap).join();
        close(open("/dev/null", O_RDONLY));
        ((int (*)(int))dlsym(dlopen(argv[2], RTLD_NOW), "plug"))(4);
        exit(0);
    }
}
"""
FIELDS = "total,total-avg,total-min,total-max,self,self-avg,self-min,self-max,call"


@pytest.fixture
def uftrace(tr, build):
    program = build(PROGRAM, "-pg", "-pthread", suffix=".cpp")
    plugin = build("int plug(int x) { return x + 1; }\n", "-pg", "-shared", "-fPIC", name="plug.so")

    def call(command, *words):
        operands = [program, words[-1], plugin] if command == "record" else []
        return run("uftrace", command, "--no-pager", *words[:-1 if operands else None], *operands, cwd=tr.cwd).stdout
    return call


def check_same_report(tr, uftrace, *options):
    def rows(text):
        """uftrace leaves a time of 0 blank, and has another name for an inherited constructor."""
        return sorted(re.sub(r"(ptr_data::).*", r"\1", text).replace("  0.000 us", " " * 10).splitlines())

    done = tr("report", "-f", FIELDS, *options)
    assert done.stderr == ""
    assert rows(done.stdout) == rows(uftrace("report", "-f", FIELDS, *options))


@needs_uftrace
@pytest.mark.parametrize("recording", ["all", "-a all", "-A . -R ^.*[a-o]$@retval/x all", "-t 20us many",
                                       "-T nap@read=proc/statm -W cpu all", "--no-sched fork"])
def test_the_report_is_uftraces(tr, uftrace, recording):
    uftrace("record", *recording.split())
    check_same_report(tr, uftrace)


@needs_uftrace
def test_a_long_recording_is_read_in_parts_and_left_alone(tr, uftrace):
    uftrace("record", "-A", "fib@arg1", "many")
    before = {path.name: path.stat().st_mtime_ns for path in (tr.cwd / "uftrace.data").iterdir()}
    check_same_report(tr, uftrace)
    check_same_report(tr, uftrace, "-D", "4")
    assert tr.counts()["fib"] == 242785 + 150049
    rows = tr("replay", "-f", "time", "--no-merge", "--no-event").stdout.splitlines()[1:]
    first, last = (row.split()[0] for row in (rows[600000], rows[600100]))
    part = tr("replay", "-f", "time", "--no-merge", "--no-event", "-r", f"{first}~{last}").stdout
    # Two threads may have an event at the very same time, and those come in either order.
    assert sorted(part.splitlines()[1:]) == sorted(row for row in rows[599000:601000]
                                                   if first <= row.split()[0] <= last)
    assert "is not a trace, so it is left alone" in tr.record("-d", "uftrace.data", "true", status=None).stderr
    assert before == {path.name: path.stat().st_mtime_ns for path in (tr.cwd / "uftrace.data").iterdir()}


@needs_uftrace
@pytest.mark.parametrize("specs", ["-a", "-A order -A order@arg1/x,arg3/i32 -R order", "-A order@arg2/u -A order",
                                   "--match glob -A o*r@arg1/s -T pack@arg3/e:size,arg4/c,retval/i16"])
def test_values_are_uftraces(tr, uftrace, specs):
    def calls(text):
        return re.findall(r"^ *((?:order|pack|echo|open|plug|dlsym)\(.*)", text, re.MULTILINE)

    uftrace("record", "--no-event", *specs.split(), "all")
    done = tr("replay", "-f", "none")
    assert done.stderr == ""
    assert calls(done.stdout) == calls(uftrace("replay", "-f", "none")) != []


def test_what_newer_releases_record(tr):
    write_directory(tr.cwd / "uftrace.data", sample())
    done = tr("replay", "-f", "duration", "--srcline")
    assert done.stdout.splitlines()[1:] == """\
            | main() {
            |   order("tea", LARGE, box{...}) { /* shop.c:9 */
            |     /* watch:var (stock=1f) */
            |     /* diff:page-fault (major=+0 minor=+12) */
            |     /* shop:sold */
   1.000 us |     /* linux:schedule (pre-empted) */
   2.000 us |   } = 017; /* order */
   0.100 us |   tax(2.500000, &stock);
            |   /* LOST 12 records!! */
   0.100 us |   plug();
   0.100 us |   <1234>();
            |   /* external-data: by hand */
   0.400 us |   fork();
            |   } /* fork */
   0.100 us |   tax();
   1.000 us | } /* main */
   8.000 us | } /* main */""".splitlines()
    assert done.stderr == "tracery: uftrace lost 12 records of thread 70\n"
    assert "terminated by signal: 11" in tr("info").stdout
    assert re.search(r"1\.000 us +1\.000 us +order", tr("report", "-f", "cpu,preempted").stdout)


def test_python_functions_have_their_names_and_lines(tr):
    files = {name: data for name, data in sample().items() if name in ("info", "task.txt", "sid-a1.map", "shop.sym")}
    write_directory(tr.cwd / "uftrace.data", {
        **files,
        "python.fake.sym": b"# symbols: 4\n# path name: python.fake\n"
                           b"0000000000000001 T __main__.<module>\n0000000000000002 T Box.put\n"
                           b"0000000000000003 P importlib._bootstrap._find_and_load\n0000000000000004 P posix.getpid\n"
                           b"0000000000000005 ? __sym_end\n",
        "python.fake.dbg": b"# path name: python.fake\nF: 1 __main__.<module>\nL: 1 ./s.py\nF: 2 Box.put\nL: 6 ./s.py\n"
                           b"F: 3 importlib._bootstrap._find_and_load\nL: 1165 <frozen importlib._bootstrap>\n",
        "70.dat": b"".join([
            record(1000, ENTRY, 0, 1), record(2000, ENTRY, 1, 3), record(3000, EXIT, 1, 3), record(4000, ENTRY, 1, 2),
            record(5000, ENTRY, 2, 4), record(6000, EXIT, 2, 4), record(7000, EXIT, 1, 2), record(8000, EXIT, 0, 1)]),
        "71.dat": record(7100, ENTRY, 0, 2) + record(7200, EXIT, 0, 2)})
    assert tr("replay", "-f", "none", "--srcline", "--tid", 70).stdout.splitlines() == [
        "__main__.<module>() { /* ./s.py:1 */",
        "  importlib._bootstrap._find_and_load(); /* <frozen importlib._bootstrap>:1165 */",
        "  Box.put() { /* ./s.py:6 */",
        "    posix.getpid();",
        "  } /* Box.put */",
        "} /* __main__.<module> */"]
    assert tr.counts("--no-libcall") == {"__main__.<module>": 1, "Box.put": 2}
    assert tr("report", "--by", "module", "-f", "call").stdout.split()[-2:] == ["5", "python.fake"]


def test_a_trace_of_our_own_comes_first(tr, build):
    write_directory(tr.cwd / "uftrace.data", sample())
    tr.record("--no-libcall", build("int main(void) { return 0; }\n", "-pg"))
    assert tr.shape() == "main"


def test_depths_that_a_record_has_no_room_for(tr):
    records = [record(1 + i, ENTRY, i, TAX) for i in range(3000)]
    records += [record(9000 - i, EXIT, i, TAX) for i in reversed(range(3000))]
    write_directory(tr.cwd / "uftrace.data", sample() | {"70.dat": b"".join(records), "71.dat": b""})
    assert tr.counts() == {"tax": 3000}
    assert re.search(r"8\.999 us +tax", tr("report", "-f", "total").stdout)


PLAIN = [record(1, ENTRY, 0, MAIN), record(2, ENTRY, 1, TAX), record(3, EXIT, 1, TAX), record(4, EXIT, 0, MAIN)]


@pytest.mark.parametrize("change, message, counts", [
    ({"70.dat": b"".join(PLAIN)[:-5]}, "70.dat is damaged or cut short", {"main": 1, "tax": 1}),
    ({"70.dat": b"".join([PLAIN[0], b"\xff" * 40, *PLAIN[1:]])}, "the calls in 40 of", {"main": 1, "tax": 1}),
    ({"70.dat": b"".join([PLAIN[0], record(2, ENTRY, 1, TAX, b"x" * 40), *PLAIN[2:]])},
     "the values of 1 records", {"main": 1, "tax": 1}),
    ({"70.dat": b"".join([PLAIN[0], *[record(2, ENTRY, 1, TAX, b"x" * 40), record(2, EXIT, 1, TAX)] * 5000, PLAIN[3]])},
     "the values of 5000 records", {"main": 1, "tax": 5000}),
    ({"sid-a1.map": None}, "sid-a1.map is missing", {f"<{MAIN:x}>": 1, f"<{TAX:x}>": 1}),
    ({"task.txt": None}, "does not list thread 70", {f"<{MAIN:x}>": 1, f"<{TAX:x}>": 1}),
    ({"shop.sym": None}, "no symbols of /srv/shop", {f"<{MAIN:x}>": 1, f"<{TAX:x}>": 1}),
    ({"perf-cpu0.dat": b"\0" * 50}, "perf-cpu0.dat is damaged", {"main": 1, "tax": 1}),
    ({"info": info("argspec:a" + "+" * 60 + "@arg1")}, "too intricate", {"main": 1, "tax": 1}),
])
def test_damage_is_told_and_the_rest_is_read(tr, change, message, counts):
    files = sample() | {"70.dat": b"".join(PLAIN), "71.dat": None} | change
    write_directory(tr.cwd / "uftrace.data", {name: data for name, data in files.items() if data is not None})
    assert message in tr("replay").stderr
    assert tr.counts() == counts


@pytest.mark.parametrize("header, message", [(info(version=5), "version 5"), (info(word_class=1), "64-bit"),
                                             (info()[:20], "cut short")])
def test_what_cannot_be_read_is_refused(tr, header, message):
    write_directory(tr.cwd / "uftrace.data", sample() | {"info": header})
    assert message in tr("report", status=1).stderr


def test_a_pipe_in_place_of_a_file_does_not_block(tr):
    folder = write_directory(tr.cwd / "uftrace.data", {"info": sample()["info"]})
    for name in sample().keys() - {"info"}:
        os.mkfifo(folder / name)
    assert tr.counts() == {}


@pytest.mark.parametrize("seed", range(4))
def test_records_in_any_order_nest(tr, seed):
    chance = random.Random(seed)
    records = [record(i + chance.randrange(9), chance.randrange(4), chance.randrange(6),
                      chance.choice([MAIN, ORDER, TAX])) for i in range(2000)]
    write_directory(tr.cwd / "uftrace.data", sample() | {"70.dat": b"".join(records), "71.dat": b""})
    depth = 0
    for tag, told in re.findall(r"\[(entry|resume|exit|pause|open) ?\] .* depth: (\d+)", tr("dump").stdout):
        depth -= tag not in ("entry", "resume")
        assert int(told) == depth
        depth += tag in ("entry", "resume")
    assert depth == 0 and sum(tr.counts().values()) > 300


def test_no_summary_is_kept_there(tr):
    records = PLAIN[0] + (record(2, ENTRY, 1, TAX) + record(2, EXIT, 1, TAX)) * 1_100_000 + PLAIN[3]
    folder = write_directory(tr.cwd / "uftrace.data", sample() | {"70.dat": records, "71.dat": b""})
    assert tr.counts() == {"main": 1, "tax": 1_100_000}
    assert {path.name for path in folder.iterdir()} == sample().keys()


@needs_uftrace
def test_a_listed_thread_without_a_file_is_no_damage(tr, build):
    program = build("""#include <pthread.h>
static _Atomic int has_started;
void *spin(void *unused) { for (;;) has_started = 1; }
int main(void) { pthread_t other; pthread_create(&other, 0, spin, 0); while (!has_started); }
""", "-pg", "-pthread")
    run("uftrace", "record", "--no-event", program, cwd=tr.cwd)
    listed = (tr.cwd / "uftrace.data/task.txt").read_text().count("TASK ")
    assert (listed, len(list(tr.cwd.glob("uftrace.data/[0-9]*.dat")))) == (2, 1)
    assert tr("report").stderr == ""
