"""Where a test runs programs: one user, a temporary HOME and working directory."""

import contextlib
import os
import random
import select
import shlex
import signal
import subprocess
import time
from pathlib import Path

TIMEOUT_SECONDS = 60
NOBODY = 65534


def wait_until(condition, what):
    """Return the first true value of condition()."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return value


def is_running(pid):
    try:
        status = Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False
    return status.rpartition(")")[2].split()[0] != "Z"


def has_ended(pid):
    """A process shows as a zombie while its other threads still hold its files."""
    try:
        return not is_running(pid) and len(os.listdir(f"/proc/{pid}/task")) <= 1
    except (FileNotFoundError, ProcessLookupError):
        return True


def children_of(pid):
    found = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True)
    return [int(child) for child in found.stdout.split()]


def collector_of(broker):
    """The child that runs the broker's own program, if there is one."""
    program = os.readlink(f"/proc/{broker}/exe")
    for child in children_of(broker):
        if os.path.realpath(f"/proc/{child}/exe") == program:
            return child
    return None


def wait_until_idle(pid):
    """Until the process and its children have done what they were woken for."""

    def is_idle():
        tasks = [t for p in family for t in Path(f"/proc/{p}/task").iterdir()]
        states = [(t / "stat").read_text().rpartition(")")[2].split()[0] for t in tasks]
        return set(states) == {"S"}

    family = [pid, *children_of(pid)]
    for _ in range(5):  # they wake one another, and rest for up to 40 ms
        wait_until(is_idle, f"process {pid} to rest")
        time.sleep(0.02)


def one_cpu():
    """Words that keep a recorder in step with a command that it must meet alive.

    On another CPU, the command can run to its end while the recorder gets no turn.
    """
    return ["taskset", "--cpu-list", random.choice(list(os.sched_getaffinity(0)))]


def read_until(pipe, text):
    """Consume a pipe up to the end of the line that holds text, and no further."""
    seen = b""
    while not (text.encode() in seen and seen.endswith(b"\n")):
        assert select.select([pipe], [], [], TIMEOUT_SECONDS)[0], f"no {text!r}: {seen}"
        byte = os.read(pipe.fileno(), 1)
        assert byte, f"output ended before {text!r}: {seen}"
        seen += byte
    return seen.decode(errors="replace")


class Process(subprocess.Popen):
    def finish(self, status=0, input=None):
        """Close its input, wait, and check its exit status unless that is None."""
        out, err = self.communicate(input, timeout=TIMEOUT_SECONDS)
        command = shlex.join(self.args)
        print(f"$ {command}  # {self.returncode}\n{(out or '')[:2000]}{err or ''}")
        assert status in (None, self.returncode), f"{command}: {self.returncode}\n{err}"
        return subprocess.CompletedProcess(self.args, self.returncode, out, err)


class Sandbox:
    """Our programs are first on PATH. close() ends whatever was started here."""

    def __init__(self, base, programs, uid):
        self.uid = uid
        self.base = base
        self.programs = programs
        self.dir = base / "work"
        self.home = base / "home"
        self.env = {
            "PATH": f"{programs}:/usr/sbin:/usr/bin:/sbin:/bin",
            "HOME": str(self.home),
            "LC_ALL": "C",
        }
        self._processes = []
        base.chmod(0o755)
        self.mkdir(self.dir)
        self.mkdir(self.home)

    def mkdir(self, path):
        """Make a directory that the sandbox's user owns, and return its path."""
        path = self.dir / path
        path.mkdir(parents=True)
        os.chown(path, self.uid, -1)
        return path

    def start(self, *words, cgroup=None, env=None, **options):
        """Start a command with pipes on all three streams; options go to Popen."""
        words = [str(word) for word in words]
        if self.uid != os.geteuid():
            ids = [f"--reuid={self.uid}", f"--regid={self.uid}"]
            words = ["setpriv", *ids, "--clear-groups", *words]
        if cgroup:
            enter = 'echo $$ >"$0/cgroup.procs" && exec "$@"'
            words = ["sh", "-c", enter, str(cgroup), *words]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        process = Process(
            words,
            env={**self.env, **(env or {})},
            errors="replace",
            start_new_session=True,
            **{"cwd": self.dir, **pipes, **options},
        )
        self._processes.append(process)
        return process

    def run(self, *words, status=0, input=None, **options):
        """Run a command to its end. status=None accepts any exit status."""
        return self.start(*words, **options).finish(status, input)

    def refused(self, *words, **options):
        """Run a command that must fail without crashing, and return its stderr."""
        result = self.run(*words, status=None, **options)
        assert 0 < result.returncode < 128, f"exit status {result.returncode}"
        assert result.stderr.strip(), "it failed without a message"
        return result.stderr

    def start_waiting(self, program, amount, **options):
        """Start a workload that begins its work when finish() is called."""
        process = self.start(program, amount, "wait", **options)
        read_until(process.stdout, "ready")
        return process

    def start_operf(self, *words, **options):
        """Start operf, and return once it samples."""
        process = self.start("operf", *words, **options)
        read_until(process.stderr, "Profiler started")
        return process

    def close(self):
        for process in self._processes:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        for pid in self._recorders():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            wait_until(lambda: not is_running(pid), f"process {pid} to end")

    def _recorders(self):
        """The pids in lock files under this sandbox, and their children."""
        for lock in self.base.rglob("lock"):
            with contextlib.suppress(OSError, ValueError):
                pid = int(lock.read_text())
                # A stale lock may name a process that is none of ours.
                if Path(os.readlink(f"/proc/{pid}/exe")).parent == self.programs:
                    yield from [pid, *children_of(pid)]
