"""What is particular to a CPU is in its folder of arch/."""

import re

from harness import ROOT

# A reader lists the instructions of a trace from any CPU, so these are not built for just one.
FOR_ALL_CPUS = ["utils/base/capstone.h", "utils/symbols/disassembly.c"]
CPU_KNOWLEDGE = re.compile(
    r"__(x86_64|amd64|i386|aarch64|arm|SSE\w*|AVX\w*)__|__ARM_|__builtin_(ia32|aarch64|arm)_"  # the compiler's names
    r"|\b(EM|R|AUDIT_ARCH|NT)_(X86|386|AARCH64|ARM)|\b(X86|ARM64)_(INS|REG|OP)_|<(\w+intrin|arm_\w+|capstone/\w+)\.h>"
    r"|^\s*#\s*if.*\b(SYS|__NR)_"  # a system call that only some have
    r"|\b__asm__\s*(volatile|__volatile__)?\s*\(\s*\"[a-z]+[ \"](?!\))"  # an instruction, and not a symbol's name
    r"|(->|\.)(r[a-d]x|r[sd]i|r[isb]p|orig_rax|pstate)\b", re.MULTILINE)


def test_nothing_else_knows_a_cpu():
    sources = [path for folder in ("cmds", "include", "libmcount", "utils") for path in (ROOT / folder).rglob("*.[chS]")
               if str(path.relative_to(ROOT)) not in FOR_ALL_CPUS]
    assert [f"{path.relative_to(ROOT)}: {found[0]}"
            for path in sources for found in CPU_KNOWLEDGE.finditer(path.read_text())] == []
    assert not [path for path in sources if path.suffix == ".S"]


def test_that_search_finds_what_a_port_has():
    for folder in (ROOT / "arch").iterdir():
        assert all(CPU_KNOWLEDGE.search((folder / name).read_text()) for name in ["abi.h", "cpu.h", "tracee.h"])
