"""Says in which calls the threads were off the CPU, and for how long.

    tracery script -S waits.py
"""

from collections import Counter, defaultdict
from typing import Any

Call = dict[str, Any]

stacks: defaultdict[int, list[str]] = defaultdict(list)  # by thread
left_at: dict[int, int] = {}
waits: Counter[str] = Counter()


def uftrace_entry(call: Call) -> None:
    stacks[call["tid"]][call["depth"]:] = [call["name"]]


def uftrace_event(event: Call) -> None:
    tid = event["tid"]
    if event["name"] == "linux:sched-out":
        left_at[tid] = event["timestamp"]
    elif event["name"] == "linux:sched-in" and tid in left_at:
        waits[" > ".join(stacks[tid][:event["depth"]])] += event["timestamp"] - left_at.pop(tid)


def uftrace_end() -> None:
    for path, time in waits.most_common(20):
        print(f"{time / 1e6:10.3f} ms  {path}")
