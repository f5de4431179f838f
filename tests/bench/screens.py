"""optop beside perf top and perf report's browser, each on a terminal."""

import contextlib
import fcntl
import os
import pty
import re
import select
import signal
import statistics
import struct
import subprocess
import termios
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import jobs
from bench import Bench, Command, Failed
from profilers import Opscope, Perf
from table import Row, megabytes, seconds

SIZE = struct.pack("HHHH", 50, 160, 0, 0)
PERCENTAGE = re.compile(rb"\d\.\d\d%")
FREQUENCY = "997"
WATCH_SECONDS = 10
PATIENCE_SECONDS = 300
HALF = 0.5


@dataclass(frozen=True)
class Sitting:
    first_rows: float
    cpu: float  # of all its processes
    resident: float  # their peaks, added


def family(pid: int) -> list[int]:
    found = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True)
    return [pid, *(p for child in found.stdout.split() for p in family(int(child)))]


def cpu_seconds(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)  # as clock_getcpuclockid() makes it


def peak_resident(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return 1024 * float(status.partition("VmHWM:")[2].split()[0])


def sit(bench: Bench, command: Command, length: float) -> Sitting:
    """Watch for at least that long, and until a row with a percentage shows."""
    terminal, other_end = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, SIZE)
    start, first_rows, seen = time.monotonic(), 0.0, b""
    process = subprocess.Popen(
        ["setsid", "--ctty", *command],
        cwd=bench.dir,
        env={**bench.env, "TERM": "xterm"},
        stdin=other_end,
        stdout=other_end,
        stderr=other_end,
    )
    try:
        while not first_rows or time.monotonic() < start + length:
            if process.poll() is not None or time.monotonic() > start + PATIENCE_SECONDS:
                raise Failed(f"{command[0]} showed no rows: {seen[-500:]!r}")
            if select.select([terminal], [], [], 0.1)[0]:
                seen = seen[-4096:] + os.read(terminal, 1 << 16)
            if not first_rows and PERCENTAGE.search(seen):
                first_rows = time.monotonic() - start
        pids = family(process.pid)
        cpu, resident = sum(map(cpu_seconds, pids)), sum(map(peak_resident, pids))
        return Sitting(first_rows, cpu, resident)
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
        os.close(other_end)


def compare(bench: Bench, commands: Sequence[Command], length: float) -> Iterator[Row]:
    rounds = [[sit(bench, c, length) for c in commands] for _ in range(bench.repeats)]

    def medians(figure: str) -> tuple[float, float]:
        ours, perf = (
            statistics.median(getattr(sitting, figure) for sitting in column)
            for column in zip(*rounds)
        )
        return ours, perf

    yield Row("first rows, wall", seconds, *medians("first_rows"), HALF)
    yield Row(f"CPU in {length} s" if length else "CPU", seconds, *medians("cpu"), HALF)
    yield Row("memory", megabytes, *medians("resident"))


@contextlib.contextmanager
def running(bench: Bench, command: Command) -> Iterator[int]:
    """The pid of a command that runs for as long as it is needed."""
    process = subprocess.Popen(
        command,
        cwd=bench.dir,
        env=bench.env,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        time.sleep(1)  # for its threads to start
        yield process.pid
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def busy_node(bench: Bench) -> Command:
    script = """
        const text = JSON.stringify(process.config);
        for (;;) Object.keys(JSON.parse(text).variables).sort().join().replace(/_+/g, "");
    """
    return [jobs.need("node"), bench.write("busy.js", script)]


def live(ours: Command, perf: Command, bench: Bench) -> Iterator[Row]:
    with running(bench, busy_node(bench)) as pid:
        target = ["-e", "cpu-clock", "-F", FREQUENCY, "-p", str(pid)]
        commands = [["optop", *target, *ours], ["perf", "top", *target, *perf]]
        yield from compare(bench, commands, WATCH_SECONDS)


def stored(ours: Command, perf: Command, bench: Bench) -> Iterator[Row]:
    workload = jobs.rustc(bench)
    for profiler, options in [(Opscope(), ours), (Perf(), perf)]:
        words = profiler.record(bench.dir)
        bench.run([*words[:2], *options, *words[2:], *workload])
    commands: list[Command] = [
        ["optop", f"--session-dir={bench.dir}", *(["--total"] if ours else [])],
        ["perf", "report", "--tui", "--no-inline"],
    ]
    yield from compare(bench, commands, 0)


DWARF = ["--call-graph", "dwarf"]
BENCHMARKS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "top": partial(live, ["--no-callgraph"], []),
    "top-g": partial(live, [], DWARF),
    "browse": partial(stored, [], []),
    "browse-g": partial(stored, ["-g"], DWARF),
}
