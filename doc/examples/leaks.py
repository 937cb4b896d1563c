"""Lists the memory that a program got from malloc and its kin and never freed, by the function that asked.

    tracery record -S leaks.py ./prog

It patches these in libc, and so also sees the calls that new, strdup and getline make.
"""
# uftrace-option: -P ^((m|c|re|aligned_)alloc|memalign|free)$@libc.so
# uftrace-option: -A ^((m|c|re|aligned_)alloc|memalign|free)$@arg1/u,arg2/u
# uftrace-option: -R ^((m|c|re|aligned_)alloc|memalign)$@retval/u

import re
import sys
from collections import Counter, defaultdict
from typing import Any

Call = dict[str, Any]

ALLOCATORS = ("malloc", "calloc", "realloc", "aligned_alloc", "memalign")
GO_BETWEENS = re.compile(r"operator new.*|_*(strn?dup|getline|getdelim|v?asprintf(_chk)?|realloc(array)?)")

open_calls: defaultdict[int, dict[int, Call]] = defaultdict(dict)  # by thread and depth
blocks: dict[int, tuple[str, int]] = {}  # by address: who asked, and for how many bytes


def uftrace_entry(call: Call) -> None:
    open_calls[call["tid"]][call["depth"]] = call
    if call["name"] in (*ALLOCATORS, "free") and "args" not in call:
        sys.exit("leaks.py: the trace has no arguments; record it with -S leaks.py")
    if call["name"] == "free":
        blocks.pop(call["args"][0], None)
    elif call["name"] == "main":  # what libraries took as they started is theirs to keep
        for address in [address for address, (caller, _) in blocks.items() if caller == "?"]:
            del blocks[address]


def uftrace_exit(call: Call) -> None:
    stack = open_calls[call["tid"]]
    if call["name"] not in ALLOCATORS or call["depth"] not in stack:
        return
    first, second = (list(stack[call["depth"]]["args"]) + [0])[:2]
    size = {"malloc": first, "calloc": first * second}.get(call["name"], second)
    if call["name"] == "realloc" and (call.get("retval") or not size):
        blocks.pop(first, None)
    if call.get("retval"):
        callers = (stack[depth]["name"] for depth in reversed(range(call["depth"])) if depth in stack)
        blocks[call["retval"]] = next((name for name in callers if not GO_BETWEENS.fullmatch(name)), "?"), size


def uftrace_end() -> None:
    sizes: Counter[str] = Counter()
    for caller, size in blocks.values():
        sizes[caller] += size
    for caller, size in sizes.most_common():
        print(f"{size:12,} bytes  {caller}")
