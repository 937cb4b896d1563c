"""Sorts, formats, counts and compiles. The argument says how often."""

import sys

for turn in range(int(sys.argv[1])):
    words = [f"{number * 7919 % 4099:x}" for number in range(turn, turn + 100)]
    lengths = {word.upper(): len(word) for word in sorted(words)}
    eval(compile(f"[x * {turn} for x in lengths.values() if x > 1]", "work", "eval"))
