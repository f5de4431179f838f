"""Both profilers' verdicts in every case; tests/bench/cases runs this with pytest."""

import collections

import pytest
from test_cases import CASES
from trial import RIGHT, OurTrial, PerfTrial

COLUMNS = {"opscope": OurTrial, "perf": PerfTrial}


def cell(verdicts):
    """Where a case's variants differ, how many of them had each fault."""
    if len(verdicts) <= 1:
        return next(iter(verdicts), "not run")
    faults = (verdict for verdict in verdicts if verdict != RIGHT)
    return ", ".join(f"{v} ({verdicts[v]} of {verdicts.total()})" for v in faults)


@pytest.fixture(scope="module")
def table(pytestconfig):
    rows = collections.defaultdict(lambda: {c: collections.Counter() for c in COLUMNS})
    yield rows
    capture = pytestconfig.pluginmanager.get_plugin("capturemanager")
    with capture.global_and_fixture_disabled():
        show(rows)


def show(rows):
    print(f"\n\n| Case | {' | '.join(COLUMNS)} |\n|---|---|---|")
    for title, row in rows.items():
        print(f"| {title} | {' | '.join(map(cell, row.values()))} |")


@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize("case", CASES)
def test_verdict(case, column, box, workload, table, request):
    if "root" in case.users and "user" not in case.users:
        box = request.getfixturevalue("root")
    trial = COLUMNS[column](box, workload)
    trial.need("perf")
    try:
        truth = case(trial)
        seen = trial.look()
        verdict = seen.verdict(truth)
        print(verdict, truth.times, seen.rows[:6])  # which -rP shows
    except ChildProcessError as error:
        verdict = str(error)
    table[case.title][column][verdict] += 1
    assert column == "perf" or verdict == RIGHT
