"""CPython's own tests, traced. conda-forge leaves them out, so these are Debian's."""

import pytest

PYTHON = "/usr/bin/python3.11"


@pytest.mark.parametrize("name", [
    "test_generators", "test_coroutines", "test_asyncgen", "test_yield_from", "test_threading", "test_traceback",
    "test_sys_setprofile", "test_sys_settrace", "test_cprofile", "test_profile", "test_asyncio"])
def test_it_passes_traced(tr, name):
    assert "SUCCESS" in tr.record(PYTHON, "-m", "test", name, timeout=900).stdout
    assert sum(tr.counts().values()) > 0
