"""Running optrace report, and trace-cmd report beside it."""

import json
import shutil
from pathlib import Path

import pytest


def save(box, content):
    (box.dir / "trace.dat").write_bytes(content)


def text(box, *options):
    return box.run("optrace", "report", *options).stdout.splitlines()


def objects(box, *options):
    return [json.loads(line) for line in text(box, "--format=json", *options)]


def trace_cmd(box, *words):
    """It may mount tracefs, so root runs it in a namespace of its own."""
    if not shutil.which("trace-cmd"):
        pytest.skip("needs trace-cmd")
    private = ["unshare", "-m"] if box.uid == 0 else []
    return box.run(*private, "trace-cmd", *words).stdout.splitlines()


def assert_as_trace_cmd(box, *options):
    ours, theirs = text(box, *options), trace_cmd(box, "report", *options)
    assert [pair for pair in zip(ours, theirs) if pair[0] != pair[1]][:3] == []
    assert len(ours) == len(theirs) > 1
    return ours


def record(root, *words, under=()):
    """Trace a command and its children only, and return its output."""
    if "tracefs" not in Path("/proc/filesystems").read_text():
        pytest.skip("needs tracefs")
    return root.run(*under, "optrace", "record", "-F", "-c", *words).stdout
