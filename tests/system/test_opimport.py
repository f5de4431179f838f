"""opimport on what perf records here, and which files may give it names."""

import os
import re
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import perf_data as p
import pytest
from expect import PERIOD, SHARES, assert_shares, truth
from perf_data import Recording, our_counts, perf, perf_counts
from report import report, stats
from sandbox import wait_until
from stacks import assert_whole, count, holding, read_stacks

CLOCK = ["-e", "cpu-clock", "-c", PERIOD]
# Without this option, perf record idles for a second at its end.
RECORD = ["record", "--no-bpf-event"]


def record(box, *words, events=CLOCK):
    return box.run(*perf(box, *RECORD, *events, "-o", "perf.data", *words))


def record_pipe(box, *words):
    with open(box.dir / "perf.data", "wb") as output:
        box.run(*perf(box, *RECORD, *CLOCK, "-o", "-", *words), stdout=output)


@pytest.fixture
def shares(box, workload):
    """A copy, which a test may change. File times lag by a tick."""
    copy = shutil.copy(workload("shares"), box.dir)
    time.sleep(0.02)
    return Path(copy)


def assert_named(box):
    assert_shares(report(box).symbols, SHARES)


def assert_unnamed(box):
    shown = report(box)
    assert shown.images["shares"] >= 200
    assert not set(SHARES) & set(shown.symbols)
    return shown


def swap_names(program):
    """The same file, inode and code, but for its symbols and its build-id."""
    time.sleep(0.02)
    content = program.read_bytes()
    digest = bytes.fromhex(build_id(program))
    with open(program, "r+b") as file:
        file.write(
            content.replace(digest, digest[::-1]).replace(b"seventy", b"mistake")
        )


def build_id(program):
    notes = subprocess.check_output(["readelf", "-n", program], text=True)
    return re.search(r"Build ID: (\w+)", notes)[1]


@pytest.mark.parametrize(
    "options", [[], ["-z"], ["--threads"], ["--buildid-mmap", "-N"]]
)
def test_counts_equal_perfs_and_names_are_right(anyone, workload, options):
    record(anyone, *options, workload("shares"), 100)
    anyone.run("opimport", "perf.data")
    assert_named(anyone)
    assert our_counts(anyone) == perf_counts(anyone, "perf.data")


def test_a_live_pipe_gets_names_and_the_present_time(box, shares):
    before = time.time()
    recorder = box.start(
        *perf(box, *RECORD, *CLOCK, "-z", "-o", "-", "sh", "-c", f"{shares} 100 >&2")
    )
    box.run("opimport", "-", stdin=recorder.stdout)
    recorder.finish()
    assert_named(box)
    assert (
        report(box, f"time:-{int(time.time() - before) + 2}s").total
        == report(box).total
    )


def test_leader_sampling_counts_as_in_perf_report(box, shares):
    record(box, shares, 100, events=["-e", "{cpu-clock,page-faults}:S", "-c", PERIOD])
    box.run("opimport", "perf.data")
    assert our_counts(box) == perf_counts(box, "perf.data")
    assert len({event for event, _ in our_counts(box)}) == 2


def test_a_running_process_is_named_from_what_perf_read(box, shares):
    process = box.start_waiting(shares, 400)  # perf samples only after it has read
    recorder = box.start(*perf(box, *RECORD, *CLOCK, "-o", "-", "-p", process.pid))
    with open(box.dir / "perf.data", "wb") as output:
        seen = b""
        while b"[vdso]" not in seen:
            seen += os.read(recorder.stdout.fileno(), 1 << 16) or pytest.fail(
                "perf ended"
            )
        process.finish()
        output.write(seen + recorder.stdout.buffer.read())
    box.run("opimport", "perf.data")
    rows = report(box).json["rows"]
    assert "seventy" in [row["symbol"] for row in rows]
    assert {row["application"] for row in rows} == {str(shares)}


def test_a_killed_recorder_leaves_what_it_had_written(box, shares):
    recorder = box.start(
        *perf(box, *RECORD, *CLOCK, "-o", "perf.data", "-m", 1, shares, 50_000)
    )
    path = box.dir / "perf.data"
    wait_until(lambda: path.exists() and path.stat().st_size > 40_000, "samples")
    os.killpg(recorder.pid, signal.SIGKILL)
    recorder.wait()
    assert struct.unpack_from("=Q", path.read_bytes(), 48) == (0,)
    assert "killed" in box.run("opimport", "perf.data").stderr
    shown = report(box)
    assert shown.symbols["seventy"] > 100 and "ended early" in shown.stderr


@pytest.mark.parametrize("options", [[], ["-z"]])
def test_copies_of_stacks_are_unwound(box, workload, options):
    scenes = 4 * ["sorting", "system_calls", "threads"]  # perf loses whole stretches
    record(
        box, "--call-graph", "dwarf", *options, workload("callers", "-O2"), 10, *scenes
    )
    box.run("opimport", "perf.data")
    stacks = read_stacks(box)
    for name in ["compare", "ask_kernel", "thread_main"]:
        assert_whole(stacks, name)
    for stack in holding(stacks, "compare"):
        assert (
            stack.user.index("main")
            < stack.user.index("sorting")
            < stack.user.index("compare")
        )


def test_chains_of_frame_pointers_are_whole_up_to_main(box, workload):
    program = workload("callers", "-O0", "-fno-omit-frame-pointer")
    record(box, "-g", program, 50, "from_left", "sorting")
    box.run("opimport", "perf.data")
    stacks = read_stacks(box)
    whole = [s for s in holding(stacks, "left_caller") if not s.is_cut]
    assert count(
        s for s in whole if s.user[-4:] == ("main", "from_left", "left_caller", "tiny")
    )
    assert count(whole) >= 0.9 * count(holding(stacks, "left_caller"))
    assert all(s.is_cut for s in holding(stacks, "compare") if "main" not in s.user)


def test_a_replaced_binary_is_named_only_from_perfs_cache(box, shares):
    record(box, shares, 100)
    original = shutil.copy(shares, box.mkdir("kept"))
    swap_names(shares)
    # The cache holds a hard link, which has changed too.
    (cached,) = (box.home / ".debug").rglob("shares/*/elf")
    cached.unlink()
    box.run("opimport", "perf.data")
    assert "another build" in assert_unnamed(box).stderr
    assert_shares(report(box, "--image-path=kept").symbols, SHARES)
    box.run("opimport", "--image-path=kept", "perf.data")
    assert_named(box)
    shutil.move(original, cached)
    box.run("opimport", "perf.data")
    assert_named(box)


def test_lines_come_from_perfs_cache_when_the_binary_is_gone(box, shares):
    record(box, shares, 100)
    shares.unlink()
    box.run("opimport", "perf.data")
    rows = {row["symbol"]: row for row in report(box, "-g").json["rows"]}
    assert rows["seventy"]["file"].endswith("shares.c")
    assert "<seventy>" in box.run("opannotate", "-a", "-i", "seventy").stdout


def test_missing_names_get_cures_that_fit_perf(box):
    made = Recording()
    made.map_kernel("[kernel.kallsyms]_text", 1 << 30, 1 << 20, 1 << 30)
    made.mmap(7, "/opt/far/away", 0x1000, 1)
    made.sample(7, 0x1004, 2)
    made.sample(7, 0x999000, 2)
    made.sample(7, (1 << 30) + 4, 2, mode=p.KERNEL)
    (box.dir / "perf.data").write_bytes(made.as_file())
    box.run("opimport", "perf.data")
    cures = {row["image"]: row["cure"] for row in report(box).json["unnamed"]}
    assert "perf record --buildid-mmap" in cures["/opt/far/away"]
    assert "perf record --buildid-mmap" in cures["/no-vmlinux"]
    assert "perf record --mmap-pages" in cures["[unknown]"]


def test_a_file_is_named_although_it_is_closed_before_the_end(box, shares):
    """Names are looked up in batches, and files go when their processes have."""
    symbols = subprocess.check_output(["nm", shares], text=True)
    address = int(re.search(r"(\w+) [tT] seventy", symbols)[1], 16)
    made = Recording()
    made.build_id(str(shares), build_id(shares))
    for pid in range(1, 5000):
        now = pid * 10**8
        made.exec(pid, "short", now)
        if pid == 1:
            made.mmap(pid, str(shares), 1 << 20, now + 1, size=1 << 16)
            made.sample(pid, (1 << 20) + address, now + 2)
        made.exit(pid, now + 3)
    (box.dir / "perf.data").write_bytes(made.as_file())
    spoil_freed = "glibc.malloc.perturb=165:glibc.malloc.tcache_count=0"
    box.run("opimport", "perf.data", env={"GLIBC_TUNABLES": spoil_freed})
    shares.unlink()  # or the report would find the name
    assert report(box).symbols == {"seventy": 1}


def test_a_binary_that_was_replaced_during_the_recording_is_not_misnamed(box, shares):
    other = shutil.copy(shares, box.dir / "other")
    swap_names(other)
    record(box, "sh", "-c", "./shares 100; cp other shares")
    box.run("opimport", "perf.data")
    assert "mistake" not in assert_unnamed(box).symbols


def test_without_build_ids_only_an_unchanged_file_of_this_machine_gives_names(
    box, shares
):
    record_pipe(box, "sh", "-c", "./shares 100 >&2")
    box.run("opimport", "perf.data")
    assert_named(box)
    host = os.uname().nodename.encode() + b"\0"
    content = (box.dir / "perf.data").read_bytes()
    (box.dir / "foreign").write_bytes(content.replace(host, b"?" + host[1:], 1))
    box.run("opimport", "foreign")
    assert not [row for row in assert_unnamed(box).json["rows"] if row["linkage_name"]]
    swap_names(shares)
    os.utime(box.dir / "perf.data")
    box.run("opimport", "perf.data")
    assert "mistake" not in assert_unnamed(box).symbols


@pytest.mark.parametrize("mode", ["late", "dump"])
def test_jit_code_is_named_here_but_not_for_another_machine(box, workload, mode):
    pid = truth(record(box, "-k", "mono", workload("jit"), 100, mode))["pid"]
    try:
        box.run("opimport", "perf.data")
        assert report(box).symbols["first"] > 100
        host = os.uname().nodename.encode() + b"\0"
        content = (box.dir / "perf.data").read_bytes()
        (box.dir / "foreign").write_bytes(content.replace(host, b"?" + host[1:]))
        box.run("opimport", "foreign")
        assert "first" not in report(box).symbols
    finally:
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


def running_kernel():
    """Its build-id, and the addresses of its functions."""
    notes = Path("/sys/kernel/notes").read_bytes()
    digest = re.search(rb"\x14\0\0\0\x03\0\0\0GNU\0(.{20})", notes, re.DOTALL)
    lines = (line.split() for line in Path("/proc/kallsyms").read_text().splitlines())
    addresses = {words[2]: int(words[0], 16) for words in lines}
    if not digest or not addresses["_text"]:
        pytest.skip("needs the kernel's build-id and addresses")
    return digest[1].hex(), addresses


def kernel_recording(digits, text, addresses):
    made = Recording()
    made.map_kernel("[kernel.kallsyms]_text", text, 1 << 26, text)
    made.build_id("[kernel.kallsyms]", digits, p.KERNEL)
    for pid, address in enumerate(addresses):
        made.sample(pid, address + 4, 1, mode=p.KERNEL)
    return made.as_file()


def test_the_kernel_is_named_at_another_base_if_it_is_the_same_build(root):
    digits, at = running_kernel()
    moved = [
        at[name] - (6 << 20) for name in ["_text", "cpu_startup_entry", "vfs_read"]
    ]
    (root.dir / "rebooted").write_bytes(kernel_recording(digits, moved[0], moved[1:]))
    root.run("opimport", "rebooted")
    assert report(root).symbols == {"cpu_startup_entry": 1, "vfs_read": 1}
    other = kernel_recording("ab" * 20, at["_text"], [at["vfs_read"]])
    (root.dir / "other").write_bytes(other)
    root.run("opimport", "other")
    assert report(root).symbols == {"/no-vmlinux": 1}


def test_another_machines_kernel_is_named_from_what_perf_archive_brings(box):
    cache = box.mkdir(box.home / ".debug/.build-id/ab" / ("ab" * 19))
    symbols = {
        0x10000: "_text",
        0x10800: "_stext",
        0x11000: "far_away",
        0x12000: "_etext",
    }
    (cache / "kallsyms").write_text(
        "".join(f"{a:016x} T {n}\n" for a, n in symbols.items())
    )
    (box.dir / "perf.data").write_bytes(
        kernel_recording("ab" * 20, 0x810000, [0x811000])
    )
    box.run("opimport", "perf.data")
    assert report(box).symbols == {"far_away": 1}


def test_no_live_process_is_asked_about(box, shares):
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    process = box.start_waiting(shares, 1)
    made = Recording(
        fields=p.IP | p.TID | p.TIME | p.REGS_USER | p.STACK_USER | p.CGROUP,
        registers=0x1C0,
    )
    made.describe(p.HOST, os.uname().nodename)
    paths = ["//anon", "[vdso]", "/nowhere", f"/proc/{process.pid}/exe"]
    for n in range(5000):
        made.mmap(process.pid, paths[n % 4], n << 12, 1, like=shares.stat())
    for n in range(5):
        state = {"registers": [64, 64, n << 12], "stack": bytes(64), "cgroup": 9}
        made.sample(process.pid, n << 12, 2, **state)
    (box.dir / "perf.data").write_bytes(made.as_file())
    box.run("strace", "-f", "-o", "calls", "opimport", "perf.data")
    calls = re.sub(r"(?m)^\d+ +(p?read|write).*", "", (box.dir / "calls").read_text())
    assert not re.findall(
        rf".*(?:/proc/{process.pid}\b|process_vm_readv|ptrace).*", calls
    )
    assert stats(box)["stored"] == 5


ARM_KERNEL = """
.section .head.text, "ax"
_text: .fill 0x800
.text
.globl _stext
_stext:
.irp name, rest_init, start_kernel
.type \\name, %function
\\name: .fill 0x800
.size \\name, 0x800
.endr
.data
linux_banner: .asciz "Linux version 6.1.0"
"""
ARM_LAYOUT = """SECTIONS { . = 0xffff800008000000;
.head.text : { *(.head.text) } .text : { *(.text) } .notes : { *(.note*) } }"""
ARM_PROGRAM = """
.macro function name, body:vararg
.type \\name, %function
\\name: .cfi_startproc
.irp line, \\body
\\line
.endr
.cfi_endproc
.size \\name, . - \\name
.endm
function _start, ".cfi_undefined x30", "bl outer", nop
function outer, "str x30, [sp, -16]!", ".cfi_def_cfa_offset 16", ".cfi_offset x30, -16", "bl leaf", nop
function leaf, nop, ret
"""


def test_an_arm_machines_stack_copy_and_kernel_are_named_on_any_host(box):
    if not shutil.which("aarch64-linux-gnu-as"):
        pytest.skip("needs binutils-aarch64-linux-gnu")
    (box.dir / "layout").write_text(ARM_LAYOUT)
    for name, source, digits, place in [
        ("vmlinux", ARM_KERNEL, "ab" * 20, "-Tlayout"),
        ("mill", ARM_PROGRAM, "cd" * 20, "-Ttext=0x401000"),
    ]:
        box.run("aarch64-linux-gnu-as", "-o", "part.o", input=source)
        link = [place, f"--build-id=0x{digits}", "-z", "max-page-size=0x10000"]
        box.run("aarch64-linux-gnu-ld", *link, "part.o", "-o", name)
    fields = p.IP | p.TID | p.TIME | p.CALLCHAIN | p.REGS_USER | p.STACK_USER
    made, text = Recording(fields=fields, registers=2**33 - 1), 0xFFFFA00012200000
    made.describe(p.ARCH, "aarch64")
    made.map_kernel("[kernel.kallsyms]_text", text, 0x1800, text)
    made.build_id("[kernel.kallsyms]", "ab" * 20, p.KERNEL)
    made.build_id("/nowhere/mill", "cd" * 20)
    made.exec(7, "mill", 1)
    made.mmap(7, "/nowhere/mill", 0x400000, 2, size=0x2000)
    made.sample(
        7,
        text + 0x1010,
        3,
        mode=p.KERNEL,
        chain=[p.IN_KERNEL, text + 0x1010, text + 0x810],
        registers=[0] * 30 + [0x401010, 0x7FFF0000, 0x401014],  # lr, sp and pc
        stack=made.words(0x401004, 0, 0, 0),
    )
    (box.dir / "perf.data").write_bytes(made.as_file())
    box.run("opimport", "--vmlinux=vmlinux", "--image-path=.", "perf.data")
    shown = box.run("opreport", "--format=folded").stdout
    assert shown == "mill;_start;outer;leaf;rest_init;start_kernel 1\n"
