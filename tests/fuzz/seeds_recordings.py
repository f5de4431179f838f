"""Seeds for sessions, perf.data and trace.dat."""

import random
import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from common import TOP, Tools, sized

# The system tests' writers of these formats, which have no annotations.
sys.path.append(str(TOP / "tests/system"))
perf_data = import_module("perf_data")
trace_dat: Any = import_module("trace_dat")
trace_dat.PAGE = 512  # or most mutations would fall on padding

SESSION_USES = range(21)  # see session_use.c
TRACE_OUTPUTS = range(11)  # see fuzz_trace.c
FILTERS = [
    'sched_switch: prev_pid == 7 && (next_comm ~ "task*" || !(prev_state & 3))',
    "sched:sched_wak*,irq: common_pid != 0x29",
    'print: buf =~ "^mark" || ip >= 10',
]


def loose(tools: Tools, suffix: str) -> bytes:
    if not (tools.scratch / "loose").exists():
        tools.run(tools.build / "fuzz-loosen")
    return min(tools.scratch.glob(f"loose/*{suffix}")).read_bytes()


def segment(tools: Tools) -> Iterator[bytes]:
    return (bytes([use]) + loose(tools, ".seg") for use in SESSION_USES)


def history(tools: Tools) -> Iterator[bytes]:
    for use in SESSION_USES:
        yield bytes([1, use]) + loose(tools, "manifest")
        for level, suffix in enumerate([".seconds", ".minutes", ".hours"]):
            yield bytes([0, use, level]) + loose(tools, suffix)


def recording(order: str, fields: int, **attr: Any) -> Any:
    made = perf_data.Recording(order, fields, events=2, **attr)
    kernel = 0xFFFFFFFF81000000
    made.build_id("/bin/a", "ab" * 20)
    made.features[perf_data.CLOCK_DATA] = made.pack("IIQQ", 1, 1, 18 * 10**17, 1)
    made.map_kernel("[kernel.kallsyms]_text", kernel, 1 << 24, kernel)
    made.map_kernel("/lib/modules/ext4.ko", kernel + (1 << 24), 1 << 16)
    made.exec(7, "a", 10)
    made.mmap(7, "/bin/a", 0x1000, 11)
    made.mmap(7, "//anon", 0x4000, 12)
    made.add_timed(7, made.pack("IIIIQ", 8, 7, 8, 7, 13), 8, 13)  # fork
    made.add_timed(17, made.pack("QIHH", 1 << 63, 64, 1, 0) + b"bpf_f\0\0\0", 0, 14)
    made.add_timed(19, made.words(5) + perf_data.padded("/a.slice"), 7, 15)
    parts = {
        "chain": [perf_data.IN_KERNEL, kernel + 8, perf_data.IN_USER, 0x1010, 0x4020],
        "branches": [(0x1020, 0x1000)],
        "registers": [0x7010, 0x7000, 0x1010],
        "stack": made.words(0x1020, 0, 0x7020, 0x4010),
        "read": [2, 100, 1, 200, 2],
        "cgroup": 5,
    }
    made.sample(8, 0x4010, 30, event=1, **parts)
    made.sample(7, kernel + 8, 20, mode=perf_data.KERNEL, **parts)
    made.end_round()
    made.add_timed(2, made.words(1, 3), 7, 31)  # lost
    made.add_timed(5, made.words(32, 1, 1), 7, 32)  # throttled
    made.sample(7, 0x1010, 2 * perf_data.SECOND, **parts)
    made.exit(7, 3 * perf_data.SECOND)
    return made


def perf(_: Tools) -> Iterator[bytes]:
    usual = perf_data.IP | perf_data.TID | perf_data.TIME | perf_data.IDENTIFIER
    every = (1 << 20) - 1 | perf_data.CGROUP
    rich = {"read_format": 12, "registers": 0x1C0}
    chains = recording("<", usual | perf_data.CALLCHAIN | perf_data.PERIOD)
    for made in chains, recording("<", every, **rich), recording(">", every, **rich):
        for form in made.as_file(), made.as_pipe():
            yield from (b"\0" + form, b"\1" + form)
    records, chains.records = chains.records, []
    yield b"\2" + sized(chains.as_pipe()) + b"".join(records)
    for record in records[2:4] + records[8:10]:
        yield b"\3" + chains.attribute(0)[:112] + record


def made_trace(order: str, word: int) -> Any:
    made = trace_dat.Trace(order, word, tasks={7: "seven", 41: "a b"})
    trace_dat.add_calls(made, random.Random(1), 12, longest=4)
    made.lose(0, 3)
    trace_dat.add_mixture(made, random.Random(2), 24, instances=("", "", "", "other"))
    made.add(10**13, 0, 7, "packet", 4, 2, b"abcd")
    return made


def trace(_: Tools) -> Iterator[bytes]:
    little, big = made_trace("<", 8), made_trace(">", 4)
    forms = [little.version7(), big.version6(), little.version7(compressed=True)]
    for output in TRACE_OUTPUTS:
        yield bytes([output]) + b"\n" + forms[output % 2]
    for text, form in zip(FILTERS, forms):
        yield b"\0" + text.encode() + b"\n" + form
