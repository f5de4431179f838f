"""A second reader of sessions, which follows doc/database.md and shares no code."""

import ctypes
import io
import struct
import subprocess
from pathlib import Path
from types import SimpleNamespace

NONE = 2**32 - 1
TEXT = (32, "text")
TABLES = {
    "runs": [
        ("id", 128, "bytes"),
        ("host boot_id kernel_release machine cpu_model", *TEXT),
        ("cpu_mhz", 32, "plain"),
        ("target", *TEXT),
        ("separation finished", 32, "plain"),
        ("begin end monotonic_begin", 64, "delta"),
    ],
    "events": [
        ("period frequency", 64, "plain"),
        ("name", *TEXT),
        ("unit_mask flags", 32, "plain"),
        ("description mask_description", *TEXT),
    ],
    "accounts": [("run event", 32, "plain"), ("counters", 64, "counters")],
    "images": [
        ("kind", 32, "plain"),
        ("path id", *TEXT),
        ("owner names", 32, "plain"),
        ("problem debuglink", *TEXT),
        ("debuglink_crc link_base", 64, "plain"),
    ],
    "functions": [
        ("image", 32, "delta"),
        ("name", *TEXT),
        ("size", 64, "plain"),
        ("start", 64, "start"),
        ("ticket", 64, "delta"),
    ],
    "frames": [("image function", 32, "delta"), ("address", 64, "address")],
    "stacks": [("caller", 32, "climb"), ("frame", 32, "callee")],
    "tasks": [("run application tgid tid", 32, "delta"), ("comm cgroup", *TEXT)],
    "counts": [
        ("time", 64, "delta"),
        ("event task cpu stack", 32, "delta"),
        ("samples", 64, "plain"),
        ("weight", 64, "weight"),
    ],
}


class Stream(io.BytesIO):
    def at_end(self):
        return self.tell() == len(self.getbuffer())

    def varint(self):
        value = shift = 0
        while (byte := self.read(1)[0]) & 0x80:
            value |= (byte & 0x7F) << shift
            shift += 7
        return value | byte << shift

    def column(self):
        size, stored_size = self.varint(), self.varint()
        data = self.read(stored_size)
        if stored_size != size:
            data = subprocess.check_output(["zstd", "-dc"], input=data)
        assert len(data) == size
        return Stream(data)


def xxh3(data):
    function = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    function.restype = ctypes.c_uint64
    return function(data, ctypes.c_size_t(len(data)))


def open_envelope(path, magic):
    data = path.read_bytes()
    assert struct.unpack("<8sI", data[:12]) == (magic, 1)
    assert int.from_bytes(data[-8:], "little") == xxh3(data[:-8])
    return Stream(data[12:-8])


def predict(segment, rows, i, coding, previous):
    row = rows[i]
    if coding == "start" and i:
        return previous + rows[i - 1].size
    if coding == "address" and row.function != NONE:
        if not i or row.function != rows[i - 1].function:
            return segment.functions[row.function].start
    if coding == "weight":
        return row.samples * segment.events[row.event].period
    return previous


def climb(column, rows, i):
    caller = i - 1 if i else NONE
    for _ in range(column.varint()):
        caller = rows[caller].caller
    return caller


def read_values(column, segment, rows, bits, coding):
    """Each value must be stored in its row before the next is asked for."""
    value, callees = 0, {}
    for i, row in enumerate(rows):
        if coding == "plain":
            yield column.varint()
        elif coding == "bytes":
            yield column.read(bits // 8)
        elif coding == "counters":
            yield {tag - 1: column.varint() for tag in iter(column.varint, 0)}
        elif coding == "climb":
            yield climb(column, rows, i)
        else:
            z = column.varint()
            difference = (z >> 1) ^ -(z & 1)
            if coding == "callee":
                key = None if row.caller == NONE else rows[row.caller].frame
                value = callees[key] = (callees.get(key, 0) + difference) % 2**bits
            else:
                prediction = predict(segment, rows, i, coding, value)
                value = (prediction + difference) % 2**bits
            yield segment.texts[value] if coding == "text" else value


def read_table(stream, segment, fields):
    rows = [SimpleNamespace() for _ in range(stream.varint())]
    for names, bits, coding in fields:
        for name in names.split():
            column = stream.column()
            for i, value in enumerate(read_values(column, segment, rows, bits, coding)):
                setattr(rows[i], name, value)
            assert column.at_end()
    return rows


def read_segment(path):
    stream = open_envelope(path, b"OPSCOPEs")
    names = ["session", "first", "last", "samples", "resolution", "merged_away"]
    values = struct.unpack("<16s4QI", stream.read(52))
    segment = SimpleNamespace(**dict(zip(names, values, strict=True)))
    count = stream.varint()
    texts = stream.column().read().decode(errors="surrogateescape")
    segment.texts = ["", *texts.split("\0")[:-1]]
    assert len(segment.texts) == count + 1
    for table, fields in TABLES.items():
        setattr(segment, table, read_table(stream, segment, fields))
    assert segment.samples == sum(row.samples for row in segment.counts)
    return segment


def read_session(directory):
    """The segments of a session that nobody is writing, oldest first."""
    manifest = open_envelope(Path(directory, "manifest"), b"OPSCOPEm")
    session, segments = manifest.read(16), []
    while not manifest.at_end():
        first, last, samples, _, _ = (manifest.varint() for _ in range(5))
        segment = read_segment(Path(directory, f"{first:08}-{last:08}.seg"))
        assert (segment.session, segment.first, segment.last) == (session, first, last)
        assert segment.samples == samples
        segments.append(segment)
    return segments
