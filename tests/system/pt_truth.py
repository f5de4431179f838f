"""Intel PT recordings of single-stepped programs, with what those really executed."""

import collections
import enum
import os
import re
import shutil
import struct
from pathlib import Path

import pytest
from perf_data import perf

BUILD = Path(os.environ.get("OPSCOPE_BUILD_DIR", Path(__file__).parents[2] / "build"))
Kind = enum.IntEnum(
    "Kind",
    "PLAIN JUMP CALL TAKEN NOT_TAKEN INDIRECT_JUMP INDIRECT_CALL RETURN SYSTEM_CALL",
    start=0,
)
Fact = collections.namedtuple("Fact", "address time tid cpu kind is_lost")
Truth = collections.namedtuple("Truth", "path facts")
AUXTRACE = 71
PSB = b"\x02\x82" * 8
EVERYTHING = ["3", "signal", "deep", "jump", "threads"]


def tool(box, name="pt-truth"):
    """One of the build's test programs, where any user can run it."""
    if not (BUILD / name).exists():
        pytest.skip("needs libipt on x86-64")
    copy = box.programs.parent / name
    return copy if copy.exists() else shutil.copy(BUILD / name, copy)


def step(box, program, *arguments, options=(), name="pt.data"):
    """Step through a program. The options are those of `pt-truth --help`."""
    path, facts = box.dir / name, box.dir / f"{name}.truth"
    box.run(tool(box), "-o", path, "--truth", facts, *options, program, *arguments)
    rows = struct.iter_unpack("QQIHBB", facts.read_bytes())
    return Truth(path, [Fact(*row) for row in rows])


def trace_of(path):
    """[(CPU, offset, bytes)] of the pieces of trace in a perf.data file."""
    data, pieces = path.read_bytes(), []
    at, size = struct.unpack_from("QQ", data, 40)
    end = at + size
    while at < end:
        kind, length = struct.unpack_from("I2xH", data, at)
        if kind == AUXTRACE:
            size, offset, cpu = struct.unpack_from("QQ16xi", data, at + 8)
            pieces.append((cpu, offset, data[at + length : at + length + size]))
            length += size
        at += length
    return pieces


def by_thread(instructions):
    """{tid: [address, ...]} of what was not lost."""
    threads = collections.defaultdict(list)
    for one in instructions:
        if not one.is_lost:
            threads[one.tid].append(one.address)
    return dict(threads)


def decoded_by_perf(box, path, timed=True):
    """Its instructions as facts without CPU or kind, and its complaints."""
    fields = "tid,time,ip" if timed else "tid,ip"
    words = ["script", "-f", "-i", path, "--itrace=i0nse", "--ns", "-F", fields]
    facts, errors = [], []
    # perf looks for files among the mounts of whichever process now has a traced pid.
    alone = ["unshare", "--pid", "--fork", "--mount-proc"] * (box.uid == 0)
    for line in box.run(*alone, *perf(box, *words)).stdout.splitlines():
        if row := re.fullmatch(r" *(\d+) +(?:(\d+)\.(\d{9}): +)?([0-9a-f]+)", line):
            time = int(row[2] + row[3]) if timed else None
            facts.append(Fact(int(row[4], 16), time, int(row[1]), None, None, False))
        else:
            errors.append(line)
    return facts, errors
