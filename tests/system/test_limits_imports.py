"""The limits on perf.data in doc/limits.md."""

import struct

import perf_data as p
import pytest
from limits import GIB, MIB, capped, capped_report, long, refusal, run_import, write_sparse

DIRECTORY_FORMAT = 24
MODULES = 0xFFFFFFFFA0000000


def with_one_sample():
    made = p.Recording()
    made.sample(7, 0x1000, 2)
    return made


def assert_taken_or_refused(box, reason, samples=1, under=(), memory=GIB):
    words = [*under, "opimport", "perf.data"]
    if reason:
        assert reason in refusal(box, *words)
    else:
        capped(box, *words, memory=memory)
        assert capped_report(box).total == samples


@pytest.mark.parametrize("count, reason", [long(1 << 22, None), ((1 << 22) + 1, "counters")])
def test_counters(box, count, reason):
    content = bytearray(with_one_sample().as_file())
    (events,) = struct.unpack_from("<Q", content, 24)
    struct.pack_into("<QQ", content, events + 128, len(content), 8 * count)
    ids = b"" if reason else struct.pack(f"<{count}Q", *range(1, count + 1))
    write_sparse(box.dir / "perf.data", {0: content + ids}, len(content) + 8 * count)
    assert_taken_or_refused(box, reason)


@pytest.mark.parametrize("size, reason", [long(256 * MIB - 1, None), (256 * MIB, "256 MiB")])
def test_section_of_the_header(box, size, reason):
    made = with_one_sample()
    content = bytearray(made.as_file())
    table = sum(struct.unpack_from("<QQ", content, 40))
    struct.pack_into("<Q", content, table + 8, size)
    write_sparse(box.dir / "perf.data", {0: content}, len(content) + size)
    assert_taken_or_refused(box, reason)


@pytest.mark.long
@pytest.mark.parametrize("count, reason", [(8192, None), (8193, "over 8192 data files")])
def test_data_files(box, count, reason):
    """With the soft limit on descriptors that most logins have. Each takes 256 KiB."""
    made, folder = with_one_sample(), box.mkdir("perf.data")
    made.features[DIRECTORY_FORMAT] = made.words(1)
    (folder / "data").write_bytes(made.as_file())
    for number in range(count):
        (folder / f"data.{number}").write_bytes(made.records[0])
    under = ["prlimit", "--nofile=1024:"]
    assert_taken_or_refused(box, reason, 1 + count, under, memory=3 * GIB)


@pytest.mark.long
def test_build_ids(box):
    made, limit = p.Recording(), 1 << 20
    made.build_id("/0000000", "ab" * 20)
    record = made.features[p.BUILD_IDS]
    records = (record.replace(b"/0000000", b"/%07d" % number) for number in range(limit + 1))
    made.features[p.BUILD_IDS] = b"".join(records)
    for number in limit - 1, limit:
        made.mmap(7, f"/{number}", number << 12, 1)
        made.sample(7, number << 12, 2)
    run_import(box, made.as_file())
    ids = {row["image"]: row["build_id"] for row in capped_report(box).json["rows"]}
    assert ids == {f"/{limit - 1}": "ab" * 20, f"/{limit}": None}


def test_modules(box):
    made, limit = p.Recording(), 16384
    for number in range(limit + 1):
        made.map_kernel(f"[m{number}]", MODULES + (number << 12), 0x1000)
    for number in limit - 1, limit:
        made.sample(7, MODULES + (number << 12), 2, mode=p.KERNEL)
    run_import(box, made.as_file())
    found = capped_report(box)
    assert found.total == 2
    modules = [row["image"] for row in found.json["rows"] if row["kind"] == "module"]
    assert modules == [f"m{limit - 1}"]


@pytest.mark.long
@pytest.mark.parametrize(
    "count, stack, is_late",
    [(1 << 21, 0, False), ((1 << 21) + 1, 0, True), (5120, 32768, False), (6400, 32768, True)],
)
def test_records_that_wait_to_be_sorted(box, count, stack, is_late):
    """The large ones take 160 and 200 MiB. There are no rounds, and the oldest comes last."""
    made = p.Recording(fields=p.IP | p.TID | p.TIME | p.STACK_USER)
    made.sample(7, 0x1000, 2, stack=bytes(stack))
    made.records *= count
    made.sample(7, 0x1000, 1)
    said = run_import(box, made.as_file())
    assert ("1 record came too late" in said) == is_late
    assert capped_report(box).total == count + 1
