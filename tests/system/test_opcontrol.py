"""opcontrol's settings, its actions, and the sequences that other tools run."""

import fcntl
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from expect import CLOCK, SHARES, assert_shares, assert_spent, truth
from report import report
from sandbox import NOBODY, children_of, has_ended, is_running, wait_until

SESSION = "--session-dir=data"


def daemonrc(box, name="daemonrc"):
    return box.home / ".oprofile" / name


def status(box, *words):
    """The daemon's lines, without those of any service on this machine."""
    text = box.run("opcontrol", "--status", *words).stdout
    return text.partition("\nService ")[0].splitlines()


def daemon_pid(box, *words):
    return int(status(box, *words)[0].rpartition("pid ")[2])


@pytest.fixture
def idle(sandbox):
    """Whoever runs the tests, with a session directory set and no daemon."""
    box = sandbox(os.geteuid())
    box.run("opcontrol", SESSION)
    return box


class Bench:
    """Root, set up to record nothing but one cgroup."""

    def __init__(self, box, cgroup, program):
        self.box, self.cgroup, self.program = box, cgroup, program
        self.control(SESSION, f"--cgroup={cgroup}", f"--event={CLOCK}")

    def control(self, *words, **options):
        return self.box.run("opcontrol", *words, **options)

    def work(self, milliseconds=200):
        """Returns the nanoseconds that it really took."""
        result = self.box.run(self.program, milliseconds, cgroup=self.cgroup)
        return sum(truth(result).values())

    def samples(self, *words):
        symbols = report(self.box, SESSION, *words).symbols
        return sum(symbols[name] for name in SHARES)

    def assert_holds(self, nanoseconds, *words):
        assert_spent(report(self.box, SESSION, *words).symbols, SHARES, nanoseconds)


@pytest.fixture
def bench(root, cgroup, workload):
    return Bench(root, cgroup, workload("shares"))


@pytest.mark.parametrize("words", [[], ["--help"], ["-?"]])
def test_help_goes_to_stderr(idle, words):
    result = idle.run("opcontrol", *words)
    assert "--start" in result.stderr
    assert result.stdout == ""


def test_version_and_event_list(idle):
    version = idle.run("opcontrol", "-v").stdout
    assert re.match(r"\S*opcontrol: oprofile \S+ compiled on ", version)
    listing = idle.run("opcontrol", "--list-events").stdout
    assert listing == idle.run("ophelp").stdout
    assert listing.startswith('oprofile: available events for CPU type "')
    assert re.search(r"^cpu-clock: .*\n\t.* \(min count: 10000\)$", listing, re.M)


def test_ophelp_answers_for_one_event(idle):
    default = idle.run("ophelp", "-d").stdout.strip()
    assert default in ["cycles:100000:0:1:1", f"cpu-clock:{10**9 // 997}:0:1:1"]
    idle.run("opcontrol", f"--event={default}")
    assert "unknown event" in idle.refused("ophelp", "no_such_event")


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs Intel's tables")
def test_ophelp_lists_codes_and_masks(idle):
    skylake = {"LIBPFM_FORCE_PMU": "skl"}
    assert idle.run("ophelp", "-r", env=skylake).stdout == "Intel Skylake\n"
    assert int(idle.run("ophelp", "longest_lat_cache", env=skylake).stdout) == 0x2E
    assert "\t0x41: (name=MISS) " in idle.run("ophelp", env=skylake).stdout


def test_settings_persist_and_combine(idle):
    idle.run("opcontrol", "--setup", "-e", "page-faults:10", "-p", "kernel,cpu,")
    idle.run("opcontrol", "-e", "TIMER", "--event", "faults:0x10:0:0", "-c", "010")
    idle.run("opcontrol", "--image=/bin/a,b", "--frequency=1000", "--no-vmlinux")
    idle.run("opcontrol", "--buffer-size=9", "--buffer-watershed=8")
    idle.run("opcontrol", "--cpu-buffer-size=7", "--kernel-range=1,f")
    idle.run("opcontrol", "--s390hwsampbufsize=2", "--debug-dir=x", "--debug-dir=/y")
    assert status(idle) == [
        "Daemon not running",
        f"Session-dir: {idle.dir}/data",
        "Event 0: cpu-clock:1000000:0:1:1",
        "Event 1: faults:16:0:0:1",
        "Separate options: library kernel cpu",
        "vmlinux file: none",
        f"Image filter: /bin/a,{idle.dir}/b",
        "Call-graph depth: 8",
        "Buffer size: 9",
        "CPU buffer watershed: 8",
        "CPU buffer size: 7",
        "Frequency: 1000 Hz",
        f"Debug directories: {idle.dir}/x,/y",
    ]
    assert {"CALLGRAPH=8", "NR_CHOSEN=2"} < set(daemonrc(idle).read_text().split())
    idle.run("opcontrol", "--image=all", "--separate=none")
    assert {"Image filter: none", "Separate options: none"} < set(status(idle))


@pytest.mark.parametrize(
    "words, message",
    [
        (["--sta"], '^Unknown option "--sta"'),
        (["start"], '^Unknown option "start"'),
        (["--event"], "missing argument"),
        (["--event=NO_SUCH:5000"], "NO_SUCH.*unknown event"),
        (["--event=cpu-clock:10"], "minimum of 10000"),
        (["-e", "cpu-clock", "-e", "timer"], "duplicate"),
        (["--vmlinux=/no/vmlinux"], "/no/vmlinux"),
        (["--vmlinux=/bin/sh", "--start"], "/bin/sh"),
        (["--cgroup=/tmp"], "not a cgroup"),
        (["--unwind=dwarf"], "unknown unwinder"),
        (["--separate=threads"], "threads"),
        (["--frequency=0"], "from 1 to"),
        (["--session-dir="], "empty"),
        (["--xen=/boot/xen"], "Xen"),
        (["--dump"], "only with --start"),
        (["--start", "--stop"], "one action"),
        (["--verbose"], "only with --start"),
        (["--verbose=loud", "--start"], "loud"),
    ],
)
def test_bad_line_saves_nothing(idle, words, message):
    before = daemonrc(idle).read_text()
    result = idle.run("opcontrol", "--callgraph=3", *words, status=1)
    assert re.search(message, result.stderr)
    assert result.stderr.count("\n") == 1
    assert daemonrc(idle).read_text() == before
    assert not (idle.dir / "data").exists()


def test_hardware_event_is_refused_where_it_cannot_be_sampled(box):
    if box.run("ophelp", "-d").stdout.startswith("cycles"):
        box.run("opcontrol", "--event=CPU_CLK_UNHALTED:100000")
    elif list(Path("/sys/bus/event_source/devices").glob("*/events/cpu?cycles")):
        pytest.skip("the PMU opens but does not interrupt")
    else:
        assert "cpu-clock" in box.refused("opcontrol", "-e", "CPU_CLK_UNHALTED:100000")


def test_an_unwinder_implies_stacks_unless_a_depth_is_chosen(idle):
    for words, depth in [
        ("--unwind=auto", 0),
        ("--unwind=fp", 4096),
        ("--callgraph=0 --unwind=copy", 0),
        ("--callgraph=7", 7),
        ("--unwind=fp", 7),
    ]:
        assert not idle.run("opcontrol", *words.split()).stderr
        assert f"Call-graph depth: {depth}" in status(idle)


def test_a_depth_beyond_the_limit_is_lowered_aloud(idle):
    assert "5000 counts as 4096" in idle.run("opcontrol", "--callgraph=5000").stderr
    assert "Call-graph depth: 4096" in status(idle)


def test_a_stored_unwinder_does_not_turn_stacks_on_again(bench):
    bench.control("--unwind=fp")
    bench.control("--callgraph=0", "--start")
    bench.control("--shutdown")
    stats = bench.box.run("opreport", SESSION, "--stats").stdout
    assert "Run: " in stats and "unwound" not in stats


def test_status_cancels_the_rest_of_the_line(idle):
    assert "Call-graph depth: 0" in status(idle, "--callgraph=4", "--start")
    assert status(idle)[0] == "Daemon not running"
    assert "Call-graph depth: 0" in status(idle)


def test_actions_without_a_daemon(idle):
    for action in ["--stop", "--shutdown", "-h"]:
        assert idle.run("opcontrol", action).stderr == "Daemon not running\n"
    for action in ["--deinit", "--reset"]:
        assert idle.run("opcontrol", action).stderr == ""
    assert "No current session" in idle.run("opcontrol", "--save=x").stderr
    assert idle.refused("opcontrol", "--dump").startswith("Unable to complete dump")
    assert "No options" in idle.refused("opcontrol", "--setup")


@pytest.mark.parametrize("name", [".", "daemonrc"])
def test_settings_of_another_user_are_not_trusted(root, name):
    root.run("opcontrol", SESSION)
    os.chown(daemonrc(root, name), NOBODY, -1)
    assert "not trusted" in root.refused("opcontrol", "--reset")


def test_broken_daemonrc_is_named_and_can_be_bypassed(idle):
    daemonrc(idle).write_text("\nCALLGRAPH=many\n")
    assert f"{daemonrc(idle)}: line 2" in idle.refused("opcontrol", "--status")
    idle.run("opcontrol", SESSION, "--shutdown")


def test_reset_is_refused_while_another_program_holds_the_lock(box):
    box.mkdir("data")
    box.start_operf(SESSION, "cat")
    pid = (box.dir / "data/lock").read_text().strip()
    assert pid in box.refused("opcontrol", SESSION, "--reset")
    assert box.run("opcontrol", SESSION, "--shutdown").stderr == "Daemon not running\n"
    with open(box.dir / "data/lock") as lock, pytest.raises(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_ordinary_user_is_told_the_cure(unprivileged, paranoia):
    if paranoia <= 0:
        pytest.skip("this kernel lets anyone sample the whole system")
    assert "perf_event_paranoid" in unprivileged.refused("opcontrol", "--init")
    message = unprivileged.refused("opcontrol", SESSION, "--start")
    assert "perf_event_paranoid" in message
    assert not daemonrc(unprivileged).exists()


def test_start_dump_stop_and_shutdown(bench):
    assert bench.control("--start").stdout.splitlines() == [
        "Using 2.6+ OProfile kernel interface.",
        f"Using log file {bench.box.dir}/data/samples/oprofiled.log",
        "Daemon started.",
        "Profiler running.",
    ]
    pid = int((bench.box.dir / "data/lock").read_text())
    processes = [pid, *children_of(pid)]
    assert status(bench.box)[0] == f"Daemon running: pid {pid}"
    took = bench.work(500)
    bench.control("--dump")
    assert_shares(report(bench.box, SESSION).symbols, SHARES)
    bench.assert_holds(took)

    assert bench.control("--stop").stdout == "Stopping profiling.\n"
    assert status(bench.box)[0] == f"Daemon paused: pid {pid}"
    before = bench.samples()
    bench.work()
    bench.control("--dump")
    assert bench.samples() == before

    assert bench.control("--start").stdout == "Profiler running.\n"
    took += bench.work()
    ending = bench.control("--shutdown")
    assert ending.stdout == "Stopping profiling.\nKilling daemon.\n"
    assert not any(map(is_running, processes))
    bench.assert_holds(took)


def test_daemon_started_paused_samples_only_after_start(bench):
    assert "Profiler running" not in bench.control("--start-daemon", "-V").stdout
    bench.work()
    bench.control("--start")
    took = bench.work()
    bench.control("--deinit")
    bench.assert_holds(took)


def test_the_chosen_unwinder_is_remembered_and_used(bench):
    bench.control("--callgraph=20", "--unwind=fp", f"--events={CLOCK}")
    assert "Unwinder: fp" in status(bench.box)
    bench.control("--start")
    bench.work(20)
    bench.control("--shutdown")
    assert "by frame pointers" in bench.box.run("opreport", SESSION, "--stats").stdout


def test_a_pause_is_one_gap(bench):
    def timed():
        words = ["opreport", SESSION, "--format=json", "--by=time"]
        return json.loads(bench.box.run(*words).stdout)

    def gaps():
        return [(gap["cause"], gap["duration"] / 1e9) for gap in timed()["gaps"]]

    bench.control("--start-daemon")
    time.sleep(0.2)
    asked = time.time()
    bench.control("--start")
    bench.work(20)
    before = time.time()
    bench.control("--stop")
    inside = time.time()
    time.sleep(0.6)
    bench.control("--dump")
    ((cause, so_far),) = gaps()
    assert cause == "paused" and so_far >= 0.6
    time.sleep(0.6)
    shortest = time.time() - inside
    bench.control("--start")
    longest = time.time() - before
    bench.work(20)
    bench.control("--shutdown")

    ((cause, length),) = gaps()
    assert cause == "paused" and shortest <= length <= longest
    assert timed()["time"]["duration"] / 1e9 <= time.time() - asked


def test_save_and_reset_while_sampling(bench):
    bench.control("--start")
    saved = bench.work(300)
    assert bench.control("--save=one").stdout == "Signalling daemon... done\n"
    bench.work()
    taken = bench.control("--save=one", status=1).stderr
    assert re.match("session .*one already exists", taken)
    bench.control("--save=../up", status=1)
    assert bench.control("--reset").stdout == "Signalling daemon... done\n"
    took = bench.work(100)
    bench.control("--shutdown")
    bench.assert_holds(took)
    bench.assert_holds(saved, "session:one")


def test_new_settings_wait_for_shutdown(bench):
    bench.control("--start")
    assert "after --shutdown" in bench.control("--separate=cpu").stderr
    bench.control("--session-dir=other")
    bench.control("--stop")
    bench.control("--start")
    assert "Separate options: none" in status(bench.box)
    assert daemonrc(bench.box, "daemonrc_new").exists()
    assert "Killing daemon." in bench.control("--shutdown").stdout
    assert not daemonrc(bench.box, "daemonrc_new").exists()
    assert "Separate options: cpu" in status(bench.box)
    assert f"Session-dir: {bench.box.dir}/other" in status(bench.box)


def test_each_session_directory_has_its_own_daemon(bench):
    bench.control("--start")
    odd = "o dd\n,#'\\x41=" + "x" * 200
    second = bench.control("--start", f"--session-dir={odd}", "--separate=cpu")
    assert "runs on" in second.stderr
    assert daemon_pid(bench.box) == int((bench.box.dir / odd / "lock").read_text())
    assert "Separate options: none" in status(bench.box, SESSION)
    bench.control("--shutdown")
    assert "Killing daemon." in bench.control(SESSION, "--shutdown").stdout


def test_killed_daemon_leaves_nothing_in_the_way(bench):
    bench.control("--start")
    took = bench.work()
    bench.control("--dump")
    pid = daemon_pid(bench.box)
    processes = [pid, *children_of(pid)]
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: all(map(has_ended, processes)), "the daemon to die")
    assert status(bench.box)[0] == "Daemon not running"
    bench.control("--start")
    took += bench.work()
    bench.control("--shutdown")
    bench.assert_holds(took)


def test_shutdown_spares_the_process_that_a_stale_lock_names(idle):
    bystander = idle.start("cat")
    (idle.mkdir("data") / "lock").write_text(f"{bystander.pid}\n")
    assert idle.run("opcontrol", "--shutdown").stderr == "Daemon not running\n"
    bystander.finish(status=0)


def test_shutdown_kills_a_daemon_that_hangs(bench):
    bench.control("--start")
    pid = daemon_pid(bench.box)
    processes = [pid, *children_of(pid)]
    for process in processes:
        os.kill(process, signal.SIGSTOP)
    assert "is killed" in bench.control("--shutdown").stderr
    wait_until(lambda: all(map(has_ended, processes)), "the daemon to die")


def test_another_user_cannot_steer_the_daemon(bench, unprivileged):
    bench.control("--start")
    theirs = f"--session-dir={bench.box.dir}/data"
    for action in ["--dump", "--stop", "--reset", "--shutdown"]:
        message = unprivileged.refused("opcontrol", theirs, action)
        assert message.startswith("Normal users are limited")
    assert status(bench.box)[0].startswith("Daemon running")


def make_vmlinux(box, build_id):
    """A stripped file that a kernel's sections and build-id pass off as one."""
    source = '.section .init.text,"ax"\n.globl _stext\n_stext: .byte 0\n'
    source += '.section __ksymtab,"a"\n.byte 0\n.section __ex_table,"a"\n.byte 0\n'
    flags = ["-nostdlib", "-static", "-s", "-Wl,-e,_stext"]
    command = ["gcc", *flags, f"-Wl,--build-id=0x{build_id}", "-xassembler", "-"]
    path = box.dir / "vmlinux"
    subprocess.run([*command, "-o", path], input=source, text=True, check=True)
    return path


@pytest.fixture
def kernel_build_id():
    notes = Path("/sys/kernel/notes").read_bytes()
    found = re.search(b"\4\0\0\0\x14\0\0\0\3\0\0\0GNU\0(.{20})", notes, re.S)
    return found[1].hex() if found else pytest.skip("the kernel has no build-id")


def test_vmlinux_of_another_build_is_refused(idle, kernel_build_id):
    make_vmlinux(idle, "ab" * 20)
    message = idle.refused("opcontrol", "--vmlinux=vmlinux")
    assert "ab" * 20 in message and kernel_build_id in message
    assert "vmlinux file: none" in status(idle)


def test_autotest_sequence(bench, kernel_build_id):
    vmlinux = make_vmlinux(bench.box, kernel_build_id)
    bench.control("--setup", f"--vmlinux={vmlinux}", "--event=default")
    for action in ["--shutdown", "--reset", "--start"]:
        bench.control(action)
    bench.work(500)
    in_kernel = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=4000"]
    bench.box.run(*in_kernel, cgroup=bench.cgroup)
    bench.control("--stop")
    bench.control("--dump")
    assert report(bench.box, SESSION, vmlinux).total > 0
    summary = bench.box.run("opreport", SESSION, "--long-filenames").stdout
    assert str(bench.program) in summary
    assert "Killing daemon." in bench.control("--shutdown").stdout


def test_percona_sequence(bench):
    bench.control("--init")
    bench.control("--start", "--no-vmlinux")
    took = bench.work()
    bench.control("--stop")
    bench.control("--dump")
    pid = daemon_pid(bench.box)
    for process in [pid, *children_of(pid)]:
        os.kill(process, signal.SIGTERM)
    bench.control("--save=1")
    words = ["--demangle=smart", "--merge", "tgid", "session:1", bench.program]
    bench.assert_holds(took, *words)


def test_eclipse_sequence(bench):
    words = ["--separate=library,", f"--image={bench.program}", "--callgraph=0"]
    bench.control("--setup", "--no-vmlinux", f"--event={CLOCK}:0:0:1", *words)
    bench.control("--start")
    took = bench.work()
    bench.box.run("awk", "BEGIN { while (i++ < 3e6); }", cgroup=bench.cgroup)
    bench.control("--shutdown")
    bench.assert_holds(took)
    assert not [name for name in report(bench.box, SESSION).images if "awk" in name]
