"""Whole call stacks, beside perf record --call-graph dwarf at the same rate."""

import json
import os
import re
import shutil
import statistics
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import jobs
from bench import Bench, Command, Usage
from profilers import Opscope, Perf
from table import Row, count, kilobytes, megabytes, seconds

CUT_THAT_FIT = 0.01
CUT_OF_ALL = 0.10
CUT_IN_KERNEL = 0.01
TOTAL_CPU = 1 / 10
COMPILE_SIZE = 1 / 40
COLLECTOR_BYTES = 100e6

# A stripped program's _start has no name, so perf is credited a frame early.
NEAR_ROOT = re.compile(r" (__libc_start_main|start_thread|_*clone3?|_dl_start)")


@dataclass(frozen=True)
class Trial:
    record: Usage
    report: Usage
    size: int
    samples: int
    whole: int
    beyond_copy: int = 0
    lost: int = 0


def percent(share: float) -> str:
    return f"{100 * share:.2f}%"


def size_of(output: Path) -> int:
    return sum(path.stat().st_size for path in output.rglob("*") if path.is_file())


def try_ours(unwind: str, bench: Bench, workload: Command, output: Path) -> Trial:
    recorder = [*Opscope().record(output), f"--unwind={unwind}"]
    record = bench.measure([*recorder, *bench.uncharged(workload)])
    opreport = ["opreport", f"--session-dir={output}"]
    report = bench.measure([*opreport, "--callgraph"])
    (event,) = json.loads(bench.run([*opreport, "--stats", "--format=json"]))["events"]
    names = ["stored", "stacks_whole", "stacks_cut_copy", "lost_samples"]
    return Trial(record, report, size_of(output), *(event[name] for name in names))


def record_perf(bench: Bench, workload: Command, output: Path, *options: str) -> Usage:
    *recorder, end = Perf().record(output)
    recorder += ["--call-graph", "dwarf", *options, end]
    return bench.measure([*recorder, *bench.uncharged(workload)])


def try_perf(bench: Bench, workload: Command, output: Path) -> Trial:
    record = record_perf(bench, workload, output)
    report = bench.measure([*Perf().report(output), "--no-inline"])
    script: Command = ["perf", "script", "--no-inline", "-i", output / "perf.data"]
    stacks = bench.run([*script, "-F", "tid,ip,sym"]).strip().split("\n\n")
    whole = sum(bool(NEAR_ROOT.search(stack)) for stack in stacks)
    return Trial(record, report, size_of(output), len(stacks), whole)


def compressed_size(bench: Bench, workload: Command) -> int:
    """This also warms the page cache and perf's build-id cache."""
    with tempfile.TemporaryDirectory(dir=bench.dir) as output:
        record_perf(bench, workload, Path(output), "-z")
        return size_of(Path(output))


def take_turns(
    bench: Bench, workload: Command, unwind: str
) -> tuple[list[Trial], list[Trial]]:
    trials: tuple[list[Trial], list[Trial]] = ([], [])
    attempts: list[Callable[[Bench, Command, Path], Trial]]
    attempts = [partial(try_ours, unwind), try_perf]
    for _ in range(bench.repeats):
        for attempt, results in zip(attempts, trials):
            output = Path(tempfile.mkdtemp(dir=bench.dir))
            results.append(attempt(bench, workload, output))
            shutil.rmtree(output)
    return trials


def against_perf(
    job: Callable[[Bench], Command], unwind: str, bench: Bench
) -> Iterator[Row]:
    workload, is_compile = job(bench), job is jobs.rustc
    compressed = compressed_size(bench, workload)
    trials = take_turns(bench, workload, unwind)

    def both(figure: Callable[[Trial], float]) -> tuple[float, float]:
        ours, perf = (statistics.median(map(figure, some)) for some in trials)
        return ours, perf

    limit = partial(Row, target=1, against="the limit")
    samples = both(lambda t: t.samples)
    yield Row("samples", count, *samples)
    lost = max(trial.lost for trial in trials[0])
    yield Row(
        "samples lost", count, lost, samples[0], None if os.geteuid() else 0, "stored"
    )
    whole = both(lambda t: t.whole / t.samples)
    yield Row("whole, of all", percent, *whole)
    most_cut = CUT_IN_KERNEL if unwind == "kernel" else CUT_OF_ALL
    yield limit("cut, of all", percent, 1 - whole[0], most_cut)
    that_fit, _ = both(lambda t: t.whole / (t.samples - t.beyond_copy))
    yield limit("cut, of those that fit", percent, 1 - that_fit, CUT_THAT_FIT)
    yield Row("recorder, CPU", seconds, *both(lambda t: t.record.cpu), 1)
    total = both(lambda t: t.record.cpu + t.report.cpu)
    yield Row("recorder + report, CPU", seconds, *total, TOTAL_CPU)
    size, _ = both(lambda t: t.size)
    target = COMPILE_SIZE if is_compile else None
    yield Row("size on disk", kilobytes, size, compressed, target, "perf -z")
    peak = max(trial.record.resident for trial in trials[0])
    target = 1 if is_compile else None
    yield limit("collector, memory", megabytes, peak, COLLECTOR_BYTES, target=target)


def cpython(bench: Bench) -> Command:
    script = jobs.PYTHON_SCRIPT.replace("process_time() < 60", "process_time() < 3")
    return ["/usr/bin/python3", bench.write("rows.py", script)]


def threaded_link(bench: Bench) -> Command:
    """With ThinLTO, the linker optimizes each module on a thread of its own."""
    headers = "".join(f"#include <{name}>\n" for name in jobs.CXX_HEADERS)
    modules = []
    for i in range(1, 3):
        # Its own kind of character keeps the linker from merging the templates.
        text = headers + jobs.CXX_FUNCTION.replace("@", str(i))
        source = bench.write(f"module{i}.cc", text if i == 1 else widened(text))
        bench.run(
            [jobs.need("clang++"), "-O2", "-g", "-fPIC", "-flto=thin", "-c", source]
        )
        modules.append(source.with_suffix(".o"))
    return [jobs.need("ld.lld"), "-shared", "--thinlto-jobs=all", *modules]


def widened(source: str) -> str:
    return source.replace("std::string", "std::wstring").replace('regex("', 'wregex(L"')


JOBS: dict[str, Callable[[Bench], Command]] = {
    "rustc": jobs.rustc,
    "python": cpython,
    "node": jobs.node,
    "lld": threaded_link,
    "build": jobs.parallel_build,
}
BENCHMARKS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    f"{prefix}-{name}": partial(against_perf, job, unwind)
    for prefix, unwind in [("g", "copy"), ("k", "kernel")]
    for name, job in JOBS.items()
}
