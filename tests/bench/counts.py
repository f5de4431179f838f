"""ocount against perf stat, and ophelp against perf list."""

import os
import statistics
from collections.abc import Callable, Iterator

from bench import Bench, Command
from table import Row, megabytes, seconds

TIME = 1 / 2
EVENTS = "task-clock,page-faults,context-switches,cpu-migrations"


def compare(bench: Bench, what: str, ours: Command, perf: Command) -> Iterator[Row]:
    # perf mounts tracefs if it may, so both run apart from this machine's mounts.
    private = [] if os.geteuid() else ["unshare", "--mount"]
    rounds = [
        [bench.measure([*private, *command]) for command in [ours, perf]]
        for _ in range(5 * bench.repeats)
    ]
    for figure, unit in [("wall", seconds), ("cpu", seconds), ("resident", megabytes)]:
        first, second = (
            statistics.median(getattr(run, figure) for run in runs)
            for runs in zip(*rounds)
        )
        target = TIME if figure == "wall" else None
        yield Row(f"{what}, {figure}", unit, first, second, target)


def count(bench: Bench) -> Iterator[Row]:
    words = ["-e", EVENTS, "true"]
    yield from compare(bench, "true", ["ocount", *words], ["perf", "stat", *words])
    if not os.geteuid():
        words = ["-e", "sched:sched_switch", "true"]
        ours, perf = ["ocount", *words], ["perf", "stat", *words]
        yield from compare(bench, "tracepoint", ours, perf)


def list_events(bench: Bench) -> Iterator[Row]:
    ophelp = bench.build / "events/ophelp"
    perf = ["perf", "list", "hw", "sw", "cache", "pmu"]
    yield from compare(bench, "list", [ophelp], perf)


BENCHMARKS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "ocount": count,
    "ophelp": list_events,
}
