"""oprofiled --config, kept to a cgroup of the test's own."""

import contextlib
import os
import re
import resource
import shutil
import signal
import socket
import time
from pathlib import Path

import pytest
from expect import SHARES, assert_shares, assert_spent, truth
from report import report, stats
from sandbox import TIMEOUT_SECONDS, children_of, has_ended, is_running, read_until, wait_until
from segment_reader import read_session

HERTZ = 1000
PERIOD = 10**9 // HERTZ


class Service:
    """prefix, such as nsenter, goes before each of our programs."""

    def __init__(self, box, cgroup, shares):
        self.box, self.cgroup, self.shares = box, cgroup, shares
        self.dir = box.mkdir("disk") / "history"
        self.file = box.dir / "oprofiled.conf"
        self.log_file = box.dir / "log"
        self.prefix = []
        self.systemd = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.systemd.bind(str(box.dir / "notify"))
        self.systemd.settimeout(TIMEOUT_SECONDS)
        self.configure()

    def configure(self, **changes):
        keys = {"session_dir": self.dir, "cgroup": self.cgroup, "frequency": HERTZ}
        lines = (f"{key} = {value}\n" for key, value in {**keys, **changes}.items())
        self.file.write_text("".join(lines))

    def launch(self, *wrapper, **env):
        env["NOTIFY_SOCKET"] = self.systemd.getsockname()
        words = [*self.prefix, *wrapper, "oprofiled", f"--config={self.file}"]
        with self.log_file.open("a") as log:
            self.process = self.box.start(*words, env=env, stderr=log)

    def told(self):
        """The next message to systemd."""
        lines = self.systemd.recv(4096).decode().splitlines()
        return dict(line.split("=", 1) for line in lines)

    def ready(self):
        told = self.told()
        assert told["READY"] == "1", self.log()
        return told["STATUS"]

    def start(self, *wrapper, **env):
        self.launch(*wrapper, **env)
        return self.ready()

    def reload(self):
        before = time.monotonic()
        self.process.send_signal(signal.SIGHUP)
        told = self.told()
        assert told["RELOADING"] == "1"
        assert before <= int(told["MONOTONIC_USEC"]) / 1e6 + 1e-3
        return self.ready()

    def stop(self):
        self.process.terminate()
        self.process.finish()

    def log(self):
        return self.log_file.read_text()

    def control(self, *words, **options):
        words = ["opcontrol", *words, f"--service={self.file}"]
        return self.box.run(*self.prefix, *words, **options)

    def health(self):
        lines = self.control("--status").stdout.splitlines()
        return dict(line.strip().partition(": ")[::2] for line in lines)

    def counts(self):
        found = re.findall(r"(\d+) (\w+)", self.health()["Samples"])
        return {name: int(number) for number, name in found}

    def collector(self):
        wait_until(lambda: "Service running" in self.health(), "a collector")
        (pid,) = children_of(self.process.pid)
        return pid

    def work(self, program=None, cgroup=None, milliseconds=250):
        """Run a workload, and return the nanoseconds in its three functions."""
        words = [program or self.shares, milliseconds]
        return sum(truth(self.box.run(*words, cgroup=cgroup or self.cgroup)).values())

    def report(self, *words):
        return report(self.box, f"--session-dir={self.dir}", *words, prefix=self.prefix)

    def assert_holds(self, nanoseconds, *words, period=PERIOD):
        assert_spent(self.report(*words).symbols, SHARES, nanoseconds, period)

    def mount_own_disk(self):
        mount = 'mount -t tmpfs -o size=4M none "$0"; echo status $?; cat'
        words = ["unshare", "--mount", "sh", "-c", mount, self.dir.parent]
        holder = self.box.start(*words)
        if "status 0" not in read_until(holder.stdout, "status"):
            pytest.skip("cannot mount a tmpfs")
        self.prefix = ["nsenter", f"--target={holder.pid}", "--mount"]

    @contextlib.contextmanager
    def spoilt_disk(self, how):
        disk = self.dir.parent
        if how == "full":
            self.box.refused(*self.prefix, "cp", "/dev/zero", disk / "filler")
            yield "No space left"
            self.box.run(*self.prefix, "rm", disk / "filler")
        else:
            self.box.run(*self.prefix, "mount", "-o", "remount,ro", disk)
            yield "Read-only"
            self.box.run(*self.prefix, "mount", "-o", "remount,rw", disk)


@pytest.fixture
def service(root, cgroup, workload):
    made = Service(root, cgroup, workload("shares"))
    with made.systemd:
        yield made
    if made.log_file.exists():
        print(made.log())


def test_it_records_stacks_and_shows_its_health(service):
    service.configure(user="nobody", group="nogroup")
    assert f"at {HERTZ} Hz, with stacks" in service.start()
    assert service.health()["Last flush"] == "none yet"
    used = service.work(milliseconds=300)
    service.control("--dump")

    service.assert_holds(used)
    found = service.report()
    assert_shares(found.symbols, SHARES)
    assert stats(service.box, f"--session-dir={service.dir}")["stacks_whole"] > 240
    health = service.health()
    assert health["Service running"] == f"pid {service.process.pid}"
    assert service.counts() == dict(stored=found.total, lost=0, dropped=0, waiting=0)
    assert f"for {found.total} samples since 2" in health["Disk used"]
    assert health["Last flush"].endswith(" ago")
    assert health["Collector restarts"] == health["Images left out"] == "0"
    pids = f"{service.process.pid},{service.collector()}"
    resident = sum(map(int, service.box.run("ps", "-orss=", "-p", pids).stdout.split()))
    assert float(health["Memory"].split()[0]) == pytest.approx(resident / 1024, abs=2)
    assert "Trouble" not in health

    service.stop()
    assert "ended early" not in service.report().stderr
    assert "Service not running" in service.health()
    assert "not running" in service.control("--dump", status=1).stderr
    assert re.fullmatch(r"(<6>[a-zN].*\n)+", service.log())


def test_the_shipped_file_states_the_defaults(service, source_dir):
    shipped = (source_dir / "daemon/oprofiled.conf").read_text()
    assert re.findall(r"(?m)^\w.*", shipped) == ["user = opscope", "group = opscope"]
    lines = re.findall(r"(?m)^#((?:freq|event|stacks|keep|max)\S* = .*\n)", shipped)
    assert len(lines) == 7
    place = f"session-dir={service.dir}\ncgroup={service.cgroup}\n"
    service.file.write_text(place)
    default = service.start()
    assert default.endswith("at 97 Hz, with stacks")
    service.file.write_text(place + "".join(lines))
    assert service.reload() == default


@pytest.mark.parametrize(
    "key, value, cause",
    [
        ("event", "cpu-clok", "did you mean cpu-clock"),
        ("user", "no-such-user", "there is no user"),
        ("vmlinux", "/no/such/file", "No such file"),
        ("max_age", "30", "lacks a unit"),
    ],
)
def test_a_check_names_the_line(service, key, value, cause):
    check = ["oprofiled", "--check-config", f"--config={service.file}"]
    assert service.box.run(*check).stderr == ""
    service.configure(**{key: value})
    message = service.box.refused(*check)
    assert f"{service.file}: line 4: " in message and cause in message
    assert not service.dir.exists()


def test_a_start_fails_for_what_waiting_cannot_cure(service):
    start = ["oprofiled", f"--config={service.file}"]
    assert "no settings as options" in service.box.refused(*start, "--frequency=5")
    service.configure(cgroup=service.box.dir / "none")
    assert service.box.refused(*start).startswith(f"<3>{service.file}: line 2: cgroup")
    service.configure(vmlinux="/no/such/file")
    service.start()
    assert f"in use by process {service.process.pid}" in service.box.refused(*start)


def test_a_reload_changes_rate_event_and_cgroup_and_loses_nothing(service):
    first, second = service.cgroup / "first", service.cgroup / "second"
    first.mkdir()
    second.mkdir()
    other = Path(shutil.copy(service.shares, service.box.dir / "other"))
    service.configure(cgroup=first, event="cpu-clock")
    service.start()
    before = service.work(cgroup=first)
    service.configure(cgroup=second, event="task-clock", frequency=4000, stacks="off")
    assert "task-clock at 4000 Hz, without stacks" in service.reload()
    service.work(cgroup=first)
    after = service.work(other, cgroup=second)
    service.stop()

    service.assert_holds(before, "event:cpu-clock")
    service.assert_holds(after, "event:task-clock", period=PERIOD // 4)
    assert "shares" not in service.report("event:task-clock").images
    assert "ended early" not in service.report().stderr


def test_a_refused_reload_changes_nothing(service):
    service.start()
    collector = service.collector()
    used = service.work()
    for changes, cause in [
        ({"frequncy": 5}, "line 4: unknown key"),
        ({"session_dir": service.box.dir}, "line 1: session-dir: a reload cannot"),
    ]:
        service.configure(**changes)
        assert cause in service.reload()
        assert re.search(f"<3>not reloaded.*{cause}.*\n$", service.log())

    # With room to read the file, but not to open that many events.
    events = "cpu-clock,task-clock,page-faults,minor-faults,major-faults,cs"
    service.configure(event=events, stacks="off")
    pid, limit = service.process.pid, resource.RLIMIT_NOFILE
    taken = {int(fd) for fd in os.listdir(f"/proc/{pid}/fd")}
    free = [fd for fd in range(max(taken) + 6) if fd not in taken]
    resource.prlimit(pid, limit, (free[4], resource.prlimit(pid, limit)[1]))
    assert re.search("not reloaded.*cannot sample.*Too many open", service.reload())

    assert service.collector() == collector
    assert f"at {HERTZ} Hz, with stacks" in service.health()["Rate"]
    used += service.work()
    service.stop()
    service.assert_holds(used)


def test_the_check_before_a_reload_refuses_what_takes_a_restart(service):
    running = dict(user="nobody", group="nogroup")
    service.configure(**running)
    service.start()
    check = ["oprofiled", "--check-config", f"--config={service.file}"]
    env = {"MAINPID": str(service.process.pid)}
    service.configure(**running, frequency=5)
    service.box.run(*check, env=env)
    for key, value in dict(user="root", group="root", session_dir="/none").items():
        service.configure(**{**running, key: value})
        service.box.run(*check)
        message = service.box.refused(*check, env=env)
        assert f"{key.replace('_', '-')}: a reload cannot change it" in message


def test_a_reload_whose_collector_cannot_start_is_undone(service):
    service.configure(user="nobody")
    service.start()
    used = service.work()
    # Root is exempt, so only a new collector cannot start its thread.
    pid, limit = service.process.pid, resource.RLIMIT_NPROC
    plenty = resource.prlimit(pid, limit)
    resource.prlimit(pid, limit, (0, plenty[1]))
    service.configure(user="nobody", frequency=4000)
    assert re.match("not reloaded.*temporarily unavailable", service.reload())
    resource.prlimit(pid, limit, plenty)
    service.collector()
    used += service.work()
    service.stop()
    service.assert_holds(used)


def test_other_recorders_work_beside_it_and_leave_the_history_alone(service):
    box, history = service.box, f"--session-dir={service.dir}"
    service.start()
    box.run("opcontrol", "--start", "--session-dir=own", f"--cgroup={service.cgroup}")
    used = service.work()
    box.run("operf", service.shares, 50)
    assert report(box).symbols["seventy"]
    box.run("opcontrol", "--dump")
    total = report(box, "--session-dir=own").total
    assert f"\nSamples: {total} stored" in box.run("opcontrol", "--status").stdout
    box.run("opcontrol", "--reset")
    box.run("opcontrol", "--shutdown")

    def assert_refusals():
        for words in [
            ["opcontrol", history, "--reset"],
            ["opcontrol", history, "--save=away"],
            ["opcontrol", history, "--start"],
            ["opcontrol", history, "--stop"],
            ["opcontrol", history, "--shutdown"],
            ["operf", history, "true"],
        ]:
            assert "the service's history" in box.refused(*words)

    assert_refusals()
    service.stop()
    assert_refusals()
    service.assert_holds(used)


def test_opcontrol_remembers_a_group_and_passes_it_on(root, cgroup):
    assert "no group" in root.refused("opcontrol", "--group=no-such-group")
    root.run("opcontrol", "--group=nogroup", "--session-dir=own", f"--cgroup={cgroup}")
    root.run("opcontrol", "--start")
    assert "\nGroup: nogroup\n" in root.run("opcontrol", "--status").stdout
    root.run("opcontrol", "--shutdown")
    assert (root.dir / "own/samples/current").group() == "nogroup"
    root.run("opcontrol", "--group=none")
    assert "Group:" not in root.run("opcontrol", "--status").stdout


def test_stalled_clients_hold_up_nothing(service):
    service.start()
    with contextlib.ExitStack() as stack:
        for _ in range(40):
            client = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            stack.enter_context(client).connect(str(service.dir / "control"))
        used = service.work()
        service.control("--dump")
        service.assert_holds(used)
        assert "recording" in service.reload()
        service.stop()


def test_it_outlasts_killed_collectors(service):
    service.start()
    used = service.work()
    service.control("--dump")
    for _ in range(7):
        os.kill(pid := service.collector(), signal.SIGKILL)
        wait_until(lambda: has_ended(pid), "the collector to end")
    service.collector()
    used += service.work()
    assert service.health()["Collector restarts"] == "7"
    service.stop()
    service.assert_holds(used)
    assert service.log().count("<4>the collector died: Killed") == 7


def test_it_waits_out_a_lack_of_descriptors(service):
    service.start()
    pid, limit = service.process.pid, resource.RLIMIT_NOFILE
    collector = service.collector()
    plenty = resource.prlimit(pid, limit)
    resource.prlimit(pid, limit, (len(os.listdir(f"/proc/{pid}/fd")) - 2, plenty[1]))
    os.kill(collector, signal.SIGKILL)
    wait_until(lambda: "Too many open" in service.health().get("Trouble", ""), "EMFILE")
    assert "Service waiting" in service.health()
    assert "Too many open" in service.control("--dump", status=1).stderr
    resource.prlimit(pid, limit, plenty)
    service.collector()
    used = service.work()
    service.stop()
    service.assert_holds(used)


def test_a_killed_broker_loses_nothing_and_hinders_no_start(service):
    service.start()
    used = service.work()
    orphan = service.collector()
    os.kill(orphan, signal.SIGSTOP)
    try:
        service.process.kill()
        service.process.wait()
        service.launch()
        time.sleep(0.1)  # Usually long enough for it to find the lock taken.
    finally:
        os.kill(orphan, signal.SIGCONT)
    assert "recording" in service.ready()
    wait_until(lambda: has_ended(orphan), "the orphan to end")
    used += service.work()
    service.stop()
    service.assert_holds(used)


@pytest.fixture
def deadly(service, workload):
    """A program that the collectors of the started service die of."""
    deadly = Path(shutil.copy(workload("shares", "-O2"), service.box.dir / "dead\nly"))
    service.start(
        LD_PRELOAD=str(workload("crash_on_file", "-shared", "-fPIC")),
        CRASH_ON=str(deadly),
        ASAN_OPTIONS="verify_asan_link_order=0",
    )
    return deadly


def test_a_crash_on_an_image_costs_only_its_names(service, deadly):
    used = service.work()
    service.control("--dump")
    victim = service.box.start(deadly, 60_000, cgroup=service.cgroup)
    wait_until(lambda: service.health()["Images left out"] != "0", "the crash")
    service.collector()
    used += service.work()
    victim.kill()
    health = service.health()
    service.stop()

    shown = f"{service.box.dir}/dead\\x0aly"
    assert health["Images left out"] == f"1, last {shown}"
    assert health["Collector restarts"] == "1"
    assert f"<4>going on without reading {shown}," in service.log()
    service.assert_holds(used)
    assert service.report().images["dead\nly"]


def test_a_crash_is_not_blamed_on_what_the_process_ran_before(service, deadly):
    shell = shutil.copy("/bin/sh", service.box.dir / "shell")
    script = 'i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done; exec "$0" 60000'
    os.kill(collector := service.collector(), signal.SIGSTOP)
    try:
        victim = service.box.start(shell, "-c", script, deadly, cgroup=service.cgroup)
        wait_until(lambda: deadly.samefile(f"/proc/{victim.pid}/exe"), "the exec")
    finally:
        os.kill(collector, signal.SIGCONT)
    wait_until(lambda: service.health()["Images left out"] != "0", "the crash")
    assert "shell" not in service.log()
    assert service.health()["Images left out"] == f"1, last {deadly.parent}/dead\\x0aly"


def test_a_damaged_segment_is_a_gap(service):
    service.start()
    history = ["opreport", "--history", f"--session-dir={service.dir}"]
    assert "opcontrol --service --dump" in service.box.refused(*history)
    for _ in range(3):
        service.work(milliseconds=20)
        service.control("--dump")
    session = service.dir / "samples/current"
    os.kill(collector := service.collector(), signal.SIGSTOP)  # no more flushes
    whole, lost = service.report().total, read_session(session)[1]
    os.truncate(sorted(session.glob("*.seg"))[1], 100)

    text = service.box.run(*history, "--by=comm,time:5s", "comm:shares*").stdout
    assert re.match(r"Time: 2\d{3}-", text)
    assert (
        len(re.findall("(?m)^Gap: .* not recorded: its segment is damaged$", text)) == 1
    )
    found = service.report("--history")
    (gap,) = (gap for gap in found.json["gaps"] if gap["cause"] == "damaged")
    assert gap["duration"] == lost.runs[0].end - lost.runs[0].begin
    assert found.total == whole - sum(count.samples for count in lost.counts)
    os.kill(collector, signal.SIGCONT)


def test_a_rolled_up_caller_gets_no_inlined_frames(service, workload):
    program = workload("inlined_start", "-O2", "-g", "-fcf-protection=none")
    start = re.search(r"(\w+) T caller", service.box.run("nm", program).stdout)[1]
    if "prelude" not in service.box.run("addr2line", "-fe", program, start).stdout:
        pytest.skip("this compiler starts the function with code of its own")

    def stacks():
        words = ["--inline", "--format=folded", f"--session-dir={service.dir}"]
        text = service.box.run("opreport", *words).stdout
        return set(re.findall(r";main;(.*;leaf)\b", text))

    def is_rolled_up():
        service.control("--dump")
        return not list(service.dir.glob("samples/current/00000001-*.seg"))

    service.start()
    service.box.run(program, cgroup=service.cgroup)
    service.control("--dump")
    assert stacks() == {"caller;relay (inlined);leaf"}
    service.configure(keep_seconds="1s")
    service.reload()
    time.sleep(1)
    wait_until(is_rolled_up, "the roll-up")
    assert stacks() == {"caller;leaf"}


def test_it_waits_for_its_cgroup_each_time(service):
    later = service.cgroup / "later"
    service.configure(cgroup=later)
    service.start()
    used = 0
    for times in [1, 2]:
        wait_until(lambda: "cgroup" in service.health().get("Trouble", ""), "trouble")
        service.work(milliseconds=100)  # in the parent, so not recorded
        later.mkdir()
        wait_until(lambda: service.log().count("opened again") == times, "new events")
        used += service.work(cgroup=later)
        later.rmdir()
    service.stop()
    service.assert_holds(used)


@pytest.mark.parametrize("how", ["full", "read-only"])
def test_it_starts_once_the_disk_can_be_written(service, how):
    service.mount_own_disk()
    if how == "full":
        remount = ["mount", "-o", "remount,nr_inodes=2", service.dir.parent]
        service.box.run(*service.prefix, *remount)
    with service.spoilt_disk(how) as cause:
        assert re.match(f"waiting to start: .*{cause}", service.start())
        if how == "full":
            remount[2] = "remount,nr_inodes=100"
            service.box.run(*service.prefix, *remount)
    wait_until(lambda: "recording" in service.ready(), "the start")
    used = service.work()
    service.stop()
    service.assert_holds(used)


def test_samples_wait_for_a_full_disk_through_reloads_and_kills(service):
    service.mount_own_disk()
    service.start()
    with service.spoilt_disk("full") as cause:
        used = service.work()
        assert cause in service.control("--dump", status=1).stderr
        os.kill(pid := service.collector(), signal.SIGKILL)
        wait_until(lambda: has_ended(pid), "the collector to end")
        service.collector()
        used += service.work()
        service.reload()
        assert cause in service.health()["Trouble"]
        waiting = service.counts()["waiting"]
    service.control("--dump")

    service.assert_holds(used)
    assert service.report().total == waiting
    assert service.counts() == dict(stored=waiting, lost=0, dropped=0, waiting=0)
    assert "Trouble" not in service.health()


@pytest.mark.long
def test_a_reload_applies_retention(service):
    service.start()
    service.work()
    service.control("--dump")
    other = Path(shutil.copy(service.shares, service.box.dir / "other"))
    service.configure(keep_seconds="1s", keep_minutes="1s", max_age="2s")
    service.reload()

    def has_aged():
        service.work(other)
        service.control("--dump")
        return "shares" not in service.report().images

    wait_until(has_aged, "the old samples to go")


@pytest.mark.long
def test_a_stuck_collector_is_replaced(service):
    service.start()
    os.kill(stuck := service.collector(), signal.SIGSTOP)
    time.sleep(110)
    assert is_running(stuck)
    wait_until(lambda: has_ended(stuck), "the stuck collector to be killed")
    service.collector()
    used = service.work()
    service.stop()
    service.assert_holds(used)


def test_operf_keeps_times_as_finely_as_asked(box, workload):
    for bad in ["500us", "0", "7ms", "2m", "soon"]:
        assert "--resolution" in box.refused("operf", f"--resolution={bad}", "true")
    box.run("operf", "--resolution=10ms", workload("shares"), 100)
    (segment,) = read_session(box.dir / "oprofile_data/samples/current")
    times = {count.time for count in segment.counts}
    assert segment.resolution == 10**7
    assert len(times) >= 10 and all(time % 10**7 == 0 for time in times)


@pytest.mark.long
def test_a_growing_map_is_read_often_enough_to_tell_its_lines_apart(service, workload):
    """Both functions have one address. At rest, the service would look once a second."""
    service.configure(frequency=97)
    service.start()
    time.sleep(1.5)
    spent = truth(service.box.run(workload("jit"), 3000, "map", cgroup=service.cgroup))
    service.control("--dump")
    os.unlink(f"/tmp/perf-{spent['pid']}.map")
    found = service.report().symbols
    assert sum(count for name, count in found.items() if "anon (" in name) <= 20
    assert_shares(found, {"first": 75, "second": 25})
