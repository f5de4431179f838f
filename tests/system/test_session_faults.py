"""Kills and failing system calls while a history is written: see tests/ledger.

The ledger program itself checks every flush by arithmetic. These tests check
that it passed, and that its faults fell everywhere.
"""

import collections
import subprocess
import tempfile

import pytest

PHASES = ["flush", "compaction", "roll-up", "retention"]


@pytest.fixture
def ledger(build_dir):
    """It works in memory, or nearly every kill would fall in a sync."""

    def run(verb, *numbers):
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            words = [build_dir / "ledger", verb, folder, *map(str, numbers)]
            result = subprocess.run(words, capture_output=True, text=True)
        assert not result.returncode, result.stderr
        return [line.split() for line in result.stdout.splitlines()]

    return run


@pytest.mark.parametrize("kills", [24, pytest.param(1000, marks=pytest.mark.long)])
def test_kills_with_readers_running(ledger, kills):
    counts = {name: int(count) for name, count in ledger("kill", kills, 1)}
    print(counts)
    assert sum(counts[phase] for phase in PHASES) == kills
    assert all(counts[phase] for phase in PHASES) and counts["audits"]


@pytest.mark.parametrize("stride", [100, pytest.param(1, marks=pytest.mark.long)])
def test_each_system_call_fails_in_turn(ledger, stride):
    trials = ledger("inject", 330, stride, 1)
    phases, faults, calls = map(collections.Counter, zip(*trials))
    print(len(trials), phases, faults, calls)
    assert len(trials) > 50
    if stride == 1:
        assert set(PHASES) <= set(phases) and len(faults) == 6
        assert {"openat", "write", "fsync", "renameat", "unlinkat"} <= set(calls)
