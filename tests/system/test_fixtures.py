"""Sessions in each released format, which every later release must read whole.

tests/fixtures/write_history.c made them. They are never written again: a new format
gets a folder of its own, with `build/write-history tests/fixtures/format-N`.
"""

import re
import shutil
from pathlib import Path

import pytest
from report import report, stats
from segment_reader import read_session

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
FLUSHES = 36
A_FLUSH = {
    "worker;main": 1,
    "worker;main;shop::parse()": 20,
    "worker;main;shop::parse();copy_page": 7,
    "worker;main;[server+0x1200]": 5,
    "worker;[truncated];recurse": 2,
}
LATE, SAMPLES_A_FLUSH = 3, 38


@pytest.fixture(params=sorted(path.name for path in FIXTURES.glob("format-*")))
def history(request, box):
    shutil.copytree(FIXTURES / request.param, box.dir / "oprofile_data")
    return box


def folded(box, *words):
    lines = box.run("opreport", "--format=folded", *words).stdout.splitlines()
    return {stack: int(n) for stack, _, n in (line.rpartition(" ") for line in lines)}


def test_the_format_that_is_written_has_a_fixture(source_dir):
    header = (source_dir / "libop/db/op_envelope.h").read_text()
    (version,) = re.findall(r"OP_FORMAT_VERSION = (\d+)", header)
    session = FIXTURES / f"format-{version}/samples/current"
    kinds = {path.suffix for path in session.iterdir()}
    assert kinds == {"", ".seg", ".minutes", ".hours"}
    stored = sum(segment.samples for segment in read_session(session))
    assert stored == FLUSHES * SAMPLES_A_FLUSH


def test_every_stack_keeps_its_samples(history):
    found = folded(history)
    assert found.pop("worker;main;compiled late") == (FLUSHES - 1) * LATE
    (never_told,) = set(found) - set(A_FLUSH)
    assert found.pop(never_told) == LATE and "anon" in never_told
    assert found == {stack: FLUSHES * samples for stack, samples in A_FLUSH.items()}


def test_the_accounts_are_whole(history):
    event = stats(history)
    assert event["received"] == event["stored"] == FLUSHES * SAMPLES_A_FLUSH
    assert (event["lost_samples"], event["stacks_cut_depth"]) == (FLUSHES, 2 * FLUSHES)


@pytest.mark.parametrize(
    "words, samples",
    [
        (["time:2026-01-01T01:00Z..2026-01-01T02:00Z"], 6 * SAMPLES_A_FLUSH),
        (["time:2026-01-01T05:10Z..2026-01-01T05:11Z"], SAMPLES_A_FLUSH),
        (["time:2026-01-01T06:50:01Z..2026-01-01T06:50:02Z", "tid:101", "cpu:1"], 20),
        (["cgroup:*/shop.service", "host:example"], FLUSHES * SAMPLES_A_FLUSH),
    ],
)
def test_times_and_tasks_are_kept(history, words, samples):
    assert report(history, *words).total == samples
