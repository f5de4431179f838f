"""What a workload says that it did, and whether samples agree with that."""

import collections
import math

SIGMAS = 4
PERIOD = 250_000
CLOCK = f"cpu-clock:{PERIOD}"
SHARES = {"seventy": 70, "twenty": 20, "ten": 10}
MOST_DISPLACED = 25_000_000  # nanoseconds


class Samples(collections.Counter):
    """Samples by name, and how many more the kernel's work displaced.

    A function's CPU time includes the interrupts that fall in it, and on a busy
    machine one run of them can last 10 ms. Their samples are the kernel's.
    """

    displaced = 0


def truth(result):
    """The nanoseconds per name that a finished workload printed."""
    lines = (line.rpartition(" ") for line in result.stdout.splitlines())
    return {name: int(value) for name, _, value in lines if value.isdigit()}


def displaced_by(nanoseconds, period=PERIOD):
    """The samples that the kernel's time excuses. A limit keeps every check alive."""
    return max(0, min(nanoseconds, MOST_DISPLACED)) / period


def assert_share(samples, total, share, what="share", displaced=0):
    """samples out of total is a likely draw when each has the chance share."""
    allowed = SIGMAS * math.sqrt(total * share * (1 - share))
    least = (total + displaced) * share - displaced - allowed
    assert least <= samples <= (total + displaced) * share + allowed, (
        f"{what}: {samples} of {total} samples with {displaced:.0f} displaced, "
        f"expected {total * share:.0f} +- {allowed:.0f}"
    )


def assert_shares(samples, weights, at_least=200):
    """The names in weights divide their samples in those proportions."""
    total = sum(samples.get(name, 0) for name in weights)
    assert total >= at_least, f"too few samples in {list(weights)}: {samples}"
    displaced = samples.displaced if isinstance(samples, Samples) else 0
    for name, weight in weights.items():
        share = weight / sum(weights.values())
        assert_share(samples.get(name, 0), total, share, name, displaced)


def assert_samples(samples, nanoseconds, period=PERIOD, displaced=0):
    """That much CPU time, sampled every period, is likely to give samples."""
    expected = nanoseconds / period
    allowed = SIGMAS * math.sqrt(expected)
    assert expected - displaced - allowed <= samples <= expected + allowed, (
        f"{samples} samples with {displaced:.0f} displaced, "
        f"expected {expected:.0f} +- {allowed:.0f}"
    )


def assert_spent(symbols, names, nanoseconds, period=PERIOD):
    """The functions with those names used that much CPU time between them."""
    samples = sum(symbols[name] for name in names)
    assert_samples(samples, nanoseconds, period, symbols.displaced)


def assert_as_told(symbols, result):
    """Each function has the samples that its own CPU time calls for."""
    assert truth(result)
    for name, nanoseconds in truth(result).items():
        assert_spent(symbols, [name], nanoseconds)
