"""The blocks of a trace's files, taken apart and put together by doc/format.md alone."""

import struct
import zlib
from dataclasses import astuple, dataclass, field

MAGIC = b"\x89TRB"
HEADER = struct.Struct("<4s5I2i4I2QI")  # all but its own checksum
HEADER_SIZE = HEADER.size + 4
CHUNK, INFO, MODULE, FUNCTIONS, SIGNATURES, IMAGE, LOAD, TASK, TASK_END, UNHOOKED, WARNING, END = range(1, 13)
OFF_CPU, UNHOOKED_LATER, DROPPED, INDEX, LABELS = range(13, 18)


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
    reserved: int = 0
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


def write_trace(folder, meta, chunks):
    folder.mkdir()
    (folder / "format").write_text("tracery trace format 1\n")
    (folder / "meta").write_bytes(b"".join(map(bytes, meta)))
    (folder / "calls-000001").write_bytes(b"".join(map(bytes, chunks)))
