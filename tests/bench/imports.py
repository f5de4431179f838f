"""opimport and opreport together, beside perf report on the same file."""

import json
import statistics
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import jobs
from bench import Bench, Command
from profilers import PERIOD, Opscope, Perf
from table import Row, count, megabytes, seconds

FLAT_TIME = 1 / 5
STACK_COPY_TIME = 1 / 10


def interpreter(bench: Bench) -> Command:
    """Many samples in few functions, where perf has little to name."""
    script = jobs.PYTHON_SCRIPT.replace("< 60", "< 20")
    return ["/usr/bin/python3", bench.write("interpreter.py", script)]


def against_perf(
    job: Callable[[Bench], Command],
    bench: Bench,
    options: Sequence[str] = (),
    period: int = PERIOD,
    target: float | None = FLAT_TIME,
) -> Iterator[Row]:
    """With stacks, both list callers and callees, and perf is spared inlines."""
    ours, perf = Opscope(), Perf(period)
    output, has_stacks = bench.dir / "imported", "--call-graph" in options
    output.mkdir(exist_ok=True)
    *recorder, end = perf.record(output)
    bench.run([*recorder, *options, end, *job(bench)])
    commands: list[Command] = [
        ["opimport", f"--session-dir={output}", output / "perf.data"],
        [*ours.report(output), *["--callgraph"] * has_stacks],
        [*perf.report(output), *["--no-inline"] * has_stacks],
    ]
    _warm_up, *rounds = (
        [bench.measure(command) for command in commands]
        for _ in range(1 + bench.repeats)
    )

    def medians(figure: str) -> list[float]:
        columns = zip(*rounds)
        return [statistics.median(getattr(u, figure) for u in c) for c in columns]

    stats = bench.run(
        ["opreport", f"--session-dir={output}", "--stats", "--format=json"]
    )
    stored = json.loads(stats)["events"][0]["stored"]
    yield Row("samples", count, stored, perf.samples(bench, output))
    importing, reporting, theirs = medians("wall")
    yield Row("import, wall", seconds, importing, theirs)
    yield Row("import + report, wall", seconds, importing + reporting, theirs, target)
    importing, reporting, theirs = medians("cpu")
    yield Row("import + report, CPU", seconds, importing + reporting, theirs)
    importing, reporting, theirs = medians("resident")
    yield Row("memory", megabytes, max(importing, reporting), theirs)
    (output / "perf.data").unlink()


with_copies = partial(against_perf, jobs.rustc, target=STACK_COPY_TIME)

BENCHMARKS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "imp-flat": partial(against_perf, jobs.rustc, period=PERIOD // 5),
    "imp-long": partial(against_perf, interpreter, period=PERIOD // 10),
    "imp-make": partial(against_perf, jobs.parallel_build, period=PERIOD // 5),
    "imp-copy": partial(with_copies, options=["--call-graph", "dwarf"]),
    "imp-zstd": partial(with_copies, options=["--call-graph", "dwarf", "-z"]),
}
