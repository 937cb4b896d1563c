"""The blocks of a trace's files, taken apart and put together by doc/format.md alone."""

import struct
import zlib
from dataclasses import astuple, dataclass, field

MAGIC = b"\x89TRB"
HEADER = struct.Struct("<4s5I2i4I2QI")  # all but its own checksum
HEADER_SIZE = HEADER.size + 4
CHUNK, INFO, MODULE, FUNCTIONS, SIGNATURES, IMAGE, LOAD, TASK, TASK_END, UNHOOKED, WARNING, END = range(1, 13)
OFF_CPU, UNHOOKED_LATER, DROPPED, INDEX, LABELS, SAMPLES = range(13, 19)
STACKS, LATE_FRAMES = 32, 33
IN_HOOKS, IN_NO_MODULE, IN_MODULE, SAMPLE_TIME_UNIT = 0, 1, 2, 256


@dataclass
class Block:
    kind: int
    body: bytes = b""
    unpacked_size: int = 0
    task: int = 0
    sequence: int = 0
    pid: int = 0
    tid: int = 0
    op_count: int = 0
    call_count: int = 0
    function_limit: int = 0
    untimed_count: int = 0
    first_time: int = 0
    last_time: int = 0
    offset: int = field(default=0, compare=False)

    @property
    def end(self):
        return self.offset + HEADER_SIZE + len(self.body)

    def __bytes__(self):
        header = HEADER.pack(MAGIC, self.kind, len(self.body), *astuple(self)[2:-1], zlib.crc32(self.body))
        return header + struct.pack("<I", zlib.crc32(header)) + self.body


def read_blocks(path):
    data, blocks, offset = path.read_bytes(), [], 0
    while offset < len(data):
        _, kind, size, *fields, _ = HEADER.unpack_from(data, offset)
        blocks.append(Block(kind, data[offset + HEADER_SIZE:][:size], *fields, offset))
        assert bytes(blocks[-1]) == data[offset:blocks[-1].end]
        offset = blocks[-1].end
    return blocks


def encode(*items):
    """Numbers as varints, text as strings, and bytes as they are."""
    out = bytearray()
    for item in items:
        if isinstance(item, int):
            while item >= 0x80:
                out.append(item & 0x7f | 0x80)
                item >>= 7
            out.append(item)
        else:
            out += item.encode() + b"\0" if isinstance(item, str) else item
    return bytes(out)


def zigzag(number):
    return 2 * number if number >= 0 else -2 * number - 1


def plain_column(data):
    return struct.pack("<II", len(data), 0) + data


def sample_block(runs, flags=0, sequence=0):
    """`runs` maps (task, tid, period) to a list of (time, place). Each offset is 0."""
    times = [time for samples in runs.values() for time, _ in samples]
    first_time, body = min(times), encode(flags)
    for run, samples in runs.items():
        units = [0] + [(time - first_time) // SAMPLE_TIME_UNIT for time, _ in samples]
        body += encode(*run, len(samples), *(encode(after - before, place, *[0] * (place >= IN_MODULE))
                                             for before, after, (_, place) in zip(units, units[1:], samples)))
    return Block(SAMPLES, body, sequence=sequence, first_time=first_time, last_time=max(times))


def write_trace(folder, meta, chunks):
    folder.mkdir()
    (folder / "format").write_text("tracery trace format 2\n")
    (folder / "meta").write_bytes(b"".join(map(bytes, meta)))
    (folder / "calls-000001").write_bytes(b"".join(map(bytes, chunks)))
