"""The limits on trace.dat and its reports in doc/limits.md."""

import zlib

import pytest
from limits import MIB, capped, long, refusal, succeeds, write_sparse, zstd_padded
from trace_dat import EVENTS, PAGE, Trace

OPTIONS, BUFFER, UNAME, UNKNOWN = 0, 3, 5, 99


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
    result = capped(box, "optrace", "report")
    assert result.stdout.count("sys_exit") == events
    assert ("damaged" in result.stderr) == (not events)


class Chained(Trace):
    """It has one event, and takes more sections of options before its own."""

    def __init__(self):
        super().__init__(cpus=1)
        self.add(1, 0, 7, "sys_exit", 1, 0)

    def _compressed(self, data, size=0):
        size = max(size, len(data))
        packed = zstd_padded(data, size)
        return self.pack("II", len(packed), size) + packed

    def save(self, box, sections):
        """Each is a list of options, and a size to fill up to when it is unpacked."""
        content = bytearray(self.version7(compressed=True).replace(b"zlib\0", b"zstd\0", 1))
        link = content.index(b"zstd\0") + 7
        for options, size in sections:
            data = self._options([*options, (OPTIONS, content[link : link + 8])])
            content[link : link + 8] = self.pack("Q", len(content))
            content += self._section(OPTIONS, self._compressed(data, size), True)
        (box.dir / "trace.dat").write_bytes(content)


def assert_read_or_damaged(box, is_read):
    if is_read:
        assert "sys_exit" in capped(box, "optrace", "report").stdout
    else:
        assert "damaged" in refusal(box, "optrace", "report")


@pytest.mark.parametrize("count, is_read", [(4096, True), (4097, False)])
def test_sections(box, count, is_read):
    Chained().save(box, [([], 0)] * (count - 1))
    assert_read_or_damaged(box, is_read)


@pytest.mark.parametrize(
    "count, size, is_whole", [long(3, 256 * MIB, True), (1, 256 * MIB + 1, False)]
)
def test_size_of_sections(box, count, size, is_whole):
    """Without its options, the trace is read as far as it can be."""
    Chained().save(box, [([], size)] * count)
    result = capped(box, "optrace", "report")
    assert "sys_exit" in result.stdout
    assert ("truncated" in result.stderr) == (not is_whole)


@pytest.mark.long
def test_many_large_sections(box):
    Chained().save(box, [([], 256 * MIB)] * 1000)
    assert_read_or_damaged(box, False)


@pytest.mark.long
def test_many_small_texts(box):
    """They would take several times their 200 MB."""
    trace = Chained()
    texts = trace._options([(UNAME, b"")]) * 32 * MIB
    trace._options = lambda options: texts * (len(options) == 1) + Trace._options(trace, options)
    trace.save(box, [([], 0)])
    assert_read_or_damaged(box, False)


def test_options_that_lead_to_themselves(box):
    trace = Chained()
    trace.options = [(UNKNOWN, b"")] * 20_000
    content = trace.version7()
    link = content.index(b"none\0") + 6
    (box.dir / "trace.dat").write_bytes(content[:-8] + content[link : link + 8])
    assert "damaged in its options" in refusal(box, "optrace", "report")


@pytest.mark.parametrize("size, is_read", [long(256 * MIB, True), (256 * MIB + 1, False)])
def test_size_of_a_text(box, size, is_read):
    """The names of tasks, which are the last part before the CPUs of version 6."""
    trace = Chained()
    head = trace._start(6) + b"".join(trace._descriptions()[:-1]) + trace.pack("Q", size)
    rest = trace.pack("I", 1) + trace._flyrecord(len(head) + size + 4, "")
    write_sparse(box.dir / "trace.dat", {0: head, len(head) + size: rest})
    assert_read_or_damaged(box, is_read)


@pytest.mark.parametrize("length, is_read", [(255, True), (256, False)])
def test_name(box, length, is_read):
    trace = Trace(cpus=1)
    trace.add(1, 0, 7, "sys_exit", 1, 0, instance="i" * length)
    (box.dir / "trace.dat").write_bytes(trace.version7())
    assert_read_or_damaged(box, is_read)


def save_rings(box, count, page_size):
    """Version 7 with as many rings, of 8,192 CPUs, which all share one page."""
    trace = Chained()
    page, trace.cpus = trace.pages("", 0), 0
    at = 4 * MIB
    for first in range(0, count, 8192):
        cpus = min(8192, count - first)
        head = trace.pack("Q", at) + b"i%d\0local\0" % first + trace.pack("II", page_size, cpus)
        table = b"".join(trace.pack("IQQ", cpu, at + 16, page_size) for cpu in range(cpus))
        trace.options.append((BUFFER, head + table))
    content = trace.version7()
    assert len(content) < at
    pieces = {0: content, at: trace._section(BUFFER, page)}
    write_sparse(box.dir / "trace.dat", pieces, at + 16 + page_size)


@pytest.mark.parametrize(
    "count, page_size, is_read",
    [
        long(65536, PAGE, True),
        long(65537, PAGE, False),
        (1, 128, False),
        (1, 256, True),
        (1, MIB, True),
        (1, 2 * MIB, False),
        long(512, MIB, True),
        (513, MIB, False),
    ],
)
def test_rings_and_their_pages(box, count, page_size, is_read):
    save_rings(box, count, page_size)
    if is_read:
        assert capped(box, "optrace", "report").stdout.count("sys_exit") == count
    else:
        assert "damaged in its table of CPUs" in refusal(box, "optrace", "report")


def test_depth_of_calls(box):
    trace, names = Trace(cpus=1), ["schedule"] * 1024 + ["vfs_read", "ext4_read"]
    for depth, name in enumerate(names):
        trace.enter(1 + depth, 0, 7, name, depth)
    for depth, name in reversed(list(enumerate(names))):
        trace.leave(9999 - depth, 0, 7, name, depth, 1 + depth)
    (box.dir / "trace.dat").write_bytes(trace.version7())
    for view in "--summary=functions", "--format=chrome":
        shown = capped(box, "optrace", "report", view).stdout
        assert "vfs_read" in shown and "ext4_read" not in shown


@pytest.mark.long
@pytest.mark.parametrize("events, repeats", [(1000, 5000), (141, 35461)])
def test_events_in_a_timeline(box, events, repeats):
    """5,000,000 and 5,000,001."""
    trace = Trace(cpus=1)
    trace.repeats = repeats
    for time in range(events):
        trace.add(1 + time, 0, 7, "softirq_entry", 1)
    (box.dir / "trace.dat").write_bytes(trace.version7())
    words = ["optrace", "report", "--format=html", "-o", "page.html"]
    if events * repeats > 5_000_000:
        assert "5 million events" in refusal(box, *words)
    else:
        capped(box, *words)
        assert (box.dir / "page.html").read_text().rstrip().endswith("</html>")


@pytest.mark.long
def test_fields_in_a_timeline(box, monkeypatch):
    fields = [f"u8 field{number}" for number in range(100)]
    monkeypatch.setitem(EVENTS, "odd:wide", (fields, '"%u", REC->field0'))
    trace = Trace(cpus=1)
    trace.repeats = 501
    for time in range(1000):
        trace.add(1 + time, 0, 7, "wide", *range(100))
    (box.dir / "trace.dat").write_bytes(trace.version7())
    assert "50 million fields" in refusal(box, "optrace", "report", "--format=html", "-o", "a")


@pytest.mark.long
def test_text_in_a_timeline(box):
    trace = Trace(cpus=1)
    for time in range(201_000):
        trace.add(1 + time, 0, 7, "print", 0, str(time).ljust(1000, "x"))
    (box.dir / "trace.dat").write_bytes(trace.version7())
    assert "200 million bytes" in refusal(box, "optrace", "report", "--format=html", "-o", "a")
