"""optrace report on files that are cut short, damaged or long."""

import json
import subprocess
from random import Random

import pytest
from trace_dat import PAGE, Trace, add_calls, add_mixture
from trace_reports import objects, save, text

FORMS = {
    "6": Trace.version6,
    "7": Trace.version7,
    "zlib": lambda trace: trace.version7(compressed=True),
}
WAYS = [
    [],
    ["-R"],
    ["--format=json"],
    ["--format=graph"],
    ["--summary=sched"],
    ["--summary=functions"],
    ["-F", 'pid > 7 || filename ~ "*x"'],
]


@pytest.mark.parametrize("form", FORMS)
def test_a_truncated_file_reads_as_far_as_it_goes(box, form):
    trace = Trace()
    for time in range(1, 3000):
        trace.add(time, time % 2, 7, "sys_exit", time, 0)
    content = FORMS[form](trace)
    save(box, content)
    whole = objects(box)
    assert len(whole) == 2999 and not box.run("optrace", "report").stderr
    counts = []
    for missing in 5000, 1500:
        save(box, content[:-missing])
        assert "truncated" in box.run("optrace", "report").stderr
        found = objects(box)
        for cpu in 0, 1:
            part, all = ([e for e in events if e["cpu"] == cpu] for events in (found, whole))
            assert part == all[: len(part)]
        counts.append(len(found))
    assert 1000 < counts[0] < counts[1] <= 2999
    save(box, content[:600])
    assert "cut short" in box.refused("optrace", "report")


def test_half_a_page_gives_its_whole_events(box):
    trace = Trace(cpus=1)
    for time in range(100):
        trace.add(time, 0, 7, "sys_exit", time, 0)
    save(box, trace.version6()[: -PAGE + 16 + 28 * 10 + 27])  # header, events, a part
    assert len(objects(box)) == 10
    assert "damaged" not in box.run("optrace", "report").stderr


def test_damage_costs_only_its_page_or_event(box):
    trace = Trace(cpus=1)
    trace.add(1, 0, 7, "sys_exit", 1, 0)
    trace.lose(0, 1)
    trace.add_bytes(2, 0, trace.pack("HHi", 999, 0, 7))
    trace.add(3, 0, 7, "packet", 4, 0, b"abcd")  # its format divides by this 0
    trace.add(4, 0, 7, "packet", 4, 2, b"abcd")
    content = bytearray(trace.version6())
    content[-2 * PAGE + 10] = 0xFF  # the first page's length
    save(box, content)
    assert [line.split(None, 4)[-1] for line in text(box)[2:]] == [
        "[damaged]",
        "2 each: 61 62 63 64",
    ]
    notes = box.run("optrace", "report").stderr
    assert "pages passed over: 1" in notes and "missing or damaged: 1" in notes


def test_a_wrong_length_shows_no_other_memory(box):
    trace = Trace(cpus=1)
    trace.add(1, 0, 7, "print", 0, "Z" * 900)
    for length in 500, 1 << 30:
        trace.add(2, 0, 7, "packet", length, 1, b"abcd")
    save(box, trace.version6())
    assert [line.split(None, 4)[-1][:40] for line in text(box)[2:]] == ["[damaged]"] * 2


def test_a_format_that_nests_without_end_costs_only_its_events(box):
    trace = Trace(cpus=1)
    trace.formats["odd"][0] = trace.formats["odd"][0].replace(
        "REC->length /", "(" * 500_000 + "REC->length /"
    )
    trace.add(1, 0, 7, "packet", 4, 2, b"abcd")
    trace.add(2, 0, 7, "sys_exit", 1, 0)
    save(box, trace.version6())
    assert text(box)[-1].endswith("NR 1 = 0")


def test_a_damaged_line_of_constant_strings_costs_only_itself(box):
    """A width that is an argument leaves the printing to libtraceevent."""
    trace = Trace(cpus=1)
    trace.strings = ':\n0x8 :\n0x10 : "\n0x1000 : "kept"\nno colon'
    trace.formats["raw_syscalls"][1] = trace.formats["raw_syscalls"][1].replace(
        '"NR %ld = %ld", REC->id, REC->ret', '"%s = %*ld", REC->id, 1, REC->ret'
    )
    trace.add(1, 0, 7, "sys_exit", 0x1000, 6)
    save(box, trace.version6())
    assert text(box)[-1].endswith("kept = 6")


def test_a_refused_report_leaves_the_earlier_one(box):
    trace, old = Trace(), box.dir / "old"
    trace.add(1, 0, 7, "sys_exit", 1, 0)
    save(box, trace.version6())
    old.write_text("earlier\n" * 100)
    for way in "--summary=sched", "--summary=functions", "--format=graph":
        box.refused("optrace", "report", way, "-o", old)
        assert old.read_text() == "earlier\n" * 100
    text(box, "-o", old)
    assert old.read_text().splitlines() == text(box)
    text(box, "--format=json", "--pid=8", "-o", old)
    assert not old.read_text()


def test_an_empty_report_says_why(box):
    trace = Trace()
    trace.add(1, 0, 7, "sys_exit", 1, 0)
    trace.add(2, 0, 8, "sys_exit", 1, 0)
    save(box, trace.version6())
    assert not box.run("optrace", "report", "--pid=8").stderr
    assert "no event passes" in box.run("optrace", "report", "--pid=9").stderr
    assert "from the start" in box.run("optrace", "report", "--time=1..2").stderr


def damage(content, random):
    content = bytearray(content)
    busy = [at for at in range(0, len(content), 4) if any(content[at : at + 4])]
    for _ in range(random.choice([1, 3, 30])):
        at = random.choice(busy) + random.randrange(4)
        size = random.choice([1, 1, 1, 2, 4, 8])
        new = [random.randbytes(size), b"\xff" * size, bytes(size), b"9" * size]
        content[at : at + size] = random.choice([*new, bytes([random.choice(b'%"()[,/')])])
    return content[: random.choice([None, None, None, random.randrange(len(content))])]


@pytest.mark.parametrize("rounds", [120, pytest.param(3000, marks=pytest.mark.long)])
@pytest.mark.parametrize("form", FORMS)
def test_no_damage_crashes_hangs_or_spoils_the_output(box, form, rounds):
    random, read = Random(f"{form}{rounds}"), 0
    trace = Trace(*random.choice([("<", 8), (">", 4)]), tasks={7: "seven"})
    trace.add(1, 0, 7, "packet", 4, 2, b"abcd")
    trace.lose(1, 3)
    add_calls(trace, random, 30, longest=2)
    trace.records["calls", 0] = trace.records.pop(("", 0))
    trace.records["calls", 1] = trace.records.pop(("", 1))
    add_mixture(trace, random, 80)
    content = FORMS[form](trace)
    for _ in range(rounds):
        save(box, damage(content, random))
        way = random.choice(WAYS)
        command = [box.programs / "optrace", "report", *way]
        result = subprocess.run(command, cwd=box.dir, capture_output=True, timeout=60)
        assert result.returncode == 0 or (result.returncode == 1 and result.stderr)
        for line in (result.stdout + result.stderr).decode().split("\n"):
            assert not any(c < " " and c != "\t" for c in line)
        if way == ["--format=json"]:
            assert all("time" in json.loads(line) for line in result.stdout.splitlines())
        read += result.returncode == 0
    assert read > rounds / 5


@pytest.mark.parametrize("way", ["--format=text", "--summary=sched"])
def test_memory_does_not_grow_with_the_file(box, source_dir, way):
    box.run("gcc", "-D_GNU_SOURCE", source_dir / "tests/bench/meter.c", "-o", "meter")
    trace, peaks = Trace(), []
    add_mixture(trace, Random(1), 2000, gaps=[1000])
    for trace.repeats in 4, 200:
        save(box, trace.version6())
        box.run("./meter", "usage", "optrace", "report", way, "-o", "/dev/null")
        peaks.append(float((box.dir / "usage").read_text().split()[2]))
    assert (box.dir / "trace.dat").stat().st_size > 15e6
    assert peaks[1] < peaks[0] + 2e6
