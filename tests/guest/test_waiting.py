"""Waits on Linux 6.1, where a kprobe stands in for sched_exit_tp, and on arm64."""

import pytest
from expect import truth
from waiting import BLOCKED, assert_three_parts, assert_waited_throughout, read_times

RECORD = ["--off-cpu", "--events=cpu-clock:2000003"]


@pytest.fixture(params=["amd64", "arm64"])
def wide(request, boot):
    return boot(request.param)


def test_asleep_on_a_lock_and_computing(wide):
    """Emulated interrupts allow few samples, so the times are doubled."""
    wide.workload("waits", "-fasynchronous-unwind-tables")
    told = truth(wide.run("operf", *RECORD, "waits", "2000"))
    assert_three_parts(wide, told)


def test_the_whole_system(wide):
    wide.workload("waits", "-fasynchronous-unwind-tables")
    wide.sh("mkfifo input; waits 1 wait <>input >ready & echo $! >pid")
    wide.sh("until grep -qs ready ready; do sleep 0.1; done")
    wide.run("operf", *RECORD, "--system-wide", "--duration=300ms")
    wide.sh("kill $(cat pid)")
    times = read_times(wide)
    assert_waited_throughout(wide, times, "waits", "_start", "main", least=300e6)
    assert_waited_throughout(wide, times, "kthreadd", least=300e6)


@pytest.mark.long
def test_a_cgroup(wide):
    wide.workload("waits", "-fasynchronous-unwind-tables")
    wide.sh("mkdir groups; mount -t cgroup2 none groups; mkdir groups/ours")
    try:
        with wide.recording(*RECORD, "--cgroup=groups/ours"):
            script = "echo $$ >groups/ours/cgroup.procs; exec waits 2000"
            told = truth(wide.run("sh", "-c", script))
    finally:
        wide.sh("rmdir groups/ours; umount groups")
    assert not assert_three_parts(wide, told).under("kthreadd", BLOCKED)


def test_armhf_says_why_not(boot):
    (line,) = boot("armhf").sh("operf --off-cpu true", status=1).stderr.splitlines()
    assert "--off-cpu" in line and "x86-64 or arm64" in line
