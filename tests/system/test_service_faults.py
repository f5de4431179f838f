"""The service under bad luck: it keeps what it flushed, and resumes by itself."""

import contextlib
import os
import random
import resource
import shutil
import signal
import socket
import time
from pathlib import Path

import pytest
from expect import assert_samples, truth
from report import Report
from sandbox import children_of, has_ended, is_running, read_until, wait_until

FREQUENCY = 1000
PERIOD = 10**9 // FREQUENCY
WORK_MS = 100


class Watched:
    """A service on a disk of its own, and jobs that each have their own image."""

    def __init__(self, box, cgroup, program):
        self.box, self.cgroup, self.program = box, cgroup, program
        self.disk = box.mkdir("disk")
        self.option = f"--session-dir={self.disk}/history"
        self.jobs = 0
        self.flushed = {}  # samples by job, which must never change
        self.unflushed = {}  # CPU time by job, of which any part may be there
        mount = 'mount -t tmpfs -o size=16M,mode=755 none "$0"; echo status $?; cat'
        holder = box.start("unshare", "--mount", "sh", "-c", mount, self.disk)
        if "status 0" not in read_until(holder.stdout, "status"):
            pytest.skip("cannot mount a tmpfs")
        self.inside = ["nsenter", f"--target={holder.pid}", "--mount", "--wd"]
        self.history = Path(f"/proc/{holder.pid}/root{self.disk}/history")
        self.session = self.history / "samples/current"
        (box.dir / "conf").write_text(
            f"session-dir = {self.disk}/history\n"
            f"cgroup = {cgroup}\nfrequency = {FREQUENCY}\n"
        )

    def run(self, *words, **options):
        return self.box.run(*self.inside, *words, **options)

    def start(self, *prefix):
        words = [*prefix, "oprofiled", f"--config={self.box.dir}/conf"]
        with open(self.box.dir / "log", "a") as log:
            self.broker = self.box.start(*self.inside, *words, stderr=log)

    def stop(self):
        assert self.broker.poll() is None, f"the service ended:\n{self.log()}"
        self.broker.terminate()
        return self.broker.finish(status=None).returncode

    def restart(self, *prefix):
        assert self.stop() in (0, 1)  # its last flush may have failed
        self.start(*prefix)

    def log(self):
        return (self.box.dir / "log").read_text()

    def collector(self):
        def living():
            assert self.broker.poll() is None, f"the service ended:\n{self.log()}"
            return list(filter(is_running, children_of(self.broker.pid)))

        return wait_until(living, "a collector")[0]

    def dump(self):
        return not self.run("opcontrol", self.option, "--dump", status=None).returncode

    def is_sampling(self):
        words = ["opcontrol", "--status", f"--service={self.box.dir}/conf"]
        return "Service running" in self.run(*words, status=None).stdout

    def await_health(self):
        """A new collector answers a dump a moment before its sampling is on."""
        wait_until(lambda: self.collector() and self.is_sampling(), "sampling")
        wait_until(lambda: self.collector() and self.dump(), "a flush to succeed")

    def work(self):
        self.jobs += 1
        name = f"job{self.jobs}"
        program = shutil.copy(self.program, self.box.dir / name)
        done = self.box.run(program, WORK_MS, cgroup=self.cgroup)
        self.unflushed[name] = sum(truth(done).values())
        return name

    def report(self):
        return Report(self.run("opreport", self.option, "--format=json", "--symbols"))

    def prove_working(self):
        """A new job gets its due, with names, and no earlier one has changed."""
        self.await_health()
        name = self.work()
        assert self.dump()
        found = self.report()
        assert_samples(found.images[name], self.unflushed.pop(name), PERIOD)
        rows = [row for row in found.json["rows"] if row["image"].endswith(name)]
        assert "seventy" in {row["symbol"] for row in rows}
        for job, used in self.unflushed.items():
            assert found.images[job] < 1.5 * used / PERIOD, f"{job} is doubled"
        self.flushed |= {job: found.images[job] for job in [name, *self.unflushed]}
        self.unflushed = {}
        assert {job: found.images[job] for job in self.flushed} == self.flushed
        return found

    def kill(self, victim):
        collector = self.collector()
        if victim != "collector":
            self.broker.kill()
            self.broker.wait()
        if victim != "broker":
            with contextlib.suppress(ProcessLookupError):
                os.kill(collector, signal.SIGKILL)
            wait_until(lambda: has_ended(collector), "the collector to die")
        if victim != "collector":
            self.start()  # as systemd would

    def gaps(self):
        return self.report().json["gaps"]


@pytest.fixture
def watched(root, cgroup, workload):
    service = Watched(root, cgroup, workload("shares"))
    service.start()
    service.prove_working()
    yield service
    print(service.log())


@pytest.mark.parametrize("rounds", [6, pytest.param(150, marks=pytest.mark.long)])
def test_sigkill_of_either_process_around_a_flush(watched, rounds):
    chance = random.Random(rounds)
    for number in range(rounds):
        watched.work()
        dump = watched.box.start(*watched.inside, "opcontrol", watched.option, "--dump")
        time.sleep(chance.uniform(0, 0.01))
        watched.kill(["collector", "broker", "both"][number % 3])
        dump.finish(status=None)
        assert "damaged" not in watched.prove_working().stderr


def test_sigkill_while_starting(watched):
    chance = random.Random(1)
    for _ in range(10):
        os.killpg(watched.broker.pid, signal.SIGKILL)
        watched.broker.wait()
        watched.start()
        time.sleep(chance.uniform(0, 0.03))
    watched.prove_working()


@pytest.mark.long
def test_a_collector_that_keeps_dying_is_still_replaced(watched):
    for _ in range(9):
        watched.kill("collector")
    watched.prove_working()


def test_the_time_without_a_service_is_shown_as_a_gap(watched):
    assert not watched.gaps()
    os.killpg(watched.broker.pid, signal.SIGKILL)
    time.sleep(2)
    watched.start()
    watched.prove_working()
    assert len(watched.gaps()) == 1


@contextlib.contextmanager
def full_disk(watched):
    assert watched.run("cp", "/dev/zero", watched.disk / "filler", status=None).stderr
    yield
    watched.run("rm", watched.disk / "filler")


@contextlib.contextmanager
def failing_writes(watched):
    """As when errors make a disk read-only, which open files do not prevent."""
    marked = watched.run("chattr", "+i", watched.session, status=None)
    if marked.returncode:
        pytest.skip("this tmpfs has no immutable flag")
    yield
    watched.run("chattr", "-i", watched.session)


@contextlib.contextmanager
def read_only_disk(watched):
    watched.run("mount", "-o", "remount,ro", watched.disk)
    yield
    watched.run("mount", "-o", "remount,rw", watched.disk)


@pytest.mark.parametrize("trouble", [full_disk, failing_writes])
def test_a_disk_that_takes_nothing_for_a_while(watched, trouble):
    with trouble(watched):
        missed = watched.work()
        time.sleep(1.5)
        assert not watched.dump()
        assert watched.report().images.items() >= watched.flushed.items()
    found = watched.prove_working()
    assert found.images[missed] or watched.gaps()


@pytest.mark.parametrize("trouble", [full_disk, read_only_disk])
def test_starting_on_a_disk_that_takes_nothing(watched, trouble):
    assert watched.stop() == 0
    with trouble(watched):
        before = watched.log()
        watched.start()
        wait_until(lambda: watched.log() != before, "a word from the service")
        assert watched.report().images.items() >= watched.flushed.items()
    watched.prove_working()


@contextlib.contextmanager
def lowered(pid, limit, value):
    usual = resource.prlimit(pid, limit)
    resource.prlimit(pid, limit, (value, usual[1]))
    yield
    with contextlib.suppress(ProcessLookupError):
        resource.prlimit(pid, limit, usual)


LIMITS = {
    "descriptors": (resource.RLIMIT_NOFILE, 8),
    "memory": (resource.RLIMIT_AS, 1 << 20),
}


@pytest.mark.parametrize("limit", LIMITS)
def test_a_limit_that_comes_and_goes(watched, limit):
    collector = watched.collector()
    with lowered(watched.broker.pid, *LIMITS[limit]):
        with lowered(collector, *LIMITS[limit]):
            watched.work()
            dump = watched.box.start(
                *watched.inside, "opcontrol", watched.option, "--dump"
            )
            watched.work()
        watched.kill("collector")  # so that another must start under the limit
        watched.work()
    dump.finish(status=None)
    watched.prove_working()


@pytest.mark.long
def test_starting_under_each_of_many_memory_limits(watched):
    for megabytes in range(16, 130, 3):
        watched.restart("prlimit", f"--as={megabytes << 20}:")
        watched.work()
        for pid in [watched.broker.pid, *children_of(watched.broker.pid)]:
            watched.box.run("prlimit", f"--pid={pid}", "--as=unlimited:", status=None)
        watched.prove_working()
    assert "memory" in watched.log()


@pytest.mark.long
def test_starting_under_each_of_many_descriptor_limits(watched):
    """The service raises a soft limit, and a hard one may not be lifted again."""
    for descriptors in range(6, 50):
        watched.restart("prlimit", f"--nofile={descriptors}")
        watched.work()
        watched.restart()
        watched.prove_working()
    assert "Too many open files" in watched.log()


def test_a_process_met_without_descriptors_gains_its_names_later(watched, workload):
    script = 'exec "$0" 1000000 work'
    with lowered(watched.collector(), *LIMITS["descriptors"]):
        words = ["sh", "-c", script, workload("churn")]
        busy = watched.box.start(*words, cgroup=watched.cgroup)
        read_until(busy.stdout, "ready")
        time.sleep(0.3)
    wait_until(
        lambda: watched.dump() and watched.report().symbols["churn_000000"], "a name"
    )


@pytest.mark.parametrize("forks", [2000, pytest.param(100000, marks=pytest.mark.long)])
def test_a_fork_storm(watched, workload, forks):
    """The collector is stopped for part of it, so that its rings overflow."""
    collector = watched.collector()
    storm = watched.box.start(workload("churn"), forks, "forks", cgroup=watched.cgroup)
    os.kill(collector, signal.SIGSTOP)
    watched.box.run(workload("storm"), 1, "now", "/bin/true", cgroup=watched.cgroup)
    os.kill(collector, signal.SIGCONT)
    storm.finish()
    watched.prove_working()
    counted = Report(watched.run("opreport", watched.option, "--format=json", "--stats"))
    assert counted.json["events"][0]["lost_process_records"]
    assert watched.collector() == collector


def test_a_manifest_damaged_or_removed_meanwhile_costs_nothing(watched):
    manifest = watched.session / "manifest"
    for damage in [lambda: os.truncate(manifest, 20), manifest.unlink]:
        for victim in [None, "both"]:
            damage()
            assert watched.report().images.items() >= watched.flushed.items()
            if victim:
                watched.kill(victim)
            assert "manifest" not in watched.prove_working().stderr


def test_a_segment_damaged_meanwhile_costs_only_itself(watched):
    older = set(watched.session.glob("*.seg"))
    lost = watched.work()
    assert watched.dump()
    segment = max(set(watched.session.glob("*.seg")) - older, key=os.path.getsize)
    os.truncate(segment, segment.stat().st_size // 2)
    watched.prove_working()
    for _ in range(20):  # enough for merges to pass over it
        assert watched.dump()
    found = watched.prove_working()
    assert "damaged" in found.stderr and lost in watched.flushed
    assert watched.gaps()


def test_clients_that_stall_hold_nothing_up(watched):
    (path,) = (path for path in watched.history.iterdir() if path.is_socket())
    folder = os.open(watched.history, os.O_PATH)  # its name is too long to connect to
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, folder)
        for number in range(100):
            client = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            stack.enter_context(client).connect(f"/proc/self/fd/{folder}/{path.name}")
            if number % 10 == 0:
                client.send(b"half a request")
        watched.prove_working()
        watched.kill("collector")
        watched.prove_working()
