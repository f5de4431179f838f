"""perf decodes pt-truth's recordings to what was stepped, which checks the encoder."""

import pytest
from pt_truth import EVERYTHING, Kind, by_thread, decoded_by_perf, step

SMALL = ["--psb-bytes=200", "--piece-bytes=1000"]


@pytest.fixture
def branches(workload):
    return workload("branches", "-Wl,-z,now")


@pytest.mark.parametrize(
    "options",
    [
        ["--timing=none", "--signal-at=2500"],
        ["--timing=tsc", "--noretcomp", "--cpus=1", "--task-switches"],
        ["--timing=mtc", "--cpus=2", "--signal-at=2500", *SMALL],
        ["--snapshots", *SMALL],
    ],
    ids=" ".join,
)
def test_perf_decodes_what_was_stepped(box, branches, options):
    truth = step(box, branches, *EVERYTHING, options=options)
    decoded, errors = decoded_by_perf(box, truth.path, "--timing=none" not in options)

    assert {fact.kind for fact in truth.facts} == set(Kind)
    assert len(by_thread(truth.facts)) == 2
    assert not errors
    assert by_thread(decoded) == by_thread(truth.facts)


def test_cycles_give_perf_the_time_of_each_branch(box, branches):
    truth = step(box, branches, "2", options=["--instructions=20000", "--cpus=1"])
    decoded, errors = decoded_by_perf(box, truth.path)

    assert len(truth.facts) >= 20000 and not errors
    assert by_thread(decoded) == by_thread(truth.facts)
    pairs = [pair for pair in zip(truth.facts, decoded) if pair[0].kind > Kind.CALL]
    assert max(abs(true.time - seen.time) for true, seen in pairs) <= 1


def test_an_overflow_loses_what_the_truth_says(box, branches):
    truth = step(box, branches, "3", options=["--overflow-at=1000"])
    decoded, errors = decoded_by_perf(box, truth.path)

    assert sum(fact.is_lost for fact in truth.facts) == 500
    assert len(errors) == 1 and "Overflow" in errors[0]
    assert by_thread(decoded) == by_thread(truth.facts)


@pytest.mark.long
def test_a_whole_program_with_its_dynamic_linking(box, workload):
    options = ["--whole", "--cpus=2"]
    truth = step(box, workload("branches"), *EVERYTHING, "whole", options=options)
    decoded, errors = decoded_by_perf(box, truth.path)

    assert len(truth.facts) > 50000 and not errors
    assert by_thread(decoded) == by_thread(truth.facts)
