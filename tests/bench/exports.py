"""The exports and oparchive, beside the nearest that perf has.

perf writes none of our three formats. Its converters read what perf script
prints, so that alone is timed: without inlines or lines, which ours include.
"""

import os
import statistics
from collections.abc import Callable, Iterator
from functools import partial

import jobs
import reports
from bench import Bench, Command
from profilers import PERIOD
from table import Row, count, megabytes, seconds

EXPORT_TIME = 1 / 2

# perf mounts tracefs if it may.
PRIVATE: Command = [] if os.geteuid() else ["unshare", "--mount"]


def record(bench: Bench, workload: Command) -> None:
    bench.run(["operf", "-g", f"--events=cpu-clock:{PERIOD}", *workload])
    event = ["-e", "cpu-clock", "-c", str(PERIOD), "--call-graph=dwarf"]
    event += ["-o", "perf.data"]
    bench.run([*PRIVATE, "perf", "record", *event, "--", *workload])


def shell(script: str) -> Command:
    return [*PRIVATE, "sh", "-c", script]


def largest_user_image(bench: Bench) -> str:
    rows = bench.run(["opreport", "--no-header", "--long-filenames", "--merge=lib"])
    paths = (row.split()[-1] for row in rows.splitlines())
    return next(path for path in paths if not path.startswith(("/proc/", "[")))


def medians(bench: Bench, commands: list[Command]) -> list[tuple[float, float]]:
    rounds = [[bench.measure(c) for c in commands] for _ in range(bench.repeats)]
    return [
        (
            statistics.median(run.wall for run in runs),
            statistics.median(run.resident for run in runs),
        )
        for runs in zip(*rounds)
    ]


def exports(job: Callable[[Bench], Command], bench: Bench) -> Iterator[Row]:
    record(bench, job(bench))
    ours: dict[str, Command] = {
        "pprof": ["opreport", "--format=pprof", "-o", "out.pprof"],
        "callgrind": ["opreport", "--format=callgrind", "-o", "out.callgrind"],
        "opgprof": ["opgprof", largest_user_image(bench)],
    }
    perf = shell("perf script --no-inline >out.script")
    *figures, theirs = medians(bench, [*ours.values(), perf])
    for name, (wall, resident) in zip(ours, figures):
        yield Row(f"{name}, wall", seconds, wall, theirs[0], EXPORT_TIME)
        yield Row(f"{name}, memory", megabytes, resident, theirs[1])
    for name in ["pprof", "callgrind"]:
        sizes = [(bench.dir / f"out.{end}").stat().st_size for end in [name, "script"]]
        yield Row(f"{name}, bytes", count, sizes[0], sizes[1])


def archive(job: Callable[[Bench], Command], bench: Bench) -> Iterator[Row]:
    """perf archive compresses, so ours is timed with that too, and beside cp.

    It leaves out files without a build-id, which all of rustup's are.
    """
    record(bench, job(bench))
    listed = bench.run(["oparchive", "--list-files"]).splitlines()
    bench.write("listed", "\0".join(listed))
    copy = "rm -rf ours && oparchive -o ours"
    commands = [
        shell(copy),
        shell("rm -rf cp && mkdir cp && xargs -0 cp -r --parents -t cp <listed"),
        shell(f"{copy} && tar caf ours.tar.zst ours"),
        shell("perf archive"),
    ]
    ours, floor, packed, theirs = (wall for wall, _ in medians(bench, commands))
    yield Row("oparchive and tar, wall", seconds, packed, theirs, EXPORT_TIME)
    yield Row("oparchive, wall", seconds, ours, floor, against="cp")
    sizes = [bench.dir / name for name in ["ours.tar.zst", "perf.data.tar.bz2"]]
    yield Row("bytes", count, sizes[0].stat().st_size, sizes[1].stat().st_size)


BENCHMARKS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "out-few": partial(exports, partial(reports.templates, rounds=10)),
    "out-many": partial(exports, jobs.rustc),
    "pack-cxx": partial(archive, jobs.cc1plus),
    "pack-rs": partial(archive, jobs.rustc),
}
