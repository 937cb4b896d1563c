"""The counts of record --lines, as the raw dump and the export to lcov show them."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import blocks

FLOW = 24


@dataclass
class Block:
    offset: int
    size: int
    instructions: int
    count: int
    edges: list = field(default_factory=list)  # (kind, target, count)


def blocks_of(tr, *options):
    """By function. No call lasts a day, so the dump has none."""
    functions = defaultdict(list)
    for part in tr("dump", "-t", "86400s", *options).stdout.split("\ncounts of ")[1:]:
        name, *rows = part.splitlines()
        for row in rows:
            numbers = [int(word, 0) for word in re.findall(r" (\d\w*)", row)]
            if row.startswith("  block"):
                functions[name].append(Block(*numbers))
            else:
                functions[name][-1].edges.append((row.split()[0], *numbers))
    return functions


def lines_of(tr):
    """The count of each (file name, line), and the counts of the ways of its branches."""
    counts, ways = {}, defaultdict(list)
    for row in tr("dump", "--format=lcov").stdout.splitlines():
        key, _, value = row.partition(":")
        if key == "SF":
            file = Path(value).name
        elif key == "DA":
            counts[file, int(value.split(",")[0])] = int(value.split(",")[1])
        elif key == "BRDA":
            ways[file, int(value.split(",")[0])].append(int(value.split(",")[3].replace("-", "0")))
    return counts, ways


def flow_block(count=1):
    """For function 1: a branch that skips a switch, and a return. Function 2 was left alone."""
    branch = [4096, 8, 6, 2, 3, 3 * count, 2, 0, 0, count, 1, 8, 2 * count]
    switch = [0, 4, 2, 2, 4, count, 1, 2, 0, count]
    return blocks.Block(FLOW, blocks.encode(1, "", 3, *branch, *switch, 0, 1, 0, 1, 5, 3 * count, 0, 2, "it is odd"))
