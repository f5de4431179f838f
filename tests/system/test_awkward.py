"""Recording in awkward surroundings, and while things change underfoot."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from expect import CLOCK, SHARES, assert_as_told, assert_shares
from report import report, stats
from sandbox import collector_of, one_cpu, read_until, wait_until, wait_until_idle

EVENTS = f"--events={CLOCK}"


def start_daemon(root, cgroup, *prefix):
    session = f"--session-dir={root.dir}/oprofile_data"
    settings = [session, f"--event={CLOCK}", f"--cgroup={cgroup}"]
    root.run(*prefix, "opcontrol", *settings, "--start")


def daemon_pid(root):
    return int((root.dir / "oprofile_data/lock").read_text())


def unshare(root, *options):
    if root.run("unshare", *options, "true", status=None).returncode:
        pytest.skip(f"cannot unshare {options}")
    return ["unshare", *options]


def assert_recorded(box, result):
    assert_as_told(report(box).symbols, result)


def test_closed_streams_cost_no_profile_and_stay_closed(box, workload):
    box.run("operf", EVENTS, workload("shares"), 100)
    for _ in range(20):
        box.run("sh", "-c", "operf no-such-command 2>&-", status=127)
    assert_shares(report(box).symbols, SHARES)
    box.run("sh", "-c", "operf test ! -e /proc/self/fd/0 <&-")


def test_an_unwritable_greeting_is_no_failure(box):
    sleeper = box.start("sleep", 60)
    box.run("sh", "-c", f"operf --pid={sleeper.pid} --duration=10ms >/dev/full")


def test_operf_dies_of_the_interrupt_that_killed_its_command(box, workload):
    command = ["sh", "-c", '"$0" 100; kill -INT $$', workload("shares")]
    operf = ["env", "--default-signal", "operf", EVENTS]
    box.run(*operf, *command, status=-signal.SIGINT)
    assert_shares(report(box).symbols, SHARES)
    box.run(*operf, "sh", "-c", "exit 130", status=130)


def test_a_users_directory_stays_theirs_through_a_run_with_sudo(root, user, workload):
    user.run("operf", EVENTS, workload("family"), 50)
    command = ["operf", EVENTS, workload("shares"), 100]
    assert "another user" in root.refused(*command, cwd=user.dir)
    result = root.run(*command, cwd=user.dir, env={"SUDO_UID": str(user.uid)})
    assert {path.stat().st_uid for path in user.dir.rglob("*")} == {user.uid}
    assert_recorded(user, result)
    user.run(*command)


@pytest.mark.parametrize("offset", [-1, 1000])
def test_a_time_namespace_changes_nothing(root, workload, offset):
    inside = unshare(root, "--time", f"--monotonic={offset}", "--fork")
    shares = root.start_waiting(workload("shares"), 200)
    operf = root.start(*inside, "operf", EVENTS, f"--pid={shares.pid}")
    read_until(operf.stderr, "Profiler started")
    result = shares.finish()
    operf.finish()
    assert_recorded(root, result)


def test_processes_outside_a_pid_namespace_get_no_names(root, workload):
    inside = unshare(root, "--pid", "--fork", "--mount-proc")
    program = workload("shares")
    operf = root.start(*inside, "operf", EVENTS, "--system-wide", "--duration=1")
    read_until(operf.stderr, "Profiler started")
    root.run(program, 200)
    operf.finish()
    found = report(root)
    assert found.images["[outside this pid namespace]"] > 100
    assert not set(SHARES) & set(found.symbols)
    assert "record on the host" in found.stderr
    assert "no known mapping" not in found.stderr


def test_the_proc_of_another_pid_namespace_is_refused(root):
    inside = unshare(root, "--pid", "--fork")
    assert "/proc" in root.refused(*inside, "operf", "-s", "--duration=10ms")


@pytest.mark.parametrize("removed", ["samples/current", "samples"])
def test_a_removed_session_is_made_again(root, cgroup, workload, removed):
    start_daemon(root, cgroup)
    shutil.rmtree(root.dir / "oprofile_data" / removed)
    result = root.run(workload("shares"), 200, cgroup=cgroup)
    root.run("opcontrol", "--dump")
    assert_recorded(root, result)


def test_flushes_resume_after_a_save_on_a_full_disk(root, cgroup, workload):
    disk = root.mkdir("oprofile_data")
    mount = 'mount -t tmpfs -o nr_inodes=40 none "$0"; echo status $?; cat'
    holder = root.start(*unshare(root, "--mount"), "sh", "-c", mount, disk)
    assert "status 0" in read_until(holder.stdout, "status")
    inside = ["nsenter", f"--target={holder.pid}", "--mount", "--wd"]
    start_daemon(root, cgroup, *inside)
    try:
        root.refused(*inside, "touch", *(disk / f"filler{i}" for i in range(40)))
        assert "saved x, but" in root.refused(*inside, "opcontrol", "--save=x")
        root.run(*inside, "sh", "-c", "rm oprofile_data/filler*")
        root.run(workload("shares"), 100, cgroup=cgroup)
        opreport = [*inside, "opreport", "-l"]
        wait_until(
            lambda: "seventy" in root.run(*opreport, status=None).stdout, "a flush"
        )
    finally:
        root.run(*inside, "opcontrol", "--shutdown", status=None)


def test_the_daemon_keeps_no_working_directory_busy(root, cgroup):
    start_daemon(root, cgroup)
    for pid in daemon_pid(root), collector_of(daemon_pid(root)):
        assert os.readlink(f"/proc/{pid}/cwd") == "/"


def test_a_killed_collector_shows_and_the_next_follows_orphans(root, workload):
    script = 'exec 3<&0; ("$0" 200 wait <&3 &) | cat'
    operf = root.start("operf", EVENTS, "sh", "-c", script, workload("shares"))
    read_until(operf.stdout, "ready")
    wait_until_idle(operf.pid)  # the collector has heard of the orphan
    os.kill(collector_of(operf.pid), signal.SIGKILL)
    current = root.dir / "oprofile_data/samples/current"
    wait_until(lambda: len(list(current.glob("*.seg"))) > 1, "the next collector")
    assert_recorded(root, operf.finish())
    assert "ended early" in report(root).stderr


def test_a_command_outside_its_cgroup_is_explained(root, cgroup, workload):
    result = root.run("operf", f"--cgroup={cgroup}", workload("shares"), 20)
    assert f"inside the cgroup {cgroup}" in result.stderr


def test_dead_mappings_do_not_pile_up(root, workload):
    together = one_cpu()
    churn = root.start(*together, workload("awkward"), 100, "churn")
    read_until(churn.stdout, "ready")
    sleeper = root.start("sleep", 60)
    operf = root.start(*together, "operf", EVENTS, f"--pid={churn.pid},{sleeper.pid}")
    read_until(operf.stderr, "Profiler started")
    status = Path(f"/proc/{collector_of(operf.pid)}/status")

    def peak_kib():
        return int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1])

    before = peak_kib()
    result = churn.finish()
    # Kept, its 300,000 mappings would take over 30 MB.
    assert peak_kib() - before < 15_000
    operf.send_signal(signal.SIGINT)
    operf.finish()
    assert_recorded(root, result)
    assert stats(root)["lost_process_records"] == 0


def copy_of_plugin(box, workload, *flags):
    library = box.dir / "plugin.so"
    shutil.copy(workload("plugin", "-shared", "-fPIC", *flags), library)
    return library


def test_a_library_unlinked_just_before_the_end_is_named(anyone, workload):
    for _ in range(4):
        library = copy_of_plugin(anyone, workload)
        anyone.run("operf", EVENTS, workload("awkward"), 2, "brief", library)
        assert {"major_part", "minor_part"} & set(report(anyone).symbols)


def test_a_deleted_library_is_named_after_its_mapping_was_split(root, cgroup, workload):
    library = copy_of_plugin(root, workload, "-falign-functions=4096")
    program = workload("awkward")
    start_daemon(root, cgroup)
    host = root.start(program, 400, "split", library, cgroup=cgroup)
    read_until(host.stdout, "ready")
    result = host.finish()
    root.run("opcontrol", "--dump")
    assert_recorded(root, result)


def recreate(root, cgroup, log):
    """As a service's restart does. Returns once it is being sampled again."""
    path = root.dir / "oprofile_data/samples" / log
    before = path.read_text().count("opened again")
    cgroup.rmdir()
    cgroup.mkdir()
    wait_until(lambda: path.read_text().count("opened again") > before, "new events")


def test_a_cgroup_that_is_created_anew_is_recorded_again(root, cgroup, workload):
    start_daemon(root, cgroup)
    before = root.run(workload("family"), 200, cgroup=cgroup)
    recreate(root, cgroup, "oprofiled.log")
    after = root.run(workload("shares"), 200, cgroup=cgroup)
    root.run("opcontrol", "--stop")
    recreate(root, cgroup, "oprofiled.log")
    root.run(workload("shares"), 200, cgroup=cgroup)
    root.run("opcontrol", "--shutdown")
    assert_recorded(root, before)
    assert_recorded(root, after)
    assert "ended early" not in report(root).stderr


def test_a_command_is_still_followed_with_new_events(root, cgroup, workload):
    script = 'echo ready; cat; echo $$ >"$1/cgroup.procs"; "$0" 200'
    command = ["sh", "-c", script, workload("shares"), cgroup]
    operf = root.start("operf", EVENTS, f"--cgroup={cgroup}", *command)
    read_until(operf.stdout, "ready")
    recreate(root, cgroup, "operf.log")
    root.run(workload("family"), 50, cgroup=cgroup)
    assert_recorded(root, operf.finish())
    assert "family" not in report(root).images


def test_threads_born_while_attaching_are_sampled_once(user, workload):
    relay = user.start(workload("awkward"), 400, "relay")
    read_until(relay.stdout, "ready")
    operf = user.start_operf(EVENTS, f"--pid={relay.pid}")
    result = relay.finish()
    operf.finish()
    assert_recorded(user, result)


def test_an_attached_recording_says_when_it_falls_short(user, workload, paranoia):
    if paranoia <= 0:
        pytest.skip("this machine lets everyone sample whole CPUs")
    relay = user.start(workload("awkward"), 400, "relay")
    read_until(relay.stdout, "ready")
    slow = ["--events=cpu-clock:5000000", "--duration=2"]
    assert "samples cover" in user.run("operf", *slow, f"--pid={relay.pid}").stderr


@pytest.mark.skipif(os.cpu_count() > 8, reason="many CPUs get smaller rings")
def test_a_starved_collector_keeps_up_with_hundreds_of_execs(user, workload):
    script = 'read _; for i in $(seq 150); do env true; done; "$0" 50'
    on_one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    command = [*on_one_cpu, "sh", "-c", script, workload("shares")]
    operf = user.start_operf(EVENTS, *command)
    current = user.dir / "oprofile_data/samples/current"
    wait_until(current.exists, "the session")
    collector = collector_of(operf.pid)
    os.kill(collector, signal.SIGSTOP)
    operf.stdin.write("\n")
    operf.stdin.flush()
    read_until(operf.stdout, "ten")
    os.kill(collector, signal.SIGCONT)
    operf.finish()
    assert stats(user)["lost_process_records"] == 0
    assert_shares(report(user).symbols, SHARES, at_least=100)
