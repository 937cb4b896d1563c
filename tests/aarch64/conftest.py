"""The usual fixtures, but programs are built for AArch64 and recorded there. This CPU reads the traces."""

import subprocess
import sysconfig
from pathlib import Path
from types import SimpleNamespace

import pytest

import harness
import machines

SLOWER = 5
GCC = "aarch64-linux-gnu-gcc"
FLAGS_OF_X86 = ["-mavx", "-mfentry"]


class CrossCompiler(harness.Compiler):
    def __call__(self, source, *flags, cc="gcc", **keywords):
        flags = [flag for flag in flags if flag not in FLAGS_OF_X86]
        flags += ["-idirafter", f"/usr/include/{sysconfig.get_config_var('MULTIARCH')}"]  # sys/sdt.h suits any CPU
        flags += ["--target=aarch64-linux-gnu"] * (cc == "clang")
        return super().__call__(source, *flags, cc=GCC if cc == "gcc" else cc, **keywords)


class CrossTracer(harness.Tracer):
    def there(self, *words, **keywords):
        return harness.run(machines.CROSS_TRACERY, *words, cwd=self.cwd, **keywords)

    def __call__(self, *words, **keywords):
        reads = words[0] in ["replay", "report", "info", "dump", "graph"]
        return super().__call__(*words, **keywords) if reads else self.there(*words, **keywords)


def is_aarch64(path):
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(20)[18:] == b"\xb7\0"


@pytest.fixture(scope="session")
def machine(tmp_path_factory):
    if machines.HAS_KERNEL:
        machine = machines.SystemEmulator(tmp_path_factory.mktemp("machine"),
                                          [tmp_path_factory.getbasetemp(), machines.CROSS_TRACERY.parent, machines.DEBIAN])
    else:
        machine = machines.UserEmulator()
    yield machine
    machine.close()


@pytest.fixture(autouse=True)
def run_programs_there(machine, monkeypatch):
    def run(argv, cwd, timeout, **keywords):
        runner = machine if is_aarch64(Path(cwd, argv[0])) else subprocess
        return runner.run(argv, cwd=cwd, timeout=timeout * SLOWER, **keywords)

    monkeypatch.setattr(harness, "subprocess", SimpleNamespace(**{**vars(subprocess), "run": run}))
    monkeypatch.setitem(harness.CXX, GCC, "aarch64-linux-gnu-g++")


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    return CrossCompiler(tmp_path_factory.mktemp("programs"))


@pytest.fixture
def tr(tmp_path):
    return CrossTracer(tmp_path)
