"""The x86-64 decoder agrees with objdump, and functions with the newest instructions are patched rightly."""

import random
import re
from pathlib import Path

import pytest

from harness import ROOT, run

LISTED = re.compile(r"^ *(\w+):\t([^\t]+)\t(.*)$", re.MULTILINE)
PREFIXES = r"(?:(?:rex[.\w]*|\{\w+[^}]*\}|data16|addr32|lock|rep\w*|bnd|notrack|xacquire|xrelease|[c-gs]s)(?: +|$))*"
FLOW = re.compile(PREFIXES + r"(?:(?P<call>call)|(?P<jump>l?jmp)|(?P<return>ret)|(?P<branch>j|loop)|(?P<nothing>$))?")
READS_FLAGS = re.compile(PREFIXES + r"(j(?!mp|[er]cxz)|set(?!ssbsy)|c?f?cmov|adc|adox|sbb|rc[lr][bwlq]? |"
                                    r"loopn?e|pushf|lahf|cmc|ccmp|ctest)")
TARGET = re.compile(r"# (?:0x)?(\w+)|^[^%$*(]* (?:0x)?([0-9a-f]+)(?: <.*)?$")
# xbegin is never moved or followed. Newer objdumps list the rest, which are reserved or which no compiler makes.
UNCOMPARED = re.compile(r"\(bad\)|\bbad\b|\.byte|xbegin|jmpabs|udb|t2rpntlvw")
OF_REGISTERS_ONLY = re.compile(r"vpbroadcast(m|. %[er])|vpmovm2|lwpcb")
RESERVED_AFTER_REX2 = re.compile(r"d5 [0-7]. 4")


@pytest.fixture
def decode(build, tr):
    program = build("decode.c", "-O1", "-D_GNU_SOURCE", f"-I{ROOT}/utils", f"-I{ROOT}/arch/x86_64",
                    ROOT / "arch/x86_64/instruction.c")
    return lambda lines, *words: run(program, *words, cwd=tr.cwd, input="\n".join(lines)).stdout.splitlines()


def meaning(code, text):
    """What decode.c should print for a line of objdump's, or None if that is no instruction."""
    flow = FLOW.match(text).lastgroup or "next"
    # fwait is listed as a part of what follows it.
    if flow == "nothing" or UNCOMPARED.search(text) or RESERVED_AFTER_REX2.match(code) or code.startswith("9b "):
        return None
    # An older objdump knows the 386's test registers, and takes these for valid with an operand in memory.
    if "%tr" in text or (OF_REGISTERS_ONLY.search(text) and int(code.split()[-1], 16) < 0xc0):
        return None
    target = TARGET.search(text) if "ip)" in text or flow != "next" else None
    return f"{len(code.split())} {flow}" + (f" {int(target[target.lastindex], 16) % 2 ** 32:x}" if target else "")


def assert_agrees(decode, listed, least):
    distinct = {code.strip(): (address, text) for address, code, text in listed}
    cases = [(f"{address} {code}", text, wanted) for code, (address, text) in distinct.items()
             if (wanted := meaning(code, text))]
    found = decode(line for line, _, _ in cases)
    assert len(found) == len(cases) > least
    wrong = [f"{line} is {text}: {got}, not {wanted}" for (line, text, wanted), got in zip(cases, found) if got != wanted]
    assert not wrong, "\n".join(wrong[:50])

    # A reader that is missed gets wrong flags from a hook, and a false one makes the hook slow.
    found = decode((line for line, _, _ in cases), "flags")
    wrong = [f"{line} is {text}: it {got} the flags" for (line, text, _), got in zip(cases, found)
             if (got == "reads") != bool(READS_FLAGS.match(text))]
    assert not wrong, "\n".join(wrong[:50])


@pytest.mark.parametrize("name", ["libc.so.6", "libm.so.6"])
def test_real_libraries(decode, tr, name):
    library = run("gcc", f"-print-file-name={name}", cwd=tr.cwd).stdout.strip()
    assert_agrees(decode, LISTED.findall(run("objdump", "-dw", library, cwd=tr.cwd).stdout), 10_000)


def openings():
    """All that may come before an opcode: prefixes, escapes, and the prefixes of VEX, XOP, EVEX and REX2."""
    for prefix in ("", "66", "67", "f2", "f3", "48", "6648", "6441"):
        yield from (bytes.fromhex(prefix + escape) for escape in ("", "0f", "0f38", "0f3a"))
    for kind in range(4):
        yield from (bytes([0xc5, 0xf8 | length | kind]) for length in (0, 4))
        for wide in (0, 0x80):
            yield from (bytes([0xc4, 0xe0 | table, 0x78 | wide | kind]) for table in (1, 2, 3, 5, 7))
            yield from (bytes([0x62, 0xf0 | table, 0x7c | wide | kind, 0x08 if table in (4, 7) else 0x48])
                        for table in range(1, 8))
    yield from (bytes([0x8f, 0xe0 | table, 0x78]) for table in (8, 9, 10))
    yield from (bytes([0xd5, payload]) for payload in (0x11, 0x58, 0x91, 0xd8))


OPERANDS = [0xc0, 0x00, 0x04, 0x05, 0x40, 0x44, 0x80, 0x84]  # ModRM: each kind of register, base and displacement


def test_every_opcode_of_every_map(decode, tr):
    dice = random.Random(1)
    cases = [opening + bytes([opcode, operand | dice.randrange(8) << 3, dice.choice([0x25, 0xf8]), 0xf8, 0xf8, 0xf8])
             for opening in openings() for opcode in range(256) for operand in dice.sample(OPERANDS, 2)]
    # objdump starts afresh at each symbol, and does not list zeros.
    (tr.cwd / "all.s").write_text("".join(f"c{number}: .byte {str(list(case))[1:-1]}; .balign 32, 0\n"
                                          for number, case in enumerate(cases)))
    run("as", "all.s", "-o", "all.o", cwd=tr.cwd)
    # Intel and AMD differ on branches with a 16-bit prefix, which are never moved.
    listed = LISTED.findall(run("objdump", "-dw", "-Mintel64", "all.o", cwd=tr.cwd).stdout)
    assert_agrees(decode, [line for line in listed if int(line[0], 16) % 32 == 0], 9_000)


# The flag of /proc/cpuinfo, and the bytes, which older assemblers cannot make. None changes %rax or %rdi.
NEWEST = [
    ("avx512f", "62 f1 7c 48 58 c1"),                   # vaddps %zmm1, %zmm0, %zmm0
    ("avx512f", "62 f3 75 48 25 c2 6a"),                # vpternlogd $0x6a, %zmm2, %zmm1, %zmm0
    ("avx512f", "62 f1 7e 48 6f 44 24 ff"),             # vmovdqu32 -64(%rsp), %zmm0
    ("avx512bw", "62 f3 7d 48 3f c1 00"),               # vpcmpeqb %zmm1, %zmm0, %k0
    ("avx512bw", "c5 fb 93 c8"),                        # kmovd %k0, %ecx
    ("avx512_vnni", "62 f2 75 48 50 c2"),               # vpdpbusd %zmm2, %zmm1, %zmm0
    ("avx512_bf16", "62 f2 76 48 52 c2"),               # vdpbf16ps %zmm2, %zmm1, %zmm0
    ("avx512_fp16", "62 f5 7e 08 58 c1"),               # vaddsh %xmm1, %xmm0, %xmm0
    ("avx_vnni", "c4 e2 75 50 c2"),                     # {vex} vpdpbusd %ymm2, %ymm1, %ymm0
    ("gfni", "66 0f 3a ce c1 c3"),                      # gf2p8affineqb $0xc3, %xmm1, %xmm0
    ("apx", "d5 18 89 f8"),                             # mov %rdi, %r16
    ("apx", "d5 18 b9 c3 c3 c3 c3 c3 c3 c3 c3"),        # movabs $0xc3c3c3c3c3c3c3c3, %r17
    ("apx", "d5 d9 af c1"),                             # imul %r25, %r16
    ("apx", "62 f4 f4 18 01 f2"),                       # add %rsi, %rdx, %rcx
    ("apx", "62 f4 f4 1c 81 c2 e9 00 00 00"),           # {nf} add $0xe9, %rdx, %rcx
    ("apx", "62 f4 75 18 81 c2 e9 00"),                 # add $0xe9, %dx, %cx
    ("apx", "62 f4 f4 18 c1 e2 03"),                    # shl $3, %rdx, %rcx
    ("apx", "62 f4 84 04 f7 c2 c3 00 00 00"),           # ctestz {dfv=} $0xc3, %rdx
    ("apx", "62 f4 f4 18 24 f2 05"),                    # shld $5, %rsi, %rdx, %rcx
]
NEWEST = [(flag, bytes.fromhex(code)) for flag, code in NEWEST]
CPU_FLAGS = set(Path("/proc/cpuinfo").read_text().split())


def test_the_sizes_of_the_newest_instructions(decode):
    assert decode(f"0 {code.hex(' ')}" for _, code in NEWEST) == [f"{len(code)} next" for _, code in NEWEST]


def function(name, body):
    return f".globl {name}; .type {name}, @function; {name}: .cfi_startproc\n{body}\n.cfi_endproc; .size {name}, . - {name}\n"


def test_functions_that_begin_and_end_with_them(build, tr):
    listed = [".byte " + str(list(code))[1:-1] for _, code in NEWEST]
    text = "".join(function(f"new{i}", f"{code}; lea {i}(%rdi), %eax; {code}; ret") for i, code in enumerate(listed))
    # These jump over theirs, and so run on any CPU. A wrong size would hide the call or the return.
    text += "".join(function(f"past{i}", f"push %rdi; .cfi_def_cfa_offset 16; test %edi, %edi; jnz 1f; {code}\n"
                                         f"1: call abs@PLT; pop %rdi; .cfi_def_cfa_offset 8; add ${i}, %eax; ret")
                    for i, code in enumerate(listed))
    calls = [(f"past{i}", i) for i in range(len(NEWEST))]
    calls += [(f"new{i}", i) for i, (flag, _) in enumerate(NEWEST) if flag in CPU_FLAGS]
    if "avx512f" in CPU_FLAGS:
        text += function("relative", "vpternlogd $0xaa, 1f(%rip), %zmm0, %zmm0; vmovd %xmm0, %eax; add %edi, %eax\n"
                                     "vpternlogd $0xaa, 1f(%rip), %zmm0, %zmm0; ret") + ".data; 1: .fill 16, 4, 77\n"
        calls += [("relative", 77)]
    (tr.cwd / "newest.s").write_text(text + '.section .note.GNU-stack, "", @progbits\n')
    checks = "".join(f"int {name}(int); wrong |= {name}(100) != {100 + added};\n" for name, added in calls)
    program = build(f"int main(void) {{ int wrong = 0;\n{checks} return wrong; }}", tr.cwd / "newest.s")

    tr.record("-P", "^(new|past|relative)", "-R", ".@retval/i32", program)
    assert [(call.shape(), int(call.result)) for call in tr.calls()] == [
        (name + "(abs)" * name.startswith("past"), 100 + added) for name, added in calls]
    count = 2 * len(NEWEST) + ("avx512f" in CPU_FLAGS)
    assert f": {count} of {count} functions" in (info := tr("info").stdout) and "estimated" not in info
