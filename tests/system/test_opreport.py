"""opreport on real recordings. Unit tests pin its layouts on made-up ones."""

import collections
import csv
import io
import json
import os
import re
import shutil
import subprocess

import pytest
from expect import CLOCK, PERIOD, SHARES, assert_shares, truth
from report import report, stats

FAMILY = {"in_main": 40, "in_thread": 30, "in_fork": 20, "in_exec": 10}


def record(box, *command, options=()):
    return box.run("operf", "--events", CLOCK, *options, *command)


def tool(*words):
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def build_id(path):
    return re.search(r"Build ID: (\w+)", tool("readelf", "-n", path))[1]


def rows(box, *words):
    return json.loads(box.run("opreport", "--format=json", *words).stdout)["rows"]


def test_text_json_and_csv_show_the_known_shares(box, workload):
    program = workload("shares")
    record(box, program, 400)
    lines = box.run("opreport", "-lx", program).stdout.splitlines()
    assert lines[0].startswith("CPU: ")
    assert re.fullmatch(rf"Counted cpu-clock events .* count {PERIOD}", lines[1])
    assert lines[2] == "samples  %        symbol name"
    text = {line.split(None, 2)[2]: int(line.split()[0]) for line in lines[3:]}
    assert_shares(text, SHARES)
    assert text == report(box, "-x", program).symbols
    table = box.run("opreport", "-lx", "--format=csv", program).stdout
    records = csv.DictReader(io.StringIO(table))
    assert text == {row["symbol"]: int(row["samples"]) for row in records}


def test_repeated_lists_add_up_and_numbers_may_be_ranges(box, workload):
    record(box, workload("shares"), 200)
    everything = report(box)
    kept = report(box, "-e", "seventy", "-e", "twenty").symbols
    assert kept == {n: c for n, c in everything.symbols.items() if n not in ("seventy", "twenty")}
    assert set(report(box, "-i", "seventy", "-i", "ten").symbols) == {"seventy", "ten"}
    assert report(box, f"cpu:0-{os.cpu_count()}").total == everything.total
    assert "no samples" in box.refused("opreport", "cpu:8000-8100").lower()
    assert "cpu:3-1" in box.refused("opreport", "cpu:3-1")


def test_no_sample_vanishes_from_any_view(box, workload):
    record(box, workload("family"), 300)
    stored = stats(box)["stored"]
    assert stored > 600
    for view in ["", "-l", "-d", "-l --separate=all", "-d --separate=none"]:
        assert sum(row["samples"] for row in rows(box, *view.split())) == stored


def test_addresses_and_sizes_are_those_of_the_symbol_table(box, workload):
    program = workload("shares")
    record(box, program, 200)
    symbols = [line.split() for line in tool("nm", "-S", program).splitlines()]
    bounds = {s[3]: (int(s[0], 16), int(s[1], 16)) for s in symbols if len(s) == 4}
    details = rows(box, "-d", "-i", ",".join(SHARES))
    assert {row["symbol"] for row in details} == set(SHARES)
    for row in details:
        start, size = bounds[row["symbol"]]
        assert (int(row["vma"], 16), row["size"]) == (start, size)
        assert start <= int(row["address"], 16) < start + size


def test_threads_can_be_told_apart_after_recording(box, workload):
    record(box, workload("family"), 400)
    tasks = collections.defaultdict(set)
    for row in rows(box, "-l", "--separate=thread", "-i", ",".join(FAMILY)):
        tasks[row["symbol"]].add((row["tgid"], row["tid"]))
    assert len(set.union(*tasks.values())) == len(FAMILY)
    ((tgid, tid),) = tasks["in_thread"]
    assert tasks["in_main"] == {(tgid, tgid)}
    assert FAMILY.keys() & report(box, f"tid:{tid}").symbols == {"in_thread"}
    process = report(box, f"tgid:{tgid}").symbols
    assert FAMILY.keys() & process == {"in_main", "in_thread"}


def test_cxx_names_are_demangled_as_cxxfilt_does(box, workload):
    names = truth(record(box, workload("overloads"), 200))
    shown = rows(box, "-l", "-i", ",".join(names))
    assert {row["symbol"] for row in shown} == names.keys()
    mangled = report(box, "-D", "none").symbols
    for row in shown:
        assert tool("c++filt", row["linkage_name"]).strip() == row["symbol"]
        assert mangled[row["linkage_name"]] == row["samples"]


def test_stripped_program_is_explained_and_named_later(box, workload):
    original = workload("shares")
    identity = build_id(original)
    tool("strip", "-o", box.dir / "bare", original)
    record(box, "./bare", 400)
    before = report(box, "-x", "bare")
    assert not SHARES.keys() & before.symbols
    assert before.stderr.count("have no name") == 1
    assert identity in before.stderr
    assert identity in box.run("opreport", "--stats").stdout

    folder = box.mkdir(f"debug/.build-id/{identity[:2]}")
    tool("objcopy", "--only-keep-debug", original, folder / f"{identity[2:]}.debug")
    (box.dir / "bare").unlink()
    after = report(box, "-x", "bare", "--debug-dir=debug")
    assert_shares(after.symbols, SHARES)
    assert after.total == before.total
    assert "have no name" not in after.stderr


def test_two_builds_at_one_path_are_two_rows(box, workload):
    builds = [workload("shares"), workload("family")]
    for number, build in enumerate(builds):
        shutil.copy(build, box.dir / "mill")
        record(box, "./mill", 100, options=["--append"] * number)
    lines = box.run("opreport", "-nx", "mill").stdout.splitlines()
    expected = {f"mill#{build_id(build)[:8]}" for build in builds}
    assert {line.split()[-1] for line in lines} == expected


def test_odd_file_name_stays_text(box, workload):
    name = os.fsdecode(b'=a,"b"\n\x1b[2J\xff')
    shutil.copy(workload("shares"), box.dir / name)
    box.run("sh", "-c", f"exec operf --events {CLOCK} ./=* 100")
    assert '=a,"b"\\x0a\\x1b[2J\\xff\n' in box.run("opreport").stdout
    assert '=a,"b"\n\x1b[2J\\xff' in report(box).images
    table = box.run("opreport", "--format=csv").stdout
    images = {row["image"] for row in csv.DictReader(io.StringIO(table))}
    assert f'{box.dir}/=a,"b"\\x0a\\x1b[2J\\xff' in images


def test_default_session_directory_is_announced(box, workload):
    record(box, workload("shares"), 50)
    notice = f"Using {box.dir}/oprofile_data/samples/ for samples directory.\n"
    assert box.run("opreport").stderr.startswith(notice)
    assert "Using" not in box.run("opreport", "--session-dir=oprofile_data").stderr


def test_missing_session_is_one_message(unprivileged):
    message = unprivileged.refused("opreport", "--session-dir=nothing")
    assert "nothing" in message
    assert message.count("\n") == 1


@pytest.mark.parametrize(
    "option, text",
    [("--help", "--symbols"), ("--usage", "--symbols"), ("-v", " compiled on ")],
)
def test_help_and_version_need_no_session(unprivileged, option, text):
    assert text in unprivileged.run("opreport", option).stdout
