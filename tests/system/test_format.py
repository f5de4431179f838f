"""Real recordings, read by the reader that was written from doc/database.md."""

import os
import subprocess
import time
from collections import Counter

from expect import CLOCK, PERIOD, SHARES, assert_samples, assert_shares, truth
from segment_reader import NONE, read_session

CURRENT = "oprofile_data/samples/current"
RECEIVED, STORED, FILTERED_AND_DROPPED = 0, 1, range(2, 7)


def samples_by_function(segment):
    samples = Counter()
    for count in segment.counts:
        frame = segment.frames[segment.stacks[count.stack].frame]
        if frame.function != NONE:
            samples[segment.functions[frame.function].name] += count.samples
    return samples


def test_second_reader_finds_what_the_workload_did(box, workload):
    before = time.time_ns()
    result = box.run("operf", "-e", CLOCK, workload("shares"), 500)
    (segment,) = read_session(box.dir / CURRENT)

    samples = samples_by_function(segment)
    assert_shares(samples, SHARES)
    assert_samples(samples["seventy"], truth(result)["seventy"])
    assert sum(count.weight for count in segment.counts) == segment.samples * PERIOD
    assert [(e.name, e.period) for e in segment.events] == [("cpu-clock", PERIOD)]

    (run,) = segment.runs
    assert (run.host, run.machine) == (os.uname().nodename, os.uname().machine)
    assert run.finished and before <= run.begin < run.end <= time.time_ns()
    for count in segment.counts:
        assert before - segment.resolution <= count.time <= run.end

    (account,) = segment.accounts
    counters = Counter(account.counters)
    assert counters[STORED] == segment.samples
    others = sum(counters[number] for number in FILTERED_AND_DROPPED)
    assert counters[RECEIVED] == segment.samples + others


def test_stored_bounds_are_those_of_the_symbol_table(box, workload):
    program = workload("shares")
    box.run("operf", "-e", CLOCK, program, 200)
    (segment,) = read_session(box.dir / CURRENT)

    symbols = subprocess.check_output(["nm", "-S", program], text=True).splitlines()
    start, size, _, _ = next(s for s in symbols if s.endswith(" seventy")).split()
    (row,) = (i for i, f in enumerate(segment.functions) if f.name == "seventy")
    function = segment.functions[row]
    assert (function.start, function.size) == (int(start, 16), int(size, 16))
    offsets = [f.address - function.start for f in segment.frames if f.function == row]
    assert offsets and all(0 <= offset < function.size for offset in offsets)


def test_appended_run_joins_the_segment_before_it(box, workload):
    words = ["-e", CLOCK, workload("shares"), 200]
    results = [box.run("operf", *words), box.run("operf", "--append", *words)]
    (segment,) = read_session(box.dir / CURRENT)

    assert len({run.id for run in segment.runs}) == 2
    spent = sum(truth(result)["seventy"] for result in results)
    assert_samples(samples_by_function(segment)["seventy"], spent)
