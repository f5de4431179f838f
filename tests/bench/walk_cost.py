"""What a stack costs above the bare timer interrupt: the target's slowdown plus the
recorder's own CPU time, beside perf record --call-graph dwarf."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import jobs
from bench import SOURCE, Bench, Command, Unavailable
from profilers import PERIOD, Opscope, Perf
from soak import own_cgroup
from table import Row, megabytes

TOTAL_COST = 1 / 5
SERVICE_SHARE = 0.001
SERVICE_BYTES = 50e6
SERVICE_RATE = 97
WARM_UP, SERVICE_SECONDS = 20, 60

Job = Callable[[Bench], Command]


def microseconds(value: float) -> str:
    return f"{value * 1e6:.1f} us"


def percent(share: float) -> str:
    return f"{100 * share:.3f}%"


@dataclass(frozen=True)
class Cost:
    """In seconds a sample."""

    slowdown: float
    recorder: float

    @property
    def total(self) -> float:
        return self.slowdown + self.recorder


def bare(bench: Bench, _: Path) -> Command:
    return [bench.dir / "bare_timer", str(PERIOD)]


def ours(_: Bench, output: Path) -> Command:
    return [*Opscope().record(output), "--unwind=kernel"]


def perf(_: Bench, output: Path) -> Command:
    *recorder, end = Perf().record(output)
    return [*recorder, "--call-graph", "dwarf", end]


def run_under(
    recorder: Callable[[Bench, Path], Command], bench: Bench, workload: Command
) -> tuple[float, float, float]:
    """The CPU seconds of the target, those that count as its cost, and our own."""
    with tempfile.TemporaryDirectory(dir=bench.dir) as name:
        output = Path(name)
        metered: Command = [bench.dir / "meter", output / "target", *workload]
        script = ["sh", "-c", f'exec "$@" >{output}/told', "sh", *metered]
        own = bench.measure([*recorder(bench, output), *bench.uncharged(script)]).cpu
        used = float((output / "target").read_text().split()[1])
        told = (output / "told").read_text().split()
    return used, int(told[1]) / 1e9 if told[:1] == ["interrupted"] else used, own


def costs(bench: Bench, workload: Command) -> tuple[list[Cost], list[Cost]]:
    """Each round has its own floor, so that a drift in speed cancels."""
    bench.compile(SOURCE / "tests/bench/bare_timer.c")
    run_under(perf, bench, workload)
    found: tuple[list[Cost], list[Cost]] = ([], [])
    for _ in range(bench.repeats):
        trials = [run_under(r, bench, workload) for r in [ours, bare, perf]]
        floor = trials.pop(1)[1]
        for (used, counted, own), results in zip(trials, found):
            samples = used * 1e9 / PERIOD
            results.append(Cost((counted - floor) / samples, own / samples))
    return found


def against_perf(job: Job, bench: Bench) -> Iterator[Row]:
    found = costs(bench, job(bench))

    def both(
        figure: Callable[[Cost], float],
        summary: Callable[[list[float]], float] = statistics.median,
    ) -> tuple[float, float]:
        first, second = (summary([figure(cost) for cost in some]) for some in found)
        return first, second

    yield Row("slowdown a sample", microseconds, *both(lambda c: c.slowdown))
    yield Row("recorder a sample", microseconds, *both(lambda c: c.recorder))
    yield Row("total a sample", microseconds, *both(lambda c: c.total), TOTAL_COST)
    yield Row("  least", microseconds, *both(lambda c: c.total, min))
    yield Row("  most", microseconds, *both(lambda c: c.total, max))


def spin(bench: Bench) -> Command:
    return [bench.compile(SOURCE / "tests/bench/interrupted.c"), "10000"]


def cpython(bench: Bench) -> Command:
    script = jobs.PYTHON_SCRIPT.replace(
        "while time.process_time() < 60", "for _ in range(700)"
    )
    return ["/usr/bin/python3", bench.write("rounds.py", script)]


def cpu_seconds(pids: list[int]) -> float:
    """With that of threads that have ended."""
    return sum(time.clock_gettime((~pid << 3) | 2) for pid in pids)


def held_bytes(pids: list[int]) -> int:
    """Resident memory, and the BPF objects that are not mapped into it."""
    total, objects = 0, {}
    for pid in pids:
        total += int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096
        for path in Path(f"/proc/{pid}/fdinfo").iterdir():
            lines = (line.partition(":") for line in path.read_text().splitlines())
            info = {key: value.strip() for key, _, value in lines}
            is_mapped = int(info.get("map_flags", "0"), 16) & 0x400
            if "memlock" in info and not is_mapped:
                objects[info.get("map_id"), info.get("prog_id")] = int(info["memlock"])
    return total + sum(objects.values())


def watch_service(bench: Bench, cgroup: Path, job: Job) -> tuple[float, int]:
    """The service's share of the machine, and its memory, while every CPU is busy."""
    settings = f"session-dir = {bench.dir}/history\ncgroup = {cgroup}\n"
    config = bench.write("service.conf", settings)
    loop = f'echo $$ >{cgroup}/cgroup.procs; while "$@"; do :; done'
    start = partial(
        subprocess.Popen, env=bench.env, cwd=bench.dir, stderr=subprocess.DEVNULL
    )
    cpus = os.cpu_count() or 1
    service = start(["oprofiled", f"--config={config}"])
    loads = [start(["sh", "-c", loop, "sh", *job(bench)]) for _ in range(cpus)]
    try:
        time.sleep(WARM_UP)
        children = Path(f"/proc/{service.pid}/task/{service.pid}/children")
        pids = [service.pid, *map(int, children.read_text().split())]
        before = cpu_seconds(pids)
        time.sleep(SERVICE_SECONDS)
        used = cpu_seconds(pids) - before
        return used / SERVICE_SECONDS / cpus, held_bytes(pids)
    finally:
        service.terminate()
        (cgroup / "cgroup.kill").write_text("1")
        for process in [service, *loads]:
            process.wait()


def service(job: Job, bench: Bench) -> Iterator[Row]:
    if os.geteuid():
        raise Unavailable("needs root")
    with own_cgroup() as cgroup:
        share, held = watch_service(bench, cgroup, job)
    # At 97 Hz the slowdown drowns in noise, so it is measured at the usual rate.
    slowdown = statistics.median(c.slowdown for c in costs(bench, spin(bench))[0])
    limit = partial(Row, target=1, against="the limit")
    total = share + slowdown * SERVICE_RATE
    yield limit("own CPU", percent, share, SERVICE_SHARE, target=None)
    yield limit("with the walks", percent, total, SERVICE_SHARE)
    yield limit("memory, with BPF's", megabytes, held, SERVICE_BYTES)


BENCHMARKS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "c-spin": partial(against_perf, spin),
    "c-python": partial(against_perf, cpython),
    "c-rustc": partial(against_perf, jobs.rustc),
    "s-python": partial(service, cpython),
    "s-rustc": partial(service, jobs.rustc),
}
