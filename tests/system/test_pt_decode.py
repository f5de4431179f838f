"""Decoding Intel PT, checked against what single-stepped programs really executed."""

import collections
import functools
import json
import os
import re
import shutil
from random import Random

import pytest
from pt_reports import calls, instructions, lines, pieces, stretches
from pt_truth import EVERYTHING, Kind, by_thread, step, tool
from report import report, stats

SMALL = ["--psb-bytes=200", "--piece-bytes=1000"]
PSB = b"\x02\x82" * 8
BASE = 0x555555554000  # of a program, without a random layout


@pytest.fixture
def branches(workload):
    return workload("branches", "-Wl,-z,now")


def addresses(sequence):
    return [one.address for one in sequence]


def functions_of(box, program):
    """A function from a run-time address in the program to its name."""
    rows = [row.split() for row in box.run("nm", "-S", program).stdout.splitlines()]
    spans = [(int(r[0], 16) + BASE, int(r[1], 16), r[3]) for r in rows if len(r) == 4]

    @functools.cache
    def name_of(address):
        return next((n for at, size, n in spans if at <= address < at + size), None)

    return name_of


def assert_nothing_invented(parts, facts):
    """Each part is an unbroken piece of the truth, and they come in its order."""
    truth, at = "".join(f"{fact.address:x}," for fact in facts), 0
    for part in parts:
        text = "".join(f"{one.address:x}," for one in part)
        at = truth.index(text, at) + len(text)


@pytest.mark.parametrize(
    "options",
    [
        ["--timing=none", "--signal-at=2500"],
        ["--timing=tsc", "--noretcomp", "--cpus=1", "--task-switches"],
        ["--timing=mtc", "--cpus=2", "--signal-at=2500", *SMALL],
        ["--cpus=3", "--task-switches", "--psb-bytes=40", "--signal-at=900"],
        ["--snapshots", *SMALL],
    ],
    ids=" ".join,
)
def test_the_addresses_are_those_that_were_stepped(box, branches, options):
    truth = step(box, branches, *EVERYTHING, options=options)
    decoded = instructions(box, truth.path)

    assert len(by_thread(truth.facts)) == 2
    assert by_thread(decoded) == by_thread(truth.facts)
    assert [one.time for one in decoded] == sorted(one.time for one in decoded)
    if any(option.startswith("--cpus") for option in options):
        assert [(one.tid, one.cpu) for one in decoded] == [
            (fact.tid, fact.cpu) for fact in truth.facts
        ]


@pytest.mark.long
def test_a_whole_program_decodes_and_its_stacks_are_whole(box, workload):
    options = ["--whole", "--cpus=2"]
    truth = step(box, workload("branches"), *EVERYTHING, "whole", options=options)

    assert by_thread(instructions(box, truth.path)) == by_thread(truth.facts)
    box.run("opimport", truth.path)
    assert stats(box)["stacks_whole"] == len(truth.facts)


def test_code_names_and_times_agree_with_objdump_nm_and_the_clock(box, branches):
    truth = step(box, branches, "2", "signal", "jump", options=["--noretcomp"])
    decoded, name_of = instructions(box, truth.path), functions_of(box, branches)
    libc = re.search(r"/\S*libc\.so\S*", box.run("ldd", branches).stdout)[0]
    symbols = box.run("nm", "-D", libc).stdout
    sorter = int(re.search(r"(\w+) \w qsort_r@", symbols)[1], 16)
    shift = next(i.address for i in decoded if i.function == "qsort_r+0x0") - sorter

    def plain(code):
        return " ".join(re.sub(r" <.*>|0x(?=[0-9a-f]+$)", "", code).split())

    def listing(path, base, *limits):
        words = ["-d", "--no-show-raw-insn", f"--adjust-vma={base}", *limits, path]
        rows = re.findall(r"(?m)^ *(\w+):\t(.*)", box.run("objdump", *words).stdout)
        return {int(address, 16): plain(code) for address, code in rows}

    around = [shift + sorter - 0x1000, shift + sorter + 0x1000]
    limits = [f"--start-address={around[0]}", f"--stop-address={around[1]}"]
    expected = listing(branches, BASE) | listing(libc, shift, *limits)
    known = {i.address: plain(i.code) for i in decoded if i.address in expected}
    assert len(known) > 300 and sum(address > shift for address in known) > 100
    assert known == {address: expected[address] for address in known}

    ours = [one for one in decoded if name_of(one.address)]
    assert all(one.function.split("+")[0] == name_of(one.address) for one in ours)
    assert any(re.fullmatch(r"call +\w+ <descend\+0x0>", one.code) for one in ours)
    # An indirect branch has a packet to itself, and so the time of what follows.
    pairs = [
        (fact.time, after.time)
        for fact, after in zip(truth.facts, decoded[1:])
        if fact.kind in (Kind.INDIRECT_CALL, Kind.RETURN)
    ]
    assert len(pairs) > 100 and max(abs(a - b) for a, b in pairs) <= 1


def test_branches_are_those_that_were_taken(box, branches):
    truth = step(box, branches, "2", "signal", options=SMALL)
    names = ["", "jump", "call", "jcc", "", "jump", "call", "return", "syscall"]
    expected = []
    for fact, after in zip(truth.facts, truth.facts[1:]):
        if fact.kind == Kind.SYSTEM_CALL:
            expected += [("syscall", fact.address, 0), ("resume", 0, after.address)]
        elif names[fact.kind]:
            expected.append((names[fact.kind], fact.address, after.address))

    def parse(text):
        kind, *ends = re.fullmatch(r"(\w+) +(\w*).* => (\w*).*", text).groups()
        return (kind, *(int(end or "0", 16) for end in ends))

    found = [parse(line.text) for line in lines(box, "--branches", truth.path)]
    assert found[0] == ("resume", 0, truth.facts[0].address)
    assert found[1 : len(expected) + 1] == expected and len(found) <= len(expected) + 2


def test_calls_nest_through_signals_recursion_and_longjmp(box, branches):
    truth = step(box, branches, *EVERYTHING, options=["--cpus=2", *SMALL])
    first = truth.facts[0].tid
    every = calls(box, truth.path)
    depths = collections.defaultdict(collections.Counter)
    for call in every:
        if call.tid == first:
            depths[call.name][call.depth] += 1

    assert depths["main"] == {0: 1} and depths["leap_and_land"] == {1: 1}
    assert depths["rounds"] == {1: 1, 2: 1} and depths["one_round"] == {2: 3, 3: 3}
    assert depths["leap"] == {2: 1} and depths["collatz"] == {3: 9, 4: 9}
    assert set(depths["descend"]) == set(range(1, 102))
    (handler,) = depths["on_signal"]
    assert handler > 1 and depths["raise"] == {1: 1}
    assert sum(call.name == "one_round" for call in every) == 9
    assert [call.name for call in every if call.tid == first and call.note] == ["main"]


def test_durations_are_those_of_the_stepped_calls(box, branches):
    truth = step(box, branches, "3", options=["--noretcomp"])
    name_of, expected = functions_of(box, branches), []
    for before, fact, after in zip(truth.facts, truth.facts[1:], truth.facts[2:]):
        if before.kind == Kind.INDIRECT_CALL and name_of(fact.address) == "collatz":
            begin = before.time
        if name_of(fact.address) == "collatz" != name_of(after.address):
            expected.append(fact.time - begin)

    found = [call.duration for call in calls(box, truth.path) if call.name == "collatz"]
    assert len(set(expected)) == 3 and found == pytest.approx(expected, abs=1)
    words = ["optrace", "report", truth.path, "--summary=functions", "--format=json"]
    rows = [json.loads(row) for row in box.run(*words).stdout.splitlines()]
    (row,) = [row for row in rows if row["function"] == "collatz"]
    assert (row["calls"], row["self"], row["total"]) == (9, sum(found), sum(found))

    export = box.run("optrace", "report", truth.path, "--format=chrome").stdout
    events = [e for e in json.loads(export)["traceEvents"] if e["name"] == "collatz"]
    assert [round(event["dur"] * 1000) for event in events] == found


def test_ranges_by_time_function_task_and_cpu(box, branches):
    truth = step(box, branches, "3", "threads", options=["--cpus=2", *SMALL])
    every, name_of = instructions(box, truth.path), functions_of(box, branches)
    begin, end = every[len(every) // 2].time, every[-900].time

    def chosen(*words):
        return instructions(box, truth.path, *words)

    def seconds(time):
        return f"{time // 10**9}.{time % 10**9:09}"

    within = [one for one in every if begin <= one.time < end]
    assert within and chosen(f"--time={seconds(begin)}..{seconds(end)}") == within
    last = lines(box, "--branches", truth.path)[-1].time + 1 - 2000
    assert chosen("--time=end-2us..") == [one for one in every if one.time >= last]
    (_, other) = by_thread(truth.facts)
    assert chosen("-P", other) == [one for one in every if one.tid == other]
    assert chosen("--cpu=1") == [one for one in every if one.cpu == 1]
    assert addresses(chosen("-g", "coll*,twice")) == [
        f.address for f in truth.facts if name_of(f.address) in ("collatz", "twice")
    ]
    sorting = calls(box, truth.path, "-g", "sort_some")
    assert [call.name for call in sorting if not call.depth] == ["sort_some"] * 9
    assert {"qsort_r", "compare"} < {call.name for call in sorting}
    nothing = box.run("optrace", "report", truth.path, "--insn", "-g", "absent")
    assert not nothing.stdout and "nothing ran" in nothing.stderr


@pytest.mark.parametrize("period", [500, 10**9])
def test_one_core_gives_what_all_do(box, branches, period):
    options = ["--instructions=1500000", "--cpus=2", f"--psb-bytes={period}"]
    words = ["-o", "pt.data", "--truth", "truth", *options, branches, "2"]
    box.run(tool(box), *words)
    core = min(os.sched_getaffinity(0))
    for view in ["--calls", "--branches"]:
        script = f'"$@" optrace report {view} pt.data | cksum'
        sums = [
            box.run("bash", "-o", "pipefail", "-c", script, "sh", *prefix).stdout
            for prefix in ([], ["taskset", "-c", core])
        ]
        assert sums[0] == sums[1]
    box.run("opimport", "pt.data")
    assert report(box).total == (box.dir / "truth").stat().st_size // 24


def test_an_overflow_is_a_gap(box, branches):
    truth = step(box, branches, "3", options=["--overflow-at=1000"])
    parts, reasons = stretches(box, truth.path)

    assert reasons == ["overflow in the CPU"]
    assert by_thread(parts[0] + parts[1]) == by_thread(truth.facts)
    assert truth.facts[len(parts[0])].is_lost
    result = box.run("optrace", "report", truth.path)
    assert "[GAP: overflow" in result.stdout and "exit not seen" in result.stdout
    assert "1 gap: overflow in the CPU; record less" in result.stderr
    export = box.run("optrace", "report", truth.path, "--format=chrome").stdout
    assert "overflow in the CPU" in [e["name"] for e in json.loads(export)["traceEvents"]]
    box.run("opimport", truth.path)
    assert "the trace has 1 gap, " in box.run("opreport").stderr
    assert re.search(r"gaps in the trace +1\n", box.run("opreport", "--stats").stdout)
    (event,) = json.loads(box.run("opreport", "--format=json").stdout)["events"]
    assert (event["trace_gaps"], event["throttles"]) == (1, 0)


def test_damage_costs_one_period_and_invents_nothing(box, branches):
    truth = step(box, branches, "6", options=["--psb-bytes=150", "--timing=tsc"])
    data, random = truth.path.read_bytes(), Random(1)
    ((start, size),) = pieces(data)
    periods = data.count(PSB)
    for _ in range(15):
        # What looks like packets comes first, and then what cannot be one.
        harm = random.randbytes(random.randrange(4)) + b"\x02\xff" * 6
        at = random.randrange(start + 200, start + size - 400)
        (box.dir / "bad.data").write_bytes(data[:at] + harm + data[at + len(harm) :])
        parts, reasons = stretches(box, "bad.data")

        assert reasons and set(reasons) <= {
            "damaged packet",
            "the packets do not fit the code",
        } | {reason for reason in reasons if reason.startswith("no code")}
        assert_nothing_invented(parts, truth.facts)
        assert parts[-1][-1].address == truth.facts[-1].address
        assert sum(map(len, parts)) > len(truth.facts) * (1 - 5 / periods)


def test_no_damage_to_the_file_crashes_or_hangs(box, branches):
    truth = step(box, branches, "2", options=["--cpus=2", *SMALL])
    data, random = truth.path.read_bytes(), Random(2)
    for turn in range(24):
        bad = bytearray(data)
        for _ in range(random.choice([1, 5, 50])):
            bad[random.randrange(8, len(bad))] = random.randrange(256)
        (box.dir / "bad.data").write_bytes(bad)
        view = ["--insn", "--calls", "--branches", None][turn % 4]
        words = ["optrace", "report", view] if view else ["opimport"]
        result = box.run(*words, "bad.data", status=None)
        assert result.returncode == 0 or (0 < result.returncode < 3 and result.stderr)


@pytest.mark.parametrize("fate", ["missing", "rebuilt"])
def test_code_of_no_or_another_build_is_a_gap(box, branches, workload, fate):
    program = shutil.copy(branches, box.dir / "program")
    truth = step(box, program, "3")
    shutil.move(program, box.mkdir("kept") / "program")
    if fate == "rebuilt":
        shutil.copy(workload("branches", "-O0"), program)
    parts, reasons = stretches(box, truth.path)

    why = "No such file" if fate == "missing" else "of another build"
    (reason,) = set(reasons)
    assert reason.startswith(f"no code for {program}: ") and why in reason
    assert_nothing_invented(parts, truth.facts)
    names = {one.function.split("+")[0] for part in parts for one in part}
    assert "qsort_r" in names and not names & {"main", "compare"}
    assert "--image-path" in box.run("optrace", "report", truth.path).stderr
    found = instructions(box, truth.path, "--image-path=kept")
    assert addresses(found) == addresses(truth.facts)


def test_opimport_counts_each_instruction_with_its_stack(box, branches):
    truth = step(box, branches, *EVERYTHING, options=["--cpus=2", *SMALL])
    name_of = functions_of(box, branches)
    told = box.run("opimport", truth.path).stderr
    assert f"imported {len(truth.facts)} instructions" in told

    expected = collections.Counter(name_of(fact.address) for fact in truth.facts)
    found = report(box)
    del expected[None]
    assert found.total == stats(box)["received"] == len(truth.facts)
    assert {name: found.symbols[name] for name in expected} == expected
    for cpu in (0, 1):
        assert report(box, f"cpu:{cpu}").total == sum(f.cpu == cpu for f in truth.facts)

    folded = box.run("opreport", "--format=folded").stdout
    stacks = dict(line.rsplit(" ", 1) for line in folded.splitlines())
    inner = "rounds;one_round;collatz"
    third = str(expected["collatz"] // 3)
    assert stacks[f"branches;main;{inner}"] == third
    assert stacks[f"branches;main;in_two_threads;{inner}"] == third
    (other,) = [stack for stack in stacks if stack.endswith(f"start_thread;{inner}")]
    assert stacks[other] == third

    listing = box.run("opannotate", "-a", "-i", "collatz").stdout
    rows = re.findall(r"(?m)^ *(\d+) +[\d.]+ *: *([0-9a-f]+):", listing)
    assert {int(address, 16) + BASE: int(count) for count, address in rows} == (
        collections.Counter(
            f.address for f in truth.facts if name_of(f.address) == "collatz"
        )
    )


def test_what_a_trace_cannot_give_is_refused(box, branches):
    path = step(box, branches, "1", options=["--timing=none"]).path

    def refusal(*words):
        return box.refused("optrace", "report", path, *words)

    assert "without times" in refusal("--format=html")
    assert "without times" in refusal("--insn", "--time=+1s..")
    assert "does not tell their CPUs" in refusal("--cpu=0")
    assert "only one of" in refusal("--insn", "--calls")
    assert "text only" in refusal("--insn", "--format=json")
    assert "cannot be shown as json" in refusal("--format=json")
    assert "no events" in refusal("-e", "sched")
    assert "is the trace itself" in refusal("-o", path)
    assert "No such file" in refusal("--image-path=absent")
