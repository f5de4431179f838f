"""opreport --compare on real recordings of work whose CPU time is known."""

import csv
import json
import math
import shutil
from xml.etree import ElementTree

import pytest
from expect import PERIOD, SIGMAS, truth


def record(box, name, program, first, second, *options, period=PERIOD):
    """Returns the nanoseconds that each function used."""
    words = ["-d", box.mkdir(name), "--events", f"cpu-clock:{period}", *options]
    return truth(box.run("operf", *words, program, first, second))


def compare(box, *words, status=0):
    result = box.run("opreport", "--format=json", "--compare", *words, status=status)
    found = json.loads(result.stdout)
    return found, {row["symbol"]: row for row in found["rows"]}


def assert_change(row, ratio, kind=""):
    samples = row[f"{kind}old_samples"], row[f"{kind}new_samples"]
    assert min(samples) >= 200
    allowed = SIGMAS * math.sqrt(sum(1 / count for count in samples))
    assert abs(math.log((1 + row[f"{kind}change"] / 100) / ratio)) <= allowed
    if ratio > 1.5:
        assert row[f"{kind}verdict"] == "higher"
    elif abs(math.log1p(row[f"{kind}change"] / 100)) < allowed / 3:
        # Further out, a verdict may rightly go either way.
        assert row[f"{kind}verdict"] == "noise"


def test_one_function_doubles_in_another_build_at_another_rate(box, workload):
    renamed = shutil.copy(workload("two_parts", "-O2"), box.dir / "candidate")
    old = record(box, "old", workload("two_parts"), 200, 200)
    new = record(box, "new", renamed, 400, 200, period=2 * PERIOD)
    (box.dir / "candidate").unlink()
    found, rows = compare(box, "old", "new", "--fail-above=5", status=2)
    for name in ["first", "second"]:
        assert_change(rows[name], new[name] / old[name])
    assert (rows["first"]["fails"], rows["second"]["fails"]) == (True, False)
    assert any("only sampling noise" in note for note in found["notes"])
    compare(box, "old", "new", "--fail-above=5", "--include-symbols=second")

    # OProfile's form compares shares, so the unchanged function seems to fall.
    sides = [f"{{ session:./{name}/samples/current }}".split() for name in ["old", "new"]]
    lines = box.run("opreport", "-ln", "-i", "first,second", *sides[0], *sides[1]).stdout
    changes = {line.split()[-1]: float(line.split()[2]) for line in lines.splitlines()}
    assert changes["first"] > 0 > changes["second"]


def test_everything_doubles_and_every_format_says_so(box, workload):
    record(box, "old", workload("two_parts"), 150, 150, "--callgraph")
    record(box, "new", workload("two_parts"), 300, 300, "--callgraph")
    found, rows = compare(box, "old", "new")
    for row in [found["total"], rows["first"], rows["second"]]:
        assert_change(row, 2)
    assert_change(rows["main"], 2, "total_")

    def written(form):
        return box.run("opreport", f"--format={form}", "--compare", "old", "new").stdout

    change = found["total"]["change"]
    assert float(next(csv.DictReader(written("csv").splitlines()))["change"]) == change
    assert float(ElementTree.fromstring(written("xml")).find("total").get("change")) == change
    counts = [line.split()[-2:] for line in written("folded").splitlines()]
    old, new = (sum(map(int, side)) for side in zip(*counts))
    assert new / old == pytest.approx(1 + change / 100, rel=0.02)


def test_repeated_runs_by_session_name(box, workload):
    samples = box.mkdir("oprofile_data/samples")
    for name, first in {"a": 60, "b": 60, "c": 60, "x": 240, "y": 240, "z": 240}.items():
        record(box, f"{name}.dir", workload("two_parts"), first, 60)
        (box.dir / f"{name}.dir/samples/current").rename(samples / name)
    found, rows = compare(box, "a,b,c", "x,y,z")
    assert_change(rows["first"], 4)
    assert_change(rows["second"], 1)
    assert [run["side"] for run in found["runs"]] == 3 * ["old"] + 3 * ["new"]


@pytest.mark.parametrize("ending, status", [("kill -SEGV $$", 139), ("exit 3", 3)])
def test_the_gate_refuses_a_command_that_gave_up(box, workload, ending, status):
    for name, work, end in ("old", 200, "exit 0"), ("new", 30, ending):
        script = f"{workload('two_parts')} {work} {work}; {end}"
        words = ["-d", box.mkdir(name), "sh", "-c", script]
        box.run("operf", *words, status=status if name == "new" else 0)
    said = f"new ended with status {status} and that of old with 0"
    assert said in box.refused("opreport", "--fail-above=5", "--compare", "old", "new")
    assert said in box.run("opreport", "--compare", "old", "new").stdout
    assert f"status {status}" in box.run("opreport", "--stats", "--session-dir=new").stdout
    found, _ = compare(box, "new", "new", "--fail-above=5")  # they ended alike
    assert not any("status" in note for note in found["notes"])
    stats = box.run("opreport", "--stats", "--format=json", "--session-dir=new").stdout
    assert [run["exit_status"] for run in json.loads(stats)["runs"]] == [status]


def test_kernel_is_left_out_if_only_one_run_sampled_it(root, workload):
    for name, modes in {"old": "0:1", "new": "1:1"}.items():
        event = f"cpu-clock:{PERIOD}:0:{modes}"
        work = ["dd", "if=/dev/zero", "of=/dev/null", "bs=512", "count=300000"]
        root.run("operf", "-d", root.mkdir(name), "--events", event, *work)
    found, rows = compare(root, "old", "new")
    assert any("kernel code is left out" in note for note in found["notes"])
    assert not {row["image"] for row in rows.values()} & {"kallsyms", "no-vmlinux"}
    assert found["total"]["new_samples"] < found["runs"][1]["samples"]
