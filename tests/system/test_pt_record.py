"""optrace record -e intel_pt//, with mocked hardware and the real kernel's side-band."""

import errno
import os
import re
import shutil
import signal
import struct
from pathlib import Path

import pt_mock
import pt_reports as r
import pytest
from perf_data import perf
from pt_mock import BROADWELL, MODULE, SKYLAKE, TEXT, Machine, periods
from pt_truth import decoded_by_perf, step, trace_of
from sandbox import read_until

USER = ["-e", "intel_pt/mtc=0/u"]
PT, CYC, MTC, TSC, NORETCOMP, BRANCH = (1 << bit for bit in [0, 1, 9, 10, 11, 13])
DEFAULT = PT | BRANCH | TSC | MTC | 3 << 14 | 3 << 24


@pytest.fixture
def branches(workload):
    return workload("branches", "-Wl,-z,now")


def stepped(box, branches, instructions=60000):
    options = ["--timing=tsc", f"--instructions={instructions}"]
    return step(box, branches, "2", options=options)


def addresses(facts):
    return [fact.address for fact in facts]


def assert_both_decode(machine, truth):
    decoded, errors = decoded_by_perf(machine.box, machine.path)
    assert not errors
    assert addresses(decoded) == addresses(truth.facts)
    ours = r.instructions(machine.box)
    assert [(x.address, x.tid) for x in ours] == [(x.address, x.tid) for x in decoded]
    return ours


def joined(pieces):
    """The bytes of pieces that follow each other, without their padding."""
    trace = b""
    for _, offset, piece in pieces:
        assert 0 <= len(trace) - offset < 8
        trace = trace[:offset] + piece
    return trace


def padded(data):
    return data + bytes(-len(data) % 8)


def build_id(box, path):
    return re.search(r"Build ID: (\w+)", box.run("readelf", "-n", path).stdout)[1]


def test_a_command_is_decoded_after_the_ring_has_wrapped(anyone, branches):
    machine, truth = Machine(anyone), stepped(anyone, branches)
    recorder = machine.start(*USER, "-b", "8", branches, "1", "wait")
    machine.mark_moment(recorder)
    fed = machine.feed(*periods(truth))
    said = recorder.finish().stderr

    assert len(fed) > 8192 and joined(trace_of(machine.path))[: len(fed)] == fed
    assert said == f"optrace-mock: wrote {len(fed)} bytes of trace to trace.dat\n"
    assert machine.path.stat().st_mode & 0o777 == 0o600
    decoded = assert_both_decode(machine, truth)
    assert {fact.tid for fact in decoded} == {int(machine.log("open")[0][0])}


def test_a_running_process_is_described_from_proc(box, branches):
    machine, truth = Machine(box), stepped(box, branches, 5000)
    program = shutil.copy(branches, box.dir)
    process = box.start("setarch", "-R", program, "1", "wait")
    read_until(process.stdout, "ready")
    recorder = machine.start(*USER, "-P", process.pid)
    read_until(recorder.stderr, "tracing")
    machine.mark_moment(process)
    machine.feed(*periods(truth))
    process.finish()
    recorder.finish()

    assert {fact.tid for fact in assert_both_decode(machine, truth)} == {process.pid}
    words = ["script", "-f", "-i", machine.path, "--itrace=e", "--show-mmap-events"]
    mappings = box.run(*perf(box, *words)).stdout
    assert f"<{build_id(box, program)}>]: r-xp {program}" in mappings


def test_each_thread_of_a_process_is_traced_on_the_chosen_cpu(box):
    script = "import sys, threading as t; t.Thread(target=sys.stdin.read).start(); print()"
    process = box.start("python3", "-uc", script)
    read_until(process.stdout, "")
    machine, cpu = Machine(box), str(min(os.sched_getaffinity(0)))
    said = machine.run(*USER, "-P", process.pid, "--cpu", cpu, "--duration=1ms").stderr

    threads = os.listdir(f"/proc/{process.pid}/task")
    assert len(threads) == 2
    assert sorted(row[:2] for row in machine.log("open")) == sorted(
        [thread, cpu] for thread in threads
    )
    assert len(machine.log("map")) == 1 and "the trace is empty" in said


def test_whole_cpus_with_the_kernel(root, branches, cgroup):
    """The cgroup and a pid namespace keep other processes out of it."""
    machine, truth = Machine(root, has_kcore=True), stepped(root, branches, 5000)
    alone = ["unshare", "--pid", "--fork", "--mount-proc"]
    words = ["-e", "intel_pt/mtc=0/", "-a", branches, "1", "wait"]
    recorder = machine.start(*words, before=alone, cgroup=cgroup)
    machine.mark_moment(recorder)
    machine.feed(*periods(truth))
    recorder.finish()

    assert {(row[0], row[3]) for row in machine.log("open")} == {("-1", "uk")}
    assert len(machine.log("map")) == os.cpu_count()
    events = root.run(*perf(root, "evlist", "-v", "-i", machine.path)).stdout
    assert "text_poke: 1" in events
    assert {fact.tid for fact in assert_both_decode(machine, truth)} == {2}


def test_the_kernels_code_is_saved_and_its_data_is_not(root):
    machine = Machine(root, has_kcore=True)
    machine.run("-e", "intel_pt//", "true")

    data = machine.path.read_bytes()
    places = struct.iter_unpack("QQ", data[112:160])
    kcore, symbols, vdso = (data[at : at + size] for at, size in places)
    (root.dir / "kcore").write_bytes(kcore)
    (root.dir / "vdso").write_bytes(vdso)
    listing = root.run("readelf", "-lW", "kcore").stdout
    loads = re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", listing)
    loads = [[int(number, 16) for number in load] for load in loads]
    assert [load[1:] for load in loads] == [[TEXT, 0x1800], [MODULE, 0x1000]]
    for (offset, start, _), (at, code) in zip(loads, pt_mock.KERNEL_CODE.items()):
        assert kcore[offset + at - start :].startswith(code)
    assert pt_mock.SECRET not in data
    assert symbols.decode() == pt_mock.KERNEL_SYMBOLS
    listed = root.run(*perf(root, "buildid-list", "-i", machine.path)).stdout
    assert f"{build_id(root, 'vdso')} [vdso]" in listed


def test_the_kernel_and_a_module_are_decoded_from_the_file_alone(root, branches):
    machine = Machine(root, has_kcore=True)
    recorder = machine.start("-e", "intel_pt/mtc=0/k", branches, "1", "wait")
    machine.mark_moment(recorder)
    start = r.psb(next(machine.ticks)) + r.enable(TEXT + 0x100)
    machine.feed(start + r.tip(MODULE) + r.tnt("T") + r.disable())
    recorder.finish()

    assert [(x.address, x.function, x.code.split()[0]) for x in r.instructions(root)] == [
        (TEXT + 0x100, "first_function+0x0", "nop"),
        (TEXT + 0x101, "first_function+0x1", "call"),
        (MODULE, "module_function+0x0", "nop"),
        (MODULE + 1, "module_function+0x1", "ret"),
        (TEXT + 0x103, "first_function+0x3", "ret"),
    ]


def test_a_full_buffer_is_a_gap_and_tracing_goes_on(box, branches):
    machine, truth = Machine(box), stepped(box, branches)
    parts = periods(truth)
    recorder = machine.start(*USER, "-q", "-b", "8", branches, "1", "wait")
    machine.mark_moment(recorder)
    flood, after = machine.feed(b"".join(parts)), machine.feed(parts[-1])
    said = recorder.finish().stderr

    assert "gaps where a buffer of 8 KiB was full: 1" in said
    pieces = [piece[1:] for piece in trace_of(machine.path)]
    assert pieces == [(0, flood[:8192]), (8192, padded(after))]
    assert any("Lost trace data" in x for x in decoded_by_perf(box, machine.path)[1])
    (first, last), _ = r.stretches(box)
    assert len(first) > 30000 and len(last) > 100
    assert addresses(first) == addresses(truth.facts)[: len(first)]
    assert addresses(last) == addresses(truth.facts)[-len(last) :]
    assert "the trace buffer was full" in box.run("optrace", "report", "--packets").stdout


def test_snapshots_at_a_signal_and_at_the_end_overlap(box, branches):
    machine, truth = Machine(box), stepped(box, branches)
    recorder = machine.start(*USER, "--snapshot", "-b", "8", branches, "1", "wait")
    machine.mark_moment(recorder)
    first = machine.feed(*periods(truth)[:3])
    recorder.send_signal(signal.SIGUSR2)
    read_until(recorder.stderr, "took a snapshot")
    fed = first + machine.feed(*periods(truth)[3:])
    recorder.finish()

    pieces = [piece[1:] for piece in trace_of(machine.path)]
    assert pieces == [(0, padded(first)), (len(fed) - 8192, fed[-8192:])]
    assert_both_decode(machine, truth)


def test_a_snapshot_has_the_last_stretch_before_a_crash(box, branches):
    machine, truth = Machine(box), stepped(box, branches, 100000)
    recorder = machine.start(*USER, "-S", "-b", "8", branches, "1", "wait")
    machine.mark_moment(recorder)
    fed = machine.feed(b"".join(periods(truth)))
    os.kill(int(machine.log("open")[0][0]), signal.SIGKILL)
    recorder.finish(128 + signal.SIGKILL)

    assert len(fed) > 2 * 8192
    assert [piece for _, _, piece in trace_of(machine.path)] == [fed[-8192:]]
    decoded, errors = decoded_by_perf(box, machine.path)
    assert not errors and len(decoded) > 30000
    assert addresses(decoded) == addresses(truth.facts)[-len(decoded) :]
    assert addresses(r.stretches(box)[0][-1]) == addresses(decoded)


def test_a_full_disk_leaves_a_readable_file(box, branches):
    machine, truth = Machine(box), stepped(box, branches, 5000)
    words = [*USER, "-b", "512", branches, "1", "wait"]
    recorder = machine.start(*words, before=["prlimit", "--fsize=400000"])
    machine.mark_moment(recorder)
    machine.feed(b"".join(periods(truth)) + bytes(200000), bytes(300000))
    read_until(recorder.stderr, "trace.dat is readable, but ends early")
    recorder.finish(1)

    assert_both_decode(machine, truth)


def test_the_buffer_shrinks_to_what_may_be_locked(box):
    machine = Machine(box)
    machine.run(*USER, "true", limit=600000)
    assert {row[1] for row in machine.log("map")} == {"524288"}

    said = machine.run(*USER, "-b", "1M", "true", limit=600000, status=1).stderr
    assert "cannot map a 1024 KiB trace buffer" in said and "ulimit -l" in said


@pytest.mark.parametrize(
    "caps, event, config, modes",
    [
        (SKYLAKE, "intel_pt//", DEFAULT, "uk"),
        (SKYLAKE, "Intel_PT:u", DEFAULT, "u"),
        (SKYLAKE, "intel_pt/cyc=1,cyc_thresh=1/k", DEFAULT | CYC | 1 << 19, "k"),
        (SKYLAKE, "intel_pt/noretcomp,mtc=0/:u", DEFAULT & ~MTC | NORETCOMP, "u"),
        (SKYLAKE, "intel_pt/config=0x400/", PT | TSC, "uk"),
        (BROADWELL, "intel_pt", PT | BRANCH | TSC, "uk"),
        ({**SKYLAKE, "mtc_periods": 0x240}, "intel_pt//", DEFAULT + (3 << 14), "uk"),
    ],
)
def test_terms(box, caps, event, config, modes):
    shown = Machine(box, caps, has_kcore=True).run("-e", event, "--dry-run", "true")
    assert f"intel_pt/config={config:#x}/{modes}\n" in shown.stdout


@pytest.mark.parametrize(
    "caps, words, message",
    [
        (SKYLAKE, "-e intel_pt/mtc_period=4/u", "choose among 0, 3, 6, 9"),
        (SKYLAKE, "-e intel_pt/cyc,cyc_thresh=14/u", "cannot do cyc_thresh=14"),
        (SKYLAKE, "-e intel_pt/psb_period=16/u", "does not fit in 4 bits"),
        (SKYLAKE, "-e intel_pt/ptw/u", "caps/ptwrite is 0"),
        (BROADWELL, "-e intel_pt/cyc/u", "caps/psb_cyc is 0"),
        (SKYLAKE, "-e intel_pt/cycles/u", "unknown term cycles"),
        (SKYLAKE, "-e intel_pt/tsc=0/u", "without tsc"),
        (SKYLAKE, "-e intel_pt/cyc", "a slash must follow"),
        (SKYLAKE, "-e intel_pt//x", "'x' is not understood"),
        (SKYLAKE, "-e intel_pt//k", "CONFIG_PROC_KCORE"),
        (SKYLAKE, "-e intel_pt//u -e sched", "combined with other events"),
        (SKYLAKE, "-e intel_pt//u -p function", "combined with -p"),
        (SKYLAKE, "-e intel_pt//u -a -F", "-a cannot be combined"),
        (SKYLAKE, "-e intel_pt//u -b 2G", "at most 1G"),
        (SKYLAKE, "-e intel_pt//u -l nowhere", "no function nowhere was found in /"),
        (SKYLAKE, "-e intel_pt//u -l main@absent", "cannot open absent"),
        (BROADWELL, "-e intel_pt//u -l main", "no address filters"),
        (SKYLAKE, "-e sched --snapshot", "need -e intel_pt//"),
    ],
)
def test_bad_requests_run_nothing(box, caps, words, message):
    said = Machine(box, caps).run(*words.split(), "touch", "ran", status=1).stderr
    assert message in said
    assert os.listdir(box.dir) == ["machine"]


def test_failures_leave_the_last_recording(box):
    machine = Machine(box)
    machine.path.write_text("precious")

    def refused(*words, status=1, **settings):
        return machine.run(*USER, *words, status=status, **settings).stderr

    assert "give a command, -P PID, or -a" in refused()
    assert "another tracer has it" in refused("true", errno=errno.EBUSY)
    assert "does not keep time by the TSC" in refused("true", no_tsc=1)
    assert "cannot run absent" in refused("absent", status=127)
    assert sorted(os.listdir(box.dir)) == ["machine", "trace.dat"]
    assert machine.path.read_text() == "precious"


def test_without_the_kernels_code_the_default_is_user_code(box):
    machine = Machine(box)
    said = machine.run("-e", "intel_pt//", "sh", "-c", "exit 3", status=3).stderr
    assert "tracing user code only: cannot read the kernel's code" in said
    assert {row[3] for row in machine.log("open")} == {"u"}


def test_a_machine_without_it_says_who_has_it(box):
    if Path("/sys/bus/event_source/devices/intel_pt").exists():
        pytest.skip("this machine has Intel PT")
    said = box.refused("optrace", "record", "-e", "intel_pt//", "true")
    assert "Broadwell" in said and "virtual machines often hide it" in said
    assert "operf --callgraph" in said


def place_of(box, path, name, *options):
    """offset/size of a function, by binutils."""
    symbols = box.run("nm", "-SC", *options, path).stdout
    start, size = re.search(rf"(?m)^(\w+) (\w+) . {name}\b", symbols).groups()
    words = ["objdump", "-dF", f"--start-address=0x{start}"]
    listing = box.run(*words, f"--stop-address={int(start, 16) + 1}", path).stdout
    return re.search(r"File Offset: (\w+)", listing)[1] + f"/{int(size, 16):#x}"


def test_functions_become_filters(box, workload):
    machine = Machine(box, has_kcore=True)
    program = shutil.copy(workload("branches", "-no-pie"), box.dir / "a b,c")
    libc = os.path.realpath(re.search(r"/\S*libc.so.6", box.run("ldd", program).stdout)[0])
    machine.run("-e", "intel_pt//", "-l", f"coll?tz,qsort_r@{libc}", program, "1")

    assert machine.log("filter")[:2] == [
        [place_of(box, program, "collatz"), *str(program).split()],
        [place_of(box, libc, "qsort_r", "-D"), libc],
    ]
    assert {row[3] for row in machine.log("open")} == {"u"}
    words = ["script", "-f", "-D", "-i", machine.path]
    assert f"@{libc}\n" in box.run(*perf(box, *words)).stdout


def test_neighbours_share_a_filter_and_there_are_few(box, branches):
    machine = Machine(box, has_kcore=True)

    def plan(*words, status=0):
        result = machine.run("-e", "intel_pt//", "--dry-run", *words, status=status)
        return result.stdout + result.stderr

    shown = plan("-a", "-l", "first_function,second_*")
    assert f"filter {TEXT + 0x100:#x}/0x100\n" in shown
    shown = plan("-l", "twice,descend,third_function", branches, status=1)
    assert "lie in 3 places, and this CPU can filter 2" in shown
    box.mkdir(f"decoy/{branches.name}")
    words = ["-e", "intel_pt//u", "--dry-run", "-l", "twice", branches.name]
    path = f"{box.dir}/decoy:{branches.parent}"
    assert f"@{branches}\n" in machine.run(*words, before=["env", f"PATH={path}"]).stdout
    assert "chosen processes" in plan("-a", "-l", f"twice@{branches}", status=1)
