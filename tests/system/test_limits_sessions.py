"""The limits on sessions and their reports in doc/limits.md."""

import os
import shutil

import perf_data as p
import pytest
from limits import GIB, MIB, capped, capped_report, refusal, run_import, zstd_padded
from made_elf import uleb
from segment_reader import TABLES, open_envelope, xxh3

CURRENT = "oprofile_data/samples/current"
ENVELOPE = 12  # bytes before the content of a file


def import_samples(box, milliseconds, since=1_600_000_000):
    made = p.Recording(flags=["use_clockid"])
    made.features[p.CLOCK_DATA] = made.pack("IIQQ", 1, 1, since * p.SECOND, 0)
    for time in milliseconds:
        made.sample(7, 0x1000, time * 1_000_000 + 1)
    run_import(box, made.as_file(), "--resolution=1ms")


@pytest.mark.parametrize("name, limit, samples", [("*.seg", GIB, 0), ("manifest", 64 * MIB, 1)])
def test_file_of_a_session_past_its_limit_is_not_read(box, name, limit, samples):
    import_samples(box, [0])
    (path,) = box.dir.glob(f"{CURRENT}/{name}")
    os.truncate(path, limit + 1)
    result = capped(box, "opreport", "--format=folded", status=None)
    assert f"{limit} bytes" in result.stderr
    assert len(result.stdout.splitlines()) == samples


def column(data):
    return uleb(len(data)) * 2 + data


def signed(number):
    return uleb(2 * abs(number) - (number < 0))


def rewrite_segment(box, rows={}, size=0, **columns):
    """Replace the numbers of rows of some tables, and some columns, named TABLE_FIELD."""
    (path,) = box.dir.glob(f"{CURRENT}/*.seg")
    old = path.read_bytes()
    stream = open_envelope(old, b"OPSCOPEs")

    def next_column(name):
        start = ENVELOPE + stream.tell()
        stream.column()
        return columns.get(name, old[start : ENVELOPE + stream.tell()])

    stream.read(16)
    for _ in "first", "last", "samples", "resolution", "merged away", "texts":
        stream.varint()
    new = old[: ENVELOPE + stream.tell()] + next_column("texts")
    for table, fields in TABLES.items():
        count = stream.varint()
        new += uleb(rows.get(table, count))
        for name in " ".join(names for names, _, _ in fields if count).split():
            new += next_column(f"{table}_{name}")
    new = new.ljust(size - 8, b"\0")
    path.write_bytes(new + xxh3(new).to_bytes(8, "little"))


@pytest.mark.parametrize("size, texts", [(4096, 2048 * 4096 + 1), (MIB, GIB + 1)])
def test_segment_that_unpacks_to_too_much(box, size, texts):
    import_samples(box, [0])
    packed = zstd_padded(b"", texts)
    rewrite_segment(box, size=size, texts=uleb(texts) + uleb(len(packed)) + packed)
    assert "limit of 1024 MiB, or of 2048 times its size" in refusal(box, "opreport")


def test_head_of_a_volume(box, source_dir):
    """Zeros at its end say that its head is all of it."""
    shutil.copytree(source_dir / "tests/fixtures/format-2", box.dir / "oprofile_data")
    whole = capped_report(box).total
    path = min(box.dir.glob(f"{CURRENT}/*.hours"))
    os.truncate(path, GIB + 1 + 8)
    found = capped_report(box)
    assert path.name in found.stderr and "damaged" in found.stderr
    assert 0 < found.total == whole - found.json["damaged_samples"] < whole


@pytest.mark.parametrize("since, year", [(0, "1970"), (9_000_000_000, "2116")])
def test_time_of_an_import(box, since, year):
    import_samples(box, [0], since)
    (run,) = capped_report(box, "--stats").json["runs"]
    assert run["begin"][:4] == run["end"][:4] == year


@pytest.mark.parametrize("seconds, year", [(-9_000_000_000, "1966"), (9_000_000_000, "2223")])
def test_time_in_a_report(box, seconds, year):
    import_samples(box, [0])
    time = column(signed(seconds * p.SECOND))
    rewrite_segment(box, runs_begin=time, runs_end=time)
    (run,) = capped_report(box, "--stats").json["runs"]
    assert run["begin"][:4] == run["end"][:4] == year


@pytest.mark.long
@pytest.mark.parametrize("slices", [1_000_000, 1_000_001])
def test_slices_of_time(box, slices):
    import_samples(box, [0, slices - 1])
    words = ["opreport", "--by=time:1ms", "--format=csv"]
    if slices > 1_000_000:
        assert "more than 1000000 slices" in refusal(box, *words)
    else:
        assert capped(box, *words).stdout.count("\n") == 1 + slices


@pytest.mark.long
@pytest.mark.parametrize("calls", [5_000_000, 5_000_001])
def test_calls_in_a_flame_graph(box, calls):
    """Stacks of 100 frames, which differ in their outermost, below one [truncated]."""
    made = p.Recording(fields=p.IP | p.TID | p.TIME | p.PERIOD | p.CALLCHAIN)
    made.mmap(7, "/nowhere", 0x1000, 1, size=MIB)
    for done in range(1, calls, 100):
        chain = [0x1001] * (min(100, calls - done) - 1) + [0x2000 + done // 10]
        made.sample(7, chain[0], 2, chain=[p.IN_USER, *chain])
    run_import(box, made.as_file())
    words = ["opreport", "--format=html", "-o", "page.html"]
    if calls > 5_000_000:
        assert "over 5000000 distinct calls" in refusal(box, *words)
    else:
        capped(box, *words)
        assert (box.dir / "page.html").read_text().rstrip().endswith("</html>")


@pytest.mark.long
def test_calls_in_a_flame_graph_of_one_segment(box):
    """A function that calls itself. A lone segment is not merged into anything."""
    import_samples(box, [0])
    calls = 5_000_001
    chain, innermost = column(bytes(calls)), column(signed(calls - 1))
    columns = {"stacks_caller": chain, "stacks_frame": chain, "counts_stack": innermost}
    rewrite_segment(box, {"stacks": calls}, **columns)
    assert "over 5000000 distinct calls" in refusal(box, "opreport", "--format=html")
