"""Lists the memory that a program got from malloc and its kin and never freed, by the function that asked.

    tracery record -S leaks.py ./prog
"""
# uftrace-option: -A ^((m|c|re)alloc|free)$@arg1/u,arg2/u -R ^((m|c|re)alloc|free)$@retval/u

from collections import Counter, defaultdict
from typing import Any

Call = dict[str, Any]

open_calls: defaultdict[int, dict[int, Call]] = defaultdict(dict)  # by thread and depth
blocks: dict[int, tuple[str, int]] = {}  # by address: who asked, and for how many bytes


def uftrace_entry(call: Call) -> None:
    open_calls[call["tid"]][call["depth"]] = call
    if call["name"] == "free":
        blocks.pop(call["args"][0], None)


def uftrace_exit(call: Call) -> None:
    if call["name"] not in ("malloc", "calloc", "realloc") or not call.get("retval"):
        return
    stack = open_calls[call["tid"]]
    first, second = stack[call["depth"]]["args"]
    size = {"malloc": first, "calloc": first * second, "realloc": second}[call["name"]]
    if call["name"] == "realloc":
        blocks.pop(first, None)
    blocks[call["retval"]] = stack.get(call["depth"] - 1, {"name": "?"})["name"], size


def uftrace_end() -> None:
    sizes: Counter[str] = Counter()
    for caller, size in blocks.values():
        sizes[caller] += size
    for caller, size in sizes.most_common():
        print(f"{size:12,} bytes  {caller}")
