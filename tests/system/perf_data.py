"""Made-up perf.data files, and perf as the judge of any such file."""

import collections
import os
import re
import shutil
import struct
import subprocess

import pytest
from report import report

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW = (
    1 << bit for bit in range(11)
)
BRANCHES, REGS_USER, STACK_USER, WEIGHT, DATA_SRC, IDENTIFIER, TRANSACTION = (
    1 << bit for bit in range(11, 18)
)
REGS_INTR, PHYS_ADDR, CGROUP = 1 << 18, 1 << 19, 1 << 21
KERNEL, USER = 1, 2
IN_KERNEL, IN_USER, DEFERRED = (2**64 - n for n in [128, 512, 640])
FLAGS = {"mmap": 8, "comm": 9, "sample_id_all": 18, "comm_exec": 24, "use_clockid": 25}
BUILD_IDS, HOST, RELEASE, ARCH, CLOCK_DATA = 2, 3, 4, 6, 29
SECOND = 10**9


def perf(box, *words):
    """A command line. Root's perf mounts tracefs, so it gets mounts of its own."""
    if not shutil.which("perf"):
        pytest.skip("needs perf")
    return ["unshare", "--mount"] * (box.uid == 0) + ["perf", *words]


def perf_counts(box, path):
    """Samples by event and image, as perf report has them."""
    plain = ["--no-children", "-g", "none", "--no-group", "--no-branch-stack"]
    columns = ["--itrace=e", "-s", "dso", "-F", "sample,dso", "-w", "12,200"]
    text = box.run(
        *perf(box, "report", "-f", "--stdio", "-i", path, *plain, *columns)
    ).stdout
    counts, event = collections.Counter(), None
    for line in text.splitlines():
        if heading := re.match(r"# Samples: .* of events? '(.*)'", line):
            event = heading[1]
        elif row := re.match(r" *(\d+) +(\S.*?) *$", line):
            counts[event, row[2]] += int(row[1])
    return counts


def our_counts(box):
    """The same from the session, with images called as perf calls them."""
    counts = collections.Counter()
    for row in report(box).json["rows"]:
        name = os.path.basename(row["image"])
        names = {"kernel": "[kernel.kallsyms]", "module": f"[{name}]"}
        names["unknown"] = "[unknown]"
        counts[row["event"], names.get(row["kind"], name)] += row["samples"]
    return counts


def padded(text, size=8):
    data = os.fsencode(text) + b"\0"
    return data + bytes(-len(data) % size)


class Recording:
    """Records in the order of the calls. Event n is software event n, with id n + 1."""

    def __init__(self, order="<", fields=IP | TID | TIME | PERIOD, events=1, **attr):
        self.order, self.fields, self.events, self.attr = order, fields, events, attr
        self.records, self.features = [], {}
        self.describe(HOST, "elsewhere")
        self.describe(RELEASE, "6.1.0")
        self.describe(ARCH, "x86_64")

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, *values):
        return self.pack(f"{len(values)}Q", *values)

    def describe(self, feature, text):
        self.features[feature] = self.pack("I", 64) + padded(text, 64)

    def build_id(self, path, digits, mode=USER):
        digest = bytes.fromhex(digits)
        body = self.pack("i20sB3x", -1, digest, len(digest)) + padded(path, 64)
        known = self.features.get(BUILD_IDS, b"")
        self.features[BUILD_IDS] = known + self.record(67, body, mode | 1 << 15)

    def record(self, kind, body, misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def add(self, kind, body=b"", misc=0):
        self.records.append(self.record(kind, body, misc))

    def chosen(self, *pairs):
        return b"".join(data for field, data in pairs if self.fields & field)

    def add_timed(self, kind, body, pid, time, misc=0):
        trailer = self.chosen(
            (TID, self.pack("ii", pid, pid)),
            (TIME, self.words(time)),
            (ID, self.words(1)),
            (STREAM_ID, self.words(1)),
            (CPU, self.pack("II", 0, 0)),
            (IDENTIFIER, self.words(1)),
        )
        self.add(kind, body + trailer, misc)

    def exec(self, pid, name, time):
        self.add_timed(3, self.pack("II", pid, pid) + padded(name), pid, time, 1 << 13)

    def exit(self, pid, time):
        self.add_timed(4, self.pack("IIIIQ", pid, 1, pid, 1, time), pid, time)

    def mmap(self, pid, path, start, time, size=0x1000, offset=0, like=None):
        """like is the os.stat() whose device and inode it has."""
        inode = (
            (os.major(like.st_dev), os.minor(like.st_dev), like.st_ino)
            if like
            else (0, 0, 0)
        )
        body = self.pack("IIQQQIIQQII", pid, pid, start, size, offset, *inode, 0, 5, 2)
        self.add_timed(10, body + padded(path), pid, time, USER)

    def map_kernel(self, path, start, size, offset=0):
        body = self.pack("iIQQQ", -1, 0, start, size, offset) + padded(path)
        self.add_timed(1, body, 0, 0, KERNEL)

    def sample(self, pid, address, time, event=0, mode=USER, period=1, **parts):
        chain, branches = parts.get("chain", []), parts.get("branches", [])
        stack, registers = parts.get("stack", b""), parts.get("registers", [])
        filler = self.words(0x5555555555555555)
        body = self.chosen(
            (IDENTIFIER, self.words(event + 1)),
            (IP, self.words(address)),
            (TID, self.pack("II", pid, pid)),
            (TIME, self.words(time)),
            (ADDR, filler),
            (ID, self.words(event + 1)),
            (STREAM_ID, filler),
            (CPU, self.pack("II", parts.get("cpu", 0), 0)),
            (PERIOD, self.words(period)),
            (READ, self.words(*parts.get("read", []))),
            (CALLCHAIN, self.words(len(chain), *chain)),
            (RAW, self.pack("I", 12) + b"twelve bytes"),
            (
                BRANCHES,
                self.words(len(branches))
                + b"".join(self.words(*b, 0) for b in branches),
            ),
            (REGS_USER, self.words(2 if registers else 0, *registers)),
            (
                STACK_USER,
                self.words(len(stack)) + (stack and stack + self.words(len(stack))),
            ),
            (WEIGHT, filler),
            (DATA_SRC, filler),
            (TRANSACTION, filler),
            (REGS_INTR, self.words(2, 7, 7)),
            (PHYS_ADDR, filler),
            (CGROUP, self.words(parts.get("cgroup", 0))),
        )
        self.add(9, body, mode)

    def end_round(self):
        self.add(68)

    def compress(self, kind, piece=1001):
        """One zstd stream, cut without regard to records. kind is 81 or 83."""
        plain = b"".join(self.records)
        stream = subprocess.run(
            ["zstd"], input=plain, capture_output=True, check=True
        ).stdout
        self.records = []
        for start in range(0, len(stream), piece):
            part = stream[start : start + piece]
            if kind == 83:
                part = self.words(len(part)) + part + bytes(-len(part) % 8)
            self.add(kind, part)
        self.features[27] = self.pack("5I", 0, 1, 1, 1, 1 << 24)

    def attribute(self, event):
        names = [
            "mmap",
            "comm",
            "sample_id_all",
            "comm_exec",
            *self.attr.get("flags", []),
        ]
        bits = [
            FLAGS[name] if self.order == "<" else 63 - FLAGS[name] for name in names
        ]
        start = [1, 128, event, 1, self.fields, self.attr.get("read_format", 0)]
        stacks = [self.attr.get(name, 0) for name in ["branch_type", "registers"]]
        flags = sum(1 << bit for bit in bits)
        return self.pack("IIQQQQQ24xQQIiQ24x", *start, flags, *stacks, 0, 1, 3)

    def as_pipe(self):
        head = [
            self.record(64, self.attribute(n) + self.words(n + 1))
            for n in range(self.events)
        ]
        for feature, data in sorted(self.features.items()):
            head.append(
                data
                if feature == BUILD_IDS
                else self.record(80, self.words(feature) + data)
            )
        return self.words(0x32454C4946524550, 16) + b"".join(head + self.records)

    def as_file(self, long="Q"):
        ids = self.words(*range(1, self.events + 1))
        attrs = b"".join(
            self.attribute(n) + self.words(104 + 8 * n, 8) for n in range(self.events)
        )
        data, start = b"".join(self.records), 104 + len(ids) + len(attrs)
        table, at = b"", start + len(data) + 16 * len(self.features)
        for _, content in sorted(self.features.items()):
            table += self.words(at, len(content))
            at += len(content)
        sections = [104 + len(ids), len(attrs), start, len(data), 0, 0]
        header = self.words(0x32454C4946524550, 104, 144, *sections)
        header += self.pack(long, sum(1 << bit for bit in self.features)).ljust(
            32, b"\0"
        )
        features = b"".join(content for _, content in sorted(self.features.items()))
        return header + ids + attrs + data + table + features
