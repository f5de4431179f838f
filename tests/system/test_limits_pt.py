"""The limits on instruction traces in doc/limits.md."""

import re
import struct

import pytest
from limits import MIB, capped, long, refusal, write_sparse
from pt_reports import MadeUp, disable, enable, psb, tip, tnt
from test_pt_paths import Code

REPORT = ["optrace", "report"]


def trace_of(box, functions, packets=lambda code: []):
    """A trace that starts in the first function and ends at a system call."""
    code, made = Code(box, "user", functions, 0x401000), MadeUp()
    made.exec(7, "task", 1)
    made.build_id(code.path, code.id)
    made.mmap(7, code.path, code.base, 2, size=MIB, offset=code.offset)
    made.switch(0, 7, 100)
    made.trace(psb(1000), enable(code.base), *packets(code), disable())
    return made


def report_of(box, made, *words):
    (box.dir / "trace.dat").write_bytes(made.as_file())
    return capped(box, *REPORT, *words).stdout


def test_cpus(box):
    made = trace_of(box, {"f": "syscall"})
    piece = made.records.pop()
    made.records.append(piece[:40] + struct.pack("<I", 65535) + piece[44:])
    assert "65535]" in report_of(box, made, "--insn")
    made.records[-1] = piece[:40] + struct.pack("<I", 65536) + piece[44:]
    (box.dir / "trace.dat").write_bytes(made.as_file())
    assert "CPU 65536" in refusal(box, *REPORT)


@pytest.mark.parametrize(
    "part, size, is_read",
    [
        long("symbols", 256 * MIB, True),
        ("symbols", 256 * MIB + 1, False),
        ("vdso", MIB, True),
        ("vdso", MIB + 1, False),
    ],
)
def test_saved_code(box, part, size, is_read):
    """Its index takes the place of the event's id and attributes, which move to the end."""
    content = bytearray(trace_of(box, {"f": "syscall"}).as_file())
    moved = content[104:256]
    struct.pack_into("<Q", moved, 8 + 128, len(content))
    struct.pack_into("<Q", content, 24, len(content) + 8)
    content += moved
    places = {"code": (0, 0), "symbols": (0, 0), "vdso": (0, 0), part: (len(content), size)}
    struct.pack_into("<8s6Q", content, 104, b"OPSCODE1", *sum(places.values(), ()))
    write_sparse(box.dir / "trace.dat", {0: content}, len(content) + size)
    if is_read:
        assert "syscall" in capped(box, *REPORT, "--insn").stdout
    else:
        assert f"{part} is damaged" in refusal(box, *REPORT, "--insn")


def outcomes(text):
    return [tnt(text[at : at + 6]) for at in range(0, len(text), 6)]


def recursion(box, depth, then, packets=lambda code: []):
    """main calls down, which calls itself until that many calls are under way."""
    functions = {"main": "call down; syscall", "down": f"jne 1f; call down; 1: {then}"}
    return trace_of(box, functions, lambda code: outcomes("N" * (depth - 1) + "T") + packets(code))


@pytest.mark.parametrize("frames, is_found", [(4095, True), (4096, False)])
def test_frames_that_a_jump_passes(box, frames, is_found):
    made = recursion(box, frames, "jmp *%rax", lambda code: [tip(code["main"] + 5)])
    mains = re.findall(r"/\* main|main\(\);", report_of(box, made, "--calls"))
    assert len(mains) == (1 if is_found else 2)


@pytest.mark.long
@pytest.mark.parametrize("calls, last_depth", [(1 << 20, (1 << 20) - 1), ((1 << 20) + 1, 0)])
def test_calls_under_way(box, calls, last_depth):
    made = recursion(box, calls - 1, "syscall")
    last = report_of(box, made, "--calls").rpartition("down(")[0].rpartition("| ")[2]
    assert last == (f"[depth {last_depth}] " if last_depth else "")


def test_indentation_of_calls(box):
    made = recursion(box, 1025, "syscall")
    entries = re.findall(r"\| (.*)down\(", report_of(box, made, "--calls"))
    assert entries[-2:] == ["  " * 1024, "[depth 1025] "]


@pytest.mark.long
@pytest.mark.parametrize("blocks, has_gap", [(65536, False), (65537, True)])
def test_blocks_without_a_packet(box, blocks, has_gap):
    made = trace_of(box, {"f": f".fill {blocks}, 2, 0xeb; syscall"})
    shown = report_of(box, made, "--insn")
    assert ("GAP" in shown) == has_gap
    assert shown.count("jmp") == (0 if has_gap else blocks)


def test_name_of_a_function(box):
    made = trace_of(box, {"f" * 1024 + "g": "syscall"})
    assert f" {'f' * 1024}+0x0 " in report_of(box, made, "--insn")
