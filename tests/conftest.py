import os
import signal

import pytest

from harness import Compiler, Tracer

# A shell starts a background job with these ignored, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)
# Under `sudo make test`, traces would go to another user than the one who runs the tests.
os.environ.pop("SUDO_UID", None)
# Many systems set this, and no test may reach the network.
os.environ.pop("DEBUGINFOD_URLS", None)


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    return Compiler(tmp_path_factory.mktemp("programs"))


@pytest.fixture
def tr(tmp_path):
    return Tracer(tmp_path)
