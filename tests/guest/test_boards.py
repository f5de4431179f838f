"""ARM boards: real PMU interrupts, Thumb, and reporting on another machine."""

import pytest
from expect import SHARES
from report import report, stats

PERIOD = 100_003


def pmu_interrupts(board):
    line = board.sh("grep arm-pmu /proc/interrupts").stdout
    return sum(map(int, line.split()[1 : 1 + board.cpus]))


def assert_within_a_point(symbols):
    total = sum(symbols[name] for name in SHARES)
    shares = {name: 100 * symbols[name] / total for name in SHARES}
    print(f"{total} samples: {shares}")
    assert total > 3000
    assert shares == pytest.approx(SHARES, abs=1)


def test_pmu_interrupts_give_the_true_shares(board):
    board.workload("shares")
    before = pmu_interrupts(board)
    board.sh(f"operf -e cycles:{PERIOD} shares 500")
    taken = pmu_interrupts(board) - before
    found = report(board)
    assert_within_a_point(found.symbols)
    # A timer in its place would leave the PMU's interrupt count as it was.
    assert taken >= found.total
    assert found.total == pytest.approx(500_000_000 / PERIOD, rel=0.05)
    assert stats(board)["dropped"] == 0
