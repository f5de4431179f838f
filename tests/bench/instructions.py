"""optrace report beside perf script, on Intel PT traces of a single-stepped program."""

import os
import shutil
import statistics
from collections.abc import Callable, Iterator

from bench import SOURCE, Bench, Command, Failed, Unavailable
from table import Row, megabytes, seconds

FIELDS = "comm,tid,cpu,time,ip,sym,symoff"
VIEWS = [
    ("--insn", ["--itrace=i0ns", "--ns", "-F", FIELDS], 1 / 5),
    ("--calls", ["--call-trace"], 1 / 3),
    ("--branches", ["--itrace=b", "--ns", "-F", f"{FIELDS},addr,flags"], 1 / 2),
]


def quiet(command: Command) -> Command:
    return ["sh", "-c", '"$@" >/dev/null', "sh", *command]


def check_addresses(bench: Bench, perf: Command) -> None:
    script = '"${@:2}" | awk "$1" | cksum'
    ours = ["NR > 1 { print $4 }", "optrace", "report", "--insn", "perf.data"]
    theirs = ["{ print $1 }", *perf, "--itrace=i0ns", "-F", "ip"]
    shell = ["bash", "-o", "pipefail", "-c", script, "sh"]
    if bench.run([*shell, *ours]) != bench.run([*shell, *theirs]):
        raise Failed("the two decode different instructions")


def against_perf(bench: Bench, count: int, *options: str) -> Iterator[Row]:
    if not shutil.which("perf") or not (bench.build / "pt-truth").exists():
        raise Unavailable("needs perf, and libipt on x86-64")
    # As root it may mount tracefs.
    perf = [*["unshare", "-m"] * (os.geteuid() == 0), "perf", "script"]
    program = bench.compile(SOURCE / "tests/workloads/branches.c")
    words = ["-o", "perf.data", f"--instructions={count}", *options]
    bench.run([bench.build / "pt-truth", *words, program, "2"])
    check_addresses(bench, perf)
    for view, fields, target in VIEWS:
        commands: list[Command] = [
            ["optrace", "report", view, "perf.data"],
            [*perf, *fields],
        ]
        rounds = [
            [bench.measure(quiet(command)) for command in commands]
            for _ in range(bench.repeats)
        ]
        for what, figure, unit, limit in [
            ("wall", "wall", seconds, target if count >= 10**7 else 1 / 2),
            ("CPU", "cpu", seconds, None),
            ("memory", "resident", megabytes, None),
        ]:
            ours, theirs = (
                statistics.median(getattr(usage, figure) for usage in column)
                for column in zip(*rounds)
            )
            yield Row(f"{view}, {what}", unit, ours, theirs, limit)


def of(count: int, *options: str) -> Callable[[Bench], Iterator[Row]]:
    return lambda bench: against_perf(bench, count, *options)


BENCHMARKS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "pt-small": of(10**4, "--timing=mtc", "--cpus=1"),
    "pt-mtc": of(10**7, "--timing=mtc", "--cpus=1", "--psb-bytes=16384"),
    "pt-cyc": of(10**7, "--timing=cyc", "--cpus=2"),
}
