"""Checks of the unwinder in the kernel that run on this machine and in guests."""

from pathlib import Path

from report import report, stats
from stacks import assert_right, count, holding, read_stacks


def unwinder(box):
    (run,) = report(box, "--stats").json["runs"]
    return run["unwinder"]


def assert_deep_stacks_whole(box, frames, first_in="at_bottom"):
    """Of a recording with --resolution=10ms. While a starved collector has yet to
    teach the rules, later samples may find no room for a copy as large."""
    lines = box.run("opreport", "--format=folded", "--by=time:10ms").stdout.splitlines()
    first = min(line for line in lines if f";{first_in}" in line)
    assert "[truncated]" not in first
    assert first.count(";descend") == frames or ";at_bottom" not in first
    found = holding(read_stacks(box), "at_bottom")
    whole = [stack for stack in found if not stack.is_cut]
    assert count(whole) >= max(10, count(found) / 2)
    assert {stack.user.count("descend") for stack in whole} == {frames}


def assert_same_as_copies(box, least_whole=0.99):
    """Of a recording with --unwind=check."""
    counters = stats(box)
    assert counters["stacks_differing"] == 0
    assert counters["stacks_checked"] >= max(100, 0.5 * counters["stored"])
    assert counters["stacks_in_kernel"] > 0
    assert counters["stacks_whole"] >= least_whole * counters["stored"]


def assert_no_decoy(box, least_whole):
    """Of a recording of the workload decoys."""
    stacks = read_stacks(box)
    working = holding(stacks, "work")
    assert not holding(working, "decoy")
    assert_right(working, ["* main use_library work *", "* main work *"])
    assert count(s for s in working if not s.is_cut) >= least_whole * count(working)
    assert stats(box)["stacks_in_kernel"] >= 50


def bpf_objects(pid):
    """{(kind, id)} of the programs, maps and links that the process holds."""
    texts = [path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir()]
    fields = [line.split() for text in texts for line in text.splitlines()]
    kinds = {"prog_id:": "prog", "map_id:": "map", "link_id:": "link"}
    return {(kinds[f[0]], f[1]) for f in fields if f and f[0] in kinds}
