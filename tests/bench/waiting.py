"""How much recording waits slows a pipe ping-pong, which does nothing but wait."""

import os
import statistics
from collections.abc import Callable, Iterator

from bench import SOURCE, Bench, Command, Unavailable
from table import Row, megabytes

SLOWDOWN = 1 / 5
ROUNDS = 20_000  # for each of which perf writes 17 kB


def nanoseconds(value: float) -> str:
    return f"{value:.0f} ns"


def ping_pong(bench: Bench) -> Iterator[Row]:
    if os.geteuid():
        raise Unavailable("needs root")
    game: Command = [bench.compile(SOURCE / "tests/workloads/ping_pong.c"), str(ROUNDS)]
    data = bench.dir / "perf.data"
    ours: Command = ["operf", "--off-cpu"]
    # perf mounts tracefs, which must not outlast it.
    perf: Command = [
        *("unshare", "--mount", "perf", "record", "-o", str(data)),
        *("-e", "sched:sched_switch", "--call-graph", "dwarf", "--"),
    ]

    def a_switch(recorder: Command) -> float:
        data.unlink(missing_ok=True)
        return int(bench.run([*recorder, *game]).split()[-1]) / ROUNDS / 2

    # Each round has its own floor, so that a drift in speed cancels.
    _warm_up, *rounds = (
        [a_switch(recorder) for recorder in [ours, [], perf]]
        for _ in range(1 + bench.repeats)
    )
    times = [statistics.median(column) for column in zip(*rounds)]
    added = [[row[i] - row[1] for row in rounds] for i in [0, 2]]
    yield Row("a switch", nanoseconds, times[0], times[1], against="unrecorded")
    first, second = (statistics.median(column) for column in added)
    yield Row("slowdown a switch", nanoseconds, first, second, SLOWDOWN)
    yield Row("  least", nanoseconds, min(added[0]), min(added[1]))
    yield Row("  most", nanoseconds, max(added[0]), max(added[1]))
    files = (bench.dir / "oprofile_data/samples/current").iterdir()
    size = sum(path.stat().st_size for path in files)
    yield Row("size on disk", megabytes, size, data.stat().st_size)


BENCHMARKS: dict[str, Callable[[Bench], Iterator[Row]]] = {"off-cpu": ping_pong}
