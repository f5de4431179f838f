"""A second reader of sessions, which follows doc/database.md and shares no code."""

import ctypes
import io
import struct
import subprocess
from itertools import groupby
from pathlib import Path
from types import SimpleNamespace

NONE = 2**32 - 1
EXTENSIONS = ["seg", "seconds", "minutes", "hours"]
STACKS, COUNTS, SUMS, TOTAL = range(4)
TEXT = (32, "text")
TABLES = {
    "runs": [
        ("id", 128, "bytes"),
        ("host boot_id kernel_release machine cpu_model", *TEXT),
        ("cpu_mhz", 32, "plain"),
        ("target", *TEXT),
        ("unwinder", *TEXT),
        ("separation finished", 32, "plain"),
        ("begin end monotonic_begin", 64, "delta"),
    ],
    "stretches": [("run", 32, "plain"), ("begin end", 64, "delta")],
    "events": [
        ("period frequency", 64, "plain"),
        ("name", *TEXT),
        ("unit_mask flags", 32, "plain"),
        ("description mask_description", *TEXT),
    ],
    "accounts": [
        ("run event", 32, "plain"),
        ("time end", 64, "delta"),
        ("counters", 64, "counters"),
    ],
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

    def signed(self):
        return unzigzag(self.varint())

    def varint_or_zero(self):
        return 0 if self.at_end() else self.varint()

    def unpack(self, size):
        stored_size = self.varint()
        data = self.read(stored_size)
        if stored_size != size:
            data = subprocess.check_output(["zstd", "-dc"], input=data)
        assert len(data) == size
        return Stream(data)

    def column(self):
        return self.unpack(self.varint())


def unzigzag(z):
    return (z >> 1) ^ -(z & 1)


def xxh3(data):
    function = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    function.restype = ctypes.c_uint64
    return function(data, ctypes.c_size_t(len(data)))


def open_envelope(data, magic):
    assert struct.unpack("<8sI", data[:12]) == (magic, 2)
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
            difference = column.signed()
            if coding == "callee":
                key = None if row.caller == NONE else rows[row.caller].frame
                value = callees[key] = (callees.get(key, 0) + difference) % 2**bits
            else:
                prediction = predict(segment, rows, i, coding, value)
                value = (prediction + difference) % 2**bits
            yield segment.texts[value] if coding == "text" else value


def read_table(stream, segment, fields):
    rows = [SimpleNamespace() for _ in range(stream.varint())]
    for names, bits, coding in fields if rows else []:
        for name in names.split():
            column = stream.column()
            for i, value in enumerate(read_values(column, segment, rows, bits, coding)):
                setattr(rows[i], name, value)
            assert column.at_end()
    return rows


def read_segment(data):
    stream = open_envelope(data, b"OPSCOPEs")
    segment = SimpleNamespace(session=stream.read(16))
    for name in ["first", "last", "samples", "resolution", "merged_away"]:
        setattr(segment, name, stream.varint())
    count = stream.varint()
    texts = stream.column().read().decode(errors="surrogateescape")
    segment.texts = ["", *texts.split("\0")[:-1]]
    assert len(segment.texts) == count + 1
    for table, fields in TABLES.items():
        setattr(segment, table, read_table(stream, segment, fields))
    assert segment.samples == sum(row.samples for row in segment.counts)
    return segment


def read_parts(index, file):
    """Yield each row's stream, and its seven numbers."""
    block = 0
    for _ in range(index.varint()):
        kind, block = index.read(1)[0], block + index.signed()
        rows, data = index.varint(), file.read(index.varint())
        assert int.from_bytes(index.read(8), "little") == xxh3(data)
        part = Stream(data)
        sizes = [part.varint() for _ in range(7)]
        columns = [part.unpack(size) if size else Stream() for size in sizes]
        for _ in range(rows):
            yield (kind, block), [column.varint_or_zero() for column in columns]


def read_stacks(rows):
    path, frames, guesses = [], [], {}
    for row, (climb, miss, *_) in enumerate(rows):
        depth = len(path) - climb
        basis = frames[path[depth if climb else -1]] if path else 0
        key = (basis % 2**15, bool(climb))
        if miss:
            guesses[key] = basis + unzigzag(miss - 1)
        frames.append(guesses.get(key, 0))
        yield SimpleNamespace(
            caller=path[depth - 1] if depth else NONE, frame=frames[-1]
        )
        path[depth:] = [row]


def read_counts(rows, block, resolution):
    key, state, units = 0, [0, 0, 0, 0], {}
    for step, *changes, more, miss in rows:
        key += step
        state = [old + unzigzag(z) for old, z in zip(state, changes, strict=True)]
        task, event, cpu, tick = state
        weight = (more + 1) * units.get(event % 8, 0) + unzigzag(miss)
        if miss:
            units[event % 8] = weight // (more + 1)
        yield SimpleNamespace(
            time=(block // resolution + tick) * resolution,
            event=event,
            task=task,
            cpu=(cpu - 1) % 2**32,
            stack=key,
            samples=more + 1,
            weight=weight,
        )


def read_volume(data):
    """Like a plain segment, with sums and a total whose stacks are frames."""
    offset = int.from_bytes(data[-8:], "little")
    index = open_envelope(data[offset:-8], b"OPSCOPEv")
    index.read(16)
    samples, parts = index.varint(), list(read_parts(index, Stream(data)))
    volume = read_segment(index.read())
    volume.samples, volume.sums, volume.total = samples, [], []
    tables = {COUNTS: volume.counts, SUMS: volume.sums, TOTAL: volume.total}
    for (kind, block), group in groupby(parts, key=lambda pair: pair[0]):
        rows = [numbers for _, numbers in group]
        if kind == STACKS:
            volume.stacks += read_stacks(rows)
        else:
            tables[kind] += read_counts(rows, block, volume.resolution)
    return volume


def read_session(directory):
    """The segments of a session that nobody is writing, oldest first."""
    manifest = open_envelope(Path(directory, "manifest").read_bytes(), b"OPSCOPEm")
    session, segments = manifest.read(16), []
    manifest.signed()
    while not manifest.at_end():
        first, last, flags, samples, size = (manifest.varint() for _ in range(5))
        for _ in range(9 if flags & 2 else 5):
            manifest.varint()
        level = flags >> 2
        data = Path(directory, f"{first:08}-{last:08}.{EXTENSIONS[level]}").read_bytes()
        segment = read_volume(data) if level else read_segment(data)
        assert (segment.session, segment.first, segment.last) == (session, first, last)
        assert (segment.samples, len(data)) == (samples, size)
        segments.append(segment)
    return segments
