"""Every command and output format, beside the peer's nearest command.

The recordings hold stacks, of a compile by clang and of a program with sources. No
other benchmark uses them. The large one has ten times the samples of `rustc`. Where
the peer's nearest command takes minutes, as with source lines, a quicker one stands in.
"""

import functools
import json
import os
import re
import shlex
import statistics
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import jobs
import reports
import traces
from bench import Bench, Command
from profilers import PERIOD
from table import Row, count, seconds

TIME = 1 / 2
SLOW_PEER = 2  # seconds, from which one run of it is enough

# perf and trace-cmd mount tracefs if they may.
PRIVATE: Command = [] if os.geteuid() else ["unshare", "--mount"]

FLAT = "perf report --stdio --no-children -g none"
CALLS = "perf report --stdio --no-inline"
SCRIPT = "perf script --no-inline"
ANNOTATE = "perf annotate --stdio --dsos=PROGRAM"
PROFILES = [
    ("opreport", f"{FLAT} -s dso"),
    ("opreport -l", FLAT),
    ("opreport -d", FLAT),
    ("opreport -lg", FLAT),
    ("opreport --inline", FLAT),
    ("opreport --by=comm", f"{FLAT} -s comm"),
    ("opreport --by=time", f"{FLAT} -s time"),
    ("opreport --stats", "perf report --stats"),
    ("opreport -c", CALLS),
    ("opreport --tree", CALLS),
    ("opreport --inverted", CALLS),
    ("opreport -X", FLAT),
    ("opreport -l --format=json", FLAT),
    ("opreport -l --format=csv", FLAT),
    ("opreport --format=folded", SCRIPT),
    ("opreport --format=pprof", SCRIPT),
    ("opreport --format=callgrind", SCRIPT),
    ("opreport --format=html", SCRIPT),
    ("opreport --compare oprofile_data again", "perf diff perf.data perf.data"),
    ("opannotate -s lib-image:*/PROGRAM", ANNOTATE),
    ("opannotate -a lib-image:*/PROGRAM", ANNOTATE),
    ("opgprof ./PROGRAM", SCRIPT),
    ("oparchive -o out && tar caf out.tar.zst out", "perf archive"),
    ("opimport -d out perf.data && opreport --session-dir=out -c", CALLS),
]
EVENTS = [
    (f"optrace report {option}".strip(), f"trace-cmd report {theirs}".strip())
    for option, theirs in [
        ("", ""),
        ("--format=json", ""),
        ("--format=chrome", ""),
        ("--format=html", ""),
        ("--format=ctf -o out", ""),
        ("--summary=sched", "-w"),
    ]
]
GRAPHS = [
    (f"optrace report {option}", "trace-cmd report")
    for option in ["--format=graph", "--summary=functions"]
]


def wall_time(bench: Bench, script: str, is_peer: bool) -> float:
    """Both pay for the shell and the namespace."""
    times: list[float] = []
    while len(times) < bench.repeats:
        bench.run(["rm", "-rf", "out"])
        command = [*PRIVATE, "sh", "-c", f"set -f; {{ {script}; }} >/dev/null"]
        times.append(bench.measure(command).wall)
        if is_peer and times[0] > SLOW_PEER:
            break
    return statistics.median(times)


def compare(bench: Bench, pairs: list[tuple[str, str]], program: str = "") -> Iterator[Row]:
    @functools.cache
    def time(script: str, is_peer: bool) -> float:
        return wall_time(bench, script.replace("PROGRAM", program), is_peer)

    for ours, theirs in pairs:
        label = re.split(r" (lib-image|oprofile_data|-o |-d out|\./)", ours)[0]
        peer = " ".join(theirs.split()[:2])
        yield Row(label.replace("optrace report ", "optrace "), seconds, time(ours, False), time(theirs, True), TIME, peer)


def workload(bench: Bench, compiles: int) -> tuple[Command, str]:
    program, *arguments = reports.templates(bench, rounds=1 + compiles)
    headers = "".join(f"#include <{name}>\n" for name in jobs.CXX_HEADERS)
    bench.write("large.cc", headers + jobs.repeated(jobs.CXX_FUNCTION, 8))
    bench.write("small.cc", "#include <vector>\nstd::vector<int> numbers{1, 2};\n")
    levels = ["-O2", "-O3", "-Os", "-O1 -g"]
    steps = [f"{levels[i % 4]} large.cc" for i in range(compiles)] or ["-O2 small.cc"]
    lines = [f"{jobs.need('clang++')} -c {step}" for step in steps]
    lines.append(shlex.join(map(str, [program, *arguments])))
    return ["sh", "-ec", "\n".join(lines)], os.path.basename(program)


def profiles(bench: Bench, compiles: int) -> Iterator[Row]:
    job, program = workload(bench, compiles)
    event = ["-e", "cpu-clock", "-c", str(PERIOD), "--call-graph=dwarf"]
    recorders: list[Command] = [
        ["operf", "-g", f"--events=cpu-clock:{PERIOD}"],
        [*PRIVATE, "perf", "record", *event, "-o", "perf.data", "--"],
    ]
    commands = [[*recorder, *bench.uncharged(job)] for recorder in recorders]
    with ThreadPoolExecutor() as pool:
        ours, theirs = pool.map(bench.measure, commands)
    bench.run(["opimport", "--session-dir=again", "perf.data"])
    stored = [
        json.loads(bench.run(["opreport", "--stats", "--format=json", where]))
        for where in ["--session-dir=oprofile_data", "--session-dir=again"]
    ]
    first, second = (stats["events"][0]["stored"] for stats in stored)
    yield Row("samples", count, first, second)
    yield Row("operf -g, CPU", seconds, ours.cpu, theirs.cpu, TIME, "perf record")
    yield from compare(bench, PROFILES, program)


def traced(bench: Bench, repeats: int) -> Iterator[Row]:
    jobs.need("trace-cmd")
    for calls, pairs in [(False, EVENTS), (True, GRAPHS)]:
        traces.write_trace(bench, calls, repeats)
        yield from compare(bench, pairs)


BENCHMARKS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "op-small": partial(profiles, compiles=0),
    "op-large": partial(profiles, compiles=10),
    "ot-small": partial(traced, repeats=1),
    "ot-large": partial(traced, repeats=40),
}
