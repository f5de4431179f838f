"""The limits on binaries in doc/limits.md, most of them met by importing made-up samples."""

import os
import re
import shutil
import struct

import perf_data as p
import pytest
from expect import CLOCK
from limits import GIB, KIB, MIB, capped, capped_report, long, run_import, zstd_padded
from made_elf import BASE, CODE, DYNSYM, MODULE, RELA, Elf
from made_elf import recording_of, sample, uleb, with_length
from sandbox import one_cpu

MOST_FUNCTIONS = 1 << 23


def names(box, *words):
    """None stands for samples without a name."""
    rows = capped_report(box, *words).json["rows"]
    return {None if "lib.so" in row["symbol"] else row["symbol"] for row in rows}


def with_function(name="f", size=16, code=b""):
    elf = Elf(code, code_size=size)
    elf.add_functions({name: (0, size)})
    return elf


@pytest.mark.parametrize("count, name", [long(1 << 26, "f"), ((1 << 26) + 1, None)])
def test_symbols_in_a_table(box, count, name):
    elf = Elf()
    elf.add_functions({"f": (0, 16)}, count)
    sample(box, elf)
    assert names(box) == {name}
    assert ("damaged" in capped_report(box).stderr) == (not name)


@pytest.mark.parametrize("length, is_named", [(MIB - 1, True), (MIB, False)])
def test_name_of_a_symbol(box, length, is_named):
    sample(box, with_function("f" * length))
    assert names(box) == {"f" * length if is_named else None}


def test_code_of_a_symbol(box):
    elf = with_function(size=GIB)
    sample(box, elf, *(elf.text.start + 128 * MIB + step for step in [-2, -1]))
    assert capped_report(box).symbols["f"] == 1
    assert names(box) == {"f", None}


def rust_name(length):
    """The symbol, and its text."""
    crate = "c" * (length - len("_RNvC12345") - len("1f"))
    return f"_RNvC{len(crate)}{crate}1f", f"{crate}::f"


def unfolding_name(length):
    """f(T, T, ...), each parameter but the first being a reference to that."""
    count, parameter = 255, "T" * 1022
    function = "f" * (length - count * len(parameter + ", "))
    symbol = f"_Z{len(function)}{function}1022{parameter}" + "S_" * (count - 1)
    return symbol, f"{function}({', '.join([parameter] * count)})"


@pytest.mark.parametrize("make, limit", [(rust_name, 32 * KIB - 1), (unfolding_name, 256 * KIB)])
def test_mangled_name(box, make, limit):
    (taken, text), (refused, _) = make(limit), make(limit + 1)
    elf = Elf()
    elf.add_functions({taken: (0, 8), refused: (8, 8)})
    sample(box, elf, elf.text.start, elf.text.start + 8)
    assert names(box) == {text, refused}


@pytest.mark.long
@pytest.mark.parametrize("size, is_named", [(16 * GIB - 1, True), (16 * GIB, False)])
def test_binary_without_a_build_id(box, workload, size, is_named):
    os.truncate(shutil.copy(workload("shares", "-Wl,--build-id=none"), box.dir), size)
    capped(box, *one_cpu(), "operf", "-e", CLOCK, "./shares", 50)
    found = capped_report(box)
    assert found.images["shares"]
    assert ("seventy" in found.symbols) == is_named
    assert ("the limit is 16 GiB" in found.stderr) == (not is_named)


@pytest.mark.long
@pytest.mark.parametrize("size, name", [(GIB - 1, "f"), (GIB, None)])
def test_compressed_module(box, size, name):
    elf, path = Elf(), box.dir / "made_up.ko.zst"
    elf.kind, start = MODULE, 0xFFFFFFFFC0000000
    elf.add_functions({"f": (-elf.text.start, 16)})
    elf.save(path)
    path.write_bytes(zstd_padded(path.read_bytes(), size))
    made = p.Recording()
    made.map_kernel(path, start, 0x1000)
    made.build_id(path, elf.build_id, p.KERNEL)
    made.sample(7, start, 2, mode=p.KERNEL)
    run_import(box, made.as_file())
    found = capped_report(box, f"--image-path={box.dir}")
    assert found.symbols["f"] == bool(name)
    assert ("limit of 1024 MiB" in found.stderr) == (not name)


@pytest.mark.parametrize("size, name", [long(16 * MIB, "f@plt"), (16 * MIB + 1, None)])
def test_plt(box, size, name):
    elf = Elf()
    symbols = elf.add_functions({"f": (0, 16)}, kind=DYNSYM)
    slot = elf.add(".got.plt", size=8).start
    jump = b"\xff\x25" + struct.pack("<i", slot - elf.size - 6) + b"\x66\x90"
    plt = elf.add(".plt", jump * (size // len(jump)), size, flags=CODE)
    relocation = struct.pack("<QIIq", slot, 7, 1, 0)
    elf.add(".rela.plt", relocation, kind=RELA, link=symbols.index, entry=24)
    sample(box, elf, plt.start)
    assert names(box) == {name}


@pytest.mark.long
@pytest.mark.parametrize("count, name", [(MOST_FUNCTIONS, "main.f"), (MOST_FUNCTIONS + 1, None)])
def test_functions_in_gos_table(box, count, name):
    """Go 1.20's layout. All functions but the last are empty, and share its record."""
    elf = Elf()
    names_at, list_at = 72, 80
    words = count, 0, elf.text.start, names_at, *[list_at] * 4
    head = struct.pack("<I4B8Q", 0xFFFFFFF1, 0, 0, 1, 8, *words)
    record = 8 * count + 4
    functions = struct.pack("<II", 0, record) * count + struct.pack("<I", 16)
    elf.add(".gopclntab", head + b"main.f\0\0" + functions + bytes(64))
    sample(box, elf)
    assert names(box) == {name}


def add_unwind_rules(elf, rules, count=1):
    """.eh_frame for functions of one byte each. The last has the rules."""
    cie = with_length(b"\0\0\0\0\1zR\0\1\x78\x10\1\x03" + b"\x0c\x07\x08\x90\1\0\0")

    def fde(number, rules=b"\0\0\0"):
        fields = len(cie) + 20 * number + 4, elf.text.start + number, 1, 0
        return with_length(struct.pack("<IIIB", *fields) + rules)

    frames = bytearray(cie)
    for number in range(count - 1):
        frames += fde(number)
    elf.add(".eh_frame", frames + fde(count - 1, rules) + bytes(4))


def callers(box, elf, address):
    """The stack of a sample whose return address is in the function "caller"."""
    end = elf.text.size
    elf.pieces[elf.text.start + end - 16] = b"\xe8\0\0\0\0"
    elf.add_functions({"f": (0, end - 16), "caller": (end - 16, 16)})
    fields = p.IP | p.TID | p.TIME | p.PERIOD | p.REGS_USER | p.STACK_USER
    made = recording_of(box, elf, fields=fields, registers=1 << 7 | 1 << 8)
    stack = made.words(0, 0, BASE + elf.text.start + end - 11, *[0] * 8)
    made.sample(7, BASE + address, 2, registers=[0x7FFF0000, BASE + address], stack=stack)
    run_import(box, made.as_file())
    return capped(box, "opreport", "--format=folded").stdout.split()[0].split(";")[-2:]


SP_PLUS_24, LITERAL_0, PLUS, PLUS_0 = b"\x77\x18", b"\x30", b"\x22", b"\x23\0"
EXPRESSIONS = {
    "operations": (64, lambda n: SP_PLUS_24 + PLUS_0 * (n - 1)),
    "values": (16, lambda n: SP_PLUS_24 + LITERAL_0 * (n - 1) + PLUS * (n - 1)),
}


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_expression_in_unwind_rules(box, name):
    limit, make = EXPRESSIONS[name]
    for count, caller in (limit, "caller"), (limit + 1, "[truncated]"):
        elf = Elf()
        add_unwind_rules(elf, b"\x0f" + uleb(len(make(count))) + make(count))
        assert callers(box, elf, elf.text.start) == [caller, "f"]


@pytest.mark.long
@pytest.mark.parametrize("more, caller", [(0, "caller"), (1, "[truncated]")])
def test_functions_in_eh_frame(box, more, caller):
    count = MOST_FUNCTIONS + more
    elf = Elf(code_size=count + 64)
    add_unwind_rules(elf, b"\x0e\x18\0", count)
    assert callers(box, elf, elf.text.start + count - 1) == [caller, "f"]


@pytest.mark.long
def test_function_in_a_disassembly(box):
    """Of instructions that take 8 bytes. A sample past the cut is still shown."""
    elf = with_function(size=32 * MIB, code=b"\x0f\x1f\x84\0\0\0\0\0" * (4 * MIB))
    cut = elf.text.start + 16 * MIB
    sample(box, elf, elf.text.start, cut + 800)
    with open(box.dir / "listing", "w") as listing:
        capped(box, "opannotate", "--assembly", stdout=listing)
    shown = re.findall(r"(\w+):\s+nop", (box.dir / "listing").read_text())
    assert len(shown) == 2 * MIB + 1
    assert [int(address, 16) for address in shown[-2:]] == [cut - 8, cut + 800]
