"""Made-up x86-64 ELF files, whose sections may be huge and still take no room."""

import struct
from collections import namedtuple

import perf_data as p
from limits import run_import, write_sparse

PROGBITS, SYMTAB, STRTAB, RELA, NOTE, DYNSYM = 1, 2, 3, 4, 7, 11
MODULE, SHARED_LIBRARY = 1, 3
ALLOC, CODE, COMPRESSED = 2, 6, 0x800
SYMBOL_SIZE = 24
PAGE = 4096
BASE = 0x7F0000000000  # where process 7 has the file

Section = namedtuple("Section", "index start size")


def uleb(number):
    groups = [number >> shift & 0x7F for shift in range(0, number.bit_length() or 1, 7)]
    return bytes([group | 0x80 for group in groups[:-1]] + groups[-1:])


def with_length(data):
    return struct.pack("<I", len(data)) + data


class Elf:
    """A shared library that is loaded whole, so an address is also an offset."""

    def __init__(self, code=b"", code_size=PAGE):
        self.build_id, self.kind = "ab" * 20, SHARED_LIBRARY
        self.pieces, self.size = {}, PAGE
        self.headers, self.names = [bytes(64)], b"\0.shstrtab\0"
        self.text = self.add(".text", code, code_size, flags=CODE)
        note = struct.pack("<III4s", 4, 20, 3, b"GNU") + bytes.fromhex(self.build_id)
        self.add(".note.gnu.build-id", note, kind=NOTE)

    def add(self, name, data=b"", size=0, kind=PROGBITS, flags=ALLOC, link=0, entry=0):
        """It starts at self.size, and has zeros from the end of data up to size."""
        section = Section(len(self.headers), self.size, max(size, len(data)))
        address = section.start if flags & ALLOC else 0
        fields = [kind, flags, address, section.start, section.size, link, 0, 4, entry]
        self.headers.append(struct.pack("<2I4Q2I2Q", len(self.names), *fields))
        self.names += name.encode() + b"\0"
        self.pieces[section.start] = data
        self.size += section.size + -section.size % PAGE
        return section

    def add_functions(self, functions, count=0, kind=SYMTAB):
        """functions maps names to their offsets in the code and their sizes."""
        table, names = bytes(SYMBOL_SIZE), b"\0"
        for name, (offset, size) in functions.items():
            place = self.text.index, self.text.start + offset, size
            text = name.encode() + b"\0"
            if not names.endswith(text):
                names += text
            table += struct.pack("<IBxHQQ", len(names) - len(text), 0x12, *place)
        titles = (".symtab", ".strtab") if kind == SYMTAB else (".dynsym", ".dynstr")
        link = self.add(titles[1], names, kind=STRTAB).index
        return self.add(titles[0], table, count * SYMBOL_SIZE, kind, link=link, entry=SYMBOL_SIZE)

    def save(self, path):
        count = len(self.headers) + 1
        names = [1, STRTAB, 0, 0, self.size + 64 * count, len(self.names), 0, 0, 1, 0]
        ending = b"".join([*self.headers, struct.pack("<2I4Q2I2Q", *names), self.names])
        tables = 64, self.size, 0, 64, 56, 1, 64, count, count - 1
        head = struct.pack("<4s3B9x2HI3QI6H", b"\x7fELF", 2, 1, 1, self.kind, 62, 1, 0, *tables)
        head += struct.pack("<2I6Q", 1, 5, 0, 0, 0, self.size, self.size, PAGE)
        write_sparse(path, {0: head, **self.pieces, self.size: ending})


def recording_of(box, elf, **attr):
    path, made = box.dir / "lib.so", p.Recording(**attr)
    elf.save(path)
    made.build_id(path, elf.build_id)
    made.mmap(7, path, BASE, 1, size=elf.size)
    return made


def sample(box, elf, *addresses):
    """Import one sample of each address; by default, of the start of the code."""
    made = recording_of(box, elf)
    for address in addresses or [elf.text.start]:
        made.sample(7, BASE + address, 2)
    run_import(box, made.as_file())


def sample_stack(box, elf, addresses, *words, **options):
    """Import one sample, with the innermost frame first."""
    made = recording_of(box, elf, fields=p.IP | p.TID | p.TIME | p.PERIOD | p.CALLCHAIN)
    chain = [BASE + address for address in addresses]
    made.sample(7, chain[0], 2, chain=[p.IN_USER, *chain])
    run_import(box, made.as_file(), *words, **options)
