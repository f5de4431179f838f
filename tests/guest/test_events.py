"""Events on ARM's emulated PMU, which has six counters and one for cycles."""

import re

import pytest
from counting import counts, encodings
from report import report

# From pmu/cortex-a53.json and cortex-a15.json of github.com/ARM-software/data. The
# names are libpfm4's: Arm's 96 is BUS_ACCESS_RD, 134 EXC_IRQ, 27 INST_SPEC and 80
# L2D_CACHE_RD.
COMMON = {
    "l1i_cache_refill": 1,
    "l1d_cache_refill": 3,
    "exception_taken": 9,  # EXC_TAKEN
    "branch_pred": 18,  # BR_PRED
    "l2d_cache_refill": 23,
    "bus_cycles": 29,
}
PUBLISHED = {
    "arm64": ("arm_ac53", {**COMMON, "bus_read_access": 96, "exception_irq": 134}),
    "armhf": ("arm_ac15", {**COMMON, "inst_spec_exec": 27, "l2d_read_access": 80}),
}
# The same instructions each time, unlike workloads that watch the clock.
FIXED_WORK = "awk 'BEGIN { for (i = 0; i < 30000; i++) sum += i }'"
IDLE_CODES = ",".join(f"r{code:x}:100000" for code in [1, 2, 3, 4, 5, 0x10, 0x12, 0x13])


def test_encodings_are_arms(board):
    pmu, codes = PUBLISHED[board.arch]
    assert encodings(board, pmu, codes) == codes


def test_ocount_agrees_with_perf_stat(board):
    board.install_perf()
    events = "cycles,instructions,cycles:u,instructions:u"
    ours = counts(board.sh(f"{FIXED_WORK}; ocount -b -e {events} {FIXED_WORK}"))
    text = board.sh(f"perf stat -x, -e {events} {FIXED_WORK} 2>&1").stdout
    perfs = {name: int(n) for n, name in re.findall(r"^(\d+),,([^,]+),", text, re.M)}
    print(f"ocount {ours}\nperf   {perfs}")
    assert len(perfs) == 4 and min(perfs.values()) > 10**6
    assert ours == pytest.approx(perfs, rel=0.01)


def test_multiplexed_counts_are_scaled(board):
    board.workload("shares")
    events = ",".join(["instructions"] * 12 + ["task-clock"])
    text = board.sh(f"ocount -e {events} shares 300").stdout
    rows = re.findall(r"^\t\S+ +([\d,]+) +([\d.]+)$", text, re.M)
    *shared, clock = (int(count.replace(",", "")) for count, _ in rows)
    print(f"{min(shared) / clock:.4f} to {max(shared) / clock:.4f} of the truth")
    assert "Event counts (scaled)" in text
    assert all(40 < float(percent) < 60 for _, percent in rows[:12])
    # Under -icount an instruction takes a nanosecond.
    assert shared == pytest.approx([clock] * 12, rel=0.01)


def test_multiplexed_samples_are_scaled_and_silent_events_named(board):
    """The period is long, since the PMU stands still while a sample is taken."""
    board.workload("shares")
    said = board.sh(f"operf -e cycles:1000003,{IDLE_CODES} shares 800").stderr
    assert "r3 never counted" in said
    found = report(board, "event:cycles")
    assert "cycles was multiplexed" in found.stderr
    weight = sum(row["weight"] for row in found.json["rows"])
    print(f"{found.total} samples, weight {weight}")
    assert found.total < 0.9 * 800e6 / 1000003
    assert weight == pytest.approx(800e6, rel=0.05)
    assert "r3 never counted" in board.sh("ocount -e r3 true").stderr


def test_classic_names_count_and_absent_events_are_refused(board):
    found = counts(
        board.sh(f"ocount -be cpu_clk_unhalted,inst_retired,r8 {FIXED_WORK}")
    )
    assert found["INST_RETIRED"] == pytest.approx(found["r8"], rel=0.001)
    assert found["CPU_CLK_UNHALTED"] == pytest.approx(found["r8"], rel=0.01)
    listing = board.sh("ophelp").stdout
    assert "\nCPU_CYCLES: (counter: all) [available]" in listing
    assert "\nref-cycles: (counter: all) [not on this machine]" in listing
    for event, cause in [("ref-cycles", "lacks"), ("cycles:p", "precisely")]:
        assert cause in board.sh(f"operf -e {event} touch ran", status=1).stderr
    board.sh("test ! -e ran")


@pytest.mark.long
def test_a_cpu_that_libpfm_does_not_know_on_arm64(boot):
    board = boot("arm64", icount=True, cpu="cortex-a72")
    assert board.sh("ophelp -r").stdout == "generic\n"
    found = counts(board.sh(f"ocount -be default,CPU_CYCLES,INST_RETIRED {FIXED_WORK}"))
    assert list(found) == ["cycles", "CPU_CYCLES", "INST_RETIRED"]
    assert min(found.values()) > 10**6
