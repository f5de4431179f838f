"""Recording stacks: depth, rates, losses, and what happens to stack memory."""

import os
import re
import resource
import secrets
import signal
from pathlib import Path

import pytest
from expect import CLOCK, PERIOD, assert_samples, truth
from report import report, stats
from sandbox import children_of
from segment_reader import read_session
from stacks import RECORD, assert_whole, count, holding, read_stacks

SESSION = "--session-dir=data"
DEFAULT_RATE = 3989
LITTLE_LOCKED_MEMORY = ["prlimit", "--memlock=1048576"]


def record_in_daemon(root, cgroup, depth, *command, **options):
    settings = [SESSION, f"--cgroup={cgroup}", f"--event={CLOCK}"]
    root.run("opcontrol", *settings, f"--callgraph={depth}", "--start")
    root.run(*command, cgroup=cgroup, **options)
    root.run("opcontrol", "--shutdown")


# With the three frames of libc's start, spin() is the 506th.
@pytest.mark.parametrize("depth", [1, 16, 505, 506, 65535])
def test_the_daemon_keeps_the_innermost_frames(root, cgroup, workload, depth):
    record_in_daemon(root, cgroup, depth, workload("callers"), 50, "recursion")
    stacks = read_stacks(root, SESSION)
    assert max(len(stack.user + stack.kernel) for stack in stacks) <= depth
    (stack,) = (s for s in stacks if s.user[-1:] == ("spin",) and not s.kernel)
    assert (len(stack.user), stack.is_cut) == (min(depth, 506), depth < 506)
    assert stack.user.count("recurse") == min(depth - 1, 500)
    assert (stats(root, SESSION)["stacks_cut_depth"] >= stack.samples) == stack.is_cut


def test_depth_0_records_no_callers(root, cgroup, workload):
    record_in_daemon(root, cgroup, 0, workload("callers"), 50, "recursion")
    folded = root.run("opreport", SESSION, "--format=folded").stdout.splitlines()
    assert {line.count(";") for line in folded} == {1}


def test_a_running_process_has_whole_stacks(anyone, workload):
    process = anyone.start_waiting(workload("shares"), 100)
    recorder = anyone.start_operf(*RECORD[1:], f"--pid={process.pid}")
    process.finish()
    recorder.finish()
    assert_whole(read_stacks(anyone), "seventy")


def test_no_sample_is_lost_with_privilege(root, workload):
    script = '"$0" 500 recursion & "$0" 500 large_frame; wait'
    root.run(*RECORD, "--unwind=copy", "sh", "-c", script, workload("callers"))
    counters = stats(root)
    assert counters["lost_samples"] == 0
    # The event also counts what a hypervisor takes, when no sample can be taken.
    stolen = max(0, counters["event_count"] - counters["target_cpu_time"]) / PERIOD
    assert_samples(counters["stored"], counters["event_count"], displaced=stolen)


def test_a_small_ring_lowers_the_default_rate(user, workload):
    words = [*LITTLE_LOCKED_MEMORY, "operf", "-g", "-e", "cpu-clock"]
    result = user.run(*words, workload("shares"), 500)
    rate = int(re.search(r"at (\d+) Hz.*ulimit -l", result.stderr)[1])
    assert rate < DEFAULT_RATE
    found = report(user)
    (event,) = found.json["events"]
    assert event["period"] == 10**9 // rate
    samples = found.total + event["lost_samples"]
    assert_samples(samples, sum(truth(result).values()), event["period"])


@pytest.mark.parametrize("rate", [["-e", CLOCK], ["-F", "4000"]], ids=" ".join)
def test_a_small_ring_leaves_a_given_rate_alone(user, workload, rate):
    words = [*LITTLE_LOCKED_MEMORY, "operf", "-g", *rate]
    result = user.run(*words, workload("shares"), 200)
    assert " Hz" not in result.stderr
    counters = stats(user)
    samples = counters["stored"] + counters["lost_samples"]
    assert_samples(samples, sum(truth(result).values()))


def test_what_a_stopped_collector_misses_is_counted_and_shown(anyone, workload):
    process = anyone.start_waiting(workload("shares"), 600)
    recorder = anyone.start_operf(*RECORD[1:], "--unwind=copy", f"--pid={process.pid}")
    family = [recorder.pid, *children_of(recorder.pid)]
    for pid in family:
        os.kill(pid, signal.SIGSTOP)
    used = sum(truth(process.finish()).values())
    for pid in family:
        os.kill(pid, signal.SIGCONT)
    assert "if that is many, sample less often" in recorder.finish().stderr
    counters = stats(anyone)
    assert counters["lost_samples"] > 0
    assert_samples(counters["stored"] + counters["lost_samples"], used)
    assert "were lost in the kernel" in report(anyone).stderr
    assert_whole(read_stacks(anyone), "seventy")


def assert_nowhere(box, secret, session):
    """In no file, in no decompressed text, and in no address."""
    words = [secret[i : i + 8].encode() for i in range(len(secret) - 7)]
    segments = read_session(box.dir / session / "samples/current")
    contents = [path.read_bytes() for path in box.base.rglob("*") if path.is_file()]
    for segment in segments:
        contents += [os.fsencode(text) for text in segment.texts]
        contents += [frame.address.to_bytes(8, "little") for frame in segment.frames]
    assert not [word for word in words if any(word in data for data in contents)]


def test_a_secret_on_the_stack_reaches_no_file(anyone, workload):
    secret = secrets.token_hex(16)
    words = [*RECORD, "--verbose=all", workload("secret"), 200]
    result = anyone.run(*words, input=secret, env={"TMPDIR": str(anyone.home)})
    assert_whole(read_stacks(anyone), "keep_secret")
    assert secret not in result.stdout + result.stderr
    assert_nowhere(anyone, secret, "oprofile_data")


def test_nor_a_file_of_the_daemon(root, cgroup, workload):
    secret = secrets.token_hex(16)
    record_in_daemon(root, cgroup, 100, workload("secret"), 200, input=secret)
    assert_whole(read_stacks(root, SESSION), "keep_secret")
    assert_nowhere(root, secret, "data")


def with_rings(pids):
    return [p for p in pids if "[perf_event]" in Path(f"/proc/{p}/maps").read_text()]


def test_the_collector_cannot_dump_core(root, anyone):
    def allow_cores():
        most = resource.getrlimit(resource.RLIMIT_CORE)[1]
        resource.setrlimit(resource.RLIMIT_CORE, (most, most))

    recorder = anyone.start_operf(*RECORD[1:], "cat", preexec_fn=allow_cores)
    (collector,) = with_rings([recorder.pid, *children_of(recorder.pid)])
    # Not even a pipe in core_pattern gets such a process, whose files are root's.
    assert Path(f"/proc/{collector}/mem").stat().st_uid == 0
    limits = Path(f"/proc/{collector}/limits").read_text()
    assert re.search(r"core file size +0 +0 ", limits)
    recorder.finish()


@pytest.mark.parametrize("target", ["command", "cgroup"])
def test_the_kernel_copies_no_stack_of_another_process(root, cgroup, workload, target):
    bystander = root.start(workload("callers"), 60000, "from_left")
    if target == "command":
        root.run(*RECORD, "--unwind=copy", workload("shares"), 200)
    else:
        recorder = root.start_operf(*RECORD[1:], f"--cgroup={cgroup}")
        root.run(workload("shares"), 200, cgroup=cgroup)
        recorder.send_signal(signal.SIGINT)
        recorder.finish()
    assert bystander.poll() is None
    counters, stacks = stats(root), read_stacks(root)
    # A task that has exited, and has no number any more, may get a last sample.
    # So may a command before its exec, which takes 4 ms in a build for coverage.
    before_exec = count(stacks) // 20 if target == "command" else 0
    assert counters["received"] - count(stacks) <= 2 + before_exec
    assert_whole(stacks, "seventy")
    assert not holding(stacks, "from_left")
