"""A made-up month of 64 busy CPUs, from the stacks of real programs; see month.c.

In month-xl they also run a large C++ program, and each hour all of its functions.

Each takes minutes to make. To keep them, and to use them again, name a directory in
OPSCOPE_MONTH.
"""

import json
import os
import shutil
import statistics
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

import jobs
from bench import Bench, Command, Unavailable
from table import Row, count, megabytes, seconds

HOURS, STACKS_AN_HOUR, CPUS = 720, 200_000, 64
CXX_FUNCTIONS = 200_000
DISK, REPORT_MEMORY, WRITER_MEMORY = 1e9, 500e6, 20e6
WRITER_MEMORY_A_FUNCTION = 600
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


def cxx_functions(bench: Bench) -> Iterator[str]:
    """Those of the programs that are recorded, as month_names.h has them."""
    libraries = Path(jobs.rustc(bench)[0]).parents[1].glob("lib/lib*.so.*")
    compiler = bench.run([jobs.need("g++"), "-print-prog-name=cc1plus"]).strip()
    for image in [*sorted(libraries), shutil.which(jobs.need("node")), compiler]:
        listing = ["nm", "--defined-only", "--print-size", "--no-sort", str(image)]
        symbols = bench.run(listing) or bench.run([*listing, "--dynamic"])
        functions = {
            words[0]: f"{words[0]} {words[1]} {words[3]} /server{image}\n"
            for words in map(str.split, symbols.splitlines())
            if len(words) == 4 and words[2] in "tTwW" and words[3].startswith("_Z")
        }
        yield from functions.values()


def list_functions(bench: Bench, wanted: int) -> Path:
    lines = list(islice(cxx_functions(bench), wanted))
    if len(lines) < wanted:
        raise Unavailable(f"needs {wanted:,} C++ functions in rustup's LLVM and node")
    return bench.write("functions.txt", "".join(lines))


def generate(bench: Bench, directory: Path, functions: int) -> list[list[str]]:
    notes = directory / "generated.tsv"
    if not notes.exists():
        words = [str(HOURS), str(STACKS_AN_HOUR), str(list_functions(bench, functions))]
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
        name = row["linkage_name"] if row["linkage_name"] in expected else ""
        found[name] += row["samples"]
    return sum(found[name] != expected[name] for name in found | expected)


def time_report(
    bench: Bench, directory: Path, name: str, period: Period, target: float | None
) -> Iterator[Row]:
    what, limit = REPORTS[name]
    report = ["opreport", f"--session-dir={directory}", "-l", period.word]
    runs = [bench.measure([*report, "--threshold=0.1"]) for _ in range(bench.repeats)]
    wall = statistics.median(run.wall for run in runs)
    yield Row(what, seconds, wall, limit, target, "the limit")
    memory = max(run.resident for run in runs)
    yield Row("  memory", megabytes, memory, REPORT_MEMORY, 1, "the limit")
    wrong = wrong_totals(bench, report, period.samples)
    yield Row("  wrong totals", count, wrong, len(period.samples), 0, "functions")


def month(folder: str, functions: int, bench: Bench) -> Iterator[Row]:
    directory = Path(os.environ.get("OPSCOPE_MONTH", bench.dir)).resolve() / folder
    notes = generate(bench, directory, functions)
    sizes = [path.stat().st_size for path in directory.glob("samples/current/*")]
    yield Row(
        f"disk, in {len(sizes)} files", megabytes, sum(sizes), DISK, 1, "the limit"
    )
    ((time, memory),) = (map(int, line[1:]) for line in notes if line[0] == "writer")
    yield Row("writing an hour, CPU", seconds, time / 1e9, WRITER_CPU, 1, "0.1% of all")
    share = WRITER_MEMORY + functions * WRITER_MEMORY_A_FUNCTION
    yield Row("  memory", megabytes, memory * 1024, share, 1, "its share")
    # The limits on time are those of the ordinary month.
    target = None if functions else 1
    for name, period in read_periods(notes).items():
        yield from time_report(bench, directory, name, period, target)


BENCHMARKS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "month": partial(month, "ordinary", 0),
    "month-xl": partial(month, "large", CXX_FUNCTIONS),
}
