"""Source lines and inline chains, beside llvm-symbolizer."""

import os
import statistics
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import chains
from bench import SOURCE, Bench, Command, Failed, Unavailable
from table import Row, count, megabytes, seconds

ADDRESSES = 5000
VMLINUX_TIME = 1 / 2.5
VMLINUX_MEMORY = 1 / 2
PEER = "LLVM"


def first_file(pattern: str, cure: str) -> Path:
    for path in sorted(Path("/").glob(pattern.lstrip("/"))):
        return path
    raise Unavailable(f"needs {pattern}: {cure}")


def vmlinux(bench: Bench) -> Path:
    if path := os.environ.get("OPSCOPE_VMLINUX"):
        return Path(path).resolve(strict=True)
    cure = "install a linux-image-*-dbg package, or set OPSCOPE_VMLINUX"
    return first_file("/usr/lib/debug/boot/vmlinux-*", cure)


def libc(bench: Bench) -> Path:
    library = bench.run(["gcc", "-print-file-name=libc.so.6"]).strip()
    notes = bench.run(["readelf", "-n", library])
    build_id = notes.partition("Build ID:")[2].split()[0]
    name = f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
    return first_file(name, "install libc6-dbg")


def cxx(bench: Bench) -> Path:
    return first_file("/usr/lib/*/debug/libstdc++.so.6", "install libstdc++6-12-dbg")


def rust(bench: Bench) -> Path:
    source = SOURCE / "tests/workloads/collections.rs"
    program = bench.dir / "collections"
    subprocess.run(["rustc", "-O", "-g", source, "-o", program], check=True)
    return program


def agreement(driver: Path, path: Path, addresses: list[int]) -> Iterator[Row]:
    result = chains.compare(driver, path, addresses)
    if result.unexplained:
        raise Failed("\n".join(["chains differ:", *result.unexplained[:10]]))
    for reason, times in result.reasons.most_common():
        print(f"  {times:4} of {len(addresses)}: {reason}", flush=True)
    for what, number in [("a line", result.with_line), ("inlines", result.with_inlines)]:
        yield Row(f"with {what}", count, number, len(addresses), against="addresses")


def against_llvm(
    subject: Callable[[Bench], Path],
    bench: Bench,
    time: float | None = None,
    memory: float | None = None,
) -> Iterator[Row]:
    driver, path = bench.build / "symbolize", subject(bench)
    addresses = chains.pick_addresses(path, ADDRESSES)
    yield from agreement(driver, path, addresses)

    bench.write("addresses", chains.as_input(addresses))
    fed = ["sh", "-c", 'exec "$@" <addresses >/dev/null', "sh"]
    commands: list[Command] = [[driver, path], chains.llvm_command(path)]
    rounds = [[bench.measure([*fed, *c]) for c in commands] for _ in range(bench.repeats)]

    def both(figure: str) -> tuple[float, float]:
        ours, llvm = ([getattr(run, figure) for run in runs] for runs in zip(*rounds))
        return statistics.median(ours), statistics.median(llvm)

    yield Row("lines + inlines, wall", seconds, *both("wall"), time, PEER)
    yield Row("lines + inlines, CPU", seconds, *both("cpu"), time, PEER)
    yield Row("memory", megabytes, *both("resident"), memory, PEER)
