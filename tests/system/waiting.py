"""Checks of recorded waits that run on this machine and in guests."""

import collections

import pytest
from report import stats

BLOCKED, RUNNABLE = "[blocked]", "[waiting for a CPU]"


class Times(collections.Counter):
    """Nanoseconds by stack, whose outermost frame is the thread's name."""

    def under(self, *names, without=()):
        return sum(
            time
            for stack, time in self.items()
            if set(names) <= set(stack) and not set(without) & set(stack)
        )


def read_times(box, *words, kind="--wall"):
    times = Times()
    result = box.run("opreport", kind, "--format=folded", *words)
    for line in result.stdout.splitlines():
        stack, _, microseconds = line.rpartition(" ")
        times[tuple(stack.split(";"))] += 1000 * int(microseconds)
    return times


def assert_accounted_for(box):
    counters = stats(box)
    fates = counters["stored"] + counters["filtered"] + counters["dropped"]
    assert counters["received"] == fates
    assert counters["dropped"] == counters["lost_samples"] == 0


def assert_three_parts(box, milliseconds, told, loses_ticks=False):
    """Of a recording of the workload waits, which ran for that long and told this.

    A guest that runs in real time loses ticks whenever its host is busy.
    """
    times = read_times(box)
    for name in ["take_a_nap", "take_the_lock"]:
        blocked = times.under("_start", "main", name, BLOCKED)
        assert blocked == pytest.approx(told[name], rel=0.05), (name, blocked, told)
    running = times.under("_start", "main", "compute", without=[BLOCKED, RUNNABLE])
    # What it told includes any time that a hypervisor took; its CPU time does not.
    least = 0 if loses_ticks else 0.95 * milliseconds * 1e6 / 10
    assert least < running < 1.05 * told["compute"], f"{running} ns of {told}"
    assert times.under("take_a_nap", "hrtimer_nanosleep") > 0.9 * told["take_a_nap"]
    assert_accounted_for(box)
    return times


def assert_waited_throughout(box, times, *names, least):
    """One thread was under names from before the recording until after it."""
    blocked = times.under(*names, BLOCKED)
    assert least <= blocked <= length_of_run(box)
    assert not times.under(*names, "[truncated]")


def length_of_run(box):
    text = box.run("opreport", "--stats").stdout
    return (float(text.partition(" s from ")[0].split()[-1]) + 0.001) * 1e9
