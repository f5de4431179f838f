"""The unwinder in the kernel, on Linux 6.1 and on arm64."""

import pytest
from findings import check
from kernel_walks import (
    assert_deep_stacks_whole,
    assert_no_decoy,
    assert_same_as_copies,
    unwinder,
)
from report import stats


@pytest.fixture(params=["amd64", "arm64"])
def wide(request, boot):
    return boot(request.param)


def test_both_unwinders_give_the_same_frames(wide):
    wide.workload("small_calls", "-O2", "-fasynchronous-unwind-tables")
    wide.sh("operf --unwind=check -e cpu-clock:2000003 small_calls 1500000")
    assert_same_as_copies(wide)


def test_800_kb_are_whole_by_default(wide):
    wide.workload("deep")
    wide.sh("operf -g --resolution=10ms -e cpu-clock:40000003 deep 1200 8 100000")
    assert unwinder(wide) == "in the kernel"
    # An emulated CPU is sampled on its way down too, and those copies take room.
    assert_deep_stacks_whole(wide, 8, first_in="descend")


def test_a_running_process_can_be_followed(wide):
    wide.sh("operf --unwind=kernel --pid=$$ --duration=10ms")
    assert unwinder(wide) == "in the kernel, as asked"


@pytest.mark.long
def test_3000_frames_are_whole(wide):
    wide.workload("deep")
    wide.sh("operf -g --resolution=10ms -e cpu-clock:100000007 deep 2000 3000 16 thread")
    assert_deep_stacks_whole(wide, 3000)


@pytest.mark.long
def test_another_library_at_the_same_address(wide):
    for words in [20, 40]:
        library = wide.workload("decoys", f"-DWORDS={words}", "-shared", "-fPIC")
        wide.put({f"/work/{words}.so": library})
    wide.workload("decoys", "-DWORDS=20")
    wide.sh("operf -g -e cpu-clock:2000003 decoys 400 load" + " ./20.so ./40.so" * 3)
    assert_no_decoy(wide, least_whole=0.5)


@pytest.mark.long
def test_short_processes_are_whole(wide):
    wide.workload("short_processes")
    wide.sh("operf --unwind=check -e cpu-clock:2000003 short_processes 100")
    counters = stats(wide)
    assert counters["stacks_differing"] == 0 and counters["stored"] > 200
    assert counters["stacks_whole"] >= 0.99 * counters["stored"]


def test_armhf_copies_and_says_why(boot):
    guest = boot("armhf")
    guest.sh("operf -g true")
    assert "from copies of the stack: this build has no BPF" in unwinder(guest)


@pytest.mark.long
def test_lockdown_is_no_failure_unless_asked(boot):
    guest = boot("amd64", options="lockdown=confidentiality")
    guest.workload("shares")
    guest.sh("operf -g -e cpu-clock:2000003:0:0:1 shares 300")
    assert "lockdown" in unwinder(guest) and stats(guest)["stacks_whole"] > 50
    asked = "operf --unwind=kernel -e cpu-clock:2000003:0:0:1 true"
    assert "lockdown" in guest.sh(asked, status=1).stderr
    guest.sh("mount -t securityfs none /sys/kernel/security")
    assert check(guest)["Unwinding"].cure == "boot with lockdown=integrity"
