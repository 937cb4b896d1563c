"""report --why, --waits, --stalls and --locks, on programs whose slowness has a known cause."""

import csv
import io
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from features import require_context_switches
from harness import PROGRAMS, ROOT, TRACERY, Tracer, needs_rustc, run
from services import Service, attached, wait_until
from stories import answer, assert_adds_up, longest_wait, story_of, time_in

MILLISECOND = 10**6
NAP = 60 * MILLISECOND


@pytest.fixture
def program(build):
    return build("waits.c", "-pthread")


@pytest.fixture(params=["perf_event refused", "with context switches"])
def either(request, build, tmp_path):
    if request.param == "perf_event refused":
        return Tracer(tmp_path, [build("pretend.c"), "docker"])
    require_context_switches()
    return Tracer(tmp_path)


def places(tr, *options):
    return [place | {"cause": cause["cause"], "idle": cause["idle"]}
            for cause in answer(tr, "--waits", *options)["causes"] for place in cause["places"]]


def test_a_chain_through_three_threads(either, program):
    either.record(program, "threads")
    story = story_of(either, "request")
    first = longest_wait(story)
    second = longest_wait(first)
    assert (first["cause"], first["object"], first["stack"][-2:]) == ("lock", "ledger", ["take_ledger", "pthread_mutex_lock"])
    assert (second["cause"], second["object"], second["stack"]) == ("lock", "journal", ["auditor", "pthread_mutex_lock"])
    for wait, name in (first, "auditor"), (second, "archivist"):
        assert wait["waker"]["stack"] == [name, "pthread_mutex_unlock"] and not wait["waker"]["guess"]
    assert time_in(second, "crunch") > NAP / 2
    [call] = answer(either, "--slowest", "1", "request")["calls"]
    assert story["time_ns"] == call["total_ns"] and story["start_ns"] == call["start_ns"]

    text = either("report", "--why", "request").stdout
    assert re.search(r"request took .*%  waited for the lock ledger\n.* released it in auditor > pthread_mutex_unlock.*"
                     r"%  \| waited for the lock journal\n.*%  \| \| ran crunch\n", text, re.S), text


@pytest.mark.parametrize("case, cause, name, action, caller", [
    ("pipe", "pipe", r"pipe:\[\d+\]", "wrote to it", "send_word"),
    ("pair", "socket", "", "wrote to it", "send_word"),
    ("eventfd", "pipe", "", "wrote to it", "send_word"),
    ("tcp", "socket", r"127\.0\.0\.1:\d+", "wrote to it", "send_word"),
    ("local", "socket", "door", "wrote to it", "send_word"),
    ("semaphore", "condition", "parcels", "woke it", "courier"),
    ("rwlock", "lock", r"catalogue\+0x\w+", "released it", "editor"),
    ("flock", "lock", "/.*/shared", "released it", "owner"),
    ("child", "child", "", "ended", None),
    ("join", "child", "0x.*", "ended", None),
])
def test_each_kind_of_wait_is_followed_to_a_sleep(either, program, case, cause, name, action, caller):
    either.record(program, case)
    wait = longest_wait(story_of(either, "request"))
    assert wait["cause"] == cause and re.fullmatch(name, wait["object"])
    assert wait["waker"]["action"] == action and wait["waker"]["stack"][-2:-1] == [caller] * bool(caller)
    assert (wait["waker"]["pid"] != wait["pid"]) == (caller == "send_word" or case == "child")
    assert wait["waker"]["guess"] == (case == "local")
    assert wait["bytes"] == (8 if wait["operation"] == "read" else 0)
    [sleep] = [part for part in wait["parts"] if part.get("cause") == "sleep"]
    assert sleep["stack"][-2:] == ["nap", "usleep"] and sleep["time_ns"] > NAP / 2 and sleep["waker"] is None


@pytest.mark.parametrize("flags, options", [("-pg", ""), ("-static", "-P ."), ("-O2", "-P request --no-libcall"),
                                            ("", "--exact")])
def test_waits_are_recorded_however_the_program_is_hooked(tr, build, flags, options):
    tr.record(*options.split(), build("waits.c", "-pthread", "-fno-inline", "-fno-ipa-cp", *flags.split()), "threads")
    assert longest_wait(longest_wait(story_of(tr, "request")))["object"] == "journal"


def test_a_slow_fsync_has_its_path(build, program, tmp_path):
    tr = Tracer(tmp_path, [build("pretend.c"), "docker"])
    tr.record(program, "fsync")
    story = story_of(tr, "request")
    if story["time_ns"] < MILLISECOND / 2:
        pytest.skip("this system syncs files at once")
    wait = longest_wait(story)
    assert (wait["cause"], wait["operation"], wait["waker"]) == ("file", "fsync", None)
    assert wait["object"] == f"{tmp_path}/journal.db"
    assert f"waited for the disk to sync {tmp_path}/journal.db" in tr("report", "--why", "request").stdout


def test_a_waker_that_was_not_traced_is_said_to_be_unknown(tr, program):
    with subprocess.Popen([TRACERY, "record", program, "stranger"], cwd=tr.cwd,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
        pid = int(recorder.stdout.readline())
        wait_until(lambda: Path(f"/proc/{pid}/syscall").read_text().split()[1:2] == ["0x0"], "the read of descriptor 0")
        recorder.communicate(b"8 bytes.")
    assert longest_wait(story_of(tr, "request"))["waker"] == "unknown"
    assert "what ended the wait is unknown" in tr("report", "--why", "request").stdout


def assert_is_deadlock(tr):
    found = answer(tr, "--locks")
    [[first, second]] = found["deadlocks"]
    assert (first["waits_for_tid"], second["waits_for_tid"]) == (second["tid"], first["tid"])
    assert {link["mutex"] for link in (first, second) if "take_" + link["mutex"] in link["stack"]} == {"ledger", "journal"}
    assert {mutex["mutex"] for mutex in found["mutexes"] if mutex["failed"] == 1} == {"ledger", "journal"}
    assert re.search(r'^Deadlock\n  thread \d+ "\w+" waited for the lock \w+, held by thread', tr("report", "--locks").stdout)
    wait = longest_wait(story_of(tr, "take_journal"))
    assert wait["unfinished"] and wait["waker"]["action"] == "holds it"
    assert "deadlock" in [part["kind"] for part in longest_wait(wait)["parts"]]


def test_a_deadlock_that_is_ended_by_a_signal(either, program):
    with Service(*either.prefix, TRACERY, "record", program, "deadlock", cwd=either.cwd) as recorder:
        recorder.process.send_signal(signal.SIGTERM)
        recorder.process.wait()
    assert_is_deadlock(either)


def test_a_deadlock_that_began_before_the_attach(tr, program):
    with Service(program, "deadlock") as service, attached(tr, service.pid):
        pass
    assert_is_deadlock(tr)
    assert "since before the recording" in tr("report", "--why").stdout


def test_a_snapshot_has_the_waits(tr, program):
    tr.record("--flight", "-T", "request@snapshot=1ms", program, "threads")
    assert longest_wait(longest_wait(story_of(tr, "request")))["object"] == "journal"


def test_a_pool_that_a_condition_serialises(either, program):
    either.record(program, "serial")
    [place] = [place for place in places(either) if place["cause"] == "condition"]
    assert not place["idle"] and place["object"].startswith("changed") and "take_turn" in place["stack"]
    wait = next(part for part in story_of(either, "take_turn")["parts"] if part.get("cause") == "condition")
    assert "pass_turn" in wait["waker"]["stack"]
    remark = either("report", "--task").stderr
    assert re.search(r"of 5 threads, \d\.\d were at work at once on average: .*\b1 for \d+%", remark), remark


def test_the_idling_of_a_pool_is_kept_apart(either, program):
    either.record(program, "idle")
    found = places(either)
    [idling] = [place for place in found if place["idle"]]
    assert idling["stack"] == ["idler", "next_job", "pthread_cond_wait"] and idling["waited_ns"] > 4 * NAP
    assert [place["stack"][-2] for place in found if place["object"] == "ledger"] == ["take_ledger"]
    story = story_of(either, "--tid", str(story_of(either, "request")["tid"]))
    assert story["subject"] == "wait" and longest_wait(story)["cause"] == "lock"

    rows = list(csv.DictReader(io.StringIO(either("report", "--waits", "--format=csv").stdout)))
    assert [(int(row["waited_ns"]), row["stack"]) for row in rows] == [
        (place["waited_ns"], " > ".join(place["stack"])) for place in found]
    assert re.search(r"Cause\n.* lock\n.*Idle, until there was work\n.* condition\n", either("report", "--waits").stdout, re.S)


def test_filters_and_ranges_pick_the_waits(tr, program):
    tr.record(program, "idle")
    assert [place["object"] for place in places(tr, "-F", "request")] == ["ledger"]
    assert not any("next_job" in place["stack"] for place in places(tr, "-N", "next_job"))
    assert not any(place["idle"] for place in places(tr, "-N", "next_job"))
    wait = story_of(tr, "request")
    start = wait["start_ns"] + wait["time_ns"] // 2
    span = "~".join(f"{time // 10**9}.{time % 10**9:09}" for time in (start, start + MILLISECOND))
    assert [place["waited_ns"] for place in places(tr, "-r", span) if place["object"] == "ledger"] == [MILLISECOND]
    story = story_of(tr, "-r", span)
    assert (story["time_ns"], longest_wait(story)["object"]) == (MILLISECOND, "ledger")


def test_the_longest_turn_of_an_event_loop_is_not_its_longest_poll(either, program):
    either.record(program, "loop")
    [loop] = answer(either, "--stalls")["loops"]
    assert loop["turns"] == 20
    [turn] = [story for story in loop["stories"] if time_in(story, "crunch") > NAP]
    assert_adds_up(turn)
    assert turn["stack"][:4] == ["main", "event_loop", "request", "render"]
    assert story_of(either)["start_ns"] == loop["stories"][0]["start_ns"]
    assert re.search(r"made 20 turns.*A turn of the event loop took.*ran crunch", either("report", "--stalls").stdout, re.S)


def test_a_lock_is_covered_without_its_calls(tr, program):
    tr.record(program, "threads")
    found = {mutex["mutex"]: mutex for mutex in answer(tr, "--locks")["mutexes"]}
    for name, waiter, holder in ("ledger", "take_ledger", "auditor"), ("journal", "auditor", "archivist"):
        assert (found[name]["waits"], found[name]["held_ns"], found[name]["locks"]) == (1, None, None)
        assert [share["stack"][-2] for share in found[name]["waiters"]] == [waiter]
        assert [share["stack"] for share in found[name]["holders"] if share["stack"]] == [[holder, "pthread_mutex_unlock"]]
    tr.record("--locks", program, "rwlock")
    assert [mutex["mutex"].split("+")[0] for mutex in answer(tr, "--locks")["mutexes"]] == ["catalogue"]


@needs_rustc
def test_a_mutex_and_a_channel_of_rust(tr):
    run("rustc", "-g", "-o", "waits", PROGRAMS / "waits.rs", cwd=tr.cwd)
    tr.record("./waits")
    wait = longest_wait(story_of(tr, "waits::request"))
    assert "waits::audit" in wait["waker"]["stack"] and "waits::fetch" in longest_wait(wait)["waker"]["stack"]
    assert any("waits::request" in mutex["waiters"][0]["stack"] for mutex in answer(tr, "--locks")["mutexes"])


@pytest.mark.skipif(not os.environ.get("TRACERY_TEST_ALL"), reason="it is slow: make test-runtimes runs it")
def test_an_event_loop_of_qt_behind_a_qmutex(build, tmp_path):
    tr = Tracer(tmp_path, [build("pretend.c"), "docker"])
    tr.record(build("blocked_loop.cpp", "-fPIC", *run("pkg-config", "--cflags", "--libs", "Qt5Core", cwd="/").stdout.split()))
    wait = longest_wait(answer(tr, "--stalls")["loops"][0]["stories"][0])
    assert (wait["cause"], wait["object"]) == ("lock", "settings") and "repaint" in wait["stack"]
    assert "save_settings" in wait["waker"]["stack"] and "QThread::msleep" in longest_wait(wait)["stack"]
    assert answer(tr, "--locks")["mutexes"][0]["mutex"] == "settings"


def test_the_timeline_has_an_arrow_from_each_waker(tr, program):
    tr.record(program, "threads")
    first = longest_wait(story_of(tr, "request"))
    events = json.loads(tr("dump", "--chrome").stdout)["traceEvents"]
    starts, ends = ({event["id"]: event for event in events if event["ph"] == phase} for phase in "sf")
    assert starts.keys() == ends.keys() and all(starts[key]["ts"] <= ends[key]["ts"] for key in starts)
    arrows = {(starts[key]["tid"], ends[key]["tid"]) for key in starts}
    assert {(wait["waker"]["tid"], wait["tid"]) for wait in (first, longest_wait(first))} <= arrows
    assert '"ph":"s"' not in tr("dump", "--chrome", "--tid", first["tid"]).stdout


def test_a_program_that_only_computes_has_its_functions_for_a_story(tr, build):
    tr.record(build("void spin(void) { for (volatile int i = 0; i < 20000000; i++); }\nint main(void) { spin(); }\n"))
    story = story_of(tr)
    assert story["subject"] == "thread" and time_in(story, "spin") > MILLISECOND
    assert "no thread has an event loop" in tr("report", "--stalls").stderr


def test_waits_change_nothing_in_the_replay(tr, build):
    program = build("#include <unistd.h>\nint main(void) { usleep(1000); return write(1, \"\", 0); }\n")
    tr.record(program)
    with_waits = tr.shape()
    tr.record("--no-waits", program)
    assert tr.shape() == with_waits == "main(usleep write)"
    for question in "--why", "--waits", "--stalls":
        assert "has no waits: no, by --no-waits" in tr("report", question, status=1).stderr


def test_a_name_from_the_program_stays_text(tr, build):
    tr.record(build(r"""
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
int main(void) {
    char byte;
    mkfifo("=\x1b[31m\",", 0600);
    int fifo = open("=\x1b[31m\",", O_RDWR);
    if (!fork())
        return usleep(300000), write(fifo, "x", 1) != 1;
    return read(fifo, &byte, 1) != 1;
}
"""))
    for words in ["--why", "main"], ["--waits"], ["--waits", "--format=csv"]:
        text = tr("report", *words).stdout
        assert "=\\x1b[31m" in text and "\x1b" not in text
    assert longest_wait(story_of(tr, "main"))["object"].endswith('=\\x1b[31m",')


@pytest.mark.parametrize("words, message", [
    ("--why nowhere", "nowhere"), ("--why --format=csv", "use --format=json"), ("--waits main", "--why FUNC explains"),
    ("--stalls --diff tr.data", "cannot be combined"), ("--why --waits", "one question at a time"),
])
def test_mistakes_name_their_cure(tr, program, words, message):
    tr.record(program)
    assert message in tr("report", *words.split(), status=None).stderr


def test_the_story_of_a_long_call_has_the_self_times_of_the_report(tr, build):
    require_context_switches()
    tr.record("-F", "main", build(ROOT / "tests/bench/calls.c", "-O2", "-pg", "-pthread"), "32")
    [row] = [row for row in answer(tr) if row["name"] == "fib"]
    parts = [story_of(tr, "main")]
    for part in parts:
        parts += part.get("parts", [])
    assert sum(part["time_ns"] for part in parts if part.get("function") == "fib") == pytest.approx(row["self"], rel=0.001)
