"""Reports on an hour of a made-up fleet of 1,000 hosts; see fleet_data.py.

Its 102 million rows take minutes to make. To keep them, and to use them again, name
a directory in OPSCOPE_FLEET_DATA.
"""

import contextlib
import importlib
import json
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import fleet_data as data
from bench import SOURCE, Bench, Unavailable
from table import Row, count, megabytes, seconds

TOP_FUNCTIONS, FLAME_GRAPH = 0.5, 2.0
BEGIN = data.START + 4 * 3600 + 17 * data.SECONDS  # with a batch, but no part of the table
HOUR = f"time:{BEGIN}..{BEGIN + 3600}"
IN_HOUR = f"time >= toDateTime({BEGIN}) AND time < toDateTime({BEGIN + 3600})"
REPORTS = [
    ("top functions", ["-l", "--threshold=0.1"], TOP_FUNCTIONS),
    ("  of all programs as one", ["-l", "--threshold=0.1", "--merge=lib"], None),
    ("  of one service", ["-l", "--threshold=0.1", "label:service=service7"], None),
    ("hosts", ["--by=host"], None),
    ("flame graph, folded", ["--format=folded", "-o", "/dev/null"], FLAME_GRAPH),
    ("flame graph, HTML", ["--format=html", "-o", "/dev/null"], FLAME_GRAPH),
]

Sql = Callable[[str], bytes]


@contextlib.contextmanager
def server(folder: Path) -> Iterator[tuple[str, Sql]]:
    """The system tests' ClickHouse, with its data in the folder."""
    sys.path.append(str(SOURCE / "tests/system"))
    clickhouse = importlib.import_module("clickhouse")
    if not clickhouse.PROGRAM:
        raise Unavailable("needs clickhouse-server: run scripts/install-deps --tests")
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(clickhouse.Server(folder.resolve())) as running:
        running.merge_threads = 16  # as ClickHouse comes
        yield running.start().url, clickhouse.Fleet(running).sql


def generate(bench: Bench, url: str, sql: Sql, done: Path) -> None:
    if done.exists():
        return
    sql("DROP DATABASE IF EXISTS {db}")
    bench.run(["oppush", "--init", url])
    for statement in data.statements():
        sql(statement)
    done.touch()


def wait_for_merges(sql: Sql) -> None:
    while int(sql("SELECT count() FROM system.merges")):
        time.sleep(1)


def bare_sums(sql: Sql) -> tuple[float, dict[str, int]]:
    """The least that could be asked: no names, and nothing to count only once."""
    query = f"""SELECT function AS id, sum(samples) AS samples FROM {{db}}.counts
        WHERE {IN_HOUR} GROUP BY id"""
    began = time.monotonic()
    sql(f"{query} FORMAT RowBinary")
    taken = time.monotonic() - began
    named = f"""SELECT name, samples FROM ({query}) ALL INNER JOIN
        (SELECT id, name FROM {{db}}.functions WHERE name != '') USING id"""
    rows = (line.split("\t") for line in sql(named).decode().splitlines())
    return taken, {name: int(samples) for name, samples in rows}


def check(bench: Bench, report: list[str], expected: dict[str, int]) -> Iterator[Row]:
    found = json.loads(bench.run([*report, "-l", "--merge=lib", "--format=json"]))
    samples = {row["symbol"]: row["samples"] for row in found["rows"]}
    wrong = sum(samples.get(name) != number for name, number in expected.items())
    yield Row("wrong totals", count, wrong, len(expected), 0, "functions")
    total = sum(row["samples"] for row in found["rows"])
    yield Row("samples amiss", count, abs(total - data.ROWS_AN_HOUR), total, 0, "all")
    yield Row("received for that", megabytes, found["bytes"], 0, None, "")


def fleet(bench: Bench) -> Iterator[Row]:
    folder = Path(os.environ.get("OPSCOPE_FLEET_DATA", bench.dir / "fleet"))
    with server(folder) as (url, sql):
        generate(bench, url, sql, folder / "generated")
        wait_for_merges(sql)
        report = ["opreport", f"--fleet={url}", HOUR]
        yield from check(bench, report, bare_sums(sql)[1])
        bare = statistics.median(bare_sums(sql)[0] for _ in range(bench.repeats))
        for what, words, limit in REPORTS:
            runs = [bench.measure([*report, *words]) for _ in range(bench.repeats)]
            wall = statistics.median(run.wall for run in runs)
            if limit:
                yield Row(what, seconds, wall, limit, 1, "the limit")
            else:
                yield Row(what, seconds, wall, bare, None, "bare query")


BENCHMARKS: dict[str, Callable[[Bench], Iterator[Row]]] = {"fleet": fleet}
