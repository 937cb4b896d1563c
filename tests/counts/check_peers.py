"""The counts of record --lines beside those of gcov and callgrind, on Lua."""

import json
import re
from collections import Counter
from pathlib import Path

from block_counts import blocks_of, lines_of
from harness import ROOT, run

WORK = [ROOT / "tests/bench/work.lua", "0.1", "jumps"]

# Lua then takes the same path in each run: no seed, pivot or cache depends on the time or an address.
REPEATABLE = ["-Dluai_makeseed(L)=0", "-Dl_randomizePivot()=0", "-DSTRCACHE_N=1", "-DSTRCACHE_M=1"]


def build_lua(folder, *flags):
    """The tests run side by side, so each has its own copy of the source."""
    source = folder / "source"
    run(ROOT / "tests/bench/debian-source", "lua5.4", source, cwd=ROOT, timeout=600)
    (source / "src/lua5.4-deb-multiarch.h").write_text('#define DEB_HOST_MULTIARCH ""\n')
    sources = [path for path in sorted(source.glob("src/*.c")) if path.name != "luac.c"]
    run("gcc", "-g", "-DLUA_USE_LINUX", *REPEATABLE, *flags, *sources, "-lm", "-ldl", "-o", "lua", cwd=folder, timeout=600)


def test_instructions_equal_callgrinds(tr):
    build_lua(tr.cwd, "-O2")
    assert "not counted" not in tr.record("--lines", ".", "./lua", *WORK).stderr
    run("valgrind", "--tool=callgrind", "--dump-instr=yes", "--dump-line=no", "--compress-pos=no", "--compress-strings=no",
        "--skip-plt=no", "--callgrind-out-file=peer", "./lua", *WORK, cwd=tr.cwd, timeout=300)

    theirs, is_lua = Counter(), False
    for row in re.sub(r"calls=.*\n.*\n", "", (tr.cwd / "peer").read_text()).splitlines():
        if row.startswith("ob="):
            is_lua = row.endswith("/lua")
        elif is_lua and row.startswith("0x"):
            theirs[int(row.split()[0], 16)] += int(row.split()[1])

    # callgrind counts each turn of a repeated string instruction.
    listing = run("objdump", "-d", "--no-show-raw-insn", "lua", cwd=tr.cwd).stdout
    repeated = {int(at, 16) for at in re.findall(r"^ *(\w+):\trep", listing, re.MULTILINE)}
    differences, total = [], 0
    for name, blocks in blocks_of(tr).items():
        for block in blocks:
            found = {at: theirs.pop(at) for at in range(block.offset, block.offset + block.size) if at in theirs}
            counts = [min(count, block.count) if at in repeated else count for at, count in found.items()]
            total += block.count * block.instructions
            if counts != [block.count] * block.instructions * (block.count > 0):
                differences.append((name, block, counts))
    print(f"{total} instructions are equal; {sum(theirs.values())} lie in no counted function")
    assert not differences
    assert total > 10_000_000 and sum(theirs.values()) < 200  # the toolchain's startup code


def two_sided(ways):
    """The branches that went both ways, by file, since one may be given to the line before."""
    return Counter((file, *sorted(pair)) for (file, _), counts in ways.items()
                   for pair in zip(counts[::2], counts[1::2]) if all(pair))


def test_lines_and_branches_equal_gcovs(tr):
    build_lua(tr.cwd, "-O0", "--coverage")
    run("./lua", *WORK, cwd=tr.cwd)
    report = run("gcov", "--json-format", "--stdout", "--branch-probabilities", *tr.cwd.glob("*.gcda"), cwd=tr.cwd)
    theirs = {(Path(file["file"]).name, line["line_number"]): line
              for text in report.stdout.splitlines() for file in json.loads(text)["files"] for line in file["lines"]}
    build_lua(tr.cwd, "-O0")
    assert "not counted" not in tr.record("--lines", ".", "./lua", *WORK).stderr
    counts, ways = lines_of(tr)

    # gcov counts the compiler's statements, and we count its code. The line table gives a few jumps to other lines,
    # and has no row for some labels and declarations.
    common = theirs.keys() & counts.keys()
    unequal = sorted(place for place in common if theirs[place]["count"] != counts[place])
    print(f"{len(common) - len(unequal)} of {len(common)} lines are equal, and gcov has {len(theirs)}; not {unequal}")
    assert len(common) > 0.9 * len(theirs) and len(unequal) < 0.002 * len(common)

    # The compiler drops branches that it can foresee, adds some of its own, and makes several of one switch.
    their_ways = {place: [way["count"] for way in theirs[place]["branches"]] for place in common if theirs[place]["branches"]}
    equal = sum(sorted(found) == sorted(ways[place]) for place, found in their_ways.items())
    print(f"{equal} of {len(their_ways)} lines have the same ways")
    assert equal > 0.85 * len(their_ways)
    switches = {(path.name, number) for path in tr.cwd.glob("source/src/*.[ch]")
                for number, text in enumerate(path.read_text().splitlines(), 1) if "switch (" in text}
    wanted, found = (two_sided({place: counted for place, counted in side.items() if place not in switches})
                     for side in (their_ways, ways))
    print(f"{sum((wanted & found).values())} of {sum(wanted.values())} branches that went both ways are equal")
    assert not wanted - found
