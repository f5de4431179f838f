"""The limits of small parsers in doc/limits.md: input at each is taken, and one more is refused."""

import gzip
import lzma
import os
import re
import signal
import struct
from pathlib import Path

import perf_data
import pytest
from limits import GIB, KIB, MIB, capped_report, caps, succeeds, write_sparse
from sandbox import read_until, wait_until


@pytest.fixture
def parses(box, build_dir):
    """Whether a fuzz target, which is the parser without its program, takes an input."""
    if not (build_dir / "fuzz-replay").exists():
        pytest.skip("needs 'make fuzz-replay'")

    def feed(target, choice, data):
        (box.dir / "input").write_bytes(bytes([choice]) + data)
        return succeeds(box, build_dir / "fuzz-replay", target, "input")

    return feed


def listed(count, form):
    return b",".join(form % number for number in range(count))


def sized(data):
    return b"\0" + struct.pack("<I", len(data)) + data


def kernel_config(size):
    return gzip.compress(b"CONFIG_ARM64=y\nCONFIG_PERF_EVENTS=y\n".ljust(size, b"\n"), 1)


PARSERS = {
    "oprofiled.conf": (64 * KIB, "config", 0, lambda n: b"\n" * n),
    "its lines of one key": (64, "config", 0, lambda n: b"debug-dir = /a\n" * n),
    "paths in a list": (1024, "config", 1, lambda n: b"IMAGE_FILTER=" + listed(n, b"/%d")),
    "events": (24, "config", 1, lambda n: b"CHOSEN_EVENTS_0=" + listed(n, b"e%d")),
    "kernel configuration": (4 * MIB, "config", 2, kernel_config),
    "duration": (36600, "spec", 2, lambda n: b"%dd" % n),
    "line of a JIT map": (64 * KIB, "jit", 0, lambda n: sized(b"10 10 f".ljust(n - 1) + b"\n")),
    "JIT function": (16 * MIB, "jit", 0, lambda n: sized(b"10 %x f\n" % n)),
    "C++ name": (8 * KIB, "jit", 2, lambda n: b"_Z%d" % (n - 7) + b"f" * (n - 7) + b"v"),
    "events in perf.data": (16384, "perf", 1, lambda n: perf_data.Recording(events=n).as_pipe()),
}


@pytest.mark.parametrize("name", PARSERS)
def test_parser(parses, name):
    limit, target, choice, make = PARSERS[name]
    assert parses(target, choice, make(limit))
    assert not parses(target, choice, make(limit + 1))


def test_daemonrc(unprivileged):
    path = unprivileged.mkdir(unprivileged.home / ".oprofile") / "daemonrc"
    for size, is_taken in (MIB, True), (MIB + 1, False):
        path.write_text("SESSION_DIR=" + str(unprivileged.dir).ljust(size - 12, "\n"))
        os.chown(path, unprivileged.uid, -1)
        assert succeeds(unprivileged, "opcontrol", "--status") == is_taken


@pytest.mark.long
def test_minidebuginfo(box, parses):
    (box.dir / "f.c").write_text("static void f(void) {} void *g = f;")
    box.run("gcc", "-shared", "-nostdlib", "f.c", "-o", "full")
    for size, is_taken in (256 * MIB - 1, True), (256 * MIB, False):
        padded = (box.dir / "full").read_bytes().ljust(size, b"\0")
        (box.dir / "mini").write_bytes(lzma.compress(padded, preset=0))
        box.run("objcopy", "-S", "--add-section=.gnu_debugdata=mini", "full", "bare")
        assert parses("elf", 0, (box.dir / "bare").read_bytes()) == is_taken


@pytest.mark.long
@pytest.mark.parametrize("size, reason", [(4 * GIB - 1, "64 KiB"), (4 * GIB, "4 GiB")])
def test_jit_map(box, workload, size, reason):
    """It has one entry, and then one endless line of zeros."""

    def ticks():
        return int(Path(f"/proc/{program.pid}/stat").read_text().split()[13])

    program = box.start(workload("jit"), 600_000, "late")
    read_until(program.stdout, "pid")
    code = re.search(r"(\w+)-\w+ rwxp", Path(f"/proc/{program.pid}/maps").read_text())[1]
    path = Path(f"/tmp/perf-{program.pid}.map")
    try:
        write_sparse(path, {0: f"{code} 1000 first\n".encode()}, size)
        operf = box.start(*caps(), "operf", "--pid", program.pid)
        read_until(operf.stderr, "Profiler started")
        enough = ticks() + 30
        wait_until(lambda: ticks() > enough, "samples")
        operf.send_signal(signal.SIGINT)
        operf.finish()
    finally:
        path.unlink()
    found = capped_report(box)
    assert "first" not in found.symbols and reason in found.stderr
