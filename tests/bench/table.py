"""Results: two figures, their ratio, and the most that the ratio may be."""

from collections.abc import Callable
from dataclasses import dataclass

LAYOUT = "{:<9}{:<30}{:>11}{:>11}  {:<17}{:>7}{:>8}  {}"
TITLES = LAYOUT.format("", "", "ours", "against", "", "ratio", "target", "").rstrip()


def seconds(value: float) -> str:
    return f"{value * 1e3:.1f} ms"


def kilobytes(value: float) -> str:
    return f"{value / 1e3:.1f} kB"


def megabytes(value: float) -> str:
    return f"{value / 1e6:.1f} MB"


def count(value: float) -> str:
    return f"{value:.0f}"


@dataclass(frozen=True)
class Row:
    what: str
    unit: Callable[[float], str]
    ours: float
    other: float
    target: float | None = None
    against: str = "perf"

    @property
    def missed(self) -> bool:
        return self.target is not None and self.ours > self.target * self.other

    def format(self, benchmark: str) -> str:
        ratio = f"{self.ours / self.other:.3f}" if self.other else "-"
        goal = ["", ""]
        if self.target is not None:
            goal = [f"{self.target:.3f}", "MISSED" if self.missed else "met"]
        figures = [self.unit(self.ours), self.unit(self.other), self.against, ratio]
        return LAYOUT.format(benchmark, self.what, *figures, *goal).rstrip()
