"""The benchmarks and their targets. To add one, add a function to BENCHMARKS."""

import os
import re
import statistics
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import annotation
import comparisons
import counts
import everything
import exports
import fleet
import imports
import instructions
import jobs
import lines
import month
import pages
import pushing
import reports
import screens
import timelines
import traces
import unwinding
import waiting
import walk_cost
from bench import Bench, Command, Unavailable
from profilers import PERIOD, Opscope, Perf, Trial, run_trial, side_by_side
from table import Row, count, kilobytes, megabytes, seconds

REPORT_TIME = 1 / 10
TOTAL_CPU = 1 / 8
COMPILE_SIZE = 0.25
STEADY_SIZE = 0.10
START_AND_STOP = 1 / 10
DAEMON_BYTES = 50e6


def against_perf(
    job: Callable[[Bench], Command], bench: Bench, size: float | None = None
) -> Iterator[Row]:
    ours, perf = side_by_side(bench, job(bench), [Opscope(), Perf()])

    def both(figure: Callable[[Trial], float]) -> tuple[float, float]:
        return ours.median(figure), perf.median(figure)

    yield Row("samples", count, *both(lambda t: t.samples))
    yield Row("report, wall", seconds, *both(lambda t: t.report.wall), REPORT_TIME)
    yield Row("recorder, CPU", seconds, *both(lambda t: t.record.cpu))
    total = both(lambda t: t.record.cpu + t.report.cpu)
    yield Row("recorder + report, CPU", seconds, *total, TOTAL_CPU)
    yield Row("recorder, memory", megabytes, *both(lambda t: t.record.resident))
    yield Row("report, memory", megabytes, *both(lambda t: t.report.resident))
    yield Row("size on disk", kilobytes, *both(lambda t: t.size), size)


def record_true(bench: Bench) -> Iterator[Row]:
    output = bench.dir / "true"
    output.mkdir()
    commands = [[*tool.record(output), "true"] for tool in [Opscope(), Perf()]]
    _warm_up, *rounds = (
        [bench.measure(command).wall for command in commands]
        for _ in range(1 + bench.repeats)
    )
    ours, perf = (statistics.median(times) for times in zip(*rounds))
    yield Row("recording, wall", seconds, ours, perf, START_AND_STOP)


def steady(bench: Bench) -> Iterator[Row]:
    """Sizes depend on neither load nor luck, so both record at once, and once."""
    trial = partial(run_trial, bench, workload=jobs.steady_minute(bench))
    with ThreadPoolExecutor() as pool:
        ours, perf = pool.map(trial, [Opscope(), Perf()])
    yield Row("samples", count, ours.samples, perf.samples)
    yield Row("size on disk", kilobytes, ours.size, perf.size, STEADY_SIZE)


def scaling(bench: Bench) -> Iterator[Row]:
    """One compile at ten times the rate, which brings new addresses as well."""
    profilers = [Opscope(PERIOD * 2 // 5), Opscope(PERIOD * 4)]
    many, few = side_by_side(bench, jobs.rustc(bench), profilers)

    def both(figure: Callable[[Trial], float]) -> tuple[float, float]:
        return many.median(figure), few.median(figure)

    samples = both(lambda t: t.samples)
    yield Row("samples", count, *samples, against="a tenth")
    row = partial(Row, target=samples[0] / samples[1], against="a tenth")
    yield row("recorder, CPU", seconds, *both(lambda t: t.record.cpu))
    yield row("report, CPU", seconds, *both(lambda t: t.report.cpu))
    yield row("recorder, memory", megabytes, *both(lambda t: t.record.resident))
    yield row("report, memory", megabytes, *both(lambda t: t.report.resident))
    yield row("size on disk", kilobytes, *both(lambda t: t.size))


def peak_resident(pid: str) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024


def daemon(bench: Bench) -> Iterator[Row]:
    """The peaks of the broker and the collector, added, over repeated builds."""
    if os.geteuid() != 0:
        raise Unavailable("needs root")
    build = jobs.parallel_build(bench)
    session = bench.dir / "daemon"
    opcontrol = ["opcontrol", f"--session-dir={session}"]
    bench.run([*opcontrol, f"--event=cpu-clock:{PERIOD}", "--start"])
    try:
        for _ in range(bench.repeats):
            bench.run(build)
        bench.run([*opcontrol, "--dump"])
        broker = (session / "lock").read_text().strip()
        pids = [broker, *bench.run(["pgrep", "-P", broker]).split()]
        peak = sum(map(peak_resident, pids))
    finally:
        bench.run([*opcontrol, "--shutdown"])
    yield Row("memory through a build", megabytes, peak, DAEMON_BYTES, 1, "the limit")


BENCHMARKS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "rustc": partial(against_perf, jobs.rustc, size=COMPILE_SIZE),
    "node": partial(against_perf, jobs.node),
    "cc1plus": partial(against_perf, jobs.cc1plus),
    "build": partial(against_perf, jobs.parallel_build),
    "kernel": partial(against_perf, jobs.kernel_heavy),
    "true": record_true,
    "steady": steady,
    "scaling": scaling,
    "daemon": daemon,
    "lg-libc": partial(reports.source_lines, reports.libc_heavy),
    "lg-short": partial(reports.source_lines, partial(reports.templates, rounds=1)),
    "lg-long": partial(reports.source_lines, partial(reports.templates, rounds=30)),
    "vmlinux": partial(
        lines.against_llvm,
        lines.vmlinux,
        time=lines.VMLINUX_TIME,
        memory=lines.VMLINUX_MEMORY,
    ),
    "libc": partial(lines.against_llvm, lines.libc),
    "c++": partial(lines.against_llvm, lines.cxx),
    "rust": partial(lines.against_llvm, lines.rust),
    **annotation.BENCHMARKS,
    **everything.BENCHMARKS,
    **exports.BENCHMARKS,
    **comparisons.BENCHMARKS,
    **counts.BENCHMARKS,
    **fleet.BENCHMARKS,
    **imports.BENCHMARKS,
    **month.BENCHMARKS,
    **pages.BENCHMARKS,
    **pushing.BENCHMARKS,
    **screens.BENCHMARKS,
    **traces.BENCHMARKS,
    **instructions.BENCHMARKS,
    **timelines.BENCHMARKS,
    **unwinding.BENCHMARKS,
    **waiting.BENCHMARKS,
    **walk_cost.BENCHMARKS,
}
