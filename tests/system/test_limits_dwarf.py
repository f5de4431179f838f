"""The limits on DWARF in doc/limits.md, and on the stacks that inlined calls make deep."""

import struct

import pytest
from limits import capped, capped_report, refusal, zstd_padded
from made_elf import COMPRESSED, Elf, sample, sample_stack, uleb, with_length

UNIT, FUNCTION, CALL, WIDE_FUNCTION = range(1, 5)
NAME_AND_CODE = b"\x03\x08\x11\x01\x12\x0b"  # a string, an address and a size
CODE_SIZE, LINE = 64, 42


def abbreviations(attributes):
    flags = b"".join(uleb(0x3000 + number) + b"\x19" for number in range(attributes - 3))
    tags = {UNIT: 0x11, FUNCTION: 0x2E, CALL: 0x1D, WIDE_FUNCTION: 0x2E}
    more = {UNIT: b"\x10\x17", WIDE_FUNCTION: flags}
    rows = [bytes([code, tags[code], 1]) + NAME_AND_CODE + more.get(code, b"") for code in tags]
    return b"\0\0".join(rows) + b"\0\0\0"


class Program(Elf):
    """DWARF 4 of one unit. All its code is the function f, and on one line."""

    def __init__(self):
        super().__init__(code_size=CODE_SIZE)
        self.add_functions({"f": (0, CODE_SIZE)})

    def entry(self, kind, name, offset=0, size=CODE_SIZE):
        return bytes([kind]) + name.encode() + struct.pack("<xQB", self.text.start + offset, size)

    def lines(self):
        header = b"\1\1\1\0\1\x0d" + b"\0\1\1\1\1\0\0\0\1\0\0\1" + b"\0f.c\0\0\0\0\0"
        rows = b"\0\x09\2" + struct.pack("<Q", self.text.start)
        rows += bytes([3, LINE - 1, 1, 2, CODE_SIZE]) + b"\0\1\1"
        return with_length(b"\4\0" + with_length(header) + rows)

    def describe(self, entries, attributes=3):
        """Each entry lies within the one before. The lines are left to the caller."""
        tree = self.entry(UNIT, "f.c") + bytes(4) + b"".join(entries) + bytes(len(entries) + 1)
        self.add(".debug_abbrev", abbreviations(attributes), flags=0)
        self.add(".debug_info", with_length(struct.pack("<HIB", 4, 0, 8) + tree), flags=0)

    def finish(self, entries, attributes=3):
        self.describe(entries, attributes)
        self.add(".debug_line", self.lines(), flags=0)

    def inlining(self, depth):
        return [self.entry(FUNCTION, "f"), *[self.entry(CALL, "g")] * depth]


def inlined_frames(box):
    """How many the one stack has, and the notes."""
    result = capped(box, "opreport", "--format=folded", "--inline")
    return result.stdout.count("g (inlined)"), result.stderr


@pytest.mark.parametrize("depth, shown", [(1024, 1024), (1025, 0)])
def test_inlined_calls(box, depth, shown):
    elf = Program()
    elf.finish(elf.inlining(depth))
    sample(box, elf)
    count, notes = inlined_frames(box)
    assert count == shown
    assert ("damaged" in notes) == (not shown)


@pytest.mark.parametrize("attributes, shown", [(256, 1), (257, 0)])
def test_attributes_of_an_entry(box, attributes, shown):
    elf = Program()
    elf.finish([elf.entry(WIDE_FUNCTION, "f"), elf.entry(CALL, "g")], attributes)
    sample(box, elf)
    count, notes = inlined_frames(box)
    assert count == shown
    assert ("damaged" in notes) == (not shown)


@pytest.mark.parametrize("depth, shown", [(16, 1), (17, 0)])
def test_nested_functions(box, depth, shown):
    """Each has one byte of code, with a sample. The innermost has an inlined call."""
    elf = Program()
    functions = [elf.entry(FUNCTION, "f", offset, 1) for offset in range(depth + 1)]
    elf.finish([*functions, elf.entry(CALL, "g", depth, 1)])
    sample(box, elf, *range(elf.text.start, elf.text.start + depth + 1))
    assert inlined_frames(box)[0] == shown


@pytest.mark.parametrize("ratio, line", [(4096, LINE), (4097, None)])
def test_compressed_section(box, ratio, line):
    """The stored size is made up by a frame that zstd skips."""
    elf, stored = Program(), 4096
    elf.describe(elf.inlining(0))
    packed = zstd_padded(elf.lines(), ratio * stored)
    packed += b"\x50\x2a\x4d\x18" + with_length(bytes(stored - len(packed) - 8))
    elf.add(".debug_line", struct.pack("<I4xQQ", 2, ratio * stored, 1) + packed, flags=COMPRESSED)
    sample(box, elf)
    found = capped_report(box, "--debug-info")
    assert [row.get("line") for row in found.json["rows"]] == [line]
    assert ("damaged" in found.stderr) == (not line)


@pytest.mark.parametrize("view", ["--tree", "--inverted"])
def test_stack_in_a_tree(box, view):
    """15 frames of 1,024 functions each, frames outside the code, and [truncated]."""
    elf = Program()
    elf.finish(elf.inlining(1023))
    words = ["opreport", "--format=json", "--inline", view]
    sample_stack(box, elf, [elf.text.start + 1] * 15 + [1] * 1023)
    assert capped(box, *words).stdout.count('"node"') == 16384
    sample_stack(box, elf, [elf.text.start + 1] * 15 + [1] * 1024)
    assert "limit of 16384 frames" in refusal(box, *words)
