import os
import signal

import pytest

from expected_skips import EXPECTED_SKIPS
from harness import Compiler, Tracer

# A shell starts a background job with these ignored, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)
# Under `sudo make test`, traces would go to another user than the one who runs the tests.
os.environ.pop("SUDO_UID", None)
# Many systems set this, and no test may reach the network.
os.environ.pop("DEBUGINFOD_URLS", None)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """.ci/run sets TRACERY_STRICT_SKIPS, so that no test drops out of CI unnoticed."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("TRACERY_STRICT_SKIPS"):
        reason = report.longrepr[-1].removeprefix("Skipped: ")
        if not EXPECTED_SKIPS.fullmatch(reason):
            report.outcome = "failed"
            report.longrepr = f"skipped for a reason that tests/expected_skips.py does not list: {reason}"


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    return Compiler(tmp_path_factory.mktemp("programs"))


@pytest.fixture
def tr(tmp_path):
    return Tracer(tmp_path)
