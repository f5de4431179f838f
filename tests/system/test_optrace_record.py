"""optrace's recording side, on our own processes. Functions are tested in guests."""

import os
import re
import shlex
import signal
import stat

import pytest
from expect import truth
from sandbox import children_of, is_running, read_until, wait_until
from segment_reader import NONE, read_session
from trace_reports import objects
from traces import CLOSES, closed, events_in, in_tracefs, lost_by_cpu
from traces import require_tracing, trace_cmd

MILLISECOND = 1_000_000
SKEW = 50_000
RECORD = ["optrace", "record"]


@pytest.fixture
def box(root):
    require_tracing(root)
    return root


@pytest.fixture
def closes(workload):
    return workload("closes")


def instances_of(box, pid):
    return re.findall(rf"optrace_{pid}_\w+", in_tracefs(box, "ls instances"))


def start_tracing(box, process, *words):
    optrace = box.start(*RECORD, "-P", process.pid, *words)
    read_until(optrace.stderr, "tracing;")
    return optrace


def test_each_event_is_there_in_order_and_on_the_monotonic_clock(box, closes):
    result = box.run(*RECORD, "-F", "-C", "mono", *CLOSES, closes, 20000)
    did, path = truth(result), box.dir / "trace.dat"
    events = events_in(path)
    assert closed(events) == list(range(20000))
    assert {(event.comm, event.pid) for event in events} == {("closes", did["pid"])}
    assert did["begin"] <= events[0].time <= events[-1].time <= did["end"]
    assert "wrote 20000 events" in result.stderr
    assert "mono" in trace_cmd("dump", "--clock", "-i", path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert os.listdir(box.dir) == ["trace.dat"]


def test_a_trace_can_be_asked_by_the_time_of_day(box, closes):
    script = f"{closes} 3; sleep 0.01; date +%FT%T.%3NZ -u >middle; sleep 0.01; {closes} 2"
    box.run(*RECORD, "-F", "-c", "-C", "mono", *CLOSES, "sh", "-c", script)
    middle = (box.dir / "middle").read_text().strip()
    assert len(objects(box, f"--time=..{middle}")) == 3
    assert len(objects(box, f"--time={middle}..")) == 2
    assert len(objects(box, "--time=-10m")) == 5


def test_children_are_traced_only_with_c(box, closes):
    command = ["sh", "-c", f"{closes} 3; {closes} 2; true"]
    for words, expected in ([], []), (["-c"], [0, 1, 2, 0, 1]):
        box.run(*RECORD, "-F", *words, *CLOSES, "-o", "x.dat", *command)
        assert closed(events_in(box.dir / "x.dat")) == expected


def test_filters_combine_and_stacks_are_named(box, closes):
    box.run(*RECORD, "-F", "-T", *CLOSES, "-f", "fd & 1", closes, 6)
    events = events_in(box.dir / "trace.dat")
    assert closed(events) == [1, 3, 5]
    assert [event.name for event in events].count("kernel_stack") == 3
    assert re.search(r"=> \w*(syscall|svc)", trace_cmd("report", box.dir / "trace.dat"))


def test_only_the_chosen_cpus_are_traced(box, closes):
    first, *others = sorted(os.sched_getaffinity(0))
    if not others:
        pytest.skip("needs two CPUs")
    script = f"taskset -c {first} {closes} 4; taskset -c {others[0]} {closes} 2"
    box.run(*RECORD, "-Fc", "-M", f"{1 << others[0]:x}", *CLOSES, "sh", "-c", script)
    assert [event.cpu for event in events_in(box.dir / "trace.dat")] == [others[0]] * 2


def test_the_file_says_which_tasks_and_cpus_were_traced(box, closes):
    def said(*words):
        pid = truth(box.run(*RECORD, "-F", *words, closes, 1))["pid"]
        version = trace_cmd("report", "--version", "-i", box.dir / "trace.dat")
        version = re.sub(r" wall=\d+", "", version)
        return re.sub(rf"\b{pid}\b", "PID", version).partition("boot=")[2].split()[1:]

    cpu = max(os.sched_getaffinity(0))
    assert said("--cpu", cpu, *CLOSES) == [f"cpus={cpu}", "tasks=PID"]
    tasks, children = said("-c", *CLOSES)[1:]
    assert tasks in ("tasks=PID", "tasks=PID,PID") and children == "children"
    assert len(said("-e", "sched_switch", "-f", "next_pid == 1")) == 1


def test_a_snapshot_is_summarised_for_its_own_tasks(box, closes):
    name = ["-B", f"tasks_{os.getpid()}"]
    process = box.start_waiting(closes, 5)
    box.run("optrace", "start", *name, "-P", process.pid, "-e", "sched")
    try:
        process.finish()
    finally:
        box.run("optrace", "stop", *name, "-o", "trace.dat")
    version = trace_cmd("report", "--version", "-i", box.dir / "trace.dat")
    assert version.split()[-1] == f"tasks={process.pid}"
    assert [row["pid"] for row in objects(box, "--summary=sched")] == [process.pid]


def test_samples_of_another_boot_are_left_out(box, closes):
    box.run(*RECORD, "-F", "--profile", *CLOSES, closes, 20, "bursts")
    draw = ["optrace", "report", "--format=html", "-o", "page.html"]
    assert "left out" not in box.run(*draw).stderr
    path = box.dir / "trace.dat"
    path.write_bytes(re.sub(rb"( boot=)[0-9a-f]{8}", rb"\1xxxxxxxx", path.read_bytes()))
    assert "another boot" in box.run(*draw).stderr


def test_lost_events_are_counted_exactly(box, closes):
    process = box.start_waiting(closes, 50000)
    optrace = start_tracing(box, process, "-b", 16, *CLOSES)
    optrace.send_signal(signal.SIGSTOP)
    os.waitpid(optrace.pid, os.WUNTRACED)
    process.finish()
    optrace.send_signal(signal.SIGCONT)
    told = re.findall(r"CPU (\d+) lost (\d+)", optrace.finish().stderr)
    path = box.dir / "trace.dat"
    kept, lost = closed(events_in(path)), lost_by_cpu(path)
    assert kept[-1] == 49999 and len(kept) + sum(lost) == 50000
    assert told and told == [(str(cpu), str(n)) for cpu, n in enumerate(lost) if n]
    assert "EVENTS DROPPED" in trace_cmd("report", path)


def test_the_command_is_left_as_it_was(box):
    script = "grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd; env"
    script += "; cat /proc/self/limits; nice; readlink /proc/self/ns/mnt; exit 7"
    prefix = ["prlimit", "--nofile=200:", "nohup"]
    plain = box.run(*prefix, "sh", "-c", script, status=7)
    traced = box.run(*prefix, *RECORD, "-F", *CLOSES, "sh", "-c", script, status=7)
    assert traced.stdout == plain.stdout


def test_a_missing_command_keeps_the_old_file(box):
    (box.dir / "trace.dat").write_text("old")
    assert "nonesuch" in box.run(*RECORD, "-F", *CLOSES, "nonesuch", status=127).stderr
    assert (box.dir / "trace.dat").read_text() == "old"


def test_without_a_mount_the_command_sees_none(box):
    count = "grep -c ' - tracefs ' /proc/self/mountinfo; true"
    record = shlex.join([*RECORD, "-F", "-e", "sched_process_exec", "sh", "-c", count])
    result = box.run("unshare", "-m", "sh", "-c", f"umount -at tracefs; {record}")
    assert result.stdout == "0\n"
    assert [e.name for e in events_in(box.dir / "trace.dat")] == ["sched_process_exec"]


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_the_instance_goes_after_sigkill(box, closes, kill):
    optrace = start_tracing(box, box.start_waiting(closes, 1), *CLOSES)
    assert instances_of(box, optrace.pid)
    kill(optrace.pid, signal.SIGKILL)
    optrace.finish(-signal.SIGKILL)  # the guard holds its output open until it is done
    assert not instances_of(box, optrace.pid)
    assert not os.listdir(box.dir)


def test_tracing_ends_even_if_the_guard_dies_too(box, closes):
    optrace = start_tracing(box, box.start_waiting(closes, 1), *CLOSES)
    (name,), (guard,) = instances_of(box, optrace.pid), children_of(optrace.pid)
    os.kill(guard, signal.SIGKILL)
    wait_until(lambda: not is_running(guard), "the guard to end")
    optrace.kill()
    optrace.finish(-signal.SIGKILL)
    # Another test's optrace may have removed it by now.
    assert in_tracefs(box, f"cat instances/{name}/tracing_on || echo 0") == "0\n"
    box.run(*RECORD, "-F", *CLOSES, "true")
    assert not instances_of(box, optrace.pid)


@pytest.mark.parametrize(
    "limit, cause",
    [
        ("mount -t tmpfs -o size=1m none small", "No space left"),
        ("ulimit -f 2048", "File too large"),
    ],
)
def test_a_full_disk_leaves_a_readable_file(box, closes, limit, cause):
    box.mkdir("small")
    pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0))), str(closes), "150000"]
    words = ["-F", "-b", "8192", *CLOSES]  # with room for all, however late it is read
    record = shlex.join([*RECORD, *words, "-o", "small/trace.dat", *pinned])
    script = f"{limit}; {record}; status=$?; cp small/* .; exit $status"
    result = box.run("unshare", "-m", "sh", "-c", script, status=1)
    assert "ends early" in result.stderr and cause in result.stderr
    assert "end" in truth(result)
    kept = closed(events_in(box.dir / "trace.dat"))
    assert 10000 < len(kept) < 150000 and kept == list(range(len(kept)))


@pytest.mark.parametrize(
    "words, message",
    [
        ("-e sched_swich", "did you mean sched:sched_switch"),
        ("-e shced", "did you mean sched"),
        ("-e sched_switch -f nonesuch==1", "Field not found"),
        ("-e sched_switch -R nonesuch", "trigger"),
        ("-f pid==1 -e sched", "must follow"),
        ("-e sched -v -e sched", "no event is left"),
        ("-e sched --cpu 8000", "no CPU 8000"),
        ("-e sched -M xyz", "mask"),
        ("-e sched -b 1000G", "half of the memory"),
        ("-e sched -C sundial", "no clock"),
        ("-e sched -C local --profile", "mono"),
        ("-e sched -O nonesuch", "no option"),
        ("-e sched -o .", "not a regular file"),
        ("-e sched -o missing/trace.dat", "cannot write"),
        ("-e sched -g vfs_read", "needs -p function_graph"),
        ("-p function --func-stack", "-l"),
        ("", "nothing to trace"),
    ],
)
def test_bad_input_is_refused_before_the_command_starts(box, words, message):
    optrace = box.start(*RECORD, "-F", *words.split(), "touch", "ran")
    assert message in optrace.finish(1).stderr
    assert not os.listdir(box.dir) and not instances_of(box, optrace.pid)


def test_a_graph_needs_a_filter(box):
    for words in [], ["-l", "*"]:
        error = box.refused(*RECORD, "--dry-run", "-p", "function_graph", *words)
        assert "--all-functions" in error


def test_what_the_kernel_lacks_gets_its_option(box):
    cases = {
        "FUNCTION_GRAPH_TRACER": ("grep graph available_tracers", "-pfunction_graph"),
        "KPROBE_EVENTS": ("ls kprobe_events", "--kprobe=vfs_read"),
    }
    for option, (probe, word) in cases.items():
        result = box.run(*RECORD, "--dry-run", "-F", word, "true", status=None)
        assert (f"CONFIG_{option}" in result.stderr) == (not in_tracefs(box, probe))


def test_list_and_dry_run_agree_with_the_kernel(box):
    events = in_tracefs(box, "cat available_events").split()
    sched = {event for event in events if event.startswith("sched:")}
    wakes = {event for event in sched if event.startswith("sched:sched_wak")}
    for pattern, expected in ("sched", sched), ("sched_wak*", wakes), ("d:sched_wak", wakes):
        assert set(box.run("optrace", "list", "-e", pattern).stdout.split()) == expected
    assert "next_pid" in box.run("optrace", "list", "-F", "-e", "sched_switch").stdout
    assert "nop" in box.run("optrace", "list", "-t").stdout.split()
    words = ["--dry-run", "-i", "-e", "sched,nonesuch", "-v", "-e", "sched_wak.*"]
    shown = box.run(*RECORD, *words, "touch", "ran").stdout
    enabled = re.findall(r"events/(\w+)/(\w+)/enable = 1", shown)
    assert set(map(":".join, enabled)) == sched - wakes
    assert not os.listdir(box.dir)


def test_an_ordinary_user_is_told_what_is_needed(box, unprivileged):
    assert "root" in unprivileged.refused(*RECORD, "-F", "-e", "sched", "true")


def test_the_flight_recorder_keeps_the_latest_events(box, closes):
    name = ["-B", f"test_{os.getpid()}"]
    first, second = box.start_waiting(closes, 50000), box.start_waiting(closes, 5)
    pids = f"{first.pid},{second.pid}"
    box.run("optrace", "start", *name, "-b", 64, "-P", pids, *CLOSES)
    try:
        assert "already" in box.refused("optrace", "start", *name, "-P", pids, *CLOSES)
        first.finish()
        box.run("optrace", "snapshot", *name)
        second.finish()
    finally:
        box.run("optrace", "stop", *name, "-o", "rest.dat")
    kept = closed(events_in(box.dir / "trace.dat"))
    assert len(kept) < 50000 and kept[-1000:] == list(range(49000, 50000))
    assert closed(events_in(box.dir / "rest.dat")) == list(range(5))
    assert name[1] not in in_tracefs(box, "ls instances")
    assert "not running" in box.refused("optrace", "snapshot", *name)


def test_samples_share_the_clock_of_the_trace(box, closes):
    box.run(*RECORD, "-F", "--profile", *CLOSES, closes, 200, "bursts")
    times = [event.time for event in events_in(box.dir / "trace.dat")]
    bursts = list(zip(times[::2], times[1::2]))
    assert len(bursts) == 100
    (segment,) = read_session(box.dir / "trace.dat.profile/samples/current")
    (run,) = segment.runs
    assert segment.resolution == MILLISECOND
    seen = 0
    for count in segment.counts:
        stack = segment.stacks[count.stack]
        function = segment.frames[stack.frame].function
        if function != NONE and segment.functions[function].name == "burst":
            # Bursts begin anywhere within a millisecond, so a small skew shows.
            begin = count.time - run.begin + run.monotonic_begin
            end = begin + MILLISECOND
            assert any(begin < b + SKEW and a - SKEW < end for a, b in bursts)
            assert stack.caller != NONE
            seen += count.samples
    assert seen > 400  # of the 800 that 200 ms give
