"""Stacks on ARM: link registers, signed return addresses and .ARM.exidx."""

import collections
import re

import pytest
from report import stats

CALLS = {
    "main": ["left", "right", "sorter", "handler"],
    "thread": ["left", "right"],
    "handler": ["left", "right"],
    "left": ["roomy", "choosy"],
    "right": ["sized", "tiny"],
    "sorter": ["compare"],
    **dict.fromkeys(["roomy", "sized", "choosy", "compare"], ["tiny"]),
    "tiny": [],
}
# Without -g, 32-bit code has .ARM.exidx alone.
EXIDX = ["-g0", "-funwind-tables"]


def check_stacks(guest, least_whole=0.99, all_calls=True):
    """Where there are two unwinders, each stack must be the same by both."""
    has_both = guest.arch == "arm64"
    option = "--unwind=check" if has_both else "-g"
    guest.sh(f"operf {option} -e cycles:50021:0:0:1 small_calls 500000")
    wrong, cut, seen = collections.Counter(), collections.Counter(), set()
    for line in guest.sh("opreport --format=folded").stdout.splitlines():
        stack, _, count = line.rpartition(" ")
        frames = [re.sub(r"\.\w+\.\d+$", "", name) for name in stack.split(";")[1:]]
        ours = [name for name in frames if name in CALLS]
        calls = list(zip(ours, ours[1:]))
        is_cut = frames[0] == "[truncated]"
        starts_well = is_cut or not ours or ours[0] in ("main", "thread")
        if not starts_well or any(callee not in CALLS[by] for by, callee in calls):
            wrong[stack] += int(count)
        if is_cut:
            cut[stack] += int(count)
        else:
            seen.update(calls)
    counters = stats(guest)
    share = counters["stacks_whole"] / counters["stored"]
    print(f"{counters['stored']} stacks, {share:.2%} whole; cut: {cut.most_common(8)}")
    assert not wrong
    assert counters["stored"] > 1000 and share >= least_whole
    if has_both:
        assert counters["stacks_checked"] >= 0.99 * counters["stored"]
        assert counters["stacks_differing"] == 0
    if all_calls:
        assert seen == {(by, callee) for by in CALLS for callee in CALLS[by]}


@pytest.mark.parametrize(
    "flags",
    [["-O2"], pytest.param(["-O0"], marks=pytest.mark.long)],
    ids=" ".join,
)
def test_stacks_by_dwarf_are_whole_and_right(board, flags):
    board.workload("small_calls", *flags, "-fasynchronous-unwind-tables")
    check_stacks(board)


@pytest.mark.parametrize(
    "flags",
    [["-O2", "-mthumb"], ["-O2", "-marm"]]
    + [
        pytest.param([level, mode], marks=pytest.mark.long)
        for level in ["-O0", "-Os"]
        for mode in ["-mthumb", "-marm"]
    ],
    ids=" ".join,
)
def test_armhf_stacks_by_exidx_are_whole_and_right(boot, flags):
    board = boot("armhf", icount=True)
    board.workload("small_calls", *flags, *EXIDX)
    check_stacks(board)


@pytest.mark.parametrize("mode", ["-mthumb", "-marm"])
def test_armhf_code_without_tables_is_never_wrong(boot, mode):
    board = boot("armhf", icount=True)
    board.workload("small_calls", "-O2", "-g0", mode)
    check_stacks(board, least_whole=0.5, all_calls=False)


def test_armhf_program_on_an_arm64_kernel(boot):
    board = boot("arm64", icount=True)
    board.workload("small_calls", "-O2", *EXIDX, arch="armhf")
    check_stacks(board)


def test_arm64_frame_pointers_serve_without_tables(boot):
    board = boot("arm64", icount=True)
    bare = ["-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
    board.workload("small_calls", "-O2", *bare)
    check_stacks(board)


@pytest.mark.long
def test_arm64_return_addresses_may_be_signed(boot):
    board = boot("arm64", icount=True, cpu="max,pauth-impdef=on")
    assert "paca" in board.sh("cat /proc/cpuinfo").stdout
    board.workload("small_calls", "-O2", "-mbranch-protection=standard")
    check_stacks(board)
