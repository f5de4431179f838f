"""optrace report --format=ctf, read by babeltrace2, and --format=chrome."""

import json
import re
import shutil
from collections import Counter, defaultdict
from decimal import Decimal
from random import Random

import pytest
from trace_dat import Trace, add_calls, add_mixture
from trace_reports import objects, record, save

AWKWARD = 'a"\\\n\udcff</b>é'


def babeltrace(box, *options):
    if not shutil.which("babeltrace2"):
        pytest.skip("needs babeltrace2")
    return box.run("babeltrace2", "out", "--clock-seconds", "--no-delta", *options)


def ctf(box, *options):
    shutil.rmtree(box.dir / "out", ignore_errors=True)
    box.run("optrace", "report", "--format=ctf", "-o", "out", *options)
    return babeltrace(box)


def places(lines):
    pattern = r"\[(\d+)\.(\d{9})\] \w+: \{ cpu_id = (\d+) \}, \{ tid = (\d+),"
    found = (re.match(pattern, line).groups() for line in lines.splitlines())
    return Counter((int(s + ns), int(cpu), int(tid)) for s, ns, cpu, tid in found)


@pytest.mark.parametrize("order, word, count", [("<", 8, 40_000), (">", 4, 500)])
def test_babeltrace_reads_every_event(box, order, word, count):
    trace = Trace(order, word)
    add_mixture(trace, Random(1), count, instances=("", "other"))
    save(box, trace.version6())
    wanted = Counter(
        (time, cpu, int.from_bytes(data[4:8], "big" if order == ">" else "little"))
        for (_, cpu), records in trace.records.items()
        for time, data in records
    )
    read = ctf(box)
    assert places(read.stdout) == wanted and wanted.total() == count
    assert read.stderr == ""


def test_ctf_has_the_names_and_environment_of_lttng(box):
    trace = Trace(tasks={5: "mill"})
    trace.wake(10**9, 0, 5, 6, 1)
    trace.switch(2 * 10**9, 1, 0, 6, state=0)
    trace.add(3 * 10**9, 1, 6, "softirq_entry", 7)
    trace.add(4 * 10**9, 1, 6, "sched_process_exec", "/bin/true", 6)
    trace.add(5 * 10**9, 1, 6, "sched_process_exec", "", 6)
    trace.add(6 * 10**9, 1, 6, "sys_exit", 3, -2)
    save(box, trace.version6())
    lines = ctf(box).stdout.splitlines()
    assert lines[0] == (
        '[1.000000000] sched_wakeup: { cpu_id = 0 }, { tid = 5, procname = "mill" }, '
        '{ comm = "task6", tid = 6, prio = 20, target_cpu = 1 }'
    )
    assert [(line.split()[1], line.rpartition("{")[2]) for line in lines[1:]] == [
        (
            "sched_switch:",
            ' prev_comm = "swapper/1", prev_tid = 0, prev_prio = 20, prev_state = 0,'
            ' next_comm = "task6", next_tid = 6, next_prio = 20 }',
        ),
        ("irq_softirq_entry:", " vec = 7 }"),
        ("sched_process_exec:", ' filename = "/bin/true", tid = 6 }'),
        ("sched_process_exec:", ' filename = "", tid = 6 }'),
        ("sys_exit:", " id = 3, ret = -2 }"),
    ]
    metadata = (box.dir / "out/metadata").read_text()
    assert 'domain = "kernel";' in metadata and 'tracer_name = "lttng-modules";' in metadata
    assert (box.dir / "out").stat().st_mode & 0o077 == 0
    assert len(ctf(box, "-e", "sched_process_exec").stdout.splitlines()) == 2
    assert ctf(box, "--pid=999").stdout == ""


def test_ctf_tells_of_losses(box):
    trace = Trace()
    trace.switch(10**9, 0, 0, 6)
    trace.lose(0, 123)
    trace.lose(1, 45)
    trace.switch(3 * 10**9, 0, 7, 0)
    trace.switch(4 * 10**9, 1, 8, 0)
    save(box, trace.version6())
    read = ctf(box)
    assert len(read.stdout.splitlines()) == 3
    told = re.findall(r"discarded (\d+) events between \[(\d)\.0+\] and \[(\d)\.0+\]", read.stderr)
    assert sorted(told) == [("123", "1", "3"), ("45", "1", "4")]


def test_ctf_takes_fields_whose_names_clash_or_are_reserved(box):
    trace = Trace()
    fields = ["int pid", "int tid", "int __tid", "int struct", "int _struct", "int __"]
    trace._describe(99, "sched:odd", fields, '"odd"')
    trace.add(10**9, 0, 5, "odd", 1, 2, 3, 4, 5, 6)
    save(box, trace.version6())
    assert re.findall(r"= (\d)", ctf(box).stdout.rpartition("{")[2]) == list("123456")


def test_ctf_overwrites_nothing(box):
    trace = Trace()
    trace.switch(10**9, 0, 0, 6)
    save(box, trace.version6())
    box.run("mkdir", "out", "empty")
    box.run("touch", "out/metadata")
    report = "optrace", "report", "--format=ctf", "-o"
    assert "not there yet" in box.refused(*report, "out")
    assert "not there yet" in box.refused(*report, "trace.dat")
    assert "No such file" in box.refused(*report, "no/where")
    assert (box.dir / "out/metadata").read_text() == ""
    box.run(*report, "empty")
    assert (box.dir / "empty/metadata").exists()


@pytest.mark.parametrize("room", ["4k", "600k"])
def test_ctf_on_a_full_disk_fails_with_a_message(root, room):
    trace = Trace()
    add_mixture(trace, Random(1), 1000)
    trace.repeats = 40
    save(root, trace.version6())
    script = f"mount -t tmpfs -o size={room} none disk && optrace report --format=ctf -o disk/out"
    root.run("mkdir", "disk")
    assert "disk/out is incomplete" in root.refused("unshare", "-m", "sh", "-c", script)


def test_a_real_recording_converts(root):
    record(root, "-e", "sched", "-e", "raw_syscalls", "sh", "-c", "sleep 0.01; true")
    events = [event for event in objects(root) if "event" in event]
    assert places(ctf(root).stdout) == Counter((e["time"], e["cpu"], e["pid"]) for e in events)
    assert sum(event["ph"] == "i" for event in chrome(root)) == len(events) > 20


def chrome(box, *options):
    """Its events, each with the names of its lane, and with times in nanoseconds."""
    box.run("optrace", "report", "--format=chrome", "-o", "out.json", *options)
    text = (box.dir / "out.json").read_bytes().decode()
    events = json.loads(text, parse_float=lambda x: int(Decimal(x) * 1000))["traceEvents"]
    named = [event for event in events if event["ph"] == "M"]
    groups = {e["pid"]: e["args"]["name"] for e in named if e["name"] == "process_name"}
    lanes = {e["tid"]: e["args"]["name"] for e in named if e["name"] == "thread_name"}
    events = [event for event in events if event["ph"] != "M"]
    return [{**e, "lane": f"{groups[e['pid']]}/{lanes[e['tid']]}"} for e in events]


def slices(events, category):
    return sorted(
        (e["lane"], e["name"], e["ts"], e["dur"]) for e in events if e["cat"] == category
    )


def test_chrome_has_runs_waits_flows_and_losses(box):
    trace = Trace(tasks={5: "mill", 6: "cart"})
    trace.switch(1000, 0, 0, 5)
    trace.wake(2001, 0, 5, 6, 1)
    trace.switch(3000, 1, 0, 6)
    trace.add(3500, 1, 6, "sys_exit", 3, -2)
    trace.switch(4000, 1, 6, 0)
    trace.switch(5000, 0, 5, 0)
    trace.lose(0, 9)
    trace.add(7000, 0, 0, "softirq_entry", 7)
    save(box, trace.version6())
    events = chrome(box)
    assert slices(events, "run") == [
        ("CPUs/CPU 0", "mill", 1000, 4000),
        ("CPUs/CPU 1", "cart", 3000, 1000),
        ("Tasks/cart", "Running", 3000, 1000),
        ("Tasks/mill", "Running", 1000, 4000),
    ]
    assert slices(events, "wait") == [("Tasks/cart", "Runnable", 2001, 999)]
    assert slices(events, "loss") == [("CPUs/CPU 0", "Lost events", 5000, 2000)]
    starts, ends = ({e["bind_id"]: e for e in events if e.get(k)} for k in ["flow_out", "flow_in"])
    assert starts.keys() == ends.keys()
    assert [(e["lane"], e["ts"], ends[n]["lane"], ends[n]["ts"]) for n, e in starts.items()] == [
        ("CPUs/CPU 0", 2001, "CPUs/CPU 1", 3000),
        ("Tasks/mill", 2001, "Tasks/cart", 3000),
    ]
    instants = {e["name"]: (e["lane"], e["ts"], e["args"]) for e in events if e["ph"] == "i"}
    assert instants["sys_exit"] == ("Tasks/cart", 3500, {"common_cpu": 1, "id": 3, "ret": -2})
    assert instants["softirq_entry"][0] == "CPUs/CPU 0"
    assert chrome(box, "--pid=999", "--cpu=1") == []


def test_chrome_has_no_runs_of_tasks_that_were_not_followed(box):
    trace = Trace()
    trace.switch(100, 0, 0, 5)
    trace.switch(200, 0, 5, 77)
    trace.switch(500, 0, 88, 5)
    trace.switch(600, 0, 5, 77)
    trace.switch(1100, 0, 77, 5)
    save(box, trace.version6())
    assert {e["args"]["tid"] for e in chrome(box) if e["cat"] == "run"} == {5}


def test_chrome_slices_nest_although_calls_outlast_runs(box):
    trace = Trace(cpus=4)
    add_calls(trace, Random(2), 2000, longest=4)
    for cpu in range(4):
        for turn in range(50):
            time = 10**12 + turn * 50_000
            trace.wake(time, cpu, 100 + cpu, 100 + cpu, cpu, "sched_waking")
            trace.switch(time + 10, cpu, 100 + cpu, 0)
            trace.switch(time + 900, cpu, 0, 100 + cpu)
        trace.records["", cpu].sort(key=lambda record: record[0])
    save(box, trace.version6())
    events, ends = chrome(box), defaultdict(list)
    entries = objects(box, "-e", "funcgraph_entry")
    assert Counter((e["symbols"]["func"], e["time"]) for e in entries) == Counter(
        (name, begin) for _, name, begin, _ in slices(events, "call")
    )
    assert len(slices(events, "wait")) == 200
    for event in sorted((e for e in events if e["ph"] == "X"), key=lambda e: (e["ts"], -e["dur"])):
        around = ends[event["tid"]] = [end for end in ends[event["tid"]] if end > event["ts"]]
        around.append(event["ts"] + event["dur"])
        assert around[-1] == min(around), event


def test_chrome_is_valid_whatever_bytes_the_names_hold(box):
    trace = Trace()
    for time, name in enumerate([AWKWARD, *(bytes([byte]) * 15 for byte in range(1, 256))], 1):
        trace.add(time, 0, time, "sched_switch", name, time, 1, 0, name, time + 1, 1)
    save(box, trace.version6())
    events = [event for event in chrome(box) if event["ph"] == "i"]
    assert events[0]["args"]["prev_comm"] == 'a"\\\n\\xff</b>é'
    assert len(events) == 256


def test_what_is_left_of_a_damaged_trace_converts(box):
    trace, random, converted = Trace(), Random(5), 0
    add_mixture(trace, random, 200)
    whole = trace.version6()
    for _ in range(25):
        content = bytearray(whole)
        for _ in range(20):
            content[random.randrange(400, len(content))] = random.choice([0, 127, 255])
        save(box, content)
        if box.run("optrace", "report", "--format=json", status=None).returncode:
            continue
        count = sum("event" in line for line in objects(box))
        assert sum(event["ph"] == "i" for event in chrome(box)) == count
        box.run("optrace", "report", "--format=html", "-o", "page.html")
        box.run("optrace", "report", "--format=ctf", "-o", f"ctf{converted}")
        converted += 1
    assert converted > 5
