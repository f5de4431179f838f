"""The limits in doc/limits.md: input at each is taken, and one more is refused.

Both run under caps on memory and on CPU time, which a busy machine does not use up.
"""

import gzip
import lzma
import os
import struct
import subprocess
import zlib

import perf_data
import pytest
from trace_dat import PAGE, Trace

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
CAPS = ["prlimit", f"--as={GIB}", "--cpu=20"]


def succeeds(box, *words, **options):
    """Past a cap, a program is killed or says that it is out of memory."""
    result = box.run(*CAPS, *words, status=None, stdout=subprocess.DEVNULL, **options)
    assert result.returncode in (0, 1) and "memory" not in result.stderr, result.stderr
    return result.returncode == 0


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


def save_trace(box, cpus=1):
    trace = Trace(cpus=cpus)
    trace.add(1, cpus - 1, 7, "sys_exit", 1, 0)
    (box.dir / "trace.dat").write_bytes(trace.version7())


def test_numbers_in_a_list(box):
    save_trace(box)
    assert succeeds(box, "optrace", "report", "--pid=1-16384")
    assert not succeeds(box, "optrace", "report", "--pid=0-16384")


def test_trace_filter_nested_as_deep_as_it_is_long(box):
    save_trace(box)
    nested = "(" * 2045 + "id > 0" + ")" * 2045
    assert succeeds(box, "optrace", "report", "-e", "sys_exit", "-f", nested)
    assert not succeeds(box, "optrace", "report", "-e", "sys_exit", "-f", "!" + nested)


def test_cpus_in_a_trace(box):
    save_trace(box, cpus=8192)
    assert succeeds(box, "optrace", "report")
    save_trace(box, cpus=8193)
    assert not succeeds(box, "optrace", "report")


class Inflated(Trace):
    """Each CPU has one event, in a compressed chunk that is padded to chunk_size."""

    def __init__(self, cpus, chunk_size):
        super().__init__(cpus=cpus)
        for cpu in range(cpus):
            self.add(1, cpu, 7, "sys_exit", 1, 0)
        packed = zlib.compress(self.pages("", 0).ljust(chunk_size, b"\0"), 1)
        self.chunk = self.pack("II", len(packed), chunk_size) + packed

    def _compressed(self, data):
        return self.chunk if data == self.pages("", 0) else super()._compressed(data)


@pytest.mark.parametrize(
    "cpus, size, events",
    [
        (128, 4 * MIB + PAGE, 0),
        pytest.param(128, 4 * MIB, 128, marks=pytest.mark.long),
        pytest.param(1, 64 * MIB + PAGE, 0, marks=pytest.mark.long),
        pytest.param(1, 64 * MIB, 1, marks=pytest.mark.long),
    ],
)
def test_chunks_of_a_trace(box, cpus, size, events):
    (box.dir / "trace.dat").write_bytes(Inflated(cpus, size).version7(compressed=True))
    result = box.run(*CAPS, "optrace", "report")
    assert result.stdout.count("sys_exit") == events
    assert ("damaged" in result.stderr) == (not events)


@pytest.mark.parametrize("name, limit", [("*.seg", GIB), ("manifest", 64 * MIB)])
def test_file_of_a_session_past_its_limit_is_not_read(box, name, limit):
    recording = perf_data.Recording()
    recording.sample(7, 0x1000, 1)
    (box.dir / "perf.data").write_bytes(recording.as_file())
    box.run("opimport", "perf.data")
    (path,) = box.dir.glob(f"oprofile_data/samples/current/{name}")
    os.truncate(path, limit + 1)
    result = box.run(*CAPS, "opreport", status=None)
    assert f"{limit} bytes" in result.stderr


@pytest.mark.long
def test_minidebuginfo(box, parses):
    (box.dir / "f.c").write_text("static void f(void) {} void *g = f;")
    box.run("gcc", "-shared", "-nostdlib", "f.c", "-o", "full")
    for size, is_taken in (256 * MIB - 1, True), (256 * MIB, False):
        padded = (box.dir / "full").read_bytes().ljust(size, b"\0")
        (box.dir / "mini").write_bytes(lzma.compress(padded, preset=0))
        box.run("objcopy", "-S", "--add-section=.gnu_debugdata=mini", "full", "bare")
        assert parses("elf", 0, (box.dir / "bare").read_bytes()) == is_taken
