"""Traces of one thread whose every time is chosen, so that the true answer is known exactly."""

import json
from contextlib import contextmanager
from dataclasses import dataclass

import blocks
from blocks import Block, encode, plain_column, write_trace, zigzag

START, TID = 5_000_000_000, 70
EXIT, ENTRY_BY_ID, PAUSE, NEW_STACK, UNTIMED_RUN, LONG_TIME = 0, 3, 5, 6, 10, 255
ADJUSTED = 32
OFF_CPU, UNHOOKED_LATER = 13, 14
LIBRARY_CALL, BLOCKED, PREEMPTED, EVENT = 1, 2, 4, 128
MODULES = ["/bin/prog", "/lib/libplug.so"]


@dataclass(frozen=True)
class Function:
    name: str
    source: str = ""
    line: int = 0
    module: int = 0
    flags: int = 0
    library: str = ""

    def __bytes__(self):
        return encode(self.module, 0, 16, self.flags, self.line, 0, self.name, self.library, self.source)


@dataclass
class OpenCall:
    function: int
    start: int
    total: int = 0
    callees: int = 0
    flags: int = 0


class Run:
    """`ops_per_chunk` is small, so that calls cross the places where readers divide their work."""

    def __init__(self, ops_per_chunk=7, **info):
        self.info = {"exe image": MODULES[0]} | {key.replace("_", " "): value for key, value in info.items()}
        self.ops_per_chunk, self.functions, self.chunks, self.notes, self.periods = ops_per_chunk, {}, [], [], []
        self.time = self.written_until = START
        self.stack, self.stacks = 0, {0: []}
        self.begin_chunk()

    def id_of(self, function):
        function = Function(function) if isinstance(function, str) else function
        return self.functions.setdefault(function, len(self.functions) + 1)

    def described_stack(self):
        calls = self.stacks[self.stack]
        return encode(self.stack, len(calls), *(
            encode(call.function, call.flags, zigzag(self.time - call.start), call.total, call.callees)
            for call in calls))

    def begin_chunk(self):
        self.ops, self.times, self.wide, self.first_time = bytearray(), bytearray(), bytearray(), self.time
        self.details = self.described_stack()

    def end_chunk(self, untimed_count=0, *run_columns):
        columns = [self.ops, bytes([LONG_TIME]) * (len(self.ops) - untimed_count), self.times, self.wide, b"",
                   self.details, b"", *run_columns]
        self.chunks.append(Block(
            blocks.CHUNK, b"".join(plain_column(bytes(column)) for column in columns), task=1,
            sequence=len(self.chunks), pid=TID, tid=TID, op_count=len(self.ops),
            call_count=self.ops.count(ENTRY_BY_ID), function_limit=len(self.functions) + 1,
            untimed_count=untimed_count, first_time=self.first_time, last_time=self.written_until))

    def write(self, op):
        self.ops.append(op)
        self.times += encode(self.time - self.written_until)
        self.written_until = self.time
        if len(self.ops) == self.ops_per_chunk:
            self.end_chunk()
            self.begin_chunk()

    def work(self, time):
        self.time += time
        for call in self.stacks[self.stack]:
            call.total += time

    def enter(self, function):
        self.stacks[self.stack].append(OpenCall(self.id_of(function), self.time))
        self.wide += encode(2 * self.id_of(function))
        self.write(ENTRY_BY_ID)

    def leave(self):
        calls = self.stacks[self.stack]
        total = calls.pop().total
        if calls:
            calls[-1].callees += total
        self.write(EXIT)

    @contextmanager
    def inside(self, function):
        self.enter(function)
        yield
        self.leave()

    def call(self, function, *times):
        for time in times:
            with self.inside(function):
                self.work(time)

    def untimed_calls(self, function, count, time, hook_time):
        """One untimed run, which ends its chunk. The caller gets no time in it, and each op `hook_time`."""
        calls = self.stacks[self.stack]
        self.ops += bytes([UNTIMED_RUN, *[ENTRY_BY_ID, EXIT] * count])
        self.times += encode(self.time - self.written_until)
        self.wide += encode(2 * self.id_of(function)) * count
        self.work(count * time)
        self.time = self.written_until = self.time + 2 * count * hook_time
        calls[-1].callees += count * time
        for call in calls:
            call.flags = ADJUSTED
        self.end_chunk(2 * count, encode(calls[-1].function, 0, self.id_of(function), 1),
                       encode(2 * count, time << 16, hook_time << 8))
        self.begin_chunk()

    def wait_for_recorder(self, time):
        self.time += time
        self.details += encode(time)
        self.write(PAUSE)

    def switch_to(self, stack):
        self.stack = stack
        self.stacks.setdefault(stack, [])
        self.details += self.described_stack()
        self.write(NEW_STACK)

    def off_cpu(self, time, preempted=False, cpu=0):
        self.info["context switches"] = "yes"
        self.periods.append((self.time, self.time + time, 2 * cpu + preempted))
        if time:
            self.call(Function("linux:schedule (pre-empted)", flags=PREEMPTED) if preempted
                      else Function("linux:schedule", flags=BLOCKED), time)

    def unhook(self, function):
        self.notes.append(Block(UNHOOKED_LATER, encode(self.time, "--budget", self.id_of(function))))

    def save(self, folder, build_id="", more_blocks=()):
        if self.ops:
            self.end_chunk()
        ends = [START] + [end for _, end, _ in self.periods]
        periods = [encode(start - before, end - start, key) for (start, end, key), before in zip(self.periods, ends)]
        write_trace(folder, [
            Block(blocks.INFO, encode(*sum((self.info | {"build id": build_id}).items(), ()))),
            *(Block(blocks.MODULE, encode(number, path, build_id)) for number, path in enumerate(MODULES)),
            Block(blocks.FUNCTIONS, encode(1, *map(bytes, self.functions))),
            Block(blocks.IMAGE, encode(1, TID, START, self.info["exe image"])),
            Block(blocks.TASK, encode(1, TID, TID, 0, 1, 1, START, "prog")),
            *self.notes, Block(blocks.END)
        ], [*self.chunks, Block(OFF_CPU, encode(*periods), task=1, pid=TID, tid=TID, first_time=START,
                                last_time=ends[-1]), *more_blocks])


def report(tr, *options):
    """The rows of the JSON report by name, in order."""
    return {row.pop("name"): row for row in json.loads(tr("report", "--format=json", *options).stdout)}


def columns(tr, fields, *options):
    """The values of some fields, by name."""
    return {name: tuple(row[field] for field in fields.split(","))
            for name, row in report(tr, "-f", fields, *options).items()}
