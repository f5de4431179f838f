"""Waits on Linux 6.1, where a kprobe stands in for sched_exit_tp, and on arm64."""

import pytest
from expect import truth
from waiting import BLOCKED, assert_three_parts, assert_waited_throughout, read_times

RECORD = ["--off-cpu", "--events=cpu-clock:2000003"]


def boot_for_kprobes(boot, arch):
    """With a host thread for each CPU, an amd64 guest has crashed at a kprobe. The
    likely cause is that one CPU ran code while the other was patching it."""
    return boot(arch, one_thread=True) if arch == "amd64" else boot(arch)


@pytest.fixture(params=["amd64", pytest.param("arm64", marks=pytest.mark.long)])
def wide(request, boot):
    return boot_for_kprobes(boot, request.param)


@pytest.mark.parametrize(("arch", "icount"), [("amd64", False), ("arm64", True)])
def test_asleep_on_a_lock_and_computing(boot, arch, icount):
    guest = boot(arch, icount=True) if icount else boot_for_kprobes(boot, arch)
    guest.workload("waits", "-fasynchronous-unwind-tables")
    record = ["--off-cpu"] if icount else RECORD
    length = 1000 if icount else 3000  # 5% of each part must cover the host's pauses
    told = truth(guest.run("operf", *record, "waits", length))
    assert_three_parts(guest, length, told, loses_ticks=not icount)


def test_the_whole_system(wide):
    wide.workload("waits", "-fasynchronous-unwind-tables")
    wide.sh("mkfifo input; waits 1 wait <>input >ready & echo $! >pid")
    wide.sh("until grep -qs ready ready; do sleep 0.1; done")
    # The emulator may hold either CPU up for 200 ms as the recording starts.
    wide.run("operf", *RECORD, "--system-wide", "--duration=1")
    wide.sh("kill $(cat pid)")
    times = read_times(wide)
    assert_waited_throughout(wide, times, "waits", "_start", "main", least=750e6)
    # By its pid, since each new kernel thread bears its name at first.
    assert_waited_throughout(wide, read_times(wide, "tgid:2"), "kthreadd", least=750e6)


@pytest.mark.long
def test_a_cgroup(wide):
    wide.workload("waits", "-fasynchronous-unwind-tables")
    group = "/sys/fs/cgroup/waiting"
    control = "/sys/fs/cgroup/cgroup.subtree_control"
    wide.sh(f"mkdir {group}")
    # No cgroup can be sampled until the root's controllers have changed once.
    cure = f"echo +pids >{control}"
    assert cure in wide.sh(f"operf --cgroup={group} true", status=1).stderr
    wide.sh(cure)
    with wide.recording(*RECORD, f"--cgroup={group}"):
        script = f"echo $$ >{group}/cgroup.procs; exec waits 1000"
        told = truth(wide.run("sh", "-c", script))
    wide.sh(f"rmdir {group}; echo -pids >{control}")
    times = assert_three_parts(wide, 1000, told, loses_ticks=True)
    assert not times.under("kthreadd", BLOCKED)


def test_armhf_says_why_not(boot):
    (line,) = boot("armhf").sh("operf --off-cpu true", status=1).stderr.splitlines()
    assert "--off-cpu" in line and "x86-64 or arm64" in line
