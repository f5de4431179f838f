"""Traces written by hand, for what stepping a program cannot show."""

import re
import struct

import pytest
from perf_data import KERNEL, Recording, padded
from pt_reports import (
    MadeUp,
    calls,
    disable,
    enable,
    fup,
    instructions,
    lines,
    mode,
    psb,
    stretches,
    tip,
    tnt,
    tsc,
)
from pt_truth import tool
from report import report

TEXT = 0xFFFFFFFF81000000
USER = {
    "outer": "nop; call inner; syscall; call *%rax; jmp tail",
    "inner": "nop; jne 1f; nop; 1: ret",
    "tail": "nop; ret",
    "wary": "call thunk; syscall",
    "thunk": "call 1f; int3; 1: ret",
    "hot": "nop; jne hot.cold; 1: syscall",
    "hot.cold": "jmp 1b",
    "spin": "jmp spin",
    "narrow": ".code32; inc %eax; inc %eax; int $0x80; .code64",
    "again": "jne 1f; call again; int3; 1: call _Unwind_Resume; syscall",
    "_Unwind_Resume": "jne 1f; jmp *%rax; 1: ret",
    "_ZN2ns12_GLOBAL__N_14hideEi": "syscall",
}
KERNEL_CODE = {
    "startup": "int3",
    "entry": "call schedule; sysretq",
    "schedule": "call __switch_to; nop; ret",
    "__switch_to": "nop; ret",
    "timer": "nop; iretq",
}


class Code(dict):
    """The addresses of functions, which are assembled into a file."""

    def __init__(self, box, name, functions, base):
        tool(box)
        self.path, self.base = box.dir / name, base
        source = "".join(
            f".type {f},@function\n{f}: {code}\n.size {f},.-{f}\n"
            for f, code in functions.items()
        )
        words = ["-nostdlib", "-static", f"-Wl,-Ttext={base:#x},-e,0,--build-id"]
        box.run("gcc", *words, "-o", name, "-x", "assembler", "-", input=source)
        rows = re.findall(r"(\w+) t (\S+)", box.run("nm", name).stdout)
        super().__init__({function: int(address, 16) for address, function in rows})
        self.id = re.search(r"ID: (\w+)", box.run("readelf", "-n", name).stdout)[1]
        sections = box.run("readelf", "-SW", name).stdout
        self.offset = int(re.search(r"\.text +\w+ +\w+ (\w+)", sections)[1], 16)

    def map(self, made, pid, time):
        made.build_id(self.path, self.id)
        made.mmap(pid, self.path, self.base, time, offset=self.offset)


@pytest.fixture
def user(box):
    return Code(box, "user", USER, 0x401000)


@pytest.fixture
def made(user):
    made = MadeUp()
    for pid in (7, 8):
        made.exec(pid, f"task{pid}", pid)
        user.map(made, pid, pid + 10)
    made.switch(0, 7, 100)
    return made


def save(box, made):
    (box.dir / "trace.dat").write_bytes(made.as_file())


def save_with_kernel(box, made, kernel):
    """As perf record --kcore does."""
    made.map_kernel("[kernel.kallsyms]_text", TEXT, 0x1000, TEXT)
    folder = box.mkdir("trace.dat/kcore_dir")
    (folder.parent / "data").write_bytes(made.as_file())
    core = bytearray(kernel.path.read_bytes())
    struct.pack_into("H", core, 16, 4)
    (folder / "kcore").write_bytes(core)
    symbols = {"_text": TEXT, "_stext": TEXT, **kernel, "_etext": TEXT + 0x100}
    rows = sorted(symbols.items(), key=lambda row: row[1])
    (folder / "kallsyms").write_text("".join(f"{a:x} T {n}\n" for n, a in rows))


def places(sequence):
    return " ".join(one.function.replace("+0x", "+") for one in sequence)


def nesting(box):
    return [(call.name, call.depth) for call in calls(box)]


def through_the_system_call(user):
    return psb(1000) + enable(user["outer"]) + tnt("TT")


def test_a_tail_call_and_a_retpoline_take_their_callers_place(box, user, made):
    made.trace(
        through_the_system_call(user),
        disable(),
        enable(user["outer"] + 8),
        tip(user["wary"]),
        tip(user["tail"]),
        tip(user["wary"] + 5),
        disable(),
    )
    save(box, made)
    assert nesting(box) == [
        ("inner", 1),
        ("thunk", 3),
        ("thunk", 2),
        ("tail", 2),
        ("wary", 1),
        ("outer", 0),
    ]


@pytest.mark.parametrize("by_return", ["N", "T"])
def test_an_exception_ends_the_calls_that_it_passes(box, user, made, by_return):
    for landing in (user["again"] + 13, user["outer"] + 6):
        start = psb(1000 + made.offset) + enable(user["again"])
        made.trace(start, tnt("NT" + by_return), tip(landing), disable(), b"\x02\xf3")
    save(box, made)
    passed = [("_Unwind_Resume", 2, None), ("again", 1, None)]
    assert [(call.name, call.depth, call.note) for call in calls(box)] == [
        *passed,
        ("again", 0, "exit not seen"),
        *passed,
        ("again", 0, None),
        ("outer", 0, "exit not seen"),
    ]


def test_a_function_is_chosen_without_its_parameters(box, user, made):
    made.trace(psb(1000), enable(user["_ZN2ns12_GLOBAL__N_14hideEi"]), disable())
    save(box, made)
    assert len(lines(box, "--insn", "-g", "ns::*::hide")) == 1
    assert "choose more functions" in box.refused("optrace", "report", "-g", "hide")


def test_a_cold_part_is_no_call(box, user, made):
    made.trace(psb(1000), enable(user["hot"]), tnt("T"), disable())
    save(box, made)
    assert places(instructions(box)) == "hot+0 hot+1 hot.cold+0 hot+3"
    assert nesting(box) == [("hot", 0)]


def test_an_address_filter_pauses_at_direct_branches(box, user, made):
    once = [
        enable(user["outer"]) + disable(user["inner"]),
        enable(user["outer"] + 6) + disable(),
        enable(user["outer"] + 8) + disable(user["spin"]),
        enable(user["outer"] + 10) + disable(user["tail"]),
    ]
    made.trace(psb(1000), *once, *once)
    save(box, made)
    assert places(instructions(box)) == " ".join(
        ["outer+0 outer+1 outer+6 outer+8 outer+a"] * 2
    )
    assert [(call.name, call.depth, call.note) for call in calls(box)] == [
        ("outer", 0, None)
    ] * 2


def test_32_bit_code_is_read_as_such(box, user, made):
    made.trace(psb(1000), mode(32), enable(user["narrow"]), disable())
    save(box, made)
    codes = [" ".join(one.code.split()) for one in instructions(box)]
    assert codes == ["inc %eax", "inc %eax", "int $0x80"]


def test_nothing_follows_the_last_packet_or_an_endless_loop(box, user, made):
    made.trace(psb(1000), enable(user["spin"]), tnt("T"))
    made.trace(psb(2000), enable(user["outer"]), tnt("N"))
    save(box, made)
    parts, reasons = stretches(box)
    assert reasons == ["the packets do not fit the code"]
    assert list(map(places, parts)) == ["", "outer+0 outer+1 inner+0 inner+1"]


@pytest.mark.parametrize("resumption", ["address", "psb", "enable"])
def test_an_overflow_keeps_what_came_before(box, user, made, resumption):
    rest = {
        "address": fup(user["tail"]),
        "psb": psb(2000, user["tail"]),
        "enable": psb(2000) + enable(user["tail"]),
    }
    made.trace(through_the_system_call(user), b"\x02\xf3", rest[resumption], disable())
    save(box, made)
    parts, reasons = stretches(box)
    assert reasons == ["overflow in the CPU"]
    assert list(map(places, parts)) == [
        "outer+0 outer+1 inner+0 inner+1 inner+4",
        "tail+0 tail+1",
    ]


def test_an_aborted_transaction_goes_back_without_a_call(box, user, made):
    abort = b"\x99\x22" + fup(user["inner"] + 1) + tip(user["outer"] + 6)
    made.trace(psb(1000), enable(user["outer"]), abort, disable())
    save(box, made)
    assert places(instructions(box)) == "outer+0 outer+1 inner+0 outer+6"
    assert nesting(box) == [("inner", 1), ("outer", 0)]


@pytest.mark.parametrize("sign", ["record", "offset"])
def test_lost_data_is_a_gap_up_to_the_next_psb(box, user, made, sign):
    made.trace(through_the_system_call(user), tsc(1400)[:2])
    if sign == "record":
        made.ring_was_full(1500)
    else:
        made.offset += 4096
    made.trace(tnt("TNT"), psb(2000, user["tail"]), disable())
    save(box, made)
    parts, reasons = stretches(box)
    assert reasons == ["lost trace data"]
    assert list(map(places, parts)) == [
        "outer+0 outer+1 inner+0 inner+1 inner+4",
        "tail+0 tail+1",
    ]


def test_an_address_means_what_was_mapped_at_the_time(box, user, made):
    other = Code(box, "other", {"newer": "cld; cld; ret"}, user.base)
    other.map(made, 7, 1500)
    made.switch(7, 8, 2500)
    made.exec(8, "again", 3500)
    made.mmap(8, "//anon", user.base, 3600)
    first = [tnt("TT"), disable()]
    made.trace(psb(1000), enable(user.base), *first)
    made.trace(tsc(2000), enable(user.base), disable())
    made.trace(tsc(3000), enable(user.base), *first)
    made.trace(tsc(4000), enable(user.base), *first)
    save(box, made)
    seen = [(l.comm, l.text.split()[1]) for l in lines(box, "--insn") if "401000" in l.text]
    assert seen == [("task7", "outer+0x0"), ("task7", "newer+0x0"), ("task8", "outer+0x0")]
    (reason,) = stretches(box)[1]
    assert "made at run time" in reason


def system_calls_and_a_switch(user, kernel, made):
    made.switch(7, 8, 1110)
    made.switch(8, 7, 1290)
    back = kernel["schedule"] + 5
    made.trace(
        through_the_system_call(user),
        *[tsc(1100), tip(kernel["entry"])],
        *[tsc(1150), tip(back), tip(kernel["entry"] + 5), tip(user["hot"] + 1)],
        *[fup(user["hot"] + 1), tip(kernel["timer"]), tip(user["hot"] + 1)],
        *[tnt("N"), tsc(1300), tip(kernel["entry"])],
        *[tnt("TT"), tsc(1400), tip(user["outer"] + 8), disable(user["tail"])],
    )


def test_the_kernel_switches_threads_with_their_stacks(box, user, made):
    kernel = Code(box, "kernel", KERNEL_CODE, TEXT)
    system_calls_and_a_switch(user, kernel, made)
    save_with_kernel(box, made, kernel)
    decoded = instructions(box)

    assert places(one for one in decoded if one.tid == 7) == (
        "outer+0 outer+1 inner+0 inner+1 inner+4 outer+6 entry+0 schedule+0 "
        "__switch_to+0 __switch_to+1 schedule+5 schedule+6 entry+5 outer+8"
    )
    ended = [(c.name, c.depth, c.duration) for c in calls(box, "-P7") if not c.note]
    assert ended[1:] == [("__switch_to", 3, 0), ("schedule", 2, 200), ("entry", 1, 300)]
    assert ("timer", 1) in nesting(box)
    box.run("opimport", "trace.dat")
    assert report(box).kernel == sum(one.address >= TEXT for one in decoded) == 16
    folded = box.run("opreport", "--format=folded").stdout
    assert re.search(r"task7;.*outer;entry\S*;schedule\S*;__switch_to\S* 2", folded)


def test_kernel_code_that_was_rewritten_or_not_saved_is_a_gap(box, user, made):
    kernel = Code(box, "kernel", KERNEL_CODE, TEXT)
    poke = made.pack("QHH4x", kernel["timer"] + 1, 1, 1)
    made.add_timed(20, poke, 7, 500, KERNEL)
    made.trace(
        psb(1000) + enable(user["outer"]),
        *[fup(user["inner"]), tip(kernel["timer"]), tip(user["inner"])],
        *[tnt("T"), tip(user["outer"] + 6), disable()],
    )
    rest = "inner+0 inner+1 inner+4 outer+6"
    save(box, made)
    parts, (reason,) = stretches(box)
    assert list(map(places, parts)) == ["outer+0 outer+1", rest]
    assert "does not hold its text" in reason
    assert nesting(box) == [("inner", 1), ("outer", 0)]

    (box.dir / "trace.dat").unlink()
    save_with_kernel(box, made, kernel)
    parts, (reason,) = stretches(box)
    assert list(map(places, parts)) == ["outer+0 outer+1 timer+0", rest]
    assert "rewritten" in reason


@pytest.mark.parametrize(
    "before, after, is_in_order",
    [
        (b"", tnt("T"), True),
        (tnt("TN"), tnt("T"), True),
        (tnt("TNTNTN"), tnt("T"), False),
        (tnt("TNTNTN") + tip(0x1000), tnt("T"), False),
        (tnt("TNTNTN") + tsc(1100), tnt("T"), True),
        (tnt("TN"), tsc(1100) + tnt("T"), False),
        (tnt("TN"), tip(0x1000) + tnt("T"), False),
    ],
    ids=["no bits", "few", "full", "second", "sent", "forced", "not last"],
)
def test_no_address_that_may_be_deferred_ends_a_gap(box, user, made, before, after, is_in_order):
    made.trace(psb(1000), enable(user["inner"]), tnt("T"), tip(0x1000))
    made.trace(before, tip(user["inner"]), after, disable())
    made.trace(psb(2000), enable(user["hot"]), tnt("N"), disable())
    save(box, made)
    parts, (reason,) = stretches(box)
    assert "no mapping" in reason
    rest = "inner+0 inner+1 inner+4 " if is_in_order else ""
    assert places(parts[1]) == f"{rest}hot+0 hot+1 hot+3"


def test_a_file_that_ends_within_a_piece_shows_its_start(box, user, made):
    # The table of build-ids goes with the end, so the mapping needs its own.
    where = (7, 7, user.base, 0x1000, user.offset)
    body = made.pack("IIQQQI20sII", *where, 20, bytes.fromhex(user.id), 5, 2)
    made.add_timed(10, body + padded(user.path), 7, 200, 2 | 1 << 14)
    made.trace(through_the_system_call(user), disable(), tsc(1500), bytes(64))
    whole = made.as_file()
    (box.dir / "trace.dat").write_bytes(whole[: whole.index(tsc(1500)) + 3])
    assert places(instructions(box)).endswith("inner+4 outer+6")
    assert "is truncated" in box.run("optrace", "report").stderr


def test_files_without_a_trace_are_refused(box, made):
    save(box, made)
    assert "its trace is empty" in box.refused("optrace", "report")
    samples = Recording()
    samples.sample(7, 0x1000, 1)
    save(box, samples)
    assert "no Intel PT trace" in box.refused("optrace", "report", "--insn")
