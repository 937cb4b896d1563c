"""record -p, and hooks that are taken out in mid-run. All of it needs ptrace."""

import pytest

from harness import run
from machines import CROSS_TRACERY, DEBIAN, PROTECTED, needs_kernel

pytestmark = needs_kernel

# It asks the service before and after two recordings, and passes on what that answers.
SCRIPT = """
mkfifo /tmp/questions$$ /tmp/answers$$
"$1" "$2" </tmp/questions$$ >/tmp/answers$$ &
service=$!
exec 3>/tmp/questions$$ 4</tmp/answers$$
shift 2
for round in 1 2; do
    echo hello >&3 && read -r answer <&4 && echo "$answer"
    "$@" -p $service --duration 1s
done
echo hello >&3 && read -r answer <&4 && echo "$answer"
kill $service
"""


def attach_twice(tr, program, threads, *options):
    done = run(DEBIAN / "bin/dash", "-c", SCRIPT, "sh", program, threads, CROSS_TRACERY, "record", *options, cwd=tr.cwd)
    assert done.stdout == "ok\n" * 3, done.stderr
    return done


@pytest.mark.parametrize("flag, threads", [(PROTECTED, "sd"), ("-pg", "s")])
def test_a_service_with_busy_and_blocked_threads(build, tr, flag, threads):
    attach_twice(tr, build("service.c", "-O2", "-pthread", "-w", flag), threads,
                 "-P", "^(spin|mix|tiny)$", "--no-libcall")
    counts = tr.counts()
    assert counts["spin"] == 1 and counts["mix"] > 0 and abs(counts["tiny"] - 2 * counts["mix"]) <= 4


def test_a_static_program_is_refused(build, tr):
    done = attach_twice(tr, build("service.c", "-O2", "-pthread", "-w", "-static"), "d")
    assert "static" in done.stderr and "attached" not in done.stderr
