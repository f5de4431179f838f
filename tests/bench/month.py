"""A made-up month of 64 busy CPUs, from the stacks of real programs; see month.c.

It takes minutes to make. To keep it, and to use it again, name a directory in
OPSCOPE_MONTH.
"""

import json
import os
import statistics
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import jobs
from bench import Bench, Command
from table import Row, count, megabytes, seconds

HOURS, STACKS_AN_HOUR, CPUS = 720, 200_000, 64
DISK, REPORT_MEMORY, WRITER_MEMORY = 1e9, 500e6, 20e6
WRITER_CPU = 0.001 * CPUS * 3600
REPORTS = {
    "seconds": ("10 min by second", 0.1),
    "minutes": ("10 min by minute", 0.1),
    "hour": ("an old hour", 0.1),
    "month": ("the month", 2.0),
}


@dataclass
class Period:
    """What the generator put into a stretch of the month."""

    word: str
    samples: Counter[str] = field(default_factory=Counter)


def record_stacks(bench: Bench) -> Iterator[Path]:
    for job in [jobs.rustc, jobs.cc1plus, jobs.node, jobs.kernel_heavy]:
        output = bench.dir / f"{job.__name__}-stacks"
        output.mkdir()
        bench.run(["operf", "--callgraph", f"--session-dir={output}", *job(bench)])
        yield output / "samples/current"


def generate(bench: Bench, directory: Path) -> list[list[str]]:
    notes = directory / "generated.tsv"
    if not notes.exists():
        words = [str(HOURS), str(STACKS_AN_HOUR)]
        notes.write_text(
            bench.run([bench.build / "month", directory, *words, *record_stacks(bench)])
        )
    return [line.split("\t") for line in notes.read_text().splitlines()]


def read_periods(notes: list[list[str]]) -> dict[str, Period]:
    periods = {}
    for kind, name, *values in notes:
        if kind == "period":
            periods[name] = Period(f"time:{values[0]}..{values[1]}")
        elif kind == "samples":
            periods[name].samples[values[1]] += int(values[0])
    return periods


def wrong_totals(bench: Bench, report: Command, expected: Counter[str]) -> int:
    """How many functions differ. Code without a name counts as one."""
    found: Counter[str] = Counter()
    output = json.loads(bench.run([*report, "--format=json", "--demangle=none"]))
    for row in output["rows"]:
        name = row["symbol"] if row["symbol"] in expected else ""
        found[name] += row["samples"]
    return sum(found[name] != expected[name] for name in found | expected)


def time_report(
    bench: Bench, directory: Path, name: str, period: Period
) -> Iterator[Row]:
    what, limit = REPORTS[name]
    report = ["opreport", f"--session-dir={directory}", "-l", period.word]
    runs = [bench.measure([*report, "--threshold=0.1"]) for _ in range(bench.repeats)]
    wall = statistics.median(run.wall for run in runs)
    yield Row(what, seconds, wall, limit, 1, "the limit")
    memory = max(run.resident for run in runs)
    yield Row("  memory", megabytes, memory, REPORT_MEMORY, 1, "the limit")
    wrong = wrong_totals(bench, report, period.samples)
    yield Row("  wrong totals", count, wrong, len(period.samples), 0, "functions")


def month(bench: Bench) -> Iterator[Row]:
    directory = Path(os.environ.get("OPSCOPE_MONTH", bench.dir / "history")).resolve()
    notes = generate(bench, directory)
    sizes = [path.stat().st_size for path in directory.glob("samples/current/*")]
    yield Row(
        f"disk, in {len(sizes)} files", megabytes, sum(sizes), DISK, 1, "the limit"
    )
    ((time, memory),) = (map(int, line[1:]) for line in notes if line[0] == "writer")
    yield Row("writing an hour, CPU", seconds, time / 1e9, WRITER_CPU, 1, "0.1% of all")
    yield Row("  memory", megabytes, memory * 1024, WRITER_MEMORY, 1, "its share")
    for name, period in read_periods(notes).items():
        yield from time_report(bench, directory, name, period)


BENCHMARKS: dict[str, Callable[[Bench], Iterator[Row]]] = {"month": month}
