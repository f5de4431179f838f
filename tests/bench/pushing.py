"""oppush's bytes on the wire and on the server, beside a pprof profile every 10 s.

Real programs are recorded with stacks for a quarter of an hour, each alone and all
as one host. Each runs a tenth of the time and is sampled at 970 Hz, which stands for
a busy CPU at the service's rate. To keep the recordings, and to use them again, name
a directory in OPSCOPE_RECORDINGS.
"""

import contextlib
import importlib
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jobs
from bench import SOURCE, Bench, Command, Failed, Unavailable
from table import Row, count, megabytes

MINUTES, DUTY, HERTZ = 15, 10, 97
DEFAULT_INTERVAL = 5
WIRE = 1 / 5
PYTHON_SCRIPT = """
import ast, glob
for path in glob.glob("/usr/lib/python3*/*.py"):
    ast.unparse(ast.parse(open(path).read()))
"""
COMPILE = """
for file in "$0"/libop/query/*.c; do gcc -O2 -D_GNU_SOURCE -I"$0" -S "$file"; done
"""


def programs(bench: Bench) -> dict[str, Command]:
    return {
        "gcc": ["sh", "-c", COMPILE, SOURCE],
        "node": jobs.node(bench),
        "python": ["/usr/bin/python3", bench.write("trees.py", PYTHON_SCRIPT)],
        "xz": ["sh", "-c", "tar -c /usr/include | xz"],
    }


def start(
    bench: Bench, command: Command, stderr: int = subprocess.DEVNULL
) -> "subprocess.Popen[str]":
    return subprocess.Popen(
        command,
        cwd=bench.dir,
        env=bench.env,
        text=True,
        start_new_session=True,
        stdout=subprocess.DEVNULL,
        stderr=stderr,
    )


def copy_state(session: Path, to: Path) -> None:
    """Give to the segments and the manifest of one moment. Others may stay."""
    to.mkdir(parents=True, exist_ok=True)
    while True:
        manifest = (session / "manifest").read_bytes()
        for segment in session.glob("*.seg"):
            with contextlib.suppress(FileNotFoundError, FileExistsError):
                os.link(segment, to / segment.name)
        if manifest == (session / "manifest").read_bytes():
            break
    (to / "draft").write_bytes(manifest)
    (to / "draft").replace(to / "manifest")


def state(directory: Path, minute: int) -> Path:
    return directory / str(minute) / "samples/current"


def take_turns(groups: list[int], until: float) -> None:
    while time.monotonic() < until:
        for group in groups:
            os.killpg(group, signal.SIGCONT)
            time.sleep(1 / DUTY)
            os.killpg(group, signal.SIGSTOP)
        time.sleep(1 - len(groups) / DUTY)


def record(bench: Bench, directory: Path) -> None:
    """Keep each session as it was after each minute."""
    pids = {}
    with contextlib.ExitStack() as stack:
        for name, command in programs(bench).items():
            loop = f"while :; do {shlex.join(map(str, command))}; done"
            process = stack.enter_context(start(bench, ["sh", "-c", loop]))
            stack.callback(os.killpg, process.pid, signal.SIGKILL)
            os.killpg(process.pid, signal.SIGSTOP)
            pids[name] = [process.pid]
        pids["all four"] = groups = [pid for (pid,) in pids.values()]
        for name, some in pids.items():
            (directory / name).mkdir(parents=True)
            operf = ["operf", "-g", f"-F{HERTZ * DUTY}", f"-d{directory / name}"]
            operf.append(f"--pid={','.join(map(str, some))}")
            stack.callback(stack.enter_context(start(bench, operf)).terminate)
        begin = time.monotonic()
        for minute in range(1, MINUTES + 1):
            take_turns(groups, begin + 60 * minute)
            for name in pids:
                session = directory / name / "samples/current"
                copy_state(session, state(directory / name, minute))


def pprof_bytes(bench: Bench, recording: Path) -> int:
    last = state(recording, MINUTES)
    end = int(max(path.stat().st_mtime for path in last.glob("*.seg"))) + 1
    output, total = bench.dir / "profile.pb.gz", 0
    for at in range(end - 10, end - 60 * MINUTES - 20, -10):
        words = [f"session:{last}", f"time:{at}..{at + 10}", f"-o{output}"]
        try:
            bench.run(["opreport", "--format=pprof", *words])
        except Failed as error:
            if "no samples" not in str(error).lower():
                raise
        else:
            total += output.stat().st_size
    return total


def follow(bench: Bench, recording: Path, url: str, interval: int) -> tuple[int, int]:
    """Replay the states for one pusher. Returns its samples and bytes, both ways."""
    samples = size = 0
    directory = recording / f"followed-{os.getpid()}-{interval}"
    session = directory / "samples/current"
    bench.run(["oppush", "--init", url])
    copy_state(state(recording, interval), session)
    words = ["oppush", f"--session-dir={directory}", "-fV", "--interval=50ms", url]
    with start(bench, words, stderr=subprocess.PIPE) as pusher:
        try:
            for minute in range(interval, MINUTES + 1, interval):
                copy_state(state(recording, minute), session)
                said = next(x for x in pusher.stderr or [] if "nothing new" not in x)
                if not (sent := re.search(r"sent (\d+) samples? in (\d+)", said)):
                    raise Failed(said)
                samples, size = samples + int(sent[1]), size + int(sent[2])
        finally:
            pusher.kill()
    return samples, size


def stored(server: Any, database: str, tables: list[str]) -> tuple[int, int]:
    """Rows and bytes, once the server has merged its parts."""
    for table in tables:
        server.sql(f"OPTIMIZE TABLE {database}.{table} FINAL")
    rows, size = server.sql(
        "SELECT sum(rows), sum(bytes_on_disk) FROM system.parts WHERE active "
        f"AND database = '{database}' AND has({tables}, table)"
    ).split()
    return int(rows), int(size)


def measure(bench: Bench, server: Any, recording: Path) -> Iterator[Row]:
    name, days = recording.name, MINUTES / 1440
    pprof = pprof_bytes(bench, recording) / days
    for interval in [1, MINUTES, DEFAULT_INTERVAL]:
        database = f"{name.replace(' ', '_')}_{interval}"
        url = f"{server.url}/?database={database}"
        samples, wire = follow(bench, recording, url, interval)
        target = WIRE if interval == DEFAULT_INTERVAL else None
        what = f"{name}: wire, every {interval} min"
        yield Row(what, megabytes, wire / days, pprof, target, "pprof, a day")
    rows, size = stored(server, database, ["counts", "batches"])
    _, names = stored(server, database, ["stacks", "functions", "images", "texts"])
    yield Row(f"{name}: rows", count, rows / days, samples / days, None, "samples, a day")
    for what, value in [("counts", size), ("names", names)]:
        what = f"{name}: disk, {what}"
        yield Row(what, megabytes, value / days, pprof, None, "pprof, a day")


def push(bench: Bench) -> Iterator[Row]:
    sys.path.append(str(SOURCE / "tests/system"))
    clickhouse = importlib.import_module("clickhouse")
    if not clickhouse.PROGRAM:
        raise Unavailable("needs clickhouse-server: run scripts/install-deps --tests")
    directory = Path(os.environ.get("OPSCOPE_RECORDINGS", bench.dir / "recordings"))
    if not state(directory / "all four", MINUTES).exists():
        record(bench, directory)
    with clickhouse.Servers() as servers:
        server = servers.one()
        for recording in sorted(directory.iterdir()):
            yield from measure(bench, server, recording)


BENCHMARKS: dict[str, Callable[[Bench], Iterator[Row]]] = {"push": push}
