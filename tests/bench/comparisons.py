"""opreport --compare: its time beside perf diff, and its false alarms."""

import statistics
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import jobs
import reports
from bench import SOURCE, Bench, Command, Failed
from profilers import Opscope, Perf, Profiler
from table import Row, count, megabytes, seconds

TIME = 1 / 2
COMPARISONS = 20  # of repeated runs; their recordings make five times as many pairs
REPEATED = 5
REGRESSION = 2  # the gate's exit status


def record(bench: Bench, profiler: Profiler, name: str, workload: Command) -> Path:
    output = bench.dir / name
    output.mkdir(exist_ok=True)
    bench.run([*profiler.record(output), *workload])
    return output


def against_perf_diff(job: Callable[[Bench], Command], bench: Bench) -> Iterator[Row]:
    workload = job(bench)
    for profiler in [Opscope(), Perf()]:
        old, new = (record(bench, profiler, name, workload) for name in ["old", "new"])
    commands: list[Command] = [
        ["opreport", "--compare", old, new],
        ["perf", "diff", old / "perf.data", new / "perf.data"],
    ]
    rounds = [[bench.measure(c) for c in commands] for _ in range(bench.repeats)]

    def medians(figure: str) -> tuple[float, float]:
        ours, theirs = (statistics.median(getattr(u, figure) for u in c) for c in zip(*rounds))
        return ours, theirs

    yield Row("samples", count, Opscope().samples(bench, new), Perf().samples(bench, new))
    yield Row("--compare, wall", seconds, *medians("wall"), TIME)
    yield Row("--compare, CPU", seconds, *medians("cpu"))
    yield Row("--compare, memory", megabytes, *medians("resident"))


def gate_fires(bench: Bench, old: list[Path], new: list[Path]) -> bool:
    lists = [",".join(map(str, runs)) for runs in [old, new]]
    command = ["opreport", "--fail-above=5", "--compare", *lists]
    result = subprocess.run(command, env=bench.env, capture_output=True, text=True)
    if result.returncode not in (0, REGRESSION):
        raise Failed(result.stderr)
    return result.returncode == REGRESSION


def false_alarms(job: Callable[[Bench], Command], bench: Bench) -> Iterator[Row]:
    """Old and new runs of the same job take turns. Each row uses each run once."""
    workload = job(bench)
    total = 2 * REPEATED * COMPARISONS
    runs = [record(bench, Opscope(), f"run{i}", workload) for i in range(total)]
    for size in [1, 3, REPEATED]:
        starts = range(0, total - 2 * size + 1, 2 * size)
        groups = [runs[start : start + 2 * size] for start in starts]
        fired = sum(gate_fires(bench, group[::2], group[1::2]) for group in groups)
        what = f"gate fired, {size} and {size} runs"
        yield Row(what, count, fired, len(groups), against="comparisons")


def fixed_time(bench: Bench) -> Command:
    return [bench.compile(SOURCE / "tests/workloads/two_parts.c"), "150", "150"]


def small_compile(bench: Bench) -> Command:
    """Fixed work in thousands of functions, which the machine's noise reaches."""
    text = "#include <map>\n#include <string>\nstd::map<std::string, int> m{{\"a\", 1}};\n"
    return [jobs.need("g++"), "-O2", "-S", "-o", "/dev/null", bench.write("small.cc", text)]


BENCHMARKS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "diff": partial(against_perf_diff, jobs.rustc),
    "diff-c++": partial(against_perf_diff, partial(reports.templates, rounds=1)),
    "gate-cpu": partial(false_alarms, fixed_time),
    "gate-c++": partial(false_alarms, small_compile),
}
