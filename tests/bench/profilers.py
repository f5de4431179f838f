"""Each profiler behind one interface, and how they are run side by side."""

import shutil
import statistics
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench import Bench, Command, Usage

PERIOD = 250_000


class Profiler(ABC):
    """Every setting but the event and its period stays at its default."""

    def __init__(self, period: int = PERIOD) -> None:
        self.period = period

    @abstractmethod
    def record(self, output: Path) -> Command:
        """The words before a command that record it in the directory output."""

    @abstractmethod
    def report(self, output: Path) -> Command:
        """The command that lists samples by function."""

    @abstractmethod
    def samples(self, bench: Bench, output: Path) -> int:
        """How many samples the recording holds."""


class Opscope(Profiler):
    def record(self, output: Path) -> Command:
        return ["operf", f"--session-dir={output}", f"--events=cpu-clock:{self.period}"]

    def report(self, output: Path) -> Command:
        return ["opreport", f"--session-dir={output}", "--symbols"]

    def samples(self, bench: Bench, output: Path) -> int:
        rows = bench.run([*self.report(output), "--no-header"]).splitlines()
        return sum(int(row.split()[0]) for row in rows)


class Perf(Profiler):
    def record(self, output: Path) -> Command:
        event = ["-e", "cpu-clock", "-c", str(self.period)]
        return ["perf", "record", *event, "-o", output / "perf.data", "--"]

    def report(self, output: Path) -> Command:
        return ["perf", "report", "--stdio", "-i", output / "perf.data"]

    def samples(self, bench: Bench, output: Path) -> int:
        command: Command = ["perf", "script", "-F", "tid", "-i", output / "perf.data"]
        return len(bench.run(command).splitlines())


@dataclass(frozen=True)
class Trial:
    record: Usage  # the recorder's own CPU and memory; wall time is everyone's
    report: Usage
    size: int
    samples: int


@dataclass(frozen=True)
class Trials:
    trials: Sequence[Trial]

    def median(self, figure: Callable[[Trial], float]) -> float:
        return statistics.median(map(figure, self.trials))


def run_trial(bench: Bench, profiler: Profiler, workload: Command) -> Trial:
    output = Path(tempfile.mkdtemp(dir=bench.dir))
    record = bench.measure([*profiler.record(output), *bench.uncharged(workload)])
    size = sum(path.stat().st_size for path in output.rglob("*") if path.is_file())
    report = bench.measure(profiler.report(output))
    trial = Trial(record, report, size, profiler.samples(bench, output))
    shutil.rmtree(output)
    return trial


def side_by_side(
    bench: Bench, workload: Command, profilers: Sequence[Profiler]
) -> list[Trials]:
    """Take turns, so that a change in the machine's load hits all alike.

    One uncounted run of the last profiler warms the page cache, and perf's
    build-id cache if that is perf.
    """
    run_trial(bench, profilers[-1], workload)
    rounds = [
        [run_trial(bench, profiler, workload) for profiler in profilers]
        for _ in range(bench.repeats)
    ]
    return [Trials(trials) for trials in zip(*rounds)]
