"""Options, option files, help, and the commands that run a program."""

import os
import re
import shutil
import time

import pytest

from harness import ROOT, TRACERY, run

TABLE = "".join(path.read_text() for path in (ROOT / "cmds/options/table").glob("*.c"))
COMMANDS = ["record", "replay", "live", "report", "graph", "info", "dump", "tui", "view", "script", "recv", "help"]
PLATE = "plate() {\n  wash();\n} /* plate */\n"


@pytest.fixture
def kitchen(build):
    return build("kitchen.c", "-pg", "-fno-builtin", name="kitchen")


def rows_of(kind):
    """Each such option of the table, with a value if it takes one."""
    rows = re.findall(rf'{kind}\("([\w-]+)",[^)]*?(NULL|"[A-Z]+")\)', TABLE)
    assert rows
    return [f"--{name}" + ("" if value == "NULL" else "=1") for name, value in rows]


def test_live_is_the_default_and_leaves_nothing(tr, kitchen):
    done = tr("-F", "plate", "-f", "none", kitchen, 5, status=5, env={**os.environ, "TMPDIR": str(tr.cwd)})
    assert done.stdout == PLATE and not list(tr.cwd.iterdir())


def test_live_can_keep_the_trace_and_report(tr, kitchen):
    report, replay = tr("live", "--record", "--report", "-F", "plate",
                        kitchen).stdout.split("# tracery replay\n#\n")
    assert tr("report").stdout in report and replay == tr("replay").stdout


@pytest.mark.parametrize("line", [
    "-F plate -f none replay", "replay -Fplate -fnone", "replay --filter=plate --output-fields none",
    "replay --filt plate --out=none", "replay -F plate -f none -P main --avg-total -b 1M",
])
def test_spellings(tr, kitchen, line):
    tr.record(kitchen)
    assert tr(*line.split()).stdout == PLATE


@pytest.mark.parametrize("long, short", [
    ("--notrace cook --hide chop --depth 3", "-N cook -H chop -D 3"),
    ("--caller-filter wash --size-filter 30", "-C wash -Z 30"),
    ("--time-filter 100s --trigger heat@trace", "-t 100s -T heat@trace"),
    ("--argument wash@arg1/i32 --retval wash@retval/i32", "-A wash@arg1/i32 -R wash@retval/i32"),
    ("--loc-filter kitchen.c", "-L kitchen.c"), ("--loc-filter-warning kitchen.c", "-L kitchen.c"),
    ("--unpatch wash", "-U wash"),
])
def test_long_names(tr, kitchen, long, short):
    by_long, by_short, plain = (tr("-f", "none", "--no-sched", *line.split(), kitchen).stdout
                                for line in (long, short, ""))
    assert by_long == by_short != plain


def test_calls_between_libraries(build, tr):
    library = build("#include <unistd.h>\nint ask(void) { return !getpid(); }", "-shared", "-fPIC",
                    name="libask.so")
    program = build("int ask(void);\nint main(void) { return ask(); }", "-pg", str(library))
    for options, expected in (([], "main(ask)"), (["-l"], "main(ask(getpid))")):
        tr.record("-F", "main", *options, program)
        assert tr.shape() == expected


def test_words_after_the_program_are_its_own(build, tr):
    echo = build('#include <stdio.h>\nint main(int c, char **v) { while (*++v) puts(*v); }', "-pg")
    assert tr.record("--", echo, "-F", "--help", "replay").stdout == "-F\n--help\nreplay\n"


@pytest.mark.parametrize("line, message", [
    ("replay --no-marge", "unknown option '--no-marge'; did you mean --no-merge?"),
    ("replay -y", "unknown option '-y'"), ("replay --no", "could be --"), ("replay -D", "-D needs a value"),
    ("replay --flat=1", "--flat takes no value"), ("replay -D 0", "-D '0': give a whole number from 1"),
    ("replay -t 5parsecs", "-t '5parsecs': give a time"), ("replay -Z big", "-Z 'big': give a size"),
    ("replay -r 5ms", "FROM~TO"), ("replay -r 2ms~1ms", "ends before it starts"),
    ("replay --tid me", "give thread ids"), ("replay --match fuzzy", "regex|glob|simple"),
    ("replay --color pink", "auto|yes|no"), ("replay --demangle half", "simple|full|no"),
    ("replay --format csv", "replay does not have this --format"), ("dump --format gif", "does not have"),
    ("replay other", "a trace is named with -d DIR"), ("replay", "tr.data"),
    ("report --diff-policy most", "abs, percent, full and compact"), ("record", "name a program"),
    ("record --signal KILL@finish true", "a signal that can be caught"),
    ("record --trace maybe true", "on|off"),
    ("record --clock sundial true", "mono|mono_raw"), ("record -l --no-libcall true", "choose one"),
    ("record --libmcount-path . true", "cannot find the runtime"),
    ("record --flight 8M true", "write --flight=8M"), ("--fli 8Q true", "write --flight=8Q"),
    ("record --flight absent", "'absent' on PATH"),
    ("live -f colour true", "'colour' is unknown"),
    ("record --logfile no/log true", "cannot open the log file"), ("help me", "'me' is no command"),
])
def test_mistakes_are_named(tr, line, message):
    done = tr(*line.split(), status=1)
    assert message in done.stderr and not done.stdout and not list(tr.cwd.iterdir())


def test_options_that_mean_nothing_here_are_accepted(tr, kitchen):
    assert tr(*rows_of("ACCEPTED"), "-F", "plate", "-f", "none", kitchen).stdout == PLATE


def test_the_manual_lists_them():
    manual = (ROOT / "doc/uftrace.md").read_text()
    assert [row for row in rows_of("ACCEPTED") if row.split("=")[0] + "`" not in manual] == []


@pytest.mark.parametrize("command, wanted", [("record", "--pid"), ("report", "--why"), ("graph", "--callers")])
def test_the_help_leads_with_the_most_used_options_and_lists_each_once(tr, command, wanted):
    text = tr("help", command).stdout
    first = text.split("\n\n")[2]
    assert first.startswith("Most used:\n") and wanted in first and "--data" in first and len(first.splitlines()) < 20
    names = re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", text, re.M)
    assert len(names) == len(set(names))


def test_help(tr):
    overview = tr().stdout
    assert overview == tr("help").stdout == tr("--usage").stdout
    for command in COMMANDS:
        assert f"\n  {command} " in overview
        assert tr("help", command).stdout.startswith(f"Usage: tracery {command} ")
    assert tr("report", "-h").stdout == tr("help", "report").stdout
    assert "--sort" in tr("help", "report").stdout and "--sort" not in tr("help", "record").stdout
    assert "--sort" in tr("--help").stdout and "--patch" in tr("--help").stdout
    assert re.fullmatch(r"tracery v[\d.]+ \( \w+ .* \)\n", tr("-V").stdout)


@pytest.mark.parametrize("text", [
    b"-F plate\n-f none\n", b"\xef\xbb\xbf-F plate\r\n-f none\r\n", b"# why\n\n\t-F 'pl.te' # this\n-f none",
    b'--filter="plate" \\\r\n  -fnone', b"-F plate\r-f none\r", b"-F\xc2\xa0plate -f none",
])
def test_option_files(tr, kitchen, text):
    (tr.cwd / "options").write_bytes(text)
    assert tr("--opt-file", "options", kitchen).stdout == PLATE


def test_an_option_file_may_hold_the_command_and_the_program(tr, kitchen):
    (tr.cwd / "recording").write_text(f"record -d 'my trace'\n{kitchen} 6\n")
    (tr.cwd / "reading").write_text("-d 'my trace' -F plate -f none")
    tr("--opt-file", "recording", status=6)
    assert tr("replay", "--opt-file", "reading").stdout == PLATE


@pytest.mark.parametrize("text, message", [
    (b"\n-F 'plate", "options: the quote in line 2"), (b"--opt-file options", "does one name itself?"),
    ("-F plate".encode("utf-16"), "save it as UTF-8"), (b"--flot", "options: unknown option '--flot'"),
])
def test_bad_option_files(tr, text, message):
    (tr.cwd / "options").write_bytes(text)
    assert message in tr("replay", "--opt-file", "options", status=1).stderr


@pytest.mark.parametrize("verbose", ["-v", "--verbose", "--debug"])
def test_messages(tr, kitchen, verbose):
    assert tr.record(kitchen).stderr == ""
    assert re.fullmatch(r"tracery: 2 calls on 1 thread, .*B in tr.data\n",
                        tr.record(verbose, "-F", "plate", kitchen).stderr)
    assert tr("replay", "--logfile", "log", "-F", "absent").stderr == ""
    assert "matches no function" in (tr.cwd / "log").read_text()


def test_time_and_nop(tr, kitchen):
    assert re.fullmatch(r"elapsed time: \d+\.\d{9} sec\n system time: .* sec\n   user time: .* sec\n",
                        tr.record("--time", "--nop", kitchen, 2, status=2).stdout)
    assert not (tr.cwd / "tr.data").exists() or not tr.counts()


@pytest.mark.parametrize("name, clock", [
    ("mono", time.CLOCK_MONOTONIC), ("mono_raw", time.CLOCK_MONOTONIC_RAW),
    ("boot", time.CLOCK_BOOTTIME), ("realtime", time.CLOCK_REALTIME),
])
@pytest.mark.parametrize("source", [[], ["--no-tsc"]])
def test_clocks(tr, kitchen, name, clock, source):
    before = time.clock_gettime(clock)
    tr.record("--clock", name, *source, kitchen)
    assert before < float(tr("replay", "-f",
                             "time").stdout.splitlines()[1].split()[0]) < time.clock_gettime(clock)


@pytest.mark.parametrize("options", ["-b 4k", "-b 2MB", "-e", "--rt-prio 1"])
def test_ways_of_recording_give_the_same_calls(tr, kitchen, options):
    tr.record(kitchen)
    expected = tr.counts()
    tr.record(*options.split(), kitchen)
    assert tr.counts() == expected


def test_fixed_addresses(tr, kitchen):
    if run("setarch", os.uname().machine, "-R", "true", cwd=tr.cwd, status=None).returncode:
        pytest.skip("the kernel does not let addresses be fixed")
    runs = [tr("--no-randomize-addr", "--no-event", "-f", "addr", kitchen) for _ in range(2)]
    assert runs[0].stdout == runs[1].stdout and runs[0].stderr == ""


@pytest.mark.parametrize("option", ["--libmcount-path", "--library-path"])
def test_a_runtime_elsewhere(tr, kitchen, option):
    (tr.cwd / "lib").mkdir()
    assert "cannot find the runtime" in tr(option, "lib", kitchen, status=1).stderr
    shutil.copy(TRACERY.resolve().parent / "libmcount.so", tr.cwd / "lib")
    assert tr(option, "lib", "-F", "plate", "-f", "none", kitchen).stdout == PLATE


def test_force_patch_and_unpatch(build, tr):
    plain = build("kitchen.c", "-fno-builtin")
    tr.record("--force", "-N", "^_", plain)
    assert tr.shape() == "strlen strlen usleep strlen"
    tr.record("-P", ".", "-U", "wash", "-Z", 30, "-F", "serve", plain)
    assert tr.shape() == "serve(plate chop)"


RELEASED = """
patch unpatch argument retval auto-args deref max-string nest-libcall force estimate-return with-syms signal
filter notrace caller-filter hide loc-filter loc-filter-warning trigger depth time-filter size-filter
time-range tid no-libcall match trace disable buffer clock no-tsc no-randomize-addr rt-prio libmcount-path
library-path nop time record report output-fields format chrome srcline demangle no-args flat no-merge
no-comment no-callsite libname column-view column-offset task-newline sort avg-total avg-self diff diff-policy
sort-column task threads symbols unhooked system data color no-pager opt-file logfile verbose debug help usage
version no-event no-sched no-sched-preempt event-full kernel-skip-out kernel-full kernel-buffer
libmcount-single no-pltbind max-stack num-thread debug-domain Event list-event watch script kernel
kernel-depth kernel-only agent pid keep-pid host port run-cmd flame-graph graphviz mermaid sample-time
""".split()


def test_every_released_option_keeps_its_name(tr):
    """An option is either given a value that it does not take, or none where it needs one. The error names it."""
    for name in RELEASED:
        with_value = tr("info", f"--{name}=?", status=None).stderr
        if not with_value.startswith(f"tracery: --{name} "):
            assert tr("info", f"--{name}", status=1).stderr.startswith(f"tracery: --{name} needs a value")


def test_a_name_may_be_shortened_until_it_fits_two_options(tr):
    assert tr("info", "--caller-", status=1).stderr.startswith("tracery: --caller-filter needs a value")
    assert "could be --caller-filter or --callers" in tr("info", "--caller", status=1).stderr


def test_events_are_listed_without_a_command_or_a_program(tr):
    bare, live = tr("--list-event"), tr("live", "--list-event")
    assert (bare.stdout, bare.stderr) == (live.stdout, live.stderr) and "Usage" not in bare.stdout


@pytest.mark.parametrize("command, meaning", [
    ("recv", "The directory in which recv puts the traces (the current one)"),
    ("record", "The trace's directory (tr.data)")])
def test_the_help_says_what_the_directory_is_to_each_command(tr, command, meaning):
    assert re.findall(r"--data DIR +(.*)", tr("help", command).stdout) == [meaning]


def test_a_word_after_an_optional_value_may_be_the_program(tr, kitchen):
    shutil.copy(kitchen, tr.cwd / "8M")
    assert "--flight=" not in tr.record("--flight", "8M").stderr and tr.counts()["main"] == 1


def test_an_optional_value_that_a_file_sets_apart_is_pointed_out(tr, kitchen):
    (tr.cwd / "options").write_text("--flight 8M\n")
    assert "write --flight=8M" in tr.record("--opt-file", "options", kitchen).stderr
