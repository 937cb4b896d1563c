"""Recording several runs at once, for the tests of merged traces and of tables."""

import json
import os
import subprocess

from harness import TRACERY


def record_at_once(tr, program, rounds, *options, into="runs/rank%q{RANK}"):
    """Starts a recorder for each number in `rounds`, which is the program's argument."""
    recorders = [subprocess.Popen([str(TRACERY), "record", "-d", into, *options, str(program), str(count)],
                                  cwd=tr.cwd, env=os.environ | {"RANK": str(rank)}, stdin=subprocess.DEVNULL)
                 for rank, count in enumerate(rounds)]
    assert [recorder.wait(60) for recorder in recorders] == [0] * len(rounds)


def report(tr, *options):
    """The rows by name."""
    return {row["name"]: row for row in json.loads(tr("report", "--format", "json", *options).stdout)}
