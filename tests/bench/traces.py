"""optrace report beside trace-cmd report, on made-up files of 5 million events."""

import importlib
import os
import shutil
import statistics
import sys
from collections.abc import Callable, Iterator
from functools import partial
from random import Random

from bench import SOURCE, Bench, Command, Failed, Unavailable
from table import Row, megabytes, seconds

REPORT_TIME = 1 / 2
DISTINCT_EVENTS = 50_000


def write_trace(bench: Bench, calls: bool, repeats: int) -> None:
    sys.path.append(str(SOURCE / "tests/system"))
    made = importlib.import_module("trace_dat")
    trace = made.Trace(cpus=8)
    if calls:
        made.add_calls(trace, Random(1), DISTINCT_EVENTS, longest=4)
    else:
        made.add_mixture(trace, Random(1), DISTINCT_EVENTS, gaps=[5000])
    trace.repeats = repeats
    (bench.dir / "trace.dat").write_bytes(trace.version6())


def against_trace_cmd(
    bench: Bench, calls: bool = False, repeats: int = 100, compressed: bool = False
) -> Iterator[Row]:
    if not shutil.which("trace-cmd"):
        raise Unavailable("needs trace-cmd")
    # As root it may mount tracefs.
    peer = [*["unshare", "-m"] * (os.geteuid() == 0), "trace-cmd"]
    write_trace(bench, calls, repeats)
    if compressed:
        bench.run([*peer, "convert", "--compression", "zstd", "-o", "7.dat"])
        (bench.dir / "7.dat").replace(bench.dir / "trace.dat")

    def both(ending: str) -> list[Command]:
        script = f'"$@" report {ending}'
        return [["sh", "-c", script, "sh", *tool] for tool in (["optrace"], peer)]

    if len({bench.run(command) for command in both("| cksum")}) != 1:
        raise Failed("the two reports differ")
    commands = both(">/dev/null")
    rounds = [[bench.measure(c) for c in commands] for _ in range(bench.repeats)]
    for what, figure, unit, target in [
        ("text, wall", "wall", seconds, REPORT_TIME),
        ("text, CPU", "cpu", seconds, None),
        ("memory", "resident", megabytes, None),
    ]:
        ours, theirs = (
            statistics.median(getattr(usage, figure) for usage in column)
            for column in zip(*rounds)
        )
        yield Row(what, unit, ours, theirs, target, "trace-cmd")
    (bench.dir / "trace.dat").unlink()


BENCHMARKS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "tr-small": partial(against_trace_cmd, repeats=1),
    "tr-text": against_trace_cmd,
    "tr-zstd": partial(against_trace_cmd, compressed=True),
    "tr-graph": partial(against_trace_cmd, calls=True),
}
