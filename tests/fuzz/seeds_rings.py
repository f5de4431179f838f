"""Rings as the BPF programs fill them, for extras_rings.c. Every stack is whole."""

import struct
from collections.abc import Iterator
from typing import Any

from common import Tools
from seeds_binaries import assemble
from seeds_recordings import perf_data

SAMPLES, WALKS, WAITS = 1, 4, 5  # the ids of events
WHOLE, NEEDS_RULE, NEEDS_MAPPING = 0, 2, 3  # how a walk in the kernel ends
COPIES_STACKS, HAS_CGROUPS, IS_SLOW = 1, 2, 4
PID, MAPPED, SP, KERNEL, UNIT = 7, 0x10000, 0x70000, 0xFFFFFFFF81000000, 1 << 56
LARGE_FRAME = 0x8010
PROGRAM = f"""
.text
.type leaf, @function; .type large, @function; .type root, @function
.ascii "code"
leaf: .cfi_startproc
  .fill 8, 1, 0x90
  .cfi_endproc
.size leaf, . - leaf
large: .cfi_startproc
  .cfi_def_cfa_offset {LARGE_FRAME}
  call leaf
  .fill 3, 1, 0x90
  .cfi_endproc
.size large, . - large
root: .cfi_startproc
  .cfi_undefined 16
  call large
  .fill 3, 1, 0x90
  .cfi_endproc
.size root, . - root
"""


def fingerprint(addresses: list[int]) -> int:
    """As op_tables.h has it, for the first image that is numbered."""
    so_far = 0
    for address in addresses:
        so_far = (so_far ^ (2 << 32 | address - MAPPED)) * 0x9E3779B97F4A7C15 % 2**64
        so_far ^= so_far >> 32
    return so_far


class Ring:
    def __init__(self, choice: int, leaf: int) -> None:
        self.made: Any = perf_data.Recording()
        self.choice, self.time = choice, 20
        self.pc, self.in_large, self.in_root = leaf + 4, leaf + 13, leaf + 21
        self.registers: bytes = self.made.words(2, 0, SP, self.pc)

    def add(self, event: int, body: bytes) -> None:
        self.time += 1
        start = struct.pack("<QQIIQ", event, self.pc, PID, PID, self.time)
        self.made.add(9, start + body, perf_data.USER)

    def part(self, kind: int, address: int, body: bytes) -> None:
        self.add(WALKS, struct.pack("<IIQ", 12 + len(body), kind, address) + body)

    def walk(self, end: int, count: int) -> None:
        """The first count frames, and the pieces of the stack that the rest need."""
        frames = [self.pc, self.in_large - 1, self.in_root - 1][:count]
        values = [0] * 7 + [SP + 8] + [0] * 25
        start = struct.pack("<4QIBx?x", 1, 1, fingerprint(frames), 0, count, end, True)
        self.part(0, SP, start + self.made.words(self.in_large, 1 << 7, *values, *frames))
        if end != WHOLE:
            self.part(1, SP, self.made.words(self.in_large, 0))
            self.part(1, SP + LARGE_FRAME - 8, self.made.words(0, self.in_root))

    def sample(self) -> None:
        copy = self.made.words(16, self.in_large, 0, 16) * bool(self.choice & COPIES_STACKS)
        cgroup = self.made.words(5) * bool(self.choice & HAS_CGROUPS)
        self.add(SAMPLES, self.made.words(0) + self.registers + copy + cgroup)

    def wait(self, begin: int, woken: int, end: int) -> None:
        body = self.made.words(begin, woken, end, end - begin, 5, KERNEL, KERNEL + 64)
        self.add(WAITS, struct.pack("<II", 4 + len(body), 2) + body + self.registers)


def processes() -> bytes:
    made = perf_data.Recording(fields=perf_data.TID | perf_data.TIME | perf_data.IDENTIFIER)
    made.add_timed(19, made.words(5) + perf_data.padded("/a.slice"), PID, 9)
    made.exec(PID, "a", 10)
    made.mmap(PID, "/bin/a", MAPPED, 11)
    made.mmap(PID, "//anon", 2 * MAPPED, 12)
    made.add_timed(17, made.pack("QIHH", 1 << 63, 64, 1, 1) + b"bpf_f\0\0\0", 0, 13)
    made.exit(PID, 200)
    return b"".join(made.records)


def rings(tools: Tools) -> Iterator[bytes]:
    binary = assemble(tools, PROGRAM)
    leaf = MAPPED + binary.index(b"code\x90") + 4
    for choice in 0, HAS_CGROUPS | IS_SLOW, COPIES_STACKS, COPIES_STACKS | HAS_CGROUPS | IS_SLOW:
        ring = Ring(choice, leaf)
        for end, count in (NEEDS_MAPPING, 0), (NEEDS_RULE, 1), (NEEDS_MAPPING, 1), (WHOLE, 3):
            ring.walk(end, count)
            ring.sample()
        ring.made.add_timed(2, ring.made.words(SAMPLES, 3), PID, 31)  # lost
        ring.walk(WHOLE, 3)
        ring.wait(UNIT - 5, UNIT + 5, UNIT + 9)
        start = struct.pack("<BHB", choice, 1000, 26)
        yield start + b"<ring>".join([b"".join(ring.made.records), processes(), binary])
