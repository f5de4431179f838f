"""Real recordings, read by the reader that was written from doc/database.md."""

import os
import subprocess
import time
from collections import Counter

import pytest
from expect import CLOCK, PERIOD, SHARES, assert_samples, assert_shares, truth
from sandbox import wait_until
from segment_reader import NONE, read_session
from test_service import service  # a fixture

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


def samples_by_stack(segments):
    """Callers by their name or else their address, and sampled code by address."""
    samples = Counter()
    for segment in segments:
        for count in segment.counts:
            path, row = [], count.stack
            while row != NONE:
                frame = segment.frames[segment.stacks[row].frame]
                name = frame.function != NONE and segment.functions[frame.function].name
                path.append(
                    (segment.images[frame.image].path, path and name or frame.address)
                )
                row = segment.stacks[row].caller
            samples[segment.tasks[count.task].comm, *path] += count.samples
    return samples


def assert_sums_agree(volume):
    by_frame, sums, total = Counter(), Counter(), Counter()
    for count in volume.counts:
        by_frame[volume.stacks[count.stack].frame] += count.weight
    for rows, weights in [(volume.sums, sums), (volume.total, total)]:
        for row in rows:
            weights[row.stack] += row.weight
    assert by_frame == sums == total


@pytest.mark.parametrize(("keep", "seconds"), [("1h", 60), ("1s", 3600)])
def test_rolled_up_history_holds_the_same_stacks(service, keep, seconds):
    current = service.dir / "samples/current"
    service.start()
    for _ in range(3):
        service.work(milliseconds=60)
        service.control("--dump")
    service.stop()
    before = read_session(current)

    def has_rolled_up():
        service.control("--dump")
        return all(
            int(path.name[:8]) > before[-1].last for path in current.glob("*.seg")
        )

    service.configure(keep_seconds="1s", keep_minutes=keep)
    service.start()
    wait_until(has_rolled_up, "the roll-up")
    service.stop()
    after = read_session(current)

    assert samples_by_stack(after) == samples_by_stack(before)
    # A period may end between the start and the first sample.
    first = next(segment for segment in after if segment.samples)
    assert first.resolution == seconds * 10**9
    assert {(row.cpu, first.tasks[row.task].tid) for row in first.counts} == {
        (NONE, NONE)
    }
    assert_sums_agree(first)
