"""The exports and oparchive, beside the nearest that perf has.

perf writes none of our three formats. Its converters read what perf script
prints, so that alone is timed: without inlines or lines, which ours include.
"""

import os
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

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


# Debian's perf lacks its archive script, which does this but compresses too.
PERF_ARCHIVE = """rm -rf theirs && mkdir theirs && cp perf.data theirs &&
perf buildid-list --with-hits | while read id path; do
    if [ -f "$path" ]; then cp "$path" "theirs/$id"; fi
done"""


def size_of(top: Path) -> int:
    files = (path.stat() for path in top.rglob("*") if path.is_file())
    return sum({status.st_ino: status.st_size for status in files}.values())


def archive(bench: Bench) -> Iterator[Row]:
    record(bench, jobs.rustc(bench))
    commands = [shell("rm -rf ours && oparchive -o ours"), shell(PERF_ARCHIVE)]
    ours, theirs = medians(bench, commands)
    yield Row("oparchive, wall", seconds, ours[0], theirs[0], EXPORT_TIME)
    yield Row("bytes", count, size_of(bench.dir / "ours"), size_of(bench.dir / "theirs"))


BENCHMARKS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "export-few": partial(exports, partial(reports.templates, rounds=10)),
    "export-many": partial(exports, jobs.rustc),
    "archive": archive,
}
