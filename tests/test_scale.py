"""Many threads and processes lose nothing, in memory that follows those alive."""

import os
import re
import shutil

import pytest

from harness import IS_SANITIZED, PROGRAMS

MEGABYTE = 1024
is_slow = pytest.mark.skipif(not os.environ.get("TRACERY_TEST_ALL"), reason="it is slow: make test-runtimes runs it")


@pytest.fixture
def program(build):
    return build("faults.c", "-pg", "-pthread")


def peak_of_recorder(tr, command, *options):
    """Records a shell command. Returns the recorder's peak resident size at its end, in KB."""
    done = tr.record(*options, "sh", "-ec", f"{command} >/dev/null; grep VmHWM /proc/$PPID/status", timeout=120)
    assert "missing" not in done.stderr and tr("report").stderr == ""
    peak = int(done.stdout.split()[1])
    print(f"{command}: {peak} KB")
    # A sanitizer holds on to freed memory.
    return 0 if IS_SANITIZED else peak


def test_short_threads(tr, program):
    few = peak_of_recorder(tr, f"{program} threads 50 4 1000")
    many = peak_of_recorder(tr, f"{program} threads 500 4 1000")
    counts = tr.counts()
    assert (counts["worker"], counts["leaf"]) == (2000, 2000 * 1000)
    assert many < few + 16 * MEGABYTE


def test_busy_threads(tr, program):
    peak = peak_of_recorder(tr, f"{program} threads 1 256 40000")
    counts = tr.counts()
    assert (counts["worker"], counts["leaf"]) == (256, 256 * 40000)
    assert peak < 256 * MEGABYTE


def test_short_processes(tr, program):
    (tr.cwd / "Makefile").write_text(f"%.out:\n\t{program} churn 1000\n")
    few, many = (peak_of_recorder(tr, f"MAKEFLAGS= make -j4 $(seq -f %g.out {count})") for count in (50, 500))
    counts = tr.counts()
    assert (counts["churn"], counts["leaf"]) == (500, 500 * 1000)
    assert many < few + 16 * MEGABYTE


@pytest.fixture
def sizes(build):
    return build("sizes.c", "-O1", "-pg", "-pthread", "-ldl")


def test_a_thread_goes_on_among_many_that_rest(tr, sizes):
    assert "missing" not in tr.record(sizes, "late", "300").stderr
    counts = tr.counts()
    assert (counts["meet"], counts["leaf"], counts["dlopen"]) == (300, 1000000, 1)


def test_copies_of_a_program_share_their_functions(tr, program):
    def record(count):
        copies = f"cp {program} copy; ./copy churn 10; rm copy"
        peak = peak_of_recorder(tr, f"for i in $(seq {count}); do {copies}; done")
        assert tr.counts()["churn"] == count
        return peak

    few, many = record(5), record(60)
    assert many < few + 2 * MEGABYTE


def test_deleted_programs_leave_little_behind(tr):
    """Each has a name of its own, so none shares a module. Hooking one takes about 6 MB."""
    copies = f"cp {shutil.which('bash')} copy$i; ./copy$i --version; rm copy$i"
    few, many = (peak_of_recorder(tr, f"for i in $(seq {count}); do {copies}; done", "-P", ".") for count in (12, 32))
    assert many < few + 20 * 3 * MEGABYTE


def test_a_changed_copy_is_another_program(tr, program):
    """Its size and its build id are the same."""
    changed = tr.cwd / "changed"
    changed.write_bytes(open(program, "rb").read().replace(b"leaf\0", b"loaf\0"))
    changed.chmod(0o755)
    tr.record("sh", "-ec", f"for p in {program} changed {program}; do cp $p copy; ./copy churn 10; rm copy; done")
    counts = tr.counts()
    assert (counts["leaf"], counts["loaf"]) == (20, 10)


def test_the_recording_ends_at_the_depth_limit(tr, sizes):
    done = tr.record(sizes, "deep", "17000000", timeout=300)
    assert "nested more than 16777214 deep" in done.stderr and "-N" in done.stderr
    assert "nested" not in tr.record("-N", "deep", sizes, "deep", "17000000").stderr


def test_ten_thousand_threads_lose_nothing(tr, sizes):
    """Not even their switches, which all come at once."""
    peak = peak_of_recorder(tr, f"{sizes} threads 10000")
    assert tr.counts()["meet"] == 10000 and peak < 300 * MEGABYTE


@is_slow
def test_threads_past_the_limit_are_counted_as_lost(tr, sizes):
    said = tr.record(sizes, "threads", "16500").stderr
    lost = int(re.search(r"(\d+) events are missing, from threads that could get no buffer.*run fewer", said)[1])
    assert tr.counts()["meet"] == 16383 and lost >= 2 * (16500 - 16383)


@is_slow
def test_a_module_past_the_limit_of_functions_is_left_alone(tr, build):
    functions = "".join(f".type f{number}, %function\nf{number}: ret\n" for number in range(1 << 21))
    program = build(f"{functions}.section .note.GNU-stack, \"\", %progbits\n", "-g0", PROGRAMS / "sizes.c", "-pthread",
                    "-ldl", suffix=".s")
    said = tr.record("-P", ".", program, "threads", "1").stderr
    assert "at most 2097151 functions" in said and "hook fewer modules" in said and said.count("\n") == 1


@pytest.mark.parametrize("words, message", [
    (["--max-string", "4097"], "from 1 to 4096"),
    (["-b", "257M"], "up to 256M"),
    ([f"-Wvar:v{number}" for number in range(33)], "at most 32 variables"),
    (["-A", "leaf@arg65"], "arg1 to arg64"),
    (["-S", "long.py"], "16 MB at most; let it load"),
])
def test_an_option_past_its_limit_is_refused_before_the_program_runs(tr, words, message):
    with open(tr.cwd / "long.py", "w") as script:
        script.truncate((16 << 20) + 1)
    done = tr.record(*words, "echo", "ran", status=1)
    assert message in done.stderr and not done.stdout


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_a_new_thread_maps_its_ring_in_one_step(tr, sizes):
    """The rings of 500 threads span 190 MB, and one mremap reaches 32 MB."""
    tr.prefix = ["strace", "-f", "-o", "calls", "-E", "LSAN_OPTIONS=detect_leaks=0", "-e", "trace=mremap"]
    tr.record(sizes, "threads", "500")
    assert tr.counts()["meet"] == 500
    assert (tr.cwd / "calls").read_text().count(", 0, ") < 600
