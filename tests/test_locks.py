"""record --locks and report --locks, on programs whose waits are known."""

import csv
import io
import json
import re

import pytest

MILLISECOND = 10**6
LOCK = "pthread_mutex_lock"
WAITER = f"deposit > {LOCK}"


@pytest.fixture
def program(build):
    return build("locks.c", "-pg", "-pthread")


def mutexes(tr, *options):
    return json.loads(tr("report", "--locks", "--format=json", *options).stdout)["mutexes"]


def named(found, name):
    [mutex] = [mutex for mutex in found if mutex["mutex"] == name]
    return mutex


def counts(mutex):
    return mutex["waits"], mutex["failed"], mutex["locks"]


def paths(shares):
    """How often, by call path. A static program has glibc's own spelling of its names."""
    return {" > ".join(name.lstrip("_") for name in share["stack"]): share["count"]
            for share in shares if share["stack"]}


def holder(name):
    return f"main > contended > {name} > {LOCK}"


@pytest.mark.parametrize("flags, options", [
    ("-pg", ""), ("-pg", "--no-libcall --no-event"), ("-pg", "-a -l"), ("-pg", "-t 1s"), ("-pg", "--match=glob -Z 20"),
    ("-pg -static", ""), ("-finstrument-functions", ""), ("-O0", "-P ."),
])
def test_a_contended_mutex_has_its_waiters_and_holders(tr, build, flags, options):
    done = tr.record("--locks", *options.split(), build("locks.c", "-pthread", *flags.split()), "contended")
    assert "match" not in done.stderr
    found = mutexes(tr)
    ledger = named(found, "ledger")
    assert [mutex["waited_ns"] for mutex in found] == sorted((mutex["waited_ns"] for mutex in found), reverse=True)
    assert counts(ledger) == (3, 0, 6) and counts(named(found, "queue+0x8")) == (1, 0, 2)
    assert "quiet" not in [mutex["mutex"] for mutex in found]
    assert paths(ledger["waiters"]) == {WAITER: 3}
    assert paths(ledger["holders"]) == {holder("audit"): 1, holder("glance"): 2}
    blamed = {share["stack"][-2]: share["time_ns"] for share in ledger["holders"] if share["stack"]}
    assert blamed["audit"] >= 150 * MILLISECOND and blamed["glance"] >= 20 * MILLISECOND
    assert sum(share["time_ns"] for share in ledger["holders"]) == ledger["waited_ns"]
    assert ledger["held_ns"] >= sum(blamed.values()) and ledger["longest_ns"] >= blamed["audit"]


def test_text_csv_and_slowest_agree(tr, program):
    tr.record("--locks", program, "contended")
    ledger = named(mutexes(tr), "ledger")
    rows = [row for row in csv.DictReader(io.StringIO(tr("report", "--locks", "--format=csv").stdout))
            if row["mutex"] == "ledger"]
    assert [int(row["time_ns"]) for row in rows] == [
        share["time_ns"] for share in ledger["waiters"] + ledger["holders"]]
    assert f"100.0%         3  {WAITER} at " in tr("report", "--locks").stdout
    assert "locks.c:" in ledger["waiters"][0]["site"]
    calls = json.loads(tr("report", "--slowest", 2000, "--format=json", LOCK).stdout)["calls"]
    assert ledger["waited_ns"] == sum(call["total_ns"] for call in calls
                                      if call["arguments"].startswith("&ledger") and call["stack"][0] == "deposit")


def test_filters_choose_the_waits_and_keep_the_holders(tr, program):
    tr.record("--locks", program, "contended")
    whole = named(mutexes(tr), "ledger")
    first = next(call for call in tr.calls() if call.name == "deposit")
    assert named(mutexes(tr, "-F", "deposit"), "ledger")["holders"] == whole["holders"]
    assert mutexes(tr, "-N", "deposit") == []
    assert "that the filters leave" in tr("report", "--locks", "-N", "deposit").stderr
    assert paths(named(mutexes(tr, "--tid", first.tid), "ledger")["holders"]) == {holder("audit"): 1}
    assert named(mutexes(tr, "-t", f"{whole['longest_ns']}ns"), "ledger")["waited_ns"] == whole["longest_ns"]
    assert f"main > audit > {LOCK}" in paths(named(mutexes(tr, "-H", "contended"), "ledger")["holders"])

    calls = json.loads(tr("report", "--slowest", 1, "--format=json", "--tid", first.tid, LOCK).stdout)["calls"]
    start = calls[0]["start_ns"] + 10 * MILLISECOND
    span = "~".join(f"{time // 10**9}.{time % 10**9:09}" for time in (start, start + 50 * MILLISECOND))
    [part] = mutexes(tr, "-r", span)
    assert (part["waited_ns"], part["failed"]) == (50 * MILLISECOND, 0)
    assert paths(part["holders"]) == {holder("audit"): 1}


def test_filters_of_the_recording(tr, program):
    tr.record("--locks", "-D", "1", program, "contended")
    assert paths(named(mutexes(tr), "ledger")["waiters"]) == {WAITER: 3}
    for options in [], ["--no-event"]:
        tr.record("--locks", "-F", "deposit", *options, program, "contended")
        ledger = named(mutexes(tr), "ledger")
        assert paths(ledger["waiters"]) == {WAITER: 3} and paths(ledger["holders"]) == {}


@pytest.mark.parametrize("case, name, expected, holding", [
    ("recursive", "nested", (1, 0, 3), f"main > recursive > {LOCK}"),
    ("failing", "ledger", (2, 5, 1), "main > failing > pthread_mutex_trylock"),
    ("condition", "queue+0x8", (1, 0, 3), "main > condition > pthread_cond_timedwait"),
    ("forking", "ledger", (1, 0, 3), f"main > forking > glance > {LOCK}"),
    ("stuck", "ledger", (1, 1, 1), f"main > stuck > {LOCK}"),
    ("many 140000", "ledger", (1, 0, 3), f"main > many > glance > {LOCK}"),
])
def test_hard_cases(tr, program, case, name, expected, holding):
    tr.record("--locks", program, *case.split())
    mutex = named(mutexes(tr), name)
    assert counts(mutex) == expected and paths(mutex["holders"]) == {holding: 1}
    assert mutex["waited_ns"] >= 10 * MILLISECOND


def test_calls_from_a_loaded_library_of_a_plain_program(tr, build):
    library = build("locks.c", "-shared", "-fPIC", "-Dmain=run", name="liblocks.so")
    loader = build("#include <dlfcn.h>\nint main(int argc, char **argv) {\n"
                   'return ((int (*)(int, char **))dlsym(dlopen(argv[2], RTLD_NOW), "run"))(argc, argv); }\n')
    done = tr("--locks", loader, "contended", library)
    assert "  ledger\n" in done.stdout and f"3  {LOCK} at " in done.stdout and "-P" in done.stderr


def test_mistakes_get_the_cure(tr, program):
    tr.record("--no-waits", program, "none")
    assert "record --locks" in tr("report", "--locks", status=1).stderr
    tr.record("--locks", program, "none")
    assert "no thread waited" in tr("report", "--locks").stderr
    assert "--diff" in tr("report", "--locks", "--diff", "tr.data", status=1).stderr


def test_a_std_mutex_is_locked_at_the_programs_own_line(build, tr):
    program = build("""#include <mutex>
        #include <thread>
        std::mutex mutex;
        int main()
        {
            std::lock_guard<std::mutex> guard(mutex);
            std::thread([] {}).join();
        }
    """, "-O2", "-pthread", suffix=".cpp")
    tr.record("--locks", program)
    assert re.search(r"pthread_mutex_lock\(.*\.cpp:6\b", tr("replay").stdout)
