"""opannotate -a against perf annotate, each listing the same functions."""

import os
import re
import shutil
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import jobs
from bench import SOURCE, Bench, Command
from profilers import Opscope, Perf
from table import Row, count, megabytes, seconds

ANNOTATE_TIME = 1 / 5

Job = tuple[Command, Path]  # what to run, and the binary to annotate


def small_program(bench: Bench) -> Job:
    program = bench.compile(SOURCE / "tests/workloads/shares.c")
    return [program, "1000"], program


def large_program(bench: Bench) -> Job:
    """node has tens of megabytes of code, and exports most of its functions."""
    command = jobs.node(bench)
    files = re.findall(r"/\S*libnode\S*", bench.run(["ldd", where(command[0])]))
    return command, Path(files[0] if files else where(command[0])).resolve()


def where(program: str | Path) -> str:
    return shutil.which(str(program)) or str(program)


def objdump() -> str:
    """perf starts one for each function, and binutils-multiarch's starts slowly."""
    return shutil.which(f"{os.uname().machine}-linux-gnu-objdump.single") or "objdump"


def against_perf(job: Callable[[Bench], Job], bench: Bench) -> Iterator[Row]:
    workload, binary = job(bench)
    # perf mounts tracefs if it may.
    private = [] if os.geteuid() else ["unshare", "--mount"]
    bench.run([*Opscope().record(bench.dir), *workload])
    bench.run([*private, *Perf().record(bench.dir), *workload])
    ours: Command = [
        "opannotate",
        "-a",
        f"--session-dir={bench.dir}",
        f"lib-image:{binary}",
    ]
    perf: Command = [
        *private,
        *["perf", "annotate", "--stdio", "--no-source", f"--objdump={objdump()}"],
        f"--dsos={binary.name}",
    ]
    listed = [
        len(re.findall(r"^[ \d.e-]*: +[0-9a-f]+:\s", bench.run(command), re.MULTILINE))
        for command in [ours, perf]
    ]
    yield Row("instructions listed", count, listed[0], listed[1])
    rounds = [
        [bench.measure(command) for command in [ours, perf]]
        for _ in range(bench.repeats)
    ]
    walls = [statistics.median(run.wall for run in runs) for runs in zip(*rounds)]
    peaks = [statistics.median(run.resident for run in runs) for runs in zip(*rounds)]
    yield Row("annotate, wall", seconds, walls[0], walls[1], ANNOTATE_TIME)
    yield Row("annotate, memory", megabytes, peaks[0], peaks[1])


BENCHMARKS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "asm-few": partial(against_perf, small_program),
    "asm-many": partial(against_perf, large_program),
}
