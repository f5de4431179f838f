"""Samples agree with what workloads measured, and with perf."""

import collections
import math
import os
import shutil
import signal
from pathlib import Path

import pytest
from expect import CLOCK, PERIOD, SHARES, SIGMAS, assert_shares, assert_spent, truth
from report import report, stats

EVENTS = f"--events={CLOCK}"
IDLE_LOOP = {"default_idle", "native_safe_halt", "pv_native_safe_halt", "intel_idle"}
IDLE_LOOP |= {"acpi_safe_halt", "cpu_do_idle", "cpuidle_enter_state", "poll_idle"}
IDLE_LOOP |= {"default_idle_call", "do_idle", "mwait_idle"}


def assert_accounted_for(box, *options):
    counters = stats(box, *options)
    gone = counters["filtered"] + counters["dropped"]
    assert counters["received"] == counters["stored"] + gone
    assert counters["stored"] == report(box, *options).total > 0


@pytest.mark.parametrize("rate", [[], [EVENTS], ["--frequency=997"]], ids=str)
def test_operf_reports_known_shares(anyone, workload, rate):
    anyone.run("operf", *rate, workload("shares"), 500)
    found = report(anyone)
    assert_shares(dict(found.symbols), SHARES)  # with no excuse for the displaced
    assert sum(found.symbols[name] for name in SHARES) > 0.9 * found.user
    assert_accounted_for(anyone)


@pytest.mark.parametrize("limited", [False, True], ids=["machine", "cgroup"])
def test_opcontrol_reports_known_shares(root, workload, request, limited):
    cgroup = request.getfixturevalue("cgroup") if limited else None
    session = f"--session-dir={root.dir}/session"
    shares = root.start_waiting(workload("shares"), 500, cgroup=cgroup)
    limit = [f"--cgroup={cgroup}"] if limited else []
    root.run("opcontrol", session, f"--event={CLOCK}", *limit, "--start")
    used = truth(shares.finish())
    root.run("opcontrol", "--dump")
    symbols = report(root, session, workload("shares")).symbols
    assert_shares(dict(symbols), SHARES)
    assert_spent(symbols, used, sum(used.values()))
    root.run("opcontrol", "--shutdown")
    assert_accounted_for(root, session)


def test_processes_far_shorter_than_the_period_are_sampled(root, workload):
    """On a busy machine each sample is a draw, so 15% needs some 700 of them."""
    program = workload("short_processes")
    result = root.run("operf", "--events=cpu-clock", "--frequency=97", program, 6000)
    found = report(root)
    assert found.total == pytest.approx(truth(result)["total"] * 97e-9, rel=0.15)
    assert found.symbols["short_lived"] >= 0.95 * found.images["short_processes"] > 0
    assert_accounted_for(root)


def test_bursts_after_long_sleeps_get_their_share(anyone, workload):
    result = anyone.run("operf", EVENTS, workload("bursts"), 200)
    assert_spent(report(anyone).symbols, ["burst"], truth(result)["burst"])


def test_bursts_get_their_share_of_a_system_wide_recording(root, workload):
    program = workload("bursts")
    operf = root.start_operf(EVENTS, "--system-wide")
    result = root.run(program, 200)
    operf.send_signal(signal.SIGINT)
    operf.finish()
    assert_spent(report(root, program).symbols, ["burst"], truth(result)["burst"])


def idle_seconds(cpu):
    lines = [line.split() for line in Path("/proc/stat").read_text().splitlines()]
    ticks = next(int(words[4]) for words in lines if words[0] == f"cpu{cpu}")
    return ticks / os.sysconf("SC_CLK_TCK")


@pytest.mark.alone
def test_interrupt_work_on_an_idle_cpu_shows_but_the_idle_loop_does_not(root, workload):
    program, cpu = workload("interrupts"), max(os.sched_getaffinity(0))
    operf = root.start_operf(EVENTS, "--system-wide")
    before = idle_seconds(cpu)
    root.run("taskset", "-c", cpu, program, 2000)
    idle = idle_seconds(cpu) - before
    operf.send_signal(signal.SIGINT)
    operf.finish()
    if idle < 1:
        pytest.skip(
            f"needs a CPU that is mostly idle; CPU {cpu} was for {idle:.2f} s of 2"
        )
    symbols = report(root, "tgid:0", f"cpu:{cpu}").symbols
    assert any(name.startswith(("tcp_", "__tcp_")) for name in symbols)
    assert not IDLE_LOOP & set(symbols)
    assert symbols.total() < idle * 1e9 / PERIOD / 4
    assert_accounted_for(root)


def perf_symbols(root, comm, *command):
    perf = ["unshare", "--mount", "perf"]  # which mounts tracefs
    record = ["record", "-o", "perf.data", "-N", "-e", "cpu-clock", "-c", PERIOD]
    root.run(*perf, *record, "--", *command)
    script = ["script", "-i", "perf.data", "-F", "ip,sym", f"--comms={comm}"]
    lines = root.run(*perf, *script).stdout
    return collections.Counter(line.split(maxsplit=1)[1] for line in lines.splitlines())


@pytest.mark.skipif(not shutil.which("perf"), reason="needs perf")
def test_top_kernel_functions_agree_with_perf(root, workload):
    # One run seen by both, since shares vary between runs with the caches.
    job = [workload("kernel_heavy"), 1000]
    theirs = perf_symbols(
        root, "kernel_heavy", "operf", "--events=cpu-clock:257000", *job
    )
    ours = report(root).symbols
    for name in {name for seen in (ours, theirs) for name, _ in seen.most_common(3)}:
        share = (ours[name] + theirs[name]) / (ours.total() + theirs.total())
        variance = share * (1 - share) * (1 / ours.total() + 1 / theirs.total())
        difference = ours[name] / ours.total() - theirs[name] / theirs.total()
        assert abs(difference) <= SIGMAS * math.sqrt(variance), (name, ours, theirs)
