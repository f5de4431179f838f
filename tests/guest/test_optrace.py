"""Function tracers and kprobes, and that they leave tracefs as it was."""

import contextlib
import re

import debian
import pytest
from traces import FIRST, closed, events_in, lost_by_cpu, trace_cmd

TRACEFS = "/sys/kernel/tracing"
SETTINGS = """current_tracer tracing_on trace_clock trace_options tracing_cpumask
    buffer_size_kb buffer_percent max_graph_depth tracing_thresh saved_cmdlines_size
    set_event set_event_pid set_event_notrace_pid set_ftrace_filter set_ftrace_notrace
    set_ftrace_pid set_ftrace_notrace_pid set_graph_function set_graph_notrace
    enabled_functions kprobe_events events/syscalls/sys_enter_close/filter
    events/syscalls/sys_enter_close/trigger""".split()
CLOSES = f"-e sys_enter_close -f 'fd >= {FIRST}'"
GRAPH = "-p function_graph -l close_fd -l pick_file"
# The guard has the pipe too, so cat ends only when it has cleaned up.
KILL = """(setsid optrace record {} & echo $! >pid; wait) 2>&1 | cat >log &
    until grep -qs 'tracing;' log; do kill -0 $!; sleep 0.1; done
    cat {}/current_tracer {}/instances/*/current_tracer; kill -KILL {}$(cat pid); wait"""


@contextlib.contextmanager
def left_as_it_was(guest):
    def state():
        listing = f"grep '' {' '.join(SETTINGS)}; ls instances; grep -v '^#' trace | wc"
        text = guest.sh(f"cd {TRACEFS}; {listing}").stdout
        # At the first use of any event, the kernel allocates this in whole pages.
        return re.sub(r"kb:(\d+ \(expanded: 1408\)|141[01])\n", "kb:default\n", text)

    before = state()
    yield
    assert state() == before


def record(guest, tmp_path, arguments):
    guest.workload("closes")
    with left_as_it_was(guest):
        guest.sh(f"optrace record {arguments}")
    return guest.get("/work", tmp_path) / "trace.dat"


def kill_recording(guest, arguments, group):
    with left_as_it_was(guest):
        script = KILL.format(arguments, TRACEFS, TRACEFS, "-" * group)
        assert arguments.split()[1] in guest.sh(script).stdout.split()


def after_first_close(events):
    return events[[event.name for event in events].index("sys_enter_close") :]


def test_function(one_guest, tmp_path):
    words = f"-F -p function -l 'close_f?' {CLOSES} --kretprobe 'close_fd r=$retval:s32'"
    events = after_first_close(events_in(record(one_guest, tmp_path, f"{words} closes 50")))
    assert closed(events) == list(range(50))
    calls = [event.text for event in events if event.name == "function"]
    assert [text.split()[0] for text in calls] == ["close_fd"] * 50
    returns = [event.text for event in events if event.name == "close_fd_return"]
    assert [text.split()[-1] for text in returns] == ["r=-9"] * 50  # EBADF


def graph_of(path):
    """(function, depth) of each call, from the first close of the workload on."""
    events = after_first_close(events_in(path, "-R", "-N"))
    texts = [event.text for event in events if event.name == "funcgraph_entry"]
    assert len(texts) == sum(event.name == "funcgraph_exit" for event in events)
    return [re.search(r"func=(\w+) depth=(\d+)", text).groups() for text in texts]


def test_function_graph(one_guest, tmp_path):
    path = record(one_guest, tmp_path, f"-F {GRAPH} {CLOSES} -R traceon closes 50")
    assert graph_of(path) == [("close_fd", "0"), ("pick_file", "1")] * 50


def test_sigkill_of_a_graph_and_its_process_group(one_guest):
    kill_recording(one_guest, f"{GRAPH} {CLOSES} --kprobe close_fd -M 1", group=True)


def test_someone_else_at_the_top_level_is_left_alone(one_guest):
    one_guest.sh(f"echo sched:sched_process_exec >{TRACEFS}/set_event")
    try:
        result = one_guest.sh(f"optrace record {GRAPH} touch ran", status=1)
        assert "someone else is tracing" in result.stderr
        assert one_guest.sh(f"ls; cat {TRACEFS}/set_event").stdout.split() == [
            "sched:sched_process_exec"
        ]
    finally:
        one_guest.sh(f"cd {TRACEFS}; echo >set_event; echo >trace")


@pytest.mark.long
def test_sigkill_of_the_function_tracer(guest):
    kill_recording(guest, "-p function -l close_fd", group=False)


@pytest.mark.long
def test_graph_of_one_function_to_a_depth(guest, tmp_path):
    words = f"-F -p function_graph -g close_fd --max-graph-depth 1 {CLOSES} closes 20"
    calls = graph_of(record(guest, tmp_path, words))
    assert calls.count(("close_fd", "0")) == 20
    assert {depth for _, depth in calls} == {"0"}


@pytest.mark.long
@pytest.mark.parametrize(
    "words, message",
    [
        ("-p function -l vfs_raed", "did you mean vfs_read"),
        ("-p function_graph -l close_fd -g vfs_raed", "did you mean vfs_read"),
        ("-p function -l vfs_raed --dry-run", "did you mean vfs_read"),
        ("--kprobe vfs_raed", "did you mean vfs_read"),
        ("--kprobe close_fd --kprobe 'vfs_read x=%nonesuch'", "Invalid register name"),
        (f"{GRAPH} -e sys_enter_close -f 'nonesuch > 1'", "Field not found"),
    ],
)
def test_bad_input(one_guest, words, message):
    with left_as_it_was(one_guest):
        result = one_guest.sh(f"optrace record {words} echo ran", status=1)
    assert message in result.stderr and not result.stdout


@pytest.mark.long
def test_flight_recorder_at_the_top_level(one_guest, tmp_path):
    one_guest.workload("closes")
    with left_as_it_was(one_guest):
        one_guest.sh(f"optrace start {GRAPH} {CLOSES} -R 'traceoff if fd == {FIRST + 9}'")
        busy = one_guest.sh(f"optrace record {GRAPH} true", status=1).stderr
        one_guest.sh("closes 50; optrace snapshot; optrace stop")
    assert "another optrace" in busy
    path = one_guest.get("/work", tmp_path) / "trace.dat"
    assert closed(events_in(path)) == list(range(10))
    assert "close_fd() {" in trace_cmd("report", path)


@pytest.mark.long
def test_the_next_run_restores_what_a_killed_guard_could_not(one_guest):
    with left_as_it_was(one_guest):
        result = one_guest.sh(
            f"""optrace record {GRAPH} 2>log & pid=$!
            until grep -qs 'tracing;' log; do kill -0 $pid; sleep 0.1; done
            kill -KILL $(cat /proc/$pid/task/$pid/children) $pid; wait
            cat {TRACEFS}/tracing_on; optrace record -F {CLOSES} true"""
        )
    assert result.stdout == "0\n" and "a killed optrace" in result.stderr


def cpu_seconds(guest, script):
    """Of all that the script runs, and of the kernel's work for it."""
    text = guest.sh(f"grep '^cpu ' /proc/stat; {script}; grep '^cpu ' /proc/stat").stdout
    before, after = (list(map(int, t.split())) for t in re.findall("^cpu (.*)", text, re.M))
    busy = [after[i] - before[i] for i in [0, 1, 2, 5, 6]]
    return sum(busy) / 100


@pytest.mark.long
@pytest.mark.parametrize(
    ("buffer", "pin"),
    [
        ("", ""),
        ("-b 256", "taskset 1"),
        pytest.param("-b 256", "", marks=pytest.mark.xfail(reason="loses more")),
    ],
)
def test_no_more_is_lost_than_by_trace_cmd_for_no_more_cpu(
    boot, tmp_path, buffer, pin, capsys
):
    """Under -icount, so that CPU time counts instructions, whatever the host does.

    QEMU then runs one CPU at a time, which may be why a small buffer overflows unless
    recorder and load share one.
    """
    guest, calls = boot("arm64", icount=True), 200_000
    peer = debian.unpacked("trace-cmd", "arm64", ["trace-cmd"])
    guest.install(peer / "usr/bin/trace-cmd")
    guest.workload("closes")
    load = f"sh -c 'closes {calls} & closes {calls}; wait' >/dev/null"
    alone, lost, seconds = cpu_seconds(guest, f"{pin} {load}"), {}, {}
    for program in "optrace", "trace-cmd":
        command = f"{pin} {program} record {buffer} -o {program}.dat {CLOSES} {load}"
        seconds[program] = cpu_seconds(guest, command) - alone
    guest.sh("trace-cmd reset")
    guest.get("/work", tmp_path)
    for program in seconds:
        report = trace_cmd("report", tmp_path / f"{program}.dat")
        lost[program] = 2 * calls - report.count(": sys_enter_close:")
    with capsys.disabled():
        print(f"\n{2 * calls} events in {alone:.2f} s, {buffer or 'default buffers'}:")
        for program in seconds:
            print(f"  {program} lost {lost[program]}, for {seconds[program]:.2f} s of CPU")
    assert lost["optrace"] == sum(lost_by_cpu(tmp_path / "optrace.dat"))
    assert lost["optrace"] <= lost["trace-cmd"]
    assert seconds["optrace"] <= seconds["trace-cmd"]
