"""Bad input and bad luck: one clear message, and no samples lost."""

import os
import random
import shutil
import signal
import struct
from pathlib import Path

import pytest
from expect import CLOCK, SHARES, assert_shares
from report import report
from sandbox import children_of, has_ended, read_until, wait_until

EVENTS = f"--events={CLOCK}"
UNUSED_PID = 2**22  # the kernel's limit, which no process reaches


def record(box, workload, *options):
    box.run("operf", EVENTS, *options, workload("shares"), 100)


def samples_on_disk(box):
    samples = box.dir / "oprofile_data/samples"
    return {path: path.read_bytes() for path in samples.glob("*/*") if path.is_file()}


def wait_for_flush(box, *prefix):
    def flushed():
        return "ten" in box.run(*prefix, "opreport", "-l", status=None).stdout.split()

    wait_until(flushed, "the first flush")


def test_a_refused_call_says_why_and_costs_no_profile(anyone, workload):
    record(anyone, workload)
    record(anyone, workload)
    before = samples_on_disk(anyone)
    (anyone.dir / "text").write_text("not executable\n")
    for words, named in [
        (["no-such-command"], "no-such-command"),
        (["./text"], "./text"),
        (["--no-such-option", "true"], "--no-such-option"),
        (["--events=NO_SUCH_EVENT:100000", "true"], "NO_SUCH_EVENT"),
        (["--events=cpu-clock:1", "true"], "count"),
        (["--frequency=0", "true"], "frequency"),
        (["--vmlinux=no-such-file", "true"], "no-such-file"),
        (["--vmlinux=text", "true"], "text"),
        (["--cgroup=no-such-group"], "no-such-group"),
        (["--cpu=8000", "true"], "8000"),
        (["--cpu=one", "true"], "--cpu"),
        (["--delay=soon", "true"], "--delay"),
        (["--duration=-1", "true"], "--duration"),
        ([f"--pid={UNUSED_PID}"], str(UNUSED_PID)),
        (["--pid=me"], "--pid"),
        ([], "--system-wide"),
    ]:
        message = anyone.refused("operf", *words)
        assert named in message and len(message.splitlines()) <= 4, words
        assert samples_on_disk(anyone) == before, words


@pytest.mark.parametrize(
    "command",
    [["operf", "--system-wide"], ["opcontrol", "--session-dir=session", "--start"]],
    ids=["operf", "opcontrol"],
)
def test_lack_of_permission_names_the_sysctl_and_the_cure(
    unprivileged, paranoia, command
):
    if paranoia <= 0:
        pytest.skip("this machine lets everyone record everything")
    message = unprivileged.refused(*command)
    assert "perf_event_paranoid" in message
    assert "sudo" in message or "root" in message


def test_a_mistyped_session_directory_is_refused(box):
    assert "no-such-dir" in box.refused("operf", "--session-dir=no-such-dir", "true")


def test_a_directory_that_is_no_cgroup_is_refused(root):
    assert "cgroup file system" in root.refused("operf", f"--cgroup={root.home}")


def test_another_users_process_is_refused(root, user):
    sleeper = root.start("sleep", 60)
    assert str(sleeper.pid) in user.refused("operf", f"--pid={sleeper.pid}")


def running_build_id():
    notes = Path("/sys/kernel/notes").read_bytes()
    header = struct.pack("III4s", 4, 20, 3, b"GNU")  # NT_GNU_BUILD_ID
    return notes[notes.index(header) + len(header) :][:20].hex()


def test_a_vmlinux_of_another_build_is_refused_with_both_ids(root):
    identity = "5a" * 20
    source = '.globl _stext\n_stext: .long 0\n.section __param,"a"\n.long 0\n'
    link = ["-nostdlib", "-static", f"-Wl,-e0,--build-id=0x{identity}"]
    root.run("gcc", *link, "-xassembler", "-", "-o", "vmlinux", input=source)
    message = root.refused("operf", "--vmlinux=vmlinux", "true")
    assert identity in message and running_build_id() in message


def test_an_empty_session_is_an_error(box):
    box.run("operf", "--events=cpu-clock", "--delay=60", "true")
    assert "no samples" in box.refused("opreport").lower()


def test_a_second_recorder_on_one_directory_is_refused(anyone, workload):
    first = anyone.start_operf(EVENTS, workload("shares"), 200, "wait")
    assert str(first.pid) in anyone.refused("operf", "touch", "ran")
    assert not (anyone.dir / "ran").exists()
    first.finish()
    assert_shares(report(anyone).symbols, SHARES)


@pytest.mark.parametrize(
    "holder", [UNUSED_PID, os.getpid(), "rubbish"], ids=["dead", "reused", "rubbish"]
)
def test_a_stale_lock_is_taken_over(box, workload, holder):
    record(box, workload)
    before = report(box).total
    (box.dir / "oprofile_data/lock").write_text(f"{holder}\n")
    record(box, workload, "--append")
    assert report(box).total > before


def start_long_recording(box, workload, *prefix):
    """Work for a moment, then wait for the end of input and work again."""
    script = '"$0" 300; cat; "$1" 100'
    programs = [workload("shares"), workload("family")]
    operf = box.start(*prefix, "operf", EVENTS, "sh", "-c", script, *programs)
    wait_for_flush(box, *prefix)
    return operf


def test_reports_work_during_a_recording_and_after_its_sigkill(anyone, workload):
    operf = start_long_recording(anyone, workload)
    during = report(anyone)
    assert_shares(during.symbols, SHARES)
    assert "ended early" not in during.stderr

    family = [operf.pid, *children_of(operf.pid)]
    os.killpg(operf.pid, signal.SIGSTOP)
    for pid in family:
        os.kill(pid, signal.SIGKILL)
    os.killpg(operf.pid, signal.SIGKILL)
    wait_until(lambda: all(map(has_ended, family)), "operf to die")
    after = report(anyone)
    assert after.symbols >= during.symbols
    assert "ended early" in after.stderr

    record(anyone, workload, "--append")
    assert report(anyone).total > after.total


def test_a_full_disk_keeps_everything_up_to_the_last_flush(root, workload):
    disk = root.mkdir("oprofile_data")
    mount = 'mount -t tmpfs -o size=128M none "$0"; echo status $?; cat'
    holder = root.start("unshare", "--mount", "sh", "-c", mount, disk)
    if "status 0" not in read_until(holder.stdout, "status"):
        pytest.skip("cannot mount a tmpfs")
    inside = ["nsenter", f"--target={holder.pid}", "--mount", "--wd"]
    operf = start_long_recording(root, workload, *inside)
    root.refused(*inside, "cp", "/dev/zero", disk / "filler")

    assert "space" in operf.finish(status=None).stderr
    found = report(root, prefix=inside)
    assert_shares(found.symbols, SHARES)
    assert "ended early" in found.stderr


def cut_in_half(data):
    return data[: len(data) // 2]


def flip_a_bit(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


@pytest.mark.parametrize("damage", [cut_in_half, flip_a_bit])
def test_a_damaged_segment_costs_only_itself(root, cgroup, workload, damage):
    session = f"--session-dir={root.dir}/oprofile_data"
    root.run("opcontrol", session, f"--event={CLOCK}", f"--cgroup={cgroup}", "--start")
    root.run(workload("shares"), 200, cgroup=cgroup)
    root.run("opcontrol", "--dump")
    before, older = report(root).symbols, samples_on_disk(root)
    root.run(workload("family"), 100, cgroup=cgroup)
    root.run("opcontrol", "--stop")
    segment = max(set(samples_on_disk(root)) - set(older), key=os.path.getsize)
    segment.write_bytes(damage(segment.read_bytes()))

    found = report(root)
    assert found.symbols >= before
    assert segment.name in found.stderr and "damaged" in found.stderr


def test_a_program_with_damaged_sections_costs_only_its_own_names(anyone, workload):
    # Section headers lie at the end of a file, and a program runs without them.
    damaged = anyone.dir / "damaged"
    shutil.copy(workload("family"), damaged)
    os.truncate(damaged, damaged.stat().st_size - 1000)
    script = '"$0" 200; ./damaged 100'
    anyone.run("operf", EVENTS, "sh", "-c", script, workload("shares"))
    found = report(anyone)
    assert_shares(found.symbols, SHARES)
    assert found.images["damaged"] > 200
    assert str(damaged) in found.stderr


def test_noise_in_a_debug_file_never_costs_a_sample(box, workload):
    debug = box.dir / "names.debug"
    box.run("objcopy", "--only-keep-debug", workload("shares"), debug)
    link = f"--add-gnu-debuglink={debug}"
    box.run("objcopy", "--strip-all", link, workload("shares"), "stripped")
    whole = debug.read_bytes()
    debug.unlink()
    box.run("operf", EVENTS, "./stripped", 50)
    total, noise = report(box).total, random.Random(1)
    for _ in range(40):
        data = bytearray(whole)
        for _ in range(40):
            data[noise.randrange(len(data))] = noise.randrange(256)
        debug.write_bytes(data)
        assert report(box).total == total
