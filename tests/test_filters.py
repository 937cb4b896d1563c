"""Each filter and trigger, while recording and while reading."""

import re

import pytest

from harness import MODES, PROGRAMS, ROOT

CHOP = "chop(strlen wash)"
SERVE = f"serve(plate(wash) {CHOP})"


@pytest.fixture
def kitchen(build):
    return build("kitchen.c", "-pg", "-fno-builtin", name="kitchen")


@pytest.mark.parametrize("when", ["recording", "reading"])
@pytest.mark.parametrize("options, expected", [
    ("-F serve", SERVE),
    ("-F plate;heat", "heat heat plate(wash)"),
    ("-F main -N cook;plate", f"main(serve({CHOP}))"),
    ("-F serve -H chop", "serve(plate(wash) strlen wash)"),
    ("-F serve -H chop -D 2", "serve(plate strlen wash)"),
    ("-C usleep", "main(cook(simmer(usleep)))"),
    ("-F serve -Z 1k", ""),
    ("-F serve --no-libcall", "serve(plate(wash) chop(wash))"),
    ("-F serve -N .@plt", "serve(plate(wash) chop(wash))"),
    ("-F serve -N .@libc", "serve(plate(wash) chop(wash))"),
    ("-F serve@kit", SERVE),
    ("--match glob -F pl?t*", "plate(wash)"),
    ("--match simple -F plate -F .", "plate(wash)"),
    ("-F cook@if:arg2/i32==3 -D 2", "cook(chop heat simmer stir)"),
    ("-F cook@if:arg2/i32<3 -D 2", "cook(chop heat stir)"),
    ("-F main -D 2 -N cook@if:arg2/u32&1", "main(cook serve)"),
    ("-F plate@if:arg1/i32<0", "plate(wash)"),
    ("-F plate@if:arg1/u32<5", ""),
    ("-F main -D 2 -T serve@depth=2", "main(cook cook serve(plate chop))"),
    ("-F main -t 100s -T plate@trace", "main(serve(plate))"),
    ("-F main -t 100s -T serve@time=0", f"main({SERVE})"),
    ("-F main -T cook@size=1k", f"main({SERVE})"),
    ("--trace off -T serve@trace_on", SERVE),
    ("--disable -T serve@traceon", SERVE),
    ("-F main -D 3 -T heat@trace_off -T plate@trace-on", f"main(cook(chop) plate(wash) {CHOP})"),
    ("-F main -D 2 -T serve@finish", "main(cook cook serve)"),
    ("-F serve -F heat -T heat@clear", SERVE),
    ("-F serve -F heat -F heat@clear", SERVE),
    ("-F serve -T chop@hide,depth=1 -T chop@clear=depth", "serve(plate(wash) strlen wash)"),
    ("-F serve -T chop@recover", SERVE),
])
def test_calls_kept(tr, kitchen, when, options, expected):
    early, late = (options.split(), []) if when == "recording" else ([], options.split())
    tr.record("-A", "cook@arg2/i32", "-A", "plate@arg1/i32", *early, kitchen)
    assert tr.shape(*late) == expected


NARROW = """
    enum __attribute__((packed)) level { LOW, HIGH = 200 };
    enum sign { MINUS = -1, PLUS = 1 };
    void take(int whole, unsigned large, signed char small, const char *text, enum level level, enum sign sign) {}
    void first(void) { take(-1, 3000000000, -2, "text", HIGH, MINUS); }
    void second(void) { take(1, 1, 2, 0, LOW, PLUS); }
    int main(void) { first(), second(); }
"""


@pytest.mark.parametrize("condition, caller", [
    ("arg1<0", "first"), ("arg1==-1", "first"), ("arg1>0", "second"), ("arg1/u>5", "first"), ("arg2>5", "first"),
    ("arg2/i32<0", "first"), ("arg3<0", "first"), ("arg3>-300", "first second"), ("arg4==0", "second"),
    ("arg4!=0", "first"), ("arg1==0xffffffff", "first"), ("arg5==200", "first"), ("arg5>100", "first"),
    ("arg6<0", "first"),
])
def test_a_condition_knows_the_type_of_its_argument(tr, build, condition, caller):
    def callers_without_take(*options):
        return " ".join(call.name for call in tr.calls(*options)[0].callees if not call.callees)

    program, option = build(NARROW, "-pg"), ["-N", f"take@if:{condition}"]
    for values in [], ["-a"]:
        tr.record("--no-libcall", "--no-sched", *values, *option, program)
        assert callers_without_take() == caller
    tr.record("--no-libcall", "--no-sched", "-a", program)
    assert callers_without_take(*option) == caller


@pytest.mark.parametrize("options", ["-F take@if:arg1==5 -F take@if:arg1==1", "-F take@if:arg1==5,if:arg1==1"])
def test_a_replaced_condition_is_told(tr, build, options):
    assert tr.record("-a", *options.split(), build(NARROW, "-pg")).stderr.count("only the last counts") == 1
    assert tr("replay", *options.split()).stderr.count("only the last counts") == 1
    assert "only the last" not in tr("replay", "-F", "take@if:arg1==1", "-F", "^take$@if:arg1==1").stderr
    assert tr.shape() == "take"


def test_a_condition_on_an_argument_that_was_not_recorded_holds(tr, kitchen):
    tr.record(kitchen)
    assert tr.shape("-F", "cook@if:arg2==77", "-D", 1) == "cook cook"


@pytest.mark.parametrize("time", ["2.5ms", "2500us", "2500000", "0.0025s", "2.5 ms", "2500usec"])
def test_times_as_people_type_them(tr, kitchen, time):
    tr.record("-F", "simmer", "-T", "simmer@depth=1", "-t", time, kitchen)
    assert tr.shape() == "simmer"


def test_self_time_of_a_filtered_callee(tr, kitchen):
    def simmer(*options):
        return re.search(r"^(\d+),(\d+),1,simmer$", tr("report", "--format=csv", *options).stdout,
                         re.M).groups()

    tr.record(kitchen)
    total, own = simmer()
    assert simmer("-N", "usleep") == simmer("-H", "usleep") == (total, own)
    assert simmer("-T", "usleep@time=100s") == (total, total)


def test_a_pattern_that_matches_nothing_filters_nothing_and_says_so(tr, kitchen):
    assert "-F 'coook' matches no function; did you mean cook?" in tr.record("-F", "coook", kitchen).stderr
    assert "did you mean serve" in tr("replay", "-C", "sevre").stderr
    assert "in a module whose name starts with 'libm'" in tr("replay", "-F", "cook@libm").stderr
    assert "did you mean the action backtrace?" in tr("replay", "-T", "cook@hide,backtrac").stderr
    assert tr.counts("-C", "sevre")["wash"] == 8


PLUGIN = """
void inner(void) {}
void plug(void) { inner(); }
"""

HOST = """
#include <dlfcn.h>
#include <unistd.h>
void busy(void) { for (int i = 0; i < 20; i++) usleep(1000); }
void use(const char *path) { ((void (*)(void))dlsym(dlopen(path, RTLD_NOW), "plug"))(); }
int main(int argc, char **argv)
{
    busy();
    if (argc > 2)
        execv(argv[2], argv + 2);
    use(argv[1]);
    busy();
    return 0;
}
"""


@pytest.mark.parametrize("options, expected", [
    ("-F plug", "plug(inner)"), ("-F plug -D 1", "plug"), ("-C inner", "main(use(plug(inner)))"),
])
def test_a_match_in_a_library_that_is_loaded_later(build, tr, options, expected):
    tr.record(*options.split(), build(HOST, "-pg"), build(PLUGIN, "-pg", "-shared", "-fPIC", name="plug.so"))
    assert tr.shape() == expected
    assert "busy" not in tr.counts()


@pytest.mark.parametrize("options, expected",
                         [("-F plate", "plate(wash)"), ("-C plate", "main(serve(plate))")])
def test_a_match_in_a_program_that_is_started_later(build, tr, kitchen, options, expected):
    tr.record(*options.split(), build(HOST, "-pg"), "-", kitchen)
    assert tr.shape() == expected


SIGNALS = """
#include <signal.h>
void before(void) {}
void between(void) {}
void after(void) {}
int main(void) { before(); raise(SIGUSR1); between(); raise(SIGRTMIN + 1); after(); return 4; }
"""


@pytest.mark.parametrize("options, expected", [
    ("--signal SIGUSR1@trace_off --signal RTMIN+1@trace_on", "main(before after)"),
    ("--trace off --signal usr1@trace_on;SIGRTMIN+1@trace_off", "between"),
    ("--signal 10@trace_on;35@finish", "main(before between)"),
])
def test_signals(build, tr, options, expected):
    tr.record("--no-libcall", *options.split(), build(SIGNALS, "-pg"), status=4)
    assert tr.shape() == expected


def test_finish_lets_the_program_run_on(tr, kitchen):
    tr.record("-F", "main", "-T", "heat@finish", kitchen, 9, status=9)
    assert tr("replay").stdout.endswith("[2] heat\n[1] cook\n[0] main\n\n")


def test_recover_leaves_the_return_address_real(build, tr):
    program = build("""
        #include <stdio.h>
        extern char __executable_start[], etext[];
        int peek(void) { char *to = ((char **)__builtin_frame_address(0))[1];
                         return to >= __executable_start && to < etext; }
        int main(void) { printf("%d", peek()); return 0; }
    """, "-pg")
    assert tr.record("-T", "peek@recover", program).stdout == "1"
    assert tr.counts()["peek"] == 1


def test_backtrace_and_color(tr, kitchen):
    tr.record(kitchen)
    rows = tr("replay", "-f", "duration", "-T", "plate@backtrace,color=blue", "--color=yes").stdout
    assert re.search(
        r"backtrace \| \S*/\* \[ 0\] main \*/.*\n.*\[ 1\] serve .*\n.*\033\[94mplate\033\[0m\(\)", rows)
    assert re.search(r"\| +serve\(\)", rows)
    assert "/* [ 1] serve */" in tr("live", "-T", "plate@backtrace", kitchen).stdout


def line_of(text):
    return 1 + (PROGRAMS / "kitchen.c").read_text().split(text)[0].count("\n")


@pytest.mark.parametrize("mode, cc, flags", [
    ("pg", "gcc", []), ("pg", "clang", []), ("cyg", "gcc", []), ("dynamic", "gcc", []),
    ("pg", "gcc", ["-gsplit-dwarf"]), ("fentry", "gcc", ["-gdwarf-4", "-no-pie"]),
])
@pytest.mark.parametrize("only", [[], ["-F", "main"]])
def test_call_sites(build, tr, mode, cc, flags, only):
    program = build("kitchen.c", "-fno-builtin", *MODES[mode][0], *flags, cc=cc)
    tr.record(*MODES[mode][1], *only, "-T", "chop@callsite;usleep@callsite", program)
    rows = re.findall(r"(\w+)\(\)(?: \{|;) /\* from \S*kitchen.c:(\d+) \*/", tr("replay").stdout)
    cook, serve, simmer = (str(line_of(text)) for text in ("chop(food", 'chop("bread', "usleep("))
    assert rows == [("chop", cook), ("chop", cook), ("usleep", simmer), ("chop", serve)]


def test_call_sites_beside_values_and_sources(build, tr, kitchen):
    tr.record("--srcline", "-F", "serve", "-T", "chop@callsite,arg1/s,arg2/c", kitchen)
    defined, called = (rf"\S*kitchen.c:{line_of(text)}" for text in ("int chop(", 'chop("bread'))
    assert re.search(rf"""chop\("bread\\n", 'y'\) {{ /\* {defined} from {called} \*/""",
                     tr("replay", "--srcline").stdout)
    assert re.search(rf"chop\(\) {{ /\* from {called} \*/", tr("replay", "--no-args").stdout)
    assert re.search(rf'"callsite":"{called}"', tr("dump", "--chrome").stdout)
    assert re.search(rf"  callsite: {called}\n", tr("dump").stdout)
    assert " from " not in tr("replay", "--no-callsite").stdout + tr("replay", "--no-comment").stdout

    tr.record("-T", "plate@callsite", build("kitchen.c", "-pg", "-g0"))
    assert re.search(r"plate\(\) \{ /\* from serve\+0x[0-9a-f]+ \*/", tr("replay").stdout)


def test_time_range(tr, kitchen):
    tr.record("-F", "main", kitchen)
    rows = tr("replay", "-f", "time").stdout
    start, end = (re.search(rf"([\d.]+) \| +{text}", rows)[1] for text in (r"serve\(", r"\} /\* plate"))
    span = ["-r", f"{start}~{end}"]
    assert tr("replay", "-f", "none",
              *span).stdout == "  serve() {\n    plate() {\n      wash();\n    } /* plate */\n"
    assert tr("replay", *span).stdout.startswith("#     TIMESTAMP    ")
    assert tr.counts(*span) == {"main": 1, "serve": 1, "plate": 1, "wash": 1}
    assert re.findall(r"\) (\w+)", tr("graph", *span).stdout)[-4:] == ["main", "serve", "plate", "wash"]
    assert re.findall(r"\[entry\] (\w+)", tr("dump", *span).stdout) == ["serve", "plate", "wash"]
    assert "".join(re.findall(r'"ph":"([BE])"', tr("dump", "--chrome", *span).stdout)) == "BBBBEEEE"

    length = int(end.replace(".", "")) - int(start.replace(".", ""))
    assert f"\n{length},main\n" in tr("report", "--format=csv", "-f", "total", *span).stdout


def test_a_time_range_with_a_unit_counts_from_the_first_call(tr, kitchen):
    tr.record("-F", "main", kitchen)
    assert re.fullmatch(r"#  ELAPSED .*\n {22} \[ *\d+\] \| main\(\) \{\n", tr("replay", "-r", "~0ns").stdout)
    assert tr.counts("-r", "100s~") == {}


def test_thread_ids(build, tr):
    tr.record(build("maze.cpp", "-O2", "-pg", "-pthread"), 1, 3, "together")
    first, second = (call for call in tr.calls() if call.name == "explore")
    assert tr.shape("--tid", first.tid) == first.shape()
    assert tr.counts("--tid", f"{first.tid},{second.tid}")["explore"] == 2
    assert tr.counts("--tid", first.tid, "--tid", second.tid)["explore"] == 2
    assert "has no thread 1" in tr("replay", "--tid", 1, status=1).stderr


def test_patterns_see_demangled_names(build, tr):
    tr.record(build(PROGRAMS / "names.cpp", "-pg"))
    assert tr.shape("-F", "over") == tr.shape("-F", "_Z4overi") == "over over"
    assert tr.counts("-F", "first", "--demangle=no") == {"_Z5firstIicET_S0_T0_": 1, "_Z5firstIciET_S0_T0_": 1}


@pytest.mark.parametrize("trigger, message", [
    ("main@trcae_off", "'trcae_off' is no action; did you mean trace_off?"),
    ("main@dept=2", "did you mean depth?"),
    ("main@fliter,libc", "did you mean filter?"),
    ("main@explode", "'explode' is no action; 'tracery help record' lists them"),
    ("main", "it has no action"),
    ("main@depth", "depth needs a value"),
    ("main@depth=x", "'x' is no depth"),
    ("main@time=soon", "'soon' is no time"),
    ("main@color=mauve", "'mauve' is no colour"),
    ("main@if:arg1>3", "needs filter or notrace"),
    ("main@filter,if:arg7>3", "arg1 to arg6"),
    ("main@filter,if:arg1~3", "a condition is written like"),
    ("main@read=proc/stat", "'proc/stat' cannot be read"),
    ("@filter", "names no function"),
])
def test_a_bad_trigger_stops_before_the_program_runs(tr, kitchen, trigger, message):
    assert message in tr.record("-T", trigger, kitchen, status=1).stderr
    assert not (tr.cwd / "tr.data").exists()


def test_a_name_without_its_namespace_is_suggested(build, tr):
    program = build("""
        namespace db { struct Table { static void Get() {} static void GetAll() {} static void GetOne() {}
                                      static void GetTwo() {} }; }
        int main() { db::Table::GetAll(); db::Table::GetOne(); db::Table::GetTwo(); db::Table::Get(); }
    """, "-pg", suffix=".cpp")
    assert "did you mean db::Table::Get?" in tr.record("-F", "Table::Get", program).stderr


@pytest.mark.parametrize("options, fibers, steps, leaves", [
    ("-C leaf", 8, 1600, 3200),
    ("-T leaf@trace -t 100s", 8, 1600, 3200),
    ("-F fiber@if:arg1/i32==3", 1, 200, 400),
    ("-N fiber@if:arg1/i32>1 -C leaf", 2, 400, 800),
])
def test_a_fiber_takes_its_verdicts_to_another_thread(build, tr, options, fibers, steps, leaves):
    program = build(ROOT / "tests/transparency/fibers_migrate.c", "-pg", "-pthread")
    tr.record("-A", "fiber@arg1/i32", "-d", "whole", program)
    tr.record(*options.split(), program)
    for counts in tr.counts(), tr.counts("-d", "whole", *options.split()):
        assert (counts["fiber"], counts["step"], counts["leaf"]) == (fibers, steps, leaves)
