"""optrace report: its text beside trace-cmd's, JSON, and filters."""

import lzma
import os
import re
from pathlib import Path
from random import Random

import pytest
from trace_dat import Trace, add_calls, add_mixture, address
from trace_reports import assert_as_trace_cmd, objects, record, save, text, trace_cmd

SAMPLES = Path(
    os.environ.get("OPSCOPE_SAMPLES", Path(__file__).parents[3] / "shared/samples")
)
TASKS = {7: "seven", 41: "Web Content"}
SECOND = 10**9


@pytest.mark.parametrize(
    "path", sorted(SAMPLES.glob("trace-dat/*.dat*")) or [None], ids=lambda p: p and p.name
)
def test_other_machines_recordings_read_as_in_trace_cmd(box, path):
    if not path:
        pytest.skip("needs recordings in $OPSCOPE_SAMPLES/trace-dat")
    save(box, (lzma.decompress if path.suffix == ".xz" else bytes)(path.read_bytes()))
    lines = assert_as_trace_cmd(box)
    assert_as_trace_cmd(box, "-t", "-l")
    events = [line for line in lines if re.search(r"\[\d+\] +\d+\.\d+: ", line)]
    assert len(objects(box)) == len(events)
    for compression in "none", "zstd":
        trace_cmd(box, "convert", "--compression", compression, "-o", "7.dat")
        assert text(box, "7.dat") == lines


@pytest.mark.parametrize("order, word", ["<8", "<4", ">8", ">4"])
def test_every_word_size_and_byte_order(box, order, word):
    trace = Trace(order, int(word), cpus=5, tasks=TASKS)
    add_mixture(trace, Random(1), 300, gaps=[1, 10**9])
    save(box, trace.version6())
    lines = assert_as_trace_cmd(box)
    save(box, trace.version7())
    assert assert_as_trace_cmd(box) == lines
    save(box, trace.version7(compressed=True))
    assert text(box) == lines


@pytest.mark.parametrize("instances", [["one"], ["", "one", "another"]])
@pytest.mark.parametrize("version", [Trace.version6, Trace.version7])
def test_instances_are_merged_and_named(box, instances, version):
    trace = Trace(tasks=TASKS)
    trace.lose(1, 17, instance="one")
    add_mixture(trace, Random(2), 300, instances)
    save(box, version(trace))
    assert_as_trace_cmd(box)
    assert {line.get("instance", "") for line in objects(box)} == set(instances)


@pytest.mark.parametrize("option", ["-t", "-l", "-R", "-N"])
def test_trace_cmds_options(box, option):
    trace = Trace(tasks={pid: f"t{pid}" for pid in [7, 41, 1234, 99999, 4000000]})
    add_mixture(trace, Random(3), 200)
    save(box, trace.version6())
    assert_as_trace_cmd(box, option)


def test_a_function_with_several_names(box):
    trace, start = Trace(), address("vfs_read")
    trace.aliases = f"{start:x} t second\n{start:x} t third\t[module]\n{start + 1:x} t $x\n"
    trace.add(1, 0, 7, "kernel_stack", 8, [start + offset for offset in range(8)])
    save(box, trace.version6())
    assert_as_trace_cmd(box)


def test_function_graph_lines(box):
    trace = Trace(cpus=3)
    add_calls(trace, Random(4), 600)
    save(box, trace.version6())
    lines = assert_as_trace_cmd(box)
    assert {line[-1] for line in lines[1:]} == set(";{}")


@pytest.mark.parametrize(
    "option, shown",
    [
        ((1, b"0x3e8\0"), "    5.001000:"),  # --date, in microseconds
        ((7, b"-2000\0"), "    4.999998:"),  # --ts-offset
        ((14, bytes([3, 0, 0, 0, 1, 0, 0, 0, *bytes(8)])), "    7.500000:"),  # * 3 >> 1
    ],
)
def test_corrections_of_time(box, option, shown):
    trace = Trace()
    trace.options.append(option)
    trace.add(5 * SECOND, 0, 7, "softirq_entry", 1)
    save(box, trace.version6())
    assert shown in assert_as_trace_cmd(box)[1]


def test_a_clock_that_counts_no_seconds(box):
    trace = Trace()
    trace.options.append((4, b"local [x86-tsc]\0"))
    trace.switch(123456, 0, 7, 8)
    save(box, trace.version7(clock="x86-tsc"))
    assert "]      123456: " in assert_as_trace_cmd(box)[1]
    assert "x86-tsc" in box.refused("optrace", "report", "--summary=sched")


def test_our_own_recording_reads_as_in_trace_cmd(root):
    events = "sched,syscalls,raw_syscalls,kmem,timer,signal"
    record(root, "-i", "-e", events, "-T", "sh", "-c", "sleep 0.01 | cat")
    lines = assert_as_trace_cmd(root)
    assert sum("sched_process_exec:" in line for line in lines) == 3


def random_event(trace, random, format):
    """Any numbers, and plain words for text."""
    pattern = r"field:(.*);\toffset:(\d+);\tsize:(\d+);"
    fields = [(name, int(at), int(size)) for name, at, size in re.findall(pattern, format)]
    data = bytearray(max(at + size for _, at, size in fields) + 8)
    data[:8] = trace.pack("HHi", int(re.search(r"ID: (\d+)", format)[1]), 0, 7)
    for name, at, size in fields[4:]:
        if "__data_loc" in name:
            value = trace.pack("HH", len(data), 8)
            data += b"dynamic\0"
        elif "char" in name and "[" in name:
            value = b"fixed"[: size - 1].ljust(size, b"\0")
        else:
            bits = min(random.choice([0, 1, 2, 5, 12, 64]), 8 * size)
            value = random.getrandbits(bits).to_bytes(size, "little")
        data[at : at + size] = value
    return bytes(data)


def test_every_format_of_this_kernel(root):
    """Left out are those that would take made-up numbers for lengths or divisors."""
    script = 'mount -t tracefs none "$0" && cd "$0/events" && grep -r "" --include=format'
    found = root.run("unshare", "-m", "sh", "-c", script, root.mkdir("t"), status=None)
    if found.returncode:
        pytest.skip("needs tracefs")
    formats = {}
    for line in found.stdout.splitlines():
        path, _, rest = line.partition(":")
        formats[path] = formats.get(path, "") + rest + "\n"
    trace, random = Trace(cpus=1, tasks=TASKS), Random(5)
    trace.formats.clear()
    unsafe = r"__print_(hex|array)|__get_dynamic_array|__rel_loc|%\.?\*|%c| [/%] "
    for path, format in sorted(formats.items()):
        system = path.split("/")[0]
        if system != "ftrace" and not re.search(unsafe, format):
            trace.formats[system].append(format)
            for _ in range(3):
                data = random_event(trace, random, format)
                if len(data) < 3000:
                    trace.add_bytes(SECOND, 0, data)
    save(root, trace.version6())
    assert len(assert_as_trace_cmd(root)) > 300


def test_json_has_typed_fields_and_names_of_functions(box):
    trace = Trace(">", 4, tasks=TASKS)
    trace.add(1001, 1, 41, "sys_enter", -1, [1, 2, 3, 4, 5, 2**32 - 1])
    trace.add(1002, 0, 7, "sched_process_exec", "/bin/é", 7)
    trace.add(1003, 0, 7, "function", address("vfs_read") + 8, 16)
    save(box, trace.version6())
    first, second, third = objects(box)
    assert first == {
        "time": 1001,
        "cpu": 1,
        "pid": 41,
        "comm": "Web Content",
        "system": "raw_syscalls",
        "event": "sys_enter",
        "fields": {"id": -1, "args": [1, 2, 3, 4, 5, 2**32 - 1]},
    }
    assert second["fields"] == {"filename": "/bin/é", "pid": 7}
    assert third["symbols"] == {"ip": "vfs_read", "parent_ip": None}


def test_names_stay_text(box):
    name = 'a\x1b[2J\n"\\\udcff\x9b'
    trace = Trace(tasks={8: name.replace("\n", "")})
    trace.add(1, 0, 8, "sched_switch", name, 8, 120, 1, name, 9, 120)
    trace.add(2, 0, 9, "sched_process_exec", name, 9)
    trace.add(3, 0, 9, "print", 0, name + "\n")
    trace.enter(4, 0, 9, "schedule", 0)
    save(box, trace.version6())
    ways = {"-t": 5, "-N": 5, "-R": 5, "--summary=sched": 3, "--format=graph": 3}
    for option, count in ways.items():
        lines = text(box, option)
        assert len(lines) == count and all(line.isprintable() for line in lines)
        assert r'a\x1b[2J\x0a"\\xff\xc2\x9b' in "".join(lines)
    assert objects(box)[1]["fields"]["filename"] == 'a\x1b[2J\n"\\' + r"\xff\xc2\x9b"


def test_losses_are_shown_in_place_and_counted_by_cpu(box):
    trace = Trace(cpus=4)
    for cpu, losses in enumerate([[5, 7], [0, 3], [0], []]):
        trace.add(100, cpu, 7, "softirq_entry", 1)
        for step, count in enumerate(losses, 2):
            trace.lose(cpu, count)
            trace.add(100 * step, cpu, 7, "softirq_entry", 1)
    trace.options.append((2, b"CPU: 2\nentries: 0\noverrun: 40\ndropped events: 2\n\0"))
    save(box, trace.version6())
    assert_as_trace_cmd(box)
    assert re.findall("CPU .*", box.run("optrace", "report").stderr) == [
        "CPU 0 lost 12 events",
        "CPU 1 lost at least 4 events",
        "CPU 2 lost 42 events",
    ]
    assert [line for line in objects(box, "--cpu=1") if "lost" in line] == [
        {"time": 200, "cpu": 1, "since": 100, "lost": None},
        {"time": 300, "cpu": 1, "since": 200, "lost": 3},
    ]


@pytest.fixture
def six_events(box):
    """At 101 s, 102 s and so on."""
    trace = Trace(tasks=TASKS)
    trace.add(101 * SECOND, 0, 7, "sys_exit", 0, -2)
    trace.add(102 * SECOND, 1, 41, "sys_exit", 1, 512)
    trace.wake(103 * SECOND, 0, 7, 9, 1)
    trace.switch(104 * SECOND, 1, 41, 9)
    trace.add(105 * SECOND, 1, 9, "sched_process_exec", "/usr/bin/make", 9)
    trace.add(106 * SECOND, 0, 7, "softirq_entry", 7)
    save(box, trace.version6())
    return box


def test_filters(six_events):
    cases = [
        (["-e", "sched"], "345"),
        (["-e", "sched:sched_switch", "-e", "irq"], "46"),
        (["-e", "sys_*,sched/*exec"], "125"),
        (["-F", "sched_.*"], "345"),
        (["-v", "-e", "sched"], "126"),
        (["-e", "sched", "-v", "-F", "sched_switch: next_pid == 9"], "35"),
        (["-e", "sys_exit", "-f", "ret < 0"], "1"),
        (["-F", "raw_syscalls:sys_exit: ret == -2 || ret & 0x200"], "12"),
        (["-F", "sys_exit: id == 1 || id == 0 && ret > 0"], "2"),
        (["-F", "sys_exit: !(id != 0) && common_pid <= 7"], "1"),
        (["-F", 'sched: filename ~ "/usr/*"'], "5"),
        (["-F", 'sched_switch: prev_comm =~ "^web"'], "4"),
        (["-F", '.*: COMM == "Web Content"'], "24"),
        (["-F", "pid >= 9 && CPU == 0"], "3"),
        (["--cpu", "1"], "245"),
        (["--pid", "9"], "345"),
        (["--comm", "Web*", "-P", "8-9", "--cpu=1"], "245"),
        (["--time=102..104"], "23"),
        (["--time=103.5.."], "456"),
        (["--time=+1s..+2500ms"], "23"),
        (["--time=105..+1ms"], "5"),
        (["--time=end-1.5s"], "56"),
    ]
    for options, expected in cases:
        times = [line["time"] // SECOND - 100 for line in objects(six_events, *options)]
        assert "".join(map(str, times)) == expected, options
    assert_as_trace_cmd(six_events, "-F", "sys_exit: id == 1", "-F", "softirq_entry")


def test_a_time_copied_from_the_report_finds_its_event(box):
    trace = Trace()
    for time in 5_000_122_400, 5_000_122_600, 5_000_123_600:
        trace.add(time, 0, 7, "softirq_entry", 1)
    save(box, trace.version6())
    assert text(box, "--time=5.000123")[1:] == [text(box)[2]]
    assert " 5.000123: " in text(box)[2]


def test_bad_requests_say_what_is_wrong(six_events):
    (six_events.dir / "perf.data").write_bytes(b"PERFILE2" + bytes(100))
    cases = [
        (["-e", "sched_swich"], "sched_switch"),
        (["-F", "sys_exit: rte < 0"], "id, ret"),
        (["-F", "sys_exit: ret <"], "expected a value"),
        (["-F", "sys_exit: (ret < 0"], 'expected ")"'),
        (["-F", "sys_exit: ret == zero"], "cannot be compared"),
        (["-f", "ret < 0"], "-e"),
        (["--time=14:00"], "time of day"),
        (["--time=104..102"], "not after"),
        (["--format=yaml"], "json"),
        (["--summary=functions"], "function_graph"),
        (["--summary=sched", "-e", "sched"], "--pid"),
        (["-o", "./trace.dat"], "the trace itself"),
        (["-o", "/dev/full"], "No space"),
        (["perf.data"], "damaged"),
        (["-i", "trace.dat", "-i", "other.dat"], "second trace"),
        (["missing.dat"], "No such file"),
    ]
    for options, words in cases:
        assert words in six_events.refused("optrace", "report", *options), options
    assert len(objects(six_events)) == 6
