"""opimport on other machines' files: real ones, made-up ones and damaged ones."""

import gzip
import json
import os
import pty
import random
import re
import signal
import subprocess
import time
from pathlib import Path

import perf_data as p
import pytest
from perf_data import SECOND, Recording, our_counts, perf, perf_counts
from report import report, stats
from sandbox import read_until, wait_until

# Of google/perf_data_converter's src/quipper/testdata, or any others.
SAMPLES = Path(
    os.environ.get("OPSCOPE_SAMPLES", Path(__file__).parents[3] / "shared/samples")
)
EVERY_FIELD = (1 << 20) - 1 & ~p.READ | p.CGROUP
KERNEL_TEXT = 0xFFFFFFFF81000000


def run_import(box, content, *options):
    (box.dir / "perf.data").write_bytes(content)
    return box.run("opimport", *options, "perf.data").stderr


def folded(box, *words):
    lines = box.run("opreport", "--format=folded", *words).stdout.splitlines()
    return {
        stack: int(count)
        for stack, _, count in (line.rpartition(" ") for line in lines)
    }


def session_files(box):
    files = (box.dir / "oprofile_data").rglob("*")
    return {path: path.read_bytes() for path in files if path.is_file()}


def two_images(order="<", fields=p.IP | p.TID | p.TIME | p.ID | p.PERIOD, rounds=100):
    """One address changes its file. Each record comes a round late or early."""
    made = Recording(order, fields, events=2)
    made.map_kernel("[kernel.kallsyms]_text", KERNEL_TEXT, 0x100000, KERNEL_TEXT)
    made.map_kernel("/lib/modules/6.1.0/nf-nat.ko.xz", KERNEL_TEXT + 0x200000, 0x1000)
    made.build_id("[kernel.kallsyms]", "cd" * 20, p.KERNEL)
    made.exec(7, "mill", 1)
    for now in range(100, 100 * rounds + 1, 100):
        made.sample(7, 0x1010, now + 20, branches=[(1, 2)], stack=bytes(16))
        made.sample(7, 0x1020, now + 40, event=1)
        made.sample(7, 0x1020, now + 41, event=1)
        made.sample(0, KERNEL_TEXT + 0x10, now + 42, mode=p.KERNEL)
        made.sample(7, KERNEL_TEXT + 0x200010, now + 43, mode=p.KERNEL)
        made.end_round()
        made.mmap(7, "/nowhere/a", 0x1000, now + 10)
        made.mmap(7, "/nowhere/b", 0x1000, now + 30)
    return made


def expected_of_two_images(rounds=100):
    counts = {
        ("cpu-clock", name): rounds for name in ["a", "[kernel.kallsyms]", "[nf_nat]"]
    }
    return {**counts, ("task-clock", "b"): 2 * rounds}


def without_modifiers(counts):
    return {(event.split(":")[0], image): n for (event, image), n in counts.items()}


@pytest.mark.parametrize(
    "path", sorted(SAMPLES.glob("perf-data/*")) or [None], ids=lambda x: x and x.name
)
def test_recordings_of_real_hardware_count_as_in_perf_report(box, path):
    if not path:
        pytest.skip("needs recordings in $OPSCOPE_SAMPLES/perf-data")
    box.run("opimport", path)
    theirs = box.run(*perf(box, "report", "-f", "--stats", "-i", path)).stdout
    assert stats(box)["stored"] == int(re.search(r"SAMPLE events: *(\d+)", theirs)[1])
    assert our_counts(box) == perf_counts(box, path)
    assert not [row for row in report(box).json["rows"] if row["linkage_name"]]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("form", ["as_file", "as_pipe"])
@pytest.mark.parametrize("compression", [None, 81, 83])
def test_each_form_gives_the_same_counts(box, order, form, compression):
    made = two_images(order, EVERY_FIELD)
    if compression:
        made.compress(compression)
    said = run_import(box, getattr(made, form)())
    assert len(said.splitlines()) == 1 and "imported 500 samples" in said
    assert our_counts(box) == expected_of_two_images()


@pytest.mark.parametrize("order", "<>")
def test_perf_agrees_on_the_made_up_files(box, order):
    (box.dir / "perf.data").write_bytes(two_images(order, EVERY_FIELD).as_file())
    assert without_modifiers(perf_counts(box, "perf.data")) == expected_of_two_images()


def test_features_of_a_big_endian_32_bit_machine(box):
    run_import(box, two_images(">").as_file(long="I"))
    assert report(box, "--stats").json["runs"][0]["host"] == "elsewhere"


def test_the_last_fields_of_a_sample_are_found(box):
    made = Recording(">", EVERY_FIELD)
    made.add_timed(19, made.words(42) + p.padded("/jobs/mill"), 7, 1)
    for cgroup, cpu in [(42, 3), (42, 5), (43, 5)]:
        made.sample(7, 0x10, 2, cgroup=cgroup, cpu=cpu, period=1000, stack=bytes(24))
    run_import(box, made.as_file())
    assert report(box, "cgroup:/jobs/mill").total == 2
    assert report(box, "cpu:3").total == 1
    assert stats(box)["received_weight"] == 3000


def test_one_address_counts_anew_after_each_change(box):
    made = Recording(flags=["use_clockid"])
    made.features[p.CLOCK_DATA] = made.pack("IIQQ", 1, 1, 1_600_000_000 * SECOND, 0)
    made.exec(7, "mill", 1)
    for second, (path, samples) in enumerate(
        [("a", 40), ("b", 50), (None, 60), ("", 70)]
    ):
        if path:
            made.mmap(7, f"/nowhere/{path}", 0x1000, second * SECOND + 2)
        if path == "":
            made.exec(7, "next", second * SECOND + 2)
        for _ in range(samples):
            made.sample(7, 0x1010, second * SECOND + 3)
    run_import(box, made.as_file())
    assert report(box, "comm:mill").images == {"a": 40, "b": 110}
    assert report(box, "comm:next").images == {"[unknown]": 70}
    assert report(box, "time:@1600000002..@1600000003").images == {"b": 60}


def test_a_leader_samples_for_the_members_that_have_counted(box):
    made = Recording(
        fields=p.IP | p.TID | p.TIME | p.ID | p.READ, events=2, read_format=13
    )
    for now, (leader, member) in enumerate([(100, 5), (250, 5), (300, 12)]):
        made.sample(7, 0x10, now + 1, read=[2, 999, leader, 1, member, 2])
    run_import(box, made.as_file())
    rows = {r["event"]: (r["samples"], r["weight"]) for r in report(box).json["rows"]}
    assert rows == {"cpu-clock": (3, 300), "task-clock": (2, 12)}


def three_libraries(fields, **attr):
    made = Recording(fields=p.IP | p.TID | p.TIME | p.CALLCHAIN | fields, **attr)
    made.map_kernel("[kernel.kallsyms]_text", KERNEL_TEXT, 0x100000, KERNEL_TEXT)
    made.exec(7, "mill", 1)
    for index, name in enumerate("abc"):
        made.mmap(7, f"/nowhere/{name}", 0x1000 * (index + 1), 2)
    return made


def images_of_stacks(box):
    """Outermost first. No stack is known to be whole without names."""
    stacks = {
        re.sub(r"/nowhere/|/no-|[][]|mill;", "", s): n for s, n in folded(box).items()
    }
    return {
        s.removeprefix("truncated;").removesuffix("_k"): n for s, n in stacks.items()
    }


def test_a_return_address_is_in_its_call_and_garbage_ends_a_chain(box):
    made = three_libraries(0)
    made.sample(7, 0x1010, 3, chain=[p.IN_USER, 0x1010, 0x3000, 0x9999, 0x3010])
    run_import(box, made.as_file())
    assert images_of_stacks(box) == {"b;a": 1}
    assert stats(box)["stacks_cut_rules"] == 1


def test_calls_that_the_cpu_lists_make_a_stack(box):
    made = three_libraries(p.BRANCHES, branch_type=1 << 11)
    calls = [(0x2010, 0x1000), (0x3000, 0x2000)]
    made.sample(7, 0x1010, 3, chain=[p.IN_USER, 0x1010], branches=calls)
    run_import(box, made.as_file())
    assert images_of_stacks(box) == {"c;b;a": 1}


def test_deferred_user_frames_join_their_samples(box):
    made = three_libraries(0)
    for now, cookie in [(3, 77), (4, 77), (6, 78)]:
        chain = [p.IN_KERNEL, KERNEL_TEXT, p.DEFERRED, cookie]
        made.sample(7, KERNEL_TEXT, now, mode=p.KERNEL, chain=chain)
    made.add_timed(22, made.words(77, 2, 0x1010, 0x2010), 7, 5)
    run_import(box, made.as_file())
    assert images_of_stacks(box) == {"b;a;vmlinux": 2, "vmlinux": 1}


def test_losses_that_perf_tells_twice_count_once(box):
    made = two_images()
    made.add_timed(2, made.words(1, 30), 7, 10**6)
    made.end_round(), made.end_round()
    made.add_timed(13, made.words(34), 0, 0)
    run_import(box, made.as_file())
    assert stats(box)["lost_samples"] == 34


def test_a_clock_in_the_file_gives_exact_times(box):
    made = Recording(flags=["use_clockid"])
    made.features[p.CLOCK_DATA] = made.pack(
        "IIQQ", 1, 1, 1_600_000_000 * SECOND, 50 * SECOND
    )
    made.sample(7, 0x10, 60 * SECOND)
    made.sample(7, 0x10, 70 * SECOND)
    assert "rest on" not in run_import(box, made.as_file())
    (run,) = report(box, "--stats").json["runs"]
    assert (run["begin"], run["end"]) == (
        "2020-09-13T12:26:50Z",
        "2020-09-13T12:27:00Z",
    )


def test_without_a_clock_the_last_sample_has_the_time_of_the_file(box):
    made = Recording()
    made.sample(7, 0x10, 60 * SECOND)
    made.sample(7, 0x10, 70 * SECOND)
    (box.dir / "old").write_bytes(made.as_pipe())
    os.utime(box.dir / "old", (1_600_000_000, 1_600_000_000))
    assert "when the file was last written" in box.run("opimport", "old").stderr
    (run,) = report(box, "--stats").json["runs"]
    assert (run["begin"], run["end"]) == (
        "2020-09-13T12:26:30Z",
        "2020-09-13T12:26:40Z",
    )


def test_unknown_records_are_skipped_and_counted(box):
    made = two_images()
    for at in [5, 50, 500]:
        made.records.insert(at, made.record(200, b"odd size!"))
    assert "skipped 3 records of unknown type, such as 200" in run_import(
        box, made.as_file()
    )
    assert our_counts(box) == expected_of_two_images()


def test_a_trace_and_tracing_data_are_stepped_over(box):
    made = two_images()
    decoy = made.records[3] * 10000
    made.records[9:9] = [
        made.record(71, made.pack("QQQIIII", len(decoy), 0, 0, 0, 0, 0, 0)) + decoy,
        made.record(66, made.pack("I", len(decoy))) + decoy,
    ]
    (box.dir / "piped").write_bytes(made.as_pipe())
    for command in ["opimport piped", "cat piped | opimport -"]:
        assert "hardware trace of 1 buffer" in box.run("sh", "-c", command).stderr
        assert our_counts(box) == expected_of_two_images()


@pytest.mark.parametrize("form", ["as_file", "as_pipe"])
def test_a_truncated_file_gives_what_it_holds(box, form):
    made = two_images()
    whole = getattr(made, form)()
    said = run_import(box, whole[: whole.index(made.records[3 + 8 * 40]) + 11])
    assert "perf.data is truncated" in said
    assert our_counts(box) == expected_of_two_images(40)
    assert "ended early" in report(box).stderr


def test_a_file_that_lost_only_its_features_says_so(box):
    assert "truncated" in run_import(box, two_images().as_file()[:-5])
    assert our_counts(box) == expected_of_two_images()


def damaged_in_the_middle():
    made = two_images()
    made.records[400] = made.pack("IHH", 9, 0, 4)
    return made.as_file()


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "is empty"),
        (b"\x7fELF" + bytes(200), "not a perf.data file"),
        (gzip.compress(two_images().as_file()), "zcat"),
        (b"PERFILE2", "header"),
        (two_images().as_file()[:200], "list of events"),
        (two_images(rounds=0).as_file(), "no samples"),
        (two_images().as_file()[:500], "ends before its first sample"),
        (damaged_in_the_middle(), "damaged near byte"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_any_other_file_is_refused_by_name_and_changes_nothing(box, content, cause):
    run_import(box, two_images().as_file())
    before = session_files(box)
    (box.dir / "odd.data").write_bytes(content)
    said = box.refused("opimport", "odd.data")
    assert "odd.data" in said and cause in said
    assert session_files(box) == before


def test_bad_arguments_are_refused_and_create_nothing(box):
    assert "No such file" in box.refused("opimport", "absent")
    assert "is a directory" in box.refused("opimport", ".")
    assert "name one" in box.refused("opimport")
    assert "name one" in box.refused("opimport", "a", "b")
    assert "no converting" in box.refused("opimport", "--abi", "abi", "a")
    assert "--resolution" in box.refused("opimport", "--resolution=7ms", "a")
    assert not list(box.dir.iterdir())


def test_the_last_session_becomes_previous_unless_it_is_added_to(box):
    run_import(box, two_images(rounds=1).as_file())
    run_import(box, two_images(rounds=2).as_file())
    run_import(box, two_images(rounds=4).as_file(), "--append")
    assert (report(box).total, report(box, "session:previous").total) == (30, 5)


def test_file_form_may_come_through_a_pipe(box):
    (box.dir / "data.gz").write_bytes(gzip.compress(two_images().as_file()))
    box.run("sh", "-c", "zcat data.gz | opimport -")
    assert our_counts(box) == expected_of_two_images()


def test_a_slow_pipe_shows_progress_on_a_terminal_and_outlasts_one_interrupt(box):
    made = two_images(rounds=1000)
    ours, theirs = pty.openpty()
    process = box.start("opimport", "-", stderr=theirs)
    os.close(theirs)
    os.set_blocking(ours, False)
    process.stdin.buffer.write(made.as_pipe())
    shown, fed = bytearray(), []

    def feed_until_shown():
        fed.append(process.stdin.buffer.write(b"".join(made.records[3:])))
        time.sleep(0.1)
        try:
            shown.extend(os.read(ours, 4096))
        except BlockingIOError:
            return False
        return b"\rRecords imported: " in shown

    wait_until(feed_until_shown, "progress")
    process.send_signal(signal.SIGINT)
    process.finish()
    os.set_blocking(ours, True)
    with open(ours, "rb", buffering=0) as terminal:
        assert re.search(r"\r +\ropimport: ", read_until(terminal, "opimport: "))
    assert stats(box)["stored"] == 5000 * (1 + len(fed))


def peak_memory(box, rounds, has_rounds):
    """Feeds 6 MB a round, in processes that come and go."""
    made = Recording(fields=p.IP | p.TID | p.TIME | p.STACK_USER)
    process = box.start("opimport", "-")
    process.stdin.buffer.write(made.as_pipe())
    for pid in range(1, rounds + 1):
        made.records = []
        made.mmap(pid, "/nowhere/a", 0x1000, pid * SECOND)
        made.sample(pid, 0x1010, pid * SECOND + 1, stack=bytes(60000))
        made.records += made.records[-1:] * 99
        made.exit(pid, pid * SECOND + 2)
        made.records += [made.record(68, b"")] * has_rounds
        process.stdin.buffer.write(b"".join(made.records))
    status = Path(f"/proc/{process.pid}/status").read_text()
    process.finish()
    assert report(box).images == {"a": 100 * rounds}
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024


def test_memory_is_that_of_two_rounds(box):
    assert peak_memory(box, 40, True) < peak_memory(box, 4, True) + 8e6


@pytest.mark.long
def test_memory_is_bounded_without_rounds(box):
    assert peak_memory(box, 400, False) < 250e6


@pytest.mark.long
def test_an_import_of_several_flushes_keeps_every_sample(box):
    made = Recording()
    made.mmap(7, "/nowhere/a", 0x1000, 1, size=1 << 30)
    for n in range(1_200_000):
        made.sample(7, 0x1000 + n, 2 + n * 10_000)
        if n % 10_000 == 0:
            made.end_round()
    run_import(box, made.as_file())
    assert report(box).images == {"a": 1_200_000}


def damage(content, chance):
    content = bytearray(content)
    for _ in range(chance.choice([1, 1, 2, 8])):
        at = chance.randrange(chance.choice([500, len(content)]))
        value = chance.choice(
            [b"\0" * 8, b"\xff" * 8, b"\xff\x7f", chance.randbytes(1)]
        )
        content[at : at + len(value)] = value
    return content[: chance.choice([None, None, chance.randrange(len(content))])]


@pytest.mark.parametrize("cases", [240, pytest.param(20_000, marks=pytest.mark.long)])
def test_damage_is_refused_or_accounted_for_and_never_crashes(box, cases):
    chance, originals = random.Random(7), []
    for order, compression in [("<", None), (">", None), ("<", 83)]:
        made = two_images(order, EVERY_FIELD, rounds=3)
        made.sample(
            7, 0x1010, 900, chain=[p.IN_KERNEL, KERNEL_TEXT, p.IN_USER, 0x1010, 0x1020]
        )
        made.build_id("/nowhere/a", "ab" * 20)
        if compression:
            made.compress(compression, piece=101)
        originals += [made.as_file(), made.as_pipe()]
    options = {"env": box.env, "cwd": box.dir, "capture_output": True, "timeout": 60}
    outcomes = set()
    for case in range(cases):
        (box.dir / "perf.data").write_bytes(damage(originals[case % 6], chance))
        before = session_files(box)
        result = subprocess.run(["opimport", "perf.data"], **options)
        outcomes.add(result.returncode)
        if result.returncode:
            assert result.returncode == 1 and b"perf.data" in result.stderr, (
                case,
                result,
            )
            assert session_files(box) == before, case
            continue
        shown = subprocess.run(
            ["opreport", "--stats", "--format=json"], check=True, **options
        )
        events = json.loads(shown.stdout)["events"]
        assert all(
            e["received"] == e["stored"] + e["dropped_damaged"] for e in events
        ), case
        assert (
            f"imported {sum(e['stored'] for e in events)} ".encode() in result.stderr
        ), case
    assert outcomes == {0, 1}


def test_a_sparse_recording_of_many_days_has_no_gap(box):
    made = Recording()
    for day in range(12):
        made.sample(7, 0x1000, SECOND + day * 86400 * SECOND)
    run_import(box, made.as_file())
    result = box.run("opreport", "time:start+2d..start+5d")
    assert "not recorded" not in result.stdout + result.stderr
    assert report(box, "time:start+36h..start+108h").total == 3
