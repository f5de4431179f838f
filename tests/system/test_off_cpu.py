"""operf --off-cpu, and opreport's --off-cpu and --wall."""

import gzip
import json
import re
import math
import os
import shutil
import signal
import time
from pathlib import Path

import pytest
from expect import SIGMAS, truth
from kernel_walks import bpf_objects
from report import report, stats
from sandbox import children_of, has_ended, read_until, wait_until
from waiting import (
    BLOCKED,
    RUNNABLE,
    assert_accounted_for,
    assert_three_parts,
    assert_waited_throughout,
    length_of_run,
    read_times,
)

RECORD = ["operf", "--off-cpu"]
STRATUM = 1 << 18
MILLISECOND = 1_000_000


def start_asleep(box, program, **options):
    """A workload that is blocked in getchar() until it is finished."""
    process = box.start_waiting(program, 1, **options)
    status = Path(f"/proc/{process.pid}/status")
    wait_until(lambda: "sleeping" in status.read_text(), "it to block")
    return process


def test_asleep_on_a_lock_and_computing(bpf, workload):
    told = truth(bpf.run(*RECORD, workload("waits"), 2000))
    times = assert_three_parts(bpf, 2000, told)
    assert read_times(bpf, kind="--off-cpu") == {
        stack: time for stack, time in times.items() if stack[-1] in (BLOCKED, RUNNABLE)
    }
    waits = (stack for stack in times if stack[-1] in (BLOCKED, RUNNABLE))
    ours = ("bpf_", "__bpf_", "__traceiter", "__schedule")
    assert not [name for stack in waits for name in stack if name.startswith(ours)]
    assert report(bpf).symbols.most_common(1)[0][0] == "compute"
    assert not report(bpf).images[BLOCKED]
    flat = report(bpf, "--off-cpu", "event:blocked")
    assert set(flat.images) == {BLOCKED}
    assert flat.symbols["take_a_nap"] * 1000 == times.under("take_a_nap", BLOCKED)


def test_waiting_for_a_cpu_is_told_apart(bpf, workload):
    one_cpu = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    bpf.start(*one_cpu, workload("shares"), 60_000)
    told = truth(bpf.run(*RECORD, *one_cpu, workload("waits"), 500))
    if not told["runnable"]:
        pytest.skip("needs a kernel with CONFIG_SCHED_INFO")
    times = read_times(bpf)
    # main() may also wait before it starts to measure, and as it tells the result.
    parts = ["take_a_nap", "take_the_lock", "compute"]
    within = sum(times.under("main", part, RUNNABLE) for part in parts)
    allowed = max(0.05 * told["runnable"], 10 * MILLISECOND)
    assert within - allowed <= told["runnable"] <= times.under("main", RUNNABLE) + allowed
    assert times.under("compute", RUNNABLE) > 10 * MILLISECOND
    assert times.under("compute", BLOCKED) < told["compute"] / 20


def test_short_waits_are_sampled_without_bias(bpf, workload):
    rounds = 3000
    told = truth(bpf.run(*RECORD, workload("short_waits"), rounds))
    times = read_times(bpf)
    for name, passed in told.items():
        # The budget of walks may widen the stratum fourfold.
        allowed = SIGMAS * math.sqrt(passed * 4 * STRATUM)
        assert times.under(name) == pytest.approx(passed, abs=allowed), name


def test_waking_a_pool_leaves_long_waits_exact(bpf, workload):
    told = truth(bpf.run(*RECORD, workload("pool"), 150))
    assert read_times(bpf).under("query") == pytest.approx(told["query"], rel=0.1)
    threads = json.loads(bpf.run("opreport", "--wall", "--by=tid", "--format=json").stdout)
    longest = max(group["samples"] for group in threads["groups"]) * 1000
    assert 230 * MILLISECOND <= longest <= 1.05 * length_of_run(bpf)


def test_a_storm_of_waits_costs_few_walks(bpf, workload):
    rounds = 50_000
    told = truth(bpf.run(*RECORD, workload("ping_pong"), rounds))
    waited = 2 * told["passed"] - told["parent"] - told["child"]
    found = read_times(bpf, kind="--off-cpu").under("play")
    assert found == pytest.approx(waited, rel=0.1)
    events = report(bpf, "--stats").json["events"]
    stored = sum(e["stored"] for e in events if e["name"] in ("blocked", "runnable"))
    assert stored <= 2 * (found / STRATUM + 100)
    assert_accounted_for(bpf)


@pytest.mark.parametrize("flags", [[], ["-m32"]], ids=["64", "32"])
def test_a_wait_that_began_before_and_outlasts(bpf, workload, flags):
    if flags and os.uname().machine != "x86_64":
        pytest.skip("needs x86-64")
    target = start_asleep(bpf, workload("waits", *flags))
    bystander = start_asleep(bpf, workload("shares"))
    bpf.run(*RECORD, f"--pid={target.pid}", "--delay=200ms", "--duration=200ms")
    times = read_times(bpf)
    assert_waited_throughout(bpf, times, "_start", "main", least=200 * MILLISECOND)
    assert times.total() == times.under("main") <= length_of_run(bpf) - 190e6
    assert bystander.poll() is None


def test_a_wait_that_ends_in_sigkill(bpf, workload):
    target = start_asleep(bpf, workload("waits"))
    recorder = bpf.start_operf(*RECORD[1:], f"--pid={target.pid}")
    time.sleep(0.1)
    target.kill()
    recorder.finish()
    least = 100 * MILLISECOND
    assert_waited_throughout(bpf, read_times(bpf), "_start", "main", least=least)


def test_a_cgroup_and_those_below_it(bpf, workload, cgroup):
    (cgroup / "inner").mkdir()
    start_asleep(bpf, workload("waits"), cgroup=cgroup / "inner")
    start_asleep(bpf, workload("shares"))
    recorder = bpf.start_operf(*RECORD[1:], f"--cgroup={cgroup}")
    bpf.run("sleep", "0.1", cgroup=cgroup)
    bpf.run(workload("short_waits"), 100)
    recorder.terminate()
    recorder.finish()
    times = read_times(bpf)
    assert {stack[0] for stack in times} <= {"waits", "sleep", "sh", "dash"}
    assert_waited_throughout(bpf, times, "waits", "main", least=100 * MILLISECOND)
    assert times.under("sleep", BLOCKED) >= 95 * MILLISECOND
    assert {stack[0] for stack in read_times(bpf, "cgroup:*/inner")} == {"waits"}


def test_a_wait_falls_in_the_time_that_it_covered(bpf, workload):
    """At this resolution it is swept up ten times a second, which must not show."""
    told = truth(bpf.run(*RECORD, "--resolution=1ms", workload("waits"), 500))
    nap = ["--off-cpu", "--focus=take_a_nap", "event:blocked"]
    result = bpf.run("opreport", *nap, "--by=time:20ms", "--no-header")
    slices = [int(line.split()[0]) for line in result.stdout.splitlines()]
    slices = [microseconds for microseconds in slices if microseconds]
    assert len(slices) >= 15 and set(slices[1:-1]) <= set(range(19_990, 20_011))
    assert sum(slices) * 1000 == pytest.approx(told["take_a_nap"], rel=0.05)
    assert len(read_times(bpf, *nap[1:], kind=nap[0])) == 1


def test_in_namespaces_of_pids_and_time(bpf, workload):
    inside = "unshare --pid --time --monotonic=5000 --fork --mount-proc".split()
    script = 'operf --off-cpu --duration=200ms --pid=$$ & read -r _ || :; wait'
    shell = bpf.start(*inside, "sh", "-c", script)
    read_until(shell.stderr, "Profiling done")
    shell.finish()
    times = read_times(bpf, "tgid:1")
    assert_waited_throughout(bpf, times, "sh", least=190 * MILLISECOND)


def test_every_format_has_the_same_time(bpf, workload):
    bpf.run(*RECORD, "--events=page-faults:1000", workload("waits"), 200)
    times = read_times(bpf)
    total = times.total() // 1000
    # Each sum that a report needs is rounded to a microsecond, and none is empty.
    rounded = pytest.approx(total, abs=stats(bpf)["stored"])

    def shown(*words):
        return bpf.run("opreport", "--wall", *words).stdout

    assert times.under("compute", without=[RUNNABLE]) >= 10 * MILLISECOND
    assert report(bpf, "--wall").total == rounded
    assert int(shown("--no-header").split()[0]) == rounded
    rows = shown("--no-header", "--by=comm").splitlines()
    assert sum(int(row.split()[0]) for row in rows) == rounded
    assert "usecs" in shown("--symbols") and "samples" not in shown("--symbols")
    assert int(re.findall(r"<count>\s*(\d+)", shown("--xml"))[0]) == rounded
    assert int(re.findall(r"totals: (\d+)", shown("--format=callgrind"))[0]) == rounded
    assert BLOCKED in shown("--format=csv") and BLOCKED in shown("--callgraph")
    assert shown("--format=html").startswith("<!")
    shown("--format=pprof", "--output-file=wall.pb.gz")
    assert BLOCKED.encode() in gzip.decompress((bpf.dir / "wall.pb.gz").read_bytes())
    text = bpf.run("opreport", "--stats").stdout.partition("in seconds:")[2]
    seconds = sum(float(line.split()[-1]) for line in text.splitlines()[1:4])
    assert seconds * 1e6 == pytest.approx(total, abs=len(times) + 100)


def test_comparing_waits(bpf, workload):
    for length in [100, 300]:
        bpf.run(*RECORD, workload("waits"), length)
    words = ["--off-cpu", "--compare", "{", "session:previous", "}", "{", "}"]
    result = bpf.run("opreport", "--format=json", "--symbols", "event:blocked", *words)
    rows = json.loads(result.stdout)["rows"]
    (nap,) = (r for r in rows if r["symbol"] == "take_a_nap" and r["old_samples"])
    assert nap["new_samples"] / nap["old_samples"] == pytest.approx(3, rel=0.2)
    assert nap["verdict"] == "higher"
    # 60 ms are some 230 samples, however many microseconds they are shown as.
    assert nap["change_high"] - nap["change_low"] > 30


def test_a_recording_without_waits(box):
    box.run("operf", "true")
    for kind in ["--wall", "--off-cpu"]:
        assert "record with operf --off-cpu" in box.refused("opreport", kind)
    assert "cannot be used" in box.refused("opreport", "--wall", "--off-cpu")


def test_runs_without_waits_are_left_out(bpf, workload):
    bpf.run("operf", workload("shares"), 50)
    bpf.run(*RECORD, "--append", "sleep", "0.05")
    found = report(bpf, "--wall")
    assert "1 of 2 recordings" in found.stderr and not found.symbols["seventy"]
    assert stats(bpf)["stored"] > 100


def test_without_privilege_it_is_one_message(unprivileged):
    (line,) = unprivileged.refused(*RECORD, "touch", "ran").splitlines()
    assert "--off-cpu" in line and "run as root" in line
    assert not (unprivileged.dir / "ran").exists()


def test_without_btf_it_is_one_message(bpf):
    script = 'mount -t tmpfs none /sys/kernel/btf && exec "$@"'
    words = ["unshare", "--mount", "sh", "-c", script, "sh", *RECORD, "true"]
    (line,) = bpf.refused(*words).splitlines()
    assert "--off-cpu" in line and "CONFIG_DEBUG_INFO_BTF" in line


@pytest.mark.parametrize("option", ["--cpu=0", "--unwind=copy"])
def test_options_that_cannot_go_with_it(box, option):
    (line,) = box.refused(*RECORD, option, "true").splitlines()
    assert f"leave out {option.partition('=')[0]}" in line


@pytest.mark.skipif(not shutil.which("bpftool"), reason="needs bpftool")
def test_no_hook_stays_after_sigkill(bpf, workload):
    target = start_asleep(bpf, workload("waits"))
    recorder = bpf.start_operf(*RECORD[1:], f"--pid={target.pid}")
    family = [recorder.pid, *children_of(recorder.pid)]
    programs = {n for kind, n in bpf_objects(recorder.pid) if kind == "prog"}

    def left():
        shown = json.loads(bpf.run("bpftool", "--json", "prog").stdout)
        return programs & {str(program["id"]) for program in shown}

    assert len(left()) >= 8
    os.kill(recorder.pid, signal.SIGKILL)
    recorder.wait()
    wait_until(lambda: all(map(has_ended, family)), "the recorder to end")
    wait_until(lambda: not left(), "the kernel to free all")
    assert read_times(bpf).under("main", BLOCKED)
