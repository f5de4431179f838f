"""Seeds that are ELF files, as small as linkers make them."""

import lzma
import random
from collections.abc import Iterator

from common import TOP, Tools, sized

# In the order of fuzz_unwind.c.
CPUS = ["x86_64-linux-gnu", "i386-linux-gnu", "aarch64-linux-gnu", "armv7-linux-gnueabihf"]
X86_64, I386, ARM64, ARM = CPUS
LINK = [
    *("-shared", "-nostdlib", "-fuse-ld=lld"),
    "-Wl,--build-id,-z,max-page-size=16,-z,norelro,--hash-style=gnu",
]
NAMES, LINES, INLINES, KERNEL, MODULE = 0, 1, 3, 4, 8  # see fuzz_elf.c

# A signal frame, and a function whose rules are expressions.
EXPRESSIONS = """
.globl signalled, computed
.type signalled, @function
.type computed, @function
signalled: .cfi_startproc
  .cfi_signal_frame
  .cfi_escape 0x0f, 3, 0x77, 16, 0x06
  .cfi_escape 0x10, 16, 2, 0x77, 8
  .fill 48, 1, 0x90
  .cfi_endproc
.size signalled, . - signalled
computed: .cfi_startproc
  .cfi_remember_state
  .cfi_escape 0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22
  .cfi_escape 0x16, 6, 6, 0x31, 0x12, 0x16, 0x1c, 0x23, 4
  .cfi_register 3, 12
  .fill 48, 1, 0x90
  .cfi_restore_state
  .cfi_undefined 16
  ret
  .cfi_endproc
.size computed, . - computed
"""
# Go's own programs take megabytes, so these tables of two functions are made up.
GO_TEXT = """
.text
text: .fill 96, 1, 0x90
.section .go.buildinfo, "a"
.byte 0
.section .gopclntab, "aw"
.balign 8
"""
GO_FUNCTIONS = """
names: .asciz "main.a", "main.b"
units:
steps: .byte 0, 2, 4, 16, 40, 15, 4, 0
.balign 8
"""
GO_1_20 = f"""{GO_TEXT}
table: .long 0xfffffff1, 0x08010000
.quad 2, 0, text, names - table, units - table, units - table, steps - table, list - table
{GO_FUNCTIONS}
list: .long 0, a - list, 48, b - list, 96
a: .long 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0
b: .long 48, 7, 0, 0, 1, 0, 0, 0, 0, 0, 0
"""
GO_1_2 = f"""{GO_TEXT}
table: .long 0xfffffffb, 0x08010000
.quad 2, text, a - table, text + 48, b - table, text + 96
{GO_FUNCTIONS}
a: .quad text
.long names - table, 0, 0, steps + 1 - table, 0, 0, 0, 0
b: .quad text + 48
.long names + 7 - table, 0, 0, steps + 1 - table, 0, 0, 0, 0
"""


def build(tools: Tools, cpu: str, *flags: str) -> bytes:
    linking = [] if "-c" in flags else LINK
    source = TOP / "tests/fuzz/specimen.c"
    common = [f"--target={cpu}", "-O2", "-fPIC", "-fno-ident", "-o", "out"]
    tools.run("clang", *common, *linking, source, *flags)
    return (tools.scratch / "out").read_bytes()


def assemble(tools: Tools, text: str, *flags: str) -> bytes:
    (tools.scratch / "made.s").write_text(text)
    common = [f"--target={X86_64}", "-o", "out", "-Wl,--apply-dynamic-relocs"]
    tools.run("clang", *common, *LINK, "made.s", *flags)
    return (tools.scratch / "out").read_bytes()


def with_minidebug(tools: Tools) -> bytes:
    (tools.scratch / "mini.xz").write_bytes(lzma.compress(build(tools, X86_64)))
    additions = ["--add-section=.gnu_debugdata=mini.xz", "--add-gnu-debuglink=mini.xz"]
    return tools.run("llvm-objcopy", "--strip-all", *additions, "out", "-")


def split(tools: Tools, version: str) -> Iterator[bytes]:
    build(tools, X86_64, "-c", version, "-gsplit-dwarf")
    tools.run("clang", f"--target={X86_64}", *LINK, "out", "-o", "linked")
    start = bytes([INLINES]) + (tools.scratch / "linked").read_bytes() + b"<.dwo>"
    yield start + (tools.scratch / "out.dwo").read_bytes()
    yield start + b"<.dwp>" + tools.run("llvm-dwp", "out.dwo", "-o", "-")


def elf(tools: Tools) -> Iterator[bytes]:
    for choice, cpu, flags in [
        (INLINES, X86_64, "-gdwarf-5 -ffunction-sections"),
        (INLINES, ARM, "-gdwarf-4 -mthumb"),
        (INLINES, ARM64, "-gdwarf-5"),
        (LINES, I386, "-gdwarf-2 -gdwarf-aranges"),
        (LINES, "aarch64_be-linux-gnu", "-g -gdwarf64 -gz"),
        (INLINES | MODULE, X86_64, "-g -c"),
        (LINES | KERNEL, X86_64, "-g -Wl,--defsym=_stext=leaf,--defsym=_text=leaf"),
        (NAMES, ARM, "-s -funwind-tables"),
        (NAMES, X86_64, "-s -fcf-protection"),
    ]:
        yield bytes([choice]) + build(tools, cpu, *flags.split())
    for version in "-gdwarf-4", "-gdwarf-5":
        yield from split(tools, version)
    yield bytes([NAMES]) + with_minidebug(tools)
    for table in GO_1_20, GO_1_2:
        yield bytes([NAMES]) + assemble(tools, table, "-s")


def unwind(tools: Tools) -> Iterator[bytes]:
    draw = random.Random(1)
    no_tables = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]

    def seed(cpu: str, binary: bytes) -> bytes:
        words = bytes(draw.randrange(255) for _ in range(110))
        return bytes([CPUS.index(cpu)]) + sized(words) + binary

    for cpu in CPUS:
        yield seed(cpu, build(tools, cpu, "-funwind-tables"))
        yield seed(cpu, build(tools, cpu, *no_tables, "-fno-omit-frame-pointer"))
    yield seed(ARM, build(tools, ARM, *no_tables, "-mthumb"))
    yield seed(ARM64, build(tools, ARM64, "-mbranch-protection=standard", "-Wl,--no-eh-frame-hdr"))
    yield seed(X86_64, build(tools, X86_64, *no_tables, "-gline-tables-only"))
    yield seed(X86_64, assemble(tools, EXPRESSIONS))
    yield seed(X86_64, assemble(tools, GO_1_20, "-s"))
