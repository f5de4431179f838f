"""Reports that go back to DWARF, beside perf's."""

import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import jobs
import lines
from bench import Bench, Command
from profilers import Opscope, Perf
from table import Row, count, megabytes, seconds

SOURCE_LINES_TIME = 1 / 30

LIBC_HEAVY = r"""
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static int compare(const void *a, const void *b) { return strcmp(a, b); }
int main(void) {
    static char rows[20000][32];
    regex_t pattern;
    int found = regcomp(&pattern, "[0-9]+\\.(1|22)", REG_EXTENDED);
    for (int round = 0; round < 30; round++) {
        for (int i = 0; i < 20000; i++)
            snprintf(rows[i], sizeof(rows[i]), "%g", rand() / 7e4);
        qsort(rows, 20000, sizeof(rows[0]), compare);
        for (int i = 0; i < 20000; i++)
            found += !regexec(&pattern, rows[i], 0, NULL, 0) + (atof(rows[i]) > 9);
    }
    return !found;
}
"""

TEMPLATES_MAIN = """
template <class Key> int run(int (*tally)(std::vector<Key>)) {
    std::vector<Key> keys(40000);
    for (auto &key : keys) key.name = "aa" + std::to_string(rand());
    return tally(keys);
}
int main(int, char **argv) {
    for (int rounds = atoi(argv[1]); rounds; rounds--)
        run(tally1), run(tally2), run(tally3), run(tally4);
}
"""


def libc_heavy(bench: Bench) -> Command:
    lines.libc(bench)  # whose lines are most of the work
    return [bench.compile(bench.write("libc_heavy.c", LIBC_HEAVY))]


def templates(bench: Bench, rounds: int) -> Command:
    headers = "".join(f"#include <{name}>\n" for name in jobs.CXX_HEADERS)
    text = headers + jobs.repeated(jobs.CXX_FUNCTION, 4) + TEMPLATES_MAIN
    program = bench.dir / "templates"
    source = bench.write("templates.cc", text)
    bench.run([jobs.need("g++"), "-O2", "-g", source, "-o", program])
    return [program, str(rounds)]


def source_lines(job: Callable[[Bench], Command], bench: Bench) -> Iterator[Row]:
    """perf gives a line for each address, so -dg is timed beside -lg."""
    workload, ours, perf = job(bench), Opscope(), Perf()
    output = Path(tempfile.mkdtemp(dir=bench.dir))
    for profiler in [ours, perf]:
        bench.run([*profiler.record(output), *workload])
    commands: list[Command] = [
        [*ours.report(output), "--debug-info"],
        [*ours.report(output), "--debug-info", "--details"],
        [*perf.report(output), "-s", "sym,srcline"],
    ]
    rounds = [[bench.measure(c) for c in commands] for _ in range(bench.repeats)]

    def medians(figure: str) -> list[float]:
        columns = zip(*rounds)
        return [statistics.median(getattr(u, figure) for u in c) for c in columns]

    yield Row("samples", count, ours.samples(bench, output), perf.samples(bench, output))
    symbols, details, theirs = medians("wall")
    yield Row("opreport -lg, wall", seconds, symbols, theirs, SOURCE_LINES_TIME)
    yield Row("opreport -dg, wall", seconds, details, theirs)
    symbols, _, theirs = medians("cpu")
    yield Row("opreport -lg, CPU", seconds, symbols, theirs)
    symbols, _, theirs = medians("resident")
    yield Row("opreport -lg, memory", megabytes, symbols, theirs)
