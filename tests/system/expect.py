"""What a workload says that it did, and whether samples agree with that."""

import math

SIGMAS = 4
PERIOD = 250_000
CLOCK = f"cpu-clock:{PERIOD}"
SHARES = {"seventy": 70, "twenty": 20, "ten": 10}


def truth(result):
    """The nanoseconds per name that a finished workload printed."""
    lines = (line.rpartition(" ") for line in result.stdout.splitlines())
    return {name: int(value) for name, _, value in lines if value.isdigit()}


def assert_share(samples, total, share, what="share"):
    """samples out of total is a likely draw when each has the chance share."""
    allowed = SIGMAS * math.sqrt(total * share * (1 - share))
    assert abs(samples - total * share) <= allowed, (
        f"{what}: {samples} of {total} samples, "
        f"expected {total * share:.0f} +- {allowed:.0f}"
    )


def assert_shares(samples, weights, at_least=200):
    """The names in weights divide their samples in those proportions."""
    total = sum(samples.get(name, 0) for name in weights)
    assert total >= at_least, f"too few samples in {list(weights)}: {samples}"
    for name, weight in weights.items():
        assert_share(samples.get(name, 0), total, weight / sum(weights.values()), name)


def assert_samples(samples, nanoseconds, period=PERIOD):
    """That much CPU time, sampled every period, is likely to give samples."""
    expected = nanoseconds / period
    allowed = SIGMAS * math.sqrt(expected)
    assert (
        abs(samples - expected) <= allowed
    ), f"{samples} samples, expected {expected:.0f} +- {allowed:.0f}"
