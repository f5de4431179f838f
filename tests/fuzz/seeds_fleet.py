"""Seeds for a fleet's replies, in the order in which fuzz_fleet.c's reports ask."""

import struct
from collections.abc import Iterator

from common import Tools

BEGIN, END = 1_767_225_600 * 10**9, 1_767_225_660 * 10**9
RUN, LABELS, CLOCK, WAIT, COMM, STACK, IMAGE, MAIN, JIT = 1, 2, 3, 4, 5, 6, 7, 8, 9
COLUMNS = """kind labels event time cpu tid tgid comm cgroup application stack
    displacement""".split()


def numbers(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def array(*values: int) -> bytes:
    return bytes([len(values)]) + numbers(*values)


def texts(*values: str) -> bytes:
    return b"".join(bytes([len(value)]) + value.encode() for value in values)


def reply(*rows: bytes) -> bytes:
    return b"".join(b"\xfe" + row for row in rows) + b"<|>"


OPENING = reply() * 2 + reply(struct.pack("<IIQ16sHBB", 1, 1, 1, b"secret", 0, 0, 0))
EXTENT = reply(numbers(BEGIN, END))
NAME = reply(numbers(COMM) + texts("name"))
IMAGES = reply(
    numbers(IMAGE)
    + struct.pack("<I", 0)
    + texts("/bin/mill", "abcd")
    + struct.pack("<II", 0, 3)
    + texts("", "")
    + struct.pack("<IQ", 0, 0)
)
STACKS = reply(numbers(STACK) + array(MAIN, JIT) + array(4, 8))
CODE = (
    reply(
        numbers(MAIN, IMAGE) + texts("main") + numbers(0x1000, 64, 0),
        numbers(JIT, IMAGE) + texts("") + numbers(0x2000, 0, 1),
    )
    + reply(numbers(10, IMAGE) + texts("late") + numbers(0x2000, 64, 1))
    + IMAGES
)


def runs(labelled: bool = False, totals: bool = True) -> bytes:
    """One run, its totals and accounts, and the events."""
    key = b"\0" + numbers(RUN, LABELS if labelled else 0)
    run = key + struct.pack("<IQQBHHQ", 0, 1, 5, 1, 20454, 20454, 10**9)
    run += texts("0123456789abcdef", "host", "boot", "6.1", "x86_64", "CPU", "all", "")
    run += struct.pack("<III", 0, 0, 1) + numbers(BEGIN, END, 0)
    run += (b"\1" + texts("b") if labelled else b"\0") + array(BEGIN) + array(END)
    accounts = (key + numbers(id, BEGIN, END) + array(5, 5) for id in [CLOCK, WAIT])
    events = (
        numbers(id) + texts(name) + struct.pack("<QIII", 1000, 0, 0, flags) + texts("", "")
        for id, name, flags in [(CLOCK, "cpu-clock", 7), (WAIT, "blocked", 15)]
    )
    return reply(run) + reply(*accounts) * (1 + totals) + reply(*events)


def factor(name: str) -> int:
    power = 0 if name in ["application", "stack"] else COLUMNS.index(name) + 1
    return int(0x9E3779B97F4A7C15**power)


def sums(**values: int) -> bytes:
    """Five samples in MAIN, with the key of op_fleet_sums.c."""
    asked = [name for name in COLUMNS if name in values]
    key = MAIN + sum(
        values[name] * factor(name)
        for name in asked
        if name != "comm" or "stack" in values  # alone, it is only filtered by
    )
    return reply(numbers(*(values[name] for name in asked), key % 2**64, 5, 5000))


def fleet(_: Tools) -> Iterator[bytes]:
    code = {"event": CLOCK, "displacement": 4}
    task = {"comm": COMM, "stack": STACK, **code}
    process = {"tgid": 1, "application": IMAGE, **task}
    stacks = STACKS + CODE
    flat = reply(numbers(MAIN, IMAGE) + texts("main") + numbers(0, 64, 0)) + IMAGES
    wait = sums(kind=RUN, event=WAIT, application=IMAGE, stack=STACK, displacement=0)
    grouped = sums(kind=RUN, labels=LABELS, event=CLOCK, time=BEGIN // 10**9)
    exported = sums(cgroup=0, **process)
    conversations = [
        runs() + sums(**task) + NAME + stacks,
        runs() + sums(time=BEGIN, tid=1, **process) + NAME + stacks,
        runs() + wait + stacks,
        runs() + sums(application=IMAGE, **code) + flat,
        runs(totals=False) + sums(**code) + flat,
        runs(labelled=True) + grouped,
        NAME + runs() + NAME + sums(comm=COMM, **code) + NAME + flat,
        EXTENT + runs() + IMAGES + exported + NAME + stacks,
    ]
    for choice, conversation in enumerate(conversations):
        yield bytes([choice]) + OPENING + conversation
