"""CI fails on a skip that it does not expect."""

import os
import sys

import pytest

from harness import ROOT, run

SKIPPING = """
import pytest
def test_expected(): pytest.skip("tracefs cannot be mounted here")
def test_in_the_body(): pytest.skip("built without ncursesw")
@pytest.mark.skipif(True, reason="strace is not installed")
def test_by_a_mark(): pass
"""


@pytest.mark.parametrize("strictness, status, summary", [("", 0, "3 skipped"), ("1", 1, "1 failed, 1 skipped, 1 error")])
def test_only_ci_refuses_a_skip(tmp_path, strictness, status, summary):
    (tmp_path / "test_skipping.py").write_text(SKIPPING)
    done = run(sys.executable, "-m", "pytest", "-q", "-p", "conftest", cwd=tmp_path, status=status,
               env=os.environ | {"PYTHONPATH": str(ROOT / "tests"), "TRACERY_STRICT_SKIPS": strictness})
    assert done.stdout.splitlines()[-1].startswith(summary)
