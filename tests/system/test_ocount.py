"""ocount, against work of a known size and the kernel's other accounts."""

import os
import re
import resource
import signal
import time
from pathlib import Path

import pytest
from counting import counts
from sandbox import read_until

PAGES = 5000
START_UP = 300  # page faults that a small program takes besides, at most
FAULTS = ["--brief-format", "--events=page-faults"]


def start_ocount(box, *words):
    process = box.start("ocount", *words)
    read_until(process.stderr, "to stop counting")
    return process


def uncharged_seconds():
    """What interrupts and the hypervisor have taken, which only task-clock counts."""
    irq, softirq, steal = Path("/proc/stat").read_text().split()[6:9]
    return (int(irq) + int(softirq) + int(steal)) / os.sysconf("SC_CLK_TCK")


def test_task_clock_agrees_with_getrusage(anyone, workload):
    # The shell's `times` is its own getrusage, and that of its children.
    script = f"{workload('shares')} 500 >/dev/null; " * 2 + "times"
    before = uncharged_seconds()
    result = anyone.run("ocount", "-b", "-e", "task-clock", "bash", "-c", script)
    used = sum(map(float, re.findall(r"0m([\d.]+)s", result.stdout)))
    counted = counts(result)["task-clock"] / 1e9
    print(f"task-clock {counted:.4f} s, getrusage {used:.3f} s")
    assert used > 0.99
    assert 0.99 * used < counted < 1.01 * used + uncharged_seconds() - before


def test_a_command_is_counted_with_its_descendants(anyone, workload):
    script = f"{workload('faults')} {PAGES}; " * 3
    result = anyone.run("ocount", *FAULTS, "sh", "-c", script)
    assert 0 < counts(result)["page-faults"] - 3 * PAGES < 4 * START_UP


def test_the_long_format(root, workload):
    program = workload("faults")
    events = "page-faults,MAJOR-FAULTS:0:0:1"
    result = root.run("ocount", "-e", events, program, PAGES)
    blank, duration, subject, titles, first, second = result.stdout.splitlines()
    assert (blank, subject) == ("", f"Event counts (actual) for {program}:")
    assert re.fullmatch(r"Events were actively counted for \d+ nanoseconds.", duration)
    assert titles == f"\t{'Event':26}{'Count':25}% time counted"
    assert re.fullmatch(r"\tpage-faults {15}5,\d\d\d {20}100.00", first)
    assert second == f"\t{'major-faults:0:0:1':26}{'0':25}100.00"
    assert result.stderr == ""


def test_modes_divide_the_count(root):
    events = "page-faults,page-faults:0:1:0,page-faults:u"
    # The kernel touches the buffer first, as it fills it.
    dd = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=1"]
    both, kernel, user = counts(root.run("ocount", "-be", events, *dd)).values()
    assert kernel + user == both
    assert kernel >= 2**20 / resource.getpagesize() > user


def test_a_user_is_told_when_the_kernel_is_left_out(user, paranoia):
    if paranoia < 2:
        pytest.skip("the kernel is open to users")
    assert "user code only" in user.run("ocount", *FAULTS, "true").stderr
    for asked in [["-e", "page-faults:0:1:1", "touch", "ran"], ["-s"]]:
        assert "perf_event_paranoid" in user.refused("ocount", *asked)
    assert not (user.dir / "ran").exists()


def test_processes_are_counted_until_they_end(anyone, workload):
    sizes = [PAGES, 2 * PAGES]
    work = [anyone.start_waiting(workload("faults"), size) for size in sizes]
    pids = ",".join(str(process.pid) for process in work)
    ocount = start_ocount(anyone, *FAULTS, "--separate-thread", "-p", pids)
    for process in work:
        process.finish()
    found = counts(ocount.finish())
    for process, size in zip(work, sizes):
        assert 0 <= found[f"{process.pid},page-faults"] - size < START_UP


@pytest.mark.parametrize("option, pages", [("-p", PAGES), ("-r", 0)])
def test_only_a_process_list_includes_children(box, workload, option, pages):
    script = f"echo ready; read x; {workload('faults')} {PAGES}; echo done; read x"
    shell = box.start("sh", "-c", script)
    read_until(shell.stdout, "ready")
    ocount = start_ocount(box, *FAULTS, option, shell.pid)
    os.write(shell.stdin.fileno(), b"\n")
    read_until(shell.stdout, "done")
    ocount.send_signal(signal.SIGINT)
    assert 0 <= counts(ocount.finish())["page-faults"] - pages < 2 * START_UP


def test_each_cpu_counts_the_time_that_passed(root):
    start = time.monotonic()
    found = counts(root.run("ocount", "-bsc", "-e", "cpu-clock", "-i", "1000:1"))
    passed = time.monotonic() - start
    assert len(found) == os.cpu_count()
    assert all(0.85 < count / 1e9 < passed for count in found.values())
    one = root.run("ocount", "-cC", "0", "-e", "cpu-clock", "-i", "100:1").stdout
    assert "for the specified CPU(s):" in one
    assert re.findall(r"^\tcpu-clock +(\d+) ", one, re.M) == ["0"]


def test_intervals_hold_their_own_counts(box, workload):
    script = f"{workload('faults')} {PAGES}; sleep 0.5; " * 2
    text = box.run("ocount", *FAULTS, "-i", "100", "sh", "-c", script).stdout
    rows = re.findall(r"\ntimestamp,(\d+)\npage-faults,(\d+),", text)
    assert len(rows) >= 4
    assert all(abs(int(stamp) - time.time()) < 60 for stamp, _ in rows)
    assert 0 < sum(int(count) for _, count in rows) - 2 * PAGES < 5 * START_UP


@pytest.mark.parametrize("interval", ["120:2", "0.12s:2"])
def test_the_last_interval_ends_the_command(box, interval):
    text = box.run("ocount", "-i", interval, "sleep", "1000").stdout
    assert text.count("Current time (seconds since epoch): ") == 2


def test_a_duration_ends_the_count_and_not_the_command(box, workload):
    script = f"read go; {workload('faults')} {PAGES}; exit 7"
    ocount = box.start("ocount", *FAULTS, "--duration=50ms", "sh", "-c", script)
    told = re.search(r"page-faults,(\d+),", read_until(ocount.stdout, "page-faults,"))
    ocount.finish(7)
    assert int(told[1]) < PAGES / 2
    assert "intervals" in box.refused("ocount", "--duration=1", "-i", "100", "true")


def test_the_commands_status_and_signals_pass_through(box):
    assert counts(box.run("ocount", *FAULTS, "sh", "-c", "exit 7", status=7))
    assert "cannot run nosuch" in box.run("ocount", "nosuch", status=127).stderr
    script = "trap 'exit 9' TERM; echo ready; while :; do sleep 0.05; done"
    ocount = box.start("ocount", *FAULTS, "sh", "-c", script)
    read_until(ocount.stdout, "ready")
    ocount.terminate()
    assert counts(ocount.finish(9))


def test_the_command_is_left_as_it_was(box):
    signals = ["grep", "Sig[BI]", "/proc/self/status"]  # a shell changes its own
    for look in signals, ["sh", "-c", "ls /proc/$$/fd; ulimit -n"]:
        assert box.run("ocount", "-f", "out", *look).stdout == box.run(*look).stdout
    assert "Event counts (actual) for /" in (box.dir / "out").read_text()
    assert "No space left" in box.refused("ocount", "-f", "/dev/full", "true")


@pytest.mark.parametrize(
    "words, cause",
    [
        ("-e page-fualts touch ran", "did you mean page-faults"),
        ("-e page-faults:3 touch ran", "no unit masks"),
        ("-e software/config=999/ touch ran", "cannot count"),
        ("-s touch ran", "exactly one"),
        ("", "exactly one"),
        ("-t touch ran", "--separate-thread needs"),
        ("-c touch ran", "--separate-cpu needs"),
        ("-i 1.5 touch ran", "--time-interval takes"),
        ("-i 1x touch ran", "is not a duration"),
        ("-i 100:0 touch ran", "--time-interval takes"),
        ("-C 8000", "not online"),
        ("-p 4194303", "no process 4194303"),
        ("-r 4194303", "no thread 4194303"),
        ("-f no/where touch ran", "cannot write no/where"),
    ],
)
def test_bad_input_is_refused_before_anything_changes(box, words, cause):
    box.run("sh", "-c", "echo earlier >out")
    assert cause in box.refused("ocount", "-f", "out", *words.split())
    assert (box.dir / "out").read_text() == "earlier\n"
    assert not (box.dir / "ran").exists()
