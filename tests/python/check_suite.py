"""CPython's own tests, traced. conda-forge leaves them out, so these are Debian's, which are for 3.11."""

import re
import shutil

import pytest

from harness import run
from pythons import with_each_python

PYTHON = "/usr/bin/python3.11"
SUITE = "/usr/lib/python3.11/test"


@pytest.mark.parametrize("name", [
    "test_generators", "test_coroutines", "test_asyncgen", "test_yield_from", "test_threading", "test_traceback",
    "test_sys_setprofile", "test_sys_settrace", "test_cprofile", "test_profile", "test_asyncio"])
def test_it_passes_traced(tr, name):
    assert "SUCCESS" in tr.record(PYTHON, "-m", "test", name, timeout=900).stdout
    assert sum(tr.counts().values()) > 0


def outcome(done):
    return re.findall(r"^Ran \d+|^(?:FAIL|ERROR): .*", done.stderr, re.MULTILINE)


@with_each_python
@pytest.mark.parametrize("name", ["test_generators", "test_yield_from", "test_sys_setprofile"])
def test_other_versions_fail_no_more_of_them_traced(tr, python, name):
    shutil.copy(f"{SUITE}/{name}.py", tr.cwd)
    plain = run(python, "-m", "unittest", name, cwd=tr.cwd, status=None)
    assert int(outcome(plain)[-1].split()[1]) > 10
    assert outcome(tr.record(python, "-m", "unittest", name, status=plain.returncode)) == outcome(plain)
