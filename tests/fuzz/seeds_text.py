"""Seeds for what users type and edit, and for JIT compilers' files."""

import gzip
import re
import struct
from collections.abc import Iterator

from common import TOP, Tools, sized

TIMES = [
    "-10m..now",
    "start+5s..+1.5s",
    "end-5m..",
    "..end",
    "1798859000..1798859520.25",
    "03:12..03:12:30",
    "yesterday 03:12..today",
    "2027-01-01T03:12:05+01:00..2027-01-02",
    "2027-01-01 03:12Z",
]
PROFILES = [
    "session:a,b\nsession-exclude:c\nevent:cycles\ncount:1000\nunit-mask:0x10",
    "cpu:0,2,all\ntgid:1\ntid:2,3\ncomm:a\\,b\ncgroup:x*\ncontainer:web",
    "archive:old\nimage:a,*b\nlib-image:libc*\nimage-exclude:d\ntime:-5m..",
    "program",
]
SAMPLED = [
    "default",
    "cpu-clock:1000000:0:1:1,page-faults:10",
    "task-clock:u,cs:1:0:1:0",
    "software/config=2,config1=0x10/u",
]
DAEMONRC = """\ufeffSESSION_DIR = /data/my\\x20dir/ \r
# a comment
CALLGRAPH=0x10 # deep
CHOSEN_EVENTS_1="cycles:5000"
CHOSEN_EVENTS_0=cpu-clock:0:0:1:1
NR_CHOSEN=2
VMLINUX=none
IMAGE_FILTER=/a, /b\\x2cc
SEPARATE_KERNEL=1
"""
KCONFIG = """#
# Linux/arm64 6.1.0 Kernel Configuration
#
CONFIG_ARM64=y
CONFIG_MMU=y
CONFIG_HZ=250
CONFIG_PERF_EVENTS=y
CONFIG_IKCONFIG=m
CONFIG_LOCALVERSION="-board"
# CONFIG_KALLSYMS is not set
"""
MANGLED = [
    "_ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE5clearEv",
    "_ZNSt3mapIiiSt4lessIiESaISt4pairIKiiEEEixERS3_.cold",
    "_ZNSt3__110unique_ptrIiNS_14default_deleteIiEEED2Ev@plt",
    "_ZN4core3fmt5write17h0123456789abcdefE.llvm.123",
    "_RNvNtCs1234_7mycrate3foo3bar",
]


def picked(*groups: list[str]) -> Iterator[bytes]:
    """Each text behind the byte that picks the parser of its group."""
    for number, texts in enumerate(groups):
        yield from (bytes([number]) + text.encode() for text in texts)


def spec(_: Tools) -> Iterator[bytes]:
    return picked(
        PROFILES,
        TIMES,
        ["1.5", "250ms", "2 hours", "1h30m", "4W"],
        ["4096", "1.5G", "500 MB", "2GiB"],
        ["0,2-5,200"],
        SAMPLED,
        ["task-clock,page-faults:0:1:1,cs:k"],
    )


def config(_: Tools) -> Iterator[bytes]:
    shipped = (TOP / "daemon/oprofiled.conf").read_text()
    in_force = "\n".join(re.findall(r"^#?([a-z-]+ = .*)", shipped, re.MULTILINE))
    yield from picked([shipped, in_force], [DAEMONRC], [KCONFIG])
    yield b"\2" + gzip.compress(KCONFIG.encode(), mtime=0)
    yield b"\3" + struct.pack("<I256s", 5, b"saved")
    yield b"\4\0" + bytes(2048)


def dump_record(kind: int, time: int, body: bytes) -> bytes:
    return struct.pack("<IIQIIQ", kind, 32 + len(body), time, 1, 1, 0) + body


def jit(_: Tools) -> Iterator[bytes]:
    def growing(*pieces: bytes) -> bytes:
        return b"".join(b"\0" + sized(piece) for piece in pieces)

    lines = b"1000 40 first\n0x1020 0x3000 JS:*second a.js:1\r\n1000 8 thi"
    yield b"\0" + growing(lines, b"rd\n", b"ffff0000 10 last")
    yield b"\0" + growing(lines) + b"\1" + sized(b"2000 10 anew\n")
    header = struct.pack("<IIIIIIQQ", 0x4A695444, 1, 40, 62, 0, 1, 1, 0)
    load = dump_record(0, 5, struct.pack("<QQQ", 0x1000, 4, 1) + b"f\0code")
    move = dump_record(1, 9, struct.pack("<QQQQ", 0x1000, 0x2000, 4, 1))
    yield b"\1" + growing(header + load[:20], load[20:] + move, dump_record(2, 9, b""))
    yield from (b"\2" + name.encode() for name in MANGLED)
