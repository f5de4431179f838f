"""optrace's reports of instruction traces as values, and traces made by hand."""

import collections
import re
import struct

from perf_data import CPU, IDENTIFIER, IP, TID, TIME, Recording

Line = collections.namedtuple("Line", "comm tid cpu time text")
Instruction = collections.namedtuple(
    "Instruction", "address function code tid cpu time is_lost", defaults=[False]
)
Call = collections.namedtuple("Call", "name depth duration note tid")
LEAD = re.compile(r" *(.*?)-(-?\d+) +\[(\d+|---)\] +(\d+)\.(\d{9}) (.*)")


def lines(box, *words):
    found = []
    for text in box.run("optrace", "report", *words).stdout.splitlines()[1:]:
        comm, tid, cpu, seconds, part, rest = LEAD.fullmatch(text).groups()
        cpu = None if cpu == "---" else int(cpu)
        found.append(Line(comm, int(tid), cpu, int(seconds + part), rest))
    return found


def stretches(box, *words):
    """The instructions before, between and after the gaps, and the gaps' reasons."""
    parts, reasons = [[]], []
    for line in lines(box, "--insn", *words):
        if line.text.startswith("[GAP: "):
            reasons.append(line.text[6:-1])
            parts.append([])
        else:
            address, function, code = line.text.split(None, 2)
            parts[-1].append(Instruction(int(address, 16), function, code, *line[1:4]))
    return parts, reasons


def instructions(box, *words):
    parts, reasons = stretches(box, *words)
    assert reasons == []
    return parts[0]


def calls(box, *words):
    """In the order in which they end."""
    found = []
    for line in lines(box, "--calls", *words):
        duration, _, text = line.text.partition("| ")
        ending = re.fullmatch(r"( *)(?:(.*)\(\);|\} /\* (.*?)(?:, (.*))? \*/)", text)
        if ending:
            duration = int(duration.replace(".", "")) if duration.strip() else None
            name, depth = ending[2] or ending[3], len(ending[1]) // 2
            found.append(Call(name, depth, duration, ending[4], line.tid))
    return found


def pieces(data):
    """(start, size) of the bytes of each piece of trace in a perf.data."""
    at, size = struct.unpack_from("QQ", data, 40)
    end = at + size
    while at < end:
        kind, _, length, extra = struct.unpack_from("IHHQ", data + bytes(8), at)
        at += length
        if kind == 71:
            yield at, extra
            at += extra


def tsc(time):
    return b"\x19" + time.to_bytes(7, "little")


def with_address(opcode, address):
    if address is None:
        return bytes([opcode])
    return bytes([opcode | 0xC0]) + struct.pack("<Q", address)


def tip(address):
    return with_address(0x0D, address)


def enable(address):
    return with_address(0x11, address)


def disable(address=None):
    return with_address(0x01, address)


def fup(address):
    return with_address(0x1D, address)


def tnt(outcomes):
    """Like "TTN"."""
    return bytes([int("1" + outcomes.translate({84: 49, 78: 48}) + "0", 2)])


def mode(bits):
    return b"\x99" + bytes([1 if bits == 64 else 2])


def psb(time, address=None):
    state = mode(64) + (fup(address) if address else b"")
    return b"\x02\x82" * 8 + tsc(time) + state + b"\x02\x23"


class MadeUp(Recording):
    """The trace of CPU 0, whose time stamps are nanoseconds."""

    PMU, HAS_TSC = 8, 1 << 10

    def __init__(self):
        super().__init__(fields=IP | TID | TIME | CPU | IDENTIFIER)
        self.offset = 0
        facts = [self.PMU, 0, 1, 0, 1, self.HAS_TSC, 1 << 11, 3, 0, 1]
        self.add(70, self.words(1, *facts))

    def attribute(self, event):
        start = self.pack("IIQ", self.PMU, 128, self.HAS_TSC)
        return start + super().attribute(event)[len(start) :]

    def switch(self, old, new, time):
        self.add_timed(15, self.pack("II", new, new), old, time, 1 << 13)

    def ring_was_full(self, time):
        self.add_timed(11, self.words(0, self.offset, 1), 1, time)

    def trace(self, *packets):
        data = b"".join(packets)
        padding = bytes(-len(data) % 8)
        head = self.pack("QQQIiII", len(data + padding), self.offset, 0, 0, -1, 0, 0)
        self.records.append(self.record(71, head) + data + padding)
        self.offset += len(data)
