"""Run opscope and perf side by side, and print ratios against our targets.

Exits with 1 if a target is missed or a benchmark fails. Use a quiet machine.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from bench import SOURCE, Bench, Failed, Unavailable
from benchmarks import BENCHMARKS
from profilers import PERIOD
from table import TITLES


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    names = f"any of {', '.join(BENCHMARKS)}; the default is all"
    parser.add_argument("names", nargs="*", metavar="BENCHMARK", help=names)
    parser.add_argument("--repeats", type=int, default=3, help="runs per median (3)")
    build = os.environ.get("OPSCOPE_BUILD_DIR", SOURCE / "build")
    parser.add_argument("--build", type=Path, default=build, help="the build directory")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"no benchmark {min(unknown)}: choose {names}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    if not (arguments.build / "daemon/operf").exists():
        parser.error(f"no build in {arguments.build}: run scripts/quickstart")
    return arguments


def run_benchmark(name: str, build: Path, repeats: int) -> bool:
    with tempfile.TemporaryDirectory(prefix="opscope-bench-") as directory:
        try:
            rows = list(BENCHMARKS[name](Bench(build, Path(directory), repeats)))
        except (Failed, Unavailable) as error:
            print(f"{name}: {error}", file=sys.stderr)
            return isinstance(error, Unavailable)
    for row in rows:
        print(row.format(name), flush=True)
    return not any(row.missed for row in rows)


def main() -> int:
    arguments = parse_arguments()
    user = "an ordinary user" if os.geteuid() else "root"
    print(f"cpu-clock:{PERIOD}, medians of {arguments.repeats}, as {user}")
    print(f"Linux {os.uname().release}, {os.cpu_count()} CPUs\n{TITLES}", flush=True)
    met = [
        run_benchmark(name, arguments.build.resolve(), arguments.repeats)
        for name in arguments.names or BENCHMARKS
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
