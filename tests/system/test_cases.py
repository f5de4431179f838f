"""The right name in every attribution case. tests/bench/cases adds perf's column."""

import cases_of_files  # noqa: F401
import cases_of_functions  # noqa: F401
import pytest
from cases import CASES
from trial import RIGHT, OurTrial

RUNS = [
    pytest.param(param.values[0], user, id=f"{param.id}-{user}")
    for param in CASES
    for user in param.values[0].users
]


@pytest.mark.parametrize("case, who", RUNS)
def test_case(case, who, workload, request):
    trial = OurTrial(request.getfixturevalue(who), workload)
    truth = case(trial)
    seen = trial.look()
    assert seen.verdict(truth) == RIGHT, (truth.times, seen.rows[:8], seen.message)
    for text in truth.says:
        assert text in seen.message
