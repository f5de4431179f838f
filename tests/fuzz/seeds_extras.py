"""Seeds for each part of fuzz_extras.c."""

import gzip
import lzma
import struct
from collections.abc import Iterator

import seeds_rings
from common import Tools
from seeds_binaries import INLINES, LINES, X86_64, build
from seeds_recordings import perf_data, recording

DIR_FORMAT = 24
EXCEPTION = b"Code: 497. DB::Exception: agent: Not enough\nprivileges for sesame.\r\n"


def modules(tools: Tools) -> Iterator[bytes]:
    module = build(tools, X86_64)
    zstd = tools.run("zstd", "-c", "out")
    forms = gzip.compress(module, mtime=0), zstd, lzma.compress(module, preset=0)
    return (bytes([choice]) + form for choice, form in enumerate(forms))


def packed_here(_: Tools) -> Iterator[bytes]:
    return (struct.pack("<BH", choice, 1 << 15) + b"again" for choice in (0, 1, 3))


def boot_images(_: Tools) -> Iterator[bytes]:
    yield bytes(0x202) + b"HdrS" + struct.pack("<8xH", 0x10) + b"6.1.0 (a@b)\0"
    image = bytes(0x38) + b"ARM\x64Linux version %s, Linux version 6.1.0 (a@b)\n"
    yield from (image, gzip.compress(image, mtime=0))
    yield bytes(4) + b"zimg"


def dwz(tools: Tools) -> Iterator[bytes]:
    binary = build(tools, X86_64, "-gdwarf-4")
    names = "one", "two", "common.debug"
    one, two, common = (tools.scratch / name for name in names)
    for choice, options in (INLINES, ""), (LINES, ""), (INLINES, "--dwarf-5"):
        one.write_bytes(binary)
        two.write_bytes(binary)
        tools.run("dwz", *options.split(), "-m", common.name, one, two)
        yield common.read_bytes() + b"<.dwz>" + bytes([choice]) + one.read_bytes()
        common.unlink()


def directories(_: Tools) -> Iterator[bytes]:
    fields = perf_data.IP | perf_data.TID | perf_data.TIME | perf_data.IDENTIFIER
    for order, packs in ("<", False), (">", False), ("<", True):
        made = recording(order, fields | perf_data.CALLCHAIN)
        made.features[DIR_FORMAT] = made.words(1)
        records, threads = made.records, []
        for first in range(2, 5):
            made.records = records[first::3]
            if packs:
                made.compress(81, piece=100)
            threads.append(b"".join(made.records))
        made.records = records[:2]
        yield b"<data>".join([made.as_file(), *threads])


def replies(_: Tools) -> Iterator[bytes]:
    chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked"
    for status, headers, body in [
        (200, "HTTP/1.1 200 OK\r\nContent-Length: 2", b"\xfe\x01"),
        (200, chunked + "\r\nContent-Encoding: gzip", gzip.compress(EXCEPTION, mtime=0)),
        (500, "HTTP/2 500\r\nX-ClickHouse-Exception-Code: 497", EXCEPTION),
        (401, "HTTP/1.0 401 Unauthorized", b"<html>"),
    ]:
        for piece, second_size in (6, 0), (4095, 40000):
            start = struct.pack("<HBHH", status, 0, piece, second_size)
            yield start + headers.encode() + b"\r\n\r\n" + body


def extras(tools: Tools) -> Iterator[bytes]:
    # In the order of the target's choices.
    makers = [modules, packed_here, boot_images, dwz, directories, directories]
    for choice, maker in enumerate([*makers, seeds_rings.rings, replies]):
        yield from (bytes([choice]) + seed for seed in maker(tools))
