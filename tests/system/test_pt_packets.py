"""optrace report --packets, against perf script -D."""

import collections
import os
import re
from pathlib import Path

import pytest
from perf_data import perf
from pt_truth import EVERYTHING, PSB, Kind, step, tool, trace_of

SAMPLES = Path(
    os.environ.get("OPSCOPE_SAMPLES", Path(__file__).parents[3] / "shared/samples")
)


def lines_of(box, path):
    tool(box)
    return box.run("optrace", "report", "--packets", "-i", path).stdout.splitlines()


def our_kinds(lines):
    """Counted as perf does, whose lines take in PADs until they are 8 bytes long."""
    kinds, before = collections.Counter(), None
    for words in map(str.split, lines):
        offset = None if words[0] == "#" else int(words[0], 16)
        if words[1] == "PAD":
            taken = 0 if before is None else max(8 - (offset - before), 0)
            kinds["PAD"] += max(-((taken - int(words[2])) // 8), 0)
        elif offset is not None:
            kinds[words[1]] += 1
        before = offset
    return +kinds


def perfs_kinds(box, path):
    dump = box.run(*perf(box, "script", "-f", "-D", "--itrace=e", "-i", path)).stdout
    traces = re.findall(r"(?s)Intel Processor Trace data.*?\n(?=[^.]|$)", dump)
    packet = r"(?m)^\.  [0-9a-f]{8}: (?: [0-9a-f]{2})+ +(\S+)"
    return collections.Counter(re.findall(packet, "".join(traces)))


@pytest.fixture
def branches(workload):
    return workload("branches", "-Wl,-z,now")


def test_counts_of_a_real_recording_equal_perfs(box):
    path = SAMPLES / "perf-data/perf.data.intel_pt-4.14"
    if not path.exists():
        pytest.skip("needs the samples: set OPSCOPE_SAMPLES")
    expected = perfs_kinds(box, path)

    assert expected["TNT"] > 10000 and len(expected) > 10
    assert our_kinds(lines_of(box, path)) == expected


def test_targets_and_outcomes_are_those_that_were_stepped(box, branches):
    options = ["--noretcomp", "--cpus=1", "--piece-bytes=1000"]
    truth = step(box, branches, *EVERYTHING[:-1], options=options)
    lines = lines_of(box, truth.path)

    def payloads(kind):
        return [words[2] for words in map(str.split, lines) if words[1] == kind]

    indirect = {Kind.INDIRECT_JUMP, Kind.INDIRECT_CALL, Kind.RETURN}
    pairs = zip(truth.facts, truth.facts[1:])
    assert payloads("TIP") == [hex(b.address) for a, b in pairs if a.kind in indirect]
    letters = {Kind.TAKEN: "T", Kind.NOT_TAKEN: "N"}
    assert "".join(payloads("TNT")) == "".join(letters.get(x.kind, "") for x in truth.facts)
    assert our_kinds(lines) == perfs_kinds(box, truth.path)


def test_damage_is_a_gap_up_to_the_next_synchronisation_point(box, branches):
    truth = step(box, branches, "2", options=["--psb-bytes=300"])
    whole = lines_of(box, truth.path)
    ((_, _, trace),) = trace_of(truth.path)
    at, resumed = int(whole[20].split()[0], 16), trace.index(PSB, 1)
    damaged = trace[:at] + b"\x02\xff" + trace[at + 2 :]
    truth.path.write_bytes(truth.path.read_bytes().replace(trace, damaged))

    gap = f"{at:08x}  gap of {resumed - at} bytes: a damaged or unknown packet"
    rest = whole[whole.index(f"{resumed:08x}  PSB") :]
    assert lines_of(box, truth.path) == [*whole[:20], gap, *rest]


def test_a_snapshot_is_shown_from_its_first_synchronisation_point(box, branches):
    options = ["--snapshots", "--psb-bytes=200", "--piece-bytes=1000"]
    truth = step(box, branches, "2", options=options)
    _, offset, trace = trace_of(truth.path)[1]
    lines = lines_of(box, truth.path)

    skipped = trace.index(PSB)
    gap = f"{offset:08x}  gap of {skipped} bytes: before the first synchronisation point"
    assert lines[lines.index(gap) + 1] == f"{offset + skipped:08x}  PSB"


@pytest.mark.long
def test_a_piece_larger_than_the_window(box, branches):
    options = ["--instructions=3000000", "--piece-bytes=100000000", "--timing=cyc"]
    box.run(tool(box), "-o", "big.data", *options, branches, "2")
    path = box.dir / "big.data"

    assert len(trace_of(path)[0][2]) > 1 << 20
    assert our_kinds(lines_of(box, path)) == perfs_kinds(box, path)
