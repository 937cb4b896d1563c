"""Many threads and processes lose nothing, in memory that follows those alive."""

import pytest

from harness import IS_SANITIZED

MEGABYTE = 1024


@pytest.fixture
def program(build):
    return build("faults.c", "-pg", "-pthread")


def peak_of_recorder(tr, command):
    """Records a shell command. Returns the recorder's peak resident size at its end, in KB."""
    done = tr.record("sh", "-ec", f"{command} >/dev/null; grep VmHWM /proc/$PPID/status", timeout=120)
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
