import pytest

from harness import Compiler, Tracer


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    return Compiler(tmp_path_factory.mktemp("programs"))


@pytest.fixture
def tr(tmp_path):
    return Tracer(tmp_path)
