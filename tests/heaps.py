"""Reading `report --heap`, and making up the blocks that it reads."""

import json
import struct
from collections import namedtuple

from blocks import Block, encode, zigzag

HEAP = 28
RELEASED, ALLOCATED, KEPT, MOVED, MISSED = range(5)
Figures = namedtuple("Figures", "allocations bytes leaked temporary")

# Of tests/programs/heap.c and heap.cpp.
OF_C = {"tidy": (100, 2400, 0, 100), "leaky": (3, 3000, 3000, 0), "of_each_kind": (10, 5456, 0, 1),
        "growing": (3, 48 + 2**20, 0, 3), "recursive": (3, 9, 0, 3)}
OF_C_WITH_THREADS = OF_C | {"failing": (1, 50, 50, 0), "on_fiber": (1, 9, 0, 1), "producer": (10000, 480000, 0, 0),
                            "before_fork": (1, 11, 0, 1), "in_child": (1, 77, 77, 0)}
OF_CPP = {"of_each_kind": (6, 810, 0, 6), "leaky": (2, 1024, 1024, 0)}

# A service whose two threads allocate all the time, and hold one block each at most.
CHURNING = r"""#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void fetch(void) { void *volatile block = malloc(40); free(block); __asm__ volatile(""); }
void *churn(void *unused) { for (;;) fetch(); }
int main(void)
{
    for (int i = 0; i < 2; i++)
        pthread_create(&(pthread_t){ 0 }, 0, churn, 0);
    for (int letter; (letter = getchar()) != EOF; fflush(stdout))
        if (letter == '\n')
            puts("ok");
}
"""


def heap_report(tr, *options):
    return json.loads(tr("report", "--heap", "--format=json", *options).stdout)


def by_function(report):
    return {row["function"]: Figures(*map(row.get, Figures._fields)) for row in report["functions"]}


def assert_has(tr, expected, *options):
    report = heap_report(tr, *options)
    figures = by_function(report)
    assert {name: figures.get(name) for name in expected} == expected
    assert report["is_complete"]


def assert_sizes_spell_paths(tr):
    """For a recording of tests/programs/heap_stacks.c."""
    paths = heap_report(tr, "-F", "main")["paths"]
    assert len(paths) > 300
    for row in paths:
        digits = "".join(str(["plain", "variable", "realigned"].index(name) + 1) for name in row["path"][1:])
        assert row["path"][0] == "main" and row["bytes"] == row["allocations"] * int(digits, 4), row


def heap_block(events, **header):
    """Each event is a time, an op and an address; an allocation also has a size and a list of functions."""
    body, gaps, time, address, depth = b"", b"", events[0][0], 0, 0
    for event in events:
        body += encode(event[1], zigzag(event[2] - address))
        gaps += encode(event[0] - time)
        time, address = event[0], event[2]
        if event[1] == ALLOCATED:
            body += encode(event[3], depth, len(event[4]), *(encode(function, 1) for function in event[4]))
            depth = len(event[4])
    head = struct.pack("<3Q", events[0][0], time, len(gaps))
    return Block(HEAP, head + body + gaps, first_time=events[0][0], last_time=time, **header)
