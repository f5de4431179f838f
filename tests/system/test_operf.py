"""operf: what it records, and how it treats its target."""

import os
import re
import signal
import time

import pytest
from expect import (
    CLOCK,
    PERIOD,
    SHARES,
    assert_as_told,
    assert_samples,
    assert_shares,
    truth,
)
from report import report, stats
from sandbox import one_cpu, read_until, wait_until

EVENTS = f"--events={CLOCK}"
CPUS = sorted(os.sched_getaffinity(0))


def assert_recorded(box, result, *selection):
    assert_as_told(report(box, *selection).symbols, result)


def interrupt(operf):
    operf.send_signal(signal.SIGINT)
    return operf.finish()


def test_threads_forks_and_execs_of_a_command_are_followed(anyone, workload):
    assert_recorded(anyone, anyone.run("operf", EVENTS, workload("family"), 500))


def test_threads_forks_and_execs_after_attaching_are_followed(anyone, workload):
    family = anyone.start_waiting(workload("family"), 500)
    operf = anyone.start_operf(EVENTS, f"--pid={family.pid}")
    result = family.finish()
    operf.finish()  # it ends with its target
    assert_recorded(anyone, result)


def test_a_command_is_recorded_without_its_neighbours(anyone, workload):
    anyone.start(workload("family"), 1000)
    anyone.run("operf", EVENTS, workload("shares"), 200)
    images = report(anyone).images
    assert images["shares"] and "family" not in images


def test_several_pids_are_recorded_and_no_others(anyone, workload):
    shares = anyone.start_waiting(workload("shares"), 300)
    family = anyone.start_waiting(workload("family"), 300)
    other = anyone.start_waiting(workload("overloads"), 100)
    operf = anyone.start_operf(EVENTS, f"--pid={shares.pid},{family.pid}")
    other.finish()
    results = [shares.finish(), family.finish()]
    operf.finish()
    for result in results:
        assert_recorded(anyone, result)
    assert "overloads" not in report(anyone).images


def test_interrupting_operf_leaves_an_attached_process_running(anyone, workload):
    shares = anyone.start_waiting(workload("shares"), 10)
    operf = anyone.start_operf(f"--pid={shares.pid}")
    assert "Profiling done." in interrupt(operf).stderr
    assert set(truth(shares.finish())) == set(SHARES)


def test_system_wide_recording_names_old_and_new_processes(root, workload):
    old, program = root.start_waiting(workload("shares"), 300), workload("family")
    operf = root.start_operf(EVENTS, "--system-wide")
    results = {workload("shares"): old.finish(), program: root.run(program, 300)}
    interrupt(operf)
    for path, result in results.items():
        assert_recorded(root, result, path)


def test_a_cgroup_is_recorded_with_its_children_and_nothing_else(
    root, cgroup, workload
):
    shares, family = workload("shares"), workload("family")
    (cgroup / "child").mkdir()
    operf = root.start_operf(EVENTS, f"--cgroup={cgroup}")
    result = root.run(shares, 300, cgroup=cgroup / "child")
    root.run(family, 300)
    interrupt(operf)
    assert_recorded(root, result)
    assert "family" not in report(root).images
    # The outsider's 1,200 samples never left the kernel.
    assert stats(root)["received"] < 1.5 * sum(truth(result).values()) / PERIOD


@pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
def test_only_the_listed_cpus_are_recorded(anyone, workload):
    both = 'taskset -c "$0" "$1" 300; taskset -c "$2" "$3" 100 >/dev/null'
    command = [
        "sh",
        "-c",
        both,
        CPUS[1],
        workload("shares"),
        CPUS[0],
        workload("family"),
    ]
    assert_recorded(anyone, anyone.run("operf", EVENTS, f"--cpu={CPUS[1]}", *command))
    assert "family" not in report(anyone).images


def early_and_late(workload, pause):
    """A command that runs `family` at once, and `shares` after that pause."""
    script = f'"$0" 50 >/dev/null; {pause}; "$1" 200'
    return ["sh", "-c", script, workload("family"), workload("shares")]


def test_a_delay_leaves_out_the_start(anyone, workload):
    command = early_and_late(workload, "sleep 2.5")
    result = anyone.run("operf", EVENTS, "--delay=1.5", *command)
    assert_recorded(anyone, result)
    assert "family" not in report(anyone).images


def test_a_duration_leaves_out_the_end(box, workload):
    operf = box.start_operf(EVENTS, "--duration=1", *early_and_late(workload, "cat"))
    log = box.dir / "oprofile_data/samples/operf.log"
    wait_until(lambda: "samples stored" in log.read_text(), "the recording's end")
    assert truth(operf.finish())
    images = report(box).images
    assert images["family"] and "shares" not in images


@pytest.mark.parametrize("duration, seconds", [("250ms", 0.25), ("1", 1)])
def test_a_duration_ends_an_attached_recording(anyone, workload, duration, seconds):
    together = one_cpu()
    shares = anyone.start(*together, workload("shares"), 60_000, "wait")
    read_until(shares.stdout, "ready")
    os.write(shares.stdin.fileno(), b"\n")
    start = time.monotonic()
    operf = [*together, "operf", EVENTS]
    anyone.run(*operf, f"--pid={shares.pid}", f"--duration={duration}")
    assert time.monotonic() - start >= seconds
    assert shares.poll() is None
    assert 0 < report(anyone).total < 1.5 * seconds * 1e9 / PERIOD


@pytest.mark.parametrize("status", [0, 1, 42])
def test_the_exit_status_is_the_commands(anyone, status):
    anyone.run("operf", "sh", "-c", f"exit {status}", status=status)


def test_death_by_a_signal_shows_in_the_exit_status(box):
    result = box.run("operf", "sh", "-c", "kill -TERM $$", status=None)
    assert result.returncode in (-signal.SIGTERM, 128 + signal.SIGTERM)


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "QUIT", "USR1"])
def test_signals_are_passed_on_and_the_profile_is_kept(anyone, workload, name):
    script = f'trap "exit 7" {name}; "$0" 100; echo ready; while :; do sleep 0.01; done'
    # A shell cannot trap a signal that our own caller left ignored.
    operf = anyone.start(
        "env",
        "--default-signal",
        "operf",
        EVENTS,
        "sh",
        "-c",
        script,
        workload("shares"),
    )
    read_until(operf.stdout, "ready")
    operf.send_signal(signal.Signals[f"SIG{name}"])
    operf.finish(status=7)
    found = report(anyone)
    assert_shares(found.symbols, SHARES)
    assert "ended early" not in found.stderr


INHERITED = "Umask|Uid|Gid|Groups|SigBlk|SigIgn|Cap.*|NoNewPrivs|Seccomp|Cpus_allowed"


@pytest.mark.parametrize(
    "probe",
    [
        ["grep", "-E", f"^({INHERITED}):", "/proc/self/status"],
        ["cat", "/proc/self/limits", "/proc/self/cgroup", "/proc/self/oom_score_adj"],
        ["ls", "/proc/self/fd"],
        ["env"],
        ["nice"],
        ["pwd"],
    ],
    ids=["signals", "limits", "descriptors", "environment", "priority", "directory"],
)
def test_the_target_starts_as_it_would_without_us(anyone, probe):
    unusual = ["prlimit", "--nofile=200:", "env", "--block-signal=USR2,TERM"]
    unusual += ["--ignore-signal=HUP,CHLD", "ODD=a b\n"]
    with open(os.devnull) as extra:
        plain = anyone.run(*unusual, *probe, pass_fds=[extra.fileno()])
        recorded = anyone.run(*unusual, "operf", *probe, pass_fds=[extra.fileno()])
    assert plain.stdout and recorded.stdout == plain.stdout


def test_the_command_keeps_its_streams_and_options(box):
    result = box.run("operf", "cat", "-E", input="text\n")
    assert result.stdout == "text$\n"
    assert "operf: Profiler started\n" in result.stderr
    assert result.stderr.endswith("\nProfiling done.\n")


def test_a_new_recording_turns_the_last_into_previous(anyone, workload):
    for name in ["overloads", "family", "shares"]:
        anyone.run("operf", EVENTS, workload(name), 50)
    ours = {"overloads", "family", "shares"}
    assert ours & set(report(anyone).images) == {"shares"}
    assert ours & set(report(anyone, "session:previous").images) == {"family"}


def test_append_adds_to_the_current_session(box, workload):
    box.run("operf", EVENTS, workload("shares"), 100)
    before = report(box).symbols["seventy"]
    result = box.run("operf", EVENTS, "--append", workload("shares"), 200)
    assert_samples(report(box).symbols["seventy"] - before, truth(result)["seventy"])
    assert not (box.dir / "oprofile_data/samples/previous").exists()


def test_a_session_directory_may_have_any_name_and_is_private(anyone, workload):
    directory = anyone.mkdir("a b,c:d\n\u00e9")
    option = f"--session-dir={directory}"
    result = anyone.run("operf", option, EVENTS, workload("shares"), 100)
    assert_recorded(anyone, result, option)
    assert not (anyone.dir / "oprofile_data").exists()
    assert (directory / "samples/current").stat().st_mode & 0o077 == 0


def test_the_header_names_the_default_event(anyone, workload):
    anyone.run("operf", workload("shares"), 100)
    header = anyone.run("opreport").stdout
    assert re.search(r"^Counted (cpu-clock|cycles) events", header, re.MULTILINE)


@pytest.mark.parametrize("mark", ["spreads", "stays"])
def test_build_ids_are_asked_for_only_if_that_harms_no_other_perf(root, workload, mark):
    library = workload("build_id_marks", "-shared", "-fPIC")
    env = {"LD_PRELOAD": str(library), "MARK": mark, "LOG": str(root.dir / "asked")}
    operf = root.start_operf(EVENTS, "--system-wide", env=env)
    result = root.run(workload("shares"), 200)
    interrupt(operf)
    assert (root.dir / "asked").exists() == (mark == "stays")
    assert_recorded(root, result, workload("shares"))
